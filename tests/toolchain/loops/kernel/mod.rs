//! Writes one random kernel: a function over four pointers, three sizes and two pitches.
//!
//! Every access is spelled `AT(pointer, index)`, so that the reference build can note which bytes
//! the program touches. Arithmetic that could overflow is unsigned, and divisors are odd and positive.

mod expression;
mod statement;

use connex_ir::Random;

pub const POINTERS: usize = 4;
pub const RESULTS: usize = 8;
pub const INTEGERS: [&str; 6] = [
    "int8_t", "uint8_t", "int16_t", "uint16_t", "int32_t", "uint32_t",
];

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Kind {
    Loop,
    Nest,
    Divergent,
    /// Several loops over the same elements, which may fuse.
    Neighbours,
}

impl Kind {
    pub const ALL: [Kind; 4] = [Kind::Loop, Kind::Nest, Kind::Divergent, Kind::Neighbours];
}

/// A loop that is open, by its counter and the parameter that bounds it.
#[derive(Clone)]
struct Level {
    counter: String,
    bound: &'static str,
    /// Whether an outer counter bounds it instead.
    is_triangular: bool,
}

pub struct Kernel<'a> {
    dice: &'a mut Random,
    kind: Kind,
    pub types: [&'static str; POINTERS],
    /// For each pointer, what multiplies the counters that `n`, `m` and `k` bound.
    shapes: [[&'static str; 3]; POINTERS],
    /// Pointers below this are written.
    outputs: usize,
    /// Pointers below this are read.
    inputs: usize,
    levels: Vec<Level>,
    locals: Vec<String>,
    names: usize,
    /// The totals that are still free.
    totals: Vec<usize>,
    /// How likely an access is to reach a neighbour, in percent.
    reach: i64,
    /// Whether the counter that `k` bounds picks rows and columns, as in elimination and shortest paths.
    crosses: bool,
    /// The counters that are declared before all loops, and so outlive their own.
    lasting: Vec<String>,
    body: String,
}

impl<'a> Kernel<'a> {
    pub fn new(dice: &'a mut Random, kind: Kind) -> Kernel<'a> {
        let common = if dice.chance(50) {
            "int16_t"
        } else {
            dice.pick(&INTEGERS)
        };
        let (mixed, floats, plain) = (dice.chance(40), dice.chance(6), dice.chance(60));
        let types = [(); POINTERS].map(|()| match () {
            _ if floats && dice.chance(70) => "float",
            _ if mixed && dice.chance(10) => "uint64_t",
            _ if mixed => dice.pick(&INTEGERS),
            _ => common,
        });
        let timed = dice.chance(50);
        let shapes = [0, 1, 2, 3].map(|pointer| match plain || dice.chance(40) {
            true if pointer < 2 || dice.chance(50) => [
                "1",
                "w",
                if timed {
                    "0"
                } else {
                    dice.pick(&["w * 4", "0"])
                },
            ],
            true => dice.pick(&[
                ["1", "0", "w"],
                ["0", "w", "1"],
                ["1", "0", "0"],
                ["0", "1", "0"],
                ["1", "w", "1"],
                ["1", "w", "w"],
            ]),
            false => [
                dice.pick(&["1", "2", "2", "3", "4", "-1", "-2", "v"]),
                dice.pick(&["w", "w", "-w", "1", "0"]),
                dice.pick(&["0", "1", "w"]),
            ],
        });
        let (outputs, inputs, reach) = match kind {
            // Loops fuse only if no two of their pointers might overlap.
            Kind::Neighbours => (1, dice.pick(&[1, 1, POINTERS]), dice.pick(&[0, 0, 10])),
            _ => (dice.pick(&[1, 1, 2]), POINTERS, dice.pick(&[0, 30, 70])),
        };
        let totals = (0..RESULTS / 2).collect();
        let crosses = kind == Kind::Nest && dice.chance(25);
        Kernel {
            dice,
            kind,
            types,
            shapes,
            outputs,
            inputs,
            levels: Vec::new(),
            locals: Vec::new(),
            names: 0,
            totals,
            reach,
            crosses,
            lasting: Vec::new(),
            body: String::new(),
        }
    }

    /// The definition. `prologue` may make some parameters constants.
    pub fn write(&mut self, name: &str, prologue: &str) -> String {
        let order: &[&'static str] = match self.kind {
            Kind::Nest => self.dice.pick(&[
                &["m", "n"][..],
                &["m", "n"],
                &["n", "m"],
                &["k", "m", "n"],
                &["k", "m", "n"],
                &["m", "k", "n"],
                &["m", "n", "k"],
                &["n", "m", "k"],
                &["k", "n"],
                &["n", "k"],
            ]),
            _ if self.dice.chance(15) => &["m", "n"],
            _ => &["n"],
        };
        let nests = match self.kind {
            Kind::Neighbours => self.dice.between(2, 3),
            _ => 1 + i64::from(self.dice.chance(15)),
        };
        (0..nests).for_each(|_| self.nest(order));
        self.line("at1 ^= bits_of(extreme);");
        let mut counters = String::new();
        for counter in std::mem::take(&mut self.lasting) {
            counters += &format!("int {counter} = 0;\n");
            self.line(format!("at0 = at0 * 31u + {counter};"));
        }
        let pointers: String = (0..POINTERS)
            .map(|each| format!("{} *p{each}, ", self.types[each]))
            .collect();
        let declare = |each| {
            format!(
                "{} t{each} = x; int at{each} = -1;\n",
                self.dice
                    .pick(&["int", "int", "unsigned", "int16_t", "uint8_t", "long long"])
            )
        };
        let totals: String = (0..RESULTS / 2).map(declare).collect();
        let results: String = (0..RESULTS / 2)
            .map(|each| {
                format!(
                    "out[{}] = t{each}; out[{}] = at{each};\n",
                    2 * each,
                    2 * each + 1
                )
            })
            .collect();
        format!(
            "__attribute__((noinline)) void {name}({pointers}int n, int m, int k, int w, int v, int x, long long *out) {{\n{prologue}int none = zero; float extreme = x;\n{counters}{totals}{}{results}}}\n",
            self.body
        )
    }

    fn line(&mut self, text: impl AsRef<str>) {
        self.body += text.as_ref();
        self.body += "\n";
    }

    fn fresh(&mut self, stem: &str) -> String {
        self.names += 1;
        format!("{stem}{}", self.names)
    }

    /// Writes `head`, a block and `tail`, forgetting the block's variables.
    fn block(&mut self, head: String, tail: String, inside: impl FnOnce(&mut Self)) {
        let known = self.locals.len();
        self.line(head + " {");
        inside(self);
        self.line(format!("}} {tail}"));
        self.locals.truncate(known);
    }

    fn nest(&mut self, order: &[&'static str]) {
        let Some((&bound, inner)) = order.split_first() else {
            let most = if self.dice.chance(50) { 1 } else { 3 };
            return (0..self.dice.between(1, most)).for_each(|_| self.statement(2));
        };
        let (level, head, tail) = self.header(bound);
        let counter = level.counter.clone();
        let swaps = bound == "k"
            && !inner.is_empty()
            && self.types[0] == self.types[1]
            && self.dice.chance(15);
        self.block(head, tail, |this| {
            this.levels.push(level);
            if !inner.is_empty() && this.dice.chance(10) {
                this.statement(0);
            }
            match inner {
                [_] if this.dice.chance(30) => this.inner_total(inner[0]),
                [_] if this.dice.chance(20) => {
                    let condition = this.condition();
                    this.block(format!("if ({condition})"), String::new(), |this| {
                        if this.dice.chance(50) {
                            this.statement(0);
                        }
                        this.nest(inner)
                    })
                }
                _ => this.nest(inner),
            }
            if !inner.is_empty() && this.dice.chance(25) {
                this.nest(inner);
            }
            if swaps {
                this.line("{ void *other = p0; p0 = p1; p1 = other; }");
            }
            this.levels.pop();
        });
        if self.lasting.contains(&counter) {
            self.locals.push(counter);
        }
    }

    /// A new loop, with the text before and after its body.
    fn header(&mut self, bound: &'static str) -> (Level, String, String) {
        let i = self.fresh("i");
        let outer = self
            .levels
            .last()
            .map_or("0".into(), |level| level.counter.clone());
        let ty = self.dice.pick(&[
            "int",
            "int",
            "int",
            "int",
            "unsigned",
            "short",
            "uint16_t",
            "long long",
        ]);
        let is_lasting = self.dice.chance(if self.kind == Kind::Neighbours {
            50
        } else {
            15
        });
        let (int, ty) = if is_lasting { ("", "") } else { ("int", ty) };
        let is_plain = self.kind == Kind::Neighbours && self.dice.chance(70);
        let (mut tail, mut is_triangular) = (String::new(), false);
        let head = match self.dice.between(0, 26) {
            _ if is_plain => format!("for ({int} {i} = 0; {i} < {bound}; {i}++)"),
            0 | 1 => format!("for ({int} {i} = {bound} - 1; {i} >= 0; {i}--)"),
            2 => format!("for ({ty} {i} = {bound}; {i}-- > 0;)"),
            3 => format!(
                "for ({ty} {i} = 0; {i} < {bound}; {i} += {})",
                self.dice.between(2, 3)
            ),
            4 => format!("for ({ty} {i} = 0; {i} != {bound}; {i}++)"),
            5 => {
                tail = format!("while (++{i} < {bound}); }}");
                format!("if ({bound} > 0) {{ {int} {i} = 0; do")
            }
            6 => format!("for ({int} {i} = {outer}; {i} < {bound}; {i}++)"),
            7 | 14 if bound == "n" => {
                is_triangular = true;
                format!("for ({int} {i} = 0; {i} <= (int){outer}; {i}++)")
            }
            15..=17
                if bound == "k" && self.levels.last().is_some_and(|level| level.bound == "m") =>
            {
                is_triangular = true;
                format!("for ({int} {i} = 0; {i} < (int){outer}; {i}++)")
            }
            8..=13 => format!("for ({int} {i} = 1; {i} < {bound} - 1; {i}++)"),
            24..=26 if let Some(earlier) = self.lasting.last() => {
                format!("for ({int} {i} = most({earlier}, 0) / 2; {i} < {bound}; {i}++)")
            }
            _ => format!("for ({ty} {i} = 0; {i} < {bound}; {i}++)"),
        };
        self.lasting.extend(is_lasting.then(|| i.clone()));
        let level = Level {
            counter: i,
            bound,
            is_triangular,
        };
        (level, head, tail)
    }

    /// A total over an inner loop, stored after it.
    fn inner_total(&mut self, bound: &'static str) {
        let total = self.fresh("s");
        let ty = self.dice.pick(&["uint16_t", "int16_t", "unsigned", "int"]);
        let (level, head, tail) = self.header(bound);
        let start = self.dice.pick(&["0", "0", "x"]);
        self.line(format!("{ty} {total} = {start}; int {total}_at = 0;"));
        self.block(head, tail, |this| {
            this.levels.push(level);
            this.accumulate(&total, &format!("{total}_at"));
            this.levels.pop();
        });
        self.locals.extend([format!("{total}_at"), total.clone()]);
        let (target, more) = (self.target(), self.expression(1));
        self.line(format!(
            "{target} = (int16_t)({total} >> 1) + {total}_at + (int8_t){more};"
        ));
    }
}
