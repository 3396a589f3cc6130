//! Finds the archive members and the library sections that a program reaches.

use super::{Linker, Member, Role};
use crate::object::in_family;
use crate::{Binding, Home, Section, SectionKind};
use std::sync::Arc;

impl Linker<'_> {
    /// Links the archive members that are needed, and gives the names that still have no definition,
    /// sorted. Those that the linker defines itself are among them.
    pub fn missing(&mut self) -> Vec<Arc<str>> {
        let mut examined = 0;
        while let Some(input) = self.inputs.get(examined) {
            let wanted = input
                .object
                .undefined()
                .filter(|name| !self.program_defines(name));
            let members: Vec<usize> = wanted
                .filter_map(|name| self.offers.get(name).copied())
                .collect();
            for index in members {
                if let Some((name, object)) = self.offered[index].take() {
                    self.add(&name, object, Role::Program);
                }
            }
            examined += 1;
        }
        self.mark_live()
    }

    /// Settles which sections are live, and gives the undefined names that they use, sorted.
    pub(super) fn mark_live(&mut self) -> Vec<Arc<str>> {
        for input in &mut self.inputs {
            let is_live = |section| input.role != Role::Library || is_root(section);
            input.live = input.object.sections.iter().map(is_live).collect();
        }
        let mut work: Vec<Member> = (0..self.inputs.len())
            .flat_map(|input| self.live_sections(input))
            .collect();
        let mut missing = Vec::new();
        while let Some(member) = work.pop() {
            if self.section(member).kind == SectionKind::Metadata {
                continue;
            }
            for index in 0..self.section(member).relocations.len() {
                let used = (
                    member.0,
                    self.section(member).relocations[index].symbol as usize,
                );
                match self.resolve(used) {
                    Some(found) if let Home::Section(home) = self.symbol(found).home => {
                        let live = &mut self.inputs[found.0].live[home as usize];
                        if !std::mem::replace(live, true) {
                            work.push((found.0, home as usize));
                        }
                    }
                    None if self.symbol(used).binding == Binding::Global => {
                        missing.push(self.symbol(used).name.clone())
                    }
                    _ => {}
                }
            }
        }
        missing.sort();
        missing.dedup();
        missing
    }

    pub(super) fn live_sections(&self, input: usize) -> impl Iterator<Item = Member> {
        let sections = self.inputs[input].live.iter().enumerate();
        sections.filter_map(move |(index, &live)| live.then_some((input, index)))
    }
}

/// Whether a library's section is linked although nothing refers to it. The initial values of
/// vectors are found by their position, so none of those may go.
fn is_root(section: &Section) -> bool {
    let kept = [".init_array", ".fini_array", ".local.data", ".local.image"];
    section.kind == SectionKind::Metadata || kept.iter().any(|base| in_family(&section.name, base))
}
