//! The debugger's commands, and that going back in time changes nothing.

use crate::support::{Sandbox, assert_contains, assert_pinned, build, checkout, machine};
use connex::toolchain::Settings;
use connex_debugger::{Program, Session};
use connex_optimize::Level;
use connex_sim::{CapturedConsole, Simulator};
use proptest::collection::vec;
use proptest::prelude::any;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed, TestRunner};

pub fn session(program: Program, console: &CapturedConsole) -> Session {
    let mut simulator = Simulator::new(
        program.machine.clone(),
        &program.executable,
        Default::default(),
    )
    .unwrap();
    simulator.set_console(console.clone());
    Session::new(program, simulator)
}

pub fn program(machine_name: &str, path: &str, level: Level) -> Program {
    let machine = machine(machine_name, &[]);
    Program::new(
        build(
            &machine,
            &checkout(path),
            &Settings {
                level,
                ..Settings::default()
            },
        )
        .unwrap(),
        machine,
    )
}

fn ask(session: &mut Session, command: &str) -> String {
    session
        .execute(command, &mut |_| true)
        .unwrap_or_else(|cause| format!("error: {cause}"))
}

/// `text` without the numbers that depend on the generated code.
fn blur_numbers(text: &str) -> String {
    let mut previous = "";
    let blur = |word| {
        let is_count = matches!(std::mem::replace(&mut previous, word), "Cycle " | "after ");
        match word
            .strip_prefix("0x")
            .filter(|digits| digits.len() > 4 && !digits.starts_with("fff"))
        {
            Some(digits) => format!(
                "N{}",
                digits.trim_start_matches(|c: char| c.is_ascii_hexdigit())
            ),
            None if is_count => {
                format!("N{}", word.trim_start_matches(|c: char| c.is_ascii_digit()))
            }
            None => word.into(),
        }
    };
    text.split_inclusive([' ', '\n']).map(blur).collect()
}

#[test]
fn a_session_goes_as_pinned() {
    replay("tests/debugger/calls", Level::O0);
}

#[test]
fn inlined_calls_have_frames() {
    replay("tests/debugger/inlined", Level::O2);
}

#[test]
fn aligned_and_variable_length_arrays_are_found() {
    replay("tests/debugger/arrays", Level::O0);
}

#[test]
fn an_assigned_variable_does_not_show_its_old_value() {
    replay("tests/debugger/assigned", Level::O2);
}

/// Gives the commands of `STEM.txt` to a session on `STEM.c`, and compares the replies.
fn replay(stem: &str, level: Level) {
    let path = &format!("{stem}.txt");
    let mut session = session(
        program("connex", &format!("{stem}.c"), level),
        &Default::default(),
    );
    let mut transcript = String::new();
    for line in std::fs::read_to_string(checkout(path))
        .unwrap()
        .lines()
        .filter(|line| line.starts_with("> ") || line.starts_with("# "))
    {
        let reply = blur_numbers(&ask(&mut session, line.trim_start_matches("> ")));
        transcript.extend(
            [line]
                .into_iter()
                .chain(reply.lines())
                .flat_map(|line| [line, "\n"]),
        );
    }
    assert_pinned(path, &transcript);
}

#[test]
fn a_debugged_run_ends_like_a_plain_one() {
    let commands = [
        "step",
        "next 3",
        "stepi 7",
        "nexti",
        "cycle 333",
        "finish",
        "continue",
        "rs",
        "rn 2",
        "rsi 5",
        "rni",
        "reverse-cycle 101",
        "reverse-finish",
        "rc",
        "goto 5000",
        "run",
        "break work",
        "break printf",
        "watch counter",
        "watch $sp",
        "delete",
        "thread 1",
        "thread 0",
        "up",
        "origin counter",
        "info locals",
        "bt",
    ];
    for (name, level) in [
        ("connex", Level::O2),
        ("connex", Level::O0),
        ("rv32im", Level::O2),
    ] {
        let Program {
            executable,
            machine,
            ..
        } = program(name, "tests/debugger/busy.c", level);
        let run = |commands: &[&str]| {
            let console = CapturedConsole::with_input("17 25\n");
            let mut session = session(Program::new(executable.clone(), machine.clone()), &console);
            commands
                .iter()
                .chain(&["delete"])
                .for_each(|command| drop(ask(&mut session, command)));
            (
                ask(&mut session, "continue"),
                session.simulator().statistics(),
                console.output(),
            )
        };
        let plain = run(&[]);
        assert_contains(&plain.0, "status 42");
        let config = Config {
            cases: 20,
            rng_seed: RngSeed::Fixed(5),
            failure_persistence: None,
            ..Config::default()
        };
        let outcome =
            TestRunner::new(config).run(&vec(select(commands.to_vec()), 1..20), |commands| {
                assert_eq!(run(&commands), plain);
                Ok(())
            });
        outcome.unwrap();
    }
}

#[test]
fn steps_back_undo_steps_forward() {
    for (name, level) in [
        ("connex", Level::O0),
        ("connex", Level::O2),
        ("rv32im", Level::O0),
    ] {
        let mut session = session(
            program(name, "tests/debugger/calls.c", level),
            &Default::default(),
        );
        for step in ["step", "next", "stepi"] {
            ask(&mut session, "start");
            ask(&mut session, step);
            let mut cycles = Vec::new();
            while cycles.len() < 12
                && session.fault().is_none()
                && session.simulator().exit_status().is_none()
            {
                cycles.push(session.simulator().cycle());
                ask(&mut session, step);
            }
            for cycle in cycles.into_iter().rev() {
                let reply = ask(&mut session, &format!("reverse-{step}"));
                assert_eq!(
                    session.simulator().cycle(),
                    cycle,
                    "{step} on {name} at {level:?}: {reply}"
                );
            }
        }
    }
}

#[test]
fn inlined_parameters_are_not_the_callers() {
    let mut session = session(
        program("connex", "tests/debugger/calls.c", Level::O2),
        &Default::default(),
    );
    ask(&mut session, "until 20");
    assert_eq!(ask(&mut session, "backtrace"), "#0 main () at calls.c:20");
    assert_eq!(ask(&mut session, "print word"), "word = \"sum\"");
}

fn in_factorial() -> Session {
    let program = program("connex", "tests/debugger/calls.c", Level::O0);
    let mut session = session(program, &Default::default());
    for command in ["break factorial if n == 3", "continue", "delete"] {
        ask(&mut session, command);
    }
    session
}

#[test]
fn a_place_may_be_an_absolute_path() {
    let path = checkout("tests/debugger/calls.c");
    let reply = ask(&mut in_factorial(), &format!("break {}:20", path.display()));
    assert_eq!(reply, "Breakpoint 2 at calls.c:20 in main");
}

#[test]
fn constants_are_those_of_c() {
    let mut session = in_factorial();
    for (expression, value) in [
        (r"'\n' + '\0' + '\x41' + '\''", "114"),
        ("010 + 0b11 + +0", "11"),
        ("1e3 + .5", "1000.5"),
        ("sizeof(short) * sizeof (char *) - sizeof(n)", "4"),
    ] {
        assert_eq!(
            ask(&mut session, &format!("print {expression}")),
            format!("{expression} = {value}")
        );
    }
    assert_eq!(
        ask(&mut session, "set word[1 >= 2] == 1"),
        "error: `set` takes TARGET = VALUE"
    );
    for nesting in ["(int)-(", "sizeof -(", "(int)*a["] {
        assert_contains(
            &ask(&mut session, &format!("print {}", nesting.repeat(40))),
            "error: ",
        );
    }
}

#[test]
fn an_edit_may_take_away_the_selected_frame() {
    let mut session = in_factorial();
    assert_contains(&ask(&mut session, "up"), "frame 1: main");
    ask(&mut session, "set $pc = main");
    assert_contains(&ask(&mut session, "stepi"), "thread 0: main");
}

#[test]
fn a_backtrace_that_is_cut_short_says_so() {
    let mut session = in_factorial();
    assert_contains(&ask(&mut session, "backtrace 1"), "\nMore frames follow");
    assert!(!ask(&mut session, "backtrace 2").contains("More"));
}

#[test]
fn a_breakpoint_stops_in_every_pass_through_its_line() {
    let sandbox = Sandbox::new();
    let source = "volatile int n = 7, a[7] = {1, 2, 3};\nint main(void) {\nint sum = 0;\nfor (int i = 0, end = n; i < end; i++)\nif (a[i] & 1) sum += i;\nreturn sum - 2;\n}";
    sandbox
        .write("a.c", source)
        .write("script", format!("break 5\n{}", "continue\n".repeat(20)));
    for level in ["-O0", "-O2"] {
        let replies = sandbox.run(&format!(
            "connexcc {level} a.c; connex-sim a.out --batch script 2>&1"
        ));
        assert_eq!(replies.matches("Breakpoint 1\n").count(), 7, "{replies}");
    }
}

#[test]
fn a_wrong_pixel_leads_back_to_its_line() {
    let sandbox = Sandbox::new();
    let source = std::fs::read_to_string(checkout("examples/filter.c")).unwrap();
    let planted = source.replace(
        "    write(blurred",
        "    where (INDEX == 70) blurred[40] = 255;\n    write(blurred",
    );
    sandbox.write("filter.c", planted).write(
        "script",
        "continue\nwatch output[40][70]\nreverse-continue\ndelete\norigin $line[170][70]\n",
    );
    for level in ["-O0", "-O2"] {
        let replies = sandbox.run(&format!(
            "connexcc {level} filter.c; connex-sim a.out --batch script 2>&1"
        ));
        assert_contains(
            &replies,
            "output[40][70] is about to change from 0 to 255\nA transfer copies it from $line[170][70]",
        );
        assert!(
            replies
                .trim_end()
                .ends_with("where (INDEX == 70) blurred[40] = 255;"),
            "{replies}"
        );
    }
}

#[test]
fn a_replay_writes_no_file_twice() {
    let sandbox = Sandbox::new();
    sandbox.write("a.c", "#include <stdio.h>\nint main(void) { FILE *f = fopen(\"log\", \"a\"); fputs(\"once\", f); return fclose(f); }");
    sandbox.write(
        "script",
        "continue\ngoto 0\ncontinue\nreverse-step\ncontinue\n",
    );
    assert_eq!(
        sandbox.run("connexcc a.c; connex-sim a.out --dir . --batch script; cat log"),
        "once"
    );
}

#[test]
fn faults_and_bad_scripts_say_where() {
    let sandbox = Sandbox::new();
    sandbox
        .write(
            "a.c",
            "int get(int *p) {\n    return *p;\n}\nint main(void) {\n    return get(0) + 1;\n}\n",
        )
        .write("script", "start\n\nprint nothing");
    for machine in ["connex", "rv32im"] {
        let message = sandbox.fail(
            &format!("connexcc -O0 --machine {machine} -S a.c; connex-as a.s; connex-sim a.out"),
            125,
        );
        for part in [
            "in get (a.c:2)",
            "2 | return *p;",
            "in main (a.c:5)",
            "5 | return get(0) + 1;",
        ] {
            assert_contains(&message, part);
        }
    }
    assert_contains(
        &sandbox.fail("connex-sim a.out --batch script", 1),
        "script:3: there is no `nothing` here",
    );
    assert_contains(
        &sandbox.fail("connex-sim a.out --tui", 1),
        "needs a terminal",
    );
}

#[test]
fn any_command_gets_an_answer_whatever_the_debugging_information() {
    damage_and_ask("tests/debugger/calls.c", Level::O0);
    damage_and_ask("tests/debugger/inlined.c", Level::O2);
}

fn damage_and_ask(path: &str, level: Level) {
    let verbs = "p p/x p/c x/9g x/3i x/s set watch break until origin goto rc rs rn rni n s fin bt up thread list disassemble condition info";
    let words = "points points[0] .name ->x total word main printf ratio $pc $sp $R16 $line $depth $zero locals calls.c:12 0 1 -1 4096 \
        0xffffffff 0x7fffffffffffffff 1.5 1e9 010 '\\n' 'é' == = = * & @ + / % << [ ] [1] ( ) (char*) (vector*) (void) (float) sizeof if é";
    let command = (
        select(verbs.split(' ').collect::<Vec<_>>()),
        vec(select(words.split_whitespace().collect::<Vec<_>>()), 0..5),
    );
    let Program {
        executable,
        machine,
        ..
    } = program("connex", path, level);
    let cases = std::env::var("PROPTEST_CASES").map_or(60, |cases| cases.parse().unwrap());
    let config = Config {
        cases,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        max_shrink_iters: 0,
        ..Config::default()
    };
    let inputs = (vec(any::<(Index, Index, u8)>(), 0..12), vec(command, 40));
    let outcome = TestRunner::new(config).run(&inputs, |(damage, commands)| {
        let mut executable = executable.clone();
        let mut sections: Vec<_> = executable
            .object
            .sections
            .iter_mut()
            .filter(|section| section.name.starts_with(".debug_"))
            .collect();
        for (section, place, byte) in damage {
            *place.get_mut(&mut section.get_mut(&mut sections).bytes) = byte;
        }
        let mut session = session(
            Program::new(executable, machine.clone()),
            &Default::default(),
        );
        ask(&mut session, "start");
        ask(&mut session, "step 3");
        for (verb, words) in commands {
            // An edit may have made the program endless.
            let reply = session.execute(&format!("{verb} {}", words.join(" ")), &mut |_| false);
            assert!(reply.is_ok() || reply.is_err_and(|cause| !cause.is_empty()));
        }
        Ok(())
    });
    outcome.unwrap();
}

#[test]
fn a_loop_on_the_array_leaves_the_frames_and_variables_around_it_alone() {
    let sandbox = Sandbox::new();
    let source = "short a[9000];\nvolatile int seed = 3;
        static void fill(int by) { for (int i = 0; i < 9000; i++) a[i] += i * by; }
        int main(void) {
            fill(seed);
            volatile int later = a[5];
            return later - 15;
        }";
    sandbox.write("a.c", source).write(
        "script",
        "watch a[5]\ncontinue\nbt\ndelete\nthread 0\nuntil 7\nprint later",
    );
    let replies =
        sandbox.run("connexcc -fno-parallelize a.c; connex-sim a.out --batch script 2>&1");
    assert_eq!(replies.matches(" main () at a.c:5").count(), 1, "{replies}");
    assert_contains(&replies, "later = 15");
}

#[test]
fn a_breakpoint_on_a_function_does_not_stop_again_in_its_offloaded_loop() {
    let sandbox = Sandbox::new();
    let source = "short a[9000];\nint main(void) { for (int i = 0; i < 9000; i++) a[i] += i; }";
    sandbox
        .write("a.c", source)
        .write("script", "break main\nrun\ncontinue");
    let replies = sandbox.run("connexcc -fopt-info a.c 2>&1; connex-sim a.out --batch script 2>&1");
    assert_contains(&replies, "runs on the array");
    assert_contains(&replies, "The program ended");
}

#[test]
fn next_passes_over_a_recursive_call_in_both_directions() {
    let mut session = in_factorial();
    ask(&mut session, "next");
    for (command, line) in [("next", 13), ("reverse-next", 12), ("next", 13)] {
        ask(&mut session, command);
        assert_contains(
            &ask(&mut session, "backtrace"),
            &format!("#0 factorial (n=3) at calls.c:{line}\n#1 main"),
        );
    }
}

#[test]
fn a_step_passes_over_a_long_loop_on_one_line() {
    let source = "volatile int v;
        int down(int n) { for (int i = 0; i < 300; i++) v++; return n ? down(n - 1) + 1 : 0; }
        int main(void) {
            for (int i = 0; i < 100000; i++) v++;
            return down(2) - 2;
        }";
    let sandbox = Sandbox::new();
    sandbox.write("a.c", source).run("connexcc -O0 a.c");
    for (script, reply) in [
        ("next\nprint v", "v = 100000"),
        ("step\nprint v", "v = 100000"),
        ("step 3\nprint v + n", "v + n = 100301"),
        ("step\nreverse-step\nprint v", "v = 0"),
    ] {
        sandbox.write("script", format!("start\n{script}"));
        assert_contains(&sandbox.run("connex-sim a.out --batch script 2>&1"), reply);
    }
}
