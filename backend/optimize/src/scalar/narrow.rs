//! Removes the masks and extensions whose effect no demanded bit shows.

use connex_ir::{Access, Binary, Cfg, Condition, Conversion, Function, Op, Unary, Value};

use crate::analysis::demanded_bits;
use crate::edit::{Replacements, instructions, use_counts};

pub(crate) fn drop_undemanded(function: &mut Function) -> bool {
    let demanded = demanded_bits(function);
    let (mut replacements, mut changed) = (Replacements::default(), false);
    for block in function.blocks.keys() {
        for index in 0..function[block].insts.len() {
            let inst = function[block].insts[index];
            let (data, bits) = (&function[inst], demanded[inst]);
            let Some(&first) = data.args.first().filter(|_| bits != 0) else {
                continue;
            };
            let constant = data.args.get(1).and_then(|&arg| function.bits_of(arg));
            if let (Op::Binary(Binary::Or), &[a, b]) = (data.op, &data.args[..])
                && let Some(&[_, kept]) = [[a, b], [b, a]]
                    .iter()
                    .find(|[other, _]| bits & reach(function, *other) == 0)
            {
                replacements.insert(inst, kept);
                continue;
            }
            // The bits that it may change, and the narrow load that would do the same.
            let (touched, load) = match (data.op, constant) {
                (Op::Binary(Binary::And), Some(0xff)) => (!0xff, Some((1, false))),
                (Op::Binary(Binary::And), Some(0xffff)) => (!0xffff, Some((2, false))),
                (Op::Binary(Binary::And), Some(mask)) => (!mask, None),
                (Op::Binary(Binary::Or | Binary::Xor), Some(mask)) => (mask, None),
                (Op::Unary(Unary::Extend8), _) => (!0xff, Some((1, true))),
                (Op::Unary(Unary::Extend16), _) => (!0xffff, Some((2, true))),
                (Op::Convert(Conversion::SignExtend), _) if bits >> 32 == 0 => {
                    function[inst].op = Op::Convert(Conversion::ZeroExtend);
                    continue;
                }
                _ => continue,
            };
            if bits & touched == 0 {
                replacements.insert(inst, first);
            } else if let (Op::Load(access), Some((bytes, signed))) = (function[first].op, load)
                && access.bytes == bytes
                && access.signed != signed
                && demanded[first] & touched == 0
            {
                // The instruction stays, since another may want the load the other way.
                function[first].op = Op::Load(Access { signed, ..access });
                changed = true;
            }
        }
    }
    replacements.apply(function) || changed
}

/// The bits that a value can have set, if it is a shift to the left.
fn reach(function: &Function, value: Value) -> u64 {
    let data = &function[value];
    let count = (data.op == Op::Binary(Binary::Shl))
        .then(|| function.bits_of(data.args[1]))
        .flatten();
    u64::MAX
        << count
            .filter(|&count| count < data.ty.bits().into())
            .unwrap_or(0)
}

/// Makes narrow loads sign-extend where no use can tell, since some machines have no other kind.
pub(crate) fn sign_extend_loads(function: &mut Function) -> bool {
    let width = |function: &Function, value: Value| match function[value].op {
        Op::Load(Access {
            bytes: bytes @ (1 | 2),
            signed: false,
            ..
        }) => Some(8 * u32::from(bytes)),
        _ => None,
    };
    let loads: Vec<Value> = instructions(function)
        .filter(|&inst| width(function, inst).is_some())
        .collect();
    if loads.is_empty() {
        return false;
    }
    let demanded = demanded_bits(function);
    let uses = use_counts(function, &Cfg::new(function));
    // Equality with a small constant, or with a load that changes too, holds either way.
    let mut others = uses.clone();
    for inst in instructions(function) {
        if let (Op::Compare(Condition::Eq | Condition::Ne), &[a, b]) =
            (function[inst].op, &function[inst].args[..])
            && let Some(bits) = width(function, a)
        {
            if function
                .bits_of(b)
                .is_some_and(|constant| constant >> (bits - 1) == 0)
            {
                others[a] = others[a].saturating_sub(1);
            } else if width(function, b) == Some(bits) && uses[a] == 1 && uses[b] == 1 {
                (others[a], others[b]) = (0, 0);
            }
        }
    }
    let mut changed = false;
    for load in loads {
        if let (Op::Load(access), Some(bits)) = (function[load].op, width(function, load))
            && (others[load] == 0 || demanded[load] >> bits == 0)
        {
            function[load].op = Op::Load(Access {
                signed: true,
                ..access
            });
            changed = true;
        }
    }
    changed
}
