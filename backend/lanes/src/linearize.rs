//! Replaces divergent branches by masks, following a [`Schedule`] and a [`Plan`].
//!
//! Block parameters, and the masks that gather cells from several edges, become variables that each
//! edge assigns as its cells set out. So any path may skip any region, and promoting the variables
//! afterwards restores SSA form.

use connex_ir::{
    Binary, Block, BranchHint, Builder, Edge, Function, Op, Probe, Reduction, Table, Tally,
    Terminator, Type, Value,
};
use connex_optimize::edit::Replacements;

use crate::Obstacle;
use crate::canonical::Source;
use crate::cost::{self, divergent_condition, entering, hint_of, probe_of_test};
use crate::mask::{Literal, Mask, Masks};
use crate::plan::{Plan, Repetition};
use crate::predicate::predicate;
use crate::repeat::{Body, repeat};
use crate::results::{Shared, shared_results};
use crate::schedule::{Arrival, Schedule};
use crate::variable::Variable;

pub fn linearize(
    function: &mut Function,
    schedule: &Schedule,
    plan: &Plan,
) -> Result<(), Obstacle> {
    let source = &function.clone();
    let count = source.blocks.len();
    let mut linearizer = Linearizer {
        source,
        schedule,
        plan,
        masks: Masks::default(),
        places: Table::filled(count, Place::default()),
        variables: Table::filled(source.values.len(), None),
        params: Replacements::default(),
        written: Vec::new(),
    };
    linearizer.declare_variables(function);
    for &block in &schedule.order {
        linearizer.block(function, block)?;
    }
    linearizer.params.apply(function);
    for &header in &schedule.order {
        if let Some(repetition) = plan.loops[header] {
            repeat(
                function,
                linearizer.body(header, repetition.counted),
                repetition,
            );
        }
    }
    Ok(())
}

/// What is known of one block of the source.
#[derive(Clone, Default)]
struct Place {
    children: Vec<Block>,
    /// Of a header, the results that its parameters hold.
    shared: Vec<Shared>,
    /// The cells that have arrived: of those that ran the parent if they gather, else of all.
    cells: Option<Variable>,
    /// Whether `cells` holds those that went elsewhere instead, which takes fewer edges to tell.
    counts_absent: bool,
    /// The later blocks that count the absent, and that this one's edges may pass by.
    passed: Vec<Block>,
    mask: Mask,
    /// The masks of a divergent branch's edges.
    edges: Option<[Mask; 2]>,
    /// Its span of the blocks written, and the one of them that has its terminator.
    span: std::ops::Range<usize>,
    last: Option<Block>,
}

struct Linearizer<'a> {
    source: &'a Function,
    schedule: &'a Schedule,
    plan: &'a Plan,
    masks: Masks,
    places: Table<Block, Place>,
    /// By parameter.
    variables: Table<Value, Option<Variable>>,
    params: Replacements,
    written: Vec<Block>,
}

impl Linearizer<'_> {
    /// Turns parameters and the masks that gather into variables, which some results share.
    fn declare_variables(&mut self, function: &mut Function) {
        let Linearizer {
            source,
            schedule,
            plan,
            ..
        } = *self;
        for &block in &schedule.order[1..] {
            for param in std::mem::take(&mut function[block].params) {
                self.variables[param] = Some(Variable::new(function, source[param].ty));
            }
            let place = &mut self.places[block];
            place.cells = Some(Variable::new(function, Type::Vector));
            self.places[schedule.parent(block)].children.push(block);
            if plan.arrivals[block] == Arrival::Gathered {
                self.gather(block);
            }
        }
        for &header in &schedule.order {
            if let Some(repetition) = plan.loops[header] {
                self.share(
                    header,
                    shared_results(source, schedule, header, repetition.replays),
                );
            }
        }
    }

    fn block(&mut self, function: &mut Function, block: Block) -> Result<(), Obstacle> {
        let (data, start) = (&self.source[block], self.written.len());
        self.written.push(block);
        function[block].insts.clear();
        let builder = &mut Builder::new(function, block);
        builder.location = data.location;
        self.places[block].mask = self.mask_of(builder, block);
        if self.plan.guarded[block] {
            let body = self.add_block(builder);
            self.branch_if_any(builder, block, body, self.guard_hint(block));
            builder.block = body;
        }
        for &param in data.params.iter().filter(|_| block != Function::ENTRY) {
            self.params.insert(param, self.variable(param).get(builder));
        }
        for &inst in &data.insts {
            builder.location = self.source[inst].location;
            if let Some(active) = self.masks.absolute(self.places[block].mask) {
                predicate(builder, inst, active)?;
            }
            builder.function[builder.block].insts.push(inst);
        }
        builder.location = data.location;
        self.expect_children(builder, block);
        self.places[block].last = Some(builder.block);
        match (
            self.schedule.repeats(self.source, block),
            divergent_condition(self.source, block),
        ) {
            (Some(header), _) => self.go_round(builder, block, header),
            (_, Some(condition)) => self.part(builder, block, condition),
            _ => self.go_together(builder, block),
        }
        self.places[block].span = start..self.written.len();
        Ok(())
    }

    fn add_block(&mut self, builder: &mut Builder) -> Block {
        let block = builder.function.add_block();
        self.written.push(block);
        block
    }

    fn variable(&self, param: Value) -> Variable {
        self.variables[param].expect("no edge leads to the entry")
    }

    /// Chooses how the mask of a block at which cells gather is built.
    fn gather(&mut self, block: Block) {
        let schedule = self.schedule;
        let before = schedule
            .region(schedule.parent(block))
            .iter()
            .copied()
            .take_while(|&other| other != block);
        let passes = |&from: &Block| {
            self.source[from]
                .terminator
                .edges()
                .iter()
                .any(|edge| schedule.precedes(block, edge.to))
        };
        let passing: Vec<Block> = before.filter(passes).collect();
        if passing.len() < schedule.flow.cfg.predecessors(block).len() {
            self.places[block].counts_absent = true;
            passing
                .into_iter()
                .for_each(|from| self.places[from].passed.push(block));
        }
    }

    fn share(&mut self, header: Block, shared: Vec<Shared>) {
        for &Shared { result, state, .. } in &shared {
            self.variables[result] = self.variables[state];
        }
        self.places[header].shared = shared;
    }

    /// Whether a parameter already has its value in the cells that an edge from `block` brings.
    fn is_in_place(&self, block: Block, param: Value) -> bool {
        let loops = &self.schedule.flow.loops;
        let mut shared = loops
            .around(block)
            .flat_map(|id| &self.places[loops[id].header].shared);
        shared.any(|shared| shared.result == param && !shared.advanced)
    }

    fn cells(&self, block: Block) -> Variable {
        self.places[block]
            .cells
            .expect("no edge leads to the entry")
    }

    fn replays(&self, header: Block) -> bool {
        self.plan.loops[header].is_some_and(|repetition| repetition.replays)
    }

    fn mask_of(&mut self, builder: &mut Builder, block: Block) -> Mask {
        let Place { mask, edges, .. } = self.places[self.schedule.parent(block)];
        match self.plan.arrivals[block] {
            Arrival::Together => mask,
            Arrival::Remaining if self.replays(block) => mask,
            Arrival::Branched(index) => edges.expect("the parent's branch diverges")[index],
            Arrival::Gathered => {
                let cells = Literal::boolean(self.cells(block).get(builder));
                let absent = self.places[block].counts_absent;
                self.masks
                    .narrow(builder, mask, if absent { cells.negated() } else { cells })
            }
            Arrival::Remaining => {
                let cells = Literal::boolean(self.cells(block).get(builder));
                self.masks.subset(mask, cells)
            }
        }
    }

    /// Says that no cell has yet arrived at the blocks below this one.
    fn expect_children(&self, builder: &mut Builder, block: Block) {
        for &child in &self.places[block].children {
            self.source[child]
                .params
                .iter()
                .for_each(|&param| self.variable(param).forget(builder));
            let cells = match self.plan.arrivals[child] {
                Arrival::Gathered => builder.constant(Type::Vector, 0),
                Arrival::Remaining => vector(builder, self.masks.absolute(self.places[block].mask)),
                _ => continue,
            };
            self.cells(child).set(builder, cells);
        }
    }

    fn guard_hint(&self, block: Block) -> BranchHint {
        let last = *self.schedule.region(block).last().unwrap_or(&block);
        let ended = self
            .schedule
            .repeats(self.source, last)
            .filter(|&header| !self.schedule.is_within(header, block));
        match (ended, self.plan.arrivals[block]) {
            (Some(header), _) => self.end_hint(header),
            (_, Arrival::Branched(index)) => {
                let hint = hint_of(self.source, self.schedule.parent(block), index);
                BranchHint {
                    taken: entering(hint),
                    probe: probe_of_test(hint),
                    ..BranchHint::default()
                }
            }
            _ => BranchHint::default(),
        }
    }

    /// The hint of the test that a divergent loop goes on. It is counted as the loop's first
    /// divergent exit, and stands for the untested iterations too.
    fn end_hint(&self, header: Block) -> BranchHint {
        let Repetition { peeled, stride, .. } = self.plan.loops[header].expect("the loop diverges");
        let rounds =
            (cost::trips(self.source, self.schedule, header) - peeled as f32) / stride as f32;
        let probe = self.schedule.region(header).iter().find_map(|&block| {
            divergent_condition(self.source, block)?;
            let exit = self.source[block]
                .terminator
                .edges()
                .iter()
                .position(|edge| !self.schedule.is_within(edge.to, header))?;
            hint_of(self.source, block, 1 - exit).probe
        });
        BranchHint {
            taken: Some((65535.0 * (1.0 - 1.0 / rounds.max(2.0))) as u16),
            probe: probe.map(|probe| {
                Probe {
                    tally: Tally::Widened,
                    ..probe
                }
                .with_skipped(0, [stride - 1, stride - 1 + peeled])
            }),
            ..BranchHint::default()
        }
    }

    /// Goes to `then` if any cell is in a block's mask, and otherwise to where cells wait.
    fn branch_if_any(&self, builder: &mut Builder, block: Block, then: Block, hint: BranchHint) {
        let active = vector(builder, self.masks.absolute(self.places[block].mask));
        let waiting = self
            .schedule
            .next(block, None)
            .expect("inactive cells wait somewhere");
        let condition = builder.inst(Op::Reduce(Reduction::Any), Type::I32, &[active]);
        builder.terminate(Terminator::Branch {
            condition,
            edges: [then.into(), waiting.into()],
            hint,
        });
    }

    /// Ends a block whose terminator is uniform.
    fn go_together(&mut self, builder: &mut Builder, block: Block) {
        let (mut terminator, last) = (self.source[block].terminator.clone(), builder.block);
        for edge in terminator.edges_mut() {
            builder.block = self.add_block(builder);
            self.send(builder, block, edge, self.places[block].mask, false);
            builder.jump(self.schedule.next(block, [edge.to]).unwrap_or(edge.to), &[]);
            *edge = builder.block.into();
        }
        if let (Terminator::Unreachable, Some(next)) =
            (&terminator, self.schedule.next(block, None))
        {
            terminator = Terminator::Jump(next.into());
        }
        if let Terminator::Branch {
            hint: BranchHint {
                probe: Some(probe), ..
            },
            ..
        } = &mut terminator
            && probe.tally == Tally::Scalar
        {
            probe.tally = Tally::Widened;
        }
        builder.block = last;
        builder.terminate(terminator);
    }

    /// Ends a block whose branch diverges.
    fn part(&mut self, builder: &mut Builder, block: Block, condition: Value) {
        let edges = self.source[block].terminator.edges();
        let mask = self.places[block].mask;
        let holds = Literal::nonzero(builder, condition);
        let masks = [0, 1].map(|index| self.masks.narrow(builder, mask, holds.on_edge(index)));
        self.places[block].edges = Some(masks);
        if let Some(probe) = hint_of(self.source, block, 0).probe {
            let probe = Probe {
                tally: Tally::Cells,
                ..probe
            };
            holds.watch(builder.function, probe);
        }
        self.send(builder, block, &edges[0], masks[0], false);
        self.send(
            builder,
            block,
            &edges[1],
            masks[1],
            edges[0].to == edges[1].to,
        );
        let next = self.schedule.next(block, edges.iter().map(|edge| edge.to));
        builder.jump(next.expect("a branch has targets"), &[]);
    }

    /// Sends the cells of a mask along an edge; `second` if some have just taken its twin.
    fn send(&self, builder: &mut Builder, block: Block, edge: &Edge, cells: Mask, second: bool) {
        let fork = self.places[self.schedule.parent(edge.to)].mask;
        let contended = second || self.others_wait(block, edge.to);
        let sent = self.masks.relative(builder, cells, fork);
        // Other cells may be written too, unless they have arrived: if they do, they write again.
        let written = self
            .masks
            .relative(builder, self.clear_of_arrivals(block, edge.to), fork)
            .filter(|_| !second)
            .or(sent);
        for (&arg, &param) in edge.args.iter().zip(&self.source[edge.to].params) {
            let variable = self.variable(param);
            let value = match written {
                _ if self.source[arg].op == Op::Undefined || self.is_in_place(block, param) => {
                    continue;
                }
                Some(written) if contended && self.source[arg].ty == Type::Vector => {
                    let earlier = variable.get(builder);
                    written.select(builder, arg, earlier)
                }
                _ => arg,
            };
            variable.set(builder, value);
        }
        let arrives =
            self.plan.arrivals[edge.to] == Arrival::Gathered && !self.places[edge.to].counts_absent;
        let passed = self.places[block].passed.iter().copied();
        let passed = passed.filter(|&other| self.schedule.precedes(other, edge.to));
        for target in passed.chain(arrives.then_some(edge.to)) {
            let fork = self.places[self.schedule.parent(target)].mask;
            let more = self.masks.relative(builder, cells, fork);
            let (more, earlier) = (vector(builder, more), self.cells(target).get(builder));
            let both = builder.binary(Binary::Or, earlier, more);
            self.cells(target).set(builder, both);
        }
    }

    /// The widest mask around a block's that has none of the cells waiting at `target`.
    fn clear_of_arrivals(&self, block: Block, target: Block) -> Mask {
        let (schedule, mut widest) = (self.schedule, block);
        let fork = self.places[schedule.parent(target)].mask;
        while let Some(sender) = schedule.sender(block, target)
            && let above = schedule.parent(widest)
            && schedule.precedes(sender, above)
            && schedule.flow.loops.of(above) == schedule.flow.loops.of(block)
            && self.places[above].mask != fork
        {
            widest = above;
        }
        self.places[widest].mask
    }

    /// Whether cells may be at `target` whose values must be kept. Those that left a replaying loop
    /// in an earlier iteration are sent again in this one.
    fn others_wait(&self, block: Block, target: Block) -> bool {
        let Some(sender) = self.schedule.sender(block, target) else {
            return false;
        };
        let loops = &self.schedule.flow.loops;
        match loops.of(block).map(|id| loops[id].header) {
            Some(header) if self.replays(header) && sender == self.schedule.parent(header) => {
                self.schedule.sender(sender, target).is_some()
            }
            _ => true,
        }
    }

    /// Ends a latch.
    fn go_round(&mut self, builder: &mut Builder, latch: Block, header: Block) {
        let mask = self.places[latch].mask;
        let args = &self.source[latch].terminator.edges()[0].args;
        let entering = self.places[self.schedule.parent(header)].mask;
        let going = self.masks.relative(builder, mask, entering);
        for (&param, &arg) in self.source[header].params.iter().zip(args) {
            let shared = self.places[header]
                .shared
                .iter()
                .find(|shared| shared.state == param);
            let next = match (shared, going) {
                (Some(Shared { advanced: true, .. }), _) => continue,
                (_, Some(going)) if shared.is_some() || self.replays(header) => {
                    going.select(builder, arg, param)
                }
                _ => arg,
            };
            self.variable(param).set(builder, next);
        }
        let Some(repetition) = self.plan.loops[header] else {
            return builder.jump(header, &[]);
        };
        let remaining = vector(builder, self.masks.absolute(mask));
        self.cells(header).set(builder, remaining);
        if !repetition.tests {
            return builder.jump(header, &[]);
        }

        self.branch_if_any(builder, latch, header, self.end_hint(header));
    }

    /// The blocks written for a loop.
    fn body(&self, header: Block, counted: Option<(Source, u32)>) -> Body<'_> {
        let latch = &self.places[*self.schedule.region(header).last().unwrap_or(&header)];
        let start = self.places[header].span.start;
        let last = |place: &Place| place.last.expect("every block has been written");
        Body {
            entry: self.written[start - 1],
            blocks: &self.written[start..latch.span.end],
            latch: last(latch),
            counting: counted.map(|((block, _), _)| last(&self.places[block])),
        }
    }
}

/// 1 in the cells of a literal; no literal stands for all cells.
fn vector(builder: &mut Builder, literal: Option<Literal>) -> Value {
    match literal {
        Some(literal) => literal.vector(builder),
        None => builder.constant(Type::Vector, 1),
    }
}
