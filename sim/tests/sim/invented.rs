//! Random instructions with several effects each, such as an edited description may have.
//!
//! They keep to the registers and memory that `random` leaves free, and a jump skips one instruction.

use crate::random::Random;

const COUNT: usize = 10;

/// The definitions of `invented0` and so on.
pub fn instructions(random: &mut Random) -> String {
    let define = |number| {
        let [d, a, b] = [(); 3].map(|()| random.pick(&["SI", "VHI"]));
        let mut inventor = Inventor {
            operands: [("d", d), ("a", a), ("b", b)],
            random,
        };
        let (effects, latency) = (inventor.effects(), random.pick(&[1, 4, 4, 9]));
        format!(
            "(define_insn (invented{number} d:{d} a:{a} b:{b}) \"x\"
              (encode register (opcode {})) (latency {latency}) {effects})\n",
            0xA0 + number
        )
    };
    (0..COUNT).map(define).collect()
}

struct Inventor<'a> {
    operands: [(&'static str, &'static str); 3],
    random: &'a mut Random,
}

impl Inventor<'_> {
    fn effects(&mut self) -> String {
        let mut kinds: Vec<u64> = (0..=self.random.below(4))
            .map(|_| self.random.below(14))
            .collect();
        kinds.sort_unstable();
        kinds.dedup();
        kinds.into_iter().map(|kind| self.effect(kind)).collect()
    }

    fn effect(&mut self, kind: u64) -> String {
        let (word, cells) = (self.value("SI", 2), self.value("VHI", 2));
        match kind {
            0..3 => match self.operands[kind as usize] {
                (name, "SI") => format!("(set {name} {word})"),
                (name, _) => format!("(set {name} {cells})"),
            },
            3 => format!("(set {} {word})", self.random.pick(&["ext", "R1"])),
            4 => format!("(set {} {cells})", self.random.pick(&["array_ext", "R17"])),
            5 => format!("(set carry {cells})"),
            6 => {
                let place = self.main();
                let store = format!("(set {place} (plus {place} {word}))");
                self.sometimes(store)
            }
            7 => {
                let place = self.line();
                format!("(set {place} (plus {place} {cells}))")
            }
            8 => {
                let enter = format!("(mask_enter {cells})");
                let changes = [&enter, "(mask_invert)", "(mask_leave)", "(mask_reset)"];
                self.random.pick(&changes).to_owned()
            }
            9 => self.sometimes("(set pc (plus pc 8))".into()),
            10 => format!(
                "(shift_cells {} {} {cells} (and {word} 19))",
                self.random.pick(&["left", "right"]),
                self.random.pick(&["zero", "rotate", "repeat"])
            ),
            11 => format!(
                "(if (eq {} 12345) (fault illegal))",
                self.random.pick(&[&word, &cells])
            ),
            12 => "(wait shift)".into(),
            _ => "(wait transfers)".into(),
        }
    }

    fn sometimes(&mut self, effect: String) -> String {
        match self.random.one_in(2) {
            true => effect,
            false => format!("(if (and {} 1) {effect})", self.value("SI", 1)),
        }
    }

    fn main(&mut self) -> String {
        let access = self.random.pick(&["mem8", "mem16", "mem32"]);
        format!("({access} (plus R11 (and {} 28)))", self.value("SI", 0))
    }

    fn line(&mut self) -> String {
        let mode = self.random.pick(&["SI", "SI", "VHI"]);
        format!("(line (plus R12 (and {} 12)))", self.value(mode, 0))
    }

    fn value(&mut self, mode: &'static str, depth: u32) -> String {
        if depth == 0 || self.random.one_in(4) {
            let others: &[&str] = match mode {
                "SI" => &["ext", "R1", "index", "pc", "3"],
                _ => &[
                    "array_ext",
                    "R17",
                    "index:VHI",
                    "carry",
                    "active",
                    "first_active",
                ],
            };
            let operands = self.operands.iter().filter(|operand| operand.1 == mode);
            let names = operands.flat_map(|operand| [operand.0; 4]);
            let names: Vec<&str> = names.chain(others.iter().copied()).collect();
            return self.random.pick(&names).into();
        }
        let [a, b, c] = [(); 3].map(|()| self.value(mode, depth - 1));
        match (self.random.below(10), mode) {
            (0, "SI") => self.main(),
            (0, _) => self.line(),
            (1 | 2, "SI") => format!(
                "(reduce_{} {})",
                self.random.pick(&["sum", "or", "max", "min"]),
                self.value("VHI", depth - 1)
            ),
            (1, _) => format!("(splat {})", self.value("SI", depth - 1)),
            (2, _) if self.random.one_in(2) => "shift_register".into(),
            (3, _) => format!("(if_then_else {a} {b} {c})"),
            (4, _) => format!("({} {a})", self.random.pick(&["not", "neg", "popcount"])),
            _ => {
                let operators = [
                    "plus", "minus", "mult", "xor", "and", "lt", "eq", "ne", "ashift",
                ];
                format!("({} {a} {b})", self.random.pick(&operators))
            }
        }
    }
}
