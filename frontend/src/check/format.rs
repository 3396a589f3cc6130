//! Checks the arguments of `printf`, `scanf` and their kin against a constant format.

use super::Checker;
use crate::ast::{Expr, Format};
use crate::constant;
use crate::diagnostic::Warning;
use crate::types::{Shape, Type};

/// What a conversion does with its argument.
#[derive(Clone, Copy)]
enum Wanted {
    Value(Type),
    PointerTo(Type),
    AnyPointer,
}

/// Each conversion that takes an argument, as written, or what is wrong with the format.
fn conversions(mut text: &[u8], scans: bool) -> Result<Vec<(String, Wanted)>, String> {
    let mut found = Vec::new();
    while let Some(start) = memchr::memchr(b'%', text) {
        let run = |from: usize, set: &[u8]| {
            from + text[from..]
                .iter()
                .take_while(|byte| set.contains(byte))
                .count()
        };
        let length = run(start + 1, b"-+ #'0123456789.*");
        let letter = run(length, b"hljztLq");
        let mut end = letter + 1;
        let written = String::from_utf8_lossy(&text[start..end.min(text.len())]).into_owned();
        let stars = text[start..length]
            .iter()
            .filter(|&&byte| byte == b'*')
            .count();
        let (integer, wide) = match &text[length..letter] {
            b"hh" => (Type::SIGNED_CHAR, false),
            b"h" => (Type::SHORT, false),
            b"l" => (Type::LONG, true),
            b"ll" | b"j" | b"q" | b"L" => (Type::LONG_LONG, true),
            _ => (Type::INT, false),
        };
        let wanted = match (text.get(letter), scans) {
            (Some(b'%'), _) => None,
            (Some(b'$'), _) => return Ok(found),
            (Some(b'd' | b'i' | b'u' | b'o' | b'x' | b'X' | b'b'), false) => {
                Some(Wanted::Value(integer.max(Type::INT)))
            }
            (Some(b'd' | b'i' | b'u' | b'o' | b'x' | b'X' | b'b'), true) | (Some(b'n'), _) => {
                Some(Wanted::PointerTo(integer))
            }
            (Some(b'a' | b'A' | b'e'..=b'g' | b'E'..=b'G'), false) => {
                Some(Wanted::Value(Type::DOUBLE))
            }
            (Some(b'a' | b'A' | b'e'..=b'g' | b'E'..=b'G'), true) => {
                Some(Wanted::PointerTo(if wide {
                    Type::DOUBLE
                } else {
                    Type::FLOAT
                }))
            }
            (Some(b'c'), false) => Some(Wanted::Value(Type::INT)),
            (Some(b's'), _) | (Some(b'c' | b'['), true) => {
                Some(Wanted::PointerTo(if wide { Type::INT } else { Type::CHAR }))
            }
            (Some(b'p'), _) => Some(Wanted::AnyPointer),
            (Some(_), _) => return Err(format!("invalid conversion '{written}' in the format")),
            (None, _) => return Err("the format ends inside a conversion".into()),
        };
        if text[letter] == b'[' {
            let members = (run(end, b"^") + 1).min(text.len());
            end = members
                + memchr::memchr(b']', &text[members..])
                    .ok_or("the format has no ']' for its '%['")?;
        }
        if !scans {
            found.extend((0..stars).map(|_| ("*".into(), Wanted::Value(Type::INT))));
        }
        found.extend(
            wanted
                .filter(|_| !scans || stars == 0)
                .map(|wanted| (written, wanted)),
        );
        text = &text[end..];
    }
    Ok(found)
}

impl Checker<'_> {
    pub(super) fn check_format(&mut self, format: Format, arguments: &[Expr]) {
        let Some(&string) = arguments.get(usize::from(format.string)) else {
            return;
        };
        let Some(text) = constant::string(&self.unit, string).filter(|text| !text.contains(&b'$'))
        else {
            return;
        };
        let wanted = match conversions(text, format.scans) {
            Ok(wanted) => wanted,
            Err(text) => return self.warn(Warning::Format, self.span(string), text),
        };
        let Some(given) = format
            .first_argument
            .and_then(|first| arguments.get(usize::from(first)..))
        else {
            return;
        };
        for ((written, wanted), &argument) in wanted.iter().zip(given) {
            let ty = self.ty(argument);
            if let Some(expected) = self.format_mismatch(*wanted, ty) {
                let text = format!(
                    "'{written}' expects {}, but the argument has type {}",
                    self.quoted(expected),
                    self.quoted(ty)
                );
                self.warn(Warning::Format, self.span(argument), text);
            }
        }
        if let Some((written, _)) = wanted.get(given.len()) {
            self.warn(
                Warning::Format,
                self.span(string),
                format!("'{written}' has no argument"),
            );
        } else if let Some(&excess) = given.get(wanted.len()) {
            self.warn(
                Warning::Format,
                self.span(excess),
                "the format does not use this argument",
            );
        }
    }

    /// The type that was expected, unless `given` is passed in the same way.
    fn format_mismatch(&mut self, wanted: Wanted, given: Type) -> Option<Type> {
        let types = &mut self.unit.types;
        let alike = |a: Type, b: Type| {
            types.is_arithmetic(a)
                && types.is_float(a) == types.is_float(b)
                && types.size(a) == types.size(b)
        };
        match (wanted, types.shape(given)) {
            (_, Shape::Error) | (Wanted::AnyPointer, Shape::Pointer(_)) => None,
            (Wanted::Value(ty), _) => (!alike(given, ty)).then_some(ty),
            (Wanted::PointerTo(ty), Shape::Pointer(target))
                if alike(target, ty) || types.is_void(target) =>
            {
                None
            }
            (Wanted::PointerTo(ty), _) => Some(types.pointer_to(ty)),
            (Wanted::AnyPointer, _) => Some(Type::VOID_POINTER),
        }
    }
}
