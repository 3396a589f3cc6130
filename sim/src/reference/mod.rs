//! Executes one instruction straight from its RTL, with every check.
//!
//! This is the definition that the engines are tested against, and the only place where an
//! instruction faults: an engine that meets anything unusual backs out before changing state and
//! sends the instruction here. It first turns each effect into a [`Change`], reading only the old
//! state, and then applies them.

mod decodings;
mod part;

use connex_isa::{
    Counter, Decoded, Direction, Effect, Event, Expr, ExprKind, FaultCause, Fill, Half,
    INSTRUCTION_BYTES, Machine, MaskChange, Mode, Space,
};
use smallvec::{SmallVec, smallvec};

use crate::devices::{CALLING, System, Trap};
use crate::fault::{Access, Cause};
use crate::state::local::LINE_STEP;
use crate::state::location::Location;
use crate::state::thread::{DEPTH_LINE, Home, Layout, MOST_THREADS, STOPPED, Thread};
pub(crate) use decodings::Decodings;
pub(crate) use part::{Bound, Part};

/// One word, or one value for each cell.
type Value = SmallVec<[u32; 1]>;

/// One thing that an instruction did.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Change {
    Word(Location, u32),
    /// Every cell of the location afterwards, written or not.
    Cells(Location, Vec<u16>),
    Main {
        address: u32,
        bytes: u8,
        value: u32,
    },
    /// The line, cell and value of each write to local memory.
    Local(Vec<(u32, usize, u16)>),
    Jump(u32),
    Mailbox {
        thread: usize,
        half: Half,
        value: u32,
    },
    ShiftEnds(u64),
    Wait(Event),
    Stop,
    SystemCall,
}

/// The instruction at `thread.pc`, about to issue in `cycle`.
pub(crate) struct Execution<'a> {
    pub machine: &'a Machine,
    pub layout: &'a Layout,
    pub system: &'a mut System,
    pub thread: &'a mut Thread,
    pub cycle: u64,
    pub word: u32,
    /// The address, size and value of its last load. RTL may name one access twice.
    pub loaded: Option<(u32, u8, u32)>,
}

impl Execution<'_> {
    /// Executes the instruction, sets the thread's next address and ready cycle, and fills `changes`.
    pub fn run(&mut self, decoded: &Decoded, changes: &mut Vec<Change>) -> Result<(), Trap> {
        for part in Part::both(self.machine, decoded) {
            for effect in &part.instruction.effects {
                self.plan(effect, part, changes)?;
            }
        }
        // A device or the host may still refuse, so they go before anything else changes.
        for change in changes.iter() {
            self.apply_outside(change)?;
        }
        let mut ready = self.cycle + u64::from(self.machine[decoded.main.id].latency);
        let mut next = self.thread.pc.wrapping_add(INSTRUCTION_BYTES);
        for change in changes.iter() {
            match *change {
                Change::Jump(target) => next = target,
                Change::Wait(event) => ready = self.thread.wait(event, ready),
                _ => self.apply_inside(change),
            }
        }
        self.thread.ready = match changes.contains(&Change::Stop) {
            true => STOPPED,
            false => ready + u64::from(refill(self.machine, self.thread.pc, next)),
        };
        self.thread.pc = next;
        Ok(())
    }

    fn plan(&mut self, effect: &Effect, part: Part, changes: &mut Vec<Change>) -> Result<(), Trap> {
        let change = match effect {
            Effect::Set { place, value } => {
                let value = self.evaluate(value, part)?;
                self.assignment(part.location(*place), &value, part)
            }
            Effect::Store {
                condition,
                access,
                address,
                value,
            } => {
                if !self.holds(condition, part)? {
                    return Ok(());
                }
                let (address, value) = (self.evaluate(address, part)?, self.evaluate(value, part)?);
                self.store(*access, &address, &value, part)?
            }
            Effect::Jump { condition, target } => match self.holds(condition, part)? {
                true => Change::Jump(self.scalar(target, part)?),
                false => return Ok(()),
            },
            Effect::Fault { condition, cause } => match self.holds(condition, part)? {
                true => return Err(self.cause(*cause).into()),
                false => return Ok(()),
            },
            Effect::ShiftCells {
                direction,
                fill,
                value,
                count,
            } => {
                self.check_shift_ended()?;
                let (value, count) = (self.evaluate(value, part)?, self.scalar(count, part)?);
                let count = shift_distance(*fill, count, value.len());
                let ends = self.cycle + shift_duration(self.machine, count);
                changes.push(Change::ShiftEnds(ends));
                let moved = shifted(&value, *direction, *fill, count);
                self.assignment(Location::ShiftRegister, &moved, part)
            }
            Effect::Mask(change) => Change::Cells(Location::Depth, self.depths(change, part)?),
            Effect::SetMailbox {
                half,
                thread,
                value,
            } => {
                let (thread, value) = (self.scalar(thread, part)?, self.scalar(value, part)?);
                self.mailbox_write(thread, *half, value)?
            }
            Effect::Wait(event) => Change::Wait(*event),
            Effect::Stop => Change::Stop,
            Effect::SystemCall => Change::SystemCall,
        };
        changes.push(change);
        Ok(())
    }

    fn mailbox_write(&self, thread: u32, half: Half, value: u32) -> Result<Change, Cause> {
        let [thread, called] = [thread, value].map(|number| number as usize % MOST_THREADS);
        if half == Half::Low && value & CALLING != 0 && called >= self.machine.threads as usize {
            return Err(Cause::NoSuchThread { thread: called });
        }
        Ok(Change::Mailbox {
            thread,
            half,
            value,
        })
    }

    fn cause(&self, cause: FaultCause) -> Cause {
        match cause {
            FaultCause::DivisionByZero => Cause::DivisionByZero,
            FaultCause::Illegal => Cause::IllegalInstruction { word: self.word },
            FaultCause::Breakpoint => Cause::Breakpoint,
        }
    }

    fn check_shift_ended(&self) -> Result<(), Cause> {
        match self.thread.shift_ends {
            ends if ends > self.cycle => Err(Cause::ShiftInProgress { ends }),
            _ => Ok(()),
        }
    }

    fn is_active(&self, cell: usize) -> bool {
        self.thread.line(DEPTH_LINE)[cell] == 0
    }

    fn active_cells(&self) -> impl Iterator<Item = usize> {
        (0..self.layout.cells).filter(|&cell| self.is_active(cell))
    }

    fn cells_touched(&self, part: Part) -> impl Iterator<Item = usize> {
        let masked = part.masked;
        (0..self.layout.cells).filter(move |&cell| !masked || self.is_active(cell))
    }

    fn holds(&mut self, condition: &Option<Expr>, part: Part) -> Result<bool, Trap> {
        let Some(condition) = condition else {
            return Ok(true);
        };
        let value = self.evaluate(condition, part)?;
        Ok(match condition.mode {
            Mode::Scalar => value[0] != 0,
            Mode::Vector => self.active_cells().any(|cell| value[cell] != 0),
        })
    }

    fn assignment(&self, location: Location, value: &[u32], part: Part) -> Change {
        let Home::Line(line) = location.home(self.layout) else {
            return Change::Word(location, value[0]);
        };
        let largest = match location.is_flag(self.machine) {
            true => 1,
            false => u16::MAX,
        };
        let mut cells = self.thread.line(line).to_vec();
        for cell in self.cells_touched(part) {
            cells[cell] = largest.min(value[cell] as u16);
        }
        Change::Cells(location, cells)
    }

    fn store(
        &mut self,
        access: connex_isa::Access,
        address: &[u32],
        value: &[u32],
        part: Part,
    ) -> Result<Change, Cause> {
        if access.space == Space::Local {
            let reached = self.columns(address, Access::Store, part)?.into_iter();
            let writes = reached.map(|(line, cell)| (line, cell, value[cell] as u16));
            return Ok(Change::Local(writes.collect()));
        }
        self.system.route(address[0], access.bytes, Access::Store)?;
        Ok(Change::Main {
            address: address[0],
            bytes: access.bytes,
            value: value[0] & u32::MAX >> (32 - 8 * access.bytes),
        })
    }

    /// The line and cell of each place that an access to local memory reaches. A whole line is
    /// checked whatever the mask, and loaded whole.
    fn columns(
        &mut self,
        address: &[u32],
        access: Access,
        part: Part,
    ) -> Result<Vec<(u32, usize)>, Cause> {
        self.system.touched.memory = true;
        let check = |address: u32| {
            let transfers = &self.system.devices.transfers;
            transfers.check_line(address / LINE_STEP, access, &self.system.local)?;
            Ok(address / LINE_STEP)
        };
        if let [address] = *address {
            let (line, masked) = (check(address)?, part.masked && access == Access::Store);
            let cells = self.cells_touched(Part { masked, ..part });
            return Ok(cells.map(|cell| (line, cell)).collect());
        }
        let cells = self.cells_touched(part);
        cells
            .map(|cell| Ok((check(address[cell])?, cell)))
            .collect()
    }

    fn depths(&mut self, change: &MaskChange, part: Part) -> Result<Vec<u16>, Trap> {
        let condition = match change {
            MaskChange::Enter(condition) => self.evaluate(condition, part)?,
            _ => Value::new(),
        };
        let depths = self.thread.line(DEPTH_LINE).iter().enumerate();
        let changed = depths.map(|(cell, &depth)| match change {
            MaskChange::Reset => 0,
            MaskChange::Enter(_) if depth == 0 && condition[cell] != 0 => 0,
            MaskChange::Enter(_) => depth.wrapping_add(1),
            MaskChange::Invert if depth <= 1 => 1 - depth,
            MaskChange::Invert => depth,
            MaskChange::Leave => depth.saturating_sub(1),
        });
        Ok(changed.collect())
    }

    fn each(&self, mode: Mode, value: impl Fn(usize) -> u32) -> Value {
        match mode {
            Mode::Scalar => smallvec![value(0)],
            Mode::Vector => (0..self.layout.cells).map(value).collect(),
        }
    }

    fn contents(&self, location: Location, mode: Mode) -> Value {
        let home = location.home(self.layout);
        self.each(mode, |cell| self.thread.read(home, cell))
    }

    fn scalar(&mut self, expr: &Expr, part: Part) -> Result<u32, Trap> {
        Ok(self.evaluate(expr, part)?[0])
    }

    fn evaluate(&mut self, expr: &Expr, part: Part) -> Result<Value, Trap> {
        let mode = expr.mode;
        Ok(match expr.kind {
            ExprKind::Const(value) => self.each(mode, |_| value),
            ExprKind::Operand(position) => match part.operand(position) {
                Bound::Location(location) => self.contents(location, mode),
                Bound::Immediate(value) => smallvec![value],
            },
            ExprKind::Register(register) => self.contents(Location::Register(register), mode),
            ExprKind::State(state) => self.contents(Location::State(state), mode),
            ExprKind::Unary(op, ref a) => {
                let a = self.evaluate(a, part)?;
                self.each(mode, |at| op.apply(mode, a[at]))
            }
            ExprKind::Binary(op, ref a, ref b) => {
                let (a, b) = (self.evaluate(a, part)?, self.evaluate(b, part)?);
                self.each(mode, |at| op.apply(mode, a[at], b[at]))
            }
            ExprKind::Select(ref condition, ref yes, ref no) => {
                let condition = self.evaluate(condition, part)?;
                let (yes, no) = (self.evaluate(yes, part)?, self.evaluate(no, part)?);
                self.each(mode, |at| if condition[at] != 0 { yes[at] } else { no[at] })
            }
            ExprKind::Splat(ref word) => {
                let word = mode.wrap(self.scalar(word, part)?);
                self.each(mode, |_| word)
            }
            ExprKind::Index if mode == Mode::Scalar => smallvec![self.thread.index],
            ExprKind::Index => self.each(mode, |cell| cell as u32),
            ExprKind::Pc => smallvec![self.thread.pc],
            ExprKind::Load {
                access,
                signed,
                ref address,
            } => {
                let address = self.evaluate(address, part)?;
                self.load(access, signed, &address, part)?
            }
            ExprKind::Reduce(reduction, ref cells) => {
                let cells = self.evaluate(cells, part)?;
                smallvec![reduction.apply(self.active_cells().map(|cell| cells[cell] as u16))]
            }
            ExprKind::Active => self.each(mode, |cell| self.is_active(cell).into()),
            ExprKind::FirstActive => {
                let first = self.active_cells().next();
                self.each(mode, |cell| (Some(cell) == first).into())
            }
            ExprKind::ShiftRegister => {
                self.check_shift_ended()?;
                self.contents(Location::ShiftRegister, mode)
            }
            ExprKind::Mailbox(half, ref thread) => {
                let thread = self.scalar(thread, part)? as usize % MOST_THREADS;
                smallvec![self.system.devices.mailboxes[thread][half as usize]]
            }
            ExprKind::Counter(Counter::CycleLow) => smallvec![self.cycle as u32],
            ExprKind::Counter(Counter::CycleHigh) => smallvec![(self.cycle >> 32) as u32],
            ExprKind::Counter(Counter::Issued) => smallvec![self.thread.issued as u32],
        })
    }

    fn load(
        &mut self,
        access: connex_isa::Access,
        signed: bool,
        address: &[u32],
        part: Part,
    ) -> Result<Value, Trap> {
        if access.space == Space::Main {
            let value = match self.loaded {
                Some((at, bytes, value)) if (at, bytes) == (address[0], access.bytes) => value,
                _ => self.system.load(address[0], access.bytes, self.cycle)?,
            };
            self.loaded = Some((address[0], access.bytes, value));
            let unused = if signed { 32 - 8 * access.bytes } else { 0 };
            return Ok(smallvec![((value << unused) as i32 >> unused) as u32]);
        }
        let mut value = smallvec![0; self.layout.cells];
        for (line, cell) in self.columns(address, Access::Load, part)? {
            value[cell] = self.system.local.lines.line(line as usize)[cell].into();
        }
        Ok(value)
    }

    fn apply_outside(&mut self, change: &Change) -> Result<(), Trap> {
        match *change {
            Change::Main {
                address,
                bytes,
                value,
            } => (self.system).store(address, bytes, value, self.thread, self.cycle),
            Change::SystemCall => self.system_call(),
            _ => Ok(()),
        }
    }

    fn system_call(&mut self) -> Result<(), Trap> {
        let process = self.machine.process.as_ref();
        let process = process.ok_or(Cause::IllegalInstruction { word: self.word })?;
        let mut request = [0; 7];
        let registers = [&process.number].into_iter().chain(&process.arguments);
        for (word, register) in request.iter_mut().zip(registers) {
            *word = self.thread.read(self.layout.register(*register), 0);
        }
        if let Some(result) = self.system.host_call(request, self.cycle)? {
            (self.thread).fill(self.layout.register(process.result), result);
        }
        Ok(())
    }

    fn apply_inside(&mut self, change: &Change) {
        match *change {
            Change::Word(location, value) => self.thread.fill(location.home(self.layout), value),
            Change::Cells(location, ref cells) => {
                if let Home::Line(line) = location.home(self.layout) {
                    self.thread.line_mut(line).copy_from_slice(cells);
                }
                if location == Location::Depth {
                    self.thread.update_mask();
                }
            }
            Change::Local(ref writes) => {
                for &(line, cell, value) in writes {
                    self.system.local.lines.line_mut(line as usize)[cell] = value;
                }
            }
            Change::Mailbox {
                thread,
                half,
                value,
            } => self.system.devices.mailboxes[thread][half as usize] = value,
            Change::ShiftEnds(cycle) => self.thread.shift_ends = cycle,
            _ => {}
        }
    }
}

/// The extra cycles before the instruction at `next` can follow the one at `address`.
#[inline]
pub(crate) fn refill(machine: &Machine, address: u32, next: u32) -> u32 {
    match machine.fetch {
        Some(fetch) if address ^ next >= fetch.block_bytes => fetch.refill,
        _ => 0,
    }
}

/// The same when the next instruction is the one after it in memory.
#[inline]
pub(crate) fn refill_after(machine: &Machine, address: u32) -> u32 {
    refill(machine, address, address.wrapping_add(INSTRUCTION_BYTES))
}

/// How far a cell shift by `count` really goes.
fn shift_distance(fill: Fill, count: u32, cells: usize) -> usize {
    match fill {
        Fill::Rotate => count as usize & (cells - 1),
        Fill::Zero | Fill::Repeat => cells.min(count as usize),
    }
}

fn shift_duration(machine: &Machine, distance: usize) -> u64 {
    machine.array.map_or(0, |array| {
        u64::from(array.shift_start) + distance as u64 * u64::from(array.shift_step)
    })
}

fn shifted(value: &[u32], direction: Direction, fill: Fill, distance: usize) -> Value {
    let cells = value.len() as isize;
    let offset = match direction {
        Direction::Left => distance as isize,
        Direction::Right => -(distance as isize),
    };
    let sources = (0..cells).map(|cell| cell + offset);
    let moved = sources.map(|source| match fill {
        Fill::Rotate => value[source.rem_euclid(cells) as usize],
        Fill::Repeat => value[source.clamp(0, cells - 1) as usize],
        Fill::Zero => value.get(source as usize).copied().unwrap_or(0),
    });
    moved.collect()
}
