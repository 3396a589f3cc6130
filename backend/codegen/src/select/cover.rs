//! Chooses a tile for each class so that the whole function is cheap, counting shared work once.
//!
//! This is technology mapping as logic synthesis does it. A first choice divides the cost of a
//! shared value among its users; then each class in turn takes the tile that lowers the exact
//! total, which reference counts keep track of. Work in a loop weighs more than work outside.
//!
//! An instruction with several results (a product and its high half, a sum and its carry) is an
//! item of its own, a *head*, which the tiles that begin with it share.

use connex_isa::InstructionId;
use egg::{Id, Language};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::store::Lists;
use crate::code::{Known, Opcode};
use crate::target::Target;
use crate::target::matcher::{Bindings, Bound, Classes, Node};
use crate::target::term::Kind;
use crate::target::tile::{Source, Tile};
use crate::target::traits::SHIFT_REGISTER;

const UNCOVERED: u32 = u32::MAX;
/// How far below a class a change of its tile is followed.
const HORIZON: u32 = 8;

/// What the program asks of the graph.
#[derive(Default)]
pub struct Demands {
    /// The classes that must be computed.
    pub roots: Vec<Id>,
    /// Classes that the program computes, with the loop depth at which it does.
    pub homes: Vec<(Id, u8)>,
    /// A class for each use that the program makes of a value.
    pub uses: Vec<Id>,
    /// Constants that had better not take a register of their own, other things being equal.
    pub shunned: Vec<Id>,
}

/// One way to compute an item.
#[derive(Clone)]
pub struct Choice {
    /// `None` for a value that is in a register already, and for a head.
    pub tile: Option<u16>,
    pub bindings: Bindings,
    pub head: Option<u32>,
    /// The items that it needs, its head included.
    needs: SmallVec<[u32; 4]>,
    cost: u32,
}

#[derive(Clone, Default)]
struct Item {
    /// Its span of [`Cover::choices`].
    first: u32,
    end: u32,
    chosen: u32,
    visited: bool,
    floating: bool,
    is_shunned: bool,
    depth: Option<u8>,
    uses: u32,
    references: u32,
    /// The least cost of its costliest chain.
    height: u32,
    /// A choice may need only items of lower rank, which rules out cycles.
    rank: u32,
    /// Its cost, with that of shared items divided among their users.
    flow: f64,
}

pub struct Cover<'a> {
    target: &'a Target<'a>,
    graph: &'a Lists,
    /// The classes by id, then the heads.
    items: Vec<Item>,
    choices: Vec<Choice>,
    heads: FxHashMap<(InstructionId, [Bound; 4]), u32>,
}

impl<'a> Cover<'a> {
    pub fn new(
        target: &'a Target<'a>,
        graph: &'a Lists,
        demands: &Demands,
        refine: bool,
    ) -> Cover<'a> {
        let items = vec![
            Item {
                height: UNCOVERED,
                ..Item::default()
            };
            graph.id_count()
        ];
        let mut cover = Cover {
            target,
            graph,
            items,
            choices: Vec::new(),
            heads: FxHashMap::default(),
        };
        for &(class, depth) in &demands.homes {
            let item = &mut cover.items[graph.canonical(class)];
            item.depth = Some(item.depth.map_or(depth, |other| other.max(depth)));
        }
        demands
            .uses
            .iter()
            .for_each(|&class| cover.items[graph.canonical(class)].uses += 1);
        demands
            .shunned
            .iter()
            .for_each(|&class| cover.items[graph.canonical(class)].is_shunned = true);
        let roots: Vec<u32> = demands
            .roots
            .iter()
            .map(|&root| graph.canonical(root) as u32)
            .collect();
        let order = cover.explore(&roots);
        let order = cover.rank(order);
        if refine {
            cover.count_possible_uses(&order);
        }
        order.iter().for_each(|&item| cover.choose_by_flow(item));
        cover.count_references(&roots, &order);
        if refine {
            for _ in 0..2 {
                if !order
                    .iter()
                    .fold(false, |changed, &item| cover.choose_exactly(item) | changed)
                {
                    break;
                }
                cover.count_references(&roots, &order);
            }
        }
        cover
    }

    /// The number of items.
    pub fn len(&self) -> usize {
        self.items.len()
    }

    pub fn choice(&self, class: usize) -> Option<&Choice> {
        let item = &self.items[class];
        (item.height != UNCOVERED).then(|| &self.choices[item.chosen as usize])
    }

    pub fn is_needed(&self, class: usize) -> bool {
        self.items[class].references > 0
    }

    /// The cost of a class with all that it needs, if it is covered.
    pub fn cost(&self, class: usize) -> Option<u32> {
        self.choice(class).map(|_| self.items[class].flow as u32)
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
            let order = self.explore(&operands);
            self.rank(order);
            match operands
                .into_iter()
                .find(|&operand| self.items[operand as usize].height == UNCOVERED)
            {
                Some(operand) => class = Id::from(operand as usize),
                None => break,
            }
        }
        self.graph.class(class).1[0]
    }

    /// Finds the choices of every item that the roots may need; gives those items in postorder.
    fn explore(&mut self, roots: &[u32]) -> Vec<u32> {
        let mut order = Vec::new();
        let mut stack: Vec<(u32, bool)> = roots.iter().rev().map(|&root| (root, false)).collect();
        while let Some((index, finished)) = stack.pop() {
            if finished {
                order.push(index);
            } else if !std::mem::replace(&mut self.items[index as usize].visited, true) {
                if (index as usize) < self.graph.id_count() {
                    self.find_choices(index as usize);
                }
                stack.push((index, true));
                let needs = self
                    .choices_of(index)
                    .flat_map(|choice| &self.choices[choice].needs);
                stack.extend(
                    needs
                        .filter(|&&need| !self.items[need as usize].visited)
                        .map(|&need| (need, false)),
                );
            }
        }
        order
    }

    fn choices_of(&self, index: u32) -> std::ops::Range<usize> {
        let item = &self.items[index as usize];
        item.first as usize..item.end as usize
    }

    fn find_choices(&mut self, index: usize) {
        let (target, graph) = (self.target, self.graph);
        let (class, nodes, facts) = graph.class(index.into());
        let first = self.choices.len();
        let choices = &mut self.choices;
        if nodes
            .iter()
            .any(|node| matches!(node.kind, Kind::Input(_) | Kind::Register(_)))
        {
            choices.push(Choice::new(None, &Bindings::default(), 0));
        } else {
            for number in target
                .constant_tiles(facts.mode)
                .filter(|_| facts.known.is_some())
            {
                let tile = &target.tiles[usize::from(number)];
                tile.pattern.match_class(graph, class, &mut |bound| {
                    choices.push(Choice::new(Some(number), bound, tile.cost))
                });
            }
            for node in nodes {
                for &number in target.tiles_for(node.kind, node.mode) {
                    let tile = &target.tiles[usize::from(number)];
                    tile.pattern.match_node(graph, node, &mut |bound| {
                        choices.push(Choice::new(Some(number), bound, tile.cost))
                    });
                }
            }
        }
        let end = self.choices.len();
        let item = &mut self.items[index];
        (item.first, item.end, item.floating) = (first as u32, end as u32, facts.floating);
        for choice in (first..end).filter(|_| !facts.floating && !facts.effect) {
            self.share_head(choice, self.items[index].depth);
        }
    }

    fn share_head(&mut self, choice: usize, depth: Option<u8>) -> Option<()> {
        let tile = &self.target.tiles[usize::from(self.choices[choice].tile?)];
        let key = head_key(self.target, tile, &self.choices[choice].bindings)?;
        let cost = self.target.step_cost(&tile.steps[0]);
        let head = *self.heads.entry(key).or_insert_with(|| {
            let first = self.choices.len() as u32;
            self.choices.push(Choice::new(None, &key.1, cost));
            self.items.push(Item {
                first,
                end: first + 1,
                depth,
                height: UNCOVERED,
                ..Item::default()
            });
            self.items.len() as u32 - 1
        });
        let head_needs = self.choices[self.items[head as usize].first as usize]
            .needs
            .clone();
        let choice = &mut self.choices[choice];
        choice.needs.retain(|need| !head_needs.contains(need));
        choice.needs.push(head);
        (choice.head, choice.cost) = (Some(head), choice.cost - cost);
        Some(())
    }

    /// Gives the items that can be covered at all, each after those that it may need.
    fn rank(&mut self, mut order: Vec<u32>) -> Vec<u32> {
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for &index in &order {
                let heights = self.choices[self.choices_of(index)].iter().map(|choice| {
                    let below = choice
                        .needs
                        .iter()
                        .map(|&need| self.items[need as usize].height)
                        .max();
                    below.unwrap_or(0).saturating_add(choice.cost + 1)
                });
                let height = heights.min().unwrap_or(UNCOVERED);
                changed |=
                    height != std::mem::replace(&mut self.items[index as usize].height, height);
            }
        }
        order.retain(|&index| self.items[index as usize].height != UNCOVERED);
        order.sort_by_key(|&index| {
            let item = &self.items[index as usize];
            (!item.floating, item.height / crate::target::tile::UNIT)
        });
        self.break_ties(&mut order);
        for (rank, &index) in (1..).zip(&order) {
            self.items[index as usize].rank = rank;
        }
        order
    }

    /// Among items of nearly one height, postorder is kept unless it leaves an item no choice.
    fn break_ties(&mut self, order: &mut Vec<u32>) {
        let (mut placed, mut waiting) = (Vec::with_capacity(order.len()), Vec::new());
        for &index in order.iter() {
            waiting.push(index);
            while let Some(ready) = waiting.iter().position(|&index| self.is_ready(index)) {
                let index = waiting.swap_remove(ready);
                self.items[index as usize].rank = 1;
                placed.push(index);
            }
        }
        *order = placed;
    }

    fn is_ready(&self, index: u32) -> bool {
        let ranked = |choice: &Choice| {
            choice
                .needs
                .iter()
                .all(|&need| self.items[need as usize].rank != 0)
        };
        self.choices[self.choices_of(index)].iter().any(ranked)
    }

    /// An item that the program does not compute is taken to be shared by all that could use it.
    fn count_possible_uses(&mut self, order: &[u32]) {
        let mut last_user = vec![u32::MAX; self.items.len()];
        for &user in order {
            for &need in self.choices[self.choices_of(user)]
                .iter()
                .flat_map(|choice| &choice.needs)
            {
                let item = &mut self.items[need as usize];
                if item.depth.is_none()
                    && std::mem::replace(&mut last_user[need as usize], user) != user
                {
                    item.uses += 1;
                }
            }
        }
    }

    fn is_allowed(&self, index: u32, choice: usize) -> bool {
        let ranks = 1..self.items[index as usize].rank;
        self.choices[choice]
            .needs
            .iter()
            .all(|&need| ranks.contains(&self.items[need as usize].rank))
    }

    /// What a choice adds by itself. Its constants count here, since each use may load them again,
    /// though in a loop they will probably be held in a register.
    fn own_cost(&self, index: u32, choice: usize) -> f64 {
        let (item, choice) = (&self.items[index as usize], &self.choices[choice]);
        let depth = item.depth.filter(|_| !item.floating).unwrap_or(0);
        let share = if depth > 0 { 0.3 } else { 0.9 };
        let constants = choice
            .needs
            .iter()
            .map(|&need| &self.items[need as usize])
            .filter(|need| need.floating);
        let cost = f64::from(choice.cost) + share * constants.map(|need| need.flow).sum::<f64>();
        (cost + choice.needs.len() as f64 / 8.0) * f64::from(1 << (2 * depth.min(6)))
    }

    fn choose_by_flow(&mut self, index: u32) {
        let allowed = || {
            self.choices_of(index)
                .filter(|&choice| self.is_allowed(index, choice))
        };
        if self.items[index as usize].depth.is_none() {
            let needs = allowed()
                .take(1)
                .flat_map(|choice| &self.choices[choice].needs);
            let needs = needs
                .map(|&need| &self.items[need as usize])
                .filter(|need| !need.floating);
            self.items[index as usize].depth =
                Some(needs.filter_map(|need| need.depth).max().unwrap_or(0));
        }
        let flows = self
            .choices_of(index)
            .filter(|&choice| self.is_allowed(index, choice))
            .map(|choice| {
                let needs = self.choices[choice]
                    .needs
                    .iter()
                    .map(|&need| &self.items[need as usize]);
                let below: f64 = needs
                    .filter(|need| !need.floating)
                    .map(|need| need.flow / f64::from(need.uses.max(1)))
                    .sum();
                (self.own_cost(index, choice) + below, choice)
            });
        let (flow, chosen) = flows
            .min_by(|a, b| a.0.total_cmp(&b.0))
            .expect("a ranked item has a choice");
        let item = &mut self.items[index as usize];
        (item.flow, item.chosen) = (flow + 8.0 * f64::from(item.is_shunned), chosen as u32);
    }

    fn count_references(&mut self, roots: &[u32], order: &[u32]) {
        order
            .iter()
            .for_each(|&index| self.items[index as usize].references = 0);
        roots
            .iter()
            .for_each(|&root| self.items[root as usize].references += 1);
        for &index in order.iter().rev() {
            let item = &self.items[index as usize];
            if item.references > 0 {
                self.choices[item.chosen as usize]
                    .needs
                    .iter()
                    .for_each(|&need| self.items[need as usize].references += 1);
            }
        }
    }

    /// Takes or gives up a choice's references; returns the cost that this adds or frees.
    fn reference(&mut self, index: u32, choice: usize, take: bool, horizon: u32) -> f64 {
        let mut cost = self.own_cost(index, choice);
        for position in 0..self.choices[choice].needs.len() {
            let need = self.choices[choice].needs[position];
            let item = &mut self.items[need as usize];
            if item.floating {
                continue;
            }
            item.references = item
                .references
                .saturating_add_signed(if take { 1 } else { -1 });
            if item.references == u32::from(take) && horizon > 0 {
                let chosen = item.chosen as usize;
                cost += self.reference(need, chosen, take, horizon - 1);
            }
        }
        cost
    }

    /// Lets the predicates of an item's other choices pick their flags as if the present choice
    /// were gone, or else they would share the comparison that they are meant to replace.
    fn reconsider_predicates(&mut self, index: u32) {
        let present = self.items[index as usize].chosen as usize;
        for choice in self.choices_of(index) {
            let Choice { tile, bindings, .. } = self.choices[choice];
            let guard = tile.and_then(|tile| self.target.tiles[usize::from(tile)].guard());
            if let Some(Bound::Class(predicate)) = guard.map(|hole| bindings[hole])
                && self.is_allowed(index, choice)
                && !self.is_needed(predicate.into())
            {
                self.reference(index, present, false, HORIZON);
                self.choose_exactly(usize::from(predicate) as u32);
                self.reference(index, present, true, HORIZON);
            }
        }
    }

    /// Takes whichever choice is cheapest given all the others; tells whether that is a change.
    fn choose_exactly(&mut self, index: u32) -> bool {
        let (before, choices) = (
            self.items[index as usize].chosen as usize,
            self.choices_of(index),
        );
        if choices.len() == 1 || self.items[index as usize].floating {
            return false;
        }
        let needed = self.items[index as usize].references > 0;
        if needed {
            self.reconsider_predicates(index);
        } else {
            self.reference(index, before, true, HORIZON);
        }
        let mut best = before;
        for choice in choices {
            if choice == before || !self.is_allowed(index, choice) {
                continue;
            }
            if self.reference(index, choice, true, HORIZON)
                < self.reference(index, best, false, HORIZON)
            {
                best = choice;
            } else {
                self.reference(index, best, true, HORIZON);
                self.reference(index, choice, false, HORIZON);
            }
        }
        if !needed {
            self.reference(index, best, false, HORIZON);
        }
        self.items[index as usize].chosen = best as u32;
        best != before
    }
}

impl Choice {
    fn new(tile: Option<u16>, bound: &[Bound], cost: u32) -> Choice {
        let mut choice = Choice {
            tile,
            bindings: Bindings::default(),
            head: None,
            needs: SmallVec::new(),
            cost,
        };
        choice.bindings[..bound.len()].copy_from_slice(bound);
        let classes = bound.iter().filter_map(|bound| {
            if let Bound::Class(class) = *bound {
                Some(class)
            } else {
                None
            }
        });
        choice
            .needs
            .extend(classes.map(|class| usize::from(class) as u32));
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
        .filter(|step| step.guard.is_none() && step.tied.is_none())?;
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
