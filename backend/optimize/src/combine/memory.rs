//! Loads, stores and the other instructions with effects.

use connex_ir::{Access, Binary, Conversion, Op, Type, Unary, Value};

use super::Combiner;
use crate::analysis::{Extent, Place, Range};

/// Through how many instructions an address is searched for constants.
const ADDRESS_DEPTH: u32 = 4;

impl Combiner<'_> {
    /// Lists an instruction that is not pure, or gives what takes its place.
    pub(super) fn effect(&mut self, inst: Value) -> Option<Value> {
        let (op, ty) = (self.function[inst].op, self.ty(inst));
        match op {
            Op::Load(access) | Op::Store(access) if !access.volatile => {
                let address = self.with_outer_offset(self.function[inst].args[0]);
                self.function[inst].args[0] = address;
                let place = self.aliases.place(self.function, address, access);
                let known = match op {
                    Op::Load(_) => self.load(inst, place, access),
                    _ => self.store(inst, place),
                };
                if known.is_some() {
                    return known;
                }
            }
            Op::CopyBytes { .. } | Op::FillBytes { .. }
                if self.signed(self.function[inst].args[2]) == Some(0) =>
            {
                return Some(inst);
            }
            _ => self.forget(&self.aliases.writes(self.function, inst)),
        }
        self.list(inst, Range::of(op, ty, ty, &[]));
        None
    }

    /// Rewrites an address so that all its constant parts are added last.
    fn with_outer_offset(&mut self, address: Value) -> Value {
        let (base, outer) = self.without_offset(address);
        if self.function[base].op.is_floating() || self.ty(base) != Type::I32 {
            return address;
        }
        let inner = self.constant_part(base, ADDRESS_DEPTH);
        if inner == 0 || !self.context.target.immediates.contains(&(inner + outer)) {
            return address;
        }
        let base = self.variable_part(base, ADDRESS_DEPTH);
        self.changed = true;
        self.binary_with(Binary::Add, base, inner + outer)
    }

    fn constant_part(&self, value: Value, depth: u32) -> i64 {
        let inst = &self.function[value];
        let part = |value| self.constant_part(value, depth - 1);
        let sum = match inst.op {
            Op::Const(bits) => bits as i64,
            Op::Address(_, offset) => offset.into(),
            _ if depth == 0 => 0,
            Op::Binary(Binary::Add) => part(inst.args[0]) + part(inst.args[1]),
            Op::Binary(Binary::Sub) if self.signed(inst.args[0]).is_none() => {
                part(inst.args[0]) - part(inst.args[1])
            }
            Op::Binary(op @ (Binary::Mul | Binary::Shl)) => match (op, self.signed(inst.args[1])) {
                (Binary::Mul, Some(factor)) => part(inst.args[0]).wrapping_mul(factor),
                (_, Some(count @ 0..32)) => part(inst.args[0]) << count,
                _ => 0,
            },
            _ => 0,
        };
        (sum as i32).into()
    }

    fn variable_part(&mut self, value: Value, depth: u32) -> Value {
        match self.function[value].op {
            _ if self.constant_part(value, depth) == 0 => value,
            Op::Address(symbol, _) => self.function.floating(Op::Address(symbol, 0), Type::I32),
            Op::Binary(op) => {
                let (a, b) = (self.function[value].args[0], self.function[value].args[1]);
                let b = if matches!(op, Binary::Add | Binary::Sub) {
                    self.variable_part(b, depth - 1)
                } else {
                    b
                };
                let a = self.variable_part(a, depth - 1);
                self.binary(op, a, b)
            }
            _ => self.constant(Type::I32, 0),
        }
    }

    fn load(&mut self, inst: Value, place: Place, access: Access) -> Option<Value> {
        let ty = self.ty(inst);
        let Some(content) = self
            .constant_content(inst, access)
            .or_else(|| self.recall(&place))
        else {
            self.remember(place, inst);
            return None;
        };
        Some(match (access.bytes, access.signed) {
            (1, true) => self.emit(Op::Unary(Unary::Extend8), ty, &[content]),
            (2, true) => self.emit(Op::Unary(Unary::Extend16), ty, &[content]),
            (1 | 2, false) => self.binary_with(Binary::And, content, (1 << (8 * access.bytes)) - 1),
            _ if self.ty(content) == ty => content,
            _ => self.emit(Op::Convert(Conversion::Reinterpret), ty, &[content]),
        })
    }

    /// What a load reads from an object that never changes.
    fn constant_content(&mut self, inst: Value, access: Access) -> Option<Value> {
        let Op::Address(symbol, offset) = self.function[self.function[inst].args[0]].op else {
            return None;
        };
        let data = self
            .context
            .constant_data(symbol)
            .filter(|_| !access.is_line())?;
        let (start, ty) = (u32::try_from(offset).ok()?, self.ty(inst));
        let end = Some(start + u32::from(access.bytes)).filter(|&end| end <= data.size)?;
        match data
            .relocations
            .iter()
            .find(|word| word.offset < end && start < word.offset + 4)
        {
            Some(word) if word.offset == start && (access.bytes, ty) == (4, Type::I32) => Some(
                self.function
                    .floating(Op::Address(word.symbol, word.addend), ty),
            ),
            Some(_) => None,
            None => {
                let byte = |at: u32| {
                    data.bytes
                        .get(at as usize)
                        .map_or(0, |&byte| i64::from(byte))
                };
                Some(self.constant(
                    ty,
                    (start..end).rev().fold(0, |bits, at| bits << 8 | byte(at)),
                ))
            }
        }
    }

    /// Gives the store itself if it changes nothing.
    fn store(&mut self, inst: Value, place: Place) -> Option<Value> {
        let (value, mask) = (self.function[inst].args[1], self.function[inst].args.get(2));
        let active = mask.map_or(Some(true), |&mask| self.range(mask).truth());
        if active == Some(false)
            || self.function[value].op == Op::Undefined
            || self.holds(&place, value)
        {
            return Some(inst);
        }
        self.forget(&Extent::Place(place));
        if active == Some(true) {
            self.function[inst].args.truncate(2);
            self.remember(place, value);
        }
        None
    }
}
