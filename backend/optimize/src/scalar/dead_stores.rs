//! Removes stores that are overwritten, or whose slot ends, before anything can read them.
//!
//! One backward sweep carries a small set of doomed places. Nothing is carried round a back edge,
//! where a value could name another address.

use connex_ir::{Block, Cfg, Function, Op, Slot, Table, Terminator, Value};

use crate::Context;
use crate::analysis::{Aliases, Extent, Object, Place};

const PLACES: usize = 16;

#[derive(Clone, Default)]
struct Doomed {
    places: Vec<Place>,
    /// The function returns before anything is read that could be a slot.
    frame: bool,
}

pub(crate) fn remove_dead_stores(function: &mut Function, context: &Context) -> bool {
    let cfg = Cfg::new(function);
    let aliases = Aliases::new(function, &cfg, context);
    let read = read_slots(function, &cfg, &aliases);
    let mut starts: Table<Block, Doomed> = Table::filled(function.blocks.len(), Doomed::default());
    let mut changed = false;
    for &block in cfg.order().iter().rev() {
        let mut doomed = at_end(function, &starts, block);
        let mut insts = std::mem::take(&mut function[block].insts);
        insts.reverse();
        insts.retain(|&inst| {
            let dead = doomed.pass(function, &aliases, &read, inst);
            changed |= dead;
            !dead
        });
        insts.reverse();
        (function[block].insts, starts[block]) = (insts, doomed);
    }
    changed
}

fn read_slots(function: &Function, cfg: &Cfg, aliases: &Aliases) -> Table<Slot, bool> {
    let mut read: Table<Slot, bool> = function
        .slots
        .keys()
        .map(|slot| aliases.escapes(Object::Slot(slot)))
        .collect();
    for &inst in cfg.order().iter().flat_map(|&block| &function[block].insts) {
        if let Extent::Place(place) = aliases.reads(function, inst)
            && let Some(slot) = place.origin.slot()
        {
            read[slot] = true;
        }
    }
    read
}

fn at_end(function: &Function, starts: &Table<Block, Doomed>, block: Block) -> Doomed {
    let terminator = &function[block].terminator;
    let Some((first, others)) = terminator.edges().split_first() else {
        return Doomed {
            places: Vec::new(),
            frame: matches!(terminator, Terminator::Return(_)),
        };
    };
    let mut doomed = starts[first.to].clone();
    for other in others.iter().map(|edge| &starts[edge.to]) {
        doomed.frame &= other.frame;
        doomed
            .places
            .retain(|place| other.places.iter().any(|wider| wider.covers(place)));
    }
    doomed
}

impl Doomed {
    /// Steps back over an instruction, and tells whether it is a dead store.
    fn pass(
        &mut self,
        function: &Function,
        aliases: &Aliases,
        read_slots: &Table<Slot, bool>,
        inst: Value,
    ) -> bool {
        let data = &function[inst];
        let stores = matches!(data.op, Op::CopyBytes { .. } | Op::FillBytes { .. })
            || matches!(data.op, Op::Store(access) if !access.volatile);
        if stores && let Extent::Place(place) = aliases.writes(function, inst) {
            let unread = place
                .origin
                .slot()
                .is_some_and(|slot| self.frame || !read_slots[slot]);
            if unread || self.places.iter().any(|wider| wider.covers(&place)) {
                return true;
            }
            let masked = matches!(data.op, Op::Store(_)) && data.args.len() > 2;
            if !masked && place.size != Place::UNBOUNDED {
                self.places.truncate(PLACES - 1);
                self.places.insert(0, place);
            }
        }
        let read = aliases.reads(function, inst);
        if read != Extent::Nothing {
            self.frame &= matches!(read, Extent::Place(place) if place.origin.symbol().is_some());
            self.places
                .retain(|&place| !aliases.may_overlap(&read, &Extent::Place(place)));
        }
        false
    }
}
