//! One function: the state that lowering it needs, its entry and its end.

use super::Output;
use super::call::Passing;
use super::vector::Masks;
use crate::ast::{Body, Flag, Label, Object, Unit};
use crate::diagnostic::{Extent, Warning};
use crate::types::{RESTRICT, Type, Types};
use connex_ir::{self as ir, Block, Builder, Cfg, Function, Op, Slot, Terminator, Value};
use rustc_hash::FxHashMap;

pub struct Lowering<'f, 'a> {
    pub output: &'f mut Output<'a>,
    pub unit: &'a Unit,
    pub types: &'a Types,
    pub body: &'a Body,
    pub builder: Builder<'f>,
    pub result: Type,
    /// Where a result too large for registers goes.
    pub result_address: Option<Value>,
    pub slots: FxHashMap<Object, Slot>,
    /// For each variable-length array, the address at which the stack pointer from before it is kept.
    pub stack_marks: FxHashMap<Object, Value>,
    pub blocks: FxHashMap<Label, Block>,
    /// The switch that computed `goto`s jump to.
    pub dispatch: Option<Block>,
    pub masks: Masks,
    /// The variables in memory that have been declared since the last parallel loop began.
    pub declared: Vec<Object>,
    /// The values of `Old` and `Operand` in the update being lowered.
    pub update: Option<[Value; 2]>,
    pub depth: u32,
    /// How many loops are around the statement being lowered.
    pub loops: u32,
    pub strict_aliasing: bool,
    /// The last block that was started with no way into it.
    dead_block: Option<Block>,
    /// Control may leave a `switch` by a path that its enumeration rules out.
    pub has_impossible_path: bool,
}

pub fn lower<'a>(output: &mut Output<'a>, object: Object, body: &'a Body) -> Function {
    let (unit, data) = (output.unit, &output.unit.objects[object]);
    let signature = unit
        .types
        .signature(data.ty)
        .expect("only a function has a body");
    let mut function = Function::new(
        output.symbol(object),
        &[],
        Passing::result(&unit.types, signature.result),
    );
    (function.variadic, function.location) = (signature.variadic, output.location(data.token));
    function.source_type = output
        .options
        .debug_info
        .then(|| output.source_type(data.ty));
    let is_main = output.module.name(function.symbol) == "main";
    let mut lowering = Lowering {
        strict_aliasing: output.options.strict_aliasing && !data.attributes.has(Flag::MayAlias),
        output,
        unit,
        types: &unit.types,
        body,
        builder: Builder::new(&mut function, Function::ENTRY),
        result: signature.result,
        result_address: None,
        slots: FxHashMap::default(),
        stack_marks: FxHashMap::default(),
        blocks: FxHashMap::default(),
        dispatch: None,
        masks: Masks::new(is_main),
        declared: Vec::new(),
        update: None,
        depth: 0,
        loops: 0,
        dead_block: None,
        has_impossible_path: false,
    };
    lowering.at(data.token);
    lowering.receive_arguments();
    lowering.statement(body.block);
    lowering.fall_off_the_end(object, is_main);
    function
}

impl Lowering<'_, '_> {
    /// What follows comes from this token.
    #[inline]
    pub fn at(&mut self, token: u32) {
        self.builder.location = self.output.location(token);
    }

    pub fn new_block(&mut self) -> Block {
        self.builder.function.add_block()
    }

    /// Ends the current block with a jump to `block`, and goes on there.
    pub fn enter(&mut self, block: Block) {
        self.builder.jump(block, &[]);
        self.builder.block = block;
    }

    /// Ends the current block. Whatever follows, up to a label, is never run.
    pub fn leave(&mut self, terminator: Terminator) {
        self.builder.terminate(terminator);
        self.builder.block = self.new_block();
        self.dead_block = Some(self.builder.block);
    }

    pub fn undefined(&mut self, ty: ir::Type) -> Value {
        self.builder.function.floating(Op::Undefined, ty)
    }

    /// What stands for the value of a `void` expression.
    pub fn nothing(&mut self) -> Value {
        self.undefined(ir::Type::I32)
    }

    pub fn extent(&self, token: u32) -> Extent {
        Extent::of(token.into(), &self.output.input.tokens)
    }

    fn parameter(&mut self, ty: ir::Type) -> Value {
        self.builder.function.add_param(Function::ENTRY, ty)
    }

    fn receive_arguments(&mut self) {
        if let Passing::Reference = Passing::of(self.types, self.result) {
            self.result_address = Some(self.parameter(ir::Type::I32));
        }
        for &(object, passed) in &self.body.parameters {
            let place = self.object_place(object);
            match Passing::of(self.types, passed) {
                Passing::Value => {
                    let position = self.builder.function.params().len() as u32;
                    self.builder.function.restrict |= u64::from(place.ty.has(RESTRICT))
                        .checked_shl(position)
                        .unwrap_or(0);
                    let value = self.parameter(self.types.representation(passed));
                    let value = self.convert(value, passed, place.ty);
                    self.write(place, value);
                }
                Passing::Words(words) => {
                    for word in words {
                        let value = self.parameter(word.representation());
                        self.store_word(place, word, value);
                    }
                }
                Passing::Reference => {
                    let address = self.parameter(ir::Type::I32);
                    self.write(place, address);
                }
            }
        }
    }

    fn fall_off_the_end(&mut self, object: Object, is_main: bool) {
        let (token, end) = (self.body.closing_brace, self.builder.block);
        self.at(token);
        let value = match self.builder.function.result {
            ir::Type::Void => None,
            ty if is_main => Some(self.builder.constant(ty, 0)),
            ty => Some(self.undefined(ty)),
        };
        self.builder.terminate(Terminator::Return(value));
        let data = &self.unit.objects[object];
        let complaint = match () {
            _ if is_main || self.has_impossible_path || self.dead_block == Some(end) => return,
            _ if data.attributes.has(Flag::NoReturn) => {
                "is declared not to return, but control can reach its end"
            }
            _ if !self.types.is_void(self.result) => "can reach its end without returning a value",
            _ => return,
        };
        if Cfg::new(self.builder.function).order().contains(&end) {
            let (input, extent) = (self.output.input, self.extent(token));
            let text = format!("function '{}' {complaint}", input.names.text(data.name));
            self.output
                .diagnostics
                .warn(Warning::ReturnType, token, &input.sources, extent, text);
        }
    }
}
