//! Ties branches and masks to the source conditions that they stand for, so that the counts of a
//! simulated run can be read in the source's terms. A probe never changes the code.

/// What to count when a branch goes one way or the other, or when a mask is applied.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Probe {
    /// The number of a source condition in its module.
    pub condition: u32,
    pub tally: Tally,
    /// What each edge adds to each of the tally's two counts.
    pub adds: [[u8; 2]; 2],
}

/// A pair of counts that a condition has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tally {
    /// It held, and it failed, on the controller.
    Scalar,
    /// The same in code that was widened, where a line of cells counts once.
    Widened,
    /// Some cell was found in which it holds, and none was.
    Holding,
    /// Some cell was found in which it fails, and none was.
    Failing,
    /// It held in all cells, and in none. The edges are a mask that is full and one that is empty.
    Cells,
}

impl Probe {
    /// A probe whose first edge counts once for the tally's first count, and likewise the second.
    pub fn new(condition: u32, tally: Tally) -> Probe {
        Probe {
            condition,
            tally,
            adds: [[1, 0], [0, 1]],
        }
    }

    /// The probe of the same branch with its edges exchanged, or of the opposite mask.
    pub fn inverted(mut self) -> Probe {
        self.adds.reverse();
        self
    }

    pub fn inverted_if(self, invert: bool) -> Probe {
        if invert { self.inverted() } else { self }
    }

    /// Whether the source condition holds on an edge.
    pub fn holds_on(self, edge: usize) -> bool {
        self.adds[edge][0] > 0
    }

    /// Makes it stand also for `skipped` tests that went the way of edge `stay` and were left out.
    pub fn with_skipped(mut self, stay: usize, skipped: [u32; 2]) -> Probe {
        let each = self.adds[stay];
        for (adds, times) in self.adds.iter_mut().zip(skipped) {
            for (add, each) in adds.iter_mut().zip(each) {
                *add = (u32::from(*add) + times * u32::from(each)).min(255) as u8;
            }
        }
        self
    }
}
