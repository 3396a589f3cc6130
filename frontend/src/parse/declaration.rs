//! Declarations and function definitions.

use super::declarator::{Form, Parameters};
use super::specifier::Specifiers;
use super::{Parsed, Parser};
use crate::ast::*;
use crate::check::{Declaration, Meaning, StorageClass};
use crate::diagnostic::Warning;
use crate::token::Kind;
use crate::types::{Shape, SignatureData, Type};

impl Parser<'_> {
    /// external-declaration: declaration | function-definition | `asm` `(` string `)` `;` | `;`
    pub(super) fn external_declaration(&mut self) -> Parsed<()> {
        while self.eat(Kind::Extension) {}
        match self.word(0) {
            Kind::Semicolon => self.semicolon(""),
            Kind::Asm => {
                self.advance();
                let text = self.parenthesized(Self::string_text)?;
                self.check.unit.file_scope_asm.push(text);
                self.semicolon("'asm'")
            }
            Kind::Identifier | Kind::Star | Kind::LeftParen | Kind::StaticAssert => {
                self.declaration(&mut Vec::new())
            }
            _ if self.starts_specifiers(0) || self.at_attribute() => {
                self.declaration(&mut Vec::new())
            }
            Kind::RightBrace => self.fail(self.at, "this '}' closes nothing"),
            _ => self.expected("a declaration"),
        }
    }

    /// static-assertion: `_Static_assert` `(` constant (`,` string)? `)` `;`
    pub(super) fn static_assertion(&mut self) -> Parsed<()> {
        let keyword = self.advance();
        let (value, text) = self.parenthesized(|this| {
            let value = this.integer_constant("a static assertion")?;
            Ok((
                value,
                if this.eat(Kind::Comma) {
                    format!(": {}", this.string_text()?)
                } else {
                    String::new()
                },
            ))
        })?;
        if value == Some(0) {
            self.check.error(
                self.span(keyword, keyword),
                format!("static assertion failed{text}"),
            );
        }
        self.semicolon("the static assertion")
    }

    /// declaration: specifiers (declarator (`=` initializer)?),* `;` | static-assertion
    ///
    /// Appends to `code` what has to run.
    pub(super) fn declaration(&mut self, code: &mut Vec<Stmt>) -> Parsed<()> {
        if self.word(0) == Kind::StaticAssert {
            return self.static_assertion();
        }
        let (first, outer_sizes) = (self.at, self.sizes.len());
        let specifiers = self.specifiers()?;
        if self.kind() == Kind::Semicolon {
            if !matches!(
                self.check.unit.types.spelled(specifiers.ty),
                Shape::Record(_) | Shape::Enumeration(_) | Shape::Error
            ) {
                self.check
                    .warn(Warning::MissingDeclarations, first, "this declares nothing");
            }
            code.extend(self.size_statements(outer_sizes, first));
            return self.semicolon("");
        }
        loop {
            let (declared, parameters) = self.declarator(&specifiers, Form::Named)?;
            if let Some(parameters) = parameters
                && (self.kind() == Kind::LeftBrace
                    || !parameters.names.is_empty() && self.starts_specifiers(0))
            {
                return self.function_definition(declared, *parameters);
            }
            code.extend(self.size_statements(outer_sizes, declared.token));
            match declared.class {
                StorageClass::Typedef => self.check.declare_typedef(&declared),
                _ => self.init_declarator(&specifiers, declared, code)?,
            }
            if !self.eat(Kind::Comma) {
                return self.semicolon("the declaration");
            }
        }
    }

    /// Takes the waiting sizes from number `first` on, as statements at `token`.
    fn size_statements(&mut self, first: usize, token: u32) -> impl Iterator<Item = Stmt> {
        let (sizes, check) = (self.sizes.drain(first..), &mut self.check);
        sizes.map(move |size| check.statement(StmtKind::Expression(size), token))
    }

    fn init_declarator(
        &mut self,
        specifiers: &Specifiers,
        mut declared: Declaration,
        code: &mut Vec<Stmt>,
    ) -> Parsed<()> {
        let object = if specifiers.inferred {
            self.expect(Kind::Equal)?;
            let value = self.assignment().map(|value| self.check.value(value))?;
            declared.ty = self.check.ty(value).with(declared.ty.qualifiers());
            let object = self.check.declare(&declared);
            let items = vec![self.whole_item(value, declared.ty)];
            self.check.initialize(object, declared.ty, items);
            object
        } else {
            let object = self.check.declare(&declared);
            if self.kind() == Kind::Equal {
                self.object_initializer(object, &declared)?;
            }
            object
        };
        let ObjectData {
            storage,
            linkage,
            ty,
            attributes,
            token,
            ..
        } = self.check.unit.objects[object];
        if linkage == Linkage::None {
            self.check.require_complete(object);
        }
        if storage.is_automatic() {
            code.push(self.check.statement(StmtKind::Declare(object), token));
            if self.check.unit.types.variable_size(ty).is_some() {
                self.check.enter_region(RegionKind::Array(object), token);
            }
            if let Some(cleanup) = attributes.cleanup {
                self.register_cleanup(object, cleanup, token);
            }
        }
        Ok(())
    }

    fn object_initializer(&mut self, object: Object, declared: &Declaration) -> Parsed<()> {
        let equal = self.advance();
        let ObjectData {
            ty,
            token,
            ref definition,
            ..
        } = self.check.unit.objects[object];
        let types = &self.check.unit.types;
        match types.shape(ty) {
            Shape::Function(_) => return self.fail(equal, "a function cannot have an initializer"),
            _ if matches!(definition, Definition::Image(_)) => {
                self.check
                    .redeclared(declared.token, token, "redefinition of")
            }
            _ if declared.class == StorageClass::Extern && !self.check.scopes.at_file_scope() => {
                self.check.error(
                    equal,
                    "an 'extern' variable cannot be initialized inside a function",
                );
            }
            _ if types.variable_size(ty).is_some()
                && (self.kind(), self.peek(1)) != (Kind::LeftBrace, Kind::RightBrace) =>
            {
                return self.fail(
                    equal,
                    "a variable-length array can be initialized only with '{}'",
                );
            }
            Shape::Array(..) => {}
            _ => self.check.require_complete(object),
        }
        self.check.unit.objects[object].token = declared.token;
        let first = self.check.unit.exprs.len();
        let (ty, items) = self.initializer(self.check.unit.objects[object].ty)?;
        self.check.initialize(object, ty, items);
        if self.sizes.is_empty() {
            self.check.reclaim_initializer(object, first);
        }
        Ok(())
    }

    fn register_cleanup(&mut self, object: Object, function: Object, token: u32) {
        let (check, span) = (&mut self.check, Span::from(token));
        let [callee, variable] = [function, object].map(|object| {
            check.node(
                ExprKind::Object(object),
                check.unit.objects[object].ty,
                span,
            )
        });
        let address = check.address_of(variable, span);
        let call = check.call(callee, &mut [address], span);
        check.enter_region(RegionKind::Cleanup(call), token);
    }

    /// function-definition: specifiers declarator declaration* block
    fn function_definition(
        &mut self,
        mut declared: Declaration,
        mut list: Parameters,
    ) -> Parsed<()> {
        if !self.check.scopes.at_file_scope() || declared.class == StorageClass::Typedef {
            return self.fail(
                declared.token,
                "a function cannot be defined here; is a '}' missing above?",
            );
        }
        let passed = self.adopt_prototype(&mut declared, &list);
        let function = self.check.declare(&declared);
        let data = &mut self.check.unit.objects[function];
        let previous = std::mem::replace(&mut data.token, declared.token);
        if matches!(data.definition, Definition::Function(_))
            && !data.attributes.has(Flag::Replaceable)
        {
            self.check
                .redeclared(declared.token, previous, "redefinition of");
        }
        let is_extern_inline =
            declared.class == StorageClass::Extern && declared.attributes.has(Flag::Inline);
        self.check.unit.objects[function]
            .attributes
            .set(Flag::Replaceable, is_extern_inline);
        self.check.begin_function(function);
        self.check.scopes.enter();
        for binding in &list.bindings {
            self.check
                .scopes
                .bind(binding.name, binding.meaning, binding.token);
        }
        let body = self.function_body(&declared, &mut list);
        let closing_brace = self.at - 1;
        self.check.leave_scope(closing_brace);
        let block = body.inspect_err(|_| self.check.function = Default::default())?;
        let unit = &self.check.unit;
        let parameters = list.objects.iter().enumerate().map(|(position, &object)| {
            let own = unit.objects[object].ty;
            let promoted = if list.prototyped {
                own
            } else {
                unit.types.promoted_argument(own)
            };
            (
                object,
                passed
                    .get(position)
                    .copied()
                    .filter(|&ty| unit.types.is_scalar(ty) && unit.types.is_scalar(own))
                    .unwrap_or(promoted),
            )
        });
        self.check
            .end_function(parameters.collect(), block, closing_brace);
        Ok(())
    }

    /// An old-style definition takes its arguments as an earlier prototype says. Gives their types.
    fn adopt_prototype(&mut self, declared: &mut Declaration, list: &Parameters) -> Vec<Type> {
        let unit = &mut self.check.unit;
        let Some(Meaning::Object(earlier)) = self.check.scopes.meaning(declared.name) else {
            return Vec::new();
        };
        match (
            unit.types.signature(unit.objects[earlier].ty),
            unit.types.signature(declared.ty),
        ) {
            (Some(old), Some(new))
                if !list.prototyped
                    && old.prototyped
                    && old.parameters.len() == list.names.len() =>
            {
                let adopted = SignatureData {
                    result: new.result,
                    ..old.clone()
                };
                declared.ty = unit.types.function(adopted.clone());
                adopted.parameters
            }
            _ => Vec::new(),
        }
    }

    fn function_body(&mut self, declared: &Declaration, list: &mut Parameters) -> Parsed<Stmt> {
        if !list.prototyped {
            self.old_style_parameters(list)?;
        }
        let types = &self.check.unit.types;
        if let Some(result) = types
            .signature(declared.ty)
            .map(|signature| signature.result)
            .filter(|&ty| !types.is_complete(ty) && !types.is_void(ty))
        {
            self.check.error(
                declared.token,
                format!(
                    "the result has incomplete type {}",
                    self.check.quoted(result)
                ),
            );
        }
        list.objects
            .iter()
            .for_each(|&object| self.check.require_complete(object));
        self.sizes.append(&mut list.sizes);
        let sizes = self.size_statements(0, declared.token).collect();
        self.block_items(sizes)
    }

    fn old_style_parameters(&mut self, list: &mut Parameters) -> Parsed<()> {
        while self.starts_specifiers(0) {
            let specifiers = self.specifiers()?;
            loop {
                let (declared, _) = self.declarator(&specifiers, Form::Parameter)?;
                if !list
                    .names
                    .iter()
                    .any(|&token| self.tokens[token as usize].name == declared.name)
                {
                    return self.fail(
                        declared.token,
                        format!(
                            "'{}' is not one of the parameters",
                            self.check.token_text(declared.token)
                        ),
                    );
                }
                self.declare_parameter(&declared);
                if !self.eat(Kind::Comma) {
                    break;
                }
            }
            self.semicolon("the declaration")?;
        }
        for &token in &list.names {
            let name = self.tokens[token as usize].name;
            list.objects.push(
                match self
                    .check
                    .scopes
                    .innermost(name)
                    .map(|binding| binding.meaning)
                {
                    Some(Meaning::Object(object)) => object,
                    _ => {
                        let (class, attributes) = Default::default();
                        self.declare_parameter(&Declaration {
                            name,
                            token,
                            ty: Type::INT,
                            class,
                            thread_local: false,
                            attributes,
                        })
                    }
                },
            );
        }

        Ok(())
    }
}
