//! Gives addresses and other affine values induction variables of their own, shares one variable
//! among values a constant apart, and lets the exit test use a variable that is there anyway.

use connex_ir::{Binary, Block, Builder, Condition, Function, Op, Table, Type, Value};
use rustc_hash::FxHashMap;

use super::affine::{Affine, Linear, Recurrences};
use super::count::{iterations, retest};
use super::form::shapes;
use super::hoist::may_stop;
use crate::Context;
use crate::analysis::{Counter, Flow, Ranges, Shape};
use crate::edit::{Replacements, use_counts};

/// Only this many families of a loop gain more than one root.
const FAMILIES: usize = 64;

/// An affine value that something other than an affine value needs.
struct Root {
    value: Value,
    block: Block,
    is_address: bool,
}

/// How a loop uses a value.
#[derive(Clone, Copy, Default)]
struct Usage {
    /// The uses that need no variable: those by other affine values, and by the exit test.
    absorbed: u32,
    is_address: bool,
}

/// Roots that are a constant apart.
struct Family {
    form: Affine,
    roots: Vec<Root>,
    /// Its induction variable before and after the step, if it has one.
    variable: Option<[Value; 2]>,
}

pub(crate) fn reduce_strength(function: &mut Function, context: &Context, flow: &Flow) -> bool {
    let ranges = Ranges::new(function, &flow.cfg, &flow.dominators);
    let (mut uses, mut changed) = (use_counts(function, &flow.cfg), false);
    let mut replacements = Replacements::default();
    for shape in shapes(function, flow) {
        let first_new = function.values.len();
        let recurrences = Recurrences::new(function, &shape);
        let mut reducer = Reducer {
            function,
            context,
            shape,
            recurrences,
            families: Vec::new(),
        };
        changed |= reducer.run(&ranges, &uses, &mut replacements);
        uses.grow(function.values.len(), 0);
        let added = function
            .values
            .values()
            .skip(first_new)
            .flat_map(|inst| inst.args.iter().copied());
        added
            .chain(function[shape.preheader].terminator.uses())
            .for_each(|value| uses[value] += 1);
    }
    replacements.apply(function);
    changed
}

struct Reducer<'a> {
    function: &'a mut Function,
    context: &'a Context<'a>,
    shape: Shape<'a>,
    recurrences: Recurrences,
    families: Vec<Family>,
}

impl Reducer<'_> {
    fn run(
        &mut self,
        ranges: &Ranges,
        uses: &Table<Value, u32>,
        replacements: &mut Replacements,
    ) -> bool {
        if self.recurrences.forms.is_empty() {
            return false;
        }
        let test = self.exit_test(uses);
        self.find_families(uses, test.as_ref().map(|test| test.1.tested));
        let mut room =
            self.context.target.scalar_registers / if self.shape.is_innermost() { 3 } else { 8 };
        let mut changed = false;
        for index in 0..self.families.len() {
            if self.families[index].variable.is_none()
                && room > 0
                && self.pays(&self.families[index])
            {
                room -= 1;
                let form = self.families[index].form.clone();
                self.families[index].variable = Some(self.new_variable(&form));
            }
            changed |= self.rewrite_roots(index, replacements);
        }
        changed
            | test.is_some_and(|(block, counter)| {
                self.replace_test(ranges, block, &counter).is_some()
            })
    }

    /// A counted exit that every iteration passes, and whose comparison nothing else uses.
    fn exit_test(&self, uses: &Table<Value, u32>) -> Option<(Block, Counter)> {
        self.shape
            .exits(self.function)
            .into_iter()
            .rev()
            .find_map(|(block, _)| {
                let counter = self.shape.counter(self.function, block)?;
                let alone = uses.get(self.function[block].terminator.operand()?) == Some(&1);
                let counts = self.recurrences.is_invariant(counter.bound)
                    && self.recurrences.forms.contains_key(&counter.tested);
                (alone && counts && self.shape.always_runs(block) && self.shape.owns(block))
                    .then_some((block, counter))
            })
    }

    /// Starts a family with each induction variable, and puts every root into a family.
    fn find_families(&mut self, uses: &Table<Value, u32>, tested: Option<Value>) {
        let usage = self.survey(tested);
        let (function, forms) = (&*self.function, &self.recurrences.forms);
        let variables = function[self.shape.header]
            .params
            .iter()
            .filter_map(|&param| {
                Some(Family {
                    form: forms.get(&param)?.clone(),
                    roots: Vec::new(),
                    variable: Some([param, self.shape.induction(function, param)?.next]),
                })
            });
        self.families = variables.collect();
        for &block in self.shape.blocks() {
            for &value in function[block].params.iter().chain(&function[block].insts) {
                let Usage {
                    absorbed,
                    is_address,
                } = usage.get(&value).copied().unwrap_or_default();
                let is_needed = uses.get(value).is_none_or(|&count| count > absorbed);
                let Some(form) = forms.get(&value).filter(|_| is_needed) else {
                    continue;
                };
                let is_near = |family: &Family| {
                    let distance = family.form.distance_to(form);
                    distance.is_some_and(|it| self.context.target.immediates.contains(&it.into()))
                };
                let near = self.families.iter().take(FAMILIES).position(is_near);
                let index = near.unwrap_or_else(|| {
                    self.families.push(Family {
                        form: form.clone(),
                        roots: Vec::new(),
                        variable: None,
                    });
                    self.families.len() - 1
                });
                self.families[index].roots.push(Root {
                    value,
                    block,
                    is_address,
                });
            }
        }
    }

    fn survey(&self, tested: Option<Value>) -> FxHashMap<Value, Usage> {
        let (function, forms) = (&*self.function, &self.recurrences.forms);
        let mut usage: FxHashMap<Value, Usage> = FxHashMap::default();
        let params = function[self.shape.header].params.iter();
        let nexts = params
            .filter(|param| forms.contains_key(param))
            .filter_map(|&param| Some(self.shape.arguments(function, param)?[1]));
        for value in nexts.chain(tested) {
            usage.entry(value).or_default().absorbed += 1;
        }
        for inst in self.shape.instructions(function) {
            let args = &function[inst].args;
            if forms.contains_key(&inst) {
                for &arg in args {
                    usage.entry(arg).or_default().absorbed += 1;
                }
            } else if let Op::Load(_) | Op::Store(_) = function[inst].op {
                usage.entry(args[0]).or_default().is_address = true;
            }
        }
        usage
    }

    /// A variable costs one addition in every iteration, and a register unless it frees a base.
    fn pays(&self, family: &Family) -> bool {
        let always = family
            .roots
            .iter()
            .any(|root| self.shape.always_runs(root.block));
        let is_address = family.roots.iter().any(|root| root.is_address);
        let cost = family
            .roots
            .iter()
            .map(|root| self.recurrences.forms[&root.value].cost)
            .max()
            .unwrap_or(0);
        let simple = self.shape.is_innermost() && self.shape.blocks().len() <= 4;
        let least = match (always, is_address) {
            (true, true) if self.shape.is_innermost() => 1,
            (true, _) => 2,
            (false, true) if simple => 2,
            (false, _) if self.shape.blocks().len() <= 8 => 3,
            _ => u32::MAX,
        };
        cost >= least && family.form.step != Linear::default()
    }

    fn new_variable(&mut self, form: &Affine) -> [Value; 2] {
        let Shape {
            preheader,
            header,
            latch,
            ..
        } = self.shape;
        let param = self.function.add_param(header, Type::I32);
        let mut builder = Builder::at(self.function, preheader, self.function[header].location);
        let start = form.start.build(&mut builder);
        let step = form.step.build(&mut builder);
        (builder.block, builder.location) = (latch, builder.function[latch].location);
        let next = builder.binary(Binary::Add, param, step);
        self.shape.pass(self.function, start, next);
        [param, next]
    }

    fn rewrite_roots(&mut self, index: usize, replacements: &mut Replacements) -> bool {
        let family = &self.families[index];
        let Some([param, next]) = family.variable else {
            return false;
        };
        let mut changed = false;
        for root in family
            .roots
            .iter()
            .filter(|root| root.value != param && root.value != next)
        {
            let offset = family
                .form
                .distance_to(&self.recurrences.forms[&root.value])
                .expect("a family is parallel");
            let args = [param, self.function.constant(Type::I32, offset.into())];
            let inst = &mut self.function[root.value];
            if inst.op != Op::Param {
                changed |= inst.args[..] != args;
                (inst.op, inst.args) = (Op::Binary(Binary::Add), args[..].into());
            } else {
                let location = self.function[root.block].location;
                let sum =
                    self.function
                        .add_inst(Op::Binary(Binary::Add), Type::I32, &args, location);
                self.function[root.block].insts.insert(0, sum);
                replacements.insert(root.value, sum);
                changed = true;
            }
        }
        changed
    }

    /// Whether only its one exit can end the loop, so that every iteration counted really runs.
    fn runs_to_count(&self) -> bool {
        let stops = |inst| may_stop(self.function, self.context, inst);
        self.shape.exits(self.function).len() == 1
            && !self
                .shape
                .instructions(self.function)
                .into_iter()
                .any(stops)
    }

    /// Whether a family's variable is in use, and cannot wrap round to its last value too early.
    fn ends_once(
        &self,
        ranges: &Ranges,
        counter: &Counter,
        count: &Linear,
        family: &Family,
    ) -> bool {
        let Some(step) = family.form.step.as_constant().filter(|&step| step != 0) else {
            return false;
        };
        // An address that every iteration uses cannot come round to its start before the last one.
        let is_walked = |root: &Root| root.is_address && self.shape.always_runs(root.block);
        let walks = family.roots.iter().any(is_walked) && self.runs_to_count();
        let few = (count.as_constant())
            .is_some_and(|count| count > 0 && count.checked_mul(step).is_some());
        let most = (1 << 28) / i64::from(step).abs();
        let is_small = |end| {
            ranges
                .at(self.function, end, self.shape.preheader)
                .is_within(-most, most)
        };
        let bounded = counter.step.abs() == 1
            && counter.condition != Condition::Ne
            && is_small(counter.induction.start)
            && is_small(counter.bound);
        !family.roots.is_empty() && (walks || step % 2 != 0 || few || bounded)
    }

    /// Frees a variable that only counts, by testing another or by counting down to zero.
    fn replace_test(&mut self, ranges: &Ranges, block: Block, counter: &Counter) -> Option<()> {
        let own = self.families.iter().position(|family| {
            family
                .variable
                .is_some_and(|it| it[0] == counter.induction.param)
        })?;
        let unreduced = |family: &Family| family.variable.is_none();
        if !self.families[own].roots.is_empty() || self.families.iter().any(unreduced) {
            return None;
        }
        let count = iterations(self.function, Some(ranges), &self.shape, counter)?;
        let serves = |family: &&Family| self.ends_once(ranges, counter, &count, family);
        let (form, variable, end) = match self.families.iter().find(serves) {
            Some(Family { form, variable, .. }) => (
                form.clone(),
                (*variable)?,
                form.start.clone().plus(&count, form.step.constant),
            ),
            None if self.function.bits_of(counter.bound) == Some(0)
                && counter.condition == Condition::Ne =>
            {
                return None;
            }
            None => {
                let form = Affine {
                    start: count,
                    step: Linear::constant(-1),
                    cost: 0,
                };
                let variable = self.new_variable(&form);
                (form, variable, Linear::default())
            }
        };
        let stepped = block == self.shape.latch;
        let end = if stepped {
            end
        } else {
            end.plus(&form.step, -1)
        };
        let mut builder = Builder::at(
            self.function,
            self.shape.preheader,
            self.function[block].location,
        );
        let end = end.build(&mut builder);
        retest(
            self.function,
            block,
            counter.exit,
            variable[usize::from(stepped)],
            end,
        );
        Some(())
    }
}
