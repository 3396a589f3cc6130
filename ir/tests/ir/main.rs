//! Each file in `programs/` and `invalid/` is a module whose first line is `; ` and its expectation:
//! what `@main` gives on four cells, or why the module is refused.

use std::path::Path;

use connex_ir::interpret::{Interpreter, Limits};
use connex_ir::{text, verify};

fn each_file(folder: &str, outcome: impl Fn(&str) -> String) {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests/ir")
        .join(folder);
    for entry in folder.read_dir().unwrap() {
        let path = entry.unwrap().path();
        let source = std::fs::read_to_string(&path).unwrap();
        let expected = &source.lines().next().unwrap()[2..];
        assert_eq!(outcome(&source), expected, "{}", path.display());
    }
}

#[test]
fn programs_run_after_a_round_trip() {
    each_file("programs", |source| {
        let printed = format!("{:#}", text::parse(source).unwrap());
        let module = text::parse(&printed).unwrap();
        assert_eq!(format!("{module:#}"), printed);
        verify::module(&module).unwrap();
        let limits = Limits {
            cells: 4,
            steps: 100_000,
            stack_bytes: 4096,
            ..Limits::default()
        };
        match Interpreter::new(&module, limits).call("main", &[]) {
            Ok(result) => format!("{result:?}"),
            Err(trap) => trap.to_string(),
        }
    });
}

#[test]
fn printing_keeps_every_annotation() {
    let source = include_str!("annotations.ir");
    assert_eq!(format!("{:#}", text::parse(source).unwrap()), source);
}

#[test]
fn invalid_modules_are_refused() {
    each_file("invalid", |source| match text::parse(source) {
        Ok(module) => verify::module(&module).unwrap_err().to_string(),
        Err(error) => error.to_string(),
    });
}
