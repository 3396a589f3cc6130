//! Selection in the small, for the code that later passes add: copies, spills, prologues and jumps.
//!
//! A [`Sketch`] is a little tree over registers and constants, which one tile must cover whole.

use connex_ir::Location;
use connex_isa::{BinaryOp, Mode};
use egg::Id;
use smallvec::SmallVec;

use super::matcher::{Bindings, Bound, ClassView, Classes, Facts, Node};
use super::term::Kind;
use super::tile::{Late, Outcome, Tile};
use super::{Filled, Filling, Target};
use crate::Error;
use crate::code::{Inst, Known, Reg};

#[derive(Clone, Copy, Debug)]
pub enum Sketch<'a> {
    Reg(Reg),
    Known(Known),
    Op(Kind, Mode, &'a [Sketch<'a>]),
}

impl Sketch<'_> {
    pub fn number(number: i32) -> Self {
        Sketch::Known(Known::Number(number))
    }
}

/// A sketch as classes of one term each.
#[derive(Default)]
struct Flat(SmallVec<[(Node, Facts); 6]>);

impl Classes for Flat {
    fn class(&self, id: Id) -> ClassView<'_> {
        let (node, facts) = &self.0[usize::from(id)];
        (id, std::slice::from_ref(node), facts)
    }
}

impl Flat {
    fn add(&mut self, sketch: Sketch, mode_of: &impl Fn(Reg) -> Mode) -> Id {
        let (node, known) = match sketch {
            Sketch::Reg(reg) => (Node::new(Kind::Input(reg.0), mode_of(reg), &[]), None),
            Sketch::Known(known) => (Node::new(Kind::Undefined, Mode::Scalar, &[]), Some(known)),
            Sketch::Op(kind, mode, operands) => {
                let operands: SmallVec<[Id; 3]> = operands
                    .iter()
                    .map(|&operand| self.add(operand, mode_of))
                    .collect();
                (Node::new(kind, mode, &operands), None)
            }
        };
        self.0.push((
            node,
            Facts {
                mode: node.mode,
                known,
                boolean: false,
                floating: false,
                effect: false,
            },
        ));
        Id::from(self.0.len() - 1)
    }

    fn filling(&self, bindings: &Bindings) -> Option<Filling> {
        let mut filling = Filling::default();
        for (filled, bound) in filling.holes.iter_mut().zip(bindings) {
            *filled = match *bound {
                Bound::Nothing => Filled::Nothing,
                Bound::Known(known) => Filled::Known(known),
                Bound::Class(class) => match self.0[usize::from(class)].0.kind {
                    Kind::Input(number) => Filled::Reg(Reg(number)),
                    _ => return None,
                },
            };
        }
        Some(filling)
    }
}

impl Target<'_> {
    /// The cheapest tile for a sketch, given the mode of each of its virtual registers.
    pub fn cover_sketch(
        &self,
        sketch: Sketch,
        mode_of: impl Fn(Reg) -> Mode,
    ) -> Option<(&Tile, Filling)> {
        self.cheapest(sketch, mode_of, Late::Unfit)
    }

    fn cheapest(
        &self,
        sketch: Sketch,
        mode_of: impl Fn(Reg) -> Mode,
        worst: Late,
    ) -> Option<(&Tile, Filling)> {
        let mut flat = Flat::default();
        let root = flat.add(sketch, &|reg| {
            reg.physical()
                .map_or_else(|| mode_of(reg), |register| self.machine[register].mode)
        });
        let numbers = match sketch {
            Sketch::Reg(_) => &self.copies,
            Sketch::Known(_) => &self.constants,
            Sketch::Op(kind, mode, _) => self.tiles_for(kind, mode),
        };
        let mut best: Option<(&Tile, Filling)> = None;
        for tile in numbers
            .iter()
            .map(|&number| &self.tiles[usize::from(number)])
        {
            let in_mode = !matches!(sketch, Sketch::Known(_))
                || tile.temporaries.first() == Some(&Mode::Scalar);
            if in_mode
                && tile.late <= worst
                && !tile.steps.is_empty()
                && best.as_ref().is_none_or(|(best, _)| tile.cost < best.cost)
            {
                tile.pattern.match_class(&flat, root, &mut |bindings| {
                    if let Some(filling) = flat.filling(bindings) {
                        best = Some((tile, filling));
                    }
                });
            }
        }
        best
    }
}

/// Which way a register's value goes between it and memory.
#[derive(Clone, Copy)]
pub enum Way {
    Load,
    Store,
}

/// Appends code over physical registers.
pub struct Writer<'a> {
    pub target: &'a Target<'a>,
    pub insts: &'a mut Vec<Inst>,
    pub location: Location,
}

impl Writer<'_> {
    /// Computes a sketch into `to`, which also holds any temporary, if one tile does so.
    pub fn attempt(&mut self, to: Reg, sketch: Sketch) -> Option<Outcome> {
        let (tile, mut filling) = [Late::Good, Late::LastResort]
            .into_iter()
            .find_map(|worst| self.target.cheapest(sketch, |_| Mode::Scalar, worst))?;
        let reads_result = filling
            .holes
            .iter()
            .any(|filled| matches!(filled, Filled::Reg(reg) if *reg == to));
        if tile.steps.len() > 1 && reads_result {
            return None;
        }
        filling.temporaries.resize(tile.temporaries.len(), to);
        self.insts.extend(
            tile.steps
                .iter()
                .map(|step| self.target.instantiate(step, &filling, self.location)),
        );
        Some(tile.outcome)
    }

    pub fn compute(&mut self, to: Reg, sketch: Sketch) -> Result<Outcome, Error> {
        self.attempt(to, sketch).ok_or_else(|| {
            let (name, mode) = match sketch {
                Sketch::Reg(reg) => (
                    "copy".into(),
                    reg.physical()
                        .map_or(Mode::Scalar, |it| self.target.machine[it].mode),
                ),
                Sketch::Known(_) => ("constant".into(), Mode::Scalar),
                Sketch::Op(kind, mode, _) => (kind.name(), mode),
            };
            Error::uncovered(self.location, &name, mode)
        })
    }

    pub fn binary(&mut self, to: Reg, op: BinaryOp, a: Reg, b: Sketch) -> Result<Outcome, Error> {
        self.compute(
            to,
            Sketch::Op(Kind::Binary(op), Mode::Scalar, &[Sketch::Reg(a), b]),
        )
    }

    /// `to = from + offset`; `scratch` is overwritten if the offset is large.
    pub fn offset(&mut self, to: Reg, from: Reg, offset: i32, scratch: Reg) -> Result<(), Error> {
        if offset == 0 {
            if to != from {
                self.compute(to, Sketch::Reg(from))?;
            }
        } else if self
            .binary(to, BinaryOp::Add, from, Sketch::number(offset))
            .is_err()
        {
            self.compute(scratch, Sketch::number(offset))?;
            self.binary(to, BinaryOp::Add, from, Sketch::Reg(scratch))?;
        }
        Ok(())
    }

    /// Loads or stores the whole of `value` at `base + offset`, if that needs no other register.
    pub fn access_near(
        &mut self,
        way: Way,
        value: Reg,
        base: Reg,
        offset: i32,
    ) -> Result<(), Error> {
        let mode = self.target.machine[value.physical().expect("allocation is over")].mode;
        let sum = [Sketch::Reg(base), Sketch::number(offset)];
        let address = if offset == 0 {
            sum[0]
        } else {
            Sketch::Op(Kind::ADD, Mode::Scalar, &sum)
        };
        let operands = [address, Sketch::Reg(value)];
        let kind = match way {
            Way::Load => Kind::load(mode),
            Way::Store => Kind::store(mode),
        };
        self.compute(value, Sketch::Op(kind, mode, &operands[..kind.arity()]))
            .map(drop)
    }

    /// The same at any offset; `scratch` is overwritten if that is large.
    pub fn access(
        &mut self,
        way: Way,
        value: Reg,
        (base, offset): (Reg, i32),
        scratch: Reg,
    ) -> Result<(), Error> {
        self.access_near(way, value, base, offset).or_else(|_| {
            self.offset(scratch, base, offset, scratch)?;
            self.access_near(way, value, scratch, 0)
        })
    }

    /// Jumps to, or calls, an address or a register; `scratch` may be overwritten.
    pub fn transfer(&mut self, kind: Kind, to: Sketch, scratch: Reg) -> Result<(), Error> {
        if self
            .attempt(scratch, Sketch::Op(kind, Mode::Scalar, &[to]))
            .is_none()
        {
            self.compute(scratch, to)?;
            self.compute(
                scratch,
                Sketch::Op(kind, Mode::Scalar, &[Sketch::Reg(scratch)]),
            )?;
        }
        Ok(())
    }
}
