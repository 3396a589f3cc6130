//! The e-graph of one function.
//!
//! Rules run on each term as it is added, when its operands already have all their forms and
//! nothing is built on it yet. So one pass over the function does the work of several rounds, and
//! the time is bounded by counts, never by a clock.

use connex_isa::{BinaryOp, Mode};
use egg::{Id, Language};
use smallvec::SmallVec;

use super::rules::{Rule, Rules, Section};
use super::store::{Lists, Store};
use crate::code::Known;
use crate::target::matcher::{Bindings, Bound, Classes, Node};
use crate::target::term::{Kind, Term};

/// How many rules may apply, each to the result of the one before.
const MAX_DEPTH: u32 = 5;
/// A class with this many terms gets no more from rules that only optimize.
const MAX_TERMS: usize = 8;
/// An absolute address is also a multiple of this plus an offset, for its neighbours to share.
const PAGE: i32 = 2048;

pub struct Graph<'r> {
    classes: Store,
    rules: &'r Rules,
    optimizing: bool,
    depth: u32,
}

impl<'r> Graph<'r> {
    pub fn new(rules: &'r Rules, optimizing: bool, terms: usize) -> Graph<'r> {
        Graph {
            classes: Store::new(optimizing, terms),
            rules,
            optimizing,
            depth: 0,
        }
    }

    pub fn number(&mut self, mode: Mode, number: i32) -> Id {
        let (scalar, _) = self.classes.add(Node::new(
            Kind::Number(mode.signed(number as u32)),
            Mode::Scalar,
            &[],
        ));
        match mode {
            Mode::Scalar => scalar,
            Mode::Vector => self.classes.add(Node::new(Kind::Splat, mode, &[scalar])).0,
        }
    }

    pub fn known(&mut self, mode: Mode, known: Known) -> Id {
        match known {
            Known::Number(number) => self.number(mode, number),
            Known::Address(base, offset) => {
                let symbol = self.add(Kind::Symbol(base), Mode::Scalar, &[]);
                self.offset(symbol, offset)
            }
        }
    }

    pub fn offset(&mut self, base: Id, offset: i32) -> Id {
        let offset = self.number(Mode::Scalar, offset);
        self.add(Kind::ADD, Mode::Scalar, &[base, offset])
    }

    pub fn input(&mut self, number: u32, mode: Mode, boolean: bool) -> Id {
        let (id, _) = self.classes.add(Node::new(Kind::Input(number), mode, &[]));
        if boolean {
            self.classes.note_boolean(id);
        }
        id
    }

    /// The class of a term, with every form that the rules give it.
    pub fn add(&mut self, kind: Kind, mode: Mode, operands: &[Id]) -> Id {
        let mut node = Node::new(kind, mode, operands);
        let mut known = [None; 3];
        for (operand, known) in node.children_mut().iter_mut().zip(&mut known) {
            let (id, _, facts) = self.classes.class(*operand);
            (*operand, *known) = (id, facts.known);
        }
        let rank = |position: usize| {
            (
                known[position].map(|it| it.number().is_some()),
                node.operands[position],
            )
        };
        if kind.commutes() && rank(0) > rank(1) {
            node.operands.swap(0, 1);
            known.swap(0, 1);
        }
        if let Some(simpler) =
            self.simplified(&node, known.map(|known| known.and_then(Known::number)))
        {
            return simpler;
        }
        let (id, is_new) = self.classes.add(node);
        if is_new {
            self.rewrite(id, &node, false);
        }
        id
    }

    fn simplified(&mut self, node: &Node, numbers: [Option<i32>; 3]) -> Option<Id> {
        use BinaryOp::{Add, Or, Shl, ShrS, ShrU, Xor};
        let folded = match (node.kind, numbers) {
            (Kind::Unary(_) | Kind::Splat, [Some(a), ..]) => node.kind.fold(node.mode, &[a]),
            // A comparison may be the only way to set a flag, even for a mask that is constant.
            (Kind::Binary(op), _) if op.is_comparison() && node.mode == Mode::Vector => None,
            (Kind::Binary(_), [Some(a), Some(b), _]) => node.kind.fold(node.mode, &[a, b]),
            (Kind::Binary(Add | Or | Xor | Shl | ShrS | ShrU), [_, Some(0), _]) => {
                return Some(node.operands[0]);
            }
            _ => None,
        };
        folded.map(|number| self.number(node.mode, number))
    }

    /// Gives a class the further forms that suit the address of a load or a store. Tells whether it
    /// is a constant that can be reached from another, which its neighbours may share.
    pub fn use_as_address(&mut self, id: Id) -> bool {
        let (id, nodes, facts) = self.classes.class(id);
        match (facts.known, facts.mode) {
            (Some(Known::Number(address)), Mode::Scalar) => {
                let parts = [address & !(PAGE - 1), address & (PAGE - 1)];
                if !parts.contains(&0) {
                    let parts = parts.map(|part| self.number(Mode::Scalar, part));
                    let (sum, _) = self.classes.add(Node::new(Kind::ADD, Mode::Scalar, &parts));
                    self.classes.union(id, sum);
                }
                return !parts.contains(&0);
            }
            (Some(Known::Address(_, offset)), _) => return offset != 0,
            _ if self.optimizing => {
                for node in SmallVec::<[Node; 4]>::from_slice(nodes) {
                    self.rewrite(id, &node, true);
                }
            }
            _ => {}
        }
        false
    }

    fn rewrite(&mut self, id: Id, node: &Node, is_address: bool) {
        if self.depth == MAX_DEPTH {
            return;
        }
        self.depth += 1;
        let mut matches: SmallVec<[(&Rule, Bindings); 2]> = SmallVec::new();
        for rule in self.rules.rooted_at(node.kind, node.mode) {
            let optional = rule.section == Section::Optimizing;
            if is_address == (rule.section == Section::Address) && (self.optimizing || !optional) {
                rule.pattern
                    .match_node(&self.classes, node, &mut |bindings| {
                        let holds = |condition: &Term| evaluate(condition, bindings) != Some(0);
                        if rule.condition.as_ref().is_none_or(holds) {
                            matches.push((rule, *bindings));
                        }
                    });
            }
        }
        for (rule, bindings) in matches {
            if matches!(rule.section, Section::Missing | Section::Always)
                || self.classes.class(id).1.len() < MAX_TERMS
            {
                let equal = self.build(&rule.replacement, node.mode, &bindings);
                self.classes.union(id, equal);
            }
        }
        self.depth -= 1;
    }

    fn build(&mut self, term: &Term, mode: Mode, bindings: &Bindings) -> Id {
        match term {
            Term::Number(number) => self.number(mode, *number),
            Term::Computed(_, term) => self.build(term, mode, bindings),
            Term::Hole(hole) => match bindings[usize::from(*hole)] {
                Bound::Class(class) => class,
                Bound::Known(known) => self.known(mode, known),
                Bound::Nothing => self.number(mode, 0),
            },
            Term::Node(kind, mode, operands) => match evaluate(term, bindings) {
                Some(number) if !matches!(kind, Kind::If | Kind::Unless) => {
                    self.number(*mode, number)
                }
                _ => {
                    let mut ids = [Id::default(); 3];
                    for (position, operand) in operands.iter().enumerate() {
                        ids[position] =
                            self.build(operand, kind.operand_mode(*mode, position), bindings);
                    }
                    self.add(*kind, *mode, &ids[..operands.len()])
                }
            },
        }
    }

    pub fn finish(self) -> Lists {
        self.classes.finish()
    }
}

fn evaluate(term: &Term, bindings: &Bindings) -> Option<i32> {
    term.evaluate(&|hole| bindings[usize::from(hole)].number())
}
