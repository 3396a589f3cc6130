//! The last step: open operands become bits or relocations, and labels become symbols.

use super::symbols::{Base, Definition, Entry, Evaluator, Value};
use super::{Assembler, Fixup, Spot, Target, Term};
use crate::{AssemblyError, Binding, Home, Object, Relocation, Symbol, SymbolKind};
use connex_isa::{Immediate, Machine, RelocationId};
use rustc_hash::FxHashMap;

pub(super) enum Resolution {
    /// What the field or the datum holds.
    Bits(i64),
    Deferred(RelocationId, Value),
}

/// The little-endian bytes of a datum, which may be signed or unsigned.
pub(crate) fn datum_bytes(value: i64, size: u8) -> Result<[u8; 8], String> {
    let bits = 8 * u32::from(size);
    if bits < 64 && !(-1 << (bits - 1)..1 << bits).contains(&value) {
        return Err(format!("the value {value} does not fit {bits} bits"));
    }
    Ok(value.to_le_bytes())
}

/// The relocation that puts an address, under `operator` if there is one, in an operand.
pub(crate) fn operand_relocation(
    machine: &Machine,
    immediate: &Immediate,
    operator: Option<RelocationId>,
) -> Option<RelocationId> {
    let wanted = operator.and_then(|id| machine[id].operator.as_ref());
    immediate
        .relocations
        .iter()
        .copied()
        .find(|&id| machine[id].operator.as_ref() == wanted)
}

impl Evaluator<'_> {
    pub(super) fn resolve(self, fixup: &Fixup, here: Spot) -> Result<Resolution, String> {
        match fixup.target {
            Target::Datum(size) => {
                let value = self.value(&fixup.value, here)?;
                if let Some(number) = self.absolute(value) {
                    return Ok(Resolution::Bits(number));
                }
                let relocation = self.machine.data_relocation(size.into());
                let relocation = relocation
                    .ok_or_else(|| format!("an address does not fit a datum of {size} bytes"))?;
                Ok(Resolution::Deferred(relocation, value))
            }
            Target::Operand(id, position) => {
                let operand = &self.machine[id].operands()[usize::from(position)];
                self.operand(
                    operand.immediate().expect("only immediates are left open"),
                    &fixup.value,
                    here,
                )
            }
        }
    }

    fn operand(self, immediate: &Immediate, term: &Term, here: Spot) -> Result<Resolution, String> {
        let (operator, term) = match term {
            Term::Modified(operator, inner) => (Some(*operator), &**inner),
            _ => (None, term),
        };
        let value = self.value(term, here)?;
        let own = Value {
            base: Base::Spot(here),
            addend: 0,
        };
        let replaceable = matches!(value.base, Base::Symbol(index)
            if self.symbols.entries[index as usize].binding == Some(Binding::Weak));
        let known = match operator {
            _ if replaceable => None,
            Some(operator) => self
                .absolute(value)
                .map(|address| self.machine[operator].operand(address as u32)),
            None if immediate.pc_relative => self
                .distance(own, value)
                .or_else(|| Some(self.absolute(value)?.wrapping_sub(self.absolute(own)?))),
            None => self.absolute(value),
        };
        if let Some(number) = known {
            let stored = immediate.stored(number, 0);
            return stored
                .map(Resolution::Bits)
                .map_err(|cause| cause.to_string());
        }
        match (
            operand_relocation(self.machine, immediate, operator),
            value.base,
        ) {
            (Some(relocation), _) => Ok(Resolution::Deferred(relocation, value)),
            (None, Base::Symbol(index)) if operator.is_none() && self.spot(value).is_none() => {
                Err(format!(
                    "`{}` is not defined in this file, and the linker cannot fill in this operand",
                    self.symbols.entries[index as usize].label
                ))
            }
            (None, _) => Err("this operand cannot take an address in this form".into()),
        }
    }

    /// An entry as the object will have it; `None` if it has no place there.
    fn symbol(self, entry: &Entry) -> Result<Option<Symbol>, String> {
        let at = |spot: Spot, addend: i64| {
            (
                Home::Section(spot.section),
                spot.offset.wrapping_add(addend as u32),
            )
        };
        let mut size = 0;
        let (home, address) = match entry.definition {
            Definition::None if entry.public_name().is_none() => {
                return Err(format!("the label `{}` is not defined", entry.label));
            }
            _ if entry.public_name().is_none() => return Ok(None),
            Definition::None => (Home::Undefined, 0),
            Definition::At(spot) => at(spot.settled(self.drafts), 0),
            Definition::Common {
                size: bytes,
                alignment,
            } => {
                size = bytes;
                (Home::Common, alignment)
            }
            Definition::Equal(ref equal) => match self.value(&equal.0, equal.1)? {
                Value {
                    base: Base::None,
                    addend,
                } => (Home::Absolute, addend as u32),
                value if let Some(spot) = self.spot(value) => at(spot, value.addend),
                _ if entry.binding == Some(Binding::Weak) => {
                    return Err(format!(
                        "the weak symbol `{}` must equal a number or a label of this file",
                        entry.label
                    ));
                }
                _ => return Ok(None),
            },
        };
        if let Some((term, here)) = entry.size.as_deref() {
            size = self
                .absolute(self.value(term, *here)?)
                .ok_or("a size must be a number")? as u32;
        }
        let outside = matches!(home, Home::Undefined | Home::Common);
        Ok(entry.public_name().map(|name| Symbol {
            name: name.clone(),
            binding: match entry.binding.unwrap_or_default() {
                Binding::Local if outside => Binding::Global,
                binding => binding,
            },
            kind: entry.kind,
            home,
            address,
            size,
        }))
    }
}

/// The object's symbols.
#[derive(Default)]
struct Table {
    symbols: Vec<Symbol>,
    /// The place in `symbols` of each of the assembler's entries.
    places: Vec<Option<u32>>,
    /// The nameless symbols that stand for a section's start, or for address 0.
    anchors: FxHashMap<Option<u32>, u32>,
}

impl Table {
    /// A symbol and an addend that make up `value`.
    fn reference(&mut self, evaluator: Evaluator, value: Value) -> (u32, i32) {
        if let Base::Symbol(index) = value.base
            && let Some(place) = self.places[index as usize]
        {
            return (place, value.addend as i32);
        }
        let spot = evaluator.spot(value);
        let section = spot.map(|spot| spot.section);
        let anchor = *self.anchors.entry(section).or_insert_with(|| {
            self.symbols.push(Symbol {
                name: "".into(),
                binding: Binding::Local,
                kind: if section.is_some() {
                    SymbolKind::Section
                } else {
                    SymbolKind::Label
                },
                home: section.map_or(Home::Absolute, Home::Section),
                address: 0,
                size: 0,
            });
            self.symbols.len() as u32 - 1
        });
        (
            anchor,
            (value.addend as i32).wrapping_add_unsigned(spot.map_or(0, |spot| spot.offset)),
        )
    }
}

impl Assembler<'_> {
    pub(super) fn finish(&mut self) -> Result<Object, AssemblyError> {
        self.report.check()?;
        self.position = None;
        self.lay_out();
        self.close_gaps();
        if let Err(cause) = self.write_code_debug() {
            self.report.error(None, cause);
        }
        let mut table = self.symbol_table();
        for (spot, fixup) in std::mem::take(&mut self.fixups) {
            if let Err(cause) = self.fix(&mut table, spot.settled(&self.drafts), &fixup) {
                let place = match fixup.position {
                    Some(_) => String::new(),
                    None => self.debug.place(fixup.location),
                };
                self.report.error(fixup.position, place + &cause);
            }
        }
        self.report.check()?;
        for entry in &mut self.listed {
            (entry.start, entry.end) = (
                entry.start.settled(&self.drafts),
                entry.end.settled(&self.drafts),
            );
        }
        Ok(Object {
            sections: self.drafts.drain(..).map(|draft| draft.section).collect(),
            symbols: table.symbols,
            ..Object::for_machine(self.machine)
        })
    }

    fn symbol_table(&mut self) -> Table {
        let mut table = Table::default();
        for entry in &self.symbols.entries {
            let symbol = self.evaluator().symbol(entry).unwrap_or_else(|cause| {
                self.report.error(entry.position, cause);
                None
            });
            table
                .places
                .push(symbol.is_some().then_some(table.symbols.len() as u32));
            table.symbols.extend(symbol);
        }
        table
    }

    fn fix(&mut self, table: &mut Table, spot: Spot, fixup: &Fixup) -> Result<(), String> {
        let stored = match self.evaluator().resolve(fixup, spot)? {
            Resolution::Bits(stored) => stored,
            Resolution::Deferred(relocation, value) => {
                let (symbol, addend) = table.reference(self.evaluator(), value);
                let number = self.machine[relocation].elf_number;
                let relocations = &mut self.drafts[spot.section as usize].section.relocations;
                relocations.push(Relocation {
                    offset: spot.offset,
                    number,
                    symbol,
                    addend,
                });
                0
            }
        };
        let bytes = &mut self.drafts[spot.section as usize].section.bytes[spot.offset as usize..];
        match fixup.target {
            Target::Datum(size) => {
                bytes[..size.into()].copy_from_slice(&datum_bytes(stored, size)?[..size.into()])
            }
            Target::Operand(id, position) => {
                let field = &self.machine[id].operands()[usize::from(position)].field;
                let word = bytes.first_chunk_mut().expect("an instruction lies here");
                *word = (u32::from_le_bytes(*word) & !field.mask() | field.insert(stored as u32))
                    .to_le_bytes();
            }
        }
        Ok(())
    }
}
