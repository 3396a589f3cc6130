//! The compiler's intermediate representation: SSA with block parameters, in flat indexed arrays.
//!
//! The frontend makes a [`Module`], the back end's passes rewrite it, and code generation consumes
//! it. It knows no machine: only that pointers are 32 bits and, where there is an array, that a
//! [`Type::Vector`] is one line of 16-bit cells.
//!
//! Start with [`op`] for what an instruction means, then [`function`] for how code is held.
//! [`Builder`] writes code, [`evaluate`] is the one constant evaluator, and [`Cfg`],
//! [`Dominators`] and [`Loops`] are the control-flow analyses that every pass shares. [`text`] prints
//! and parses modules, [`verify`] checks them and [`interpret`] runs them.

mod builder;
mod builtin;
mod cfg;
pub mod debug;
mod dominators;
mod entity;
pub mod evaluate;
pub mod function;
pub mod interpret;
mod loops;
pub mod module;
pub mod op;
mod probe;
mod random;
pub mod text;
pub mod verify;

pub use builder::Builder;
pub use builtin::{InstructionBuiltin, OperandClass};
pub use cfg::Cfg;
pub use dominators::Dominators;
pub use entity::{Entity, Table};
pub use function::{
    Attributes, Binding, Block, BlockData, BranchHint, Coherence, Edge, Function, Inlining, Inst,
    Operands, Purity, Slot, SlotData, SourceLoop, Terminator, Value,
};
pub use loops::{Loop, LoopData, Loops};
pub use module::{
    Asm, AsmData, AsmOperand, Data, Definition, File, Linkage, Location, Module, Relocation, Space,
    Symbol, SymbolData,
};
pub use op::{
    Access, AliasClass, Binary, Call, Condition, Conversion, Direction, Fill, FloatBinary,
    FloatCondition, Op, Reduction, Type, Unary,
};
pub use probe::{Probe, Tally};
pub use random::Random;
