//! Commands that build the project or run its scripts, and what runs them instead of this test.

use crate::support::checkout;
use std::fs::read_to_string;

/// A command counts as run if a line of one of these sets its variables, starts with its program and has all its words.
const RUNNERS: [&str; 2] = [".ci/run", "scripts/check_docs.sh"];

/// The variables that a command sets, and its words up to any comment.
fn split(command: &str) -> (Vec<&str>, Vec<&str>) {
    let words = command.split_whitespace().take_while(|word| *word != "#");
    let mut words = words.peekable();
    let variables = std::iter::from_fn(|| words.next_if(|word| word.contains('=')));
    let variables = variables
        .filter_map(|word| word.split('=').next())
        .collect();
    (variables, words.collect())
}

pub fn is_long(command: &str) -> bool {
    let is_script = |word: &str| {
        word.starts_with("scripts/") && word.ends_with(".sh")
            || ["scripts/", "benches/"]
                .iter()
                .any(|folder| word.starts_with(folder))
                && word.ends_with(".py")
    };
    match split(command).1[..] {
        ["cargo" | "git" | "rustup", _, ..] => true,
        [program, ..] => is_script(program) && !RUNNERS.contains(&program),
        [] => false,
    }
}

pub fn check(command: &str) -> Result<(), String> {
    let (variables, mut words) = split(command);

    // A word in capitals stands for a value.
    words.retain(|word| !word.chars().all(|c| c.is_ascii_uppercase()));
    let runs_it = |line: &str| {
        let (own_variables, own) = split(line);
        own.first() == words.first()
            && own_variables == variables
            && words.iter().all(|word| own.contains(word))
    };
    let scripts = RUNNERS.map(|path| read_to_string(checkout(path)).unwrap());
    match scripts
        .iter()
        .flat_map(|script| script.lines())
        .any(runs_it)
    {
        true => Ok(()),
        false => Err(format!(
            "nothing runs `{command}`; add it, on a small job, to {}",
            RUNNERS[1]
        )),
    }
}
