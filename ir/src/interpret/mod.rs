//! Runs a verified module directly: the reference against which passes are tested.
//!
//! ```
//! use connex_ir::interpret::{Datum, Interpreter, Limits};
//! let text = "function @twice(x) -> i32 {\n y = call @double, x\n return y\n}";
//! let module = connex_ir::text::parse(text).unwrap();
//! let mut interpreter = Interpreter::new(&module, Limits::default());
//! let result = interpreter.call_with("twice", &[Datum::int(21)], &mut |_memory, name, args| {
//!     assert_eq!(name, "double");
//!     Ok(Datum::Scalar(2 * args[0].bits()))
//! });
//! assert_eq!(result, Ok(Datum::int(42)));
//! ```
//!
//! Objects lie in order from the bottom of their memory, whatever their section, and stacks grow
//! down from the top. An undefined value is a fixed pattern that is unlikely to be right by luck.

mod array;
mod execute;
mod memory;

use std::fmt;
use std::rc::Rc;

use crate::{Definition, Linkage, Module, Op, Space, Symbol, Table};
use memory::FIRST_ADDRESS;
pub use memory::Memory;

/// A value at run time. An instruction without a result gives `Scalar(0)`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Datum {
    /// In the form of [`Type::wrap`](crate::Type::wrap).
    Scalar(u64),
    Vector(Rc<[u16]>),
}

impl Datum {
    pub const VOID: Datum = Datum::Scalar(0);

    pub fn int(value: i32) -> Datum {
        Datum::Scalar((value as u32).into())
    }

    /// A scalar's bits, or a vector's first cell.
    pub fn bits(&self) -> u64 {
        self.cell(0)
    }

    /// One cell of a vector. A scalar is the same in every cell.
    pub fn cell(&self, index: usize) -> u64 {
        match self {
            Datum::Scalar(bits) => *bits,
            Datum::Vector(cells) => cells[index].into(),
        }
    }

    /// A vector's cells. A scalar has none.
    pub fn cells(&self) -> &[u16] {
        match self {
            Datum::Scalar(_) => &[],
            Datum::Vector(cells) => cells,
        }
    }
}

/// Why a run ended without returning.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Trap {
    DivisionByZero,
    BadAddress(u32),
    Misaligned(u32),
    BadLine(u32),
    Unreachable,
    StackOverflow,
    StepLimit,
    /// Neither the module nor the host defines this function.
    Undefined(String),
    /// The operation has no meaning without a machine, or outside a lane program.
    Unsupported(Op),
    /// The host ended the run with this status.
    Exit(i32),
}

impl fmt::Display for Trap {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Trap::DivisionByZero => write!(out, "division by zero"),
            Trap::BadAddress(address) => write!(out, "bad address {address:#x}"),
            Trap::Misaligned(address) => write!(out, "misaligned access at {address:#x}"),
            Trap::BadLine(address) => write!(out, "no line at local address {address:#x}"),
            Trap::Unreachable => write!(out, "unreachable code was reached"),
            Trap::StackOverflow => write!(out, "stack overflow"),
            Trap::StepLimit => write!(out, "the step limit was reached"),
            Trap::Undefined(name) => write!(out, "`{name}` is not defined"),
            Trap::Unsupported(op) => write!(out, "`{op}` cannot be interpreted"),
            Trap::Exit(status) => write!(out, "exit with status {status}"),
        }
    }
}

impl std::error::Error for Trap {}

/// Answers calls of functions that the module does not define, given their name and arguments.
pub type Host<'h> = dyn FnMut(&mut Memory, &str, &[Datum]) -> Result<Datum, Trap> + 'h;

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub cells: usize,
    /// Of local memory; more are added if the module's objects need them.
    pub lines: u32,
    pub stack_bytes: u32,
    /// Instructions and terminators, over all calls.
    pub steps: u64,
}

impl Default for Limits {
    fn default() -> Limits {
        Limits {
            cells: 128,
            lines: 1024,
            stack_bytes: 1 << 20,
            steps: 100_000_000,
        }
    }
}

pub struct Interpreter<'m> {
    pub memory: Memory,
    /// What [`Op::ThreadIndex`] gives.
    pub thread: u32,
    /// Instructions and terminators run so far.
    pub steps: u64,
    /// Those steps that give or take a vector, splats aside.
    pub vector_steps: u64,
    module: &'m Module,
    step_limit: u64,
    definitions: Table<Symbol, Definition>,
    addresses: Table<Symbol, u32>,
    /// Where objects end, in each [`Space`].
    ends: [u32; 2],
}

/// Symbols other than objects have addresses from here on, where there is no memory.
const CODE: u32 = 0x7000_0000;

impl<'m> Interpreter<'m> {
    pub fn new(module: &'m Module, limits: Limits) -> Interpreter<'m> {
        let definitions = module.definitions();
        let code = |(symbol, definition): (Symbol, &Definition)| match (
            definition,
            module.symbols[symbol].linkage,
        ) {
            (Definition::Elsewhere, Linkage::Weak) => 0,
            _ => CODE + 16 * symbol.0,
        };
        let mut addresses: Table<Symbol, u32> = definitions.iter().map(code).collect();
        let mut ends = [FIRST_ADDRESS, 0];
        for data in &module.data {
            let end = &mut ends[data.space as usize];
            addresses[data.symbol] = end.next_multiple_of(data.align);
            *end = addresses[data.symbol] + data.size;
        }
        for &(alias, target) in &module.aliases {
            addresses[alias] = addresses[target];
        }
        let lines = limits.lines.max(ends[Space::Local as usize].div_ceil(4));
        let bytes = (ends[Space::Main as usize] + limits.stack_bytes).next_multiple_of(16);
        let mut interpreter = Interpreter {
            memory: Memory {
                cells: limits.cells,
                main: vec![0; bytes as usize],
                local: vec![0; lines as usize * limits.cells],
            },
            thread: 0,
            steps: 0,
            vector_steps: 0,
            module,
            step_limit: limits.steps,
            definitions,
            addresses,
            ends,
        };
        interpreter.initialize();
        interpreter
    }

    fn initialize(&mut self) {
        for data in &self.module.data {
            let start = self.addresses[data.symbol] as usize;
            if data.space == Space::Local {
                let cells = &mut self.memory.local[start / 4 * self.memory.cells..];
                for (cell, bytes) in cells.iter_mut().zip(data.bytes.chunks(2)) {
                    *cell = u16::from_le_bytes([bytes[0], *bytes.get(1).unwrap_or(&0)]);
                }
                continue;
            }
            let object = &mut self.memory.main[start..];
            object[..data.bytes.len()].copy_from_slice(&data.bytes);
            for word in &data.relocations {
                let target = self.addresses[word.symbol].wrapping_add_signed(word.addend);
                object[word.offset as usize..][..4].copy_from_slice(&target.to_le_bytes());
            }
        }
    }

    /// The address of a symbol, in its own memory.
    pub fn address(&self, name: &str) -> Option<u32> {
        self.module.find(name).map(|symbol| self.addresses[symbol])
    }

    /// Runs a function that calls nothing outside the module.
    pub fn call(&mut self, name: &str, args: &[Datum]) -> Result<Datum, Trap> {
        self.call_with(name, args, &mut |_, name, _| {
            Err(Trap::Undefined(name.into()))
        })
    }

    /// Runs a function with every cell active. Memory keeps its contents from call to call.
    pub fn call_with(
        &mut self,
        name: &str,
        args: &[Datum],
        host: &mut Host,
    ) -> Result<Datum, Trap> {
        let address = self.address(name);
        self.run(
            address.ok_or_else(|| Trap::Undefined(name.into()))?,
            args,
            host,
        )
    }
}
