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

fn argument_of(conversion: u8, length: &[u8], scans: bool) -> Option<Wanted> {
    let integer = match length {
        b"hh" => Type::SIGNED_CHAR,
        b"h" => Type::SHORT,
        b"l" => Type::LONG,
        b"ll" | b"j" | b"q" | b"L" => Type::LONG_LONG,
        _ => Type::INT,
    };
    let is_integer = b"diuoxXb".contains(&conversion);
    let is_real = b"aefgAEFG".contains(&conversion);
    let wide = integer >= Type::LONG;
    Some(match conversion {
        _ if is_integer && !scans => Wanted::Value(integer.max(Type::INT)),
        _ if is_integer || conversion == b'n' => Wanted::PointerTo(integer),
        _ if is_real && !scans => Wanted::Value(Type::DOUBLE),
        _ if is_real => Wanted::PointerTo(if wide { Type::DOUBLE } else { Type::FLOAT }),
        b'c' if !scans => Wanted::Value(Type::INT),
        b'[' if !scans => return None,
        b's' | b'c' | b'[' => Wanted::PointerTo(if wide { Type::INT } else { Type::CHAR }),
        b'p' => Wanted::AnyPointer,
        _ => return None,
    })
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
        let wanted = match text.get(letter) {
            Some(b'%') => None,
            Some(&conversion) => Some(
                argument_of(conversion, &text[length..letter], scans)
                    .ok_or_else(|| format!("invalid conversion '{written}' in the format"))?,
            ),
            None => return Err("the format ends inside a conversion".into()),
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
