//! Random loops, nests, divergent loops and neighbouring loops leave memory as they do with
//! `-fno-vectorize`, and write no byte that the program itself neither reads nor writes.
//!
//! `LOOPS=FIRST..END cargo test --release --test toolchain loops -- --nocapture` runs other programs
//! than the usual slice. One that fails is left in the temporary folder.

mod kernel;
mod program;

use std::sync::Arc;
use std::{env, fs};

use connex::toolchain::{Settings, Toolchain};
use connex_asm::Executable;
use connex_ir::Random;
use connex_isa::Machine;
use connex_sim::Simulator;
use program::Program;
use rayon::prelude::*;

use crate::support::machine;

const CYCLE_LIMIT: u64 = 400_000_000;

/// Few cells make short loops long, and few lines make small arrays large.
const MACHINES: [&[(&str, i64)]; 6] = [
    &[("cells", 16)],
    &[("cells", 16), ("lines", 256)],
    &[("cells", 16), ("threads", 1)],
    &[("cells", 32), ("threads", 3)],
    &[],
    &[],
];

struct Run {
    program: Executable,
    simulator: Simulator,
}

impl Run {
    /// Builds a program, fills its arrays as the seed says, and runs it.
    fn new(
        machine: &Arc<Machine>,
        toolchain: &Toolchain,
        program: &Program,
        source: &str,
        settings: &Settings,
        seed: u64,
    ) -> Result<Run, String> {
        let built = toolchain
            .build("loops.c", source.as_bytes(), settings)
            .map_err(|failure| failure.to_string())?;
        let mut simulator = Simulator::new(machine.clone(), &built, Default::default())
            .map_err(|cause| cause.to_string())?;
        let dice = &mut Random(seed);
        for &(ref name, contents) in &program.arrays {
            let symbol = built.symbol(name).expect("the arrays are global");
            let bytes = simulator.main_mut(symbol.address, symbol.size as usize);
            contents.fill(bytes.expect("it is in memory"), dice);
        }
        simulator.record_writes(settings.vectorize);
        let stop = simulator.run(CYCLE_LIMIT);
        match simulator.exit_status() {
            Some(0) => Ok(Run {
                program: built,
                simulator,
            }),
            _ => Err(format!("stopped with {stop:?}")),
        }
    }

    fn array(&self, name: &str) -> (u32, &[u8]) {
        let symbol = self.program.symbol(name).expect("the arrays are global");
        (
            symbol.address,
            self.simulator
                .main(symbol.address, symbol.size as usize)
                .expect("it is in memory"),
        )
    }

    /// A profile of the right shape for this program, whose counts have nothing to do with it.
    fn random_profile(&self, dice: &mut Random) -> connex_profile::Profile {
        let mut profile = connex_profile::collect(
            &self.program,
            100_000,
            |_| Default::default(),
            &Default::default(),
        )
        .expect("the program has probes");
        profile.scramble(|| dice.bits());
        profile
    }
}

fn compare(program: &Program, reference: &Run, run: &mut Run) -> Result<(), String> {
    let writes = run.simulator.take_writes();
    for (name, _) in &program.arrays {
        let ((there, expected), (here, found)) = (reference.array(name), run.array(name));
        if expected != found {
            let byte = expected
                .iter()
                .zip(found)
                .position(|(one, other)| one != other)
                .unwrap_or(0);
            return Err(format!(
                "byte {byte} of {name} is {}, not {}",
                found[byte], expected[byte]
            ));
        }
        let touched = reference.array("touched").1;
        let written = writes.iter().flat_map(|write| {
            write.bytes.start.max(here)..write.bytes.end.min(here + found.len() as u32)
        });
        if let Some(byte) = written
            .map(|address| (address - here) as usize)
            .find(|&byte| {
                touched[(there as usize + byte) % touched.len()] == 0 && name != "results"
            })
        {
            return Err(format!(
                "byte {byte} of {name} was written, though the program never touches it"
            ));
        }
    }
    Ok(())
}

/// Returns how many loops ran on the array.
fn check(
    machine: &Arc<Machine>,
    toolchain: &Toolchain,
    program: &Program,
    dice: &mut Random,
    seed: u64,
) -> Result<usize, String> {
    let scalar = Settings {
        vectorize: false,
        parallelize: false,
        debug: false,
        ..Settings::default()
    };
    let reference = Run::new(
        machine,
        toolchain,
        program,
        &format!("#define TRACE\n{}", program.source),
        &scalar,
        seed,
    )?;
    let profiled = dice.chance(15);
    let mut settings = Settings {
        offload_always: dice.chance(85),
        debug: profiled,
        ..Settings::default()
    };
    let mut run = Run::new(
        machine,
        toolchain,
        program,
        &program.source,
        &settings,
        seed,
    )?;
    compare(program, &reference, &mut run)?;
    if profiled {
        settings.profile = Some(Arc::new(run.random_profile(dice)));
        run = Run::new(
            machine,
            toolchain,
            program,
            &program.source,
            &settings,
            seed,
        )?;
        compare(program, &reference, &mut run)
            .map_err(|cause| format!("with a random profile, {cause}"))?;
    }
    Ok(run
        .program
        .symbols()
        .filter(|symbol| symbol.name.ends_with(".frame"))
        .count())
}

#[test]
fn random_loops_do_what_scalar_code_does() {
    let range = env::var("LOOPS").unwrap_or("0..60".into());
    let (first, end) = range.split_once("..").expect("LOOPS is FIRST..END");
    let machines = MACHINES.map(|settings| machine("connex", settings));
    let toolchains = machines.each_ref().map(|machine| Toolchain::new(machine));
    let one = |seed: u64| {
        let (which, dice) = (seed as usize % MACHINES.len(), &mut Random(seed));
        let program = Program::new(
            dice,
            machines[which]
                .parameter("cells")
                .expect("Connex has cells"),
        );
        let checked = std::panic::AssertUnwindSafe(|| {
            check(&machines[which], &toolchains[which], &program, dice, seed)
        });
        std::panic::catch_unwind(checked)
            .unwrap_or(Err("the toolchain panicked".into()))
            .inspect_err(|cause| {
                let path = env::temp_dir().join(format!("loops-{seed}.c"));
                fs::write(&path, &program.source).unwrap();
                eprintln!("{} with {:?}: {cause}", path.display(), MACHINES[which]);
            })
    };
    let results: Vec<_> = (first.parse().unwrap()..end.parse::<u32>().unwrap())
        .into_par_iter()
        .with_max_len(1)
        .map(|seed| one(seed.into()))
        .collect();
    let failed = results.iter().filter(|result| result.is_err()).count();
    let offloaded = results.iter().flatten().sum::<usize>();
    println!(
        "{} programs, {offloaded} loops on the array, {failed} wrong",
        results.len()
    );
    assert_eq!(failed, 0);
    assert!(
        offloaded >= results.len(),
        "the programs hardly use the array"
    );
}
