//! The language. Each program in `tests/c` checks one feature and returns 0.
//! Those in `vector/` need an array.

use crate::support::{build, checkout, files_under, machine, simulate};
use connex::toolchain::Settings;
use connex_optimize::Level;
use rayon::prelude::*;

fn run_all(
    name: &str,
    parameters: &[(&str, i64)],
    level: Level,
    wanted: impl Fn(bool) -> bool + Sync,
) {
    let machine = machine(name, parameters);
    let settings = Settings {
        level,
        ..Settings::default()
    };
    let programs = files_under(&checkout("tests/c"));
    let failures: Vec<String> = (programs.par_iter())
        .filter(|path| {
            path.extension().unwrap() == "c" && wanted(path.parent().unwrap().ends_with("vector"))
        })
        .filter_map(|path| {
            let run =
                build(&machine, path, &settings).and_then(|program| simulate(&machine, &program));
            Some(format!("{}: {}", path.display(), run.err()?))
        })
        .collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn connex() {
    for level in [Level::O0, Level::O2] {
        run_all("connex", &[], level, |_| true);
    }
}

#[test]
fn rv32im() {
    for level in [Level::O0, Level::O2] {
        run_all("rv32im", &[], level, |needs_array| !needs_array);
    }
}

#[test]
fn a_small_array() {
    run_all(
        "connex",
        &[("cells", 16), ("threads", 1)],
        Level::O2,
        |needs_array| needs_array,
    );
}
