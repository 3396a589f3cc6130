//! `connex-sim`: runs a program, cycle by cycle.

mod arguments;
mod debug;
mod profile;
mod program;
mod run;
mod statistics;

use arguments::Arguments;
use connex::{Failure, input, output};
use connex_asm::Executable;
use connex_debugger::Program;
use connex_sim::data::{Exchange, Request};
use connex_sim::{Simulator, StandardConsole};
use profile::Watchers;
use run::Ending;
use std::cell::LazyCell;
use std::path::Path;
use std::process::ExitCode;

fn main() -> ExitCode {
    connex::run(|| simulate(&connex::options::parse()))
}

fn simulate(arguments: &Arguments) -> Result<(), Failure> {
    output::check_distinct(arguments.outputs(), arguments.inputs())?;
    let (executable, machine) = program::read(&arguments.program, &arguments.machine)?;
    let mut simulator = Simulator::new(machine.clone(), &executable, arguments.options())?;
    let loads = resolve(&arguments.load, &executable, &simulator)?;
    let dumps = resolve(&arguments.dump, &executable, &simulator)?;
    for load in &loads {
        let warnings = load.load(&input::read(load.path())?, &mut simulator)?;
        warnings.iter().for_each(|warning| warn(load, warning));
    }
    // A long run must not end by finding that its results cannot be written.
    arguments.outputs().try_for_each(check_folder)?;
    dumps.iter().try_for_each(|dump| dump.check(&simulator))?;

    simulator.set_console(StandardConsole::default());
    if arguments.timeline.is_some() {
        simulator.start_timeline();
    } else if arguments.stats || arguments.wants_profile() {
        simulator.start_profile();
    }
    // Most runs never need their debugging information read.
    let read_program = || Program::new(executable, machine);
    if arguments.tui || arguments.batch.is_some() {
        let program = read_program();
        output::check_distinct(arguments.outputs(), program.source_paths())?;
        let (program, simulator, ending) = debug::session(arguments, program, simulator)?;
        return conclude(
            arguments,
            &dumps,
            &simulator,
            Watchers::default(),
            ending,
            || &program,
        );
    }
    let program = LazyCell::new(read_program);
    if arguments.wants_profile() || arguments.trace.is_some() {
        output::check_distinct(arguments.outputs(), program.source_paths())?;
    }
    let mut watchers = match arguments.wants_profile() && arguments.trace.is_none() {
        true => Watchers::start(arguments, &program, &mut simulator)?,
        false => Watchers::default(),
    };
    let ending = match &arguments.trace {
        Some(path) => debug::traced(&program, &mut simulator, arguments.max_cycles, path)?,
        None => run::to_end(&mut simulator, arguments.max_cycles, |simulator, limit| {
            Ok(watchers.run(simulator, limit))
        })?,
    };
    conclude(
        arguments,
        &dumps,
        &simulator,
        watchers,
        Some(ending),
        || &program,
    )
}

/// Writes what was asked for of a run, and says how it ended, if it has.
fn conclude<'a>(
    arguments: &Arguments,
    dumps: &[Exchange],
    simulator: &Simulator,
    watchers: Watchers,
    ending: Option<Ending>,
    program: impl Fn() -> &'a Program,
) -> Result<(), Failure> {
    if arguments.stats {
        output::eprint(&statistics::text(simulator));
    }
    if let Some(path) = &arguments.stats_json {
        output::write(path, statistics::json(simulator).as_bytes())?;
    }
    if arguments.wants_profile() {
        profile::write_all(arguments, program(), simulator, watchers)?;
    }
    if simulator.exit_status().is_some() {
        dumps
            .iter()
            .try_for_each(|dump| write_dump(dump, simulator))?;
    }
    ending.map_or(Ok(()), |ending| {
        program::outcome(program, simulator, &ending)
    })
}

fn resolve(
    requests: &[Request],
    executable: &Executable,
    simulator: &Simulator,
) -> Result<Vec<Exchange>, Failure> {
    let resolved = requests
        .iter()
        .map(|request| request.resolve(executable, simulator));
    Ok(resolved.collect::<Result<_, _>>()?)
}

fn check_folder(output: &Path) -> Result<(), Failure> {
    match output.parent() {
        Some(folder) if folder != "" && !folder.is_dir() => {
            Err(Failure::in_file(output, "its folder does not exist"))
        }
        _ if output.is_dir() => Err(Failure::in_file(output, "it is a folder")),
        _ => Ok(()),
    }
}

fn warn(exchange: &Exchange, warning: &str) {
    output::warn(format_args!("{}: {warning}", exchange.path().display()));
}

fn write_dump(exchange: &Exchange, simulator: &Simulator) -> Result<(), Failure> {
    let mut file = output::Stream::create(exchange.path())?;
    if let Some(warning) = exchange.dump_in_pieces(simulator, |piece| file.write(piece))? {
        warn(exchange, &warning);
    }
    file.finish()
}
