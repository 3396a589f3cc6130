//! Moves sheets in and out, a chunk of the root's iterations at a time.
//!
//! A sheet's lines go by plane, then block, then row, so that one transfer takes a block of all its
//! rows. Each thread moves its share of the rows.

mod shares;
mod sweep;

use connex_ir::{Access, Binary, Condition, Direction, Fill, Type, Value};

use super::code::Operand;
use super::copy::Copy;
use super::job::{self, Job};
use super::tiled::Run;
use super::{Emitter, Span};
use crate::algebra::Poly;
use crate::plan::{Resident, Sheet, Written};

/// Where a sheet is in local memory.
#[derive(Clone, Copy)]
pub struct Placement {
    /// In lines, from the start of the shared space.
    start: Value,
    pub first_block: Value,
    pub blocks: Value,
    height: Value,
    first_row: Value,
}

impl<'a> Emitter<'a, '_> {
    pub fn resident(&self) -> &'a Resident {
        self.plan.resident.as_ref().expect("the plan has sheets")
    }

    pub fn block_of(&mut self, column: Value) -> Value {
        self.op(
            Binary::Shr,
            column,
            i64::from(self.plan.layout.width.ilog2()),
        )
    }

    /// Places the sheets for chunks of this many iterations, and returns their lines.
    fn place_sheets(&mut self, length: Value) -> Value {
        let mut lines = self.b.int(0);
        self.placements.clear();
        for sheet in &self.resident().sheets {
            let [first_block, last_block] = [&sheet.columns.0, &sheet.columns.1].map(|column| {
                let column = self.uniform(column);
                self.block_of(column)
            });
            let rows =
                self.uniform(&(sheet.rows.1.clone() - &sheet.rows.0 + (1 - sheet.slope.abs())));
            let rolled = self.mul(length, sheet.slope.abs());
            let (between, height) = (self.sub(last_block, first_block), self.add(rows, rolled));
            let blocks = self.add(between, 1);
            self.placements.push(Placement {
                start: lines,
                first_block,
                blocks,
                height,
                first_row: height,
            });
            let plane = self.mul(blocks, height);
            let all = self.mul(plane, sheet.planes(self.plan.layout.phases));
            lines = self.add(lines, all);
        }
        lines
    }

    /// The most iterations of the root that fit in a chunk, less than 1 if none does, and the lines that they take.
    pub fn measure_sheets(&mut self) -> (Value, Value) {
        let trips = self.uniform(self.nest.trips(self.nest.root));
        let [one, two] = [1, 2].map(|length| self.b.int(length));
        let (least, more) = (self.place_sheets(one), self.place_sheets(two));
        let fits = self.test(Condition::LeUnsigned, least, self.resident().budget);
        let mut length = trips;
        if self.resident().sheets.iter().any(|sheet| sheet.slope != 0) {
            let room = self.sub(self.resident().budget, least);
            let each = self.sub(more, least);
            let each = self.op(Binary::Max, each, 1);
            let further = self.op(Binary::Div, room, each);
            let most = self.add(further, 1);
            length = self.op(Binary::Min, trips, most);
        }
        let length = self.choose(fits, length, 0);
        (length, self.place_sheets(length))
    }

    pub fn sheet_line(
        &mut self,
        sheet: usize,
        plane: impl Operand,
        block: Value,
        row: Value,
    ) -> Value {
        let Placement {
            start,
            first_block,
            blocks,
            height,
            first_row,
        } = self.placements[sheet];
        let (planes, within) = (self.mul(blocks, plane), self.sub(block, first_block));
        let strip = self.add(planes, within);
        let (lines, first) = (self.mul(strip, height), self.sub(start, first_row));
        let (line, down) = (self.add(lines, first), self.mul(row, 4));
        let offset = self.mul(line, 4);
        let address = self.add(self.shared, offset);
        self.add(address, down)
    }

    /// Runs the nest over its sheets.
    pub fn over_sheets(&mut self, job: Job) {
        let root = self.nest.root;
        self.find_fractions(job);
        self.shared = self.field(job, job::SHARED);

        let (trips, length) = (self.uniform(self.nest.trips(root)), self.measure_sheets().0);
        let chunk = |this: &mut Self, start: Value| {
            let left = this.sub(trips, start);
            let span = Span {
                start,
                count: this.op(Binary::Min, left, length),
            };
            let sheets = || this.resident().sheets.iter().enumerate();
            let (fetched, written) = (sheets(), sheets());
            fetched.for_each(|(number, sheet)| this.fetch_sheet(number, sheet, span));
            this.wait();
            this.meet();
            this.run_span(root, span, &mut [Copy::default()]);
            written.for_each(|(number, sheet)| this.write_sheet(number, sheet, span));
            this.wait();
        };
        if self.resident().sheets.iter().all(|sheet| sheet.slope == 0) {
            let zero = self.b.int(0);
            return chunk(self, zero);
        }
        self.repeat(0, trips, length, |this, start| {
            chunk(this, start);
            this.meet();
        });
    }

    /// The first of the rows that a chunk has, and this thread's first row and count.
    fn rows_of(&mut self, sheet: &Sheet, (low, high): &(Poly, Poly), span: Span) -> (Value, Span) {
        let (root, further) = (self.nest.root, self.sub(span.count, 1));
        let lowest = if sheet.slope < 0 {
            self.add(span.start, further)
        } else {
            span.start
        };
        let first = self.poly(&Copy::at([(root, lowest)]), low);
        let each = self.uniform(&(high.clone() - low + 1));
        let rolled = self.mul(further, sheet.slope.abs());
        let count = self.add(each, rolled);
        let [from, to] = self.share(count);
        (
            first,
            Span {
                start: self.add(first, from),
                count: self.sub(to, from),
            },
        )
    }

    /// The main address of a cell of a plane, in a row.
    fn sheet_address(&mut self, sheet: &Sheet, plane: i64, row: Value, cell: Value) -> Value {
        let origin = self.uniform(&(sheet.origin.clone() + 2 * plane));
        let pitch = self.uniform(&sheet.pitch);
        let down = self.mul(row, pitch);
        let along = self.mul(cell, sheet.bytes * self.plan.layout.phases);
        let start = self.add(origin, down);
        self.add(start, along)
    }

    /// Transfers whole blocks of some rows.
    fn move_blocks(
        &mut self,
        transfer: connex_ir::Symbol,
        (number, plane): (usize, i64),
        [from, to]: [Value; 2],
        rows: Span,
    ) {
        let sheet = &self.resident().sheets[number];
        let cell_stride = self.b.int(sheet.bytes * self.plan.layout.phases);
        let pitch = self.uniform(&sheet.pitch);
        let start = |this: &mut Self, block: Value, count: Value| {
            let cell = this.mul(block, this.hardware.cells);
            let local = this.sheet_line(number, plane, block, rows.start);
            let main = this.sheet_address(sheet, plane, rows.start, cell);
            this.call_with(
                transfer,
                Run {
                    local,
                    count,
                    main,
                    cell_stride,
                    line_stride: pitch,
                },
                &[],
            );
        };
        if sheet.pitch.is_zero() {
            let blocks = self.sub(to, from);
            let count = self.mul(blocks, rows.count);
            return start(self, from, count);
        }
        self.repeat(from, to, 1, |this, block| start(this, block, rows.count));
    }

    fn fetch_sheet(&mut self, number: usize, sheet: &Sheet, span: Span) {
        let (first_row, rows) = self.rows_of(sheet, &sheet.rows, span);
        self.placements[number].first_row = first_row;
        let Placement {
            first_block,
            blocks,
            ..
        } = self.placements[number];
        let end = self.add(first_block, blocks);
        for plane in 0..sheet.planes(self.plan.layout.phases) {
            self.move_blocks(
                self.runtime.transfer_in,
                (number, plane),
                [first_block, end],
                rows,
            );
        }
    }

    fn write_sheet(&mut self, number: usize, sheet: &Sheet, span: Span) {
        let Some(Written {
            rows,
            columns,
            layers,
        }) = &sheet.written
        else {
            return;
        };
        let rows = self.rows_of(sheet, rows, span).1;
        let [count, apart] = [&layers.count, &layers.rows].map(|poly| self.uniform(poly));
        self.repeat(0, count, 1, |this, layer| {
            let down = this.mul(layer, apart);
            let start = this.add(rows.start, down);
            this.write_rows(number, columns, Span { start, ..rows });
        });
    }

    fn write_rows(&mut self, number: usize, (low, high): &(Poly, Poly), rows: Span) {
        let sheet = &self.resident().sheets[number];
        let cells = self.hardware.cells;
        let phases = self.plan.layout.phases;
        for plane in 0..sheet.planes(phases) {
            // A cell goes back if its first element is not below the first column, nor its last beyond the last.
            let [first, last] = [2 * plane, 2 * plane + 1].map(|byte| byte / sheet.bytes);
            let [from, to] = [
                low.clone() + (phases - 1 - first),
                high.clone() + (phases - last),
            ]
            .map(|column| {
                let column = self.uniform(&column);
                self.op(Binary::Shr, column, phases - 1)
            });
            let (count, raised) = (self.sub(to, from), self.add(from, cells - 1));
            let wide = self.test(Condition::Le, cells, count);
            self.either(wide, |this, wide| {
                if !wide {
                    return this.write_ragged((number, plane), from, Some(count), rows);
                }
                let whole =
                    [raised, to].map(|cell| this.op(Binary::Shr, cell, i64::from(cells.ilog2())));
                this.move_blocks(this.runtime.transfer_out, (number, plane), whole, rows);
                for start in [from, this.sub(to, cells)] {
                    let ragged = this.op(Binary::And, start, cells - 1);
                    this.when(ragged, |this| {
                        this.write_ragged((number, plane), start, None, rows)
                    });
                }
            });
        }
        if sheet.bytes == 1 {
            self.write_odd_bytes(number, low, 1, rows);
            self.write_odd_bytes(number, high, 0, rows);
        }
    }

    /// A line's worth of cells from any start, or `count` of them, rotated into place in the spare lines.
    fn write_ragged(
        &mut self,
        (number, plane): (usize, i64),
        start: Value,
        count: Option<Value>,
        rows: Span,
    ) {
        let sheet = &self.resident().sheets[number];
        let cells = self.hardware.cells;
        let batch = self.plan.layout.lines;
        let block = self.op(Binary::Shr, start, i64::from(cells.ilog2()));
        let within = self.op(Binary::And, start, cells - 1);
        let next = self.add(block, 1);
        let [block, next] = [block, next].map(|block| self.clamp_block(number, block));
        let cell_stride = self.b.int(sheet.bytes * self.plan.layout.phases);
        let pitch = self.uniform(&sheet.pitch);
        self.repeat(0, rows.count, batch, |this, done| {
            let (first, left) = (this.add(rows.start, done), this.sub(rows.count, done));
            let lines = this.op(Binary::Min, left, batch);
            this.wait();
            this.repeat(0, lines, 1, |this, line| {
                let (row, offset) = (this.add(first, line), this.mul(line, 4));
                let [own, following] = [block, next].map(|block| {
                    let address = this.sheet_line(number, plane, block, row);
                    this.b.load(Type::Vector, Access::LINE, address)
                });
                let joined = this.window(own, following, Direction::Left, within);
                let spare = this.add(this.space, offset);
                this.b.store(Access::LINE, spare, joined);
            });
            let run = Run {
                local: this.space,
                count: lines,
                main: this.sheet_address(sheet, plane, first, start),
                cell_stride,
                line_stride: pitch,
            };
            let (zero, dense) = (this.b.int(0), sheet.planes(this.plan.layout.phases) == 1);
            let (callee, more) = match count.map(|count| this.op(Binary::Max, count, 0)) {
                None => (this.runtime.transfer_out, Vec::new()),
                Some(count) if dense => (this.runtime.write_dense, vec![zero, this.mul(count, 2)]),
                Some(count) => (this.runtime.write_cells, vec![zero, count, count]),
            };
            this.call_with(callee, run, &more);
        });
    }

    /// The controller writes the byte at the end of each row whose cell holds a byte that is not the nest's.
    fn write_odd_bytes(&mut self, number: usize, column: &Poly, parity: i64, rows: Span) {
        let (sheet, column) = (&self.resident().sheets[number], self.uniform(column));
        let odd = self.op(Binary::And, column, 1);
        let cell = self.op(Binary::Shr, column, 1);
        let end = self.add(rows.start, rows.count);
        let alone = self.test(Condition::Eq, odd, parity);
        self.when(alone, |this| {
            this.repeat(rows.start, end, 1, |this, row| {
                let both = this.pick(number, 0, row, cell);
                let address = this.sheet_address(sheet, 0, row, cell);
                let byte = this.op(Binary::Shr, both, 8 * parity);
                let address = this.add(address, parity);
                this.b.store(Access::plain(1), address, byte);
            });
        });
    }

    pub fn clamp_block(&mut self, sheet: usize, block: Value) -> Value {
        let Placement {
            first_block,
            blocks,
            ..
        } = self.placements[sheet];
        if self.b.function.bits_of(blocks) == Some(1) {
            return first_block;
        }
        let end = self.add(first_block, blocks);
        let raised = self.op(Binary::Max, block, first_block);
        let last = self.sub(end, 1);
        self.op(Binary::Min, raised, last)
    }

    /// A line moved `by` cells, with those of the line beside it coming in.
    pub fn window(&mut self, own: Value, beside: Value, direction: Direction, by: Value) -> Value {
        let index = self.cell_index();
        let (boundary, low, high) = match direction {
            Direction::Left => (by, beside, own),
            Direction::Right => (self.sub(self.hardware.cells, by), own, beside),
        };
        let boundary = self.b.splat(boundary);
        let below = self.b.compare(Condition::Lt, index, boundary);
        let merged = self.b.select(below, low, high);
        self.shift(merged, direction, by, Fill::Rotate)
    }
}
