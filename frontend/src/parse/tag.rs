//! Structure, union and enumeration specifiers.

use super::declarator::Form;
use super::{Parsed, Parser};
use crate::ast::{Attributes, Flag};
use crate::check::{Declaration, Meaning, StorageClass};
use crate::diagnostic::Warning;
use crate::limits;
use crate::name::Name;
use crate::token::Kind;
use crate::types::{Bits, Enumeration, FieldData, Length, Packing, Record, Shape, Type};
use rustc_hash::FxHashMap;

/// The members of a record being defined.
#[derive(Default)]
struct Members {
    fields: Vec<FieldData>,
    /// The token that declared each name.
    names: FxHashMap<Name, u32>,
    /// The token of a flexible array member.
    flexible: Option<u32>,
}

fn packing(attributes: &Attributes) -> Packing {
    Packing {
        packed: attributes.has(Flag::Packed),
        at_least: attributes.align,
        at_most: None,
    }
}

impl Parser<'_> {
    /// Reads up to the body, if there is one, and gives the type that the tag names or declares.
    fn tag(&mut self, attributes: &mut Attributes) -> Parsed<(Type, u32)> {
        let (keyword, mut token) = (self.kind(), self.advance());
        self.attributes(attributes)?;
        let mut name = Name::NONE;
        if self.kind() != Kind::LeftBrace && (keyword, self.kind()) != (Kind::Enum, Kind::Colon) {
            (name, token) = (self.name(), self.expect(Kind::Identifier)?);
        }
        let defines = self.kind() == Kind::LeftBrace;
        let types = &self.check.unit.types;
        if let Some((ty, previous)) = self
            .check
            .scopes
            .tag(name, defines || self.kind() == Kind::Semicolon)
        {
            let (declared_with, complete) = match types.spelled(ty) {
                Shape::Enumeration(enumeration) => (
                    Kind::Enum,
                    !types.enumerations[enumeration].values.is_empty(),
                ),
                _ => (
                    if types.is_union(ty) {
                        Kind::Union
                    } else {
                        Kind::Struct
                    },
                    types.is_complete(ty),
                ),
            };
            match () {
                _ if declared_with != keyword => self.check.redeclared(
                    token,
                    previous,
                    "a different kind of type already has the tag",
                ),
                _ if defines && complete => {
                    self.check.redeclared(token, previous, "redefinition of")
                }
                _ => return Ok((ty, token)),
            }
        }
        let types = &mut self.check.unit.types;
        let ty = match keyword {
            Kind::Enum => types.add_enumeration(name),
            _ => types.add_record(name, keyword == Kind::Union),
        };
        if !name.is_none() {
            self.check.scopes.bind(name, Meaning::Tag(ty), token);
        }
        Ok((ty, token))
    }

    /// record: (`struct` | `union`) attributes name? (`{` member-declaration* `}` attributes)?
    pub(super) fn record(&mut self) -> Parsed<Type> {
        let mut attributes = Attributes::default();
        let (ty, token) = self.tag(&mut attributes)?;
        let (Kind::LeftBrace, Shape::Record(record)) =
            (self.kind(), self.check.unit.types.shape(ty))
        else {
            return Ok(ty);
        };
        let (open, mut members) = (self.advance(), Members::default());
        while self.goes_on() && self.kind() != Kind::RightBrace {
            self.recovering(|this| this.member_declaration(&mut members));
        }
        let close = self.close(Kind::RightBrace, open)?;
        self.attributes(&mut attributes)?;
        let (_, at_most) = self.packs[self.packs.partition_point(|&(from, _)| from <= close) - 1];
        self.complete_record(
            record,
            members.fields,
            Packing {
                at_most,
                ..packing(&attributes)
            },
            token,
        );
        self.check.unit.types.records[record].may_alias = attributes.has(Flag::MayAlias);
        let on_new_line = self.tokens[self.at as usize].has(crate::token::Token::STARTS_LINE);
        if on_new_line && (Kind::Void..=Kind::Enum).contains(&self.kind()) {
            self.semicolon("the closing brace")?;
            self.forgot_semicolon = true;
        }
        Ok(ty)
    }

    fn complete_record(
        &mut self,
        record: Record,
        fields: Vec<FieldData>,
        packing: Packing,
        token: u32,
    ) {
        let types = &mut self.check.unit.types;
        if types.records[record].complete {
            self.check.error(
                token,
                format!(
                    "'{}' is defined again inside itself",
                    self.check.token_text(token)
                ),
            );
        } else if types.lay_out(record, fields, packing) > limits::OBJECT_BYTES {
            types.records[record].size = 0;
            self.check.error(
                token,
                format!("the type is larger than {} bytes", limits::OBJECT_BYTES),
            );
        }
    }

    /// member-declaration: specifiers (declarator? (`:` constant)? attributes),* `;` | static-assertion
    fn member_declaration(&mut self, members: &mut Members) -> Parsed<()> {
        while self.eat(Kind::Extension) {}
        match self.word(0) {
            Kind::Semicolon => return self.semicolon(""),
            Kind::StaticAssert => return self.static_assertion(),
            _ if !self.starts_specifiers(0)
                && !self.at_attribute()
                && self.kind() != Kind::Identifier =>
            {
                return self.expected("a member");
            }
            _ => {}
        }
        let (first, specifiers) = (self.at, self.specifiers()?);
        if specifiers.class != StorageClass::None {
            self.check
                .error(first, "a member cannot have a storage class");
        }
        let types = &self.check.unit.types;
        let is_anonymous = matches!(types.spelled(specifiers.ty), Shape::Record(record) if types.records[record].tag.is_none());
        if self.kind() == Kind::Semicolon && !is_anonymous {
            self.check.warn(
                Warning::MissingDeclarations,
                first,
                "this declares no member",
            );
            return self.semicolon("");
        }
        loop {
            let form = if matches!(self.kind(), Kind::Colon | Kind::Semicolon) {
                Form::Abstract
            } else {
                Form::Named
            };
            let (mut member, _) = self.declarator(&specifiers, form)?;
            let width = if self.eat(Kind::Colon) {
                self.bit_width(&member)?
            } else {
                None
            };
            self.attributes(&mut member.attributes)?;
            self.add_member(members, &member, width);
            if !self.eat(Kind::Comma) {
                return self.semicolon("a member");
            }
        }
    }

    fn bit_width(&mut self, member: &Declaration) -> Parsed<Option<u8>> {
        let first = self.at;
        let width = self.integer_constant("a bit-field's width")?.unwrap_or(1);
        let (types, quoted) = (&self.check.unit.types, || self.check.quoted(member.ty));
        let most = if types.plain(member.ty) == Type::BOOL {
            1
        } else {
            8 * types.size(member.ty)
        };
        let text = match width {
            _ if types.is_error(member.ty) => return Ok(None),
            _ if !types.is_integer(member.ty) || member.ty.has(crate::types::ATOMIC) => {
                format!("a bit-field cannot have type {}", quoted())
            }
            0 if !member.name.is_none() => "a named bit-field cannot have width 0".into(),
            _ if !(0..=most.into()).contains(&width) => {
                format!("a bit-field of type {} cannot have width {width}", quoted())
            }
            _ => return Ok(Some(width as u8)),
        };
        self.check.error(self.span(first, first), text);
        Ok(None)
    }

    fn add_member(&mut self, members: &mut Members, member: &Declaration, width: Option<u8>) {
        let Declaration {
            name,
            token,
            mut ty,
            ..
        } = *member;
        if let Some(flexible) = members.flexible.take() {
            self.check
                .error(flexible, "a flexible array member must come last");
        }
        let types = &self.check.unit.types;
        let flaw = match types.shape(ty) {
            _ if types.space(ty) == connex_ir::Space::Local => {
                Some("vectors lie in local memory; a pointer to them can be a member")
            }
            _ if types.variable_size(ty).is_some() => Some("its size is not constant"),
            Shape::Array(_, Length::Unknown) => members.flexible.replace(token).and(None),
            Shape::Function(_) => Some("it is a function; did you mean a pointer to one?"),
            _ => (!types.is_complete(ty)).then_some("it is incomplete"),
        };
        if let Some(flaw) = flaw {
            self.check.error(
                token,
                format!(
                    "a member cannot have type {}: {flaw}",
                    self.check.quoted(ty)
                ),
            );
            ty = Type::ERROR;
        }
        let bits = width.map(|width| Bits {
            bytes: 0,
            shift: 0,
            width,
        });
        let field = FieldData {
            name,
            ty,
            offset: 0,
            bits,
            packing: packing(&member.attributes),
        };
        for name in self.check.unit.types.names_brought_by(&field) {
            if let Some(previous) = members.names.insert(name, token) {
                self.check.error(
                    token,
                    format!("duplicate member '{}'", self.check.names.text(name)),
                );
                self.check
                    .note(previous, "the previous declaration is here");
            }
        }
        members.fields.push(field);
    }

    /// enumeration: `enum` attributes name? (`:` type-name)? (`{` enumerator,* `}` attributes)?
    pub(super) fn enumeration(&mut self) -> Parsed<Type> {
        let mut attributes = Attributes::default();
        let (ty, _) = self.tag(&mut attributes)?;
        let Shape::Enumeration(enumeration) = self.check.unit.types.spelled(ty) else {
            return Ok(ty);
        };
        let is_fixed = self.kind() == Kind::Colon && self.starts_specifiers(1);
        if is_fixed {
            let (colon, given) = (self.advance(), self.specifiers()?.ty);
            if !self.check.unit.types.is_integer(given) {
                return self.fail(
                    colon,
                    format!(
                        "an enumeration cannot be based on {}",
                        self.check.quoted(given)
                    ),
                );
            }
            self.check.unit.types.base_enumeration(ty, given);
        }
        if self.kind() != Kind::LeftBrace {
            return Ok(ty);
        }
        let (low, high) = self.enumerators(enumeration, is_fixed.then_some(ty))?;
        self.attributes(&mut attributes)?;
        if !is_fixed {
            let least = attributes
                .mode
                .map_or(if attributes.has(Flag::Packed) { 1 } else { 4 }, u32::from);
            self.check
                .unit
                .types
                .base_enumeration(ty, smallest_type(low, high, least, low < 0));
            self.retype_wide_enumerators(enumeration, ty);
        }
        Ok(ty)
    }

    /// An enumerator that is not an `int` has the type of its enumeration once that is complete.
    fn retype_wide_enumerators(&mut self, enumeration: Enumeration, ty: Type) {
        for &(name, _) in &self.check.unit.types.enumerations[enumeration].values {
            if let Some(binding) = self.check.scopes.visible(name)
                && let Meaning::Enumerator(bits, own) = binding.meaning
                && own != Type::INT
            {
                self.check
                    .scopes
                    .bind(name, Meaning::Enumerator(bits, ty), binding.token);
            }
        }
    }

    /// enumerator: name attributes (`=` constant)?
    ///
    /// Gives the lowest and highest values.
    fn enumerators(
        &mut self,
        enumeration: Enumeration,
        fixed: Option<Type>,
    ) -> Parsed<(i128, i128)> {
        let (open, mut value, mut low, mut high) = (self.advance(), 0, 0, 0);
        loop {
            let (name, token) = (self.name(), self.expect(Kind::Identifier)?);
            self.skip_attributes()?;
            if self.eat(Kind::Equal) {
                value = self
                    .integer_constant("an enumerator's value")?
                    .unwrap_or(value);
            }
            (low, high) = (value.min(low), value.max(high));
            let ty = fixed.unwrap_or(smallest_type(value, value, 4, value <= i32::MAX.into()));
            self.check
                .bind_new(name, Meaning::Enumerator(value as u64, ty), token);
            self.check.unit.types.enumerations[enumeration]
                .values
                .push((name, value as i64));
            value += 1;
            if !self.eat(Kind::Comma) || self.kind() == Kind::RightBrace {
                return self.close(Kind::RightBrace, open).map(|_| (low, high));
            }
        }
    }
}

/// The smallest integer type of at least `least` bytes that holds `low..=high`.
fn smallest_type(low: i128, high: i128, least: u32, signed: bool) -> Type {
    let fits =
        |bytes: &u32| *bytes >= least && high.max(!low) >> (8 * bytes - u32::from(signed)) == 0;
    Type::integer([1, 2, 4].into_iter().find(fits).unwrap_or(8), signed)
}
