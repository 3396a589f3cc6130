//! Compiles the parts of libconnex that a link needs.
//!
//! Parsing is cheap and the back end is not, so the names that the linker misses are first followed
//! through the library's IR, and only the functions reached are compiled, all at once. Code generation
//! adds calls of its own, to division or floating point, and those take a further round.

use super::{Settings, Toolchain, convention};
use crate::Failure;
use connex_asm::{Binding, Home, Linker, Object, Role};
use connex_ir::{Definition, Linkage, Module, Op, Symbol};
use connex_library::{FOLDER, File, Library};
use rayon::prelude::*;
use std::collections::BTreeSet;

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

/// A file of the library that the program reaches.
struct Part {
    file: &'static File,
    /// As the frontend left it; absent for assembly.
    whole: Option<Module>,
    /// Whether the linker has all that is wanted of it.
    is_linked: bool,
}

/// What is asked of the library.
#[derive(Default)]
struct Demand {
    names: BTreeSet<String>,
    /// Weak references, which keep a definition but bring in no file.
    weak: BTreeSet<String>,
    parts: Vec<Part>,
}

impl Demand {
    /// `module` with only what the wanted names reach.
    fn prune(&self, module: &Module, linker: &Linker) -> Module {
        let mut pruned = module.clone();
        for symbol in pruned.symbols.values_mut() {
            let wanted = self.names.contains(&symbol.name) || self.weak.contains(&symbol.name);
            if !wanted && matches!(symbol.linkage, Linkage::External | Linkage::Weak) {
                symbol.linkage = Linkage::Internal;
            }
        }
        connex_optimize::remove_unused(&mut pruned);
        let definitions = pruned.definitions();
        for (symbol, data) in module.symbols.iter() {
            // What the program replaces must not be inlined here.
            let yields = data.linkage == Linkage::External
                && definitions[symbol] != Definition::Elsewhere
                && linker.program_defines(&data.name);
            pruned.symbols[symbol].linkage = if yields { Linkage::Weak } else { data.linkage };
        }
        pruned
    }
}

/// The symbols that a module uses and leaves to others.
fn imports(module: &Module) -> impl Iterator<Item = &connex_ir::SymbolData> {
    let definitions = module.definitions();
    let in_code = module
        .functions
        .iter()
        .flat_map(|function| function.values.values());
    let in_code = in_code.filter_map(|inst| {
        if let Op::Address(symbol, _) = inst.op {
            Some(symbol)
        } else {
            None
        }
    });
    let in_data = module
        .data
        .iter()
        .flat_map(|data| &data.relocations)
        .map(|word| word.symbol);
    let is_outside = move |&symbol: &Symbol| definitions[symbol] == Definition::Elsewhere;
    in_code
        .chain(in_data)
        .filter(is_outside)
        .map(|symbol| &module.symbols[symbol])
}

impl Toolchain<'_> {
    pub(super) fn add_library(&self, linker: &mut Linker, startup: bool) -> Result<(), Failure> {
        let port = &self.machine.target.port;
        let library = self
            .library()
            .ok_or_else(|| Failure::new(format_args!("libconnex has no port named `{port}`")))?;
        if startup {
            convention::check(self.machine, library.startup())?;
            linker.add(
                &name(library.startup()),
                self.library_assembly(library.startup())?,
                Role::Startup,
            );
        }
        let mut demand = Demand::default();
        let symbols = linker.objects().flat_map(|object| &object.symbols);
        let weak = symbols
            .filter(|symbol| (symbol.binding, symbol.home) == (Binding::Weak, Home::Undefined));
        demand
            .weak
            .extend(weak.map(|symbol| symbol.name.to_string()));
        loop {
            let missing = linker
                .missing()
                .iter()
                .map(|name| name.to_string())
                .collect();
            self.follow(library, linker, &mut demand, missing)?;
            let compile = |part: &Part| match &part.whole {
                Some(module) => {
                    let needed = demand.prune(module, linker);
                    let generated = self.back_end(needed, &settings(), &mut String::new())?;
                    self.object_of(generated).map(|(object, _)| object)
                }
                None => self.library_assembly(part.file),
            };
            let stale = demand
                .parts
                .par_iter()
                .with_max_len(1)
                .filter(|part| !part.is_linked);
            let objects: Vec<_> = stale.map(|part| (name(part.file), compile(part))).collect();
            if objects.is_empty() {
                return Ok(());
            }
            for (name, object) in objects {
                linker.withdraw(&name);
                linker.add(&name, object?, Role::Library);
            }
            demand
                .parts
                .iter_mut()
                .for_each(|part| part.is_linked = true);
        }
    }

    /// Adds `names` to the demand, and all that their definitions use.
    fn follow(
        &self,
        library: Library,
        linker: &Linker,
        demand: &mut Demand,
        mut names: Vec<String>,
    ) -> Result<(), Failure> {
        while !names.is_empty() {
            names.retain(|name| !linker.defines(name) && demand.names.insert(name.clone()));
            let mut files: Vec<_> = names
                .drain(..)
                .filter_map(|name| library.provider(&name))
                .collect();
            files.retain(|file| file.path != library.startup().path);
            files.sort_by_key(|file| file.path);
            files.dedup_by_key(|file| file.path);
            let is_new = |file: &&&'static File| {
                !demand.parts.iter().any(|part| part.file.path == file.path)
            };
            let parse = |&file: &&'static File| {
                convention::check(self.machine, file)?;
                let whole = (!file.is_assembly())
                    .then(|| self.library_module(file))
                    .transpose()?;
                Ok(Part {
                    file,
                    whole,
                    is_linked: false,
                })
            };
            let new: Result<Vec<Part>, Failure> =
                files.par_iter().filter(is_new).map(parse).collect();
            demand.parts.extend(new?);
            for file in files {
                let part = demand
                    .parts
                    .iter()
                    .position(|part| part.file.path == file.path)
                    .expect("it has been parsed");
                demand.parts[part].is_linked = false;
                let Some(pruned) = demand.parts[part]
                    .whole
                    .as_ref()
                    .map(|whole| demand.prune(whole, linker))
                else {
                    continue;
                };
                for symbol in imports(&pruned) {
                    match symbol.linkage {
                        Linkage::Weak => demand.weak.extend([symbol.name.clone()]),
                        _ => names.push(symbol.name.clone()),
                    }
                }
            }
        }
        Ok(())
    }

    pub(super) fn library_module(&self, file: &File) -> Result<Module, Failure> {
        let parsed = self.parse(&name(file), file.text.as_bytes(), &settings())?;
        parsed
            .output
            .ok_or_else(|| Failure::rendered(parsed.messages))
    }

    fn library_assembly(&self, file: &File) -> Result<Object, Failure> {
        let options = connex_asm::Options {
            debug: true,
            ..Default::default()
        };
        Ok(self
            .assemble(&name(file), file.text.as_bytes(), &options)?
            .object)
    }
}
