//! The bytes and addresses that a constant initializer gives an object.

use crate::ast::{Definition, Expr, ExprKind, Image, Item, Unit};
use crate::constant::{Known, address, constant_image, value};
use crate::types::Type;
use connex_ir::Space;

/// An image that grows by more than this at once takes fresh zeros, which need no memory until written.
const LARGE_STEP: usize = 1 << 20;

/// The contents that `items` give an object of type `ty`, or the item that is not constant.
pub fn paint(unit: &Unit, ty: Type, items: &[Item], cells: u32) -> Result<Image, Expr> {
    let bytes_per_unit = if unit.types.space(ty) == Space::Local {
        cells / 2
    } else {
        1
    };
    let mut painter = Painter {
        unit,
        image: Image {
            size: unit.types.size(ty),
            ..Image::default()
        },
        bytes_per_unit,
        end: 0,
    };
    items.iter().try_for_each(|item| painter.item(item, 0))?;
    Ok(painter.image)
}

struct Painter<'u> {
    unit: &'u Unit,
    image: Image,
    bytes_per_unit: u32,
    /// Nothing from this offset on is painted yet.
    end: u32,
}

impl Painter<'_> {
    fn item(&mut self, item: &Item, base: u32) -> Result<(), Expr> {
        let (unit, offset) = (self.unit, base + item.offset);
        let end = offset + item.bits.map_or(item.size, |bits| bits.bytes.into());
        let overrides = offset < self.end;
        (self.end, self.image.size) = (self.end.max(end), self.image.size.max(end));
        if overrides && item.bits.is_none() {
            self.clear(offset, item.size);
        }
        let Some(expr) = item.value else {
            return Ok(());
        };
        if let ExprKind::Load(place) = unit.kind(expr)
            && !unit.types.is_scalar(unit.ty(expr))
        {
            return self.copy(place, offset, item.size).ok_or(expr);
        }
        let Known { base, bits } = unit
            .constant(expr)
            .map(Known::from)
            .or_else(|| value(unit, expr))
            .ok_or(expr)?;
        match (base, item.bits) {
            (Some(_), Some(_)) => return Err(expr),
            (Some(object), None) => _ = self.image.addresses.insert(offset, (object, bits as i32)),
            (None, Some(field)) => {
                let mask = (u128::MAX >> (128 - field.width)) << field.shift;
                let bits = (u128::from(bits) << field.shift & mask).to_le_bytes();
                let mask = mask.to_le_bytes();
                for (at, byte) in self
                    .bytes(offset, field.bytes.into())
                    .iter_mut()
                    .enumerate()
                {
                    *byte = *byte & !mask[at] | bits[at];
                }
            }
            (None, None) if bits == 0 => {}
            (None, None) => {
                let width = if unit.types.is_vector(unit.ty(expr)) {
                    2
                } else {
                    item.size as usize
                };
                for element in self.bytes(offset, item.size).chunks_mut(width) {
                    element.copy_from_slice(&bits.to_le_bytes()[..width]);
                }
            }
        }
        Ok(())
    }

    /// Copies in a string, a compound literal or a `const` aggregate.
    fn copy(&mut self, place: Expr, offset: u32, size: u32) -> Option<()> {
        let unit = self.unit;
        if let ExprKind::Literal(object) = unit.kind(place)
            && let Definition::Items(items) = &unit.objects[object].definition
        {
            return items
                .iter()
                .try_for_each(|item| self.item(item, offset))
                .ok();
        }
        let Known { base, bits } = match unit.kind(place) {
            ExprKind::Literal(object) => Known {
                base: Some(object),
                bits: 0,
            },
            _ => address(unit, place)?,
        };
        let (source, start) = (constant_image(unit, base?)?, bits as u32);
        let end = start.checked_add(size).filter(|&end| end <= source.size)?;
        let bytes = source
            .bytes
            .iter()
            .skip(start as usize * self.bytes_per_unit as usize);
        self.bytes(offset, size)
            .iter_mut()
            .zip(bytes)
            .for_each(|(to, from)| *to = *from);
        let addresses = source
            .addresses
            .range(start..end)
            .map(|(at, target)| (at - start + offset, *target));
        self.image.addresses.extend(addresses);
        Some(())
    }

    fn range(&self, offset: u32, size: u32) -> std::ops::Range<usize> {
        let [start, size] =
            [offset, size].map(|units| units as usize * self.bytes_per_unit as usize);
        start..start + size
    }

    fn bytes(&mut self, offset: u32, size: u32) -> &mut [u8] {
        let range = self.range(offset, size);
        let bytes = &mut self.image.bytes;
        if range.end > 2 * bytes.capacity() + LARGE_STEP {
            let painted = std::mem::replace(bytes, vec![0; range.end]);
            bytes[..painted.len()].copy_from_slice(&painted);
        } else if bytes.len() < range.end {
            bytes.resize(range.end, 0);
        }
        &mut self.image.bytes[range]
    }

    fn clear(&mut self, offset: u32, size: u32) {
        let (range, length) = (self.range(offset, size), self.image.bytes.len());
        self.image.bytes[range.start.min(length)..range.end.min(length)].fill(0);
        while let Some((&at, _)) = self.image.addresses.range(offset..offset + size).next() {
            self.image.addresses.remove(&at);
        }
    }
}
