//! A program being debugged.
//!
//! A moment of the run is a cycle: the state before anything issues in it. `history` reaches any
//! earlier one by replay, and `motion` builds every way of moving on one idea: run to the next of
//! some breakpoints, or find the last of them before now. `steps` and `lines` say which breakpoints
//! make a step, `points` holds the user's own, and `places` finds their addresses.

mod history;
mod lines;
mod motion;
mod places;
mod points;
mod steps;

pub(crate) use motion::{Event, Way};
pub(crate) use points::{Point, Trigger};
pub(crate) use steps::Step;

use crate::program::{Frame, Program};
use crate::value::{Number, Scope, Value};
use connex_sim::{Simulator, Status};
use history::History;

/// Is called every few milliseconds of a long move, with the session as it then is. Returning
/// `false` interrupts the move.
pub type Observer<'a> = &'a mut dyn FnMut(&Session) -> bool;

/// A simulator that can go back, with the user's points and the selected thread and frame.
///
/// ```
/// use connex_asm::{Linker, Role, assemble};
/// use connex_debugger::{Program, Session};
/// use connex_sim::Simulator;
/// use std::sync::Arc;
///
/// let machine = Arc::new(connex_md::load("connex", &[])?);
/// let mut linker = Linker::new(&machine);
/// let source = "vload R1,5\nvload R1,6\nremTh";
/// linker.add("a.s", assemble(&machine, "a.s", source, &Default::default())?.object, Role::Program);
/// let executable = linker.link()?;
/// let simulator = Simulator::new(machine.clone(), &executable, Default::default())?;
///
/// let mut session = Session::new(Program::new(executable, machine), simulator);
/// let mut ask = |command| session.execute(command, &mut |_| true);
/// ask("continue")?;
/// ask("watch $R1")?;
/// ask("reverse-continue")?;
/// assert_eq!(ask("print $R1")?, "$R1 = 5");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Session {
    pub(crate) program: Program,
    pub(crate) simulator: Simulator,
    history: History,
    pub(crate) points: Vec<Point>,
    points_made: u32,
    /// The simulator's breakpoints: those of the points, and those of a goal.
    armed: [Vec<u32>; 2],
    /// The selected thread, and the selected frame of it, counted from the innermost.
    pub(crate) thread: usize,
    pub(crate) depth: usize,
    /// Why the last move ended.
    pub(crate) event: Event,
    /// How many cycles to run between looks at the clock.
    slice: u64,
    /// How many edits have been made.
    pub(crate) edits: u32,
    pub(crate) finished: bool,
}

impl Session {
    /// The simulator's present becomes the start of history.
    pub fn new(program: Program, mut simulator: Simulator) -> Self {
        Self {
            history: History::new(&mut simulator),
            program,
            simulator,
            points: Vec::new(),
            points_made: 0,
            armed: Default::default(),
            thread: 0,
            depth: 0,
            event: Event::Arrived,
            slice: motion::FIRST_SLICE,
            edits: 0,
            finished: false,
        }
    }

    pub fn simulator(&mut self) -> &mut Simulator {
        &mut self.simulator
    }

    pub fn into_parts(self) -> (Program, Simulator) {
        (self.program, self.simulator)
    }

    /// Whether `quit` has been given.
    pub fn is_finished(&self) -> bool {
        self.finished
    }

    /// The fault that the session has stopped at, if it has.
    pub fn fault(&self) -> Option<&connex_sim::Fault> {
        match &self.event {
            Event::Fault(fault) => Some(fault),
            _ => None,
        }
    }

    /// The selected thread's, from the innermost out. A damaged stack may have no end.
    pub(crate) fn frames(&self) -> impl Iterator<Item = Frame> + use<'_> {
        self.program.frames(&self.simulator, self.thread)
    }

    pub(crate) fn scope(&self) -> Scope<'_> {
        Scope::new(&self.program, &self.simulator, self.thread, self.depth)
    }

    pub(crate) fn scope_of(&self, thread: usize) -> Scope<'_> {
        Scope::new(&self.program, &self.simulator, thread, 0)
    }

    /// Of the frames that share the thread's address, how far out the one lies that `place` names.
    fn depth_of_place(&self, thread: usize, place: &str) -> usize {
        let (program, address) = (&self.program, self.simulator.pc(thread));
        let Some(innermost) = program.inlined_at(address) else {
            return 0;
        };
        let (call, _) = program.frame_of_place(address, place);
        let mut calls = program.enclosing(Some(innermost));
        calls.position(|each| each == call).unwrap_or(0)
    }

    fn scope_of_place(&self, thread: usize, place: &str) -> Scope<'_> {
        let depth = self.depth_of_place(thread, place);
        Scope::new(&self.program, &self.simulator, thread, depth)
    }

    pub(crate) fn select_place(&mut self, place: &str) {
        self.depth = self.depth_of_place(self.thread, place);
    }

    pub(crate) fn threads(&self) -> std::ops::Range<usize> {
        0..self.program.machine.threads as usize
    }

    /// What a thread is doing, or waiting for.
    pub(crate) fn activity(&self, thread: usize) -> String {
        match self.simulator.status(thread) {
            _ if self.simulator.exit_status().is_some() => "ended".into(),
            Status::Stopped => "stopped".into(),
            Status::Ready if self.simulator.next_thread() == Some(thread) => "issues now".into(),
            Status::Ready => "waits for an issue slot".into(),
            Status::Busy { until } => format!("busy until {until}"),
            Status::Waiting { event, until } => {
                format!("waits for {} until {until}", crate::trace::awaited(event))
            }
        }
    }

    /// Changes the state. The old future is gone, and the new one always includes this edit.
    pub(crate) fn edit(&mut self, target: &Value, number: Number) -> Result<(), String> {
        if self.simulator.exit_status().is_some() {
            return Err("the program has ended; step back before changing it".into());
        }
        target.store(&self.program, &mut self.simulator, number)?;
        self.history.branch(&mut self.simulator);
        // It may have cut the stack short of the selected frame.
        self.depth = self.frames().skip(1).take(self.depth).count();
        (self.edits, self.event) = (self.edits + 1, Event::Arrived);
        Ok(())
    }

    /// Calls `visit` after each of the last `cycles` cycles, and once before them, and comes back.
    pub(crate) fn review(&mut self, cycles: u64, mut visit: impl FnMut(&Program, &Simulator)) {
        let (now, present) = (self.simulator.cycle(), self.simulator.snapshot());
        self.go_to(now.saturating_sub(cycles), &mut |_| true);
        visit(&self.program, &self.simulator);
        for cycle in self.simulator.cycle() + 1..=now {
            self.history.run(&mut self.simulator, cycle);
            visit(&self.program, &self.simulator);
        }
        self.simulator.restore(&present);
    }
}
