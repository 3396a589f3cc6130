//! What a nest costs on the controller.

use connex_ir::{Binary, Block, FloatBinary, Function, Op, Value};

use crate::hardware::Hardware;
use crate::nest::Nest;
use crate::plan::sizes::{self, Sizes};

/// The share of a plain loop's instructions that `memcpy` and `memset` need.
const BLOCK_MOVE: f64 = 0.2;

/// The issue slots of a scalar instruction, and the cycles that it waits besides.
pub fn scalar_cost(function: &Function, inst: Value) -> (f64, f64) {
    let data = &function[inst];
    let words = if data.ty.bits() == 64 { 3.0 } else { 1.0 };
    match data.op {
        Op::Load(access) => (if access.bytes < 4 { 2.0 } else { words }, 2.0),
        Op::Store(access) => (if access.bytes < 4 { 2.0 } else { 1.0 }, 0.0),
        Op::Binary(op) if op.divides() && function.bits_of(data.args[1]).is_none() => {
            (words * words, 32.0)
        }
        Op::Binary(op) if op.divides() => (3.0 * words, 2.0),
        Op::Binary(Binary::Mul | Binary::MulHigh | Binary::MulHighUnsigned) => (words, 2.0),
        Op::Binary(Binary::Min | Binary::Max | Binary::MinUnsigned | Binary::MaxUnsigned)
        | Op::Select => (2.0 * words, 0.0),
        Op::FloatBinary(FloatBinary::Div) => (50.0 * words, 100.0),
        Op::FloatBinary(_) | Op::Call(_) => (40.0 * words, 20.0),
        Op::FloatCompare(_) => (15.0, 10.0),
        Op::Convert(_) if data.ty.is_float() || function[data.args[0]].ty.is_float() => {
            (20.0, 10.0)
        }
        Op::Convert(_) | Op::Pair => (0.0, 0.0),
        _ => (words, 0.0),
    }
}

/// The issue slots and the cycles of the nest on one thread.
pub fn scalar(nest: &Nest, hardware: &Hardware, sizes: &Sizes) -> (f64, f64) {
    let (chances, mut slots, mut waits) = (sizes::chances(nest), 0.0, 0.0);
    for &block in nest.blocks(nest.root) {
        let share = |id| {
            if nest.hints(id).block_move {
                BLOCK_MOVE
            } else {
                1.0
            }
        };
        let runs = chances[block] * Sizes::runs(nest, block, |id| share(id) * sizes.trips(id));
        for (issued, waited) in working(nest, block).map(|inst| scalar_cost(&nest.function, inst)) {
            (slots, waits) = (slots + runs * issued, waits + runs * waited);
        }
        slots += runs * f64::from(nest.function[block].terminator.edges().len() > 1);
    }
    (slots, slots * hardware.latency + waits)
}

pub fn scalar_cycles(nest: &Nest, hardware: &Hardware) -> f64 {
    scalar(nest, hardware, &Sizes::usual(nest)).1
}

/// A block's instructions, less addressing, counting and what is the same throughout.
pub fn working(nest: &Nest, block: Block) -> impl Iterator<Item = Value> {
    nest.function[block]
        .insts
        .iter()
        .copied()
        .filter(|&inst| nest.live[inst] && !nest.invariant[inst])
}
