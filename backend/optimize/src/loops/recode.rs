//! Carries a float round a loop as the integer that the loop makes of it.
//!
//! `fmaxf` and `fminf` turn their operands into integer *keys*, choose one, and turn that back. Where the
//! result is the next iteration's operand, the key goes round instead, and the loop is an integer extreme.
//! Every float has a key of its own, so this is right whatever else the loop does with the variable.

use connex_ir::{Binary, Builder, Conversion, Function, Op, Type, Value};

use super::form::shapes;
use crate::analysis::{Flow, Shape};
use crate::edit::{edges_to, remake_uses};

pub(crate) fn carry_keys(function: &mut Function, flow: &Flow) -> bool {
    let has_float = |&param: &Value| function[param].ty == Type::F32;
    if !(flow.loops.all.values()).any(|it| function[it.header].params.iter().any(has_float)) {
        return false;
    }
    let mut changed = false;
    for shape in shapes(function, flow) {
        for place in 0..function[shape.header].params.len() {
            changed |= carry_key(function, &shape, place).is_some();
        }
    }
    changed
}

fn carry_key(function: &mut Function, shape: &Shape, place: usize) -> Option<()> {
    let [first, next] = [shape.preheader, shape.latch].map(|from| {
        let mut edges = edges_to(function, from, shape.header);
        edges
            .next()
            .filter(|_| edges.next().is_none())
            .map(|edge| edge.args[place])
    });
    let (first, next, float) = (first?, next?, function[shape.header].params[place]);
    let (next_key, offset) = key_of(function, next)?;
    shape.instructions(function).contains(&next).then_some(())?;

    let builder = &mut Builder::ending(function, shape.preheader);
    let bits = builder.convert(Conversion::Reinterpret, Type::I32, first);
    let reflected = reflect(builder, bits);
    let first_key = builder.binary_with(Binary::Sub, reflected, offset);
    let key = function.add_param(shape.header, Type::I32);
    shape.pass(function, first_key, next_key);

    // Each block makes the float for itself, so that the loop does not for those after it.
    for &block in shape.flow.cfg.order() {
        remake_uses(function, block, |builder, value| match value {
            _ if value == float => Some(decode(builder, key, offset)),
            _ if value == next && !shape.contains(block) => Some(decode(builder, next_key, offset)),
            _ => None,
        });
    }
    Some(())
}

fn decode(builder: &mut Builder, key: Value, offset: i64) -> Value {
    let reflected = builder.binary_with(Binary::Add, key, offset);
    let bits = reflect(builder, reflected);
    builder.convert(Conversion::Reinterpret, Type::F32, bits)
}

/// Inverts all but the sign of a negative number.
fn reflect(builder: &mut Builder, value: Value) -> Value {
    let sign = builder.binary_with(Binary::Shr, value, 31);
    let mask = builder.binary_with(Binary::ShrUnsigned, sign, 1);
    builder.binary(Binary::Xor, value, mask)
}

/// The key and the offset from which [`decode`] would make a value.
fn key_of(function: &Function, float: Value) -> Option<(Value, i64)> {
    let operands =
        |value: Value, op| Some(&function[value].args).filter(|_| function[value].op == op);
    let with_constant = |value, op| {
        let args = operands(value, Op::Binary(op))?;
        Some((args[0], function.signed_of(args[1])?))
    };
    (function[float].ty == Type::F32).then_some(())?;
    let bits = operands(float, Op::Convert(Conversion::Reinterpret))?[0];
    let sides = operands(bits, Op::Binary(Binary::Xor))?;
    [0, 1].into_iter().find_map(|side| {
        let (sign, shift) = with_constant(sides[1 - side], Binary::ShrUnsigned)?;
        (shift == 1 && with_constant(sign, Binary::Shr)? == (sides[side], 31)).then_some(())?;
        with_constant(sides[side], Binary::Add)
    })
}
