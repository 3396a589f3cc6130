//! Moving a variable's data from and to files: pictures, NumPy arrays, CSV, sound and raw bytes.
//!
//! A [`Request`] is what the user wrote. [`Request::resolve`] finds its variable in a program, and
//! the resulting [`Exchange`] turns a file's bytes into memory or memory into a file's bytes.

mod array;
mod npy;
mod picture;
mod request;
mod sound;
mod table;

use std::borrow::Cow;
use std::path::Path;

use connex_asm::{Executable, LOCAL_MEMORY, Symbol, SymbolKind};

use crate::{Error, LINE_STEP, Simulator};
use array::{Array, Element, shape_text};
pub use request::Request;

/// Where the start-up code copies initialized vector variables from and to.
const LOCAL_IMAGE: [&str; 3] = ["__local_image", "__local_data_start", "__local_data_end"];
const PAST_THE_END: &str = "it reaches past the end of memory";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Format {
    Picture(image::ImageFormat),
    Npy,
    /// With what parts the fields of a dump.
    Table(u8),
    Sound,
    Raw,
}

impl Format {
    fn of(path: &Path) -> Result<Self, String> {
        let extension = path.extension().unwrap_or_default().to_string_lossy();
        Ok(match extension.to_ascii_lowercase().as_str() {
            "png" => Self::Picture(image::ImageFormat::Png),
            "pgm" | "ppm" | "pnm" => Self::Picture(image::ImageFormat::Pnm),
            "npy" => Self::Npy,
            "csv" => Self::Table(b','),
            "tsv" => Self::Table(b'\t'),
            "wav" => Self::Sound,
            "jpg" | "jpeg" | "gif" | "bmp" | "tif" | "tiff" | "webp" | "npz" | "mp3" | "flac" => {
                return Err(format!(
                    "{extension} files are not supported; use PNG, PGM, PPM, npy, CSV, WAV or raw bytes"
                ));
            }
            _ => Self::Raw,
        })
    }
}

#[derive(Clone, Copy, Debug)]
enum Place {
    Main(u32),
    /// From this line on. Initialized lines also have an image in main memory.
    Local {
        line: u32,
        image: Option<u32>,
    },
}

/// A variable and the file that it is loaded from or dumped to.
#[derive(Clone, Debug)]
pub struct Exchange {
    request: Request,
    format: Format,
    place: Place,
    /// Unknown for a bare label.
    bytes: Option<usize>,
    shape: Option<Vec<usize>>,
    element: Option<Element>,
}

/// What a reader has to say of a file, besides its numbers.
#[derive(Default)]
struct Notes {
    /// Guesses that could be wrong.
    warnings: Vec<String>,
    /// What may explain a failure.
    hints: Vec<String>,
}

/// A file's contents.
pub struct Dump {
    pub bytes: Vec<u8>,
    /// What the format could not hold.
    pub warning: Option<String>,
}

impl Request {
    /// Finds the variable in `program`, which `simulator` has loaded.
    pub fn resolve(&self, program: &Executable, simulator: &Simulator) -> Result<Exchange, Error> {
        let name = &self.symbol;
        let symbol = find(program, name)?;
        let (place, size) = locate(program, symbol, simulator.cells());
        let declared = program.shape(&symbol.name).map(array::declared);
        let (mut shape, mut element) = declared
            .filter(|(shape, _)| array::count(shape).is_some())
            .unzip();
        if let Place::Local { .. } = place {
            shape =
                shape.or((size > 0).then(|| vec![size / 2 / simulator.cells(), simulator.cells()]));
            element = element.or(Some(Element::CELL));
        }
        if self
            .element
            .is_some_and(|given| Some(given.bytes) != element.map(|each| each.bytes))
        {
            shape = None;
        }
        let (shape, mut element) = (self.shape.clone().or(shape), self.element.or(element));
        let count = shape.as_ref().map(|shape| shape.iter().product::<usize>());
        element = element.or(count.and_then(|count| Element::BYTE.filling(size, count)));
        let bytes = count
            .zip(element)
            .map(|(count, element)| count * element.bytes);
        if let Some(bytes) = bytes.filter(|&bytes| size > 0 && bytes > size) {
            return Err(Error(format!(
                "{name} has {size} bytes, but the shape given for it needs {bytes}"
            )));
        }
        let bytes = bytes.or((size > 0).then_some(size));
        Ok(Exchange {
            request: self.clone(),
            format: Format::of(&self.path).map_err(Error)?,
            place,
            bytes,
            shape: shape.or(bytes
                .zip(element)
                .map(|(bytes, element)| vec![bytes / element.bytes])),
            element,
        })
    }
}

/// The symbol called `name`, or that of the only static variable of a function which C calls so.
fn find<'a>(program: &'a Executable, name: &str) -> Result<&'a Symbol, Error> {
    if let Some(symbol) = program.symbol(name) {
        return Ok(symbol);
    }
    let is_meant = |symbol: &&Symbol| {
        symbol.kind == SymbolKind::Variable && symbol.name.split('.').next() == Some(name)
    };
    let statics: Vec<_> = program.symbols().filter(is_meant).collect();
    match statics[..] {
        [only] => Ok(only),
        [] => Err(Error(format!(
            "the program has no symbol {name:?}; only variables that it uses are kept, and a static one may be optimized away"
        ))),
        _ => Err(Error(format!(
            "{} static variables are called {name:?}; connex-objdump -t lists their symbols",
            statics.len()
        ))),
    }
}

/// Where a symbol's data is, and its size in bytes.
fn locate(program: &Executable, symbol: &Symbol, cells: usize) -> (Place, usize) {
    if cells == 0 || !program.in_local_memory(symbol) && *symbol.name != *LOCAL_MEMORY {
        return (Place::Main(symbol.address), symbol.size as usize);
    }
    let bytes = |addresses: u32| (addresses / LINE_STEP) as usize * cells * 2;
    let image = match LOCAL_IMAGE.map(|name| program.symbol(name).map(|symbol| symbol.address)) {
        [Some(image), Some(start), Some(end)] if (start..end).contains(&symbol.address) => {
            Some(image.wrapping_add(bytes(symbol.address - start) as u32))
        }
        _ => None,
    };
    (
        Place::Local {
            line: symbol.address / LINE_STEP,
            image,
        },
        bytes(symbol.size),
    )
}

impl Exchange {
    pub fn path(&self) -> &Path {
        &self.request.path
    }

    /// Puts the contents of the file in memory, before the program starts. Gives warnings about
    /// whatever it had to guess.
    pub fn load(&self, file: &[u8], simulator: &mut Simulator) -> Result<Vec<String>, Error> {
        let mut notes = Notes::default();
        let stored = self
            .decode(file, &mut notes)
            .and_then(|array| self.store(&self.fit(array, &mut notes)?, simulator));
        let Err(why) = stored else {
            return Ok(notes.warnings);
        };
        let why = [vec![why], notes.warnings, notes.hints].concat().join("; ");
        let (path, variable) = (self.path().display(), self.describe());
        Err(Error(format!("cannot load {path} into {variable}: {why}")))
    }

    /// The variable's present contents as a file.
    pub fn dump(&self, simulator: &Simulator) -> Result<Dump, Error> {
        let mut bytes = Vec::new();
        let warning = self.dump_in_pieces(simulator, |piece| {
            bytes.extend_from_slice(piece);
            Ok::<_, Error>(())
        })?;
        Ok(Dump { bytes, warning })
    }

    /// The same without holding the whole file: `write` gets its pieces in order. Gives the warning.
    pub fn dump_in_pieces<E: From<Error>>(
        &self,
        simulator: &Simulator,
        mut write: impl FnMut(&[u8]) -> Result<(), E>,
    ) -> Result<Option<String>, E> {
        let failure = |why: String| {
            let (path, variable) = (self.path().display(), self.describe());
            Error(format!("cannot dump {variable} to {path}: {why}"))
        };
        let array = self.fetch(simulator).map_err(failure)?;
        match self.format {
            Format::Picture(format) => {
                let dump = picture::encode(&array, format).map_err(failure)?;
                return write(&dump.bytes).map(|()| dump.warning);
            }
            Format::Npy => {
                write(&npy::header(&array).map_err(failure)?)?;
                write(&array.bytes)?;
            }
            Format::Table(delimiter) => table::encode(&array, delimiter, write)?,
            Format::Sound => {
                write(&sound::encode(&array, self.request.sample_rate).map_err(failure)?)?
            }
            Format::Raw => write(&array.bytes)?,
        }
        Ok(None)
    }

    /// Fails if a dump would, without the cost of one for a large variable.
    pub fn check(&self, simulator: &Simulator) -> Result<(), Error> {
        let mut sample = self.clone();
        if let (Some([outermost, ..]), Some(bytes)) =
            (sample.shape.as_deref_mut(), &mut sample.bytes)
        {
            *bytes /= std::mem::replace(outermost, 1).max(1);
        }
        sample
            .dump(simulator)
            .or_else(|_| self.dump(simulator))
            .map(drop)
    }

    fn describe(&self) -> String {
        let name = &self.request.symbol;
        match (&self.shape, self.element, self.bytes) {
            (Some(shape), Some(element), _) => format!("{name} ({element}{})", shape_text(shape)),
            (.., Some(bytes)) => format!("{name} ({bytes} bytes)"),
            _ => name.clone(),
        }
    }

    fn decode<'a>(&self, file: &'a [u8], notes: &mut Notes) -> Result<Array<'a>, String> {
        let shape = self.shape.as_deref();
        match self.format {
            Format::Picture(_) => picture::decode(file, shape, self.element, notes),
            Format::Npy => npy::decode(file),
            Format::Table(_) => table::decode(file, self.element, notes),
            Format::Sound => sound::decode(file, shape, self.element, notes),
            Format::Raw => Ok(Array::of_bytes(file.into())),
        }
    }

    /// The bytes that `array` becomes in the variable.
    fn fit<'a>(&self, array: Array<'a>, notes: &mut Notes) -> Result<Cow<'a, [u8]>, String> {
        let mismatch = format!(
            "the file holds {}{}",
            array.element,
            shape_text(&array.shape)
        );
        if self.format == Format::Raw {
            return match self.bytes.is_none_or(|bytes| bytes == array.bytes.len()) {
                true => Ok(array.bytes),
                false => Err(format!(
                    "the file has {} bytes, not {}; its extension names no format, so it is read as raw bytes",
                    array.bytes.len(),
                    self.bytes.unwrap_or(0)
                )),
            };
        }
        let guessed = || match self.bytes {
            Some(bytes) if bytes != array.bytes.len() => {
                array.element.filling(bytes, array.count())
            }
            _ => Some(array.element),
        };
        let element = self.element.or_else(guessed).ok_or(&mismatch)?;
        if self
            .shape
            .as_ref()
            .is_some_and(|shape| !array.matches(shape))
        {
            notes.hints.extend(self.advice_for_shorter(&array));
            return Err(mismatch);
        }
        array
            .convert(element)
            .map_err(|why| format!("{mismatch}, and {why}"))
    }

    /// A recording or a column of numbers seldom has just the variable's length.
    fn advice_for_shorter(&self, array: &Array) -> Option<String> {
        let (&[length], count) = (self.shape.as_deref()?, array.count()) else {
            return None;
        };
        let name = &self.request.symbol;
        (1..length)
            .contains(&count)
            .then(|| format!("{name}:{count}=FILE fills only the start"))
    }

    fn store(&self, bytes: &[u8], simulator: &mut Simulator) -> Result<(), String> {
        match self.place {
            Place::Main(address)
            | Place::Local {
                image: Some(address),
                ..
            } => {
                simulator
                    .main_mut(address, bytes.len())
                    .ok_or(PAST_THE_END)?
                    .copy_from_slice(bytes);
            }
            Place::Local { line, image: None } => {
                for (line, row) in (line..).zip(bytes.chunks(2 * simulator.cells())) {
                    let cells = simulator.line_mut(line).ok_or(PAST_THE_END)?.iter_mut();
                    cells
                        .zip(row.as_chunks().0)
                        .for_each(|(cell, pair)| *cell = u16::from_le_bytes(*pair));
                }
            }
        }
        Ok(())
    }

    fn fetch<'a>(&self, simulator: &'a Simulator) -> Result<Array<'a>, String> {
        let name = &self.request.symbol;
        let unknown = || format!("its shape is unknown; give one, as in {name}:128x64:u8=FILE");
        let size = self.bytes.ok_or_else(unknown)?;
        let bytes = match self.place {
            Place::Main(address) => simulator.main(address, size).map(Cow::from),
            Place::Local { line, .. } => {
                let lines = (line..).map_while(|line| simulator.line(line));
                let bytes: Vec<u8> = lines
                    .flatten()
                    .flat_map(|cell| cell.to_le_bytes())
                    .take(size)
                    .collect();
                (bytes.len() == size).then_some(bytes.into())
            }
        };
        let bytes = bytes.ok_or(PAST_THE_END)?;
        match (self.shape.clone(), self.element) {
            _ if self.format == Format::Raw => Ok(Array::of_bytes(bytes)),
            (Some(shape), Some(element)) => Ok(Array {
                shape,
                element,
                bytes,
            }),
            _ => Err(unknown()),
        }
    }
}
