//! Marks inlined code with the call that it came from, as [`Inlined`] describes.
//!
//! Functions are inlined into in parallel, so each numbers its marks in a [`Draft`] of its own.
//! [`Origins::adopt`] then renumbers them in the functions' order, whatever the number of threads.

use connex_ir::debug::Inlined;
use connex_ir::{File, Function, Location, Module};
use rustc_hash::FxHashMap;

/// Code that would need a later number goes unmarked. The rest are left for files yet to be imported.
const LAST_NUMBER: usize = 60_000;

/// The marks of a module, while its functions are away.
pub(crate) struct Origins {
    marks: FxHashMap<u16, Inlined>,
    next: usize,
}

/// One function's new marks, numbered from `first`.
pub(crate) struct Draft {
    first: usize,
    marks: Vec<Inlined>,
    numbers: FxHashMap<Inlined, u16>,
}

/// The locations of a function's values and blocks, from the given ones on.
pub(super) fn locations(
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

impl Origins {
    pub fn of(module: &Module) -> Origins {
        Origins {
            marks: module.debug.inlined.clone(),
            next: module.files.len(),
        }
    }

    pub fn draft(&self) -> Draft {
        Draft {
            first: self.next,
            marks: Vec::new(),
            numbers: FxHashMap::default(),
        }
    }

    /// What a file number of `callee` becomes when that is inlined at `call`.
    pub fn mark(&self, draft: &mut Draft, file: u16, callee: &Function, call: Location) -> u16 {
        let mark = match self.marks.get(&file) {
            Some(&inner) => Inlined {
                call: Location {
                    file: self.mark(draft, inner.call.file, callee, call),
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
        let number = draft.first + draft.marks.len();
        if number > LAST_NUMBER {
            return mark.file;
        }
        *draft.numbers.entry(mark).or_insert_with(|| {
            draft.marks.push(mark);
            number as u16
        })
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
