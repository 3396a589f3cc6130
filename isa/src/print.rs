//! Instructions as assembly text.

use std::fmt::{self, Write};

use crate::{
    Alias, Argument, Decoded, InstructionId, MAX_OPERANDS, Machine, Operand, OperandKind,
    Operation, Piece, Register, Syntax,
};

impl Syntax {
    /// Writes the mnemonic and punctuation, and has `operand` write each operand by position.
    pub fn write<W: Write>(
        &self,
        out: &mut W,
        mut operand: impl FnMut(&mut W, usize) -> fmt::Result,
    ) -> fmt::Result {
        out.write_str(&self.mnemonic)?;
        if !self.pieces.is_empty() {
            out.write_char(' ')?;
        }
        self.pieces.iter().try_for_each(|piece| match *piece {
            Piece::Operand(position) => operand(out, position.into()),
            Piece::Comma => out.write_char(','),
            Piece::Open => out.write_char('('),
            Piece::Close => out.write_char(')'),
        })
    }
}

impl Alias {
    /// The alias's operand values, if `operation` is what it stands for.
    fn recognize(&self, operation: &Operation<InstructionId>) -> Option<[i64; MAX_OPERANDS]> {
        let step = self
            .steps
            .first()
            .filter(|step| step.instruction == operation.id)?;
        let mut values = [None; MAX_OPERANDS];
        for (argument, &value) in step.arguments.iter().zip(&operation.operands) {
            let expected = match argument {
                Argument::Variable(position) => {
                    *values[usize::from(*position)].get_or_insert(value)
                }
                Argument::Register(register) => register.0.into(),
                Argument::Computed(expression) => (expression.as_constant()? as i32).into(),
                Argument::Temporary(_) | Argument::Relocated(..) => return None,
            };
            if value != expected {
                return None;
            }
        }
        let mut written = [0; MAX_OPERANDS];
        for (position, operand) in self.syntax.operands.iter().enumerate() {
            let value = values[position].unwrap_or(operand.first_value());
            written[position] = operand.allows(value).then_some(value)?;
        }
        Some(written)
    }
}

impl Machine {
    /// The assembly text of a word, with jump targets as addresses.
    pub fn print(&self, decoded: &Decoded) -> String {
        self.print_with(decoded, |_| None)
    }

    /// The assembly text of a word, with each jump target as `label` names it.
    pub fn print_with(&self, decoded: &Decoded, label: impl Fn(u32) -> Option<String>) -> String {
        let mut aliases = self.aliases.iter().filter(|alias| alias.printed);
        let alias =
            aliases.find_map(|alias| Some((&alias.syntax, alias.recognize(&decoded.main)?)));
        let main = alias.unwrap_or((&self[decoded.main.id].syntax, decoded.main.operands));
        let rider = decoded
            .rider
            .map(|rider| (&self[rider.id].syntax, rider.operands));
        let mut text = String::new();
        for (syntax, values) in [main].into_iter().chain(rider) {
            if !text.is_empty() {
                text += " | ";
            }
            let written = syntax.write(&mut text, |text, position| {
                self.write_operand(text, &syntax.operands[position], values[position], &label)
            });
            written.expect("writing to a string cannot fail");
        }
        text
    }

    fn write_operand(
        &self,
        text: &mut String,
        operand: &Operand,
        value: i64,
        label: impl Fn(u32) -> Option<String>,
    ) -> fmt::Result {
        match &operand.kind {
            OperandKind::Register { .. } => text.write_str(&self[Register(value as u8)].name),
            OperandKind::Immediate(immediate) if immediate.pc_relative => match label(value as u32)
            {
                Some(label) => text.write_str(&label),
                None => write!(text, "{value:#x}"),
            },
            OperandKind::Immediate(immediate) => {
                match immediate.names.iter().find(|(_, named)| *named == value) {
                    Some((name, _)) => text.write_str(name),
                    None => write!(text, "{value}"),
                }
            }
        }
    }
}
