//! Scalar replacement of aggregates: a slot that is only reached at constant offsets becomes one
//! slot for each piece, ready for promotion.
//!
//! Block moves of such a slot first become loads and stores, cut where its fields begin. Accesses
//! that overlap then share a piece, and read or replace their part of it.

use connex_ir::{
    Access, Binary, Builder, Conversion, Function, Inst, Op, Slot, Space, Table, Type, Value,
};
use smallvec::SmallVec;

use super::as_loaded;
use crate::Context;
use crate::analysis::split_offset;
use crate::edit::{instructions, new_slot, rewrite, whole};
use crate::legalize::repeated_byte;

/// A slot with a longer block move stays in memory.
const LONGEST_MOVE: u64 = 96;

#[derive(Clone, Default)]
struct Usage {
    refused: bool,
    moved: bool,
    /// The start and the end of each access.
    spans: SmallVec<[(u32, u32); 4]>,
}

pub(crate) fn split_slots(function: &mut Function, context: &Context) -> bool {
    if function.slots.is_empty() {
        return false;
    }
    let mut usage = survey(function);
    let moved = usage.values().any(|usage| usage.moved && !usage.refused);
    if moved {
        rewrite(function, |builder, inst| {
            expand_move(builder, context, &usage, inst)
        });
        usage = survey(function);
    }
    let pieces: Table<Slot, Vec<Piece>> = usage
        .iter()
        .map(|(slot, usage)| pieces(function, slot, usage))
        .collect();
    let any = pieces.values().any(|pieces| !pieces.is_empty());
    (any && rewrite(function, |builder, inst| redirect(builder, &pieces, inst))) || moved
}

fn locate(function: &Function, address: Value) -> Option<(Slot, u32)> {
    let (base, offset) = split_offset(function, address);
    if let Op::Slot(slot) = function[base].op {
        Some((slot, offset as u32))
    } else {
        None
    }
}

fn survey(function: &Function) -> Table<Slot, Usage> {
    let mut usage = Table::filled(function.slots.len(), Usage::default());
    for inst in instructions(function) {
        let Inst { op, args, .. } = &function[inst];
        for (index, &arg) in args.iter().enumerate() {
            let Some((slot, start)) = locate(function, arg) else {
                continue;
            };
            let usage = &mut usage[slot];
            let room = function.slots[slot].size.saturating_sub(start);
            match (*op, index) {
                (Op::Binary(Binary::Add), 0) if function.bits_of(args[1]).is_some() => {}
                (Op::Load(access) | Op::Store(access), 0)
                    if !access.volatile && access.size() <= room =>
                {
                    usage.spans.push((start, start + access.size()))
                }
                (Op::CopyBytes { .. }, 0 | 1) | (Op::FillBytes { .. }, 0) => {
                    usage.moved = true;
                    usage.refused |= function
                        .bits_of(args[2])
                        .is_none_or(|length| length > LONGEST_MOVE.min(room.into()));
                }
                _ => usage.refused = true,
            }
        }
    }
    let passed = function
        .blocks
        .values()
        .flat_map(|block| block.terminator.uses());
    for (slot, _) in passed.filter_map(|arg| locate(function, arg)) {
        usage[slot].refused = true;
    }
    for usage in usage.values_mut() {
        usage.spans.sort_unstable();
        usage.spans.dedup();
    }
    usage
}

fn expand_move(
    builder: &mut Builder,
    context: &Context,
    usage: &Table<Slot, Usage>,
    inst: Value,
) -> Option<Value> {
    let (Op::CopyBytes { align } | Op::FillBytes { align }) = builder.function[inst].op else {
        return None;
    };
    let Inst { op, args, .. } = builder.function[inst].clone();
    let addresses = &args[..1 + usize::from(matches!(op, Op::CopyBytes { .. }))];
    let splits = |&address: &Value| {
        locate(builder.function, address).filter(|&(slot, _)| !usage[slot].refused)
    };
    let sides: SmallVec<[(Slot, u32); 2]> = addresses.iter().filter_map(splits).collect();
    let length = builder
        .function
        .bits_of(args[2])
        .filter(|_| !sides.is_empty())? as u32;
    let end = |address: &Value| End {
        address: *address,
        unit: context
            .alignment(builder.function, *address)
            .max(align.into())
            .min(4),
    };
    let ends: SmallVec<[End; 2]> = addresses.iter().map(end).collect();
    // The slot is reached in whole pieces, even if the other side must go byte by byte.
    let splitting = ends.iter().filter(|end| splits(&end.address).is_some());
    let unit = splitting.map(|end| end.unit).max()?;
    let edges = sides.iter().flat_map(|&(slot, base)| {
        usage[slot]
            .spans
            .iter()
            .flat_map(move |span| [span.0, span.1].map(|edge| edge.wrapping_sub(base)))
    });
    let cuts: Vec<u32> = edges.chain([length]).collect();
    let pattern = (addresses.len() == 1).then(|| repeated_byte(builder, args[1]));
    let mut offset = 0;
    while offset < length {
        let end = cuts.iter().copied().filter(|&cut| cut > offset).min()?;
        let bytes = 1 << (unit | offset).trailing_zeros().min((end - offset).ilog2());
        let value = pattern.unwrap_or_else(|| ends[1].read(builder, offset, bytes));
        ends[0].write(builder, offset, bytes, value);
        offset += bytes;
    }
    Some(inst)
}

/// The source or the destination of a block move.
struct End {
    address: Value,
    /// The widest access that its alignment allows.
    unit: u32,
}

impl End {
    /// The accesses that make up so many bytes: each with its address and its first bit.
    fn parts(
        &self,
        builder: &mut Builder,
        offset: u32,
        bytes: u32,
    ) -> SmallVec<[(Access, Value, i64); 4]> {
        let step = self.unit.min(bytes);
        let part = |index: u32| {
            let start = i64::from(index * step);
            let address = builder.binary_with(Binary::Add, self.address, i64::from(offset) + start);
            (Access::plain(step as u8), address, 8 * start)
        };
        (0..bytes / step).map(part).collect()
    }

    fn read(&self, builder: &mut Builder, offset: u32, bytes: u32) -> Value {
        let mut value = builder.int(0);
        for (access, address, shift) in self.parts(builder, offset, bytes) {
            let part = builder.load(Type::I32, access, address);
            let part = builder.binary_with(Binary::Shl, part, shift);
            value = builder.binary(Binary::Or, value, part);
        }
        value
    }

    fn write(&self, builder: &mut Builder, offset: u32, bytes: u32, value: Value) {
        for (access, address, shift) in self.parts(builder, offset, bytes) {
            let part = builder.binary_with(Binary::ShrUnsigned, value, shift);
            builder.store(access, address, part);
        }
    }
}

struct Piece {
    start: u32,
    size: u32,
    address: Value,
}

/// Makes a slot for each piece. There are none if the slot stays as it is.
fn pieces(function: &mut Function, slot: Slot, usage: &Usage) -> Vec<Piece> {
    let data = function.slots[slot].clone();
    let mut spans: Vec<(u32, u32)> = Vec::new();
    for &(start, end) in &usage.spans {
        match spans.last_mut() {
            Some(last) if start < last.1 => last.1 = last.1.max(end),
            _ => spans.push((start, end)),
        }
    }
    let is_line = data.space == Space::Local;
    let fits = |&(start, end): &(u32, u32)| {
        if is_line {
            end - start == 4 && start % 4 == 0
        } else {
            matches!(end - start, 1 | 2 | 4 | 8)
        }
    };
    if usage.refused || usage.moved || !spans.iter().all(fits) {
        return Vec::new();
    }
    let piece = |&(start, end): &(u32, u32)| {
        let ty = if is_line {
            Type::Vector
        } else {
            integer(end - start)
        };
        let address = new_slot(function, ty);
        let new = function.slots.keys().next_back().expect("it was just made");
        function.slots[new].variable = data.variable.filter(|_| end - start == data.size);
        Piece {
            start,
            size: end - start,
            address,
        }
    };
    spans.iter().map(piece).collect()
}

fn integer(bytes: u32) -> Type {
    if bytes == 8 { Type::I64 } else { Type::I32 }
}

fn redirect(builder: &mut Builder, pieces: &Table<Slot, Vec<Piece>>, inst: Value) -> Option<Value> {
    let (Op::Load(access) | Op::Store(access)) = builder.function[inst].op else {
        return None;
    };
    let Inst {
        op, ty, mut args, ..
    } = builder.function[inst].clone();
    let (slot, start) = locate(builder.function, args[0])?;
    let pieces = pieces.get(slot)?;
    let piece = pieces.get(pieces.partition_point(|piece| piece.start + piece.size <= start))?;
    if piece.size == access.size() {
        args[0] = piece.address;
        return Some(builder.inst(op, ty, &args));
    }
    let (wide, shift) = (integer(piece.size), i64::from(8 * (start - piece.start)));
    let all = Access {
        bytes: piece.size as u8,
        ..whole(wide)
    };
    let old = builder.load(wide, all, piece.address);
    let Some(&stored) = args.get(1) else {
        let mut part = builder.binary_with(Binary::ShrUnsigned, old, shift);
        if wide == Type::I64 {
            part = builder.convert(Conversion::Low, Type::I32, part);
        }
        return Some(as_loaded(builder, part, ty, access));
    };
    let mut part = as_loaded(builder, stored, Type::I32, Access::plain(access.bytes));
    if wide == Type::I64 {
        part = builder.convert(Conversion::ZeroExtend, wide, part);
    }
    let part = builder.binary_with(Binary::Shl, part, shift);
    let rest = builder.binary_with(
        Binary::And,
        old,
        !(((1 << (8 * access.bytes)) - 1) << shift),
    );
    let new = builder.binary(Binary::Or, rest, part);
    builder.store(all, piece.address, new);
    Some(inst)
}
