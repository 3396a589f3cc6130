//! libconnex. Each program in `tests/library` must print the `.out` file beside it, given its own
//! source as input. `scripts/library_transcripts.sh` takes the portable ones' from a GNU system.

use crate::support::{Sandbox, assert_contains, checkout, files_under, machine};
use connex::toolchain::{Settings, Toolchain};
use connex_library::Library;
use rayon::prelude::*;
use std::collections::BTreeSet;
use std::fs;

fn compare(folder: &str, options: &str) {
    let programs = files_under(&checkout(&format!("tests/library/{folder}")));
    let programs = programs
        .par_iter()
        .filter(|path| path.extension().unwrap() == "c");
    programs.for_each(|path| {
        let source = path.display();
        let printed = Sandbox::new().run(&format!(
            "connexcc {options} '{source}' -o program
             connex-sim --max-cycles 500000000 --dir . program <'{source}'"
        ));
        let expected = fs::read_to_string(path.with_extension("out")).unwrap();
        for (printed, expected) in printed.lines().zip(expected.lines()) {
            assert_eq!(printed, expected, "{source} with {options}");
        }
        assert_eq!(
            printed.lines().count(),
            expected.lines().count(),
            "{source}"
        );
    });
}

#[test]
fn portable_programs_print_what_they_do_on_a_gnu_system() {
    compare("portable", "--machine connex");
    compare("portable", "--machine rv32im");
}

#[test]
fn threads_share_the_array_and_take_interrupts() {
    compare("connex", "--set timer_period=3001");
    compare("connex", "--set threads=2 --set cells=16");
}

#[test]
fn misuse_is_named() {
    for (body, status, message) in [
        (
            "assert(count == 2);",
            134,
            "bad.c:4: main: assertion failed: count == 2",
        ),
        (
            "void *volatile p = malloc(9); free(p); free(p);",
            125,
            "already free",
        ),
        (
            "mtx_t m; mtx_init(&m, mtx_plain); mtx_lock(&m); mtx_lock(&m);",
            125,
            "already holds",
        ),
    ] {
        let headers = "#include <assert.h>\n#include <stdlib.h>\n#include <threads.h>\n";
        let sandbox = Sandbox::new();
        sandbox.write(
            "bad.c",
            format!("{headers}int main(int count, char **words) {{ {body} }}"),
        );
        let said = sandbox.fail("connexcc -w bad.c -o bad; connex-sim bad", status);
        assert_contains(&said, message);
    }
}

/// The names in preprocessed C that stand only within parentheses or function bodies. A name just
/// after an outermost `(*` is being declared.
fn inner_names(text: &str) -> BTreeSet<&str> {
    let is_word = |letter: char| letter.is_alphanumeric() || letter == '_';
    let (mut inner, mut declared) = (BTreeSet::new(), BTreeSet::new());
    let (mut parentheses, mut body) = (0, 0);
    for code in text.split(['"', '\'']).step_by(2) {
        let mut start = 0;
        for piece in code.split_inclusive(|letter| !is_word(letter)) {
            let word = piece.trim_end_matches(|letter| !is_word(letter));
            let before = &code[..start];
            start += piece.len();
            if parentheses + body == 0 || (parentheses, body) == (1, 0) && before.ends_with("(*") {
                declared.insert(word);
            } else if word.starts_with(char::is_alphabetic) {
                inner.insert(word);
            }
            match &piece[word.len()..] {
                "(" => parentheses += 1,
                ")" => parentheses -= 1,
                "{" if body > 0 || before.trim_end().ends_with(')') => body += 1,
                "}" if body > 0 => body -= 1,
                _ => {}
            }
        }
    }
    &inner - &declared
}

#[test]
fn headers_leave_other_names_to_the_programs_macros() {
    const KEYWORDS: &str =
        "char const do double float if int long return unsigned void volatile while";
    for library in Library::all() {
        let names = library
            .files()
            .filter_map(|file| Some(file.path.split_once("include/")?.1));
        let public = names.filter(|name| !name.starts_with("bits/"));
        let source: String = public.map(|name| format!("#include <{name}>\n")).collect();
        let text = Sandbox::new().write("all.c", source).run(&format!(
            "connexcc --machine {} -E -P all.c",
            library.port()
        ));
        let taken = &inner_names(&text) - &KEYWORDS.split(' ').collect();
        assert_eq!(taken, BTreeSet::new(), "these need a leading `__`");
    }
    Sandbox::new()
        .write("count.c", "#define count 8\n#include <vector.h>\n")
        .run("connexcc -c count.c");
}

#[test]
fn every_source_defines_what_it_provides() {
    for library in Library::all() {
        let machine = machine(library.port(), &[]);
        let toolchain = Toolchain::new(&machine);
        let sources: Vec<_> = library
            .files()
            .filter(|file| file.path.ends_with(".c"))
            .collect();
        sources.par_iter().for_each(|file| {
            let mut settings = Settings::default();
            settings.language.embedded_source = true;
            settings.language.builtins = false;
            let name = format!("{}{}", connex_library::FOLDER, file.path);
            let parsed = toolchain
                .parse(&name, file.text.as_bytes(), &settings)
                .unwrap();
            assert_eq!(parsed.messages, "");
            let module = parsed.output.unwrap();
            let functions = module.functions.iter().map(|function| function.symbol);
            let defined: Vec<_> = functions
                .chain(module.data.iter().map(|data| data.symbol))
                .collect();
            for (name, _) in library.symbols().filter(|claim| claim.1.path == file.path) {
                let is_defined = module
                    .find(name)
                    .is_some_and(|symbol| defined.contains(&symbol));
                assert!(is_defined, "{} lacks {name}", file.path);
            }
        });
    }
}
