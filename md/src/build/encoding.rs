//! Formats, operand types and relocations: where values go in a word, and which values may.

use connex_isa::{
    Expr, ExprKind, Field, Immediate, Mode, OperandKind, RegisterSet, Relocation, RelocationId,
    Slice,
};

use super::expression::Local;
use super::{Builder, FormatField};
use crate::definitions::mode;
use crate::source::{Checked, Span};
use crate::tree::{Clauses, Form, Kind, Node};

/// The name of the field that holds an instruction's rider.
pub const RIDER_FIELD: &str = "rider";

/// The most words that can stand for the values of one type of operand.
const MAX_VALUE_NAMES: usize = 256;

/// Reads bit ranges, the value's highest bits first. `_` is a low bit that is not stored.
fn field(owner: Form, parts: &[Node]) -> Checked<Field> {
    let mut field = Field::default();
    let mut value_low = 0;
    for part in parts.iter().rev() {
        let width = if part.as_symbol() == Some("_") && field.0.is_empty() {
            1
        } else {
            let (high, low) = part.range()?;
            if !(0 <= low && low <= high && high < 32) {
                return part.expected("bits of a word, highest first, such as `14..10`");
            }
            let slice = Slice {
                word_low: low as u8,
                value_low,
                width: (high - low + 1) as u8,
            };
            if Field(vec![slice]).mask() & field.mask() != 0 {
                return Err(part.span.error("these bits are already in the field"));
            }
            field.0.push(slice);
            slice.width
        };
        value_low += width;
        if value_low >= 32 {
            return Err(part.span.error("a field must be narrower than a word"));
        }
    }
    if field.0.is_empty() {
        return Err(owner.span.error("a field needs bits, such as `14..10`"));
    }
    Ok(field)
}

/// Whether `field` can store every value that `immediate` allows.
pub fn holds(field: &Field, immediate: &Immediate) -> bool {
    let signed = immediate.min < 0;
    let kept = |value: i64| field.extract(field.insert(value as u32), signed) == value;
    let second = (immediate.min + i64::from(immediate.scale)).min(immediate.max);
    [immediate.min, second, immediate.max].into_iter().all(kept)
}

fn plain_range(node: &Node) -> Checked<Immediate> {
    let (min, max) = node.range()?;
    if min > max || min < i32::MIN.into() || max > i32::MAX.into() {
        return node.expected("a rising range of signed 32-bit numbers");
    }
    Ok(Immediate::between(min, max))
}

impl<'a> Builder<'a> {
    pub(super) fn format(&mut self, form: Form<'a>) -> Checked<()> {
        let (name, rest) = form.shift("a name")?;
        let mut fields: Vec<FormatField> = Vec::new();
        for entry in rest.clauses_and_others(&[])?.1 {
            let entry = entry.form()?;
            let (parts, value) = match entry.arguments {
                [parts @ .., sign, value] if sign.as_symbol() == Some("=") => (parts, Some(value)),
                parts => (parts, None),
            };
            let field = field(entry, parts)?;
            let clashes =
                |f: &&FormatField| f.name == entry.head || f.field.mask() & field.mask() != 0;
            if let Some(other) = fields.iter().find(clashes) {
                let message = format!("this field shares its name or bits with `{}`", other.name);
                return Err(entry.span.error(message));
            }
            if entry.head == RIDER_FIELD {
                if ![0, field.mask()].contains(&self.machine.rider_mask) {
                    return Err(entry
                        .span
                        .error("every format must keep its rider in the same bits"));
                }
                self.machine.rider_mask = field.mask();
            }
            fields.push(FormatField {
                name: entry.head,
                value: value
                    .map(|value| self.field_value(&field, value))
                    .transpose()?,
                field,
            });
        }
        self.formats.insert(name.text()?, fields);
        Ok(())
    }

    pub(super) fn format_named(&self, name: &Node) -> Checked<&[FormatField<'a>]> {
        let word = name.symbol()?;
        let unknown = || {
            name.span
                .unknown("format", word, self.formats.keys().copied())
        };
        self.formats
            .get(word)
            .map(Vec::as_slice)
            .ok_or_else(unknown)
    }

    /// A constant that fits `field`.
    pub(super) fn field_value(&self, field: &Field, node: &Node) -> Checked<u32> {
        let value = self.constant(node)?;
        if field.extract(field.insert(value), false) != value.into() {
            let message = format!("{value:#x} does not fit a field of {} bits", field.bits());
            return Err(node.span.error(message));
        }
        Ok(value)
    }

    pub(super) fn operand_type(&mut self, form: Form<'a>) -> Checked<()> {
        let (name, rest) = form.shift("a name")?;
        let known = [
            "registers",
            "range",
            "scale",
            "pc_relative",
            "wraps",
            "names",
        ];
        let clauses = rest.clauses(&known)?;
        let kind = match clauses.get("registers") {
            Some(list) => {
                rest.clauses(&["registers"])?;
                let mode = self.machine[self.register(list.shift("a register")?.0)?].mode;
                let allowed = RegisterSet::from_iter(self.registers(list.arguments, Some(mode))?);
                OperandKind::Register { mode, allowed }
            }
            None => OperandKind::Immediate(self.immediate(&clauses)?),
        };
        self.operand_types.insert(name.text()?, kind);
        Ok(())
    }

    fn immediate(&self, clauses: &Clauses) -> Checked<Immediate> {
        let range = clauses.value("range")?;
        let mut immediate = Immediate {
            scale: clauses
                .optional("scale", |n| self.bounded(n, 1..=1 << 30))?
                .unwrap_or(1),
            pc_relative: clauses.flag("pc_relative")?,
            wraps: clauses.flag("wraps")?,
            ..plain_range(range)?
        };
        if !immediate.fits(immediate.min) || !immediate.fits(immediate.max) {
            return range.expected("a range whose ends are multiples of the scale");
        }
        if immediate.wraps && immediate.min + immediate.max + i64::from(immediate.scale) != 0 {
            return range.expected("a two's-complement range, since the operand `wraps`");
        }
        if let Some(extra) = clauses.all("names").get(MAX_VALUE_NAMES) {
            return extra.expected(&format!("at most {MAX_VALUE_NAMES} names"));
        }
        for entry in clauses.all("names") {
            let entry = entry.form()?;
            match entry.only()?.number()? {
                value if immediate.fits(value) => immediate.names.push((entry.head.into(), value)),
                _ => return entry.only()?.expected("a value within the range"),
            }
        }
        Ok(immediate)
    }

    /// What follows the `:` of an operand: a mode, a number, a range or a defined type.
    pub(super) fn operand_kind(&self, node: &Node) -> Checked<OperandKind> {
        if matches!(node.kind, Kind::Number(_) | Kind::Range(..)) {
            return plain_range(node).map(OperandKind::Immediate);
        }
        let name = node.symbol()?;
        if let Some(kind) = self.operand_types.get(name) {
            return Ok(kind.clone());
        }
        let Ok(mode) = mode(node) else {
            let modes = [Mode::Scalar.name(), Mode::Vector.name()];
            let known = self.operand_types.keys().copied().chain(modes);
            return Err(node.span.unknown("operand type", name, known));
        };
        match self.machine.bank(mode) {
            allowed if allowed.0 != 0 => Ok(OperandKind::Register { mode, allowed }),
            _ => Err(node.span.error(format!("the machine has no {name} bank"))),
        }
    }

    /// The relocations made for this type of operand, in this field if it has one.
    pub(super) fn relocations_for(
        &self,
        immediate: &Immediate,
        field: &Field,
    ) -> Vec<RelocationId> {
        let relocations = (0..).map(RelocationId).zip(&self.machine.relocations);
        let suits = |r: &Relocation| {
            r.data_bytes.is_none()
                && r.range == *immediate
                && (field.0.is_empty() || r.field == *field)
        };
        relocations
            .filter(|(_, r)| suits(r))
            .map(|(id, _)| id)
            .collect()
    }

    pub(super) fn relocation(&mut self, form: Form<'a>) -> Checked<()> {
        let (name, rest) = form.shift("a name")?;
        let (number, rest) = rest.shift("an ELF number")?;
        let clauses = rest.clauses(&["data", "field", "operator", "value"])?;
        let data_bytes = clauses.optional("data", |node| match node.number()? {
            bytes @ (1 | 2 | 4) => Ok(bytes as u32),
            _ => node.expected("1, 2 or 4 bytes"),
        })?;
        let (field, range) = match data_bytes {
            Some(bytes) => datum(bytes),
            None => self.patched_field(clauses.require("field")?)?,
        };
        let target = [Local::constant("target")];
        let value = clauses.optional("value", |node| self.computed(node, &target))?;
        let relocation = Relocation {
            name: name.text()?.to_owned(),
            elf_number: self.bounded(number, 1..=255)?,
            operator: clauses.optional("operator", |node| Ok(node.symbol()?.to_owned()))?,
            data_bytes,
            value: value.unwrap_or(Expr::scalar(ExprKind::Operand(0))),
            field,
            range,
        };
        let relocations = &mut self.machine.relocations;
        if let Some(other) = relocations
            .iter()
            .find(|r| r.elf_number == relocation.elf_number)
        {
            return Err(number
                .span
                .error(format!("`{}` has this number", other.name)));
        }
        relocations.push(relocation);
        Ok(())
    }

    /// Reads `(field FORMAT NAME:TYPE)`.
    fn patched_field(&self, clause: Form) -> Checked<(Field, Immediate)> {
        let [format, operand] = clause.exactly()?;
        let (name, Some(kind)) = operand.split_type() else {
            return operand.expected("a field and its operand type, as in `imm:imm16`");
        };
        let field = &field_named(self.format_named(format)?, name.symbol()?, name.span)?.field;
        match self.operand_kind(kind)? {
            OperandKind::Immediate(range) if holds(field, &range) => Ok((field.clone(), range)),
            _ => kind.expected("an immediate type that fits the field"),
        }
    }
}

pub(super) fn field_named<'f, 'a>(
    format: &'f [FormatField<'a>],
    name: &str,
    span: Span,
) -> Checked<&'f FormatField<'a>> {
    let unknown = || span.unknown("field", name, format.iter().map(|field| field.name));
    format
        .iter()
        .find(|field| field.name == name)
        .ok_or_else(unknown)
}

/// The field and range of a datum, which may be written signed or unsigned.
fn datum(bytes: u32) -> (Field, Immediate) {
    let slice = Slice {
        word_low: 0,
        value_low: 0,
        width: 8 * bytes as u8,
    };
    let half = 1 << (slice.width - 1);
    let range = Immediate {
        wraps: true,
        ..Immediate::between(-half, half - 1)
    };
    (Field(vec![slice]), range)
}
