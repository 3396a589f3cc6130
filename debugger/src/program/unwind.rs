//! A thread's call stack, from `.debug_frame`.

use super::dwarf::{Reader, register};
use super::{Program, SourceLine, holding};
use connex_asm::Executable;
use connex_isa::{INSTRUCTION_BYTES, Machine, Register};
use connex_sim::{Location, Simulator};
use gimli::{CfaRule, CieOrFde, DebugFrame, LittleEndian, RegisterRule, UnwindSection};
use std::ops::Range;

/// The most frames that a backtrace shows.
pub(crate) const SHOWN_FRAMES: usize = 64;

/// How to find the caller's registers from some addresses.
pub(super) struct Rule {
    addresses: Range<u32>,
    /// The frame address, as a register and an offset.
    base: (Register, i32),
    /// Registers that lie in memory, with their offsets from the frame address.
    saved: Vec<(Register, i32)>,
    /// Registers that the caller has higher by an amount.
    lowered: Vec<(Register, i32)>,
}

#[derive(Clone, Debug)]
pub(crate) struct Frame {
    /// The next instruction of the innermost frame, and the call in each other one.
    pub site: u32,
    /// The stack pointer's value at the function's entry.
    pub address: u32,
    /// The scalar registers whose values in this frame are known.
    registers: Vec<Option<u32>>,
    /// Whether the thread's registers are this frame's.
    pub innermost: bool,
    /// The inlined call that it stands for. Such a frame shares the machine's state with its caller.
    pub inlined: Option<usize>,
    pub line: Option<SourceLine>,
}

impl Frame {
    pub fn register(&self, register: Register) -> Option<u32> {
        self.registers[usize::from(register.0)]
    }
}

pub(super) fn rules(executable: &Executable, machine: &Machine) -> Vec<Rule> {
    let mut section = DebugFrame::new(
        executable.section(".debug_frame").unwrap_or_default(),
        LittleEndian,
    );
    section.set_address_size(4);
    let mut rules = Vec::new();
    // A damaged table still serves as far as it could be read.
    let _ = read(&section, machine, &mut rules);
    rules.sort_by_key(|rule| rule.addresses.start);
    rules
}

fn read(
    section: &DebugFrame<Reader>,
    machine: &Machine,
    rules: &mut Vec<Rule>,
) -> gimli::Result<()> {
    let (bases, mut context) = (gimli::BaseAddresses::default(), gimli::UnwindContext::new());
    let mut entries = section.entries(&bases);
    while let Some(entry) = entries.next()? {
        let CieOrFde::Fde(partial) = entry else {
            continue;
        };
        let function = partial.parse(DebugFrame::cie_from_offset)?;
        if function.initial_address() >= u32::MAX.into() {
            continue;
        }
        let mut rows = function.rows(section, &bases, &mut context)?;
        while let Some(row) = rows.next_row()? {
            let encoding = function.cie().encoding();
            rules.extend(rule(row, section, encoding, machine)?);
        }
    }
    Ok(())
}

/// `None` for a row with no addresses, or whose frame address is not a register and an offset.
fn rule(
    row: &gimli::UnwindTableRow<usize>,
    section: &DebugFrame<Reader>,
    encoding: gimli::Encoding,
    machine: &Machine,
) -> gimli::Result<Option<Rule>> {
    let base = match *row.cfa() {
        CfaRule::RegisterAndOffset {
            register: base,
            offset,
        } if row.start_address() < row.end_address()
            && let Some(base) = register(machine, base) =>
        {
            (base, offset as i32)
        }
        _ => return Ok(None),
    };
    let (mut saved, mut lowered) = (Vec::new(), Vec::new());
    for (number, how) in row.registers() {
        match (register(machine, *number), how) {
            (Some(own), RegisterRule::Offset(offset)) => saved.push((own, *offset as i32)),
            (Some(own), RegisterRule::ValExpression(value)) => {
                let first = value.get(section)?.operations(encoding).next()?;
                if let Some(gimli::Operation::RegisterOffset { offset, .. }) = first {
                    lowered.push((own, offset as i32));
                }
            }
            _ => {}
        }
    }
    let addresses = row.start_address() as u32..row.end_address() as u32;
    Ok(Some(Rule {
        addresses,
        base,
        saved,
        lowered,
    }))
}

impl Program {
    /// A thread's frames, from the innermost out to `main`.
    pub(crate) fn frames<'a>(
        &'a self,
        simulator: &'a Simulator,
        thread: usize,
    ) -> impl Iterator<Item = Frame> + 'a {
        let registers = self
            .machine
            .each_register()
            .map(|(register, _)| simulator.word(thread, Location::Register(register)));
        let innermost = self.frame(simulator.pc(thread), registers.collect(), true);
        std::iter::successors(Some(innermost), |frame| {
            self.inlined_into(frame)
                .or_else(|| self.caller(simulator, frame))
        })
    }

    fn rule(&self, address: u32) -> Option<&Rule> {
        holding(&self.frames, address, |rule| &rule.addresses)
    }

    fn frame(&self, site: u32, registers: Vec<Option<u32>>, innermost: bool) -> Frame {
        let (base, offset) = self
            .rule(site)
            .map_or((self.machine.convention.stack_pointer, 0), |rule| rule.base);
        let address = registers[usize::from(base.0)]
            .unwrap_or(0)
            .wrapping_add_signed(offset);
        let row = self.row(site);
        Frame {
            inlined: row.and_then(|row| row.inlined),
            line: row.map(|row| row.line),
            site,
            address,
            registers,
            innermost,
        }
    }

    /// Code with no rules is taken for a leaf, if the link register bears that out.
    fn caller(&self, simulator: &Simulator, frame: &Frame) -> Option<Frame> {
        let convention = &self.machine.convention;
        let rule = self.rule(frame.site);
        if self
            .executable
            .symbol_at(frame.site)
            .is_some_and(|symbol| &*symbol.name == "main")
        {
            return None;
        }
        let mut registers = frame.registers.clone();
        for &(register, offset) in rule.iter().flat_map(|rule| &rule.saved) {
            let word = simulator
                .main(frame.address.wrapping_add_signed(offset), 4)
                .and_then(<[u8]>::first_chunk);
            registers[usize::from(register.0)] = word.map(|word| u32::from_le_bytes(*word));
        }
        for &(register, amount) in rule.iter().flat_map(|rule| &rule.lowered) {
            registers[usize::from(register.0)] = frame
                .register(register)
                .map(|value| value.wrapping_add_signed(amount));
        }
        let site = registers[usize::from(convention.link.0)]
            .take()?
            .wrapping_sub(INSTRUCTION_BYTES);
        convention
            .caller_saved
            .iter()
            .for_each(|register| registers[usize::from(register.0)] = None);
        registers[usize::from(convention.stack_pointer.0)] = Some(frame.address);
        let plausible = rule.is_some()
            || self.executable.symbol_at(site) != self.executable.symbol_at(frame.site);
        (plausible && self.is_call(simulator, site)).then(|| self.frame(site, registers, false))
    }

    /// Lines that say how a thread came to where it is, each with its source text if that can be read.
    pub fn backtrace(&self, simulator: &Simulator, thread: usize) -> Vec<String> {
        let mut sites: Vec<_> = self
            .frames(simulator, thread)
            .take(SHOWN_FRAMES + 1)
            .map(|frame| (frame.site, frame.inlined, frame.line))
            .collect();
        let more = sites.drain(SHOWN_FRAMES.min(sites.len())..).len() > 0;
        let (mut lines, mut depth) = (Vec::new(), 0);
        for run in sites.chunk_by(|a, b| a == b) {
            let (site, inlined, line) = run[0];
            lines.push(format!("#{depth} {}", self.place_of(site, inlined, line)));
            let source = line.and_then(|line| Some((line.number, self.text(line)?)));
            lines.extend(source.map(|(number, text)| format!("{number:7} | {:.120}", text.trim())));
            lines.extend(
                (run.len() > 1)
                    .then(|| format!("   and {} more frames at the same place", run.len() - 1)),
            );
            depth += run.len();
        }
        lines.extend(more.then(|| "   and more".into()));
        lines
    }
}
