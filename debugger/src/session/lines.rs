//! Steps by source lines. Those of libconnex are always passed over.
//!
//! An inlined call has no return to wait for, so a step over one, or out of one, stops at every row
//! and asks which call that belongs to.

use super::motion::{Goal, Visit};
use super::{Event, Observer, Session, Way};
use crate::program::Frame;
use std::cell::RefCell;

/// How many stops within its own line a step makes before it leaves those rows out.
const PATIENCE: usize = 256;

fn visit_of(frame: &Frame) -> Option<Visit> {
    Some(Visit::Line {
        line: frame.line?,
        frame: frame.address,
        inlined: frame.inlined,
    })
}

impl Session {
    /// To the next line that is reached in any frame.
    pub(super) fn step_into_line(
        &mut self,
        frame: &Frame,
        caller: Option<&Frame>,
        way: Way,
        observer: Observer,
    ) -> Event {
        let visit = |this: &Self| visit_of(&this.scope_of(this.thread).frame);
        let goal = Goal {
            addresses: self.program.line_starts(&self.simulator).to_vec(),
            visit: &visit,
            floor: 0,
            current: if frame.innermost {
                visit(self)
            } else {
                visit_of(frame)
            },
        };
        self.seek_line(goal, frame, caller, way, observer)
    }

    /// A loop that is written on one line would stop at its rows in every round, so going forward
    /// they are left out. Not so where they could start a visit of another call of the function: at
    /// its entry, or if it is its own caller.
    fn seek_line(
        &mut self,
        goal: Goal,
        frame: &Frame,
        caller: Option<&Frame>,
        way: Way,
        observer: Observer,
    ) -> Event {
        let function = self.program.function(frame.site);
        let Some(function) = function.filter(|own| {
            way == Way::Forward && caller.is_none_or(|caller| !own.addresses.contains(&caller.site))
        }) else {
            return self.seek(&goal, way, observer);
        };
        let entry = self.program.body_start(&self.simulator, function);
        let idle = RefCell::new(Vec::new());
        let visit = |this: &Self| {
            let (visit, address) = ((goal.visit)(this)?, this.simulator.pc(this.thread));
            let mut idle = idle.borrow_mut();
            idle.extend((Some(visit) == goal.current && address != entry).then_some(address));
            let cycle = this.simulator.cycle();
            Some(if idle.len() < PATIENCE {
                visit
            } else {
                Visit::Instruction { cycle }
            })
        };
        let mut shorter = Goal {
            visit: &visit,
            ..goal
        };
        loop {
            let (event, idle) = (self.seek(&shorter, way, observer), idle.take());
            if event != Event::Arrived || idle.len() < PATIENCE {
                return event;
            }
            shorter.addresses.retain(|address| !idle.contains(address));
        }
    }

    /// To the next line of `frame`, or of one that called it. Gives the depth of that frame.
    pub(super) fn step_over_line(
        &mut self,
        frame: &Frame,
        caller: Option<&Frame>,
        way: Way,
        observer: Observer,
    ) -> (Event, usize) {
        let calls = self.calls_around(frame.inlined, caller);
        let visit = |this: &Self| {
            let (_, found) = this.frame_among(&calls);
            visit_of(&found).filter(|_| found.address >= frame.address)
        };
        let goal = Goal {
            addresses: self.line_starts_around(frame, caller),
            visit: &visit,
            current: visit_of(frame),
            floor: frame.address,
        };
        let event = self.seek_line(goal, frame, caller, way, observer);
        (event, self.frame_among(&calls).0)
    }

    /// To the first code after, or the last before, the inlined call that `frame` stands for.
    pub(super) fn leave_inlined(
        &mut self,
        frame: &Frame,
        caller: Option<&Frame>,
        way: Way,
        observer: Observer,
    ) -> (Event, usize) {
        let (program, mut addresses) = (&self.program, self.line_starts_around(frame, None));
        let function = program.function(frame.site).map(|it| it.addresses.clone());
        addresses.retain(|&address| {
            let mut calls = program.enclosing(program.inlined_at(address));
            function.as_ref().is_some_and(|own| own.contains(&address))
                && calls.all(|call| call != frame.inlined)
        });
        // The inlined code may be the first or the last of its function.
        addresses.extend(caller.map(|caller| way.out_of_call(caller.site)));
        let parent = frame.inlined.and_then(|call| program.inlined[call].parent);
        let calls = self.calls_around(parent, caller);
        (
            self.reach(addresses, frame.address, way, observer),
            self.frame_among(&calls).0,
        )
    }

    /// Whether the thread is about to enter the call that the selected `frame` has had inlined.
    pub(super) fn is_at_inlined_call(&self, frame: &Frame) -> bool {
        let inner = self.depth.checked_sub(1).filter(|_| frame.innermost);
        let inner = inner.and_then(|depth| self.frames().nth(depth)?.inlined);
        inner.is_some_and(|call| self.program.inlined[call].entry() == frame.site)
    }

    /// The inlined calls that a step may end in: `call`, those around it, and those around the caller's.
    fn calls_around(&self, call: Option<usize>, caller: Option<&Frame>) -> Vec<Option<usize>> {
        let outer = self
            .program
            .enclosing(caller.and_then(|caller| caller.inlined));
        self.program.enclosing(call).chain(outer).collect()
    }

    /// The innermost frame that stands for one of `calls`, with its depth.
    fn frame_among(&self, calls: &[Option<usize>]) -> (usize, Frame) {
        let mut frames = self.frames().enumerate();
        let found = frames.find(|(_, frame)| calls.contains(&frame.inlined));
        found.expect("a function's own frame follows its inlined calls'")
    }

    /// The starts of lines in the functions of two frames. From libconnex, any of the user's may be next.
    fn line_starts_around(&self, frame: &Frame, caller: Option<&Frame>) -> Vec<u32> {
        let (program, all) = (&self.program, self.program.line_starts(&self.simulator));
        let within = |frame: &Frame| {
            let function = program
                .function(frame.site)
                .filter(|_| !program.in_library(frame.site))?;
            let place = |address| all.partition_point(|&start| start < address);
            Some(&all[place(function.addresses.start)..place(function.addresses.end)])
        };
        let parts: Option<Vec<_>> = [frame].into_iter().chain(caller).map(within).collect();
        let mut starts = parts.map_or_else(|| all.to_vec(), |parts| parts.concat());
        starts.sort_unstable();
        starts
    }
}
