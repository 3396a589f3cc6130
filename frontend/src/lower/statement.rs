//! Statements.

use super::call::Passing;
use super::function::Lowering;
use crate::ast::{
    Definition, Expr, Label, Loop, Object, Region, RegionKind, Stmt, StmtKind, Switch,
};
use crate::types::Type;
use connex_ir::{
    self as ir, Access, Binary, Block, BranchHint, Coherence, Condition, Edge, Op, SourceLoop,
    Terminator, Value,
};

/// A longer `case low ... high` is tested by a comparison instead of value by value.
const LONGEST_LISTED_RANGE: i128 = 64;

impl Lowering<'_, '_> {
    pub fn statement(&mut self, stmt: Stmt) {
        let data = &self.unit.stmts[stmt];
        if !matches!(data.kind, StmtKind::Block { .. }) {
            self.at(data.token);
        }
        match data.kind {
            StmtKind::Expression(expr) => _ = self.value(expr),
            StmtKind::Declare(object) => {
                self.note_declaration(object);
                self.forget(object);
                self.adopt_register(object);
                self.initialize(object);
            }
            StmtKind::Block {
                ref body,
                outer,
                inner,
            } => {
                body.iter().for_each(|&stmt| self.statement(stmt));
                self.leave_regions(inner, outer);
            }
            StmtKind::If {
                condition,
                then,
                otherwise,
                coherence,
            } if self.is_by_cell(condition) => {
                self.where_statement(condition, then, otherwise, coherence)
            }
            StmtKind::If {
                condition,
                then,
                otherwise,
                coherence,
            } => self.if_statement(condition, then, otherwise, coherence),
            StmtKind::Loop(ref statement) => self.loop_statement(statement),
            StmtKind::Switch(ref statement) => self.switch(statement),
            StmtKind::Label(label) => self.place_label(label),
            StmtKind::Goto(label, from) => {
                self.leave_regions(from, self.unit.labels[label].region.unwrap_or(from));
                let target = self.block_of(label);
                self.leave(Terminator::Jump(target.into()));
            }
            StmtKind::ComputedGoto(target) => self.computed_goto(target),
            StmtKind::Return(value, from) => self.return_statement(value, from),
            StmtKind::Asm(ref asm) => self.asm(asm),
        }
    }

    /// A variable that a loop declares without a value does not keep the last iteration's.
    fn forget(&mut self, object: Object) {
        let is_blank = matches!(self.unit.objects[object].definition, Definition::None);
        if self.loops > 0 && is_blank && self.is_in_register(object) {
            let place = self.object_slot(object);
            let nothing = self.undefined(self.types.representation(place.ty));
            self.write(place, nothing);
        }
    }

    pub fn statement_expression(&mut self, block: Stmt, ty: Type) -> Value {
        let unit = self.unit;
        if let StmtKind::Block {
            ref body,
            outer,
            inner,
        } = unit.stmts[block].kind
            && let Some((&last, rest)) = body.split_last()
            && let StmtKind::Expression(result) = unit.stmts[last].kind
        {
            rest.iter().for_each(|&stmt| self.statement(stmt));
            let value = self.value(result);
            let value = if inner == outer {
                value
            } else {
                self.snapshot(value, ty)
            };
            self.leave_regions(inner, outer);
            return value;
        }
        self.statement(block);
        self.nothing()
    }

    /// A value that later writes cannot change: a copy, if it is an aggregate.
    pub fn snapshot(&mut self, value: Value, ty: Type) -> Value {
        if !self.types.is_aggregate(ty) {
            return value;
        }
        let copy = self.temporary(ty);
        self.write(copy, value);
        copy.address
    }

    fn leave_regions(&mut self, from: Region, to: Region) {
        let mut outermost_array = None;
        for region in self.unit.regions_between(from, to) {
            match region.kind {
                RegionKind::Cleanup(call) => _ = self.value(call),
                RegionKind::Array(object) => outermost_array = Some(object),
                RegionKind::Function | RegionKind::StatementExpression | RegionKind::Where => {}
            }
        }
        if let Some(array) = outermost_array {
            let saved = self
                .builder
                .load(ir::Type::I32, Access::WORD, self.stack_marks[&array]);
            self.builder
                .inst(Op::StackRestore, ir::Type::Void, &[saved]);
        }
    }

    fn block_of(&mut self, label: Label) -> Block {
        *self
            .blocks
            .entry(label)
            .or_insert_with(|| self.builder.function.add_block())
    }

    fn place_label(&mut self, label: Label) {
        if self.unit.labels[label].used {
            let block = self.block_of(label);
            if block != self.builder.block {
                self.enter(block);
            }
        }
    }

    fn if_statement(
        &mut self,
        condition: Expr,
        then: Stmt,
        otherwise: Option<Stmt>,
        coherence: Coherence,
    ) {
        let (first, second) = (self.new_block(), self.new_block());
        self.branch(
            condition,
            first,
            second,
            BranchHint {
                coherence,
                ..BranchHint::default()
            },
        );
        self.builder.block = first;
        self.statement(then);
        let Some(otherwise) = otherwise else {
            return self.enter(second);
        };
        let join = self.new_block();
        self.builder.jump(join, &[]);
        self.builder.block = second;
        self.statement(otherwise);
        self.enter(join);
    }

    fn loop_statement(&mut self, statement: &Loop) {
        let &Loop {
            condition,
            tests_first,
            ..
        } = statement;
        let location = self.builder.location;
        let header = self.new_block();
        let exit = self.block_of(statement.exit);
        let hint = BranchHint {
            coherence: statement.coherence,
            ..BranchHint::default()
        };
        self.enter(header);
        if condition.and_then(|condition| self.unit.constant(condition)) != Some(0) {
            let hints = self.loop_hints(statement);
            self.builder.function[header].source_loop = Some(SourceLoop { location, ..hints });
        }
        if let Some(condition) = condition.filter(|_| tests_first) {
            let start = self.new_block();
            self.branch(condition, start, exit, hint);
            self.builder.block = start;
        }
        self.loops += 1;
        self.statement(statement.body);
        self.loops -= 1;
        self.place_label(statement.next);
        if let Some(step) = statement.step {
            self.value(step);
        }
        match condition.filter(|_| !tests_first) {
            Some(condition) => self.branch(condition, header, exit, hint),
            None => {
                self.builder.location = location;
                self.builder.jump(header, &[]);
            }
        }
        self.builder.block = exit;
    }

    fn switch(&mut self, statement: &Switch) {
        let value = self.value(statement.value);
        let (ty, exit) = (self.builder.ty(value), self.block_of(statement.exit));
        let (mut cases, mut edges) = (Vec::new(), Vec::new());
        self.has_impossible_path |= statement.exhaustive;
        self.merge_adjacent_labels(statement.body);
        for case in &statement.cases {
            let target = self.block_of(case.label);
            if case.high - case.low < LONGEST_LISTED_RANGE {
                cases.extend((case.low..=case.high).map(|value| ty.wrap(value as u64)));
                edges.resize(cases.len(), Edge::from(target));
                continue;
            }
            let distance = self
                .builder
                .binary_with(Binary::Sub, value, case.low as i64);
            let length = self.builder.constant(ty, (case.high - case.low) as i64);
            let within = self
                .builder
                .compare(Condition::LeUnsigned, distance, length);
            let rest = self.new_block();
            self.builder.branch(within, target, rest);
            self.builder.block = rest;
        }
        edges.push(
            statement
                .default
                .map_or(exit, |label| self.block_of(label))
                .into(),
        );
        match self.builder.function.bits_of(value) {
            Some(bits) => self.leave(Terminator::Jump(
                edges.swap_remove(
                    cases
                        .iter()
                        .position(|&case| case == bits)
                        .unwrap_or(cases.len()),
                ),
            )),
            None => self.leave(Terminator::Switch {
                value,
                cases,
                edges,
            }),
        }
        self.statement(statement.body);
        self.enter(exit);
    }

    /// Gives each run of case labels one block.
    fn merge_adjacent_labels(&mut self, body: Stmt) {
        let unit = self.unit;
        let StmtKind::Block { ref body, .. } = unit.stmts[body].kind else {
            return;
        };
        let case = |stmt: Stmt| match unit.stmts[stmt].kind {
            StmtKind::Label(label) if unit.labels[label].name.is_none() => Some(label),
            _ => None,
        };
        for (first, second) in body
            .windows(2)
            .filter_map(|pair| case(pair[0]).zip(case(pair[1])))
        {
            let block = self.block_of(first);
            self.blocks.insert(second, block);
        }
    }

    /// All of a function's go through one switch, so that an interpreter is a loop like any other.
    fn computed_goto(&mut self, target: Expr) {
        let target = self.value(target);
        if let Some(dispatch) = self.dispatch {
            return self.leave(Terminator::Jump(Edge::new(dispatch, &[target])));
        }
        let (dispatch, labels) = (self.new_block(), &self.body.addressed_labels);
        self.builder.jump(dispatch, &[target]);
        (self.dispatch, self.builder.block) = (Some(dispatch), dispatch);
        let value = self
            .builder
            .function
            .add_param(dispatch, self.builder.ty(target));
        let cases = labels.iter().map(|label| label.address()).collect();
        let mut edges: Vec<Edge> = labels
            .iter()
            .map(|&label| self.block_of(label).into())
            .collect();
        // No other value is a label's address.
        edges.push(self.new_block().into());
        self.leave(Terminator::Switch {
            value,
            cases,
            edges,
        });
    }

    fn return_statement(&mut self, expr: Option<Expr>, from: Region) {
        let (location, ty) = (self.builder.location, self.builder.function.result);
        let value =
            expr.map(
                |expr| match (Passing::of(self.types, self.result), self.result_address) {
                    (Passing::Value, _) => self.value(expr),
                    (_, Some(address)) => {
                        let source = self.place(expr);
                        let target = self.place_at(address, self.result);
                        self.copy(target, source, self.types.size(self.result));
                        address
                    }
                    (_, None) => {
                        let source = self.place(expr);
                        self.load_whole(source)
                    }
                },
            );
        self.builder.location = location;
        self.leave_regions(from, Region::OUTERMOST);
        let value = (ty != ir::Type::Void).then(|| value.unwrap_or_else(|| self.undefined(ty)));
        self.leave(Terminator::Return(value));
    }
}
