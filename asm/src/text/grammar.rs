//! The grammar of labels, literals and expressions, and a cursor that reads operands with it.

use super::instruction::find_modifier;
use crate::expression::{continues_name, starts_name};
use crate::{Expression, Label, Operator};
use connex_isa::{Machine, Register, RelocationId};
use std::cell::Cell;
use std::iter::Peekable;

/// The most operators and parentheses in one expression, which bounds every walk over it.
const MAX_OPERATORS: usize = 200;

/// The longest text of a 64-bit decimal number.
const LONGEST_NUMBER: usize = 20;

/// Joins `left` with the operands that follow it, while their operators are at least of precedence
/// `lowest`. `peg`'s own `precedence!` is not used, because it reads a faulty operand again at each
/// level, which takes exponential time in nested parentheses.
fn join(
    mut left: Expression,
    rest: &mut Peekable<impl Iterator<Item = (Operator, Expression)>>,
    lowest: u8,
) -> Expression {
    while let Some((operator, right)) = rest.next_if(|next| next.0.precedence() >= lowest) {
        let right = join(right, rest, operator.precedence() + 1);
        left = Expression::binary(operator, left, right);
    }
    left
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

        rule infix() -> Operator
            = "||" { Operator::LogicalOr } / "&&" { Operator::LogicalAnd }
            / "|" { Operator::Or } / "^" { Operator::Xor } / "&" { Operator::And }
            / "==" { Operator::Equal } / "!=" { Operator::NotEqual }
            / "<<" { Operator::ShiftLeft } / ">>" { Operator::ShiftRight }
            / "<=" { Operator::LessOrEqual } / ">=" { Operator::GreaterOrEqual }
            / "<" { Operator::Less } / ">" { Operator::Greater }
            / "+" { Operator::Add } / "-" { Operator::Subtract }
            / "*" { Operator::Multiply } / "/" { Operator::Divide } / "%" { Operator::Remainder }

        // A prefix operator is an infix one with a constant on its left.
        rule prefix() -> (i64, Operator)
            = "-" { (0, Operator::Subtract) } / "~" { (-1, Operator::Xor) }
            / "!" { (0, Operator::Equal) }

        rule counted(operators: &Cell<usize>) = _ {?
            operators.update(|count| count + 1);
            if operators.get() <= MAX_OPERATORS { Ok(()) } else { Err("fewer operators") }
        }

        rule group(machine: &Machine, operators: &Cell<usize>) -> Expression
            = "(" counted(operators) inner:expression(machine, operators) _ ")" { inner }

        rule operand(machine: &Machine, operators: &Cell<usize>) -> Expression
            = n:number() { Expression::Number(n) }
            / number:label_number() way:['f' | 'b'] boundary() {
                Label::Numbered { number, forward: way == 'f' }.into()
            }
            / "+" counted(operators) inner:operand(machine, operators) { inner }
            / prefix:prefix() counted(operators) inner:operand(machine, operators) {
                Expression::binary(prefix.1, Expression::Number(prefix.0), inner)
            }
            / group(machine, operators)
            / id:modifier(machine) _ inner:group(machine, operators) {
                Expression::Modified(id, Box::new(inner))
            }
            / label:symbol() { label.into() }

        rule expression(machine: &Machine, operators: &Cell<usize>) -> Expression
            = first:operand(machine, operators)
              rest:(_ infix:infix() counted(operators) next:operand(machine, operators) { (infix, next) })*
            { join(first, &mut rest.into_iter().peekable(), 0) }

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
        pub rule leading_infix() -> (Operator, usize) = ending(<infix()>)
        #[no_eof]
        pub rule leading_expression(machine: &Machine, operators: &Cell<usize>) -> (Expression, usize)
            = ending(<expression(machine, operators)>)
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
        let comma = self
            .rest
            .bytes()
            .take(LONGEST_NUMBER + 1)
            .position(|byte| byte == b',');
        let (first, rest) = self.rest.split_at(comma.unwrap_or(self.rest.len()));
        if let Ok(number) = first.parse() {
            self.rest = rest;
            return Ok(Expression::Number(number));
        }
        let operators = Cell::new(0);
        let parsed = assembly::leading_expression(self.rest, machine, &operators);
        if operators.get() > MAX_OPERATORS {
            return Err(format!(
                "an expression may have at most {MAX_OPERATORS} operators"
            ));
        }
        let expression = (self.advance(parsed))
            .ok_or_else(|| self.expected("a number, a symbol or an expression"))?;
        if self.advance(assembly::leading_infix(self.rest)).is_some() {
            return Err(self.expected("a complete operand after the operator"));
        }
        Ok(expression)
    }
}
