//! Statements as assembly text that reads back to the same object.

use crate::expression::Quoted;
use crate::{
    AssemblyError, Binding, Expression, FrameRule, Label, SectionKind, Statement, SymbolKind,
    Symbolic, Unit,
};
use connex_isa::{Machine, OperandKind, Register};
use std::fmt::{self, Display, Formatter, Write};

impl Unit {
    /// The text of the unit. It is assembled first, to learn which form each choice takes.
    pub fn to_text(&self, machine: &Machine) -> Result<String, AssemblyError> {
        let mut taken = self.assemble_choosing(machine)?.1.into_iter();
        let mut text = machine_directive(machine);
        for statement in &self.statements {
            let chosen = match statement {
                Statement::Choice(alternatives) => &alternatives[taken.next().unwrap_or(0)],
                _ => std::slice::from_ref(statement),
            };
            for statement in chosen {
                let _ = writeln!(text, "{}", Printed(machine, statement));
            }
        }
        Ok(text)
    }
}

pub(crate) fn machine_directive(machine: &Machine) -> String {
    format!(
        "\t.machine {}\n",
        Quoted(machine.identity.to_string().as_bytes())
    )
}

/// Something that needs its machine to be displayed.
pub(crate) struct Printed<'a, T>(pub &'a Machine, pub &'a T);

impl Display for Printed<'_, Statement> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let Self(machine, statement) = *self;
        match statement {
            Statement::Section(name, kind) => section(f, name, *kind),
            Statement::Origin(address) => write!(f, "({address:#x})"),
            Statement::Align {
                bytes,
                most: u32::MAX,
            } => write!(f, "\t.balign {bytes}"),
            Statement::Align { bytes, most } => write!(f, "\t.balign {bytes},,{most}"),
            Statement::Label(Label::Numbered { number, .. }) => write!(f, "{number}:"),
            Statement::Label(label) => write!(f, "{label}:"),
            Statement::Equate(label, value) => {
                write!(f, "\t.set {label},{}", Printed(machine, &**value))
            }
            Statement::Binding(label, Binding::Global) => write!(f, "\t.globl {label}"),
            Statement::Binding(label, Binding::Weak) => write!(f, "\t.weak {label}"),
            Statement::Binding(label, Binding::Local) => write!(f, "\t.local {label}"),
            Statement::Kind(label, SymbolKind::Function) => write!(f, "\t.type {label},@function"),
            Statement::Kind(label, SymbolKind::Variable) => write!(f, "\t.type {label},@object"),
            Statement::Kind(label, _) => write!(f, "\t.type {label},@notype"),
            Statement::Size(label, size) => {
                write!(f, "\t.size {label},{}", Printed(machine, &**size))
            }
            Statement::Common {
                label,
                size,
                alignment,
            } => write!(f, "\t.comm {label},{size},{alignment}"),
            Statement::Instruction(word) => match machine.decode(*word, 0) {
                Some(decoded) => write!(f, "\t{}", machine.print(&decoded)),
                None => write!(f, "\t.word {word:#010x}"),
            },
            Statement::Symbolic(open) => symbolic(f, machine, open),
            Statement::Choice(_) => unreachable!("choices are made before printing"),
            Statement::Text(text) => write!(f, "\t{}", text.trim()),
            Statement::Bytes(bytes) => data(f, bytes),
            Statement::Fill { count, byte: 0 } => write!(f, "\t.skip {count}"),
            Statement::Fill { count, byte } => write!(f, "\t.skip {count},{byte}"),
            Statement::Value(size, value) => {
                let directive = [".byte", ".short", ".word", ".quad"][size.ilog2() as usize];
                write!(f, "\t{directive} {}", Printed(machine, &**value))
            }
            Statement::File(number, name) => {
                write!(f, "\t.file {number} {}", Quoted(name.as_bytes()))
            }
            Statement::Location(at) => write!(f, "\t.loc {} {} {}", at.file, at.line, at.column),
            Statement::PrologueEnd => f.write_str("\t.loc prologue_end"),
            Statement::Frame(rule) => frame_rule(f, machine, *rule),
            Statement::Comment(text) => write!(f, "\t{}", comment(machine, text)),
        }
    }
}

/// `text` as a comment that ends its line.
pub(crate) fn comment(machine: &Machine, text: &str) -> String {
    let text = text.replace(char::is_control, " ");
    match machine.target.comments.first() {
        Some(marker) => format!("{marker} {text}"),
        None => format!("/* {} */", text.replace("*/", "* /")),
    }
}

fn section(f: &mut Formatter, name: &str, kind: SectionKind) -> fmt::Result {
    write!(f, "\n\t.section {}", Label::named(name))?;
    f.write_str(match kind {
        _ if Some(kind) == SectionKind::implied_by(name) => "",
        SectionKind::Code => ",\"ax\"",
        SectionKind::ReadOnly => ",\"a\"",
        SectionKind::Data => ",\"aw\"",
        SectionKind::Zero => ",\"aw\",@nobits",
        SectionKind::Local => ",\"\",@nobits",
        SectionKind::Metadata => ",\"\"",
    })
}

fn symbolic(f: &mut Formatter, machine: &Machine, open: &Symbolic) -> fmt::Result {
    let instruction = &machine[open.id];
    let value = Printed(machine, &open.value);
    let decoded = machine
        .decode(open.word, 0)
        .expect("the word came from the encoder");
    let plain = machine.print_with(&decoded, |_| Some(value.to_string()));
    if instruction.operands()[usize::from(open.operand)]
        .immediate()
        .is_some_and(|each| each.pc_relative)
    {
        return write!(f, "\t{plain}");
    }
    f.write_char('\t')?;
    instruction.syntax.write(f, |f, position| {
        let number = decoded.main.operands[position];
        match instruction.operands()[position].kind {
            _ if position == usize::from(open.operand) => value.fmt(f),
            OperandKind::Register { .. } => f.write_str(&machine[Register(number as u8)].name),
            OperandKind::Immediate(_) => number.fmt(f),
        }
    })?;
    plain
        .find(" | ")
        .map_or(Ok(()), |rider| f.write_str(&plain[rider..]))
}

fn data(f: &mut Formatter, bytes: &[u8]) -> fmt::Result {
    let readable = bytes
        .iter()
        .filter(|byte| matches!(byte, b' '..=b'~' | b'\n'))
        .count();
    let is_text =
        4 * readable > 3 * bytes.len().saturating_sub(1) && !bytes[..bytes.len() - 1].contains(&0);
    for (index, row) in bytes.chunks(if is_text { 64 } else { 24 }).enumerate() {
        f.write_str(if index == 0 { "\t" } else { "\n\t" })?;
        if is_text {
            write!(f, ".ascii {}", Quoted(row))?;
            continue;
        }
        for (index, byte) in row.iter().enumerate() {
            write!(f, "{}{byte}", if index == 0 { ".byte " } else { "," })?;
        }
    }
    Ok(())
}

fn frame_rule(f: &mut Formatter, machine: &Machine, rule: FrameRule) -> fmt::Result {
    let name = |register: Register| &machine[register].name;
    match rule {
        FrameRule::Start => f.write_str("\t.cfi_startproc"),
        FrameRule::End => f.write_str("\t.cfi_endproc"),
        FrameRule::Address(register, offset) => {
            write!(f, "\t.cfi_def_cfa {},{offset}", name(register))
        }
        FrameRule::Saved(register, offset) => {
            write!(f, "\t.cfi_offset {},{offset}", name(register))
        }
        FrameRule::Lowered(register, amount) => {
            write!(f, "\t.cfi_lowered {},{amount}", name(register))
        }
        FrameRule::Restored(register) => write!(f, "\t.cfi_restore {}", name(register)),
        FrameRule::Remember => f.write_str("\t.cfi_remember_state"),
        FrameRule::Recall => f.write_str("\t.cfi_restore_state"),
    }
}

impl Display for Printed<'_, Expression> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let Self(machine, expression) = *self;
        match expression {
            Expression::Number(number) => number.fmt(f),
            Expression::Address(label, addend) => {
                match label {
                    // C may call a variable what the machine calls a register.
                    Label::Named(name) if machine.register_named(name).is_some() => {
                        Quoted(name.as_bytes()).fmt(f)?
                    }
                    _ => label.fmt(f)?,
                }
                if *addend == 0 {
                    Ok(())
                } else {
                    write!(f, "{addend:+}")
                }
            }
            Expression::Binary(operator, operands) => {
                let [left, right] = operands.each_ref().map(|operand| match operand {
                    Expression::Binary(..) | Expression::Address(_, ..=-1 | 1..) => {
                        format!("({})", Printed(machine, operand))
                    }
                    _ => Printed(machine, operand).to_string(),
                });
                write!(f, "{left}{}{right}", operator.spelling())
            }
            Expression::Modified(id, inner) => {
                let operator = machine[*id].operator.as_deref().unwrap_or_default();
                write!(f, "{operator}({})", Printed(machine, &**inner))
            }
        }
    }
}
