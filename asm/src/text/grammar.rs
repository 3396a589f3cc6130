//! The grammar of labels, literals and expressions, and a cursor that reads operands with it.

use super::instruction::find_modifier;
use super::lines::unquoted;
use crate::expression::{continues_name, starts_name};
use crate::{Expression, Label, Operator};
use connex_isa::{Machine, Register, RelocationId};

/// The most operators and parentheses in one expression, which bounds every walk over it.
const MAX_OPERATORS: usize = 200;

fn unary(operator: Operator, constant: i64, operand: Expression) -> Expression {
    Expression::binary(operator, Expression::Number(constant), operand)
}

peg::parser! {
    grammar assembly() for str {
        rule _ = quiet!{[c if c.is_whitespace()]*}
        rule boundary() = ![c if continues_name(c)]
        rule name() -> &'input str = $([c if starts_name(c)] [c if continues_name(c)]*)
        rule digits(radix: u32) -> i64 = text:$([c if c.is_digit(radix)]+) boundary() {?
            u64::from_str_radix(text, radix).map(|n| n as i64).or(Err("a number that fits 64 bits"))
        }
        rule number() -> i64
            = "0" ['x' | 'X'] n:digits(16) { n }
            / "0" ['b' | 'B'] n:digits(2) { n }
            / digits(10)
            / "'" c:(escape() / c:[' '..='~'] { c as u8 }) "'" { c.into() }
        rule label_number() -> u32 = text:$(['0'..='9']+) {? text.parse().or(Err("a label")) }

        rule escape() -> u8 = "\\" byte:(
            text:$(['0'..='7']*<1,3>) {? u8::from_str_radix(text, 8).or(Err("a byte")) }
            / "x" text:$([c if c.is_ascii_hexdigit()]*<1,2>) {? u8::from_str_radix(text, 16).or(Err("a byte")) }
            / "n" { b'\n' } / "t" { b'\t' } / "r" { b'\r' } / "a" { 7 } / "b" { 8 } / "v" { 11 }
            / "f" { 12 } / "e" { 27 } / c:['\\' | '"' | '\''] { c as u8 }
        ) { byte }
        rule string() -> Vec<u8> = "\"" parts:(
            byte:escape() { vec![byte] }
            / text:$([^ '"' | '\\' | '\u{fffd}']+) { text.into() }
        )* "\"" { parts.concat() }

        rule symbol() -> Label
            = name:name() { Label::named(name) }
            / bytes:string() {? match str::from_utf8(&bytes) {
                Ok(name) if !name.is_empty() && !name.contains('\0') => Ok(Label::named(name)),
                _ => Err("a symbol"),
            } }

        rule modifier(machine: &Machine) -> RelocationId = name:$("%"? name()) {?
            find_modifier(machine, name).ok_or("a modifier")
        }

        rule expression(machine: &Machine) -> Expression = precedence! {
            a:(@) _ "||" _ b:@ { Expression::binary(Operator::LogicalOr, a, b) }
            --
            a:(@) _ "&&" _ b:@ { Expression::binary(Operator::LogicalAnd, a, b) }
            --
            a:(@) _ "|" _ b:@ { Expression::binary(Operator::Or, a, b) }
            --
            a:(@) _ "^" _ b:@ { Expression::binary(Operator::Xor, a, b) }
            --
            a:(@) _ "&" _ b:@ { Expression::binary(Operator::And, a, b) }
            --
            a:(@) _ "==" _ b:@ { Expression::binary(Operator::Equal, a, b) }
            a:(@) _ "!=" _ b:@ { Expression::binary(Operator::NotEqual, a, b) }
            --
            a:(@) _ "<=" _ b:@ { Expression::binary(Operator::LessOrEqual, a, b) }
            a:(@) _ ">=" _ b:@ { Expression::binary(Operator::LessOrEqual, b, a) }
            a:(@) _ "<" _ b:@ { Expression::binary(Operator::Less, a, b) }
            a:(@) _ ">" _ b:@ { Expression::binary(Operator::Less, b, a) }
            --
            a:(@) _ "<<" _ b:@ { Expression::binary(Operator::ShiftLeft, a, b) }
            a:(@) _ ">>" _ b:@ { Expression::binary(Operator::ShiftRight, a, b) }
            --
            a:(@) _ "+" _ b:@ { Expression::binary(Operator::Add, a, b) }
            a:(@) _ "-" _ b:@ { Expression::binary(Operator::Subtract, a, b) }
            --
            a:(@) _ "*" _ b:@ { Expression::binary(Operator::Multiply, a, b) }
            a:(@) _ "/" _ b:@ { Expression::binary(Operator::Divide, a, b) }
            a:(@) _ "%" _ b:@ { Expression::binary(Operator::Remainder, a, b) }
            --
            "-" _ a:@ { unary(Operator::Subtract, 0, a) }
            "~" _ a:@ { unary(Operator::Xor, -1, a) }
            "!" _ a:@ { unary(Operator::Equal, 0, a) }
            "+" _ a:@ { a }
            --
            n:number() { Expression::Number(n) }
            number:label_number() way:['f' | 'b'] boundary() {
                Label::Numbered { number, forward: way == 'f' }.into()
            }
            "(" _ a:expression(machine) _ ")" { a }
            m:modifier(machine) _ "(" _ a:expression(machine) _ ")" { Expression::Modified(m, Box::new(a)) }
            label:symbol() { label.into() }
        }

        rule ending<T>(item: rule<T>) -> (T, usize) = item:item() _ end:position!() { (item, end) }

        #[no_eof]
        pub rule leading_definition() -> (Label, usize) = ending(<
            label:(symbol() / number:label_number() { Label::Numbered { number, forward: true } }) _ ":" { label }
        >)

        #[no_eof]
        pub rule leading_symbol() -> (Label, usize) = ending(<symbol()>)
        #[no_eof]
        pub rule leading_string() -> (Vec<u8>, usize) = ending(<string()>)
        #[no_eof]
        pub rule leading_expression(machine: &Machine) -> (Expression, usize) = ending(<expression(machine)>)
    }
}

/// What is left of a statement. Each method that succeeds moves past what it read, and past spaces.
#[derive(Clone, Copy)]
pub(super) struct Cursor<'a> {
    pub rest: &'a str,
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { rest: text.trim() }
    }

    fn advance<T, E>(&mut self, parsed: Result<(T, usize), E>) -> Option<T> {
        let (item, end) = parsed.ok()?;
        self.rest = &self.rest[end..];
        Some(item)
    }

    pub fn expected(&self, what: &str) -> String {
        let found: String = self.rest.chars().take(24).collect();
        match found.as_str() {
            "" => format!("expected {what} at the end of the line"),
            _ if self.rest.contains(['\0', '\u{fffd}']) => {
                "this line is not UTF-8 text; save the file as UTF-8".into()
            }
            _ => format!("expected {what}, found `{found}`"),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.rest.is_empty()
    }

    pub fn end(&self) -> Result<(), String> {
        match self.rest {
            "" => Ok(()),
            _ => Err(self.expected("the end of the statement")),
        }
    }

    pub fn eat(&mut self, mark: char) -> bool {
        let after = self.rest.strip_prefix(mark);
        self.rest = after.map_or(self.rest, str::trim_start);
        after.is_some()
    }

    /// Moves past a comma, if there is one, and says whether another operand is due.
    pub fn more(&mut self) -> bool {
        self.eat(',') || !self.is_empty()
    }

    /// `label:`
    pub fn definition(&mut self) -> Option<Label> {
        self.rest
            .contains(':')
            .then(|| self.advance(assembly::leading_definition(self.rest)))?
    }

    pub fn name(&mut self) -> Option<&'a str> {
        let end = self
            .rest
            .find(|c| !continues_name(c))
            .unwrap_or(self.rest.len());
        let (name, rest) =
            Some(self.rest.split_at(end)).filter(|(name, _)| name.starts_with(starts_name))?;
        self.rest = rest.trim_start();
        Some(name)
    }

    pub fn symbol(&mut self) -> Result<Label, String> {
        (self.advance(assembly::leading_symbol(self.rest))).ok_or_else(|| self.expected("a symbol"))
    }

    pub fn register(&mut self, machine: &Machine) -> Result<Register, String> {
        let start = *self;
        let register = self.name().and_then(|name| machine.register_named(name));
        register.ok_or_else(|| start.expected("a register"))
    }

    pub fn real<T: std::str::FromStr>(&mut self) -> Result<T, String> {
        let start = *self;
        self.word()
            .parse()
            .map_err(|_| start.expected("a floating-point number"))
    }

    pub fn string(&mut self) -> Result<Vec<u8>, String> {
        self.advance(assembly::leading_string(self.rest))
            .ok_or_else(|| self.expected("a closed string with known escapes"))
    }

    /// A string that names something.
    pub fn text(&mut self) -> Result<String, String> {
        match String::from_utf8(self.string()?) {
            Ok(text) if !text.is_empty() && !text.contains('\0') => Ok(text),
            _ => Err("a name must be UTF-8 text, neither empty nor holding a NUL".into()),
        }
    }

    /// Everything up to the next comma or space.
    pub fn word(&mut self) -> &'a str {
        let end = self.rest.find(|c: char| c == ',' || c.is_whitespace());
        let (word, rest) = self.rest.split_at(end.unwrap_or(self.rest.len()));
        self.rest = rest.trim_start();
        word
    }

    pub fn expression(&mut self, machine: &Machine) -> Result<Expression, String> {
        // Most operands are a plain number, and each variant of an instruction reads them again.
        let (first, rest) = self
            .rest
            .split_at(self.rest.find(',').unwrap_or(self.rest.len()));
        if let Ok(number) = first.parse() {
            self.rest = rest;
            return Ok(Expression::Number(number));
        }
        let operand = unquoted(self.rest).take_while(|&(_, c)| c != ',');
        let mut operators =
            operand.filter(|&(_, c)| c.is_ascii_punctuation() && !continues_name(c));
        if operators.nth(MAX_OPERATORS).is_some() {
            return Err(format!(
                "an expression may have at most {MAX_OPERATORS} operators"
            ));
        }
        self.advance(assembly::leading_expression(self.rest, machine))
            .ok_or_else(|| self.expected("a number, a symbol or an expression"))
    }
}
