//! Breakpoints, watchpoints and the record of writes.
//!
//! None of them costs the engines anything: each makes the instructions that concern it bail, and
//! the scheduler looks at what the reference did.

use std::collections::BTreeSet;
use std::ops::Range;

use connex_isa::{Decoded, Machine};

use crate::Simulator;
use crate::devices::Transfer;
use crate::fault::Access;
use crate::reference::{Change, Part};
use crate::state::location::Location;
use crate::state::overlap;
use crate::state::thread::Home;

/// Something whose change stops a run. `cell: None` means any cell.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Watchpoint {
    /// Any write to these bytes, even of the value that they hold.
    Main(Range<u32>),
    /// Any write to these lines.
    Local {
        lines: Range<u32>,
        cell: Option<usize>,
    },
    /// A change of value.
    Register {
        thread: usize,
        location: Location,
        cell: Option<usize>,
    },
}

/// Who made a write.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Writer {
    pub thread: usize,
    /// The instruction that wrote, called the host, or started the transfer.
    pub address: u32,
    /// The cycle in which that instruction issued or, for a transfer, in which the data moved.
    pub cycle: u64,
    pub by_transfer: bool,
}

/// Bytes of main memory that the program wrote.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Write {
    pub bytes: Range<u32>,
    pub writer: Writer,
}

#[derive(Default)]
pub(crate) struct Watches {
    pub breakpoints: BTreeSet<u32>,
    watchpoints: Vec<Watchpoint>,
    writes: Option<Vec<Write>>,
    /// The first watchpoint that has been touched since the run last stopped.
    pub hit: Option<(usize, Writer)>,
    /// It and the others that were touched with it.
    touched: Vec<usize>,
}

impl Watches {
    /// Whether the instruction must go to the reference.
    pub fn stop_at(&self, machine: &Machine, address: u32, decoded: &Decoded) -> bool {
        let writes =
            |(_, _, location, _)| Part::both(machine, decoded).any(|part| part.writes(location));
        self.breakpoints.contains(&address) || self.registers().any(writes)
    }

    pub fn is_watching(&self) -> bool {
        !self.watchpoints.is_empty() || self.writes.is_some()
    }

    pub fn is_recording(&self) -> bool {
        self.writes.is_some()
    }

    fn registers(&self) -> impl Iterator<Item = (usize, usize, Location, Option<usize>)> {
        let all = self.watchpoints.iter().enumerate();
        all.filter_map(|(index, watchpoint)| match *watchpoint {
            Watchpoint::Register {
                thread,
                location,
                cell,
            } => Some((index, thread, location, cell)),
            _ => None,
        })
    }

    fn touch(&mut self, writer: Writer, test: impl Fn(&Watchpoint) -> bool) {
        for index in 0..self.watchpoints.len() {
            if test(&self.watchpoints[index]) {
                self.note(index, writer);
            }
        }
    }

    fn note(&mut self, index: usize, writer: Writer) {
        if self.hit.is_none() {
            self.hit = Some((index, writer));
            self.touched.clear();
        }
        if !self.touched.contains(&index) {
            self.touched.push(index);
        }
    }

    pub fn main_written(&mut self, bytes: Range<u32>, writer: Writer) {
        self.touch(writer, |watchpoint| {
            matches!(watchpoint, Watchpoint::Main(watched) if overlap(watched, &bytes))
        });
        if let Some(writes) = &mut self.writes {
            writes.push(Write { bytes, writer });
        }
    }

    pub fn instruction_issued(&mut self, changes: &[Change], writer: Writer) {
        for change in changes {
            let Change::Local(writes) = change else {
                continue;
            };
            self.touch(writer, |watchpoint| match watchpoint {
                Watchpoint::Local { lines, cell } => writes.iter().any(|(line, written, _)| {
                    lines.contains(line) && cell.is_none_or(|cell| cell == *written)
                }),
                _ => false,
            });
        }
    }

    pub fn transfer_ended(&mut self, transfer: &Transfer) {
        let writer = Writer {
            thread: transfer.thread,
            address: transfer.started_by,
            cycle: transfer.ends,
            by_transfer: true,
        };
        if transfer.to_main {
            return transfer
                .main_ranges()
                .for_each(|bytes| self.main_written(bytes, writer));
        }
        self.touch(writer, |watchpoint| {
            matches!(watchpoint, Watchpoint::Local { lines, .. } if overlap(lines, &transfer.lines))
        });
    }
}

impl Simulator {
    /// Replaces the breakpoints. A run stops before an instruction at one of them issues, with
    /// [`Stop::Breakpoint`](crate::Stop::Breakpoint), and the next run lets it issue.
    pub fn set_breakpoints(&mut self, addresses: impl IntoIterator<Item = u32>) {
        let new = addresses.into_iter().collect();
        let old = std::mem::replace(&mut self.watches.breakpoints, new);
        let mut changed = old.symmetric_difference(&self.watches.breakpoints);
        if changed.any(|&address| self.code.site_at(address).is_some()) {
            self.forget_code();
        }
    }

    /// Replaces the watchpoints. A run stops just after one is touched, with
    /// [`Stop::Watchpoint`](crate::Stop::Watchpoint).
    pub fn set_watchpoints(&mut self, watchpoints: Vec<Watchpoint>) {
        let old: Vec<_> = self.watches.registers().collect();
        self.watches.watchpoints = watchpoints;
        if !self.watches.registers().eq(old) {
            self.forget_code();
        }
        self.apply_watches();
    }

    /// After a [`Stop::Watchpoint`](crate::Stop::Watchpoint), the places of all that the write touched.
    pub fn touched_watchpoints(&self) -> &[usize] {
        &self.watches.touched
    }

    /// Starts or stops recording every write to main memory. Stores are slow meanwhile.
    pub fn record_writes(&mut self, record: bool) {
        self.watches.writes = record.then(Vec::new);
        self.apply_watches();
    }

    /// The writes that were recorded since the last call, in order.
    pub fn take_writes(&mut self) -> Vec<Write> {
        self.watches
            .writes
            .as_mut()
            .map(std::mem::take)
            .unwrap_or_default()
    }

    /// Closes what is watched, and what transfers hold, to the engines.
    pub(crate) fn apply_watches(&mut self) {
        let (system, watches) = (&mut self.system, &self.watches);
        let mut main = Vec::from_iter(watches.writes.as_ref().map(|_| 0..usize::MAX));
        system.local.release_all();
        for transfer in &system.devices.transfers.queue {
            transfer.hold(&mut system.local, 1);
        }
        for watchpoint in &watches.watchpoints {
            match watchpoint {
                Watchpoint::Main(bytes) => main.push(bytes.start as usize..bytes.end as usize),
                Watchpoint::Local { lines, .. } => {
                    system.local.hold(lines.clone(), Access::Load, 1)
                }
                Watchpoint::Register { .. } => {}
            }
        }
        system.memory.set_watched(main);
    }

    /// The values under the register watchpoints, with the watchpoints' places.
    pub(crate) fn watched_values(&self) -> Vec<(usize, Vec<u32>)> {
        let values = self
            .watches
            .registers()
            .filter_map(|(index, thread, location, cell)| {
                let (thread, home) = (self.threads.get(thread)?, location.home(&self.layout));
                let cells = match home {
                    Home::Slot(_) => 1,
                    Home::Line(_) => self.layout.cells,
                };
                let watched =
                    (0..cells).filter(|&each| cells == 1 || cell.is_none_or(|cell| cell == each));
                Some((index, watched.map(|cell| thread.read(home, cell)).collect()))
            });
        values.collect()
    }

    /// Notes a hit if a watched register no longer holds what it did `before`.
    pub(crate) fn compare_watched(&mut self, before: &[(usize, Vec<u32>)], writer: Writer) {
        let now = self.watched_values();
        for (before, _) in before
            .iter()
            .zip(&now)
            .filter(|(before, now)| before != now)
        {
            self.watches.note(before.0, writer);
        }
    }
}
