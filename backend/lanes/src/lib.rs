//! Turns a *lane program*, scalar code that every cell runs for itself, into vector code.
//!
//! A lane program is reducible SSA. Its scalars differ between cells only through [`Op::Cell`], and
//! [`Op::Line`] makes a vector of them again; instructions on vectors appear as they are. Whatever
//! is the same in all cells, main memory and calls included, stays on the controller.
//!
//! Under a condition that differs between cells, vector stores and reductions see only the active
//! cells, inactive ones never fault, and the controller neither faults nor loops unless some cell is
//! active, though it may read a few bytes beside what some cell has read. A line access with a
//! scalar address is taken never to fault. A join of a value with `Undefined` is that value, with
//! its range: the cells that bring `Undefined` must not compute their results from it.
//!
//! Start with [`widen`], which lists the passes.
//!
//! [`Op::Cell`]: connex_ir::Op::Cell
//! [`Op::Line`]: connex_ir::Op::Line

mod arms;
mod canonical;
mod copy;
mod cost;
mod guess;
mod limbs;
mod linearize;
mod mask;
mod options;
mod plan;
mod predicate;
mod reach;
mod repeat;
mod results;
mod schedule;
mod sums;
mod uniformity;
mod variable;

use connex_ir::{Block, Coherence, Function, Op, Terminator};
use connex_optimize::scalar::{promote_slots, remove_dead_code, simplify_cfg};
use connex_optimize::{Context, clean_up, edit};

pub use arms::choose_where_paths;
use cost::Model;
pub use cost::Prices;
pub use guess::slots;
pub use options::{Costs, Obstacle, Options};
use plan::Plan;
use uniformity::Uniformity;

/// Widens a lane program, which is not yet one of the module's functions. After an obstacle the
/// function is of no further use.
pub fn widen(
    function: &mut Function,
    context: &Context,
    options: &Options,
) -> Result<(), Obstacle> {
    let mut uniformity = prepare(function, context)?;
    if sums::restart_sums(function, &uniformity.schedule.flow, &uniformity.varying) {
        uniformity = Uniformity::new(function);
    }
    force_coherence(function, &uniformity, options.coherence);
    limbs::split(function, &uniformity.varying, context.target)?;
    remove_dead_code(function, context);

    let prices = Prices {
        costs: options.costs,
        threads: context.target.threads,
    };
    let mut schedule = schedule_split(function)?;
    results::count_in_cells(function, &schedule);
    remove_dead_code(function, context);
    let mut model = Model::new(function, &schedule, prices);
    if copy::copy_unanimous_arms(function, &schedule, &model) {
        schedule = schedule_split(function)?;
        model = Model::new(function, &schedule, prices);
    }
    let plan = Plan::new(function, &schedule, &model);
    linearize::linearize(function, &schedule, &plan)?;
    promote_slots(function);
    remove_dead_code(function, context);
    clean_up(function, context);
    edit::compact(function);
    Ok(())
}

/// Makes the program canonical and free of divergent switches, and finds what varies in it.
fn prepare(function: &mut Function, context: &Context) -> Result<Uniformity, Obstacle> {
    promote_slots(function);
    loop {
        simplify_cfg(function);
        function.compact();
        canonical::canonicalize(function)?;
        remove_dead_code(function, context);
        let uniformity = Uniformity::new(function);
        let mut expanded = false;
        for block in divergent_blocks(function, &uniformity) {
            match function[block].terminator {
                Terminator::Switch { .. } => canonical::expand_switch(function, block),
                Terminator::Return(_) => {
                    return Err(Obstacle::new(
                        function[block].location,
                        "its result differs between cells",
                    ));
                }
                _ => continue,
            }
            expanded = true;
        }
        if !expanded {
            return Ok(uniformity);
        }
    }
}

fn divergent_blocks(function: &Function, uniformity: &Uniformity) -> Vec<Block> {
    let blocks = uniformity.schedule.order.iter().copied();
    blocks
        .filter(|&block| uniformity.diverges(function, block))
        .collect()
}

fn force_coherence(function: &mut Function, uniformity: &Uniformity, forced: Coherence) {
    for block in divergent_blocks(function, uniformity) {
        if let Terminator::Branch { hint, .. } = &mut function[block].terminator
            && forced != Coherence::Unknown
        {
            hint.coherence = forced;
        }
    }
}

/// The schedule of a program whose varying values have been split. Changing the control flow can
/// change the order of blocks, so this checks that the scalars left are still uniform.
fn schedule_split(function: &Function) -> Result<schedule::Schedule, Obstacle> {
    let Uniformity { varying, schedule } = Uniformity::new(function);
    match varying
        .iter()
        .any(|(value, &varies)| varies && function[value].op != Op::Cell)
    {
        true => Err(Obstacle::new(
            function.location,
            "its control flow is too tangled",
        )),
        false => Ok(schedule),
    }
}
