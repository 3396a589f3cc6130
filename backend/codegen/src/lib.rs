//! Code generation: legalized IR comes in, and an assembler's [`Unit`] goes out.
//!
//! A [`Backend`] is made from a machine's description and knows no machine otherwise. Start reading
//! at `pipeline`, which lists the passes; `code` is the form that they work on, and `target` is what
//! they know of the machine. Functions are compiled in parallel, and the output does not depend on
//! the number of threads.

mod allocate;
mod code;
mod debug;
mod emit;
mod finish;
mod flow;
mod frame;
mod improve;
mod liveness;
mod pipeline;
mod select;
mod summary;
mod target;

use std::cmp::Reverse;
use std::fmt;
use std::time::Duration;

use connex_asm::{FunctionDebug, Label, Unit};
use connex_ir::{Linkage, Location, Module};
use connex_isa::{Machine, Mode};
use connex_optimize::Level;
use rayon::prelude::*;

use pipeline::Job;
use select::rules::Rules;
pub use summary::builtins;

/// Is told how long each pass took on each function, from several threads.
pub type Timer<'a> = &'a (dyn Fn(&str, Duration) + Sync);

#[derive(Clone, Copy, Default)]
pub struct Options<'a> {
    pub level: Level,
    /// Whether to record lines, frames and variables. The code is the same either way.
    pub debug: bool,
    pub timer: Option<Timer<'a>>,
}

pub struct Output {
    /// The heading, each function and the data, which together make one unit.
    pub parts: Vec<Unit>,
    /// Empty without [`Options::debug`].
    pub functions: Vec<FunctionDebug>,
}

/// Why there is no code for a program on this machine.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    pub location: Location,
    pub message: String,
}

impl Error {
    fn new(location: Location, message: impl Into<String>) -> Error {
        Error {
            location,
            message: message.into(),
        }
    }

    fn uncovered(location: Location, operation: &str, mode: Mode) -> Error {
        Error::new(
            location,
            format!(
                "the machine has no instruction or expansion for `{operation}:{}`",
                mode.name()
            ),
        )
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

/// A code generator for one machine.
pub struct Backend<'m> {
    target: target::Target<'m>,
    rules: Rules,
}

impl<'m> Backend<'m> {
    pub fn new(machine: &'m Machine) -> Result<Backend<'m>, Error> {
        let target = target::Target::new(machine)
            .map_err(|message| Error::new(Location::default(), message))?;
        Ok(Backend {
            rules: Rules::new(&target),
            target,
        })
    }

    /// Generates the code and the data of a module that `connex_optimize::late` has finished. The
    /// module's functions and the contents of its data are used up, so that their memory can be reused.
    pub fn generate(&self, module: &mut Module, options: &Options) -> Result<Output, Error> {
        let functions = std::mem::take(&mut module.functions);
        let contents = (module.data.iter_mut())
            .map(|data| std::mem::take(&mut data.bytes))
            .collect();
        let module = &*module;
        let labels = &module
            .symbols
            .values()
            .map(|symbol| Label::named(&symbol.name))
            .collect();
        let mut emitted: Vec<_> = (functions.into_iter().enumerate())
            .filter(|(_, it)| module.symbols[it.symbol].linkage != Linkage::InlineOnly)
            .collect();
        // The longest go first, so that no thread is left alone with one at the end.
        emitted.sort_by_key(|(_, function)| Reverse(function.values.len()));
        let compiled = emitted
            .into_iter()
            .par_bridge()
            .map(|(number, mut function)| {
                let function = &mut function;
                let flow = &flow::Flow::prepare(function, module, options.level);
                let job = Job {
                    target: &self.target,
                    rules: &self.rules,
                    options,
                    module,
                    labels,
                    function,
                    flow,
                    number: number as u32,
                };
                (number, job.compile())
            });
        let variables = || emit::emit_data(module, contents, self.target.machine, labels);
        let (data, mut compiled) = rayon::join(variables, || compiled.collect::<Vec<_>>());
        compiled.sort_by_key(|&(number, _)| number);
        let mut parts = vec![emit::emit_heading(module, options.debug)];
        let mut functions = Vec::new();
        for (_, function) in compiled {
            let (code, debug) = function?;
            parts.push(code);
            functions.extend(debug);
        }
        parts.push(data);
        Ok(Output {
            parts: parts
                .into_iter()
                .map(|statements| Unit { statements })
                .collect(),
            functions,
        })
    }
}
