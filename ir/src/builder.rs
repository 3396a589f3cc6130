//! Appends instructions to a function, folding constants and the plainest identities as it goes.

use smallvec::SmallVec;

use crate::{
    Access, Binary, Block, BranchHint, Call, Condition, Conversion, Edge, Function, Location, Op,
    Operands, Symbol, Terminator, Type, Unary, Value, evaluate,
};

pub struct Builder<'f> {
    pub function: &'f mut Function,
    /// Where instructions go.
    pub block: Block,
    /// Where they come from.
    pub location: Location,
}

impl<'f> Builder<'f> {
    pub fn new(function: &'f mut Function, block: Block) -> Builder<'f> {
        Builder::at(function, block, Location::default())
    }

    pub fn at(function: &'f mut Function, block: Block, location: Location) -> Builder<'f> {
        Builder {
            function,
            block,
            location,
        }
    }

    /// For instructions that come from the same place in the source as the block's terminator.
    pub fn ending(function: &'f mut Function, block: Block) -> Builder<'f> {
        Builder::at(function, block, function[block].location)
    }

    pub fn ty(&self, value: Value) -> Type {
        self.function[value].ty
    }

    /// Appends any operation, unless a constant or an operand already is its result.
    pub fn inst(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        if op.is_floating() {
            return self.function.floating(op, ty);
        }
        self.fold(op, ty, args).unwrap_or_else(|| {
            let value = self.function.add_inst(op, ty, args, self.location);
            self.function[self.block].insts.push(value);
            value
        })
    }

    fn fold(&mut self, op: Op, ty: Type, args: &[Value]) -> Option<Value> {
        let function = &mut *self.function;
        let from = function[*args.first()?].ty;
        if args.iter().all(|&arg| function.bits_of(arg).is_some()) {
            let known: SmallVec<[u64; 3]> =
                args.iter().flat_map(|&arg| function.bits_of(arg)).collect();
            if let Some(bits) = evaluate::operation(op, ty, from, &known) {
                return Some(function.floating(Op::Const(bits), ty));
            }
        }
        match (op, args) {
            (Op::Select, &[_, a, b]) if a == b => Some(a),
            (Op::Select, &[condition, a, b]) => function
                .bits_of(condition)
                .map(|bits| if bits != 0 { a } else { b }),
            (Op::Binary(op), &[a, b]) => match (op, function[a].op, function.signed_of(b)?) {
                (Binary::Add, Op::Address(symbol, offset), more) => Some(
                    function.floating(Op::Address(symbol, offset.wrapping_add(more as i32)), ty),
                ),
                (Binary::Add | Binary::Sub | Binary::Or | Binary::Xor, _, 0)
                | (Binary::And, _, -1) => Some(a),
                (Binary::Mul | Binary::Div | Binary::DivUnsigned, _, 1) => Some(a),
                (Binary::Mul | Binary::And, _, 0) => Some(b),
                (_, _, 0) if op.shifts() => Some(a),
                _ => None,
            },
            _ => None,
        }
    }

    pub fn constant(&mut self, ty: Type, value: i64) -> Value {
        self.function.constant(ty, value)
    }

    pub fn int(&mut self, value: i64) -> Value {
        self.constant(Type::I32, value)
    }

    pub fn address(&mut self, symbol: Symbol, offset: i32) -> Value {
        self.function
            .floating(Op::Address(symbol, offset), Type::I32)
    }

    pub fn unary(&mut self, op: Unary, a: Value) -> Value {
        self.inst(Op::Unary(op), self.ty(a), &[a])
    }

    /// A constant operand of a commuting operation goes second.
    pub fn binary(&mut self, op: Binary, a: Value, b: Value) -> Value {
        let exchange = op.commutes() && self.function.bits_of(a).is_some();
        self.inst(
            Op::Binary(op),
            self.ty(a),
            &if exchange { [b, a] } else { [a, b] },
        )
    }

    /// A binary operation whose second operand is a constant.
    pub fn binary_with(&mut self, op: Binary, a: Value, b: i64) -> Value {
        let ty = if op.shifts() && self.ty(a) == Type::I64 {
            Type::I32
        } else {
            self.ty(a)
        };
        let b = self.constant(ty, b);
        self.binary(op, a, b)
    }

    pub fn compare(&mut self, condition: Condition, a: Value, b: Value) -> Value {
        self.inst(Op::Compare(condition), self.ty(a).truth(), &[a, b])
    }

    pub fn select(&mut self, condition: Value, a: Value, b: Value) -> Value {
        self.inst(Op::Select, self.ty(a), &[condition, a, b])
    }

    pub fn convert(&mut self, conversion: Conversion, to: Type, a: Value) -> Value {
        self.inst(Op::Convert(conversion), to, &[a])
    }

    pub fn splat(&mut self, scalar: Value) -> Value {
        self.inst(Op::Splat, Type::Vector, &[scalar])
    }

    pub fn load(&mut self, ty: Type, access: Access, address: Value) -> Value {
        self.inst(Op::Load(access), ty, &[address])
    }

    pub fn store(&mut self, access: Access, address: Value, value: Value) {
        self.inst(Op::Store(access), Type::Void, &[address, value]);
    }

    /// A direct call of a function that is not variadic.
    pub fn call(&mut self, callee: Symbol, result: Type, args: &[Value]) -> Value {
        let operands: Operands = [self.address(callee, 0)]
            .iter()
            .chain(args)
            .copied()
            .collect();
        self.inst(Op::Call(Call::default()), result, &operands)
    }

    /// Ends the current block.
    pub fn terminate(&mut self, terminator: Terminator) {
        let block = &mut self.function[self.block];
        (block.terminator, block.location) = (terminator, self.location);
    }

    pub fn jump(&mut self, to: Block, args: &[Value]) {
        self.terminate(Terminator::Jump(Edge::new(to, args)));
    }

    pub fn branch(&mut self, condition: Value, then: impl Into<Edge>, otherwise: impl Into<Edge>) {
        let edges = [then.into(), otherwise.into()];
        self.terminate(Terminator::Branch {
            condition,
            edges,
            hint: BranchHint::default(),
        });
    }
}
