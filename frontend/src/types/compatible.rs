//! Whether two types are the same to C, and the composite of two that are.

use super::{Length, Shape, SignatureData, Type, Types};

impl Types {
    pub fn compatible(&self, a: Type, b: Type) -> bool {
        a == b || self.qualifiers(a) == self.qualifiers(b) && self.compatible_unqualified(a, b)
    }

    pub fn compatible_unqualified(&self, a: Type, b: Type) -> bool {
        let (a, b) = (self.origin(a), self.origin(b));
        match (self.spelled(a), self.spelled(b)) {
            _ if a == b => true,
            (Shape::Error, _) | (_, Shape::Error) => true,
            (Shape::Enumeration(_), Shape::Enumeration(_)) => false,
            (Shape::Pointer(a), Shape::Pointer(b)) => self.compatible(a, b),
            (Shape::Array(_, Length::Fixed(m)), Shape::Array(_, Length::Fixed(n))) if m != n => {
                false
            }
            (Shape::Array(a, _), Shape::Array(b, _)) => self.compatible_unqualified(a, b),
            (Shape::Function(a), Shape::Function(b)) => {
                let known = self.agreeing.borrow().contains(&(a, b));
                known
                    || self.signatures_agree(&self.signatures[a], &self.signatures[b])
                        && self.agreeing.borrow_mut().insert((a, b))
            }
            _ => self.plain(a) == self.plain(b),
        }
    }

    fn signatures_agree(&self, a: &SignatureData, b: &SignatureData) -> bool {
        let survives_promotion = |signature: &SignatureData| {
            let unchanged = |&ty: &Type| self.plain(self.promoted_argument(ty)) == self.plain(ty);
            !signature.variadic && signature.parameters.iter().all(unchanged)
        };
        self.compatible_unqualified(a.result, b.result)
            && match (a.prototyped, b.prototyped) {
                (true, true) => {
                    let mut pairs = a.parameters.iter().zip(&b.parameters);
                    (a.variadic, a.parameters.len()) == (b.variadic, b.parameters.len())
                        && pairs.all(|(&a, &b)| self.compatible_unqualified(a, b))
                }
                _ => survives_promotion(a) && survives_promotion(b),
            }
    }

    /// The type that says all that two compatible types say. Where they say the same, it is `new`.
    pub fn composite(&mut self, old: Type, new: Type) -> Type {
        let shape = match (self.shape(old), self.shape(new)) {
            (a, b) if a == b => return new,
            (Shape::Pointer(a), Shape::Pointer(b)) => Shape::Pointer(self.composite(a, b)),
            (Shape::Array(a, length), Shape::Array(b, Length::Unknown))
            | (Shape::Array(a, length @ Length::Fixed(_)), Shape::Array(b, _))
            | (Shape::Array(a, _), Shape::Array(b, length)) => {
                Shape::Array(self.composite(a, b), length)
            }
            (Shape::Function(_), Shape::Function(b)) if !self.signatures[b].prototyped => {
                return old;
            }
            _ => return new,
        };
        if shape == self.shape(new) {
            new
        } else {
            self.add(shape).with(new.qualifiers())
        }
    }
}
