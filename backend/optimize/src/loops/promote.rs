//! Keeps a place in memory that a loop writes in a value for as long as the loop runs.
//!
//! The stores move to the exits only if the loop is sure to store, or no other thread could tell,
//! and if no store of another type may come last. Otherwise they stay, and only the loads go.

use connex_ir::{Access, Block, Builder, Function, Op, Table, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::form::shapes;
use super::hoist::with_certainty;
use crate::Context;
use crate::analysis::{Aliases, Extent, Flow, Place, Shape};
use crate::edit::new_slot;
use crate::scalar::promote_slots;

/// A loop with more accesses is left alone.
const ACCESSES: usize = 256;

/// An instruction of a loop that reads or writes memory.
struct Touch {
    block: Block,
    inst: Value,
    /// It is sure to run once the loop is entered.
    certain: bool,
    reads: Extent,
    writes: Extent,
}

pub(crate) fn promote_places(function: &mut Function, context: &Context, flow: &Flow) -> bool {
    let aliases = Aliases::new(function, &flow.cfg, context);
    let homes = function.homes(&flow.cfg);
    let mut changed = false;
    for shape in shapes(function, flow).iter().rev() {
        changed |= promote_in(function, context, &aliases, &homes, shape);
    }
    changed && promote_slots(function)
}

fn promote_in(
    function: &mut Function,
    context: &Context,
    aliases: &Aliases,
    homes: &Table<Value, Option<Block>>,
    shape: &Shape,
) -> bool {
    let mut touches = Vec::new();
    for (block, certain) in with_certainty(function, context, shape) {
        for (index, &inst) in function[block].insts.iter().enumerate() {
            let reads = aliases.reads(function, inst);
            let writes = aliases.writes(function, inst);
            if reads != Extent::Nothing || writes != Extent::Nothing {
                touches.push(Touch {
                    block,
                    inst,
                    certain: index < certain,
                    reads,
                    writes,
                });
            }
        }
    }
    let mut seen: Vec<Place> = Vec::new();
    let mut room = context.target.scalar_registers / 3;
    for touch in touches.iter().filter(|_| touches.len() <= ACCESSES) {
        let (Op::Store(access), Extent::Place(place)) = (function[touch.inst].op, touch.writes)
        else {
            continue;
        };
        let address = function[touch.inst].args[0];
        let varies = shape.defines(homes, address);
        let is_promoted = homes.get(address).is_none();
        if room > 0 && !varies && !is_promoted && !seen.iter().any(|other| other.is_same(&place)) {
            seen.push(place);
            let candidate = Candidate {
                place,
                address,
                access,
                ty: function[function[touch.inst].args[1]].ty,
            };
            room -= u32::from(candidate.promote(function, aliases, shape, &touches));
        }
    }
    room < context.target.scalar_registers / 3
}

impl Touch {
    fn stores(&self) -> bool {
        self.writes != Extent::Nothing
    }
}

/// A place that a loop stores to, at an address that does not vary.
struct Candidate {
    place: Place,
    address: Value,
    access: Access,
    ty: Type,
}

impl Candidate {
    /// Promotes the place if that is safe and spares an access, and tells whether it did.
    fn promote(
        &self,
        function: &mut Function,
        aliases: &Aliases,
        shape: &Shape,
        touches: &[Touch],
    ) -> bool {
        let (mut own, mut observed) = (Vec::new(), false);
        let extent = Extent::Place(self.place);
        for touch in touches {
            let is_same = match (function[touch.inst].op, touch.reads, touch.writes) {
                (Op::Load(access), Extent::Place(place), _)
                | (Op::Store(access), _, Extent::Place(place)) => {
                    !access.volatile && self.place.is_same(&place)
                }
                _ => false,
            };
            if is_same {
                own.push(touch);
            } else if aliases.may_overlap(&touch.writes, &extent) {
                return false;
            } else {
                observed |= aliases.may_overlap(&touch.reads, &extent);
            }
        }

        let always_stores = own
            .iter()
            .any(|touch| touch.certain && touch.stores() && function[touch.inst].args.len() == 2);
        let sinks = !observed
            && (always_stores || aliases.is_private(&self.place))
            && self.is_written_last(function, aliases, shape, touches, &own);
        let readable =
            own.iter().any(|touch| touch.certain) || aliases.is_readable(function, &self.place);
        if !readable || (!sinks && own.iter().all(|touch| touch.stores())) {
            return false;
        }
        let (slot, access) = self.load_before(function, shape, &own);
        for touch in own {
            if touch.stores() && !sinks {
                let copy = function.values.push(function[touch.inst].clone());
                let insts = &mut function[touch.block].insts;
                let position = insts.iter().position(|&inst| inst == touch.inst);
                insts.insert(position.expect("its block lists it"), copy);
            }
            function[touch.inst].args[0] = slot;
        }
        if sinks {
            self.store_after(function, shape, slot, access);
        }
        true
    }

    /// Whether, on every way out of the loop, nothing can have overwritten the last of its `own` stores.
    fn is_written_last(
        &self,
        function: &Function,
        aliases: &Aliases,
        shape: &Shape,
        touches: &[Touch],
        own: &[&Touch],
    ) -> bool {
        let is_own = |touch: &Touch| own.iter().any(|it| it.inst == touch.inst);
        let decides = |touch: &&Touch| match is_own(touch) {
            true => touch.stores() && function[touch.inst].args.len() == 2,
            false => aliases.may_overwrite(&touch.writes, &self.place),
        };
        let last: FxHashMap<Block, bool> = touches
            .iter()
            .filter(decides)
            .map(|touch| (touch.block, is_own(touch)))
            .collect();
        let mut pending: Vec<Block> = shape.exits(function).iter().map(|exit| exit.0).collect();
        let mut seen = FxHashSet::default();
        while let Some(block) = pending.pop() {
            match last.get(&block) {
                Some(false) => return false,
                None if shape.contains(block) && seen.insert(block) => {
                    pending.extend(shape.flow.cfg.predecessors(block))
                }
                _ => {}
            }
        }
        true
    }

    /// Copies the place to a new slot in the preheader. Gives the slot, and the access that reads it.
    fn load_before(
        &self,
        function: &mut Function,
        shape: &Shape,
        own: &[&Touch],
    ) -> (Value, Access) {
        let slot = new_slot(function, self.ty);
        let signed = own.iter().find_map(|touch| match function[touch.inst].op {
            Op::Load(access) => Some(access.signed),
            _ => None,
        });
        let access = Access {
            signed: signed.unwrap_or(true) && matches!(self.access.bytes, 1 | 2),
            ..self.access
        };
        let mut builder = Builder::at(function, shape.preheader, function[own[0].inst].location);
        let first = builder.load(self.ty, access, self.address);
        builder.store(access, slot, first);
        (slot, access)
    }

    /// Copies the slot back to the place at every exit.
    fn store_after(&self, function: &mut Function, shape: &Shape, slot: Value, access: Access) {
        let store = Op::Store(Access {
            signed: false,
            ..access
        });
        for (from, index) in shape.exits(function) {
            let exit = function[from].terminator.edges()[index].to;
            let location = function[from].location;
            let last = function.add_inst(Op::Load(access), self.ty, &[slot], location);
            let store = function.add_inst(store, Type::Void, &[self.address, last], location);
            function[exit].insts.splice(0..0, [last, store]);
        }
    }
}
