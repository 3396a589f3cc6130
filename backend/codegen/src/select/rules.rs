//! Rewrite rules: the algebra of `algebra.rules`, and the rewrites among the description's expansions.

use std::iter::Peekable;

use connex_isa::{BinaryOp, Mode, Reduction, Replacement, UnaryOp};
use rustc_hash::FxHashMap;

use crate::target::Target;
use crate::target::effects::{expansion_holes, expansion_term};
use crate::target::matcher::{MAX_HOLES, Pattern};
use crate::target::term::{Hole, Kind, Term};

/// When a rule is used: the section of the file that it stands in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Section {
    Missing,
    Always,
    Optimizing,
    Address,
}

#[derive(Clone, Debug)]
pub struct Rule {
    pub section: Section,
    pub pattern: Pattern,
    pub replacement: Term,
    /// Over the pattern's numbers; the rule applies if it is not zero.
    pub condition: Option<Term>,
}

/// The rules for one machine, by the operator at their root.
pub struct Rules(FxHashMap<(Kind, Mode), Vec<Rule>>);

impl Rules {
    pub fn new(target: &Target) -> Rules {
        let machine = target.machine;
        let rewrites = machine.expansions.iter().filter_map(|expansion| {
            let Replacement::Rewrite(replacement) = &expansion.replacement else {
                return None;
            };
            let term = expansion_term(&expansion.pattern, machine)?;
            let replacement = expansion_term(replacement, machine)?;
            (term != replacement && expansion.variables.len() <= MAX_HOLES).then(|| Rule {
                section: Section::Always,
                pattern: Pattern::new(term, expansion_holes(expansion)),
                replacement,
                condition: None,
            })
        });
        let mut rules = FxHashMap::<_, Vec<_>>::default();
        for rule in algebra(machine.array.is_some())
            .into_iter()
            .map(|(_, rule)| rule)
            .chain(rewrites)
        {
            let Some((kind, mode)) = rule.pattern.term.root() else {
                continue;
            };
            let is_general = |&tile: &u16| {
                let tile = &target.tiles[usize::from(tile)];
                tile.steps.len() == 1
                    && tile.pattern.term.holes().count_ones() as usize + 1
                        == tile.pattern.term.size()
            };
            if rule.section != Section::Missing
                || !target.tiles_for(kind, mode).iter().any(is_general)
            {
                rules.entry((kind, mode)).or_default().push(rule);
            }
        }
        Rules(rules)
    }

    pub fn rooted_at(&self, kind: Kind, mode: Mode) -> &[Rule] {
        self.0.get(&(kind, mode)).map_or(&[], Vec::as_slice)
    }
}

/// Each rule of the file with its name, once for each mode and, of a predicate, each polarity.
fn algebra(vectors: bool) -> Vec<(&'static str, Rule)> {
    let (mut rules, mut section) = (Vec::new(), Section::Always);
    for line in include_str!("algebra.rules").lines() {
        let line = line.split(';').next().unwrap_or_default().trim();
        let Some((name, text)) = line.split_once(':') else {
            section = match line {
                "" => section,
                "[missing]" => Section::Missing,
                "[always]" => Section::Always,
                "[optimizing]" => Section::Optimizing,
                "[address]" => Section::Address,
                _ => unreachable!("`{line}` is neither a rule nor a section"),
            };
            continue;
        };
        let (modes, text): (&[Mode], _) = match text.trim_start().split_once(' ') {
            Some(("scalar", rest)) => (&[Mode::Scalar], rest),
            Some(("vector", rest)) => (&[Mode::Vector], rest),
            _ => (&[Mode::Scalar, Mode::Vector], text),
        };
        for &mode in modes
            .iter()
            .filter(|&&mode| vectors || mode == Mode::Scalar)
        {
            let rule = parse_rule(text, mode, section);
            if let Some((Kind::If | Kind::Unless, _)) = rule.pattern.term.root() {
                let mut mirrored = rule.clone();
                mirrored.pattern.term = mirrored.pattern.term.complement();
                mirrored.replacement = mirrored.replacement.complement();
                rules.push((name, mirrored));
            }
            rules.push((name, rule));
        }
    }
    rules
}

fn parse_rule(text: &str, mode: Mode, section: Section) -> Rule {
    let words =
        text.split_inclusive([' ', '(', ')'])
            .flat_map(|piece| match piece.strip_suffix(')') {
                Some(word) => [word, ")"],
                None => [piece.trim(), ""],
            });
    let mut parser = Parser {
        words: words.filter(|word| !word.is_empty()).peekable(),
        names: Vec::new(),
        holes: Vec::new(),
    };
    let term = parser.term(mode);
    assert_eq!(parser.words.next(), Some("=>"), "in `{text}`");
    let replacement = parser.term(mode);
    let condition = parser.words.next().map(|_when| parser.term(mode));
    Rule {
        section,
        pattern: Pattern {
            term,
            holes: parser.holes,
        },
        replacement,
        condition,
    }
}

struct Parser<'a, I: Iterator<Item = &'a str>> {
    words: Peekable<I>,
    names: Vec<&'a str>,
    holes: Vec<Hole>,
}

impl<'a, I: Iterator<Item = &'a str>> Parser<'a, I> {
    /// term = "(" operator term* ")" | number | hole
    fn term(&mut self, mode: Mode) -> Term {
        let lowest = mode.signed(1 << (mode.bits() - 1));
        match self.words.next().expect("a rule is complete") {
            "(" => {
                let kind = operator(self.words.next().unwrap_or_default());
                let operands = (0..kind.arity())
                    .map(|position| self.term(kind.operand_mode(mode, position)))
                    .collect();
                assert_eq!(
                    self.words.next(),
                    Some(")"),
                    "{kind:?} has too many operands"
                );
                Term::Node(kind, mode, operands)
            }
            "width" => Term::Number(mode.bits() as i32),
            "min" => Term::Number(lowest),
            "max" => Term::Number(!lowest),
            word => word
                .parse()
                .map_or_else(|_| self.hole(word, mode), Term::Number),
        }
    }

    fn hole(&mut self, name: &'a str, mode: Mode) -> Term {
        if !self.names.contains(&name) {
            self.names.push(name);
            self.holes.push(match name.as_bytes()[0] {
                b'#' => Hole::ANY_NUMBER,
                b'?' => Hole::Boolean,
                _ => Hole::Value(mode),
            });
        }
        Term::Hole(
            self.names
                .iter()
                .position(|&other| other == name)
                .unwrap_or_default() as u8,
        )
    }
}

fn operator(name: &str) -> Kind {
    let special = || match name {
        "if" => Kind::If,
        "unless" => Kind::Unless,
        "select" => Kind::Select,
        _ => unreachable!("a rule names the unknown operator `{name}`"),
    };
    let rtl = BinaryOp::named(name)
        .map(Kind::Binary)
        .or_else(|| UnaryOp::named(name).map(Kind::Unary));
    rtl.or_else(|| Reduction::named(name).map(Kind::Reduce))
        .unwrap_or_else(special)
}

#[cfg(test)]
mod tests {
    use connex_ir::Random;

    use super::*;

    /// How many trials met the rule's condition, or the values that refute it.
    fn trial(rule: &Rule) -> Result<usize, Vec<i32>> {
        let mut random = Random(1);
        let (_, mode) = rule.pattern.term.root().unwrap();
        let mut applied = 0;
        for _ in 0..4000 {
            let draw = |hole: &Hole| match *hole {
                Hole::Boolean => random.below(2) as i32,
                Hole::Value(mode) => mode.signed(random.edgy() as u32),
                _ => mode.signed(random.edgy() as u32),
            };
            let values: Vec<i32> = rule.pattern.holes.iter().map(draw).collect();
            let value = |term: &Term| {
                term.evaluate(&|hole| Some(values[usize::from(hole)]))
                    .unwrap()
            };
            if rule
                .condition
                .as_ref()
                .is_none_or(|condition| value(condition) != 0)
            {
                applied += 1;
                if value(&rule.pattern.term) != value(&rule.replacement) {
                    return Err(values);
                }
            }
        }
        Ok(applied)
    }

    #[test]
    fn every_rule_holds_on_random_values() {
        for (name, rule) in algebra(true) {
            assert!(
                matches!(trial(&rule), Ok(50..)),
                "{name}: {:?}",
                trial(&rule)
            );
        }
    }

    #[test]
    fn both_sides_of_every_rule_name_the_same_values() {
        for (name, rule) in algebra(true) {
            let values = (0..)
                .zip(&rule.pattern.holes)
                .filter(|(_, hole)| !hole.is_constant());
            let values = values.fold(0, |all, (number, _)| all | 1 << number);
            assert_eq!(
                rule.pattern.term.holes() & values,
                rule.replacement.holes() & values,
                "{name}"
            );
        }
    }

    #[test]
    fn a_rule_without_its_condition_is_refuted() {
        assert!(
            trial(&parse_rule(
                "(le a #k) => (lt a (plus #k 1))",
                Mode::Vector,
                Section::Always
            ))
            .is_err()
        );
    }
}
