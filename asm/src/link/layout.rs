//! Gives every live section an address, and defines the symbols that mark the boundaries.
//!
//! Main memory holds, from the machine's origin: `.vectors`, code, constants, data, zeros, and then
//! the heap. Local memory holds the program's own lines, static vectors, and then free space.

use super::{Linker, Member, Role};
use crate::elf::PAGE;
use crate::object::in_family;
use crate::{Home, Section, SectionKind};
use connex_isa::Machine;
use rustc_hash::FxHashMap;

/// The lines that a program manages itself, from address 0 of local memory.
pub const LOCAL_MEMORY: &str = "localMemory";
/// An absolute symbol by which an object asks for so many of them.
pub const LOCAL_LINES: &str = "__local_lines";
/// The output section that holds those lines.
pub(super) const OWN_LINES: &str = ".local.program";

/// How many lines a program gets by naming [`LOCAL_MEMORY`].
pub fn default_local_lines(machine: &Machine) -> u32 {
    machine.array.map_or(0, |array| array.lines / 2)
}

/// The addresses that a line of local memory takes.
const LINE_STEP: u64 = 4;
const HEAP_ALIGNMENT: u64 = 16;
const POINTER_BYTES: u32 = 4;

/// The output sections that always exist, in order within each kind. Each gathers its family.
const FAMILIES: [(&str, SectionKind); 12] = [
    (".vectors", SectionKind::Code),
    (".text", SectionKind::Code),
    (".rodata", SectionKind::ReadOnly),
    (".local.image", SectionKind::ReadOnly),
    (".init_array", SectionKind::ReadOnly),
    (".fini_array", SectionKind::ReadOnly),
    (".tdata", SectionKind::Data),
    (".data", SectionKind::Data),
    (".bss", SectionKind::Zero),
    (OWN_LINES, SectionKind::Local),
    (".local.data", SectionKind::Local),
    (".local.bss", SectionKind::Local),
];

/// A section of the executable, without its bytes.
pub(super) struct Output {
    pub section: Section,
    pub members: Vec<Member>,
}

impl Output {
    fn new(name: &str, kind: SectionKind) -> Self {
        Self {
            section: Section::new(name, kind),
            members: Vec::new(),
        }
    }

    pub fn end(&self) -> u64 {
        u64::from(self.section.address) + u64::from(self.section.size)
    }
}

pub(super) struct Layout {
    pub outputs: Vec<Output>,
    /// What the linker defines, for programs that do not.
    pub symbols: FxHashMap<String, u32>,
}

impl Linker<'_> {
    pub(super) fn lay_out(&mut self, names_local_memory: bool) -> Result<Layout, String> {
        let (mut outputs, fixed) = self.gather();
        let own = outputs
            .iter_mut()
            .find(|output| output.section.name == OWN_LINES)
            .expect("it is in the table");
        if own.members.is_empty() {
            own.section.size = self
                .local_lines(names_local_memory)
                .saturating_mul(LINE_STEP as u32);
        }
        outputs
            .iter_mut()
            .try_for_each(|output| self.pack(output))?;
        self.place_in_main_memory(&mut outputs, &fixed)?;
        let local_free = self.place_in_local_memory(&mut outputs)?;
        for output in &outputs {
            for &(input, index) in &output.members {
                self.inputs[input].object.sections[index].address += output.section.address;
            }
        }
        let mut symbols = boundaries(&outputs);
        outputs.extend(fixed);
        let end = self
            .check_main_memory(&outputs)?
            .next_multiple_of(HEAP_ALIGNMENT) as u32;
        let local_end = self
            .machine
            .array
            .map_or(0, |array| array.lines * LINE_STEP as u32);
        let image = symbols["__local_image_start"];
        let marks = [
            ("__heap_start", end),
            ("_end", end),
            ("__local_image", image),
            ("__local_free", local_free),
            ("__local_end", local_end),
        ];
        symbols.extend(marks.map(|(name, value)| (name.into(), value)));
        symbols.extend(self.machine.array.map(|_| (LOCAL_MEMORY.into(), 0)));
        Ok(Layout { outputs, symbols })
    }

    fn local_lines(&self, named: bool) -> u32 {
        let symbols = self.inputs.iter().flat_map(|input| &input.object.symbols);
        let requests =
            symbols.filter(|symbol| symbol.home == Home::Absolute && &*symbol.name == LOCAL_LINES);
        let default = if named {
            default_local_lines(self.machine)
        } else {
            0
        };
        requests
            .map(|symbol| symbol.address)
            .max()
            .unwrap_or(default)
    }

    /// The output sections that the linker places, in order, and those with a fixed address.
    fn gather(&self) -> (Vec<Output>, Vec<Output>) {
        let mut outputs: Vec<Output> = FAMILIES
            .iter()
            .map(|&(name, kind)| Output::new(name, kind))
            .collect();
        let mut fixed = Vec::new();
        let mut others = FxHashMap::default();
        let mut order: Vec<usize> = (0..self.inputs.len()).collect();
        order.sort_by_key(|&input| self.inputs[input].role != Role::Startup);
        for member in order
            .into_iter()
            .flat_map(|input| self.live_sections(input))
        {
            let section = self.section(member);
            if section.address != 0 && section.kind != SectionKind::Metadata {
                let section = Section {
                    address: section.address,
                    size: section.size,
                    ..Section::new(&section.name, section.kind)
                };
                fixed.push(Output {
                    section,
                    members: vec![member],
                });
                continue;
            }
            let belongs = |&(name, kind): &(&str, SectionKind)| {
                in_family(&section.name, name)
                    && (kind == section.kind
                        || kind == SectionKind::ReadOnly && section.kind == SectionKind::Data)
            };
            let index = FAMILIES.iter().position(belongs).unwrap_or_else(|| {
                *others
                    .entry((&section.name, section.kind))
                    .or_insert_with(|| {
                        outputs.push(Output::new(&section.name, section.kind));
                        outputs.len() - 1
                    })
            });
            outputs[index].members.push(member);
        }
        for output in &mut outputs {
            if output.section.name.ends_with("_array") {
                (output.members).sort_by_key(|&member| priority(self.section(member)));
                if !output.members.is_empty() {
                    output.section.alignment = POINTER_BYTES;
                }
            }
        }
        outputs.sort_by_key(|output| output.section.kind);
        (outputs, fixed)
    }

    /// Gives each member its offset, and the output its size and alignment.
    fn pack(&mut self, output: &mut Output) -> Result<(), String> {
        let whole = &mut output.section;
        for &(input, index) in &output.members {
            let section = &mut self.inputs[input].object.sections[index];
            if whole.kind == SectionKind::Metadata {
                // No memory limits the size of what is not loaded, so its padding is kept small.
                section.alignment = section.alignment.min(PAGE);
            }
            let start = whole.size.checked_next_multiple_of(section.alignment);
            let end = start.and_then(|start| start.checked_add(section.size));
            whole.size =
                end.ok_or_else(|| format!("the section {:?} is larger than 4 GiB", whole.name))?;
            section.address = whole.size - section.size;
            whole.alignment = whole.alignment.max(section.alignment);
        }
        Ok(())
    }

    fn place_in_main_memory(&self, outputs: &mut [Output], fixed: &[Output]) -> Result<(), String> {
        let mut obstacles: Vec<&Output> = fixed
            .iter()
            .filter(|each| each.section.kind.in_main_memory())
            .collect();
        obstacles.sort_by_key(|each| each.section.address);
        let origin = u64::from(self.machine.target.origin);
        // Code at the origin is where the machine starts, so it cannot move out of the way.
        let pinned = obstacles
            .first()
            .is_none_or(|first| u64::from(first.section.address) != origin);
        let (mut next, mut writable) = (origin, false);
        for Output { section, .. } in outputs
            .iter_mut()
            .filter(|output| output.section.kind.in_main_memory())
        {
            // A process gets its protections by the page.
            if section.kind.is_writable() && !writable && self.machine.process.is_some() {
                next = next.next_multiple_of(PAGE.into());
            }
            writable |= section.kind.is_writable();
            let (alignment, size) = (u64::from(section.alignment), u64::from(section.size));
            next = next.next_multiple_of(alignment);
            for obstacle in &obstacles {
                let starts_program = pinned && next == origin && section.kind == SectionKind::Code;
                if !starts_program
                    && size > 0
                    && next < obstacle.end()
                    && next + size > obstacle.section.address.into()
                {
                    next = obstacle.end().next_multiple_of(alignment);
                }
            }
            section.address =
                u32::try_from(next + size).map_err(|_| self.too_large(next + size))? - section.size;
            next += size;
        }
        Ok(())
    }

    fn too_large(&self, end: u64) -> String {
        format!(
            "the program reaches address {end:#x}, outside main memory ({} MiB)",
            self.machine.memory.bytes >> 20
        )
    }

    /// Gives the end of what the program has in main memory.
    fn check_main_memory(&self, outputs: &[Output]) -> Result<u64, String> {
        let mut loaded: Vec<&Output> = outputs
            .iter()
            .filter(|each| each.section.kind.in_main_memory() && each.section.size > 0)
            .collect();
        loaded.sort_by_key(|output| output.section.address);
        if let Some([low, high]) = loaded
            .array_windows()
            .find(|[low, high]| low.end() > high.section.address.into())
        {
            let [first, second] = [low, high].map(|output| &self.inputs[output.members[0].0].name);
            return Err(format!(
                "`{}` of {first} runs from {:#x} to {:#x}, past the origin {:#x} that {second} sets",
                low.section.name.escape_debug(),
                low.section.address,
                low.end(),
                high.section.address
            ));
        }
        let end = loaded
            .last()
            .ok_or("the program is empty: it has no code and no data")?
            .end();
        let memory = self.machine.memory;
        if end > u64::from(memory.base) + u64::from(memory.bytes) {
            Err(self.too_large(end))
        } else {
            Ok(end)
        }
    }

    /// Gives the address of the first free line.
    fn place_in_local_memory(&self, outputs: &mut [Output]) -> Result<u32, String> {
        let (mut next, mut own) = (0, 0);
        for Output { section, .. } in outputs
            .iter_mut()
            .filter(|output| output.section.kind == SectionKind::Local)
        {
            section.address = next as u32;
            next = (next + u64::from(section.size)).next_multiple_of(LINE_STEP);
            if section.name == OWN_LINES {
                own = next / LINE_STEP;
            }
        }
        let needed = next / LINE_STEP;
        let lines = self.machine.array.map_or(0, |array| array.lines);
        if needed > lines.into() {
            return Err(format!(
                "local memory overflows: {own} lines of `{LOCAL_MEMORY}` and {} of static vectors do not fit in {lines}; -mlocal-lines=N sets the first",
                needed - own
            ));
        }
        Ok(next as u32)
    }
}

/// The number that ends a name such as `.init_array.200`. A section without one comes last.
fn priority(section: &Section) -> u32 {
    let last = section.name.rsplit('.').next().unwrap_or_default();
    last.parse().unwrap_or(u32::MAX)
}

/// `__data_start` and `__data_end` for `.data`, and `__start_name` and `__stop_name` for `name`.
fn boundaries(outputs: &[Output]) -> FxHashMap<String, u32> {
    let mut symbols = FxHashMap::default();
    for output in outputs
        .iter()
        .filter(|output| output.section.kind != SectionKind::Metadata)
    {
        let name = &output.section.name;
        let (start, end) = match name.strip_prefix('.').map(|stem| stem.replace('.', "_")) {
            Some(stem) => (format!("__{stem}_start"), format!("__{stem}_end")),
            None => (format!("__start_{name}"), format!("__stop_{name}")),
        };
        if FAMILIES
            .iter()
            .any(|&(own, kind)| own == name && kind != output.section.kind)
        {
            continue;
        }
        symbols.entry(start).or_insert(output.section.address);
        symbols.entry(end).or_insert(output.end() as u32);
    }
    let code = || {
        outputs
            .iter()
            .filter(|output| output.section.kind == SectionKind::Code)
    };
    symbols.extend(
        code()
            .next()
            .map(|first| ("__text_start".into(), first.section.address)),
    );
    symbols.extend(
        code()
            .next_back()
            .map(|last| ("__text_end".into(), last.end() as u32)),
    );
    symbols
}
