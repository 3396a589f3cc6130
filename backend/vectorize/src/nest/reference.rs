//! The nest's loads and stores.

use connex_ir::{Access, Block, Data, Location, Loop, Module, Op, Value};
use connex_optimize::analysis::Ranges;

use super::evolution::{Affine, Evolution};
use super::{Counters, Nest};
use crate::algebra::{Atom, Domain, Guard, Poly};
use crate::hardware::{Hardware, LOWEST_ADDRESS};

/// An index that spans more values than this is as good as unknown.
const WIDEST_INDEX: i64 = 1 << 20;

#[derive(Clone, Debug)]
pub struct Reference {
    pub inst: Value,
    pub block: Block,
    pub location: Location,
    pub access: Access,
    pub writes: bool,
    pub address: Poly,
    /// The atoms of the address that depend on data, each with its least and greatest value.
    pub irregular: Vec<(Value, (i64, i64))>,
    /// The base address of the object that it stays in, if no other such base can reach that object.
    pub object: Option<Atom>,
    pub object_bytes: Option<i64>,
    /// Its distance past a multiple of 4, if that is always the same.
    pub misalignment: Option<i64>,
    /// The object, for messages.
    pub name: Option<String>,
}

pub fn references(
    nest: &Nest,
    evolution: &mut Evolution,
    ranges: &Ranges,
    module: &Module,
) -> Vec<Reference> {
    let function = &nest.function;
    let mut references = Vec::new();
    for &block in nest.flow.cfg.order() {
        for &inst in &function[block].insts {
            let (Op::Load(access) | Op::Store(access)) = function[inst].op else {
                continue;
            };
            let Affine {
                poly: address,
                fits,
            } = evolution.at(nest, function[inst].args[0], block);
            evolution.relied.extend(fits);
            let varying = address.atoms().filter(|&atom| !nest.is_invariant(atom));
            let bounded = |value| {
                let range = ranges.at(function, value, block);
                (value, (range.low, range.high))
            };
            let mut irregular: Vec<_> = varying.filter_map(Atom::value).map(bounded).collect();
            irregular.sort();
            irregular.dedup();
            let object = object(nest, &address);
            let symbol = match object {
                Some(Atom::Symbol(symbol)) => Some(symbol),
                _ => None,
            };
            let data =
                symbol.and_then(|symbol| module.data.iter().find(|data| data.symbol == symbol));
            references.push(Reference {
                misalignment: data.and_then(|data| misalignment(&address, data)),
                inst,
                block,
                location: function[inst].location,
                access,
                writes: matches!(function[inst].op, Op::Store(_)),
                address,
                irregular,
                object,
                object_bytes: data.map(|data| data.size.into()),
                name: symbol.and_then(|symbol| source_name(module.name(symbol))),
            });
        }
    }
    references
}

fn misalignment(address: &Poly, data: &Data) -> Option<i64> {
    let within = address.clone() - Atom::Symbol(data.symbol);
    let is_fixed = data.align >= 4 && (within.clone() - within.offset()).exactly_over(4).is_some();
    is_fixed.then(|| within.offset() & 3)
}

fn object(nest: &Nest, address: &Poly) -> Option<Atom> {
    let function = &nest.function;
    let identifies = |atom: Atom| match atom {
        Atom::Symbol(_) => true,
        Atom::Value(value) => {
            let position = function.params().iter().position(|&param| param == value);
            matches!(function[value].op, Op::Slot(_))
                || position.is_some_and(|at| at < 64 && function.restrict >> at & 1 != 0)
        }
        _ => false,
    };
    let bases: Vec<Atom> = address.atoms().filter(|&atom| identifies(atom)).collect();
    let [base] = bases[..] else { return None };
    (address.coefficient(base).constant() == Some(1)).then_some(base)
}

/// The name of a static variable within a function has a suffix, and a literal has only that.
fn source_name(symbol: &str) -> Option<String> {
    symbol
        .split('.')
        .next()
        .filter(|name| !name.is_empty())
        .map(str::to_owned)
}

impl Reference {
    pub fn bytes(&self) -> i64 {
        self.access.bytes.into()
    }

    /// How the messages call what it accesses.
    pub fn subject(&self) -> String {
        match &self.name {
            Some(name) => format!("`{name}`"),
            None => format!(
                "the array at line {}:{}",
                self.location.line, self.location.column
            ),
        }
    }

    /// Whether it lies in a variable that each thread has for itself.
    pub fn is_private(&self, nest: &Nest) -> bool {
        matches!(self.object, Some(Atom::Value(value)) if matches!(nest.function[value].op, Op::Slot(_)))
    }

    /// Whether it is at a constant place in an object of this module, and so cannot fault.
    pub fn is_fixed_in_object(&self) -> bool {
        let offset = self
            .object
            .and_then(|it| (self.address.clone() - it).constant());
        (offset.zip(self.object_bytes)).is_some_and(|(offset, size)| (0..size).contains(&offset))
    }

    /// Holds if no iteration's load can fault, whether the program makes it or not.
    pub fn readable(&self, nest: &Nest, hardware: &Hardware) -> Guard {
        let mut domain = Domain::default();
        match self.anywhere(nest, &Counters::default(), &mut domain) {
            Some(address) if self.is_affine() => {
                domain.confined(&address, LOWEST_ADDRESS, hardware.memory_end - 8)
            }
            _ => Guard::FALSE,
        }
    }

    /// Whether the address is a sum of invariant multiples of counters.
    pub fn is_affine(&self) -> bool {
        self.irregular.is_empty()
            && self
                .address
                .loops()
                .iter()
                .all(|&id| !self.address.stride(id).has_counters())
    }

    /// Its place in its block.
    pub fn position(&self, nest: &Nest) -> Option<usize> {
        let mut insts = nest.function[self.block].insts.iter();
        insts.position(|&inst| inst == self.inst)
    }

    pub fn moves_with(&self, id: Loop) -> bool {
        self.address.mentions(Atom::Counter(id))
    }

    /// Whether the two can be told apart without looking at addresses. Each store gives allocated memory
    /// a new type, so types do not part two stores, nor a store from a load that moves on ahead of it.
    pub fn is_apart_from(&self, other: &Reference) -> bool {
        let may_be_retyped =
            |it: &Reference| it.writes || it.is_affine() && it.address.has_counters();
        match (self.object, other.object) {
            (Some(ours), Some(theirs)) => ours != theirs,
            _ if may_be_retyped(self) && may_be_retyped(other) => false,
            _ => !self.access.may_overlap(other.access),
        }
    }

    /// Any address that it accesses in an iteration that agrees with `fixed`, in new unknowns.
    pub fn anywhere(&self, nest: &Nest, fixed: &Counters, domain: &mut Domain) -> Option<Poly> {
        let mut address = fixed
            .clone()
            .around(nest, self.block, domain)
            .apply(&self.address);
        let narrow = self
            .irregular
            .iter()
            .all(|(_, (low, high))| high - low < WIDEST_INDEX);
        if narrow && !address.has_counters() {
            for &(value, (low, high)) in &self.irregular {
                address = address.with(
                    Atom::Value(value),
                    &(domain.unknown((high - low + 1).into()) + low),
                );
            }
            return Some(address);
        }
        let places = self.object_bytes? - self.bytes() + 1;
        Some(domain.unknown(places.into()) + self.object?)
    }
}
