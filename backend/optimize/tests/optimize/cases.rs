//! Each file in `cases/` is C whose comments say what the optimizer leaves of it.
//!
//! `// late f: load=1 mul=0 loop.store=2` counts the instructions and terminators of `f` whose names
//! begin so; after `loop.`, only those in loops. The stage is `early` or `late`, for a machine with
//! an array, or `wide` for `late` on the other kind. `main` must return 0 at every stage.

use std::path::Path;

use connex_ir::interpret::Datum;
use connex_ir::{Module, Terminator};
use connex_optimize::analysis::Flow;
use connex_optimize::{Level, early, late};

use crate::run::{options, run, targets};

fn count(module: &Module, name: &str, wanted: &str) -> usize {
    let mut functions = module.functions.iter();
    let Some(function) = functions.find(|function| module.name(function.symbol) == name) else {
        panic!("{name} is gone")
    };
    let (flow, in_loop) = (Flow::new(function), wanted.strip_prefix("loop."));
    let blocks = flow
        .cfg
        .order()
        .iter()
        .filter(|&&block| in_loop.is_none() || flow.loops.depth(block) > 0);
    let names = blocks.flat_map(|&block| {
        let terminator = match function[block].terminator {
            Terminator::Branch { .. } => "branch",
            Terminator::Switch { .. } => "switch",
            _ => "",
        };
        function[block]
            .insts
            .iter()
            .map(|&inst| function[inst].op.to_string())
            .chain([terminator.into()])
    });
    names
        .filter(|name| name.starts_with(in_loop.unwrap_or(wanted)))
        .count()
}

#[test]
fn cases_are_optimized_as_they_say() {
    let mut failures = Vec::new();
    for entry in Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests/optimize/cases")
        .read_dir()
        .unwrap()
    {
        let path = entry.unwrap().path();
        let source = std::fs::read_to_string(&path).unwrap();
        let outcome = connex_frontend::compile("case.c", source.as_bytes(), &Default::default());
        let original = outcome
            .output
            .unwrap_or_else(|| panic!("{}: {}", path.display(), outcome.diagnostics));
        for (stage, target) in [("early", 0), ("late", 0), ("wide", 1)] {
            let mut module = original.clone();
            let options = options(Level::O2, targets()[target].clone());
            early(&mut module, &options);
            if stage != "early" {
                late(&mut module, &options);
            }
            assert_eq!(
                run(&module).map(|it| it.0),
                Ok(vec![Datum::int(0)]),
                "{}, {stage}",
                path.display()
            );
            let claims = source.lines().filter_map(|line| {
                line.strip_prefix("// ")?
                    .strip_prefix(stage)?
                    .split_once(':')
            });
            for (name, counts) in claims {
                for (wanted, expected) in counts
                    .split_whitespace()
                    .filter_map(|claim| claim.split_once('='))
                {
                    let found = count(&module, name.trim(), wanted);
                    if found.to_string() != expected {
                        failures.push(format!("{stage}{name}: {wanted}={found}, not {expected}"));
                    }
                }
            }
        }
    }
    assert!(failures.is_empty(), "{failures:#?}");
}
