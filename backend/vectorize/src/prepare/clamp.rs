//! Splits a load whose index is clamped, as at the edge of an image, into one load for each case.
//! Each of those moves evenly or not at all, so transfers and the controller can serve them.

use connex_ir::{Binary, Block, Builder, Condition, Function, Op, Table, Value};
use connex_optimize::analysis::Flow;
use connex_optimize::edit;

use super::is_linear;

const DEEPEST: u32 = 8;
const MOST_CASES: usize = 4;

/// Splits one load, if any has such an index.
pub fn split_one(function: &mut Function) -> bool {
    let flow = Flow::new(function);
    let finder = Finder {
        function,
        homes: function.homes(&flow.cfg),
        flow: &flow,
    };
    let blocks = flow
        .cfg
        .order()
        .iter()
        .filter(|&&block| flow.loops.of(block).is_some());
    let mut places = blocks.flat_map(|&block| {
        function[block]
            .insts
            .iter()
            .enumerate()
            .map(move |(position, &inst)| (block, position, inst))
    });
    let found = places.find_map(|(block, position, load)| {
        let path = matches!(function[load].op, Op::Load(_))
            .then(|| finder.path(function[load].args[0], DEEPEST))??;
        let mut cases = finder.cases(path[0], block, DEEPEST)?;
        cases.sort();
        cases.dedup();
        let counts = cases
            .iter()
            .any(|&case| finder.homes[case].is_some_and(|home| flow.loops.of(home).is_some()));
        (counts && cases.len() <= MOST_CASES)
            .then(|| (block, position, [path, vec![load]].concat(), cases))
    });
    found
        .map(|(block, position, path, cases)| split(function, block, position, &path, &cases))
        .is_some()
}

struct Finder<'a> {
    function: &'a Function,
    flow: &'a Flow,
    homes: Table<Value, Option<Block>>,
}

impl Finder<'_> {
    /// Whether a join is reached only from its own loop, so that what comes to it is of this iteration.
    fn stays_in_loop(&self, join: Block) -> bool {
        self.flow
            .cfg
            .predecessors(join)
            .iter()
            .all(|&from| self.flow.loops.of(from) == self.flow.loops.of(join))
    }

    /// The values that one is chosen among, if it is a choice.
    fn arms(&self, value: Value) -> Option<Vec<Value>> {
        let (inst, home) = (&self.function[value], self.homes[value]?);
        match inst.op {
            Op::Select => Some(inst.args[1..].to_vec()),
            Op::Binary(Binary::Min | Binary::Max) => Some(inst.args.to_vec()),
            Op::Param
                if self.flow.loops[self.flow.loops.of(home)?].header != home
                    && self.stays_in_loop(home) =>
            {
                Some(super::incoming(self.function, self.flow, home, value))
            }
            _ => None,
        }
    }

    /// What a choice comes down to, if each case is plain arithmetic on the variables of the loops around `at`.
    fn cases(&self, value: Value, at: Block, depth: u32) -> Option<Vec<Value>> {
        match self.arms(value) {
            Some(arms) => Some(
                arms.into_iter()
                    .map(|arm| self.cases(arm, at, depth.checked_sub(1)?))
                    .collect::<Option<Vec<_>>>()?
                    .concat(),
            ),
            None => self.is_plain(value, at, DEEPEST).then(|| vec![value]),
        }
    }

    fn is_plain(&self, value: Value, at: Block, depth: u32) -> bool {
        let inst = &self.function[value];
        let is_around = |home: Block| {
            home == Function::ENTRY
                || self
                    .flow
                    .loops
                    .around(at)
                    .any(|id| self.flow.loops[id].header == home)
        };
        match inst.op {
            Op::Param => self.homes[value].is_some_and(is_around),
            op => {
                op.is_floating()
                    || depth > 0
                        && is_linear(op)
                        && inst
                            .args
                            .iter()
                            .all(|&arg| self.is_plain(arg, at, depth - 1))
            }
        }
    }

    /// A choice, then each value from it to `value`.
    fn path(&self, value: Value, depth: u32) -> Option<Vec<Value>> {
        if self.arms(value).is_some() {
            return Some(vec![value]);
        }
        let inst = &self.function[value];
        let mut args = inst.args.iter().filter(|_| depth > 0 && is_linear(inst.op));
        args.find_map(|&arg| self.path(arg, depth - 1))
            .map(|path| [path, vec![value]].concat())
    }
}

/// Computes a case where the load is, which its own place need not dominate.
fn recompute(builder: &mut Builder, value: Value) -> Value {
    let inst = builder.function[value].clone();
    if !is_linear(inst.op) {
        return value;
    }
    let args: Vec<Value> = inst
        .args
        .iter()
        .map(|&arg| recompute(builder, arg))
        .collect();
    builder.inst(inst.op, inst.ty, &args)
}

/// The path ends in the load. Each case is taken when the choice equals it, and the last otherwise.
fn split(function: &mut Function, block: Block, position: usize, path: &[Value], cases: &[Value]) {
    let load = path[path.len() - 1];
    let rest = edit::split_block(function, block, position + 1);
    function[block].insts.pop();
    let result = function.add_param(rest, function[load].ty);
    function.map_uses(|value| if value == load { result } else { value });
    let mut builder = Builder::new(function, block);
    builder.location = builder.function[load].location;
    for (place, &case) in cases.iter().enumerate() {
        let case = recompute(&mut builder, case);
        let [arm, other] = [(); 2].map(|()| builder.function.add_block());
        let is_taken = if place + 1 < cases.len() {
            builder.compare(Condition::Eq, path[0], case)
        } else {
            builder.int(1)
        };
        builder.branch(is_taken, arm, other);
        let mut cloner = edit::Cloner::default();
        cloner.values.insert(path[0], case);
        for &inst in &path[1..] {
            cloner.clone_inst(builder.function, inst, arm);
        }
        builder.block = arm;
        builder.jump(rest, &[cloner.value(load)]);
        builder.block = other;
    }
}
