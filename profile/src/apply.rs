//! Turns a profile into hints. Hints only choose among ways to compute the same thing, so no
//! profile, however wrong, changes a result.

use std::fmt;
use std::path::Path;

use connex_ir::{BranchHint, Coherence, Inlining, Location, Module, Tally, Terminator};
use rustc_hash::FxHashMap;

use crate::survey::Surveyed;
use crate::{Condition, Function, Profile, Survey};

/// A function is worth inlining if it is called once in this many cycles of the run.
const HOT_CALLS: u64 = 2000;

/// A function that has changed since its profile was recorded.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mismatch {
    pub name: String,
    pub location: Location,
}

impl fmt::Display for Mismatch {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let name = &self.name;
        write!(
            out,
            "`{name}` has changed since it was profiled, so its profile is ignored"
        )
    }
}

impl Survey {
    /// Hints the module that has just been surveyed, and names the functions that it had to pass over.
    pub fn apply(&self, profile: &Profile, module: &mut Module) -> Vec<Mismatch> {
        let mut by_name: FxHashMap<&str, Vec<&Function>> = FxHashMap::default();
        for function in &profile.source_functions {
            by_name.entry(&function.name).or_default().push(function);
        }
        let (mut mismatches, mut first) = (Vec::new(), 0);
        for (surveyed, function) in self.0.iter().zip(&mut module.functions) {
            let namesakes = by_name.get(&*surveyed.name).map_or(&[][..], |found| found);
            let is_here = |other: &&Function| {
                Path::new(&other.file).file_name() == Path::new(&surveyed.file).file_name()
            };
            if let Some(counts) = counts_of(surveyed, namesakes) {
                hint_function(function, surveyed, &counts, first);
                let inlining = &mut module.symbols[function.symbol].attributes.inlining;
                if *inlining == Inlining::Default && counts.calls > profile.cycles / HOT_CALLS {
                    *inlining = Inlining::Hinted;
                }
            } else if namesakes.iter().any(is_here) {
                let (name, location) = (surveyed.name.clone(), function.location);
                mismatches.push(Mismatch { name, location });
            }
            first += surveyed.conditions.len();
        }
        mismatches
    }
}

/// The sum of the records that match a function, whatever path its file was compiled by.
fn counts_of(surveyed: &Surveyed, namesakes: &[&Function]) -> Option<Function> {
    let mut matching = namesakes.iter().copied().filter(|other| {
        let sizes = (other.conditions.len(), other.loops.len());
        other.fingerprint == surveyed.fingerprint
            && sizes == (surveyed.conditions.len(), surveyed.loops.len())
    });
    let mut sum = matching.next()?.clone();
    matching.for_each(|more| sum.add(more));
    Some(sum)
}

/// `first` is the number of the function's first condition.
fn hint_function(
    function: &mut connex_ir::Function,
    surveyed: &Surveyed,
    counts: &Function,
    first: usize,
) {
    for block in function.blocks.values_mut() {
        if let Terminator::Branch { hint, .. } = &mut block.terminator
            && let Some(probe) = hint.probe
        {
            let measured = measure(&counts.conditions[probe.condition as usize - first]);
            let measured = if probe.tally == Tally::Failing {
                measured.inverted()
            } else {
                measured
            };
            hint.taken = measured.taken.or(hint.taken);
            if hint.coherence == Coherence::Unknown {
                hint.coherence = measured.coherence;
            }
        }
    }
    for (listed, counted) in surveyed.loops.iter().zip(&counts.loops) {
        let source = listed
            .header
            .and_then(|header| function[header].source_loop.as_mut());
        if let Some(source) = source.filter(|_| counted.entries > 0) {
            source.trips =
                Some((counted.iterations as f64 / counted.entries as f64).round() as u32);
        }
    }
}

fn measure(counts: &Condition) -> BranchHint {
    let [held, failed, all, some, none] = [
        counts.held,
        counts.failed,
        counts.all,
        counts.some,
        counts.none,
    ]
    .map(|count| count as f64);
    let share = |part: f64| (255.0 * part / (all + some + none)).round() as u8;
    BranchHint {
        // Half a count on each side keeps a short run from calling anything impossible.
        taken: (held + failed > 0.0)
            .then(|| (65535.0 * (held + 0.5) / (held + failed + 1.0)) as u16),
        coherence: match all + some + none > 0.0 {
            true => Coherence::Measured {
                all: share(all),
                none: share(none),
            },
            false => Coherence::Unknown,
        },
        probe: None,
    }
}
