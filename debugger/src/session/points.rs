//! The user's breakpoints and watchpoints, and what a watched write was.

use super::Session;
use crate::program::{Program, Type};
use crate::value::{Expression, Place, Radix, Value};
use connex_sim::Watchpoint;

/// About how many numbers of a watched value are shown.
const WATCH_BUDGET: usize = 12;

pub(crate) struct Point {
    pub number: u32,
    /// What was asked for, to show.
    pub text: String,
    /// A breakpoint's place as it was typed.
    pub place: String,
    pub trigger: Trigger,
    pub condition: Option<(String, Expression)>,
    pub enabled: bool,
    /// Deleted when it first stops a move.
    pub temporary: bool,
}

pub(crate) enum Trigger {
    Reaching(Vec<u32>),
    Writing(Value, Watchpoint),
}

impl Point {
    /// It has no number until it is added to a session.
    pub fn new(text: &str, trigger: Trigger) -> Self {
        Self {
            number: 0,
            text: text.into(),
            place: String::new(),
            trigger,
            condition: None,
            enabled: true,
            temporary: false,
        }
    }

    pub fn watching(text: &str, value: Value, program: &Program) -> Result<Self, String> {
        let watchpoint = value.watchpoint(program)?;
        Ok(Self::new(text, Trigger::Writing(value, watchpoint)))
    }

    pub fn addresses(&self) -> &[u32] {
        match &self.trigger {
            Trigger::Reaching(addresses) => addresses,
            Trigger::Writing(..) => &[],
        }
    }

    /// What the simulator is to watch for it, unless it is disabled.
    pub fn watchpoint(&self) -> Option<&Watchpoint> {
        match &self.trigger {
            Trigger::Writing(_, watchpoint) if self.enabled => Some(watchpoint),
            _ => None,
        }
    }
}

impl Session {
    pub(crate) fn point(&self, number: u32) -> Option<&Point> {
        self.points.iter().find(|point| point.number == number)
    }

    /// A condition as a point keeps it; none for no text.
    pub(crate) fn condition(&self, text: &str) -> Result<Option<(String, Expression)>, String> {
        let parsed = || Ok((text.into(), self.scope().parse(text)?));
        (!text.is_empty()).then(parsed).transpose()
    }

    /// Gives its number.
    pub(crate) fn add_point(&mut self, mut point: Point, condition: &str) -> Result<u32, String> {
        point.condition = self.condition(condition)?;
        self.points_made += 1;
        point.number = self.points_made;
        self.points.push(point);
        Ok(self.points_made)
    }

    /// What watchpoint `number` covers, as it is now.
    pub(crate) fn watched_text(&self, number: u32) -> String {
        match self.point(number).map(|point| &point.trigger) {
            Some(Trigger::Writing(value, _)) => {
                self.scope_of(self.thread)
                    .show(value, Radix::Natural, WATCH_BUDGET)
            }
            _ => String::new(),
        }
    }

    /// Where the transfer that ends now takes the data from that it is about to put at `place`.
    pub(crate) fn transfer_source(&self, place: Place) -> Option<Value> {
        let transfer = self
            .simulator
            .transfers()
            .next()
            .filter(|transfer| transfer.ends == self.simulator.cycle())?;
        let line_start = |line: u32| {
            (i64::from(transfer.main_address)
                + i64::from(line - transfer.lines.start) * transfer.line_stride) as u32
        };
        let source = match place {
            Place::Main(address) if transfer.to_main => {
                transfer.lines.clone().rev().find_map(|line| {
                    let offset = address.wrapping_sub(line_start(line));
                    let cell = offset / transfer.cell_stride;
                    (cell < transfer.cells && offset % transfer.cell_stride < 2).then_some(
                        Place::Local {
                            line,
                            cell: Some(cell as usize),
                        },
                    )
                })?
            }
            Place::Local {
                line,
                cell: Some(cell),
            } if !transfer.to_main && transfer.lines.contains(&line) => {
                Place::Main(line_start(line).wrapping_add(cell as u32 * transfer.cell_stride))
            }
            _ => return None,
        };
        Some(Value {
            ty: Type::SHORT,
            place: source,
        })
    }
}
