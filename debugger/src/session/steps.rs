//! The steps that a user takes, each as a goal that serves in both directions.

use super::motion::{Goal, Visit};
use super::{Event, Observer, Session, Way};
use crate::program::Frame;
use connex_isa::INSTRUCTION_BYTES;
use connex_sim::Status;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Step {
    Cycle,
    Instruction,
    /// An instruction, or a whole call.
    OverInstruction,
    Line,
    /// A line, with the calls that it makes.
    OverLine,
    Out,
    Continue,
}

impl Session {
    /// Takes `count` steps, unless something stops it sooner.
    pub(crate) fn step(
        &mut self,
        step: Step,
        way: Way,
        count: u64,
        observer: Observer,
    ) -> Result<(), String> {
        let (event, depth) = match step {
            Step::Cycle => (self.step_cycles(way, count, observer), 0),
            _ => self.repeat(step, way, count, observer)?,
        };
        let arrived_on = (event == Event::Arrived).then_some(self.thread);
        self.settle(event);
        if arrived_on == Some(self.thread) {
            self.depth = depth;
        }
        Ok(())
    }

    fn step_cycles(&mut self, way: Way, count: u64, observer: Observer) -> Event {
        let now = self.simulator.cycle();
        match (way, now.checked_sub(count)) {
            (Way::Forward, _) => self.forward(now.saturating_add(count), &Goal::NONE, observer),
            (Way::Back, Some(cycle)) => self.go_to(cycle, observer),
            (Way::Back, None) => self.go_to_start(),
        }
    }

    /// Gives what the last of the steps does.
    fn repeat(
        &mut self,
        step: Step,
        way: Way,
        count: u64,
        observer: Observer,
    ) -> Result<(Event, usize), String> {
        let mut event = Event::Arrived;
        for done in 0..count {
            if done > 0 && !observer(self) {
                return Ok((Event::Interrupted, 0));
            }
            (event, self.depth) = self.one_step(step, way, observer)?;
            match event {
                Event::Arrived => {}
                Event::Breakpoint { .. } | Event::Written { .. } if step == Step::Continue => {}
                _ => break,
            }
        }
        Ok((event, self.depth))
    }

    pub(crate) fn go_to_start(&mut self) -> Event {
        self.go_to(self.history.start(), &mut |_| true);
        Event::StartOfHistory
    }

    /// Ends a move: selects the thread that the event is about.
    pub(crate) fn settle(&mut self, event: Event) {
        self.depth = 0;
        self.thread = match &event {
            Event::Breakpoint { thread, .. } => *thread,
            Event::Written { writer, .. } => writer.thread,
            Event::Fault(fault) => fault.thread,
            _ if self.simulator.status(self.thread) == Status::Stopped => {
                self.simulator.next_thread().unwrap_or(self.thread)
            }
            _ => self.thread,
        };
        if let Event::Breakpoint { number, .. } = event
            && let Some(point) = self.point(number)
        {
            self.depth = self.depth_of_place(self.thread, &point.place);
        }
        self.event = event;
    }

    /// Why the step ended, and which frame to select: a step over inlined code stays in its own.
    fn one_step(
        &mut self,
        step: Step,
        way: Way,
        observer: Observer,
    ) -> Result<(Event, usize), String> {
        let mut frames = self
            .program
            .frames(&self.simulator, self.thread)
            .skip(self.depth)
            .peekable();
        let frame = frames.peek().expect("the selected frame exists").clone();
        // Frames of inlined calls come before that of the function which holds them.
        let caller = frames.skip_while(|frame| frame.inlined.is_some()).nth(1);
        let caller = caller.as_ref();
        let in_function = self.program.function(frame.site).is_some();
        let ended = self.simulator.exit_status().is_some();
        let event = match step {
            Step::Continue | Step::Cycle => self.seek(&Goal::NONE, way, observer),
            Step::Out if frame.inlined.is_some() => {
                return Ok(self.leave_inlined(&frame, caller, way, observer));
            }
            Step::Out => self.leave(
                &frame,
                caller.ok_or("this is the outermost frame")?,
                way,
                observer,
            ),
            Step::OverLine if in_function && !ended => {
                return Ok(self.step_over_line(&frame, caller, way, observer));
            }
            Step::Line if way == Way::Forward && self.is_at_inlined_call(&frame) => {
                return Ok((Event::Arrived, self.depth - 1));
            }
            Step::Line | Step::OverLine
                if frame.line.is_some()
                    && (step == Step::Line || ended || self.program.in_library(frame.site)) =>
            {
                self.step_into_line(&frame, caller, way, observer)
            }
            Step::Line | Step::Instruction => self.step_instruction(way, observer)?,
            Step::OverLine | Step::OverInstruction => self.step_over_call(&frame, way, observer)?,
        };
        Ok((event, 0))
    }

    pub(super) fn seek(&mut self, goal: &Goal, way: Way, observer: Observer) -> Event {
        match way {
            Way::Forward => self.forward(u64::MAX, goal, observer),
            Way::Back => self.backward(goal, observer),
        }
    }

    /// Goes to the next or the last time that the selected thread is at one of `addresses`, with a
    /// frame address of at least `floor`.
    pub(crate) fn reach(
        &mut self,
        mut addresses: Vec<u32>,
        floor: u32,
        way: Way,
        observer: Observer,
    ) -> Event {
        addresses.sort_unstable();
        let visit = |this: &Self| {
            (this.scope_of(this.thread).frame.address >= floor).then(|| Visit::Instruction {
                cycle: this.simulator.cycle(),
            })
        };
        self.seek(
            &Goal {
                addresses,
                visit: &visit,
                current: None,
                floor: 0,
            },
            way,
            observer,
        )
    }

    /// Goes to just after, or just before, the call that made `frame`.
    fn leave(&mut self, frame: &Frame, caller: &Frame, way: Way, observer: Observer) -> Event {
        let address = way.out_of_call(caller.site);
        self.reach(
            vec![address],
            caller.address.max(frame.address),
            way,
            observer,
        )
    }

    fn step_over_call(
        &mut self,
        frame: &Frame,
        way: Way,
        observer: Observer,
    ) -> Result<Event, String> {
        let call = match way {
            Way::Forward => frame.site,
            Way::Back => frame.site.wrapping_sub(INSTRUCTION_BYTES),
        };
        let link = self.simulator.word(
            self.thread,
            connex_sim::Location::Register(self.program.machine.convention.link),
        );
        if self.program.is_call(&self.simulator, call)
            && (way == Way::Forward || link == Some(frame.site))
        {
            return Ok(self.reach(vec![way.out_of_call(call)], frame.address, way, observer));
        }
        self.step_instruction(way, observer)
    }

    /// Ends in the cycle in which the thread's next, or previous, instruction issues.
    fn step_instruction(&mut self, way: Way, observer: Observer) -> Result<Event, String> {
        let (thread, issued) = (self.thread, self.simulator.issued(self.thread));
        if way == Way::Back {
            return Ok(if issued == 0 {
                self.go_to_start()
            } else {
                self.before_issue(issued, observer)
            });
        } else if self.simulator.status(thread) == Status::Stopped
            && self.simulator.exit_status().is_none()
        {
            return Err(format!(
                "thread {thread} is stopped; choose another with `thread N`"
            ));
        }
        loop {
            let event = self.forward(self.simulator.cycle() + 1, &Goal::NONE, observer);
            let status = self.simulator.status(thread);
            let is_next = status == Status::Ready && self.simulator.next_thread() == Some(thread);
            if event != Event::Arrived
                || status == Status::Stopped
                || is_next && self.simulator.issued(thread) > issued
            {
                return Ok(event);
            }
        }
    }

    /// Finds, by doubling and halving, the last cycle in which the thread had issued fewer than `count`.
    fn before_issue(&mut self, count: u64, observer: Observer) -> Event {
        let (mut low, mut high, mut stride) = (None, self.simulator.cycle(), 16u64);
        while low.is_none_or(|low| high - low > 1) {
            let probe = low.map_or(
                high.saturating_sub(stride).max(self.history.start()),
                |low: u64| low.midpoint(high),
            );
            if self.go_to(probe, observer) == Event::Interrupted {
                return Event::Interrupted;
            } else if self.simulator.issued(self.thread) < count {
                low = Some(probe);
            } else if probe == self.history.start() {
                return Event::StartOfHistory;
            } else {
                (high, stride) = (probe, stride.saturating_mul(16));
            }
        }
        self.go_to(high - 1, &mut |_| true)
    }
}
