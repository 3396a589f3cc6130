//! Every engine, at every SIMD level, against the reference.
//!
//! `SEEDS=0..100000` runs more programs than the usual few.

use connex_sim::{Engine, Options, Simd, Stop};

use crate::random::{self, Random};
use crate::support::{State, assert_same};

const LIMIT: u64 = 12_000;

#[test]
fn random_programs_end_in_the_same_state_and_cycle() {
    let (mut faults, mut exits, mut threaded, mut transferring) = (0, 0, 0, 0);
    let (mut instructions, mut compiled, mut epochs, mut failed) = (0, 0, 0, 0);
    let levels: Vec<Simd> = Simd::available().collect();
    for seed in connex_ir::Random::seeds(0..120) {
        let ((program, text), mut random) = (random::program(seed), Random(!seed));
        let (pause, profiled) = (random.below(LIMIT / 2), random.one_in(3));
        let observe = |engine, simd| {
            let (mut simulator, console) = program.start_with(Options {
                engine,
                simd,
                ..Options::default()
            });
            if profiled {
                simulator.start_timeline();
            }
            let observed = [pause, LIMIT].map(|limit| {
                let stop = simulator.run(limit);
                let counted = simulator.profile().map(|profile| profile.total().cycles());
                assert_eq!(
                    counted,
                    profiled.then(|| simulator.cycles()),
                    "seed {seed} on {engine:?}"
                );
                (
                    stop,
                    simulator.statistics(),
                    State::of(&simulator),
                    console.output(),
                    simulator.profile(),
                    simulator.timeline(),
                )
            });
            (observed, simulator.effort())
        };
        let (wanted, _) = observe(Engine::Reference, Simd::Portable);
        let jit_level = if random.one_in(4) {
            random.pick(&levels)
        } else {
            Simd::widest()
        };
        let runs = levels
            .iter()
            .map(|&simd| (Engine::Interpreter, simd))
            .chain([(Engine::Jit, jit_level)]);
        for (engine, simd) in runs {
            let what = format!(
                "{text}\nseed {seed}, {engine:?} with {simd:?} on {}",
                program.machine.identity.summary()
            );
            let (got, effort) = observe(engine, simd);
            assert_same(&got, &wanted, &what);
            compiled += effort.compiled_instructions;
            (epochs, failed) = (epochs + effort.epochs, failed + effort.failed_epochs);
        }
        let [_, (stop, statistics, ..)] = wanted;
        instructions += statistics.instructions;
        faults += u32::from(matches!(stop, Stop::Fault(_)));
        exits += u32::from(matches!(stop, Stop::Exited(_)));
        threaded += u32::from(statistics.instructions_by_thread[0] < statistics.instructions);
        transferring += u32::from(statistics.transfers > 0);
    }
    println!(
        "{faults} faulted, {exits} exited, {threaded} had threads, {transferring} had transfers"
    );
    println!(
        "{compiled} of {instructions} instructions ran compiled; {failed} of {epochs} epochs failed"
    );
    assert!(compiled > instructions / 4 && epochs > failed && failed > 0);
    assert!(faults > 0 && exits > faults && threaded > 0 && transferring > 0);
}
