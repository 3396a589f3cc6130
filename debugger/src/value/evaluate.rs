//! What an expression means in a frame. Integer arithmetic is done in 64 bits.

use super::{Expression, Number, Place, Scope, Value, grammar};
use crate::program::{Member, Type};
use connex_asm::Operator;

/// How far anonymous members are searched.
const MAX_NESTING: u32 = 16;

impl Scope<'_> {
    /// The frame decides which names are those of types: a variable hides a typedef.
    pub fn parse(&self, text: &str) -> Result<Expression, String> {
        grammar::parse(text, &|name| {
            let ty = self.program.named_type(name, &self.frame)?;
            self.look_up(name)
                .is_err()
                .then(|| self.program.resolve(ty))
        })
    }

    pub fn evaluate_text(&self, text: &str) -> Result<Value, String> {
        self.evaluate(&self.parse(text)?)
    }

    pub fn integer_of_text(&self, text: &str) -> Result<i64, String> {
        self.integer(&self.parse(text)?)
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
        let is_wide = |value: &Value| {
            matches!(
                value.ty,
                Type::Integer {
                    bytes: 8,
                    signed: false
                }
            )
        };
        let shifts = matches!(operator, Operator::ShiftLeft | Operator::ShiftRight);
        let is_unsigned = is_wide(&left) || is_wide(&right) && !shifts;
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
            _ if is_unsigned => unsigned_arithmetic(operator, a as u64, b as u64, apply(a, b)?),
            _ => whole_number(apply(a, b)?),
        })
    }
}

pub(super) fn whole_number(value: i64) -> Value {
    Value::integer(
        if i32::try_from(value).is_ok() {
            Type::INT
        } else {
            Type::LONG_LONG
        },
        value,
    )
}

/// The result for `unsigned long long`, given the `signed` one, which mostly has the same bits.
fn unsigned_arithmetic(operator: Operator, a: u64, b: u64, signed: i64) -> Value {
    let bits = match operator {
        Operator::Equal | Operator::NotEqual => return whole_number(signed),
        Operator::Less => return whole_number((a < b).into()),
        Operator::LessOrEqual => return whole_number((a <= b).into()),
        Operator::Divide => a / b,
        Operator::Remainder => a % b,
        Operator::ShiftRight => a.unbounded_shr(b.try_into().unwrap_or(u32::MAX)),
        _ => signed as u64,
    };
    Value::integer(
        Type::Integer {
            bytes: 8,
            signed: false,
        },
        bits as i64,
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
