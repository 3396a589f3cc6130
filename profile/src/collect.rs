//! Reads the counts of a run in the source's terms.

use connex_asm::Executable;
use connex_ir::Tally;

use crate::section::{self, Part};
use crate::survey::SurveyedLoop;
use crate::{Condition, Error, Function, Loop, Profile, Sizes};

/// What the instruction at one address did.
#[derive(Clone, Copy, Debug, Default)]
pub struct Executed {
    pub times: u64,
    pub jumped: u64,
    /// If it narrows the mask: how often it kept all cells, and none.
    pub kept_all: u64,
    pub kept_none: u64,
}

/// One condition's tallies, and how often its masks were applied.
#[derive(Clone, Copy, Default)]
struct Counts {
    tallies: [[u64; 2]; 5],
    masks: u64,
    /// What workers did of the loop that it ends.
    jobs: Loop,
}

impl Counts {
    fn of(&self, tally: Tally) -> [u64; 2] {
        self.tallies[tally as usize]
    }
}

/// The profile of a run that took this many cycles. Code compiled with `-g0` has no part in it.
pub fn collect(
    executable: &Executable,
    cycles: u64,
    executed: impl Fn(u32) -> Executed,
    sizes: &Sizes,
) -> Result<Profile, Error> {
    let mut profile = Profile {
        cycles,
        ..Profile::default()
    };
    for part in section::read(executable)? {
        let mut all = count(&part, &executed, sizes);
        let mut rest = &mut all[..];
        for (function, &entry) in part.survey.0.into_iter().zip(&part.entries) {
            let counts = rest
                .split_off_mut(..function.conditions.len())
                .unwrap_or_default();
            for listed in function.loops.iter().filter(|listed| listed.offloaded) {
                count_jobs(listed, counts);
            }
            let conditions = function.conditions.iter().zip(&*counts).map(condition);
            let loops = function.loops.iter().map(|listed| trips(listed, counts));
            profile.source_functions.push(Function {
                conditions: conditions.collect(),
                loops: loops.collect(),
                calls: executed(entry).times,
                name: function.name,
                file: function.file,
                fingerprint: function.fingerprint,
            });
        }
    }
    profile.combine();
    Ok(profile)
}

/// Counts an offloaded loop's exit as if its jobs had tested it. What the scalar form did is left
/// out: it is also entered with nothing left to do.
fn count_jobs(listed: &SurveyedLoop, counts: &mut [Counts]) {
    for &(exit, by_holding) in &listed.exits {
        let Some(counts) = counts.get_mut(exit) else {
            continue;
        };
        let (left, iterations) = (counts.jobs.entries, counts.jobs.iterations);
        let stayed = iterations.saturating_sub(if listed.tests_first { 0 } else { left });
        counts.tallies[Tally::Scalar as usize] = [0; 2];
        if left > 0 {
            counts.tallies[Tally::Widened as usize] = if by_holding {
                [left, stayed]
            } else {
                [stayed, left]
            };
        }
    }
}

fn count(part: &Part, executed: impl Fn(u32) -> Executed, sizes: &Sizes) -> Vec<Counts> {
    let conditions = part
        .survey
        .0
        .iter()
        .map(|function| function.conditions.len())
        .sum();
    let mut all = vec![Counts::default(); conditions];
    for (exit, more) in part.workers.iter().flat_map(|&worker| sizes.of(worker)) {
        if let Some(counts) = all.get_mut(exit) {
            counts.jobs.add(more);
        }
    }
    for mark in &part.marks {
        let Some(counts) = all.get_mut(mark.probe.condition as usize) else {
            continue;
        };
        let run = executed(mark.address);
        let edges = match mark.probe.tally {
            Tally::Cells => {
                counts.masks += run.times;
                [run.kept_all, run.kept_none]
            }
            _ => [run.jumped, run.times - run.jumped],
        };
        for (times, adds) in edges.into_iter().zip(mark.probe.adds) {
            let tally = &mut counts.tallies[mark.probe.tally as usize];
            for (count, add) in tally.iter_mut().zip(adds) {
                *count += times * u64::from(add);
            }
        }
    }
    all
}

/// A jump over an arm is exact about the arm's being empty. A mask also covers the conditions that
/// have no jump, but it is not applied when one skips it.
fn condition((&(line, column), counts): (&(u32, u16), &Counts)) -> Condition {
    let [[held, failed], widened, holding, failing, [full, empty]] = counts.tallies;
    let jumps = [holding, failing].map(|[some, none]| some + none);
    let all = if jumps[1] > 0 { failing[1] } else { full };
    let none = if jumps[0] > 0 { holding[1] } else { empty };
    let tested = jumps
        .into_iter()
        .max()
        .filter(|&jumps| jumps > 0)
        .unwrap_or(counts.masks);
    let (all, none) = (all.min(tested), none.min(tested));
    Condition {
        line,
        column,
        held: held + widened[0],
        failed: failed + widened[1],
        all,
        some: tested.saturating_sub(all + none),
        none,
    }
}

fn trips(listed: &SurveyedLoop, counts: &[Counts]) -> Loop {
    let ways = |tally: Tally| {
        let exits = listed.exits.iter().filter_map(move |&(index, by_holding)| {
            let [held, failed] = counts.get(index)?.of(tally);
            Some(if by_holding {
                [failed, held]
            } else {
                [held, failed]
            })
        });
        exits.collect::<Vec<_>>()
    };
    let widened = ways(Tally::Widened);
    let exits = match widened.as_flattened().iter().any(|&times| times > 0) {
        true => widened,
        false => ways(Tally::Scalar),
    };
    let rounds = exits
        .iter()
        .enumerate()
        .map(|(index, [stayed, left])| match index {
            0 if listed.tests_first => *stayed,
            _ => stayed + left,
        });
    Loop {
        line: listed.at.0,
        column: listed.at.1,
        entries: exits.iter().map(|[_, left]| left).sum(),
        iterations: rounds.max().unwrap_or(0),
    }
}
