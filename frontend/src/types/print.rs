//! Types in C's own syntax, for messages.

use super::{ATOMIC, BASIC, CONST, Length, RESTRICT, Shape, SignatureData, Type, Types, VOLATILE};
use crate::name::{Name, Names};

/// A longer spelling is cut short.
const MOST_BYTES: usize = 300;

impl Types {
    /// The type in quotes, and what it stands for if it is a typedef.
    pub fn quoted(&self, ty: Type, names: &Names) -> String {
        let [written, meant] =
            [ty, self.origin(ty).with(ty.qualifiers())].map(|ty| self.spelling(ty, names));
        if written == meant || meant.contains('(') && !meant.contains(")(") {
            return format!("'{written}'");
        }
        format!("'{written}' (aka '{meant}')")
    }

    pub fn spelling(&self, ty: Type, names: &Names) -> String {
        self.around(ty, String::new(), names, MOST_BYTES)
    }

    fn parameter_list(&self, signature: &SignatureData, names: &Names, room: usize) -> String {
        let share = room * 2 / (signature.parameters.len() + 2);
        let parameter = |&ty: &Type| self.around(ty, String::new(), names, share);
        let mut list: Vec<String> = signature.parameters.iter().map(parameter).collect();
        list.extend(signature.variadic.then(|| "...".into()));
        list.extend((list.is_empty() && signature.prototyped).then(|| "void".into()));
        list.join(", ")
    }

    /// Spells `ty` around the part of a declarator that is nearer to the name.
    fn around(&self, ty: Type, inner: String, names: &Names, room: usize) -> String {
        if inner.len() >= room {
            return format!("... {inner}");
        }
        let qualifiers = qualifier_words(ty);
        let tagged = |keyword: &str, tag: Name| match tag {
            Name::NONE => format!("{keyword} (unnamed)"),
            _ => format!("{keyword} {}", names.text(tag)),
        };
        let grouped = || {
            if inner.starts_with('*') {
                format!("({inner})")
            } else {
                inner.clone()
            }
        };
        let base = match self.spelled(ty) {
            Shape::Alias(Name::NONE, target) => {
                return self.around(target.with(ty.qualifiers()), inner, names, room);
            }
            Shape::Alias(name, _) => names.text(name).into_owned(),
            Shape::Pointer(target) => {
                return self.around(
                    target,
                    format!("*{qualifiers}{inner}").trim_end().into(),
                    names,
                    room,
                );
            }
            Shape::Array(element, length) => {
                let length = match length {
                    Length::Fixed(length) => length.to_string(),
                    Length::Unknown => String::new(),
                    Length::Variable(_) => "*".into(),
                };
                return self.around(element, format!("{}[{length}]", grouped()), names, room);
            }
            Shape::Function(signature) => {
                let signature = &self.signatures[signature];
                let inner = format!(
                    "{}({})",
                    grouped(),
                    self.parameter_list(signature, names, room)
                );
                return self.around(signature.result, inner, names, room);
            }
            Shape::Record(record) => {
                let record = &self.records[record];
                tagged(if record.union { "union" } else { "struct" }, record.tag)
            }
            Shape::Enumeration(enumeration) => tagged("enum", self.enumerations[enumeration].tag),
            _ => BASIC[ty.index()].0.into(),
        };
        let gap = if inner.is_empty() || inner.starts_with('[') {
            ""
        } else {
            " "
        };
        format!("{qualifiers}{base}{gap}{inner}")
    }
}

/// Each is followed by a space.
fn qualifier_words(ty: Type) -> String {
    let words = [
        (CONST, "const "),
        (VOLATILE, "volatile "),
        (RESTRICT, "restrict "),
        (ATOMIC, "_Atomic "),
    ];
    words
        .iter()
        .filter(|(bit, _)| ty.has(*bit))
        .map(|(_, word)| *word)
        .collect()
}
