//! Calls, and how C's values become the IR's arguments and results.
//!
//! The rules are those of RISC-V's ilp32 on every machine: an aggregate of up to 8 bytes travels as
//! its words, and a larger one as the address of a copy.

use super::function::Lowering;
use super::place::Place;
use crate::ast::{Definition, Expr, Flag, Linkage, List, Object};
use crate::types::{Bits, Type, Types};
use connex_ir::{self as ir, Binary, Call, Op, Operands, Terminator, Value};
use smallvec::SmallVec;

pub enum Passing {
    Value,
    Words(SmallVec<[Word; 2]>),
    Reference,
}

/// Bytes of an aggregate that travel as one integer.
#[derive(Clone, Copy)]
pub struct Word {
    offset: u32,
    bytes: u32,
}

impl Word {
    pub fn representation(self) -> ir::Type {
        if self.bytes > 4 {
            ir::Type::I64
        } else {
            ir::Type::I32
        }
    }

    fn bits(self) -> Bits {
        Bits {
            bytes: self.bytes as u8,
            shift: 0,
            width: 8 * self.bytes as u8,
        }
    }
}

impl Passing {
    pub fn of(types: &Types, ty: Type) -> Passing {
        let size = types.size(ty);
        let step = if types.align(ty.unqualified()) >= 8 {
            8
        } else {
            4
        };
        match size {
            _ if !types.is_aggregate(ty) => Passing::Value,
            ..=8 => Passing::Words(
                (0..size)
                    .step_by(step as usize)
                    .map(|offset| Word {
                        offset,
                        bytes: step.min(size - offset),
                    })
                    .collect(),
            ),
            _ => Passing::Reference,
        }
    }

    /// The IR's type for a result.
    pub fn result(types: &Types, ty: Type) -> ir::Type {
        match (types.is_aggregate(ty), types.size(ty)) {
            (false, _) => types.representation(ty),
            (true, bytes @ 1..=8) => Word { offset: 0, bytes }.representation(),
            (true, _) => ir::Type::Void,
        }
    }
}

impl Lowering<'_, '_> {
    fn load_word(&mut self, whole: Place, word: Word) -> Value {
        let part = self.part(whole, word.offset, whole.ty, None);
        self.load_bits(part, word.bits(), false)
    }

    pub fn store_word(&mut self, whole: Place, word: Word, value: Value) {
        let part = self.part(whole, word.offset, whole.ty, None);
        self.store_bits(part, word.bits(), value);
    }

    /// An aggregate of up to 8 bytes, as one integer.
    pub fn load_whole(&mut self, place: Place) -> Value {
        match self.types.size(place.ty) {
            0 => self.nothing(),
            bytes @ ..=4 => self.load_word(place, Word { offset: 0, bytes }),
            bytes => {
                let halves = [
                    Word {
                        offset: 0,
                        bytes: 4,
                    },
                    Word {
                        offset: 4,
                        bytes: bytes - 4,
                    },
                ]
                .map(|word| self.load_word(place, word));
                self.builder.inst(Op::Pair, ir::Type::I64, &halves)
            }
        }
    }

    pub fn store_whole(&mut self, place: Place, value: Value) {
        self.store_word(
            place,
            Word {
                offset: 0,
                bytes: self.types.size(place.ty),
            },
            value,
        );
    }

    /// `destination` is where an aggregate result may be put directly.
    pub fn call(
        &mut self,
        expr: Expr,
        callee: Expr,
        arguments: List,
        destination: Option<Place>,
    ) -> Value {
        let unit = self.unit;
        let types = self.types;
        let ty = self.unit.ty(expr);
        let arguments = self.unit.list(arguments);
        let function = unit.addressed(callee);
        if let Some(value) = self
            .library_name(function)
            .and_then(|name| self.library_call(name, arguments, ty))
        {
            return value;
        }

        let mut operands = Operands::from_slice(&[self.value(callee)]);
        let result = types
            .is_aggregate(ty)
            .then(|| destination.unwrap_or_else(|| self.temporary(ty)));
        operands.extend(
            result
                .filter(|_| matches!(Passing::of(types, ty), Passing::Reference))
                .map(|place| place.address),
        );
        let named = self.pass_all(callee, arguments, &mut operands);
        let mask = self.mask_of_call();
        operands.extend(mask);
        self.at(unit.exprs[expr].span.focus);
        let held = Passing::result(types, ty);
        let value = self.builder.inst(
            Op::Call(Call {
                named,
                masked: mask.is_some(),
                tail: false,
            }),
            held,
            &operands,
        );
        if function.is_some_and(|function| unit.objects[function].attributes.has(Flag::NoReturn)) {
            self.leave(Terminator::Unreachable);
        }
        match result {
            Some(place) if held != ir::Type::Void => self.store_whole(place, value),
            None if held != ir::Type::Void => return value,
            _ => {}
        }
        result.map_or_else(|| self.nothing(), |place| place.address)
    }

    /// Appends the arguments. For a variadic callee, gives how many operands are not among the unnamed ones.
    fn pass_all(
        &mut self,
        callee: Expr,
        arguments: &[Expr],
        operands: &mut Operands,
    ) -> Option<u16> {
        let (unit, types) = (self.unit, self.types);
        let signature = types
            .pointee(unit.ty(callee))
            .and_then(|ty| types.signature(ty))
            .expect("only a function is called");
        // Even `printf` declared without a prototype is variadic.
        let format = || unit.objects[unit.addressed(callee)?].attributes.format;
        let named = match signature.prototyped {
            true => signature.variadic.then_some(signature.parameters.len()),
            false => format()
                .and_then(|format| format.first_argument)
                .map(usize::from),
        };
        let mut fixed = operands.len();
        for (position, &argument) in arguments.iter().enumerate() {
            // A typedef can give a parameter another alignment than its argument has.
            let declared = signature.parameters.get(position).copied();
            self.pass(argument, declared.unwrap_or(unit.ty(argument)), operands);
            if named.is_some_and(|named| position < named) {
                fixed = operands.len();
            }
        }
        named.map(|_| (fixed - 1) as u16)
    }

    fn pass(&mut self, argument: Expr, ty: Type, operands: &mut Operands) {
        match Passing::of(self.types, ty) {
            Passing::Value => operands.push(self.value(argument)),
            Passing::Words(words) => {
                let place = self.place(argument);
                operands.extend(words.into_iter().map(|word| self.load_word(place, word)));
            }
            Passing::Reference => {
                let (source, copy) = (self.place(argument), self.temporary(ty));
                self.copy(copy, source, self.types.size(ty));
                operands.push(copy.address);
            }
        }
    }

    /// The name of a function that is taken to be the C library's.
    fn library_name<'n>(&self, function: Option<Object>) -> Option<&'n [u8]>
    where
        Self: 'n,
    {
        let data = &self.unit.objects[function?];
        let name = self.output.input.names.bytes(data.name);
        let is_external = data.linkage == Linkage::External
            && (matches!(data.definition, Definition::None)
                || matches!(name, b"abs" | b"labs" | b"llabs"))
            && data.attributes.asm_name.is_none();
        (is_external && self.output.options.builtins).then_some(name)
    }

    /// `va_arg`. Arguments lie in order in words, and those of 8-byte alignment are so aligned.
    pub fn next_argument(&mut self, list: Expr, ty: Type) -> Value {
        let list = self.place(list);
        let by_reference = matches!(Passing::of(self.types, ty), Passing::Reference);
        let passed = if by_reference { Type::VOID_POINTER } else { ty };
        let (mut address, size) = (self.read(list), self.types.size(passed));
        if size > 4 && (self.types.align(passed) >= 8 || self.types.is_scalar(passed)) {
            address = self.round_up(address, 8);
        }
        let next = self
            .builder
            .binary_with(Binary::Add, address, size.next_multiple_of(4).into());
        self.write(list, next);
        self.read(Place {
            punned: true,
            ..self.place_at(address, passed)
        })
    }
}
