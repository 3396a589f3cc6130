//! WAV files, as arrays of frames and channels. Samples keep their values.

use std::io::Cursor;

use hound::{SampleFormat, WavReader, WavSpec, WavWriter};

use super::array::{Array, Element, Kind};

const MOST_CHANNELS: usize = 8;

pub(super) fn decode(file: &[u8]) -> Result<Array, String> {
    let unreadable =
        |error: hound::Error| format!("it is not a WAV file that can be read: {error}");
    let mut reader = WavReader::new(file).map_err(unreadable)?;
    let spec = reader.spec();
    let size = usize::from(spec.bits_per_sample)
        .div_ceil(8)
        .next_power_of_two()
        .min(4);
    let (kind, samples): (_, Result<Vec<[u8; 4]>, _>) = match spec.sample_format {
        SampleFormat::Float => (
            Kind::Float,
            reader
                .samples()
                .map(|sample| sample.map(f32::to_le_bytes))
                .collect(),
        ),
        SampleFormat::Int => (
            Kind::Signed,
            reader
                .samples()
                .map(|sample| sample.map(i32::to_le_bytes))
                .collect(),
        ),
    };
    let (samples, channels) = (
        samples.map_err(unreadable)?,
        usize::from(spec.channels.max(1)),
    );
    Ok(Array {
        shape: [samples.len() / channels]
            .into_iter()
            .chain((channels > 1).then_some(channels))
            .collect(),
        element: Element { kind, bytes: size },
        bytes: samples
            .iter()
            .flat_map(|sample| &sample[..size])
            .copied()
            .collect(),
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
