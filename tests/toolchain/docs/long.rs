//! Commands that build the project or run its scripts, and what runs them instead of this test.

use crate::support::{checkout, files_under};
use std::fs::read_to_string;
use std::path::PathBuf;

/// A command counts as run if a line of one of these starts with its program and has all its words.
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
    if let ["cargo", "test", options @ ..] = &words[..] {
        return selects_tests(&variables, options).map_err(|cause| format!("`{command}`: {cause}"));
    }
    // A word in capitals stands for a value.
    words.retain(|word| !word.chars().all(|c| c.is_ascii_uppercase()));
    let runs_it = |line: &str| {
        let own = split(line).1;
        own.first() == words.first() && words.iter().all(|word| own.contains(word))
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

/// `cargo test` with any options runs some of the tests that this one is among. So it is enough that
/// it names some, and that they read its variables.
fn selects_tests(variables: &[&str], options: &[&str]) -> Result<(), String> {
    let mut folders = vec![checkout("src"), checkout("tests/toolchain")];
    let mut wanted = Vec::new();
    let mut options = options.iter();
    while let Some(&option) = options.next() {
        match option {
            "--workspace" | "--release" | "--" | "--nocapture" | "--ignored" => {}
            "-p" => match *options.next().ok_or("-p needs a package")? {
                "connex" => {}
                name => folders = vec![package(name).ok_or("there is no such package")?],
            },
            "--test" => wanted.extend(options.next().map(|name| format!("tests/{name}/"))),
            _ if option.starts_with('-') => return Err(format!("{option} is not known here")),
            filter => wanted.extend(filter.split("::").map(String::from)),
        }
    }
    let mut names = String::new();
    // The generators of random IR all take their seeds from here.
    let seeds = checkout("ir/src/random.rs");
    for path in folders.iter().flat_map(|it| files_under(it)).chain([seeds]) {
        if path.extension().is_some_and(|extension| extension == "rs") {
            let text = read_to_string(&path).unwrap();
            names += &path.strip_prefix(checkout("")).unwrap().to_string_lossy();
            names.extend(
                text.lines()
                    .filter(|line| line.trim().starts_with("fn ") || line.contains("var")),
            );
        }
    }
    wanted.extend(variables.iter().map(|name| format!("\"{name}\"")));
    match wanted.iter().find(|name| !names.contains(*name)) {
        Some(name) => Err(format!("no test knows {name}")),
        None => Ok(()),
    }
}

fn package(name: &str) -> Option<PathBuf> {
    let manifest = read_to_string(checkout("Cargo.toml")).unwrap();
    let (_, rest) = manifest.split_once(&format!("\n{name} = {{ path = \""))?;
    Some(checkout(rest.split('"').next()?))
}
