//! A region's array steps. They are put off until their segment ends or a scalar needs their
//! result, and then run together: fused where the host allows, and otherwise kernel by kernel.

use std::mem::offset_of;

use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{AbiParam, InstBuilder, Signature, Value};
use cranelift_codegen::isa::CallConv;
use cranelift_module::Module;

use super::operators::Operand;
use super::translate::Translator;
use crate::engine::code::op_for;
use crate::engine::fuse::{self, Argument};
use crate::engine::step::{Action, Kernel, Step, Word};
use crate::state::thread::{Home, MOST_ARGUMENTS, Thread};

/// How many later steps are searched for results that nothing will see.
const LOOKAHEAD: usize = 48;

impl Translator<'_, '_> {
    /// Whether the rest of a step's instruction depends on its outcome on the array.
    pub fn needs_array(&self, step: &Step) -> bool {
        let is_scratch = |slot| self.target.layout.scratch_slots.contains(&slot);
        matches!(step.action, Action::Array(Kernel::CheckColumns(_)))
            || step.reduces_to().is_some_and(is_scratch)
    }

    /// Whether a step names a slot that the array has yet to write.
    pub fn awaits_array(&self, step: &Step) -> bool {
        let mut homes = step.reads().chain(step.to);
        homes.any(|home| matches!(home, Home::Slot(slot) if self.path.awaited.contains(&slot)))
    }

    /// Translates the first of `steps`, which are the rest of an instruction's.
    pub fn array(&mut self, number: usize, steps: &[Step]) {
        let (step, word) = (steps[0], self.word(steps[0].word));
        if let Action::Array(Kernel::CheckColumns(_)) = step.action {
            self.run_array(steps);
            let flow = self.call_kernel(step, word);
            return self.bail_if(flow, true);
        } else if self.needs_array(&step) {
            let result = self.target.layout.scratch_slots.start;
            let to = Some(Home::Slot(result));
            self.path.array.push((Step { to, ..step }, word));
            self.catch_up(number, &steps[1..]);
            let reduced = self.load_slot(result);
            return self.give(&step, Operand::Value(reduced));
        } else if let Some(slot) = step.reduces_to() {
            self.path.slots.remove(&slot);
            self.path.changed.retain(|&changed| changed != slot);
            self.path.awaited.push(slot);
        }
        self.path.array.push((step, word));
    }

    /// Runs the steps that have been put off, in the middle of a node whose `rest` is yet to come.
    pub fn catch_up(&mut self, number: usize, rest: &[Step]) {
        let is_sure = |steps: &[Step]| !steps.iter().any(|step| step.action.may_bail());
        let later = self.region.straight_from(number).skip(1);
        let unchecked = later.take_while(|node| is_sure(rest) && is_sure(&node.steps));
        let sure = unchecked.flat_map(|node| &node.steps).take(LOOKAHEAD);
        self.run_array(&rest.iter().chain(sure).copied().collect::<Vec<_>>());
    }

    /// Runs the steps that have been put off. What those `after` overwrite need not be stored.
    pub fn run_array(&mut self, after: &[Step]) {
        if self.path.array.is_empty() {
            return;
        }
        self.write_back();
        self.path.awaited.clear();
        let (mut steps, words): (Vec<Step>, Vec<Operand>) =
            std::mem::take(&mut self.path.array).into_iter().unzip();
        steps.extend(after);
        let mut start = 0;
        while start < words.len() {
            let fusible = steps[start..words.len()]
                .iter()
                .take(MOST_ARGUMENTS)
                .take_while(|step| fuse::accepts(step, self.target.simd));
            let end = start + fusible.count();
            if end > start
                && self
                    .call_fused(&steps[start..], &words[start..end])
                    .is_some()
            {
                start = end;
            } else {
                self.call_kernel(steps[start], words[start]);
                start += 1;
            }
        }
        // Reloading a slot costs less than keeping it across a call.
        let scratch = &self.target.layout.scratch_slots;
        self.path
            .slots
            .retain(|slot, known| scratch.contains(slot) || matches!(known, Operand::Constant(_)));
    }

    /// Runs as many of `steps` as there are `words`.
    fn call_fused(&mut self, steps: &[Step], words: &[Operand]) -> Option<()> {
        let mut passed = Vec::new();
        let argument = |word: &Operand| match *word {
            Operand::Constant(word) => Argument::Constant(word),
            _ => Argument::Passed(passed.iter().position(|each| each == word).unwrap_or_else(
                || {
                    passed.push(*word);
                    passed.len() - 1
                },
            )),
        };
        let arguments: Vec<Argument> = words.iter().map(argument).collect();
        let code = fuse::compile(steps, &arguments, &self.target.layout);
        let mut signature = Signature::new(CallConv::SystemV);
        signature.params.push(AbiParam::new(I64));
        let routine = self.module.declare_anonymous_function(&signature).ok()?;
        self.module
            .define_function_bytes(routine, fuse::ALIGNMENT as u64, &code, &[])
            .ok()?;
        for (position, word) in passed.into_iter().enumerate() {
            let word = word.value(self.builder);
            self.store_field(word, offset_of!(Thread, arguments) + 4 * position);
        }
        let routine = self.module.declare_func_in_func(routine, self.builder.func);
        // Separate allocations of code may lie further apart than a direct call reaches.
        self.builder.func.dfg.ext_funcs[routine].colocated = false;
        self.builder.ins().call(routine, &[self.thread]);
        Some(())
    }

    /// Gives the kernel's flow, which is zero unless it bails.
    fn call_kernel(&mut self, step: Step, word: Operand) -> Value {
        let word = match word {
            Operand::Constant(word) => Word::constant(word),
            _ => {
                // Compiled code keeps scratch values in host registers, so the slots are free.
                self.store_slot(self.target.layout.scratch_slots.start, word);
                Word::slot(self.target.layout.scratch_slots.start)
            }
        };
        let op = self
            .compiled
            .ops
            .push_mut(Box::new(op_for(&Step { word, ..step }, self.target.simd)));
        let (handler, op) = (op.handler as usize, (&raw const **op).expose_provenance());
        let arguments = [op, 0].map(|word| self.builder.ins().iconst(I64, word as i64));
        self.call_host(handler, arguments)
    }
}
