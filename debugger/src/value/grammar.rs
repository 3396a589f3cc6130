//! The syntax of expressions: C's, with `$register` and gdb's `object@count`.

use super::Number;
use crate::program::Type;
use connex_asm::Operator;

/// Bounds the depth of every walk over an expression.
const MAX_LENGTH: usize = 400;

#[derive(Clone, Debug)]
pub(crate) enum Expression {
    Number(Number),
    Name(String),
    Register(String),
    Binary(Operator, Box<[Expression; 2]>),
    Index(Box<[Expression; 2]>),
    Repeat(Box<[Expression; 2]>),
    Member(Box<Expression>, String),
    Address(Box<Expression>),
    Size(Box<Expression>),
    Cast(Type, Box<Expression>),
}

/// The type that the program gives a name, such as `size_t` or `struct node`.
pub(super) type TypeNames<'a> = &'a dyn Fn(&str) -> Option<Type>;

fn integer(value: i64) -> Expression {
    Expression::Number(Number::Integer(value))
}

fn binary(operator: Operator, a: Expression, b: Expression) -> Expression {
    Expression::Binary(operator, Box::new([a, b]))
}

fn pointee(pointer: Expression) -> Expression {
    Expression::Index(Box::new([pointer, integer(0)]))
}

/// The character that a backslash and `letter` stand for.
fn escaped(letter: char) -> char {
    let place = "abfnrtv".find(letter);
    place.map_or(letter, |place| b"\x07\x08\x0c\n\r\t\x0b"[place].into())
}

/// The type that C's keywords, or one of the usual typedefs, spell.
fn basic_type(words: &[&str]) -> Option<Type> {
    let signed = !words.iter().any(|word| word.starts_with('u'));
    let sized: Vec<&str> = words
        .iter()
        .copied()
        .filter(|word| !matches!(*word, "signed" | "unsigned" | "int"))
        .collect();
    let bytes = match sized[..] {
        _ if words.is_empty() => return None,
        ["void"] => return Some(Type::Void),
        ["vector" | "uvector"] => return Some(Type::Vector { signed }),
        ["float"] => return Some(Type::Float { bytes: 4 }),
        ["double"] => return Some(Type::Float { bytes: 8 }),
        ["char" | "int8_t" | "uint8_t"] => 1,
        ["short" | "int16_t" | "uint16_t"] => 2,
        [] | ["long" | "int32_t" | "uint32_t"] => 4,
        ["long", "long"] | ["int64_t" | "uint64_t"] => 8,
        _ => return None,
    };
    Some(Type::Integer { bytes, signed })
}

peg::parser! {
    grammar c(types: TypeNames) for str {
        rule _ = quiet!{[c if c.is_whitespace()]*}
        rule name() -> &'input str = quiet!{$([c if c.is_alphabetic() || c == '_'] [c if c.is_alphanumeric() || c == '_']*)}
        rule digits(radix: u32) -> i64 = text:$([c if c.is_digit(radix)]+) ['u' | 'U' | 'l' | 'L']* {?
            u64::from_str_radix(text, radix).map(|n| n as i64).or(Err("a smaller number"))
        }
        rule decimals() = ['0'..='9']+
        rule exponent() = ['e' | 'E'] ['+' | '-']? decimals()
        rule real() -> f64 = text:$((decimals() "." decimals()? / "." decimals()) exponent()? / decimals() exponent()) ['f' | 'F']? {?
            text.parse().or(Err("a number"))
        }
        rule character() -> i64
            = "\\x" n:digits(16) { n }
            / "\\" n:digits(8) { n }
            / "\\" c:[_] { escaped(c) as i64 }
            / c:[_] { c as i64 }
        rule whole_number() -> i64
            = "0" ['x' | 'X'] n:digits(16) { n }
            / "0" ['b' | 'B'] n:digits(2) { n }
            / &"0" n:digits(8) { n }
            / digits(10)
            / "'" n:character() "'" { n }
        rule number() -> Expression = x:real() { Expression::Number(Number::Real(x)) } / n:whole_number() { integer(n) }
        rule ty() -> Type = words:(word:name() _ { word })+ stars:("*" _)* {?
            let words: Vec<_> = words.into_iter().filter(|&word| word != "const" && word != "volatile").collect();
            let base = basic_type(&words).or_else(|| types(&words.join(" ")));
            base.map(|base| stars.iter().fold(base, |ty, ()| ty.pointer())).ok_or("a type")
        }

        pub rule whole() -> Expression = _ e:expression() _ { e }
        // `(int)-(a` is tried as a cast and as a difference, which would double the time at each level.
        #[cache]
        rule expression() -> Expression = precedence! {
            a:(@) _ "||" _ b:@ { binary(Operator::LogicalOr, a, b) }
            --
            a:(@) _ "&&" _ b:@ { binary(Operator::LogicalAnd, a, b) }
            --
            a:(@) _ "|" _ b:@ { binary(Operator::Or, a, b) }
            --
            a:(@) _ "^" _ b:@ { binary(Operator::Xor, a, b) }
            --
            a:(@) _ "&" !"&" _ b:@ { binary(Operator::And, a, b) }
            --
            a:(@) _ "==" _ b:@ { binary(Operator::Equal, a, b) }
            a:(@) _ "!=" _ b:@ { binary(Operator::NotEqual, a, b) }
            --
            a:(@) _ "<=" _ b:@ { binary(Operator::LessOrEqual, a, b) }
            a:(@) _ ">=" _ b:@ { binary(Operator::LessOrEqual, b, a) }
            a:(@) _ "<" _ b:@ { binary(Operator::Less, a, b) }
            a:(@) _ ">" _ b:@ { binary(Operator::Less, b, a) }
            --
            a:(@) _ "<<" _ b:@ { binary(Operator::ShiftLeft, a, b) }
            a:(@) _ ">>" _ b:@ { binary(Operator::ShiftRight, a, b) }
            --
            a:(@) _ "@" _ b:@ { Expression::Repeat(Box::new([a, b])) }
            --
            a:(@) _ "+" _ b:@ { binary(Operator::Add, a, b) }
            a:(@) _ "-" _ b:@ { binary(Operator::Subtract, a, b) }
            --
            a:(@) _ "*" _ b:@ { binary(Operator::Multiply, a, b) }
            a:(@) _ "/" _ b:@ { binary(Operator::Divide, a, b) }
            a:(@) _ "%" _ b:@ { binary(Operator::Remainder, a, b) }
            --
            "-" _ a:@ { binary(Operator::Subtract, integer(0), a) }
            "+" _ a:@ { a }
            "~" _ a:@ { binary(Operator::Xor, integer(-1), a) }
            "!" _ a:@ { binary(Operator::Equal, integer(0), a) }
            "*" _ a:@ { pointee(a) }
            "&" _ a:@ { Expression::Address(Box::new(a)) }
            "sizeof" !(_ "(" _ ty() ")") &[' ' | '('] _ a:@ { Expression::Size(Box::new(a)) }
            "(" _ ty:ty() ")" _ a:@ { Expression::Cast(ty, Box::new(a)) }
            --
            a:@ _ "[" _ b:expression() _ "]" { Expression::Index(Box::new([a, b])) }
            a:@ _ "." _ name:name() { Expression::Member(Box::new(a), name.into()) }
            a:@ _ "->" _ name:name() { Expression::Member(Box::new(pointee(a)), name.into()) }
            --
            n:number() { n }
            "$" name:name() { Expression::Register(name.into()) }
            "sizeof" _ "(" _ ty:ty() ")" { Expression::Size(Box::new(Expression::Cast(ty, Box::new(integer(0))))) }
            name:name() { Expression::Name(name.into()) }
            "(" _ a:expression() _ ")" { a }
        }
    }
}

pub(super) fn parse(text: &str, types: TypeNames) -> Result<Expression, String> {
    if text.len() > MAX_LENGTH {
        return Err(format!(
            "an expression may have at most {MAX_LENGTH} characters"
        ));
    }
    c::whole(text, types).map_err(|error| match text[error.location.offset..].trim() {
        _ if text.trim().is_empty() => "an expression is needed here".into(),
        "" => format!("the expression `{}` is incomplete", text.trim()),
        rest => format!("cannot read the expression at `{rest}`"),
    })
}
