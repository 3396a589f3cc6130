//! The transfer engine, which moves lines between main memory and local memory.
//!
//! Transfers run one at a time and in order, so a transfer's end is known when it starts. All its
//! data moves at that end.

use std::collections::VecDeque;
use std::ops::Range;

use crate::fault::{Access, Cause};
use crate::state::lines::Lines;
use crate::state::local::{LINE_STEP, Local};
use crate::state::memory::Memory;

/// The offset of the register that starts a transfer, and the bit in it that gives the direction.
const START: u32 = 16;
const TO_MAIN: u32 = 0x4000_0000;

/// A transfer that a thread has started.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Transfer {
    pub thread: usize,
    /// The address of the instruction that started it.
    pub started_by: u32,
    pub to_main: bool,
    pub main_address: u32,
    /// In bytes, with defaults filled in.
    pub cell_stride: u32,
    pub line_stride: i64,
    pub lines: Range<u32>,
    pub cells: u32,
    /// The cycles in which it was started, gets the bus, and delivers its data.
    pub started: u64,
    pub begins: u64,
    pub ends: u64,
}

impl Transfer {
    /// What it does to main memory and to local memory.
    pub(crate) fn accesses(&self) -> (Access, Access) {
        match self.to_main {
            true => (Access::Store, Access::Load),
            false => (Access::Load, Access::Store),
        }
    }

    /// Adds `change`, 1 or -1, to its hold on its lines.
    pub(crate) fn hold(&self, local: &mut Local, change: i32) {
        local.hold(self.lines.clone(), self.accesses().1, change);
    }

    /// Whether its bytes in main memory follow each other without a gap.
    fn is_packed(&self) -> bool {
        self.cell_stride == 2 && self.line_stride == 2 * i64::from(self.cells)
    }

    /// Ranges of main memory that cover it, with no gaps but those between cells.
    pub(crate) fn spans(&self) -> impl Iterator<Item = Range<usize>> + use<> {
        let together = if self.is_packed() {
            self.lines.len().max(1)
        } else {
            1
        };
        let span = together * self.line_span();
        let starts = self.line_addresses().step_by(together);
        starts.map(move |start| start as usize..start as usize + span)
    }

    /// The main address of each line's first cell.
    fn line_addresses(&self) -> impl Iterator<Item = u32> + use<> {
        let (first, stride) = (i64::from(self.main_address), self.line_stride);
        (0..self.lines.len() as i64).map(move |line| (first + line * stride) as u32)
    }

    /// From a line's first byte to its last.
    fn line_span(&self) -> usize {
        (self.cells as usize - 1) * self.cell_stride as usize + 2
    }

    /// The bytes of main memory that it reads or writes, in the order moved.
    pub fn main_ranges(&self) -> impl Iterator<Item = Range<u32>> + use<> {
        let (pieces, length) = match self.cell_stride {
            2 => (1, 2 * self.cells),
            _ => (self.cells, 2),
        };
        let stride = self.cell_stride;
        self.line_addresses()
            .flat_map(move |line| (0..pieces).map(move |piece| line + piece * stride))
            .map(move |start| start..start + length)
    }

    /// From the lowest byte of main memory that it touches to the highest.
    fn extent(&self) -> Range<i64> {
        let first = i64::from(self.main_address);
        let last = first + (self.lines.len() as i64 - 1) * self.line_stride;
        first.min(last)..first.max(last) + self.line_span() as i64
    }

    fn check_main(&self, memory: &Memory) -> Result<(), Cause> {
        let Range { start, end } = self.extent();
        if start < memory.start() as i64 || end > memory.end() as i64 {
            let (first, last) = (start, end - 1);
            return Err(Cause::TransferLeavesMain { first, last });
        }
        // Guards let transfers read, since whole lines reach past the ends of arrays.
        let extent = start as usize..end as usize;
        if self.to_main && memory.guard_against(&extent, Access::Store).is_some() {
            for range in self.main_ranges() {
                memory.check(range.start, range.len(), Access::Store)?;
            }
        }
        Ok(())
    }

    fn move_data(&self, memory: &mut Memory, local: &mut Lines) {
        let stride = self.cell_stride as usize;
        if self.is_packed()
            && let Some(cells) = local.adjacent_mut(self.lines.clone())
        {
            return self.move_cells(memory, self.main_address, cells, stride);
        }
        for (line, address) in self.lines.clone().zip(self.line_addresses()) {
            self.move_cells(memory, address, local.line_mut(line as usize), stride);
        }
    }

    fn move_cells(&self, memory: &mut Memory, address: u32, cells: &mut [u16], stride: usize) {
        let span = (cells.len() - 1) * stride + 2;
        if self.to_main {
            let bytes = memory.bytes_mut(address, span);
            spread(cells, bytes.expect("checked at the start"), stride);
        } else {
            let bytes = memory.bytes(address, span);
            collect(bytes.expect("checked at the start"), stride, cells);
        }
    }
}

/// Writes a cell to every `stride` bytes. The usual strides get loops of their own, which vectorize.
fn spread(cells: &[u16], bytes: &mut [u8], stride: usize) {
    #[inline(always)]
    fn by(cells: &[u16], bytes: &mut [u8], stride: usize) {
        for (cell, place) in cells.iter().zip(bytes.chunks_exact_mut(stride)) {
            [place[0], place[1]] = cell.to_le_bytes();
        }
    }
    match stride {
        2 => by(cells, bytes, 2),
        4 => {
            for (cell, place) in cells.iter().zip(bytes.as_chunks_mut().0) {
                let kept = u32::from_le_bytes(*place) & 0xFFFF_0000;
                *place = (kept | u32::from(*cell)).to_le_bytes();
            }
        }
        6 => by(cells, bytes, 6),
        8 => by(cells, bytes, 8),
        _ => by(cells, bytes, stride),
    }
    // The bytes end with the last cell, short of a whole stride.
    if let (Some(cell), Some(place)) = (cells.last(), bytes.last_chunk_mut()) {
        *place = cell.to_le_bytes();
    }
}

/// The reverse of [`spread`].
fn collect(bytes: &[u8], stride: usize, cells: &mut [u16]) {
    #[inline(always)]
    fn by<const STRIDE: usize>(bytes: &[u8], cells: &mut [u16]) {
        for (cell, place) in cells.iter_mut().zip(bytes.as_chunks::<STRIDE>().0) {
            *cell = u16::from_le_bytes([place[0], place[1]]);
        }
    }
    match stride {
        2 => by::<2>(bytes, cells),
        4 => {
            for (cell, place) in cells.iter_mut().zip(bytes.as_chunks().0) {
                *cell = u32::from_le_bytes(*place) as u16;
            }
        }
        6 => by::<6>(bytes, cells),
        8 => by::<8>(bytes, cells),
        _ => {
            for (cell, place) in cells.iter_mut().zip(bytes.chunks_exact(stride)) {
                *cell = u16::from_le_bytes([place[0], place[1]]);
            }
        }
    }
    if let (Some(cell), Some(place)) = (cells.last_mut(), bytes.last_chunk()) {
        *cell = u16::from_le_bytes(*place);
    }
}

/// The parameters of [`connex_isa::DeviceKind::Transfer`].
#[derive(Clone, Copy, Default)]
pub(crate) struct Bus {
    pub start: u32,
    pub setup: u32,
    pub bytes: u32,
    pub queue: u32,
}

/// The instruction that is writing to a device.
#[derive(Clone, Copy)]
pub(crate) struct Starter {
    pub thread: usize,
    pub address: u32,
    pub cycle: u64,
}

#[derive(Clone, Default)]
pub(crate) struct TransferEngine {
    bus: Bus,
    /// Main address, cell stride, line stride, local address. They are boxed because the engines
    /// write them through a pointer while the simulator itself is borrowed.
    pub registers: Box<[u32; 4]>,
    pub queue: VecDeque<Transfer>,
    /// Totals over the transfers that have ended.
    pub finished: u64,
    pub lines_moved: u64,
    busy_cycles: u64,
}

impl TransferEngine {
    pub fn new(bus: Bus) -> Self {
        Self {
            bus,
            ..Self::default()
        }
    }

    /// Writes a register. If that starts a transfer, gives the cycle in which it ends.
    pub fn write(
        &mut self,
        offset: u32,
        value: u32,
        starter: Starter,
        memory: &Memory,
        local: &mut Local,
    ) -> Result<Option<u64>, Cause> {
        if offset != START {
            self.registers[offset as usize / 4] = value;
            return Ok(None);
        }
        let transfer = self.describe(value, starter, &local.lines)?;
        if !transfer.lines.is_empty() {
            transfer.check_main(memory)?;
        }
        transfer.hold(local, 1);
        Ok(Some(self.queue.push_back_mut(transfer).ends))
    }

    fn describe(&self, command: u32, starter: Starter, local: &Lines) -> Result<Transfer, Cause> {
        let [main_address, cell_stride, line_stride, local_address] = *self.registers;
        let (line, count, lines) = (local_address / LINE_STEP, command & !TO_MAIN, local.count());
        let (capacity, stride) = (self.bus.queue as usize, cell_stride as i32);
        if self.queue.len() >= capacity {
            return Err(Cause::QueueFull { capacity });
        } else if stride < 0 || stride % 2 != 0 {
            return Err(Cause::BadStride { stride });
        } else if line as usize + count as usize > lines {
            return Err(Cause::TransferLeavesLocal { line, count, lines });
        }
        let (cells, cell_stride) = (local.cells() as u32, cell_stride.max(2));
        let per_line = u64::from(cells) * u64::from(cell_stride.min(self.bus.bytes));
        let per_line = per_line.div_ceil(self.bus.bytes.into());
        let bus_free = self.queue.back().map_or(0, |last| last.ends);
        let begins = bus_free.max(starter.cycle + u64::from(self.bus.start));
        Ok(Transfer {
            thread: starter.thread,
            started_by: starter.address,
            to_main: command & TO_MAIN != 0,
            main_address,
            cell_stride,
            line_stride: match line_stride {
                0 => i64::from(cells) * i64::from(cell_stride),
                stride => (stride as i32).into(),
            },
            lines: line..line + count,
            cells,
            started: starter.cycle,
            begins,
            ends: begins + u64::from(self.bus.setup) + u64::from(count) * per_line,
        })
    }

    pub fn next_end(&self) -> u64 {
        self.queue.front().map_or(u64::MAX, |first| first.ends)
    }

    /// Ends the running transfer.
    pub fn finish(&mut self, memory: &mut Memory, local: &mut Local) -> Transfer {
        let transfer = self.queue.pop_front().expect("one is running");
        transfer.move_data(memory, &mut local.lines);
        transfer.hold(local, -1);
        self.finished += 1;
        self.lines_moved += transfer.lines.len() as u64;
        self.busy_cycles += transfer.ends - transfer.begins;
        transfer
    }

    /// How many cycles before `cycle` had a transfer running.
    pub fn busy_cycles(&self, cycle: u64) -> u64 {
        let so_far = |transfer: &Transfer| transfer.ends.min(cycle).saturating_sub(transfer.begins);
        self.busy_cycles + self.queue.iter().map(so_far).sum::<u64>()
    }

    /// Fails if an instruction may not touch `line` now.
    pub fn check_line(&self, line: u32, access: Access, local: &Local) -> Result<(), Cause> {
        let lines = local.lines.count();
        let conflicts = |transfer: &Transfer| {
            transfer.lines.contains(&line) && (access == Access::Store || !transfer.to_main)
        };
        if line as usize >= lines {
            Err(Cause::LineOutOfRange { line, lines })
        } else if self.queue.iter().any(conflicts) {
            Err(Cause::LineInFlight { line, access })
        } else {
            Ok(())
        }
    }
}
