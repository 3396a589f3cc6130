//! Instructions that the program names itself: `asm` statements and built-ins.

use connex_ir::{Asm, AsmOperand, Op, Value};
use connex_isa::{InstructionId, Mode, Place, Register};

use super::elaborate::{Elaborated, Elaborator};
use super::import::{mode_of, word_count};
use crate::Error;
use crate::code::{Arg, Args, Constraint, Inst, Known, Opcode, Reg, Role};

impl Elaborator<'_> {
    pub fn inline_assembly(
        &mut self,
        value: Value,
        asm: Asm,
        following: &[Value],
    ) -> Elaborated<()> {
        let (function, data) = (self.job.function, &self.job.module.asms[asm]);
        let (mut args, mut copies) = (Args::new(), Vec::new());
        let later = following
            .iter()
            .take_while(|&&next| matches!(function[next].op, Op::AsmOutput(_)));
        for (number, (ty, operand)) in (0..).zip(&data.outputs) {
            self.require_one_register(word_count(*ty))?;
            let result = self.fresh(mode_of(*ty));
            args.push(self.assembly_output(result, operand, &args, &mut copies)?);
            let output = later
                .clone()
                .find(|&&next| function[next].op == Op::AsmOutput(number));
            if let Some(&output) = if number == 0 { Some(&value) } else { output } {
                self.define(output, 0, result);
            }
        }
        for (&input, operand) in function[value].args.iter().zip(&data.inputs) {
            let arg = self.assembly_input(input, operand, &mut args)?;
            args.push(arg);
        }
        for name in &data.clobbers {
            let register = self.register_named(name, None)?;
            if !has_output_in(&args, register) {
                args.push(Arg::write(register));
            }
        }
        self.push(Opcode::Asm(asm), &args);
        self.insts.extend(copies);
        Ok(())
    }

    /// An output in a register that is never allocated is copied from there afterwards.
    fn assembly_output(
        &self,
        result: Reg,
        operand: &AsmOperand,
        earlier: &[Arg],
        copies: &mut Vec<Inst>,
    ) -> Result<Arg, Error> {
        let name = match operand {
            AsmOperand::Fixed(name) => name,
            AsmOperand::EarlyRegister => return Ok(Arg::Def(result, Constraint::Early)),
            _ => return Ok(Arg::write(result)),
        };
        let register = self.register_named(name, Some(self.code.mode(result)))?;
        if has_output_in(earlier, register) {
            return Err(Error::new(
                self.location,
                format!("two outputs need register `{name}`"),
            ));
        }
        if self.job.target.allocatable().contains(register) {
            return Ok(Arg::Def(result, Constraint::Fixed(register)));
        }
        copies.push(Inst {
            role: Role::Pinned,
            ..Inst::copy(result, register.into(), self.location)
        });
        Ok(Arg::write(register))
    }

    fn assembly_input(
        &mut self,
        input: Value,
        operand: &AsmOperand,
        args: &mut Args,
    ) -> Elaborated<Arg> {
        if *operand == AsmOperand::Immediate {
            return Ok(self.assembly_constant(input)?.into());
        }
        let ty = self.job.function[input].ty;
        self.require_one_register(word_count(ty))?;
        let (reg, position) = (self.words(input)?[0], args.len() as u8);
        let register = match operand {
            AsmOperand::Fixed(name) => self.register_named(name, Some(mode_of(ty)))?,
            AsmOperand::Tied(output) => match &mut args[usize::from(*output)] {
                Arg::Def(_, Constraint::Fixed(register)) => *register,
                Arg::Def(result, constraint) if result.is_virtual() => {
                    *constraint = Constraint::Tied(position);
                    return Ok(Arg::read(reg));
                }
                other => other
                    .reg()
                    .and_then(Reg::physical)
                    .expect("an output is a register"),
            },
            _ => return Ok(Arg::read(reg)),
        };
        if self.job.target.allocatable().contains(register) {
            return Ok(Arg::Use(reg, Constraint::Fixed(register)));
        }
        self.insts.push(Inst {
            role: Role::Pinned,
            ..Inst::copy(register.into(), reg, self.location)
        });
        Ok(Arg::read(register))
    }

    fn assembly_constant(&self, input: Value) -> Result<Known, Error> {
        let function = self.job.function;
        let fits = |number| (i64::from(i32::MIN)..=i64::from(u32::MAX)).contains(&number);
        let message = match self.known(input) {
            None => "an `asm` operand that must be a constant is not one",
            Some(known) if word_count(function[input].ty) == 1 => return Ok(known),
            Some(known) if function.signed_of(input).is_some_and(fits) => return Ok(known),
            Some(_) => "a constant `asm` operand must fit 32 bits",
        };
        Err(Error::new(self.location, message))
    }

    fn require_one_register(&self, words: usize) -> Result<(), Error> {
        let wide = || Error::new(self.location, "an `asm` operand must fit one register");
        (words == 1).then_some(()).ok_or_else(wide)
    }

    fn register_named(&self, name: &str, mode: Option<Mode>) -> Result<Register, Error> {
        let machine = self.job.target.machine;
        match machine.register_named(name.trim_start_matches('%')) {
            None => Err(Error::new(
                self.location,
                format!("the machine has no register `{name}`"),
            )),
            Some(register) if mode.is_some_and(|mode| mode != machine[register].mode) => {
                Err(Error::new(
                    self.location,
                    format!("register `{name}` cannot hold a value of this type"),
                ))
            }
            Some(register)
                if self.job.flow.moves_stack && register == machine.convention.frame_pointer =>
            {
                Err(Error::new(
                    self.location,
                    format!(
                        "`{name}` is the frame pointer of a function with `alloca` or a variable-length array"
                    ),
                ))
            }
            Some(register) => Ok(register),
        }
    }

    pub fn builtin(&mut self, value: Value, index: u32) -> Elaborated<()> {
        let id = InstructionId(index as u16);
        let instruction = &self.job.target.machine[id];
        let (written, _) = instruction.result().expect("a built-in computes a value");
        let mut given = self.job.function[value].args.iter().copied();
        let (mut args, mut tied) = (Args::new(), None);
        for (position, operand) in (0..).zip(instruction.operands()) {
            let input = instruction
                .inputs()
                .any(|(input, _)| input == position)
                .then(|| given.next())
                .flatten();
            args.push(match (input, operand.immediate()) {
                (Some(input), Some(range)) => {
                    let number = self
                        .known(input)
                        .and_then(Known::number)
                        .and_then(|it| range.accept(it.into()));
                    let (name, min, max) = (&instruction.syntax.mnemonic, range.min, range.max);
                    let message = || {
                        format!(
                            "operand `{}` of `{name}` must be a constant from {min} to {max}",
                            operand.name
                        )
                    };
                    Arg::Number(number.ok_or_else(|| Error::new(self.location, message()))? as i32)
                }
                (None, Some(range)) => Arg::Number(range.min as i32),
                (Some(input), None) => Arg::read(self.words(input)?[0]),
                (None, None) => Arg::read(Register(operand.first_value() as u8)),
            });
        }
        let mut constraint = Constraint::Free;
        if instruction.reads(Place::Operand(written)) {
            (tied, constraint) = (
                Some(args[usize::from(written)]),
                Constraint::Tied(args.len() as u8),
            );
        }
        args[usize::from(written)] = Arg::Def(self.fresh_inputs(value)[0], constraint);
        args.extend(tied);
        self.push(Opcode::Machine(id), &args);
        Ok(())
    }
}

fn has_output_in(args: &[Arg], register: Register) -> bool {
    args.iter()
        .any(|arg| matches!(*arg, Arg::Def(_, Constraint::Fixed(other)) if other == register))
}
