//! Cycle counts and their causes, worked out by hand from the machine's manual.

use connex_sim::{Cause, Engine, Masks, Stall, Stop};

use crate::support::{ENGINES, Program, State, assert_same};

#[test]
fn each_stall_has_its_cause() {
    let transfer = "vload R3,0x2800\n vlload R3,R3,0xC20\n vload R4,2\n iwr R3,R4,16\n vwait";
    let cases = [
        ("nop", 4, Stall::Pipeline, 2),
        ("read R0,R1", 6, Stall::Load, 2),
        ("vload R1,1\n div R0,R0,R1", 38, Stall::Arithmetic, 32),
        ("red R1,R16,19", 11, Stall::Reduction, 7),
        ("vload R1,10\n lrot R16,R1\n shwait", 15, Stall::Shift, 7),
        (transfer, 58, Stall::Transfer, 46),
        ("jmp far\n (128)\n far:", 8, Stall::Refill, 4),
        ("vload R1,4\n swi R1,R1\n (0x2000)", 10, Stall::Interrupt, 4),
    ];
    for ((source, cycles, stall, stalled), engine) in cases
        .iter()
        .flat_map(|case| ENGINES.map(|engine| (*case, engine)))
    {
        let (mut simulator, _) = Program::for_connex(&format!("{source}\n remTh")).start(engine);
        simulator.start_profile();
        assert_eq!(simulator.run(u64::MAX), Stop::Exited(0));
        let total = simulator.profile().unwrap().total();
        assert_eq!(
            (simulator.cycles(), total.cycles(), total.stalls[stall]),
            (cycles, cycles, stalled),
            "{source} on {engine:?}"
        );
    }
}

#[test]
fn a_condition_counts_all_none_and_some() {
    let program = Program::for_connex(
        "ldix R16\n vload R1,192
        again: iadd R1,R1,-32\n lt R17,R16,R1
        test: nop | wherenz 10
        inside: inc R18,R18 | endwhere
        branch: jnz R1,again\n remTh",
    );
    for engine in ENGINES {
        let (mut simulator, _) = program.start(engine);
        simulator.start_profile();
        simulator.run(u64::MAX);
        let profile = simulator.profile().unwrap().0;
        let [test, inside, branch] =
            ["test", "inside", "branch"].map(|label| profile[&program.address(label)]);
        assert_eq!(
            test.masks,
            Masks {
                all: 2,
                none: 1,
                some: 3
            }
        );
        assert_eq!(
            (inside.on_array, inside.active_cells),
            (6, 128 + 128 + 96 + 64 + 32)
        );
        assert_eq!((branch.executed, branch.taken), (6, 5));
    }
}

#[test]
fn a_fault_changes_nothing() {
    let program = Program::for_connex("ldix R16\n vload R17,9\n div R17,R17,R16 | wherez 0");
    for engine in ENGINES {
        let (mut simulator, _) = program.start(engine);
        simulator.run(4);
        let before = State::of(&simulator);
        let Stop::Fault(fault) = simulator.run(u64::MAX) else {
            panic!("no fault")
        };
        assert_eq!(
            (fault.cause, fault.cycle, fault.address),
            (Cause::DivisionByZero, 4, 8)
        );
        assert_same(&State::of(&simulator), &before, "after the fault");
    }
}

/// Long enough for the default engine to run its threads ahead, and to meet the conflict.
#[test]
fn threads_that_race_for_a_counter_lose_the_same_updates() {
    let program = Program::for_connex(
        "vload R0,5\n swi R0,R0\n jmp work\n (0x2000)\n clri R0
        work: vload R1,16\n ishl R1,R1,16\n vload R2,2000
        outer: ldix R3\n iadd R3,R3,400
        inner: add R4,R4,R3\n dec R3,R3\n jnz R3,inner
        read R1,R5\n add R5,R5,R4\n write R1,R5\n dec R2,R2\n jnz R2,outer\n remTh",
    );
    let [(wanted, _), (got, effort)] = [Engine::Interpreter, Engine::Auto].map(|engine| {
        let (mut simulator, _) = program.start(engine);
        assert_eq!(simulator.run(u64::MAX), Stop::Exited(0));
        (State::of(&simulator), simulator.effort())
    });
    assert_same(&got, &wanted, "at the end");
    assert!(
        effort.epochs > effort.failed_epochs && effort.failed_epochs > 0,
        "{effort:?}"
    );
}
