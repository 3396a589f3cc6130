//! The files that `connex-sim` makes from a run's counts.

use crate::support::{Sandbox, assert_contains};
use serde_json::Value;

const TRANSFERS: &str = "#include <vector.h>\nshort data[400][CELLS];\nint main(void) { for (int i = 0; i < 9; i++) read(localMemory, 400, data); }";
const TWO_THREADS: &str = "vload R0,5\nswi R0,R0\njmp 1f\n(0x2000)\nclri R0\n1: vload R1,999\n2: dec R1,R1\njnz R1,2b\nremTh";

fn json(sandbox: &Sandbox, name: &str) -> Value {
    serde_json::from_str(&sandbox.read(name)).unwrap()
}

fn items<'a>(value: &'a Value, key: &str) -> &'a [Value] {
    value[key].as_array().unwrap()
}

#[test]
fn every_output_adds_up_to_the_run() {
    let sandbox = Sandbox::new();
    sandbox
        .copy("examples")
        .run("connexcc examples/filter.c; connex-sim a.out --stats-json plain");
    sandbox.run("connex-sim a.out --profile profile --report report --callgrind callgrind --timeline timeline --trace trace");
    let plain = json(&sandbox, "plain");
    let cycles = plain["cycles"].as_u64().unwrap();

    let profile = json(&sandbox, "profile");
    let sites = items(&profile, "functions")
        .iter()
        .flat_map(|function| items(function, "sites"));
    let counts = sites.flat_map(|site| {
        items(&site["counters"], "stalls")
            .iter()
            .chain([&site["counters"]["executed"]])
    });
    assert_eq!(counts.filter_map(Value::as_u64).sum::<u64>(), cycles);

    let report = sandbox.read("report");
    let by_line = report.split_once("filter.c\n").unwrap().1.lines();
    assert_eq!(
        by_line
            .filter_map(|line| line.get(..12)?.trim().parse::<u64>().ok())
            .sum::<u64>(),
        cycles
    );

    let callgrind = sandbox.read("callgrind");
    let costs = callgrind
        .lines()
        .filter(|line| line.starts_with("0x"))
        .map(|line| line.split(' ').nth(2).unwrap());
    assert_eq!(
        costs.map(|cost| cost.parse::<u64>().unwrap()).sum::<u64>(),
        cycles
    );

    let timeline = json(&sandbox, "timeline");
    let transfers = items(&timeline, "traceEvents")
        .iter()
        .filter(|event| event["args"]["lines"].is_u64());
    assert_eq!(
        transfers
            .map(|event| event["dur"].as_u64().unwrap())
            .sum::<u64>(),
        plain["bus_cycles"]
    );

    assert_eq!(
        sandbox.read("trace").lines().count() - 1,
        plain["instructions"]
    );
}

#[test]
fn the_report_names_what_bound_the_run() {
    let sandbox = Sandbox::new();
    sandbox
        .write("bus.c", TRANSFERS)
        .write("issue.s", TWO_THREADS)
        .write(
            "latency.s",
            "vload R1,99\n1: div R2,R1,R1\ndec R1,R1\njnz R1,1b\nremTh",
        );
    let report = |build: &str| sandbox.run(&format!("{build}; connex-sim a.out --report -"));
    assert_contains(&report("connexcc bus.c"), "Bound by the bus");
    assert_contains(&report("connex-as issue.s"), "Bound by issue slots");
    let latency = report("connex-as latency.s");
    assert_contains(
        &latency,
        "Bound by latency: most stalls are of the kind \"arithmetic\"",
    );
    assert_contains(&latency, "98/99     4  jnz R1,1b");
}

#[test]
fn the_trace_shows_effects() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "a.s",
        "vload R1,64\nldix R16\nwrite R1,R16\nwrite R1,R1\nremTh",
    );
    let trace = sandbox.run("connex-as a.s; connex-sim a.out --trace -");
    for effect in [
        "R1=0x40",
        "R16={0,1,2,3,4,5,6,7,...}",
        "line[16]={0,1,",
        "[0x40]:4=0x40",
        "stops",
    ] {
        assert_contains(&trace, effect);
    }
}

#[test]
fn calls_are_counted_through_pointers_recursion_and_long_jumps() {
    let sandbox = Sandbox::new();
    let source = "#include <setjmp.h>
        jmp_buf back;
        int fib(int n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }
        void leave(void) { longjmp(back, 1); }
        int (*volatile chosen)(int) = fib;
        int main(void) {
            if (!setjmp(back)) leave();
            return chosen(10) != 55;
        }";
    sandbox.write("a.c", source);
    for machine in ["connex", "rv32im"] {
        let report = sandbox.run(&format!(
            "connexcc -O0 --machine {machine} a.c; connex-sim a.out --profile plain
             connex-sim a.out --calls --report - --profile profile --callgrind callgrind"
        ));
        let row = |end: &str| -> Vec<u64> {
            let line = report
                .lines()
                .find(|line| line.ends_with(end))
                .expect(&report);
            line.split_whitespace()
                .filter_map(|word| word.parse().ok())
                .collect()
        };
        assert_eq!(
            [
                row(" fib at a.c:8")[1],
                row(" fib at a.c:3")[1],
                row(" leave at a.c:7")[1]
            ],
            [1, 176, 1]
        );
        assert_eq!(row(" fib at a.c:8")[0], row(" fib")[0]);
        assert!(row(" leave at a.c:7")[0] < 400, "{report}");
        assert_eq!(
            json(&sandbox, "profile")["functions"],
            json(&sandbox, "plain")["functions"]
        );
        assert_contains(&sandbox.read("callgrind"), "cfn=fib\ncalls=88 ");
    }
}

#[test]
fn a_report_never_replaces_the_source_that_it_quotes() {
    let sandbox = Sandbox::new();
    sandbox
        .write("a.c", "int main(void) {}")
        .run("connexcc a.c");
    assert_contains(
        &sandbox.fail("connex-sim a.out --report a.c", 1),
        "also an input",
    );
}
