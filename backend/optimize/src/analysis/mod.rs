//! What can be known of a function without changing it. An analysis describes the function as it
//! was when the analysis was made.

mod alias;
mod demanded;
mod effects;
mod induction;
mod inductive;
mod origin;
mod range;
mod ranges;

use connex_ir::{Cfg, Dominators, Function, Loops};

pub use alias::{Aliases, Extent, Place};
pub(crate) use alias::{NEAR_OFFSETS, split_offset};
pub use demanded::demanded_bits;
pub use effects::Footprint;
pub(crate) use effects::{Effects, Summary};
pub use induction::{Counter, Induction, Shape};
pub use origin::{Object, Origin};
pub use range::Range;
pub use ranges::Ranges;
pub(crate) use ranges::{Learned, comparison};

/// The three control-flow analyses together.
pub struct Flow {
    pub cfg: Cfg,
    pub dominators: Dominators,
    pub loops: Loops,
}

impl Flow {
    pub fn has_loops(&self) -> bool {
        !self.loops.all.is_empty()
    }

    pub fn new(function: &Function) -> Flow {
        let cfg = Cfg::new(function);
        let dominators = Dominators::new(&cfg);
        let loops = Loops::new(&cfg, &dominators);
        Flow {
            cfg,
            dominators,
            loops,
        }
    }
}
