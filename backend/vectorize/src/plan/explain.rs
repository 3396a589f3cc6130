//! A plan in words, for `-fopt-info`.

use connex_ir::Loop;

use super::{Layout, Plan, Role, Sizes, Source, Stream};
use crate::algebra::Guard;
use crate::nest::{Nest, Reduction};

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
        let unknown = nest.loops().rfind(|&id| Sizes::is_unknown(nest, id));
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
            let kind = if lookup.is_histogram() {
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
                "the original loop runs unless sizes and addresses pass {}",
                counted(tests, "run-time test")
            )),
        }
        lines
    }

    fn describe_loop(&self, nest: &Nest, id: Loop, role: Role) -> String {
        let mut text = format!("the loop at line {} ", nest.location(id).line)
            + &self.describe_role(nest, id, role);
        if role == Role::Lane && self.schedule.ragged.is_some() {
            text += ", as if every row were the longest";
        }
        let reductions = self.schedule.reductions.get(&id).into_iter().flatten();
        let (positions, folds): (Vec<_>, Vec<_>) =
            reductions.partition(|it: &&Reduction| it.is_choice());
        for (count, noun) in [(folds.len(), "reduction"), (positions.len(), "position")] {
            if count > 0 {
                text += &format!("; {}", counted(count as i64, noun));
            }
        }
        text
    }

    fn describe_role(&self, nest: &Nest, id: Loop, role: Role) -> String {
        let Layout {
            jam,
            tile,
            width,
            ref chunks,
            ..
        } = self.layout;
        let block = format!("{width} iterations a block");
        match role {
            Role::Row if jam > 1 => {
                format!("is shared in tiles of up to {tile} rows, {jam} at a time")
            }
            Role::Row => format!("is shared in tiles of up to {}", counted(tile, "iteration")),
            Role::Folded => {
                "has rows that lie end to end, and is joined with its inner loop".into()
            }
            Role::Lane if id == nest.root => format!(
                "spans the cells, {block}, in tiles of up to {}",
                counted(tile, "block")
            ),
            Role::Lane => format!("moves outside the others and spans the cells, {block}"),
            Role::Sweep if self.resident.iter().any(|it| it.shared.contains(&id)) => {
                "spans the cells, and its blocks are divided among the threads".into()
            }
            Role::Strip | Role::Sweep => format!("spans the cells where it stands, {block}"),
            Role::Shared => "is divided among the threads".into(),
            Role::Skewed => format!(
                "is skewed into a wavefront, whose rows come and go {} at a time",
                chunks[&id]
            ),
            Role::Serial => match chunks.get(&id) {
                Some(chunk) => format!("runs in order, in chunks of {chunk}"),
                None => "runs in order".into(),
            },
        }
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
        let text = format!(
            "{}: {} for each {when}, cells {stride} bytes apart",
            stream.subject(nest),
            moved.join(" and ")
        );
        notes(stream).fold(text, |text, note| text + "; " + note)
    }
}

/// What a stream needs besides plain transfers.
fn notes(stream: &Stream) -> impl Iterator<Item = &'static str> {
    let shifts = stream
        .columns
        .iter()
        .any(|column| matches!(column.source, Source::Shift(_)));
    let is_marked = stream.written().any(|(_, write)| write.marked);
    let has_gaps = stream
        .written()
        .any(|(_, write)| write.phases.contains(&None));
    let notes = [
        (shifts, "neighbours come from the shift network"),
        (
            !stream.groups.is_empty(),
            "the shift network sorts the fields of its records",
        ),
        (stream.is_reversed(), "the shift network reverses each line"),
        (
            is_marked,
            "the controller copies the elements that were written; \
             reading every element would let whole lines go back",
        ),
        (has_gaps, "the controller copies single bytes"),
    ];
    notes
        .into_iter()
        .filter_map(|(holds, note)| holds.then_some(note))
}
