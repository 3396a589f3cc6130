//! The host files that a program may reach: those inside the folders that the user granted.
//!
//! A path means what it would to the simulator's own process. Every operation then goes through the
//! granted folder's capability, which no link or `..` can leave.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use cap_std::fs::{Dir, File, OpenOptions};

/// Descriptors below this are the console's.
const FIRST_DESCRIPTOR: usize = 3;
const MOST_OPEN_FILES: usize = 256;

// Linux's flags for `openat`.
const ACCESS_MODE: u32 = 3;
const READ_ONLY: u32 = 0;
const WRITE_ONLY: u32 = 1;
const CREATE: u32 = 0o100;
const EXCLUSIVE: u32 = 0o200;
const TRUNCATE: u32 = 0o1000;
const APPEND: u32 = 0o2000;

pub(super) enum FileError {
    /// The path lies outside every granted folder.
    Refused(PathBuf),
    BadDescriptor,
    TooManyFiles,
    Host(io::Error),
}

impl From<io::Error> for FileError {
    fn from(error: io::Error) -> Self {
        Self::Host(error)
    }
}

pub(super) struct Files {
    folders: Vec<(PathBuf, Dir)>,
    open: Vec<Option<File>>,
}

impl Files {
    pub fn new(folders: &[PathBuf]) -> io::Result<Self> {
        let grant = |folder: &PathBuf| {
            let dir = Dir::open_ambient_dir(folder, cap_std::ambient_authority());
            dir.and_then(|dir| Ok((folder.canonicalize()?, dir)))
                .map_err(|error| {
                    let message = format!("cannot open the folder {}: {error}", folder.display());
                    io::Error::new(error.kind(), message)
                })
        };
        let mut folders = folders.iter().map(grant).collect::<io::Result<Vec<_>>>()?;
        // The outermost folder allows the most links.
        folders.sort_by_key(|(path, _)| path.components().count());
        Ok(Self {
            folders,
            open: Vec::new(),
        })
    }

    /// The granted folder that holds `path`, and the path from there.
    fn locate(&self, path: &Path) -> Result<(&Dir, PathBuf), FileError> {
        let absolute = std::path::absolute(path)?;
        let resolved = absolute.ancestors().skip(1).find_map(|parent| {
            let rest = absolute.strip_prefix(parent).ok()?;
            Some(parent.canonicalize().ok()?.join(rest))
        });
        let inside = resolved.and_then(|resolved| {
            self.folders.iter().find_map(|(folder, dir)| {
                Some((
                    dir,
                    Path::new(".").join(resolved.strip_prefix(folder).ok()?),
                ))
            })
        });
        inside.ok_or_else(|| FileError::Refused(path.to_owned()))
    }

    pub fn open(&mut self, path: &Path, flags: u32) -> Result<usize, FileError> {
        let slot = self.open.iter().position(Option::is_none);
        let slot = slot.unwrap_or(self.open.len());
        if slot == MOST_OPEN_FILES {
            return Err(FileError::TooManyFiles);
        }
        let (dir, inner) = self.locate(path)?;
        let file = open_in(dir, &inner, flags).map_err(|error| escape_or_host(error, path))?;
        self.open
            .resize_with(self.open.len().max(slot + 1), || None);
        self.open[slot] = Some(file);
        Ok(slot + FIRST_DESCRIPTOR)
    }

    fn slot(&mut self, descriptor: u32) -> Option<&mut Option<File>> {
        self.open
            .get_mut((descriptor as usize).checked_sub(FIRST_DESCRIPTOR)?)
    }

    pub fn file(&mut self, descriptor: u32) -> Result<&mut File, FileError> {
        let file = self.slot(descriptor).and_then(Option::as_mut);
        file.ok_or(FileError::BadDescriptor)
    }

    pub fn close(&mut self, descriptor: u32) -> Result<(), FileError> {
        let file = self.slot(descriptor).and_then(Option::take);
        file.map(drop).ok_or(FileError::BadDescriptor)
    }

    pub fn remove(&self, path: &Path, folder: bool) -> Result<(), FileError> {
        let (dir, inner) = self.locate(path)?;
        let removed = if folder {
            dir.remove_dir(inner)
        } else {
            dir.remove_file(inner)
        };
        removed.map_err(|error| escape_or_host(error, path))
    }

    pub fn rename(&self, from: &Path, to: &Path) -> Result<(), FileError> {
        let ((source, old), (target, new)) = (self.locate(from)?, self.locate(to)?);
        let renamed = source.rename(old, target, new);
        renamed.map_err(|error| escape_or_host(error, to))
    }
}

/// Linux takes any flags together. `OpenOptions` creates only what it writes, and never truncates
/// what it appends to, so those take an opening of their own first.
fn open_in(dir: &Dir, path: &Path, flags: u32) -> io::Result<File> {
    let has = |flag: u32| flags & flag != 0;
    let writes = flags & ACCESS_MODE != READ_ONLY;
    let is_made_apart = !writes && has(CREATE) || has(TRUNCATE) && (!writes || has(APPEND));
    let mut options = OpenOptions::new();
    options
        .write(true)
        .create(has(CREATE))
        .create_new(has(CREATE) && has(EXCLUSIVE))
        .truncate(has(TRUNCATE));
    if is_made_apart {
        dir.open_with(path, &options)?;
        options = OpenOptions::new();
    }
    options
        .read(flags & ACCESS_MODE != WRITE_ONLY)
        .write(writes)
        .append(writes && has(APPEND));
    dir.open_with(path, &options)
}

/// `cap-std` reports an escape as a denial that did not come from the operating system.
fn escape_or_host(error: io::Error, path: &Path) -> FileError {
    if error.kind() == ErrorKind::PermissionDenied && error.raw_os_error().is_none() {
        FileError::Refused(path.to_owned())
    } else {
        FileError::Host(error)
    }
}
