//! Finds every way in which a pattern matches a class of equal terms.

use connex_isa::Mode;
use egg::Id;
use smallvec::SmallVec;

use super::term::{Hole, Kind, Term};
use crate::code::{Base, Known};

/// The most holes that a pattern can have.
pub const MAX_HOLES: usize = 5;

/// An operator applied to classes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Node {
    pub kind: Kind,
    pub mode: Mode,
    pub operands: [Id; 3],
}

impl Node {
    pub fn new(kind: Kind, mode: Mode, given: &[Id]) -> Node {
        let mut operands = [Id::default(); 3];
        operands[..given.len()].copy_from_slice(given);
        Node {
            kind,
            mode,
            operands,
        }
    }
}

/// What holds of every term in a class.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Facts {
    pub mode: Mode,
    pub known: Option<Known>,
    /// It is 0 or 1.
    pub boolean: bool,
    /// It depends on constants and the frame's address alone, so it can be computed anywhere.
    pub floating: bool,
    /// It reads or writes memory, so it is computed anew each time.
    pub effect: bool,
}

/// One class: its canonical id, its terms and its facts.
pub type ClassView<'a> = (Id, &'a [Node], &'a Facts);

pub trait Classes {
    fn class(&self, id: Id) -> ClassView<'_>;
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Bound {
    #[default]
    Nothing,
    Class(Id),
    Known(Known),
}

impl Bound {
    pub fn number(self) -> Option<i32> {
        match self {
            Bound::Known(known) => known.number(),
            _ => None,
        }
    }
}

pub type Bindings = [Bound; MAX_HOLES];

/// A term to look for, and what its holes accept.
#[derive(Clone, Debug)]
pub struct Pattern {
    pub term: Term,
    pub holes: Vec<Hole>,
}

impl Pattern {
    pub fn new(term: Term, holes: Vec<Hole>) -> Pattern {
        Pattern {
            term: term.into_pattern(&holes),
            holes,
        }
    }

    /// Calls `found` for each match with `node`, whose operator is the pattern's.
    pub fn match_node(
        &self,
        classes: &impl Classes,
        node: &Node,
        found: &mut impl FnMut(&Bindings),
    ) {
        let Term::Node(_, _, terms) = &self.term else {
            return;
        };
        let [a, b, c] = node.operands;
        let orders = [[a, b, c], [b, a, c]];
        for operands in &orders[..if node.kind.commutes() && a != b { 2 } else { 1 }] {
            let mut pairs = terms.iter().zip(operands);
            if pairs.all(|(term, &class)| self.may_match(classes, term, class)) {
                self.search(classes, found).each(terms, *operands);
            }
        }
    }

    /// A look at the root of a term, which spares most patterns their search.
    #[inline]
    fn may_match(&self, classes: &impl Classes, term: &Term, class: Id) -> bool {
        let known = || classes.class(class).2.known;
        match *term {
            Term::Node(kind, ..) => classes.class(class).1.iter().any(|it| it.kind == kind),
            Term::Number(number) => known() == Some(Known::Number(number)),
            Term::Computed(..) => known().is_some(),
            Term::Hole(hole) => match self.holes[usize::from(hole)] {
                Hole::Value(mode) => classes.class(class).2.mode == mode,
                Hole::Boolean => true,
                _ => known().is_some(),
            },
        }
    }

    /// Calls `found` for each match with any term of a class.
    pub fn match_class(
        &self,
        classes: &impl Classes,
        class: Id,
        found: &mut impl FnMut(&Bindings),
    ) {
        self.search(classes, found).term(&self.term, class);
    }

    fn search<'a, C, F>(&'a self, classes: &'a C, found: &'a mut F) -> Search<'a, C, F> {
        Search {
            classes,
            holes: &self.holes,
            pending: SmallVec::new(),
            bindings: Bindings::default(),
            found,
        }
    }
}

struct Search<'a, C, F> {
    classes: &'a C,
    holes: &'a [Hole],
    /// What has yet to match.
    pending: SmallVec<[(&'a Term, Id); 8]>,
    bindings: Bindings,
    found: &'a mut F,
}

impl<'a, C: Classes, F: FnMut(&Bindings)> Search<'a, C, F> {
    fn proceed(&mut self) {
        match self.pending.pop() {
            None => (self.found)(&self.bindings),
            Some((term, class)) => {
                self.term(term, class);
                self.pending.push((term, class));
            }
        }
    }

    fn term(&mut self, term: &'a Term, class: Id) {
        if let Term::Node(kind, mode, ref operands) = *term {
            let nodes = self.classes.class(class).1.iter();
            return nodes
                .filter(|node| node.kind == kind && node.mode == mode)
                .for_each(|node| self.operands(operands, node));
        }
        self.each(std::slice::from_ref(term), [class; 3]);
    }

    fn operands(&mut self, terms: &'a [Term], node: &Node) {
        let [a, b, c] = node.operands;
        self.each(terms, [a, b, c]);
        if node.kind.commutes() && a != b {
            self.each(terms, [b, a, c]);
        }
    }

    /// Matches the leaves at once, and the rest if they do. The last goes first: it is the one that
    /// is most often a constant.
    fn each(&mut self, terms: &'a [Term], classes: [Id; 3]) {
        let (height, mut bound) = (self.pending.len(), 0u32);
        let fits = terms.iter().zip(classes).rev().all(|(term, class)| {
            let (hole, value) = match *term {
                Term::Node(..) => {
                    self.pending.push((term, class));
                    return true;
                }
                Term::Number(number) => {
                    return self.classes.class(class).2.known == Some(Known::Number(number));
                }
                Term::Hole(hole) | Term::Computed(hole, _) => {
                    (usize::from(hole), self.filler(term, hole, class))
                }
            };
            if self.bindings[hole] == Bound::Nothing {
                (self.bindings[hole], bound) = (value, bound | 1 << hole);
            }
            value != Bound::Nothing && self.bindings[hole] == value
        });
        if fits {
            self.proceed();
        }
        self.pending.truncate(height);
        while bound != 0 {
            self.bindings[bound.trailing_zeros() as usize] = Bound::Nothing;
            bound &= bound - 1;
        }
    }

    /// What a hole must be for its term to be a class.
    fn filler(&self, term: &Term, hole: u8, class: Id) -> Bound {
        let ((class, _, facts), kind) = (self.classes.class(class), self.holes[usize::from(hole)]);
        match (term, kind, facts.known) {
            (Term::Computed(_, term), _, Some(Known::Number(wanted))) => {
                let solution = term.solve(wanted, |value| accepts(kind, Known::Number(value)));
                solution.map_or(Bound::Nothing, |value| Bound::Known(Known::Number(value)))
            }
            (Term::Computed(..), ..) => Bound::Nothing,
            (_, Hole::Value(mode), _) if mode == facts.mode => Bound::Class(class),
            (_, Hole::Boolean, _) if facts.boolean => Bound::Class(class),
            (_, _, Some(known)) if accepts(kind, known) => Bound::Known(known),
            _ => Bound::Nothing,
        }
    }
}

fn accepts(hole: Hole, known: Known) -> bool {
    match (hole, known) {
        (
            Hole::Number {
                min, max, scale, ..
            },
            Known::Number(number),
        ) => {
            (min..=max).contains(&number.into())
                && (scale == 1 || i64::from(number) % i64::from(scale) == 0)
        }
        (Hole::Number { lines, max, .. }, Known::Address(Base::Line(_), offset)) => {
            lines && i64::from(offset).abs() <= max / 2
        }
        (Hole::Label, Known::Address(base, _)) => matches!(base, Base::Block(_) | Base::Here),
        (hole, _) => hole == Hole::Known,
    }
}
