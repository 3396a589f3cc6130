//! Mutation by words and lines, which keeps a source valid often enough to reach the later stages.

use std::ops::Range;

const NUMBERS: [&str; 14] = [
    "0",
    "1",
    "-1",
    "3",
    "16",
    "31",
    "32",
    "64",
    "255",
    "32768",
    "65536",
    "0x7fffffff",
    "0x80000000",
    "0xffffffff",
];

fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

/// The word, or the run of punctuation, at or after `place`.
fn token(text: &[u8], place: usize) -> Range<usize> {
    let place = (place..text.len())
        .find(|&at| !text[at].is_ascii_whitespace())
        .unwrap_or(place);
    let operator = |byte: u8| b"+-*/%&|^<>=!~".contains(&byte);
    let (first, second) = (is_word(text[place]), operator(text[place]));
    let alike = |byte: &&u8| first && is_word(**byte) || second && operator(**byte);
    let before = text[..place].iter().rev().take_while(alike).count();
    place - before..place + 1 + text[place + 1..].iter().take_while(alike).count()
}

fn line(text: &[u8], place: usize) -> Range<usize> {
    let start = text[..place]
        .iter()
        .rposition(|&byte| byte == b'\n')
        .map_or(0, |at| at + 1);
    start
        ..(place..text.len())
            .find(|&at| text[at] == b'\n')
            .map_or(text.len(), |at| at + 1)
}

/// The first parenthesized group at or after `place`.
fn group(text: &[u8], place: usize) -> Range<usize> {
    let start = (place..text.len())
        .find(|&at| text[at] == b'(')
        .unwrap_or(place);
    let mut depth = 0;
    let end = (start..text.len()).find(|&at| {
        depth += i32::from(text[at] == b'(') - i32::from(text[at] == b')');
        depth <= 0
    });
    start..end.map_or(text.len(), |at| at + 1)
}

/// For `fuzz_mutator!`. A third of the mutations are libFuzzer's own.
pub fn mutate_text(data: &mut [u8], size: usize, max_size: usize, seed: u32) -> usize {
    let mut state = u64::from(seed);
    let mut below = |bound: usize| {
        state = state
            .wrapping_mul(0x5851_F42D_4C95_7F2D)
            .wrapping_add(0x1405_7B7E_F767_814F);
        (state >> 33) as usize % bound
    };
    if size == 0 || below(3) == 0 {
        return libfuzzer_sys::fuzzer_mutate(data, size, max_size);
    }
    let (text, here, there) = (&data[..size], below(size), below(size));
    let (old, new) = match below(8) {
        0..=2 => (token(text, here), &text[token(text, there)]),
        3 => {
            let digit = (here..size)
                .find(|&at| text[at].is_ascii_digit())
                .unwrap_or(here);
            (token(text, digit), NUMBERS[below(NUMBERS.len())].as_bytes())
        }
        4 => (line(text, here), &[][..]),
        5 => (
            line(text, here).start..line(text, here).start,
            &text[line(text, there)],
        ),
        6 => (group(text, here), &text[group(text, there)]),
        _ => (token(text, here), &text[group(text, there)]),
    };
    let mutated = [&text[..old.start], new, &text[old.end..]].concat();
    let size = mutated.len().min(max_size);
    data[..size].copy_from_slice(&mutated[..size]);
    size
}
