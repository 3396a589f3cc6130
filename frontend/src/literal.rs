//! The values of numbers, characters and strings, from their spellings.

use rustc_apfloat::ieee::{Double, Single};
use rustc_apfloat::{Float, Round};

#[derive(Debug, PartialEq)]
pub enum Number {
    Integer {
        value: u64,
        decimal: bool,
        unsigned: bool,
        longs: u8,
    },
    Float(u32),
    Double {
        bits: u64,
        long: bool,
    },
}

/// The value of each hexadecimal digit. Any other byte has 255.
const DIGIT_VALUES: [u8; 256] = {
    let mut table = [u8::MAX; 256];
    let mut value = 0;
    while value < 16 {
        table[b"0123456789abcdef"[value] as usize] = value as u8;
        table[b"0123456789ABCDEF"[value] as usize] = value as u8;
        value += 1;
    }
    table
};

pub fn number(spelling: &[u8]) -> Result<Number, String> {
    if let [digit @ b'0'..=b'9'] = spelling {
        let value = u64::from(digit - b'0');
        return Ok(Number::Integer {
            value,
            decimal: true,
            unsigned: false,
            longs: 0,
        });
    }
    let (radix, digits) = match spelling {
        [b'0', b'x' | b'X', digits @ ..] => (16, digits),
        [b'0', b'b' | b'B', digits @ ..] => (2, digits),
        [b'0', ..] => (8, spelling),
        _ => (10, spelling),
    };
    let is_digit =
        |byte: &&u8| u32::from(DIGIT_VALUES[**byte as usize]) < radix.max(10) || **byte == b'\'';
    let (digits, suffix) = digits.split_at(digits.iter().take_while(is_digit).count());
    if matches!(
        (suffix.first(), radix),
        (Some(b'.'), _) | (Some(b'e' | b'E'), 8 | 10) | (Some(b'p' | b'P'), 16)
    ) {
        return floating(
            &String::from_utf8_lossy(spelling).replace('\'', ""),
            radix == 16,
        );
    }
    let mut value = 0u64;
    for &digit in digits.iter().filter(|&&digit| digit != b'\'') {
        let Some(digit) =
            Some(u32::from(DIGIT_VALUES[digit as usize])).filter(|&value| value < radix)
        else {
            let base = if radix == 8 { "octal" } else { "binary" };
            return Err(format!(
                "invalid digit '{}' in {base} constant",
                digit as char
            ));
        };
        let next = value
            .checked_mul(radix.into())
            .and_then(|value| value.checked_add(digit.into()));
        value = next.ok_or("integer constant is too large for any integer type")?;
    }
    let (unsigned, length) = match suffix {
        [b'u' | b'U', length @ ..] | [length @ .., b'u' | b'U'] => (true, length),
        length => (false, length),
    };
    if digits.is_empty() || !matches!(length, b"" | b"l" | b"L" | b"ll" | b"LL") {
        return Err(format!(
            "invalid integer constant '{}'",
            String::from_utf8_lossy(spelling)
        ));
    }
    Ok(Number::Integer {
        value,
        decimal: radix == 10,
        unsigned,
        longs: length.len() as u8,
    })
}

fn floating(spelling: &str, hexadecimal: bool) -> Result<Number, String> {
    let invalid = || format!("invalid floating constant '{spelling}'");
    let digits = spelling
        .strip_suffix(['f', 'F', 'l', 'L'])
        .unwrap_or(spelling);
    let suffix = &spelling[digits.len()..];
    if !digits.ends_with(|last: char| last.is_ascii_digit() || last == '.') {
        return Err(invalid());
    }
    fn binary<F: Float>(digits: &str) -> Option<u128> {
        Some(
            F::from_str_r(digits, Round::NearestTiesToEven)
                .ok()?
                .value
                .to_bits(),
        )
    }
    let long = !suffix.is_empty();
    let number = match (suffix, hexadecimal) {
        ("f" | "F", true) => binary::<Single>(digits).map(|bits| Number::Float(bits as u32)),
        ("f" | "F", false) => digits
            .parse()
            .ok()
            .map(|value| Number::Float(f32::to_bits(value))),
        (_, true) => binary::<Double>(digits).map(|bits| Number::Double {
            bits: bits as u64,
            long,
        }),
        (_, false) => digits
            .parse()
            .ok()
            .map(f64::to_bits)
            .map(|bits| Number::Double { bits, long }),
    };
    number.ok_or_else(invalid)
}

/// What a literal's prefix asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    Plain,
    Utf8,
    Utf16,
    Utf32,
    Wide,
}

impl Encoding {
    pub fn of(spelling: &[u8]) -> Encoding {
        match spelling {
            [b'u', b'8', ..] => Encoding::Utf8,
            [b'u', ..] => Encoding::Utf16,
            [b'U', ..] => Encoding::Utf32,
            [b'L', ..] => Encoding::Wide,
            _ => Encoding::Plain,
        }
    }

    pub fn unit_size(self) -> usize {
        match self {
            Encoding::Plain | Encoding::Utf8 => 1,
            Encoding::Utf16 => 2,
            Encoding::Utf32 | Encoding::Wide => 4,
        }
    }

    fn push_unit(self, unit: u32, output: &mut Vec<u8>) {
        output.extend_from_slice(&unit.to_le_bytes()[..self.unit_size()]);
    }

    fn push_character(self, character: char, output: &mut Vec<u8>) {
        match self.unit_size() {
            1 => output.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes()),
            2 => (character.encode_utf16(&mut [0; 2]).iter())
                .for_each(|&unit| self.push_unit(unit.into(), output)),
            _ => self.push_unit(character.into(), output),
        }
    }
}

/// Appends the little-endian code units of a string or character literal.
pub fn decode(spelling: &[u8], encoding: Encoding, output: &mut Vec<u8>) -> Result<(), String> {
    let prefix = spelling
        .iter()
        .take_while(|byte| byte.is_ascii_alphanumeric())
        .count();
    let mut rest = &spelling[prefix + 1..spelling.len() - 1];
    loop {
        let (plain, escaped) = rest.split_at(memchr::memchr(b'\\', rest).unwrap_or(rest.len()));
        match encoding.unit_size() {
            1 => output.extend_from_slice(plain),
            _ => (str::from_utf8(plain)
                .map_err(|_| "wide literal is not valid UTF-8")?
                .chars())
            .for_each(|character| encoding.push_character(character, output)),
        }
        match escaped {
            [_, escape_text @ ..] if !escape_text.is_empty() => {
                rest = escape(escape_text, encoding, output)?;
            }
            _ => return Ok(()),
        }
    }
}

/// Decodes the escape that starts `text`, after its backslash, and returns what follows.
fn escape<'t>(
    text: &'t [u8],
    encoding: Encoding,
    output: &mut Vec<u8>,
) -> Result<&'t [u8], String> {
    let (unit, rest) = match text[0] {
        b'0'..=b'7' => digits(text, 8, 3),
        b'x' if text.get(1).is_some_and(u8::is_ascii_hexdigit) => {
            digits(&text[1..], 16, usize::MAX)
        }
        b'x' => return Err("\\x is not followed by a hexadecimal digit".into()),
        b'u' | b'U' => {
            let (character, rest) = universal(text).ok_or("invalid universal character name")?;
            encoding.push_character(character, output);
            return Ok(rest);
        }
        letter => {
            let control = memchr::memchr(letter, b"abefnrtvE");
            (
                control
                    .map_or(letter, |at| b"\x07\x08\x1b\x0c\n\r\t\x0b\x1b"[at])
                    .into(),
                &text[1..],
            )
        }
    };
    if unit >> (8 * encoding.unit_size()) != 0 {
        return Err("escape sequence is out of range".into());
    }
    encoding.push_unit(unit as u32, output);
    Ok(rest)
}

fn digits(text: &[u8], radix: u32, most: usize) -> (u64, &[u8]) {
    let digits = text
        .iter()
        .take(most)
        .map_while(|&byte| (byte as char).to_digit(radix));
    let (value, count) = digits.fold((0u64, 0), |(value, count), digit| {
        (
            value
                .saturating_mul(radix.into())
                .saturating_add(digit.into()),
            count + 1,
        )
    });
    (value, &text[count..])
}

/// Reads `uXXXX` or `UXXXXXXXX`.
fn universal(text: &[u8]) -> Option<(char, &[u8])> {
    let length = if *text.first()? == b'u' { 4 } else { 8 };
    let (value, rest) = digits(&text[1..], 16, length);
    char::from_u32(value as u32)
        .filter(|_| rest.len() + length + 1 == text.len())
        .zip(Some(rest))
}

/// An identifier's spelling with its universal character names turned into UTF-8.
pub fn identifier(mut spelling: &[u8]) -> Vec<u8> {
    let mut output = Vec::new();
    while let [first, rest @ ..] = spelling {
        spelling = rest;
        match universal(rest).filter(|_| *first == b'\\') {
            Some((character, rest)) => {
                Encoding::Utf8.push_character(character, &mut output);
                spelling = rest;
            }
            None => output.push(*first),
        }
    }
    output
}

/// The value of a character constant, and whether it holds more than one character.
pub fn character(spelling: &[u8], char_is_signed: bool) -> Result<(i64, bool), String> {
    let encoding = Encoding::of(spelling);
    let mut units = Vec::new();
    decode(spelling, encoding, &mut units)?;
    let big_endian = |value: u32, byte: &u8| value << 8 | u32::from(*byte);
    let value = match (encoding, &units[..]) {
        (_, []) => return Err("empty character constant".into()),
        (Encoding::Plain, &[byte]) if char_is_signed => i64::from(byte as i8),
        (Encoding::Plain, bytes) => i64::from(bytes.iter().fold(0, big_endian) as i32),
        (_, bytes) => {
            let last = bytes
                .iter()
                .rev()
                .take(encoding.unit_size())
                .fold(0, big_endian);
            if encoding == Encoding::Wide {
                i64::from(last as i32)
            } else {
                i64::from(last)
            }
        }
    };
    Ok((value, units.len() > encoding.unit_size()))
}

/// Appends `text` with a backslash before each quote and backslash.
pub fn push_escaped(text: &[u8], output: &mut Vec<u8>) {
    for &byte in text {
        match byte {
            b'"' | b'\\' => output.extend([b'\\', byte]),
            b'\n' => output.extend(b"\\n"),
            _ => output.push(byte),
        }
    }
}

/// The string literal whose value is `text`.
pub fn quote(text: &[u8]) -> Vec<u8> {
    let mut output = vec![b'"'];
    push_escaped(text, &mut output);
    output.push(b'"');
    output
}
