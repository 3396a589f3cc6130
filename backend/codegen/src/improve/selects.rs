//! Turns selects into masked instructions.
//!
//! A masked instruction keeps its register's old value in the other cells, so its result is tied to
//! that value. This is all that the allocator needs to know: regions are opened after it has run.

use connex_ir::Table;
use connex_isa::{Mode, Space};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::Job;
use crate::code::{Arg, Cells, Class, Code, Constraint, Guard, Inst, Opcode, Reg, Role};
use crate::liveness::Liveness;

/// Makes each select the masked form of the instruction that computes one operand, or a masked copy.
pub fn fuse_selects(code: &mut Code, job: &Job) {
    let is_select = |inst: &Inst| inst.opcode == Opcode::Select;
    if !code.insts().any(is_select) {
        return;
    }
    repeat_broadcasts(code, job);
    let carried = carried_values(code, job);
    let (uses, liveness) = (code.use_counts(), Liveness::new(code, job.flow));
    for (block, data) in code.blocks.keys().zip(code.blocks.values_mut()) {
        if data.insts.iter().any(is_select) {
            let live = liveness.live_out[block]
                .iter()
                .chain(&data.arguments)
                .copied()
                .collect();
            data.insts = fuse_block(std::mem::take(&mut data.insts), live, &uses, &carried, job);
        }
    }
}

/// Gives each select its own copy of an operand that one instruction makes from scalars, if only
/// selects use it: a masked copy from the scalar costs no more than one from a vector.
fn repeat_broadcasts(code: &mut Code, job: &Job) {
    let uses = code.use_counts();
    for block in code.blocks.keys() {
        let insts = &code.blocks[block].insts;
        let is_broadcast = |inst: &&Inst| {
            job.is_movable(inst)
                && job.target.takes_rider(inst)
                && inst.uses().all(|reg| !code.is_vector(reg))
        };
        let shared = |inst: &Inst| {
            inst.result()
                .filter(|&result| code.is_vector(result) && uses[result] > 1)
        };
        let arms = || {
            insts
                .iter()
                .filter(|inst| inst.opcode == Opcode::Select)
                .flat_map(Inst::uses)
        };
        let candidates = insts
            .iter()
            .filter(is_broadcast)
            .filter_map(|inst| Some((shared(inst)?, inst.clone())));
        let repeated: FxHashMap<Reg, Inst> = candidates
            .filter(|&(result, _)| {
                arms().filter(|&arm| arm == result).count() == uses[result] as usize
            })
            .collect();
        if repeated.is_empty() {
            continue;
        }
        for mut inst in std::mem::take(&mut code.blocks[block].insts) {
            inst.map_uses(|reg| {
                let Some(mut copy) = repeated.get(&reg).cloned() else {
                    return reg;
                };
                let own = code.fresh(code.classes[reg]);
                copy.args
                    .iter_mut()
                    .filter(|arg| matches!(arg, Arg::Def(..)))
                    .for_each(|arg| *arg = Arg::write(own));
                code.blocks[block].insts.push(copy);
                own
            });
            if inst
                .result()
                .is_none_or(|result| !repeated.contains_key(&result))
            {
                code.blocks[block].insts.push(inst);
            }
        }
    }
}

/// For each value on a chain of selects from a loop's parameter to its next value: that parameter.
/// If the chain keeps to one register, the loop needs no copy.
fn carried_values(code: &Code, job: &Job) -> Table<Reg, Option<Reg>> {
    let selects = code.insts().filter(|inst| inst.opcode == Opcode::Select);
    let arms: FxHashMap<Reg, &[Arg]> = selects
        .filter_map(|inst| Some((inst.result()?, &inst.args[1..])))
        .collect();
    let mut carried = Table::filled(code.classes.len(), None);
    for data in job.flow.loops.all.values() {
        for &latch in &data.latches {
            for (&param, &next) in code.blocks[data.header]
                .params
                .iter()
                .zip(&code.blocks[latch].arguments)
            {
                leads_to(next, param, &arms, &mut carried, &mut 64);
            }
        }
    }
    carried
}

fn leads_to(
    value: Reg,
    param: Reg,
    arms: &FxHashMap<Reg, &[Arg]>,
    carried: &mut Table<Reg, Option<Reg>>,
    fuel: &mut u32,
) -> bool {
    *fuel = fuel.saturating_sub(1);
    let mut found = value == param || carried[value] == Some(param);
    if let Some(own) = arms.get(&value).filter(|_| !found && *fuel > 0) {
        own.iter()
            .filter_map(|arm| arm.reg())
            .for_each(|arm| found |= leads_to(arm, param, arms, carried, fuel));
    }
    if found {
        carried[value].get_or_insert(param);
    }
    found
}

/// For each value with one use that a masked instruction could compute: its place in the block, and
/// the last place that it can sink to.
fn maskable(insts: &[Inst], uses: &Table<Reg, u32>, job: &Job) -> FxHashMap<Reg, (usize, usize)> {
    let mut maskable = FxHashMap::default();
    let (mut next_call, mut next_store) = (insts.len(), insts.len());
    for (position, inst) in insts.iter().enumerate().rev() {
        let traits = job.target.traits(inst);
        let is_plain = matches!(inst.opcode, Opcode::Machine(_))
            && (inst.role, inst.cells) == (Role::Plain, Cells::All)
            && inst.args.iter().all(|arg| arg.is_free());
        if let Some(result) = inst
            .result()
            .filter(|&result| is_plain && traits.cellwise && uses[result] == 1)
        {
            let limit = traits
                .loads
                .map_or(next_call, |_| next_store.min(next_call));
            maskable.insert(result, (position, limit));
        }
        if traits.stores == Some(Space::Local) {
            next_store = position;
        } else if inst.is_call() || matches!(inst.opcode, Opcode::Asm(_)) {
            next_call = position;
        }
    }
    maskable
}

/// Goes backward, so that `live` tells whether an operand's register may be overwritten.
fn fuse_block(
    insts: Vec<Inst>,
    mut live: FxHashSet<Reg>,
    uses: &Table<Reg, u32>,
    carried: &Table<Reg, Option<Reg>>,
    job: &Job,
) -> Vec<Inst> {
    let maskable = maskable(&insts, uses, job);
    let mut insts: Vec<Option<Inst>> = insts.into_iter().map(Some).collect();
    for position in (0..insts.len()).rev() {
        let Some(mut inst) = insts[position].take() else {
            continue;
        };
        if let (Opcode::Select, Some(guard)) = (inst.opcode, inst.guard()) {
            let [result, yes, no] = [0, 1, 2].map(|place| {
                inst.args[place]
                    .reg()
                    .expect("a select has three registers")
            });
            let source = |arm: Reg| {
                maskable
                    .get(&arm)
                    .filter(|it| position <= it.1)
                    .map(|it| it.0)
            };
            // In quarters of an instruction.
            let cost = |&(arm, base, _): &(Reg, Reg, Guard)| {
                let masked = source(arm).and_then(|place| insts[place].as_ref());
                let masking = masked.map_or(4, |masked| u32::from(!job.target.takes_rider(masked)));
                let strays = carried[result].is_some_and(|param| carried[base] != Some(param));
                masking + 4 * u32::from(live.contains(&base)) + 3 * u32::from(strays)
            };
            let (arm, base, guard) =
                std::cmp::min_by_key((yes, no, guard), (no, yes, guard.inverted()), cost);
            let masked = source(arm).and_then(|place| insts[place].take());
            inst = tie(
                masked.unwrap_or_else(|| Inst::copy(result, arm, inst.location)),
                result,
                base,
                guard,
            );
        }
        live.extend(inst.uses());
        insts[position] = Some(inst);
    }
    insts.into_iter().flatten().collect()
}

fn tie(mut inst: Inst, result: Reg, base: Reg, guard: Guard) -> Inst {
    let tied = Arg::Def(result, Constraint::Tied(inst.args.len() as u8));
    inst.args
        .iter_mut()
        .filter(|arg| matches!(arg, Arg::Def(..)))
        .for_each(|arg| *arg = tied);
    inst.args.push(Arg::read(base));
    Inst {
        cells: Cells::Only(guard),
        ..inst
    }
}

/// Marks the instructions whose results only one mask's instructions use, so that its region need
/// not close around them.
pub fn relax_masks(code: &mut Code, job: &Job) {
    if !code.insts().any(|inst| inst.guard().is_some()) {
        return;
    }
    let uses = code.use_counts();
    let classes = &code.classes;
    let mut masked_uses: FxHashMap<(Reg, Guard), u32> = FxHashMap::default();
    let mut last_guard: FxHashMap<Reg, Guard> = FxHashMap::default();
    for inst in code
        .blocks
        .values_mut()
        .rev()
        .flat_map(|data| data.insts.iter_mut().rev())
    {
        // One that may fault would do so on the other cells of its operands, if only those ran masked.
        let traits = job.target.traits(inst);
        let is_harmless = traits.cellwise
            && !(traits.may_fault
                && inst
                    .uses()
                    .any(|reg| classes[reg] == Class::Bank(Mode::Vector)));
        if inst.cells == Cells::All && inst.role == Role::Plain && is_harmless {
            let covers = |guard: &Guard| {
                inst.defs()
                    .all(|reg| masked_uses.get(&(reg, *guard)).unwrap_or(&0) == &uses[reg])
            };
            let guard = inst
                .defs()
                .find_map(|reg| last_guard.get(&reg))
                .copied()
                .filter(covers);
            inst.cells = guard.map_or(Cells::All, Cells::AtLeast);
        }
        let (Cells::Only(guard) | Cells::AtLeast(guard)) = inst.cells else {
            continue;
        };
        // A masked instruction's last argument is the value of its other cells.
        let tied = inst.guard().is_some()
            && inst
                .args
                .iter()
                .any(|arg| matches!(arg, Arg::Def(_, Constraint::Tied(_))));
        for arg in &inst.args[..inst.args.len() - usize::from(tied)] {
            if let Arg::Use(reg, _) = *arg {
                *masked_uses.entry((reg, guard)).or_default() += 1;
                last_guard.insert(reg, guard);
            }
        }
    }
}
