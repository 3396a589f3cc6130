//! Every operation, on operands of random ranges and on edge values.

use connex_ir::{
    Binary, Builder, Coherence, Conversion, Edge, FloatBinary, FloatCondition, Module, Op, Random,
    Type, Unary, Value,
};

use crate::generate::{BINARIES, CONDITIONS, UNARIES, apply, confine, program, read, write};
use crate::harness::{Column, LINES, Machine, cases, check, widened};

fn column(operands: [u64; 2]) -> Column {
    let mut column = [0; LINES];
    for (line, limb) in column[..8].iter_mut().enumerate() {
        *limb = (operands[line / 4] >> (16 * (line % 4))) as u16;
    }
    column
}

fn integer_operand(builder: &mut Builder, random: &mut Random, ty: Type, index: usize) -> Value {
    let uniform = builder.function.params()[index];
    let value = match random.below(8) {
        0 | 1 => return builder.constant(ty, random.edgy() as i64),
        2 if ty == Type::I32 => uniform,
        2 => builder.inst(Op::Pair, ty, &[uniform, builder.function.params()[0]]),
        3 if ty == Type::I64 => {
            let word = integer_operand(builder, random, Type::I32, index);
            builder.convert(
                random.pick(&[Conversion::SignExtend, Conversion::ZeroExtend]),
                ty,
                word,
            )
        }
        _ => read(builder, ty, 4 * index),
    };
    confine(builder, random, value)
}

#[test]
fn integer_operations_are_exact_in_every_range() {
    for seed in cases(2500) {
        let random = &mut Random(seed);
        let program = program(|builder| {
            let ty = random.pick(&[Type::I32, Type::I32, Type::I64]);
            let [mut a, b] = [0, 1].map(|index| integer_operand(builder, random, ty, index));
            if random.below(4) == 0 {
                a = apply(builder, random.pick(BINARIES), a, b);
            }
            let result = match random.below(12) {
                0..2 => builder.unary(random.pick(UNARIES), a),
                2..4 => builder.compare(random.pick(CONDITIONS), a, b),
                4 => builder.convert(
                    random.pick(&[Conversion::SignedToFloat, Conversion::UnsignedToFloat]),
                    Type::F32,
                    a,
                ),
                _ => apply(builder, random.pick(BINARIES), a, b),
            };
            write(builder, result, 8);
        });
        let inputs = [u64::MAX, u64::MAX, 0x7fff].map(|kept| {
            let columns = (0..16).map(|_| column([random.edgy() & kept, random.edgy() & kept]));
            (
                columns.collect(),
                [random.edgy() as i32, random.edgy() as i32],
            )
        });
        check(
            &program,
            Coherence::Unknown,
            &inputs,
            &format!("seed {seed}"),
        );
    }
}

/// Quotients at and beside a multiple, where an estimate that is one off shows.
#[test]
fn wide_division_is_exact_at_its_edges() {
    let random = &mut Random(4);
    for (ty, op) in [Type::I32, Type::I64]
        .into_iter()
        .flat_map(|ty| [(ty, Binary::DivUnsigned), (ty, Binary::Rem)])
    {
        let program = program(|builder| {
            let [a, b] = [0, 4].map(|line| read(builder, ty, line));
            let result = builder.binary(op, a, b);
            write(builder, result, 8);
        });
        let mut pair = |_| {
            let divisor = ty.wrap(random.edgy() >> random.below(64)).max(1);
            let multiple = ty.wrap(!(random.edgy() >> random.below(64))) / divisor * divisor;
            column([multiple.wrapping_sub(random.below(2) as u64), divisor])
        };
        let inputs: Vec<_> = cases(50)
            .map(|_| ((0..32).map(&mut pair).collect(), [0; 2]))
            .collect();
        check(&program, Coherence::Unknown, &inputs, &format!("{op:?}"));
    }
}

/// In a loop of one iteration, which the parameters are fixed in.
#[test]
fn sums_are_halved_saturated_and_compared_exactly() {
    for seed in cases(500) {
        let random = &mut Random(seed);
        let program = program(|builder| {
            let (header, after) = (builder.function.add_block(), builder.function.add_block());
            let (start, shared) = (builder.int(1), builder.function.params()[0]);
            builder.jump(header, &[start]);
            builder.block = header;
            let [a, b] = [0, 4].map(|line| {
                let word = read(builder, Type::I32, line);
                let (op, count) = random.pick(&[
                    (Binary::Shr, 16),
                    (Binary::Shr, 16),
                    (Binary::ShrUnsigned, 16),
                    (Binary::ShrUnsigned, 24),
                ]);
                builder.binary_with(op, word, count)
            });
            let mut sum = builder.binary(random.pick(&[Binary::Add, Binary::Sub]), a, b);
            let steps = [
                (Binary::Add, 1),
                (Binary::Min, 32767),
                (Binary::Max, -32768),
                (Binary::Shr, 1),
                (Binary::ShrUnsigned, 1),
            ];
            for _ in 0..random.below(3) {
                let (op, constant) = random.pick(&steps);
                sum = builder.binary_with(op, sum, constant);
            }
            let [least, most] = [-32768, 32767].map(|bound| builder.int(bound));
            let (x, y) = random.pick(&[(most, sum), (sum, least), (a, shared), (shared, a)]);
            let order = builder.compare(random.pick(&CONDITIONS[2..4]), x, y);
            let magnitude = builder.unary(Unary::Abs, sum);
            for (value, line) in [(sum, 8), (order, 10), (magnitude, 12)] {
                write(builder, value, line);
            }
            let round = builder.function.add_param(header, Type::I32);
            let left = builder.binary_with(Binary::Add, round, -1);
            builder.branch(left, Edge::new(header, &[left]), after);
            builder.block = after;
        });
        let inputs = [(); 6].map(|()| {
            let limb = |random: &mut Random| (random.edgy() & 0xffff) << 16;
            let columns = (0..16)
                .map(|_| column([limb(random), limb(random)]))
                .collect();
            let near = random.pick(&[0, 255, 32767, -32768, 65535, i32::MAX - 1, i32::MIN + 1]);
            (columns, [near + (random.below(3) as i32 - 1), 0])
        });
        check(
            &program,
            Coherence::Unknown,
            &inputs,
            &format!("seed {seed}"),
        );
    }
}

fn float_program(op: Op, ty: Type) -> Module {
    program(|builder| {
        let operands = [0, 4].map(|line| read(builder, Type::F32, line));
        let count = if matches!(op, Op::Convert(_) | Op::FloatNeg) {
            1
        } else {
            2
        };
        let result = builder.inst(op, ty, &operands[..count]);
        write(builder, result, 8);
    })
}

/// A normal number of either sign, with an exponent within ±30.
fn ordinary(random: &mut Random) -> u64 {
    random.bits() & 0x807f_ffff | (97 + random.below(61) as u64) << 23
}

/// Two floats that are often special, close to each other, or such that a result is near a limit.
fn awkward(random: &mut Random) -> [u64; 2] {
    let one = |random: &mut Random| {
        let any = random.below(256) as u64;
        let exponent = random.pick(&[
            0, 0, 1, 2, 24, 126, 127, 157, 158, 159, 190, 253, 254, 255, any, any, any, any,
        ]);
        let fraction = random.edgy() >> random.pick(&[0, 0, 0, 63]);
        random.bits() & 1 << 31 | exponent << 23 | fraction & 0x7f_ffff
    };
    let (a, b) = (one(random), one(random));
    let (exponent, near) = (a >> 23 & 255, random.below(64) as u64);
    let with_exponent = |exponent: u64| {
        b & 0x807f_ffff | (exponent.wrapping_add(near).wrapping_sub(32) & 255) << 23
    };
    let b = match random.below(8) {
        0 => {
            (a ^ b & 1 << 31).wrapping_add(random.edgy() >> random.below(64) & 0xff_ffff)
                & 0xffff_ffff
        }
        1 | 2 => with_exponent(exponent),
        3 => with_exponent(127u64.wrapping_sub(exponent)),
        4 => with_exponent(127 + exponent),
        _ => b,
    };
    [a, b]
}

/// Few cells run at a time, so that each rare path is also tried without the others.
#[test]
fn floats_match_the_host() {
    use FloatCondition::{Eq, Le, Lt, Ne, Unordered};
    let arithmetic = [
        FloatBinary::Add,
        FloatBinary::Sub,
        FloatBinary::Mul,
        FloatBinary::Div,
    ];
    let mut operations = vec![(Op::FloatNeg, Type::F32, 10)];
    operations.extend(arithmetic.map(|op| (Op::FloatBinary(op), Type::F32, 1000)));
    operations.extend([Eq, Ne, Lt, Le, Unordered].map(|op| (Op::FloatCompare(op), Type::I32, 300)));
    for conversion in [Conversion::FloatToSigned, Conversion::FloatToUnsigned] {
        operations.extend([Type::I32, Type::I64].map(|ty| (Op::Convert(conversion), ty, 300)));
    }
    let random = &mut Random(1);
    for (op, ty, count) in operations {
        for (cells, share) in [(2, 1), (32, 4)] {
            let mut pair = || {
                if random.below(3) == 0 {
                    [ordinary(random), ordinary(random)]
                } else {
                    awkward(random)
                }
            };
            let inputs: Vec<_> = cases(count / share)
                .map(|_| ((0..cells).map(|_| column(pair())).collect(), [0; 2]))
                .collect();
            check(
                &float_program(op, ty),
                Coherence::Unknown,
                &inputs,
                &op.to_string(),
            );
        }
    }
}

#[test]
fn ordinary_floats_take_few_operations() {
    let random = &mut Random(2);
    for (op, most) in [
        (FloatBinary::Add, 110),
        (FloatBinary::Mul, 65),
        (FloatBinary::Div, 135),
    ] {
        let wide = widened(
            &float_program(Op::FloatBinary(op), Type::F32),
            128,
            Coherence::Unknown,
        )
        .unwrap();
        let mut machine = Machine::new(&wide, 128);
        let mut worst = 0;
        for _ in 0..20 {
            let columns: Vec<_> = (0..128)
                .map(|_| column([ordinary(random), ordinary(random)]))
                .collect();
            machine.run(&columns, [0; 2]).unwrap();
            worst = worst.max(machine.0.vector_steps - 6);
        }
        assert!(worst <= most, "{op:?} takes {worst}\n{wide}");
    }
}
