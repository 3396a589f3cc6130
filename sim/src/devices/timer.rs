//! The timer. It does nothing cycle by cycle: whoever looks at it first brings it up to date.

const CONTROL: u32 = 0;
const LIMIT: u32 = 4;

const RUN: u32 = 1;
const COMPARE: u32 = 2;
const ACKNOWLEDGE: u32 = 4;
const PENDING: u32 = 8;

#[derive(Clone, Debug, Default)]
pub(crate) struct Timer {
    period: u64,
    control: u32,
    limit: u32,
    count: u32,
    /// Cycles of running since the count last rose.
    phase: u64,
    updated: u64,
}

impl Timer {
    pub fn new(period: u32) -> Self {
        Self {
            period: period.max(1).into(),
            ..Self::default()
        }
    }

    fn ticks_to_limit(&self) -> u64 {
        self.limit.saturating_sub(self.count).max(1).into()
    }

    fn update(&mut self, cycle: u64) {
        let elapsed = cycle - std::mem::replace(&mut self.updated, cycle);
        if self.control & RUN == 0 {
            return;
        }
        let ticks = (self.phase + elapsed) / self.period;
        self.phase = (self.phase + elapsed) % self.period;
        match ticks.checked_sub(self.ticks_to_limit()) {
            Some(past) if self.control & COMPARE != 0 => {
                self.count = (past % u64::from(self.limit.max(1))) as u32;
                self.control |= PENDING;
            }
            _ => self.count = self.count.wrapping_add(ticks as u32),
        }
    }

    /// The cycle from which its interrupt is pending, unless the program writes to it before then.
    pub fn pending_from(&self) -> u64 {
        if self.control & PENDING != 0 {
            0
        } else if self.control & (RUN | COMPARE) == RUN | COMPARE {
            (self.updated).saturating_add(self.ticks_to_limit() * self.period - self.phase)
        } else {
            u64::MAX
        }
    }

    pub fn read(&mut self, offset: u32, cycle: u64) -> u32 {
        self.update(cycle);
        match offset {
            CONTROL => self.control,
            LIMIT => self.limit,
            _ => self.count,
        }
    }

    pub fn write(&mut self, offset: u32, value: u32, cycle: u64) {
        self.update(cycle);
        match offset {
            CONTROL => {
                let kept = if value & ACKNOWLEDGE == 0 { PENDING } else { 0 };
                self.control = self.control & kept | value & (RUN | COMPARE);
            }
            LIMIT => self.limit = value,
            _ => self.count = value,
        }
    }
}
