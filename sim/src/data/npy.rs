//! NumPy's `.npy` files.

use npyz::{DType, Endianness, NpyHeader, Order, TypeChar};

use super::array::{Array, Element, Kind};

const MAGIC: &[u8] = b"\x93NUMPY\x01\x00";
const HEADER_ALIGNMENT: usize = 64;
/// NumPy's own limit.
const MOST_HEADER_BYTES: usize = 10_000;

/// The header is a Python literal, whose parser takes time exponential in the depth of its brackets.
/// That of a plain array has just a dictionary and a shape.
fn check_header(file: &[u8]) -> Result<(), String> {
    let (length, rest) = match file.strip_prefix(b"\x93NUMPY") {
        Some(&[1, _, a, b, ref rest @ ..]) => (u16::from_le_bytes([a, b]).into(), rest),
        Some(&[_, _, a, b, c, d, ref rest @ ..]) => {
            (u32::from_le_bytes([a, b, c, d]) as usize, rest)
        }
        _ => return Err("it is not an npy file".into()),
    };
    if length > MOST_HEADER_BYTES {
        return Err(format!(
            "its header is longer than {MOST_HEADER_BYTES} bytes"
        ));
    }
    let header = rest.get(..length).ok_or("it is cut short")?;
    match header.iter().filter(|byte| b"([{".contains(byte)).count() {
        ..=2 => Ok(()),
        _ => Err("its type is not a plain integer or float".into()),
    }
}

pub(super) fn decode(mut file: &[u8]) -> Result<Array, String> {
    check_header(file)?;
    let header = NpyHeader::from_reader(&mut file)
        .map_err(|error| format!("it is not an npy file: {error}"))?;
    let unsupported = || {
        format!(
            "its type, {}, is not a plain integer or float",
            header.dtype().descr()
        )
    };
    let DType::Plain(plain) = header.dtype() else {
        return Err(unsupported());
    };
    let kind = match plain.type_char() {
        TypeChar::Int => Kind::Signed,
        TypeChar::Uint | TypeChar::Bool => Kind::Unsigned,
        TypeChar::Float => Kind::Float,
        _ => return Err(unsupported()),
    };
    let element = Element::new(kind, plain.size_field() as usize).ok_or_else(unsupported)?;
    let shape: Vec<usize> = header.shape().iter().map(|&size| size as usize).collect();
    let size = shape
        .iter()
        .try_fold(element.bytes, |size, &each| size.checked_mul(each));
    let data = size
        .and_then(|size| file.get(..size))
        .ok_or("it is cut short")?;
    let mut bytes = match header.order() {
        Order::C => data.to_vec(),
        Order::Fortran => row_major(data, &shape, element.bytes),
    };
    if plain.endianness() == Endianness::Big {
        bytes
            .chunks_exact_mut(element.bytes)
            .for_each(<[u8]>::reverse);
    }
    Ok(Array {
        shape,
        element,
        bytes,
    })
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

pub(super) fn encode(array: &Array) -> Result<Vec<u8>, String> {
    let Element { kind, bytes } = array.element;
    let shape: String = array.shape.iter().map(|size| format!("{size}, ")).collect();
    let letter = kind.letter();
    let mut header =
        format!("{{'descr': '<{letter}{bytes}', 'fortran_order': False, 'shape': ({shape}), }}");
    while !(MAGIC.len() + 2 + header.len() + 1).is_multiple_of(HEADER_ALIGNMENT) {
        header.push(' ');
    }
    let length = u16::try_from(header.len() + 1).map_err(|_| "it has too many dimensions")?;
    Ok([
        MAGIC,
        &length.to_le_bytes(),
        header.as_bytes(),
        b"\n",
        &array.bytes,
    ]
    .concat())
}
