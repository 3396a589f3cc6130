//! `connex-objdump`: disassembles, and lists sections and symbols.

use clap::Parser;
use connex::options::{MachineOptions, TextOutput};
use connex::{Failure, input, output};
use connex_asm::{
    Binding, Executable, Home, Object, SectionKind, SourceLines, View, is_archive, read_archive,
};
use connex_isa::{Identity, Machine};
use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::rc::Rc;

const EXAMPLES: &str = "\
The disassembly is assembly: connex-as turns it back into the same bytes.

Examples:
  connex-objdump prog.bin                     the whole program
  connex-objdump prog.bin -l --symbol main    one function, with its source lines
  connex-objdump -t prog.bin                  the symbols
  connex-objdump --machine rv32im boot.raw    a raw image, which records no machine";

/// Disassembles executables, objects, archives and raw images
#[derive(Parser)]
#[command(name = "connex-objdump", version, after_help = EXAMPLES, args_override_self = true)]
struct Arguments {
    /// What to read; - is standard input
    #[arg(required = true, value_name = "FILE")]
    inputs: Vec<PathBuf>,
    /// Disassemble; the default when no table is asked for
    #[arg(short, long)]
    disassemble: bool,
    /// Disassemble only this function or variable
    #[arg(long, value_name = "NAME")]
    symbol: Option<String>,
    /// Name the source line of each run of instructions in an executable
    #[arg(short, long)]
    line_numbers: bool,
    /// List the sections
    #[arg(short = 'H', long)]
    sections: bool,
    /// List the symbols
    #[arg(short = 't', long)]
    symbols: bool,
    #[command(flatten)]
    output: TextOutput,
    #[command(flatten)]
    machine: MachineOptions,
    /// The last machine loaded and its record. The objects of an archive mostly share one.
    #[arg(skip)]
    loaded: RefCell<Option<(Option<Identity>, Rc<Machine>)>>,
}

fn main() -> ExitCode {
    connex::run(|| {
        let arguments: Arguments = connex::options::parse();
        let inputs = arguments.inputs.iter().map(PathBuf::as_path);
        output::check_distinct(
            [&arguments.output.path],
            inputs
                .clone()
                .map(PathBuf::from)
                .chain(arguments.machine.files()),
        )?;
        let text = inputs
            .map(|path| arguments.file(path))
            .collect::<Result<String, _>>()?;
        output::write(&arguments.output.path, text.as_bytes())
    })
}

impl Arguments {
    fn file(&self, path: &Path) -> Result<String, Failure> {
        let bytes = input::read(path)?;
        let damaged = |cause| Failure::in_file(path, cause);
        if is_archive(&bytes) {
            let members = read_archive(&bytes).map_err(damaged)?;
            let wanted = members.iter().filter(|(_, object)| self.is_wanted(object));
            if self.symbol.is_some() && wanted.clone().next().is_none() {
                return Err(self.lacks_symbol(path));
            }
            let show = |(name, object): &(String, Object)| {
                let text = self.show(path, object, |machine, view| {
                    object.disassemble(machine, view)
                })?;
                Ok(format!("# {}\n{text}\n", name.escape_debug()))
            };
            wanted.map(show).collect()
        } else if connex_asm::is_object(&bytes) {
            let object = Object::parse(&bytes).map_err(damaged)?;
            self.show(path, &object, |machine, view| {
                object.disassemble(machine, view)
            })
        } else {
            let executable = Executable::parse(&bytes).map_err(damaged)?;
            let lines = self
                .line_numbers
                .then(|| SourceLines::of(&executable.object));
            self.show(path, &executable.object, |machine, view| {
                executable.disassemble(
                    machine,
                    View {
                        lines: lines.as_ref(),
                        ..view
                    },
                )
            })
        }
    }

    fn machine_of(&self, object: &Object) -> Result<Rc<Machine>, Failure> {
        let mut loaded = self.loaded.borrow_mut();
        let machine = match loaded.take() {
            Some((record, machine)) if record == object.record => machine,
            _ => Rc::new(self.machine.load(object.record.as_ref())?),
        };
        *loaded = Some((object.record.clone(), machine.clone()));
        Ok(machine)
    }

    fn lacks_symbol(&self, path: &Path) -> Failure {
        let name = self.symbol.as_deref().unwrap_or_default();
        Failure::in_file(
            path,
            format_args!("it defines no `{name}`; -t lists its symbols"),
        )
    }

    fn is_wanted(&self, object: &Object) -> bool {
        let defines = |name: &String| {
            object
                .symbols
                .iter()
                .any(|symbol| *symbol.name == **name && matches!(symbol.home, Home::Section(_)))
        };
        self.symbol.as_ref().is_none_or(defines)
    }

    fn show(
        &self,
        path: &Path,
        object: &Object,
        disassemble: impl Fn(&Machine, View) -> String,
    ) -> Result<String, Failure> {
        let mut text = String::new();
        if self.sections {
            text += &section_table(object);
        }
        if self.symbols {
            text += &symbol_table(object);
        }
        if self.disassemble || self.symbol.is_some() || text.is_empty() {
            let machine = self.machine_of(object)?;
            if object.elf_machine != 0 && object.elf_machine != machine.target.elf_machine {
                return Err(Failure::in_file(
                    path,
                    format_args!(
                        "it is not for {}; name its machine with --machine",
                        machine.name()
                    ),
                ));
            } else if !self.is_wanted(object) {
                return Err(self.lacks_symbol(path));
            }
            text += &disassemble(
                &machine,
                View {
                    symbol: self.symbol.as_deref(),
                    lines: None,
                },
            );
        }
        Ok(text)
    }
}

fn section_table(object: &Object) -> String {
    let rows = object.sections.iter().map(|section| {
        let kind = match section.kind {
            SectionKind::Code => "code",
            SectionKind::ReadOnly => "constant",
            SectionKind::Data => "data",
            SectionKind::Zero => "zeros",
            SectionKind::Local => "local",
            SectionKind::Metadata => "metadata",
        };
        format!(
            "{:08x} {:10} {kind:8} {}\n",
            section.address,
            section.size,
            section.name.escape_debug()
        )
    });
    format!(
        "address        size kind     section\n{}",
        rows.collect::<String>()
    )
}

fn symbol_table(object: &Object) -> String {
    let mut symbols: Vec<_> = object
        .symbols
        .iter()
        .filter(|symbol| !symbol.name.is_empty())
        .collect();
    symbols.sort_by_key(|symbol| symbol.address);
    let rows = symbols.into_iter().map(|symbol| {
        let binding = match symbol.binding {
            Binding::Local => "local",
            Binding::Global => "global",
            Binding::Weak => "weak",
        };
        let home = match symbol.home {
            Home::Undefined => "undefined".into(),
            Home::Absolute => "absolute".into(),
            Home::Common => "common".into(),
            Home::Section(index) => object.sections[index as usize]
                .name
                .escape_debug()
                .to_string(),
        };
        format!(
            "{:08x} {:10} {binding:7} {home:14} {}\n",
            symbol.address,
            symbol.size,
            symbol.name.escape_debug()
        )
    });
    format!(
        "address        size binding section        symbol\n{}",
        rows.collect::<String>()
    )
}
