//! The space and the initial value of an automatic object.

use super::function::Lowering;
use super::place::{Place, STACK_ALIGN};
use crate::ast::{Definition, ExprKind, Image, Item, Object};
use crate::types::Type;
use connex_ir::{self as ir, Access, Binary, Condition, Data, Edge, Op, Space};
use std::ops::Range;

/// With more gaps than this between the items, the whole object is cleared first.
const MOST_GAPS: usize = 3;

impl Lowering<'_, '_> {
    pub fn initialize(&mut self, object: Object) -> Place {
        let data = &self.unit.objects[object];
        if let Some(size) = self.types.variable_size(data.ty) {
            return self.allocate_array(object, size);
        }
        let place = self.object_slot(object);
        let items = match &data.definition {
            Definition::Items(items) => items,
            Definition::Image(image) => {
                self.copy_image(place, image);
                return place;
            }
            _ => return place,
        };
        let size = self.types.size(place.ty);
        for gap in gaps(items, size) {
            self.clear(place, gap);
        }
        // An initialized flexible array member has no room in a frame.
        for item in items
            .iter()
            .filter(|item| item.bits.is_some() || item.offset + item.size <= size)
        {
            self.item(place, item);
        }
        place
    }

    fn item(&mut self, whole: Place, item: &Item) {
        let Some(expr) = item.value else {
            return self.clear(whole, item.offset..item.offset + item.size);
        };
        let is_aggregate = self.types.is_aggregate(whole.ty);
        let ty = self
            .unit
            .ty(expr)
            .with(self.types.qualifiers(whole.ty) & crate::types::VOLATILE);
        let part = Place {
            punned: is_aggregate,
            ..self.part(
                whole,
                item.offset,
                if is_aggregate { ty } else { whole.ty },
                item.bits,
            )
        };
        match self.unit.kind(expr) {
            _ if !self.types.is_aggregate(ty) => {
                let value = self.value(expr);
                self.write(part, value);
            }
            ExprKind::Call(callee, arguments) if part.align >= self.types.align(ty) => {
                self.call(expr, callee, arguments, Some(part));
            }
            _ => {
                let source = self.place(expr);
                self.copy(part, source, item.size);
            }
        }
    }

    fn copy_image(&mut self, place: Place, image: &Image) {
        let size = self.types.size(place.ty);
        let last_address = image
            .addresses
            .last_key_value()
            .map_or(0, |(offset, _)| offset + 4);
        let copied = (image.bytes.len() as u32)
            .max(last_address)
            .next_multiple_of(4)
            .min(size);
        if copied > 0 {
            let symbol = self.output.module.fresh(".initial");
            let data = self.output.data(symbol, image, 0, place.align);
            self.output.module.data.push(Data {
                read_only: true,
                ..data
            });
            let source = Place {
                address: self.builder.address(symbol, 0),
                ..place
            };
            self.copy(place, source, copied);
        }
        self.clear(place, copied..size);
    }

    fn clear(&mut self, whole: Place, range: Range<u32>) {
        let part = self.part(whole, range.start, whole.ty, None);
        let (zero, bytes) = (self.builder.int(0), self.builder.int(range.len() as i64));
        match self.types.space(whole.ty) {
            _ if range.is_empty() => {}
            Space::Main => drop(self.builder.inst(
                Op::FillBytes {
                    align: part.align.min(STACK_ALIGN) as u8,
                },
                ir::Type::Void,
                &[part.address, zero, bytes],
            )),
            Space::Local => {
                let end = self.builder.binary(Binary::Add, part.address, bytes);
                let zeros = self.builder.constant(ir::Type::Vector, 0);
                let (body, done) = (self.new_block(), self.new_block());
                let line = self.builder.function.add_param(body, ir::Type::I32);
                self.builder.jump(body, &[part.address]);
                self.builder.block = body;
                self.builder.store(Access::LINE, line, zeros);
                let next = self.builder.binary_with(
                    Binary::Add,
                    line,
                    self.types.size(Type::VECTOR).into(),
                );
                let more = self.builder.compare(Condition::Ne, next, end);
                self.builder.branch(more, Edge::new(body, &[next]), done);
                self.builder.block = done;
            }
        }
    }

    fn allocate_array(&mut self, object: Object, size: Object) -> Place {
        let data = &self.unit.objects[object];
        let mark = self.temporary(Type::VOID_POINTER);
        let saved = self.builder.inst(Op::StackSave, ir::Type::I32, &[]);
        self.write(mark, saved);
        self.stack_marks.insert(object, mark.address);
        let size = self.object_slot(size);
        let align = self
            .types
            .align(data.ty)
            .max(data.attributes.align.unwrap_or(1));
        let bytes = self.read(size);
        let padded =
            self.builder
                .binary_with(Binary::Add, bytes, align.saturating_sub(STACK_ALIGN).into());
        let mut address = self
            .builder
            .inst(Op::StackAllocate, ir::Type::I32, &[padded]);
        if align > STACK_ALIGN {
            address = self.round_up(address, align);
        }
        if let Definition::Items(_) = data.definition {
            let zero = self.builder.int(0);
            self.builder.inst(
                Op::FillBytes { align: 1 },
                ir::Type::Void,
                &[address, zero, bytes],
            );
        }
        let slot = self.object_slot(object);
        self.write(slot, address);
        self.place_at(address, data.ty)
    }
}

/// The ranges to clear before the items are stored.
fn gaps(items: &[Item], size: u32) -> Vec<Range<u32>> {
    let (mut gaps, mut end) = (Vec::new(), 0);
    for item in items.iter().filter(|item| item.bits.is_none()) {
        gaps.extend((end < item.offset).then_some(end..item.offset.min(size)));
        end = end.max(item.offset + item.size);
    }
    gaps.extend((end < size).then_some(end..size));
    if gaps.len() > MOST_GAPS {
        std::iter::once(0..size).collect()
    } else {
        gaps
    }
}
