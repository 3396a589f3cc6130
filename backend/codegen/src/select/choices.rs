//! Finds the tiles that could compute each class, and an order of the classes that has no cycle.
//!
//! An instruction with several results (a product and its high half, a sum and its carry) is an
//! item of its own, a *head*, which the tiles that begin with it share.

use std::ops::{Deref, Range};

use connex_isa::InstructionId;
use egg::{Id, Language};
use rustc_hash::FxHashMap;

use super::store::Lists;
use crate::code::{Known, Opcode};
use crate::target::Target;
use crate::target::matcher::{Bindings, Bound, Classes, MAX_HOLES, Node};
use crate::target::tile::{Source, Tile, UNIT};
use crate::target::traits::SHIFT_REGISTER;

/// One way to compute an item.
pub struct Choice {
    /// `None` for a value that is in a register already, and for a head.
    pub tile: Option<u16>,
    pub bindings: Bindings,
    pub head: Option<u32>,
    /// The items that it needs, its head included.
    pub needs: Needs,
    pub cost: u32,
}

/// A list of items that is quick to copy: one for each hole at most, and a head.
#[derive(Clone, Copy, Default)]
pub struct Needs {
    items: [u32; MAX_HOLES + 1],
    count: u32,
}

impl Needs {
    fn with(mut self, item: u32) -> Needs {
        self.items[self.count as usize] = item;
        self.count += 1;
        self
    }

    fn only(&self, keep: impl Fn(&&u32) -> bool) -> Needs {
        self.iter()
            .filter(keep)
            .copied()
            .fold(Needs::default(), Needs::with)
    }
}

impl Deref for Needs {
    type Target = [u32];

    #[inline]
    fn deref(&self) -> &[u32] {
        &self.items[..self.count as usize]
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Progress {
    #[default]
    Unseen,
    Open,
    /// Open, and needed by something that it needs.
    Awaited,
    Closed,
}

#[derive(Clone, Default)]
struct Item {
    choices: Range<u32>,
    progress: Progress,
    is_covered: bool,
}

pub struct Choices<'a> {
    pub target: &'a Target<'a>,
    graph: &'a Lists,
    /// Whether to keep a choice that only sharing could make worthwhile.
    thorough: bool,
    /// The classes by id, then the heads.
    items: Vec<Item>,
    pub all: Vec<Choice>,
    heads: FxHashMap<(InstructionId, [Bound; 4]), u32>,
    /// For each head, the class that first had it.
    pub head_owners: Vec<u32>,
    /// The covered items, each after those that it may need.
    pub order: Vec<u32>,
}

impl<'a> Choices<'a> {
    pub fn new(target: &'a Target<'a>, graph: &'a Lists, thorough: bool) -> Choices<'a> {
        let count = graph.id_count();
        Choices {
            target,
            graph,
            thorough,
            items: vec![Item::default(); count],
            all: Vec::with_capacity(count + count / 2),
            heads: FxHashMap::default(),
            head_owners: Vec::new(),
            order: Vec::with_capacity(count),
        }
    }

    pub fn item_count(&self) -> usize {
        self.items.len()
    }

    pub fn is_covered(&self, item: u32) -> bool {
        self.items[item as usize].is_covered
    }

    /// The choices of an item. Once it is covered, they need only what comes before it.
    pub fn of(&self, item: u32) -> Range<usize> {
        let choices = &self.items[item as usize].choices;
        choices.start as usize..choices.end as usize
    }

    /// The operation that keeps a class from being covered.
    pub fn obstacle(&mut self, mut class: Id) -> Node {
        for _ in 0..self.items.len() {
            let node = self.graph.class(class).1[0];
            let operands: Vec<u32> = node
                .children()
                .iter()
                .map(|&id| self.graph.canonical(id) as u32)
                .collect();
            self.explore(&operands);
            match operands
                .into_iter()
                .find(|&operand| !self.is_covered(operand))
            {
                Some(operand) => class = Id::from(operand as usize),
                None => break,
            }
        }
        self.graph.class(class).1[0]
    }

    /// Orders every item that the roots may need, in postorder. An item all of whose choices lead
    /// back to one that is still open waits for that.
    pub fn explore(&mut self, roots: &[u32]) {
        let mut stack: Vec<(u32, Option<usize>)> =
            roots.iter().rev().map(|&root| (root, None)).collect();
        let mut waiting = Vec::new();
        while let Some((item, opened)) = stack.pop() {
            let progress = &mut self.items[item as usize].progress;
            match (opened, *progress) {
                (None, Progress::Unseen) => {
                    *progress = Progress::Open;
                    if (item as usize) < self.graph.id_count() {
                        self.find(item);
                    }
                    stack.push((item, Some(waiting.len())));
                    for choice in &self.all[self.of(item)] {
                        let is_open =
                            |&&need: &&u32| self.items[need as usize].progress != Progress::Closed;
                        stack.extend(
                            choice
                                .needs
                                .iter()
                                .filter(is_open)
                                .map(|&need| (need, None)),
                        );
                    }
                }
                (None, Progress::Open) => *progress = Progress::Awaited,
                (None, _) => {}
                (Some(first), before) => {
                    *progress = Progress::Closed;
                    if !self.place(item) {
                        waiting.push(item);
                    }
                    while before == Progress::Awaited
                        && waiting
                            .extract_if(first.., |&mut other| self.place(other))
                            .count()
                            > 0
                    {}
                }
            }
        }
    }

    /// Gives an item the next place, and leaves it the choices that it can have there, if any.
    fn place(&mut self, item: u32) -> bool {
        let choices = self.of(item);
        let mut end = choices.start;
        for choice in choices.clone() {
            if self.all[choice]
                .needs
                .iter()
                .all(|&need| self.is_covered(need))
            {
                if end != choice {
                    self.all.swap(end, choice);
                }
                end += 1;
            }
        }
        if end > choices.start {
            self.order.push(item);
            let item = &mut self.items[item as usize];
            (item.choices.end, item.is_covered) = (end as u32, true);
        }
        end > choices.start
    }

    fn find(&mut self, item: u32) {
        let (target, graph, first) = (self.target, self.graph, self.all.len());
        let (class, nodes, facts) = graph.class(Id::from(item as usize));
        let all = &mut self.all;
        if self.graph.is_in_register(class) {
            all.push(Choice::new(None, &[], 0));
        } else {
            for number in target
                .constant_tiles(facts.mode)
                .take_while(|_| facts.known.is_some())
            {
                let tile = &target.tiles[usize::from(number)];
                if all[first..].iter().all(|other| tile.cost < other.cost) {
                    tile.pattern.match_class(graph, class, &mut |bound| {
                        all.push(Choice::new(Some(number), bound, tile.cost))
                    });
                }
            }
            for node in nodes {
                for &number in target.tiles_for(node.kind, node.mode) {
                    let tile = &target.tiles[usize::from(number)];
                    tile.pattern.match_node(graph, node, &mut |bound| {
                        all.push(Choice::new(Some(number), bound, tile.cost))
                    });
                }
            }
        }
        if !self.thorough && self.all.len() > first + 1 {
            self.drop_outdone(first);
        }
        self.items[item as usize].choices = first as u32..self.all.len() as u32;
        for choice in self.of(item).filter(|_| !facts.floating && !facts.effect) {
            self.share_head(choice, item);
        }
    }

    /// Drops the latest choices that need all that another does and more, and are hardly cheaper.
    fn drop_outdone(&mut self, first: usize) {
        let is_work = |need: &&u32| !self.graph.is_in_register(Id::from(**need as usize));
        let work = |choice: &Choice| choice.needs.iter().filter(is_work).count();
        let Some(best) = self.all[first..]
            .iter()
            .min_by_key(|choice| (work(choice), choice.cost))
        else {
            return;
        };
        let (least_cost, least_work) = (best.cost, best.needs.only(is_work));
        let is_outdone = |choice: &mut Choice| {
            work(choice) > least_work.len()
                && choice.cost + UNIT / 4 > least_cost
                && least_work.iter().all(|need| choice.needs.contains(need))
        };
        self.all.extract_if(first.., is_outdone).for_each(drop);
    }

    fn share_head(&mut self, choice: usize, owner: u32) -> Option<()> {
        let tile = &self.target.tiles[usize::from(self.all[choice].tile?)];
        let key = head_key(self.target, tile, &self.all[choice].bindings)?;
        let cost = self.target.step_cost(&tile.steps[0]);
        let head = *self.heads.entry(key).or_insert_with(|| {
            let first = self.all.len() as u32;
            self.all.push(Choice::new(None, &key.1, cost));
            self.head_owners.push(owner);
            self.items.push(Item {
                choices: first..first + 1,
                ..Item::default()
            });
            self.items.len() as u32 - 1
        });
        let head_needs = self.all[self.of(head).start].needs;
        let choice = &mut self.all[choice];
        choice.needs = choice
            .needs
            .only(|need| !head_needs.contains(need))
            .with(head);
        (choice.head, choice.cost) = (Some(head), choice.cost - cost);
        Some(())
    }
}

impl Choice {
    #[inline]
    fn new(tile: Option<u16>, bound: &[Bound], cost: u32) -> Choice {
        let mut choice = Choice {
            tile,
            bindings: Bindings::default(),
            head: None,
            needs: Needs::default(),
            cost,
        };
        for (binding, &bound) in choice.bindings.iter_mut().zip(bound) {
            *binding = bound;
            if let Bound::Class(class) = bound {
                choice.needs = choice.needs.with(usize::from(class) as u32);
            }
        }
        choice
    }
}

/// The first step of a tile with its inputs, if it leaves state that other tiles may read.
fn head_key(
    target: &Target,
    tile: &Tile,
    bindings: &Bindings,
) -> Option<(InstructionId, [Bound; 4])> {
    let step = tile
        .steps
        .first()
        .filter(|step| step.guard.is_none() && step.tied.is_none() && !tile.is_glued)?;
    let Opcode::Machine(id) = step.opcode else {
        return None;
    };
    let traits = target.traits_of(id);
    if traits.writes & !SHIFT_REGISTER == 0 || traits.reads != 0 || !traits.computes {
        return None;
    }
    let mut inputs = [Bound::Nothing; 4];
    for (input, source) in inputs.iter_mut().zip(&step.sources) {
        *input = match *source {
            Source::Hole(hole) => bindings[usize::from(hole)],
            Source::Number(number) => Bound::Known(Known::Number(number)),
            Source::Temporary(_) => Bound::Nothing,
            _ => return None,
        };
    }
    Some((id, inputs))
}
