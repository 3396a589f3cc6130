//! Guesses what an unknown name was meant to be, for error messages.

/// Longer names get no guess, which bounds the work.
const MAX_LENGTH: usize = 64;

/// "; did you mean `x`?" if `name` looks like a misspelling of one of `known`, otherwise nothing.
pub fn suggestion<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let allowed = name.len() / 3;
    let nearest = known
        .into_iter()
        .filter(|other| name.len() <= MAX_LENGTH && other.len().abs_diff(name.len()) <= allowed)
        .map(|other| (edit_distance(name.as_bytes(), other.as_bytes()), other))
        .filter(|&(distance, _)| distance <= allowed)
        .min();
    nearest.map_or(String::new(), |(_, other)| {
        format!("; did you mean `{}`?", other.escape_debug())
    })
}

/// Counts insertions, deletions, replacements and swaps of neighbours, ignoring letter case.
pub fn edit_distance(a: &[u8], b: &[u8]) -> usize {
    let mut row: Vec<usize> = (0..=b.len()).collect();
    let [mut above, mut two_above] = [row.clone(), row.clone()];
    for i in 0..a.len() {
        (two_above, above, row) = (above, row, two_above);
        row[0] = i + 1;
        for j in 0..b.len() {
            let replaced = above[j] + usize::from(!a[i].eq_ignore_ascii_case(&b[j]));
            row[j + 1] = replaced.min(above[j + 1] + 1).min(row[j] + 1);
            if i > 0 && j > 0 && a[i] == b[j - 1] && a[i - 1] == b[j] {
                row[j + 1] = row[j + 1].min(two_above[j - 1] + 1);
            }
        }
    }
    row[b.len()]
}
