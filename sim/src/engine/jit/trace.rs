//! What a region for running ahead writes to its thread's trace.

use std::mem::offset_of;

use connex_isa::BinaryOp;
use cranelift_codegen::ir::types::{I8, I64};
use cranelift_codegen::ir::{InstBuilder, Value};

use super::COUNT_MASK;
use super::operators::Operand;
use super::region::Node;
use super::translate::{OWN, Translator};
use crate::ahead::{Detail, Trace};
use crate::engine::code::Timing;
use crate::observe::profiler::RowId;
use crate::state::thread::Thread;

/// An instruction's entry in the trace.
#[derive(Clone, Copy)]
pub(super) struct Traced {
    /// Counted from the last join.
    position: usize,
    row: RowId,
    code: Operand,
    detail: Option<[Operand; 3]>,
}

impl Translator<'_, '_> {
    /// Notes the entry of the computed jump that was counted last. Its `refill` is `cycles` if it
    /// `is_far`.
    pub fn trace_refill(&mut self, node: &Node, is_far: Operand, cycles: u32, refill: Operand) {
        let position = self.path.cost.passed.len() - 1;
        let [near, far] =
            [0, cycles].map(|refill| Trace::code(Timing::Fixed, [node.latency, refill, 0]));
        let code = self.select(
            is_far,
            Operand::Constant(far.0.into()),
            Operand::Constant(near.0.into()),
        );
        let detail = far.1.then_some([
            Operand::Constant(node.latency),
            refill,
            Operand::Constant(0),
        ]);
        self.path.traced.push(Traced {
            position,
            row: node.row,
            code,
            detail,
        });
    }

    /// Notes the trace's entry for the instruction that is counted next.
    pub fn trace(&mut self, node: &Node, refill: u32, shift: Option<Operand>) {
        if !self.target.ahead {
            return;
        }
        let timing = match node.timing {
            Timing::Waits(connex_isa::Event::Transfers) => Timing::Fixed,
            timing => timing,
        };
        let [(short, _), (long, detailed)] =
            [0, u32::MAX].map(|shift| Trace::code(timing, [node.latency, refill, shift]));
        let [short, long, latency, refill] =
            [short.into(), long.into(), node.latency, refill].map(Operand::Constant);
        let code = shift.map_or(short, |shift| {
            let is_long = self.binary(BinaryOp::GtU, shift, latency);
            self.select(is_long, long, short)
        });
        let detail = detailed.then_some([latency, refill, shift.unwrap_or(Operand::Constant(0))]);
        let position = self.path.cost.passed.len();
        self.path.traced.push(Traced {
            position,
            row: node.row,
            code,
            detail,
        });
    }

    pub fn write_trace(&mut self) {
        let traced = std::mem::take(&mut self.path.traced);
        let Some(first) = traced.first().map(|first| first.position) else {
            return;
        };
        let trace = self.load_field(I64, offset_of!(Thread, reach.trace));
        let start = self
            .builder
            .ins()
            .band_imm_u(self.path.cost.fuel, COUNT_MASK as i64);
        let mut entries = |size: usize| {
            let offset = if size == 1 {
                start
            } else {
                self.builder.ins().imul_imm_u(start, size as i64)
            };
            self.builder.ins().iadd(trace, offset)
        };
        let [codes, details, rows] = [1, size_of::<Detail>(), size_of::<RowId>()].map(&mut entries);
        self.write_codes(codes, first, &traced);
        for entry in traced {
            let detail = offset_of!(Trace, details) + entry.position * size_of::<Detail>();
            for (offset, word) in (detail..)
                .step_by(4)
                .zip(entry.detail.into_iter().flatten())
            {
                self.write_word(word, details, offset);
            }
            if self.target.profiled {
                let row = offset_of!(Trace, rows) + entry.position * size_of::<RowId>();
                self.write_word(Operand::Constant(entry.row.0), rows, row);
            }
        }
    }

    fn write_word(&mut self, word: Operand, base: Value, offset: usize) {
        let word = word.value(self.builder);
        self.builder.ins().store(OWN, word, base, offset as i32);
    }

    /// Known codes go eight at a time. Whatever lands past the last is overwritten by what follows.
    fn write_codes(&mut self, base: Value, first: usize, traced: &[Traced]) {
        let offset = |position: usize| (offset_of!(Trace, codes) + position) as i32;
        let count = traced[traced.len() - 1].position + 1 - first;
        let mut known = vec![0; count.next_multiple_of(8)];
        for entry in traced {
            if let Operand::Constant(code) = entry.code {
                known[entry.position - first] = code as u8;
            }
        }
        for (position, word) in (first..).step_by(8).zip(known.as_chunks().0) {
            let word = self.builder.ins().iconst(I64, i64::from_le_bytes(*word));
            self.builder.ins().store(OWN, word, base, offset(position));
        }
        for entry in traced {
            if let Operand::Value(code) = entry.code {
                let code = self.builder.ins().ireduce(I8, code);
                self.builder
                    .ins()
                    .store(OWN, code, base, offset(entry.position));
            }
        }
    }
}
