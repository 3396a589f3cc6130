//! Finds the code of each inlined call, from the file numbers that the optimizer marked it with.
//!
//! The marks end here. Labels take their place, and the statements name each file once.

use super::FunctionDebug;
use crate::{Label, Statement};
use connex_ir::debug::Inlined;
use connex_ir::{Location, Module};
use rustc_hash::FxHashMap;
use std::ops::Range;

/// The source files, without the marks among them.
pub(super) struct Files {
    pub names: Vec<String>,
    /// The place in `names` of each of the module's numbers.
    numbers: Vec<u16>,
}

impl Files {
    pub fn of(module: &Module) -> Self {
        let (mut names, mut numbers) = (Vec::new(), Vec::new());
        for (file, name) in module.files.iter() {
            let marked = module.debug.inlined.get(&(file.0 as u16));
            match marked.and_then(|mark| numbers.get(usize::from(mark.file))) {
                Some(&number) => numbers.push(number),
                None => {
                    numbers.push(names.len() as u16);
                    names.push(name.clone());
                }
            }
        }
        Self { names, numbers }
    }

    pub fn number(&self, file: u16) -> u16 {
        *self.numbers.get(usize::from(file)).unwrap_or(&file)
    }
}

/// One inlined call.
pub(super) struct Call {
    pub mark: Inlined,
    /// The call that it lies in, which comes earlier in the list.
    pub parent: Option<usize>,
    /// Its code, and that of the calls in it, as places in [`Calls::cuts`].
    pub runs: Vec<Range<usize>>,
}

/// The inlined calls of one function.
#[derive(Default)]
pub(super) struct Calls {
    pub calls: Vec<Call>,
    /// Where the code passes from one call to another.
    pub cuts: Vec<Label>,
    /// How many cuts come before each of the function's own labels.
    pub cuts_before: FxHashMap<Label, usize>,
    by_place: FxHashMap<(connex_ir::Symbol, Location), Option<usize>>,
    /// The call that the code since the last cut belongs to.
    open: Option<usize>,
}

impl Calls {
    /// A loop that was made a function keeps its marks, but the calls around it are not made there.
    fn of(function: &FunctionDebug, module: &Module) -> Self {
        let mark = |location: Location| module.debug.inlined.get(&location.file);
        let around = std::iter::successors(mark(function.location), |inner| mark(inner.call));
        Self {
            by_place: around
                .map(|mark| ((mark.callee, mark.call), None))
                .collect(),
            ..Self::default()
        }
    }

    /// The call that a file number marks, if it is a mark.
    fn marked(&mut self, module: &Module, file: u16) -> Option<usize> {
        let mark = *module.debug.inlined.get(&file)?;
        if let Some(&known) = self.by_place.get(&(mark.callee, mark.call)) {
            return known;
        }
        let (parent, runs) = (self.marked(module, mark.call.file), Vec::new());
        self.by_place
            .insert((mark.callee, mark.call), Some(self.calls.len()));
        self.calls.push(Call { mark, parent, runs });
        Some(self.calls.len() - 1)
    }

    /// From `label` on, the code belongs to `call`.
    fn cut(&mut self, label: Label, call: Option<usize>) {
        let here = self.cuts.len();
        self.cuts.push(label);
        let mut closing = std::mem::replace(&mut self.open, call);
        while let Some(Call { parent, runs, .. }) = closing.map(|index| &mut self.calls[index]) {
            match runs.last_mut() {
                Some(run) if run.end == here - 1 => run.end = here,
                _ => runs.push(here - 1..here),
            }
            closing = *parent;
        }
    }
}

/// Rewrites `statements`, and gives the calls of each of `functions`.
pub(super) fn find(
    statements: &mut Vec<Statement>,
    module: &Module,
    files: &Files,
    functions: &[FunctionDebug],
) -> Vec<Calls> {
    let mut found: Vec<Calls> = functions.iter().map(|it| Calls::of(it, module)).collect();
    if module.debug.inlined.is_empty() {
        return found;
    }
    let starts: FxHashMap<&Label, usize> = functions.iter().map(|it| &it.start).zip(0..).collect();
    // Each function has a scope of its own, and there are no more functions than symbols.
    let scope = module.symbols.len() as u32;
    let (mut current, mut labels) = (None::<usize>, 0);
    let given = std::mem::replace(statements, Vec::with_capacity(statements.len() * 9 / 8));
    for mut statement in given {
        match (&mut statement, current) {
            (Statement::File(file, _), _) if module.debug.inlined.contains_key(file) => continue,
            (Statement::File(file, _), _) => *file = files.number(*file),
            (Statement::Location(location), _) => {
                if let Some(calls) = current.map(|function| &mut found[function]) {
                    let call = calls.marked(module, location.file);
                    if call != calls.open {
                        labels += 1;
                        let label = Label::Local {
                            scope,
                            index: labels,
                        };
                        statements.push(Statement::Label(label.clone()));
                        calls.cut(label, call);
                    }
                }
                location.file = files.number(location.file);
            }
            (Statement::Label(label), None) => current = starts.get(label).copied(),
            (Statement::Label(label), Some(function)) => {
                let calls = &mut found[function];
                if *label == functions[function].end {
                    calls.cut(label.clone(), None);
                    current = None;
                }
                if !calls.cuts.is_empty() {
                    calls.cuts_before.insert(label.clone(), calls.cuts.len());
                }
            }
            _ => {}
        }
        statements.push(statement);
    }
    found
}
