//! Cuts a stream's elements into the 16-bit columns that cells hold, and decides which bytes of
//! them may be written back.
//!
//! A transfer writes whole cells. A byte may go back to memory only if the nest always writes it or
//! always reads it; any other store leaves a *mark*, and the controller copies the marked bytes.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::stream::{Member, Stream};
use crate::algebra::Poly;
use crate::nest::{Nest, Reference};
use crate::obstacle::{Obstacle, Result};
use crate::plan::dependence::before;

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

/// Makes the columns of stream `number`, and notes the pieces of its members.
pub fn cut(
    nest: &Nest,
    number: usize,
    stream: &mut Stream,
    phases: i64,
    pieces: &mut Pieces,
) -> Result<()> {
    let mut wanted = Vec::new();
    for member in &stream.members {
        let bytes = nest.references[member.reference].bytes();
        for phase in 0..phases {
            let first = stream.lane_stride() * phase + member.offset;
            let offsets = (0..bytes).step_by(2).map(|within| first.clone() + within);
            wanted.extend(offsets.map(|offset| (bytes == 1, offset, member.clone(), phase)));
        }
    }
    // Halfwords go first, so that bytes find the columns that those make.
    wanted.sort_by_key(|(is_byte, offset, ..)| (*is_byte, offset.offset()));
    let mut users: BTreeMap<Piece, Vec<(&Reference, i64)>> = BTreeMap::new();
    for (is_byte, offset, member, phase) in wanted {
        let Member {
            reference, steps, ..
        } = member;
        let (column, part) = column_for(stream, offset, is_byte, &steps);
        let piece = Piece {
            stream: number,
            column,
            steps,
            part,
        };
        let user = (&nest.references[reference], phase);
        users.entry(piece.clone()).or_default().push(user);
        pieces.entry((reference, phase)).or_default().push(piece);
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

/// Finds or adds the column that holds a byte or halfword, and widens its halo to these steps.
fn column_for(stream: &mut Stream, offset: Poly, is_byte: bool, steps: &[i64]) -> (usize, Part) {
    let first = if is_byte { Part::Low } else { Part::Whole };
    let holds =
        |(place, column): (usize, &Column)| match (offset.clone() - &column.offset).constant()? {
            0 => Some((place, first)),
            1 if is_byte => Some((place, Part::High)),
            _ => None,
        };
    let halo = steps.iter().map(|&step| (step, step));
    if let Some((place, part)) = stream.columns.iter().enumerate().find_map(holds) {
        widen(&mut stream.columns[place].halo, halo);
        return (place, part);
    }
    stream.columns.push(Column {
        offset,
        halo: halo.collect(),
        source: Source::Blank,
        writes: Vec::new(),
        line: 0,
        rank: 0,
    });
    (stream.columns.len() - 1, first)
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

    let sees_old = |load: &&Reference| {
        unwritten.contains(&load.block)
            && !stores.iter().any(|store| {
                store.block == load.block && store.position(nest) < load.position(nest)
            })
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
