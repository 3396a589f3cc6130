//! The kernel regression suite: `expected.tsv` pins each kernel's checksum and `cycles.tsv` its cycles.
//!
//! `UPDATE=1 cargo test --test toolchain kernels` rewrites the cycles. `KERNELS=loops/` runs only
//! the kernels whose names start so.

use crate::support::{build, checkout, files_under, machine, simulate_counting};
use connex::toolchain::Settings;
use connex_isa::Machine;
use connex_optimize::Level;
use rayon::prelude::*;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::{env, fs};

const CYCLES: &str = "tests/kernels/cycles.tsv";

/// The first two columns of a table, below its heading.
fn table(path: &str) -> BTreeMap<String, String> {
    let text = fs::read_to_string(checkout(path)).unwrap();
    let row = |line: &str| {
        let mut columns = line.split('\t').map(String::from);
        columns.next().zip(columns.next())
    };
    text.lines().skip(1).filter_map(row).collect()
}

/// Each chosen kernel with its checksum.
fn kernels() -> Vec<(String, String)> {
    let prefix = env::var("KERNELS").unwrap_or_default();
    table("tests/kernels/expected.tsv")
        .into_iter()
        .filter(|(name, _)| name.starts_with(&prefix))
        .collect()
}

/// The cycles of each kernel, or of its whole run if it times nothing. A wrong result fails the test.
fn run(machine: &Arc<Machine>, level: Level, kernels: &[(String, String)]) -> Vec<u64> {
    let one = |(name, checksum): &(String, String)| {
        let program = build(
            machine,
            &checkout(&format!("tests/kernels/{name}.c")),
            &Settings {
                level,
                ..Settings::default()
            },
        )?;
        let (output, whole_run) = simulate_counting(machine, &program)?;
        match output.split_whitespace().collect::<Vec<_>>()[..] {
            ["checksum", printed, "cycles", "0", ..] if printed == checksum => Ok(whole_run),
            ["checksum", printed, "cycles", cycles, ..] if printed == checksum => {
                Ok(cycles.parse().unwrap())
            }
            _ => Err(format!(
                "expected the checksum {checksum}, found {output:?}"
            )),
        }
    };
    let results: Vec<Result<u64, String>> = kernels.par_iter().with_max_len(1).map(one).collect();
    let describe = |((name, _), result): (&(String, _), &Result<_, _>)| {
        result
            .as_ref()
            .err()
            .map(|cause| format!("{name}: {cause}\n"))
    };
    let failures: String = kernels.iter().zip(&results).filter_map(describe).collect();
    assert!(
        failures.is_empty(),
        "on {} at {level:?}:\n{failures}",
        machine.identity.summary()
    );
    results.into_iter().flatten().collect()
}

/// The kernels whose cycles are not the pinned ones, as a table; empty if there are none.
fn changes(pinned: &BTreeMap<String, String>, measured: &[(&String, u64)]) -> String {
    let (mut rows, mut logarithms) = (String::new(), Vec::new());
    for &(name, now) in measured {
        let Some(before) = pinned
            .get(name)
            .map(|cycles| cycles.parse::<u64>().unwrap())
        else {
            rows += &format!("{name:28} {:>12} {now:12}\n", "new");
            continue;
        };
        let ratio = now.max(1) as f64 / before.max(1) as f64;
        logarithms.push(ratio.ln());
        if now != before {
            rows += &format!(
                "{name:28} {before:12} {now:12} {:+8.1}%\n",
                100.0 * (ratio - 1.0)
            );
        }
    }
    if rows.is_empty() {
        return rows;
    }
    let mean = 100.0 * (logarithms.iter().sum::<f64>() / logarithms.len().max(1) as f64).exp_m1();
    format!(
        "\n{:28} {:>12} {:>12} {:>9}\n{rows}{:54} {mean:+8.1}%\n",
        "kernel", "pinned", "now", "change", "geometric mean"
    )
}

#[test]
fn results_and_cycles_are_as_pinned() {
    let kernels = kernels();
    let cycles = run(&machine("connex", &[]), Level::O2, &kernels);
    let measured: Vec<_> = kernels.iter().map(|(name, _)| name).zip(cycles).collect();
    let mut pinned = table(CYCLES);
    let changes = changes(&pinned, &measured);
    if env::var_os("UPDATE").is_none() {
        return assert!(
            changes.is_empty(),
            "{changes}accept these with UPDATE=1 cargo test --test toolchain kernels"
        );
    }
    // Unlike `eprint!`, this shows when the test passes.
    connex::output::eprint(&changes);
    pinned.extend(
        measured
            .iter()
            .map(|(name, cycles)| (name.to_string(), cycles.to_string())),
    );
    pinned.retain(|name, _| checkout(&format!("tests/kernels/{name}.c")).exists());
    let rows: String = pinned
        .iter()
        .map(|(name, cycles)| format!("{name}\t{cycles}\n"))
        .collect();
    fs::write(checkout(CYCLES), format!("kernel\tcycles\n{rows}")).unwrap();
}

#[test]
fn results_hold_elsewhere() {
    let others = [
        (machine("connex", &[]), Level::O0),
        (machine("rv32im", &[]), Level::O2),
        (machine("connex", &[("cells", 16)]), Level::O2),
        (
            machine("connex", &[("cells", 64), ("threads", 1)]),
            Level::O2,
        ),
        (machine("connex", &[("cells", 1024)]), Level::O2),
    ];
    let (vector_c, plain): (Vec<_>, Vec<_>) = kernels()
        .into_iter()
        .partition(|(name, _)| name.starts_with("vector-c/"));
    run(&others[0].0, Level::O0, &vector_c);
    // Each plain kernel takes one of the other builds, or all of them with `KERNELS` set.
    let step = if env::var_os("KERNELS").is_some() {
        1
    } else {
        others.len()
    };
    for (turn, (machine, level)) in others.iter().enumerate() {
        let share: Vec<_> = plain
            .iter()
            .skip(turn % step)
            .step_by(step)
            .cloned()
            .collect();
        run(machine, *level, &share);
    }
}

#[test]
fn every_kernel_has_a_checksum() {
    let folder = checkout("tests/kernels");
    let expected = table("tests/kernels/expected.tsv");
    for path in files_under(&folder)
        .iter()
        .filter(|path| path.extension().is_some_and(|each| each == "c"))
    {
        let name = path.strip_prefix(&folder).unwrap().with_extension("");
        assert!(
            expected.contains_key(name.to_str().unwrap()),
            "{name:?} is not in expected.tsv"
        );
    }
}
