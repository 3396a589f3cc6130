//! Expands iterators and macros, leaving one plain form for each variant of each definition.
//!
//! A `(for ...)` clause repeats its definition with names replaced. A macro call, or a
//! `(when A B ...)` whose two words are equal, gives way to its forms, wherever it stands.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::limits::{MAX_EXPANDED, MAX_NESTING};
use crate::source::{Checked, Span};
use crate::tree::{Form, Kind, Node};

/// One top-level form, expanded.
pub struct Group {
    /// Whether it stood in `(replace ...)`.
    pub replaces: bool,
    pub variants: Vec<Node>,
}

type Bindings<'a> = [(&'a str, &'a Node)];

/// Names, and rows of values for them.
#[derive(Clone)]
struct Table<'a> {
    names: Vec<&'a str>,
    rows: Vec<&'a [Node]>,
}

struct Macro<'a> {
    parameters: Vec<&'a str>,
    body: &'a [Node],
}

#[derive(Default)]
struct Expander<'a> {
    iterators: FxHashMap<&'a str, Table<'a>>,
    macros: FxHashMap<&'a str, Rc<Macro<'a>>>,
    /// The finished items of every list that is still being expanded.
    output: Vec<Node>,
    produced: usize,
}

pub fn expand(forms: &[Node]) -> Checked<Vec<Group>> {
    let mut expander = Expander::default();
    let mut groups = Vec::new();
    for node in forms {
        let form = node.form()?;
        match form.head {
            "define_iterator" => {
                let (name, rest) = form.shift("a name")?;
                expander.iterators.insert(name.symbol()?, table(rest)?);
            }
            "define_macro" => {
                let (call, rest) = form.shift("a name with parameters")?;
                let call = call.form()?;
                let definition = Macro {
                    parameters: symbols(call.arguments)?,
                    body: rest.arguments,
                };
                expander.macros.insert(call.head, Rc::new(definition));
            }
            head => {
                let replaces = head == "replace";
                let variants = expander.variants(if replaces { form.only()? } else { node })?;
                groups.push(Group { replaces, variants });
            }
        }
    }
    Ok(groups)
}

fn symbols(nodes: &[Node]) -> Checked<Vec<&str>> {
    nodes.iter().map(Node::symbol).collect()
}

/// Reads `NAME (VALUE ...)` or `(NAME ...) (VALUE ...) ...`.
fn table(form: Form<'_>) -> Checked<Table<'_>> {
    let (names, rest) = form.shift("names")?;
    let Some(names) = names.as_list() else {
        return Ok(Table {
            names: vec![names.symbol()?],
            rows: rest.only()?.list()?.chunks(1).collect(),
        });
    };
    let rows = rest.arguments.iter().map(|row| match row.list()? {
        values if values.len() == names.len() => Ok(values),
        _ => row.expected(&format!("a row of {} values", names.len())),
    });
    Ok(Table {
        names: symbols(names)?,
        rows: rows.collect::<Checked<_>>()?,
    })
}

impl<'a> Expander<'a> {
    /// A copy of `definition` for each combination of the rows of its `for` clauses.
    fn variants(&mut self, definition: &'a Node) -> Checked<Vec<Node>> {
        let mut body = Vec::new();
        let mut combinations = vec![Vec::new()];
        for item in definition.list()? {
            let Some(clause) = item.as_form().filter(|form| form.head == "for") else {
                body.push(item.clone());
                continue;
            };
            let table = self.iterator(clause)?;
            let width = combinations.first().map_or(0, Vec::len) + table.names.len() + 1;
            // An empty table makes no variants, but the tables after it still cost their reading.
            let count = combinations.len().max(1) * table.rows.len().max(1);
            self.spend(count * width, clause.span)?;
            let extended = combinations.iter().flat_map(|earlier: &Vec<_>| {
                table.rows.iter().map(|&row| {
                    let bound = table.names.iter().copied().zip(row);
                    earlier.iter().copied().chain(bound).collect()
                })
            });
            combinations = extended.collect();
        }
        let body = Node {
            kind: Kind::List(body.into()),
            span: definition.span,
        };
        for bindings in &combinations {
            self.splice(&body, bindings, 0)?;
        }
        Ok(self.output.drain(..).collect())
    }

    fn iterator(&self, clause: Form<'a>) -> Checked<Table<'a>> {
        let [name] = clause.arguments else {
            return table(clause);
        };
        let word = name.symbol()?;
        let known = self.iterators.keys().copied();
        let found = self.iterators.get(word).cloned();
        found.ok_or_else(|| name.span.unknown("iterator", word, known))
    }

    fn spend(&mut self, nodes: usize, span: Span) -> Checked<()> {
        self.produced += nodes;
        if self.produced > MAX_EXPANDED {
            let message = format!("iterators and macros give more than {MAX_EXPANDED} words");
            return Err(span.error(message));
        }
        Ok(())
    }

    /// Appends to the output what `node` expands to.
    fn splice(&mut self, node: &Node, bindings: &Bindings, depth: usize) -> Checked<()> {
        self.spend(1 + bindings.len() / 16, node.span)?;
        if depth > MAX_NESTING {
            let message = format!("lists and macros nest more than {MAX_NESTING} deep");
            return Err(node.span.error(message));
        }
        let kind = match &node.kind {
            Kind::Symbol(name) => match bindings.iter().rfind(|bound| bound.0 == &**name) {
                Some((_, value)) => return self.splice(value, &[], depth),
                None => node.kind.clone(),
            },
            Kind::Typed(pair) => {
                let start = self.each(&**pair, bindings, depth)?;
                match Rc::<[Node]>::from_iter(self.output.drain(start..)).try_into() {
                    Ok(pair) => Kind::Typed(pair),
                    Err(_) => return node.expected("one word on each side of `:`"),
                }
            }
            Kind::List(items) => return self.splice_list(node.span, items, bindings, depth),
            Kind::Text(text) => {
                self.spend(text.len() / 16, node.span)?;
                node.kind.clone()
            }
            Kind::Number(_) | Kind::Range(..) => node.kind.clone(),
        };
        let span = node.span;
        self.output.push(Node { kind, span });
        Ok(())
    }

    /// Appends what the nodes expand to, and gives the place in the output where that starts.
    fn each(&mut self, nodes: &[Node], bindings: &Bindings, depth: usize) -> Checked<usize> {
        let start = self.output.len();
        for node in nodes {
            self.splice(node, bindings, depth + 1)?;
        }
        Ok(start)
    }

    fn splice_list(
        &mut self,
        span: Span,
        items: &[Node],
        bindings: &Bindings,
        depth: usize,
    ) -> Checked<()> {
        if items.first().and_then(Node::as_symbol) == Some("when") {
            let (test, body) = items[1..].split_at(2.min(items.len() - 1));
            let start = self.each(test, bindings, depth)?;
            let [left, right] = &self.output.split_off(start)[..] else {
                return Err(span.error("`when` needs two words to compare"));
            };
            if left.to_string() == right.to_string() {
                self.each(body, bindings, depth)?;
            }
            return Ok(());
        }
        let start = self.each(items, bindings, depth)?;
        let items: Rc<[Node]> = self.output.drain(start..).collect();
        let head = items.first().and_then(Node::as_symbol);
        let Some(called) = head.and_then(|head| self.macros.get(head)).cloned() else {
            let kind = Kind::List(items);
            self.output.push(Node { kind, span });
            return Ok(());
        };
        let wanted = called.parameters.len();
        if wanted != items.len() - 1 {
            return Err(span.error(format!("the macro `{}` takes {wanted} arguments", items[0])));
        }
        let arguments: Vec<_> = called.parameters.iter().copied().zip(&items[1..]).collect();
        self.each(called.body, &arguments, depth).map(drop)
    }
}
