//! An instruction's text, matched against each meaning that the description gives its mnemonic.

use super::grammar::Cursor;
use super::lines::unquoted;
use crate::assemble::{Assembler, operand_relocation};
use crate::{Expression, Statement, Symbolic};
use connex_isa::{
    Argument, EncodeError, Immediate, InstructionId, Machine, Operand, OperandKind, Piece,
    RegisterSet, RelocationId, Spelling, Step, Syntax,
};

pub(super) fn find_modifier(machine: &Machine, name: &str) -> Option<RelocationId> {
    let mut operators = machine
        .relocations
        .iter()
        .map(|each| each.operator.as_ref());
    let place = operators
        .position(|operator| operator.is_some_and(|each| each.eq_ignore_ascii_case(name)))?;
    Some(RelocationId(place as u8))
}

/// Why one meaning does not fit. Of several, the one that got furthest is reported.
struct Mismatch<'a> {
    unread: usize,
    cause: Cause<'a>,
}

/// Most lines fail to match some variant, so the usual causes are worded only when they are shown.
enum Cause<'a> {
    Register(RegisterSet, Cursor<'a>),
    Code(i64, &'a Operand),
    Other(String),
}

impl Cause<'_> {
    fn words(self, machine: &Machine) -> String {
        match self {
            Self::Register(allowed, cursor) => cursor.expected(&register_names(machine, allowed)),
            Self::Code(number, operand) => format!(
                "{number} is not one of the codes that `{}` takes",
                operand.name
            ),
            Self::Other(text) => text,
        }
    }
}

impl From<String> for Cause<'_> {
    fn from(text: String) -> Self {
        Self::Other(text)
    }
}

impl<'a> Mismatch<'a> {
    fn at(cursor: Cursor, cause: impl Into<Cause<'a>>) -> Self {
        Self {
            unread: cursor.rest.len() + 1,
            cause: cause.into(),
        }
    }
}

impl From<String> for Mismatch<'_> {
    fn from(cause: String) -> Self {
        Self {
            unread: 0,
            cause: cause.into(),
        }
    }
}

fn syntax(machine: &Machine, spelling: Spelling) -> &Syntax {
    match spelling {
        Spelling::Instruction(id) => &machine[id].syntax,
        Spelling::Alias(index) => &machine.aliases[index].syntax,
        Spelling::Rider(id) => &machine[id].syntax,
    }
}

fn is_rider(spelling: &Spelling) -> bool {
    matches!(spelling, Spelling::Rider(_))
}

impl Assembler<'_> {
    pub(super) fn instruction_text(
        &mut self,
        mnemonic: &str,
        operands: Cursor,
    ) -> Result<(), String> {
        let machine = self.machine;
        let names_rider = |text| {
            Cursor::new(text)
                .name()
                .is_some_and(|name| machine.spellings(name).iter().any(is_rider))
        };
        let bar = unquoted(operands.rest)
            .find(|&(at, c)| c == '|' && names_rider(&operands.rest[at + 1..]));
        let (main, rider) = match bar {
            Some((at, _)) => (
                Cursor::new(&operands.rest[..at]),
                Some(self.rider(Cursor::new(&operands.rest[at + 1..]))?),
            ),
            None => (operands, None),
        };
        let mut doubtful = None;
        let statements = self.first_match(mnemonic, main, |this, spelling, values| {
            let statements = match spelling {
                Spelling::Instruction(id) => vec![encode(machine, id, values, rider)?],
                Spelling::Alias(index) => {
                    this.expand_alias(&machine.aliases[index].steps, &values, rider)?
                }
                Spelling::Rider(_) => {
                    return Err(format!(
                        "`{mnemonic}` rides on an instruction: write it after one and a `|`"
                    ));
                }
            };
            // An operand defined further down may yet fit, but a form that takes any address is safer.
            if statements
                .iter()
                .all(|each| linker_can_finish(machine, each))
            {
                return Ok(statements);
            }
            doubtful = Some(statements);
            Err(String::new())
        });
        let statements = statements.or_else(|cause| doubtful.ok_or(cause))?;
        statements
            .iter()
            .try_for_each(|statement| self.statement(statement))
    }

    fn rider(&mut self, mut cursor: Cursor) -> Result<u32, String> {
        let mnemonic = cursor.name().unwrap_or_default();
        self.first_match(mnemonic, cursor, |this, spelling, values| match spelling {
            Spelling::Rider(id) => this.machine[id]
                .encode(&numbers(&values)?, 0)
                .map_err(|cause| cause.to_string()),
            _ => Err(format!("`{mnemonic}` cannot follow a `|`")),
        })
    }

    /// What `build` makes of the first meaning of `mnemonic` that takes these operands.
    fn first_match<T>(
        &mut self,
        mnemonic: &str,
        cursor: Cursor,
        mut build: impl FnMut(&mut Self, Spelling, Vec<Expression>) -> Result<T, String>,
    ) -> Result<T, String> {
        let machine = self.machine;
        let mut best: Option<(Mismatch, &Syntax)> = None;
        for &spelling in machine.spellings(mnemonic) {
            let syntax = syntax(machine, spelling);
            match self
                .operands(syntax, cursor)
                .and_then(|values| Ok(build(self, spelling, values)?))
            {
                Ok(built) => return Ok(built),
                Err(mismatch)
                    if best
                        .as_ref()
                        .is_none_or(|(best, _)| mismatch.unread < best.unread) =>
                {
                    best = Some((mismatch, syntax));
                }
                Err(_) => {}
            }
        }
        let (mismatch, syntax) = best.ok_or_else(|| unknown(machine, mnemonic))?;
        let mut form = String::new();
        let _ = syntax.write(&mut form, |form, position| {
            form.push_str(&syntax.operands[position].name);
            Ok(())
        });
        Err(format!(
            "{} (the form is `{form}`)",
            mismatch.cause.words(machine)
        ))
    }

    /// Each operand's value: a number, or an expression that cannot be evaluated yet.
    fn operands<'a>(
        &mut self,
        syntax: &'a Syntax,
        mut cursor: Cursor<'a>,
    ) -> Result<Vec<Expression>, Mismatch<'a>> {
        let mut values = vec![Expression::Number(0); syntax.operands.len()];
        for (index, piece) in syntax.pieces.iter().enumerate() {
            let before_base = syntax.pieces.get(index + 1) == Some(&Piece::Open);
            match *piece {
                Piece::Comma => drop(cursor.eat(',')),
                Piece::Open if !cursor.eat('(') => {
                    return Err(Mismatch::at(cursor, cursor.expected("`(`")));
                }
                Piece::Close if !cursor.eat(')') => {
                    return Err(Mismatch::at(cursor, cursor.expected("`)`")));
                }
                Piece::Open | Piece::Close => {}
                Piece::Operand(_) if before_base && self.starts_with_base(cursor) => {}
                Piece::Operand(position) => {
                    let value = self.operand(&syntax.operands[usize::from(position)], &mut cursor);
                    values[usize::from(position)] =
                        value.map_err(|cause| Mismatch::at(cursor, cause))?;
                }
            }
        }
        cursor.end().map_err(|cause| Mismatch::at(cursor, cause))?;
        Ok(values)
    }

    /// Whether `(register)` comes next, with its offset left out.
    fn starts_with_base(&self, mut cursor: Cursor) -> bool {
        cursor.eat('(') && cursor.register(self.machine).is_ok()
    }

    fn operand<'a>(
        &mut self,
        operand: &'a Operand,
        cursor: &mut Cursor<'a>,
    ) -> Result<Expression, Cause<'a>> {
        let machine = self.machine;
        let mut ahead = *cursor;
        let value = match &operand.kind {
            OperandKind::Register { allowed, .. } => match ahead.register(machine) {
                Ok(register) if allowed.contains(register) => register.0.into(),
                _ => return Err(Cause::Register(*allowed, *cursor)),
            },
            OperandKind::Immediate(immediate) => {
                let name = ahead.name().unwrap_or_default();
                match immediate
                    .names
                    .iter()
                    .find(|(word, _)| word.eq_ignore_ascii_case(name))
                {
                    Some(&(_, value)) => value,
                    None if machine.register_named(name).is_some() => {
                        return Err(cursor.expected("a value").into());
                    }
                    None => {
                        let expression = cursor.expression(machine)?;
                        return self.immediate(operand, immediate, expression);
                    }
                }
            }
        };
        *cursor = ahead;
        Ok(Expression::Number(value))
    }

    fn immediate<'a>(
        &mut self,
        operand: &'a Operand,
        immediate: &Immediate,
        expression: Expression,
    ) -> Result<Expression, Cause<'a>> {
        let is_code = immediate.min == immediate.max;
        match self.constant(&expression) {
            Some(target) if immediate.pc_relative => Ok(Expression::Number(target)),
            Some(number) => match immediate.stored(number, 0) {
                Ok(stored) => Ok(Expression::Number(stored)),
                Err(_) if is_code => Err(Cause::Code(number, operand)),
                Err(cause) => Err(cause.to_string().into()),
            },
            None if is_code => {
                Err(format!("`{}` must be defined before this line", operand.name).into())
            }
            None => Ok(expression),
        }
    }

    fn expand_alias(
        &self,
        steps: &[Step],
        values: &[Expression],
        rider: Option<u32>,
    ) -> Result<Vec<Statement>, String> {
        if rider.is_some() && steps.len() != 1 {
            return Err(EncodeError::Rider.to_string());
        }
        let argument = |argument: &Argument| {
            Ok(match *argument {
                Argument::Variable(position) => values[usize::from(position)].clone(),
                Argument::Register(register) => Expression::Number(register.0.into()),
                Argument::Relocated(id, position) => match values[usize::from(position)] {
                    Expression::Number(address) => {
                        Expression::Number(self.machine[id].operand(address as u32))
                    }
                    ref address => Expression::Modified(id, Box::new(address.clone())),
                },
                Argument::Computed(ref formula) => {
                    let value = match formula.as_constant() {
                        Some(value) => Some(value),
                        None => formula.evaluate_with(
                            &numbers(values)?
                                .iter()
                                .map(|&n| n as u32)
                                .collect::<Vec<_>>(),
                        ),
                    };
                    Expression::Number(
                        (value.ok_or("these operands have no meaning here")? as i32).into(),
                    )
                }
                Argument::Temporary(_) => unreachable!("an alias has no temporaries"),
            })
        };
        let step = |step: &Step| {
            let values = step
                .arguments
                .iter()
                .map(argument)
                .collect::<Result<_, String>>()?;
            encode(self.machine, step.instruction, values, rider)
        };
        steps.iter().map(step).collect()
    }
}

fn numbers(values: &[Expression]) -> Result<Vec<i64>, String> {
    let number = |value: &Expression| match *value {
        Expression::Number(number) => Ok(number),
        _ => Err("this operand must be a number defined before this line".into()),
    };
    values.iter().map(number).collect()
}

fn encode(
    machine: &Machine,
    id: InstructionId,
    mut values: Vec<Expression>,
    rider: Option<u32>,
) -> Result<Statement, String> {
    let instruction = &machine[id];
    if rider.is_some() && !instruction.takes_rider {
        return Err(EncodeError::Rider.to_string());
    }
    let is_target = |operand: &Operand| operand.immediate().is_some_and(|each| each.pc_relative);
    let open = (values.iter().zip(instruction.operands()))
        .position(|(value, operand)| is_target(operand) || !matches!(value, Expression::Number(_)));
    let open = open.map(|position| {
        let stand_in = Expression::Number(instruction.operands()[position].first_value());
        (
            position as u8,
            std::mem::replace(&mut values[position], stand_in),
        )
    });
    let word = instruction
        .encode(&numbers(&values)?, 0)
        .map_err(|cause| cause.to_string())?
        | rider.unwrap_or(0);
    Ok(match open {
        Some((operand, value)) => Statement::Symbolic(Box::new(Symbolic {
            id,
            word,
            operand,
            value,
        })),
        None => Statement::Instruction(word),
    })
}

fn linker_can_finish(machine: &Machine, statement: &Statement) -> bool {
    let Statement::Symbolic(open) = statement else {
        return true;
    };
    let operator = match open.value {
        Expression::Modified(operator, _) => Some(operator),
        _ => None,
    };
    let immediate = machine[open.id].operands()[usize::from(open.operand)].immediate();
    immediate.is_some_and(|immediate| operand_relocation(machine, immediate, operator).is_some())
}

fn register_names(machine: &Machine, allowed: RegisterSet) -> String {
    let names: Vec<&str> = allowed
        .iter()
        .map(|register| machine[register].name.as_str())
        .collect();
    match names[..] {
        [only] => format!("the register {only}"),
        [first, .., last] => format!("a register from {first} to {last}"),
        [] => "a register".into(),
    }
}

fn unknown(machine: &Machine, mnemonic: &str) -> String {
    let known = machine
        .instructions
        .iter()
        .map(|each| &each.syntax)
        .chain(machine.aliases.iter().map(|each| &each.syntax));
    let hint = connex_isa::suggestion(mnemonic, known.map(|syntax| syntax.mnemonic.as_str()));
    format!(
        "the machine {} has no instruction `{mnemonic}`{hint}",
        machine.name()
    )
}
