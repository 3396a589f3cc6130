//! What offloading promises besides the right result. The programs are in `tests/offload`.

use connex::toolchain::Settings;

use crate::support::{Sandbox, build, checkout, machine, simulate};

fn run(name: &str, settings: &Settings) -> String {
    let machine = machine("connex", &[]);
    simulate(
        &machine,
        &build(
            &machine,
            &checkout(&format!("tests/offload/{name}.c")),
            settings,
        )
        .unwrap(),
    )
    .unwrap()
}

#[test]
fn no_length_is_much_slower_than_on_the_controller() {
    let [offloaded, scalar] = [true, false].map(|vectorize| {
        run(
            "lengths",
            &Settings {
                vectorize,
                ..Settings::default()
            },
        )
    });
    let cycles = |line: &str| line.split_once(' ').unwrap().1.parse::<u64>().unwrap();
    let pairs: Vec<(&str, &str)> = offloaded.lines().zip(scalar.lines()).collect();
    let slower: Vec<_> = pairs
        .iter()
        .filter(|(ours, theirs)| cycles(ours) > cycles(theirs) * 11 / 10 + 100)
        .collect();
    assert!(slower.is_empty(), "{slower:?}");
    assert!(
        pairs
            .iter()
            .filter(|(ours, theirs)| 2 * cycles(ours) < cycles(theirs))
            .count()
            > pairs.len() / 8
    );
}

#[test]
fn offloaded_loops_share_the_machine() {
    assert_eq!(run("company", &Settings::default()), "");
}

#[test]
fn pragmas_are_honoured_and_outcomes_explained() {
    let sandbox = Sandbox::new();
    let said = sandbox
        .copy("tests/offload")
        .run("connexcc -fopt-info tests/offload/pragmas.c -o program 2>&1 && connex-sim program");
    let source = sandbox.read("tests/offload/pragmas.c");
    for (number, line) in (1..)
        .zip(source.lines())
        .filter(|(_, line)| line.contains("for ("))
    {
        let expected = line.split_once("/* ").unwrap().1.trim_end_matches(" */");
        let mut about = said
            .lines()
            .filter(|remark| remark.contains(&format!("pragmas.c:{number}:")));
        assert!(
            about.any(|remark| remark.contains(expected)),
            "line {number} lacks `{expected}`:\n{said}"
        );
    }
}
