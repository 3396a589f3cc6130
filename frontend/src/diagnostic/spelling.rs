//! Finds the name that was meant, for "did you mean".

use strsim::osa_distance;

/// Longer words get no advice, and later candidates are not tried, so that advice takes little time.
const LONGEST_WORD: usize = 64;
const MOST_CANDIDATES: usize = 1000;

/// The candidate that `word` is most likely a misspelling of.
pub fn closest<'c, T>(word: &[u8], candidates: impl Iterator<Item = (&'c [u8], T)>) -> Option<T> {
    if word.len() > LONGEST_WORD {
        return None;
    }
    let allowed = word.len() / 3;
    let lower = |word| String::from_utf8_lossy(word).to_lowercase();
    let wanted = lower(word);
    candidates
        .filter(|(candidate, _)| candidate.len().abs_diff(word.len()) <= allowed)
        .take(MOST_CANDIDATES)
        .map(|(candidate, value)| (osa_distance(&lower(candidate), &wanted), value))
        .filter(|(distance, _)| *distance <= allowed)
        .min_by_key(|(distance, _)| *distance)
        .map(|(_, value)| value)
}
