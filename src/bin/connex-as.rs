//! `connex-as`: assembles and links.

use clap::Parser;
use connex::options::{Format, MachineOptions};
use connex::toolchain::{Contents, Language, Runtime, Source, Toolchain};
use connex::{Failure, output};
use connex_asm::{Executable, Linker, Listing};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

const EXAMPLES: &str = "\
A program with a `main` is linked with start-up code and libconnex. One without stands alone, from
the machine's origin.

Examples:
  connex-as filter.s -o prog.bin                      assemble and link
  connex-as -c kernel.s                               make kernel.o
  connex-as boot.s --oformat readmemh -o boot.hex     make an image for Verilog
  connex-as boot.s --listing -                        show each line's address and bytes";

/// Assembles and links programs for a described machine
#[derive(Parser)]
#[command(name = "connex-as", version, after_help = EXAMPLES, args_override_self = true)]
struct Arguments {
    /// Assembly files, objects and archives; - is standard input
    #[arg(required = true, value_name = "FILE")]
    inputs: Vec<PathBuf>,
    /// The output [default: a.out, or NAME.o with -c]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Make an object of one assembly file, and do not link
    #[arg(short = 'c', conflicts_with = "oformat")]
    object_only: bool,
    /// The form of the linked program
    #[arg(long, value_enum, value_name = "FORMAT", default_value_t)]
    oformat: Format,
    /// Write each source line with its address and bytes; - is standard output
    #[arg(long, value_name = "FILE")]
    listing: Option<PathBuf>,
    /// Search this folder for .include and .incbin
    #[arg(short = 'I', value_name = "FOLDER")]
    include_folders: Vec<PathBuf>,
    /// Define a constant
    #[arg(short = 'D', long = "defsym", value_name = "NAME=VALUE", value_parser = connex_md::parse_setting)]
    definitions: Vec<(String, i64)>,
    /// Leave out the debugging information that names the assembly's lines
    #[arg(long)]
    no_debug: bool,
    #[command(flatten)]
    machine: MachineOptions,
}

fn main() -> ExitCode {
    connex::run(|| assemble(connex::options::parse()))
}

fn assemble(arguments: Arguments) -> Result<(), Failure> {
    let sources = arguments
        .inputs
        .iter()
        .map(|path| read(path))
        .collect::<Result<Vec<_>, _>>()?;
    let is_one_text = matches!(&sources[..], [only] if matches!(only.contents, Contents::Text(..)));
    if arguments.object_only && !is_one_text {
        return Err(Failure::usage("-c takes exactly one assembly file"));
    }
    let machine = arguments
        .machine
        .load(sources.iter().find_map(Source::record).as_ref())?;
    let toolchain = Toolchain::new(&machine);
    let options = connex_asm::Options {
        include_folders: arguments.include_folders.clone(),
        definitions: arguments.definitions.clone(),
        debug: !arguments.no_debug,
        listing: arguments.listing.is_some(),
    };
    let mut linker = Linker::new(&machine);
    let mut listings = Vec::new();
    let mut read_files = arguments.inputs.clone();
    for source in sources {
        let (name, mut contents) = (source.name(), source.contents);
        if let Contents::Text(_, text) = &contents {
            let assembled = toolchain.assemble(&name, text, &options)?;
            listings.push((linker.objects().len(), assembled.listing));
            read_files.extend(assembled.included);
            contents = Contents::Object(assembled.object);
        }
        contents.link(&name, &mut linker);
    }
    let path = arguments.output_path();
    read_files.extend(arguments.machine.files());
    output::check_distinct([&path].into_iter().chain(&arguments.listing), &read_files)?;
    let executable = (!arguments.object_only)
        .then(|| link(&toolchain, &mut linker))
        .transpose()?;
    let objects: Vec<_> = linker.objects().collect();
    let render = |(index, listing): &(usize, Listing)| listing.render(objects[*index]);
    let listing = (arguments.listing.as_ref())
        .map(|path| (path, listings.iter().map(render).collect::<String>()));
    match executable {
        Some(executable) => {
            // The objects are another copy of all the data.
            drop(linker);
            arguments.oformat.write(&executable, &path)?
        }
        None => output::write(&path, &objects[0].to_elf())?,
    }
    listing.map_or(Ok(()), |(path, text)| output::write(path, text.as_bytes()))
}

fn link(toolchain: &Toolchain, linker: &mut Linker) -> Result<Executable, Failure> {
    let hosted = linker.defines("main") && !linker.defines("_start");
    toolchain.link(
        linker,
        if hosted {
            Runtime::Whole
        } else {
            Runtime::None
        },
    )
}

fn read(path: &Path) -> Result<Source, Failure> {
    if Language::of_path(path) == Some(Language::C) {
        return Err(Failure::in_file(
            path,
            "this is C; compile it with connexcc",
        ));
    }
    Source::read(path, Some(Language::Assembler))
}

impl Arguments {
    fn output_path(&self) -> PathBuf {
        self.output
            .clone()
            .unwrap_or_else(|| match self.inputs[0].file_name() {
                Some(name) if self.object_only => Path::new(name).with_extension("o"),
                _ => "a.out".into(),
            })
    }
}
