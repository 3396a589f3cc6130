//! Division by a constant becomes multiplication (Granlund and Montgomery), and multiplication by
//! one becomes shifts, where the target's costs say so.

use connex_ir::Binary::{self, *};
use connex_ir::{Builder, Condition, Function, Op, Type, Unary, Value};
use rustc_hash::FxHashMap;

use crate::analysis::{Flow, Range, Ranges};
use crate::edit::{instructions, rewrite};
use crate::{Context, Level, Target};

fn by_constant(function: &Function, inst: Value) -> Option<(Binary, Value, i64)> {
    let Op::Binary(op) = function[inst].op else {
        return None;
    };
    let args = &function[inst].args;
    Some((
        op,
        args[0],
        function
            .signed_of(args[1])
            .filter(|&constant| constant != 0)?,
    ))
}

pub(crate) fn expand_divisions(function: &mut Function, context: &Context, flow: &Flow) -> bool {
    let division = |function: &Function, inst| {
        by_constant(function, inst).filter(|&(op, a, divisor)| {
            op.divides() && pays(context.target, op, function[a].ty, divisor)
        })
    };
    if context.level == Level::Size
        || !instructions(function).any(|inst| division(function, inst).is_some())
    {
        return false;
    }
    let ranges = Ranges::new(function, &flow.cfg, &flow.dominators);
    let mut dividends = FxHashMap::default();
    for &block in flow.cfg.order() {
        for &inst in &function[block].insts {
            dividends.extend(
                division(function, inst).map(|(_, a, _)| (inst, ranges.at(function, a, block))),
            );
        }
    }
    rewrite(function, |builder, inst| {
        let range = *dividends.get(&inst)?;
        let (op, a, divisor) = by_constant(builder.function, inst)?;
        Some(divide(builder, op, a, range, divisor))
    })
}

fn pays(target: &Target, op: Binary, ty: Type, divisor: i64) -> bool {
    let by_shifts = divisor.unsigned_abs().is_power_of_two();
    let cost = if by_shifts {
        3
    } else {
        target.multiply_cost + 3
    };
    let multiplies =
        ty == Type::Vector || target.has_scalar(MulHigh) || target.has_scalar(MulHighUnsigned);
    let is_slow =
        ty == Type::I64 || (ty == Type::I32 && !target.has_scalar(op)) || target.divide_cost > cost;
    is_slow && (by_shifts || multiplies)
}

fn divide(builder: &mut Builder, op: Binary, a: Value, range: Range, divisor: i64) -> Value {
    let ty = builder.ty(a);
    let quotient = match op {
        Div | Rem => {
            let magnitude = match range.low >= 0 {
                true => divide_unsigned(builder, a, range.high as u64, divisor.unsigned_abs()),
                false => divide_signed(builder, a, divisor.unsigned_abs()),
            };
            if divisor < 0 {
                builder.unary(Unary::Neg, magnitude)
            } else {
                magnitude
            }
        }
        _ => divide_unsigned(builder, a, range.unsigned(ty).1, ty.wrap(divisor as u64)),
    };
    if matches!(op, Div | DivUnsigned) {
        return quotient;
    }
    let product = builder.binary_with(Mul, quotient, divisor);
    builder.binary(Sub, a, product)
}

/// The least shift, from `least` on, and the multiplier that divide every number up to `largest`.
fn magic(divisor: u64, largest: u64, least: u32) -> (u32, u128) {
    let divisor = u128::from(divisor);
    let candidates = (least..128).map(|shift| (shift, (1u128 << shift) / divisor + 1));
    let mut exact = candidates.filter(|&(shift, factor)| {
        (factor * divisor - (1 << shift)) * u128::from(largest) < 1 << shift
    });
    exact.next().expect("a divisor below 2^63 has a multiplier")
}

fn divide_unsigned(builder: &mut Builder, a: Value, largest: u64, divisor: u64) -> Value {
    let ty = builder.ty(a);
    let width = ty.bits();
    if divisor.is_power_of_two() {
        return builder.binary_with(ShrUnsigned, a, divisor.ilog2().into());
    }
    if divisor > largest / 2 {
        let [bound, one, zero] = [divisor as i64, 1, 0].map(|value| builder.constant(ty, value));
        let reaches = builder.compare(Condition::LeUnsigned, bound, a);
        return if ty == Type::I64 {
            builder.select(reaches, one, zero)
        } else {
            reaches
        };
    }
    let (shift, factor) = magic(divisor, largest, width);
    if factor >> width != 0 && divisor.is_multiple_of(2) {
        let twos = divisor.trailing_zeros();
        let smaller = builder.binary_with(ShrUnsigned, a, twos.into());
        return divide_unsigned(builder, smaller, largest >> twos, divisor >> twos);
    }
    let high = builder.binary_with(MulHighUnsigned, a, factor as i64);
    if factor >> width == 0 {
        return builder.binary_with(ShrUnsigned, high, (shift - width).into());
    }
    // The multiplier has one bit too many, which stands for adding the dividend.
    let excess = builder.binary(Sub, a, high);
    let half = builder.binary_with(ShrUnsigned, excess, 1);
    let mean = builder.binary(Add, half, high);
    builder.binary_with(ShrUnsigned, mean, (shift - width - 1).into())
}

fn divide_signed(builder: &mut Builder, a: Value, divisor: u64) -> Value {
    let width = builder.ty(a).bits();
    if divisor == 1 {
        return a;
    }
    let signs = builder.binary_with(Shr, a, (width - 1).into());
    if divisor.is_power_of_two() {
        let bias = builder.binary_with(ShrUnsigned, signs, (width - divisor.ilog2()).into());
        let biased = builder.binary(Add, a, bias);
        return builder.binary_with(Shr, biased, divisor.ilog2().into());
    }
    let (shift, factor) = magic(divisor, 1 << (width - 1), width);
    let mut high = builder.binary_with(MulHigh, a, factor as i64);
    if factor >> (width - 1) != 0 {
        high = builder.binary(Add, high, a);
    }
    let floor = builder.binary_with(Shr, high, (shift - width).into());
    builder.binary(Sub, floor, signs)
}

pub(crate) fn expand_multiplications(function: &mut Function, context: &Context) -> bool {
    let target = context.target;
    let plan = |function: &Function, inst: Value| {
        let (_, a, factor) = by_constant(function, inst).filter(|it| it.0 == Mul && it.2 > 0)?;
        let (odd, twos) = (factor >> factor.trailing_zeros(), factor.trailing_zeros());
        let (op, power) = [(Add, odd - 1), (Sub, odd + 1)]
            .into_iter()
            .find(|it| it.1.count_ones() == 1)?;
        let native = function[a].ty == Type::Vector || target.has_scalar(Mul);
        (!native || 2 + u32::from(twos > 0) <= target.multiply_cost).then_some((
            a,
            op,
            power.ilog2(),
            twos,
        ))
    };
    let any = instructions(function).any(|inst| plan(function, inst).is_some());
    any && rewrite(function, |builder, inst| {
        let (a, op, count, twos) = plan(builder.function, inst)?;
        let shifted = builder.binary_with(Shl, a, count.into());
        let odd = builder.binary(op, shifted, a);
        Some(builder.binary_with(Shl, odd, twos.into()))
    })
}
