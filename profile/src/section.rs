//! The section that leads from a program's addresses to its source conditions.
//!
//! Each module adds one part, in little-endian words: the version; the length of its [`Survey`] and
//! that survey as JSON; the entry of each surveyed function, and of each launch's worker; the number
//! of marks; and for each mark its instruction's address, the address after it, its condition, its
//! tally and its four additions. Version 1 is the same without launches.
//! Code that was inlined everywhere or left out by the linker has an address that never runs.

use connex_asm::{Executable, FunctionDebug, Label, Statement, Unit};
use connex_ir::{Probe, Tally};
use rustc_hash::FxHashSet;

use crate::{Error, Survey};

const NAME: &str = ".debug_conditions";
const VERSION: u32 = 2;
const NOWHERE: u32 = u32::MAX;

/// In the order of their numbers.
const TALLIES: [Tally; 5] = [
    Tally::Scalar,
    Tally::Widened,
    Tally::Holding,
    Tally::Failing,
    Tally::Cells,
];

pub struct Part {
    pub survey: Survey,
    pub entries: Vec<u32>,
    pub workers: Vec<u32>,
    pub marks: Vec<Mark>,
}

pub struct Mark {
    pub address: u32,
    /// The first edge is that of a jump which is taken.
    pub probe: Probe,
}

impl Survey {
    /// Adds the module's part to the unit that was generated from it.
    pub fn describe(&self, functions: &[FunctionDebug], unit: &mut Unit) {
        let number = |number: usize| Statement::Bytes((number as u32).to_le_bytes().into());
        let text = serde_json::to_vec(self).expect("a survey is plain data");
        let out = &mut unit.statements;
        out.extend([
            Statement::section(NAME),
            number(VERSION as usize),
            number(text.len()),
        ]);
        out.push(Statement::Bytes(text));
        let emitted: FxHashSet<&Label> = functions.iter().map(|function| &function.start).collect();
        let names = self.0.iter().map(|function| &function.name);
        let names = names.chain(self.launches().map(|launch| &launch.worker));
        out.extend(names.map(|name| match Label::named(name) {
            label if emitted.contains(&label) => Statement::word(label),
            _ => number(NOWHERE as usize),
        }));
        let marks = || functions.iter().flat_map(|function| &function.probes);
        out.push(number(marks().count()));
        for (start, end, probe) in marks() {
            let mut bytes = [probe.condition, probe.tally as u32]
                .map(u32::to_le_bytes)
                .concat();
            bytes.extend(probe.adds.as_flattened());
            out.extend([start, end].map(|label| Statement::word(label.clone())));
            out.push(Statement::Bytes(bytes));
        }
    }
}

pub fn read(executable: &Executable) -> Result<Vec<Part>, Error> {
    let mut bytes = executable.section(NAME).unwrap_or_default();
    let mut parts = Vec::new();
    while !bytes.is_empty() {
        let damaged = || {
            Error(format!(
                "its section {NAME} is damaged or of another version"
            ))
        };
        parts.push(read_part(&mut bytes).ok_or_else(damaged)?);
    }
    Ok(parts)
}

fn word(bytes: &mut &[u8]) -> Option<u32> {
    Some(u32::from_le_bytes(*bytes.split_off(..4)?.as_array()?))
}

fn read_part(bytes: &mut &[u8]) -> Option<Part> {
    word(bytes).filter(|version| (1..=VERSION).contains(version))?;
    let length = word(bytes)? as usize;
    let survey: Survey = serde_json::from_slice(bytes.split_off(..length)?).ok()?;
    let mut words = |count| (0..count).map(|_| word(bytes)).collect::<Option<_>>();
    let (entries, workers) = (words(survey.0.len())?, words(survey.launches().count())?);
    let marks = (0..word(bytes)?).map(|_| {
        let (address, end, condition) = (word(bytes)?, word(bytes)?, word(bytes)?);
        let tally = *TALLIES.get(word(bytes)? as usize)?;
        let [a, b, c, d] = word(bytes)?.to_le_bytes();
        let probe = Probe {
            condition,
            tally,
            adds: [[a, b], [c, d]],
        };
        // A branch that the assembler had to lengthen starts with the opposite one.
        let probe = probe.inverted_if(end.wrapping_sub(address) > 4);
        Some(Mark { address, probe })
    });
    let marks = marks.collect::<Option<_>>()?;
    Some(Part {
        survey,
        entries,
        workers,
        marks,
    })
}
