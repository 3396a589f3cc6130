//! The file that `--profile` writes.

use crate::program::Program;
use connex_profile::{Error, Executed};
use connex_sim::Simulator;

pub fn json(program: &Program, simulator: &Simulator) -> Result<String, Error> {
    let counters = simulator.profile().unwrap_or_default().0;
    let executed = |address| {
        let counters = counters.get(&address).copied().unwrap_or_default();
        Executed {
            times: counters.executed,
            jumped: counters.taken,
            kept_all: counters.masks.all,
            kept_none: counters.masks.none,
        }
    };
    let profile = connex_profile::collect(&program.executable, simulator.cycles(), executed)?;
    Ok(profile.to_json(&serde_json::Map::new()))
}
