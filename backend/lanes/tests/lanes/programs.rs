//! Each file under `programs/` is a lane program, headed by what must be true of its widened text:
//! `; has TEXT`, `; repeats TEXT`, `; lacks TEXT`, `; at most N vector instructions` or
//! `; obstacle TEXT`. One without reductions is also run both ways.

use std::fs;

use connex_ir::{Coherence, Random, Type, text};

use crate::harness::{Machine, check, widened};

fn meets(expectation: &str, module: &connex_ir::Module) -> bool {
    let (function, printed) = (&module.functions[0], module.to_string());
    let insts = function.blocks.values().flat_map(|block| &block.insts);
    let count = insts
        .filter(|&&inst| function[inst].ty == Type::Vector)
        .count();
    match expectation.split_once(' ').unwrap() {
        ("has", part) => printed.contains(part),
        ("repeats", part) => printed.matches(part).count() > 1,
        ("lacks", part) => !printed.contains(part),
        ("at", most) => count <= most.split(' ').nth(1).unwrap().parse().unwrap(),
        _ => false,
    }
}

#[test]
fn programs_widen_as_their_headings_say() {
    let random = &mut Random(3);
    for entry in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/lanes/programs")).unwrap()
    {
        let path = entry.unwrap().path();
        let source = fs::read_to_string(&path).unwrap();
        let name = path.display().to_string();
        let program = text::parse(&source).unwrap_or_else(|error| panic!("{name}: {error}"));
        let mut expectations = source.lines().map_while(|line| line.strip_prefix("; "));
        let module = match widened(&program, 8, Coherence::Unknown) {
            Ok(module) => module,
            Err(obstacle) => {
                let expected = expectations
                    .next()
                    .and_then(|line| line.strip_prefix("obstacle "));
                assert!(
                    expected.is_some_and(|part| obstacle.reason.contains(part)),
                    "{name}: {obstacle:?}"
                );
                continue;
            }
        };
        for expectation in expectations {
            assert!(
                meets(expectation, &module),
                "{name}: {expectation}\n{module}"
            );
        }
        let columns = (0..8).map(|_| std::array::from_fn(|_| random.edgy() as u16));
        if !source.contains("reduce.") {
            check(
                &program,
                Coherence::Unknown,
                &[(columns.collect(), [3, 5])],
                &name,
            );
        }
    }
}

#[test]
fn a_reduction_sees_only_the_active_cells() {
    let program = text::parse(include_str!("programs/partial-sum.ir")).unwrap();
    let module = widened(&program, 8, Coherence::Unknown).unwrap();
    let columns: Vec<_> = (1..=8).map(|cell| [cell; _]).collect();
    let results = Machine::new(&module, 8).run(&columns, [5, 0]).unwrap();
    assert_eq!(results[7][8], 1 + 2 + 3 + 4 + 5);
}
