//! Relocates the placed sections and joins them into the executable.

use super::layout::{Layout, Output, PAGE};
use super::{LOCAL_LINES, LOCAL_MEMORY, Linker, Member};
use crate::diagnostic::suggestion;
use crate::{
    Binding, Executable, Home, Object, Relocation, Section, SectionKind, Segment, SourceLines,
    Symbol, SymbolKind,
};
use connex_isa::{INSTRUCTION_BYTES, Machine};
use rustc_hash::{FxHashMap, FxHashSet};

/// What debugging information has for the address of code that was left out. Zero is a real address.
const TOMBSTONE: u32 = u32::MAX;

/// Looking for a similar name is slow, so only this many undefined ones get a suggestion.
const MAX_SUGGESTIONS: usize = 20;

impl Linker<'_> {
    /// `None` if the symbol's section was left out.
    fn address(&self, member: Member) -> Option<u32> {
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
        let address = match if describes_own {
            Some(used)
        } else {
            self.resolve(used)
        } {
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
            for index in (0..self.inputs[input].live.len())
                .filter(|&index| self.inputs[input].live[index])
                .collect::<Vec<_>>()
            {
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

    fn undefined(&self, name: &str, count: usize) -> String {
        let known = self
            .definitions
            .keys()
            .map(|name| &**name)
            .filter(|_| count <= MAX_SUGGESTIONS);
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
                .filter(|_| count < super::MAX_ERRORS)
                .find(holds);
            let owner = owner.map_or(String::new(), |symbol| {
                format!(", in `{}`", symbol.name.escape_debug())
            });
            self.errors.push(format!("{place}{owner}: {cause}"));
        }
    }

    pub(super) fn join(&self, layout: Layout) -> Executable {
        let mut outputs = layout.outputs;
        outputs.retain(|output| output.section.size > 0);
        outputs.sort_by_key(|Output { section, .. }| {
            (section.kind.max(SectionKind::Zero), section.address)
        });
        let mut homes = FxHashMap::default();
        let mut sections = Vec::new();
        for Output {
            mut section,
            members,
        } in outputs
        {
            for (input, index) in members {
                homes.insert((input, index), sections.len() as u32);
                let member = &self.inputs[input].object.sections[index];
                if section.kind.has_contents() {
                    section
                        .bytes
                        .resize((member.address - section.address) as usize, 0);
                    section.bytes.extend_from_slice(&member.bytes);
                }
            }
            sections.push(section);
        }
        let mut symbols = self.symbols(&homes);
        if let Some(index) = sections
            .iter()
            .position(|section| section.name == ".local.program")
            && !self.definitions.contains_key(LOCAL_MEMORY)
        {
            let (home, size) = (Home::Section(index as u32), sections[index].size);
            symbols.push(Symbol {
                name: LOCAL_MEMORY.into(),
                binding: Binding::Global,
                kind: SymbolKind::Variable,
                home,
                address: 0,
                size,
            });
        }
        let mut marks: Vec<_> = layout.symbols.into_iter().collect();
        marks.retain(|(name, _)| {
            name.starts_with("__") && self.has_startup() && !self.definitions.contains_key(&**name)
        });
        marks.sort();
        symbols.extend(marks.into_iter().map(|(name, address)| Symbol {
            name: name.into(),
            binding: Binding::Global,
            kind: SymbolKind::Label,
            home: Home::Absolute,
            address,
            size: 0,
        }));
        let segments = segments(&sections);
        Executable::new(
            Object {
                sections,
                symbols,
                ..Object::for_machine(self.machine)
            },
            self.entry(),
            segments,
        )
    }

    fn has_startup(&self) -> bool {
        self.inputs
            .iter()
            .any(|input| input.role == super::Role::Startup)
    }

    /// A process starts where its file says, and a bare machine at its origin.
    fn entry(&self) -> u32 {
        let start = self
            .definitions
            .get("_start")
            .filter(|_| self.machine.process.is_some());
        start
            .and_then(|&start| self.address(start))
            .unwrap_or(self.machine.target.origin)
    }

    /// `homes` has the output section of each input section.
    fn symbols(&self, homes: &FxHashMap<Member, u32>) -> Vec<Symbol> {
        let members = self.inputs.iter().enumerate().flat_map(|(input, each)| {
            (0..each.object.symbols.len()).map(move |index| (input, index))
        });
        let output = |member: Member| {
            let symbol = self.symbol(member);
            if symbol.name.is_empty()
                || &*symbol.name == LOCAL_LINES
                || self.resolve(member) != Some(member)
            {
                return None;
            }
            let home = match symbol.home {
                Home::Section(index) => homes
                    .get(&(member.0, index as usize))
                    .map_or(Home::Absolute, |&home| Home::Section(home)),
                home => home,
            };
            Some(Symbol {
                home,
                address: self.address(member)?,
                ..symbol.clone()
            })
        };
        members.filter_map(output).collect()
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
    let (start, size) = (
        relocation.offset as usize,
        machine[id].data_bytes.unwrap_or(INSTRUCTION_BYTES).min(4) as usize,
    );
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

/// One segment for each run of neighbouring sections that are alike in being writable.
fn segments(sections: &[Section]) -> Vec<Segment> {
    let mut segments: Vec<Segment> = Vec::new();
    for section in sections
        .iter()
        .filter(|section| section.kind.in_main_memory())
    {
        let (address, writable) = (section.address, section.kind.is_writable());
        let continues = |last: &Segment| {
            last.writable == writable && address - (last.address + last.size) < PAGE
        };
        if !segments.last().is_some_and(continues) {
            segments.push(Segment {
                address,
                size: 0,
                bytes: Vec::new(),
                writable,
                executable: false,
            });
        }
        let segment = segments.last_mut().expect("there is one now");
        segment.size = address - segment.address + section.size;
        segment.executable |= section.kind == SectionKind::Code;
        if section.kind.has_contents() {
            segment
                .bytes
                .resize((address - segment.address) as usize, 0);
            segment.bytes.extend_from_slice(&section.bytes);
        }
    }
    segments
}
