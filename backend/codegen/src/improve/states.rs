//! Makes sure that state is intact from the instruction that sets it to each one that reads it.
//!
//! Where another instruction or a block's end comes between, the reader moves up, the setter moves
//! down, or the state is set again. Nothing that the allocator adds changes state, so afterwards a
//! mask can be dropped and raised again anywhere up to its last instruction.

use connex_isa::Mode;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::Job;
use crate::code::{Arg, Cells, Class, Code, Constraint, Guard, Inst, Reg};
use crate::target::sketch::Sketch;
use crate::target::term::Kind;
use crate::target::tile::Outcome;
use crate::target::traits::{SHIFT_REGISTER, States, state_bit};

pub fn keep_states(code: &mut Code, job: &Job) {
    let setters: FxHashMap<Reg, Inst> = code
        .insts()
        .filter_map(|inst| Some((inst.token_made()?, inst.clone())))
        .collect();
    if setters.is_empty() {
        return;
    }
    raise_readers(code, job);
    let mut keeper = Keeper {
        job,
        setters,
        held: Vec::new(),
        kept: Vec::new(),
        unused: FxHashMap::default(),
        renewed: FxHashMap::default(),
    };
    let has_state =
        |inst: &Inst| inst.guard().is_some() || inst.token_made().or(inst.token_read()).is_some();
    for block in code.blocks.keys() {
        if !code.blocks[block].insts.iter().any(has_state) {
            continue;
        }
        (keeper.held, keeper.unused, keeper.renewed) = Default::default();
        for inst in std::mem::take(&mut code.blocks[block].insts) {
            keeper.instruction(code, inst);
        }
        code.blocks[block].insts = keeper.kept.drain(..).flatten().collect();
    }
}

/// Puts each instruction that reads nothing but state right after the one that sets it.
fn raise_readers(code: &mut Code, job: &Job) {
    let is_reader = |inst: &mut Inst| {
        inst.token_read().is_some()
            && inst.uses().count() == 1
            && job.target.traits(inst).reads != SHIFT_REGISTER
    };
    let mut readers: FxHashMap<Reg, Vec<Inst>> = FxHashMap::default();
    for data in code.blocks.values_mut() {
        for reader in data.insts.extract_if(.., is_reader) {
            readers
                .entry(reader.token_read().expect("it reads state"))
                .or_default()
                .push(reader);
        }
    }
    let awaited: FxHashSet<Reg> = readers.keys().copied().collect();
    let is_awaited = |inst: &Inst| {
        inst.token_made()
            .is_some_and(|token| awaited.contains(&token))
    };
    for data in code
        .blocks
        .values_mut()
        .filter(|data| data.insts.iter().any(is_awaited))
    {
        for inst in std::mem::take(&mut data.insts) {
            let following = inst.token_made().and_then(|token| readers.remove(&token));
            data.insts.push(inst);
            data.insts.extend(following.into_iter().flatten());
        }
    }
}

struct Keeper<'a> {
    job: &'a Job<'a>,
    setters: FxHashMap<Reg, Inst>,
    /// The tokens that some states still answer to.
    held: Vec<(Reg, States)>,
    kept: Vec<Option<Inst>>,
    /// For each result or token of a setter in this block: its place, if nothing has used it yet.
    unused: FxHashMap<Reg, usize>,
    /// For a guard whose flag is set, the latest one that means the same.
    renewed: FxHashMap<Guard, Guard>,
}

impl Keeper<'_> {
    fn instruction(&mut self, code: &mut Code, mut inst: Inst) {
        for arg in inst
            .args
            .iter()
            .filter(|arg| matches!(arg, Arg::Use(_, it) if *it != Constraint::State))
        {
            arg.reg().map(|reg| self.unused.remove(&reg));
        }
        if let Some(token) = inst
            .token_read()
            .filter(|&token| !self.holds(token, self.job.target.traits(&inst).reads))
        {
            let again = self.set_again(code, token);
            inst.map_uses(|reg| if reg == token { again } else { reg });
        }
        if let Some(guard) = inst.guard() {
            let renewed = self.renew(code, Guard { set: true, ..guard });
            inst.cells = Cells::Only(if guard.set {
                renewed
            } else {
                renewed.inverted()
            });
        }
        self.keep(inst);
    }

    fn holds(&self, token: Reg, states: States) -> bool {
        self.held
            .iter()
            .any(|&(other, held)| other == token && held & states == states)
    }

    fn keep(&mut self, inst: Inst) {
        let writes = self.job.target.traits(&inst).writes;
        self.held.retain_mut(|(_, held)| {
            *held &= !writes;
            *held != 0
        });
        for reg in inst.uses() {
            self.unused.remove(&reg);
        }
        if let Some(token) = inst.token_made() {
            self.held.push((token, writes));
            self.unused
                .extend(inst.defs().map(|reg| (reg, self.kept.len())));
        }
        self.kept.push(Some(inst));
    }

    fn renew(&mut self, code: &mut Code, guard: Guard) -> Guard {
        let mut known = [Some(guard), self.renewed.get(&guard).copied()]
            .into_iter()
            .flatten();
        if let Some(intact) = known.find(|known| self.holds(known.token, state_bit(known.flag))) {
            return intact;
        }
        if self.lower_setter(guard.token) {
            return guard;
        }
        let renewed = self.test_result(code, guard).unwrap_or_else(|| Guard {
            token: self.set_again(code, guard.token),
            ..guard
        });
        self.renewed.insert(guard, renewed);
        if let Some(probe) = code.probes.take(guard) {
            code.probes.insert(renewed, probe);
        }
        renewed
    }

    /// Moves the setter of a token here, if nothing has used its results.
    fn lower_setter(&mut self, token: Reg) -> bool {
        let movable = |_: &usize| {
            self.setters[&token]
                .defs()
                .all(|reg| self.unused.contains_key(&reg))
        };
        let setter = self
            .unused
            .get(&token)
            .copied()
            .filter(movable)
            .and_then(|place| self.kept[place].take());
        setter.map(|setter| self.keep(setter)).is_some()
    }

    /// Sets a flag from the result of the guard's setter, if that tells the same.
    fn test_result(&mut self, code: &mut Code, guard: Guard) -> Option<Guard> {
        let (target, setter) = (self.job.target, &self.setters[&guard.token]);
        let set_if_not_zero = target.flag_of_result(setter.opcode, guard.flag)?;
        let result = setter.result()?;
        let (tile, mut filling) = target.cover_sketch(
            Sketch::Op(Kind::If, Mode::Vector, &[Sketch::Reg(result)]),
            |_| Mode::Vector,
        )?;
        let (Outcome::Flag { flag, set }, [step]) = (tile.outcome, &tile.steps[..]) else {
            return None;
        };
        filling
            .temporaries
            .push(code.fresh(Class::Bank(Mode::Vector)));
        let mut test = target.instantiate(step, &filling, setter.location);
        let token = code.fresh(Class::Token);
        test.args.push(Arg::Def(token, Constraint::State));
        self.keep(test);
        Some(Guard {
            token,
            flag,
            set: set == set_if_not_zero,
        })
    }

    /// Repeats the setter of a token, and gives the new token.
    fn set_again(&mut self, code: &mut Code, token: Reg) -> Reg {
        let mut setter = self.setters[&token].clone();
        for arg in &mut setter.args {
            if let Arg::Def(reg, _) = arg {
                *reg = code.fresh(code.classes[*reg]);
            }
        }
        let again = setter.token_made().expect("it sets state");
        self.keep(setter);
        again
    }
}
