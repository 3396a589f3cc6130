//! Sparse conditional constant propagation (Wegman and Zadeck).
//!
//! It supposes that a value is constant, and an edge never taken, until it sees otherwise. That finds
//! the constants which only stay so round a loop because they are; `combine` finds all the others.

use connex_ir::{Block, Function, Inst, Op, Table, Value, evaluate};
use smallvec::SmallVec;

use crate::edit::{Lists, Replacements};

#[derive(Clone, Copy, PartialEq)]
enum State {
    Unseen,
    Constant(u64),
    Varying,
}

#[derive(Clone, Copy)]
enum User {
    Inst(Block, Value),
    Test(Block),
    /// A parameter, by way of the edge with this number.
    Param(usize, Value),
}

struct Propagation<'f> {
    function: &'f Function,
    states: Table<Value, State>,
    reached: Table<Block, bool>,
    /// The number of each block's first edge, and whether each edge can be taken.
    first_edges: Table<Block, usize>,
    taken: Vec<bool>,
    new_blocks: Vec<Block>,
    lowered: Vec<Value>,
}

/// Replaces the parameters that are constant, which lets `combine` do the rest.
pub(crate) fn propagate_constants(function: &mut Function) -> bool {
    let (propagation, users) = Propagation::new(function);
    let states = propagation.solve(&users);
    let mut replacements = Replacements::default();
    for (value, &state) in states.iter() {
        if let (State::Constant(bits), Op::Param) = (state, function[value].op) {
            replacements.insert(
                value,
                function.floating(Op::Const(bits), function[value].ty),
            );
        }
    }
    replacements.apply(function)
}

impl<'f> Propagation<'f> {
    fn new(function: &'f Function) -> (Propagation<'f>, Lists<User>) {
        let (mut users, mut first_edges, mut edges) = (Lists::new(function), Table::default(), 0);
        for (block, data) in function.blocks.iter() {
            for &inst in data
                .insts
                .iter()
                .filter(|&&inst| function[inst].op.is_pure())
            {
                function[inst]
                    .args
                    .iter()
                    .for_each(|&arg| users.push(arg, User::Inst(block, inst)));
            }
            data.terminator
                .operand()
                .inspect(|&tested| users.push(tested, User::Test(block)));
            first_edges.push(edges);
            for edge in data.terminator.edges() {
                let pairs = function[edge.to].params.iter().zip(&edge.args);
                pairs.for_each(|(&param, &arg)| users.push(arg, User::Param(edges, param)));
                edges += 1;
            }
        }
        let first_state = |inst: &Inst| match inst.op {
            Op::Const(bits) => State::Constant(bits),
            op if op == Op::Param || (op.is_pure() && !inst.args.is_empty()) => State::Unseen,
            _ => State::Varying,
        };
        let mut states: Table<Value, State> = function.values.values().map(first_state).collect();
        function
            .params()
            .iter()
            .for_each(|&param| states[param] = State::Varying);
        let propagation = Propagation {
            function,
            states,
            reached: Table::filled(function.blocks.len(), false),
            first_edges,
            taken: vec![false; edges],
            new_blocks: vec![Function::ENTRY],
            lowered: Vec::new(),
        };
        (propagation, users)
    }

    fn solve(mut self, users: &Lists<User>) -> Table<Value, State> {
        loop {
            if let Some(value) = self.lowered.pop() {
                for user in users.of(value) {
                    match user {
                        User::Inst(block, inst) if self.reached[block] => self.evaluate(inst),
                        User::Test(block) if self.reached[block] => self.leave(block),
                        User::Param(edge, param) if self.taken[edge] => {
                            self.meet(param, self.states[value])
                        }
                        _ => {}
                    }
                }
            } else if let Some(block) = self.new_blocks.pop() {
                if !std::mem::replace(&mut self.reached[block], true) {
                    self.function[block]
                        .insts
                        .iter()
                        .for_each(|&inst| self.evaluate(inst));
                    self.leave(block);
                }
            } else {
                return self.states;
            }
        }
    }

    fn meet(&mut self, value: Value, new: State) {
        let state = match self.states[value] {
            old if old == new || old == State::Varying || new == State::Unseen => return,
            State::Unseen => new,
            _ => State::Varying,
        };
        self.states[value] = state;
        self.lowered.push(value);
    }

    fn evaluate(&mut self, value: Value) {
        if self.states[value] == State::Varying {
            return;
        }
        let inst = &self.function[value];
        let bits = |&arg: &Value| {
            if let State::Constant(bits) = self.states[arg] {
                Some(bits)
            } else {
                None
            }
        };
        let state = match (inst.op, bits(&inst.args[0])) {
            (Op::Select, Some(test)) => self.states[inst.args[1 + usize::from(test == 0)]],
            _ => {
                let known: Option<SmallVec<[u64; 3]>> = inst.args.iter().map(bits).collect();
                let from = self.function[inst.args[0]].ty;
                known
                    .and_then(|known| evaluate::operation(inst.op, inst.ty, from, &known))
                    .map_or(State::Varying, State::Constant)
            }
        };
        self.meet(value, state);
    }

    fn leave(&mut self, block: Block) {
        let terminator = &self.function[block].terminator;
        let only = match terminator.operand().map(|tested| self.states[tested]) {
            Some(State::Constant(bits)) => Some(terminator.edge_taken(bits)),
            _ => None,
        };
        for (index, edge) in terminator.edges().iter().enumerate() {
            let taken = &mut self.taken[self.first_edges[block] + index];
            if only.is_none_or(|only| only == index) && !std::mem::replace(taken, true) {
                for (&param, &arg) in self.function[edge.to].params.iter().zip(&edge.args) {
                    self.meet(param, self.states[arg]);
                }
                self.new_blocks.push(edge.to);
            }
        }
    }
}
