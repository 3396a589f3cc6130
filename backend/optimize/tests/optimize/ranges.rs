//! The range of a result holds the result, for every operation on random ranges of every type.

use connex_ir::{Conversion, Op, Random, Type, evaluate};
use connex_optimize::analysis::Range;

use crate::operations::{binaries, conditions, unaries};

/// A value, and a range that holds it and a few others.
fn sample(random: &mut Random, ty: Type) -> (u64, Range) {
    let value = ty.signed(random.number() as u64);
    let mut other = || {
        Range::constant(
            ty.signed(
                random
                    .number()
                    .wrapping_add(value * (random.below(2) as i64)) as u64,
            ),
        )
    };
    let ranges = [Range::constant(value), other(), other()];
    let range = ranges[..1 + random.below(3)]
        .iter()
        .copied()
        .reduce(Range::join);
    (ty.wrap(value as u64), range.unwrap())
}

#[test]
fn results_lie_in_their_ranges() {
    let random = &mut Random(1);
    let (unaries, binaries, conditions) = (unaries(), binaries(), conditions());
    for _ in 0..300_000 {
        let from = random.pick(&[Type::I32, Type::I64, Type::Vector]);
        let (op, ty, count) = match (random.below(8), from) {
            (0, _) => (Op::Unary(random.pick(&unaries)), from, 1),
            (1, _) => (Op::Compare(random.pick(&conditions)), Type::I32, 2),
            (2, Type::I64) => (
                Op::Convert(random.pick(&[Conversion::Low, Conversion::High])),
                Type::I32,
                1,
            ),
            (2, Type::I32) => (
                Op::Convert(random.pick(&[Conversion::SignExtend, Conversion::ZeroExtend])),
                Type::I64,
                1,
            ),
            (3, Type::I32) => (Op::Splat, Type::Vector, 1),
            _ => (Op::Binary(random.pick(&binaries)), from, 2),
        };
        let (bits, ranges): (Vec<u64>, Vec<Range>) =
            (0..count).map(|_| sample(random, from)).unzip();
        if let Some(result) = evaluate::operation(op, ty, from, &bits) {
            let range = Range::of(op, ty, from, &ranges);
            assert!(
                range.contains(ty.signed(result)),
                "{op:?} {from:?} {bits:x?} {ranges:x?} gives {range:x?}"
            );
        }
    }
}
