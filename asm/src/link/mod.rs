//! Objects to an [`Executable`].
//!
//! This file decides what each name means, and `reach` which sections the program needs. `layout`
//! gives those sections addresses, `relocate` patches them, and `image` joins them. The order of
//! the inputs decides only the order in memory: an archive serves objects that come after it too.

mod archive;
mod image;
mod layout;
mod reach;
mod relocate;

pub use archive::{is_archive, read_archive};
pub use layout::{LOCAL_LINES, LOCAL_MEMORY, default_local_lines};

use crate::object::{MAX_ALIGNMENT, check_record};
use crate::{Binding, Executable, Home, Object, Section, SectionKind, Symbol};
use connex_isa::Machine;
use rustc_hash::FxHashMap;
use std::fmt;
use std::sync::Arc;

/// Errors past this many are only counted.
const MAX_ERRORS: usize = 20;

/// What an object is to the program.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Linked whole.
    Program,
    /// Linked whole, and the program's definitions replace its own.
    Startup,
    /// Only the sections reached are linked, and the program's definitions replace its own.
    Library,
}

/// Why a program did not link: one message for each cause.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LinkError(pub Vec<String>);

impl fmt::Display for LinkError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut lines: Vec<_> = self
            .0
            .iter()
            .take(MAX_ERRORS)
            .map(|cause| format!("error: {cause}"))
            .collect();
        if self.0.len() > MAX_ERRORS {
            lines.push(format!("and {} more errors", self.0.len() - MAX_ERRORS));
        }
        f.write_str(&lines.join("\n"))
    }
}

impl std::error::Error for LinkError {}

struct Input {
    name: String,
    object: Object,
    role: Role,
    /// Whether the program needs each section.
    live: Vec<bool>,
}

/// How firmly a symbol is defined, the weakest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Strength {
    Weak,
    Common { size: u32 },
    Strong,
}

/// An input, and a symbol or a section of it.
type Member = (usize, usize);

/// Takes objects and archive members, in any order, and then makes one executable of them.
pub struct Linker<'a> {
    machine: &'a Machine,
    inputs: Vec<Input>,
    definitions: FxHashMap<Arc<str>, Member>,
    /// Archive members not linked so far, and the first of them to define each name.
    offered: Vec<Option<(String, Object)>>,
    offers: FxHashMap<Arc<str>, usize>,
    errors: Vec<String>,
}

impl<'a> Linker<'a> {
    pub fn new(machine: &'a Machine) -> Self {
        Self {
            machine,
            inputs: Vec::new(),
            definitions: FxHashMap::default(),
            offered: Vec::new(),
            offers: FxHashMap::default(),
            errors: Vec::new(),
        }
    }

    /// Links `object`, which messages will call `name`.
    pub fn add(&mut self, name: &str, object: Object, role: Role) {
        let machine = self.machine;
        match &object.record {
            Some(record) => self.errors.extend(
                check_record(record, machine)
                    .err()
                    .map(|cause| format!("{name} {cause}")),
            ),
            None if object.elf_machine != machine.target.elf_machine => {
                self.errors
                    .push(format!("{name} is not for the machine {}", machine.name()));
            }
            None => {}
        }
        let (input, count) = (self.inputs.len(), object.symbols.len());
        self.inputs.push(Input {
            name: name.into(),
            object,
            role,
            live: Vec::new(),
        });
        (0..count).for_each(|index| self.define((input, index)));
    }

    /// Links an archive's member if it comes to be needed.
    pub fn offer(&mut self, name: &str, object: Object) {
        for symbol in object.defined() {
            self.offers
                .entry(symbol.clone())
                .or_insert(self.offered.len());
        }
        self.offered.push(Some((name.into(), object)));
    }

    /// Whether an object or an archive's member defines `name`.
    pub fn defines(&self, name: &str) -> bool {
        self.definitions.contains_key(name) || self.offers.contains_key(name)
    }

    /// Whether one of the program's own objects defines `name`.
    pub fn program_defines(&self, name: &str) -> bool {
        self.definitions
            .get(name)
            .is_some_and(|&(input, _)| self.inputs[input].role == Role::Program)
    }

    /// Makes `name` mean what `target` means now, unless it is defined already.
    pub fn alias(&mut self, name: &str, target: &str) {
        if let Some(&definition) = self.definitions.get(target) {
            self.definitions.entry(name.into()).or_insert(definition);
        }
    }

    /// Empties the library object called `name`, if there is one, for a fuller one to take its place.
    pub fn withdraw(&mut self, name: &str) {
        if let Some(index) = self
            .inputs
            .iter()
            .rposition(|input| input.role == Role::Library && input.name == name)
        {
            self.inputs[index].object = Object::default();
            self.definitions.retain(|_, &mut (input, _)| input != index);
        }
    }

    /// The objects in the order added. Once linked, they have their final addresses and bytes.
    pub fn objects(&self) -> impl ExactSizeIterator<Item = &Object> {
        self.inputs.iter().map(|input| &input.object)
    }

    fn symbol(&self, (input, index): Member) -> &Symbol {
        &self.inputs[input].object.symbols[index]
    }

    fn section(&self, (input, index): Member) -> &Section {
        &self.inputs[input].object.sections[index]
    }

    /// The higher of two definitions wins: the program's own first, then the stronger.
    fn rank(&self, member: Member) -> (bool, Strength) {
        let symbol = self.symbol(member);
        let own = self.inputs[member.0].role == Role::Program;
        match (symbol.binding, symbol.home) {
            (Binding::Weak, _) => (own, Strength::Weak),
            (_, Home::Common) => (own, Strength::Common { size: symbol.size }),
            _ => (own, Strength::Strong),
        }
    }

    fn define(&mut self, member: Member) {
        let symbol = self.symbol(member);
        if symbol.binding == Binding::Local || symbol.home == Home::Undefined {
            return;
        }
        let (name, rank) = (symbol.name.clone(), self.rank(member));
        let earlier = *self.definitions.entry(name.clone()).or_insert(member);
        if rank > self.rank(earlier) {
            self.definitions.insert(name, member);
        } else if earlier != member
            && rank == (true, Strength::Strong)
            && rank == self.rank(earlier)
        {
            let [first, second] = [earlier, member].map(|(input, _)| &self.inputs[input].name);
            self.errors.push(format!(
                "`{}` is defined twice: in {first} and in {second}",
                name.escape_debug()
            ));
        }
    }

    /// The definition that a symbol of an input refers to.
    fn resolve(&self, member: Member) -> Option<Member> {
        let symbol = self.symbol(member);
        match symbol.binding {
            Binding::Local => (symbol.home != Home::Undefined).then_some(member),
            _ => self.definitions.get(&symbol.name).copied(),
        }
    }

    /// Gives the common blocks that no definition has replaced a section each, with the largest
    /// alignment that any object asks for.
    fn allocate_commons(&mut self) {
        let mut alignments = FxHashMap::default();
        let symbols = self.objects().flat_map(|object| &object.symbols);
        for symbol in symbols.filter(|symbol| symbol.home == Home::Common) {
            let alignment = alignments.entry(symbol.name.clone()).or_insert(1);
            *alignment = symbol.address.clamp(*alignment, MAX_ALIGNMENT);
        }
        let mut commons: Vec<Member> = self.definitions.values().copied().collect();
        commons.retain(|&member| self.symbol(member).home == Home::Common);
        commons.sort_unstable();
        commons.dedup();
        for (input, index) in commons {
            let Object {
                sections, symbols, ..
            } = &mut self.inputs[input].object;
            let symbol = &mut symbols[index];
            symbol.home = Home::Section(sections.len() as u32);
            symbol.address = 0;
            sections.push(Section {
                size: symbol.size,
                alignment: alignments[&symbol.name].next_power_of_two(),
                ..Section::new(".bss", SectionKind::Zero)
            });
        }
    }

    /// Makes the executable, or says all that is wrong at the first stage that fails.
    pub fn link(&mut self) -> Result<Executable, LinkError> {
        self.missing();
        self.allocate_commons();
        let missing = self.mark_live();
        self.check()?;
        let names_local_memory = missing.iter().any(|name| &**name == LOCAL_MEMORY);
        let layout = self
            .lay_out(names_local_memory)
            .map_err(|cause| LinkError(vec![cause]))?;
        self.relocate(&layout);
        self.check()?;
        Ok(self.join(layout))
    }

    fn check(&mut self) -> Result<(), LinkError> {
        if self.errors.is_empty() {
            Ok(())
        } else {
            Err(LinkError(std::mem::take(&mut self.errors)))
        }
    }
}
