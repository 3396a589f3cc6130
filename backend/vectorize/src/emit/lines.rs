//! The nest's loads and stores, as accesses to lines of local memory.
//!
//! A piece that is written lives in a variable while its address stands still, and goes to its
//! line once, at the end of that *scope*. So a total kept in memory costs no more than one kept in
//! a register, and the two bytes of a cell are packed together.

use connex_ir::{Binary, Condition, Conversion, Direction, Fill, Loop, Op, Type, Unary, Value};

use super::Emitter;
use super::code::line_access;
use super::copy::Copy;
use crate::algebra::{Atom, Poly};
use crate::nest::Reference;
use crate::plan::{Access, Part, Piece, Role, Source, Stream, Tail, Write};

impl Emitter<'_, '_> {
    /// Makes a reference, and returns what it loads.
    pub fn access(&mut self, copy: &Copy, place: usize) -> Value {
        let (reference, plan) = (&self.nest.references[place], self.plan);
        let inst = &self.nest.function[reference.inst];
        let stored = inst.args.get(1).map(|&value| self.operand(copy, value));
        let parts = match (&plan.accesses[place], stored) {
            // A word load takes an offset, and serves all the narrow elements in the word.
            (Access::Scalar, None)
                if let Some(byte) = reference
                    .misalignment
                    .filter(|_| reference.bytes() < 4 && plan.schedule.lane().is_some()) =>
            {
                let address = self.scalar_address(copy, &(reference.address.clone() - byte));
                let word = self.b.load(Type::I32, connex_ir::Access::WORD, address);
                vec![self.op(Binary::ShrUnsigned, word, 8 * byte)]
            }
            (Access::Scalar, _) => {
                let address = self.scalar_address(copy, &reference.address);
                return self
                    .b
                    .inst(inst.op, inst.ty, &[&[address], stored.as_slice()].concat());
            }
            (Access::Indexed(table, index), Some(sum)) => {
                self.hit(copy, *table, index, sum);
                return sum;
            }
            (Access::Indexed(table, index), None) => self.look_up(copy, *table, index),
            (Access::Piped, _) => unreachable!("a wavefront makes this load ahead of time"),
            (Access::Resident(spot), _) => {
                let sweep = plan.schedule.spanning_at(self.nest, reference.block);
                let Some(value) = stored else {
                    let parts = self.read_spot(copy, spot, sweep);
                    return self.element(reference, &parts);
                };
                self.write_spot(copy, spot, sweep, value);
                return value;
            }
            (Access::Streamed(..), Some(value)) => {
                let pieces = plan.layout.pieces[&(place, copy.phase)].iter();
                for (piece, part) in pieces.zip(self.split(value)) {
                    let (variable, mark) = self.held[&(piece.clone(), copy.row)];
                    self.set(variable, part);
                    self.set(mark, 1);
                }
                return value;
            }
            (Access::Streamed(..), None) => {
                let each = |piece: &Piece| match self.held.get(&(piece.clone(), copy.row)) {
                    Some(&(variable, _)) => self.get(Type::I32, variable),
                    None => self.read_piece(copy, piece),
                };
                plan.layout.pieces[&(place, copy.phase)]
                    .iter()
                    .map(each)
                    .collect()
            }
        };
        self.element(reference, &parts)
    }

    /// What a load gives, from its byte or halfwords.
    pub fn element(&mut self, reference: &Reference, parts: &[Value]) -> Value {
        match (reference.access.bytes, reference.access.signed) {
            (1, true) => self.b.unary(Unary::Extend8, parts[0]),
            (2, true) => self.b.unary(Unary::Extend16, parts[0]),
            (bytes @ (1 | 2), false) => self.op(Binary::And, parts[0], (1 << (8 * bytes)) - 1),
            _ => self.join(self.nest.function[reference.inst].ty, parts),
        }
    }

    /// An address that is the same in all cells. Jammed rows come out as offsets from the first, so that they share work.
    fn scalar_address(&mut self, copy: &Copy, address: &Poly) -> Value {
        let mut at = Copy {
            values: copy.values.clone(),
            counters: copy.counters.clone(),
            ..Copy::default()
        };
        let mut address = address.clone();
        let schedule = &self.plan.schedule;
        for id in schedule.row().into_iter().chain(schedule.spanning()) {
            at.counters
                .extend(self.iterations.get(&id).map(|&first| (id, first)));
        }
        if let Some(row) = schedule.row() {
            address = address.with(
                Atom::Counter(row),
                &(Poly::from(Atom::Counter(row)) + copy.row),
            );
        }
        self.poly(&at, &address)
    }

    /// A value's halfwords, low one first, each with anything above its 16 bits.
    pub fn split(&mut self, value: Value) -> Vec<Value> {
        let value = self.bits(value);
        let words = match self.b.ty(value) {
            Type::I64 => [Conversion::Low, Conversion::High]
                .map(|half| self.b.convert(half, Type::I32, value))
                .to_vec(),
            _ => vec![value],
        };
        words
            .into_iter()
            .flat_map(|word| [word, self.op(Binary::ShrUnsigned, word, 16)])
            .collect()
    }

    /// The inverse of [`Self::split`].
    pub fn join(&mut self, ty: Type, halves: &[Value]) -> Value {
        let word = |pair: &[Value]| {
            let low = self.op(Binary::And, pair[0], 0xFFFF);
            let high = self.op(Binary::Shl, pair[1], 16);
            self.op(Binary::Or, low, high)
        };
        let words: Vec<Value> = halves.chunks(2).map(word).collect();
        let bits = if let [word] = words[..] {
            word
        } else {
            self.b.inst(Op::Pair, Type::I64, &words)
        };
        if ty.is_float() {
            self.b.convert(Conversion::Reinterpret, ty, bits)
        } else {
            bits
        }
    }

    /// The address of a piece's line, and an access that no other column can be mistaken for.
    fn line_of(
        &mut self,
        copy: &Copy,
        piece: &Piece,
        of_marks: bool,
    ) -> (connex_ir::Access, Value) {
        let stream = &self.plan.layout.streams[piece.stream];
        let column = &stream.columns[piece.column];
        let (pitches, lines) = stream.pitches(column);
        let first = column.line + if of_marks { lines } else { 0 };
        let (mut address, mut offset) = (self.space, first);
        for (place, axis) in stream.axes.iter().enumerate() {
            if axis.is_ring {
                let line = self.ring_place(piece.steps[place]);
                let along = self.mul(line, pitches[place]);
                address = self.add(address, along);
                continue;
            }
            offset += pitches[place] * (piece.steps[place] - column.halo[place].0);
            for &id in axis.loops.iter().rev() {
                let role = self.plan.schedule.role(id);
                offset += pitches[place] * if role == Some(Role::Row) { copy.row } else { 0 };
                let position = match role {
                    Some(Role::Row) if stream.level.is_some() => continue,
                    Some(_) => self.positions[&id],
                    None => self.counter(copy, id),
                };
                let along = self.mul(position, 4 * pitches[place]);
                address = self.add(address, along);
            }
        }
        let number: usize = self.plan.layout.streams[..piece.stream]
            .iter()
            .map(|stream| stream.columns.len())
            .sum();
        let access = line_access(2 * (number + piece.column) + usize::from(of_marks));
        let mut address = self.add(address, 4 * offset);
        if stream.axes.iter().any(|axis| axis.is_ring) {
            address = self.line(address);
        }
        (access, address)
    }

    fn read_piece(&mut self, copy: &Copy, piece: &Piece) -> Value {
        let cell = self.read_cell(copy, piece);
        if piece.part == Part::High {
            self.op(Binary::ShrUnsigned, cell, 8)
        } else {
            cell
        }
    }

    pub fn read_cell(&mut self, copy: &Copy, piece: &Piece) -> Value {
        let stream = &self.plan.layout.streams[piece.stream];
        if let Source::Shift(column) = stream.columns[piece.column].source {
            let neighbour = self.read_cell(
                copy,
                &Piece {
                    column,
                    ..piece.clone()
                },
            );
            let edge = self.edge(copy, stream, piece);
            return self.shift_in(neighbour, Some(edge));
        }
        let (access, address) = self.line_of(copy, piece, false);
        let mut line = self.b.load(Type::Vector, access, address);
        if stream.is_reversed() {
            line = self.reverse(line);
        }
        self.cell(line)
    }

    /// The first cell's value in a column, which the controller reads from main memory.
    pub fn edge(&mut self, copy: &Copy, stream: &Stream, piece: &Piece) -> Value {
        let address = stream.address(&stream.columns[piece.column], &piece.steps);
        let bytes = stream
            .members
            .iter()
            .map(|member| self.nest.references[member.reference].access.bytes)
            .fold(2, u8::min);
        let mut edge = self.b.int(0);
        for within in (0..2).step_by(bytes.into()) {
            let at = self.scalar_address(copy, &(address.clone() + within));
            let access = connex_ir::Access {
                signed: within + i64::from(bytes) == 2,
                ..connex_ir::Access::plain(bytes)
            };
            let loaded = self.b.load(Type::I32, access, at);
            let placed = self.op(Binary::Shl, loaded, 8 * within);
            edge = self.op(Binary::Or, edge, placed);
        }
        edge
    }

    /// Each cell takes the value of the cell before it, and the first takes `edge`.
    pub fn shift_in(&mut self, value: Value, edge: Option<Value>) -> Value {
        let line = self.line(value);
        let shifted = self.shift(line, Direction::Right, 1, Fill::Zero);
        let Some(edge) = edge else {
            return self.cell(shifted);
        };
        let (index, zero) = (self.cell_index(), self.b.constant(Type::Vector, 0));
        let first = self.b.compare(Condition::Eq, index, zero);
        let (mask, edge) = (self.b.unary(Unary::Neg, first), self.b.splat(edge));
        let patch = self.b.binary(Binary::And, mask, edge);
        let patched = self.b.binary(Binary::Or, shifted, patch);
        self.cell(patched)
    }

    /// Exchanges halves, then the halves of each half, down to single cells.
    fn reverse(&mut self, mut line: Value) -> Value {
        let index = self.cell_index();
        for distance in self.distances() {
            let up = self.shift(line, Direction::Right, distance, Fill::Rotate);
            let down = if 2 * distance == self.hardware.cells {
                up
            } else {
                self.shift(line, Direction::Left, distance, Fill::Rotate)
            };
            let upper = self.b.binary_with(Binary::And, index, distance);
            line = self.b.select(upper, up, down);
        }
        line
    }

    /// Each cell that goes back to memory at the end of a scope, with a copy for its row and its parts.
    fn written<'c>(
        &self,
        scope: Option<Loop>,
        copies: &'c [Copy],
    ) -> Vec<(&'c Copy, Write, Vec<Piece>)> {
        let mut written = Vec::new();
        let streams = self.plan.layout.streams.iter().enumerate();
        for (number, stream) in streams.filter(|each| each.1.scope == scope) {
            let columns = stream.columns.iter().enumerate();
            let writes = columns
                .flat_map(|(place, column)| column.writes.iter().map(move |write| (place, write)));
            for (column, write) in writes {
                let parts = if write.parts == [Part::Whole] {
                    &[Part::Whole][..]
                } else {
                    &[Part::Low, Part::High]
                };
                let pieces: Vec<Piece> = parts
                    .iter()
                    .map(|&part| Piece {
                        stream: number,
                        column,
                        steps: write.steps.clone(),
                        part,
                    })
                    .collect();
                written.extend(
                    copies
                        .iter()
                        .filter(|copy| copy.phase == 0)
                        .map(|copy| (copy, write.clone(), pieces.clone())),
                );
            }
        }
        written
    }

    /// Whether a piece's line may hold what is in memory.
    fn is_fetched(&self, piece: &Piece) -> bool {
        let source = self.plan.layout.streams[piece.stream].columns[piece.column].source;
        source == Source::Transfer || self.plan.tail == Tail::Follows && self.real.is_some()
    }

    /// For a piece that goes back although some cells have no iteration: whether this cell has one.
    fn is_real(&self, copies: &[Copy], row: i64, write: &Write, piece: &Piece) -> Option<Value> {
        let phase = write.phases[piece.part.bytes().start]?;
        let is_seen = matches!(self.plan.tail, Tail::Follows | Tail::Leads) && self.real.is_some()
            || self.plan.schedule.ragged.is_some();
        let copy = copies
            .iter()
            .find(|copy| (copy.row, copy.phase) == (row, phase))?;
        copy.active
            .filter(|_| is_seen && (write.marked || self.is_fetched(piece)))
    }

    /// Takes the pieces that a scope writes into variables.
    pub fn hold(&mut self, scope: Option<Loop>, copies: &[Copy]) {
        for (copy, write, pieces) in self.written(scope, copies) {
            for piece in pieces {
                let (variable, mark) = (self.variable(Type::I32), self.variable(Type::I32));
                if write.marked || self.is_fetched(&piece) {
                    let old = self.read_piece(copy, &piece);
                    self.set(variable, old);
                }
                self.set(mark, 0);
                self.held.insert((piece, copy.row), (variable, mark));
            }
        }
    }

    /// Puts them back in their lines.
    pub fn release(&mut self, scope: Option<Loop>, copies: &[Copy]) {
        let mut stores = Vec::new();
        for (copy, write, pieces) in self.written(scope, copies) {
            let (mut cell, mut marks) = (self.b.int(0), self.b.int(0));
            for piece in &pieces {
                let (variable, mark) = self
                    .held
                    .remove(&(piece.clone(), copy.row))
                    .expect("the scope holds it");
                let mut value = self.get(Type::I32, variable);
                let mut mark = self.get(Type::I32, mark);
                if let Some(real) = self.is_real(copies, copy.row, &write, piece) {
                    let old = self.read_piece(copy, piece);
                    (value, mark) = (self.choose(real, value, old), self.choose(real, mark, 0));
                }
                let (placed, mark) = match piece.part {
                    Part::Whole => (value, self.mul(mark, 0x101)),
                    Part::Low => (self.op(Binary::And, value, 0xFF), mark),
                    Part::High => (
                        self.op(Binary::Shl, value, 8),
                        self.op(Binary::Shl, mark, 8),
                    ),
                };
                (cell, marks) = (
                    self.op(Binary::Or, cell, placed),
                    self.op(Binary::Or, marks, mark),
                );
            }
            let (access, address) = self.line_of(copy, &pieces[0], false);
            let line = self.line(cell);
            stores.push((copy.stores, access, address, line));
            if write.marked {
                let (access, address) = self.line_of(copy, &pieces[0], true);
                let new = self.line(marks);
                let old = self.b.load(Type::Vector, access, address);
                stores.push((
                    copy.stores,
                    access,
                    address,
                    self.b.binary(Binary::Or, old, new),
                ));
            }
        }
        let exists = stores
            .first()
            .and_then(|store| store.0)
            .unwrap_or_else(|| self.b.int(1));
        self.when(exists, |this| {
            stores
                .into_iter()
                .for_each(|(_, access, address, line)| this.b.store(access, address, line))
        });
    }
}
