//! Loops over resident sheets, and the accesses that they make.
//!
//! A sweep visits the blocks that its columns fall in. Only the first and the last can be partial,
//! so those two have masked bodies of their own.

use connex_ir::{Binary, Condition, Direction, Loop, Op, Reduction, Type, Value};

use crate::emit::Emitter;
use crate::emit::code::{Operand, line_access};
use crate::emit::copy::Copy;
use crate::emit::walk::Kept;
use crate::plan::Spot;

impl Emitter<'_, '_> {
    pub fn sweep(&mut self, id: Loop, rows: &mut [Copy]) {
        let (resident, divided) = (self.resident(), self.resident().shared.contains(&id));
        if divided {
            self.meet_if_watched();
        }
        self.spread(id, rows, |this, copies, kept| {
            let (zero, trips) = (this.b.int(0), this.uniform(this.nest.trips(id)));
            let Some(split) = resident.splits.get(&id) else {
                return this.sweep_range(id, [zero, trips], copies, kept);
            };
            let split = this.uniform(split);
            let split = this.op(Binary::Min, split, trips);
            let split = this.op(Binary::Max, split, 0);
            this.sweep_range(id, [zero, split], copies, kept);
            this.sweep_range(id, [split, trips], copies, kept);
        });
        if divided {
            self.meet();
        }
    }

    fn sweep_range(&mut self, id: Loop, iterations: [Value; 2], copies: &[Copy], kept: &Kept) {
        let anchor = self.uniform(&self.resident().anchors[&id]);
        let columns @ [low, high] = iterations.map(|iteration| self.add(anchor, iteration));
        let (any, last_column) = (self.test(Condition::Lt, low, high), self.sub(high, 1));
        self.when(any, |this| {
            let copies = this.with_picks(id, copies);
            let (first, last) = (this.block_of(low), this.block_of(last_column));
            let between = this.sub(last, first);
            let mut blocks = [this.b.int(0), this.add(between, 1)];
            if this.resident().shared.contains(&id) {
                blocks = this.share(blocks[1]);
            }
            let run = |this: &mut Self, nth: Value, partial: bool| {
                let block = this.add(first, nth);
                this.sweep_block(
                    id,
                    block,
                    anchor,
                    partial.then_some(columns),
                    copies.clone(),
                    kept,
                );
            };
            let has = |this: &mut Self, nth: Value| {
                let after = this.test(Condition::Le, blocks[0], nth);
                let before = this.test(Condition::Lt, nth, blocks[1]);
                this.op(Binary::And, after, before)
            };
            let zero = this.b.int(0);
            let has_first = has(this, zero);
            this.when(has_first, |this| run(this, zero, true));
            let mut spots = this
                .plan
                .accesses
                .iter()
                .zip(&this.nest.references)
                .filter(|each| each.1.moves_with(id))
                .filter_map(|each| each.0.spot());
            if spots
                .any(|spot| this.b.function.bits_of(this.placements[spot.sheet].blocks) == Some(1))
            {
                return;
            }
            let from = this.op(Binary::Max, blocks[0], 1);
            let to = this.op(Binary::Min, blocks[1], between);
            this.repeat(from, to, 1, |this, nth| run(this, nth, false));
            let (has_last, is_other) = (has(this, between), this.test(Condition::Ne, between, 0));
            let has_last = this.op(Binary::And, has_last, is_other);
            this.when(has_last, |this| run(this, between, true));
        });
    }

    /// Reads the single elements that a sweep uses before it starts, while all cells are active.
    fn with_picks(&mut self, id: Loop, copies: &[Copy]) -> Vec<Copy> {
        let mut copies = copies.to_vec();
        let references = self.nest.references.iter().enumerate();
        for (place, reference) in references.filter(|each| self.nest.contains(id, each.1.block)) {
            if self.plan.accesses[place]
                .spot()
                .is_some_and(|spot| spot.offset.is_none())
            {
                let value = self.access(&copies[0], place);
                copies
                    .iter_mut()
                    .for_each(|copy| copy.picked.push((reference.inst, value)));
            }
        }
        copies
    }

    fn sweep_block(
        &mut self,
        id: Loop,
        block: Value,
        anchor: Value,
        columns: Option<[Value; 2]>,
        mut copies: Vec<Copy>,
        kept: &Kept,
    ) {
        let (width, phases) = (self.plan.layout.width, self.plan.layout.phases);
        let start = self.mul(block, width);
        let within = columns.map(|[low, high]| {
            let (low, high) = (self.sub(low, start), self.sub(high, start));
            let low = self.op(Binary::Max, low, 0);
            let high = self.op(Binary::Min, high, width);
            (low, self.sub(high, low))
        });
        if let Some((low, count)) =
            within.filter(|&(_, count)| self.b.function.signed_of(count) != Some(width))
        {
            for copy in &mut copies {
                let (cell, behind) = (self.cell_number(), self.sub(low, copy.phase));
                let column = self.mul(cell, phases);
                let place = self.sub(column, behind);
                copy.active = Some(self.is_below(place, count));
            }
        }
        let first = self.sub(start, anchor);
        self.at_edge = columns.is_some();
        self.positions.insert(id, block);
        self.iterations.insert(id, first);
        self.spread_block(id, first, &mut copies, kept);
    }

    /// One cell of a line, on the controller.
    pub fn pick(&mut self, sheet: usize, plane: impl Operand, row: Value, cell: Value) -> Value {
        let (address, chosen) = self.single(sheet, plane, row, cell);
        let line = self.b.load(Type::Vector, line_access(sheet), address);
        let chosen = self.line(chosen);
        self.b
            .inst(Op::Reduce(Reduction::Or), Type::I32, &[line, chosen])
    }

    /// The line that holds a cell of a row, and whether this cell is that one.
    fn single(
        &mut self,
        sheet: usize,
        plane: impl Operand,
        row: Value,
        cell: Value,
    ) -> (Value, Value) {
        let cells = self.hardware.cells;
        let block = self.op(Binary::Shr, cell, i64::from(cells.ilog2()));
        let within = self.op(Binary::And, cell, cells - 1);
        let (block, own) = (self.clamp_block(sheet, block), self.cell_number());
        (
            self.sheet_line(sheet, plane, block, row),
            self.test(Condition::Eq, own, within),
        )
    }

    /// The row of a spot. Its constant part goes last, where an offset can take it.
    fn spot_line(&mut self, copy: &Copy, spot: &Spot, plane: i64, block: Value) -> Value {
        let row = self.poly(copy, &(spot.row.clone() - spot.row.offset()));
        let address = self.sheet_line(spot.sheet, plane, block, row);
        self.add(address, 4 * spot.row.offset())
    }

    /// The halfwords of an element, or its byte.
    pub fn read_spot(&mut self, copy: &Copy, spot: &Spot, sweep: Option<Loop>) -> Vec<Value> {
        let Some((offset, sweep)) = spot.offset.zip(sweep) else {
            return self.pick_spot(copy, spot);
        };
        let bytes = self.resident().sheets[spot.sheet].bytes;
        let (phases, cells) = (self.plan.layout.phases, self.hardware.cells);
        let away = (offset + copy.phase).div_euclid(phases);
        let byte = (offset + copy.phase).rem_euclid(phases) * bytes;
        let blocks_away = (away + cells / 2).div_euclid(cells);
        let by = away - blocks_away * cells;
        let direction = if by > 0 {
            Direction::Left
        } else {
            Direction::Right
        };
        let [own, beside] = [blocks_away, blocks_away + by.signum()].map(|blocks| {
            let block = self.add(self.positions[&sweep], blocks);
            if self.at_edge && away != 0 {
                self.clamp_block(spot.sheet, block)
            } else {
                block
            }
        });
        let each = |plane| {
            let load = |this: &mut Self, block| {
                let address = this.spot_line(copy, spot, plane, block);
                this.b.load(Type::Vector, line_access(spot.sheet), address)
            };
            let mut line = load(self, own);
            if by != 0 {
                let other = if beside == own {
                    line
                } else {
                    load(self, beside)
                };
                let count = self.b.int(by.abs());
                line = self.window(line, other, direction, count);
            }
            let cell = self.cell(line);
            self.op(Binary::ShrUnsigned, cell, 8 * (byte & 1))
        };
        (byte / 2..(byte + bytes + 1) / 2).map(each).collect()
    }

    /// The same for an element that all cells share.
    fn pick_spot(&mut self, copy: &Copy, spot: &Spot) -> Vec<Value> {
        let bytes = self.resident().sheets[spot.sheet].bytes;
        let phases = self.plan.layout.phases;
        let (row, column) = (self.poly(copy, &spot.row), self.poly(copy, &spot.column));
        let cell = self.op(Binary::Shr, column, phases - 1);
        let phase = self.op(Binary::And, column, phases - 1);
        let each = |half: i64| {
            let (first, bits) = (self.mul(phase, bytes / 2), self.mul(phase, 8 * (bytes % 2)));
            let plane = self.add(first, half);
            let both = self.pick(spot.sheet, plane, row, cell);
            self.op(Binary::Shr, both, bits)
        };
        (0..(bytes + 1) / 2).map(each).collect()
    }

    pub fn write_spot(&mut self, copy: &Copy, spot: &Spot, sweep: Option<Loop>, value: Value) {
        let bytes = self.resident().sheets[spot.sheet].bytes;
        let byte = copy.phase * bytes;
        for (plane, mut half) in (byte / 2..(byte + bytes + 1) / 2).zip(self.split(value)) {
            let (address, chosen) = match sweep {
                Some(sweep) => (
                    self.spot_line(copy, spot, plane, self.positions[&sweep]),
                    copy.active,
                ),
                None => {
                    let (row, column) = (self.poly(copy, &spot.row), self.poly(copy, &spot.column));
                    let (address, chosen) = self.single(spot.sheet, plane, row, column);
                    (address, Some(chosen))
                }
            };
            if bytes == 1 {
                let old = self.b.load(Type::Vector, line_access(spot.sheet), address);
                let new = self.op(Binary::And, half, 0xFF);
                let old = self.cell(old);
                let kept = self.op(Binary::And, old, 0xFF00 >> (8 * byte));
                let placed = self.op(Binary::Shl, new, 8 * byte);
                half = self.op(Binary::Or, kept, placed);
            }
            let (line, chosen) = (self.line(half), chosen.unwrap_or_else(|| self.b.int(1)));
            self.when(chosen, |this| {
                this.b.store(line_access(spot.sheet), address, line)
            });
        }
    }
}
