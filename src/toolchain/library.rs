//! Compiles the parts of libconnex that a link needs.

use super::{Settings, Toolchain};
use crate::Failure;
use connex_asm::{Linker, Object, Role};
use connex_ir::Module;
use connex_library::{FOLDER, File};
use rayon::prelude::*;

fn name(file: &File) -> String {
    format!("{FOLDER}{}", file.path)
}

fn settings() -> Settings {
    let language = connex_frontend::Options {
        embedded_source: true,
        builtins: false,
        strict_aliasing: false,
        ..Default::default()
    };
    Settings {
        language,
        vectorize: false,
        probes: false,
        parallelize: false,
        ..Settings::default()
    }
}

impl Toolchain<'_> {
    pub(super) fn add_library(&self, linker: &mut Linker, startup: bool) -> Result<(), Failure> {
        let port = &self.machine.target.port;
        let library = self
            .library()
            .ok_or_else(|| Failure::new(format_args!("libconnex has no port named `{port}`")))?;
        let mut loaded = vec![library.startup()];
        if startup {
            linker.add(
                &name(library.startup()),
                self.library_object(library.startup())?,
                Role::Startup,
            );
        }
        loop {
            let known = loaded.len();
            for file in linker
                .missing()
                .iter()
                .filter_map(|symbol| library.provider(symbol))
            {
                if !loaded.iter().any(|each| each.path == file.path) {
                    loaded.push(file);
                }
            }
            if loaded.len() == known {
                return Ok(());
            }
            let objects: Vec<_> = loaded[known..]
                .par_iter()
                .map(|file| self.library_object(file))
                .collect();
            for (file, object) in loaded[known..].iter().zip(objects) {
                linker.add(&name(file), object?, Role::Library);
            }
        }
    }

    pub(super) fn library_module(&self, file: &File) -> Result<Module, Failure> {
        let parsed = self.parse(&name(file), file.text.as_bytes(), &settings())?;
        parsed
            .output
            .ok_or_else(|| Failure::rendered(parsed.messages))
    }

    fn library_object(&self, file: &File) -> Result<Object, Failure> {
        if file.is_assembly() {
            let options = connex_asm::Options {
                debug: true,
                ..Default::default()
            };
            return Ok(self
                .assemble(&name(file), file.text.as_bytes(), &options)?
                .object);
        }
        self.assemble_unit(&self.translate(
            self.library_module(file)?,
            &settings(),
            &mut String::new(),
        )?)
    }
}
