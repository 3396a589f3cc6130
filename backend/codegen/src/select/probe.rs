//! Asks the selector what one operation would cost.

use connex_isa::Mode;
use egg::Id;

use super::cover::{Cover, Demands};
use super::graph::Graph;
pub use super::import::{kind_of, mode_of};
use super::rules::Rules;
use crate::code::{Base, Known};
use crate::target::Target;
use crate::target::term::Kind;

/// The cost of each operator on operands in registers; `None` if nothing covers it.
pub fn costs(target: &Target, rules: &Rules, operators: &[(Kind, Mode)]) -> Vec<Option<u32>> {
    let mut graph = Graph::new(rules, false, 0);
    let roots = operators
        .iter()
        .map(|&(kind, mode)| example(&mut graph, kind, mode))
        .collect();
    let graph = graph.finish();
    let demands = Demands {
        roots,
        ..Demands::default()
    };
    let cover = Cover::new(target, &graph, &demands, false);
    demands
        .roots
        .iter()
        .map(|&root| cover.cost(graph.canonical(root)))
        .collect()
}

fn example(graph: &mut Graph, kind: Kind, mode: Mode) -> Id {
    match kind {
        Kind::Number(number) => return graph.number(mode, number),
        Kind::Symbol(_) => return graph.known(mode, Known::Address(Base::Runtime(0), 0)),
        _ => {}
    }
    let operands = (0..kind.arity()).map(|position| {
        let mode = kind.operand_mode(mode, position);
        let input = graph.input(position as u32, mode, false);
        match (kind, position) {
            (Kind::Select, 0) | (Kind::ReduceWhere(_), 1) | (Kind::StoreWhere, 2) => {
                graph.add(Kind::If, mode, &[input])
            }
            _ => input,
        }
    });
    let operands: Vec<Id> = operands.collect();
    graph.add(kind, mode, &operands)
}
