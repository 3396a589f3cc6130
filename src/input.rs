//! Reading the files that a command is given.

use crate::Failure;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

const MAX_BYTES: u64 = 600 << 20;

/// The whole file, or standard input for `-`.
pub fn read(path: &Path) -> Result<Vec<u8>, Failure> {
    let read = || {
        let mut bytes = Vec::new();
        if path == "-" {
            io::stdin().take(MAX_BYTES + 1).read_to_end(&mut bytes)?;
            return Ok(bytes);
        }
        let file = File::open(path)?;
        let size = file.metadata()?.len();
        if size > MAX_BYTES {
            return Err(too_large());
        }
        bytes.reserve_exact(size as usize + 1);
        file.take(MAX_BYTES + 1).read_to_end(&mut bytes)?;
        Ok(bytes)
    };
    let bytes = read().and_then(|bytes| {
        if bytes.len() as u64 > MAX_BYTES {
            Err(too_large())
        } else {
            Ok(bytes)
        }
    });
    bytes.map_err(|cause| Failure::new(format_args!("cannot read {}: {cause}", path.display())))
}

fn too_large() -> io::Error {
    io::Error::other(format!("it is larger than {} MiB", MAX_BYTES >> 20))
}
