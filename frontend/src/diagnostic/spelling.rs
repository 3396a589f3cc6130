//! Finds the name that was meant, for "did you mean".

/// Longer words get no advice, and later candidates are not tried, so that advice takes little time.
const LONGEST_WORD: usize = 64;
const MOST_CANDIDATES: usize = 2000;

/// The candidate that `word` is most likely a misspelling of.
pub fn closest<'c, T>(word: &[u8], candidates: impl Iterator<Item = (&'c [u8], T)>) -> Option<T> {
    if word.len() > LONGEST_WORD {
        return None;
    }
    let allowed = word.len() / 3;
    candidates
        .filter(|(candidate, _)| candidate.len().abs_diff(word.len()) <= allowed)
        .take(MOST_CANDIDATES)
        .map(|(candidate, value)| (edit_distance(candidate, word), value))
        .filter(|(distance, _)| *distance <= allowed)
        .min_by_key(|(distance, _)| *distance)
        .map(|(_, value)| value)
}

/// Counts insertions, deletions, replacements and swaps of neighbours, ignoring letter case.
fn edit_distance(a: &[u8], b: &[u8]) -> usize {
    let mut last: [u8; LONGEST_WORD + 1] = std::array::from_fn(|length| length as u8);
    let mut before = last;
    for i in 0..a.len() {
        let mut row = [i as u8 + 1; LONGEST_WORD + 1];
        for j in 0..b.len() {
            let replace = last[j] + u8::from(!a[i].eq_ignore_ascii_case(&b[j]));
            row[j + 1] = replace.min(last[j + 1] + 1).min(row[j] + 1);
            if i > 0 && j > 0 && a[i] == b[j - 1] && a[i - 1] == b[j] {
                row[j + 1] = row[j + 1].min(before[j - 1] + 1);
            }
        }
        (before, last) = (last, row);
    }
    last[b.len()].into()
}
