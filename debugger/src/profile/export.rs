//! Other tools' formats: callgrind's, and the JSON traces that Perfetto opens.

use super::{Recording, total};
use crate::Program;
use crate::text::printable;
use connex_sim::{Activity, Counters, Stall, Timeline};
use serde_json::json;
use std::fmt::Write;
use std::ops::Range;

fn costs(counters: &Counters) -> String {
    let own = [
        counters.cycles(),
        counters.executed,
        counters.taken,
        counters.on_array,
        counters.active_cells,
    ];
    own.iter()
        .chain(&counters.stalls.0)
        .map(|count| format!(" {count}"))
        .collect()
}

impl Recording {
    /// Each instruction's own costs, and the cycles and instructions of any calls recorded.
    pub fn to_callgrind(&self) -> String {
        let stalls: String = Stall::ALL
            .map(|stall| format!(" {}", stall.name()))
            .concat();
        let mut text = format!(
            "# callgrind format\nversion: 1\ncreator: connex-sim\npositions: instr line\n\
             events: cycles instructions taken array cells{stalls}\nsummary:{}\n",
            costs(&total(self.sites()))
        );
        let name = |file: Option<usize>| file.map_or("???", |file| &self.files[file]);
        for function in &self.functions {
            let mut file = function.sites[0].file;
            let _ = writeln!(
                text,
                "\nfl={}\nfn={}",
                name(file),
                printable(&function.name)
            );
            for site in &function.sites {
                if std::mem::replace(&mut file, site.file) != site.file {
                    let _ = writeln!(text, "fi={}", name(file));
                }
                let _ = writeln!(
                    text,
                    "{:#x} {}{}",
                    site.address,
                    site.line,
                    costs(&site.counters)
                );
            }
            for calls in self.calls_from(function) {
                let Some(callee) = self.function_at(calls.callee) else {
                    continue;
                };
                if std::mem::replace(&mut file, calls.file) != calls.file {
                    let _ = writeln!(text, "fi={}", name(file));
                }
                let (entry, callee) = (&callee.sites[0], printable(&callee.name));
                let _ = writeln!(text, "cfi={}\ncfn={callee}", name(entry.file));
                let _ = writeln!(
                    text,
                    "calls={} {:#x} {}",
                    calls.count, calls.callee, entry.line
                );
                let _ = writeln!(
                    text,
                    "{:#x} {} {} {}",
                    calls.address, calls.line, calls.cycles, calls.instructions
                );
            }
        }
        text
    }
}

/// A track for each thread and one for the bus. A cycle shows as a microsecond.
pub fn perfetto(program: &Program, timeline: &Timeline) -> String {
    let bus = program.machine.threads as usize;
    let tracks = (0..=bus).map(|track| {
        let name = if track == bus {
            "bus".into()
        } else {
            format!("thread {track}")
        };
        json!({"ph": "M", "name": "thread_name", "pid": 1, "tid": track, "args": {"name": name}})
    });
    let slice = |track: usize, name: &str, cycles: &Range<u64>, details| {
        json!({
            "ph": "X", "name": name, "pid": 1, "tid": track,
            "ts": cycles.start, "dur": cycles.end.saturating_sub(cycles.start), "args": details,
        })
    };
    let spans = timeline.spans.iter().map(|span| {
        let name = match span.activity {
            Activity::Running => "running",
            Activity::WaitingForTransfers => "waiting for transfers",
            Activity::TakingTimerInterrupt => "timer interrupt",
            Activity::TakingSoftwareInterrupt => "software interrupt",
        };
        slice(
            span.thread,
            name,
            &span.cycles,
            json!({"at": program.place(span.address)}),
        )
    });
    let transfers = timeline.transfers.iter().map(|transfer| {
        let main = program.label(transfer.main_address);
        let name = if transfer.to_main {
            "to main memory"
        } else {
            "to local memory"
        };
        let details = json!({
            "thread": transfer.thread,
            "first line": transfer.lines.start,
            "lines": transfer.lines.len(),
            "main memory": main.unwrap_or_else(|| format!("{:#x}", transfer.main_address)),
            "started in cycle": transfer.started,
            "started at": program.place(transfer.started_by),
        });
        slice(bus, name, &(transfer.begins..transfer.ends), details)
    });
    let events: Vec<String> = tracks
        .chain(spans)
        .chain(transfers)
        .map(|event| event.to_string())
        .collect();
    format!("{{\"traceEvents\": [\n{}\n]}}\n", events.join(",\n"))
}
