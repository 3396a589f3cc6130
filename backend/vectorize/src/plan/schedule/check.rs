//! What a schedule asks of a nest's variables and operations. Its accesses are for `dependence` to test.

use connex_ir::{Loop, Op, Type, Value};
use rustc_hash::FxHashSet;

use super::{Role, Schedule};
use crate::algebra::{Atom, Poly};
use crate::nest::{Nest, Reduction, Test, Use};
use crate::obstacle::{Obstacle, Result};

impl Schedule {
    pub(super) fn check(&self, nest: &Nest) -> Result<()> {
        let root = &self.reductions[&nest.root];
        self.check_choices(nest)?;
        for id in self.spanning().filter(|&id| id != nest.root) {
            self.check_spanning(nest, id, self.reductions.get(&id).unwrap_or(root))?;
        }
        let mut steps = root
            .iter()
            .flat_map(|reduction| &reduction.steps)
            .filter_map(|&step| nest.homes[step]);
        if self.lane().is_some() && steps.any(|block| self.spanning_at(nest, block).is_none()) {
            return Err(Obstacle::new(
                "a total changes outside the loop that would span the cells",
            ));
        }
        for (_, inst) in nest.instructions(nest.root) {
            self.check_instruction(nest, inst)?;
        }
        match self.role(nest.root) {
            Some(Role::Folded) => self.check_folded(nest),
            Some(Role::Skewed) if self.roles.len() > 2 || root.iter().any(Reduction::is_choice) => {
                Err(Obstacle::new("it is too deep for a wavefront"))
            }
            _ => Ok(()),
        }
    }

    /// A cell keeps a position as one `int`, which numbers the iterations of one loop, or of two that are folded.
    fn check_choices(&self, nest: &Nest) -> Result<()> {
        let is_wide = |it: &Reduction| it.is_choice() && nest.function[it.param].ty != Type::I32;
        if self.reductions.values().flatten().any(is_wide) {
            return Err(Obstacle::new(
                "it keeps a position in a type wider than `int`",
            ));
        }
        let folded = self
            .lane()
            .filter(|_| self.is_folded() && nest.flow.loops.all.len() <= 2);
        let is_folded = |it: &Reduction| {
            folded.is_some() && it.steps.iter().all(|&step| nest.loop_of(step) == folded)
        };
        for (&id, reductions) in &self.reductions {
            if reductions
                .iter()
                .any(|it| it.chooses_within(nest, id) && !is_folded(it))
            {
                return Err(Obstacle::new(
                    "it keeps a position in rows that do not lie end to end",
                ));
            }
        }
        Ok(())
    }

    fn check_instruction(&self, nest: &Nest, inst: Value) -> Result<()> {
        let data = &nest.function[inst];
        let calls = data.op.has_effects() && self.uses_array();
        let is_missing = || {
            self.varying[inst]
                && nest.live[inst]
                && connex_lanes::slots(&nest.function, inst).is_none()
        };
        if matches!(data.op, Op::Load(_) | Op::Store(_)) || !(calls || is_missing()) {
            return Ok(());
        }
        let is_double = |&value: &Value| nest.function[value].ty == Type::F64;
        let obstacle = match data.args.iter().chain([&inst]).any(is_double) {
            true => Obstacle::new("it computes in `double`")
                .remedy("use `float`, and write constants with an `f`"),
            false => Obstacle::new("it makes a call, or uses an operation that the array lacks"),
        };
        Err(obstacle.at(data.location))
    }

    /// What an inner loop carries, and leaves behind, must not tie one cell to the next.
    fn check_spanning(&self, nest: &Nest, id: Loop, reductions: &[Reduction]) -> Result<()> {
        let refuse = |reason: &str| Err(Obstacle::new(reason).at(nest.location(id)));
        if let Some(first) = self.lane().filter(|&first| {
            nest.trips(id) != nest.trips(first)
                || nest.trips(id).has_counters() && self.ragged.is_none()
        }) {
            return refuse(if first == id {
                "the inner loop's length varies"
            } else {
                "the inner loops differ in length"
            });
        }
        let mut finals = Vec::new();
        for param in nest.carried(id) {
            if !reductions
                .iter()
                .any(|reduction| reduction.web.contains(&param))
            {
                return refuse(
                    "each iteration of the inner loop needs a variable that the one before computes",
                );
            }
            finals.push(if nest.count(id).test == Test::Top {
                param
            } else {
                nest.incoming(id, param)[1]
            });
        }
        let is_own = |value: Value| nest.loop_of(value) == Some(id);
        let is_closed =
            |value: &Value| nest.inductions.contains_key(value) || nest.results.contains_key(value);
        let is_known = |value: &Value| is_own(*value) && is_closed(value) || finals.contains(value);
        let needed = |user: Option<Value>| {
            user.is_none_or(|user| nest.live[user] && !nest.inductions.contains_key(&user))
        };
        let escapes = |Use { block, user, value }| {
            let wanted = !nest.contains(id, block) && needed(user) && nest.live[value];
            wanted && nest.defines(id, value) && self.varying[value] && !is_known(&value)
        };
        match nest.uses().any(escapes) {
            true => refuse("later code uses a value from the inner loop's last iteration"),
            false => Ok(()),
        }
    }

    /// Whether cells need a value for more than the positions that are worked out at the end.
    fn is_computed(&self, nest: &Nest, value: Value) -> bool {
        let is_kept = |value, user| {
            self.reductions[&nest.root]
                .iter()
                .any(|it| it.keeps(nest, user, value))
        };
        let (mut seen, mut pending) = (FxHashSet::default(), vec![value]);
        while let Some(value) = pending.pop() {
            let mut indices = nest.references.iter().flat_map(|it| &it.irregular);
            if indices.any(|index| index.0 == value) {
                return true;
            }
            let uses = nest
                .uses_in(nest.root)
                .filter(|used| used.value == value && nest.live[value]);
            for Use { block, user, .. } in uses {
                match user {
                    None if nest.is_count_test(block) => {}
                    Some(user)
                        if !nest.live[user]
                            || nest.inductions.contains_key(&user)
                            || is_kept(value, user) => {}
                    Some(user) if nest.is_payload(nest.root, user) => {
                        pending.extend(seen.insert(user).then_some(user))
                    }
                    _ => return true,
                }
            }
        }
        false
    }

    fn check_folded(&self, nest: &Nest) -> Result<()> {
        let lanes: Vec<Loop> = self.spanning().collect();
        let (root, refusal) = (nest.root, Obstacle::new("its rows do not lie end to end"));
        let [lane] = lanes[..] else {
            return Err(refusal);
        };
        let folds = |poly: &Poly| poly.stride(root) == &poly.stride(lane) * nest.trips(lane);
        let is_free = |poly: &Poly| {
            !poly.mentions(Atom::Counter(root)) && !poly.mentions(Atom::Counter(lane))
        };
        let mut data = nest
            .inductions
            .iter()
            .filter(|each| self.is_computed(nest, *each.0))
            .map(|each| &each.1.poly);
        let fits = nest.flow.loops[lane].parent == Some(root)
            && nest
                .references
                .iter()
                .all(|reference| folds(&reference.address))
            && data.all(folds)
            && nest
                .results
                .iter()
                .all(|(&value, poly)| !nest.live[value] || is_free(poly))
            && nest
                .counts
                .values()
                .flatten()
                .all(|count| is_free(&count.trips));
        if fits { Ok(()) } else { Err(refusal) }
    }
}
