//! Damaged programs get messages or valid IR, and never a panic.

use crate::{cases, compile};
use connex_ir::Random;

const ROUNDS: usize = 600;

fn damaged(source: &str, random: &mut Random) -> String {
    let mut words: Vec<&str> = source
        .split_inclusive(|letter: char| !letter.is_alphanumeric() && letter != '_')
        .collect();
    for _ in 0..=random.below(3) {
        let (at, other) = (random.below(words.len()), random.below(words.len()));
        match random.below(4) {
            0 => _ = words.remove(at),
            1 => words.insert(at, words[other]),
            2 => words.swap(at, other),
            _ => words[at] = words[other],
        }
    }
    words.concat()
}

#[test]
fn damaged_programs_never_panic() {
    let (sources, mut random) = (cases("diagnostics"), Random(0x9e37_79b9_7f4a_7c15));
    for (path, source) in sources.iter().cycle().take(ROUNDS) {
        let outcome = compile(path, &damaged(source, &mut random));
        assert!(outcome.output.is_some() || outcome.diagnostics.contains("error: "));
    }
}
