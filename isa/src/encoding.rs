//! Between instruction words and operand values, and the relocations that patch words.
//!
//! Decoding ignores unused bits and encoding zeroes them, so a word is *canonical* when encoding
//! its decoding gives it back.

use std::fmt;

use crate::{
    Expr, Immediate, Instruction, InstructionId, MAX_OPERANDS, Machine, Operand, OperandKind,
    RiderId,
};

/// Where the bits of a value lie in a word.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Field(pub Vec<Slice>);

/// `width` bits of a value from `value_low` up, stored from `word_low` up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slice {
    pub word_low: u8,
    pub value_low: u8,
    pub width: u8,
}

impl Slice {
    fn ones(self) -> u32 {
        u32::MAX >> (32 - self.width)
    }
}

impl Field {
    /// The bits of the word that the field covers.
    pub fn mask(&self) -> u32 {
        self.insert(u32::MAX)
    }

    /// The width of the value, counting low bits that are not stored.
    pub fn bits(&self) -> u32 {
        let tops = self.0.iter().map(|slice| slice.value_low + slice.width);
        tops.max().unwrap_or(0).into()
    }

    /// A word holding `value` in this field and zeros elsewhere.
    pub fn insert(&self, value: u32) -> u32 {
        let slices = self.0.iter();
        slices.fold(0, |word, s| {
            word | (value >> s.value_low & s.ones()) << s.word_low
        })
    }

    /// The field's value in `word`.
    pub fn extract(&self, word: u32, signed: bool) -> i64 {
        let slices = self.0.iter();
        let value = slices.fold(0, |value, s| {
            value | (word >> s.word_low & s.ones()) << s.value_low
        });
        if signed {
            let unused = 32 - self.bits();
            ((value << unused) as i32 >> unused).into()
        } else {
            value.into()
        }
    }
}

/// An instruction or rider with the values of its operands; the unused ones are 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Operation<Id> {
    pub id: Id,
    pub operands: [i64; MAX_OPERANDS],
}

/// The contents of one word.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Decoded {
    pub main: Operation<InstructionId>,
    pub rider: Option<Operation<RiderId>>,
}

/// Why operands cannot be encoded.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum EncodeError {
    /// The register in this position is not one that the operand allows.
    Register { operand: u8 },
    /// A value, or the distance to a target, is out of range or off scale.
    Range {
        value: i64,
        min: i64,
        max: i64,
        scale: u32,
        pc_relative: bool,
    },
    /// The instruction takes no rider.
    Rider,
}

impl fmt::Display for EncodeError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            EncodeError::Register { operand } => {
                write!(f, "operand {} cannot be this register", operand + 1)
            }
            EncodeError::Range {
                value,
                min,
                max,
                scale,
                pc_relative,
            } => {
                let what = if pc_relative { "distance" } else { "value" };
                if (min..=max).contains(&value) {
                    write!(f, "the {what} {value} is not a multiple of {scale}")
                } else {
                    write!(f, "the {what} {value} is outside {min} to {max}")
                }
            }
            EncodeError::Rider => f.write_str("this instruction cannot carry a second operation"),
        }
    }
}

impl std::error::Error for EncodeError {}

impl Immediate {
    /// What the field stores for the operand `written` in an instruction at `address`.
    pub fn stored(&self, written: i64, address: u32) -> Result<i64, EncodeError> {
        let value = match self.pc_relative {
            true => ((written as u32).wrapping_sub(address) as i32).into(),
            false => written,
        };
        self.accept(value).ok_or(EncodeError::Range {
            value,
            min: self.min,
            max: if self.wraps {
                -2 * self.min - 1
            } else {
                self.max
            },
            scale: self.scale,
            pc_relative: self.pc_relative,
        })
    }
}

impl Operand {
    /// The operand's value in the word at `address`, if it is one that the operand allows.
    pub fn decode(&self, word: u32, address: u32) -> Option<i64> {
        match &self.kind {
            OperandKind::Register { .. } => {
                Some(self.field.extract(word, false)).filter(|&number| self.allows(number))
            }
            OperandKind::Immediate(immediate) => {
                let value = self.field.extract(word, immediate.min < 0);
                immediate.fits(value).then(|| match immediate.pc_relative {
                    true => address.wrapping_add(value as u32).into(),
                    false => value,
                })
            }
        }
    }
}

impl Instruction {
    /// Makes `value` in `field` a part of what identifies the instruction.
    pub fn fix(&mut self, field: &Field, value: u32) {
        self.mask |= field.mask();
        self.bits |= field.insert(value);
    }

    /// The operand values if `word`, at `address`, is this instruction or carries this rider.
    pub fn decode(&self, word: u32, address: u32) -> Option<[i64; MAX_OPERANDS]> {
        if word & self.mask != self.bits {
            return None;
        }
        let mut values = [0; MAX_OPERANDS];
        for (value, operand) in values.iter_mut().zip(self.operands()) {
            *value = operand.decode(word, address)?;
        }
        Some(values)
    }

    /// The bits for these operand values at `address`. A rider's are to be ORed into its word.
    pub fn encode(&self, values: &[i64], address: u32) -> Result<u32, EncodeError> {
        let mut word = self.bits;
        for ((position, operand), &value) in (0..).zip(self.operands()).zip(values) {
            let stored = match &operand.kind {
                OperandKind::Immediate(immediate) => immediate.stored(value, address)?,
                OperandKind::Register { .. } if operand.allows(value) => value,
                OperandKind::Register { .. } => {
                    return Err(EncodeError::Register { operand: position });
                }
            };
            word |= operand.field.insert(stored as u32);
        }
        Ok(word)
    }
}

/// The instructions, sorted by the bits that all of them fix.
#[derive(Clone, Debug)]
pub(crate) struct Decoder {
    common: u32,
    candidates: Vec<(u32, InstructionId)>,
}

impl Decoder {
    fn new(machine: &Machine) -> Decoder {
        let common = machine
            .instructions
            .iter()
            .fold(u32::MAX, |all, i| all & i.mask);
        let instructions = machine.each_instruction();
        let mut candidates: Vec<_> = instructions.map(|(id, i)| (i.bits & common, id)).collect();
        candidates.sort_unstable();
        Decoder { common, candidates }
    }

    fn candidates(&self, word: u32) -> impl Iterator<Item = InstructionId> {
        let key = word & self.common;
        let first = self.candidates.partition_point(|&(bits, _)| bits < key);
        let rest = self.candidates[first..].iter();
        rest.take_while(move |&&(bits, _)| bits == key)
            .map(|&(_, id)| id)
    }
}

impl Machine {
    /// What the word at `address` holds; `None` if it is illegal.
    pub fn decode(&self, word: u32, address: u32) -> Option<Decoded> {
        let decoder = self.index.decoder.get_or_init(|| Decoder::new(self));
        let main = decoder.candidates(word).find_map(|id| {
            let operands = self[id].decode(word, address)?;
            Some(Operation { id, operands })
        })?;
        if !self[main.id].takes_rider || word & self.rider_mask == 0 {
            return Some(Decoded { main, rider: None });
        }
        let rider = Some(self.each_rider().find_map(|(id, rider)| {
            let operands = rider.decode(word, address)?;
            Some(Operation { id, operands })
        })?);
        Some(Decoded { main, rider })
    }

    /// The canonical word for an instruction at `address`.
    pub fn encode(&self, decoded: &Decoded, address: u32) -> Result<u32, EncodeError> {
        let instruction = &self[decoded.main.id];
        let word = instruction.encode(&decoded.main.operands, address)?;
        match &decoded.rider {
            None => Ok(word),
            Some(_) if !instruction.takes_rider => Err(EncodeError::Rider),
            Some(rider) => Ok(word | self[rider.id].encode(&rider.operands, address)?),
        }
    }
}

/// A place in [`Machine::relocations`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct RelocationId(pub u8);

/// How the linker puts an address into an instruction or a datum.
#[derive(Clone, Debug)]
pub struct Relocation {
    pub name: String,
    pub elf_number: u32,
    /// What assembly writes before the parenthesized address, such as `HIGH` or `%lo`.
    pub operator: Option<String>,
    /// The size of the datum that it fills; `None` if it patches an instruction.
    pub data_bytes: Option<u32>,
    /// What the operator computes from operand 0, the symbol plus its addend.
    pub value: Expr,
    pub field: Field,
    /// What the field accepts, and whether it is pc-relative.
    pub range: Immediate,
}

impl Relocation {
    /// The operand value that stands for `target`, the symbol plus its addend.
    pub fn operand(&self, target: u32) -> i64 {
        let value = self.value.evaluate_with(&[target]);
        (value.expect("a relocation reads only its target") as i32).into()
    }

    /// `word`, the instruction or zero-extended datum at `address`, patched to refer to `target`.
    pub fn apply(&self, word: u32, target: u32, address: u32) -> Result<u32, EncodeError> {
        let stored = self.range.stored(self.operand(target), address)?;
        Ok(word & !self.field.mask() | self.field.insert(stored as u32))
    }
}
