//! Tells the debugger where a function's variables are.

use connex_asm::{FunctionDebug, Marked, Storage, Whereabouts};
use connex_ir::{Linkage, Space};

use crate::Job;
use crate::emit::end_label;
use crate::finish::Stack;
use crate::frame::Frame;

pub fn describe(job: &Job, frame: &Frame, stack: &Stack, probes: Vec<Marked>) -> FunctionDebug {
    let (function, symbol) = (job.function, &job.module.symbols[job.function.symbol]);
    let in_slots = function.slots.iter().filter_map(|(slot, data)| {
        let place =
            Some(frame.slots[slot]).filter(|place| place.is_used && place.round_down.is_none())?;
        let storage = match data.space {
            Space::Main => Storage::Frame(place.offset - stack.bytes[0] as i32),
            Space::Local => Storage::Based(place.base, place.offset),
        };
        Some((data.variable?, Whereabouts::Always(storage)))
    });
    let mut variables: Vec<_> = in_slots.collect();
    variables.sort_by_key(|(variable, _)| *variable);
    FunctionDebug {
        name: symbol.name.split('.').next().unwrap_or_default().into(),
        external: symbol.linkage != Linkage::Internal,
        location: function.location,
        result: function.source_type,
        start: job.labels[function.symbol].clone(),
        end: end_label(job),
        probes,
        variables,
    }
}
