//! The root loop of a wavefront. At step `t`, cell `c` does row `t − c`, so the cell before it has
//! just done the same row, and the shift network brings what it wrote.
//!
//! The first cell's neighbour is in the block before, which is back in main memory by now: the
//! controller reads it there, and also feeds in what is the same for a whole row.

use connex_ir::{Binary, Condition, Loop, Type, Value};

use super::copy::Copy;
use super::{Emitter, Span};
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
    pub fn wavefront(&mut self, id: Loop, span: Span, copies: &mut [Copy]) {
        let pipes = self.pipes();
        let before = self.b.int(-1);
        self.enter_step(id, span, before, copies);
        for (piece, variable) in pipes
            .neighbours
            .iter()
            .filter(|(piece, _)| self.is_followed(&pipes, piece))
            .cloned()
            .collect::<Vec<_>>()
        {
            let value = self.neighbour(&copies[0], &piece, true);
            self.set(variable, value);
        }
        let cells = match self.valid {
            Some(valid) => self.cells_within(valid, 0),
            None => self.b.int(self.hardware.cells),
        };
        let draining = self.sub(cells, 1);
        let end = self.add(span.count, draining);
        for (from, to, feeds) in [(self.b.int(0), span.count, true), (span.count, end, false)] {
            self.repeat(from, to, 1, |this, step| {
                let row = this.enter_step(id, span, step, copies);
                this.advance(&pipes, copies, feeds);
                let [within, count] =
                    [row, span.count].map(|value| this.op(Binary::And, value, 0xFFFF));
                let active = this.test(Condition::LtUnsigned, within, count);
                let mut masked = copies.to_vec();
                for copy in &mut masked {
                    copy.active = Some(
                        copy.active
                            .map_or(active, |exists| this.op(Binary::And, exists, active)),
                    );
                    copy.stores = Some(active);
                }
                let (counter, before) = (
                    this.add(within, span.start),
                    this.partials_before(id, &masked),
                );
                this.iteration(id, &mut masked, |_, _| counter);
                this.partials_after(id, &masked, before);
            });
        }
        for (piece, _) in pipes.neighbours {
            self.held.remove(&(piece, 0));
        }
    }

    /// Returns each cell's row within the span.
    fn enter_step(&mut self, id: Loop, span: Span, step: Value, copies: &mut [Copy]) -> Value {
        let (cell, first) = (self.cell_number(), self.add(span.start, step));
        let row = self.sub(step, cell);
        self.positions.insert(id, row);
        self.iterations.insert(id, first);
        for copy in copies {
            copy.counters.insert(id, first);
        }
        row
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
        for (place, _) in self
            .plan
            .accesses
            .iter()
            .enumerate()
            .filter(|each| matches!(each.1, Access::Piped))
        {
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
