//! Declarations: what they bind, and how those of one object add up.

use super::{Checker, Meaning, library};
use crate::ast::*;
use crate::limits;
use crate::name::Name;
use crate::types::{ATOMIC, Length, Shape, Type};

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
        let name = self.token_text(new.token);
        let now = self.quoted(new.ty);
        let before = self.quoted(old_type);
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
        let is_function = self.unit.types.signature(ty).is_some();
        let at_file_scope = self.scopes.at_file_scope();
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
        let types = &self.unit.types;
        let ty = declaration.ty;
        let at_file_scope = self.scopes.at_file_scope();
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
        let old_type = old.ty;
        let old_token = old.token;
        let linkage = old.linkage;
        let old_storage = old.storage;
        let implicit = old.attributes.has(Flag::Implicit);
        let agrees = self.unit.types.compatible(old_type, new.ty);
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
