//! Guesses what an unknown name was meant to be, for error messages.

use strsim::osa_distance;

/// Longer names get no guess, which bounds the work.
const MAX_LENGTH: usize = 64;

/// "; did you mean `x`?" if `name` looks like a misspelling of one of `known`, otherwise nothing.
pub fn suggestion<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let allowed = name.len() / 3;
    let lower = name.to_lowercase();
    let nearest = known
        .into_iter()
        .filter(|other| name.len() <= MAX_LENGTH && other.len().abs_diff(name.len()) <= allowed)
        .map(|other| (osa_distance(&lower, &other.to_lowercase()), other))
        .filter(|&(distance, _)| distance <= allowed)
        .min();
    nearest.map_or(String::new(), |(_, other)| {
        format!("; did you mean `{}`?", other.escape_debug())
    })
}
