//! From sources to an executable.
//!
//! `compile.rs` is the compiler's pipeline. `library.rs` compiles, for the machine at hand, the
//! parts of libconnex that a program reaches.
//!
//! ```
//! use connex::toolchain::{Settings, Toolchain};
//!
//! let machine = connex_md::load("connex", &[]).unwrap();
//! let toolchain = Toolchain::new(&machine);
//! let program = toolchain.build("answer.c", b"int main(void) { return 42; }", &Settings::default());
//! assert!(program.unwrap().symbol("main").is_some());
//! ```

mod compile;
mod convention;
mod formats;
mod generated;
mod language;
mod library;
mod settings;
mod source;
mod watch;

pub use compile::Compiled;
pub use settings::Settings;
pub use source::{Contents, Language, Source};
pub use watch::Watch;

use crate::Failure;
use connex_asm::{Assembled, Executable, Linker, Object, Role, Unit};
use connex_codegen::Backend;
use connex_isa::Machine;
use connex_library::Library;
use connex_optimize::Target;
use std::sync::OnceLock;

/// What is linked beside a program's own objects.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Runtime {
    /// Start-up code and libconnex.
    Whole,
    Library,
    None,
}

/// The compiler, assembler and linker for one machine. Threads can share it.
pub struct Toolchain<'a> {
    machine: &'a Machine,
    /// The code generator, and what it tells the optimizer. Built when C is first met.
    backend: OnceLock<Result<(Backend<'a>, Target), String>>,
    /// Times, prints and verifies the passes.
    pub watch: Watch,
}

impl<'a> Toolchain<'a> {
    pub fn new(machine: &'a Machine) -> Self {
        Self {
            machine,
            backend: OnceLock::new(),
            watch: Watch::default(),
        }
    }

    pub fn machine(&self) -> &'a Machine {
        self.machine
    }

    fn backend(&self) -> Result<&(Backend<'a>, Target), Failure> {
        let build = || {
            let backend = Backend::new(self.machine).map_err(|cause| cause.to_string())?;
            let target = backend.target();
            Ok((backend, target))
        };
        self.backend
            .get_or_init(|| self.watch.time("generate the selector", build))
            .as_ref()
            .map_err(Failure::new)
    }

    fn library(&self) -> Option<Library> {
        Library::for_port(&self.machine.target.port)
    }

    /// Assembles the contents of the file called `name`.
    pub fn assemble(
        &self,
        name: &str,
        source: &[u8],
        options: &connex_asm::Options,
    ) -> Result<Assembled, Failure> {
        let text = connex_asm::decode_text(source);
        self.watch
            .time("assemble", || {
                connex_asm::assemble(self.machine, name, &text, options)
            })
            .map_err(Failure::rendered)
    }

    /// Assembles what the compiler made.
    pub fn assemble_unit(&self, unit: &Unit) -> Result<Object, Failure> {
        self.watch
            .time("assemble", || unit.assemble(self.machine))
            .map_err(Failure::rendered)
    }

    /// Finishes a link that has been given the program's own objects.
    pub fn link(&self, linker: &mut Linker, runtime: Runtime) -> Result<Executable, Failure> {
        if runtime == Runtime::Whole && !linker.defines("main") {
            return Err(Failure::new(
                "the program has no `main`; -c compiles without linking",
            ));
        }
        formats::respect_replacements(linker);
        if runtime != Runtime::None {
            self.add_library(linker, runtime == Runtime::Whole)?;
        }
        self.watch
            .time("link", || linker.link())
            .map_err(Failure::rendered)
    }

    /// Compiles and links a program of one C file. Warnings are shown only along with errors.
    pub fn build(
        &self,
        name: &str,
        source: &[u8],
        settings: &Settings,
    ) -> Result<Executable, Failure> {
        let compiled = self.compile_object(name, source, settings)?;
        let object = compiled
            .output
            .ok_or_else(|| Failure::rendered(compiled.messages))?;
        let mut linker = Linker::new(self.machine);
        linker.add(name, object, Role::Program);
        self.link(&mut linker, Runtime::Whole)
    }
}
