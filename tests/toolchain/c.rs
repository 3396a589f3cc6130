//! The language. Each program in `tests/c` checks one feature and returns 0.
//! Those in `vector/` need an array.

use crate::support::{Sandbox, assert_contains, build, checkout, files_under, machine, simulate};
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

#[test]
fn assembly_that_would_go_wrong_is_refused() {
    let large = "#define TEN(x) x x x x x x x x x x\nregister int link __asm__(\"R15\");
        __asm__(\"\" : \"=r\"(link)); volatile int v; TEN(TEN(TEN(TEN(v = link;))))";
    for (body, message) in [
        (
            r#"char a[n]; f(*a); __asm__("" ::: "R13");"#,
            "is the frame pointer",
        ),
        (r#"__asm__("" :: "i"(5LL << 32));"#, "must fit 32 bits"),
        (r#"__asm__("" :: "i"(n));"#, "must be a constant"),
        (
            r#"__vector v; __asm__("" : "=v"(v) : "0"(n));"#,
            "does not suit",
        ),
        (large, "link register"),
    ] {
        let said = Sandbox::new()
            .write("bad.c", format!("void f(int n) {{\n{body}\n}}"))
            .fail("connexcc -O0 -c bad.c", 1);
        assert_contains(&said, message);
    }
}
