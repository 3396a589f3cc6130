//! Calls that were inlined: their code, and the frames that they would have had.

use super::{Frame, Program, Row, SourceLine};
use std::collections::BTreeMap;
use std::ops::Range;

pub(crate) struct InlinedCall {
    pub name: String,
    /// Its code, with that of the calls inlined in it. There is some.
    pub ranges: Vec<Range<u32>>,
    /// Where the call stands.
    pub line: Option<SourceLine>,
    /// The inlined call that it stands in, which comes earlier in [`Program::inlined`].
    pub parent: Option<usize>,
}

impl InlinedCall {
    pub fn entry(&self) -> u32 {
        self.ranges[0].start
    }
}

/// Cuts sorted rows wherever the innermost inlined call changes, and gives each its call.
pub(super) fn divide(rows: Vec<Row>, calls: &[InlinedCall]) -> Vec<Row> {
    // The call from each address on. Callers come first, so their callees paint over them.
    let mut owners = BTreeMap::new();
    let owner =
        |owners: &BTreeMap<u32, Option<usize>>, address| *owners.range(..=address).next_back()?.1;
    for (index, call) in calls.iter().enumerate() {
        for range in &call.ranges {
            owners.insert(range.end, owner(&owners, range.end));
            owners.insert(range.start, Some(index));
        }
    }
    let mut divided = Vec::with_capacity(rows.len());
    let mut covered = 0;
    for mut row in rows {
        row.inlined = owner(&owners, row.addresses.start);
        // Rows overlap only in a damaged table, which must not multiply them.
        let within = covered.clamp(row.addresses.start + 1, row.addresses.end)..row.addresses.end;
        covered = covered.max(row.addresses.end);
        for (&start, &inlined) in owners.range(within) {
            let addresses = std::mem::replace(&mut row.addresses.start, start)..start;
            divided.push(Row { addresses, ..row });
            (row.inlined, row.ends_prologue) = (inlined, false);
        }
        divided.push(row);
    }
    divided.sort_by_key(|row| row.addresses.start);
    divided
}

impl Program {
    pub(crate) fn inlined_at(&self, address: u32) -> Option<usize> {
        self.row(address)?.inlined
    }

    /// An inlined call, those around it, and at last `None` for the function that holds them all.
    pub(crate) fn enclosing(&self, call: Option<usize>) -> impl Iterator<Item = Option<usize>> {
        std::iter::successors(Some(call), |&call| Some(self.inlined[call?].parent))
    }

    /// The frame that made an inlined call. It has the same registers and the same site.
    pub(crate) fn inlined_into(&self, frame: &Frame) -> Option<Frame> {
        let (call, mut outer) = (&self.inlined[frame.inlined?], frame.clone());
        (outer.inlined, outer.line) = (call.parent, call.line);
        Some(outer)
    }

    /// Of the frames that share an address, the call and the line of the one that a user's `place`
    /// names, by function or by line. If it names none, those of the innermost.
    pub(crate) fn frame_of_place(
        &self,
        address: u32,
        place: &str,
    ) -> (Option<usize>, Option<SourceLine>) {
        let place = place.rsplit(':').next().unwrap_or(place);
        let number: Option<u32> = place.parse().ok();
        let innermost = (self.inlined_at(address), self.line(address));
        let outer = |&(call, _): &(Option<usize>, _)| {
            call.map(|call| (self.inlined[call].parent, self.inlined[call].line))
        };
        let named = |(call, line): &(_, Option<SourceLine>)| match number {
            Some(number) => line.is_some_and(|line| line.number == number),
            None => self.name_of(address, *call) == place,
        };
        std::iter::successors(Some(innermost), outer)
            .find(named)
            .unwrap_or(innermost)
    }
}
