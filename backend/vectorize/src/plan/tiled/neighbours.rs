//! Takes a column from the one beside it through the shift network, which spares it a transfer.

use super::column::widen;
use super::stream::Member;
use super::{Part, Source, Stream};
use crate::nest::{Nest, Reference};
use crate::obstacle::{Obstacle, Result};
use crate::plan::dependence::before;

fn shift_from(stream: &mut Stream, column: usize, neighbour: usize) {
    stream.columns[column].source = Source::Shift(neighbour);
    let halo = stream.columns[column].halo.clone();
    widen(&mut stream.columns[neighbour].halo, halo);
}

/// For a stream that is only read, up to `reach` columns in a row.
pub fn shift(nest: &Nest, stream: &mut Stream, phases: i64, reach: usize) {
    let is_sure = |member: &Member| nest.is_sure(nest.references[member.reference].block);
    let rises = stream.lane_stride().constant() > Some(0);
    if !rises || stream.writes || !stream.members.iter().all(is_sure) {
        return;
    }
    let mut order: Vec<usize> = (0..stream.columns.len()).collect();
    order.sort_by_key(|&place| stream.columns[place].offset.offset());
    let mut behind = vec![0; order.len()];
    for place in order {
        if let Some(neighbour) = stream.neighbour(place, phases)
            && behind[place] < reach
        {
            behind[neighbour] = behind[place] + 1;
            shift_from(stream, place, neighbour);
        }
    }
}

/// Arranges a stream that a wavefront writes. A cell sees the new values of the cells before it, and the
/// old values of those after it.
pub fn skew(nest: &Nest, stream: &mut Stream, phases: i64) -> Result<()> {
    let refusal = Obstacle::new(format!(
        "{} has dependences that no wavefront keeps",
        stream.subject(nest)
    ));
    let (Some(axis), Some(pitch)) = (stream.axis_of(nest.root), stream.lane_stride().constant())
    else {
        return Err(refusal);
    };
    let (low, high) = stream.record(nest);
    let is_ordered = |member: &Member| {
        member.steps[axis] * member.offset >= 0 && member.offset >= -pitch * phases
    };
    let strays = stream.written().any(|(_, write)| write.steps[axis] != 0);
    let plain = stream
        .written()
        .all(|(_, write)| !write.marked && write.parts == [Part::Whole]);
    if strays || high - low > pitch && !(plain && stream.members.iter().all(is_ordered)) {
        return Err(refusal);
    }
    let references = stream
        .members
        .iter()
        .map(|member| &nest.references[member.reference]);
    let stores: Vec<&Reference> = references.filter(|it| it.writes).collect();
    let is_new = |member: &Member| {
        nest.references[member.reference].writes || member.steps[axis] < 0 || member.offset < 0
    };
    let all_new = plain && stream.members.iter().all(is_new) && !before(nest, nest.root, &stores).1;
    for place in 0..stream.columns.len() {
        if let Some(neighbour) = stream.neighbour(place, phases)
            && !stream.columns[neighbour].writes.is_empty()
        {
            shift_from(stream, place, neighbour);
        }
    }
    let mut halo = vec![(0, 0); stream.axes.len()];
    for (column, _) in stream.written() {
        widen(&mut halo, column.halo.clone());
    }
    for column in stream.columns.iter_mut().filter(|it| !it.writes.is_empty()) {
        column.halo = halo.clone();
        column.source = match column.halo[axis].0 {
            _ if !all_new => Source::Transfer,
            0 => Source::Blank,
            _ => Source::Margin,
        };
    }
    Ok(())
}
