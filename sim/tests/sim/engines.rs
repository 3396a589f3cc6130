//! Every engine, at every SIMD level, against the reference.
//!
//! `SEEDS=0..100000` runs more programs than the usual few.

use connex_sim::{Engine, Options, Simd, Stop};

use crate::random::{self, Random};
use crate::support::{DATA, ENGINES, Program, State, assert_same};

const LIMIT: u64 = 12_000;

#[test]
fn random_programs_end_in_the_same_state_and_cycle() {
    let (mut faults, mut exits, mut threaded, mut transferring) = (0, 0, 0, 0);
    let (mut instructions, mut compiled, mut epochs, mut failed) = (0, 0, 0, 0);
    let levels: Vec<Simd> = Simd::available().collect();
    for seed in connex_ir::Random::seeds(0..120) {
        let ((program, text), mut random) = (random::program(seed), Random(!seed));
        let mut pauses = [LIMIT / 2, 2000, 1000, 500].map(|bound| random.below(bound));
        pauses.sort_unstable();
        let ([a, b, c, d], profiled) = (pauses, random.one_in(3));
        let observe = |engine, simd| {
            let (mut simulator, console) = program.start_with(Options {
                engine,
                simd,
                ..Options::default()
            });
            if profiled {
                simulator.start_timeline();
            }
            let observed = [a, b, c, d, LIMIT].map(|limit| {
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
        let [.., (stop, statistics, ..)] = wanted;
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

#[test]
fn an_instruction_that_stores_and_waits_stores_once() {
    let design = "(include connex)
        (define_insn (NAME a:SI) \"x\" (for (NAME CODE EVENT) (count 0xF0 shift) (tally 0xF1 transfers))
          (encode register (opcode CODE)) (set (mem32 a) (plus (mem32 a) 1)) (wait EVENT))";
    let source = format!(
        "vload R1,{}; ishl R1,R1,16; vload R2,20; vload R3,0x2800; vlload R3,R3,0xC20; vload R4,64
         again: lrot R16,R2; count R1; iwr R3,R4,16; tally R1; dec R2,R2; jnz R2,again; remTh",
        DATA >> 16
    );
    let machine = random::edited(design, "cells=128").into();
    let program = Program::new(&machine, &source.replace("; ", "\n"));
    for engine in ENGINES {
        let (mut simulator, _) = program.start(engine);
        assert_eq!(simulator.run(u64::MAX), Stop::Exited(0));
        assert_eq!(simulator.main(DATA, 1).unwrap(), [40], "{engine:?}");
    }
}
