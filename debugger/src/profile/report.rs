//! The profile as text: what bound the run, its functions, and its source with each line's counts.

use super::{Recording, Site, total};
use crate::Program;
use crate::program::SourceLine;
use crate::text::printable;
use connex_sim::{Counters, Stall};
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt::Write;

/// A resource that is busy for this share of a run is what bounds it.
const SATURATED: f64 = 0.75;
/// A stall is named for a line, or for the run, if it has more than one in so many of the cycles.
const NOTABLE_IN_LINE: u64 = 200;
const NOTABLE_IN_RUN: u64 = 2000;
/// A thread counts as used if it has issued more than one in so many of the instructions.
const USED: u64 = 20;
const HEADING: &str = "      cycles  share instructions     worst stall cells  branches taken  ";
/// Source lines shown around each one that took cycles.
const CONTEXT: u32 = 2;

fn percent(part: u64, whole: u64) -> f64 {
    100.0 * part as f64 / whole.max(1) as f64
}

/// The cause of most stalls, other than the latency that every instruction has, if it matters.
fn main_stall(counters: &Counters) -> Option<(Stall, u64)> {
    let stalls = Stall::ALL
        .into_iter()
        .filter(|&stall| stall != Stall::Pipeline);
    stalls
        .map(|stall| (stall, counters.stalls[stall]))
        .filter(|&(_, cycles)| NOTABLE_IN_LINE * cycles > counters.cycles())
        .max_by_key(|&(_, cycles)| cycles)
}

impl Recording {
    /// The report on a recording of `program`.
    pub fn report(&self, program: &Program) -> String {
        let mut text = format!(
            "{} cycles on {}\n{}\n{}\n\n",
            self.cycles,
            self.machine,
            self.verdict(program),
            self.usage()
        );
        let _ = writeln!(text, "{HEADING}function");
        let mut functions: Vec<_> = self.functions.iter().collect();
        functions.sort_by_cached_key(|function| Reverse(total(&function.sites).cycles()));
        for function in functions {
            let _ = writeln!(
                text,
                "{}{}",
                self.columns(&function.sites.iter().collect::<Vec<_>>()),
                printable(&function.name)
            );
        }
        if !self.calls.is_empty() {
            self.call_graph(program, &mut text);
        }
        self.by_line(program, &mut text);
        text
    }

    /// The calls that each of the user's functions makes, those of one line to one function together.
    fn call_graph(&self, program: &Program, text: &mut String) {
        let mut callers = Vec::new();
        for function in
            (self.functions.iter()).filter(|it| !program.in_library(it.sites[0].address))
        {
            let mut merged = BTreeMap::<_, (u64, u64)>::new();
            for calls in self.calls_from(function) {
                let (cycles, count) = merged
                    .entry((program.line(calls.address), calls.callee))
                    .or_default();
                (*cycles, *count) = (*cycles + calls.cycles, *count + calls.count);
            }
            let mut made: Vec<_> = merged.into_iter().collect();
            made.sort_by_key(|&(_, counts)| Reverse(counts));
            callers.extend((!made.is_empty()).then_some((function, made)));
        }
        callers.sort_by_cached_key(|(_, made)| {
            Reverse(made.iter().map(|(_, (cycles, _))| cycles).sum::<u64>())
        });
        for (function, made) in callers {
            let _ = writeln!(
                text,
                "\n      cycles  share        calls  from {}",
                printable(&function.name)
            );
            for ((line, callee), (cycles, count)) in made {
                let place = line.map_or(String::new(), |line| {
                    format!(" at {}", program.line_name(line))
                });
                let share = percent(cycles, self.cycles);
                let callee = program.label(callee).unwrap_or_default();
                let _ = writeln!(text, "{cycles:12} {share:5.1}% {count:12}  {callee}{place}");
            }
        }
    }

    fn by_line(&self, program: &Program, text: &mut String) {
        let mut lines = BTreeMap::<_, Vec<&Site>>::new();
        for site in self.sites() {
            lines
                .entry(site.file.map(|file| SourceLine {
                    file,
                    number: site.line,
                }))
                .or_default()
                .push(site);
        }
        let in_library = |line: &Option<SourceLine>| {
            line.is_none_or(|line| program.files[line.file].is_library())
        };
        let (library, own): (Vec<_>, Vec<_>) =
            lines.into_iter().partition(|(line, _)| in_library(line));
        let own: Vec<_> = own
            .into_iter()
            .filter_map(|(line, sites)| Some((line?, sites)))
            .collect();
        for lines in own.chunk_by(|a, b| a.0.file == b.0.file) {
            self.annotate(program, lines, text);
        }
        let rest: Vec<&Site> = library.into_iter().flat_map(|(_, sites)| sites).collect();
        if !rest.is_empty() {
            let _ = writeln!(
                text,
                "\n{}libconnex, and code with no source",
                self.columns(&rest)
            );
        }
    }

    fn verdict(&self, program: &Program) -> String {
        let all = total(self.sites());
        let [issue, bus] =
            [all.executed, self.bus_cycles].map(|busy| busy as f64 / self.cycles.max(1) as f64);
        let waiting = all.stalls[Stall::Transfer];
        if bus >= SATURATED && bus >= issue || 2 * waiting > self.cycles {
            "Bound by the bus: move fewer bytes, or keep data in local memory.".into()
        } else if issue >= SATURATED {
            "Bound by issue slots: only fewer instructions will help.".into()
        } else {
            let threads = self
                .instructions_by_thread
                .iter()
                .filter(|&&issued| USED * issued > all.executed)
                .count();
            let pipeline = all.stalls[Stall::Pipeline];
            let cause = match main_stall(&all).filter(|&(_, cycles)| cycles > pipeline) {
                Some((stall, _)) => &format!("most stalls are of the kind \"{}\"", stall.name()),
                None if threads < program.machine.threads as usize => {
                    "a thread cannot issue in every cycle, and more threads would fill the gaps"
                }
                None => "for much of the run, too few threads were ready",
            };
            format!("Bound by latency: {cause}.")
        }
    }

    /// How busy the issue slots and the bus were, and the stalls that matter.
    fn usage(&self) -> String {
        let all = total(self.sites());
        let share = |cycles| percent(cycles, self.cycles);
        let stalls = Stall::ALL.map(|stall| (stall.name(), all.stalls[stall]));
        let notable = stalls
            .iter()
            .filter(|(_, cycles)| NOTABLE_IN_RUN * cycles > self.cycles);
        let mut listed: Vec<_> = notable
            .map(|&(name, cycles)| format!("{name} {:.1}%", share(cycles)))
            .collect();
        listed.extend(listed.is_empty().then(|| "none".into()));
        let (issue, bus) = (share(all.executed), share(self.bus_cycles));
        format!(
            "Issue slots {issue:.1}% used, bus {bus:.1}% busy. Stalls: {}.",
            listed.join(", ")
        )
    }

    fn annotate(&self, program: &Program, lines: &[(SourceLine, Vec<&Site>)], text: &mut String) {
        let file = lines[0].0.file;
        let _ = writeln!(text, "\n{HEADING}{}", self.files[file]);
        let mut shown = 0;
        for (index, (line, sites)) in lines.iter().enumerate() {
            let next = lines
                .get(index + 1)
                .map_or(u32::MAX, |(next, _)| next.number);
            let first = line.number.saturating_sub(CONTEXT).max(shown + 1);
            if first > shown + 1 && shown > 0 {
                let _ = writeln!(text, "{:1$}  ...", "", HEADING.len());
            }
            shown = line.number.saturating_add(CONTEXT).min(next - 1);
            for number in first..=shown {
                let source = program.text(SourceLine { file, number });
                if number == line.number || source.is_some() {
                    let columns = if number == line.number {
                        self.columns(sites)
                    } else {
                        " ".repeat(HEADING.len())
                    };
                    let _ = writeln!(
                        text,
                        "{}",
                        format!("{columns}{number:4}  {:.200}", source.unwrap_or_default())
                            .trim_end()
                    );
                }
            }
        }
    }

    fn columns(&self, sites: &[&Site]) -> String {
        let all = total(sites.iter().copied());
        let stall = main_stall(&all).map_or(String::new(), |(stall, cycles)| {
            format!("{:.0}% {}", percent(cycles, all.cycles()), stall.name())
        });
        let cells = all
            .occupancy(self.cells)
            .map_or(String::new(), |share| format!("{:.0}%", 100.0 * share));
        let branches = total(sites.iter().copied().filter(|site| site.branches));
        let taken = if branches.executed == 0 {
            String::new()
        } else {
            format!("{}/{}", branches.taken, branches.executed)
        };
        format!(
            "{:12} {:5.1}% {:12} {stall:>15} {cells:>5} {taken:>15}  ",
            all.cycles(),
            percent(all.cycles(), self.cycles),
            all.executed
        )
    }
}
