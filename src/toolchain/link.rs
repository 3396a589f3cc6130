//! Linking a program with start-up code and libconnex.

use super::Toolchain;
use crate::Failure;
use connex_asm::{Executable, Linker};

/// Whether a program gets start-up code and libconnex.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Startup {
    Always,
    Never,
}

impl Toolchain<'_> {
    pub fn link(&self, linker: &mut Linker, _startup: Startup) -> Result<Executable, Failure> {
        linker.link().map_err(Failure::rendered)
    }
}
