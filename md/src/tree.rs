//! A description as nested lists, and the ways to take them apart.

use std::fmt;
use std::rc::Rc;

use crate::source::{Checked, Span};

/// A word or list, with its place in the source.
#[derive(Clone, Debug)]
pub struct Node {
    pub kind: Kind,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum Kind {
    Symbol(Rc<str>),
    Number(i64),
    /// `first..last`, both included.
    Range(i64, i64),
    Text(Rc<str>),
    /// `name:type`
    Typed(Rc<[Node; 2]>),
    List(Rc<[Node]>),
}

/// A list that starts with a name.
#[derive(Clone, Copy, Debug)]
pub struct Form<'a> {
    pub head: &'a str,
    /// The place of the head, where errors about the whole form point.
    pub span: Span,
    pub arguments: &'a [Node],
}

impl Node {
    pub fn as_symbol(&self) -> Option<&str> {
        match &self.kind {
            Kind::Symbol(name) => Some(name),
            _ => None,
        }
    }

    pub fn as_list(&self) -> Option<&[Node]> {
        match &self.kind {
            Kind::List(items) => Some(items),
            _ => None,
        }
    }

    pub fn as_form(&self) -> Option<Form<'_>> {
        let (head, arguments) = self.as_list()?.split_first()?;
        Some(Form {
            head: head.as_symbol()?,
            span: head.span,
            arguments,
        })
    }

    /// The two sides of `name:type`, or the node alone.
    pub fn split_type(&self) -> (&Node, Option<&Node>) {
        match &self.kind {
            Kind::Typed(pair) => (&pair[0], Some(&pair[1])),
            _ => (self, None),
        }
    }

    pub fn expected<T>(&self, what: &str) -> Checked<T> {
        Err(self.span.error(format!("expected {what}")))
    }

    pub fn symbol(&self) -> Checked<&str> {
        self.as_symbol().map_or_else(|| self.expected("a name"), Ok)
    }

    /// A symbol or a string.
    pub fn text(&self) -> Checked<&str> {
        match &self.kind {
            Kind::Symbol(text) | Kind::Text(text) => Ok(text),
            _ => self.expected("a name or a string"),
        }
    }

    pub fn number(&self) -> Checked<i64> {
        match self.kind {
            Kind::Number(number) => Ok(number),
            _ => self.expected("a number"),
        }
    }

    /// A range; a number stands for the range that holds it alone.
    pub fn range(&self) -> Checked<(i64, i64)> {
        match self.kind {
            Kind::Number(number) => Ok((number, number)),
            Kind::Range(first, last) => Ok((first, last)),
            _ => self.expected("a number or a range such as `0..31`"),
        }
    }

    pub fn list(&self) -> Checked<&[Node]> {
        self.as_list().map_or_else(|| self.expected("a list"), Ok)
    }

    pub fn form(&self) -> Checked<Form<'_>> {
        let form = self.as_form();
        form.map_or_else(|| self.expected("a list that starts with a name"), Ok)
    }

    /// The one of `all` that this symbol names.
    pub fn keyword<T: Copy>(&self, all: &[T], name: fn(T) -> &'static str) -> Checked<T> {
        let word = self.symbol()?;
        let found = all.iter().copied().find(|&known| name(known) == word);
        found.map_or_else(
            || {
                let names: Vec<_> = all.iter().map(|&known| name(known)).collect();
                self.expected(&format!("one of: {}", names.join(", ")))
            },
            Ok,
        )
    }
}

impl<'a> Form<'a> {
    /// The arguments, which must number `N`.
    pub fn exactly<const N: usize>(self) -> Checked<&'a [Node; N]> {
        self.arguments.try_into().map_err(|_| {
            let (head, given) = (self.head, self.arguments.len());
            let plural = if N == 1 { "" } else { "s" };
            self.span
                .error(format!("`{head}` takes {N} argument{plural}, not {given}"))
        })
    }

    pub fn only(self) -> Checked<&'a Node> {
        self.exactly::<1>().map(|[only]| only)
    }

    /// The first argument, and the form without it.
    pub fn shift(self, what: &str) -> Checked<(&'a Node, Form<'a>)> {
        let missing = || self.span.error(format!("`{}` needs {what}", self.head));
        let (first, arguments) = self.arguments.split_first().ok_or_else(missing)?;
        Ok((first, Form { arguments, ..self }))
    }

    /// The arguments as clauses, all of them among `known`.
    pub fn clauses(self, known: &[&str]) -> Checked<Clauses<'a>> {
        let (clauses, others) = self.clauses_and_others(known)?;
        match others.first() {
            None => Ok(clauses),
            Some(other) => {
                let form = other.form()?;
                Err(form
                    .span
                    .unknown("clause", form.head, known.iter().copied()))
            }
        }
    }

    /// The clauses among `known`, and the other arguments.
    pub fn clauses_and_others(self, known: &[&str]) -> Checked<(Clauses<'a>, Vec<&'a Node>)> {
        let mut clauses = Clauses {
            owner: self,
            doc: String::new(),
            forms: Vec::new(),
        };
        let mut others = Vec::new();
        for node in self.arguments {
            match (&node.kind, node.as_form()) {
                (Kind::Text(text), _) if clauses.doc.is_empty() => clauses.doc += text,
                (Kind::Text(text), _) => clauses.doc.extend([" ", text]),
                (_, Some(form)) if known.contains(&form.head) => {
                    if let Some(first) = clauses.get(form.head) {
                        let error = form.span.error(format!("`{}` is given twice", form.head));
                        return Err(error.see(first.span, "first here"));
                    }
                    clauses.forms.push(form);
                }
                _ => others.push(node),
            }
        }
        Ok((clauses, others))
    }
}

/// The named parts of a definition, in any order and each at most once.
pub struct Clauses<'a> {
    owner: Form<'a>,
    /// The strings among the clauses, joined.
    pub doc: String,
    forms: Vec<Form<'a>>,
}

impl<'a> Clauses<'a> {
    pub fn get(&self, name: &str) -> Option<Form<'a>> {
        self.forms.iter().copied().find(|form| form.head == name)
    }

    pub fn require(&self, name: &str) -> Checked<Form<'a>> {
        let Form { head, span, .. } = self.owner;
        let missing = || span.error(format!("`{head}` needs a `({name} ...)` clause"));
        self.get(name).ok_or_else(missing)
    }

    /// The argument of a required clause.
    pub fn value(&self, name: &str) -> Checked<&'a Node> {
        self.require(name)?.only()
    }

    /// What `read` makes of the argument of a clause, if it is there.
    pub fn optional<T>(
        &self,
        name: &str,
        read: impl FnOnce(&'a Node) -> Checked<T>,
    ) -> Checked<Option<T>> {
        self.get(name).map(|form| read(form.only()?)).transpose()
    }

    /// The arguments of a clause; none if it is absent.
    pub fn all(&self, name: &str) -> &'a [Node] {
        self.get(name).map_or(&[], |form| form.arguments)
    }

    /// Whether a clause without arguments is there.
    pub fn flag(&self, name: &str) -> Checked<bool> {
        Ok(self
            .get(name)
            .map(Form::exactly::<0>)
            .transpose()?
            .is_some())
    }
}

/// One line of text that parses back to the node.
impl fmt::Display for Node {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.kind {
            Kind::Symbol(name) => f.write_str(name),
            Kind::Number(number) => write!(f, "{number}"),
            Kind::Range(first, last) => write!(f, "{first}..{last}"),
            Kind::Text(text) => {
                write!(f, "\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""))
            }
            Kind::Typed(pair) => write!(f, "{}:{}", pair[0], pair[1]),
            Kind::List(items) => {
                f.write_str("(")?;
                for (position, item) in items.iter().enumerate() {
                    write!(f, "{}{item}", if position == 0 { "" } else { " " })?;
                }
                f.write_str(")")
            }
        }
    }
}
