//! Recording profiles and compiling with them.

use crate::support::{Sandbox, assert_contains, build, checkout, machine, simulate};
use connex::toolchain::Settings;
use connex_profile::{Function, Profile};
use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};

/// A folder in which `NAME.c` has been built as `plain.bin` and profiled into `a.prof`.
fn profiled(name: &str, flags: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.copy("tests/profiles").run(&format!(
        "cp tests/profiles/*.c . && connexcc {flags} {name}.c -o plain.bin && connex-sim plain.bin --profile a.prof"
    ));
    sandbox
}

fn read(sandbox: &Sandbox) -> Profile {
    Profile::parse(sandbox.read("a.prof").as_bytes()).unwrap()
}

fn function<'p>(profile: &'p Profile, name: &str) -> &'p Function {
    let mut functions = profile.source_functions.iter();
    functions.find(|function| function.name == name).unwrap()
}

fn cycles(sandbox: &Sandbox, program: &str) -> u64 {
    sandbox.run(&format!("connex-sim {program} --stats-json stats.json"));
    let statistics: serde_json::Value = serde_json::from_str(&sandbox.read("stats.json")).unwrap();
    statistics["cycles"].as_u64().unwrap()
}

#[test]
fn scalar_counts_are_the_sources_whatever_the_code() {
    for flags in ["-O0", "-O2", "-O3 --machine rv32im"] {
        let profile = read(&profiled("mixed", flags));
        let count = function(&profile, "count");
        let (test, repetition) = (count.conditions[1], count.loops[0]);
        assert_eq!(
            (count.calls, test.line, test.held, test.failed),
            (2, 10, 600, 1400),
            "{flags}"
        );
        assert_eq!(
            (repetition.line, repetition.entries, repetition.iterations),
            (9, 2, 2000),
            "{flags}"
        );
    }
}

#[test]
fn the_array_counts_lines_of_cells_masked_or_not() {
    for flags in ["-fcoherence=masked", ""] {
        let profile = read(&profiled("mixed", flags));
        let test = function(&profile, "clip").conditions[1];
        assert_eq!(
            (test.line, test.all, test.some, test.none),
            (16, 2, 1, 29),
            "{flags}"
        );
        let repetition = function(&profile, "settle").loops[1];
        assert_eq!((repetition.line, repetition.entries), (24, 32), "{flags}");
        assert!(
            (9 * 32..13 * 32).contains(&repetition.iterations),
            "{flags}: {repetition:?}"
        );
    }
}

#[test]
fn a_where_arm_that_is_mostly_idle_is_jumped_over() {
    let sandbox = profiled("arms", "");
    let profile = read(&sandbox);
    let mut conditions = function(&profile, "main").conditions.iter();
    let test = conditions.find(|condition| condition.line == 10).unwrap();
    assert_eq!((test.all, test.some, test.none), (0, 4, 196));
    sandbox.run("connexcc -fprofile-use=a.prof arms.c -o tuned.bin");
    assert_eq!(
        sandbox.run("connex-sim tuned.bin"),
        sandbox.run("connex-sim plain.bin")
    );
    assert!(cycles(&sandbox, "tuned.bin") + 200 * 8 < cycles(&sandbox, "plain.bin"));
}

/// The sum of one counter over a function's instructions.
fn total(sandbox: &Sandbox, name: &str, counter: &str) -> u64 {
    let profile: serde_json::Value = serde_json::from_str(&sandbox.read("a.prof")).unwrap();
    let functions = profile["functions"].as_array().unwrap().iter();
    let named = functions.filter(|function| function["name"] == name);
    let sites = named.flat_map(|function| function["sites"].as_array().unwrap());
    sites
        .map(|site| site["counters"][counter].as_u64().unwrap())
        .sum()
}

#[test]
fn a_profile_guides_inlining_unrolling_layout_and_spills() {
    let sandbox = profiled("guided", "");
    let measure = || {
        let counters = [
            ("stir", "executed"),
            ("unrolled", "taken"),
            ("laid_out", "taken"),
            ("spilled", "executed"),
        ];
        counters.map(|(name, counter)| (name, total(&sandbox, name, counter)))
    };
    let before = measure();
    sandbox.run("connexcc -fprofile-use=a.prof guided.c -o tuned.bin");
    assert_eq!(
        sandbox.run("connex-sim tuned.bin --profile a.prof"),
        sandbox.run("connex-sim plain.bin")
    );
    for ((name, before), (_, after)) in before.into_iter().zip(measure()) {
        assert!(4 * after < 3 * before, "{name}: {before}, then {after}");
    }
}

#[test]
fn an_offloaded_nest_is_planned_for_its_measured_sizes() {
    let sandbox = profiled("guided", "");
    let profile = read(&sandbox);
    let loops = function(&profile, "sized").loops.iter();
    let counts: Vec<_> = loops.map(|each| (each.entries, each.iterations)).collect();
    assert_eq!(counts, [(1, 40), (40, 40 * 300)]);
    let remarks = sandbox.run("connexcc -fprofile-use=a.prof -fopt-info -c guided.c 2>&1");
    assert_contains(&remarks, "cycles at 40 iterations");
}

#[test]
fn only_a_changed_function_loses_its_profile() {
    let sandbox = profiled("mixed", "");
    let source = sandbox.read("mixed.c");
    sandbox.write(
        "mixed.c",
        format!(
            "/* moved down */\nint other = 1;\n{}",
            source.replace("x >= 1000", "x >= 999")
        ),
    );
    let warnings = sandbox.run("connexcc -fprofile-use=a.prof mixed.c -c 2>&1");
    assert_contains(&warnings, "mixed.c:15:32: warning: `clip` has changed");
    assert_eq!(warnings.lines().count(), 1, "{warnings}");
    assert_eq!(
        sandbox.run("connexcc -fprofile-use=a.prof -Wno-coverage-mismatch mixed.c -c 2>&1"),
        ""
    );
}

#[test]
fn profiles_add_up_and_survive_assembly_text() {
    let sandbox = profiled("mixed", "");
    let once = read(&sandbox);
    sandbox.run("connexcc -S mixed.c && connex-as mixed.s -o again.bin && connex-sim again.bin --profile a.prof");
    let mut twice = read(&sandbox);
    assert_eq!(twice, once);
    twice.merge(once);
    assert_eq!(function(&twice, "count").conditions[1].held, 1200);
    sandbox.run("connexcc -fprofile-use=a.prof -fprofile-use=a.prof mixed.c -c");
}

#[test]
fn a_bad_profile_is_named() {
    let sandbox = profiled("arms", "");
    let text = sandbox.read("a.prof");
    sandbox.write("cut.prof", &text[..text.len() / 2]);
    sandbox.write("new.prof", r#"{"format": "connex-profile", "version": 99}"#);
    let failure = |file: &str| sandbox.fail(&format!("connexcc -fprofile-use={file} arms.c"), 1);
    assert_contains(&failure("cut.prof"), "cut.prof: it is not a profile");
    assert_contains(&failure("new.prof"), "version 99");
    assert_contains(&failure("absent.prof"), "cannot read absent.prof");
    assert_contains(
        &sandbox.fail("connexcc -fprofile-use arms.c", 2),
        "needs a file",
    );
}

#[test]
fn random_profiles_change_no_result() {
    let machine = machine("connex", &[]);
    let mut random = TestRng::deterministic_rng(RngAlgorithm::ChaCha);
    for name in ["mixed", "arms"] {
        let sandbox = profiled(name, "");
        let expected = sandbox.run("connex-sim plain.bin");
        for _ in 0..6 {
            let mut profile = read(&sandbox);
            profile.scramble(|| random.next_u64());
            let settings = Settings {
                profile: Some(profile.into()),
                ..Settings::default()
            };
            let program = build(
                &machine,
                &checkout(&format!("tests/profiles/{name}.c")),
                &settings,
            );
            assert_eq!(simulate(&machine, &program.unwrap()).unwrap(), expected);
        }
    }
}
