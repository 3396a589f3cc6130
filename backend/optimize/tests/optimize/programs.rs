//! Random programs print the same after `early` and after `late`. `SEEDS=A..B` runs other seeds.

use connex_ir::{Module, Op, Type, verify};
use connex_optimize::analysis::Shape;
use connex_optimize::{Context, Level, clean_up, early, late, loops, scalar};

use crate::generate::program;
use crate::run::{options, run, targets};

fn each_program(usual: std::ops::Range<u64>, check: impl Fn(u64, Module, &dyn Fn(&Module, &str))) {
    let asked = std::env::var("SEEDS").ok();
    let asked = asked.as_ref().and_then(|text| text.split_once(".."));
    let seeds = asked.map_or(usual, |(first, end)| {
        first.parse().unwrap()..end.parse().unwrap()
    });
    let mut finished = 0;
    for seed in seeds.clone() {
        let original = program(seed);
        verify::module(&original).unwrap();
        let Ok((expected, _)) = run(&original).inspect_err(|trap| {
            assert_eq!(*trap, connex_ir::interpret::Trap::StepLimit, "seed {seed}")
        }) else {
            continue;
        };
        finished += 1;
        let agrees = |module: &Module, stage: &str| {
            verify::module(module).unwrap();
            let outcome = run(module).map(|outcome| outcome.0);
            let too_slow = outcome == Err(connex_ir::interpret::Trap::StepLimit)
                && run(&original).unwrap().1 > 20_000;
            assert!(
                too_slow || outcome.as_ref() == Ok(&expected),
                "seed {seed}, {stage}: {outcome:?}\nnot {expected:?}\n{original}\n{module}"
            );
        };
        let checked = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
            check(seed, original.clone(), &agrees)
        }));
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
        agrees(&module, "early");
        late(&mut module, &options);
        agrees(&module, "late");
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
            {
                loops::close_loop(function, &shape);
                if let Some(trips) = shape.simulated_trips(function, 9) {
                    loops::unroll_fully(function, &shape, trips);
                }
            }
            clean_up(function, &context);
        }
        agrees(&module, "tools");
    });
}
