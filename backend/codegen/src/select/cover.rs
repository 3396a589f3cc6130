//! Chooses a tile for each class so that the whole function is cheap, counting shared work once.
//!
//! This is technology mapping as logic synthesis does it. A first choice divides the cost of a
//! shared value among its users; then each class in turn takes the tile that lowers the exact
//! total, which reference counts keep track of. Work in a loop weighs more than work outside.

use egg::Id;

use super::choices::{Choice, Choices};
use super::store::Lists;
use crate::target::Target;
use crate::target::matcher::{Bound, Classes, Node};
use crate::target::term::Kind;
use crate::target::tile::UNIT;

/// How far below a class a change of its tile is followed.
const HORIZON: u32 = 8;
/// How many times every class gets to change its tile.
const ROUNDS: usize = 2;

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

#[derive(Clone, Default)]
struct Price {
    chosen: usize,
    floating: bool,
    is_shunned: bool,
    is_broadcast: bool,
    /// The loop depth at which it is computed.
    depth: Option<u8>,
    uses: u32,
    references: u32,
    /// Its cost, with that of shared items divided among their users.
    flow: f64,
}

pub struct Cover<'a> {
    choices: Choices<'a>,
    prices: Vec<Price>,
}

impl<'a> Cover<'a> {
    pub fn new(
        target: &'a Target<'a>,
        graph: &'a Lists,
        demands: &Demands,
        thorough: bool,
    ) -> Cover<'a> {
        let roots: Vec<u32> = demands
            .roots
            .iter()
            .map(|&root| graph.canonical(root) as u32)
            .collect();
        let mut choices = Choices::new(target, graph, thorough);
        choices.explore(&roots);
        let order = std::mem::take(&mut choices.order);
        let mut cover = Cover {
            prices: initial_prices(&choices, graph, demands),
            choices,
        };
        if thorough {
            cover.count_possible_uses(&order);
        }
        order.iter().for_each(|&item| cover.choose_by_flow(item));
        cover.count_references(&roots, &order);
        for _ in (0..ROUNDS).take_while(|_| thorough) {
            if order
                .iter()
                .filter(|&&item| cover.choose_exactly(item))
                .count()
                == 0
            {
                break;
            }
            cover.count_references(&roots, &order);
        }
        cover
    }

    /// The number of classes and heads.
    pub fn item_count(&self) -> usize {
        self.prices.len()
    }

    pub fn choice(&self, class: usize) -> Option<&Choice> {
        self.choices
            .is_covered(class as u32)
            .then(|| &self.choices.all[self.prices[class].chosen])
    }

    pub fn is_needed(&self, class: usize) -> bool {
        self.prices[class].references > 0
    }

    /// The cost of a class with all that it needs, if it is covered.
    pub fn cost(&self, class: usize) -> Option<u32> {
        self.choice(class).map(|_| self.prices[class].flow as u32)
    }

    /// The operation that keeps a class from being covered.
    pub fn obstacle(mut self, class: Id) -> Node {
        self.choices.obstacle(class)
    }

    fn needs(&self, choice: usize) -> impl Iterator<Item = &Price> {
        self.choices.all[choice]
            .needs
            .iter()
            .map(|&need| &self.prices[need as usize])
    }

    /// An item that the program does not compute is taken to be shared by all that could use it.
    fn count_possible_uses(&mut self, order: &[u32]) {
        let mut last_user = vec![u32::MAX; self.prices.len()];
        for &user in order {
            for &need in self.choices.all[self.choices.of(user)]
                .iter()
                .flat_map(|choice| choice.needs.iter())
            {
                let price = &mut self.prices[need as usize];
                if price.depth.is_none()
                    && std::mem::replace(&mut last_user[need as usize], user) != user
                {
                    price.uses += 1;
                }
            }
        }
    }

    /// What a choice adds by itself. Its constants count here, since each use may load them again,
    /// though in a loop they will probably be held in a register.
    fn own_cost(&self, item: u32, choice: usize) -> f64 {
        let price = &self.prices[item as usize];
        let depth = price.depth.filter(|_| !price.floating).unwrap_or(0);
        let share = if depth > 0 { 0.3 } else { 0.9 };
        // Of two choices that are otherwise equal, the one with fewer registers wins.
        let needs = self.needs(choice).map(|need| {
            0.125
                + if need.floating {
                    share * need.flow
                } else if need.is_broadcast && need.depth >= price.depth {
                    // Or else two users would share it, though each can take the scalar.
                    f64::from(UNIT) / 2.0
                } else {
                    0.0
                }
        });
        (f64::from(self.choices.all[choice].cost) + needs.sum::<f64>())
            * f64::from(1 << (2 * depth.min(6)))
    }

    fn choose_by_flow(&mut self, item: u32) {
        let computed = |choice| self.needs(choice).filter(|need| !need.floating);
        let choices = self.choices.of(item);
        let inherited = || {
            computed(choices.start)
                .filter_map(|need| need.depth)
                .max()
                .unwrap_or(0)
        };
        self.prices[item as usize].depth =
            Some(self.prices[item as usize].depth.unwrap_or_else(inherited));
        let flows = choices.map(|choice| {
            let below = self
                .needs(choice)
                .filter(|need| !need.floating)
                .map(|need| need.flow / f64::from(need.uses.max(1)));
            (self.own_cost(item, choice) + below.sum::<f64>(), choice)
        });
        let (flow, chosen) = flows
            .min_by(|a, b| a.0.total_cmp(&b.0))
            .expect("a covered item has a choice");
        let price = &mut self.prices[item as usize];
        (price.flow, price.chosen) = (
            flow + f64::from(u32::from(price.is_shunned) * UNIT / 4),
            chosen,
        );
    }

    fn count_references(&mut self, roots: &[u32], order: &[u32]) {
        self.prices
            .iter_mut()
            .for_each(|price| price.references = 0);
        roots
            .iter()
            .for_each(|&root| self.prices[root as usize].references += 1);
        for &item in order.iter().rev() {
            let price = &self.prices[item as usize];
            if price.references > 0 {
                for &need in self.choices.all[price.chosen].needs.iter() {
                    self.prices[need as usize].references += 1;
                }
            }
        }
    }

    /// Takes or gives up a choice's references; returns the cost that this adds or frees.
    fn reference(&mut self, item: u32, choice: usize, take: bool, horizon: u32) -> f64 {
        let mut cost = self.own_cost(item, choice);
        for position in 0..self.choices.all[choice].needs.len() {
            let need = self.choices.all[choice].needs[position];
            let price = &mut self.prices[need as usize];
            if price.floating {
                continue;
            }
            price.references = price
                .references
                .saturating_add_signed(if take { 1 } else { -1 });
            if price.references == u32::from(take) && horizon > 0 {
                let chosen = price.chosen;
                cost += self.reference(need, chosen, take, horizon - 1);
            }
        }
        cost
    }

    /// Lets the predicates of an item's other choices pick their flags as if the present choice
    /// were gone, or else they would share the comparison that they are meant to replace.
    fn reconsider_predicates(&mut self, item: u32) {
        let present = self.prices[item as usize].chosen;
        for choice in self.choices.of(item) {
            let Choice {
                tile, ref bindings, ..
            } = self.choices.all[choice];
            let guard = tile.and_then(|tile| self.choices.target.tiles[usize::from(tile)].guard());
            if let Some(Bound::Class(predicate)) = guard.map(|hole| bindings[hole])
                && !self.is_needed(predicate.into())
            {
                self.reference(item, present, false, HORIZON);
                self.choose_exactly(usize::from(predicate) as u32);
                self.reference(item, present, true, HORIZON);
            }
        }
    }

    /// Takes whichever choice is cheapest given all the others; tells whether that is a change.
    fn choose_exactly(&mut self, item: u32) -> bool {
        let Price {
            chosen: before,
            floating,
            references,
            ..
        } = self.prices[item as usize];
        if self.choices.of(item).len() == 1 || floating {
            return false;
        }
        if references > 0 {
            self.reconsider_predicates(item);
        } else {
            self.reference(item, before, true, HORIZON);
        }
        let mut best = before;
        for choice in self.choices.of(item).filter(|&choice| choice != before) {
            if self.reference(item, choice, true, HORIZON)
                < self.reference(item, best, false, HORIZON)
            {
                best = choice;
            } else {
                self.reference(item, best, true, HORIZON);
                self.reference(item, choice, false, HORIZON);
            }
        }
        if references == 0 {
            self.reference(item, best, false, HORIZON);
        }
        self.prices[item as usize].chosen = best;
        best != before
    }
}

fn initial_prices(choices: &Choices, graph: &Lists, demands: &Demands) -> Vec<Price> {
    let mut prices = Vec::with_capacity(choices.item_count());
    prices.extend((0..graph.id_count()).map(|id| {
        let (_, nodes, facts) = graph.class(id.into());
        Price {
            floating: facts.floating,
            is_broadcast: nodes.first().is_some_and(|node| node.kind == Kind::Splat),
            ..Price::default()
        }
    }));
    for &(class, depth) in &demands.homes {
        let price = &mut prices[graph.canonical(class)];
        price.depth = price.depth.max(Some(depth));
    }
    demands
        .uses
        .iter()
        .for_each(|&class| prices[graph.canonical(class)].uses += 1);
    demands
        .shunned
        .iter()
        .for_each(|&class| prices[graph.canonical(class)].is_shunned = true);
    for &owner in &choices.head_owners {
        prices.push(Price {
            depth: prices[owner as usize].depth,
            ..Price::default()
        });
    }
    prices
}
