//! From sources to an executable.
//!
//! `compile` is the compiler's pipeline, and `link` joins objects with the parts of libconnex that
//! they reach, which `library` compiles for the machine at hand.

mod link;
mod source;

pub use link::Startup;
pub use source::{Contents, Language, Source};

use crate::Failure;
use connex_asm::Assembled;
use connex_isa::Machine;

/// The compiler, assembler and linker for one machine. It can be shared among threads.
pub struct Toolchain<'a> {
    machine: &'a Machine,
}

impl<'a> Toolchain<'a> {
    pub fn new(machine: &'a Machine) -> Self {
        Self { machine }
    }

    /// Assembles the contents of the file called `name`.
    pub fn assemble(
        &self,
        name: &str,
        source: &[u8],
        options: &connex_asm::Options,
    ) -> Result<Assembled, Failure> {
        connex_asm::assemble(
            self.machine,
            name,
            &connex_asm::decode_text(source),
            options,
        )
        .map_err(Failure::rendered)
    }
}
