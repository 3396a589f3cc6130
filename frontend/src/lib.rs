//! C source in, an IR module and diagnostics out.
//!
//! [`compile`] runs three stages, each a folder:
//!
//! 1. `preprocess` turns the source into one flat array of tokens;
//! 2. `parse` reads that array once and, through `check`, builds a typed tree (`ast`) in which
//!    every conversion is explicit;
//! 3. `lower` walks the definitions that the unit exports or uses and emits IR.
//!
//! Start with `ast.rs`, which is the contract between the last two.

mod ast;
mod check;
mod constant;
mod conversion;
mod diagnostic;
mod image;
mod lex;
pub mod limits;
mod literal;
mod lower;
mod name;
mod operator;
mod options;
mod parse;
mod preprocess;
mod source;
mod token;
mod types;

pub use diagnostic::Warnings;
pub use options::{EmbeddedHeaders, MacroOption, Options, Standard};

use diagnostic::Diagnostics;
use preprocess::Preprocessed;
use std::path::PathBuf;

/// The result of a run of the frontend.
pub struct Outcome<T> {
    /// `None` if there was an error.
    pub output: Option<T>,
    /// Errors and warnings, rendered for standard error.
    pub diagnostics: String,
    /// The headers read from the file system, in the order first included.
    pub dependencies: Vec<Dependency>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Dependency {
    pub path: PathBuf,
    /// Found through `-isystem`, so that `-MMD` leaves it out.
    pub system: bool,
}

/// Compiles the translation unit whose main file, called `name`, holds `source`.
pub fn compile(name: &str, source: &[u8], options: &Options) -> Outcome<connex_ir::Module> {
    run(name, source, options, |input, diagnostics| {
        let unit = parse::translation_unit(input, options, diagnostics);
        (!diagnostics.has_errors()).then(|| lower::module(&unit, input, options, diagnostics))
    })
}

/// Gives the text that `-E` prints.
pub fn preprocess(name: &str, source: &[u8], options: &Options) -> Outcome<Vec<u8>> {
    run(name, source, options, |input, _| {
        Some(preprocess::print(input, options))
    })
}

/// Preprocesses and then calls `finish`, on a stack that holds the deepest nesting allowed.
fn run<T: Send>(
    name: &str,
    source: &[u8],
    options: &Options,
    finish: impl FnOnce(&mut Preprocessed, &mut Diagnostics) -> Option<T> + Send,
) -> Outcome<T> {
    let work = || {
        let mut diagnostics = Diagnostics::new(options.warnings.clone());
        let mut input = preprocess::file(name, source, options, &mut diagnostics);
        let output = match diagnostics.is_fatal() {
            true => None,
            false => finish(&mut input, &mut diagnostics),
        };
        Outcome {
            output: output.filter(|_| !diagnostics.has_errors()),
            diagnostics: diagnostics.render(&input.sources, &input.names, options.color),
            dependencies: input.dependencies,
        }
    };
    if options.has_large_stack {
        return work();
    }
    std::thread::scope(|scope| {
        let builder = std::thread::Builder::new().stack_size(limits::STACK_BYTES);
        match builder.spawn_scoped(scope, work) {
            Ok(thread) => thread
                .join()
                .unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
            Err(error) => Outcome {
                output: None,
                diagnostics: format!(
                    "{name}: error: cannot start the compiler's thread: {error}\n"
                ),
                dependencies: Vec::new(),
            },
        }
    })
}
