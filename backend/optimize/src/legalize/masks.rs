//! Carries a `where` mask from caller to callee.
//!
//! Each thread has a word of `__where_mask`: 0 when every cell is active, otherwise 1 + the address
//! of a line that holds the mask. A masked call sets the word for its duration. A function that
//! consults its caller's mask tests the word once, and has a copy of its body for each case.

use connex_ir::{
    Access, Binary, Block, BranchHint, Builder, Call, Cfg, Function, Inst, Module, Op, Symbol,
    Table, Terminator, Type, Value,
};
use rayon::prelude::*;

use super::runtime::Runtime;
use crate::Context;
use crate::calls::CallGraph;
use crate::edit::{Cloner, Replacements, has_op, instructions, new_slot, rewrite, split_entry};

const WORD: Access = Access {
    volatile: true,
    ..Access::WORD
};

/// Which functions have anything to do with masks.
pub(crate) struct MaskUse {
    /// It may be entered with some cells inactive.
    entered_masked: Table<Symbol, bool>,
    /// It, or a function that inherits its mask, may consult the mask.
    consults: Table<Symbol, bool>,
}

impl MaskUse {
    pub fn new(module: &Module) -> MaskUse {
        let mut entered_masked = Table::filled(module.symbols.len(), false);
        let mut consults = Table::filled(module.symbols.len(), true);
        if !module.functions.par_iter().any(has_masks) {
            return MaskUse {
                entered_masked,
                consults,
            };
        }
        let graph = CallGraph::new(module);
        let (mut heirs, mut ancestors) = (Vec::new(), Vec::new());
        for function in &module.functions {
            let symbol = function.symbol;
            let started = module.name(symbol) == "main" && !graph.is_address_taken(symbol);
            entered_masked[symbol] |= !graph.has_known_callers(symbol) && !started;
            consults[symbol] = graph.body(symbol).is_none();
            for inst in instructions(function) {
                match (function[inst].op, function.callee(inst)) {
                    (Op::Call(call), Some(callee)) if call.masked => entered_masked[callee] = true,
                    (Op::Call(_), Some(callee)) => {
                        heirs.push((symbol, callee));
                        ancestors.push((callee, symbol));
                    }
                    (Op::CallerMask | Op::Call(Call { masked: false, .. }), _) => {
                        consults[symbol] = true
                    }
                    _ => {}
                }
            }
        }
        spread(&mut entered_masked, heirs);
        spread(&mut consults, ancestors);
        MaskUse {
            entered_masked,
            consults,
        }
    }
}

fn has_masks(function: &Function) -> bool {
    has_op(function, |op| {
        matches!(op, Op::CallerMask | Op::Call(Call { masked: true, .. }))
    })
}

/// Sets the flag of the second symbol of each pair whose first has it, until nothing changes.
fn spread(flags: &mut Table<Symbol, bool>, mut pairs: Vec<(Symbol, Symbol)>) {
    pairs.sort_unstable();
    let mut pending: Vec<Symbol> = flags.keys().filter(|&symbol| flags[symbol]).collect();
    while let Some(symbol) = pending.pop() {
        let start = pairs.partition_point(|pair| pair.0 < symbol);
        for &(_, next) in pairs[start..].iter().take_while(|pair| pair.0 == symbol) {
            if !std::mem::replace(&mut flags[next], true) {
                pending.push(next);
            }
        }
    }
}

fn word_address(builder: &mut Builder, runtime: &Runtime) -> Value {
    let thread = builder.inst(Op::ThreadIndex, Type::I32, &[]);
    let offset = builder.binary_with(Binary::Shl, thread, 2);
    let words = builder.address(runtime.symbol("__where_mask"), 0);
    builder.binary(Binary::Add, offset, words)
}

/// Removes every `CallerMask`, and the masks of calls that have no use for one.
pub(crate) fn resolve_caller_mask(
    function: &mut Function,
    context: &Context,
    masks: &MaskUse,
    runtime: &Runtime,
) -> bool {
    if !has_masks(function) {
        return false;
    }
    let mut reads = Vec::new();
    for inst in instructions(function).collect::<Vec<_>>() {
        match function[inst].op {
            Op::CallerMask => reads.push(inst),
            Op::Call(call) if call.masked => {
                let ignored = function
                    .callee(inst)
                    .is_some_and(|callee| !masks.consults[callee]);
                let mask = function[inst].args.last();
                if ignored || mask.is_some_and(|&mask| function[mask].op == Op::CallerMask) {
                    function[inst].op = Op::Call(Call {
                        masked: false,
                        ..call
                    });
                    function[inst].args.pop();
                }
            }
            _ => {}
        }
    }
    if reads.is_empty() {
        return false;
    }
    let all = function.constant(Type::Vector, 1);
    let (mut replacements, mut unmasked) = (Replacements::default(), all);
    if masks.entered_masked[function.symbol] {
        let body = split_entry(function);
        let (masked, mask) = test_word(function, runtime, body);
        if !context.level.is_for_speed() {
            unmasked = function.add_param(body, Type::Vector);
            function[Function::ENTRY].terminator.edges_mut()[1]
                .args
                .push(all);
            Builder::new(function, masked).jump(body, &[mask]);
        } else {
            let cloner = copy_body(function, body, masked);
            Builder::new(function, masked).jump(cloner.block(body), &[]);
            let copies = reads.iter().filter_map(|read| cloner.values.get(read));
            copies.for_each(|&copy| replacements.insert(copy, mask));
        }
    }
    reads
        .iter()
        .for_each(|&read| replacements.insert(read, unmasked));
    for block in function.blocks.values_mut() {
        block.insts.retain(|&inst| !replacements.contains(inst));
    }
    replacements.apply(function)
}

/// Ends the entry with a branch to `body`, or to a new block that loads the mask.
fn test_word(function: &mut Function, runtime: &Runtime, body: Block) -> (Block, Value) {
    let masked = function.add_block();
    let mut builder = Builder::new(function, Function::ENTRY);
    builder.location = builder.function.location;
    let address = word_address(&mut builder, runtime);
    let condition = builder.load(Type::I32, WORD, address);
    builder.terminate(Terminator::Branch {
        condition,
        edges: [masked.into(), body.into()],
        hint: BranchHint {
            taken: Some(u16::MAX / 64),
            ..BranchHint::default()
        },
    });
    builder.block = masked;
    let line = builder.binary_with(Binary::Add, condition, -1);
    (masked, builder.load(Type::Vector, Access::LINE, line))
}

/// The copy is the rare case, so its loops are not unrolled.
fn copy_body(function: &mut Function, body: Block, masked: Block) -> Cloner {
    let mut blocks = Cfg::new(function).order()[1..].to_vec();
    blocks.retain(|&block| block != masked);
    debug_assert_eq!(blocks[0], body);
    let mut cloner = Cloner::default();
    cloner.clone_blocks(function, &blocks);

    for &block in &blocks {
        if let Some(source) = &mut function[cloner.block(block)].source_loop {
            source.unroll = Some(1);
        }
    }
    cloner
}

pub(crate) fn lower_masked_calls(function: &mut Function, runtime: &Runtime) -> bool {
    let mut line = None;
    has_op(function, |op| {
        matches!(op, Op::Call(Call { masked: true, .. }))
    }) && rewrite(function, |builder, inst| {
        let Op::Call(call @ Call { masked: true, .. }) = builder.function[inst].op else {
            return None;
        };
        let Inst { ty, mut args, .. } = builder.function[inst].clone();
        let mask = args.pop()?;
        let word = if builder.function.bits_of(mask).is_some_and(|bits| bits != 0) {
            builder.int(0)
        } else {
            let line = *line.get_or_insert_with(|| new_slot(builder.function, Type::Vector));
            builder.store(Access::LINE, line, mask);
            builder.binary_with(Binary::Add, line, 1)
        };
        let address = word_address(builder, runtime);
        let outer = builder.load(Type::I32, WORD, address);
        builder.store(WORD, address, word);
        let result = builder.inst(
            Op::Call(Call {
                masked: false,
                ..call
            }),
            ty,
            &args,
        );
        builder.store(WORD, address, outer);
        Some(result)
    })
}
