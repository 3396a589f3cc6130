//! Removes the masks and extensions whose effect no demanded bit shows.

use connex_ir::{Access, Binary, Conversion, Function, Op, Unary};

use crate::analysis::demanded_bits;
use crate::edit::Replacements;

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
