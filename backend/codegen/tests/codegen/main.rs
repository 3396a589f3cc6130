//! Generated code must do on the simulator what the interpreter says that its IR does.

mod descriptions;
mod limits;
mod random;
mod run;

use std::path::Path;

use run::{check, machine};

/// Each file in `programs/` runs on every machine that has what it uses. A line such as
/// `; connex @f 5` says that `@f` takes at most five instructions there.
#[test]
fn programs_run_and_are_short() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/codegen/programs");
    for path in folder
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().path())
    {
        let source = std::fs::read_to_string(&path).unwrap();
        for name in ["connex", "rv32im"] {
            let machine = machine(&format!("(include {name})"));
            if machine.array.is_none() && source.contains("vector") {
                continue;
            }
            let listing = check(&machine, &source)
                .unwrap_or_else(|error| panic!("{}: {error}", path.display()));
            for line in source
                .lines()
                .filter_map(|line| line.strip_prefix(&format!("; {name} @")))
            {
                let (function, most) = line.split_once(' ').unwrap();
                let count = run::instructions(&listing, function).len();
                assert!(
                    count <= most.parse().unwrap(),
                    "{function} takes {count} instructions:\n{listing}"
                );
            }
        }
    }
}
