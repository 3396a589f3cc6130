//! Objects and executables as assembly text that assembles to the same bytes.

use crate::print::{Printed, comment, machine_directive};
use crate::{
    Binding, Executable, Expression, Home, Label, Object, Relocation, Section, SectionKind,
    SourceLines, Statement, SymbolKind, Symbolic,
};
use connex_isa::{INSTRUCTION_BYTES, Immediate, Machine, RelocationId};
use rustc_hash::FxHashSet;
use std::collections::BTreeMap;
use std::fmt::Write;

/// A run of zeros this long is written as a count.
const LONG_RUN: usize = 16;

/// What to show.
#[derive(Clone, Copy, Debug, Default)]
pub struct View<'a> {
    /// Only this function or variable.
    pub symbol: Option<&'a str>,
    /// Comments that say which source line the code comes from.
    pub lines: Option<&'a SourceLines>,
}

impl Object {
    pub fn disassemble(&self, machine: &Machine, view: View) -> String {
        Disassembler::new(machine, self, view).run()
    }
}

impl Executable {
    pub fn disassemble(&self, machine: &Machine, view: View) -> String {
        let mut object = self.object.clone();
        for symbol in &mut object.symbols {
            if let Home::Section(index) = symbol.home {
                symbol.address = symbol
                    .address
                    .wrapping_sub(object.sections[index as usize].address);
            }
        }
        let code = (0..)
            .zip(&object.sections)
            .filter(|(_, each)| each.kind == SectionKind::Code && each.size > 0);
        Disassembler {
            linked: Some(code.map(|(index, each)| (each.address, index)).collect()),
            ..Disassembler::new(machine, &object, view)
        }
        .run()
    }
}

struct Disassembler<'a> {
    machine: &'a Machine,
    /// Its symbols' addresses count from the start of their sections.
    object: &'a Object,
    view: View<'a>,
    /// For an executable, its code sections by address.
    linked: Option<BTreeMap<u32, u32>>,
    /// A distinct label for each symbol.
    names: Vec<Label>,
    /// The symbols at each section and offset. A jump's target may have none.
    labels: BTreeMap<(u32, u32), Vec<usize>>,
    source_line: Option<(&'a str, u32)>,
    text: String,
}

impl<'a> Disassembler<'a> {
    fn new(machine: &'a Machine, object: &'a Object, view: View<'a>) -> Self {
        let mut labels = BTreeMap::<_, Vec<_>>::new();
        let globals = object
            .symbols
            .iter()
            .filter(|symbol| symbol.binding != Binding::Local);
        let mut taken: FxHashSet<&str> = globals
            .map(|symbol| &*symbol.name)
            .chain(["", "."])
            .collect();
        let all: FxHashSet<&str> = object.symbols.iter().map(|symbol| &*symbol.name).collect();
        let mut names = Vec::new();
        for (index, symbol) in object.symbols.iter().enumerate() {
            let distinct = symbol.binding != Binding::Local || taken.insert(&symbol.name);
            names.push(Label::named(&if distinct {
                symbol.name.to_string()
            } else {
                let mut name = format!("{}.{index}", symbol.name);
                while all.contains(&*name) {
                    name.push('_');
                }
                name
            }));
            if let Home::Section(section) = symbol.home
                && symbol.is_shown()
            {
                labels
                    .entry((section, symbol.address))
                    .or_default()
                    .push(index);
            }
        }
        Self {
            machine,
            object,
            view,
            linked: None,
            names,
            labels,
            source_line: None,
            text: machine_directive(machine),
        }
    }

    fn run(mut self) -> String {
        let sections = || {
            (0..)
                .zip(&self.object.sections)
                .filter(|(_, each)| each.kind != SectionKind::Metadata)
        };
        // Going over the code once finds the places that need labels.
        let header = self.text.len();
        sections().for_each(|(index, section)| self.contents(index, section, 0, section.size));
        self.text.truncate(header);
        self.source_line = None;
        if let Some(name) = self.view.symbol {
            self.one_symbol(name);
            return self.text;
        }
        self.outside_symbols();
        for (index, section) in sections() {
            if section.size == 0 && !self.labels.contains_key(&(index, 0)) {
                continue;
            }
            self.write(&Statement::Section(
                section.name.as_str().into(),
                section.kind,
            ));
            if section.address != 0 {
                self.write(&Statement::Origin(section.address));
            } else if section.alignment > 1 {
                self.write(&Statement::align(section.alignment));
            }
            self.contents(index, section, 0, section.size);
            self.write_labels(index, section.size);
        }
        self.text
    }

    fn one_symbol(&mut self, name: &str) {
        for symbol in self
            .object
            .symbols
            .iter()
            .filter(|symbol| *symbol.name == *name)
        {
            let Home::Section(index) = symbol.home else {
                continue;
            };
            let section = &self.object.sections[index as usize];
            let mut later = self
                .labels
                .range((index, symbol.address)..=(index, u32::MAX))
                .skip(1);
            let next = later
                .find(|(_, symbols)| !symbols.is_empty())
                .map_or(u32::MAX, |(&(_, offset), _)| offset);
            let end = if symbol.size == 0 {
                next
            } else {
                symbol.address.saturating_add(symbol.size)
            };
            self.contents(index, section, symbol.address, end.min(section.size));
        }
    }

    fn outside_symbols(&mut self) {
        for (symbol, label) in self.object.symbols.iter().zip(self.names.clone()) {
            if symbol.name.is_empty() || matches!(symbol.home, Home::Section(_)) {
                continue;
            }
            if symbol.binding != Binding::Local {
                self.write(&Statement::Binding(label.clone(), symbol.binding));
            }
            match symbol.home {
                Home::Absolute => self.write(&Statement::Equate(
                    label,
                    Box::new(Expression::Number(symbol.address.into())),
                )),
                Home::Common => self.write(&Statement::Common {
                    label,
                    size: symbol.size,
                    alignment: symbol.address,
                }),
                _ => {}
            }
        }
    }

    fn write(&mut self, statement: &Statement) {
        let _ = writeln!(self.text, "{}", Printed(self.machine, statement));
    }

    /// The label of a place, made up if no symbol is there.
    fn label(&mut self, section: u32, offset: u32) -> Label {
        match self.labels.entry((section, offset)).or_default().last() {
            Some(&symbol) => self.names[symbol].clone(),
            None if self.linked.is_some() => Label::named(&format!(
                ".L{:x}",
                self.object.sections[section as usize]
                    .address
                    .wrapping_add(offset)
            )),
            None => Label::named(&format!(".L{section}_{offset:x}")),
        }
    }

    fn write_labels(&mut self, section: u32, offset: u32) {
        let Some(symbols) = self.labels.get(&(section, offset)).cloned() else {
            return;
        };
        if symbols.is_empty() {
            let label = self.label(section, offset);
            self.write(&Statement::Label(label));
        }
        for index in symbols {
            let (symbol, label) = (&self.object.symbols[index], self.names[index].clone());
            if symbol.kind != SymbolKind::Label {
                self.text.push('\n');
                self.write(&Statement::Kind(label.clone(), symbol.kind));
                self.write(&Statement::Size(
                    label.clone(),
                    Box::new(Expression::Number(symbol.size.into())),
                ));
            }
            if symbol.binding != Binding::Local {
                self.write(&Statement::Binding(label.clone(), symbol.binding));
            }
            self.write(&Statement::Label(label));
        }
    }

    fn contents(&mut self, index: u32, section: &'a Section, mut offset: u32, end: u32) {
        let relocations: BTreeMap<u32, &Relocation> = section
            .relocations
            .iter()
            .map(|each| (each.offset, each))
            .collect();
        while offset < end {
            self.write_labels(index, offset);
            let next_label = self
                .labels
                .range((index, offset + 1)..(index, end))
                .next()
                .map(|(&(_, at), _)| at);
            let next_relocation = relocations.range(offset + 1..).next().map(|(&at, _)| at);
            let stop = [next_label, next_relocation]
                .into_iter()
                .flatten()
                .fold(end, u32::min);
            offset += match section.bytes.get(offset as usize..stop as usize) {
                Some(bytes) => {
                    self.item(index, offset, bytes, relocations.get(&offset).copied()) as u32
                }
                None => {
                    self.write(&Statement::zeros(stop - offset));
                    stop - offset
                }
            };
        }
    }

    /// Writes what `bytes` begin with, and gives its length.
    fn item(
        &mut self,
        section: u32,
        offset: u32,
        bytes: &[u8],
        relocation: Option<&Relocation>,
    ) -> usize {
        let machine = self.machine;
        let open = relocation.and_then(|each| {
            Some((
                machine.relocation_numbered(each.number)?,
                self.referent(each),
            ))
        });
        if let Some((id, value)) = &open
            && let Some(size) = machine[*id].data_bytes
        {
            self.write(&Statement::Value(size as u8, Box::new(value.clone())));
            return size as usize;
        }
        let zeros = bytes.iter().take_while(|&&byte| byte == 0).count();
        let Section { kind, address, .. } = self.object.sections[section as usize];
        let address = address.wrapping_add(offset);
        let misaligned = (address.wrapping_neg() % INSTRUCTION_BYTES) as usize;
        let length = match bytes.first_chunk() {
            _ if zeros >= LONG_RUN && open.is_none() => {
                let count = if kind == SectionKind::Code {
                    zeros - zeros % INSTRUCTION_BYTES as usize
                } else {
                    zeros
                };
                self.write(&Statement::zeros(count as u32));
                return count;
            }
            Some(&word) if kind == SectionKind::Code && misaligned == 0 => {
                let word = u32::from_le_bytes(word);
                let statement = self.instruction(section, address, word, open);
                self.write_code(&statement, address, word);
                return INSTRUCTION_BYTES as usize;
            }
            Some(_) if kind == SectionKind::Code => misaligned,
            _ => bytes
                .windows(LONG_RUN)
                .position(|run| run == [0; LONG_RUN])
                .unwrap_or(bytes.len())
                .max(1),
        };
        self.write(&Statement::Bytes(bytes[..length].to_vec()));
        length
    }

    fn referent(&mut self, relocation: &Relocation) -> Expression {
        let symbol = &self.object.symbols[relocation.symbol as usize];
        let addend = relocation.addend;
        match symbol.home {
            _ if !symbol.name.is_empty() => Expression::Address(
                self.names[relocation.symbol as usize].clone(),
                addend.into(),
            ),
            Home::Section(section) => {
                let inside =
                    i64::from(addend).clamp(0, self.object.sections[section as usize].size.into());
                Expression::Address(
                    self.label(section, inside as u32),
                    i64::from(addend) - inside,
                )
            }
            _ => Expression::Number(addend.into()),
        }
    }

    fn instruction(
        &mut self,
        section: u32,
        address: u32,
        word: u32,
        open: Option<(RelocationId, Expression)>,
    ) -> Statement {
        let machine = self.machine;
        let canonical = machine
            .decode(word, address)
            .filter(|decoded| machine.encode(decoded, address) == Ok(word));
        let Some(decoded) = canonical else {
            return Statement::word(Expression::Number(word.into()));
        };
        let id = decoded.main.id;
        let find = |test: &dyn Fn(&Immediate) -> bool| {
            machine[id]
                .operands()
                .iter()
                .position(|operand| operand.immediate().is_some_and(test))
        };
        let (operand, value) = if let Some((relocation, value)) = open
            && let Some(operand) = find(&|immediate| immediate.relocations.contains(&relocation))
        {
            match machine[relocation].operator {
                Some(_) => (operand, Expression::Modified(relocation, Box::new(value))),
                None => (operand, value),
            }
        } else if let Some(operand) = find(&|immediate| immediate.pc_relative) {
            (
                operand,
                self.jump_target(section, address, decoded.main.operands[operand] as u32),
            )
        } else {
            return Statement::Instruction(word);
        };
        Statement::Symbolic(Box::new(Symbolic {
            id,
            word,
            operand: operand as u8,
            value,
        }))
    }

    fn jump_target(&mut self, own: u32, address: u32, target: u32) -> Expression {
        let holds = |&index: &u32| {
            let section = &self.object.sections[index as usize];
            section.kind == SectionKind::Code && target.wrapping_sub(section.address) < section.size
        };
        let other =
            (self.linked.as_ref()).and_then(|code| Some(*code.range(..=target).next_back()?.1));
        match [own]
            .into_iter()
            .chain(other)
            .find(holds)
            .filter(|_| target.is_multiple_of(INSTRUCTION_BYTES))
        {
            Some(index) => self
                .label(index, target - self.object.sections[index as usize].address)
                .into(),
            None => Expression::here((target.wrapping_sub(address) as i32).into()),
        }
    }

    fn write_code(&mut self, statement: &Statement, address: u32, word: u32) {
        let line = self.view.lines.and_then(|lines| lines.at(address));
        if let Some((path, number)) = line.filter(|_| line != self.source_line) {
            self.write(&Statement::Comment(format!("{path}:{number}").into()));
            self.source_line = line;
        }
        let text = Printed(self.machine, statement).to_string();
        let note = comment(self.machine, &format!("{address:8x}: {word:08x}"));
        let _ = writeln!(self.text, "{text:40} {note}");
    }
}
