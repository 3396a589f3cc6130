//! Options that several commands take, and the parsing of a command line.

use crate::{Failure, output};
use clap::{Arg, ArgMatches, Args, Parser, ValueEnum, ValueHint};
use clap_complete::Shell;
use connex_asm::Executable;
use connex_isa::{Identity, Machine};
use connex_md::Description;
use std::ffi::OsString;
use std::io::IsTerminal;
use std::path::{Path, PathBuf};

#[derive(Args, Clone, Debug, Default)]
pub struct MachineOptions {
    /// A built-in machine (connex, rv32im) or a description's file [default: what the input records, else connex]
    #[arg(long, value_name = "NAME|FILE", value_hint = ValueHint::FilePath)]
    pub machine: Option<String>,
    /// Change a parameter of the machine, as in --set cells=64
    #[arg(long = "set", value_name = "NAME=VALUE", value_parser = connex_md::parse_setting)]
    pub settings: Vec<(String, i64)>,
}

impl MachineOptions {
    /// The machine that these options and an input's record agree on.
    pub fn load(&self, recorded: Option<&Identity>) -> Result<Machine, Failure> {
        Ok(connex_md::load_recorded(
            self.machine.as_deref(),
            &self.settings,
            recorded,
        )?)
    }

    /// The description's file and those that it includes, which no output may replace.
    pub fn files(&self) -> Vec<PathBuf> {
        let is_file = |name: &&str| Path::new(name).is_file();
        let opened = self
            .machine
            .as_deref()
            .filter(is_file)
            .and_then(|name| Description::open(name, &[]).ok());
        opened.map_or(Vec::new(), |description| description.files().to_vec())
    }
}

/// Where a command's text goes.
#[derive(Args, Clone, Debug)]
pub struct TextOutput {
    /// Write to this file, not to standard output
    #[arg(
        short = 'o',
        long = "output",
        value_name = "FILE",
        default_value = "-",
        hide_default_value = true
    )]
    pub path: PathBuf,
}

/// The form of a linked program.
#[derive(ValueEnum, Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Format {
    #[default]
    Elf,
    /// Main memory's bytes from the machine's origin
    Raw,
    /// The same bytes, one a line, for Verilog's $readmemh
    Readmemh,
}

impl Format {
    pub fn write(self, executable: &Executable, path: &Path) -> Result<(), Failure> {
        match self {
            Self::Elf => output::write_executable(path, &executable.to_elf()),
            Self::Raw => output::write(path, &executable.to_raw()),
            Self::Readmemh => output::write(path, executable.to_readmemh().as_bytes()),
        }
    }
}

/// Reads the process's arguments. `--help`, `--version`, `--completions` and bad usage end the process.
pub fn parse<T: Parser>() -> T {
    parse_from(std::env::args_os()).0
}

/// The same for given arguments, with the matches that say in which order they came.
pub fn parse_from<T: Parser>(arguments: impl IntoIterator<Item = OsString>) -> (T, ArgMatches) {
    let completions = Arg::new("completions")
        .long("completions")
        .value_name("SHELL")
        .value_parser(clap::value_parser!(Shell))
        .exclusive(true)
        .help("Print a completion script for the shell");
    let mut command = T::command().arg(completions);
    let arguments: Vec<OsString> = arguments.into_iter().collect();
    // The full command would also insist on its inputs or a subcommand.
    let lenient = || {
        command
            .clone()
            .ignore_errors(true)
            .try_get_matches_from(&arguments)
            .ok()
    };
    let asked = arguments
        .get(1)
        .is_some_and(|first| first.as_encoded_bytes().starts_with(b"--completions"));
    if asked
        && let Some(&shell) = lenient()
            .as_ref()
            .and_then(|matches| matches.get_one::<Shell>("completions"))
    {
        let (name, mut script) = (command.get_name().to_owned(), Vec::new());
        clap_complete::generate(shell, &mut command, name, &mut script);
        finish_with(script);
    }
    let matches = command
        .try_get_matches_from(arguments)
        .unwrap_or_else(|outcome| {
            // `clap` would take no notice if the help or the version could not be written.
            if outcome.use_stderr() || std::io::stdout().is_terminal() {
                outcome.exit()
            }
            finish_with(outcome.to_string())
        });
    (
        T::from_arg_matches(&matches).unwrap_or_else(|error| error.exit()),
        matches,
    )
}

fn finish_with(text: impl AsRef<[u8]>) -> ! {
    std::process::exit(output::print(text).map_or_else(|failure| failure.report().into(), |()| 0))
}
