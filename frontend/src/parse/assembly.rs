//! GNU `asm` statements. Named operands become numbered, and constraints become the IR's.

use super::{Parsed, Parser};
use crate::ast::{Asm, AsmOperand, Expr, ExprKind, Stmt, StmtKind};
use crate::constant;
use crate::token::Kind;
use crate::types::Shape;
use connex_ir::AsmOperand as Constraint;

/// Outputs and inputs together.
const MOST_OPERANDS: usize = 30;

impl Parser<'_> {
    /// asm: `asm` qualifier* `(` string (`:` operand,* (`:` operand,* (`:` string,*)?)?)? `)` `;`
    pub(super) fn asm_statement(&mut self) -> Parsed<Stmt> {
        let token = self.advance();
        while self.eat(Kind::Volatile) || self.eat(Kind::Inline) {}
        if self.kind() == Kind::Goto {
            return self.fail(self.at, "'asm goto' is not supported");
        }
        let asm = self.parenthesized(Self::asm_arguments)?;
        self.semicolon("'asm'")?;
        self.check.function.reads_inactive_cells = true;
        Ok(self.check.statement(StmtKind::Asm(Box::new(asm)), token))
    }

    fn asm_arguments(&mut self) -> Parsed<Asm> {
        let (token, text) = (self.at, self.string_text()?);
        let mut asm = Asm {
            template: text.replace('%', "%%"),
            outputs: Vec::new(),
            inputs: Vec::new(),
            clobbers: Vec::new(),
        };
        if self.kind() != Kind::Colon {
            return Ok(asm);
        }
        let mut names = Vec::new();
        asm.outputs = self.asm_section(|this| this.asm_operand(&mut names, None))?;
        asm.inputs = self.asm_section(|this| this.asm_operand(&mut names, Some(&asm.outputs)))?;
        asm.clobbers = self.asm_section(Self::string_text)?;
        if names.len() > MOST_OPERANDS {
            return self.fail(
                token,
                format!("an 'asm' has at most {MOST_OPERANDS} operands"),
            );
        }
        asm.template = number_operands(&text, &names).or_else(|text| self.fail(token, text))?;
        Ok(asm)
    }

    fn asm_section<T>(&mut self, mut rule: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut list = Vec::new();
        let mut more =
            self.eat(Kind::Colon) && !matches!(self.kind(), Kind::Colon | Kind::RightParen);
        while more {
            list.push(rule(self)?);
            more = self.eat(Kind::Comma);
        }
        Ok(list)
    }

    /// operand: (`[` name `]`)? string `(` expression `)`
    ///
    /// An input is given the outputs, which it may share a register with.
    fn asm_operand(
        &mut self,
        names: &mut Vec<String>,
        outputs: Option<&[AsmOperand]>,
    ) -> Parsed<AsmOperand> {
        names.push(self.operand_name()?);
        let token = self.at;
        let letters = self.string_text()?;
        let place = self.parenthesized(Self::expression)?;
        let has = |set: &str| letters.contains(|letter| set.contains(letter));
        let span = self.check.span(place);
        if outputs.is_none() != has("=+") {
            return self.fail(
                token,
                "the constraint of an output, and of no input, starts with '=' or '+'",
            );
        }
        let tied = letters
            .parse()
            .ok()
            .or_else(|| names.iter().position(|name| letters == format!("[{name}]")));
        let in_memory = has("mo")
            && self.check.is_lvalue(place)
            && (!has("rvg") || self.check.unit.types.is_aggregate(self.check.ty(place)));
        if in_memory {
            let address = self.check.address_of(place, span);
            return Ok(AsmOperand {
                expr: address,
                constraint: None,
                updated: false,
            });
        }
        let value = self.register_operand(place, outputs.is_some() || has("+"))?;
        let constraint = match tied {
            Some(output) => outputs
                .and_then(|outputs| outputs.get(output))
                .filter(|it| {
                    it.constraint.is_some() && self.is_vector(it.expr) == self.is_vector(value)
                })
                .map(|_| Constraint::Tied(output as u8)),
            None if outputs.is_some() && self.is_immediate(&letters, value) => {
                Some(Constraint::Immediate)
            }
            None => self.register_constraint(&letters, place),
        };
        if constraint.is_none() {
            return self.fail(
                token,
                format!("constraint '{letters}' does not suit this operand"),
            );
        }
        if outputs.is_none() {
            self.check.modifiable(place, span);
        }
        Ok(AsmOperand {
            expr: if outputs.is_some() { value } else { place },
            constraint,
            updated: has("+"),
        })
    }

    fn operand_name(&mut self) -> Parsed<String> {
        if !self.eat(Kind::LeftBracket) {
            return Ok(String::new());
        }
        let name = self.expect(Kind::Identifier)?;
        self.expect(Kind::RightBracket)?;
        Ok(self.check.token_text(name))
    }

    /// The value of an operand that is read, or else its place.
    fn register_operand(&mut self, place: Expr, is_read: bool) -> Parsed<Expr> {
        let value = if is_read {
            self.check.value(place)
        } else {
            place
        };
        let ty = self.check.ty(value);
        if let Shape::Void | Shape::Array(..) | Shape::Record(_) | Shape::Function(_) =
            self.check.unit.types.shape(ty)
        {
            let text = format!("type {} fits no register", self.check.quoted(ty));
            return self.fail(self.check.span(place), text);
        }
        Ok(value)
    }

    fn is_vector(&self, operand: Expr) -> bool {
        self.check.unit.types.is_vector(self.check.ty(operand))
    }

    /// An operand that can be nothing else is left for the optimizer to make a constant.
    fn is_immediate(&self, letters: &str, value: Expr) -> bool {
        let unit = &self.check.unit;
        let has = |set: &str| letters.contains(|letter| set.contains(letter));
        has("inIsg")
            && unit.types.is_scalar(unit.ty(value))
            && (!has("rgXmp") || constant::value(unit, value).is_some())
    }

    fn register_constraint(&self, letters: &str, place: Expr) -> Option<Constraint> {
        let suitable = if self.is_vector(place) {
            "vgX"
        } else {
            "rgXmp"
        };
        let any = if letters.contains('&') {
            Constraint::EarlyRegister
        } else {
            Constraint::Register
        };
        letters
            .contains(|letter| suitable.contains(letter))
            .then(|| self.register_of(place).unwrap_or(any))
    }

    /// The register that `register int x asm("name")` chose.
    fn register_of(&self, place: Expr) -> Option<Constraint> {
        let ExprKind::Object(object) = self.check.unit.kind(place) else {
            return None;
        };
        let name = self.check.unit.objects[object].register()?;
        Some(Constraint::Fixed(self.check.names.text(name).into_owned()))
    }
}

/// Rewrites `%[name]` and `%c1` as `%1`. `%=` stays, since each inlined copy needs its own number.
fn number_operands(mut text: &str, names: &[String]) -> Result<String, String> {
    let mut result = String::new();
    while let Some((before, after)) = text.split_once('%') {
        let operand = after.trim_start_matches(|letter: char| letter.is_ascii_alphabetic());
        let digits = operand.bytes().take_while(u8::is_ascii_digit).count();
        let named = operand
            .strip_prefix('[')
            .and_then(|rest| rest.split_once(']'));
        let (replacement, rest) = match (after.as_bytes().first(), named) {
            (Some(b'%'), _) => (Some("%%".into()), &after[1..]),
            (Some(b'='), _) => (Some("%=".into()), &after[1..]),
            (_, Some((name, rest))) => (
                names
                    .iter()
                    .position(|known| known == name)
                    .map(|number| format!("%{number}")),
                rest,
            ),
            _ => (
                operand[..digits]
                    .parse()
                    .ok()
                    .filter(|number: &usize| *number < names.len())
                    .map(|number| format!("%{number}")),
                &operand[digits..],
            ),
        };
        result += before;
        result += &replacement.ok_or_else(|| {
            format!(
                "'%{}' names no operand of this 'asm'",
                &after[..after.len() - rest.len()]
            )
        })?;
        text = rest;
    }
    Ok(result + text)
}
