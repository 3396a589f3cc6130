//! WAV files, as arrays of frames and channels. Samples keep their values where they can.

use std::io::Cursor;

use hound::{SampleFormat, WavSpec, WavWriter};

use super::Notes;
use super::array::{Array, Element, Kind, Number};

const MOST_CHANNELS: usize = 8;
const INTEGER: u16 = 1;
const FLOAT: u16 = 3;
/// The real tag follows later in the chunk.
const EXTENSIBLE: u16 = 0xFFFE;

/// The contents of the first chunk with this name. A recorder that writes to a pipe cannot go back to
/// state the length, and gives the largest.
fn chunk<'a>(file: &'a [u8], name: &[u8; 4]) -> Option<&'a [u8]> {
    let mut rest = file
        .strip_prefix(b"RIFF")?
        .get(4..)?
        .strip_prefix(b"WAVE")?;
    loop {
        let (own, after) = rest.split_first_chunk::<4>()?;
        let (length, body) = after.split_first_chunk()?;
        let length = u32::from_le_bytes(*length) as usize;
        if own == name {
            return body
                .get(..length)
                .or((length >= 0x7FFF_0000).then_some(body));
        }
        rest = body.get(length.checked_next_multiple_of(2)?..)?;
    }
}

/// The samples, and the value that full scale has. `hound` reads no 64-bit floats, padded chunks or
/// open lengths, which SciPy, tag editors and ffmpeg write.
fn read(file: &[u8]) -> Result<(Array<'_>, f64), String> {
    let damaged = "it is not a WAV file, or is cut short";
    let (format, data) = chunk(file, b"fmt ")
        .zip(chunk(file, b"data"))
        .ok_or(damaged)?;
    let field = |at: usize| {
        let bytes = format.get(at..).and_then(<[u8]>::first_chunk);
        bytes.map(|bytes| u16::from_le_bytes(*bytes)).ok_or(damaged)
    };
    let tag = if field(0)? == EXTENSIBLE {
        field(24)?
    } else {
        field(0)?
    };
    let (channels, frame) = (usize::from(field(2)?), usize::from(field(12)?));
    let size = frame
        .checked_div(channels)
        .filter(|size| size * channels == frame)
        .ok_or(damaged)?;
    let data = &data[..data.len() / frame.max(1) * frame];
    let widen = |&[a, b, c]: &[u8; 3]| (i32::from_le_bytes([0, a, b, c]) >> 8).to_le_bytes();
    let (kind, bytes) = match (tag, size) {
        (INTEGER, 1) => (Kind::Signed, data.iter().map(|byte| byte ^ 0x80).collect()),
        (INTEGER, 3) => (
            Kind::Signed,
            data.as_chunks().0.iter().flat_map(widen).collect(),
        ),
        (INTEGER, 2 | 4) => (Kind::Signed, data.into()),
        (FLOAT, 4 | 8) => (Kind::Float, data.into()),
        _ => {
            return Err("its samples are compressed, or of an unusual size; save it as PCM".into());
        }
    };
    let array = Array {
        shape: [data.len() / frame]
            .into_iter()
            .chain((channels > 1).then_some(channels))
            .collect(),
        element: Element {
            kind,
            bytes: size.next_power_of_two(),
        },
        bytes,
    };
    let full = match kind {
        Kind::Float => 1.0,
        _ => full_scale(size),
    };
    Ok((array, full))
}

fn full_scale(bytes: usize) -> f64 {
    2f64.powi(8 * bytes as i32 - 1)
}

/// Channels are mixed for a variable that has room for one, and samples that its type cannot hold are
/// scaled to that type's range.
pub(super) fn decode<'a>(
    file: &'a [u8],
    shape: Option<&[usize]>,
    element: Option<Element>,
    notes: &mut Notes,
) -> Result<Array<'a>, String> {
    let (array, full) = read(file)?;
    let element = element.unwrap_or(array.element);
    let mixed = match array.shape[..] {
        [frames, channels] if shape.is_some_and(|shape| shape == [frames]) => channels,
        _ => 1,
    };
    let fits = element == array.element
        || element.kind == Kind::Float
        || array.numbers().all(|number| element.holds(number));
    if fits && mixed == 1 {
        return Ok(array);
    }
    let own = full_scale(element.bytes);
    let (gain, middle) = match element.kind {
        _ if fits => (1.0, 0.0),
        Kind::Unsigned => (own / full, own),
        _ => (own / full, 0.0),
    };
    notes
        .warnings
        .extend((mixed > 1).then(|| format!("its {mixed} channels were mixed into one")));
    notes
        .warnings
        .extend((!fits).then(|| format!("its samples were scaled to the range of {element}")));
    let (count, mut samples, mut bytes) = (array.count() / mixed, array.numbers(), Vec::new());
    for _ in 0..count {
        let sum: f64 = samples.by_ref().take(mixed).map(Number::as_f64).sum();
        let mut value = sum / mixed as f64 * gain;
        if element.kind != Kind::Float {
            value = if fits {
                value.round()
            } else {
                value.round().clamp(-own, own - 1.0) + middle
            };
        }
        element.write(Number::Double(value), &mut bytes)?;
    }
    let shape = if mixed > 1 {
        vec![count]
    } else {
        array.shape.clone()
    };
    Ok(Array {
        shape,
        element,
        bytes: bytes.into(),
    })
}

/// A short last dimension is taken as the channels.
pub(super) fn encode(array: &Array, sample_rate: u32) -> Result<Vec<u8>, String> {
    let sample_format = match array.element {
        Element {
            kind: Kind::Signed,
            bytes: ..=4,
        } => SampleFormat::Int,
        Element {
            kind: Kind::Float,
            bytes: 4,
        } => SampleFormat::Float,
        _ => return Err("sound samples are i8, i16, i32 or f32".into()),
    };
    let channels = match array.shape[..] {
        [_, .., channels @ 1..=MOST_CHANNELS] => channels as u16,
        _ => 1,
    };
    let bits_per_sample = 8 * array.element.bytes as u16;
    let spec = WavSpec {
        channels,
        sample_rate,
        bits_per_sample,
        sample_format,
    };
    let mut bytes = Vec::new();
    let written = WavWriter::new(Cursor::new(&mut bytes), spec).and_then(|mut writer| {
        array.numbers().try_for_each(|number| match sample_format {
            SampleFormat::Int => writer.write_sample(number.as_f64() as i32),
            SampleFormat::Float => writer.write_sample(number.as_f64() as f32),
        })?;
        writer.finalize()
    });
    written.map_err(|error| error.to_string())?;
    Ok(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A file with a chunk of odd length before its samples, whose own length is left open.
    fn wav(tag: u16, channels: u16, size: u16, samples: &[u8]) -> Vec<u8> {
        let format =
            [tag, channels, 8000, 0, 0, 0, channels * size, 8 * size].map(u16::to_le_bytes);
        let head = b"RIFF\xff\xff\xff\xffWAVEfmt \x10\0\0\0";
        let tail = b"LIST\x01\0\0\0a\0data\xff\xff\xff\xff";
        [head, format.as_flattened(), tail, samples].concat()
    }

    #[test]
    fn every_common_kind_of_sample_reaches_sixteen_bits() {
        let doubles = [0.5, -1.0].map(f64::to_le_bytes);
        for (file, warnings) in [
            (wav(INTEGER, 1, 2, &[0, 0x40, 0, 0x80]), 0),
            (wav(INTEGER, 2, 2, &[0, 0x30, 0, 0x50, 0, 0x80, 0, 0x80]), 1),
            (wav(INTEGER, 1, 3, &[1, 0, 0x40, 0, 0, 0x80]), 1),
            (wav(FLOAT, 1, 8, doubles.as_flattened()), 1),
        ] {
            let mut notes = Notes::default();
            let array = decode(&file, Some(&[2]), Some(Element::CELL), &mut notes).unwrap();
            assert_eq!(
                (array.bytes.to_vec(), notes.warnings.len()),
                (vec![0, 0x40, 0, 0x80], warnings)
            );
        }
        assert!(read(&wav(2, 1, 2, &[0; 4])).is_err_and(|why| why.contains("compressed")));
    }
}
