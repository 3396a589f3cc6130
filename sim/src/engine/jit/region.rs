//! Choosing the instructions of a region, and the analyses that translating it needs.
//!
//! Paths are followed in order of likelihood, as the interpreter has seen them. A call is followed
//! into its callee, which gets its own copy for that caller, so that its return is a known jump.

use std::collections::BinaryHeap;

use connex_isa::INSTRUCTION_BYTES;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::engine::code::{Branches, Code, Source, Timing};
use crate::engine::step::{Action, Scalar, Step};
use crate::observe::profiler::RowId;
use crate::reference::refill_after;
use crate::state::thread::{Home, ZERO_SLOT};

const MOST_NODES: usize = 256;
const DEEPEST_CALLS: usize = 3;
/// Likelihoods are fractions of this. The first is the least that is worth compiling, and the second
/// the least that is worth compiling again, where a region already begins.
const CERTAIN: u64 = 1 << 24;
const UNLIKELY: u64 = CERTAIN >> 7;
const WORTH_COPYING: u64 = CERTAIN >> 2;
/// Fuel is checked again where a path would otherwise go on for longer than this.
const LONGEST_UNCHECKED: u32 = 160;
/// How many slots stay in host registers where paths join, and how soon they must be needed.
const CARRIED_SLOTS: usize = 8;
const SOON: u8 = 40;

#[derive(Clone, Copy)]
pub(super) struct Edge {
    pub address: u32,
    /// `None` if it leaves the region.
    pub node: Option<usize>,
}

/// One instruction, in one chain of calls.
pub(super) struct Node {
    pub address: u32,
    pub steps: Vec<Step>,
    pub latency: u32,
    pub timing: Timing,
    pub row: RowId,
    pub meets_split: bool,
    /// What the profile, if there is one, says of it.
    pub on_array: bool,
    pub narrows_mask: bool,
    /// To the next instruction, unless it always jumps.
    pub fall: Option<Edge>,
    /// To its target or, if that is computed, the one expected.
    pub jump: Option<Edge>,
    /// Whether it is entered in several ways, or checks the fuel.
    pub is_join: bool,
    pub checks_fuel: bool,
    /// The most cycles from its issue until the next check of the fuel, waits aside.
    pub margin: u32,
    /// At a join, the slots that arrive in host registers.
    pub carried: SmallVec<[u8; CARRIED_SLOTS]>,
}

impl Node {
    fn successors(&self) -> impl Iterator<Item = usize> + use<> {
        [self.fall, self.jump]
            .into_iter()
            .flatten()
            .filter_map(|edge| edge.node)
    }
}

/// Node 0 is its entry.
pub(super) struct Region {
    pub nodes: Vec<Node>,
}

/// An address, and the return addresses of the calls that led to it.
type Place = (u32, SmallVec<[u32; DEEPEST_CALLS]>);

impl Region {
    /// The region from `entry`, whose instruction is not known to bail or, for running `ahead`, to
    /// wait its turn.
    pub fn grow(
        entry: u32,
        ahead: bool,
        code: &mut Code,
        source: &mut Source,
        is_compiled: &dyn Fn(u32) -> bool,
    ) -> Self {
        let mut numbers = FxHashMap::<Place, usize>::default();
        let (mut nodes, mut exits) = (Vec::new(), Vec::new());
        let mut frontier = BinaryHeap::from([(CERTAIN, (entry, SmallVec::new()))]);
        while let Some((likelihood, place)) = frontier.pop().filter(|_| nodes.len() < MOST_NODES) {
            let least = if is_compiled(place.0) {
                WORTH_COPYING
            } else {
                UNLIKELY
            };
            if likelihood < least || numbers.contains_key(&place) {
                continue;
            }
            let site = code.site(place.0, source);
            if site.bails || ahead && site.waits_turn {
                continue;
            }
            let (node, ways) = visit(&place, code, source);
            for (share, next) in ways.iter().flatten() {
                frontier.push((likelihood * share / CERTAIN, next.clone()));
            }
            numbers.insert(place, nodes.len());
            nodes.push(node);
            exits.push(ways);
        }
        for (node, ways) in nodes.iter_mut().zip(exits) {
            let edge = |(_, place): (u64, Place)| Edge {
                address: place.0,
                node: numbers.get(&place).copied(),
            };
            [node.fall, node.jump] = ways.map(|way| way.map(edge));
        }
        let mut region = Self { nodes };
        let order = region.find_joins();
        region.place_fuel_checks(&order, source);
        region.choose_carried(&order, source.layout.scratch_slots.start);
        region
    }

    /// The node, and those that are sure to come after it on the same path.
    pub fn straight_from(&self, number: usize) -> impl Iterator<Item = &Node> {
        std::iter::successors(Some(&self.nodes[number]), |node| {
            let is_plain = !node
                .steps
                .iter()
                .any(|step| matches!(step.action, Action::Scalar(Scalar::Branch(_))));
            Some(&self.nodes[node.fall.filter(|_| is_plain)?.node?]).filter(|next| !next.is_join)
        })
    }

    /// Marks the joins, and a fuel check in every cycle. Gives the nodes in postorder.
    fn find_joins(&mut self) -> Vec<usize> {
        let count = self.nodes.len();
        let (mut order, mut seen, mut open) = (Vec::new(), vec![false; count], vec![false; count]);
        let mut stack = vec![(0, self.nodes[0].successors())];
        (
            seen[0],
            open[0],
            self.nodes[0].is_join,
            self.nodes[0].checks_fuel,
        ) = (true, true, true, true);
        while let Some((node, successors)) = stack.last_mut() {
            match successors.next() {
                Some(next) if seen[next] => {
                    self.nodes[next].is_join = true;
                    self.nodes[next].checks_fuel |= open[next];
                }
                Some(next) => {
                    (seen[next], open[next]) = (true, true);
                    stack.push((next, self.nodes[next].successors()));
                }
                None => {
                    open[*node] = false;
                    order.push(*node);
                    stack.pop();
                }
            }
        }
        order
    }

    fn place_fuel_checks(&mut self, postorder: &[usize], source: &Source) {
        let far = source.machine.fetch.map_or(0, |fetch| fetch.refill);
        for &number in postorder {
            let node = &self.nodes[number];
            let beyond = node
                .successors()
                .map(|next| &self.nodes[next])
                .filter(|next| !next.checks_fuel);
            let beyond = beyond.map(|next| next.margin).max().unwrap_or(0);
            let refill = match node.steps.last().map(|step| step.action) {
                Some(Action::Scalar(Scalar::Jump | Scalar::Branch(_))) => far,
                _ => refill_after(source.machine, node.address),
            };
            let node = &mut self.nodes[number];
            node.margin = node.latency + refill + beyond;
            node.checks_fuel |= node.is_join && node.margin > LONGEST_UNCHECKED;
        }
    }

    /// Each join carries the slots that are read soonest after it.
    fn choose_carried(&mut self, postorder: &[usize], slots: u8) {
        let slots = usize::from(slots);
        let mut distances = vec![vec![SOON; slots]; self.nodes.len()];
        // A second pass brings each loop's needs round to its end.
        for &number in postorder.iter().chain(postorder) {
            let mut own = vec![SOON; slots];
            for next in self.nodes[number].successors() {
                own.iter_mut()
                    .zip(&distances[next])
                    .for_each(|(own, next)| *own = (*own).min(next + 1));
            }
            for step in self.nodes[number].steps.iter().rev() {
                let effects = step
                    .to
                    .map(|home| (home, SOON))
                    .into_iter()
                    .chain(step.reads().map(|home| (home, 0)));
                for (home, distance) in effects {
                    if let Home::Slot(slot) = home
                        && let Some(own) = own.get_mut(usize::from(slot))
                    {
                        *own = distance;
                    }
                }
            }
            distances[number] = own;
        }
        for (node, distances) in self
            .nodes
            .iter_mut()
            .zip(distances)
            .filter(|(node, _)| node.is_join)
        {
            let mut needed: Vec<_> = distances
                .into_iter()
                .zip(0..=u8::MAX)
                .filter(|&(distance, slot)| distance < SOON && slot != ZERO_SLOT)
                .collect();
            needed.sort_unstable();
            node.carried = needed
                .iter()
                .take(CARRIED_SLOTS)
                .map(|&(_, slot)| slot)
                .collect();
        }
    }
}

/// The likelihood and place of an instruction's fall, and of its jump.
type Ways = [Option<(u64, Place)>; 2];

/// Where the instruction at a place goes on, judged by what the interpreter has `seen` it do.
fn ways((address, calls): &Place, steps: &[Step], seen: Branches, link: Home) -> Ways {
    let last = steps[steps.len() - 1];
    let next = address.wrapping_add(INSTRUCTION_BYTES);
    let is_steady = seen.taken > 0 && seen.changes <= 1 + seen.taken / 8;
    let target = last.word.as_constant().or(is_steady.then_some(seen.target));
    let fall = |share| Some((share, (next, calls.clone())));
    let jump = |share, calls: &[u32]| Some((share, (target?, calls.into())));
    match last.action {
        Action::Scalar(Scalar::Branch(_)) => {
            let (taken, fell) = (u64::from(seen.taken), u64::from(seen.fell));
            let share = (taken * CERTAIN)
                .checked_div(taken + fell)
                .unwrap_or(CERTAIN / 2);
            // A loop's rare exit is still taken once for each time that the loop is entered.
            let is_loop = target.is_some_and(|target| target <= *address) && fell > 0;
            let least = if is_loop { CERTAIN / 4 } else { 0 };
            [fall(least.max(CERTAIN - share)), jump(share, calls)]
        }
        Action::Scalar(Scalar::Jump) if steps.iter().any(|step| step.to == Some(link)) => {
            // A callee that is too deep is left to the table, by being impossibly unlikely.
            let share = CERTAIN * u64::from(calls.len() < DEEPEST_CALLS);
            [None, jump(share, &[calls, &[next][..]].concat())]
        }
        Action::Scalar(Scalar::Jump) if Home::Slot(last.word.slot) == link => {
            match calls.split_last() {
                Some((&back, outer)) => [None, Some((CERTAIN, (back, outer.into())))],
                None => [None, jump(CERTAIN / 2, calls)],
            }
        }
        Action::Scalar(Scalar::Jump) => [None, jump(CERTAIN, calls)],
        _ => [fall(CERTAIN), None],
    }
}

/// The node for a place, and its ways on.
fn visit(place: &Place, code: &mut Code, source: &mut Source) -> (Node, Ways) {
    let first = code.find(place.0, source);
    let site = &code.sites[code.ops[first].site as usize];
    let steps = code.steps[first..site.ops.end as usize].to_vec();
    let link = source.layout.register(source.machine.convention.link);
    let ways = ways(place, &steps, site.branches, link);
    let profiled = source
        .profiler
        .as_ref()
        .map(|profiler| profiler.uses_mask(site.row));
    let (on_array, narrows_mask) = profiled.unwrap_or_default();
    let node = Node {
        address: place.0,
        steps,
        latency: site.latency,
        timing: site.timing,
        row: site.row,
        meets_split: site.meets_split,
        on_array,
        narrows_mask,
        fall: None,
        jump: None,
        is_join: false,
        checks_fuel: false,
        margin: 0,
        carried: SmallVec::new(),
    };
    (node, ways)
}
