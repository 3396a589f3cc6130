//! Random programs print the same after `early` and after `late`. `SEEDS=A..B` runs other seeds.

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Mutex;
use std::time::Duration;

use connex_ir::interpret::Trap;
use connex_ir::{Function, Module, Op, Random, Type, verify};
use connex_optimize::analysis::Shape;
use connex_optimize::{Context, Level, Observer, Options, clean_up, early, late, loops, scalar};

use crate::generate::program;
use crate::run::{options, run, targets};

/// Keeps each function as each pass leaves it, among the symbols and data of that moment.
#[derive(Default)]
struct History(Mutex<Vec<(&'static str, Module, Function)>>);

impl Observer for History {
    fn after_pass(&self, pass: &'static str, _: Duration, module: &Module, function: &Function) {
        self.0
            .lock()
            .unwrap()
            .push((pass, module.clone(), function.clone()));
    }
}

/// Shows the first pass of `late` whose result changes what a module prints.
fn blame(before: &Module, options: &Options) -> String {
    let (history, expected) = (History::default(), run(before).map(|it| it.0));
    late(
        &mut before.clone(),
        &Options {
            observer: Some(&history),
            ..options.clone()
        },
    );
    let mut functions = before.functions.clone();
    for (pass, mut module, function) in history.0.into_inner().unwrap() {
        let place = functions
            .iter_mut()
            .find(|it| it.symbol == function.symbol)
            .unwrap();
        let old = std::mem::replace(place, function.clone());
        module.functions = functions.clone();
        if run(&module).map(|it| it.0) != expected {
            return format!(
                "{pass} turned\n{}into\n{}",
                old.display(&module),
                function.display(&module)
            );
        }
    }
    "no pass alone".into()
}

/// Gives `check` each program that ends in time, and a test of whether a module does the same.
fn each_program(usual: Range<u64>, check: impl Fn(u64, Module, &dyn Fn(&Module) -> bool)) {
    let seeds = Random::seeds(usual);
    let mut finished = 0;
    for seed in seeds.clone() {
        let original = program(seed);
        verify::module(&original).unwrap();
        let (expected, steps) = match run(&original) {
            Err(Trap::StepLimit) => continue,
            outcome => outcome.unwrap(),
        };
        finished += 1;
        let agrees = |module: &Module| {
            verify::module(module).unwrap();
            run(module).map_or_else(
                |trap| trap == Trap::StepLimit && steps > 20_000,
                |it| it.0 == expected,
            )
        };
        let checked = catch_unwind(AssertUnwindSafe(|| check(seed, original, &agrees)));
        assert!(checked.is_ok(), "seed {seed} failed");
    }
    assert!(2 * finished >= seeds.count());
}

#[test]
fn pipelines_keep_the_meaning() {
    each_program(0..400, |seed, mut module, agrees| {
        let level = [
            Level::O2,
            Level::O0,
            Level::O2,
            Level::O3,
            Level::O2,
            Level::Size,
            Level::O1,
        ][seed as usize % 7];
        let options = options(level, targets()[seed as usize % 3].clone());
        early(&mut module, &options);
        assert!(agrees(&module), "early gave\n{module}");
        let before = module.clone();
        late(&mut module, &options);
        assert!(agrees(&module), "{}", blame(&before, &options));
        for inst in module
            .functions
            .iter()
            .flat_map(|function| function.values.values())
        {
            let is_legal = match inst.op {
                Op::CopyBytes { .. } | Op::FillBytes { .. } | Op::CallerMask => false,
                op => inst.ty != Type::I64 || matches!(op, Op::Pair | Op::Param | Op::Call(_)),
            };
            assert!(is_legal, "{inst:?} is left");
        }
    });
}

#[test]
fn the_vectorizers_tools_keep_the_meaning() {
    each_program(1000..1100, |_, mut module, agrees| {
        let options = options(Level::O2, targets()[0].clone());
        early(&mut module, &options);
        let declarations = module.clone();
        let context = Context::new(&declarations, &options);
        for function in &mut module.functions {
            scalar::convert_branches(function, 12);
            let flow = loops::canonicalize(function);
            if let Some(shape) = flow
                .loops
                .all
                .keys()
                .next_back()
                .and_then(|id| Shape::new(function, &flow, id))
                && let Some(trips) = shape.simulated_trips(function, 9)
            {
                loops::unroll_fully(function, shape.flow, &[(shape, trips)]);
            }
            clean_up(function, &context);
        }
        assert!(agrees(&module), "{module}");
    });
}
