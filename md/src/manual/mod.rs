//! A machine's manual, in Markdown.

mod diagram;

use std::fmt::Write;

use connex_isa::{
    Alias, Argument, Instruction, Machine, Mode, Notation, Operand, OperandKind, Origin, Register,
    Syntax,
};

use diagram::diagram;

/// The manual: parameters, state, devices and convention, then every instruction.
pub fn manual(machine: &Machine) -> String {
    let mut manual = Manual {
        machine,
        text: String::new(),
    };
    manual.introduction();
    manual.parameters();
    manual.state();
    manual.system();
    manual.convention();
    manual.relocations();
    manual.instructions();
    manual.riders();
    manual.aliases();
    manual.text.trim_end().to_owned() + "\n"
}

struct Manual<'a> {
    machine: &'a Machine,
    text: String,
}

fn marked(text: &str, origin: Option<Origin>) -> String {
    origin.map_or(text.to_owned(), |origin| {
        format!("{text} (*{}*)", origin.name())
    })
}

fn code(text: impl std::fmt::Display) -> String {
    format!("`{text}`")
}

/// The items, each once, in the order of first appearance.
fn distinct<T: PartialEq>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    items.into_iter().fold(Vec::new(), |mut seen, item| {
        if !seen.contains(&item) {
            seen.push(item);
        }
        seen
    })
}

/// The variants of each mnemonic, in the order of first appearance.
fn by_mnemonic(all: &[Instruction]) -> impl Iterator<Item = Vec<&Instruction>> {
    let names = distinct(all.iter().map(|instruction| &instruction.name)).into_iter();
    names.map(|name| all.iter().filter(|each| each.name == *name).collect())
}

/// An instruction as assembly, with `operand` standing for each operand.
fn written(syntax: &Syntax, operand: impl Fn(usize) -> String) -> String {
    let mut text = String::new();
    let result = syntax.write(&mut text, |text, position| {
        text.write_str(&operand(position))
    });
    result.expect("writing to a string cannot fail");
    text
}

fn operand_names(syntax: &Syntax) -> impl Iterator<Item = &str> {
    syntax.operands.iter().map(|operand| operand.name.as_str())
}

impl Manual<'_> {
    fn paragraph(&mut self, text: &str) {
        if !text.is_empty() {
            self.text.extend([text, "\n\n"]);
        }
    }

    /// A table, under a heading if there is one; nothing if it has no rows.
    fn table<const N: usize>(
        &mut self,
        heading: &str,
        columns: [&str; N],
        rows: impl IntoIterator<Item = [String; N]>,
    ) {
        let row = |cells: [String; N]| {
            format!("| {} |", cells.map(|c| c.replace('|', "\\|")).join(" | "))
        };
        let rows: Vec<_> = rows.into_iter().map(row).collect();
        if !rows.is_empty() {
            let (top, rule) = (row(columns.map(String::from)), "|---".repeat(N));
            self.paragraph(heading);
            self.paragraph(&format!("{top}\n{rule}|\n{}", rows.join("\n")));
        }
    }

    fn registers(&self, registers: impl IntoIterator<Item = Register>) -> String {
        let registers: Vec<_> = registers.into_iter().collect();
        let name = |register: &Register| self.machine[*register].name.as_str();
        let stem = |register: &Register| name(register).trim_end_matches(char::is_numeric);
        let runs = registers.chunk_by(|a, b| a.0 + 1 == b.0 && stem(a) == stem(b));
        let runs = runs.map(|run| match run {
            [first, _, .., last] => format!("{}–{}", name(first), name(last)),
            _ => run.iter().map(name).collect::<Vec<_>>().join(", "),
        });
        runs.collect::<Vec<_>>().join(", ")
    }

    fn introduction(&mut self) {
        let machine = self.machine;
        self.paragraph(&format!("# The {} machine", machine.name()));
        self.paragraph(
            "<!-- Written by `connex-md manual`. To change it, edit the description. -->",
        );
        self.paragraph(&machine.doc);
        for note in &machine.notes {
            self.paragraph(&format!(
                "**{}.** {}",
                note.title,
                marked(&note.text, note.origin)
            ));
        }
    }

    fn parameters(&mut self) {
        let rows = self.machine.parameters.iter().map(|p| {
            let kind = if p.power_of_two {
                ", a power of two"
            } else {
                ""
            };
            let range = format!("{} to {}{kind}", p.min, p.max);
            [
                code(&p.name),
                p.value.to_string(),
                range,
                marked(&p.doc, p.origin),
            ]
        });
        self.table("## Parameters", ["Name", "Value", "Range", "Meaning"], rows);
    }

    fn state(&mut self) {
        let machine = self.machine;
        let banks = [
            (Mode::Scalar, "32 bits."),
            (Mode::Vector, "16 bits in each cell."),
        ];
        let banks = banks.into_iter().filter(|bank| machine.bank(bank.0).0 != 0);
        let mut rows: Vec<_> = banks
            .map(|(mode, doc)| {
                [
                    self.registers(machine.bank(mode).iter()),
                    code(mode.name()),
                    doc.into(),
                ]
            })
            .collect();
        let zero = machine.zero_register().map(|zero| self.registers([zero]));
        rows.extend(zero.map(|zero| [zero, code(Mode::Scalar.name()), "Always reads 0.".into()]));
        rows.extend(machine.states.iter().map(|state| {
            let reset = if state.reset == 0 {
                String::new()
            } else {
                format!(" {} at reset.", state.reset)
            };
            [
                code(&state.name),
                code(state.kind.name()),
                format!("{}{reset}", state.doc),
            ]
        }));
        self.table("## State of a thread", ["Name", "Mode", "Meaning"], rows);
    }

    fn system(&mut self) {
        let machine = self.machine;
        let row = |address: u32, name: &str, doc: String| {
            [code(format!("{address:#010x}")), name.into(), doc]
        };
        let memory = machine.memory;
        let misaligned = if memory.misaligned { "works" } else { "faults" };
        let doc = format!(
            "{:#x} bytes, little-endian. A misaligned access {misaligned}.",
            memory.bytes
        );
        let mut rows = vec![row(memory.base, "main memory", doc)];
        for (name, entry) in machine
            .interrupts
            .iter()
            .flat_map(|i| [("hardware", i.hardware), ("software", i.software)])
        {
            let (enable, link) = (&machine[entry.enable].name, &machine[entry.link].name);
            let doc = format!("Taken while `{enable}` is set; {link} receives the return address.");
            rows.push(row(entry.vector, &format!("{name} interrupt"), doc));
        }
        rows.extend(
            machine
                .devices
                .iter()
                .map(|d| row(d.base, &d.name, d.doc.clone())),
        );
        self.table("## Addresses", ["Address", "What", "Meaning"], rows);
        if let Some(array) = machine.array {
            let (lines, cells) = (array.lines, array.cells);
            self.paragraph(&format!(
                "Local memory has {lines} lines of {cells} cells, in an address space of its own. \
                 Line *n* has address 4*n*."
            ));
        }
    }

    fn convention(&mut self) {
        let convention = &self.machine.convention;
        let roles = [
            ("Arguments", convention.arguments.clone()),
            ("Result, then its high word", convention.results.clone()),
            ("Vector arguments", convention.vector_arguments.clone()),
            ("Vector result", convention.vector_results.clone()),
            ("Saved by the caller", convention.caller_saved.clone()),
            ("Saved by the callee", convention.callee_saved.clone()),
            ("Link", vec![convention.link]),
            ("Stack pointer", vec![convention.stack_pointer]),
            ("Frame pointer", vec![convention.frame_pointer]),
            (
                "Vector stack pointer",
                Vec::from_iter(convention.vector_stack_pointer),
            ),
        ];
        let roles = roles.into_iter().filter(|role| !role.1.is_empty());
        let rows: Vec<_> = roles
            .map(|(role, list)| [role.into(), self.registers(list)])
            .collect();
        self.table("## Calling convention", ["Role", "Registers"], rows);
        self.paragraph(&format!(
            "The stack is aligned to {} bytes.",
            convention.stack_alignment
        ));
    }

    fn relocations(&mut self) {
        let notation = Notation::new(self.machine, ["target"]);
        let rows = self.machine.relocations.iter().map(|r| {
            let distance = if r.range.pc_relative {
                ", less the word's address"
            } else {
                ""
            };
            [
                code(&r.name),
                r.elf_number.to_string(),
                r.operator
                    .as_ref()
                    .map_or(String::new(), |name| code(format!("{name}(x)"))),
                code(format!("{:#010x}", r.field.mask())),
                code(notation.expression(&r.value)) + distance,
            ]
        });
        self.table(
            "## Relocations",
            ["Name", "Number", "Written", "Bits", "Value"],
            rows,
        );
    }

    fn operand(&self, operand: &Operand) -> String {
        let kind = match &operand.kind {
            OperandKind::Register { mode, allowed } if *allowed == self.machine.bank(*mode) => {
                mode.name().to_owned()
            }
            OperandKind::Register { allowed, .. } => self.registers(allowed.iter()),
            OperandKind::Immediate(code) if code.min == code.max => return code.min.to_string(),
            OperandKind::Immediate(range) if range.pc_relative => {
                format!("pc{}..{:+}", range.min, range.max)
            }
            OperandKind::Immediate(range) => format!("{}..{}", range.min, range.max),
        };
        format!("{}:{kind}", operand.name)
    }

    fn signature(&self, syntax: &Syntax) -> String {
        code(written(syntax, |position| {
            self.operand(&syntax.operands[position])
        }))
    }

    fn instructions(&mut self) {
        self.paragraph("## Instructions");
        self.paragraph(
            "Meanings are in RTL, and all the effects of one instruction read the state from \
             before it. Cycles run until the thread can issue again, without refills and waits. \
             Bits marked `-` are written as 0 and ignored.",
        );
        for variants in by_mnemonic(&self.machine.instructions) {
            self.introduce(&variants, u32::MAX);
            let row = |i: &&Instruction| {
                [
                    self.signature(&i.syntax),
                    i.latency.to_string(),
                    self.meaning(i),
                ]
            };
            let rows: Vec<_> = variants.iter().map(row).collect();
            self.table("", ["Assembly", "Cycles", "Meaning"], rows);
        }
    }

    fn riders(&mut self) {
        if self.machine.riders.is_empty() {
            return;
        }
        self.paragraph("## Riders");
        self.paragraph(
            "A rider shares the word of an instruction that has a `rider` field, and follows it \
             after `|`. It acts on every cell, and reads the state from before the instruction.",
        );
        for variants in by_mnemonic(&self.machine.riders) {
            self.introduce(&variants, self.machine.rider_mask);
            let row = |i: &&Instruction| [self.signature(&i.syntax), self.meaning(i)];
            let rows: Vec<_> = variants.iter().map(row).collect();
            self.table("", ["Assembly", "Meaning"], rows);
        }
    }

    /// The heading and text of one mnemonic, and a drawing of the bits in `shown`.
    fn introduce(&mut self, variants: &[&Instruction], shown: u32) {
        self.paragraph(&format!("### {}", variants[0].name));
        self.paragraph(&distinct(variants.iter().map(|i| marked(&i.doc, i.origin))).join(" "));
        let diagrams = distinct(variants.iter().map(|i| diagram(self.machine, i, shown)));
        self.paragraph(&format!("```text\n{}```", diagrams.concat()));
    }

    fn meaning(&self, instruction: &Instruction) -> String {
        if instruction.effects.is_empty() {
            return String::new();
        }
        let notation = Notation::new(self.machine, operand_names(&instruction.syntax));
        code(notation.effects(&instruction.effects))
    }

    fn alias_steps(&self, alias: &Alias) -> String {
        let machine = self.machine;
        let name = |position: &u8| &alias.syntax.operands[usize::from(*position)].name;
        let notation = Notation::new(machine, operand_names(&alias.syntax));
        let steps = alias.steps.iter().map(|step| {
            code(written(
                &machine[step.instruction].syntax,
                |place| match &step.arguments[place] {
                    Argument::Variable(position) => name(position).clone(),
                    Argument::Register(register) => machine[*register].name.clone(),
                    Argument::Computed(value) => notation.expression(value),
                    Argument::Relocated(relocation, position) => {
                        let operator = machine[*relocation].operator.as_deref().unwrap_or_default();
                        format!("{operator}({})", name(position))
                    }
                    Argument::Temporary(_) => unreachable!("an alias has no temporaries"),
                },
            ))
        });
        steps.collect::<Vec<_>>().join(", then ")
    }

    fn aliases(&mut self) {
        let aliases = self.machine.aliases.iter();
        let rows: Vec<_> = aliases
            .map(|a| [self.signature(&a.syntax), self.alias_steps(a)])
            .collect();
        self.table("## Aliases", ["Assembly", "Stands for"], rows);
    }
}
