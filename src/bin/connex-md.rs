//! `connex-md`: checks a machine description, prints a built-in one, or writes its manual.

use clap::{Args, Parser, Subcommand, ValueHint};
use connex::options::{MachineOptions, TextOutput};
use connex::toolchain::{Settings, Toolchain};
use connex::{Failure, output};
use connex_codegen::Backend;
use connex_md::{DEFAULT_MACHINE, Description};
use std::collections::HashSet;
use std::process::ExitCode;

const EXAMPLES: &str = "\
Examples:
  connex-md show connex > mine.machine          start from the built-in description
  connex-md check mine.machine                  find its mistakes
  connex-md manual mine.machine -o mine.md      document it
  connex-md manual --set cells=64               the manual of a smaller Connex";

/// Checks, prints and documents machine descriptions
#[derive(Parser)]
#[command(name = "connex-md", version, after_help = EXAMPLES)]
#[command(mut_args = |option| option.global(true))]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    options: MachineOptions,
}

#[derive(Subcommand)]
enum Command {
    /// Check names, modes and encodings, each expansion on random values, and that the compiler
    /// can do every operation and link a program
    Check {
        #[command(flatten)]
        subject: Subject,
        /// Random inputs for each expansion
        #[arg(long, value_name = "N", default_value_t = 2000, value_parser = 1..=1_000_000)]
        trials: i64,
    },
    /// Print a built-in description: connex, rv32im, or the fallbacks that both include
    Show {
        /// The same as --machine
        #[arg(value_name = "NAME")]
        name: Option<String>,
    },
    /// Write the instruction set's manual, in Markdown
    Manual {
        #[command(flatten)]
        subject: Subject,
        #[command(flatten)]
        output: TextOutput,
    },
}

#[derive(Args)]
struct Subject {
    /// The same as --machine
    #[arg(value_name = "NAME|FILE", value_hint = ValueHint::FilePath)]
    description: Option<String>,
}

fn main() -> ExitCode {
    connex::run(|| {
        let Arguments { command, options } = connex::options::parse();
        match command {
            Command::Check { subject, trials } => {
                check(&open(subject.description, &options)?, trials as u32)
            }
            Command::Show { name } => show(&chosen(name, &options)?),
            Command::Manual { subject, output } => {
                let description = open(subject.description, &options)?;
                output::check_distinct([&output.path], description.files())?;
                output::write(
                    &output.path,
                    connex_md::manual(&description.machine).as_bytes(),
                )
            }
        }
    })
}

fn chosen(named: Option<String>, options: &MachineOptions) -> Result<String, Failure> {
    match (named, options.machine.clone()) {
        (Some(_), Some(_)) => Err(Failure::usage(
            "name the machine once: with --machine or without",
        )),
        (named, option) => Ok(named.or(option).unwrap_or(DEFAULT_MACHINE.into())),
    }
}

fn open(named: Option<String>, options: &MachineOptions) -> Result<Description, Failure> {
    Ok(Description::open(
        &chosen(named, options)?,
        &options.settings,
    )?)
}

fn show(name: &str) -> Result<(), Failure> {
    output::print(connex_md::built_in_source(name).ok_or_else(|| {
        let names = connex_md::built_in_machines()
            .collect::<Vec<_>>()
            .join(", ");
        Failure::new(format_args!("{name:?} is not a built-in machine ({names})"))
    })?)
}

fn check(description: &Description, trials: u32) -> Result<(), Failure> {
    let machine = &description.machine;
    let compared = description.verify_expansions(trials)?;
    let uncovered = Backend::new(machine)?.uncovered();
    if !uncovered.is_empty() {
        return Err(Failure::new(format_args!(
            "the compiler has no instruction or expansion for {}",
            uncovered.join(", ")
        )));
    }
    // The start-up code is assembly, which no expansion can help.
    Toolchain::new(machine).build("empty.c", b"int main(void) {}", &Settings::default())?;
    let mnemonics: HashSet<_> = machine.instructions.iter().map(|i| &i.name).collect();
    output::print(format!(
        "{}: {} instructions in {} variants; {compared} expansions hold on {trials} inputs each; \
         every operation is covered\n",
        machine.identity.summary(),
        mnemonics.len(),
        machine.instructions.len(),
    ))
}
