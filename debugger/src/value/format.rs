//! Values as text, in gdb's manner.

use super::{Number, Place, Scope, Value};
use crate::program::Type;
use connex_sim::LINE_STEP;
use std::ops::Range;

/// Equal elements are folded from this many on.
const LONG_RUN: usize = 10;
const MAX_STRING: usize = 200;
/// Memory is compared in blocks of this many bytes.
const BLOCK: usize = 256;

/// The letter of `print/x` and its like.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Radix {
    #[default]
    Natural,
    Decimal,
    Unsigned,
    Hexadecimal,
    Binary,
    Character,
}

impl Radix {
    pub fn of_letter(letter: char) -> Option<Self> {
        Some(match letter {
            'd' => Self::Decimal,
            'u' => Self::Unsigned,
            'x' => Self::Hexadecimal,
            't' => Self::Binary,
            'c' => Self::Character,
            _ => return None,
        })
    }
}

/// How many bytes `a` and `b` start with in common.
fn common_start(a: &[u8], b: &[u8]) -> usize {
    let blocks = a.chunks_exact(BLOCK).zip(b.chunks_exact(BLOCK));
    let whole = BLOCK * blocks.take_while(|(a, b)| a == b).count();
    let rest = a[whole..].iter().zip(&b[whole..]);
    whole + rest.take_while(|(a, b)| a == b).count()
}

impl Scope<'_> {
    /// The text of a value, with no more than about `budget` numbers in it.
    pub fn show(&self, value: &Value, radix: Radix, mut budget: usize) -> String {
        self.format(value, radix, &mut budget)
            .unwrap_or_else(|cause| format!("<{cause}>"))
    }

    /// Like [`Scope::show`], but a value that cannot be read is an error.
    pub fn format(
        &self,
        value: &Value,
        radix: Radix,
        budget: &mut usize,
    ) -> Result<String, String> {
        if *budget == 0 {
            return Ok("...".into());
        }
        *budget -= 1;
        match &value.ty {
            _ if value.place == Place::OptimizedOut => Ok("<optimized out>".into()),
            Type::Array(element, length)
                if radix == Radix::Natural
                    && self.is_character(element)
                    && let Some(text) = self.string(self.address(value)?, Some(*length)) =>
            {
                Ok(text)
            }
            Type::Array(_, length) => self.elements(value, *length, radix, budget),
            Type::Vector { .. } => {
                self.elements(value, self.cells(value.place)?.len() as u32, radix, budget)
            }
            Type::Record { members, .. } => {
                let mut parts = Vec::new();
                for member in members.iter() {
                    let spent = *budget == 0;
                    let text = self.format(&self.member(value, member), radix, budget)?;
                    parts.push(if member.name.is_empty() || spent {
                        text
                    } else {
                        format!("{} = {text}", member.name)
                    });
                    if spent {
                        break;
                    }
                }
                Ok(format!("{{{}}}", parts.join(", ")))
            }
            _ => Ok(self.scalar(&value.ty, self.number(value)?, radix)),
        }
    }

    fn elements(
        &self,
        array: &Value,
        length: u32,
        radix: Radix,
        budget: &mut usize,
    ) -> Result<String, String> {
        let radix =
            if radix == Radix::Natural && self.is_character(&self.program.element(&array.ty).0) {
                Radix::Decimal
            } else {
                radix
            };
        let (mut parts, mut index) = (Vec::new(), 0);
        while index < length && *budget > 0 {
            let first = self.index(array, index.into())?;
            let run = self.run(array, &first, index..length).unwrap_or(1);
            let text = self.format(&first, radix, budget)?;
            parts.push(if run >= LONG_RUN {
                format!("{text} <repeats {run} times>")
            } else {
                text
            });
            index += if run >= LONG_RUN { run as u32 } else { 1 };
        }
        parts.extend((index < length).then(|| "...".into()));
        Ok(format!("{{{}}}", parts.join(", ")))
    }

    /// How many of these elements in a row equal the `first` of them.
    fn run(&self, array: &Value, first: &Value, indices: Range<u32>) -> Option<usize> {
        if let Place::Main(address) = first.place {
            let size = self.program.size(&first.ty) as usize;
            let bytes = self
                .simulator
                .main(address, size.checked_mul(indices.len())?)?;
            return Some(1 + common_start(bytes, &bytes[size..]).checked_div(size)?);
        }
        let cells = self.own_cells(first)?;
        let same = |&index: &u32| {
            self.index(array, index.into())
                .is_ok_and(|other| self.own_cells(&other) == Some(cells))
        };
        Some(indices.take_while(same).count())
    }

    /// The cells of a vector, or a single cell.
    fn own_cells(&self, value: &Value) -> Option<&[u16]> {
        match value.place {
            Place::Local { cell, .. } | Place::Register { cell, .. }
                if !matches!(value.ty, Type::Array(..)) =>
            {
                let cells = self.cells(value.place).ok()?;
                Some(cell.map_or(cells, |cell| &cells[cell..=cell]))
            }
            _ => None,
        }
    }

    fn is_character(&self, ty: &Type) -> bool {
        matches!(self.program.resolve(ty), Type::Integer { bytes: 1, .. })
    }

    /// The string at `address`; of an array with a `length`, only if it looks like text.
    pub fn string(&self, address: u32, length: Option<u32>) -> Option<String> {
        let most = length.map_or(MAX_STRING, |length| MAX_STRING.min(length as usize));
        let byte = |offset: usize| {
            Some(
                self.simulator
                    .main(address.checked_add(offset as u32)?, 1)?[0],
            )
        };
        let bytes: Vec<u8> = (0..most).map_while(byte).collect();
        let (text, rest) = bytes.split_at(
            bytes
                .iter()
                .position(|&byte| byte == 0)
                .unwrap_or(bytes.len()),
        );
        let more = if text.len() == MAX_STRING { "..." } else { "" };
        let text = match str::from_utf8(text) {
            // The limit may fall within a character.
            Err(cut) if !more.is_empty() && cut.error_len().is_none() => &text[..cut.valid_up_to()],
            _ => text,
        };
        let is_text = str::from_utf8(text).is_ok_and(|text| {
            !text.is_empty() && text.chars().all(|c| c.is_whitespace() || !c.is_control())
        });
        (!bytes.is_empty()
            && (length.is_none()
                || is_text && (text.len() > 1 || rest.iter().all(|&byte| byte == 0))))
        .then(|| format!("{:?}{more}", String::from_utf8_lossy(text)))
    }

    fn scalar(&self, ty: &Type, number: Number, radix: Radix) -> String {
        let value = number.integer();
        let bytes = if matches!(ty, Type::Function) {
            4
        } else {
            self.program.size(ty).clamp(1, 8)
        };
        let bits = number.bits(ty) & u64::MAX >> (64 - 8 * bytes);
        match (radix, ty) {
            (Radix::Hexadecimal, _) => format!("{bits:#x}"),
            (Radix::Binary, _) => format!("{bits:b}"),
            (Radix::Unsigned, _)
            | (
                Radix::Natural,
                Type::Integer {
                    bytes: 8,
                    signed: false,
                },
            ) => bits.to_string(),
            (Radix::Character, _) | (Radix::Natural, Type::Integer { bytes: 1, .. }) => {
                format!("{value} '{}'", (value as u8).escape_ascii())
            }
            (Radix::Natural, Type::Float { bytes: 4 }) => format!("{:?}", number.real() as f32),
            (Radix::Natural, Type::Float { .. }) => format!("{:?}", number.real()),
            (Radix::Natural, Type::Enumeration { values, .. })
                if let Some((name, _)) = values.iter().find(|each| each.1 == value) =>
            {
                name.clone()
            }
            (Radix::Natural, Type::Pointer(target)) => self.pointer(target, value as u32),
            (Radix::Natural, Type::Function) => self.pointer(ty, value as u32),
            _ => value.to_string(),
        }
    }

    fn pointer(&self, target: &Type, address: u32) -> String {
        if self.program.is_local(target) {
            let line = address / LINE_STEP;
            return format!(
                "line {line}{}",
                self.line_name(line)
                    .map_or(String::new(), |name| format!(" <{name}>"))
            );
        }
        let text = self
            .string(address, None)
            .filter(|_| address != 0 && self.is_character(target));
        let label = || {
            self.program
                .label(address)
                .filter(|_| address != 0)
                .map(|label| format!("<{label}>"))
        };
        format!(
            "{address:#x}{}",
            text.or_else(label)
                .map_or(String::new(), |note| format!(" {note}"))
        )
    }
}
