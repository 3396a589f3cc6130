//! What the caller decides, and what it is told.

use connex_ir::{Coherence, Location};
use connex_isa::{BinaryOp, ExprKind, Machine};

#[derive(Clone, Copy)]
pub struct Options<'a> {
    pub optimizer: &'a connex_optimize::Options<'a>,
    /// Stands for the hint of every source condition, unless it is [`Coherence::Unknown`].
    pub coherence: Coherence,
    pub costs: Costs,
}

/// How long the slow operations hold up their thread, counted in additions.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Costs {
    pub multiply: f32,
    pub divide: f32,
    pub reduce: f32,
}

/// An array of 128 cells that divides a bit at a time and reduces through a tree.
impl Default for Costs {
    fn default() -> Costs {
        Costs {
            multiply: 2.0,
            divide: 9.0,
            reduce: 4.5,
        }
    }
}

impl Costs {
    /// What a machine's description says. An operation that its array lacks keeps the default.
    pub fn of(machine: &Machine) -> Costs {
        let time = |wanted: fn(&ExprKind) -> bool, default: f32| {
            let on_array = machine.instructions.iter().filter(|it| it.uses_array());
            let doing = on_array.filter(|it| it.any_expression(|expr| wanted(&expr.kind)));
            let least = doing.map(|it| it.latency).min();
            least.map_or(default, |latency| {
                latency as f32 / machine.latency.max(1) as f32
            })
        };
        let usual = Costs::default();
        Costs {
            multiply: time(
                |kind| matches!(kind, ExprKind::Binary(BinaryOp::Mul, ..)),
                usual.multiply,
            ),
            divide: time(
                |kind| matches!(kind, ExprKind::Binary(BinaryOp::DivS, ..)),
                usual.divide,
            ),
            reduce: time(|kind| matches!(kind, ExprKind::Reduce(..)), usual.reduce),
        }
    }
}

/// Why a lane program cannot run on the array.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Obstacle {
    pub location: Location,
    pub reason: String,
}

impl Obstacle {
    pub(crate) fn new(location: Location, reason: impl Into<String>) -> Obstacle {
        let reason = reason.into();
        Obstacle { location, reason }
    }
}
