//! Threads that run ahead for long stretches, which the random programs are too short for.

use std::fmt::Write;

use connex_sim::{Effort, Engine};

use crate::random::Random;
use crate::support::{DATA, Program, State, assert_same};

/// A program whose `threads` each run `body` so many times. R11 points at the data, R12 is four
/// times the thread's number, and R13 counts down.
fn looping(threads: u64, rounds: u64, body: &str) -> Program {
    let mut text = String::new();
    for thread in 1..threads {
        let call = 4 + thread;
        write!(
            text,
            "vload R0,{call}; swi R0,R0; L{thread}: rirlo R1,0; iand R1,R1,4; jnz R1,L{thread}; "
        )
        .unwrap();
    }
    write!(
        text,
        "jmp work; (0x2000); vload R0,0; clri R0; work: vload R11,{}; ishl R11,R11,16; ldix R12; ishl R12,R12,2; \
         iadd R13,R12,{rounds}; vload R7,3; ldix R16; again: {body}; dec R13,R13; jnz R13,again; remTh",
        DATA >> 16
    )
    .unwrap();
    Program::for_connex(&text.replace("; ", "\n"))
}

/// Checks `engine` against the interpreter, which never runs ahead.
fn effort_of(program: &Program, engine: Engine, profiled: bool, what: &str) -> Effort {
    let [(wanted, _), (got, effort)] = [Engine::Interpreter, engine].map(|engine| {
        let (mut simulator, _) = program.start(engine);
        if profiled {
            simulator.start_profile();
        }
        let stop = simulator.run(u64::MAX);
        (
            (stop, State::of(&simulator), simulator.profile()),
            simulator.effort(),
        )
    });
    assert_same(&got, &wanted, what);
    effort
}

#[test]
fn loops_of_mixed_latencies_issue_in_the_same_order() {
    let pieces = [
        "inc R1,R1",
        "inc R2,R2",
        "add R17,R17,R16",
        "mult0 R3,R1,R2",
        "ird R4,R11,512",
        "red R5,R17,19",
        "div R6,R1,R7",
        "lrot R17,R7; shwait; shget R17",
    ];
    let mut epochs = 0;
    for seed in 0..48 {
        let mut random = Random(seed);
        let variety = 3 + random.below(6) as usize;
        let body: Vec<_> = (0..=random.below(40))
            .map(|_| random.pick(&pieces[..variety]))
            .collect();
        let program = looping(2 + seed % 3, 400, &body.join("; "));
        let effort = effort_of(
            &program,
            Engine::Jit,
            seed % 2 == 0,
            &format!("seed {seed}"),
        );
        epochs += effort.epochs - effort.failed_epochs;
    }
    assert!(epochs > 200);
}

#[test]
fn a_contended_word_leaves_its_neighbours_to_compiled_code() {
    let own_word =
        "add R1,R11,R12; ird R2,R1,16; ird R3,R11,64; add R2,R2,R13; iwr R1,R2,16; ".repeat(8);
    let body = format!("{own_word}ird R2,R11,0; inc R2,R2; iwr R11,R2,0");
    let effort = effort_of(
        &looping(4, 4000, &body),
        Engine::Jit,
        false,
        "shared granule",
    );
    assert!(effort.failed_epochs < 10, "{effort:?}");
    assert!(
        effort.compiled_instructions > 4 * effort.interpreted_instructions,
        "{effort:?}"
    );
}

#[test]
fn lines_change_hands_at_a_barrier_without_a_conflict() {
    let body = "ishl R1,R6,2; add R1,R1,R12; iand R1,R1,12; read R1,R17; add R17,R17,R16; write R1,R17; \
                vload R2,40; pause: dec R2,R2; jnz R2,pause; \
                arrive: ird R2,R11,0; inc R3,R2; cas R3,R11,R2; bwxor R3,R3,R2; jnz R3,arrive; ior R2,R2,3; \
                wait: ird R3,R11,0; gt R3,R3,R2; jz R3,wait; \
                inc R6,R6; vload R13,1001; sub R13,R13,R6";
    let effort = effort_of(&looping(4, 1000, body), Engine::Jit, false, "barrier");
    assert!(effort.failed_epochs < 5, "{effort:?}");
}
