//! The text of one rule to its typed forms. The file is part of the compiler, so a mistake in it panics.

use std::iter::Peekable;

use connex_ir::text::{self, type_named};
use connex_ir::{Conversion, Op, Type};

use super::{Filler, Formula, MAX_HOLES, Rule, Term, commutes};

const INTEGERS: [Type; 3] = [Type::I32, Type::I64, Type::Vector];

enum Tree<'a> {
    Word(&'a str),
    Named(&'a str, Box<Tree<'a>>),
    /// With the type after a colon, which is that of the first operand.
    Operation(Op, Option<Type>, Vec<Tree<'a>>),
    Call(usize, Vec<Tree<'a>>),
}

/// Every form of a rule, for each of its types in which it makes sense.
pub fn rules(text: &str) -> Vec<Rule> {
    let mut rules = Vec::new();
    for text in choices(text) {
        let pieces = text.split_inclusive([' ', '(', ')']);
        let words = pieces.flat_map(|piece| match piece.strip_suffix(['(', ')']) {
            Some(word) => [word, &piece[word.len()..]],
            None => [piece.trim(), ""],
        });
        let words = &mut words.filter(|word| !word.is_empty()).peekable();
        let named = std::iter::from_fn(|| words.next_if(|word| type_named(word).is_some()));
        let types: Vec<Type> = named.filter_map(type_named).collect();
        let pattern = tree(words);
        assert_eq!(words.next(), Some("=>"), "in `{text}`");
        let replacement = tree(words);
        assert!(words.next().is_none_or(|word| word == "when"), "`{text}`");
        let conditions: Vec<Tree> =
            std::iter::from_fn(|| words.peek().is_some().then(|| tree(words))).collect();
        for &ty in if types.is_empty() {
            &INTEGERS
        } else {
            &types[..]
        } {
            let typed = |result| Typing::rule(ty, result, [&pattern, &replacement], &conditions);
            if let Some(rule) = typed(ty).or_else(|| typed(ty.truth())) {
                let patterns = commuted(&rule.pattern).into_iter().skip(1);
                let others: Vec<Rule> = patterns
                    .map(|pattern| Rule {
                        pattern,
                        ..rule.clone()
                    })
                    .collect();
                rules.push(rule);
                rules.extend(others);
            }
        }
    }
    rules
}

/// The text with each choice from its braces in their place.
fn choices(text: &str) -> Vec<String> {
    let pieces: Vec<&str> = text.split(['{', '}']).collect();
    let first = pieces.get(1).copied().unwrap_or_default();
    let choose = |choice: usize| {
        let chosen = pieces
            .iter()
            .enumerate()
            .map(|(index, &piece)| match piece {
                _ if index % 2 == 0 => Some(piece),
                "" => first.split('|').nth(choice),
                _ => piece.split('|').nth(choice),
            });
        let text: Option<String> = chosen.collect();
        text.expect("all braces of a rule have as many choices")
    };
    (0..first.split('|').count()).map(choose).collect()
}

/// tree = "(" operator tree* ")" | name "=" tree | word
fn tree<'a>(words: &mut Peekable<impl Iterator<Item = &'a str>>) -> Tree<'a> {
    let word = words.next().expect("a rule is complete");
    if let Some(name) = word.strip_suffix('=') {
        return Tree::Named(name, Box::new(tree(words)));
    } else if word != "(" {
        return Tree::Word(word);
    }
    let head = words.next().expect("a rule is complete");
    let (name, ty) = head.split_once(':').unwrap_or((head, ""));
    let operands = std::iter::from_fn(|| words.next_if_eq(&")").is_none().then(|| tree(words)));
    match Formula::function(name) {
        Some(function) => Tree::Call(function, operands.collect()),
        None => {
            let op = text::operation(name).unwrap_or_else(|| unreachable!("`{name}` is unknown"));
            Tree::Operation(op, type_named(ty), operands.collect())
        }
    }
}

/// A pattern, then the same with commuting operands exchanged. Constants always stand last.
fn commuted(pattern: &Term) -> Vec<Term> {
    let (op, ty, operands) = match pattern {
        Term::Node(op, ty, operands) => (*op, *ty, operands),
        Term::Named(hole, term) => {
            let named = |term| Term::Named(*hole, Box::new(term));
            return commuted(term).into_iter().map(named).collect();
        }
        _ => return vec![pattern.clone()],
    };
    let mut lists = vec![operands.clone()];
    for (position, operand) in operands.iter().enumerate() {
        let (count, forms) = (lists.len(), commuted(operand));
        for form in &forms[1..] {
            lists.extend_from_within(..count);
            let copies = lists.iter_mut().rev().take(count);
            copies.for_each(|list| list[position] = form.clone());
        }
    }
    let is_constant = |term: &Term| {
        matches!(
            term,
            Term::Constant(..) | Term::Hole(_, _, Filler::Constant)
        )
    };
    if commutes(op) && !is_constant(&operands[1]) && operands[0] != operands[1] {
        let count = lists.len();
        lists.extend_from_within(..);
        lists[count..].iter_mut().for_each(|list| list.swap(0, 1));
    }
    let node = |operands| Term::Node(op, ty, operands);
    lists.into_iter().map(node).collect()
}

/// Gives types to a rule's terms from the root down.
struct Typing<'a> {
    ty: Type,
    holes: Vec<(&'a str, Type)>,
    in_pattern: bool,
}

impl<'a> Typing<'a> {
    fn rule(
        ty: Type,
        result: Type,
        sides: [&Tree<'a>; 2],
        conditions: &[Tree<'a>],
    ) -> Option<Rule> {
        let mut typing = Typing {
            ty,
            holes: Vec::new(),
            in_pattern: true,
        };
        let pattern = typing.term(sides[0], result)?;
        assert!(typing.holes.len() <= MAX_HOLES);
        typing.in_pattern = false;
        Some(Rule {
            ty,
            pattern,
            replacement: typing.term(sides[1], result)?,
            conditions: conditions.iter().map(|it| typing.formula(it)).collect(),
        })
    }

    fn term(&mut self, tree: &Tree<'a>, ty: Type) -> Option<Term> {
        Some(match *tree {
            Tree::Word(word) if self.in_pattern && word.starts_with('#') => {
                Term::Hole(self.hole(word, ty)?, ty, Filler::Constant)
            }
            _ if self.is_constant(tree) => Term::Constant(ty, self.formula(tree)),
            Tree::Word(word) if word.starts_with('$') => {
                Term::Hole(self.hole(word, ty)?, ty, Filler::Varying)
            }
            Tree::Word(word) => Term::Hole(self.hole(word, ty)?, ty, Filler::Any),
            Tree::Named(name, ref tree) => {
                Term::Named(self.hole(name, ty)?, Box::new(self.term(tree, ty)?))
            }
            Tree::Operation(op, given, ref operands) => {
                let mut types = self.operand_types(op, ty, operands)?;
                types[0] = given.unwrap_or(types[0]);
                let typed = operands.iter().zip(types).map(|(it, ty)| self.term(it, ty));
                Term::Node(op, ty, typed.collect::<Option<_>>()?)
            }
            Tree::Call(..) => unreachable!("a call gives a constant"),
        })
    }

    /// The number of a hole, unless it has another type elsewhere.
    fn hole(&mut self, name: &'a str, ty: Type) -> Option<u8> {
        if self.in_pattern && self.holes.iter().all(|hole| hole.0 != name) {
            self.holes.push((name, ty));
        }
        let number = self.holes.iter().position(|&hole| hole == (name, ty))?;
        Some(number as u8)
    }

    /// `None` if the operation has no such result.
    fn operand_types(&self, op: Op, result: Type, operands: &[Tree]) -> Option<[Type; 3]> {
        use Type::*;
        let evident = || operands.iter().find_map(|it| self.evident_type(it));
        let operand = match (op, result) {
            (Op::Select, _) => return Some([result.truth(), result, result]),
            (Op::Binary(op), I64) if op.shifts() => return Some([I64, I32, Void]),
            (Op::Unary(_) | Op::Binary(_) | Op::FloatBinary(_) | Op::FloatNeg, _) => result,
            (Op::Compare(_) | Op::FloatCompare(_), _) => {
                Some(evident().unwrap_or(self.ty)).filter(|&ty| ty.truth() == result)?
            }
            (Op::Convert(Conversion::SignedToFloat | Conversion::UnsignedToFloat), _) => evident()?,
            (Op::Convert(Conversion::SignExtend | Conversion::ZeroExtend) | Op::Pair, I64)
            | (Op::Convert(Conversion::Reinterpret), F32)
            | (Op::Splat, Vector) => I32,
            (Op::Convert(Conversion::Low | Conversion::High), I32)
            | (Op::Convert(Conversion::Reinterpret), F64) => I64,
            (Op::Convert(Conversion::FloatResize), F64)
            | (Op::Convert(Conversion::Reinterpret), I32) => F32,
            (Op::Convert(Conversion::FloatResize), F32)
            | (Op::Convert(Conversion::Reinterpret), I64) => F64,
            _ => return None,
        };
        Some([operand; 3])
    }

    /// The type that a term has wherever it stands.
    fn evident_type(&self, tree: &Tree) -> Option<Type> {
        match *tree {
            Tree::Word(word) if !word.starts_with('#') => {
                Some(self.holes.iter().find(|hole| hole.0 == word)?.1)
            }
            Tree::Operation(Op::Compare(_), ..) => Some(self.ty.truth()),
            Tree::Operation(Op::Convert(Conversion::Low), ..) => Some(Type::I32),
            Tree::Operation(Op::Convert(Conversion::SignExtend | Conversion::ZeroExtend), ..) => {
                Some(Type::I64)
            }
            _ => None,
        }
    }

    fn number(&self, word: &str) -> Option<i64> {
        let least = self.ty.signed(1 << (self.ty.bits() - 1));
        match word {
            "width" => Some(self.ty.bits().into()),
            "min" => Some(least),
            "max" => Some(!least),
            "mask" => Some(self.ty.wrap(u64::MAX) as i64),
            _ => word.parse().ok(),
        }
    }

    fn is_constant(&self, tree: &Tree) -> bool {
        match tree {
            Tree::Word(word) => word.starts_with('#') || self.number(word).is_some(),
            Tree::Named(..) => false,
            Tree::Operation(.., operands) => operands.iter().all(|it| self.is_constant(it)),
            Tree::Call(..) => true,
        }
    }

    fn formula(&self, tree: &Tree) -> Formula {
        let each = |trees: &[Tree]| trees.iter().map(|it| self.formula(it)).collect();
        match *tree {
            Tree::Word(word) => match self.holes.iter().position(|hole| hole.0 == word) {
                Some(hole) => Formula::Hole(hole as u8),
                None => Formula::Number(self.number(word).expect("a formula names only holes")),
            },
            Tree::Named(..) => unreachable!("only a pattern names its terms"),
            Tree::Operation(op, _, ref operands) => Formula::Operation(op, each(operands)),
            Tree::Call(function, ref operands) => Formula::Call(function, each(operands)),
        }
    }
}
