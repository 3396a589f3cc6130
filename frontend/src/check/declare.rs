//! Declarations: what they bind, and how those of one object add up.

use super::{Checker, Meaning, library};
use crate::ast::*;
use crate::diagnostic::Warning;
use crate::name::Name;
use crate::operator::Operator;
use crate::types::{ATOMIC, CONST, Length, Shape, Type};
use crate::{constant, limits};
use connex_ir::Binary;

/// An automatic object with more constants than this is copied from read-only data.
const MOST_STORES: usize = 8;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum StorageClass {
    #[default]
    None,
    Typedef,
    Extern,
    Static,
    Auto,
    Register,
}

/// One declarator, with all that its specifiers say.
#[derive(Clone, Copy)]
pub struct Declaration {
    pub name: Name,
    pub token: u32,
    pub ty: Type,
    pub class: StorageClass,
    pub thread_local: bool,
    pub attributes: Attributes,
}

impl Checker<'_> {
    /// The type of an array. If its size varies, `sizes` gains the assignment that computes it.
    pub fn array_type(
        &mut self,
        element: Type,
        length: Option<Expr>,
        token: u32,
        sizes: &mut Vec<Expr>,
    ) -> Type {
        let (types, span) = (&self.unit.types, Span::from(token));
        if types.is_error(element) || length.is_some_and(|length| self.is_erroneous(length)) {
            return Type::ERROR;
        }
        if !types.is_complete(element) {
            self.error(
                token,
                format!(
                    "an array cannot have elements of type {}",
                    self.quoted(element)
                ),
            );
            return Type::ERROR;
        }
        let Some(length) = length else {
            return self.unit.types.add(Shape::Array(element, Length::Unknown));
        };
        let length = self.value(length);
        if !self.unit.types.is_integer(self.ty(length)) {
            self.error(
                self.span(length),
                format!(
                    "an array's length cannot have type {}",
                    self.quoted(self.ty(length))
                ),
            );
            return Type::ERROR;
        }
        let count = match self.scopes.at_file_scope() {
            true => self
                .integer_constant(length, "the length of an array at file scope")
                .or(Some(1)),
            false => self.number(length),
        };
        match count {
            Some(..0) => self.error(self.span(length), "an array's length cannot be negative"),
            Some(count) if self.unit.types.variable_size(element).is_none() => {
                return self.fixed_array(element, count as u64, token);
            }
            _ => {
                self.warn(Warning::Vla, token, "variable-length array");
                let stride = self.stride(element, span);
                let bytes = self.operate(
                    Operator::Integer(Binary::Mul),
                    [length, stride],
                    Type::UNSIGNED,
                    span,
                );
                let size = self.add_object(Name::NONE, Type::UNSIGNED, Storage::Automatic, token);
                let place = self.node(ExprKind::Object(size), Type::UNSIGNED, span);
                sizes.push(self.node(ExprKind::Assign(place, bytes), Type::UNSIGNED, span));
                return self
                    .unit
                    .types
                    .add(Shape::Array(element, Length::Variable(size)));
            }
        }
        Type::ERROR
    }

    pub fn fixed_array(&mut self, element: Type, count: u64, token: u32) -> Type {
        let types = &self.unit.types;
        let size = count.saturating_mul(types.size(element).max(1).into());
        match types.space(element) {
            connex_ir::Space::Local if size / 4 > limits::LINES => self.error(
                token,
                format!("the array is larger than {} lines", limits::LINES),
            ),
            _ if size > limits::OBJECT_BYTES => self.error(
                token,
                format!("the array is larger than {} bytes", limits::OBJECT_BYTES),
            ),
            _ => return self.unit.types.array(element, count as usize),
        }
        Type::ERROR
    }

    pub fn declare_typedef(&mut self, declaration: &Declaration) {
        let Declaration {
            name,
            token,
            ty,
            attributes,
            ..
        } = *declaration;
        let alias =
            self.unit
                .types
                .alias(name, ty, attributes.align, attributes.has(Flag::MayAlias));
        match self.scopes.innermost(name) {
            Some(old) if let Meaning::Typedef(old_type) = old.meaning => {
                if !self.unit.types.compatible(old_type, ty) {
                    self.conflict(declaration, old_type, old.token);
                }
            }
            _ => self.bind_new(name, Meaning::Typedef(alias), token),
        }
    }

    fn conflict(&mut self, new: &Declaration, old_type: Type, old_token: u32) {
        let (name, now, before) = (
            self.token_text(new.token),
            self.quoted(new.ty),
            self.quoted(old_type),
        );
        self.error(
            new.token,
            format!("conflicting types for '{name}': {now} here, {before} before"),
        );
        self.note(old_token, "the previous declaration is here");
    }

    /// Declares a variable or a function.
    pub fn declare(&mut self, declaration: &Declaration) -> Object {
        let Declaration {
            name,
            token,
            ty,
            class,
            thread_local,
            ..
        } = *declaration;
        let (is_function, at_file_scope) = (
            self.unit.types.signature(ty).is_some(),
            self.scopes.at_file_scope(),
        );
        let storage = match class {
            _ if thread_local => Storage::Thread,
            StorageClass::Extern | StorageClass::Static => Storage::Static,
            _ if at_file_scope || is_function => Storage::Static,
            StorageClass::Register => Storage::Register,
            _ => Storage::Automatic,
        };
        if let Some(flaw) = self.storage_flaw(declaration, is_function, storage) {
            self.error(token, format!("'{}' {flaw}", self.token_text(token)));
        }
        let object = if at_file_scope || is_function || class == StorageClass::Extern {
            self.declare_linked(declaration, is_function, storage)
        } else {
            let object = self.add_object(name, ty, storage, token);
            self.bind_new(name, Meaning::Object(object), token);
            object
        };
        let data = &mut self.unit.objects[object];
        data.attributes.merge(&declaration.attributes);
        if !is_function
            && class != StorageClass::Extern
            && !storage.is_automatic()
            && matches!(data.definition, Definition::None)
        {
            (data.definition, data.token) = (Definition::Tentative, token);
        }
        object
    }

    fn storage_flaw(
        &self,
        declaration: &Declaration,
        is_function: bool,
        storage: Storage,
    ) -> Option<&'static str> {
        let (types, ty, at_file_scope) = (
            &self.unit.types,
            declaration.ty,
            self.scopes.at_file_scope(),
        );
        Some(match declaration.class {
            StorageClass::Auto | StorageClass::Register if at_file_scope || is_function => {
                "cannot be 'auto' or 'register'"
            }
            StorageClass::Static if is_function && !at_file_scope => {
                "cannot be declared 'static' inside a function"
            }
            _ if is_function && declaration.thread_local => {
                "is a function, and cannot be thread-local"
            }
            StorageClass::None if declaration.thread_local && !at_file_scope => {
                "is thread-local, and so must be 'static' or 'extern'"
            }
            _ if !storage.is_automatic() && types.variable_size(ty).is_some() => {
                "has static storage, so its size must be constant"
            }
            _ if types.variable_size(ty).is_some() && types.is_vector(types.innermost(ty)) => {
                "is an array of vectors, so its length must be constant"
            }
            _ if types.space(ty) == connex_ir::Space::Local
                && types.qualifiers(ty) & ATOMIC != 0 =>
            {
                "is a vector, and cannot be atomic"
            }
            _ if !is_function && declaration.attributes.has(Flag::Inline) => {
                "is not a function, and cannot be 'inline'"
            }
            _ => return None,
        })
    }

    fn declare_linked(
        &mut self,
        declaration: &Declaration,
        is_function: bool,
        storage: Storage,
    ) -> Object {
        let Declaration {
            name,
            token,
            ty,
            class,
            attributes,
            ..
        } = *declaration;
        let object = match self.linked.get(name) {
            Some(object) if self.redeclare(object, declaration, is_function, storage) => object,
            _ => {
                let object = self.add_object(name, ty, storage, token);
                let data = &mut self.unit.objects[object];
                data.linkage = if class == StorageClass::Static {
                    Linkage::Internal
                } else {
                    Linkage::External
                };
                if is_function && class != StorageClass::Static && self.options.builtins {
                    library::known_attributes(self.names.bytes(name), &mut data.attributes);
                }
                self.linked.set(name, Some(object));
                object
            }
        };
        let gnu_rules = self.options.gnu89_inline
            || self.options.standard.year == 1989
            || attributes.has(Flag::GnuInline);
        let emits = match (attributes.has(Flag::Inline), class == StorageClass::Extern) {
            (true, is_extern) => is_extern != gnu_rules,
            (false, _) => !gnu_rules,
        };
        if emits && self.scopes.at_file_scope() {
            self.unit.objects[object]
                .attributes
                .set(Flag::Emitted, true);
        }
        if attributes.has(Flag::GnuInline) && class == StorageClass::Extern {
            self.unit.objects[object]
                .attributes
                .set(Flag::Emitted, false);
        }
        match self.scopes.innermost(name) {
            Some(old) if matches!(old.meaning, Meaning::Object(old) if self.unit.objects[old].linkage != Linkage::None) =>
            {
                self.scopes.bind(name, Meaning::Object(object), token);
            }
            _ => self.bind_new(name, Meaning::Object(object), token),
        }
        object
    }

    /// Merges another declaration into an object, or returns false if it declares something else.
    fn redeclare(
        &mut self,
        object: Object,
        new: &Declaration,
        is_function: bool,
        storage: Storage,
    ) -> bool {
        let old = &self.unit.objects[object];
        let (old_type, old_token, linkage, old_storage) =
            (old.ty, old.token, old.linkage, old.storage);
        let (implicit, agrees) = (
            old.attributes.has(Flag::Implicit),
            self.unit.types.compatible(old_type, new.ty),
        );
        if implicit && is_function {
            let result = self
                .unit
                .types
                .signature(new.ty)
                .map_or(Type::ERROR, |signature| signature.result);
            let is_like_int = self.unit.types.is_void(result)
                || self.unit.types.representation(result) == connex_ir::Type::I32
                    && !self.unit.types.is_aggregate(result);
            if !agrees && !is_like_int && !library::is_function(&self.name_of(object)) {
                self.conflict(new, old_type, old_token);
            }
            let data = &mut self.unit.objects[object];
            (data.ty, data.token) = (new.ty, new.token);
            data.attributes.set(Flag::Implicit, false);
            if new.class == StorageClass::Static {
                data.linkage = Linkage::Internal;
            }
            return true;
        }
        if !agrees {
            self.conflict(new, old_type, old_token);
            return false;
        }
        match (linkage, new.class) {
            (Linkage::External, StorageClass::Static) => self.redeclared(
                new.token,
                old_token,
                "a declaration that is not static precedes static",
            ),
            (Linkage::Internal, StorageClass::None) if !is_function => self.redeclared(
                new.token,
                old_token,
                "a static declaration precedes non-static",
            ),
            _ if old_storage != storage => self.redeclared(
                new.token,
                old_token,
                "only some declarations make thread-local",
            ),
            _ => {}
        }
        self.unit.objects[object].ty = self.unit.types.composite(old_type, new.ty);
        true
    }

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
        pays.then(|| constant::image(&self.unit, ty, items, 0).ok())?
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
        let image = constant::image(&self.unit, ty, items, self.options.cells.unwrap_or(0));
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

    /// Reports an object that is defined with a type of unknown size.
    pub fn require_complete(&mut self, object: Object) {
        let ObjectData { ty, token, .. } = self.unit.objects[object];
        if !self.unit.types.is_complete(ty) {
            self.error(
                token,
                format!(
                    "'{}' has incomplete type {}",
                    self.name_of(object),
                    self.quoted(ty)
                ),
            );
            self.unit.objects[object].ty = Type::ERROR;
        }
    }

    /// Settles what the end of the file decides, and gives the unit.
    pub fn finish(mut self, weak: impl Iterator<Item = Name>) -> Unit {
        for object in weak.filter_map(|name| self.linked.get(name)) {
            self.unit.objects[object].attributes.set(Flag::Weak, true);
        }
        for object in self.unit.objects.keys() {
            let data = &self.unit.objects[object];
            if data.linkage == Linkage::None {
                continue;
            }
            if let Definition::Tentative = data.definition {
                if let Shape::Array(element, Length::Unknown) = self.unit.types.shape(data.ty) {
                    self.unit.objects[object].ty = self.unit.types.array(element, 1);
                }
                self.require_complete(object);
            }
            self.resolve_alias(object);
            self.lint_unused_static(object);
        }
        self.distrust_packed_targets();
        self.unit
    }

    fn resolve_alias(&mut self, object: Object) {
        let ObjectData {
            token, attributes, ..
        } = self.unit.objects[object];
        if attributes.alias.is_none() {
            return;
        }
        let step = |object: &Object| self.linked.get(self.unit.objects[*object].attributes.alias);
        let defines = |target: &Object| {
            let data = &self.unit.objects[*target];
            data.attributes.alias.is_none() && !matches!(data.definition, Definition::None)
        };
        match std::iter::successors(Some(object), step)
            .take(limits::NESTING as usize)
            .find(defines)
        {
            Some(target) => {
                self.unit.objects[target].usage.named = true;
                self.unit.objects[object].definition = Definition::Alias(target);
            }
            None => self.error(
                token,
                format!(
                    "the alias names '{}', which this file does not define",
                    self.names.text(attributes.alias)
                ),
            ),
        }
    }
}
