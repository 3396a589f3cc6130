//! `connex-sim`: runs a program, cycle by cycle.

mod arguments;
mod profile;
mod program;
mod run;
mod statistics;

use arguments::Arguments;
use connex::{Failure, input, output};
use connex_sim::data::{Exchange, Request};
use connex_sim::{Simulator, StandardConsole};
use program::Program;
use std::path::Path;
use std::process::ExitCode;

fn main() -> ExitCode {
    connex::run(|| simulate(&connex::options::parse()))
}

fn simulate(arguments: &Arguments) -> Result<(), Failure> {
    output::check_distinct(arguments.outputs(), arguments.inputs())?;
    let program = Program::read(&arguments.program, &arguments.machine)?;
    let machine = program.machine.clone();
    let mut simulator = Simulator::new(machine, &program.executable, arguments.options())?;
    let loads = resolve(&arguments.load, &program, &simulator)?;
    let dumps = resolve(&arguments.dump, &program, &simulator)?;
    for load in &loads {
        load.load(&input::read(load.path())?, &mut simulator)?;
    }
    // A long run must not end by finding that its results cannot be written.
    arguments.outputs().try_for_each(check_folder)?;
    dumps.iter().try_for_each(|dump| dump.check(&simulator))?;

    simulator.set_console(StandardConsole::default());
    if arguments.stats || arguments.profile.is_some() {
        simulator.start_profile();
    }
    let ending = run::to_end(&mut simulator, arguments.max_cycles)?;
    let outcome = program.outcome(&simulator, &ending);
    if arguments.stats {
        output::eprint(&statistics::text(&simulator));
    }
    if let Some(path) = &arguments.stats_json {
        output::write(path, statistics::json(&simulator).as_bytes())?;
    }
    if let Some(path) = &arguments.profile {
        let text = profile::json(&program, &simulator);
        output::write(
            path,
            text.map_err(|cause| Failure::in_file(&arguments.program, cause))?
                .as_bytes(),
        )?;
    }
    if simulator.exit_status().is_some() {
        dumps
            .iter()
            .try_for_each(|dump| write_dump(dump, &simulator))?;
    }
    outcome
}

fn resolve(
    requests: &[Request],
    program: &Program,
    simulator: &Simulator,
) -> Result<Vec<Exchange>, Failure> {
    let resolved = requests
        .iter()
        .map(|request| request.resolve(&program.executable, simulator));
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

fn write_dump(exchange: &Exchange, simulator: &Simulator) -> Result<(), Failure> {
    let dump = exchange.dump(simulator)?;
    if let Some(warning) = dump.warning {
        output::eprint(&format!(
            "warning: {}: {warning}\n",
            exchange.path().display()
        ));
    }
    output::write(exchange.path(), &dump.bytes)
}
