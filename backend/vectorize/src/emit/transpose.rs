//! Exchanges fields for records in the groups of an interleaved stream. Doing so twice undoes it.

use connex_ir::{Access, Binary, Direction, Fill, Op, Type};

use super::Emitter;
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
                for distance in (0..group.len().ilog2()).map(|bit| 1 << bit) {
                    let (index, by) = (
                        this.b.inst(Op::CellIndex, Type::Vector, &[]),
                        this.b.int(distance as i64),
                    );
                    let upper = this.b.binary_with(Binary::And, index, distance as i64);
                    for low in (0..group.len()).filter(|low| low & distance == 0) {
                        let (first, second) = (lines[low], lines[low + distance]);
                        let [down, up] = [(Direction::Left, first), (Direction::Right, second)]
                            .map(|(direction, line)| {
                                this.b.inst(
                                    Op::CellShift(direction, Fill::Zero),
                                    Type::Vector,
                                    &[line, by],
                                )
                            });
                        (lines[low], lines[low + distance]) = (
                            this.b.select(upper, up, first),
                            this.b.select(upper, second, down),
                        );
                    }
                }
                addresses
                    .into_iter()
                    .zip(lines)
                    .for_each(|(address, line)| this.b.store(Access::LINE, address, line));
            });
        });
    }
}
