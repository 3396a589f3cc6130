//! A region's accesses to the two memories, and the checks of their permits.

use std::mem::offset_of;

use connex_isa::BinaryOp;
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{InstBuilder, Value};

use super::operators::Operand;
use super::region::Node;
use super::translate::{OWN, Translator};
use crate::ahead::Unit;
use crate::engine::scalar::{acquire_line, admit};
use crate::engine::step::{Action, Scalar, Step, Word};
use crate::fault::Access;
use crate::state::local::LINE_STEP;
use crate::state::memory::{GRANULE_BITS, TABLE_BYTES};
use crate::state::permit::Permits;
use crate::state::thread::{Home, Thread};

/// Accesses at a base plus offsets within a range, which are known to be permitted.
#[derive(Clone, Copy)]
pub(super) struct Verified {
    base: Operand,
    offsets: (i32, i32),
    bytes: u8,
    access: Access,
}

impl Translator<'_, '_> {
    /// Bails unless the unit that lies `number` after `first` allows the access. A thread that is
    /// ahead stamps it.
    fn check_permits(&mut self, first: Unit, number: Value, access: Access) {
        let (table, offset) = match first {
            Unit::Granule(_) => (self.main, -(TABLE_BYTES as i32)),
            Unit::Line(_) => (
                self.load_field(I64, offset_of!(Thread, reach.line_permits)),
                0,
            ),
        };
        let entry = self.element(table, number, size_of::<Permits>());
        let mut permits = self.builder.ins().uload16(I32, OWN, entry, offset);
        let mut wanted = Permits::of(access);
        if self.target.ahead {
            let own = offset_of!(Thread, reach.permits) as i32;
            let own = self.builder.ins().uload16(I32, OWN, self.thread, own);
            permits = self.builder.ins().band(permits, own);
        } else {
            wanted = wanted & Permits::PLAIN;
        }
        let allowed = self.builder.ins().band_imm_u(permits, i64::from(wanted.0));
        match first {
            Unit::Line(_) if self.target.ahead => self.acquire_unless(allowed, number, access),
            _ => self.bail_if(allowed, false),
        }
        if self.target.ahead {
            let row = size_of::<*mut u32>() * usize::from(access == Access::Store);
            let row = self.load_field(I64, offset_of!(Thread, reach.stamper.rows) + row);
            let burst = self.load_field(I32, offset_of!(Thread, reach.stamper.burst));
            let stamp = self.element(row, number, size_of::<u32>());
            let offset = size_of::<u32>() * first.place(self.lines() as usize);
            self.builder.ins().store(OWN, burst, stamp, offset as i32);
        }
    }

    /// Unless a line is `allowed`, gets the right to it or bails. Lines often change hands.
    fn acquire_unless(&mut self, allowed: Value, line: Value, access: Access) {
        let (acquire, next) = (self.builder.create_block(), self.builder.create_block());
        self.builder.ins().brif(allowed, next, &[], acquire, &[]);
        self.builder.set_cold_block(acquire);
        self.builder.switch_to_block(acquire);
        let stores = self.wide(Operand::Constant((access == Access::Store).into()));
        let function = (acquire_line as *const ()).expose_provenance();
        let (acquired, bail) = (self.call_host(function, [line, stores]), self.bail_block());
        self.builder.ins().brif(acquired, next, &[], bail, &[]);
        self.builder.switch_to_block(next);
    }

    /// The address of an element of an array.
    fn element(&mut self, array: Value, index: Value, size: usize) -> Value {
        let offset = self
            .builder
            .ins()
            .ishl_imm_u(index, i64::from(size.ilog2()));
        self.builder.ins().iadd(array, offset)
    }

    fn lines(&self) -> u32 {
        self.target.machine.array.map_or(0, |array| array.lines)
    }

    pub fn check_line(&mut self, address: Word, access: Access) {
        let address = self.word(address);
        let line = self.binary(
            BinaryOp::ShrU,
            address,
            Operand::Constant(LINE_STEP.ilog2()),
        );
        let exists = self
            .binary(BinaryOp::LtU, line, Operand::Constant(self.lines()))
            .condition(self.builder);
        self.bail_if(exists, false);
        let line = self.wide(line);
        self.check_permits(Unit::Line(0), line, access);
    }

    fn check_granule(&mut self, base: Operand, offset: i32, bytes: u8, access: Access) {
        let shift = bytes.trailing_zeros();
        let mut address = self.binary(BinaryOp::Add, base, Operand::Constant(offset as u32));
        if shift > 0 {
            address = self.binary(BinaryOp::RotateRight, address, Operand::Constant(shift));
        }
        let granule = self.binary(
            BinaryOp::ShrU,
            address,
            Operand::Constant(GRANULE_BITS - shift),
        );
        let granule = self.wide(granule);
        self.check_permits(Unit::Granule(0), granule, access);
    }

    fn meets_split(&self, node: &Node) -> bool {
        self.target.ahead && node.meets_split
    }

    /// Checks an access to main memory, and gives its host address.
    fn checked_address(&mut self, number: usize, word: Word, bytes: u8, access: Access) -> Value {
        let (base, offset) = (self.slot(word.slot), word.offset as i32);
        let covers = |verified: &Verified| {
            let (low, high) = verified.offsets;
            (verified.base, verified.bytes) == (base, bytes)
                && (verified.access == access || access == Access::Load)
                && (low..=high).contains(&offset)
                && (offset - low) % i32::from(bytes) == 0
        };
        let is_verified = self.path.verified.iter().any(covers);
        if !is_verified && self.meets_split(&self.region.nodes[number]) {
            let admit = match access {
                Access::Store => admit::<true> as *const (),
                _ => admit::<false> as *const (),
            };
            let address = self.word(word);
            let arguments = [address, Operand::Constant(bytes.into())].map(|word| self.wide(word));
            let admitted = self.call_host(admit.expose_provenance(), arguments);
            self.bail_if(admitted, false);
        } else if !is_verified {
            // The two ends of a run of nearby accesses lie in every granule that the run does.
            let (low, high) = self.nearby_offsets(number, word, bytes, access);
            self.check_granule(base, low, bytes, access);
            if high != low {
                self.check_granule(base, high, bytes, access);
            }
            self.path.verified.push(Verified {
                base,
                offsets: (low, high),
                bytes,
                access,
            });
        }
        let address = self.word(word);
        let address = self.wide(address);
        self.builder.ins().iadd(self.main, address)
    }

    /// The least and greatest offsets of like accesses from the same base that are sure to follow.
    fn nearby_offsets(&self, number: usize, word: Word, size: u8, access: Access) -> (i32, i32) {
        let first = word.offset as i32;
        let (mut low, mut high) = (first, first);
        for node in (self.region.straight_from(number)).take_while(|node| !self.meets_split(node)) {
            for step in &node.steps {
                let is_like = match step.action {
                    Action::Scalar(Scalar::Load { bytes, .. }) => {
                        (bytes, Access::Load) == (size, access)
                    }
                    Action::Scalar(Scalar::Store { bytes }) => {
                        (bytes, Access::Store) == (size, access)
                    }
                    _ => false,
                };
                let offset = step.word.offset as i32;
                let is_near = high.max(offset).abs_diff(low.min(offset)) < 1 << GRANULE_BITS;
                if is_like
                    && step.word.slot == word.slot
                    && is_near
                    && (offset - first) % i32::from(size) == 0
                {
                    (low, high) = (low.min(offset), high.max(offset));
                }
                if step.to == Some(Home::Slot(word.slot)) {
                    return (low, high);
                }
            }
        }
        (low, high)
    }

    pub fn load(&mut self, number: usize, step: &Step, bytes: u8, signed: bool) -> Operand {
        let address = self.checked_address(number, step.word, bytes, Access::Load);
        let instructions = self.builder.ins();
        Operand::Value(match (bytes, signed) {
            (1, false) => instructions.uload8(I32, OWN, address, 0),
            (1, true) => instructions.sload8(I32, OWN, address, 0),
            (2, false) => instructions.uload16(I32, OWN, address, 0),
            (2, true) => instructions.sload16(I32, OWN, address, 0),
            _ => instructions.load(I32, OWN, address, 0),
        })
    }

    pub fn store(&mut self, number: usize, step: &Step, bytes: u8) {
        let address = self.checked_address(number, step.word, bytes, Access::Store);
        let (value, unless) = (self.input(step, 0).value(self.builder), self.input(step, 1));
        let after = (unless != Operand::Constant(0)).then(|| self.branch_off(unless));
        match bytes {
            1 => self.builder.ins().istore8(OWN, value, address, 0),
            2 => self.builder.ins().istore16(OWN, value, address, 0),
            _ => self.builder.ins().store(OWN, value, address, 0),
        };
        if let Some(after) = after {
            self.builder.ins().jump(after, &[]);
            self.builder.switch_to_block(after);
        }
        self.path.segment.committed = true;
    }
}
