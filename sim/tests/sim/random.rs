//! Random programs: loops, branches, calls, both memories, masks, shifts, transfers, threads that
//! race, interrupts, code that overwrites itself, and now and then a fault.
//!
//! The instructions that only compute are drawn from the description. On both machines they write
//! scalar registers below 8, which leaves the rest for addresses and counters.

use std::fmt::Write;
use std::sync::{Arc, OnceLock};

use connex_isa::{
    BinaryOp, Decoded, Effect, ExprKind, Instruction, InstructionId, Machine, Mode, Operand,
    OperandKind, Operation, Place, RiderId, UnaryOp,
};
use connex_md::Description;

use crate::invented;
use crate::support::{DATA, Program};

pub struct Random(pub u64);

impl Random {
    pub fn below(&mut self, bound: u64) -> u64 {
        self.0 = self.0.wrapping_add(0x9E37_79B9_7F4A_7C15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
        (mixed ^ mixed >> 31) % bound
    }

    pub fn one_in(&mut self, count: u64) -> bool {
        self.below(count) == 0
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len() as u64) as usize]
    }
}

/// Connex with an instruction for every operator of RTL, and some with effects that are hard to order.
fn extended() -> String {
    let mut text = String::from(
        "(version 1) (include connex)
        (define_insn (choose d:M a:M b:M) (for M (SI VHI)) \"x\" (encode register (opcode 0xF0))
          (set d (if_then_else a b d)))
        (define_insn (mix d:VHI a:VHI b:SI) \"x\" (encode register (opcode 0xF1))
          (set d (plus array_ext a)) (set array_ext (xor d b)) (set carry (and a d)) (set ext (plus ext b)))
        (define_insn (least d:SI b:VHI) \"x\" (encode register (opcode 0xF2))
          (set d (reduce_min b)) (set ext (reduce_sum (plus b 1))))",
    );
    for (code, op) in (0x80..).zip(BinaryOp::ALL.iter().map(|op| op.name())) {
        write!(text, "(define_insn (x{op} d:M a:M b:B) (for banks) \"x\" (encode register (opcode {code})) (set d ({op} a b)))").unwrap();
    }
    for (code, op) in (0xC0..).zip(UnaryOp::ALL.iter().map(|op| op.name())) {
        write!(text, "(define_insn (x{op} d:M a:M) (for units) \"x\" (encode register (opcode {code})) (set d ({op} a)))").unwrap();
    }
    text
}

pub fn edited(text: &str, settings: &str) -> Machine {
    let settings = settings.split(' ').chain(["lines=64", "timer_period=150"]);
    let settings: Vec<_> = settings
        .map(|each| connex_md::parse_setting(each).unwrap())
        .collect();
    Description::parse("test", text, &settings)
        .unwrap_or_else(|error| panic!("{error}"))
        .machine
}

fn machines() -> &'static [Arc<Machine>] {
    static MACHINES: OnceLock<Vec<Arc<Machine>>> = OnceLock::new();
    MACHINES.get_or_init(|| {
        let (plain, extended) = ("(version 1) (include connex)", &extended());
        let variants = [
            (plain, "cells=128"),
            (plain, "cells=16"),
            (extended, "cells=32 fetch_bytes=32"),
            (
                extended,
                "cells=16 threads=2 shift_step=3 divide_latency=300",
            ),
            (
                plain,
                "cells=16 threads=3 issue_latency=1 refill=130 shift_start=0",
            ),
            (extended, "cells=256 threads=1"),
            (
                plain,
                "cells=16 issue_latency=3 load_latency=2 transfer_start=0 transfer_setup=0",
            ),
        ];
        let connex = variants.map(|(text, settings)| edited(text, settings));
        connex
            .into_iter()
            .chain([connex_md::load("rv32im", &[]).unwrap()])
            .map(Arc::new)
            .collect()
    })
}

/// The program of a seed, and its text.
pub fn program(seed: u64) -> (Program, String) {
    let mut random = Random(seed);
    let mut text = String::new();
    let machine = &match machines().get(random.below(machines().len() as u64 + 4) as usize) {
        Some(machine) => machine.clone(),
        None => {
            text = format!("(include connex)\n{}", invented::instructions(&mut random));
            Arc::new(edited(
                &text,
                random.pick(&["cells=16", "cells=64 threads=1"]),
            ))
        }
    };
    let (invented, others): (Vec<_>, _) = (machine.each_instruction())
        .partition(|(_, it)| it.syntax.mnemonic.starts_with("invented"));
    let computing = others.into_iter().filter(|(_, it)| only_computes(it));
    let mut generator = Generator {
        machine,
        computing: computing.map(|(id, _)| id).collect(),
        invented: invented.into_iter().map(|(id, _)| id).collect(),
        is_wild: random.one_in(4),
        races: random.one_in(3),
        random,
        text: String::new(),
        labels: 0,
    };
    match machine.array {
        Some(_) => generator.connex_program(),
        None => generator.riscv_program(),
    }
    (
        Program::new(machine, &generator.text),
        text + &generator.text,
    )
}

fn only_computes(instruction: &Instruction) -> bool {
    let reaches_out =
        |kind: &ExprKind| matches!(kind, ExprKind::Load { .. } | ExprKind::ShiftRegister);
    instruction.result().is_some()
        && instruction
            .effects
            .iter()
            .all(|effect| matches!(effect, Effect::Set { .. }))
        && !instruction.any_expression(|expr| reaches_out(&expr.kind))
}

struct Generator<'a> {
    machine: &'a Machine,
    computing: Vec<InstructionId>,
    invented: Vec<InstructionId>,
    /// Whether it may fault, and whether its threads share data.
    is_wild: bool,
    races: bool,
    random: Random,
    text: String,
    labels: u32,
}

macro_rules! emit {
    ($generator:expr, $($format:tt)*) => {{
        let lines = format!($($format)*).replace("; ", "\n");
        writeln!($generator.text, "{lines}").unwrap()
    }};
}

impl Generator<'_> {
    fn label(&mut self) -> String {
        self.labels += 1;
        format!("L{}", self.labels)
    }

    fn blunders(&mut self) -> bool {
        self.is_wild && self.random.one_in(12)
    }

    fn operand(&mut self, operand: &Operand, is_written: bool) -> i64 {
        match &operand.kind {
            OperandKind::Register {
                mode: Mode::Vector, ..
            } => self.vector() as i64,
            OperandKind::Register { .. } => {
                self.random.below(if is_written { 8 } else { 12 }) as i64
            }
            OperandKind::Immediate(range) => {
                let any = range.min + self.random.below((range.max - range.min + 1) as u64) as i64;
                self.random
                    .pick(&[any, any, 0, 1, -1, 15, 16])
                    .clamp(range.min, range.max)
            }
        }
    }

    fn vector(&mut self) -> u64 {
        let count = self.random.pick(&[4, 16]);
        16 + self.random.below(count)
    }

    fn operands(&mut self, instruction: &Instruction) -> [i64; 4] {
        std::array::from_fn(|position| {
            let operand = instruction.operands().get(position);
            operand.map_or(0, |operand| {
                self.operand(operand, instruction.writes(Place::Operand(position as u8)))
            })
        })
    }

    fn compute(&mut self) {
        let id = self.random.pick(&self.computing);
        self.instruction(id);
    }

    /// One that does not need the shift register may meet a shift in progress.
    fn invention(&mut self) {
        let id = self.random.pick(&self.invented);
        let instruction = &self.machine[id];
        let starts_shift = |effect: &Effect| matches!(effect, Effect::ShiftCells { .. });
        let starts = instruction.effects.iter().any(starts_shift);
        let reads = instruction.any_expression(|expr| expr.kind == ExprKind::ShiftRegister);
        let meets = !starts && !reads && self.random.one_in(3);
        if meets {
            emit!(self, "iand R10,R1,31; lshz R17,R10");
        }
        self.instruction(id);
        self.compute();
        if starts || meets {
            emit!(self, "shwait");
        }
    }

    fn instruction(&mut self, id: InstructionId) {
        let machine = self.machine;
        let main = Operation {
            id,
            operands: self.operands(&machine[id]),
        };
        let rider = (machine[id].takes_rider && self.random.one_in(5)).then(|| {
            let id = RiderId(self.random.below(machine.riders.len() as u64) as u16);
            Operation {
                id,
                operands: self.operands(&machine[id]),
            }
        });
        emit!(self, "{}", machine.print(&Decoded { main, rider }));
    }

    fn run(&mut self, longest: u64, depth: u32) {
        for _ in 0..=self.random.below(longest) {
            match (self.random.below(5), self.machine.array) {
                (0 | 1, _) if !self.invented.is_empty() => self.invention(),
                (0..3, _) => (0..=self.random.below(4)).for_each(|_| self.compute()),
                (_, Some(_)) => self.connex_piece(depth),
                (_, None) => self.riscv_piece(depth),
            }
        }
    }

    /// R10 is scratch, R11 points at the thread's data and R12 at its lines, and R13 and R14 count.
    fn connex_program(&mut self) {
        let threads = 1 + self.random.below(self.machine.threads.into());
        let has_timer = self.random.one_in(5);
        emit!(
            self,
            "jmp start; (0x1000); vload R0,0x2A00; ishl R0,R0,16; vload R1,7; write R0,R1; irqret R9"
        );
        emit!(
            self,
            "(0x2000); vload R0,0; clri R0; jnz R11,resume; jmp work; resume: swiret R8; start:"
        );
        if has_timer {
            emit!(
                self,
                "vload R0,0x2A00; ishl R0,R0,16; vload R1,2; iwr R0,R1,4; vload R1,3; write R0,R1"
            );
        }
        for thread in 1..threads {
            let again = self.label();
            emit!(
                self,
                "vload R0,{}; swi R0,R0; {again}: rirlo R1,0; iand R1,R1,4; jnz R1,{again}",
                4 + thread
            );
        }
        emit!(
            self,
            "work: ldix R10; ishl R12,R10,6; ishl R10,R10,13; vload R11,{}; ishl R11,R11,16; add R11,R11,R10",
            DATA >> 16
        );
        emit!(
            self,
            "vload R10,go; swiret R10; go: ldix R16; vload R1,0x6B35; mult0 R17,R16,R1; bwxor R18,R17,R10; irot R19,R17,5"
        );
        self.connex_loop(0);
        if self.random.one_in(4) {
            emit!(
                self,
                "mrc R0,R0,0x11; vload R10,0x2B00; ishl R10,R10,16; write R10,R1"
            );
        }
        emit!(self, "remTh; callee: nop | rst");
        self.run(3, 3);
        emit!(self, "ajmp R15");
    }

    fn connex_loop(&mut self, depth: u32) {
        let (top, counter) = (self.label(), 13 + depth);
        emit!(
            self,
            "ldix R{counter}; iadd R{counter},R{counter},{}; {top}:",
            2 + self.random.below(12)
        );
        self.run(12 - 6 * u64::from(depth), depth + 1);
        emit!(
            self,
            "dec R{counter},R{counter} | {}; jnz R{counter},{top}",
            self.random.pick(&["bnop", "rst", "endwhere"])
        );
    }

    /// Puts in R10 the thread's own base, or sometimes the first thread's.
    fn base(&mut self, own: &str, shared: u32) {
        match self.races && self.random.one_in(3) {
            true => emit!(self, "vload R10,{}; ishl R10,R10,16", shared >> 16),
            false => emit!(self, "move R10,{own}"),
        }
    }

    fn connex_piece(&mut self, depth: u32) {
        let [a, b] = [(); 2].map(|()| self.random.below(8));
        let [v, w] = [(); 2].map(|()| self.vector());
        let (label, blunder) = (self.label(), self.blunders());
        let line = 32 * self.random.below(if blunder { 100 } else { 8 });
        let word = 4 * self.random.below(160) + u64::from(blunder);
        match self.random.below(24) {
            0..4 => {
                self.base("R11", DATA);
                let access = match self.random.below(6) {
                    0 => format!("ird R{a},R10,{word}"),
                    1 => format!("iwr R10,R{b},{word}; iwr R10,R{a},16"),
                    2 => format!("byterd R{a},R10"),
                    3 => format!("srtwr R10,R{b}"),
                    4 => format!("cas R{a},R10,R{b}"),
                    _ => format!("ird R{a},R10,8; ird R{b},R10,{word}"),
                };
                emit!(self, "{access}");
            }
            4..8 => {
                self.base("R12", 0);
                emit!(self, "iwr R10,R{v},{line}; ird R{w},R10,{}", 32 * b);
            }
            8 => {
                self.base("R12", 0);
                let access = self.random.pick(&["read", "write"]);
                emit!(
                    self,
                    "iand R{w},R{v},{}; add R{w},R{w},R10; {access} R{w},R{v}",
                    if blunder { 1023 } else { 31 }
                );
            }
            9..12 => self.shift(a, [v, w], blunder),
            12..14 => self.where_else(v, w),
            14..16 => {
                emit!(
                    self,
                    "iand R10,R{a},{}; jz R10,{label}",
                    self.random.pick(&[1, 6, 0])
                );
                self.run(3, depth.max(2));
                emit!(self, "{label}:");
            }
            16 => emit!(
                self,
                "ior R10,R{a},{0}; div R{a},R{b},R10; ior R{w},R{v},{0}; div R{v},R16,R{w}",
                u8::from(!blunder)
            ),
            17 | 18 => self.transfer(blunder),
            19 | 20 if depth < 2 => self.connex_loop(depth),
            19..22 if depth < 3 => emit!(self, "vload R10,callee; call R10"),
            22 if self.random.one_in(3) => {
                emit!(
                    self,
                    "vload R10,{label}; ird R{a},R10,0; ixor R{a},R{a},1024; iwr R10,R{a},0; {label}: iadd R{b},R{b},2"
                );
            }
            23 if self.races => emit!(
                self,
                "vload R10,{}; ldix R{a}; jnz R{a},{label}; swi R10,R{b}; {label}:",
                4 + b % u64::from(self.machine.threads)
            ),
            _ => emit!(
                self,
                "vload R10,0x2400; ishl R10,R10,16; {}",
                self.random.pick(&["iwr R10,R1,4", "ird R2,R10,8"])
            ),
        }
    }

    fn shift(&mut self, a: u64, [v, w]: [u64; 2], blunder: bool) {
        let shift = self
            .random
            .pick(&["lrot", "rrot", "lshz", "rshz", "lshr", "rshr"]);
        let count = self.random.pick(&[0, 1, 1, 7, 31, 300]);
        emit!(self, "iand R10,R{a},{count}; {shift} R{v},R10");
        (0..self.random.below(3)).for_each(|_| self.compute());
        emit!(
            self,
            "{}; shget R{w}",
            if blunder { "nop" } else { "shwait" }
        );
    }

    fn where_else(&mut self, v: u64, w: u64) {
        emit!(
            self,
            "lt R{v},R{v},R{w}; nop | {} 10",
            self.random.pick(&["wherez", "wherenz"])
        );
        self.run(2, 3);
        emit!(self, "nop | elsew");
        self.run(2, 3);
        emit!(self, "nop | endwhere");
    }

    /// Threads do not lock the engine, so their transfers may get each other's addresses.
    fn transfer(&mut self, blunder: bool) {
        let (stride, count) = (self.random.pick(&[0, 0, 4]), self.random.below(4));
        let (offset, direction) = (self.random.below(1500), self.random.pick(&[0, 0x4000]));
        let line =
            self.random.pick(&[0, 32, 32]) * u64::from(self.races || self.machine.threads == 1);
        emit!(
            self,
            "vload R10,0x2800; vlload R10,R10,0xC20; iadd R0,R11,{offset}; iwr R10,R0,0; vload R0,{stride}; iwr R10,R0,4"
        );
        emit!(
            self,
            "iadd R0,R12,{}; iwr R10,R0,12; vload R0,{direction}; vlload R0,R0,{count}; iwr R10,R0,16",
            32 - line
        );
        self.run(if blunder { 4 } else { 1 }, 3);
        emit!(self, "vwait");
    }

    /// x8 points at the data, x9 is scratch, x12 and x13 count, and x14 is the link.
    fn riscv_program(&mut self) {
        emit!(self, ".globl _start; _start: lui x8,{}", DATA >> 12);
        self.riscv_loop(0);
        emit!(
            self,
            "addi a0,x5,0; addi a7,x0,93; ecall; callee: addi x14,x1,0"
        );
        self.run(4, 3);
        emit!(self, "addi x1,x14,0; jalr x0,0(x1)");
    }

    fn riscv_loop(&mut self, depth: u32) {
        let (top, counter) = (self.label(), 12 + depth);
        emit!(
            self,
            "addi x{counter},x0,{}; {top}:",
            2 + self.random.below(20)
        );
        self.run(12, depth + 1);
        emit!(
            self,
            "addi x{counter},x{counter},-1; bne x{counter},x0,{top}"
        );
    }

    fn riscv_piece(&mut self, depth: u32) {
        let [a, b] = [(); 2].map(|()| self.random.below(8));
        let (label, base) = (self.label(), if self.blunders() { a } else { 8 });
        match self.random.below(8) {
            0..4 => {
                for _ in 0..=self.random.below(4) {
                    let access = self
                        .random
                        .pick(&["lb", "lbu", "lh", "lhu", "lw", "lw", "sb", "sh", "sw", "sw"]);
                    emit!(
                        self,
                        "{access} x{},{}(x{base})",
                        self.random.below(8),
                        self.random.below(100) * self.random.pick(&[4, 4, 4, 1])
                    );
                }
            }
            4 if depth < 2 => self.riscv_loop(depth),
            5 if depth < 3 => emit!(self, "jal x1,callee"),
            _ => {
                emit!(
                    self,
                    "{} x{a},x{b},{label}",
                    self.random
                        .pick(&["beq", "bne", "blt", "bge", "bltu", "bgeu"])
                );
                self.run(2, depth.max(2));
                emit!(self, "{label}:");
            }
        }
    }
}
