//! Making text of the user's, or of the program's, fit for a terminal.

const TAB_STOP: usize = 8;

/// `text` with nothing in it that a terminal would obey.
pub(crate) fn printable(text: &str) -> String {
    let (mut shown, mut column) = (String::new(), 0);
    for c in text.chars() {
        let (c, width) = match c {
            '\t' => (' ', TAB_STOP - column % TAB_STOP),
            _ if c.is_control() => (char::REPLACEMENT_CHARACTER, 1),
            _ => (c, 1),
        };
        shown.extend(std::iter::repeat_n(c, width));
        column += width;
    }
    shown
}

/// A line as rows of at most `width` characters. An empty line takes a row too.
pub(crate) fn fold(line: &str, width: usize) -> Vec<String> {
    let characters: Vec<char> = format!("{line:1}").chars().collect();
    characters
        .chunks(width.max(1))
        .map(String::from_iter)
        .collect()
}
