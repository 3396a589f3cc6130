//! The expression of an `#if`, computed in 64 bits.

use super::Preprocessor;
use crate::diagnostic::Warning;
use crate::literal::{self, Number};
use crate::operator::{self, Operator};
use crate::source::Location;
use crate::token::{Kind, Token};
use connex_ir::{Type, evaluate};

#[derive(Clone, Copy)]
struct Value {
    bits: u64,
    unsigned: bool,
}

impl From<bool> for Value {
    fn from(truth: bool) -> Value {
        Value {
            bits: truth.into(),
            unsigned: false,
        }
    }
}

type Evaluated = Result<Value, (Location, String)>;

struct Evaluation<'p, 'a> {
    preprocessor: &'p mut Preprocessor<'a>,
    token: Token,
}

impl Preprocessor<'_> {
    pub(super) fn condition(&mut self) -> bool {
        self.in_condition = true;
        let mut evaluation = Evaluation {
            token: self.expanded(),
            preprocessor: self,
        };
        let value = evaluation
            .expression(0, true)
            .and_then(|value| evaluation.expect(Kind::Newline).map(|()| value));
        self.in_condition = false;
        value
            .map(|value| value.bits != 0)
            .unwrap_or_else(|(location, text)| {
                self.diagnostics.error(location, text);
                false
            })
    }
}

impl Evaluation<'_, '_> {
    fn advance(&mut self) -> Token {
        std::mem::replace(&mut self.token, self.preprocessor.expanded())
    }

    fn expect(&mut self, kind: Kind) -> Result<(), (Location, String)> {
        match (self.advance(), kind) {
            (token, _) if token.kind == kind => Ok(()),
            (token, Kind::Newline) => {
                let found = self.preprocessor.text_of(token);
                Err((
                    token.location,
                    format!("expected an operator before '{found}' in the condition"),
                ))
            }
            (token, _) => Err((
                token.location,
                format!("expected '{}' in the condition", kind.spelling()),
            )),
        }
    }

    /// Reads operators that bind tighter than `floor`. Only a `live` operand can fail to compute.
    fn expression(&mut self, floor: u8, live: bool) -> Evaluated {
        if !self.preprocessor.nest(self.token.location) {
            return Err((self.token.location, String::new()));
        }
        let value = self.operators(floor, live);
        self.preprocessor.nesting -= 1;
        value
    }

    fn operators(&mut self, floor: u8, live: bool) -> Evaluated {
        let mut left = self.operand(live)?;
        while let Some(precedence) =
            operator::precedence(self.token.kind).filter(|&level| level > floor)
        {
            let (token, truth) = (self.advance(), left.bits != 0);
            left = match token.kind {
                Kind::AmpAmp => {
                    ((self.expression(precedence, live && truth)?.bits != 0) && truth).into()
                }
                Kind::PipePipe => {
                    ((self.expression(precedence, live && !truth)?.bits != 0) || truth).into()
                }
                kind => {
                    let right = self.expression(precedence, live)?;
                    let value = apply(kind, left, right).or((!live).then_some(left));
                    value.ok_or((token.location, "division by zero in the condition".into()))?
                }
            };
        }
        if floor > 0 || self.token.kind != Kind::Question {
            return Ok(left);
        }
        self.advance();
        let then = self.expression(0, live && left.bits != 0)?;
        self.expect(Kind::Colon)?;
        let otherwise = self.expression(0, live && left.bits == 0)?;
        let bits = if left.bits != 0 {
            then.bits
        } else {
            otherwise.bits
        };
        Ok(Value {
            bits,
            unsigned: then.unsigned || otherwise.unsigned,
        })
    }

    /// What follows a `(`. The comma operator can stand only here.
    fn group(&mut self, live: bool) -> Evaluated {
        loop {
            let value = self.expression(0, live)?;
            if self.token.kind != Kind::Comma {
                return self.expect(Kind::RightParen).map(|()| value);
            }
            self.advance();
        }
    }

    fn operand(&mut self, live: bool) -> Evaluated {
        let token = self.advance();
        let spelling = token.spelling(&self.preprocessor.out.names);
        let failed = |text: String| (token.location, text);
        match token.kind {
            Kind::LeftParen => self.group(live),
            Kind::Plus | Kind::Minus | Kind::Tilde | Kind::Bang => {
                let Value { bits, unsigned } = self.expression(u8::MAX, live)?;
                let bits = match token.kind {
                    Kind::Bang => return Ok((bits == 0).into()),
                    Kind::Minus => bits.wrapping_neg(),
                    Kind::Tilde => !bits,
                    _ => bits,
                };
                Ok(Value { bits, unsigned })
            }
            Kind::Number => match literal::number(spelling).map_err(failed)? {
                Number::Integer {
                    value, unsigned, ..
                } => Ok(Value {
                    bits: value,
                    unsigned: unsigned || value >> 63 != 0,
                }),
                _ => Err(failed("a condition cannot hold a floating constant".into())),
            },
            Kind::Character => {
                let (value, _) =
                    literal::character(spelling, self.preprocessor.options.char_is_signed)
                        .map_err(failed)?;
                Ok(Value {
                    bits: value as u64,
                    unsigned: false,
                })
            }
            Kind::Identifier
                if spelling == b"true" && self.preprocessor.options.standard.year >= 2023 =>
            {
                Ok(true.into())
            }
            Kind::Identifier => {
                let name = self.preprocessor.text_of(token);
                if self.token.kind == Kind::LeftParen {
                    return Err(failed(format!(
                        "function-like macro '{name}' is not defined"
                    )));
                }
                if live {
                    self.preprocessor.warn(
                        Warning::Undef,
                        token.location,
                        format!("'{name}' is not defined, and counts as 0"),
                    );
                }
                Ok(false.into())
            }
            _ => Err(failed("expected a value in the condition".into())),
        }
    }
}

fn apply(kind: Kind, left: Value, right: Value) -> Option<Value> {
    let unsigned =
        left.unsigned || right.unsigned && !matches!(kind, Kind::ShiftLeft | Kind::ShiftRight);
    let operator = Operator::on_integers(kind, !unsigned);
    let operands = operator.order([left.bits, right.bits]);
    let bits = evaluate::operation(operator.op(), Type::I64, Type::I64, &operands)?;
    Some(Value {
        bits,
        unsigned: unsigned && !operator.compares(),
    })
}
