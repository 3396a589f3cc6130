//! Breakpoints, watchpoints and the record of writes.

use connex_isa::Register;
use connex_sim::{Engine, Location, Simulator, Stop, Watchpoint};

use crate::random;
use crate::support::{DATA, ENGINES, Program, State, assert_same};

const PROGRAM: &str = "
        vload R1,0x4000
        vload R2,3
        ldix R16
again:  write R1,R2
        iadd R1,R1,4
bump:   dec R2,R2
        jnz R2,again
        vload R17,5
        eq R17,R16,R17
        nop | wherenz 11
masked: iwr R0,R16,64
        vload R3,0x2800
        vlload R3,R3,0xC20
        iwr R3,R1,0
        vload R4,8
        iwr R3,R4,12
        vload R4,0x4000
        vlload R4,R4,1
start:  iwr R3,R4,16
        vwait
        remTh";

/// Every stop before the end, with its cycle.
fn stops(simulator: &mut Simulator) -> Vec<(Stop, u64)> {
    let all = std::iter::repeat_with(|| (simulator.run(20_000), simulator.cycle())).take(60);
    all.take_while(|(stop, _)| matches!(stop, Stop::Breakpoint { .. } | Stop::Watchpoint { .. }))
        .collect()
}

#[test]
fn a_breakpoint_stops_before_each_issue_even_in_code_that_has_run() {
    let program = Program::for_connex(PROGRAM);
    let address = program.address("bump");
    for engine in ENGINES {
        let (mut simulator, _) = program.start(engine);
        simulator.run(13);
        simulator.set_breakpoints([address]);
        assert_eq!(
            stops(&mut simulator),
            [18, 26].map(|cycle| (Stop::Breakpoint { thread: 0, address }, cycle))
        );
    }
}

#[test]
fn a_watchpoint_names_its_writer() {
    let program = Program::for_connex(PROGRAM);
    let register = |number, cell| Watchpoint::Register {
        thread: 0,
        location: Location::Register(Register(number)),
        cell,
    };
    let cases = [
        (
            Watchpoint::Main(0x4005..0x4006),
            vec![program.address("again")],
        ),
        (
            Watchpoint::Main(0x4020..0x4021),
            vec![program.address("start")],
        ),
        (
            Watchpoint::Local {
                lines: 2..3,
                cell: Some(5),
            },
            vec![program.address("masked")],
        ),
        (
            Watchpoint::Local {
                lines: 2..3,
                cell: Some(6),
            },
            vec![],
        ),
        (
            register(2, None),
            [vec![4], vec![program.address("bump"); 3]].concat(),
        ),
        (register(16, Some(0)), vec![]),
        (register(16, Some(1)), vec![8]),
    ];
    for ((watchpoint, wanted), engine) in cases
        .iter()
        .flat_map(|case| ENGINES.map(|engine| (case, engine)))
    {
        let (mut simulator, _) = program.start(engine);
        simulator.set_watchpoints(vec![watchpoint.clone()]);
        let writers = stops(&mut simulator)
            .into_iter()
            .map(|(stop, _)| match stop {
                Stop::Watchpoint { writer, .. } => writer.address,
                other => panic!("{other:?}"),
            });
        assert_eq!(
            &writers.collect::<Vec<_>>(),
            wanted,
            "{watchpoint:?} on {engine:?}"
        );
    }
}

#[test]
fn the_record_has_every_byte_written() {
    for engine in ENGINES {
        let (mut simulator, _) = Program::for_connex(PROGRAM).start(engine);
        simulator.record_writes(true);
        simulator.run(u64::MAX);
        let writes = simulator
            .take_writes()
            .into_iter()
            .map(|write| (write.bytes, write.writer.by_transfer));
        let wanted = [
            (0x4000..0x4004, false),
            (0x4004..0x4008, false),
            (0x4008..0x400C, false),
            (0x400C..0x410C, true),
        ];
        assert_eq!(writes.collect::<Vec<_>>(), wanted);
    }
}

#[test]
fn every_engine_stops_at_the_same_cycles() {
    for seed in 3000..3020 {
        let (program, _) = random::program(seed);
        let [wanted, got] = [Engine::Reference, Engine::Jit].map(|engine| {
            let (mut simulator, _) = program.start(engine);
            simulator.set_breakpoints(program.executable.symbol("L4").map(|label| label.address));
            simulator.set_watchpoints(vec![
                Watchpoint::Main(DATA + 16..DATA + 20),
                Watchpoint::Local {
                    lines: 17..18,
                    cell: None,
                },
            ]);
            (stops(&mut simulator), State::of(&simulator))
        });
        assert_same(&got, &wanted, &format!("seed {seed}"));
    }
}
