//! Accesses, values and conditions.

use super::{INTEGERS, Kernel, Kind};

impl Kernel<'_> {
    fn element(&mut self, pointer: usize, reach: i64) -> String {
        let mut index = String::from("0");
        let crossed = self.crosses.then(|| self.dice.pick(&["", "m", "m", "n"]));
        for mut level in self.levels.clone() {
            if let Some((crossed, third)) =
                crossed.zip(self.levels.iter().find(|other| other.bound == "k"))
            {
                if level.bound == "k" {
                    continue;
                } else if level.bound == crossed {
                    level.counter = third.counter.clone();
                }
            }
            let factor = self.shapes[pointer][["n", "m", "k"]
                .iter()
                .position(|&bound| bound == level.bound)
                .expect("a size")];
            let step = if self.dice.chance(reach) {
                self.dice.pick(&[-1, -1, 1, 1, 2, -3])
            } else {
                0
            };
            let halved = if self.dice.chance(1) {
                self.dice.pick(&[" / 2", " >> 1"])
            } else {
                ""
            };
            let mut place = format!("((int){}{halved}) + {step}", level.counter);
            if step != 0 && self.dice.chance(4) {
                place = format!("least(most({place}, 0), {} - 1)", level.bound);
            }
            index += &format!(" + ({place}) * {factor}");
        }
        let offset = if self.dice.chance(reach / 4) {
            self.dice.pick(&["1", "1", "2", "v", "150"])
        } else {
            "0"
        };
        format!("AT(p{pointer}, {index} + {offset})")
    }

    pub(super) fn target(&mut self) -> String {
        let pointer = self.dice.between(0, self.outputs as i64 - 1) as usize;
        self.element(pointer, self.reach / 8)
    }

    pub(super) fn source(&mut self) -> (usize, String) {
        let reads_outputs = self.dice.chance(match self.kind {
            Kind::Neighbours => 100,
            Kind::Nest => 60,
            _ => 20,
        });
        let first = if reads_outputs { 0 } else { self.outputs };
        let pointer = self.dice.between(first as i64, self.inputs as i64 - 1) as usize;
        (pointer, self.element(pointer, self.reach))
    }

    /// An `int`.
    pub(super) fn expression(&mut self, depth: u32) -> String {
        if depth == 0 || self.dice.chance(15) {
            return match self.dice.between(0, 11) {
                0 => self
                    .dice
                    .pick(&["1", "3", "255", "-77", "40000", "x"])
                    .into(),
                1 => format!("(int){}", self.dice.pick(&self.levels).counter),
                2..=5 if !self.locals.is_empty() => {
                    format!("(int){}", self.dice.pick(&self.locals))
                }
                _ => format!("(int){}", self.source().1),
            };
        }
        let (a, b) = (self.expression(depth - 1), self.expression(depth - 1));
        match self.dice.between(0, 15) {
            0..=5 => format!(
                "(int)((unsigned){a} {} {b})",
                self.dice.pick(&["+", "+", "-", "*"])
            ),
            6 | 7 => format!("({a} {} {b})", self.dice.pick(&["&", "|", "^", "<", "=="])),
            8 => format!("({a} >> {})", self.dice.between(1, 17)),
            9 => format!("{}({a}, {b})", self.dice.pick(&["least", "most"])),
            10 => format!("({})({a} ^ {b})", self.dice.pick(&INTEGERS[..4])),
            11 => format!("({} ? {a} : {b})", self.condition()),
            12 => format!(
                "((int16_t){a} {} ({b} & 255 | 1))",
                self.dice.pick(&["/", "%"])
            ),
            13 => format!("(int)AT(p3, {a} & {})", self.dice.pick(&[7, 63, 255])),
            14 => format!("({a} / {})", self.dice.pick(&[2, 3, 10])),
            _ if self.dice.chance(50) => self.trapped(a),
            _ => a,
        }
    }

    /// The same value, with a fault for an iteration that the loop does not have. `none` is 0.
    fn trapped(&mut self, value: String) -> String {
        let level = self.dice.pick(&self.levels);
        if level.is_triangular {
            return value;
        }
        let (counter, bound) = (level.counter, level.bound);
        let fault = self.dice.pick(&["x / none", "*(int16_t *)none"]);
        format!("((unsigned){counter} >= {bound} + none ? {fault} : {value})")
    }

    pub(super) fn condition(&mut self) -> String {
        let a = self.expression(0);
        let test = match self.dice.between(0, 3) {
            0 => format!("{a} & 1"),
            1 => format!("({a} & 63) {} 0", self.dice.pick(&["==", "!="])),
            _ => format!(
                "{a} {} {}",
                self.dice.pick(&["<", ">", "<=", "!="]),
                self.expression(0)
            ),
        };
        if self.dice.chance(10) {
            format!("__builtin_expect(!!({test}), {})", self.dice.between(0, 1))
        } else {
            test
        }
    }
}
