//! Marks inlined code with the call that it came from, as [`Inlined`] describes.
//!
//! Functions are inlined into in parallel, so each numbers its marks in a [`Draft`] of its own.
//! [`Marks::adopt`] then renumbers them in the functions' order, whatever the number of threads.

use connex_ir::debug::Inlined;
use connex_ir::{File, Function, Location, Module};
use rustc_hash::FxHashMap;

/// Code that would need a later number goes unmarked. The rest are left for files yet to be imported.
const LAST_NUMBER: usize = 60_000;

/// The marks of a module, while its functions are away.
pub(crate) struct Marks {
    marks: FxHashMap<u16, Inlined>,
    next: usize,
}

/// One function's new marks, numbered from `first`.
pub(crate) struct Draft {
    first: usize,
    marks: Vec<Inlined>,
}

/// Writes the [`Draft`] of one function.
pub(crate) struct Marker<'a> {
    module: &'a Module,
    adopted: &'a FxHashMap<u16, Inlined>,
    numbers: FxHashMap<Inlined, u16>,
    pub draft: Draft,
}

/// The locations of a function's values and blocks, from the given ones on.
fn locations(
    function: &mut Function,
    [values, blocks]: [usize; 2],
) -> impl Iterator<Item = &mut Location> {
    let values = function.values.values_mut().skip(values);
    let blocks = function.blocks.values_mut().skip(blocks).flat_map(|block| {
        let of_loop = block.source_loop.as_mut().map(|it| &mut it.location);
        of_loop.into_iter().chain([&mut block.location])
    });
    values.map(|inst| &mut inst.location).chain(blocks)
}

impl Marker<'_> {
    /// Marks the copy of `callee` that was made at `call`: the caller's values and blocks from the
    /// given ones on.
    pub fn mark_copy(
        &mut self,
        caller: &mut Function,
        [values, blocks]: [usize; 2],
        callee: &Function,
        call: Location,
    ) {
        if !self.module.is_built_in(callee.location) {
            let (copied, mut last) = (locations(caller, [values, blocks]), None);
            for location in copied.filter(|it| it.line != 0 && call.line != 0 && **it != call) {
                let file = location.file;
                location.file = match last {
                    Some((from, to)) if from == file => to,
                    _ => self.mark(file, callee, call),
                };
                last = Some((file, location.file));
            }
        } else if !self.module.is_built_in(call) {
            // Steps and profiles should show the user's line, not those of the toolchain's headers.
            let insts = caller.values.values_mut().skip(values);
            insts.for_each(|inst| inst.location = call);
            let blocks = caller.blocks.values_mut().skip(blocks);
            blocks.for_each(|block| block.location = call);
        }
    }

    /// What a file number of `callee` becomes when that is inlined at `call`.
    fn mark(&mut self, file: u16, callee: &Function, call: Location) -> u16 {
        let mark = match self.adopted.get(&file) {
            Some(&inner) => Inlined {
                call: Location {
                    file: self.mark(inner.call.file, callee, call),
                    ..inner.call
                },
                ..inner
            },
            None => Inlined {
                file,
                callee: callee.symbol,
                definition: callee.location,
                call,
            },
        };
        let number = self.draft.first + self.draft.marks.len();
        if number > LAST_NUMBER {
            return mark.file;
        }
        *self.numbers.entry(mark).or_insert_with(|| {
            self.draft.marks.push(mark);
            number as u16
        })
    }
}

impl Marks {
    pub fn of(module: &Module) -> Marks {
        Marks {
            marks: module.debug.inlined.clone(),
            next: module.files.len(),
        }
    }

    pub fn marker<'a>(&'a self, module: &'a Module) -> Marker<'a> {
        Marker {
            module,
            adopted: &self.marks,
            numbers: FxHashMap::default(),
            draft: Draft {
                first: self.next,
                marks: Vec::new(),
            },
        }
    }

    /// Gives a function's new marks their final numbers.
    pub fn adopt(&mut self, function: &mut Function, draft: Draft) {
        let base = self.next;
        let renumber = |location: &mut Location| {
            let index = usize::from(location.file).wrapping_sub(draft.first);
            location.file = match draft.marks.get(index) {
                None => return,
                Some(mark) if base + index > LAST_NUMBER => mark.file,
                Some(_) => (base + index) as u16,
            };
        };
        if base != draft.first && !draft.marks.is_empty() {
            locations(function, [0, 0]).for_each(renumber);
        }
        for (number, mut mark) in (base..=LAST_NUMBER).zip(draft.marks.iter().copied()) {
            renumber(&mut mark.call);
            self.marks.insert(number as u16, mark);
            self.next += 1;
        }
    }

    pub fn store(self, module: &mut Module) {
        for number in module.files.len()..self.next {
            let file = File(self.marks[&(number as u16)].file.into());
            let name = module.files.get(file).cloned().unwrap_or_default();
            module.files.push(name);
        }
        module.debug.inlined = self.marks;
    }
}
