//! Checks that the machine's calling convention is one that a file of libconnex can follow.
//!
//! Assembly names its registers, so such a file has a comment like
//! `/* assumes: arguments R0 R1, callee_saved R6 R7 */`. A role's registers must start with those
//! that are given; but a list of saved registers may have any of those, and no others. The
//! stack may be aligned to the number of bytes that is given, or to fewer.

use crate::Failure;
use connex_isa::{Machine, Mode, Register};
use connex_library::{FOLDER, File};

pub fn check(machine: &Machine, file: &File) -> Result<(), Failure> {
    let comment = file.text.split_once("/* assumes:");
    let Some((clauses, _)) = comment.and_then(|(_, rest)| rest.split_once("*/")) else {
        return Ok(());
    };
    for clause in clauses.split(',') {
        let words: Vec<_> = clause.split_whitespace().filter(|&it| it != "*").collect();
        let (role, names) = (words[0], &words[1..]);
        let (holds, relation) = agrees(machine, role, names);
        if !holds {
            return Err(Failure::new(format_args!(
                "the program needs {FOLDER}{}, which works only if the convention's `{role}` has {relation} ({})",
                file.path,
                names.join(" ")
            )));
        }
    }
    Ok(())
}

/// Whether a clause holds, and how a message puts what it asks.
fn agrees(machine: &Machine, role: &str, names: &[&str]) -> (bool, &'static str) {
    if role == "stack_alignment" {
        let most: u32 = names[0].parse().expect("libconnex gives a number");
        return (machine.convention.stack_alignment <= most, "at most");
    }
    let assumed = names.iter().filter_map(|name| machine.register_named(name));
    let (assumed, actual): (Vec<_>, _) = (assumed.collect(), registers(machine, role));
    match role.ends_with("_saved") {
        true => (actual.iter().all(|it| assumed.contains(it)), "at most"),
        false => (actual.starts_with(&assumed), "at its start"),
    }
}

fn registers(machine: &Machine, role: &str) -> Vec<Register> {
    let convention = &machine.convention;
    let of = |mode: Mode, list: &[Register]| {
        let list = list.iter().copied();
        list.filter(|&it| machine[it].mode == mode).collect()
    };
    match role {
        "arguments" => convention.arguments.clone(),
        "results" => convention.results.clone(),
        "link" => vec![convention.link],
        "stack_pointer" => vec![convention.stack_pointer],
        "vector_stack_pointer" => convention.vector_stack_pointer.into_iter().collect(),
        "callee_saved" => convention.callee_saved.clone(),
        "scalar_callee_saved" => of(Mode::Scalar, &convention.callee_saved),
        "scalar_caller_saved" => of(Mode::Scalar, &convention.caller_saved),
        _ => unreachable!("libconnex names the unknown role `{role}`"),
    }
}
