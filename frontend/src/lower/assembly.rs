//! `asm` statements. The IR knows only values in registers, so an operand in memory becomes its
//! address, and one that is both read and written becomes an output with an input tied to it.

use super::function::Lowering;
use super::place::Place;
use crate::ast::{self, Asm};
use crate::constant;
use crate::types::Type;
use connex_ir::{self as ir, AsmData, AsmOperand, Op, Operands};

impl Lowering<'_, '_> {
    pub fn asm(&mut self, asm: &Asm) {
        let location = self.builder.location;
        let (results, addresses): (Vec<_>, Vec<_>) = asm
            .outputs
            .iter()
            .enumerate()
            .partition(|(_, output)| output.constraint.is_some());
        let inputs = addresses
            .iter()
            .copied()
            .chain((asm.outputs.len()..).zip(&asm.inputs));
        let order: Vec<usize> = results
            .iter()
            .copied()
            .chain(inputs.clone())
            .map(|(number, _)| number)
            .collect();
        let renumbered = |number: usize| {
            order
                .iter()
                .position(|&old| old == number)
                .unwrap_or(number)
        };
        let mut data = AsmData {
            template: renumber(&asm.template, renumbered),
            clobbers: asm
                .clobbers
                .iter()
                .filter(|name| !matches!(name.as_str(), "memory" | "cc"))
                .cloned()
                .collect(),
            clobbers_memory: asm.clobbers.iter().any(|name| name == "memory")
                || inputs.clone().any(|(_, input)| input.constraint.is_none()),
            ..AsmData::default()
        };
        let places: Vec<Place> = results
            .iter()
            .map(|(_, output)| self.place(output.expr))
            .collect();
        let mut values = Operands::new();
        for (_, input) in inputs {
            data.inputs.push(match input.constraint.clone() {
                Some(AsmOperand::Tied(output)) => AsmOperand::Tied(renumbered(output.into()) as u8),
                constraint => constraint.unwrap_or(AsmOperand::Register),
            });
            values.push(self.asm_input(input));
        }
        for (number, (&place, (_, output))) in places.iter().zip(&results).enumerate() {
            data.outputs.extend(
                output
                    .constraint
                    .clone()
                    .map(|constraint| (self.types.representation(place.ty), constraint)),
            );
            if output.updated {
                data.inputs.push(AsmOperand::Tied(number as u8));
                values.push(self.read(place));
            }
        }
        self.builder.location = location;
        self.emit_asm(data, &values, &places);
    }

    /// A variable that names a register, and is read before it is set, starts with what that holds.
    pub fn adopt_register(&mut self, object: ast::Object) {
        let data = &self.unit.objects[object];
        let is_wanted = data.usage.unset_read.is_some() && self.types.is_scalar(data.ty);
        if let Some(name) = data.register().filter(|_| is_wanted) {
            let register = AsmOperand::Fixed(self.output.input.names.text(name).into_owned());
            let asm = AsmData {
                outputs: vec![(self.types.representation(data.ty), register)],
                ..AsmData::default()
            };
            let place = self.object_place(object);
            self.emit_asm(asm, &[], &[place]);
        }
    }

    fn asm_input(&mut self, input: &ast::AsmOperand) -> ir::Value {
        let is_immediate = input.constraint == Some(AsmOperand::Immediate);
        let Some(known) = constant::value(self.unit, input.expr).filter(|_| is_immediate) else {
            return self.value(input.expr);
        };
        let ty = self.types.representation(self.unit.ty(input.expr));
        match known.base {
            Some(object) => self
                .builder
                .address(self.output.symbol(object), known.bits as i32),
            None => self.builder.constant(ty, known.bits as i64),
        }
    }

    fn emit_asm(&mut self, data: AsmData, inputs: &[ir::Value], places: &[Place]) {
        let types: Vec<ir::Type> = data.outputs.iter().map(|(ty, _)| *ty).collect();
        let asm = self.output.module.asms.push(data);
        let first = self.builder.inst(
            Op::Asm(asm),
            types.first().copied().unwrap_or(ir::Type::Void),
            inputs,
        );
        let others = types
            .iter()
            .enumerate()
            .skip(1)
            .map(|(number, &ty)| self.builder.inst(Op::AsmOutput(number as u8), ty, &[first]));
        let values: Vec<_> = [first].into_iter().chain(others).collect();
        for (&place, value) in places.iter().zip(values) {
            let value = if self.types.size(place.ty) < 4 {
                self.convert(value, Type::INT, place.ty)
            } else {
                value
            };
            self.assign(place, value);
        }
    }
}

fn renumber(template: &str, new: impl Fn(usize) -> usize) -> String {
    let renumber_part = |part: &str| {
        let mut pieces = part.split('%');
        let head = pieces.next().unwrap_or_default().to_owned();
        pieces.fold(head, |text, piece| {
            let (digits, rest) =
                piece.split_at(piece.bytes().take_while(u8::is_ascii_digit).count());
            match digits.parse() {
                Ok(number) => format!("{text}%{}{rest}", new(number)),
                Err(_) => format!("{text}%{piece}"),
            }
        })
    };
    template
        .split("%%")
        .map(renumber_part)
        .collect::<Vec<_>>()
        .join("%%")
}
