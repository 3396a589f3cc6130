//! Issuing one instruction outside the engines, and telling the watches, profile and timeline of it.

use connex_isa::{Decoded, DeviceKind};

use crate::devices::Trap;
use crate::engine::step::Flow;
use crate::fault::{Cause, Fault};
use crate::observe::watch::Writer;
use crate::reference::{Change, Execution};
use crate::{Simulator, Stop};

/// An instruction that has issued, with all that it did.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Issue {
    pub cycle: u64,
    pub thread: usize,
    pub address: u32,
    pub decoded: Decoded,
    pub changes: Vec<Change>,
}

impl Simulator {
    /// Issues the instruction that bailed at `op`, if all that it does is start a transfer. That is
    /// too frequent to leave to the reference.
    pub(super) fn start_transfer(&mut self, index: usize, cycle: u64, op: usize) -> bool {
        let (thread, system) = (&mut self.threads[index], &mut self.system);
        let queued = system.devices.transfers.queue.len();
        let Some((address, command)) = self.code.lone_store(op, thread) else {
            return false;
        };
        let Some((DeviceKind::Transfer { .. }, offset)) = system.device_at(address) else {
            return false;
        };
        if offset % 4 != 0
            || self.watches.is_watching()
            || (system.write_transfer_register(offset, command, thread, cycle)).is_err()
        {
            return false;
        }
        system.touched = Default::default();
        let counting = self.is_counting(cycle);
        let (mut runner, threads, clock) = self.runner();
        runner.code.site_of(op).bails = true;
        let (thread, ending) = (&mut threads[index], (op, Flow::Next));
        match counting {
            true => runner.issue::<true>(thread, clock, ending, cycle, thread.inactive),
            false => runner.issue::<false>(thread, clock, ending, cycle, thread.inactive),
        }
        self.claim_issued(queued);
        true
    }

    /// Issues a thread's next instruction through the reference.
    pub(super) fn issue(&mut self, index: usize, cycle: u64) -> Result<Issue, Stop> {
        let (address, before) = (self.threads[index].pc, self.threads[index].inactive);
        let watched = self.watches.is_watching().then(|| self.watched_values());
        let mut changes = std::mem::take(&mut self.spare_changes);
        changes.clear();
        self.system.written.clear();
        self.system.touched = Default::default();
        self.bailed = None;
        let decoded = self
            .execute(index, cycle, &mut changes)
            .map_err(|trap| match trap {
                Trap::Fault(cause) => Stop::Fault(Fault {
                    cause,
                    thread: index,
                    cycle,
                    address,
                }),
                Trap::NeedsInput => Stop::NeedsInput,
            })?;
        self.threads[index].issued += 1;
        self.threads[index].at_entry = true;
        self.clock.issue(index, cycle);
        if self.is_counting(cycle) {
            self.count(index, address, decoded, before, &changes);
        }
        if let Some(watched) = watched {
            let writer = Writer {
                thread: index,
                address,
                cycle,
                by_transfer: false,
            };
            for bytes in self.system.written.drain(..) {
                self.watches.main_written(bytes, writer);
            }
            self.watches.instruction_issued(&changes, writer);
            self.compare_watched(&watched, writer);
        }
        Ok(Issue {
            cycle,
            thread: index,
            address,
            decoded,
            changes,
        })
    }

    fn execute(
        &mut self,
        index: usize,
        cycle: u64,
        changes: &mut Vec<Change>,
    ) -> Result<Decoded, Trap> {
        let thread = &mut self.threads[index];
        let word = self.system.memory.instruction(thread.pc)?;
        let decoded = self.decodings.decode(&self.machine, word, thread.pc);
        let decoded = decoded.ok_or(Cause::IllegalInstruction { word })?;
        let mut execution = Execution {
            machine: &self.machine,
            layout: &self.layout,
            system: &mut self.system,
            thread,
            cycle,
            word,
            loaded: None,
        };
        execution.run(decoded, changes)?;
        Ok(*decoded)
    }

    /// Adds the instruction that the reference has just issued to the profile and timeline.
    fn count(
        &mut self,
        index: usize,
        address: u32,
        decoded: Decoded,
        before: u32,
        changes: &[Change],
    ) {
        let (thread, cycle) = (&self.threads[index], self.clock.next - 1);
        if let Some(profiler) = &mut self.profiler {
            let row = profiler.row(&self.machine, address, Some(decoded));
            let taken = changes
                .iter()
                .any(|change| matches!(change, Change::Jump(_)));
            profiler.count(row, [before, thread.inactive], taken);
            profiler.issue(row, thread, cycle);
        }
        if let Some(timeline) = self.timeline.as_mut().filter(|_| !thread.is_running()) {
            timeline.stop(index, cycle + 1);
        }
        self.note_wait();
    }

    /// Adds the wait of the thread that issued last to the timeline.
    pub(super) fn note_wait(&mut self) {
        if let Some(timeline) = &mut self.timeline {
            let (index, thread) = (self.clock.last, &self.threads[self.clock.last]);
            timeline.add_wait(
                index,
                thread.held_by,
                self.clock.next..thread.held_until,
                thread.pc,
            );
        }
    }
}
