//! The rewritings of a nest that may or may not gain. Each is planned beside the nest as it is.

use connex_ir::Function;
use connex_optimize::{Context, clean_up};

use super::{Outline, accumulate, clamp, extremes, guards, pair, prepare, rank, remember};
use crate::hardware::Hardware;
use crate::nest::Nest;

/// The most changes of one kind in a nest.
const MOST_REWRITES: usize = 12;
/// The most loads that clamped indices are split into.
const MOST_SPLITS: usize = 64;
/// The most iterations that are taken together so that `a[i / 8]` moves in step with them.
const LONGEST_PERIOD: i64 = 8;

pub struct Variant {
    pub outline: Outline,
    /// Whether each iteration of its root is two of the original's.
    pub paired: bool,
}

impl Variant {
    pub fn unpaired(outline: Outline) -> Variant {
        Variant {
            outline,
            paired: false,
        }
    }
}

/// Other shapes of a prepared nest that may plan better.
pub fn variants(
    outline: &Outline,
    nest: Option<&Nest>,
    context: &Context,
    hardware: &Hardware,
) -> Vec<Variant> {
    let changed = |from: &Outline, change: &dyn Fn(&mut Function) -> bool| {
        let mut outline = from.clone();
        change(&mut outline.function).then(|| {
            clean_up(&mut outline.function, context);
            outline
        })
    };
    let mut outlines = Vec::new();
    if let Some((header, trips)) = nest.and_then(pair::pairable_loop)
        && trips % 2 == 0
    {
        outlines.extend(changed(outline, &|function| {
            pair::pair_inner(function, header)
        }));
    }
    if let Some(pair) = nest.and_then(remember::forwarded) {
        outlines.extend(changed(outline, &|function| {
            remember::keep_stored(function, pair).is_some()
        }));
    }
    let mut rewritten = outline.clone();
    if rewrite(&mut rewritten, context) {
        outlines.push(rewritten.clone());
    }
    if nest.is_some_and(Nest::skips_loop) {
        let mut sunk = rewritten.clone();
        outlines.extend(repeat(&mut sunk.function, context, guards::sink_one).then_some(sunk));
    }
    if nest.is_some_and(Nest::writes_one_place) {
        outlines.extend(fully_promoted(outline, context, hardware));
    }
    let longest: i64 = if nest.is_some_and(Nest::is_gather) {
        LONGEST_PERIOD
    } else {
        2
    };
    let pair = |outline: &Outline| changed(outline, &|it| pair::pair_iterations(it, longest));
    let paired = std::iter::successors(pair(outline), pair)
        .take(longest.ilog2() as usize)
        .map(|mut outline| {
            rewrite(&mut outline, context);
            Variant {
                outline,
                paired: true,
            }
        });
    outlines
        .into_iter()
        .map(Variant::unpaired)
        .chain(paired)
        .collect()
}

/// The nest with variables for what it updates at fixed addresses, if there is any such thing.
pub fn promoted(outline: &Outline, context: &Context) -> Option<Outline> {
    let mut outline = outline.clone();
    repeat(&mut outline.function, context, accumulate::promote_one).then_some(outline)
}

/// The same, if the nest also has a fixed address that only some iterations come to.
fn fully_promoted(outline: &Outline, context: &Context, hardware: &Hardware) -> Option<Outline> {
    let mut outline = outline.clone();
    accumulate::hoist_addresses(&mut outline.function);
    clean_up(&mut outline.function, context);
    repeat(&mut outline.function, context, accumulate::promote_one);
    let promote = |function: &mut Function| accumulate::promote_occasional(function, hardware);
    repeat(&mut outline.function, context, promote).then(|| {
        rewrite(&mut outline, context);
        outline
    })
}

/// Makes a change for as long as it applies. Tells whether it ever did.
fn repeat(
    function: &mut Function,
    context: &Context,
    mut change: impl FnMut(&mut Function) -> bool,
) -> bool {
    let mut rewrites = 0;
    while rewrites < MOST_REWRITES && change(function) {
        prepare(function, context);
        rewrites += 1;
    }
    rewrites > 0
}

/// Trades accesses for variables and variables for accesses, ranks floats, frees extremes and splits
/// clamped loads. Tells whether there were any.
fn rewrite(outline: &mut Outline, context: &Context) -> bool {
    let (function, mut rewrites) = (&mut outline.function, 0);
    while rewrites < MOST_REWRITES
        && (accumulate::promote_one(function) || remember::rewrite_one(function))
    {
        clean_up(function, context);
        rewrites += 1;
    }
    if rank::rank_floats(function) {
        clean_up(function, context);
        rewrites += 1;
    }
    if rewrites > 0 {
        prepare(function, context);
    }
    let free = |function: &mut Function| extremes::free_one(function, &mut outline.speculates);
    rewrites += usize::from(repeat(function, context, free));
    let splits = (0..MOST_SPLITS)
        .take_while(|_| clamp::split_one(function))
        .count();
    if splits > 0 {
        prepare(function, context);
    }
    rewrites + splits > 0
}
