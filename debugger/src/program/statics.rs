//! What is declared outside any frame: which of several namesakes is meant, and whose copy of it.

use super::{Frame, Program, Type, Variable};
use connex_asm::Executable;
use connex_sim::Simulator;
use rustc_hash::FxHashMap;
use std::ops::Range;

/// What each name may mean, with the unit that declares it.
type Meanings<T> = FxHashMap<String, Vec<(Option<usize>, T)>>;

#[derive(Default)]
pub(super) struct Names {
    /// Places in [`Program::globals`].
    pub variables: FxHashMap<String, Vec<usize>>,
    pub enumerators: Meanings<i64>,
    /// A tag has its keyword before it, as in `struct node`.
    pub types: Meanings<Type>,
}

pub(super) fn thread_locals(executable: &Executable) -> Option<(Range<u32>, u32)> {
    let address = |name| Some(executable.symbol(name)?.address);
    Some((
        address("__tdata_start")?..address("__tdata_end")?,
        address("__tls_offset")?,
    ))
}

impl Variable {
    /// Whether the frame's line lies in the block that declares it.
    pub(crate) fn is_in_block(&self, frame: &Frame) -> bool {
        frame
            .line
            .is_some_and(|line| Some(line.file) == self.file && self.scope.contains(&line.number))
    }
}

impl Program {
    fn unit_of(&self, frame: &Frame) -> Option<usize> {
        self.function(frame.site)?.unit
    }

    /// The static variable that C would mean in `frame`; failing that, one of another scope.
    pub(crate) fn global(&self, name: &str, frame: &Frame) -> Option<&Variable> {
        let unit = self.unit_of(frame);
        let nearness = |variable: &&Variable| {
            let in_scope =
                variable.unit == unit && (variable.is_in_block(frame) || variable.scope.start == 0);
            (
                in_scope.then_some(variable.scope.start),
                self.is_own(variable),
                variable.external,
            )
        };
        let namesakes = self.names.variables.get(name)?.iter();
        namesakes
            .map(|&index| &self.globals[index])
            .max_by_key(nearness)
    }

    pub(crate) fn enumerator(&self, name: &str, frame: &Frame) -> Option<i64> {
        self.nearest(&self.names.enumerators, name, frame).copied()
    }

    /// The type that a typedef's name or a tag stands for.
    pub(crate) fn named_type(&self, name: &str, frame: &Frame) -> Option<&Type> {
        self.nearest(&self.names.types, name, frame)
    }

    /// The meaning in the frame's own unit, or else in another of the user's, or else in libconnex.
    fn nearest<'a, T>(&self, all: &'a Meanings<T>, name: &str, frame: &Frame) -> Option<&'a T> {
        let here = self.unit_of(frame);
        let nearness = |(unit, _): &&(Option<usize>, T)| {
            (
                *unit == here,
                unit.is_some_and(|unit| !self.files[unit].is_library()),
            )
        };
        all.get(name)?
            .iter()
            .max_by_key(nearness)
            .map(|(_, meaning)| meaning)
    }

    /// Where a thread finds the static variable at `address`: in its own copy, if it has one.
    pub(crate) fn address_for(
        &self,
        thread: u32,
        simulator: &Simulator,
        ty: &Type,
        address: u32,
    ) -> u32 {
        let offset = || {
            if self.is_local(ty) {
                // The symbol of a thread-local vector covers the copies of all threads.
                let (executable, size) = (&self.executable, self.size(ty));
                let symbol = executable.symbols().find(|it| {
                    it.address == address && it.size > 0 && executable.in_local_memory(it)
                })?;
                return (Some(symbol.size) == size.checked_mul(self.machine.threads))
                    .then(|| thread * size);
            }
            let (_, table) = self
                .thread_locals
                .as_ref()
                .filter(|(own, _)| own.contains(&address))?;
            let entry = simulator.main(table.wrapping_add(4 * thread), 4)?;
            Some(u32::from_le_bytes(*entry.first_chunk()?))
        };
        address.wrapping_add(offset().unwrap_or(0))
    }
}
