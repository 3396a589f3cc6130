//! Cuts a stream's elements into the 16-bit columns that cells hold, and decides which bytes of
//! them may be written back.
//!
//! A transfer writes whole cells. A byte may go back to memory only if the nest always writes it or
//! always reads it; any other store leaves a *mark*, and the controller copies the marked bytes.

use connex_ir::{Block, Loop};
use rustc_hash::{FxHashMap, FxHashSet};

use super::stream::{Member, Stream};
use crate::algebra::Poly;
use crate::nest::{Nest, Reference, Test};
use crate::obstacle::{Obstacle, Result};

#[derive(Clone, Debug)]
pub struct Column {
    /// Bytes from the stream's origin.
    pub offset: Poly,
    /// The least and greatest step along each axis.
    pub halo: Vec<(i64, i64)>,
    pub source: Source,
    pub writes: Vec<Write>,
    /// Its first line in the worker's space. If it has marks, they follow its own lines.
    pub line: i64,
    /// Its place in its group, if the stream is interleaved.
    pub rank: i64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    /// Nothing reads what was there before.
    Blank,
    Transfer,
    /// Only the halo before the first position is read before it is written.
    Margin,
    /// Each cell's value is the cell's before it in this other column, so the shift network brings it.
    Shift(usize),
}

/// The cells at one place in a column's halo go back to memory.
#[derive(Clone, Debug)]
pub struct Write {
    pub steps: Vec<i64>,
    /// The phase that each byte belongs to, low byte first; `None` for a byte that must be left alone.
    pub phases: [Option<i64>; 2],
    pub parts: Vec<Part>,
    pub marked: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Part {
    Low,
    High,
    Whole,
}

/// Where a byte or halfword of an element is.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Piece {
    pub stream: usize,
    pub column: usize,
    pub steps: Vec<i64>,
    pub part: Part,
}

/// The pieces of each reference in each phase, low ones first. With two phases a cell does two
/// neighbouring iterations, which makes an odd stride even.
pub type Pieces = FxHashMap<(usize, i64), Vec<Piece>>;

impl Column {
    pub fn is_marked(&self) -> bool {
        self.writes.iter().any(|write| write.marked)
    }
}

impl Write {
    /// Its steps, as the least and greatest along each axis.
    pub fn box_steps(&self) -> Vec<(i64, i64)> {
        self.steps.iter().map(|&step| (step, step)).collect()
    }

    /// Whether whole cells go back.
    pub fn is_plain(&self) -> bool {
        !self.marked && !self.phases.contains(&None)
    }
}

impl Part {
    pub fn bytes(self) -> std::ops::Range<usize> {
        match self {
            Part::Low => 0..1,
            Part::High => 1..2,
            Part::Whole => 0..2,
        }
    }
}

pub fn cut(
    nest: &Nest,
    number: usize,
    stream: &mut Stream,
    phases: i64,
    pieces: &mut Pieces,
) -> Result<()> {
    let mut wanted = Vec::new();
    for (member, phase) in stream
        .members
        .iter()
        .flat_map(|member| (0..phases).map(move |phase| (member, phase)))
    {
        let bytes = nest.references[member.reference].bytes();
        let offsets = (0..bytes)
            .step_by(2)
            .map(|within| stream.lane_stride() * phase + member.offset + within);
        wanted.extend(offsets.map(|offset| (bytes == 1, offset, member.clone(), phase)));
    }
    wanted.sort_by_key(|(byte, offset, ..)| (*byte, offset.offset()));
    let mut users: std::collections::BTreeMap<Piece, Vec<(&Reference, i64)>> = Default::default();
    for (byte, offset, member, phase) in wanted {
        let within = |column: &Column| {
            (offset.clone() - &column.offset)
                .constant()
                .filter(|&at| at == 0 || at == 1 && byte)
        };
        let found = stream
            .columns
            .iter()
            .enumerate()
            .find_map(|(place, column)| Some((place, within(column)?)));
        let (column, at) = found.unwrap_or_else(|| {
            let halo = member.steps.iter().map(|&step| (step, step)).collect();
            stream.columns.push(Column {
                offset,
                halo,
                source: Source::Blank,
                writes: Vec::new(),
                line: 0,
                rank: 0,
            });
            (stream.columns.len() - 1, 0)
        });
        widen(
            &mut stream.columns[column].halo,
            member.steps.iter().map(|&step| (step, step)),
        );
        let part = if byte {
            [Part::Low, Part::High][at as usize]
        } else {
            Part::Whole
        };
        let piece = Piece {
            stream: number,
            column,
            steps: member.steps,
            part,
        };
        users
            .entry(piece.clone())
            .or_default()
            .push((&nest.references[member.reference], phase));
        pieces
            .entry((member.reference, phase))
            .or_default()
            .push(piece);
    }
    if stream.writes {
        check_writable(nest, stream, users.keys())?;
    }
    let stored = |piece: &Piece| users[piece].iter().any(|(reference, _)| reference.writes);
    for (piece, its_users) in &users {
        let same_cells =
            |other: &&Piece| (other.column, &other.steps) == (piece.column, &piece.steps);
        let goes_back = users.keys().filter(same_cells).any(stored);
        settle(nest, stream, piece, its_users, goes_back);
    }
    Ok(())
}

pub fn widen(halo: &mut [(i64, i64)], more: impl IntoIterator<Item = (i64, i64)>) {
    for (all, one) in halo.iter_mut().zip(more) {
        *all = (all.0.min(one.0), all.1.max(one.1));
    }
}

fn check_writable<'a>(
    nest: &Nest,
    stream: &Stream,
    pieces: impl Iterator<Item = &'a Piece> + Clone,
) -> Result<()> {
    let clash = |one: &Piece, other: &Piece| {
        let distance = (stream.columns[one.column].offset.clone()
            - &stream.columns[other.column].offset)
            .constant();
        let wholes = [one, other]
            .iter()
            .filter(|piece| piece.part == Part::Whole)
            .count();
        distance == Some(0) && wholes == 1 || distance == Some(1) && wholes == 2
    };
    let reason = if stream.is_reversed() {
        "is written in the opposite direction to another array"
    } else if pieces
        .clone()
        .any(|one| pieces.clone().any(|other| clash(one, other)))
    {
        "is written and read in pieces of different sizes"
    } else {
        return Ok(());
    };
    Err(Obstacle::new(format!("{} {reason}", stream.subject(nest)))
        .at(nest.references[stream.members[0].reference].location))
}

/// Decides whether a piece's column must be fetched and, if its cells go back, whether the piece may.
fn settle(
    nest: &Nest,
    stream: &mut Stream,
    piece: &Piece,
    users: &[(&Reference, i64)],
    goes_back: bool,
) {
    let scope = stream.scope.unwrap_or(nest.root);
    let column = &mut stream.columns[piece.column];
    if !goes_back {
        column.source = Source::Transfer;
        return;
    }
    let (stores, loads): (Vec<&Reference>, Vec<&Reference>) = users
        .iter()
        .map(|user| user.0)
        .partition(|user| user.writes);
    let (unwritten, sometimes_unwritten) = before(nest, scope, &stores);
    let (_, sometimes_untouched) = before(nest, scope, &[&stores[..], &loads].concat());
    let position = |reference: &Reference| {
        nest.function[reference.block]
            .insts
            .iter()
            .position(|&inst| inst == reference.inst)
    };
    let sees_old = |load: &&Reference| {
        unwritten.contains(&load.block)
            && !stores
                .iter()
                .any(|store| store.block == load.block && position(store) < position(load))
    };
    if loads.iter().any(sees_old) {
        column.source = Source::Transfer;
    }
    let place = column
        .writes
        .iter()
        .position(|write| write.steps == piece.steps)
        .unwrap_or_else(|| {
            column.writes.push(Write {
                steps: piece.steps.clone(),
                phases: [None; 2],
                parts: Vec::new(),
                marked: false,
            });
            column.writes.len() - 1
        });
    let write = &mut column.writes[place];
    write.parts.push(piece.part);
    if !stores.is_empty() || !sometimes_untouched {
        write.phases[piece.part.bytes()].fill(Some(users[0].1));
        write.marked |= sometimes_unwritten && sometimes_untouched;
    }
}

/// The blocks that an iteration of `scope` can come to before any of these accesses, and whether it can end without one.
pub fn before(nest: &Nest, scope: Loop, accesses: &[&Reference]) -> (FxHashSet<Block>, bool) {
    let repeats = |id: &Loop| {
        let count = nest.counts[*id].as_ref().filter(|_| *id != scope);
        count.is_some_and(|count| {
            count.sure && count.test == Test::Top && !count.trips.has_counters()
        })
    };
    let (mut seen, mut pending, mut ends) = (FxHashSet::default(), vec![nest.header(scope)], false);
    while let Some(block) = pending.pop() {
        if !nest.contains(scope, block)
            || !seen.insert(block)
            || accesses.iter().any(|access| access.block == block)
        {
            continue;
        }
        ends |= block == nest.latch(scope);
        let successors = nest.function[block]
            .terminator
            .edges()
            .iter()
            .map(|edge| edge.to);
        match nest.flow.loops.of(block).filter(repeats) {
            Some(id) if block == nest.latch(id) => pending.extend(nest.exits(id).map(|(_, to)| to)),
            Some(id) => pending.extend(successors.filter(|&to| nest.contains(id, to))),
            None => pending.extend(successors),
        }
    }
    (seen, ends)
}

/// Takes columns from their neighbours through the shift network, up to `reach` in a row.
pub fn shift_neighbours(nest: &Nest, stream: &mut Stream, phases: i64, reach: usize) {
    let is_sure = stream
        .members
        .iter()
        .all(|member| nest.is_sure(nest.references[member.reference].block));
    let Some(pitch) = stream
        .lane_stride()
        .constant()
        .filter(|&stride| stride > 0 && is_sure && !stream.writes)
    else {
        return;
    };
    let mut order: Vec<usize> = (0..stream.columns.len()).collect();
    order.sort_by_key(|&place| stream.columns[place].offset.offset());
    let mut behind = vec![0; order.len()];
    for place in order {
        let next = stream.columns[place].offset.clone() + pitch * phases;
        if let Some(neighbour) = stream
            .columns
            .iter()
            .position(|column| column.offset == next)
            .filter(|_| behind[place] < reach)
        {
            behind[neighbour] = behind[place] + 1;
            stream.columns[place].source = Source::Shift(neighbour);
            let halo = stream.columns[place].halo.clone();
            widen(&mut stream.columns[neighbour].halo, halo);
        }
    }
}

/// Arranges a stream for a wavefront, in which a cell sees the new values of the cells before it
/// and the old values of those after it.
pub fn skew(nest: &Nest, stream: &mut Stream, phases: i64) -> Result<()> {
    let refusal = Obstacle::new(format!(
        "{} has dependences that no wavefront keeps",
        stream.subject(nest)
    ));
    let axis = stream
        .axes
        .iter()
        .position(|axis| axis.loops == [nest.root]);
    let (Some(axis), Some(pitch)) = (axis, stream.lane_stride().constant()) else {
        return Err(refusal);
    };
    let (low, high) = stream.record(nest);
    let is_ordered = |member: &Member| {
        member.steps[axis] * member.offset >= 0 && member.offset >= -pitch * phases
    };
    let strays = stream.written().any(|(_, write)| write.steps[axis] != 0);
    let plain = stream
        .columns
        .iter()
        .flat_map(|column| &column.writes)
        .all(|write| !write.marked && write.parts == [Part::Whole]);
    if strays || high - low > pitch && !(plain && stream.members.iter().all(is_ordered)) {
        return Err(refusal);
    }
    let stores: Vec<&Reference> = stream
        .members
        .iter()
        .map(|member| &nest.references[member.reference])
        .filter(|it| it.writes)
        .collect();
    let is_new = |member: &Member| {
        nest.references[member.reference].writes || member.steps[axis] < 0 || member.offset < 0
    };
    let all_new = plain && stream.members.iter().all(is_new) && !before(nest, nest.root, &stores).1;
    for place in 0..stream.columns.len() {
        let next = stream.columns[place].offset.clone() + pitch * phases;
        let neighbour = stream
            .columns
            .iter()
            .position(|column| column.offset == next && !column.writes.is_empty());
        if let Some(neighbour) = neighbour {
            stream.columns[place].source = Source::Shift(neighbour);
            let halo = stream.columns[place].halo.clone();
            widen(&mut stream.columns[neighbour].halo, halo);
        }
    }
    let mut halo = vec![(0, 0); stream.axes.len()];
    stream
        .written()
        .for_each(|(column, _)| widen(&mut halo, column.halo.clone()));
    for column in stream
        .columns
        .iter_mut()
        .filter(|column| !column.writes.is_empty())
    {
        column.halo = halo.clone();
        column.source = match column.halo[axis].0 {
            _ if !all_new => Source::Transfer,
            0 => Source::Blank,
            _ => Source::Margin,
        };
    }
    Ok(())
}
