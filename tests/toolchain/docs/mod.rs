//! Runs the commands that the README and the manual show, and follows their links.
//!
//! Each page gets a scratch folder with `examples/` and the kernels in it, and its fenced blocks are
//! taken in order:
//!
//! | Opening fence | Meaning |
//! |---|---|
//! | `sh` | commands that must succeed |
//! | `console` | commands after `$ `, each followed by all that it prints; `...` stands for any text |
//! | `c file=NAME`, in any language | a file to write |
//!
//! `--tui` gets a pseudo-terminal. Commands that build the project or run its scripts are too long for
//! this test, so `long` requires that something else runs each. A block that needs a program which is
//! not installed is left out, unless `STRICT` is set.

mod long;
mod page;

use crate::support::{Sandbox, checkout, files_under, text};
use page::{blocks, code_spans};
use rayon::prelude::*;
use std::path::{Path, PathBuf};

/// Programs of others that a page may use. `--tui` needs util-linux's `script`.
const OUTSIDE: [(&str, &str); 5] = [
    ("make", "make --version"),
    ("cmake", "cmake --version"),
    ("qemu-riscv32", "qemu-riscv32 --version"),
    ("callgrind_annotate", "command -v callgrind_annotate"),
    ("--tui", "script --version && timeout --version"),
];

fn pages() -> Vec<PathBuf> {
    let mut pages = [
        files_under(&checkout("docs")),
        files_under(&checkout("examples")),
    ]
    .concat();
    pages.retain(|path| path.extension().is_some_and(|extension| extension == "md"));
    pages.push(checkout("README.md"));
    pages
}

fn matches(pattern: &str, text: &str) -> bool {
    let Some((start, rest)) = pattern.split_once("...") else {
        return pattern == text;
    };
    let tails = |text: &'_ str| {
        (0..=text.len())
            .filter_map(|skip| text.get(skip..))
            .any(|tail| matches(rest, tail))
    };
    text.strip_prefix(start).is_some_and(tails)
}

fn has_programs_for(sandbox: &Sandbox, script: &str) -> bool {
    let is_missing = |(word, probe): &&(&str, &str)| {
        script.split_whitespace().any(|own| own == *word) && !sandbox.shell(probe).status.success()
    };
    let Some((_, probe)) = OUTSIDE.iter().find(is_missing) else {
        return true;
    };
    assert!(
        std::env::var_os("STRICT").is_none(),
        "`{probe}` fails, so this cannot run:\n{script}"
    );
    eprintln!("`{probe}` fails, so this is left out:\n{script}");
    false
}

/// What to give the shell in place of a command.
fn runnable(command: &str) -> Result<String, String> {
    Ok(if long::is_long(command) {
        long::check(command).map(|()| "true".into())?
    } else if command.contains("--tui") {
        // It takes a step, which the first `q` may interrupt, and quits.
        let on_terminal =
            format!("timeout 100 script -qec 'stty rows 24 cols 80; {command}' screen");
        let keys = "(printf s; while sleep 0.1 && printf q; do :; done)";
        format!("{keys} | {on_terminal} >/dev/null; grep -q Source screen")
    } else {
        command.into()
    })
}

pub fn run_script(sandbox: &Sandbox, body: &str) -> Result<(), String> {
    if !has_programs_for(sandbox, body) {
        return Ok(());
    }
    let script = body
        .lines()
        .map(runnable)
        .collect::<Result<Vec<_>, _>>()?
        .join("\n");
    let output = sandbox.shell(&script);
    match output.status.success() {
        true => Ok(()),
        false => Err(format!(
            "{script}\nended with {}:\n{}",
            output.status,
            text(&output.stderr)
        )),
    }
}

fn run_transcript(sandbox: &Sandbox, body: &str) -> Result<(), String> {
    if !has_programs_for(sandbox, body) {
        return Ok(());
    }
    let tidy = |text: &str| {
        text.trim_end()
            .lines()
            .map(str::trim_end)
            .collect::<Vec<_>>()
            .join("\n")
    };
    for exchange in format!("\n{body}").split("\n$ ").skip(1) {
        let (command, expected) = exchange.split_once('\n').unwrap_or((exchange, ""));
        let output = sandbox.shell(&format!("exec 2>&1; set +e; {}", runnable(command)?));
        let printed = text(&output.stdout);
        if !long::is_long(command) && !matches(&tidy(expected), &tidy(&printed)) {
            return Err(format!(
                "$ {command}\nshould print\n{expected}\nbut prints\n{printed}"
            ));
        }
    }
    Ok(())
}

fn run_page(page: &str) -> Result<(), String> {
    let sandbox = Sandbox::new();
    sandbox
        .copy("examples")
        .copy("tests/kernels")
        .copy("benches/coherence");
    for (opening, body) in blocks(page) {
        let commands = body.replace("\\\n", "");
        match opening {
            _ if let Some((_, name)) = opening.split_once(" file=") => {
                sandbox.write(name, body);
            }
            "sh" => run_script(&sandbox, &commands)?,
            "console" => run_transcript(&sandbox, &commands)?,
            _ => body.lines().try_for_each(check_unmarked)?,
        }
    }
    code_spans(page)
        .filter(|span| long::is_long(span))
        .try_for_each(long::check)
}

/// A line of a block that is not marked as commands.
fn check_unmarked(line: &str) -> Result<(), String> {
    match line.trim_start_matches("$ ").split_once(' ') {
        _ if long::is_long(line) => long::check(line),
        Some((program, _)) if crate::commands::NAMES.contains(&program) => Err(format!(
            "`{line}` is not in a `sh` or `console` block, so nothing runs it"
        )),
        _ => Ok(()),
    }
}

fn for_each_page(check: impl Fn(&Path, &str) -> Result<(), String> + Sync) {
    let failure = |path: PathBuf| {
        let cause = check(&path, &std::fs::read_to_string(&path).unwrap()).err()?;
        Some(format!("{}:\n{cause}\n\n", path.display()))
    };
    let failures: String = pages()
        .into_par_iter()
        .with_max_len(1)
        .filter_map(failure)
        .collect();
    assert!(failures.is_empty(), "{failures}");
}

#[test]
fn every_command_shown_runs() {
    for_each_page(|_, page| run_page(page));
}

#[test]
fn every_link_leads_somewhere() {
    for_each_page(|path, page| {
        for link in page::links(page).filter(|link| !link.contains("://")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() {
                path.into()
            } else {
                path.with_file_name(file)
            };
            let has_anchor = || {
                page::anchors(&std::fs::read_to_string(&target).unwrap()).any(|own| own == anchor)
            };
            if !target.exists() || !anchor.is_empty() && !has_anchor() {
                return Err(format!("there is no {link}"));
            }
        }
        Ok(())
    });
}

#[test]
fn wrong_pages_are_caught() {
    assert_eq!(
        run_page("```console\n$ echo one two three\none ... three\n```"),
        Ok(())
    );
    for page in [
        "```sh\nconnexcc absent.c\ntrue\n```",
        "```console\n$ echo one two\none ... three\n```",
        "```text\nconnexcc examples/filter.c\n```",
        "```sh\ncargo publish\n```",
        "Run `scripts/csmith.py --unheard-of`.",
        "Run `cargo test --workspace no_test_is_called_this`.",
        "Run `UNREAD=1 cargo test --workspace`.",
    ] {
        assert!(run_page(page).is_err(), "{page}");
    }
}
