//! The machine's instructions that C can call: code generation lists them, and the frontend declares them.

/// An instruction that C calls as `__builtin_<mnemonic>`. Variants share a mnemonic.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct InstructionBuiltin {
    pub mnemonic: String,
    /// What [`Op::Builtin`](crate::Op::Builtin) calls it.
    pub index: u32,
    pub operands: Vec<OperandClass>,
    pub result: OperandClass,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OperandClass {
    /// An `int`.
    Scalar,
    /// A `vector`.
    Vector,
    /// An integer constant expression.
    Immediate,
}
