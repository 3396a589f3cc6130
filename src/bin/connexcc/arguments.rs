//! The command line. gcc's spellings are first rewritten into ones that `clap` reads.

use clap::Parser;
use connex::options::{Format, MachineOptions};
use connex::toolchain::Language;
use connex::{Failure, input};
use connex_frontend::MacroOption;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

const MORE: &str = "\
Optimization:
  -fno-vectorize, -fno-parallelize   Keep loops off the array, off the idle threads
  -fopt-info                         Explain what became of each loop
  -fprofile-use=FILE                 Tune with a profile from connex-sim --profile; several merge
  -fcoherence=masked|coherent        Mask every condition on the array, or test each for agreement
  -ffast-math, -fno-inline, -fno-builtin, -fno-strict-aliasing
  -mlocal-lines=N                    The lines of localMemory [default: half of local memory]

Language and preprocessor:
  -std=c89|c99|c11|c17|c23|gnu...    The dialect [default: gnu17]
  -isystem FOLDER, -iquote FOLDER, -include FILE, -dM, -fsyntax-only, -f[un]signed-char
  -M, -MM, -MD, -MMD                 Write a rule for make; also -MF FILE, -MT TARGET and -MP

Linking:
  -nostartfiles, -nostdlib           Leave out start-up code, or libconnex as well

The compiler itself:
  -ftime-report, -fverify-ir, -fdump-ir=frontend|early|vectorize|late|PASS|all

Examples:
  connexcc filter.c -o prog.bin                  compile and link
  connexcc filter.c -S                           make filter.s
  connexcc -fopt-info -c blur.c                  see which loops run on the array
  connexcc --set cells=64 blur.c -o small.bin    for a smaller array
  connexcc --machine rv32im hello.c -o hello     for RISC-V Linux";

/// Compiles C and Vector-C for a described machine, with gcc's conventions
#[derive(Parser)]
#[command(name = "connexcc", version, after_help = MORE, args_override_self = true)]
pub struct Arguments {
    /// C, assembly, objects and archives; - is standard input, and @FILE holds more arguments
    #[arg(value_name = "FILE", required_unless_present_any = ["libraries", "verbose", "dumpversion", "dumpmachine"])]
    pub inputs: Vec<PathBuf>,
    /// The output [default: a.out, NAME.o or NAME.s]; - is standard output
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// Stop after preprocessing
    #[arg(short = 'E')]
    pub preprocess: bool,
    /// Stop at assembly text
    #[arg(short = 'S')]
    pub assembly: bool,
    /// Stop at objects
    #[arg(short = 'c')]
    pub object: bool,
    /// Optimize; 2 and 3 use the array and the threads
    #[arg(short = 'O', value_name = "LEVEL", default_value = "2", value_parser = ["0", "1", "2", "3", "s", "z", "g", "fast"])]
    pub level: String,
    /// Debugging information, which -g0 leaves out
    #[arg(
        short = 'g',
        value_name = "LEVEL",
        default_value = "2",
        hide_default_value = true
    )]
    pub debug: String,
    /// Search this folder for headers
    #[arg(short = 'I', value_name = "FOLDER")]
    pub include_paths: Vec<PathBuf>,
    /// Define a macro
    #[arg(short = 'D', value_name = "NAME[=VALUE]")]
    defines: Vec<String>,
    /// Undefine a macro
    #[arg(short = 'U', value_name = "NAME")]
    undefines: Vec<String>,
    /// Choose warnings: -Wall, -Wextra, -Werror, -WNAME, -Wno-NAME
    #[arg(short = 'W', value_name = "WARNING")]
    pub warnings: Vec<String>,
    /// Give no warnings
    #[arg(short = 'w')]
    pub no_warnings: bool,
    /// Link libNAME.a
    #[arg(short = 'l', value_name = "NAME")]
    pub libraries: Vec<String>,
    /// Search this folder for -l
    #[arg(short = 'L', value_name = "FOLDER")]
    pub library_paths: Vec<PathBuf>,
    /// The language of every input that is text, whatever its name
    #[arg(
        short = 'x',
        value_enum,
        hide_possible_values = true,
        value_name = "c|assembler|assembler-with-cpp"
    )]
    pub language: Option<Language>,
    /// The compiler's own threads [default: one for each processor]
    #[arg(short = 'j', value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    pub jobs: Option<u16>,
    /// The form of the linked program
    #[arg(long, value_enum, value_name = "FORMAT", default_value_t)]
    pub oformat: Format,
    #[command(flatten)]
    pub machine: MachineOptions,
    #[command(flatten)]
    pub make: MakeOptions,

    #[arg(short = 'f', hide = true)]
    pub features: Vec<String>,
    #[arg(long, hide = true)]
    pub mlocal_lines: Option<u32>,
    #[arg(long, hide = true)]
    pub std: Option<String>,
    #[arg(long, hide = true)]
    pub isystem: Vec<PathBuf>,
    #[arg(long, hide = true)]
    pub iquote: Vec<PathBuf>,
    #[arg(long, hide = true)]
    pub include: Vec<PathBuf>,
    #[arg(short = 'P', hide = true)]
    pub no_line_markers: bool,
    #[arg(long = "dM", hide = true)]
    pub list_macros: bool,
    #[arg(long, hide = true)]
    pub nostartfiles: bool,
    #[arg(long, hide = true)]
    pub nostdlib: bool,
    #[arg(short, hide = true)]
    pub verbose: bool,
    #[arg(long, hide = true)]
    pub dumpversion: bool,
    #[arg(long, hide = true)]
    pub dumpmachine: bool,
    /// `-D` and `-U`, in the order given.
    #[arg(skip)]
    pub macros: Vec<MacroOption>,
    /// The files that `@` named.
    #[arg(skip)]
    pub argument_files: Vec<PathBuf>,
}

/// The options that ask for a rule for `make`.
#[derive(clap::Args)]
pub struct MakeOptions {
    #[arg(long = "M", hide = true)]
    pub instead: bool,
    #[arg(long = "MM", hide = true)]
    pub instead_without_system: bool,
    #[arg(long = "MD", hide = true)]
    pub beside: bool,
    #[arg(long = "MMD", hide = true)]
    pub beside_without_system: bool,
    #[arg(long = "MF", hide = true)]
    pub file: Option<PathBuf>,
    #[arg(long = "MT", hide = true)]
    pub targets: Vec<String>,
    #[arg(long = "MQ", hide = true)]
    pub quoted_targets: Vec<String>,
    #[arg(long = "MP", hide = true)]
    pub phony: bool,
}

/// Long options that gcc writes with one dash.
const SWITCHES: [&str; 10] = [
    "-M",
    "-MM",
    "-MD",
    "-MMD",
    "-MP",
    "-dM",
    "-nostartfiles",
    "-nostdlib",
    "-dumpversion",
    "-dumpmachine",
];
const WITH_VALUE: [&str; 8] = [
    "-MF",
    "-MT",
    "-MQ",
    "-isystem",
    "-iquote",
    "-include",
    "-std",
    "-mlocal-lines",
];
/// These ask for what is always so here, or for what changes no result.
const NEEDLESS: [&str; 10] = [
    "-pipe",
    "-static",
    "-pthread",
    "-m32",
    "-s",
    "-no-pie",
    "-rdynamic",
    "-pedantic",
    "-pedantic-errors",
    "-static-libgcc",
];

const NEEDLESS_TO_LINKER: [&str; 7] = [
    "--gc-sections",
    "--start-group",
    "--end-group",
    "--as-needed",
    "--no-undefined",
    "--relax",
    "-O1",
];

/// What is left of an argument, if it hands options to one stage as `-Wp,-DNAME` does.
fn unwrapped(argument: OsString) -> Result<Vec<OsString>, Failure> {
    let text = argument.to_str().unwrap_or_default();
    match text.split(',').collect::<Vec<_>>()[..] {
        ["-Wp", kind @ ("-MD" | "-MMD"), file] => {
            Ok([kind, "-MF", file].map(OsString::from).into())
        }
        ["-Wp", ref options @ ..] => Ok(options.iter().map(OsString::from).collect()),
        ["-Wl" | "-Wa", ref options @ ..] => match options
            .iter()
            .find(|option| !NEEDLESS_TO_LINKER.contains(option))
        {
            Some(option) => Err(Failure::usage(format!(
                "{text}: there is no option `{option}`"
            ))),
            None => Ok(Vec::new()),
        },
        _ => Ok(vec![argument]),
    }
}

fn respell(argument: OsString) -> Option<OsString> {
    let Some(text) = argument.to_str() else {
        return Some(argument);
    };
    let attached = WITH_VALUE
        .iter()
        .find_map(|option| Some((option, text.strip_prefix(option)?)));
    Some(match text {
        _ if NEEDLESS.contains(&text) => return None,
        "-O" => "-O1".into(),
        "-g" => "-g2".into(),
        "-W" => "-Wextra".into(),
        "-ansi" => "--std=c89".into(),
        _ if SWITCHES.contains(&text) => format!("-{text}").into(),
        _ => match attached {
            Some((option, "")) => format!("-{option}").into(),
            Some((option, value)) => {
                format!("-{option}={}", value.strip_prefix('=').unwrap_or(value)).into()
            }
            // Otherwise the message would name only the first letter.
            None if text.len() > 2
                && text.starts_with('-')
                && !text[1..].starts_with(|c| "-oOgIDUWlLxjf".contains(c)) =>
            {
                format!("-{text}").into()
            }
            None => argument,
        },
    })
}

/// The words of an `@FILE`, which quotes and backslashes join as in a shell.
fn words(text: &str) -> Vec<OsString> {
    let (mut words, mut word, mut quote) = (Vec::new(), None::<String>, None);
    let mut characters = text.chars();
    while let Some(c) = characters.next() {
        match c {
            '\\' => word.get_or_insert_default().extend(characters.next()),
            _ if quote == Some(c) => quote = None,
            '"' | '\'' if quote.is_none() => {
                (quote, word) = (Some(c), Some(word.unwrap_or_default()))
            }
            _ if c.is_whitespace() && quote.is_none() => words.extend(word.take()),
            _ => word.get_or_insert_default().push(c),
        }
    }
    words.into_iter().chain(word).map(OsString::from).collect()
}

impl Arguments {
    pub fn read() -> Result<Self, Failure> {
        let (mut given, mut files) = (Vec::new(), Vec::new());
        for argument in std::env::args_os() {
            match argument.to_str().and_then(|text| text.strip_prefix('@')) {
                Some(path) => {
                    let text = input::read(Path::new(path))?;
                    given.extend(words(&connex_asm::decode_text(&text)));
                    files.push(path.into());
                }
                None => given.push(argument),
            }
        }
        let given = given
            .into_iter()
            .map(unwrapped)
            .collect::<Result<Vec<_>, _>>()?;
        let (mut arguments, matches) =
            connex::options::parse_from::<Self>(given.into_iter().flatten().filter_map(respell));
        let places = |id| matches.indices_of(id).into_iter().flatten();
        let defines = places("defines").zip(arguments.defines.drain(..).map(MacroOption::Define));
        let undefines =
            places("undefines").zip(arguments.undefines.drain(..).map(MacroOption::Undefine));
        let mut macros: Vec<_> = defines.chain(undefines).collect();
        macros.sort_by_key(|&(place, _)| place);
        arguments.macros = macros.into_iter().map(|(_, option)| option).collect();
        arguments.argument_files = files;
        Ok(arguments)
    }
}
