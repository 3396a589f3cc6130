//! The front end alone. What compiled programs do is tested by the toolchain's `tests/c`.

mod diagnostics;
mod hints;
mod limits;
mod preprocessor;
mod robustness;

use connex_frontend::{MacroOption, Options, Outcome};
use connex_ir::Module;
use connex_library::Library;
use std::path::{Path, PathBuf};

fn header(name: &str) -> Option<&'static str> {
    Some(Library::for_port("connex")?.header(name)?.text)
}

/// A machine with an array, and the warnings of `-Wall`.
fn options() -> Options<'static> {
    let macros = ["__MACHINE_THREADS__=4", "__LOCAL_LINES__=512"]
        .map(|text| MacroOption::Define(text.into()));
    let mut options = Options {
        embedded_headers: &header,
        macros: macros.into(),
        cells: Some(128),
        debug_info: true,
        ..Options::default()
    };
    options.warnings.apply("all");
    options
}

/// Compiles, and verifies the module if there is one.
fn compile(name: &str, source: &str) -> Outcome<Module> {
    let outcome = connex_frontend::compile(name, source.as_bytes(), &options());
    if let Some(Err(violation)) = outcome.output.as_ref().map(connex_ir::verify::module) {
        panic!("{violation}\n{source}");
    }
    outcome
}

/// The path and text of each C file in a folder beside this file.
fn cases(folder: &str) -> Vec<(String, String)> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests/frontend")
        .join(folder);
    let mut paths: Vec<PathBuf> = folder
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .collect();
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "c"));
    paths.sort();
    assert!(!paths.is_empty());
    paths
        .iter()
        .map(|path| {
            (
                path.display().to_string(),
                std::fs::read_to_string(path).unwrap(),
            )
        })
        .collect()
}
