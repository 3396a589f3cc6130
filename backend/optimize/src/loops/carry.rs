//! Keeps what one iteration has loaded, stored or computed for the next one, which would do the same.
//!
//! A carried value costs a copy in each iteration, unless the loop is then unrolled, so only loops
//! of one block are treated.

use connex_ir::{Access, Binary, Builder, Function, Inst, Op, Operands, Type, Value};

use super::affine::{Affine, Recurrences};
use super::form::shapes;
use crate::Context;
use crate::analysis::{Aliases, Extent, Flow, Shape};
use crate::edit::Replacements;
use crate::scalar::as_loaded;

/// A loop with more instructions is left alone.
const LARGEST: usize = 96;

/// A load or a store whose address is affine.
struct Reference {
    inst: Value,
    access: Access,
    form: Affine,
}

pub(crate) fn reuse_across_iterations(
    function: &mut Function,
    context: &Context,
    flow: &Flow,
) -> bool {
    let mut chosen = shapes(function, flow);
    chosen.retain(|shape| {
        let calls = function[shape.header]
            .insts
            .iter()
            .any(|&inst| matches!(function[inst].op, Op::Call(_) | Op::Asm(_)));
        shape.header == shape.latch && shape.size(function) <= LARGEST && !calls
    });
    if chosen.is_empty() {
        return false;
    }
    let aliases = Aliases::new(function, &flow.cfg, context);
    let mut replacements = Replacements::default();
    for shape in chosen {
        let recurrences = Recurrences::new(function, &shape);
        let room = [
            context.target.scalar_registers / 4,
            context.target.vector_registers / 3,
        ];
        let mut carrier = Carrier {
            function,
            shape,
            recurrences,
            room,
            carried: Vec::new(),
        };
        carrier.carry_loads(&aliases);
        carrier.split_weighted_sums();
        carrier.carry_results();
        for &Carried { old, param, .. } in &carrier.carried {
            replacements.insert(old, param);
        }
    }
    replacements.apply(function)
}

/// A value that a parameter of the header replaces, with that parameter's first and next value.
struct Carried {
    old: Value,
    param: Value,
    first: Value,
    next: Value,
}

struct Carrier<'a> {
    function: &'a mut Function,
    shape: Shape<'a>,
    recurrences: Recurrences,
    /// For scalars, and for vectors.
    room: [u32; 2],
    carried: Vec<Carried>,
}

impl Carrier<'_> {
    fn carry_loads(&mut self, aliases: &Aliases) {
        let insts = &self.function[self.shape.header].insts;
        let reference = |&inst: &Value| match self.function[inst].op {
            Op::Load(access) | Op::Store(access)
                if !access.volatile && self.function[inst].args.len() < 3 =>
            {
                let form = self
                    .recurrences
                    .forms
                    .get(&self.function[inst].args[0])?
                    .clone();
                Some(Reference { inst, access, form })
            }
            _ => None,
        };
        let references: Vec<Reference> = insts.iter().filter_map(reference).collect();
        for load in &references {
            let Some(step) = load
                .form
                .step
                .as_constant()
                .filter(|&step| step != 0 && self.function[load.inst].ty != Type::Void)
            else {
                continue;
            };
            let leads = |other: &&Reference| {
                other.access.bytes == load.access.bytes
                    && load.form.distance_to(&other.form) == Some(step)
            };
            let Some(source) = references.iter().rfind(leads) else {
                continue;
            };
            if self.is_undisturbed(aliases, &references, load, source) && self.take_room(load.inst)
            {
                self.carry_load(load, source);
            }
        }
    }

    /// Whether nothing writes the place between `source` and the next iteration's `load`.
    fn is_undisturbed(
        &self,
        aliases: &Aliases,
        references: &[Reference],
        load: &Reference,
        source: &Reference,
    ) -> bool {
        let Extent::Place(place) = aliases.reads(self.function, load.inst) else {
            return false;
        };
        // `ahead` is how far the place lies from what `load` reads in the writer's own iteration.
        let disturbs = |inst: Value, ahead: i32| {
            let writer = references.iter().find(|other| other.inst == inst);
            let distance = writer.and_then(|other| load.form.distance_to(&other.form));
            match (aliases.writes(self.function, inst), distance) {
                (Extent::Place(written), Some(distance)) => {
                    let overlapping = 1 - i64::from(written.size)..place.size.into();
                    overlapping.contains(&distance.wrapping_sub(ahead).into())
                }
                (written, _) => aliases.may_overlap(&written, &Extent::Place(place.anywhere())),
            }
        };
        let insts = self.function[self.shape.header].insts.iter().copied();
        let mut after = insts.clone().skip_while(|&it| it != source.inst).skip(1);
        let mut before = insts.take_while(|&it| it != load.inst);
        !after.any(|inst| disturbs(inst, load.form.step.constant))
            && !before.any(|inst| disturbs(inst, 0))
    }

    fn take_room(&mut self, value: Value) -> bool {
        let room = &mut self.room[usize::from(self.function[value].ty == Type::Vector)];
        room.checked_sub(1).map(|left| *room = left).is_some()
    }

    fn carry_load(&mut self, load: &Reference, source: &Reference) {
        let ty = self.function[load.inst].ty;
        let content = self.function[source.inst]
            .args
            .get(1)
            .copied()
            .unwrap_or(source.inst);
        let mut builder = Builder::at(
            self.function,
            self.shape.preheader,
            self.function[load.inst].location,
        );
        let address = load.form.start.build(&mut builder);
        let first = builder.load(ty, load.access, address);
        builder.block = self.shape.header;
        let same = content == source.inst
            && source.access.signed == load.access.signed
            && builder.ty(content) == ty;
        let next = if same {
            content
        } else {
            as_loaded(&mut builder, content, ty, load.access)
        };
        self.add(load.inst, first, next);
    }

    fn add(&mut self, old: Value, first: Value, next: Value) {
        let param = (self.function).add_param(self.shape.header, self.function[old].ty);
        self.shape.pass(self.function, first, next);
        self.carried.push(Carried {
            old,
            param,
            first,
            next,
        });
    }

    /// `a + 2b + c` is as quick as `(a + b) + (b + c)`, whose first half the last iteration computed
    /// if `a` was then `b` and `b` was then `c`.
    fn split_weighted_sums(&mut self) {
        let header = self.shape.header;
        let follows = |one: Value, other: Value| {
            self.carried
                .iter()
                .any(|it| (it.old, it.next) == (one, other))
        };
        let terms = |function: &Function, value: Value| match (
            function[value].op,
            &function[value].args[..],
        ) {
            (Op::Binary(Binary::Add), &[x, y]) => vec![(x, y), (y, x)],
            _ => Vec::new(),
        };
        let mut builder = Builder::new(self.function, header);
        for inst in std::mem::take(&mut builder.function[header].insts) {
            let function = &*builder.function;
            let triples = terms(function, inst).into_iter().flat_map(|(sum, z)| {
                terms(function, sum)
                    .into_iter()
                    .map(move |(x, y)| [x, y, z])
            });
            let found = triples
                .flat_map(|[x, y, z]| [[x, y, z], [z, y, x], [x, z, y]])
                .find_map(|[a, twice, c]| {
                    let doubles = function[twice].op == Op::Binary(Binary::Shl)
                        && function.bits_of(function[twice].args[1]) == Some(1);
                    let b = doubles.then(|| function[twice].args[0])?;
                    (follows(a, b) && follows(b, c)).then_some([[a, b], [b, c]])
                });
            if let Some(halves) = found {
                builder.location = builder.function[inst].location;
                builder.function[inst].args =
                    halves.map(|[x, y]| builder.binary(Binary::Add, x, y))[..].into();
            }
            builder.function[header].insts.push(inst);
        }
    }

    /// An operation on carried values is carried too, if the loop does it on their next values.
    fn carry_results(&mut self) {
        let insts = self.function[self.shape.header].insts.clone();
        for &inst in &insts {
            let Inst {
                op,
                ty,
                args,
                location,
            } = self.function[inst].clone();
            let in_turn = |&arg: &Value| match self.carried.iter().find(|it| it.old == arg) {
                Some(&Carried { first, next, .. }) => Some((first, next)),
                None => self.recurrences.is_invariant(arg).then_some((arg, arg)),
            };
            let Some((firsts, nexts)) = args
                .iter()
                .map(in_turn)
                .collect::<Option<(Operands, Operands)>>()
            else {
                continue;
            };
            let commutes = matches!(op, Op::Binary(op) if op.commutes());
            let repeats = |&&other: &&Value| {
                let other = &self.function[other];
                other.op == op
                    && other.ty == ty
                    && (other.args == nexts || commutes && other.args.iter().rev().eq(&nexts))
            };
            let next = insts
                .iter()
                .find(repeats)
                .filter(|_| op.is_pure() && nexts != args);
            if let Some(&next) = next
                && self.take_room(inst)
            {
                let mut builder = Builder::at(self.function, self.shape.preheader, location);
                let first = builder.inst(op, ty, &firsts);
                self.add(inst, first, next);
            }
        }
    }
}
