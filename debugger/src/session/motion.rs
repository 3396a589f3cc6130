//! Moving through time, forward and back, to a goal or to one of the user's points.

use super::{Observer, Point, Session};
use crate::program::SourceLine;
use connex_isa::INSTRUCTION_BYTES;
use connex_sim::{Fault, Stop, Writer};
use std::time::{Duration, Instant};

pub(super) const FIRST_SLICE: u64 = 1 << 14;
const LONGEST_SLICE: u64 = 1 << 24;
/// The run is looked at about this often.
const SLICE_TIME: Duration = Duration::from_millis(4);
/// A search of the past first covers this many cycles, and then ever more by this factor.
const FIRST_WINDOW: u64 = 1 << 10;
const GROWTH: u64 = 16;
/// A replay of this many cycles takes no time to speak of.
const RUN_UP: u64 = 1 << 15;
/// How far a stack is followed, since a damaged one may have no end.
const MAX_FRAMES: usize = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Way {
    Forward,
    Back,
}

impl Way {
    /// Where a thread is once it has gone this way out of the call at `site`.
    pub(super) fn out_of_call(self, site: u32) -> u32 {
        match self {
            Self::Forward => site.wrapping_add(INSTRUCTION_BYTES),
            Self::Back => site,
        }
    }
}

/// Why a move ended.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Event {
    Arrived,
    Breakpoint {
        number: u32,
        thread: usize,
    },
    /// Going forward the write has just happened, and going back it is about to.
    Written {
        number: u32,
        writer: Writer,
        /// Going back, what the watched value is about to become.
        after: String,
    },
    Exited(i32),
    Fault(Fault),
    NeedsInput,
    Interrupted,
    StartOfHistory,
}

/// One stay of a thread at a place. A step forward ends where a new one starts, and a step back at
/// the start of the latest.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Visit {
    Line {
        line: SourceLine,
        frame: u32,
        inlined: Option<usize>,
    },
    Instruction {
        cycle: u64,
    },
}

/// Where the selected thread is to stop.
pub(super) struct Goal<'a> {
    pub addresses: Vec<u32>,
    /// Which visit the thread, now at one of the addresses, is making; `None` if it does not count.
    pub visit: &'a dyn Fn(&Session) -> Option<Visit>,
    pub current: Option<Visit>,
    /// No visit counts in a frame whose address is lower.
    pub floor: u32,
}

impl Goal<'_> {
    pub const NONE: Self = Self {
        addresses: Vec::new(),
        visit: &|_| None,
        current: None,
        floor: 0,
    };
}

/// Whether the selected thread is in a call that lies below the goal's floor.
#[derive(Clone, Copy, PartialEq)]
enum Recursion {
    Outside,
    Inside,
    /// Its stack does not lead back to the floor.
    Lost,
}

/// What a stop at a breakpoint or a watchpoint means.
struct Hit {
    /// [`Event::Arrived`] unless one of the user's points is hit.
    event: Event,
    visit: Option<Visit>,
}

/// Something that happened in the past, which a move back may stop before.
struct Find {
    cycle: u64,
    hit: Hit,
}

impl Session {
    fn watching(&self) -> impl Iterator<Item = &Point> {
        self.points
            .iter()
            .filter(|point| point.watchpoint().is_some())
    }

    fn arm(&mut self, addresses: &[u32]) {
        let own = self
            .points
            .iter()
            .filter(|point| point.enabled)
            .flat_map(Point::addresses);
        self.set_breakpoints(own.copied().collect(), addresses);
        let watchpoints = self.points.iter().filter_map(Point::watchpoint).cloned();
        self.simulator.set_watchpoints(watchpoints.collect());
    }

    /// One step after another asks for the same ones, which may be every line of the program.
    fn set_breakpoints(&mut self, own: Vec<u32>, goal: &[u32]) {
        if self.armed[0] != own || self.armed[1] != goal {
            self.simulator
                .set_breakpoints(own.iter().chain(goal).copied());
            self.armed = [own, goal.to_vec()];
        }
    }

    fn disarm(&mut self) {
        self.set_breakpoints(Vec::new(), &[]);
        self.simulator.set_watchpoints(Vec::new());
    }

    /// A recursive call passes the goal's addresses over and over. Once the thread is seen in one, only
    /// the address at which it comes back needs a breakpoint.
    fn follow_recursion(&mut self, goal: &Goal, state: &mut Recursion) {
        let mut frames = self.program.frames(&self.simulator, self.thread).peekable();
        let is_below = frames
            .peek()
            .is_some_and(|frame| frame.address < goal.floor);
        let caller = (is_below && *state == Recursion::Outside).then(|| {
            frames
                .take(MAX_FRAMES)
                .find(|frame| frame.address >= goal.floor)
        });
        match caller {
            Some(Some(caller)) => {
                self.arm(&[Way::Forward.out_of_call(caller.site)]);
                *state = Recursion::Inside;
            }
            Some(None) => *state = Recursion::Lost,
            None if !is_below && *state == Recursion::Inside => {
                self.arm(&goal.addresses);
                *state = Recursion::Outside;
            }
            None => {}
        }
    }

    /// Runs up to `limit`, showing each stop at a breakpoint or a watchpoint to `stopped`, until that
    /// gives an event.
    fn run(
        &mut self,
        limit: u64,
        goal: &Goal,
        observer: Observer,
        mut stopped: impl FnMut(&Self, &Stop) -> Option<Event>,
    ) -> Event {
        let mut slice_started = Instant::now();
        let mut slice_end = self.simulator.cycle().saturating_add(self.slice);
        let mut recursion = Recursion::Outside;
        loop {
            match self.history.run(&mut self.simulator, limit.min(slice_end)) {
                Stop::Exited(status) => return Event::Exited(status),
                Stop::Fault(fault) => return Event::Fault(fault),
                Stop::NeedsInput => return Event::NeedsInput,
                Stop::Limit if self.simulator.cycle() >= limit => return Event::Arrived,
                Stop::Limit => {
                    let quick = slice_started.elapsed() < SLICE_TIME;
                    self.slice = if quick {
                        self.slice.saturating_mul(2)
                    } else {
                        self.slice / 4
                    }
                    .clamp(FIRST_SLICE, LONGEST_SLICE);
                    if !observer(self) {
                        return Event::Interrupted;
                    }
                    (slice_started, slice_end) = (
                        Instant::now(),
                        self.simulator.cycle().saturating_add(self.slice),
                    );
                }
                stop => {
                    if let Some(event) = stopped(self, &stop) {
                        return event;
                    } else if slice_started.elapsed() > SLICE_TIME {
                        slice_end = self.simulator.cycle() + 1;
                    }
                    if goal.floor > 0
                        && matches!(stop, Stop::Breakpoint { thread, .. } if thread == self.thread)
                    {
                        self.follow_recursion(goal, &mut recursion);
                    }
                }
            }
        }
    }

    /// A condition that cannot be evaluated stops the run, as in gdb.
    fn wants(&self, point: &Point, thread: usize) -> bool {
        point.enabled
            && point.condition.as_ref().is_none_or(|(_, condition)| {
                self.scope_of_place(thread, &point.place).holds(condition) != Ok(false)
            })
    }

    fn hit(&self, stop: &Stop, goal: &Goal) -> Option<Hit> {
        match *stop {
            Stop::Breakpoint { thread, address } => {
                let point = self.points.iter().find(|point| {
                    point.addresses().contains(&address) && self.wants(point, thread)
                });
                let own = point.map(|point| Event::Breakpoint {
                    number: point.number,
                    thread,
                });
                let aimed_at =
                    thread == self.thread && goal.addresses.binary_search(&address).is_ok();
                let visit = aimed_at.then(|| (goal.visit)(self)).flatten();
                own.or(visit.map(|_| Event::Arrived))
                    .map(|event| Hit { event, visit })
            }
            Stop::Watchpoint { writer, .. } => {
                let touched = self.simulator.touched_watchpoints().iter();
                let point = touched
                    .filter_map(|&index| self.watching().nth(index))
                    .find(|point| self.wants(point, writer.thread))?;
                Some(Hit {
                    event: Event::Written {
                        number: point.number,
                        writer,
                        after: String::new(),
                    },
                    visit: None,
                })
            }
            _ => None,
        }
    }

    /// Reaches a cycle, earlier or later, whatever the points.
    pub(crate) fn go_to(&mut self, cycle: u64, observer: Observer) -> Event {
        self.disarm();
        let now = self.simulator.cycle();
        if cycle <= now || self.history.nearest(cycle) > now {
            self.history.restore(&mut self.simulator, cycle);
        }
        // One step back is seldom the last, so a long replay leaves a snapshot shortly before its end.
        if cycle < now && cycle.saturating_sub(self.simulator.cycle()) > 2 * RUN_UP {
            match self.run(cycle - RUN_UP, &Goal::NONE, observer, |_, _| None) {
                Event::Arrived => self.history.save(&mut self.simulator),
                event => return event,
            }
        }
        match self.run(cycle, &Goal::NONE, observer, |_, _| None) {
            _ if cycle < self.history.start() => Event::StartOfHistory,
            event => event,
        }
    }

    /// Runs until `limit`, the goal or one of the user's points.
    pub(super) fn forward(&mut self, limit: u64, goal: &Goal, observer: Observer) -> Event {
        self.arm(&goal.addresses);
        let leaving = (
            self.thread,
            self.simulator.issued(self.thread),
            self.simulator.pc(self.thread),
        );
        self.run(limit, goal, observer, |this, stop| match *stop {
            Stop::Breakpoint { thread, address }
                if (thread, this.simulator.issued(thread), address) == leaving =>
            {
                None
            }
            _ => this
                .hit(stop, goal)
                .filter(|hit| hit.event != Event::Arrived || hit.visit != goal.current)
                .map(|hit| hit.event),
        })
    }

    /// Goes back to the goal or to the latest of the user's points, searching ever longer stretches.
    pub(super) fn backward(&mut self, goal: &Goal, observer: Observer) -> Event {
        let origin = self.simulator.cycle();
        let (mut end, mut window, mut best) = (origin, FIRST_WINDOW, None::<Find>);
        while end > self.history.start() {
            let mut start = end.saturating_sub(window).max(self.history.start());
            // No stretch goes past a snapshot, so none is replayed twice.
            start = start.max(self.history.nearest(end - 1));
            let Some((latest, is_whole)) = self.search(start..end, goal, observer) else {
                self.go_to(end, &mut |_| true);
                return Event::Interrupted;
            };
            match (latest, &best) {
                (None, _) => {}
                (Some(earlier), Some(later)) if !earlier.continues_into(later) => break,
                (Some(find), _) => best = Some(find),
            }
            if best.is_some() && is_whole {
                break;
            }
            (end, window) = (
                start,
                FIRST_WINDOW.max((origin - start).saturating_mul(GROWTH)),
            );
        }
        let Some(Find { cycle, mut hit }) = best else {
            self.go_to(self.history.start(), &mut |_| true);
            return Event::StartOfHistory;
        };
        if let Event::Written { number, after, .. } = &mut hit.event {
            self.go_to(cycle + 1, &mut |_| true);
            *after = self.watched_text(*number);
        }
        self.go_to(cycle, &mut |_| true);
        hit.event
    }

    /// The last find in some cycles, and whether it is known not to start before them. `None` if
    /// the search is interrupted.
    fn search(
        &mut self,
        cycles: std::ops::Range<u64>,
        goal: &Goal,
        observer: Observer,
    ) -> Option<(Option<Find>, bool)> {
        if self.go_to(cycles.start, observer) == Event::Interrupted || !observer(self) {
            return None;
        }
        self.arm(&goal.addresses);
        let (mut latest, mut is_whole) = (None::<Find>, false);
        let mut note = |this: &Self, stop: &Stop| {
            let cycle = if let Stop::Watchpoint { writer, .. } = stop {
                writer.cycle
            } else {
                this.simulator.cycle()
            };
            let find = Find {
                cycle,
                hit: this.hit(stop, goal)?,
            };
            if !latest
                .as_ref()
                .is_some_and(|earlier| earlier.continues_into(&find))
            {
                is_whole = latest.is_some()
                    || !matches!(
                        find.hit,
                        Hit {
                            event: Event::Arrived,
                            visit: Some(Visit::Line { .. })
                        }
                    );
                latest = Some(find);
            }
            None
        };
        let event = self.run(cycles.end, goal, observer, &mut note);
        (event != Event::Interrupted).then_some((latest, is_whole))
    }
}

impl Find {
    fn continues_into(&self, later: &Find) -> bool {
        later.hit.event == Event::Arrived && self.hit.visit == later.hit.visit
    }
}
