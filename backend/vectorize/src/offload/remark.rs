//! A verdict in words.

use connex_ir::Location;

use crate::judge::{Parts, Verdict};

/// What became of one source loop, for `-fopt-info`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Remark {
    pub location: Location,
    /// Whether the loop left the single controller thread.
    pub offloaded: bool,
    pub summary: String,
    /// The schedule and its transfers, or what would remove the obstacle.
    pub details: Vec<String>,
}

impl Remark {
    pub(super) fn new(location: Location, verdict: &Verdict) -> Remark {
        let mut details = Vec::new();
        let summary = match verdict {
            Verdict::Offloaded(_, nest, plans) => {
                details = plans[0].details(nest);
                if let Some(obstacle) = &plans[0].array_obstacle {
                    details.push(format!("not on the array: {}", obstacle.reason));
                    details.extend(obstacle.details(location));
                }
                plans[0].summary(nest)
            }
            Verdict::Distributed(_, _, Parts::Search(_)) => {
                "is split into a search for its exit and the work before that".into()
            }
            Verdict::Distributed(_, _, Parts::Statements(distribution)) => {
                format!("is distributed into {} loops", distribution.parts.len())
            }
            Verdict::Distributed(_, _, Parts::Stretches(_)) => {
                "is cut into stretches, where an index wraps round or a result is read back".into()
            }
            Verdict::Within(outer) => format!("runs as part of the nest at line {}", outer.line),
            Verdict::Stays(obstacle) => {
                details = obstacle.details(location);
                format!("stays on the controller: {}", obstacle.reason)
            }
        };
        Remark {
            location,
            offloaded: !matches!(verdict, Verdict::Stays(_)),
            summary,
            details,
        }
    }
}
