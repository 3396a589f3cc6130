//! NumPy's `.npy` files.
//!
//! The header is a Python dictionary of three entries. They are picked out by name, which takes
//! linear time whatever else a damaged file holds.

use std::borrow::Cow;

use super::array::{Array, Element, Kind, count};

const MAGIC: &[u8] = b"\x93NUMPY";
/// The magic, the version and the length, in the version that is written.
const PREAMBLE_BYTES: usize = MAGIC.len() + 4;
const HEADER_ALIGNMENT: usize = 64;
/// NumPy's own limit.
const MOST_DIMENSIONS: usize = 64;
const CUT_SHORT: &str = "it is cut short";

/// No variable has this type, so it is widened as it is read.
const HALF: Element = Element {
    kind: Kind::Float,
    bytes: 2,
};

struct Header<'a> {
    /// Such as `<i2`: the byte order, the kind and the size.
    descr: &'a str,
    is_column_major: bool,
    shape: Vec<usize>,
}

impl<'a> Header<'a> {
    fn parse(text: &'a str) -> Option<Self> {
        let entry = |key| {
            Some(
                text.split_once(key)?
                    .1
                    .trim_start_matches(['\'', '"', ':', ' ']),
            )
        };
        let (sizes, _) = entry("shape")?.strip_prefix('(')?.split_once(')')?;
        // Python 2 wrote an `L` after each size.
        let sizes = sizes.split([',', ' ', 'L']).filter(|size| !size.is_empty());
        Some(Self {
            descr: entry("descr")?.split(['\'', '"']).next()?,
            is_column_major: entry("fortran_order")?.starts_with("True"),
            shape: sizes.map(|size| size.parse().ok()).collect::<Option<_>>()?,
        })
    }

    fn element(&self) -> Option<Element> {
        let name = self.descr.trim_start_matches(['<', '>', '|', '=']);
        match name.split_at_checked(1)? {
            ("f", "2") => Some(HALF),
            ("f", bytes) => Element::new(Kind::Float, bytes.parse().ok()?),
            ("i", bytes) => Element::new(Kind::Signed, bytes.parse().ok()?),
            ("u" | "b", bytes) => Element::new(Kind::Unsigned, bytes.parse().ok()?),
            _ => None,
        }
    }
}

/// The header, and the bytes after it.
fn split(file: &[u8]) -> Result<(Header<'_>, &[u8]), &'static str> {
    let (length, rest) = match file.strip_prefix(MAGIC) {
        Some(&[1, _, a, b, ref rest @ ..]) => (u16::from_le_bytes([a, b]).into(), rest),
        Some(&[_, _, a, b, c, d, ref rest @ ..]) => (u32::from_le_bytes([a, b, c, d]), rest),
        _ => return Err("it is not an npy file"),
    };
    let (text, data) = rest.split_at_checked(length as usize).ok_or(CUT_SHORT)?;
    let header = str::from_utf8(text).ok().and_then(Header::parse);
    Ok((header.ok_or("its header is damaged")?, data))
}

pub(super) fn decode(file: &[u8]) -> Result<Array<'_>, String> {
    let (header, data) = split(file)?;
    let element = header
        .element()
        .ok_or("its type is not a plain integer or float")?;
    let shape = header.shape;
    if shape.len() > MOST_DIMENSIONS {
        return Err(format!("it has more than {MOST_DIMENSIONS} dimensions"));
    }
    let count = count(&shape).ok_or("it has more elements than any variable")?;
    let data = data
        .get(..count.saturating_mul(element.bytes))
        .ok_or(CUT_SHORT)?;
    let mut bytes = match header.is_column_major {
        true => row_major(data, &shape, element.bytes).into(),
        false => Cow::from(data),
    };
    if header.descr.starts_with('>') {
        bytes
            .to_mut()
            .chunks_exact_mut(element.bytes)
            .for_each(<[u8]>::reverse);
    }
    let mut array = Array {
        shape,
        element,
        bytes,
    };
    if element == HALF {
        let halves = array.bytes.as_chunks().0.iter();
        let singles = halves.map(|&half| widen(u16::from_le_bytes(half)));
        (array.bytes, array.element.bytes) = (singles.flat_map(f32::to_le_bytes).collect(), 4);
    }
    Ok(array)
}

/// The value of a float with a sign, five bits of exponent and ten of fraction.
fn widen(half: u16) -> f32 {
    let fraction = f32::from(half & 0x3FF) / 1024.0;
    let magnitude = match half >> 10 & 31 {
        0 => fraction * 2f32.powi(-14),
        31 if fraction == 0.0 => f32::INFINITY,
        31 => f32::NAN,
        exponent => (1.0 + fraction) * 2f32.powi(i32::from(exponent) - 15),
    };
    if half >> 15 == 0 {
        magnitude
    } else {
        -magnitude
    }
}

fn row_major(column_major: &[u8], shape: &[usize], size: usize) -> Vec<u8> {
    let elements = (0..column_major.len() / size).flat_map(|index| {
        let reverse =
            |(rest, source), length: &usize| (rest / length, source * length + rest % length);
        let (_, source): (usize, usize) = shape.iter().rev().fold((index, 0), reverse);
        &column_major[source * size..][..size]
    });
    elements.copied().collect()
}

/// What comes before the array's own bytes.
pub(super) fn header(array: &Array) -> Result<Vec<u8>, String> {
    let Element { kind, bytes } = array.element;
    let shape: String = array.shape.iter().map(|size| format!("{size}, ")).collect();
    let letter = kind.letter();
    let mut text =
        format!("{{'descr': '<{letter}{bytes}', 'fortran_order': False, 'shape': ({shape}), }}");
    while !(PREAMBLE_BYTES + text.len() + 1).is_multiple_of(HEADER_ALIGNMENT) {
        text.push(' ');
    }
    text.push('\n');
    let length = u16::try_from(text.len()).map_err(|_| "it has too many dimensions")?;
    Ok([MAGIC, &[1, 0], &length.to_le_bytes(), text.as_bytes()].concat())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The element, the shape and the numbers.
    fn read(descr: &str, fortran: &str, shape: &str, data: &[u8]) -> Result<String, String> {
        let text =
            format!("{{'descr': {descr}, 'fortran_order': {fortran}, 'shape': {shape}, }}\n");
        let length = (text.len() as u32).to_le_bytes();
        let file = [MAGIC, &[2, 0], &length, text.as_bytes(), data].concat();
        let array = decode(&file)?;
        let numbers: String = array.numbers().map(|number| format!(" {number}")).collect();
        Ok(format!("{}{:?}{numbers}", array.element, array.shape))
    }

    #[test]
    fn every_layout_is_read() {
        let halves = [0x3E00, 0xC000, 0x0200, 0x7BFF, 0xFC00, 0x7E00].map(u16::to_le_bytes);
        for (got, wanted) in [
            (read("'|b1'", "False", "()", &[1]), "u8[] 1"),
            (
                read("\">i2\"", "False", "(2L,)", &[1, 0, 255, 254]),
                "i16[2] 256 -2",
            ),
            (
                read("'|u1'", "True", "(2, 3)", &[1, 4, 2, 5, 3, 6]),
                "u8[2, 3] 1 2 3 4 5 6",
            ),
            (
                read("'<f2'", "False", "(6,)", halves.as_flattened()),
                "f32[6] 1.5 -2.0 3.0517578e-5 65504.0 -inf NaN",
            ),
        ] {
            assert_eq!(got.as_deref(), Ok(wanted));
        }
    }

    #[test]
    fn other_headers_are_refused() {
        for (descr, shape, why) in [
            ("[('x', '<i4')]", "(1,)", "not a plain"),
            ("'<c8'", "(1,)", "not a plain"),
            ("'<i4'", "(3,)", "cut short"),
            ("'<i4'", "(-1,)", "damaged"),
            ("'|u1'", "(4294967296, 4294967296, 0)", "more elements"),
            ("'|u1'", &format!("({})", "1,".repeat(65)), "64 dimensions"),
        ] {
            let refusal = read(descr, "False", shape, &[0; 8]).unwrap_err();
            assert!(refusal.contains(why), "{refusal}");
        }
    }
}
