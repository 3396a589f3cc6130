//! C's rules of meaning. The parser calls these as it reads, and gets typed nodes back.
//!
//! A call never fails: after reporting a mistake it gives an expression of the error type, which
//! every later call accepts in silence.

mod assign;
mod atomic;
mod binary;
mod builtin;
mod call;
mod convert;
mod declare;
mod float;
mod format;
mod function;
mod initialize;
mod library;
mod lint;
mod literal;
mod packed;
mod scope;
mod size;
mod switch;
mod unary;
mod vector;

pub use builtin::is_builtin;
pub use convert::Purpose;
pub use declare::{Declaration, StorageClass};
pub use scope::{Binding, Meaning};

use crate::ast::*;
use crate::constant;
use crate::diagnostic::{Diagnostics, Extent, Warning};
use crate::name::{Name, NameMap, Names};
use crate::options::Options;
use crate::source::Sources;
use crate::token::Token;
use crate::types::{Type, Types};
use connex_ir::Table;
use function::Function;
use scope::Scopes;

pub struct Checker<'a> {
    pub unit: Unit,
    pub tokens: &'a [Token],
    pub names: &'a mut Names,
    pub sources: &'a Sources,
    pub options: &'a Options<'a>,
    pub diagnostics: &'a mut Diagnostics,
    pub scopes: Scopes,
    /// The function being defined.
    pub function: Function,
    /// How many operands that are never evaluated, as those of `sizeof`, are open.
    pub unevaluated: u32,
    /// The objects with linkage, wherever they were declared.
    linked: NameMap<Option<Object>>,
    /// Addresses that may be misaligned for their type.
    packed_addresses: Vec<Expr>,
    /// The length of all static objects' images.
    initialized_bytes: usize,
}

impl<'a> Checker<'a> {
    pub fn new(
        tokens: &'a [Token],
        names: &'a mut Names,
        sources: &'a Sources,
        options: &'a Options<'a>,
        diagnostics: &'a mut Diagnostics,
    ) -> Checker<'a> {
        let outermost = RegionData {
            parent: Region::OUTERMOST,
            kind: RegionKind::Function,
            token: 0,
        };
        let unit = Unit {
            types: Types::new(options.char_is_signed),
            exprs: Table::with_capacity(tokens.len()),
            stmts: Table::default(),
            objects: Table::default(),
            labels: Table::default(),
            regions: [outermost].into_iter().collect(),
            lists: Vec::new(),
            misaligned: Default::default(),
            file_scope_asm: Vec::new(),
        };
        let scopes = Scopes::new(names);
        let function = Function::default();
        let linked = NameMap::default();
        Checker {
            unit,
            tokens,
            names,
            sources,
            options,
            diagnostics,
            scopes,
            function,
            unevaluated: 0,
            packed_addresses: Vec::new(),
            initialized_bytes: 0,
            linked,
        }
    }

    pub fn extent(&self, span: impl Into<Span>) -> Extent {
        Extent::of(span.into(), self.tokens)
    }

    pub fn error(&mut self, span: impl Into<Span>, text: impl Into<String>) {
        self.diagnostics.error(self.extent(span), text);
    }

    pub fn note(&mut self, span: impl Into<Span>, text: impl Into<String>) {
        self.diagnostics.note(self.extent(span), text);
    }

    pub fn warn(&mut self, warning: Warning, span: impl Into<Span>, text: impl Into<String>) {
        let span = span.into();
        self.diagnostics.warn(
            warning,
            span.focus,
            self.sources,
            self.extent(span),
            text.into(),
        );
    }

    /// Whether a warning is on at a token: worth asking before a costly check.
    pub fn warns(&self, warning: Warning, token: u32) -> bool {
        self.diagnostics.severity(warning, token).is_some()
    }

    /// Reports an error, and gives the expression that stands for it.
    pub fn invalid(&mut self, span: impl Into<Span>, text: impl Into<String>) -> Expr {
        let span = span.into();
        self.error(span, text);
        self.erroneous(span)
    }

    pub fn erroneous(&mut self, span: Span) -> Expr {
        self.constant(0, Type::ERROR, span)
    }

    pub fn is_erroneous(&self, expr: Expr) -> bool {
        self.unit.types.is_error(self.ty(expr))
    }

    pub fn quoted(&self, ty: Type) -> String {
        self.unit.types.quoted(ty, self.names)
    }

    pub fn name_of(&self, object: Object) -> String {
        self.names.text(self.unit.objects[object].name).into_owned()
    }

    pub fn token_text(&self, token: u32) -> String {
        self.tokens[token as usize].text(self.names)
    }

    pub fn ty(&self, expr: Expr) -> Type {
        self.unit.ty(expr)
    }

    pub fn span(&self, expr: Expr) -> Span {
        self.unit.exprs[expr].span
    }

    /// Adds a node, folded if its operands are constants.
    #[inline]
    pub fn node(&mut self, kind: ExprKind, ty: Type, span: Span) -> Expr {
        let folded = constant::fold(&self.unit, kind, ty, |operand| self.unit.constant(operand));
        self.unit.exprs.push(ExprData {
            kind: folded.map_or(kind, ExprKind::Constant),
            ty,
            span,
        })
    }

    #[inline]
    pub fn constant(&mut self, bits: u64, ty: Type, span: Span) -> Expr {
        let kind = ExprKind::Constant(self.unit.types.representation(ty).wrap(bits));
        self.unit.exprs.push(ExprData { kind, ty, span })
    }

    pub fn list(&mut self, exprs: &[Expr]) -> List {
        let start = self.unit.lists.len() as u32;
        self.unit.lists.extend(exprs);
        List {
            start,
            end: self.unit.lists.len() as u32,
        }
    }

    fn builtin_node(&mut self, builtin: Builtin, operands: &[Expr], ty: Type, span: Span) -> Expr {
        let operands = self.list(operands);
        self.node(ExprKind::Builtin(builtin, operands), ty, span)
    }

    pub fn statement(&mut self, kind: StmtKind, token: u32) -> Stmt {
        self.unit.stmts.push(StmtData { kind, token })
    }

    pub fn add_object(&mut self, name: Name, ty: Type, storage: Storage, token: u32) -> Object {
        self.unit.objects.push(ObjectData {
            name,
            ty,
            token,
            storage,
            linkage: Linkage::None,
            attributes: Attributes::default(),
            definition: Definition::None,
            usage: Usage::default(),
            scope_end: 0,
        })
    }

    /// An assignment of `value` to a new temporary, and an expression that reads it back.
    pub fn keep(&mut self, value: Expr) -> (Expr, Expr) {
        let (ty, span) = (self.ty(value), self.span(value));
        if self.unit.constant(value).is_some() {
            return (value, value);
        }
        let temporary = self.add_object(Name::NONE, ty, Storage::Automatic, span.focus);
        let place = self.node(ExprKind::Object(temporary), ty, span);
        (
            self.node(ExprKind::Assign(place, value), ty, span),
            self.node(ExprKind::Load(place), ty, span),
        )
    }

    /// The number that an integer expression was folded to.
    pub fn number(&self, expr: Expr) -> Option<i128> {
        let (types, ty) = (&self.unit.types, self.ty(expr));
        self.unit
            .constant(expr)
            .filter(|_| types.is_integer(ty))
            .map(|bits| types.number(ty, bits))
    }

    /// The value of an integer constant expression. `what` names its use in a message.
    pub fn integer_constant(&mut self, expr: Expr, what: &str) -> Option<i128> {
        let expr = self.value(expr);
        let (types, ty) = (&self.unit.types, self.ty(expr));
        match constant::value(&self.unit, expr) {
            _ if types.is_error(ty) => {}
            Some(known) if known.base.is_none() && types.is_integer(ty) => {
                return Some(types.number(ty, known.bits));
            }
            _ => self.error(
                self.span(expr),
                format!("{what} is not an integer constant expression"),
            ),
        }
        None
    }
}
