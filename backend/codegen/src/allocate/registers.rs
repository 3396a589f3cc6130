//! Which value each register holds at one point.

use connex_ir::Table;
use connex_isa::Register;

use crate::code::Reg;

/// A set of registers.
pub type Bits = u64;

pub fn bit(register: Register) -> Bits {
    1 << register.0
}

/// The members, lowest first.
pub fn members(mut bits: Bits) -> impl Iterator<Item = Register> {
    std::iter::from_fn(move || {
        let lowest = (bits != 0).then(|| Register(bits.trailing_zeros() as u8));
        bits &= bits.wrapping_sub(1);
        lowest
    })
}

#[derive(Clone, Copy, Debug)]
pub struct Held {
    pub value: Reg,
    pub register: Register,
    /// Whether it may not be at home as well.
    pub dirty: bool,
}

pub struct Registers {
    values: [Reg; 64],
    places: Table<Reg, Option<Register>>,
    pub occupied: Bits,
    dirty: Bits,
}

impl Registers {
    pub fn new(values: usize) -> Registers {
        Registers {
            values: [Reg(0); 64],
            places: Table::filled(values, None),
            occupied: 0,
            dirty: 0,
        }
    }

    pub fn of(&self, value: Reg) -> Option<Register> {
        self.places[value]
    }

    /// What an occupied register holds.
    pub fn at(&self, register: Register) -> Held {
        Held {
            value: self.values[usize::from(register.0)],
            register,
            dirty: self.dirty & bit(register) != 0,
        }
    }

    pub fn hold(
        &mut self,
        Held {
            value,
            register,
            dirty,
        }: Held,
    ) {
        debug_assert!(self.occupied & bit(register) == 0 && self.places[value].is_none());
        (self.values[usize::from(register.0)], self.places[value]) = (value, Some(register));
        self.occupied |= bit(register);
        self.dirty = self.dirty & !bit(register) | u64::from(dirty) << register.0;
    }

    pub fn release(&mut self, value: Reg) {
        if let Some(register) = self.places[value].take() {
            self.occupied &= !bit(register);
        }
    }

    pub fn clear(&mut self) {
        members(self.occupied).for_each(|register| self.release(self.at(register).value));
    }

    pub fn snapshot(&self) -> Vec<Held> {
        let mut held = Vec::with_capacity(self.occupied.count_ones() as usize);
        held.extend(members(self.occupied).map(|register| self.at(register)));
        held
    }
}
