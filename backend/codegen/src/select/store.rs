//! Where the classes of equal terms are kept, and what is known of each.

use connex_isa::{BinaryOp, Mode, Reduction};
use egg::{Analysis, DidMerge, EGraph, Id, Language};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use crate::code::Known;
use crate::target::matcher::{ClassView, Classes, Facts, Node};
use crate::target::term::Kind;

pub enum Store {
    Graph(Box<EGraph<Node, Knowledge>>),
    /// Without optimization, where time matters most: classes never merge, and a class that is
    /// found equal to another only takes copies of its terms.
    Lists(Lists, FxHashMap<Node, Id>),
}

/// Classes by id, with nothing left to merge.
#[derive(Default)]
pub struct Lists {
    /// For each id, its place in `classes`; empty if they are the same.
    places: Vec<u32>,
    classes: Vec<(Id, SmallVec<[Node; 1]>, Facts)>,
}

impl Classes for Lists {
    #[inline]
    fn class(&self, id: Id) -> ClassView<'_> {
        let place = self
            .places
            .get(usize::from(id))
            .map_or(id.into(), |&place| place as usize);
        let (id, nodes, facts) = &self.classes[place];
        (*id, nodes, facts)
    }
}

impl Lists {
    /// One more than the highest id.
    pub fn id_count(&self) -> usize {
        self.places.len().max(self.classes.len())
    }

    /// Whether a class takes no instruction to compute.
    pub fn is_in_register(&self, id: Id) -> bool {
        self.class(id)
            .1
            .iter()
            .any(|node| matches!(node.kind, Kind::Input(_) | Kind::Register(_)))
    }

    pub fn canonical(&self, id: Id) -> usize {
        self.class(id).0.into()
    }
}

impl Classes for Store {
    #[inline]
    fn class(&self, id: Id) -> ClassView<'_> {
        match self {
            Store::Graph(graph) => {
                let class = &graph[id];
                (class.id, &class.nodes, &class.data)
            }
            Store::Lists(lists, _) => lists.class(id),
        }
    }
}

impl Store {
    /// A store for about so many terms.
    pub fn new(optimizing: bool, terms: usize) -> Store {
        if optimizing {
            return Store::Graph(Box::new(EGraph::new(Knowledge)));
        }
        let lists = Lists {
            places: Vec::new(),
            classes: Vec::with_capacity(terms),
        };
        Store::Lists(
            lists,
            FxHashMap::with_capacity_and_hasher(terms, Default::default()),
        )
    }

    /// The class of a term, and whether the term is new.
    pub fn add(&mut self, node: Node) -> (Id, bool) {
        match self {
            Store::Graph(graph) => {
                let count = graph.nodes().len();
                (graph.add(node), graph.nodes().len() > count)
            }
            Store::Lists(lists, known) => {
                let next = Id::from(lists.classes.len());
                let id = if let Kind::Input(_) = node.kind {
                    next
                } else {
                    *known.entry(node).or_insert(next)
                };
                if id == next {
                    lists.classes.push((
                        id,
                        smallvec![node],
                        facts(&node, |id| *lists.class(id).2),
                    ));
                }
                (id, id == next)
            }
        }
    }

    pub fn union(&mut self, class: Id, equal: Id) {
        match self {
            Store::Graph(graph) => drop(graph.union(class, equal)),
            Store::Lists(lists, _) => {
                let terms = lists.classes[usize::from(equal)].1.clone();
                let own = &mut lists.classes[usize::from(class)].1;
                own.extend(
                    terms
                        .into_iter()
                        .filter(|term| !own.contains(term))
                        .collect::<SmallVec<[_; 4]>>(),
                );
            }
        }
    }

    pub fn note_boolean(&mut self, class: Id) {
        if let Store::Graph(graph) = self {
            graph[class].data.boolean = true;
        }
    }

    pub fn finish(self) -> Lists {
        let mut graph = match self {
            Store::Graph(graph) => graph,
            Store::Lists(lists, _) => return lists,
        };
        graph.rebuild();
        let mut lists = Lists {
            places: vec![0; graph.nodes().len()],
            classes: Vec::with_capacity(graph.number_of_classes()),
        };
        for class in graph.classes_mut() {
            lists.places[usize::from(class.id)] = lists.classes.len() as u32;
            lists.classes.push((
                class.id,
                std::mem::take(&mut class.nodes).into(),
                class.data,
            ));
        }
        for id in 0..lists.places.len() {
            lists.places[id] = lists.places[usize::from(graph.find(id.into()))];
        }
        lists
    }
}

impl Language for Node {
    type Discriminant = Mode;

    fn discriminant(&self) -> Mode {
        self.mode
    }

    fn matches(&self, other: &Node) -> bool {
        (self.kind, self.mode) == (other.kind, other.mode)
    }

    fn children(&self) -> &[Id] {
        &self.operands[..self.kind.arity()]
    }

    fn children_mut(&mut self) -> &mut [Id] {
        &mut self.operands[..self.kind.arity()]
    }
}

pub struct Knowledge;

impl Analysis<Node> for Knowledge {
    type Data = Facts;

    fn make(graph: &mut EGraph<Node, Self>, node: &Node, _: Id) -> Facts {
        facts(node, |id| graph[id].data)
    }

    fn merge(&mut self, kept: &mut Facts, other: Facts) -> DidMerge {
        kept.known = kept.known.or(other.known);
        kept.boolean |= other.boolean;
        kept.floating |= other.floating;
        // Facts only help, so the classes built on these need not hear of new ones.
        DidMerge(false, false)
    }
}

fn facts(node: &Node, facts_of: impl Fn(Id) -> Facts) -> Facts {
    use BinaryOp::{And, Carry, MaxU, MinU, Or, Xor};
    let operand = |position: usize| facts_of(node.operands[position]);
    let mut operands = node.children().iter().map(|&id| facts_of(id));
    let first_known = operands.clone().next().and_then(|facts| facts.known);
    let known = match (node.kind, first_known) {
        (Kind::Number(number), _) => Some(Known::Number(number)),
        (Kind::Symbol(base), _) => Some(Known::Address(base, 0)),
        (Kind::Splat, Some(Known::Number(number))) => {
            Some(Known::Number(Mode::Vector.signed(number as u32)))
        }
        (Kind::ADD, Some(Known::Address(base, offset))) => operand(1)
            .known
            .and_then(Known::number)
            .map(|more| Known::Address(base, offset.wrapping_add(more))),
        _ => None,
    };
    let boolean = match node.kind {
        Kind::Binary(And | MinU) => operand(0).boolean || operand(1).boolean,
        Kind::Binary(Or | Xor | MaxU) => operand(0).boolean && operand(1).boolean,
        Kind::Binary(op) => op.is_comparison() || op == Carry,
        Kind::Select => operand(1).boolean && operand(2).boolean,
        Kind::Splat | Kind::Reduce(Reduction::Or) | Kind::ReduceWhere(Reduction::Or) => {
            operand(0).boolean
        }
        _ => matches!(known, Some(Known::Number(0 | 1))),
    };
    let acts = matches!(
        node.kind,
        Kind::Load { .. } | Kind::Store(_) | Kind::StoreWhere | Kind::Jump | Kind::Call
    );
    let effect = acts || operands.clone().any(|facts| facts.effect);
    let floating = match node.kind {
        Kind::Number(_) | Kind::Symbol(_) | Kind::Register(_) | Kind::Undefined | Kind::Index => {
            true
        }
        Kind::ADD | Kind::Splat => operands.all(|facts| facts.floating),
        _ => false,
    };
    Facts {
        mode: node.mode,
        known,
        boolean,
        floating,
        effect,
    }
}
