//! Random programs in the form that a frontend makes: variables in slots, structured control flow.
//!
//! They are free of undefined behaviour and print no address. Indices are masked or are loop counters,
//! into arrays wide enough for either.

mod control;
mod traps;

use connex_ir::{
    Access, Binary, Block, Builder, Conversion, Data, Function, Inlining, Linkage, Module, Op,
    Random, SlotData, Space, Symbol, Terminator, Type, Value,
};

use crate::operations::{binaries, conditions, unaries};

const ARRAY_BYTES: u32 = 512;
const RECORD_BYTES: u32 = 16;
const PARAMS: [Type; 3] = [Type::I32, Type::I64, Type::I32];

pub fn program(seed: u64) -> Module {
    let (mut module, mut random) = (Module::default(), Random(seed));
    let mut object = |name: &str, size: u32, space: Space| {
        let symbol = module.intern(name);
        module.symbols[symbol].space = space;
        module.symbols[symbol].linkage = random.pick(&[Linkage::Internal, Linkage::External]);
        let bytes = (0..if space == Space::Local {
            2 * size
        } else {
            size
        })
            .map(|_| random.number() as u8)
            .collect();
        module.data.push(Data {
            bytes,
            space,
            ..Data::zeroed(symbol, size, 4)
        });
        symbol
    };
    let arrays = ["first", "second"].map(|name| object(name, ARRAY_BYTES, Space::Main));
    let scalar = object("scalar", 4, Space::Main);
    let lines = object("lines", ARRAY_BYTES, Space::Local);
    let (print, mut callees) = (module.intern("print"), Vec::new());
    for remaining in (0..1 + random.below(3)).rev() {
        let symbol = if remaining == 0 {
            module.intern("main")
        } else {
            module.fresh("callee")
        };
        module.symbols[symbol].attributes.inlining =
            random.pick(&[Inlining::Default, Inlining::Never]);
        let mut function = Function::new(
            symbol,
            if remaining == 0 { &[] } else { &PARAMS },
            Type::I32,
        );
        let mut writer = Writer {
            builder: Builder::new(&mut function, Function::ENTRY),
            random: &mut random,
            callees: &callees,
            print,
            variables: Vec::new(),
            arrays: Vec::new(),
            records: Vec::new(),
            counters: Vec::new(),
            jumps: Vec::new(),
            recent: Vec::new(),
            lines,
        };
        writer.body(arrays, scalar, remaining == 0);
        module.functions.push(function);
        callees.push(symbol);
    }
    if random.chance(40) {
        traps::set_traps(&mut module);
    }
    module
}

struct Writer<'a> {
    builder: Builder<'a>,
    random: &'a mut Random,
    callees: &'a [Symbol],
    print: Symbol,
    lines: Symbol,
    variables: Vec<(Type, Access, Value)>,
    arrays: Vec<Value>,
    records: Vec<Value>,
    /// Slots that hold numbers from 0 to 40.
    counters: Vec<Value>,
    /// Where `break` and `continue` go in each loop around. Any of them may be jumped to.
    jumps: Vec<[Block; 2]>,
    /// Values of the statement being written, which repeat so that rules find their patterns.
    recent: Vec<Value>,
}

impl Writer<'_> {
    fn slot(&mut self, space: Space, size: u32) -> Value {
        let slot = self.builder.function.slots.push(SlotData {
            space,
            size,
            align: 4,
            variable: None,
        });
        self.builder.inst(Op::Slot(slot), Type::I32, &[])
    }

    fn body(&mut self, arrays: [Symbol; 2], scalar: Symbol, is_main: bool) {
        let params = self.builder.function.params().to_vec();
        self.arrays = arrays.map(|symbol| self.builder.address(symbol, 0)).into();
        self.arrays.extend(params.get(2));
        if !is_main && self.random.below(3) == 0 {
            self.recursion(&params);
        }
        self.declare_aggregates();
        self.declare_variables(scalar, &params);
        self.hide_addresses();
        for _ in 0..if is_main { 2 } else { 1 } {
            let depth = 1 + self.random.below(3);
            self.statements(depth.max(3 * usize::from(is_main)));
        }
        if is_main {
            self.print_state();
        }
        let result = self.expression(Type::I32, 2);
        self.builder.terminate(Terminator::Return(Some(result)));
    }

    fn declare_aggregates(&mut self) {
        for size in [RECORD_BYTES, RECORD_BYTES, ARRAY_BYTES] {
            let args = [
                self.slot(Space::Main, size),
                self.builder.int(self.random.number()),
                self.builder.int(size.into()),
            ];
            self.builder
                .inst(Op::FillBytes { align: 4 }, Type::Void, &args);
            if size == RECORD_BYTES {
                &mut self.records
            } else {
                &mut self.arrays
            }
            .push(args[0]);
        }
    }

    fn declare_variables(&mut self, scalar: Symbol, params: &[Value]) {
        self.variables
            .push((Type::I32, Access::WORD, self.builder.address(scalar, 0)));
        for (index, (ty, bytes)) in [
            (Type::I32, 4),
            (Type::I64, 8),
            (Type::Vector, 0),
            (Type::I32, 4),
            (Type::I32, 1),
            (Type::I32, 2),
        ]
        .into_iter()
        .enumerate()
        {
            let access = Access {
                signed: matches!(bytes, 1 | 2) && self.random.below(2) == 0,
                ..Access::plain(bytes)
            };
            let slot = self.slot(
                if bytes == 0 {
                    Space::Local
                } else {
                    Space::Main
                },
                bytes.max(4).into(),
            );
            let first = params
                .get(index)
                .filter(|_| index < 2)
                .copied()
                .unwrap_or(self.builder.constant(ty, self.random.number()));
            self.builder.store(access, slot, first);
            self.variables.push((ty, access, slot));
        }
    }

    /// May add an array whose address goes through memory, and one that is chosen as the program runs.
    fn hide_addresses(&mut self) {
        let cell =
            self.builder
                .binary_with(Binary::Add, self.arrays[0], i64::from(ARRAY_BYTES) - 4);
        let condition = self.comparison(Type::I32, 0);
        let volatile = Access {
            volatile: self.random.below(2) == 0,
            ..Access::WORD
        };
        if self.random.below(3) == 0 {
            self.builder
                .store(volatile, cell, self.random.pick(&self.arrays));
            let chosen = self.builder.select(
                condition,
                self.random.pick(&self.arrays),
                self.random.pick(&self.arrays),
            );
            self.arrays
                .extend([self.builder.load(Type::I32, volatile, cell), chosen]);
        }
    }

    fn print_state(&mut self) {
        let mut places = self.variables.clone();
        let lines = self.builder.address(self.lines, 0);
        let words = self
            .arrays
            .iter()
            .map(|&array| (Type::I32, Access::WORD, array));
        for (ty, access, base) in words.chain([(Type::Vector, Access::LINE, lines)]) {
            for _ in 0..6 {
                let offset = 4 * (8 + self.random.below(16) as i64);
                places.push((
                    ty,
                    access,
                    self.builder.binary_with(Binary::Add, base, offset),
                ));
            }
        }
        for (ty, access, address) in places {
            let value = self.builder.load(ty, access, address);
            self.builder.call(self.print, Type::Void, &[value]);
        }
    }

    fn place(&mut self, ty: Type) -> (Access, Value) {
        let bytes = match ty {
            Type::I32 => self.random.pick(&[1, 2, 4, 4]),
            Type::I64 => 8,
            _ => 0,
        };
        let access = Access {
            signed: matches!(bytes, 1 | 2) && self.random.below(2) == 0,
            ..Access::plain(bytes)
        };
        let unit = access.size() as usize;
        match self.random.below(7) {
            0..=2 => {
                let fitting: Vec<_> = self
                    .variables
                    .iter()
                    .filter(|it| it.0 == ty)
                    .map(|it| (it.1, it.2))
                    .collect();
                self.random.pick(&fitting)
            }
            3 if bytes > 0 => {
                let record = self.random.pick(&self.records);
                let field = self.random.below(RECORD_BYTES as usize / unit);
                (
                    access,
                    self.builder
                        .binary_with(Binary::Add, record, (field * unit) as i64),
                )
            }
            _ => {
                let base = if bytes == 0 {
                    self.builder.address(self.lines, 0)
                } else {
                    self.random.pick(&self.arrays)
                };
                let index = self.index();
                let index =
                    self.builder
                        .binary_with(Binary::Add, index, 8 + self.random.below(3) as i64);
                let offset = self.builder.binary_with(Binary::Mul, index, unit as i64);
                (access, self.builder.binary(Binary::Add, base, offset))
            }
        }
    }

    /// From 0 to 40.
    fn index(&mut self) -> Value {
        match self.random.below(6) {
            0 => self.builder.int(self.random.below(4) as i64),
            2.. if !self.counters.is_empty() => {
                let counter = self
                    .random
                    .pick(&self.counters[self.counters.len().saturating_sub(2)..]);
                self.builder.load(Type::I32, Access::WORD, counter)
            }
            _ => {
                let value = self.expression(Type::I32, 1);
                self.builder
                    .binary_with(Binary::And, value, self.random.pick(&[3, 15]))
            }
        }
    }

    fn expression(&mut self, ty: Type, depth: usize) -> Value {
        let again: Vec<Value> = self
            .recent
            .iter()
            .copied()
            .filter(|&value| self.builder.ty(value) == ty)
            .collect();
        let value = match if depth == 0 {
            self.random.below(5)
        } else {
            self.random.below(18)
        } {
            0 => self.builder.constant(ty, self.random.number()),
            1 | 2 if !again.is_empty() => self.random.pick(&again),
            3 if ty == Type::I32 && !self.counters.is_empty() => {
                self.builder
                    .load(ty, Access::WORD, self.random.pick(&self.counters))
            }
            1..=5 => {
                let (access, address) = self.place(ty);
                self.builder.load(ty, access, address)
            }
            6 => {
                let a = self.expression(ty, depth - 1);
                self.builder.unary(self.random.pick(&unaries()), a)
            }
            7 if ty != Type::I64 => self.comparison(ty, depth - 1),
            8 => {
                let condition = self.comparison(ty, depth - 1);
                let [a, b] = [(); 2].map(|()| self.expression(ty, depth / 2));
                self.builder.select(condition, a, b)
            }
            9 => {
                use Conversion::*;
                let (op, from) = match ty {
                    Type::I32 => (Op::Convert(self.random.pick(&[Low, High])), Type::I64),
                    Type::I64 => (
                        Op::Convert(self.random.pick(&[SignExtend, ZeroExtend])),
                        Type::I32,
                    ),
                    _ => (Op::Splat, Type::I32),
                };
                let a = self.expression(from, depth - 1);
                self.builder.inst(op, ty, &[a])
            }
            _ => self.binary(ty, depth - 1),
        };
        self.recent.push(value);
        value
    }

    fn binary(&mut self, ty: Type, depth: usize) -> Value {
        use Binary::*;
        let usual = [Add, Sub, Mul, And, Or, Xor, Shl, Shr, ShrUnsigned];
        let all = binaries();
        let choices = self.random.pick(&[&usual[..2], &usual, &usual, &all]);
        let (op, a) = (self.random.pick(choices), self.expression(ty, depth));
        let b_ty = if op.shifts() && ty == Type::I64 {
            Type::I32
        } else {
            ty
        };
        let mut b = if self.random.below(2) == 0 {
            self.builder.constant(b_ty, self.random.number())
        } else {
            self.expression(b_ty, depth)
        };
        if op.divides()
            && self
                .builder
                .function
                .bits_of(b)
                .is_none_or(|bits| bits == 0)
        {
            b = self.builder.binary_with(Binary::Or, b, 1);
        }
        self.builder.binary(op, a, b)
    }

    fn comparison(&mut self, ty: Type, depth: usize) -> Value {
        let ty = if ty == Type::Vector {
            ty
        } else {
            self.random
                .pick(&[Type::I32, Type::I32, Type::I32, Type::I64])
        };
        let mut pair = [self.expression(ty, depth), self.expression(ty, 0)];
        pair.rotate_left(self.random.below(2));
        self.builder
            .compare(self.random.pick(&conditions()), pair[0], pair[1])
    }

    fn statements(&mut self, depth: usize) {
        for _ in 0..1 + self.random.below(3) {
            self.recent.clear();
            self.statement(depth);
        }
        self.recent.clear();
    }

    fn statement(&mut self, depth: usize) {
        let ty = self.random.pick(&[
            Type::I32,
            Type::I32,
            Type::I32,
            Type::I32,
            Type::I64,
            Type::Vector,
        ]);
        match self.random.below(if depth == 0 { 10 } else { 23 }) {
            0 => {
                let value = self.expression(ty, 3);
                self.builder.call(self.print, Type::Void, &[value]);
            }
            1 if !self.callees.is_empty() => {
                let args = [
                    self.expression(Type::I32, 1),
                    self.expression(Type::I64, 1),
                    self.random.pick(&self.arrays),
                ];
                let result = self
                    .builder
                    .call(self.random.pick(self.callees), Type::I32, &args);
                let (access, address) = self.place(Type::I32);
                self.builder.store(access, address, result);
            }
            2 if ty != Type::I32 => {
                let (record, array) = (self.records[0], self.random.pick(&self.arrays));
                let mut args = [
                    record,
                    self.random.pick(&[self.records[1], array]),
                    self.builder.int(self.random.pick(&[7, 8, 16])),
                ];
                args[..2].rotate_left(self.random.below(2));
                self.builder
                    .inst(Op::CopyBytes { align: 4 }, Type::Void, &args);
            }
            1..=9 => {
                let depth = self.random.pick(&[0, 1, 2, 3]);
                let (value, (access, address)) = (self.expression(ty, depth), self.place(ty));
                let mask = (ty == Type::Vector && self.random.below(3) == 0)
                    .then(|| self.comparison(ty, 1));
                self.builder.inst(
                    Op::Store(access),
                    Type::Void,
                    &[[address, value].as_slice(), mask.as_slice()].concat(),
                );
            }
            10..=13 => self.choice(depth - 1),
            14 => self.switch(depth - 1),
            15 => self.tangle(depth - 1),
            16 => self.machine(),
            17 => self.walk(),
            _ => self.repetition(depth - 1),
        }
    }
}
