//! PNG, PGM and PPM pictures, as arrays of rows, columns and channels.

use std::borrow::Cow;
use std::io::Cursor;

use image::codecs::pnm::{GraymapHeader, PixmapHeader, PnmEncoder, PnmHeader, SampleEncoding};
use image::{DynamicImage, ExtendedColorType, ImageEncoder, ImageFormat};

use super::array::{Array, Element, Kind, Number};
use super::{Dump, Notes};

/// The picture with as many channels as fill `shape`, if any number does. Sixteen-bit
/// samples are scaled down for a variable of bytes.
pub(super) fn decode(
    file: &[u8],
    shape: Option<&[usize]>,
    element: Option<Element>,
    notes: &mut Notes,
) -> Result<Array<'static>, String> {
    let picture = image::load_from_memory(file)
        .map_err(|error| format!("it is not a picture that can be read: {error}"))?;
    let (width, height) = (picture.width() as usize, picture.height() as usize);
    let own = usize::from(picture.color().channel_count());
    let count = shape.map(|shape| shape.iter().product());
    let channels = (1..=4)
        .find(|channels| count == Some(channels * width * height))
        .unwrap_or(own);
    // A picture of the wrong size could otherwise pass for one of the right size.
    if channels > own && shape.and_then(<[usize]>::last) != Some(&channels) {
        notes.warnings.push(format!(
            "the picture is {width}x{height}, and fills the variable only with {channels} channels a pixel"
        ));
    }
    let deep = usize::from(picture.color().bytes_per_pixel()) > own
        && element.is_none_or(|element| element.bytes > 1);
    let converted: DynamicImage = match (channels, deep) {
        (1, false) => picture.into_luma8().into(),
        (2, false) => picture.into_luma_alpha8().into(),
        (3, false) => picture.into_rgb8().into(),
        (_, false) => picture.into_rgba8().into(),
        (1, true) => picture.into_luma16().into(),
        (2, true) => picture.into_luma_alpha16().into(),
        (3, true) => picture.into_rgb16().into(),
        (_, true) => picture.into_rgba16().into(),
    };
    let mut bytes = converted.into_bytes();
    if deep {
        for pair in bytes.as_chunks_mut().0 {
            *pair = u16::from_ne_bytes(*pair).to_le_bytes();
        }
    }
    Ok(Array {
        shape: [height, width]
            .into_iter()
            .chain((channels > 1).then_some(channels))
            .collect(),
        element: Element {
            kind: Kind::Unsigned,
            bytes: 1 + usize::from(deep),
        },
        bytes: bytes.into(),
    })
}

/// The samples, whether they need sixteen bits, and how many values had to be clamped.
fn samples<'a>(array: &'a Array) -> (Cow<'a, [u8]>, bool, usize) {
    if array.element == Element::BYTE {
        return (Cow::Borrowed(&array.bytes), false, 0);
    }
    let mut clamped = 0;
    let sample = |number: Number| {
        let value = number.as_f64() + 0.5;
        clamped += usize::from(!(value > 0.0 && value < 65536.0));
        value as u16
    };
    let values: Vec<u16> = array.numbers().map(sample).collect();
    let deep = values.iter().any(|&value| value > 255);
    let samples: Vec<u8> = match deep {
        true => values.into_iter().flat_map(u16::to_ne_bytes).collect(),
        false => values.into_iter().map(|value| value as u8).collect(),
    };
    (samples.into(), deep, clamped)
}

/// Eight bits a sample if every value fits, and otherwise sixteen.
pub(super) fn encode(array: &Array, format: ImageFormat) -> Result<Dump, String> {
    let (height, width, channels) = match array.shape[..] {
        [height, width] => (height as u32, width as u32, 1),
        [height, width, channels @ 1..=4] => (height as u32, width as u32, channels),
        _ => return Err("a picture has rows, columns and up to 4 channels; give a shape, as in SYMBOL:640x480=FILE".into()),
    };
    let (samples, deep, clamped) = samples(array);
    use ExtendedColorType::*;
    let colour =
        [[L8, La8, Rgb8, Rgba8], [L16, La16, Rgb16, Rgba16]][usize::from(deep)][channels - 1];
    let mut bytes = Vec::new();
    let written = if format == ImageFormat::Png {
        image::write_buffer_with_format(
            &mut Cursor::new(&mut bytes),
            &samples,
            width,
            height,
            colour,
            format,
        )
    } else {
        let (encoding, largest) = (SampleEncoding::Binary, if deep { 65535 } else { 255 });
        let header: PnmHeader = match channels {
            1 => GraymapHeader {
                encoding,
                height,
                width,
                maxwhite: largest,
            }
            .into(),
            3 => PixmapHeader {
                encoding,
                height,
                width,
                maxval: largest,
            }
            .into(),
            _ => return Err("PGM and PPM have no alpha channel; use PNG".into()),
        };
        PnmEncoder::new(&mut bytes)
            .with_header(header)
            .write_image(&samples, width, height, colour)
    };
    written.map_err(|error| error.to_string())?;
    let warning =
        (clamped > 0).then(|| format!("{clamped} values outside 0 to 65535 were clamped"));
    Ok(Dump { bytes, warning })
}
