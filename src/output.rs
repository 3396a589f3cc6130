//! Writing results. A file appears whole or not at all, and never in place of an input.

use crate::Failure;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

/// Replaces the file at `path`; `-` is standard output.
pub fn write(path: &Path, bytes: &[u8]) -> Result<(), Failure> {
    write_with_mode(path, bytes, 0o666)
}

/// The same, for a file that may be run.
pub fn write_executable(path: &Path, bytes: &[u8]) -> Result<(), Failure> {
    write_with_mode(path, bytes, 0o777)
}

fn write_with_mode(path: &Path, bytes: &[u8], mode: u32) -> Result<(), Failure> {
    if path == "-" {
        return print(bytes);
    }
    replace(path, bytes, mode)
        .map_err(|cause| Failure::new(format_args!("cannot write {}: {cause}", path.display())))
}

fn replace(path: &Path, bytes: &[u8], mode: u32) -> io::Result<()> {
    // Devices and pipes cannot be renamed over.
    if fs::metadata(path).is_ok_and(|found| !found.is_file()) {
        return fs::write(path, bytes);
    }
    let path = resolve(path)?;
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(mode));
    #[cfg(not(unix))]
    let _ = mode;
    // The temporary file's name would only confuse the message.
    let plain = |cause: io::Error| io::Error::from(cause.kind());
    let mut file = builder
        .tempfile_in(path.parent().unwrap_or(&path))
        .map_err(plain)?;
    file.as_file_mut().write_all(bytes)?;
    file.persist(&path)
        .map(drop)
        .map_err(|failure| failure.error)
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
    let inputs: Vec<PathBuf> = inputs
        .into_iter()
        .filter_map(|path| identify(path.as_ref()))
        .collect();
    let mut written = std::collections::HashSet::new();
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

/// Writes to standard output. If the reader has gone, the command ends quietly.
pub fn print(bytes: impl AsRef<[u8]>) -> Result<(), Failure> {
    let mut out = io::stdout().lock();
    out.write_all(bytes.as_ref())
        .and_then(|()| out.flush())
        .map_err(|cause| match cause.kind() {
            io::ErrorKind::BrokenPipe => Failure::rendered("").with_status(0),
            _ => Failure::new(format_args!("cannot write to standard output: {cause}")),
        })
}

/// Writes to standard error, where a failure has nowhere to be reported.
pub fn eprint(text: &str) {
    let _ = io::stderr().write_all(text.as_bytes());
}
