//! Snapshots, and runs that go back in time.

use connex_sim::{Console, Engine, Stop, Stream};

use crate::random::{self, Random};
use crate::support::{Program, State, assert_same};

const LIMIT: u64 = 6000;

#[test]
fn a_run_with_steps_back_ends_as_a_plain_one_and_counts_nothing_twice() {
    for seed in 1000..1030 {
        let ((program, _), mut random) = (random::program(seed), Random(seed));
        let (mut plain, wanted) = program.start(Engine::Interpreter);
        let (mut simulator, console) =
            program.start(random.pick(&[Engine::Interpreter, Engine::Jit]));
        plain.start_profile();
        simulator.start_profile();
        let ending = plain.run(LIMIT);
        let mut snapshots = vec![(simulator.snapshot(), State::of(&simulator))];
        for _ in 0..8 {
            let limit = LIMIT.min(simulator.cycle() + random.below(plain.cycle()));
            simulator.run(limit);
            snapshots.push((simulator.snapshot(), State::of(&simulator)));
            let (snapshot, state) = &snapshots[random.below(snapshots.len() as u64) as usize];
            simulator.restore(snapshot);
            assert_same(&State::of(&simulator), state, &format!("seed {seed}"));
        }
        let got = (
            simulator.run(LIMIT),
            State::of(&simulator),
            console.output(),
            simulator.profile(),
        );
        assert_same(
            &got,
            &(ending, State::of(&plain), wanted.output(), plain.profile()),
            &format!("seed {seed}"),
        );
    }
}

#[test]
fn stepping_gives_what_running_does() {
    for seed in 2000..2010 {
        let (program, _) = random::program(seed);
        let [(mut stepped, _), (mut plain, _)] =
            [Engine::Auto; 2].map(|engine| program.start(engine));
        let stop = std::iter::repeat_with(|| stepped.step(LIMIT)).find_map(Result::err);
        assert_eq!(stop, Some(plain.run(LIMIT)));
        assert_same(
            &State::of(&stepped),
            &State::of(&plain),
            &format!("seed {seed}"),
        );
    }
}

#[test]
fn a_snapshot_holds_only_what_changed() {
    let program = Program::for_connex("vload R1,0x4000\n write R1,R1\n remTh");
    let (mut simulator, _) = program.start(Engine::Auto);
    let (first, idle) = (simulator.snapshot().bytes(), simulator.snapshot().bytes());
    simulator.run(u64::MAX);
    assert!(idle < first / 4);
    assert_eq!(simulator.snapshot().bytes(), idle + 4096);
}

#[test]
#[should_panic(expected = "of another machine")]
fn a_snapshot_of_another_machine_is_refused() {
    let [(mut one, _), (mut other, _)] =
        [(); 2].map(|()| Program::for_connex("remTh").start(Engine::Auto));
    one.restore(&other.snapshot());
}

/// Has no input the first time that it is asked.
struct Slow(bool);

impl Console for Slow {
    fn write(&mut self, _: Stream, _: &[u8]) {}

    fn read(&mut self) -> Option<Vec<u8>> {
        std::mem::replace(&mut self.0, true).then(|| b"A".to_vec())
    }
}

#[test]
fn waiting_for_input_takes_no_cycles() {
    let program = Program::for_connex(
        "vload R1,0x2400\n ishl R1,R1,16\n ird R2,R1,8\n vload R1,0x2B00\n ishl R1,R1,16\n write R1,R2",
    );
    let (mut simulator, _) = program.start(Engine::Auto);
    simulator.set_console(Slow(false));
    assert_eq!(
        (simulator.run(u64::MAX), simulator.cycle()),
        (Stop::NeedsInput, 4)
    );
    assert_eq!(
        (simulator.run(u64::MAX), simulator.cycles()),
        (Stop::Exited(65), 14)
    );
}
