//! The vector operations that reach across cells or into local memory.

use super::{Datum, Memory, Trap};
use crate::{Direction, Fill, Reduction};

pub fn reduce(reduction: Reduction, cells: &[u16], mask: Option<&Datum>) -> i32 {
    let active = (0..cells.len()).filter(|&cell| is_active(mask, cell));
    let mut values = active.map(|cell| i32::from(cells[cell] as i16));
    match reduction {
        Reduction::Sum => values.fold(0, i32::wrapping_add),
        Reduction::Max => values.max().unwrap_or(i16::MIN.into()),
        Reduction::Or => values.fold(0, |all, value| all | value),
        Reduction::Any => values.any(|value| value != 0).into(),
    }
}

pub fn shift(direction: Direction, fill: Fill, cells: &[u16], count: u32) -> Datum {
    let length = cells.len() as i64;
    let step = match direction {
        Direction::Left => i64::from(count),
        Direction::Right => -i64::from(count),
    };
    let fetch = |from: i64| match fill {
        Fill::Zero if !(0..length).contains(&from) => 0,
        Fill::Zero | Fill::Repeat => cells[from.clamp(0, length - 1) as usize],
        Fill::Rotate => cells[from.rem_euclid(length) as usize],
    };
    Datum::Vector((step..step + length).map(fetch).collect())
}

pub fn load(memory: &mut Memory, address: &Datum) -> Result<Datum, Trap> {
    let cells = (0..memory.cells).map(|cell| Ok(memory.line(address.cell(cell) as u32)?[cell]));
    cells.collect::<Result<_, _>>().map(Datum::Vector)
}

pub fn store(
    memory: &mut Memory,
    address: &Datum,
    cells: &[u16],
    mask: Option<&Datum>,
) -> Result<(), Trap> {
    for cell in (0..memory.cells).filter(|&cell| is_active(mask, cell)) {
        memory.line(address.cell(cell) as u32)?[cell] = cells[cell];
    }
    Ok(())
}

fn is_active(mask: Option<&Datum>, cell: usize) -> bool {
    mask.is_none_or(|mask| mask.cell(cell) != 0)
}
