//! Fills in the addresses that the placed sections refer to, or reports where that fails.

use super::layout::Layout;
use super::{Linker, MAX_ERRORS, Member};
use crate::{Binding, Home, Relocation, Section, SectionKind, SourceLines, Symbol};
use connex_isa::{INSTRUCTION_BYTES, Machine, suggestion};
use rustc_hash::FxHashSet;

/// What debugging information has for the address of code that was left out. Zero is a real address.
const TOMBSTONE: u32 = u32::MAX;

impl Linker<'_> {
    /// `None` if the symbol's section was left out.
    pub(super) fn address(&self, member: Member) -> Option<u32> {
        let (symbol, input) = (self.symbol(member), &self.inputs[member.0]);
        match symbol.home {
            Home::Section(index) => {
                let section = &input.object.sections[index as usize];
                input.live[index as usize].then(|| section.address.wrapping_add(symbol.address))
            }
            _ => Some(symbol.address),
        }
    }

    /// What a relocation refers to; `None` if nothing defines it.
    fn target(
        &self,
        layout: &Layout,
        input: usize,
        relocation: &Relocation,
        kind: SectionKind,
    ) -> Option<u32> {
        let used = (input, relocation.symbol as usize);
        let symbol = self.symbol(used);
        // A replaced definition's description must not claim the replacement's address.
        let describes_own =
            kind == SectionKind::Metadata && matches!(symbol.home, Home::Section(_));
        let definition = if describes_own {
            Some(used)
        } else {
            self.resolve(used)
        };
        let address = match definition {
            Some(found) => self.address(found),
            None if let Some(&address) = layout.symbols.get(&*symbol.name) => Some(address),
            None if symbol.binding == Binding::Weak => Some(0),
            None if kind == SectionKind::Metadata => None,
            None => return None,
        };
        Some(address.map_or(TOMBSTONE, |address| {
            address.wrapping_add_signed(relocation.addend)
        }))
    }

    pub(super) fn relocate(&mut self, layout: &Layout) {
        let mut undefined = FxHashSet::default();
        for input in 0..self.inputs.len() {
            let mut failures = Vec::new();
            for (_, index) in self.live_sections(input).collect::<Vec<_>>() {
                let section = &mut self.inputs[input].object.sections[index];
                let kind = section.kind;
                for relocation in std::mem::take(&mut section.relocations) {
                    let target = self.target(layout, input, &relocation, kind);
                    let section = &mut self.inputs[input].object.sections[index];
                    let result =
                        target.map(|target| patch(self.machine, section, &relocation, target));
                    let name = &self.symbol((input, relocation.symbol as usize)).name;
                    let cause = match result {
                        Some(Ok(())) => continue,
                        Some(Err(cause)) if name.is_empty() => cause,
                        Some(Err(cause)) => {
                            format!("cannot refer to `{}` here: {cause}", name.escape_debug())
                        }
                        None if undefined.insert((input, name.clone())) => {
                            self.undefined(name, undefined.len())
                        }
                        None => continue,
                    };
                    failures.push((index, relocation.offset, cause));
                }
            }
            if !failures.is_empty() {
                self.report(input, failures);
            }
        }
    }

    /// Looking for a similar name is slow, so only errors that are shown get a suggestion.
    fn undefined(&self, name: &str, count: usize) -> String {
        let known = self.definitions.keys().map(|name| &**name);
        let known = known.take_while(|_| count <= MAX_ERRORS);
        format!(
            "undefined symbol `{}`{}",
            name.escape_debug(),
            suggestion(name, known)
        )
    }

    /// Records each failure, at a section and an offset, with its source line and function.
    fn report(&mut self, input: usize, failures: Vec<(usize, u32, String)>) {
        let input = &self.inputs[input];
        let lines = SourceLines::of(&input.object);
        for (count, (section, offset, cause)) in failures.into_iter().enumerate() {
            let place = match lines.at(input.object.sections[section].address + offset) {
                Some((path, line)) if path == input.name => format!("{path}:{line}"),
                Some((path, line)) => format!("{}: {}:{line}", input.name, path.escape_debug()),
                None => input.name.clone(),
            };
            let holds = |symbol: &&Symbol| {
                symbol.home == Home::Section(section as u32)
                    && offset.wrapping_sub(symbol.address) < symbol.size
            };
            let owner = input
                .object
                .symbols
                .iter()
                .take_while(|_| count < MAX_ERRORS)
                .find(holds);
            let owner = owner.map_or(String::new(), |symbol| {
                format!(", in `{}`", symbol.name.escape_debug())
            });
            self.errors.push(format!("{place}{owner}: {cause}"));
        }
    }
}

fn patch(
    machine: &Machine,
    section: &mut Section,
    relocation: &Relocation,
    target: u32,
) -> Result<(), String> {
    let Some(id) = machine.relocation_numbered(relocation.number) else {
        return Err(format!(
            "the description of {} has no relocation {}",
            machine.name(),
            relocation.number
        ));
    };
    let start = relocation.offset as usize;
    let size = machine[id].data_bytes.unwrap_or(INSTRUCTION_BYTES) as usize;
    let bytes = section
        .bytes
        .get_mut(start..start + size)
        .ok_or("a relocation runs past its section")?;
    let mut word = [0; 4];
    word[..size].copy_from_slice(bytes);
    let patched = machine[id].apply(
        u32::from_le_bytes(word),
        target,
        section.address + relocation.offset,
    );
    bytes.copy_from_slice(&patched.map_err(|cause| cause.to_string())?.to_le_bytes()[..size]);
    Ok(())
}
