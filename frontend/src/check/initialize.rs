//! What an initializer's items become: the image of a static object, or the stores of an automatic one.

use super::Checker;
use crate::ast::{Definition, Image, Item, Object, ObjectData};
use crate::types::{CONST, Type};
use crate::{constant, image, limits};

/// An automatic object with more constants than this is copied from read-only data.
const MOST_STORES: usize = 8;

impl Checker<'_> {
    /// Gives an object its initializer, and the type that the initializer completed.
    pub fn initialize(&mut self, object: Object, ty: Type, mut items: Vec<Item>) {
        let ObjectData { storage, token, .. } = self.unit.objects[object];
        if let [
            Item {
                value: Some(value), ..
            },
        ] = &mut items[..]
            && ty.has(CONST)
            && self.unit.types.is_arithmetic(ty)
            && let Some(constant::Known { base: None, bits }) = constant::value(&self.unit, *value)
        {
            *value = self.constant(bits, self.ty(*value), self.span(*value));
        }
        let definition = match storage.is_automatic() {
            true if let Some(image) = self.image_to_copy(ty, &items) => Definition::Image(image),
            true => Definition::Items(items),
            false => Definition::Image(self.image(ty, &items, token).unwrap_or_default()),
        };
        let data = &mut self.unit.objects[object];
        (data.ty, data.definition, data.usage.written) = (ty, definition, true);
    }

    /// The contents of an automatic object that is better copied than stored item by item.
    fn image_to_copy(&self, ty: Type, items: &[Item]) -> Option<Image> {
        let types = &self.unit.types;
        let pays = items.len() > MOST_STORES
            && types.size(ty) <= limits::INITIALIZED_BYTES
            && types.space(ty) == connex_ir::Space::Main;
        pays.then(|| image::paint(&self.unit, ty, items, 0).ok())?
    }

    /// Takes back the nodes, from number `first` on, of an initializer that has become an image.
    pub fn reclaim_initializer(&mut self, object: Object, first: usize) {
        if matches!(self.unit.objects[object].definition, Definition::Image(_))
            && self.packed_addresses.is_empty()
        {
            self.unit.exprs.truncate(first);
        }
    }

    fn image(&mut self, ty: Type, items: &[Item], token: u32) -> Option<Image> {
        let is_too_far = |item: &Item| item.offset > limits::INITIALIZED_BYTES;
        if items.iter().any(is_too_far) {
            self.error(
                token,
                format!(
                    "an initializer reaches only the first {} MiB of an object",
                    limits::INITIALIZED_BYTES >> 20
                ),
            );
            return None;
        }
        let image = image::paint(&self.unit, ty, items, self.options.cells.unwrap_or(0));
        if let Err(culprit) = image
            && !self.is_erroneous(culprit)
        {
            self.error(
                self.span(culprit),
                "the initializer of a static object must be a constant",
            );
        }
        self.initialized_bytes += image.as_ref().map_or(0, |image| image.bytes.len());
        if self.initialized_bytes > limits::ALL_INITIALIZED_BYTES {
            let most = limits::ALL_INITIALIZED_BYTES >> 20;
            let text = format!("the initializers of one file may reach at most {most} MiB");
            self.diagnostics.fatal(self.extent(token), text);
        }
        image.ok()
    }
}
