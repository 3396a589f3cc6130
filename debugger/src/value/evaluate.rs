//! What an expression means in a frame. Integer arithmetic is done in 64 bits.

use super::{Expression, LINE_STEP, Number, Place, Scope, Value, parse};
use crate::program::{Home, Member, Type, Variable};
use connex_asm::{Operator, Storage, SymbolKind};
use connex_isa::{Mode, Register, StateId};
use connex_sim::Location;

/// How far anonymous members are searched.
const MAX_NESTING: u32 = 16;

impl<'a> Scope<'a> {
    pub fn evaluate_text(&self, text: &str) -> Result<Value, String> {
        self.evaluate(&parse(text)?)
    }

    pub fn holds(&self, condition: &Expression) -> Result<bool, String> {
        Ok(self.number(&self.evaluate(condition)?)?.real() != 0.0)
    }

    pub fn integer(&self, expression: &Expression) -> Result<i64, String> {
        Ok(self.number(&self.evaluate(expression)?)?.integer())
    }

    pub fn evaluate(&self, expression: &Expression) -> Result<Value, String> {
        Ok(match expression {
            Expression::Number(number @ Number::Real(_)) => {
                Value::computed(Type::Float { bytes: 8 }, *number)
            }
            Expression::Number(number) => whole_number(number.integer()),
            Expression::Name(name) => self.look_up(name)?,
            Expression::Register(name) => self.machine_state(name)?,
            Expression::Binary(operator, operands) => self.binary(*operator, operands)?,
            Expression::Index(parts) => {
                self.index(&self.evaluate(&parts[0])?, self.integer(&parts[1])?)?
            }
            Expression::Repeat(parts) => {
                let first = self.evaluate(&parts[0])?;
                let count = u32::try_from(self.integer(&parts[1])?)
                    .map_err(|_| "the count after `@` is out of range")?;
                self.object(
                    &Type::Array(first.ty.clone().into(), count),
                    self.address(&first)?,
                )
            }
            Expression::Member(record, name) => self
                .find_member(&self.evaluate(record)?, name, 0)
                .ok_or_else(|| format!("there is no member named `{name}`"))?,
            Expression::Address(object) => {
                let object = self.evaluate(object)?;
                Value::integer(object.ty.clone().pointer(), self.address(&object)?)
            }
            Expression::Size(object) => Value::integer(
                Type::UNSIGNED,
                self.program.size(&self.evaluate(object)?.ty),
            ),
            Expression::Cast(ty, operand) => {
                Value::computed(ty.clone(), self.number(&self.evaluate(operand)?)?)
            }
        })
    }

    /// The frame's variables, outermost first: those in scope at its line, and before them any that
    /// optimized code still holds, as it does the caller's during an inlined call.
    pub fn locals(&self) -> impl DoubleEndedIterator<Item = &'a Variable> + use<'a> {
        let (program, site) = (self.program, self.frame.site);
        let line = program.line(site);
        let in_scope = move |variable: &&Variable| {
            variable.parameter || line.is_none_or(|line| variable.scope.contains(&line.number))
        };
        let held = move |variable: &&Variable| {
            variable
                .homes
                .iter()
                .any(|(addresses, _)| addresses.end < u32::MAX && addresses.contains(&site))
        };
        let variables = program
            .function(site)
            .map_or(&[][..], |function| &function.variables);
        let others = variables
            .iter()
            .filter(move |variable| !in_scope(variable) && held(variable));
        others.chain(variables.iter().filter(in_scope))
    }

    fn look_up(&self, name: &str) -> Result<Value, String> {
        let program = self.program;
        let line = program.line(self.frame.site);
        // Of statics with one name, that of this file and this function is meant.
        let nearness = |variable: &&Variable| {
            let here = line.filter(|line| variable.unit == Some(line.file));
            (
                here.is_some_and(|line| variable.scope.contains(&line.number)),
                variable
                    .unit
                    .is_some_and(|unit| !program.files[unit].is_library()),
                variable.scope.start,
            )
        };
        let global = || {
            program
                .globals
                .iter()
                .filter(|variable| variable.name == name)
                .max_by_key(nearness)
        };
        if let Some(variable) = self
            .locals()
            .rfind(|variable| variable.name == name)
            .or_else(global)
        {
            return Ok(self.variable(variable));
        }
        if let Some(symbol) = program.executable.symbol(name) {
            let array = |element: Type| Type::Array(element.into(), symbol.size / 4);
            return Ok(match symbol.kind {
                _ if program.executable.in_local_memory(symbol) => {
                    self.object(&array(Type::Vector { signed: true }), symbol.address)
                }
                SymbolKind::Function => self.object(&Type::Function, symbol.address),
                SymbolKind::Variable if symbol.size == 4 => self.object(&Type::INT, symbol.address),
                SymbolKind::Variable => self.object(&array(Type::INT), symbol.address),
                _ => Value::integer(Type::Void.pointer(), symbol.address),
            });
        }
        let constant = program.enumerator(name).map(whole_number);
        constant.or_else(|| self.machine_state(name).ok()).ok_or_else(|| format!("there is no `{name}` here; an optimized program keeps fewer variables than one built with -O0"))
    }

    pub fn variable(&self, variable: &Variable) -> Value {
        let ty = self.program.resolve(&variable.ty);
        let at = |address: Option<u32>| address.map(|address| self.object(&ty, address).place);
        let home = variable
            .homes
            .iter()
            .find(|(addresses, _)| addresses.contains(&self.frame.site));
        let place = home.and_then(|&(_, home)| match home {
            Home::Static(address) => at(Some(address)),
            Home::Moving(Storage::Frame(offset)) => {
                at(Some(self.frame.address.wrapping_add_signed(offset)))
            }
            Home::Moving(Storage::Based(base, offset)) => at(self
                .frame
                .register(base)
                .map(|base| base.wrapping_add_signed(offset))),
            Home::Moving(Storage::Register(register)) => Some(self.register(register).place),
            Home::Moving(Storage::Pair(low, high)) => Some(Place::Computed(
                u64::from(self.frame.register(high)?) << 32 | u64::from(self.frame.register(low)?),
            )),
            Home::Moving(Storage::Constant(bits)) => Some(Place::Computed(bits as u64)),
        });
        Value {
            ty,
            place: place.unwrap_or(Place::OptimizedOut),
        }
    }

    /// A register as this frame has it.
    fn register(&self, register: Register) -> Value {
        let value = self.located(Location::Register(register));
        let outer = || {
            self.frame
                .register(register)
                .map_or(Place::OptimizedOut, |word| Place::Computed(word.into()))
        };
        if self.frame.innermost {
            value
        } else {
            Value {
                place: outer(),
                ..value
            }
        }
    }

    pub fn located(&self, location: Location) -> Value {
        let ty = if self.simulator.word(self.thread, location).is_some() {
            Type::INT
        } else {
            Type::Vector { signed: true }
        };
        Value {
            ty,
            place: Place::Register {
                thread: self.thread,
                location,
                cell: None,
            },
        }
    }

    /// What a function of result type `ty` has just returned.
    pub fn result(&self, ty: &Type) -> Option<Value> {
        let (convention, ty) = (&self.program.machine.convention, self.program.resolve(ty));
        let word = |index: usize| {
            self.simulator
                .word(
                    self.thread,
                    Location::Register(*convention.results.get(index)?),
                )
                .map(u64::from)
        };
        let place = match ty {
            Type::Vector { .. } => {
                self.located(Location::Register(*convention.vector_results.first()?))
                    .place
            }
            Type::Void | Type::Record { .. } => return None,
            _ => Place::Computed(word(0)? | word(1).unwrap_or(0) << 32),
        };
        Some(Value { ty, place })
    }

    fn machine_state(&self, name: &str) -> Result<Value, String> {
        let machine = &*self.program.machine;
        let state = machine.states.iter().position(|state| state.name == name);
        Ok(match (name, machine.array) {
            ("pc", _) => Value {
                ty: Type::Function.pointer(),
                place: Place::Pc {
                    thread: self.thread,
                },
            },
            ("sp", _) => Value {
                ty: Type::Void.pointer(),
                ..self.register(machine.convention.stack_pointer)
            },
            ("cycle", _) => Value::integer(Type::LONG_LONG, self.simulator.cycle() as i64),
            ("thread", _) => Value::integer(Type::INT, self.thread as i64),
            ("depth", Some(_)) => self.located(Location::Depth),
            ("shift", Some(_)) => self.located(Location::ShiftRegister),
            ("line", Some(array)) => self.object(
                &Type::Array(Type::Vector { signed: true }.into(), array.lines),
                0,
            ),
            _ if let Some(state) = state => self.located(Location::State(StateId(state as u8))),
            _ => match machine
                .register_named(name)
                .ok_or_else(|| format!("the machine has no register `{name}`"))?
            {
                register if machine[register].mode == Mode::Vector => {
                    self.located(Location::Register(register))
                }
                register => self.register(register),
            },
        })
    }

    pub fn index(&self, base: &Value, index: i64) -> Result<Value, String> {
        let element = match &base.ty {
            &Type::Vector { signed } => {
                let count = self.cells(base.place)?.len();
                let cell = Some(
                    usize::try_from(index)
                        .ok()
                        .filter(|&cell| cell < count)
                        .ok_or_else(|| format!("the cells are 0 to {}", count - 1))?,
                );
                let place = match base.place {
                    Place::Local { line, .. } => Place::Local { line, cell },
                    Place::Register {
                        thread, location, ..
                    } => Place::Register {
                        thread,
                        location,
                        cell,
                    },
                    place => place,
                };
                return Ok(Value {
                    ty: Type::Integer { bytes: 2, signed },
                    place,
                });
            }
            Type::Array(element, _) | Type::Pointer(element)
                if !matches!(self.program.resolve(element), Type::Void) =>
            {
                element
            }
            // As in gdb, a bare address is that of a word.
            Type::Pointer(_) | Type::Integer { bytes: 4.., .. } => &Type::INT,
            _ => return Err("only an array, a pointer or a vector has elements".into()),
        };
        let start = self.number(base)?.integer();
        Ok(self.object(
            element,
            start.wrapping_add(index.wrapping_mul(self.program.size(element).into())) as u32,
        ))
    }

    pub fn member(&self, record: &Value, member: &Member) -> Value {
        let Place::Main(start) = record.place else {
            return Value {
                ty: self.program.resolve(&member.ty),
                place: Place::OptimizedOut,
            };
        };
        let address = start.wrapping_add((member.first_bit / 8) as u32);
        let bits = |width| Place::Bits {
            address,
            first: (member.first_bit % 8) as u32,
            width,
        };
        Value {
            ty: self.program.resolve(&member.ty),
            place: member.width.map_or(Place::Main(address), bits),
        }
    }

    fn find_member(&self, record: &Value, name: &str, nesting: u32) -> Option<Value> {
        match &record.ty {
            _ if nesting == MAX_NESTING => None,
            Type::Pointer(_) => self.find_member(&self.index(record, 0).ok()?, name, nesting + 1),
            Type::Record { members, .. } => members.iter().find_map(|member| match &*member.name {
                "" => self.find_member(&self.member(record, member), name, nesting + 1),
                own => (own == name).then(|| self.member(record, member)),
            }),
            _ => None,
        }
    }

    fn binary(&self, operator: Operator, [left, right]: &[Expression; 2]) -> Result<Value, String> {
        match operator {
            Operator::LogicalAnd => {
                return Ok(whole_number(
                    (self.holds(left)? && self.holds(right)?).into(),
                ));
            }
            Operator::LogicalOr => {
                return Ok(whole_number(
                    (self.holds(left)? || self.holds(right)?).into(),
                ));
            }
            _ => {}
        }
        let (left, right) = (self.evaluate(left)?, self.evaluate(right)?);
        let (a, b) = match (self.number(&left)?, self.number(&right)?) {
            (Number::Integer(a), Number::Integer(b)) => (a, b),
            (a, b) => return real_arithmetic(operator, a.real(), b.real()),
        };
        let apply = |a, b| operator.apply(a, b).ok_or("division by zero");
        let pointee = |value: &Value| match &value.ty {
            Type::Pointer(element) | Type::Array(element, _) => Some((
                Type::Pointer(element.clone()),
                i64::from(self.program.size(element).max(1)),
            )),
            _ => None,
        };
        Ok(match (operator, pointee(&left), pointee(&right)) {
            (Operator::Add | Operator::Subtract, Some((ty, step)), None) => {
                Value::integer(ty, apply(a, b.wrapping_mul(step))?)
            }
            (Operator::Add, None, Some((ty, step))) => {
                Value::integer(ty, apply(a.wrapping_mul(step), b)?)
            }
            (Operator::Subtract, Some((_, step)), Some(_)) => whole_number(apply(a, b)? / step),
            _ => whole_number(apply(a, b)?),
        })
    }

    /// The name of a line of local memory: `vectors[3]`, if a symbol covers it.
    pub fn line_name(&self, line: u32) -> Option<String> {
        let (executable, address) = (&self.program.executable, line.checked_mul(LINE_STEP)?);
        let symbol = executable.symbols().find(|symbol| {
            address.wrapping_sub(symbol.address) < symbol.size && executable.in_local_memory(symbol)
        })?;
        let name = crate::program::printable(symbol.name.split('.').next().unwrap_or_default());
        Some(if symbol.size == LINE_STEP {
            name
        } else {
            format!("{name}[{}]", (address - symbol.address) / LINE_STEP)
        })
    }
}

fn whole_number(value: i64) -> Value {
    Value::integer(
        if i32::try_from(value).is_ok() {
            Type::INT
        } else {
            Type::LONG_LONG
        },
        value,
    )
}

fn real_arithmetic(operator: Operator, a: f64, b: f64) -> Result<Value, String> {
    let real = |value| Value::computed(Type::Float { bytes: 8 }, Number::Real(value));
    let truth = |holds: bool| whole_number(holds.into());
    Ok(match operator {
        Operator::Add => real(a + b),
        Operator::Subtract => real(a - b),
        Operator::Multiply => real(a * b),
        Operator::Divide => real(a / b),
        Operator::Equal => truth(a == b),
        Operator::NotEqual => truth(a != b),
        Operator::Less => truth(a < b),
        Operator::LessOrEqual => truth(a <= b),
        _ => return Err("this operator takes integers".into()),
    })
}
