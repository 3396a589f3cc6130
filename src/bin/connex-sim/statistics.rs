//! `--stats` and `--stats-json`.

use connex_sim::{Counters, Simulator, Stall};
use indicatif::HumanCount;
use serde_json::{Map, Value, json};
use std::fmt::Write;

const JSON_VERSION: u32 = 1;

/// The cycles of each cause. They add up to the run's.
fn causes(total: &Counters) -> impl Iterator<Item = (&'static str, u64)> {
    let stalls = Stall::ALL.map(|stall| (stall.name(), total.stalls[stall]));
    [("issue", total.executed)].into_iter().chain(stalls)
}

pub fn text(simulator: &Simulator) -> String {
    let statistics = simulator.statistics();
    let total = simulator.profile().unwrap_or_default().total();
    let share =
        |part: u64, whole: u64| format!("{:5.1}%", 100.0 * part as f64 / whole.max(1) as f64);
    let mut text = String::new();
    let mut row = |name: &str, count: u64, remark: &str| {
        let line = format!("{name:<14}{:>16}  {remark}", HumanCount(count).to_string());
        let _ = writeln!(text, "{}", line.trim_end());
    };
    row("cycles", statistics.cycles, "");
    for (cause, cycles) in causes(&total).filter(|&(_, cycles)| cycles > 0) {
        row(
            &format!("  {cause}"),
            cycles,
            &share(cycles, statistics.cycles),
        );
    }
    row("instructions", statistics.instructions, "");
    for (thread, &issued) in statistics.instructions_by_thread.iter().enumerate() {
        if (1..statistics.instructions).contains(&issued) {
            row(
                &format!("  thread {thread}"),
                issued,
                &share(issued, statistics.instructions),
            );
        }
    }
    if let Some(occupancy) = total.occupancy(simulator.cells()) {
        let on_array = share(total.on_array, statistics.instructions);
        row(
            "  on the array",
            total.on_array,
            &format!("{on_array}, with {:.1}% of cells active", 100.0 * occupancy),
        );
    }
    if statistics.transfers > 0 {
        row("transfers", statistics.transfers, "");
        row("  lines", statistics.lines_moved, "");
        row(
            "  bus cycles",
            statistics.bus_cycles,
            &share(statistics.bus_cycles, statistics.cycles),
        );
    }
    text
}

pub fn json(simulator: &Simulator) -> String {
    let statistics = simulator.statistics();
    let mut document = json!({
        "version": JSON_VERSION,
        "machine": simulator.machine().identity.summary(),
        "status": simulator.exit_status(),
        "cycles": statistics.cycles,
        "instructions": statistics.instructions,
        "instructions_by_thread": statistics.instructions_by_thread,
        "transfers": statistics.transfers,
        "lines_moved": statistics.lines_moved,
        "bus_cycles": statistics.bus_cycles,
    });
    if let Some(total) = simulator.profile().map(|profile| profile.total()) {
        let causes = causes(&total).map(|(cause, cycles)| (cause.to_owned(), Value::from(cycles)));
        document["cycles_by_cause"] = causes.collect::<Map<_, _>>().into();
        document["array_instructions"] = total.on_array.into();
        document["occupancy"] = total.occupancy(simulator.cells()).into();
    }
    format!("{document:#}\n")
}
