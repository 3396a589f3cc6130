//! What a name means in a frame: a variable, a symbol, or a part of the machine.

use super::evaluate::whole_number;
use super::{Place, Scope, Value};
use crate::program::{Frame, Home, Type, Variable};
use connex_asm::{Storage, SymbolKind};
use connex_isa::{Mode, Register};
use connex_sim::{LINE_STEP, Location};

impl<'a> Scope<'a> {
    /// The variables of the function that the frame lies in, with those of the calls inlined there.
    fn variables(&self) -> &'a [Variable] {
        let function = self.program.function(self.frame.site);
        function.map_or(&[], |function| &function.variables)
    }

    /// The frame's variables, outermost first: those in scope at its line, and before them any that
    /// optimized code still holds.
    pub fn locals(&self) -> impl DoubleEndedIterator<Item = &'a Variable> + use<'a> {
        let Frame {
            site,
            line,
            inlined,
            ..
        } = self.frame;
        let in_scope = move |variable: &&Variable| {
            variable.parameter || line.is_none_or(|line| variable.scope.contains(&line.number))
        };
        let held = move |variable: &&Variable| {
            variable
                .homes
                .iter()
                .any(|(addresses, _)| addresses.end < u32::MAX && addresses.contains(&site))
        };
        let own = self
            .variables()
            .iter()
            .filter(move |variable| variable.inlined == inlined);
        let others = own
            .clone()
            .filter(move |variable| !in_scope(variable) && held(variable));
        others.chain(own.filter(in_scope))
    }

    /// A variable of one of the functions that the frame's was inlined into.
    fn of_callers(&self, name: &str) -> Option<&'a Variable> {
        let mut frame = self.frame.clone();
        loop {
            frame = self.program.inlined_into(&frame)?;
            let outer = Scope {
                frame: frame.clone(),
                ..*self
            };
            if let Some(variable) = outer.locals().rfind(|variable| variable.name == name) {
                return Some(variable);
            }
        }
    }

    pub(super) fn look_up(&self, name: &str) -> Result<Value, String> {
        let program = self.program;
        let global = program.global(name, &self.frame);
        // A block's static variable hides those of the blocks around it.
        let is_hidden = |local: &Variable| {
            global
                .is_some_and(|it| it.scope.start > local.scope.start && it.is_in_block(&self.frame))
        };
        if let Some(variable) = self
            .locals()
            .rfind(|variable| variable.name == name)
            .filter(|local| !is_hidden(local))
            .or(global)
            .or_else(|| self.of_callers(name))
        {
            return Ok(self.variable(variable));
        }
        if let Some(constant) = program.enumerator(name, &self.frame) {
            return Ok(whole_number(constant));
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

        let advice = "an optimized program keeps fewer variables than one built with -O0";
        self.machine_state(name)
            .map_err(|_| format!("there is no `{name}` here; {advice}"))
    }

    pub fn variable(&self, variable: &Variable) -> Value {
        let ty = self.program.resolve(&variable.ty);
        let at = |address: Option<u32>| address.map(|address| self.object(&ty, address).place);
        let home = variable
            .homes
            .iter()
            .find(|(addresses, _)| addresses.contains(&self.frame.site));
        let place = home.and_then(|&(_, home)| match home {
            Home::Static(address) => at(Some(self.program.address_for(
                self.thread as u32,
                self.simulator,
                &ty,
                address,
            ))),
            Home::Moving(Storage::Frame(offset)) => {
                at(Some(self.frame.address.wrapping_add_signed(offset)))
            }
            Home::Moving(Storage::Aligned(offset, align)) => at(Some(
                self.frame.address.wrapping_add_signed(offset) & align.wrapping_neg(),
            )),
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

    pub(super) fn machine_state(&self, name: &str) -> Result<Value, String> {
        let machine = &*self.program.machine;
        let is_named = |location: &Location| {
            !matches!(location, Location::Register(_)) && location.name(machine) == name
        };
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
            ("line", Some(array)) => self.object(
                &Type::Array(Type::Vector { signed: true }.into(), array.lines),
                0,
            ),
            _ if let Some(location) = Location::all(machine).find(is_named) => {
                self.located(location)
            }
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

    /// The name of a line of local memory: `vectors[3]`, if a symbol covers it.
    pub fn line_name(&self, line: u32) -> Option<String> {
        let (executable, address) = (&self.program.executable, line.checked_mul(LINE_STEP)?);
        let symbol = executable.symbols().find(|symbol| {
            address.wrapping_sub(symbol.address) < symbol.size && executable.in_local_memory(symbol)
        })?;
        let name = crate::text::printable(symbol.name.split('.').next().unwrap_or_default());
        Some(if symbol.size == LINE_STEP {
            name
        } else {
            format!("{name}[{}]", (address - symbol.address) / LINE_STEP)
        })
    }
}
