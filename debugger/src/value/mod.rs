//! C expressions over a stopped machine.
//!
//! `grammar` reads one, a [`Scope`] evaluates it to a [`Value`], which is a type and a place, with
//! `names` for what the names mean, and `format` prints what is there.

mod evaluate;
mod format;
mod grammar;
mod names;

pub(crate) use format::Radix;
pub(crate) use grammar::Expression;

use crate::Program;
use crate::program::{Frame, Type};
use connex_sim::{LINE_STEP, Location, Simulator, Watchpoint};

#[derive(Clone, Debug)]
pub(crate) struct Value {
    /// Resolved.
    pub ty: Type,
    pub place: Place,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Place {
    Main(u32),
    Bits {
        address: u32,
        first: u32,
        width: u32,
    },
    /// Lines from this one on, or one cell of it.
    Local {
        line: u32,
        cell: Option<usize>,
    },
    Register {
        thread: usize,
        location: Location,
        cell: Option<usize>,
    },
    Pc {
        thread: usize,
    },
    /// The bits of a value that is nowhere.
    Computed(u64),
    OptimizedOut,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Number {
    Integer(i64),
    Real(f64),
}

impl Number {
    pub fn integer(self) -> i64 {
        match self {
            Self::Integer(value) => value,
            Self::Real(value) => value as i64,
        }
    }

    pub fn real(self) -> f64 {
        match self {
            Self::Integer(value) => value as f64,
            Self::Real(value) => value,
        }
    }

    /// As an object of type `ty` would hold it.
    fn bits(self, ty: &Type) -> u64 {
        match ty {
            Type::Float { bytes: 4 } => (self.real() as f32).to_bits().into(),
            Type::Float { .. } => self.real().to_bits(),
            _ => self.integer() as u64,
        }
    }
}

impl Value {
    fn computed(ty: Type, number: Number) -> Self {
        Self {
            place: Place::Computed(number.bits(&ty)),
            ty,
        }
    }

    fn integer(ty: Type, value: impl Into<i64>) -> Self {
        Self::computed(ty, Number::Integer(value.into()))
    }

    pub fn watchpoint(&self, program: &Program) -> Result<Watchpoint, String> {
        let size = program.size(&self.ty);
        Ok(match self.place {
            Place::Main(address) => Watchpoint::Main(address..address.saturating_add(size)),
            Place::Bits {
                address,
                first,
                width,
            } => Watchpoint::Main(address..address.saturating_add((first + width).div_ceil(8))),
            Place::Local { line, cell } => Watchpoint::Local {
                lines: line..line.saturating_add(size.div_ceil(LINE_STEP)),
                cell,
            },
            Place::Register {
                thread,
                location,
                cell,
            } => Watchpoint::Register {
                thread,
                location,
                cell,
            },
            _ => return Err("only a register or something in memory can be watched".into()),
        })
    }

    /// Writes `number` here; to a whole vector, in every cell.
    pub fn store(
        &self,
        program: &Program,
        simulator: &mut Simulator,
        number: Number,
    ) -> Result<(), String> {
        let bits = number.bits(&self.ty);
        match self.place {
            _ if matches!(
                self.ty,
                Type::Array(..) | Type::Record { .. } | Type::Function | Type::Void
            ) =>
            {
                return Err("only a number, a pointer or a vector can be set".into());
            }
            Place::Main(address) => {
                store_bits(simulator, address, 0, 8 * program.size(&self.ty), bits)?
            }
            Place::Bits {
                address,
                first,
                width,
            } => store_bits(simulator, address, first, width, bits)?,
            Place::Local { line, cell } => {
                simulator.line(line).ok_or_else(|| no_line(line))?;
                let cells = simulator.line_mut(line).expect("it has just been read");
                cell.map_or(0..cells.len(), |cell| cell..cell + 1)
                    .for_each(|cell| cells[cell] = bits as u16);
            }
            Place::Register {
                thread,
                location,
                cell,
            } => simulator.set(thread, location, cell, bits as u32),
            Place::Pc { thread } => simulator.set_pc(thread, bits as u32),
            Place::Computed(_) | Place::OptimizedOut => {
                return Err("this value is not kept anywhere that can be set".into());
            }
        }
        Ok(())
    }
}

fn no_line(line: u32) -> String {
    format!("local memory has no line {line}")
}

/// The bytes that hold `bits` bits from `address` on, as one little-endian number.
fn load_bits(simulator: &Simulator, address: u32, bits: u32) -> Result<u128, String> {
    let bytes = simulator
        .main(address, bits.div_ceil(8) as usize)
        .ok_or_else(|| format!("cannot read memory at {address:#x}"))?;
    Ok(bytes
        .iter()
        .rev()
        .fold(0, |value, &byte| value << 8 | u128::from(byte)))
}

fn store_bits(
    simulator: &mut Simulator,
    address: u32,
    first: u32,
    width: u32,
    value: u64,
) -> Result<(), String> {
    let mask = ((1u128 << width) - 1) << first;
    let whole =
        load_bits(simulator, address, first + width)? & !mask | u128::from(value) << first & mask;
    let length = (first + width).div_ceil(8) as usize;
    simulator
        .main_mut(address, length)
        .expect("it has just been read")
        .copy_from_slice(&whole.to_le_bytes()[..length]);
    Ok(())
}

/// Where names are looked up: one frame of one thread.
pub(crate) struct Scope<'a> {
    pub program: &'a Program,
    pub simulator: &'a Simulator,
    pub thread: usize,
    pub frame: Frame,
}

impl<'a> Scope<'a> {
    /// The frame `depth` calls out, or the outermost.
    pub fn new(
        program: &'a Program,
        simulator: &'a Simulator,
        thread: usize,
        depth: usize,
    ) -> Self {
        let frame = program
            .frames(simulator, thread)
            .take(depth + 1)
            .last()
            .expect("a thread has a frame");
        Self {
            program,
            simulator,
            thread,
            frame,
        }
    }

    /// The cells of a vector, or of the vector that a cell is in.
    pub fn cells(&self, place: Place) -> Result<&'a [u16], String> {
        match place {
            Place::Local { line, .. } => self.simulator.line(line).ok_or_else(|| no_line(line)),
            Place::Register {
                thread, location, ..
            } if let Some(cells) = self.simulator.vector(thread, location) => Ok(cells),
            _ => Err("this vector has been optimized out".into()),
        }
    }

    /// The value of a scalar; of an array or a function, its address.
    pub fn number(&self, value: &Value) -> Result<Number, String> {
        let (mut width, signed) = match value.ty {
            Type::Integer { bytes, signed } | Type::Enumeration { bytes, signed, .. } => {
                (8 * bytes, signed)
            }
            Type::Float { bytes } => (8 * bytes, true),
            Type::Pointer(_) => (32, false),
            Type::Array(..) | Type::Function => {
                return Ok(Number::Integer(self.address(value)?.into()));
            }
            Type::Vector { .. } => {
                return Err("this is a whole vector; choose a cell, as in v[3]".into());
            }
            _ => return Err("this is not a number".into()),
        };
        let bits = match value.place {
            Place::Main(address) => load_bits(self.simulator, address, width)? as u64,
            Place::Bits {
                address,
                first,
                width: own,
            } => {
                width = own;
                (load_bits(self.simulator, address, first + own)? >> first) as u64
            }
            Place::Local { cell, .. }
            | Place::Register {
                cell: cell @ Some(_),
                ..
            } => self.cells(value.place)?[cell.unwrap_or(0)].into(),
            Place::Register {
                thread, location, ..
            } => self.simulator.word(thread, location).unwrap_or(0).into(),
            Place::Pc { thread } => self.simulator.pc(thread).into(),
            Place::Computed(bits) => bits,
            Place::OptimizedOut => {
                return Err("the value has been optimized out; compile with -O0 to see it".into());
            }
        };
        let spare = 64 - width;
        Ok(match value.ty {
            Type::Float { bytes: 4 } => Number::Real(f32::from_bits(bits as u32).into()),
            Type::Float { .. } => Number::Real(f64::from_bits(bits)),
            _ if signed => Number::Integer((bits << spare) as i64 >> spare),
            _ => Number::Integer((bits << spare >> spare) as i64),
        })
    }

    pub fn address(&self, value: &Value) -> Result<u32, String> {
        match value.place {
            Place::Main(address) => Ok(address),
            Place::Local { line, cell: None } => Ok(line.wrapping_mul(LINE_STEP)),
            _ => Err("this value has no address".into()),
        }
    }

    /// The object of type `ty` at `address`, in whichever memory holds such objects.
    pub fn object(&self, ty: &Type, address: u32) -> Value {
        let place = if self.program.is_local(ty) {
            Place::Local {
                line: address / LINE_STEP,
                cell: None,
            }
        } else {
            Place::Main(address)
        };
        Value {
            ty: self.program.resolve(ty),
            place,
        }
    }
}
