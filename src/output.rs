//! Writing results. A file appears whole or not at all, and never in place of an input.

use crate::Failure;
use std::collections::HashSet;
use std::fs;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use tempfile::TempPath;

/// Replaces the file at `path`; `-` is standard output.
pub fn write(path: &Path, bytes: &[u8]) -> Result<(), Failure> {
    write_with_mode(path, bytes, 0o666)
}

/// The same, for a file that may be run.
pub fn write_executable(path: &Path, bytes: &[u8]) -> Result<(), Failure> {
    write_with_mode(path, bytes, 0o777)
}

fn write_with_mode(path: &Path, bytes: &[u8], mode: u32) -> Result<(), Failure> {
    let mut stream = Stream::with_mode(path, mode)?;
    stream.write(bytes)?;
    stream.finish()
}

/// An output that is written piece by piece. The file appears only at [`Stream::finish`].
pub struct Stream {
    name: PathBuf,
    writer: BufWriter<Box<dyn Write>>,
    /// The temporary file, and what it is to become.
    renaming: Option<(TempPath, PathBuf)>,
}

impl Stream {
    pub fn create(path: &Path) -> Result<Self, Failure> {
        Self::with_mode(path, 0o666)
    }

    fn with_mode(path: &Path, mode: u32) -> Result<Self, Failure> {
        let open = || -> io::Result<(Box<dyn Write>, _)> {
            if path == "-" {
                return Ok((Box::new(io::stdout()), None));
            } else if fs::metadata(path).is_ok_and(|found| !found.is_file()) {
                // Devices and pipes cannot be renamed over.
                return Ok((Box::new(fs::File::create(path)?), None));
            }
            let path = resolve(path)?;
            let mut builder = tempfile::Builder::new();
            #[cfg(unix)]
            builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(mode));
            #[cfg(not(unix))]
            let _ = mode;
            // The temporary file's name would only confuse the message.
            let plain = |cause: io::Error| io::Error::from(cause.kind());
            let (file, temporary) = builder
                .tempfile_in(path.parent().unwrap_or(&path))
                .map_err(plain)?
                .into_parts();
            Ok((Box::new(file), Some((temporary, path))))
        };
        let (writer, renaming) = open().map_err(|cause| failure(path, cause))?;
        Ok(Self {
            name: path.into(),
            writer: BufWriter::with_capacity(1 << 16, writer),
            renaming,
        })
    }

    pub fn write(&mut self, bytes: &[u8]) -> Result<(), Failure> {
        self.writer
            .write_all(bytes)
            .map_err(|cause| failure(&self.name, cause))
    }

    pub fn finish(mut self) -> Result<(), Failure> {
        let rename = |(temporary, path): (TempPath, PathBuf)| {
            temporary.persist(path).map_err(|cause| cause.error)
        };
        self.writer
            .flush()
            .and_then(|()| self.renaming.map_or(Ok(()), rename))
            .map_err(|cause| failure(&self.name, cause))
    }
}

/// If a pipe's reader has gone, the command ends quietly.
fn failure(path: &Path, cause: io::Error) -> Failure {
    match cause.kind() {
        io::ErrorKind::BrokenPipe => Failure::rendered("").with_status(0),
        _ if path == "-" => Failure::new(format_args!("cannot write to standard output: {cause}")),
        _ => Failure::new(format_args!("cannot write {}: {cause}", path.display())),
    }
}

/// The one name of a file that may not exist yet.
fn resolve(path: &Path) -> io::Result<PathBuf> {
    fs::canonicalize(path).or_else(|cause| {
        let folder = path
            .parent()
            .filter(|folder| *folder != "")
            .unwrap_or(Path::new("."));
        Ok(fs::canonicalize(folder)?.join(path.file_name().ok_or(cause)?))
    })
}

/// Refuses outputs that would replace an input, or each other, under whatever name.
pub fn check_distinct(
    outputs: impl IntoIterator<Item = impl AsRef<Path>>,
    inputs: impl IntoIterator<Item = impl AsRef<Path>>,
) -> Result<(), Failure> {
    let identify = |path: &Path| {
        resolve(path)
            .ok()
            .filter(|found| path != "-" && (found.is_file() || !found.exists()))
    };
    let inputs: HashSet<PathBuf> = inputs
        .into_iter()
        .filter_map(|path| identify(path.as_ref()))
        .collect();
    let mut written = HashSet::new();
    for output in outputs {
        let Some(found) = identify(output.as_ref()) else {
            continue;
        };
        if inputs.contains(&found) {
            return Err(Failure::in_file(
                output,
                "this output is also an input; choose another name",
            ));
        } else if !written.insert(found) {
            return Err(Failure::in_file(output, "two outputs have this name"));
        }
    }
    Ok(())
}

/// Writes to standard output.
pub fn print(bytes: impl AsRef<[u8]>) -> Result<(), Failure> {
    write(Path::new("-"), bytes.as_ref())
}

/// Says something on standard error that does not stop the command.
pub fn warn(text: impl std::fmt::Display) {
    Failure::rendered(format_args!("warning: {text}")).report();
}

/// Writes to standard error, where a failure has nowhere to be reported.
pub fn eprint(text: &str) {
    let _ = io::stderr().write_all(text.as_bytes());
}
