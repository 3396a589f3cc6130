//! What each name means at the current point: one stack of bindings, and the top one for each name.

use super::Checker;
use crate::ast::{Expr, ExprKind, Flag, Object, Span};
use crate::diagnostic::{Warning, closest};
use crate::name::{Name, NameMap, Names};
use crate::token::{C23_KEYWORDS, Kind};
use crate::types::Type;

#[derive(Clone, Copy)]
pub enum Meaning {
    Object(Object),
    Typedef(Type),
    Enumerator(u64, Type),
    /// A keyword of C23, which a program in an earlier dialect may declare as something else.
    Keyword(Kind),
    /// Tags have a name space of their own.
    Tag(Type),
}

#[derive(Clone, Copy)]
pub struct Binding {
    pub name: Name,
    pub meaning: Meaning,
    pub token: u32,
    hidden: Option<u32>,
}

pub struct Scopes {
    bindings: Vec<Binding>,
    /// Indices into `bindings`: of ordinary names, then of tags.
    visible: [NameMap<Option<u32>>; 2],
    /// Where each open scope starts in `bindings`, the file's first.
    starts: Vec<u32>,
}

impl Scopes {
    pub fn new(names: &mut Names) -> Scopes {
        let mut scopes = Scopes {
            bindings: Vec::new(),
            visible: Default::default(),
            starts: Vec::new(),
        };
        for &(word, kind) in C23_KEYWORDS {
            scopes.bind(names.intern(word.as_bytes()), Meaning::Keyword(kind), 0);
        }
        scopes.enter();
        scopes
    }

    pub fn enter(&mut self) {
        self.starts.push(self.bindings.len() as u32);
    }

    /// Closes the innermost scope and gives what it bound.
    pub fn leave(&mut self) -> Vec<Binding> {
        let start = self
            .starts
            .pop()
            .expect("scopes are left as often as entered");
        let closed = self.bindings.split_off(start as usize);
        for binding in closed.iter().rev() {
            self.visible[usize::from(matches!(binding.meaning, Meaning::Tag(_)))]
                .set(binding.name, binding.hidden);
        }
        closed
    }

    pub fn depth(&self) -> usize {
        self.starts.len()
    }

    pub fn at_file_scope(&self) -> bool {
        self.depth() == 1
    }

    pub fn bind(&mut self, name: Name, meaning: Meaning, token: u32) {
        let visible = &mut self.visible[usize::from(matches!(meaning, Meaning::Tag(_)))];
        let hidden = visible.set(name, Some(self.bindings.len() as u32));
        self.bindings.push(Binding {
            name,
            meaning,
            token,
            hidden,
        });
    }

    fn find(&self, tag: bool, name: Name, innermost: bool) -> Option<Binding> {
        let index = self.visible[usize::from(tag)].get(name)?;
        (!innermost || self.starts.last() <= Some(&index)).then(|| self.bindings[index as usize])
    }

    pub fn meaning(&self, name: Name) -> Option<Meaning> {
        self.visible(name).map(|binding| binding.meaning)
    }

    pub fn visible(&self, name: Name) -> Option<Binding> {
        self.find(false, name, false)
    }

    /// What the innermost scope itself says of an ordinary name.
    pub fn innermost(&self, name: Name) -> Option<Binding> {
        self.find(false, name, true)
    }

    /// A tag's type, and the token that declared it.
    pub fn tag(&self, name: Name, innermost: bool) -> Option<(Type, u32)> {
        match self.find(true, name, innermost)? {
            Binding {
                meaning: Meaning::Tag(ty),
                token,
                ..
            } => Some((ty, token)),
            _ => None,
        }
    }
}

impl Checker<'_> {
    /// Closes a block's scope, of which `last` is the last token.
    pub fn leave_scope(&mut self, last: u32) {
        for binding in self.scopes.leave() {
            if let Meaning::Object(object) = binding.meaning {
                self.end_of_scope(object, last);
            }
        }
    }

    /// Binds an ordinary name that the innermost scope must not have yet.
    pub fn bind_new(&mut self, name: Name, meaning: Meaning, token: u32) {
        if let Some(old) = self.scopes.innermost(name) {
            self.redeclared(token, old.token, "redefinition of");
        } else if !self.scopes.at_file_scope()
            && let Some(Binding {
                meaning: Meaning::Object(old),
                ..
            }) = self.scopes.visible(name)
            && self
                .unit
                .types
                .signature(self.unit.objects[old].ty)
                .is_none()
            && self.warns(Warning::Shadow, token)
        {
            self.warn(
                Warning::Shadow,
                token,
                format!("declaration of '{}' shadows another", self.name_of(old)),
            );
            self.note(
                self.unit.objects[old].token,
                "the previous declaration is here",
            );
        }
        self.scopes.bind(name, meaning, token);
    }

    /// Reports the name at `token`, after `complaint`, as clashing with the one at `previous`.
    pub fn redeclared(&mut self, token: u32, previous: u32, complaint: &str) {
        self.error(token, format!("{complaint} '{}'", self.token_text(token)));
        self.note(previous, "the previous declaration is here");
    }

    /// The expression that the identifier at `token` is. `called` tells whether `(` follows.
    pub fn identifier(&mut self, token: u32, called: bool) -> Expr {
        let (name, span) = (self.tokens[token as usize].name, Span::from(token));
        let object = match self.scopes.meaning(name) {
            Some(Meaning::Object(object)) => object,
            Some(Meaning::Enumerator(bits, ty)) => return self.constant(bits, ty, span),
            Some(_) => {
                return self.invalid(
                    token,
                    format!("'{}' is a type, not a value", self.token_text(token)),
                );
            }
            None => match self.undeclared_function(token, called) {
                Some(object) => object,
                None => return self.undeclared(token),
            },
        };
        let data = &mut self.unit.objects[object];
        data.usage.named = true;
        let (ty, declared) = (data.ty, data.token);
        if data.attributes.has(Flag::Deprecated) {
            self.warn(
                Warning::Deprecated,
                token,
                format!("'{}' is deprecated", self.name_of(object)),
            );
            self.note(declared, "it is declared here");
        }
        self.node(ExprKind::Object(object), ty, span)
    }

    fn undeclared(&mut self, token: u32) -> Expr {
        let advice = self.advice_on_name(token, |meaning| {
            matches!(meaning, Meaning::Object(_) | Meaning::Enumerator(..))
        });
        self.error(
            token,
            format!(
                "use of undeclared identifier '{}'{advice}",
                self.token_text(token)
            ),
        );
        if !self.scopes.at_file_scope() {
            self.scopes.bind(
                self.tokens[token as usize].name,
                Meaning::Enumerator(0, Type::ERROR),
                token,
            );
        }
        self.erroneous(token.into())
    }

    /// The header that declares an unknown name, or a name in scope that it may be a slip for.
    pub fn advice_on_name(&self, token: u32, suits: impl Fn(Meaning) -> bool) -> String {
        let word = self.token_text(token);
        if let Some(header) = super::library::header_of(&word) {
            return format!("; include <{header}>");
        }
        let bindings = self.scopes.bindings.iter().rev();
        let usable = bindings.filter(|binding| {
            suits(binding.meaning)
                && !matches!(binding.meaning, Meaning::Enumerator(_, Type::ERROR))
        });
        let nearest = closest(
            word.as_bytes(),
            usable.map(|binding| (self.names.bytes(binding.name), binding.name)),
        );
        nearest.map_or(String::new(), |name| {
            format!("; did you mean '{}'?", self.names.text(name))
        })
    }
}
