//! Exchanges fields for records in the groups of an interleaved stream. Doing so twice undoes it.

use connex_ir::{Access, Binary, Direction, Fill, Type, Value};

use crate::emit::Emitter;
use crate::plan::Stream;

impl Emitter<'_, '_> {
    /// Transposes the lines of a group, from the least to the greatest of these steps along each axis.
    pub fn transpose(&mut self, stream: &Stream, group: &[usize], steps: &[(i64, i64)]) {
        let leader = &stream.columns[group[0]];
        self.runs(stream, leader, steps, &mut |this, run| {
            this.each_line(run, |this, line| {
                let address = |&place: &usize| {
                    this.add(line.local, 4 * (stream.columns[place].line - leader.line))
                };
                let addresses: Vec<_> = group.iter().map(address).collect();
                let load = |&address: &_| this.b.load(Type::Vector, Access::LINE, address);
                let mut lines: Vec<_> = addresses.iter().map(load).collect();
                for bit in 0..group.len().ilog2() {
                    this.exchange(&mut lines, 1 << bit);
                }
                for (address, line) in addresses.into_iter().zip(lines) {
                    this.b.store(Access::LINE, address, line);
                }
            });
        });
    }

    /// One stage of a transposition, between the lines and the cells that are this far apart.
    fn exchange(&mut self, lines: &mut [Value], distance: usize) {
        let (index, by) = (self.cell_index(), distance as i64);
        let upper = self.b.binary_with(Binary::And, index, by);
        for low in (0..lines.len()).filter(|low| low & distance == 0) {
            let (first, second) = (lines[low], lines[low + distance]);
            let down = self.shift(first, Direction::Left, by, Fill::Zero);
            let up = self.shift(second, Direction::Right, by, Fill::Zero);
            lines[low] = self.b.select(upper, up, first);
            lines[low + distance] = self.b.select(upper, second, down);
        }
    }
}
