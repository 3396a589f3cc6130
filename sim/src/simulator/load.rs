//! Putting a program in a machine's memory.

use std::ops::Range;

use connex_asm::Executable;
use connex_isa::{Machine, Process};

use crate::state::memory::{Guard, Memory};
use crate::state::overlap;
use crate::{Error, GuardKind};

/// The start-up code's table of guarded ranges: start, end and kind, until a kind of 0.
const GUARDS: &str = "__guards";
const MOST_GUARDS: u32 = 64;
/// The part of a process's stack that the heap cannot grow into.
const STACK_BYTES: u32 = 8 << 20;

/// Main memory with the program's segments in it.
pub(super) fn memory_with(program: &Executable, machine: &Machine) -> Result<Memory, Error> {
    let (start, bytes) = (machine.memory.base as usize, machine.memory.bytes as usize);
    let mut memory = Memory::new(start, start + bytes)
        .map_err(|error| Error(format!("cannot reserve the machine's memory: {error}")))?;
    for segment in program.segments.iter().filter(|segment| segment.size > 0) {
        let fits = memory
            .bytes(segment.address, segment.size as usize)
            .is_some();
        let target = memory.bytes_mut(segment.address, segment.bytes.len());
        let target = target.filter(|_| fits).ok_or_else(|| {
            Error(format!(
                "the program's {} bytes at {:#010x} lie outside the main memory of {}",
                segment.size,
                segment.address,
                machine.name()
            ))
        })?;
        target.copy_from_slice(&segment.bytes);
    }
    Ok(memory)
}

/// The ranges that the program's start-up code asks to have guarded.
pub(super) fn guards(program: &Executable, memory: &Memory) -> Vec<Guard> {
    let Some(table) = program.symbol(GUARDS) else {
        return Vec::new();
    };
    let guard = |row: u32| {
        let word = |column: u32| memory.word(table.address.wrapping_add(12 * row + 4 * column));
        let kind = match word(2)? {
            1 => GuardKind::Null,
            2 => GuardKind::Code,
            3 => GuardKind::StackOverflow,
            _ => return None,
        };
        let range = word(0)? as usize..word(1)? as usize;
        Some(Guard { range, kind })
    };
    (0..MOST_GUARDS).map_while(guard).collect()
}

/// Refuses a program that lies where its stacks would overflow, since its own data would fault.
pub(super) fn check_clear_of_stacks(program: &Executable, guards: &[Guard]) -> Result<(), Error> {
    let below_stacks = || {
        let all = guards.iter();
        all.filter(|guard| guard.kind == GuardKind::StackOverflow)
    };
    let room = below_stacks().map(|guard| guard.range.start).min();
    for segment in &program.segments {
        let range = segment.address as usize..segment.address as usize + segment.size as usize;
        if below_stacks().any(|guard| overlap(&guard.range, &range)) {
            return Err(Error(format!(
                "the program's code and static data reach {:.1} MiB, but the stacks leave them only {} MiB",
                range.end as f64 / f64::from(1 << 20),
                room.unwrap_or(0) >> 20
            )));
        }
    }
    Ok(())
}

/// The addresses that a process may have for its heap.
pub(super) fn heap(program: &Executable, process: Option<&Process>) -> Range<u32> {
    let ends = program
        .segments
        .iter()
        .map(|segment| segment.address.saturating_add(segment.size));
    let start = ends
        .max()
        .unwrap_or(0)
        .checked_next_multiple_of(4096)
        .unwrap_or(u32::MAX);
    start..process.map_or(start, |process| {
        process.stack_top.saturating_sub(2 * STACK_BYTES)
    })
}

/// The gap that keeps a process's stack from running into its heap.
pub(super) fn stack_guard(process: &Process) -> Guard {
    let below = |bytes| process.stack_top.saturating_sub(bytes) as usize;
    Guard {
        range: below(2 * STACK_BYTES)..below(STACK_BYTES),
        kind: GuardKind::StackOverflow,
    }
}

/// Lays out `argc`, `argv`, an empty environment and an empty auxiliary vector as Linux does, and
/// gives the stack pointer.
pub(super) fn process_stack(
    process: &Process,
    arguments: &[Vec<u8>],
    memory: &mut Memory,
) -> Result<u32, Error> {
    let text_bytes: usize = arguments.iter().map(|argument| argument.len() + 1).sum();
    let table_bytes = 4 * (arguments.len() + 5);
    let size = (table_bytes + text_bytes).next_multiple_of(16);
    let too_long = || Error("the program's arguments do not fit on its stack".into());
    let room =
        (size < STACK_BYTES as usize / 4).then(|| process.stack_top.checked_sub(size as u32));
    let stack = room.flatten().ok_or_else(too_long)?;
    let mut image = (arguments.len() as u32).to_le_bytes().to_vec();
    let mut text = Vec::<u8>::new();
    for argument in arguments {
        image.extend((stack + (table_bytes + text.len()) as u32).to_le_bytes());
        text.extend(argument.iter().chain(&[0]));
    }
    image.resize(table_bytes, 0);
    image.extend(text);
    memory
        .bytes_mut(stack, image.len())
        .ok_or_else(too_long)?
        .copy_from_slice(&image);
    Ok(stack)
}
