//! A plan in words, for `-fopt-info`.

use connex_ir::Loop;

use super::{Plan, Role, Sizes, Source, Stream};
use crate::algebra::Guard;
use crate::nest::{Nest, Rule};

fn counted(count: i64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

impl Plan {
    pub fn summary(&self, nest: &Nest) -> String {
        let estimate = self.estimate;
        let bound = match estimate.bus.max(estimate.slots) {
            busiest if busiest < estimate.cycles / 2.0 => "latency",
            busiest if busiest == estimate.bus => "the bus",
            _ => "issue slots",
        };
        let threads = counted(
            if self.unordered == Guard::FALSE {
                1
            } else {
                self.threads
            },
            "thread",
        );
        let place = if self.uses_array() {
            format!("on the array and {threads}")
        } else {
            format!("on {threads} of the controller")
        };
        let sizes = Sizes::usual(nest);
        let unknown = nest
            .flow
            .loops
            .all
            .keys()
            .rfind(|&id| Sizes::is_unknown(nest, id));
        let supposing = unknown.map_or(String::new(), |id| {
            format!(" at {} iterations", sizes.trips(id))
        });
        format!(
            "runs {place}: about {:.0} cycles{supposing}, bound by {bound} ({:.0} before)",
            estimate.cycles, estimate.scalar
        )
    }

    /// The schedule from the outside in, then the transfers, then what is tested at run time.
    pub fn details(&self, nest: &Nest) -> Vec<String> {
        let mut lines: Vec<String> = self
            .schedule
            .roles
            .iter()
            .rev()
            .map(|(&id, &role)| self.describe_loop(nest, id, role))
            .collect();
        lines.extend(
            self.layout
                .streams
                .iter()
                .map(|stream| self.describe_stream(nest, stream)),
        );
        lines.extend(self.lookups.0.iter().map(|lookup| {
            let kind = if lookup.increment.is_some() {
                "a histogram that each cell counts"
            } else {
                "a table that each cell indexes"
            };
            format!(
                "{} is {kind}, in {}",
                lookup.subject,
                counted(lookup.entries() * lookup.planes(self.threads), "line")
            )
        }));
        for sheet in self.resident.iter().flat_map(|resident| &resident.sheets) {
            let moves = if sheet.written.is_some() {
                "comes in and goes out"
            } else {
                "comes in"
            };
            let when = if sheet.slope == 0 {
                "once"
            } else {
                "as many rows at a time as fit"
            };
            lines.push(format!(
                "{} is resident in local memory: it {moves} {when}",
                sheet.subject
            ));
        }
        match self.guard.polys().len() as i64 {
            0 => {}
            tests => lines.push(format!(
                "{} of sizes and addresses choose between this and the original loop",
                counted(tests, "run-time test")
            )),
        }
        lines
    }

    fn describe_loop(&self, nest: &Nest, id: Loop, role: Role) -> String {
        let layout = &self.layout;
        let mut text = match role {
            Role::Row if layout.jam > 1 => format!(
                "is shared in tiles of up to {} rows, {} at a time",
                layout.tile, layout.jam
            ),
            Role::Row => format!(
                "is shared in tiles of up to {}",
                counted(layout.tile, "iteration")
            ),
            Role::Folded => {
                "has rows that lie end to end, and is joined with its inner loop".into()
            }
            Role::Lane if id == nest.root => format!(
                "spans the cells, {} iterations a block, in tiles of up to {}",
                layout.width,
                counted(layout.tile, "block")
            ),
            Role::Lane => format!(
                "moves outside the others and spans the cells, {} iterations a block",
                layout.width
            ),
            Role::Strip => format!(
                "spans the cells where it stands, {} iterations a block",
                layout.width
            ),
            Role::Sweep
                if self
                    .resident
                    .as_ref()
                    .is_some_and(|resident| resident.shared.contains(&id)) =>
            {
                "spans the cells, and its blocks are divided among the threads".into()
            }
            Role::Sweep => format!(
                "spans the cells where it stands, {} iterations a block",
                layout.width
            ),
            Role::Shared => "is divided among the threads".into(),
            Role::Skewed => format!(
                "is skewed into a wavefront, whose rows come and go {} at a time",
                layout.chunks[&id]
            ),
            Role::Serial => match layout.chunks.get(&id) {
                Some(chunk) => format!("runs in order, in chunks of {chunk}"),
                None => "runs in order".into(),
            },
        };
        if role == Role::Lane && self.schedule.ragged.is_some() {
            text += ", as if every row were the longest";
        }
        let reductions = self
            .schedule
            .reductions
            .get(&id)
            .map_or(&[][..], Vec::as_slice);
        let positions = reductions
            .iter()
            .filter(|reduction| matches!(reduction.rule, Rule::Choice(_)))
            .count();
        for (count, noun) in [
            (reductions.len() - positions, "reduction"),
            (positions, "position"),
        ]
        .into_iter()
        .filter(|each| each.0 > 0)
        {
            text += &format!("; {}", counted(count as i64, noun));
        }
        format!("the loop at line {} {text}", nest.location(id).line)
    }

    fn describe_stream(&self, nest: &Nest, stream: &Stream) -> String {
        let lines = |wanted: &dyn Fn(&super::Column) -> bool| -> i64 {
            stream
                .columns
                .iter()
                .filter(|column| wanted(column))
                .map(
                    |column| match stream.level.filter(|_| self.layout.ring.is_some()) {
                        Some(id) => self.layout.chunks[&id],
                        None => stream.pitches(column).1,
                    },
                )
                .sum()
        };
        let moved = [
            (lines(&|column| column.source == Source::Transfer), "in"),
            (lines(&|column| !column.writes.is_empty()), "out"),
        ];
        let moved: Vec<String> = moved
            .iter()
            .filter(|each| each.0 > 0)
            .map(|(count, way)| format!("{} {way}", counted(*count, "line")))
            .collect();
        let when = stream.level.map_or("tile".into(), |id| {
            format!("chunk of the loop at line {}", nest.location(id).line)
        });
        let stride = self
            .layout
            .cell_stride(stream)
            .constant()
            .map_or("a run-time number of".into(), |stride| {
                stride.abs().to_string()
            });
        let mut text = format!(
            "{}: {} for each {when}, cells {stride} bytes apart",
            stream.subject(nest),
            moved.join(" and ")
        );
        let writes = || stream.columns.iter().flat_map(|column| &column.writes);
        let notes = [
            (
                stream
                    .columns
                    .iter()
                    .any(|column| matches!(column.source, Source::Shift(_))),
                "neighbours come from the shift network",
            ),
            (
                !stream.groups.is_empty(),
                "the shift network sorts the fields of its records",
            ),
            (stream.is_reversed(), "the shift network reverses each line"),
            (
                writes().any(|write| write.marked),
                "the controller copies the elements that were written; reading every element would let whole lines go back",
            ),
            (
                writes().any(|write| write.phases.contains(&None)),
                "the controller copies single bytes",
            ),
        ];
        notes
            .iter()
            .filter(|note| note.0)
            .for_each(|note| text += &format!("; {}", note.1));
        text
    }
}
