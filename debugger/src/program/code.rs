//! The program's instructions as they stand in memory: their text, the calls, and where lines start.

use super::{Function, Program, Row};
use connex_isa::{Decoded, Effect, INSTRUCTION_BYTES, Place};
use connex_sim::Simulator;

impl Program {
    pub(crate) fn decode(&self, simulator: &Simulator, address: u32) -> Option<Decoded> {
        let word = simulator
            .main(address, INSTRUCTION_BYTES as usize)
            .filter(|_| address.is_multiple_of(INSTRUCTION_BYTES))?;
        self.machine
            .decode(u32::from_le_bytes(*word.first_chunk()?), address)
    }

    /// The text of the instruction at `address`, if there is one.
    pub fn instruction(&self, simulator: &Simulator, address: u32) -> Option<String> {
        Some(self.print(&self.decode(simulator, address)?))
    }

    /// An instruction's text, with labels for the addresses in it.
    pub(crate) fn print(&self, decoded: &Decoded) -> String {
        self.machine
            .print_with(decoded, |target| self.label(target))
    }

    pub(crate) fn is_branch(&self, simulator: &Simulator, address: u32) -> bool {
        let is_conditional = |effect: &Effect| matches!(effect, Effect::Jump { condition, .. } if condition.is_some());
        let decoded = self.decode(simulator, address);
        decoded.is_some_and(|decoded| {
            self.machine[decoded.main.id]
                .effects
                .iter()
                .any(is_conditional)
        })
    }

    fn jumps(&self, decoded: &Decoded) -> bool {
        self.machine[decoded.main.id]
            .effects
            .iter()
            .any(|effect| matches!(effect, Effect::Jump { .. }))
    }

    pub(crate) fn is_call(&self, simulator: &Simulator, address: u32) -> bool {
        let link = self.machine.convention.link;
        self.decode(simulator, address).is_some_and(|decoded| {
            let links = |(place, _)| match place {
                Place::Operand(position) => {
                    decoded.main.operands[usize::from(position)] == i64::from(link.0)
                }
                _ => place == Place::Register(link),
            };
            self.jumps(&decoded) && self.machine[decoded.main.id].sets().any(links)
        })
    }

    /// The first address that every call reaches with the frame made and the parameters in place.
    pub(crate) fn body_start(&self, simulator: &Simulator, function: &Function) -> u32 {
        let rows = self.rows_within(&function.addresses);
        let Some(first) = rows.first() else {
            return function.addresses.start;
        };
        // The prologue may check the stack, and a parameter may be copied by a call.
        let made = &rows[rows.iter().position(|row| row.ends_prologue).unwrap_or(0)..];
        let start = if made[0].ends_prologue {
            made[0].addresses.start
        } else {
            function.addresses.start
        };
        let leaves = |address| {
            self.decode(simulator, address)
                .is_none_or(|decoded| self.jumps(&decoded) && !self.is_call(simulator, address))
        };
        let is_heading =
            |row: &Row| row.line.number == function.first_line && row.column == first.column;
        let body = made.iter().find(|row| !is_heading(row));
        let is_reached = |&body: &u32| {
            !(start..body)
                .step_by(INSTRUCTION_BYTES as usize)
                .any(leaves)
        };
        body.map(|row| row.addresses.start)
            .filter(is_reached)
            .unwrap_or(start)
    }

    /// Where a step may end, in order: at each row of the user's that is past its function's prologue.
    pub(crate) fn line_starts(&self, simulator: &Simulator) -> &[u32] {
        self.line_starts.get_or_init(|| {
            let (mut prologue, mut starts) = (0..0, Vec::new());
            for row in (self.rows.iter()).filter(|row| !self.files[row.line.file].is_library()) {
                let start = row.addresses.start;
                if let Some(function) = self.function(start)
                    && function.addresses.start != prologue.start
                {
                    prologue = function.addresses.start..self.body_start(simulator, function);
                }
                starts.extend((!prologue.contains(&start)).then_some(start));
            }
            starts
        })
    }
}
