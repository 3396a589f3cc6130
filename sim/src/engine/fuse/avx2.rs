//! Lane operations as x86-64 code: the loops, the choice of registers, and the encodings.
//!
//! `rdi` is the thread, `rsi` its lines, `rcx` the offset of the present lanes within a line, `rdx`
//! counts the mask's bytes and `rax` is free. Whatever does not change in a loop is put in a slot
//! of the stack frame before it. Constants follow the code.

use std::mem::offset_of;

use connex_isa::{Direction, Reduction};
use rustc_hash::FxHashMap;

use super::lanes::{Body, Lanes, Node, Operation, Output, Pointer, Shift};
use super::{ALIGNMENT, Argument};
use crate::state::lines::Lines;
use crate::state::thread::Thread;

const LANE_BYTES: usize = 32;
const RAX: u8 = 0;
const RCX: u8 = 1;
const RDX: u8 = 2;
const RSP: u8 = 4;
const RSI: u8 = 6;
const RDI: u8 = 7;
const REGISTERS: u8 = 16;
/// A loop's reductions have the last registers.
pub(super) const MOST_REDUCTIONS: usize = 8;

/// A VEX opcode: its map (1 to 3), its implied prefix (1 for 66, 2 for F3) and its last byte.
type Opcode = (u8, u8, u8);

const LOAD: Opcode = (1, 2, 0x6F);
const STORE: Opcode = (1, 2, 0x7F);
const BROADCAST_CELL: Opcode = (2, 1, 0x79);
const TO_FLOATS: Opcode = (1, 0, 0x5B);
const TO_PAIRS: Opcode = (1, 2, 0x5B);
const BLEND: Opcode = (3, 1, 0x4C);
const MOVE_MASK: Opcode = (1, 1, 0xD7);
const EXTRACT_HALF: Opcode = (3, 1, 0x39);
const SHIFT_CELLS: Opcode = (1, 1, 0x71);
const SHIFT_PAIRS: Opcode = (1, 1, 0x72);
const SHIFT_BYTES: Opcode = (1, 1, 0x73);

/// The opcode, and whether the operands may change places.
fn opcode(operation: Operation) -> (Opcode, bool) {
    let (map, byte, commutes) = match operation {
        Operation::Add => (1, 0xFD, true),
        Operation::Sub => (1, 0xF9, false),
        Operation::SubSaturating => (1, 0xD9, false),
        Operation::Mul => (1, 0xD5, true),
        Operation::MulHighS => (1, 0xE5, true),
        Operation::MulHighU => (1, 0xE4, true),
        Operation::And => (1, 0xDB, true),
        Operation::AndNot => (1, 0xDF, false),
        Operation::Or => (1, 0xEB, true),
        Operation::Xor => (1, 0xEF, true),
        Operation::MinS => (1, 0xEA, true),
        Operation::MaxS => (1, 0xEE, true),
        Operation::MinU => (2, 0x3A, true),
        Operation::MaxU => (2, 0x3E, true),
        Operation::Equal => (1, 0x75, true),
        Operation::GreaterS => (1, 0x65, false),
        Operation::AddPairs => (1, 0xFE, true),
        Operation::MulToPairs => (1, 0xF5, true),
        Operation::ShiftPairs(Shift::Left) => (2, 0x47, false),
        Operation::ShiftPairs(Shift::RightU) => (2, 0x45, false),
        Operation::ShiftPairs(Shift::RightS) => (2, 0x46, false),
        Operation::DivideFloats => return ((1, 0, 0x5E), false),
    };
    ((map, 1, byte), commutes)
}

/// The opcode that folds two partial results of a reduction.
fn folding(reduction: Reduction) -> Opcode {
    let operation = match reduction {
        Reduction::Sum => Operation::AddPairs,
        Reduction::Or => Operation::Or,
        Reduction::Max => Operation::MaxS,
        Reduction::Min => Operation::MinS,
    };
    opcode(operation).0
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Operand {
    Register(u8),
    /// At a base register plus a displacement.
    At(u8, i32),
    /// The same, plus `rcx`.
    Lanes(u8, i32),
    Constant(u32),
}

fn field(offset: usize) -> Operand {
    Operand::At(RDI, offset as i32)
}

/// A routine's code so far.
pub(super) struct Routine {
    code: Vec<u8>,
    /// Each constant's displacement: where it is, where its instruction ends, and the constant.
    fixups: Vec<(usize, usize, u32)>,
    /// Where the frame's size goes, and its slots in use and at most.
    frame_size_at: usize,
    slots: usize,
    most_slots: usize,
    cells: usize,
}

impl Routine {
    pub fn new(cells: usize) -> Self {
        // push rbp; mov rbp, rsp; and rsp, -32; sub rsp, SIZE
        let code = vec![
            0x55, 0x48, 0x89, 0xE5, 0x48, 0x83, 0xE4, 0xE0, 0x48, 0x81, 0xEC, 0, 0, 0, 0,
        ];
        let mut routine = Self {
            frame_size_at: code.len() - 4,
            code,
            fixups: Vec::new(),
            slots: 0,
            most_slots: 0,
            cells,
        };
        routine.plain(
            &[0x48, 0x8B],
            RSI,
            field(offset_of!(Thread, reach.lines)),
            &[],
        );
        routine
    }

    /// Adds a loop, in one form for when every cell is active and one for when some are not.
    pub fn add_loop(&mut self, all_active: &Body, masked: &Body) {
        // cmp dword [inactive], 0; jne
        self.plain(&[0x83], 7, field(offset_of!(Thread, inactive)), &[0]);
        let to_masked = self.jump(&[0x0F, 0x85]);
        Loop::emit(self, all_active);
        let to_end = self.jump(&[0xE9]);
        self.patch(to_masked, self.code.len());
        Loop::emit(self, masked);
        self.patch(to_end, self.code.len());
    }

    pub fn finish(mut self) -> Vec<u8> {
        // vzeroupper; leave; ret
        self.code.extend([0xC5, 0xF8, 0x77, 0xC9, 0xC3]);
        self.code
            .resize(self.code.len().next_multiple_of(ALIGNMENT), 0xCC);
        self.put(self.frame_size_at, (self.most_slots * LANE_BYTES) as i32);
        let mut places = FxHashMap::default();
        for (at, end, pair) in std::mem::take(&mut self.fixups) {
            let place = *places.entry(pair).or_insert_with(|| {
                self.code.extend(pair.to_le_bytes().repeat(LANE_BYTES / 4));
                self.code.len() - LANE_BYTES
            });
            self.put(at, (place - end) as i32);
        }
        self.code
    }

    fn put(&mut self, at: usize, word: i32) {
        self.code[at..at + 4].copy_from_slice(&word.to_le_bytes());
    }

    /// Gives where the jump ends.
    fn jump(&mut self, opcode: &[u8]) -> usize {
        self.code.extend(opcode.iter().chain(&[0; 4]));
        self.code.len()
    }

    fn patch(&mut self, jump: usize, target: usize) {
        self.put(jump - 4, target as i32 - jump as i32);
    }

    /// An instruction that is not VEX, on the first eight general registers.
    fn plain(&mut self, opcode: &[u8], register: u8, operand: Operand, immediate: &[u8]) {
        self.code.extend(opcode);
        let register = (register & 7) << 3;
        match operand {
            Operand::Register(other) => self.code.push(0xC0 | register | other & 7),
            Operand::At(base, displacement) | Operand::Lanes(base, displacement) => {
                let index = if let Operand::Lanes(..) = operand {
                    RCX
                } else {
                    RSP
                };
                self.code.extend([0x84 | register, index << 3 | base]);
                self.code.extend(displacement.to_le_bytes());
            }
            Operand::Constant(pair) => {
                self.code.extend([0x05 | register, 0, 0, 0, 0]);
                self.fixups
                    .push((self.code.len() - 4, self.code.len() + immediate.len(), pair));
            }
        }
        self.code.extend(immediate);
    }

    /// A 256-bit instruction. `first` is 0 for one that has no such operand.
    fn vex(
        &mut self,
        (map, prefix, byte): Opcode,
        register: u8,
        first: u8,
        second: Operand,
        immediate: &[u8],
    ) {
        let is_high = matches!(second, Operand::Register(8..));
        let extensions = u8::from(register < 8) << 7 | 1 << 6 | u8::from(!is_high) << 5;
        self.plain(
            &[
                0xC4,
                extensions | map,
                (!first & 15) << 3 | 4 | prefix,
                byte,
            ],
            register,
            second,
            immediate,
        );
    }

    fn slot(&mut self) -> Operand {
        self.slots += 1;
        self.most_slots = self.most_slots.max(self.slots);
        Operand::At(RSP, ((self.slots - 1) * LANE_BYTES) as i32)
    }

    fn line_offset(&self, line: u8) -> i32 {
        (usize::from(line) * Lines::stride_for(self.cells) * 2) as i32
    }

    /// A slot with the cell at `source` in all its cells.
    fn broadcast(&mut self, source: Operand) -> Operand {
        let slot = self.slot();
        self.vex(BROADCAST_CELL, 0, 0, source, &[]);
        self.vex(STORE, 0, 0, slot, &[]);
        slot
    }

    /// A slot with the pointer's address.
    fn resolve(&mut self, pointer: Pointer) -> Operand {
        let (Pointer::Local(argument) | Pointer::Displaced(.., argument)) = pointer;
        let rax = Operand::Register(RAX);
        match argument {
            Argument::Constant(word) => self.plain(&[0xC7], 0, rax, &word.to_le_bytes()),
            Argument::Passed(position) => self.plain(&[0x8B], RAX, argument_at(position), &[]),
        }
        match pointer {
            Pointer::Local(_) => {
                // shr eax, 2; imul rax, rax, LINE; add rax, [local]
                self.plain(&[0xC1], 5, rax, &[2]);
                self.plain(&[0x48, 0x69], RAX, rax, &self.line_offset(1).to_le_bytes());
                self.plain(
                    &[0x48, 0x03],
                    RAX,
                    field(offset_of!(Thread, reach.local)),
                    &[],
                );
            }
            Pointer::Displaced(line, direction, _) => {
                // imul rax, rax, ±2; add rax, rsi; add rax, LINE
                let step: i32 = if direction == Direction::Left { 2 } else { -2 };
                self.plain(&[0x48, 0x69], RAX, rax, &step.to_le_bytes());
                self.plain(&[0x48, 0x03], RAX, Operand::Register(RSI), &[]);
                self.plain(&[0x48, 0x81], 0, rax, &self.line_offset(line).to_le_bytes());
            }
        }
        let slot = self.slot();
        self.plain(&[0x48, 0x89], RAX, slot, &[]);
        slot
    }

    /// Writes what a loop has gathered for an output.
    fn conclude(&mut self, output: Output, accumulator: u8) {
        match output {
            Output::Line(_) => {}
            Output::Mask => {
                // shr edx, 1; neg edx; add edx, CELLS; mov [inactive], edx
                let rdx = Operand::Register(RDX);
                self.plain(&[0xD1], 5, rdx, &[]);
                self.plain(&[0xF7], 3, rdx, &[]);
                self.plain(&[0x81], 0, rdx, &(self.cells as u32).to_le_bytes());
                self.plain(&[0x89], RDX, field(offset_of!(Thread, inactive)), &[]);
            }
            Output::Reduce(reduction, slot) => {
                let (is_sum, all) = (reduction == Reduction::Sum, Operand::Register(accumulator));
                self.vex(EXTRACT_HALF, accumulator, 0, Operand::Register(0), &[1]);
                self.vex(folding(reduction), accumulator, 0, all, &[]);
                for bytes in &[8, 4, 2][..if is_sum { 2 } else { 3 }] {
                    self.vex(SHIFT_BYTES, 3, 0, all, &[*bytes]);
                    self.vex(folding(reduction), accumulator, 0, all, &[]);
                }
                // vmovd eax, ACCUMULATOR; then cwde for a cell; mov [slot], eax
                self.plain(
                    &[0xC5, 0x79, 0x7E],
                    accumulator,
                    Operand::Register(RAX),
                    &[],
                );
                self.code.extend((!is_sum).then_some(0x98));
                self.plain(
                    &[0x89],
                    RAX,
                    field(offset_of!(Thread, slots) + 4 * usize::from(slot)),
                    &[],
                );
            }
        }
    }
}

/// The register that gathers an output, if it is a reduction.
fn accumulator(body: &Body, output: Output) -> u8 {
    let earlier = body.reductions().take_while(|&each| each != output);
    REGISTERS - 1 - earlier.count() as u8
}

fn argument_at(position: usize) -> Operand {
    field(offset_of!(Thread, arguments) + 4 * position)
}

/// Allocates registers in one pass over a body. When it needs one, it takes that of the value whose
/// next use is furthest away.
struct Loop<'a> {
    routine: &'a mut Routine,
    body: &'a Body,
    /// For each value, the nodes at which it is still to be used, last first.
    uses: Vec<Vec<usize>>,
    holders: Vec<Option<Lanes>>,
    /// Where each value can be read from memory.
    homes: Vec<Option<Operand>>,
    pointers: FxHashMap<Pointer, Operand>,
    /// The values that the present instruction needs in registers.
    pinned: Vec<Lanes>,
}

impl Loop<'_> {
    fn emit(routine: &mut Routine, body: &Body) {
        let mut uses = vec![Vec::new(); body.nodes.len()];
        body.outputs
            .iter()
            .for_each(|&(value, _)| uses[value].push(value));
        let mut live = Vec::new();
        for (number, node) in body.nodes.iter().enumerate().rev() {
            if matches!(node, Node::Store(..)) || !uses[number].is_empty() {
                node.inputs().for_each(|input| uses[input].push(number));
                live.push(number);
            }
        }
        uses.iter_mut()
            .for_each(|uses| uses.sort_unstable_by(|a, b| b.cmp(a)));
        live.reverse();
        routine.slots = 0;
        let mut this = Loop {
            routine,
            body,
            uses,
            holders: vec![None; usize::from(REGISTERS) - body.reductions().count()],
            homes: vec![None; body.nodes.len()],
            pointers: FxHashMap::default(),
            pinned: Vec::new(),
        };
        this.prepare(&live);
        let top = this.routine.code.len();
        live.iter().for_each(|&number| this.node(number));
        // add ecx, 32; cmp ecx, LINE; jb
        let rcx = Operand::Register(RCX);
        routine.plain(&[0x83], 0, rcx, &[LANE_BYTES as u8]);
        routine.plain(&[0x81], 7, rcx, &(2 * routine.cells as u32).to_le_bytes());
        let again = routine.jump(&[0x0F, 0x82]);
        routine.patch(again, top);
        body.outputs
            .iter()
            .for_each(|&(_, output)| routine.conclude(output, accumulator(body, output)));
    }

    fn prepare(&mut self, live: &[usize]) {
        let routine = &mut *self.routine;
        for &number in live {
            self.homes[number] = match self.body.nodes[number] {
                Node::Constant(pair) => Some(Operand::Constant(pair)),
                Node::Line(line) => Some(Operand::Lanes(RSI, routine.line_offset(line))),
                Node::Splat(position) => Some(routine.broadcast(argument_at(position))),
                Node::SplatCell(line, cell) => Some(routine.broadcast(Operand::At(
                    RSI,
                    routine.line_offset(line) + 2 * cell as i32,
                ))),
                Node::Load(pointer, _) | Node::Store(pointer, _) => {
                    self.pointers
                        .entry(pointer)
                        .or_insert_with(|| routine.resolve(pointer));
                    None
                }
                _ => None,
            };
        }
        for (_, output) in &self.body.outputs {
            if let Output::Reduce(reduction, _) = output {
                routine.vex(
                    LOAD,
                    accumulator(self.body, *output),
                    0,
                    Operand::Constant((reduction.apply([]) & 0xFFFF) * 0x1_0001),
                    &[],
                );
            }
        }
        // xor ecx, ecx; xor edx, edx
        routine.code.extend([0x31, 0xC9, 0x31, 0xD2]);
    }

    fn register_of(&self, value: Lanes) -> Option<u8> {
        self.holders
            .iter()
            .position(|&holder| holder == Some(value))
            .map(|register| register as u8)
    }

    fn free_register(&self) -> Option<u8> {
        let is_free = |holder: &Option<Lanes>| {
            holder.is_none_or(|value| self.uses[value].is_empty() && !self.pinned.contains(&value))
        };
        self.holders
            .iter()
            .position(is_free)
            .map(|register| register as u8)
    }

    /// Gives `value` a register, whose contents are yet to be written.
    fn allocate(&mut self, value: Lanes) -> u8 {
        let register = self.free_register().unwrap_or_else(|| {
            let held = self
                .holders
                .iter()
                .flatten()
                .copied()
                .zip(0..)
                .filter(|(value, _)| !self.pinned.contains(value));
            let (evicted, register) = held
                .max_by_key(|&(value, _)| self.uses[value].last())
                .expect("few values are pinned");
            if self.homes[evicted].is_none() {
                let slot = *self.homes[evicted].insert(self.routine.slot());
                self.routine.vex(STORE, register, 0, slot, &[]);
            }
            register
        });
        self.holders[usize::from(register)] = Some(value);
        register
    }

    fn in_register(&mut self, value: Lanes) -> u8 {
        let register = self.register_of(value).unwrap_or_else(|| {
            let home = self.homes[value].expect("a live value is somewhere");
            let register = self.allocate(value);
            self.routine.vex(LOAD, register, 0, home, &[]);
            register
        });
        self.pinned.push(value);
        register
    }

    /// Leaves a value in memory unless it is used again and a register is free.
    fn anywhere(&mut self, value: Lanes) -> Operand {
        match self.homes[value] {
            Some(home)
                if self.register_of(value).is_none()
                    && (self.uses[value].len() == 1 || self.free_register().is_none()) =>
            {
                home
            }
            _ => Operand::Register(self.in_register(value)),
        }
    }

    /// Ends a node's uses of its inputs.
    fn release(&mut self, number: usize) {
        self.body.nodes[number]
            .inputs()
            .for_each(|input| _ = self.uses[input].pop());
        self.pinned.clear();
    }

    /// The register for a node's result. An instruction reads its inputs first, so it may be theirs.
    fn result(&mut self, number: usize) -> u8 {
        self.release(number);
        self.allocate(number)
    }

    fn through(&mut self, pointer: Pointer, cells: isize) -> Operand {
        self.routine
            .plain(&[0x48, 0x8B], RAX, self.pointers[&pointer], &[]);
        Operand::Lanes(RAX, 2 * cells as i32)
    }

    fn node(&mut self, number: usize) {
        match self.body.nodes[number] {
            Node::Constant(_) | Node::Splat(_) | Node::SplatCell(..) | Node::Line(_) => {}
            Node::Load(pointer, cells) => {
                let (to, from) = (self.result(number), self.through(pointer, cells));
                self.routine.vex(LOAD, to, 0, from, &[]);
            }
            Node::Store(pointer, value) => {
                let (from, to) = (self.in_register(value), self.through(pointer, 0));
                self.routine.vex(STORE, from, 0, to, &[]);
                self.release(number);
            }
            Node::Binary(operation, a, b) => {
                let (opcode, commutes) = opcode(operation);
                let (a, b) = if commutes && self.register_of(a).is_none() {
                    (b, a)
                } else {
                    (a, b)
                };
                let (a, b, to) = (self.in_register(a), self.anywhere(b), self.result(number));
                self.routine.vex(opcode, to, a, b, &[]);
            }
            node @ (Node::Shift(shift, a, count) | Node::ShiftPairs(shift, a, count)) => {
                let opcode = if let Node::Shift(..) = node {
                    SHIFT_CELLS
                } else {
                    SHIFT_PAIRS
                };
                let extension = match shift {
                    Shift::Left => 6,
                    Shift::RightU => 2,
                    Shift::RightS => 4,
                };
                let (a, to) = (self.in_register(a), self.result(number));
                self.routine
                    .vex(opcode, extension, to, Operand::Register(a), &[count]);
            }
            Node::ToFloats(a) => self.convert(TO_FLOATS, a, number),
            Node::ToPairs(a) => self.convert(TO_PAIRS, a, number),
            Node::Blend(mask, yes, no) => {
                let mask = self.in_register(mask);
                let no = self.in_register(no);
                let yes = self.anywhere(yes);
                let to = self.result(number);
                self.routine.vex(BLEND, to, no, yes, &[mask << 4]);
            }
        }
        let body = self.body;
        body.outputs
            .iter()
            .filter(|(value, _)| *value == number)
            .for_each(|&(_, output)| self.output(number, output));
    }

    fn convert(&mut self, opcode: Opcode, value: Lanes, number: usize) {
        let (from, to) = (self.anywhere(value), self.result(number));
        self.routine.vex(opcode, to, 0, from, &[]);
    }

    fn output(&mut self, value: Lanes, output: Output) {
        let register = self.in_register(value);
        match output {
            Output::Line(line) => {
                let home = Operand::Lanes(RSI, self.routine.line_offset(line));
                // The line's old value may still be needed.
                if let Some(old) = self.homes.iter().position(|&each| each == Some(home)) {
                    if !self.uses[old].is_empty() {
                        self.in_register(old);
                    }
                    self.homes[old] = None;
                }
                self.routine.vex(STORE, register, 0, home, &[]);
                self.homes[value].get_or_insert(home);
            }
            Output::Mask => {
                // popcnt eax, eax; add edx, eax
                self.routine
                    .vex(MOVE_MASK, RAX, 0, Operand::Register(register), &[]);
                self.routine
                    .code
                    .extend([0xF3, 0x0F, 0xB8, 0xC0, 0x01, 0xC2]);
            }
            Output::Reduce(reduction, _) => {
                let (all, value) = (accumulator(self.body, output), Operand::Register(register));
                self.routine.vex(folding(reduction), all, all, value, &[]);
            }
        }
        self.uses[value].pop();
        self.pinned.clear();
    }
}
