//! Turns away the loops that no plan could serve, before they are copied.

use connex_ir::{BlockData, Function, Loop, Module, Op, Purity, Type, Value};
use connex_optimize::analysis::Flow;

use crate::obstacle::{Obstacle, Result};

/// The most instructions, parameters and edges in a nest.
pub const LARGEST: usize = 4000;

pub fn screen(module: &Module, function: &Function, flow: &Flow, id: Loop) -> Result<()> {
    let data = &flow.loops[id];
    let hints = function[data.header].source_loop.unwrap_or_default();
    if hints.no_vectorize && !hints.parallel {
        return Err(Obstacle::new("a pragma turns vectorizing off"));
    }
    let blocks = || data.blocks.iter().map(|&block| &function[block]);
    let size =
        |block: &BlockData| block.insts.len() + block.params.len() + block.terminator.edges().len();
    if blocks().map(size).sum::<usize>() > LARGEST {
        return Err(Obstacle::new(format!("it has over {LARGEST} instructions")));
    }
    for &value in blocks().flat_map(|block| &block.insts) {
        let inst = &function[value];
        let refuse = |reason: &str| Err(Obstacle::new(reason).at(inst.location));
        let on_array = |&value: &Value| function[value].ty == Type::Vector;
        match inst.op {
            _ if on_array(&value) || inst.args.iter().any(on_array) => {
                return refuse("it is written in Vector-C");
            }
            Op::Load(access) | Op::Store(access) if access.volatile => {
                return refuse("it accesses a volatile object");
            }
            Op::Call(_) if hints.parallel => {}
            Op::Call(_) => {
                let callee = function.callee(value).map(|callee| &module.symbols[callee]);
                if callee.is_none_or(|callee| callee.attributes.purity != Purity::NoMemory) {
                    let name = callee.map_or("a function pointer".into(), |callee| {
                        format!("`{}`", callee.name)
                    });
                    let obstacle = Obstacle::new(format!("it calls {name}")).at(inst.location);
                    return Err(obstacle.remedy("define the function `static inline` in this file"));
                }
            }
            Op::Asm(_) => return refuse("it holds inline assembly"),
            Op::ThreadIndex => return refuse("it uses a thread-local variable"),
            Op::StackAllocate | Op::StackSave | Op::StackRestore | Op::VariadicArguments => {
                return refuse("it works on the stack frame");
            }
            _ => {}
        }
    }
    Ok(())
}
