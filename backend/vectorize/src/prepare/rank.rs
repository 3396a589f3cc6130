//! Keeps a float that the root only compares and replaces, as it does a maximum, as its *rank*: an
//! integer that is ordered as the float is.
//!
//! No rank stands for a NaN, and both zeros have the same. So the nest also notes whether it has met
//! either, and leaves a *veto* if that matters. The launcher then has the original loop start over.

use connex_ir::{
    Access, Binary, Block, Builder, Condition, Conversion, FloatCondition, Function, Op, Type,
    Value,
};
use connex_optimize::analysis::Shape;
use connex_optimize::{edit, loops, scalar};
use rustc_hash::FxHashSet;

use crate::nest::VETO_ADDRESS;

const SIGN: i64 = 1 << 31;
const INFINITY: i64 = 0x7F80_0000;
/// What the nest has met.
const NAN: i64 = 1;
const NEGATIVE_ZERO: i64 = 2;

/// Tells whether there were any such floats.
pub fn rank_floats(function: &mut Function) -> bool {
    let flow = loops::canonicalize(function);
    let Some(shape) = super::root(function, &flow) else {
        return false;
    };
    let [(from, index)] = shape.exits(function)[..] else {
        return false;
    };
    let mut members = FxHashSet::default();
    let mut ranked = function[shape.header].params.clone();
    ranked.retain(|&param| {
        let web = web(function, &shape, param);
        members.extend(web.iter().flatten());
        web.is_some()
    });
    if ranked.is_empty() {
        return false;
    }

    let ranker = Ranker {
        members,
        met: edit::new_slot(function, Type::I32),
    };
    let word = edit::whole(Type::I32);
    let zero = function.constant(Type::I32, 0);
    let clear = function.add_inst(
        Op::Store(word),
        Type::Void,
        &[ranker.met, zero],
        function.location,
    );
    function[Function::ENTRY].insts.insert(0, clear);
    // The original root resumes at its header, so it is what has been met there that counts.
    let met = function.add_inst(Op::Load(word), Type::I32, &[ranker.met], function.location);
    function[shape.header].insts.insert(0, met);
    for &member in &ranker.members {
        function[member].ty = Type::I32;
    }
    for &block in flow.cfg.order() {
        ranker.convert(function, block, shape.contains(block));
    }

    let after = edit::split_edge(function, from, index);
    let builder = &mut Builder::new(function, after);
    let mut matters = builder.int(NAN);
    for param in ranked {
        let [never, if_zero] = [0, NEGATIVE_ZERO].map(|bits| builder.int(bits));
        let more = builder.select(param, never, if_zero);
        matters = builder.binary(Binary::Or, matters, more);
    }
    let (address, veto) = (
        builder.int(VETO_ADDRESS as i64),
        builder.binary(Binary::And, met, matters),
    );
    builder.store(
        Access {
            volatile: true,
            ..Access::WORD
        },
        address,
        veto,
    );
    scalar::promote_slots(function);
    true
}

/// The parameters and selects that a float flows into, if the loop compares them and does nothing else with them.
fn web(function: &Function, shape: &Shape, param: Value) -> Option<FxHashSet<Value>> {
    if function[param].ty != Type::F32 {
        return None;
    }
    let mut web = FxHashSet::from_iter([param]);
    let (mut size, mut is_compared) = (0, false);
    while std::mem::replace(&mut size, web.len()) < size {
        for &block in shape.blocks() {
            for &inst in &function[block].insts {
                match function[inst].op {
                    _ if !function[inst].args.iter().any(|arg| web.contains(arg)) => {}
                    Op::Select => _ = web.insert(inst),
                    Op::FloatCompare(_) => is_compared = true,
                    _ => return None,
                }
            }
            for edge in function[block].terminator.edges() {
                for (arg, &receiver) in edge.args.iter().zip(&function[edge.to].params) {
                    if web.contains(arg) {
                        shape.contains(edge.to).then_some(())?;
                        web.insert(receiver);
                    }
                }
            }
        }
    }
    let is_alone = function[shape.header]
        .params
        .iter()
        .all(|other| *other == param || !web.contains(other));
    (is_compared && is_alone).then_some(web)
}

struct Ranker {
    /// The floats that become ranks.
    members: FxHashSet<Value>,
    /// The variable that notes NaNs and negative zeros.
    met: Value,
}

impl Ranker {
    /// Gives ranks to what takes a member's place or is compared with one, and floats to the code after the root.
    fn convert(&self, function: &mut Function, block: Block, is_inside: bool) {
        let insts = std::mem::take(&mut function[block].insts);
        let builder = &mut Builder::new(function, block);
        for inst in insts {
            let mut data = builder.function[inst].clone();
            builder.location = data.location;
            if data.args.iter().any(|arg| self.members.contains(arg)) {
                for arg in &mut data.args {
                    *arg = self.operand(builder, *arg, is_inside);
                }
                if is_inside && let Op::FloatCompare(condition) = data.op {
                    data.op = Op::Compare(on_ranks(condition));
                    if condition == FloatCondition::Unordered {
                        data.args[1] = data.args[0];
                    }
                }
            }
            builder.function[inst] = data;
            builder.function[block].insts.push(inst);
        }
        let mut terminator = builder.function[block].terminator.clone();
        for edge in terminator.edges_mut() {
            for (place, arg) in edge.args.iter_mut().enumerate() {
                let takes_rank = self
                    .members
                    .contains(&builder.function[edge.to].params[place]);
                *arg = self.operand(builder, *arg, takes_rank);
            }
        }
        builder.function[block].terminator = terminator;
    }

    fn operand(&self, builder: &mut Builder, value: Value, as_rank: bool) -> Value {
        match (self.members.contains(&value), as_rank) {
            (false, true) if builder.ty(value) == Type::F32 => self.rank(builder, value),
            (true, false) => float(builder, value),
            _ => value,
        }
    }

    fn rank(&self, builder: &mut Builder, float: Value) -> Value {
        let bits = builder.convert(Conversion::Reinterpret, Type::I32, float);
        let magnitude = builder.binary_with(Binary::And, bits, SIGN - 1);
        let [infinity, sign] = [INFINITY, SIGN].map(|bits| builder.int(bits));
        let is_nan = builder.compare(Condition::Lt, infinity, magnitude);
        let is_negative_zero = builder.compare(Condition::Eq, bits, sign);
        let word = edit::whole(Type::I32);
        let mut met = builder.load(Type::I32, word, self.met);
        for (holds, bit) in [(is_nan, NAN), (is_negative_zero, NEGATIVE_ZERO)] {
            let more = builder.binary_with(Binary::Mul, holds, bit);
            met = builder.binary(Binary::Or, met, more);
        }
        builder.store(word, self.met, met);
        with_sign_of(builder, magnitude, bits)
    }
}

fn float(builder: &mut Builder, rank: Value) -> Value {
    let magnitude = with_sign_of(builder, rank, rank);
    let sign = builder.binary_with(Binary::And, rank, SIGN);
    let bits = builder.binary(Binary::Or, magnitude, sign);
    builder.convert(Conversion::Reinterpret, Type::F32, bits)
}

/// Negates a number where another is negative.
fn with_sign_of(builder: &mut Builder, number: Value, other: Value) -> Value {
    let sign = builder.binary_with(Binary::Shr, other, 31);
    let flipped = builder.binary(Binary::Xor, number, sign);
    builder.binary(Binary::Sub, flipped, sign)
}

/// Ranks are never unordered, which is said by comparing one with itself.
fn on_ranks(condition: FloatCondition) -> Condition {
    match condition {
        FloatCondition::Eq => Condition::Eq,
        FloatCondition::Ne | FloatCondition::Unordered => Condition::Ne,
        FloatCondition::Lt => Condition::Lt,
        FloatCondition::Le => Condition::Le,
    }
}
