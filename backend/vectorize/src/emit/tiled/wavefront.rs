//! The root loop of a wavefront. At step `t`, cell `c` does row `t − c`, so the cell before it has
//! just done the same row, and the shift network brings what it wrote.
//!
//! The first cell's neighbour is in the block before, whose thread sends each *piece* of rows to main
//! memory as its last cell finishes them. The controller reads it there, and also feeds in what is
//! the same for a whole row.

use connex_ir::{Binary, Condition, Type, Value};

use crate::emit::Emitter;
use crate::emit::copy::Copy;
use crate::plan::{Access, Piece, Source};

/// What moves from cell to cell, each with its variable.
#[derive(Default)]
struct Pipes {
    /// Pieces of the cell before, later rows first.
    neighbours: Vec<(Piece, Value)>,
    /// References that are the same for a whole row.
    rows: Vec<(usize, Value)>,
}

impl Emitter<'_, '_> {
    pub fn wavefront(&mut self, copies: &mut [Copy]) {
        let (root, ring, cells) = (self.nest.root, self.ring(), self.hardware.cells);
        let trips = self.uniform(self.nest.trips(root));
        let piece = self.plan.layout.chunks[&root];
        let pipes = self.pipes();
        let first = [ring.low, piece + ring.high].map(|row| self.b.int(row));
        self.fetch_rows(first);
        self.wait();
        self.start_pipes(&pipes, copies);
        let real = self
            .real
            .map_or(self.b.int(cells), |real| self.cells_within(real.count, 0));
        let (draining, sent) = (self.sub(real, 1), self.variable(Type::I32));
        let end = self.add(trips, draining);
        self.set(sent, 0);
        self.repeat(0, end, piece, |this, start| {
            let (before, behind) = (this.get(Type::I32, sent), this.sub(start, cells - 1));
            let finished = this.op(Binary::Max, behind, 0);
            this.send_rows([before, finished]);
            this.set(sent, finished);
            let ahead = [1, 2].map(|pieces| this.add(start, pieces * piece + ring.high));
            this.fetch_rows(ahead);
            let next = this.add(start, piece);
            let [fed, stop] = [trips, end].map(|bound| this.op(Binary::Min, next, bound));
            this.await_rows(fed);
            this.piece(&pipes, [start, fed, stop], copies);
            this.wait();
            this.publish_rows(finished);
        });
        let before = self.get(Type::I32, sent);
        self.send_rows([before, trips]);
        self.wait();
        self.publish_rows(trips);
        for (piece, _) in pipes.neighbours {
            self.held.remove(&(piece, 0));
        }
    }

    /// The relay of a block, and what it holds when so many of its rows are in memory. Blocks end in order,
    /// so a later block's value there says that an earlier one has ended.
    fn progress(&mut self, block: Value, rows: Value) -> (Value, Value) {
        let (job, trips) = (self.job(), self.uniform(self.nest.trips(self.nest.root)));
        let place = self.op(Binary::And, block, self.relays() - 1);
        let before = self.mul(block, trips);
        (self.relay_address(job, place), self.add(before, rows))
    }

    fn publish_rows(&mut self, rows: Value) {
        if self.plan.threads > 1 {
            let (relay, value) = self.progress(self.tile, rows);
            self.publish(relay, value);
        }
    }

    /// Waits for so many rows of the block before.
    fn await_rows(&mut self, rows: Value) {
        if self.plan.threads > 1 {
            let block = self.sub(self.tile, 1);
            let (relay, value) = self.progress(block, rows);
            self.b.call(self.runtime.reach, Type::Void, &[relay, value]);
        }
    }

    /// Runs the steps from `start` to `stop`. Those before `fed` give the first cell a row.
    fn piece(&mut self, pipes: &Pipes, [start, fed, stop]: [Value; 3], copies: &mut [Copy]) {
        // Rows are counted from the last cell's at the start, so that they fit a cell.
        let behind = self.op(Binary::Min, start, self.hardware.cells);
        let first = self.sub(start, behind);
        let rows = self.sub(fed, first);
        let is_full = self.test(Condition::Le, self.hardware.cells, start);
        let masked_end = self.choose(is_full, start, fed);
        let drain_start = self.op(Binary::Max, start, fed);
        for (from, to, rows, feeds) in [
            (start, masked_end, Some(rows), true),
            (masked_end, fed, None, true),
            (drain_start, stop, Some(rows), false),
        ] {
            self.repeat(from, to, 1, |this, step| {
                this.enter_step(step, copies);
                this.turn_ring();
                this.advance(pipes, copies, feeds);
                let (cell, ahead) = (this.cell_number(), this.sub(step, first));
                let row = this.sub(ahead, cell);
                this.step([first, row], rows, copies.to_vec());
            });
        }
    }

    /// Each cell does its `row`, counted from `first`, if that is among the `rows` that exist.
    fn step(&mut self, [first, row]: [Value; 2], rows: Option<Value>, mut copies: Vec<Copy>) {
        let (root, within) = (self.nest.root, self.op(Binary::And, row, 0xFFFF));
        if let Some(rows) = rows {
            let count = self.op(Binary::And, rows, 0xFFFF);
            let active = self.test(Condition::LtUnsigned, within, count);
            for copy in &mut copies {
                copy.active = Some(
                    copy.active
                        .map_or(active, |real| self.op(Binary::And, real, active)),
                );
                copy.stores = Some(active);
            }
        }
        let (counter, before) = (self.add(within, first), self.partials_before(root, &copies));
        self.iteration(root, &mut copies, |_, _| counter);
        self.partials_after(root, &copies, before);
    }

    fn enter_step(&mut self, step: Value, copies: &mut [Copy]) {
        self.iterations.insert(self.nest.root, step);
        for copy in copies {
            copy.counters.insert(self.nest.root, step);
        }
    }

    /// Sets the rings and pipes as they would be after a step before the first.
    fn start_pipes(&mut self, pipes: &Pipes, copies: &mut [Copy]) {
        let before = self.b.int(-1);
        self.enter_step(before, copies);
        self.start_ring();
        for (piece, variable) in &pipes.neighbours {
            if self.is_followed(pipes, piece) {
                let value = self.neighbour(&copies[0], piece, true);
                self.set(*variable, value);
            }
        }
    }

    fn pipes(&mut self) -> Pipes {
        let (layout, mut pipes) = (&self.plan.layout, Pipes::default());
        let is_shifted = |piece: &&Piece| {
            matches!(
                layout.streams[piece.stream].columns[piece.column].source,
                Source::Shift(_)
            )
        };
        let mut pieces: Vec<&Piece> = layout
            .pieces
            .values()
            .flatten()
            .filter(is_shifted)
            .collect();
        pieces.sort();
        pieces.dedup();
        for piece in pieces.into_iter().rev() {
            let variable = self.variable(Type::I32);
            self.held.insert((piece.clone(), 0), (variable, variable));
            pipes.neighbours.push((piece.clone(), variable));
        }
        let accesses = self.plan.accesses.iter().enumerate();
        for (place, _) in accesses.filter(|each| matches!(each.1, Access::Piped)) {
            let variable = self.variable(Type::I32);
            self.set(variable, 0);
            pipes.rows.push((place, variable));
        }
        pipes
    }

    /// The piece one row further on.
    fn below(&self, piece: &Piece, rows: i64) -> Piece {
        let axes = &self.plan.layout.streams[piece.stream].axes;
        let steps = axes.iter().zip(&piece.steps).map(|(axis, step)| {
            step + if axis.loops == [self.nest.root] {
                rows
            } else {
                0
            }
        });
        Piece {
            steps: steps.collect(),
            ..piece.clone()
        }
    }

    /// Whether a piece is the current row's, and the row before it is needed too: that is just this one, a step later.
    fn is_followed(&self, pipes: &Pipes, piece: &Piece) -> bool {
        let above = self.below(piece, -1);
        piece.steps.iter().all(|&step| step == 0)
            && pipes.neighbours.iter().any(|(other, _)| *other == above)
    }

    fn neighbour(&mut self, copy: &Copy, piece: &Piece, feeds: bool) -> Value {
        let stream = &self.plan.layout.streams[piece.stream];
        let Source::Shift(column) = stream.columns[piece.column].source else {
            unreachable!("it is a neighbour's")
        };
        let own = self.read_cell(
            copy,
            &Piece {
                column,
                ..self.below(piece, -1)
            },
        );
        let edge = feeds.then(|| self.edge(copy, stream, piece));
        self.shift_in(own, edge)
    }

    fn advance(&mut self, pipes: &Pipes, copies: &mut [Copy], feeds: bool) {
        for (piece, variable) in pipes.neighbours.iter().rev() {
            let below = self.below(piece, 1);
            let value = match pipes
                .neighbours
                .iter()
                .find(|(other, _)| *other == below && self.is_followed(pipes, other))
            {
                Some(&(_, earlier)) => self.get(Type::I32, earlier),
                None => self.neighbour(&copies[0], piece, feeds),
            };
            self.set(*variable, value);
        }
        copies.iter_mut().for_each(|copy| copy.picked.clear());
        for &(place, variable) in &pipes.rows {
            let reference = &self.nest.references[place];
            let edge = feeds.then(|| {
                let address = self.uniform(&reference.address);
                self.b.load(
                    Type::I32,
                    connex_ir::Access {
                        signed: true,
                        ..reference.access
                    },
                    address,
                )
            });
            let old = self.get(Type::I32, variable);
            let new = self.shift_in(old, edge);
            self.set(variable, new);
            let value = self.element(reference, &[new]);
            copies
                .iter_mut()
                .for_each(|copy| copy.picked.push((reference.inst, value)));
        }
    }
}
