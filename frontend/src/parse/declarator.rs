//! Declarators and type names.
//!
//! A declarator is read into its derivations, nearest to the name first, and they are then applied
//! to the specifiers' type in the opposite order.

use super::specifier::{Specifiers, qualifier};
use super::{Parsed, Parser};
use crate::ast::{Attributes, Expr, Flag, Object, Storage};
use crate::check::{Binding, Declaration, Meaning, StorageClass};
use crate::diagnostic::Warning;
use crate::name::Name;
use crate::token::Kind;
use crate::types::{Qualifiers, Shape, SignatureData, Type};
use smallvec::SmallVec;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    Named,
    Abstract,
    /// With or without a name. An array or a function becomes a pointer.
    Parameter,
}

/// A function declarator's parameters, as a definition needs them.
#[derive(Default)]
pub struct Parameters {
    pub objects: Vec<Object>,
    /// The tokens of an old-style list of names.
    pub names: Vec<u32>,
    /// All that the list declares, tags and enumerators included.
    pub bindings: Vec<Binding>,
    /// To run on entry.
    pub sizes: Vec<Expr>,
    pub prototyped: bool,
    variadic: bool,
}

enum Derivation {
    Pointer(Qualifiers),
    Array(Option<Expr>, Qualifiers),
    Function(Box<Parameters>),
}

type Derivations = SmallVec<[(Derivation, u32); 4]>;

impl Parser<'_> {
    /// type-name: specifiers abstract-declarator
    pub(super) fn type_name(&mut self) -> Parsed<Type> {
        if !self.starts_specifiers(0) {
            return self.expected("a type");
        }
        let (first, specifiers) = (self.at, self.nested(Self::specifiers)?);
        if specifiers.class != StorageClass::None {
            self.check
                .error(first, "a type name cannot have a storage class");
        }
        let (Declaration { ty, attributes, .. }, _) =
            self.declarator(&specifiers, Form::Abstract)?;
        Ok(match (attributes.align, attributes.has(Flag::MayAlias)) {
            (None, false) => ty,
            (align, may_alias) => self
                .check
                .unit
                .types
                .alias(Name::NONE, ty, align, may_alias),
        })
    }

    /// A type name that is only compared or measured for alignment, so that its lengths are never computed.
    pub(super) fn unevaluated_type(&mut self) -> Parsed<Type> {
        let outer_sizes = self.sizes.len();
        self.type_name()
            .inspect(|_| self.sizes.truncate(outer_sizes))
    }

    /// Reads a declarator and what may follow it. Also gives the parameters if it declares a function.
    pub(super) fn declarator(
        &mut self,
        specifiers: &Specifiers,
        form: Form,
    ) -> Parsed<(Declaration, Option<Box<Parameters>>)> {
        let Specifiers {
            ty,
            class,
            thread_local,
            attributes,
            ..
        } = *specifiers;
        let mut declared = Declaration {
            name: Name::NONE,
            token: self.at,
            ty,
            class,
            thread_local,
            attributes,
        };
        let mut derivations = Derivations::new();
        self.derivations(form, &mut declared, &mut derivations)?;
        if form == Form::Named && self.eat(Kind::Asm) {
            declared.attributes.asm_name = self.parenthesized(Self::string_name)?;
        }
        self.attributes(&mut declared.attributes)?;
        declared.ty = self.with_mode(ty, &declared.attributes);
        let (mut parameters, mut outer_qualifiers) = (None, 0);
        for (derivation, token) in derivations.into_iter().rev() {
            (parameters, outer_qualifiers) = (None, 0);
            declared.ty = match derivation {
                Derivation::Pointer(qualifiers) => self
                    .pointer_type(declared.ty, &declared.attributes)
                    .with(qualifiers),
                Derivation::Array(length, qualifiers) => {
                    outer_qualifiers = qualifiers;
                    self.check
                        .array_type(declared.ty, length, token, &mut self.sizes)
                }
                Derivation::Function(list) => {
                    self.function_type(declared.ty, parameters.insert(list), token)
                }
            };
        }
        if form == Form::Parameter {
            let types = &mut self.check.unit.types;
            declared
                .attributes
                .set(Flag::ArrayParameter, types.is_array(declared.ty));
            declared.ty = match types.shape(declared.ty) {
                Shape::Array(element, _) => types.pointer_to(element).with(outer_qualifiers),
                Shape::Function(_) => types.pointer_to(declared.ty),
                _ => declared.ty,
            };
        }
        Ok((declared, parameters))
    }

    fn with_mode(&self, ty: Type, attributes: &Attributes) -> Type {
        let resized = match (attributes.mode, self.check.unit.types.shape(ty)) {
            (Some(bytes), Shape::Integer { signed, .. }) => Type::integer(bytes.into(), signed),
            (Some(4), Shape::Float { .. }) => Type::FLOAT,
            (Some(8), Shape::Float { .. }) => Type::DOUBLE,
            _ => return ty,
        };
        resized.with(ty.qualifiers())
    }

    fn pointer_type(&mut self, mut target: Type, attributes: &Attributes) -> Type {
        let types = &mut self.check.unit.types;
        if attributes.has(Flag::MayAlias) {
            target = types.alias(Name::NONE, target, None, true);
        }
        if types.is_error(target) {
            target
        } else {
            types.pointer_to(target)
        }
    }

    fn function_type(&mut self, mut result: Type, list: &Parameters, token: u32) -> Type {
        if let Shape::Array(..) | Shape::Function(_) = self.check.unit.types.shape(result) {
            self.check.error(
                token,
                format!("a function cannot return {}", self.check.quoted(result)),
            );
            result = Type::ERROR;
        }
        let unit = &mut self.check.unit;
        let parameters = list
            .objects
            .iter()
            .map(|&object| unit.objects[object].ty.unqualified())
            .collect();
        unit.types.function(SignatureData {
            result,
            parameters,
            variadic: list.variadic,
            prototyped: list.prototyped,
        })
    }

    /// declarator: (`*` qualifier*)* (name | `(` declarator `)`)? (array-suffix | `(` parameters `)`)*
    fn derivations(
        &mut self,
        form: Form,
        declared: &mut Declaration,
        list: &mut Derivations,
    ) -> Parsed<()> {
        self.attributes(&mut declared.attributes)?;
        if self.kind() == Kind::Star {
            let (token, qualifiers) = (self.advance(), self.qualifiers(&mut declared.attributes)?);
            self.nested(|this| this.derivations(form, declared, list))?;
            list.push((Derivation::Pointer(qualifiers), token));
            return Ok(());
        }
        match self.kind() {
            Kind::Identifier if form != Form::Abstract => {
                (declared.name, declared.token) = (self.name(), self.advance())
            }
            Kind::LeftParen if form == Form::Named || !self.opens_parameters() => {
                self.nested(|this| {
                    this.parenthesized(|this| this.derivations(form, declared, list))
                })?;
            }
            _ if form == Form::Named => return self.expected("a name"),
            _ => {}
        }
        loop {
            let token = self.at;
            let derivation = match self.kind() {
                Kind::LeftBracket if self.at_attribute() => {
                    self.attributes(&mut declared.attributes)?;
                    continue;
                }
                Kind::LeftBracket => self.array_suffix()?,
                Kind::LeftParen => {
                    Derivation::Function(self.nested(|this| this.parenthesized(Self::parameters))?)
                }
                _ => return Ok(()),
            };
            if list.len() >= crate::limits::NESTING as usize {
                return self.fail(token, crate::limits::too_deep());
            }
            list.push((derivation, token));
        }
    }

    /// Whether the `(` that comes next in an abstract declarator opens a parameter list.
    fn opens_parameters(&mut self) -> bool {
        let start = self.advance();
        while self.eat(Kind::Attribute) && self.skip_parentheses().is_ok() {}
        let opens =
            self.starts_specifiers(0) || matches!(self.kind(), Kind::RightParen | Kind::Ellipsis);
        self.at = start;
        opens
    }

    fn qualifiers(&mut self, attributes: &mut Attributes) -> Parsed<Qualifiers> {
        let mut qualifiers = 0;
        loop {
            self.attributes(attributes)?;
            let Some(bit) = qualifier(self.kind()) else {
                return Ok(qualifiers);
            };
            qualifiers |= bit;
            self.advance();
        }
    }

    /// array-suffix: `[` `static`? qualifier* `static`? (assignment | `*`)? `]`
    fn array_suffix(&mut self) -> Parsed<Derivation> {
        let open = self.advance();
        self.eat(Kind::Static);
        let qualifiers = self.qualifiers(&mut Attributes::default())?;
        self.eat(Kind::Static);
        let length = match (self.kind(), self.peek(1)) {
            (Kind::RightBracket, _) => None,
            (Kind::Star, Kind::RightBracket) => {
                let star = self.advance();
                let one = self.check.constant(1, Type::INT, star.into());
                Some(self.check.comma(one, one, star.into()))
            }
            _ => Some(self.assignment()?),
        };
        self.close(Kind::RightBracket, open)?;
        Ok(Derivation::Array(length, qualifiers))
    }

    /// parameters: `void` | name,* | (specifiers declarator),* (`,` `...`)?
    fn parameters(&mut self) -> Parsed<Box<Parameters>> {
        let mut list = Box::new(Parameters::default());
        let is_name = self.kind() == Kind::Identifier
            && !self.starts_specifiers(0)
            && matches!(self.peek(1), Kind::Comma | Kind::RightParen);
        list.prototyped = !is_name
            && (self.kind() != Kind::RightParen || self.check.options.standard.year >= 2023);
        if self.kind() == Kind::RightParen {
            return Ok(list);
        }
        let outer_sizes = self.sizes.len();
        self.check.scopes.enter();
        loop {
            match self.kind() {
                _ if is_name => list.names.push(self.expect(Kind::Identifier)?),
                Kind::Ellipsis => list.variadic = self.eat(Kind::Ellipsis),
                _ => list
                    .objects
                    .extend(self.parameter(list.objects.is_empty())?),
            }
            if list.variadic || !self.eat(Kind::Comma) {
                break;
            }
        }
        (list.bindings, list.sizes) =
            (self.check.scopes.leave(), self.sizes.split_off(outer_sizes));
        for binding in &list.bindings {
            if let Meaning::Tag(ty) = binding.meaning {
                self.check.warn(
                    Warning::Visibility,
                    binding.token,
                    format!(
                        "{} is declared in a parameter list, and is not visible outside it",
                        self.check.quoted(ty)
                    ),
                );
            }
        }
        Ok(list)
    }

    /// Gives nothing for the `void` of an empty list.
    fn parameter(&mut self, is_first: bool) -> Parsed<Option<Object>> {
        if !self.starts_specifiers(0) && !self.at_attribute() && self.kind() != Kind::Identifier {
            return self.expected("a parameter");
        }
        let specifiers = self.specifiers()?;
        let (declared, _) = self.declarator(&specifiers, Form::Parameter)?;
        let is_only_void = is_first
            && declared.name.is_none()
            && self.kind() == Kind::RightParen
            && self.check.unit.types.is_void(declared.ty);
        Ok((!is_only_void).then(|| self.declare_parameter(&declared)))
    }

    pub(super) fn declare_parameter(&mut self, declared: &Declaration) -> Object {
        let Declaration {
            name,
            token,
            mut ty,
            class,
            attributes,
            ..
        } = *declared;
        if self.check.unit.types.is_void(ty) {
            self.check
                .error(token, "a parameter cannot have type 'void'");
            ty = Type::ERROR;
        }
        if !matches!(class, StorageClass::None | StorageClass::Register) {
            self.check.error(
                token,
                "a parameter can have no storage class but 'register'",
            );
        }
        let object = self.check.add_object(name, ty, Storage::Automatic, token);
        let data = &mut self.check.unit.objects[object];
        (data.attributes, data.usage.written) = (attributes, true);
        data.attributes.set(Flag::Parameter, true);
        if !name.is_none() {
            self.check.bind_new(name, Meaning::Object(object), token);
        }
        object
    }
}
