//! The text form, for dumps and tests. Parsing what was printed gives the same code, with the same
//! numbers; only the debugger's information is left out.
//!
//! ```
//! let text = r#"
//! symbol @table internal
//! data @table size 12 align 4 read_only = "\01\00\00\00", 4: @sum+0
//!
//! function @sum(count, scale: vector) -> i32 {
//!   slot0 = main size 8 align 4        ; a comment
//!   jump head(0, 0:vector)
//! head(i, total: vector): loop trips 8
//!   line: vector = load.line i
//!   more: vector = add total, line
//!   next = add i, 4
//!   again = lt next, count
//!   branch again, head(next, more), done taken 60000
//! done:
//!   result = reduce.sum more
//!   return result
//! }"#;
//! let module = connex_ir::text::parse(text).unwrap();
//! let printed = module.to_string();
//! assert_eq!(connex_ir::text::parse(&printed).unwrap().to_string(), printed);
//! ```
//!
//! A value or constant without a type is an `i32`. Floating values are written in place: `-5`,
//! `7:i64`, `1.5:f32`, `0x7fc00000:f32`, `@symbol+4`, `slot0`, `undefined:vector`. An operation's
//! name is its [`Op`](crate::Op)'s in snake case, with modifiers after dots: `load.2.signed`,
//! `store.4.volatile.class3.path2`, `call.named1.masked.tail`, `cell_shift.left.zero`. The other
//! terminators are `switch v, [1: b1, 2: b2], b3` and `unreachable`. Printing with `{:#}` adds
//! source locations, as `!file:line:column`.

mod grammar;
mod names;
mod print;
mod resolve;

pub use names::{operation, operations, type_named};

use std::fmt;

use crate::Module;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ParseError {
    pub line: usize,
    pub message: String,
}

impl fmt::Display for ParseError {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "line {}: {}", self.line, self.message)
    }
}

impl std::error::Error for ParseError {}

/// Reads a module, which is not yet verified.
pub fn parse(text: &str) -> Result<Module, ParseError> {
    let items = grammar::ir::module(text).map_err(|error| ParseError {
        line: error.location.line,
        message: format!("expected {}", error.expected),
    })?;
    resolve::module(items).map_err(|(name, problem)| {
        let offset = name.as_ptr() as usize - text.as_ptr() as usize;
        ParseError {
            line: text[..offset].matches('\n').count() + 1,
            message: format!("`{name}` {problem}"),
        }
    })
}
