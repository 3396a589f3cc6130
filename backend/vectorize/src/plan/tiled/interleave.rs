//! Moves records as they lie in memory, and lets the shift network sort their fields into columns.
//!
//! A transfer that picks one field from each record pays for the whole record. With an *interleave*
//! of `k`, `k` lines take `k` fields of a block's records in turn, at a `k`th of the stride, and are
//! then transposed within each run of `k` cells. That leaves the records in another order, in which
//! cell `k·a + m` has record `m·cells/k + a`, so every stream of the plan must do the same.

use super::column::{Column, Part, Piece, Pieces, Source, Write, widen};
use super::stream::Stream;
use crate::nest::{Nest, Reference};
use crate::plan::dependence::before;

/// Gathers a stream's columns into groups of `k`, adding those that are missing, if that can be done.
pub fn group(
    nest: &Nest,
    number: usize,
    stream: &mut Stream,
    pieces: &Pieces,
    k: i64,
) -> Option<()> {
    let stride = stream
        .lane_stride()
        .constant()
        .filter(|&stride| stride > 0 && stride % (2 * k) == 0)?;
    let mut waiting: Vec<usize> = (0..stream.columns.len()).collect();
    waiting.sort_by_key(|&place| stream.columns[place].offset.offset());
    while let Some(&leader) = waiting.first() {
        let first = stream.columns[leader].clone();
        let member = |rank: i64| {
            let offset = first.offset.clone() + rank * stride / k;
            let found = waiting
                .iter()
                .position(|&place| stream.columns[place].offset == offset);
            let place = found.map_or(stream.columns.len(), |found| waiting.remove(found));
            if found.is_none() {
                stream.columns.push(Column {
                    offset,
                    writes: Vec::new(),
                    ..first.clone()
                });
            }
            stream.columns[place].rank = rank;
            place
        };
        let members: Vec<usize> = (0..k).map(member).collect();
        unite(nest, number, stream, pieces, &members)?;
        stream.groups.push(members);
    }
    Some(())
}

/// A group comes and goes as one, so a field that is only read goes back with those that are written.
fn unite(
    nest: &Nest,
    number: usize,
    stream: &mut Stream,
    pieces: &Pieces,
    members: &[usize],
) -> Option<()> {
    let columns = || members.iter().map(|&place| &stream.columns[place]);
    let mut halo = stream.columns[members[0]].halo.clone();
    columns().for_each(|column| widen(&mut halo, column.halo.clone()));
    let is_blank =
        columns().all(|column| column.source == Source::Blank && !column.writes.is_empty());
    let steps = columns()
        .flat_map(|column| &column.writes)
        .next()
        .map(|write| write.steps.clone());
    for &place in members {
        let column = &mut stream.columns[place];
        (column.halo, column.source) = (
            halo.clone(),
            if is_blank {
                Source::Blank
            } else {
                Source::Transfer
            },
        );
        let Some(steps) = steps.clone() else { continue };
        if let [write] = &column.writes[..] {
            (write.is_plain() && write.steps == steps).then_some(())?;
            continue;
        }
        let piece = Piece {
            stream: number,
            column: place,
            steps: steps.clone(),
            part: Part::Whole,
        };
        let users = pieces.iter().filter(|each| each.1.contains(&piece));
        let loads: Vec<&Reference> = users
            .map(|(&(reference, _), _)| &nest.references[reference])
            .collect();
        let is_sure = !before(nest, stream.scope.unwrap_or(nest.root), &loads).1;
        (column.writes.is_empty() && is_sure).then_some(())?;
        column.writes.push(Write {
            steps,
            phases: [Some(0); 2],
            parts: vec![Part::Whole],
            marked: false,
        });
    }
    Some(())
}
