//! Runs the commands that the README and the manual show.
//!
//! Each page gets a scratch folder with `examples/` and `tests/kernels/` in it, and its fenced blocks
//! are taken in order:
//!
//! | Opening fence | Meaning |
//! |---|---|
//! | `sh` | commands that must succeed |
//! | `console` | commands after `$ `, each followed by all that it prints; `...` stands for any text |
//! | `c file=NAME`, in any language | a file to write |
//!
//! Commands that build the project, take over the terminal or need a program that is not installed
//! are left out. For the project's scripts, only their presence is checked.

use crate::support::{Sandbox, checkout, files_under, text};
use rayon::prelude::*;
use std::path::Path;

/// Programs that the tests use when they are installed.
const OPTIONAL: [&str; 9] = [
    "make",
    "cmake",
    "ar",
    "qemu-riscv32",
    "readelf",
    "llvm-dwarfdump",
    "callgrind_annotate",
    "python3",
    "gcc",
];

/// Each fenced block's opening words and body.
fn blocks(page: &str) -> Vec<(&str, String)> {
    let (mut lines, mut blocks) = (page.lines(), Vec::new());
    while let Some((indent, opening)) = lines.find_map(|line| {
        line.split_once("```")
            .filter(|(indent, _)| indent.trim().is_empty())
    }) {
        let body = lines.by_ref().take_while(|line| line.trim() != "```");
        blocks.push((
            opening,
            body.map(|line| format!("{}\n", line.strip_prefix(indent).unwrap_or(line)))
                .collect(),
        ));
    }
    blocks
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

fn can_run(sandbox: &Sandbox, command: &str) -> bool {
    let program = command
        .split_whitespace()
        .find(|word| !word.contains('='))
        .unwrap_or_default();
    if program.starts_with("scripts/")
        || program.starts_with(".ci/")
        || program.starts_with("benches/")
    {
        assert!(checkout(program).is_file(), "there is no {program}");
        return false;
    }
    !matches!(program, "cargo" | "git")
        && !command.contains("--tui")
        && !is_missing(sandbox, command)
}

fn is_missing(sandbox: &Sandbox, script: &str) -> bool {
    let mut needed = script
        .split_whitespace()
        .filter(|word| OPTIONAL.contains(word));
    needed.any(|program| {
        !sandbox
            .shell(&format!("command -v {program}"))
            .status
            .success()
    })
}

fn run_block(sandbox: &Sandbox, opening: &str, body: &str) -> Result<(), String> {
    let body = body.replace("\\\n", "");
    match opening {
        "sh" | "console" if is_missing(sandbox, &body) => {}
        "sh" => {
            let script = body
                .lines()
                .filter(|line| can_run(sandbox, line))
                .collect::<Vec<_>>()
                .join("\n");
            let output = sandbox.shell(&script);
            if !output.status.success() {
                return Err(format!(
                    "{script}\nended with {}:\n{}",
                    output.status,
                    text(&output.stderr)
                ));
            }
        }
        "console" => {
            for exchange in format!("\n{body}").split("\n$ ").skip(1) {
                let (command, expected) = exchange.split_once('\n').unwrap_or((exchange, ""));
                let printed = can_run(sandbox, command).then(|| {
                    text(
                        &sandbox
                            .shell(&format!("exec 2>&1; set +e; {command}"))
                            .stdout,
                    )
                });
                let tidy = |text: &str| {
                    text.trim_end()
                        .lines()
                        .map(str::trim_end)
                        .collect::<Vec<_>>()
                        .join("\n")
                };
                if let Some(printed) =
                    printed.filter(|printed| !matches(&tidy(expected), &tidy(printed)))
                {
                    return Err(format!(
                        "$ {command}\nshould print\n{expected}\nbut prints\n{printed}"
                    ));
                }
            }
        }
        _ => {}
    }
    Ok(())
}

fn run_page(path: &Path) -> Result<(), String> {
    let page = std::fs::read_to_string(path).unwrap();
    let sandbox = Sandbox::new();
    sandbox.copy("examples").copy("tests/kernels");
    sandbox.copy("benches/coherence");
    for (opening, body) in blocks(&page) {
        match opening.split_once(" file=") {
            Some((_, name)) => drop(sandbox.write(name, body)),
            None => run_block(&sandbox, opening, &body)
                .map_err(|cause| format!("{}:\n{cause}\n\n", path.display()))?,
        }
    }
    Ok(())
}

#[test]
fn every_command_shown_runs() {
    let mut pages = [
        vec![checkout("README.md")],
        files_under(&checkout("docs")),
        files_under(&checkout("examples")),
    ]
    .concat();
    pages.retain(|path| {
        path.extension().is_some_and(|extension| extension == "md") && path.exists()
    });
    let failures: String = pages
        .par_iter()
        .with_max_len(1)
        .filter_map(|page| run_page(page).err())
        .collect();
    assert!(failures.is_empty(), "{failures}");
}

#[test]
fn wrong_pages_are_caught() {
    let sandbox = Sandbox::new();
    assert!(run_block(&sandbox, "sh", "connexcc absent.c\ntrue\n").is_err());
    assert!(run_block(&sandbox, "console", "$ echo one two\none ... three\n").is_err());
    assert!(run_block(&sandbox, "console", "$ echo one two three\none ... three\n").is_ok());
}
