//! Tokens to the IR's source locations. Most tokens lie on the line of the one before.

use super::Output;
use crate::name::{Name, Names};
use connex_ir::{Location, Module};
use rustc_hash::FxHashMap;
use std::ops::Range;

#[derive(Default)]
pub struct Locator {
    files: FxHashMap<Name, u16>,
    /// The positions of the line last asked for, and its location.
    line: Range<u32>,
    location: Location,
}

impl Locator {
    pub fn file(&mut self, name: Name, names: &Names, module: &mut Module) -> u16 {
        let add = || {
            module
                .files
                .push(names.text(name).into_owned())
                .0
                .min(u16::MAX.into()) as u16
        };
        *self.files.entry(name).or_insert_with(add)
    }
}

impl Output<'_> {
    /// Where a token is, or where the macro that brought it was used.
    #[inline]
    pub(super) fn location(&mut self, token: u32) -> Location {
        let (sources, locator) = (&self.input.sources, &mut self.locator);
        let position = sources.root(self.input.tokens[token as usize].location);
        if !locator.line.contains(&position) {
            let (point, line) = sources.point_and_line(position);
            locator.line = line;
            locator.location = Location {
                line: point.line,
                column: 0,
                file: locator.file(point.file, &self.input.names, &mut self.module),
            };
        }
        Location {
            column: (position - locator.line.start + 1).min(u16::MAX.into()) as u16,
            ..locator.location
        }
    }
}
