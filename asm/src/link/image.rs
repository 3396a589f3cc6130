//! Joins the placed and relocated sections into the executable.

use super::layout::{Layout, OWN_LINES, Output};
use super::{LOCAL_LINES, LOCAL_MEMORY, Linker, Member, Role};
use crate::elf::PAGE;
use crate::{Binding, Executable, Home, Object, Section, SectionKind, Segment, Symbol, SymbolKind};
use rustc_hash::FxHashMap;

impl Linker<'_> {
    pub(super) fn join(&self, layout: Layout) -> Executable {
        let mut outputs = layout.outputs;
        outputs.retain(|output| output.section.size > 0);
        // All of main memory by address, then local memory, then what is not loaded.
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
            homes.extend(
                members
                    .iter()
                    .map(|&member| (member, sections.len() as u32)),
            );
            if section.kind.has_contents() {
                for member in members.into_iter().map(|member| self.section(member)) {
                    place(member, section.address, &mut section.bytes);
                }
            }
            sections.push(section);
        }
        let mut symbols = self.symbols(&homes);
        symbols.extend(self.local_memory(&sections));
        symbols.extend(self.marks(layout.symbols));
        let segments = segments(&sections);
        let object = Object {
            sections,
            symbols,
            ..Object::for_machine(self.machine)
        };
        Executable::new(object, self.entry(), segments)
    }

    /// The symbol for the program's own lines, if it has any.
    fn local_memory(&self, sections: &[Section]) -> Option<Symbol> {
        let index = sections.iter().position(|each| each.name == OWN_LINES)?;
        (!self.definitions.contains_key(LOCAL_MEMORY)).then(|| Symbol {
            name: LOCAL_MEMORY.into(),
            binding: Binding::Global,
            kind: SymbolKind::Variable,
            home: Home::Section(index as u32),
            address: 0,
            size: sections[index].size,
        })
    }

    /// The linker's own symbols, sorted. Only a program with start-up code keeps them.
    fn marks(&self, marks: FxHashMap<String, u32>) -> impl Iterator<Item = Symbol> {
        let has_startup = self.inputs.iter().any(|input| input.role == Role::Startup);
        let mut marks: Vec<_> = marks.into_iter().collect();
        marks.retain(|(name, _)| {
            has_startup && name.starts_with("__") && !self.definitions.contains_key(&**name)
        });
        marks.sort();
        marks.into_iter().map(|(name, address)| Symbol {
            name: name.into(),
            binding: Binding::Global,
            kind: SymbolKind::Label,
            home: Home::Absolute,
            address,
            size: 0,
        })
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

/// Puts the bytes of `section` after `bytes`, whose first is at the address `start`.
fn place(section: &Section, start: u32, bytes: &mut Vec<u8>) {
    bytes.resize((section.address - start) as usize, 0);
    bytes.extend_from_slice(&section.bytes);
}

/// One segment for each run of neighbouring sections that are alike in being writable.
fn segments(sections: &[Section]) -> Vec<Segment> {
    let mut segments: Vec<Segment> = Vec::new();
    for section in sections.iter().filter(|each| each.kind.in_main_memory()) {
        let address = section.address;
        let writable = section.kind.is_writable();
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
            place(section, segment.address, &mut segment.bytes);
        }
    }
    segments
}
