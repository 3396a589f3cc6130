//! Host calls. Numbers, arguments and results are those of Linux on 32-bit RISC-V: a negative result
//! is minus an error number.

use std::io::{ErrorKind, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::files::{FileError, Files};
use super::{Answer, Host, NeedsInput, Stream};
use crate::state::memory::Memory;

const UNLINKAT: u32 = 35;
const OPENAT: u32 = 56;
const CLOSE: u32 = 57;
const LLSEEK: u32 = 62;
const READ: u32 = 63;
const WRITE: u32 = 64;
const EXIT: u32 = 93;
const EXIT_GROUP: u32 = 94;
const BRK: u32 = 214;
const RENAMEAT2: u32 = 276;
const CLOCK_GETTIME64: u32 = 403;
/// Ours: copies the NUL-terminated arguments to a buffer and returns the size they need.
const ARGUMENTS: u32 = 1024;

const ENOENT: i32 = 2;
const EIO: i32 = 5;
const EBADF: i32 = 9;
const EACCES: i32 = 13;
const EFAULT: i32 = 14;
const EEXIST: i32 = 17;
const ENOTDIR: i32 = 20;
const EISDIR: i32 = 21;
const EINVAL: i32 = 22;
const EMFILE: i32 = 24;
const ENOSPC: i32 = 28;
const ESPIPE: i32 = 29;
const ENAMETOOLONG: i32 = 36;
const ENOSYS: i32 = 38;
const ENOTEMPTY: i32 = 39;

const AT_REMOVEDIR: u32 = 0x200;
const CLOCK_REALTIME: u32 = 0;
const LONGEST_PATH: usize = 4096;
/// Clocks other than the calendar count simulated time, at 100 MHz.
const NANOSECONDS_PER_CYCLE: u64 = 10;

pub(crate) enum Outcome {
    /// The call's result, and the bytes of main memory that it filled.
    Returned(i32, Range<u32>),
    Exited(i32),
}

/// Why a call has no ordinary result.
enum Failure {
    Errno(i32),
    NeedsInput,
}

impl From<NeedsInput> for Failure {
    fn from(_: NeedsInput) -> Self {
        Self::NeedsInput
    }
}

impl Host {
    /// Serves the request `[number, arguments..]`, made in `cycle`.
    pub fn call(
        &mut self,
        request: [u32; 7],
        memory: &mut Memory,
        cycle: u64,
    ) -> Result<Outcome, NeedsInput> {
        if let [EXIT | EXIT_GROUP, status, ..] = request {
            return Ok(Outcome::Exited(status as i32));
        }
        let (result, filled) = match self.serve(request, memory, cycle) {
            Ok((answer, _)) if answer.bytes.is_empty() => (answer.result, 0..0),
            Ok((Answer { result, bytes }, buffer)) => match memory.bytes_mut(buffer, bytes.len()) {
                Some(target) => {
                    target.copy_from_slice(&bytes);
                    (result, buffer..buffer.saturating_add(bytes.len() as u32))
                }
                None => (-EFAULT, 0..0),
            },
            Err(Failure::Errno(errno)) => (-errno, 0..0),
            Err(Failure::NeedsInput) => return Err(NeedsInput),
        };
        Ok(Outcome::Returned(result, filled))
    }

    /// The answer to a request, and the address at which its bytes belong.
    fn serve(
        &mut self,
        [number, a, b, c, d, e, _]: [u32; 7],
        memory: &Memory,
        cycle: u64,
    ) -> Result<(Answer, u32), Failure> {
        let buffer = || memory.bytes(b, c as usize).ok_or(Failure::Errno(EFAULT));
        Ok(match number {
            READ => (self.read(a, buffer()?.len())?, b),
            WRITE => (self.write(a, buffer()?)?, 0),
            OPENAT => {
                let path = path_at(memory, b)?;
                let open = |files: &mut Files| Ok(result(files.open(&path, c)?));
                (self.with_files(open)?, 0)
            }
            CLOSE if a <= 2 => (result(0), 0),
            CLOSE => (self.change_files(|files| files.close(a))?, 0),
            LLSEEK => (self.seek(a, u64::from(b) << 32 | u64::from(c), e)?, d),
            UNLINKAT => {
                let (path, folder) = (path_at(memory, b)?, c & AT_REMOVEDIR != 0);
                (self.change_files(|files| files.remove(&path, folder))?, 0)
            }
            RENAMEAT2 => {
                let (from, to) = (path_at(memory, b)?, path_at(memory, d)?);
                (self.change_files(|files| files.rename(&from, &to))?, 0)
            }
            BRK => {
                if (self.heap.start..=self.heap.end).contains(&a) {
                    self.state.heap_end = a;
                }
                (result(self.state.heap_end as usize), 0)
            }
            CLOCK_GETTIME64 => (self.clock(a, cycle)?, b),
            ARGUMENTS => (self.packed_arguments(b as usize), a),
            _ => return Err(Failure::Errno(ENOSYS)),
        })
    }

    fn read(&mut self, descriptor: u32, length: usize) -> Result<Answer, Failure> {
        if length == 0 {
            return Ok(result(0));
        }
        if descriptor == 0 {
            let input = self.input()?;
            return Ok(counted(input.drain(..length.min(input.len())).collect()));
        }
        self.with_files(|files| {
            let mut bytes = Vec::new();
            let file = files.file(descriptor)?;
            file.take(length as u64).read_to_end(&mut bytes)?;
            Ok(counted(bytes))
        })
    }

    fn write(&mut self, descriptor: u32, bytes: &[u8]) -> Result<Answer, Failure> {
        match descriptor {
            1 => self.print(Stream::Output, bytes),
            2 => self.print(Stream::Error, bytes),
            _ => return self.with_files(|files| Ok(result(files.file(descriptor)?.write(bytes)?))),
        }
        Ok(result(bytes.len()))
    }

    fn seek(&mut self, descriptor: u32, offset: u64, whence: u32) -> Result<Answer, Failure> {
        let from = match whence {
            _ if descriptor <= 2 => return Err(Failure::Errno(ESPIPE)),
            0 => SeekFrom::Start(offset),
            1 => SeekFrom::Current(offset as i64),
            2 => SeekFrom::End(offset as i64),
            _ => return Err(Failure::Errno(EINVAL)),
        };
        self.with_files(|files| {
            let bytes = files.file(descriptor)?.seek(from)?.to_le_bytes().into();
            Ok(Answer { result: 0, bytes })
        })
    }

    fn clock(&mut self, clock: u32, cycle: u64) -> Result<Answer, NeedsInput> {
        let timespec = |time: Duration| Answer {
            result: 0,
            bytes: [time.as_secs(), time.subsec_nanos().into()]
                .map(u64::to_le_bytes)
                .concat(),
        };
        if clock == CLOCK_REALTIME {
            let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
            return self.answer(|_| Ok(timespec(now)));
        }
        let nanoseconds = cycle.saturating_mul(NANOSECONDS_PER_CYCLE);
        Ok(timespec(Duration::from_nanos(nanoseconds)))
    }

    fn packed_arguments(&self, room: usize) -> Answer {
        let terminated = |argument: &Vec<u8>| [argument, &[0][..]].concat();
        let mut answer = counted(self.arguments.iter().flat_map(terminated).collect());
        answer.bytes.truncate(room);
        answer
    }

    fn change_files(
        &mut self,
        change: impl FnOnce(&mut Files) -> Result<(), FileError>,
    ) -> Result<Answer, Failure> {
        self.with_files(|files| change(files).map(|()| result(0)))
    }

    /// Runs a file operation, unless the journal already knows how it went.
    fn with_files(
        &mut self,
        operation: impl FnOnce(&mut Files) -> Result<Answer, FileError>,
    ) -> Result<Answer, Failure> {
        Ok(self.answer(|host| {
            Ok(operation(&mut host.files).unwrap_or_else(|error| {
                if let FileError::Refused(path) = &error {
                    host.console.notice(&refusal(path));
                }
                Answer {
                    result: -errno(&error),
                    bytes: Vec::new(),
                }
            }))
        })?)
    }
}

fn result(value: usize) -> Answer {
    Answer {
        result: value as i32,
        bytes: Vec::new(),
    }
}

fn counted(bytes: Vec<u8>) -> Answer {
    Answer {
        result: bytes.len() as i32,
        bytes,
    }
}

fn path_at(memory: &Memory, address: u32) -> Result<PathBuf, Failure> {
    let room = memory.end().saturating_sub(address as usize);
    let bytes = memory.bytes(address, room.min(LONGEST_PATH));
    let bytes = bytes.ok_or(Failure::Errno(EFAULT))?;
    match bytes.iter().position(|&byte| byte == 0) {
        None => Err(Failure::Errno(ENAMETOOLONG)),
        Some(0) => Err(Failure::Errno(ENOENT)),
        Some(length) => str::from_utf8(&bytes[..length])
            .map(PathBuf::from)
            .map_err(|_| Failure::Errno(EINVAL)),
    }
}

fn refusal(path: &Path) -> String {
    let target = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let folder = target.parent().filter(|parent| parent != &Path::new(""));
    let folder = folder.unwrap_or(Path::new("."));
    format!("the program may not reach {path:?}; allow it with --dir {folder:?}")
}

fn errno(error: &FileError) -> i32 {
    match error {
        FileError::Refused(_) => EACCES,
        FileError::BadDescriptor => EBADF,
        FileError::TooManyFiles => EMFILE,
        FileError::Host(error) => match error.kind() {
            ErrorKind::NotFound => ENOENT,
            ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem => EACCES,
            ErrorKind::AlreadyExists => EEXIST,
            ErrorKind::NotADirectory => ENOTDIR,
            ErrorKind::IsADirectory => EISDIR,
            ErrorKind::InvalidInput => EINVAL,
            ErrorKind::InvalidFilename => ENAMETOOLONG,
            ErrorKind::StorageFull => ENOSPC,
            ErrorKind::NotSeekable => ESPIPE,
            ErrorKind::DirectoryNotEmpty => ENOTEMPTY,
            // Reading what is open for writing, or the reverse, has no kind of its own.
            _ if cfg!(unix) && error.raw_os_error() == Some(EBADF) => EBADF,
            _ => EIO,
        },
    }
}
