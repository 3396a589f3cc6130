//! `connexcc`: the compiler's command. `arguments` become a `plan`, which `driver` carries out.

mod arguments;
mod driver;
mod plan;
mod rule;

use arguments::Arguments;
use connex::toolchain::{Language, Source, Toolchain, Watch};
use connex::{Failure, output};
use connex_frontend::limits::STACK_BYTES;
use driver::Driver;
use plan::{Goal, Plan};
use std::path::Path;
use std::process::ExitCode;

/// `-l` names whose contents libconnex has.
const BUILT_IN_LIBRARIES: [&str; 6] = ["c", "m", "gcc", "pthread", "atomic", "connex"];

/// glibc gives a freed block back to the system, to be faulted in again by the next pass, unless it has
/// seen a larger one freed (`M_MMAP_THRESHOLD` in mallopt(3)).
const KEPT_BYTES: usize = 30 << 20;
/// It also grows a thread's heap a page or two at a time, unless one block has taken it this far.
const THREAD_HEAP_BYTES: usize = 24 << 20;

fn main() -> ExitCode {
    connex::run(|| {
        reserve_heap(KEPT_BYTES);
        let arguments = Arguments::read()?;
        let threads =
            rayon::ThreadPoolBuilder::new().num_threads(arguments.jobs.map_or(0, usize::from));
        threads
            .stack_size(STACK_BYTES)
            .start_handler(|_| reserve_heap(THREAD_HEAP_BYTES))
            .build()?
            .install(|| drive(&arguments))
    })
}

/// Takes a block and frees it untouched, which costs no memory and spares glibc many system calls.
fn reserve_heap(bytes: usize) {
    drop(std::hint::black_box(Vec::<u8>::with_capacity(bytes)));
}

fn drive(arguments: &Arguments) -> Result<(), Failure> {
    let mut watch = Watch::default();
    let mut plan = Plan::new(arguments, &mut watch)?;
    plan.settings.language.has_large_stack = true;
    let sources = read_sources(arguments, plan.goal)?;
    let machine = arguments
        .machine
        .load(sources.iter().find_map(Source::record).as_ref())?;
    let version = env!("CARGO_PKG_VERSION");
    if arguments.dumpversion || arguments.dumpmachine {
        return output::print(format!(
            "{}\n",
            if arguments.dumpversion {
                version
            } else {
                machine.name()
            }
        ));
    } else if arguments.verbose {
        output::eprint(&format!(
            "connexcc {version} for {}\n",
            machine.identity.summary()
        ));
    }
    let lines = machine.array.map_or(0, |array| array.lines);
    if arguments.mlocal_lines.is_some_and(|asked| asked > lines) {
        return Err(Failure::usage(format_args!(
            "-mlocal-lines can be at most {lines}, all of local memory"
        )));
    }
    let mut toolchain = Toolchain::new(&machine);
    toolchain.watch = watch;
    let driver = Driver {
        arguments,
        plan,
        toolchain,
    };
    if !sources.is_empty() {
        driver.run(sources)?;
    }
    if driver.toolchain.watch.timing {
        output::eprint(&driver.toolchain.watch.time_report());
    }
    // The process is about to end, which frees them faster.
    std::mem::forget(driver);
    std::mem::forget(machine);
    Ok(())
}

fn read_sources(arguments: &Arguments, goal: Goal) -> Result<Vec<Source>, Failure> {
    let mut paths = arguments.inputs.clone();
    if goal == Goal::Executable {
        for name in &arguments.libraries {
            let file = name
                .strip_prefix(':')
                .map_or_else(|| format!("lib{name}.a"), String::from);
            let found = arguments
                .library_paths
                .iter()
                .map(|folder| folder.join(&file))
                .find(|path| path.is_file());
            if found.is_none() && !BUILT_IN_LIBRARIES.contains(&name.as_str()) {
                return Err(Failure::new(format_args!(
                    "cannot find {file} for -l{name}; name its folder with -L"
                )));
            }
            paths.extend(found);
        }
    } else if paths.len() > 1 && arguments.output.is_some() && goal != Goal::Checked {
        return Err(Failure::usage(
            "-o names one output, but -c, -S and -E make one for each input",
        ));
    }
    let language = |path: &Path| {
        arguments
            .language
            .or(Language::of_path(path))
            .or((path == "-").then_some(Language::C))
    };
    paths
        .iter()
        .map(|path| Source::read(path, language(path)))
        .collect()
}
