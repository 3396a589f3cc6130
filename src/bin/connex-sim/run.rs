//! Running in short slices, between which output is sent on, progress is shown and Ctrl-C is heard.

use crate::program::INTERRUPTED_STATUS;
use connex::Failure;
use connex_sim::{Fault, Simulator, Stop};
use indicatif::{HumanCount, ProgressBar, ProgressStyle};
use std::io::{self, ErrorKind, IsTerminal};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

const FIRST_SLICE_CYCLES: u64 = 1 << 18;
const MOST_SLICE_CYCLES: u64 = 1 << 26;
const SLICE: Duration = Duration::from_millis(20);
/// Progress shows once the program has printed nothing for this long.
const QUIET: Duration = Duration::from_secs(2);
/// How long Ctrl-C waits for a run, which may be blocked on its input.
const PATIENCE: Duration = Duration::from_secs(1);

static INTERRUPTED: AtomicBool = AtomicBool::new(false);

pub enum Ending {
    Exited(i32),
    Fault(Fault),
    Limit,
    Interrupted,
}

/// Sends on the program's output.
pub fn flush(simulator: &mut Simulator) -> Result<(), Failure> {
    simulator.flush().map_err(|cause| match cause.kind() {
        ErrorKind::BrokenPipe => Failure::rendered("").with_status(0),
        _ => Failure::new(format_args!("cannot write the program's output: {cause}")),
    })
}

/// `advance` runs one slice, up to the cycle that it is given.
pub fn to_end(
    simulator: &mut Simulator,
    max_cycles: Option<u64>,
    mut advance: impl FnMut(&mut Simulator, u64) -> Result<Stop, Failure>,
) -> Result<Ending, Failure> {
    let (limit, mut slice) = (max_cycles.unwrap_or(u64::MAX), FIRST_SLICE_CYCLES);
    let mut progress = Progress::new();
    // Without the handler, Ctrl-C still ends the process.
    let _ = ctrlc::set_handler(|| {
        INTERRUPTED.store(true, Relaxed);
        std::thread::sleep(PATIENCE);
        if INTERRUPTED.load(Relaxed) {
            std::process::exit(INTERRUPTED_STATUS.into());
        }
    });
    loop {
        let started = Instant::now();
        let stop = advance(
            simulator,
            limit.min(simulator.cycle().saturating_add(slice)),
        )?;
        progress.update(simulator);
        flush(simulator)?;
        match stop {
            Stop::Exited(status) => return Ok(Ending::Exited(status)),
            Stop::Fault(fault) => return Ok(Ending::Fault(fault)),
            _ if INTERRUPTED.swap(false, Relaxed) => return Ok(Ending::Interrupted),
            _ if simulator.cycle() >= limit => return Ok(Ending::Limit),
            _ if started.elapsed() < SLICE => slice = MOST_SLICE_CYCLES.min(slice * 2),
            _ => slice = FIRST_SLICE_CYCLES.max(slice / 2),
        }
    }
}

/// A line on the terminal that steps aside whenever the program prints.
struct Progress {
    bar: Option<ProgressBar>,
    started: Instant,
    last_output: Instant,
    printed: u64,
}

impl Progress {
    fn new() -> Self {
        Self {
            bar: None,
            started: Instant::now(),
            last_output: Instant::now(),
            printed: 0,
        }
    }

    fn update(&mut self, simulator: &Simulator) {
        if std::mem::replace(&mut self.printed, simulator.bytes_printed()) != self.printed {
            self.last_output = Instant::now();
            self.clear();
        } else if self.last_output.elapsed() > QUIET && io::stderr().is_terminal() {
            let style =
                || ProgressStyle::with_template("{spinner} {msg}").expect("a valid template");
            let bar = self
                .bar
                .get_or_insert_with(|| ProgressBar::new_spinner().with_style(style()));
            let rate = simulator.cycle() as f64 / self.started.elapsed().as_secs_f64() / 1e6;
            bar.set_message(format!(
                "{} cycles, {rate:.0} million a second; Ctrl-C stops",
                HumanCount(simulator.cycle())
            ));
        }
    }

    fn clear(&mut self) {
        self.bar.take().inspect(|bar| bar.finish_and_clear());
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.clear();
    }
}
