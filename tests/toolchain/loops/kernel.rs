//! Writes one random kernel: a function over four pointers, three sizes and two pitches.
//!
//! Every access is spelled `AT(pointer, index)`, so that the reference build can note which bytes
//! the program touches. Arithmetic that could overflow is unsigned, and divisors are odd and positive.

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
}

/// A loop that is open, by its counter and the parameter that bounds it.
#[derive(Clone)]
struct Level {
    counter: String,
    bound: &'static str,
}

pub struct Kernel<'a> {
    dice: &'a mut Random,
    kind: Kind,
    pub types: [&'static str; POINTERS],
    /// For each pointer, what multiplies the counters that `n`, `m` and `k` bound.
    shapes: [[&'static str; 3]; POINTERS],
    /// Pointers below this are written.
    outputs: usize,
    levels: Vec<Level>,
    locals: Vec<String>,
    names: usize,
    /// The totals that are still free.
    totals: Vec<usize>,
    /// How likely an access is to reach a neighbour, in percent.
    reach: i64,
    /// Whether the counter that `k` bounds picks rows and columns, as in elimination and shortest paths.
    crosses: bool,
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
        let (outputs, reach) = (dice.pick(&[1, 1, 2]), dice.pick(&[0, 30, 70]));
        let totals = (0..RESULTS / 2).collect();
        let crosses = kind == Kind::Nest && dice.chance(25);
        Kernel {
            dice,
            kind,
            types,
            shapes,
            outputs,
            levels: Vec::new(),
            locals: Vec::new(),
            names: 0,
            totals,
            reach,
            crosses,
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
        self.nest(order);
        if self.dice.chance(15) {
            self.nest(order);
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
            "__attribute__((noinline)) void {name}({pointers}int n, int m, int k, int w, int v, int x, long long *out) {{\n{prologue}{totals}{}{results}}}\n",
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
        let counter = self.fresh("i");
        let (head, tail) = self.header(&counter, bound);
        let swaps = bound == "k"
            && !inner.is_empty()
            && self.types[0] == self.types[1]
            && self.dice.chance(15);
        self.block(head, tail, |this| {
            this.levels.push(Level { counter, bound });
            if !inner.is_empty() && this.dice.chance(10) {
                this.statement(0);
            }
            match inner {
                [_] if this.dice.chance(30) => this.inner_total(inner[0]),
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
    }

    fn header(&mut self, i: &str, bound: &str) -> (String, String) {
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
        let head = match self.dice.between(0, 24) {
            0 | 1 => format!("for (int {i} = {bound} - 1; {i} >= 0; {i}--)"),
            2 => format!("for ({ty} {i} = {bound}; {i}-- > 0;)"),
            3 => format!(
                "for ({ty} {i} = 0; {i} < {bound}; {i} += {})",
                self.dice.between(2, 3)
            ),
            4 => format!("for ({ty} {i} = 0; {i} != {bound}; {i}++)"),
            5 => {
                return (
                    format!("if ({bound} > 0) {{ int {i} = 0; do"),
                    format!("while (++{i} < {bound}); }}"),
                );
            }
            6 => format!("for (int {i} = {outer}; {i} < {bound}; {i}++)"),
            7 | 14 if bound == "n" => format!("for (int {i} = 0; {i} <= (int){outer}; {i}++)"),
            15..=17
                if bound == "k" && self.levels.last().is_some_and(|level| level.bound == "m") =>
            {
                format!("for (int {i} = 0; {i} < (int){outer}; {i}++)")
            }
            8..=13 => format!("for (int {i} = 1; {i} < {bound} - 1; {i}++)"),
            _ => format!("for ({ty} {i} = 0; {i} < {bound}; {i}++)"),
        };
        (head, String::new())
    }

    /// A total over an inner loop, stored after it.
    fn inner_total(&mut self, bound: &'static str) {
        let total = self.fresh("s");
        let counter = self.fresh("i");
        let ty = self.dice.pick(&["uint16_t", "int16_t", "unsigned", "int"]);
        let (head, tail) = self.header(&counter, bound);
        let start = self.dice.pick(&["0", "0", "x"]);
        self.line(format!("{ty} {total} = {start}; int {total}_at = 0;"));
        self.block(head, tail, |this| {
            this.levels.push(Level { counter, bound });
            this.accumulate(&total, &format!("{total}_at"));
            this.levels.pop();
        });
        self.locals.extend([format!("{total}_at"), total.clone()]);
        let (target, more) = (self.target(), self.expression(1));
        self.line(format!(
            "{target} = (int16_t)({total} >> 1) + {total}_at + (int8_t){more};"
        ));
    }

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

    fn target(&mut self) -> String {
        let pointer = self.dice.between(0, self.outputs as i64 - 1) as usize;
        self.element(pointer, self.reach / 8)
    }

    fn source(&mut self) -> (usize, String) {
        let first = if self
            .dice
            .chance(if self.kind == Kind::Nest { 60 } else { 20 })
        {
            0
        } else {
            self.outputs
        };
        let pointer = self.dice.between(first as i64, POINTERS as i64 - 1) as usize;
        (pointer, self.element(pointer, self.reach))
    }

    /// An `int`.
    fn expression(&mut self, depth: u32) -> String {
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
            _ => a,
        }
    }

    fn condition(&mut self) -> String {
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

    fn accumulate(&mut self, total: &str, position: &str) {
        let value = self.expression(1);
        let name = self.fresh("e");
        let counter = self.levels[self.levels.len() - 1].counter.clone();
        let better = self.dice.pick(&["<", ">", "<=", ">="]);
        let counter = match self.dice.chance(30) {
            true => format!("(int){counter} + 1000 * (int){}", self.levels[0].counter),
            false => counter,
        };
        let text = match self.dice.between(0, 9) {
            0..=3 => format!(
                "{total} = {total} {} (unsigned){value};",
                self.dice.pick(&["+", "+", "+", "-", "*"])
            ),
            4 => format!("{total} {}= {value};", self.dice.pick(&["&", "|", "^"])),
            5 | 6 => format!(
                "{{ int {name} = {value}; if ({name} {better} {total}) {total} = {name}; }}"
            ),
            7 | 8 => format!(
                "{{ int {name} = {value}; if ({name} {better} {total}) {total} = {name}, {position} = {counter}; }}"
            ),
            _ => format!(
                "if ({}) {position} = {};",
                self.condition(),
                self.dice.pick(&[&counter, "1"])
            ),
        };
        self.line(text);
    }

    fn store(&mut self) {
        let target = self.target();
        let value = match target.starts_with("AT(p0") && self.types[0] == "float" {
            true => format!(
                "(float){} {} {}",
                self.source().1,
                self.dice.pick(&["+", "-"]),
                self.dice.pick(&["0.5f", "x * 0.37f"])
            ),
            false => format!("({})", self.expression(2)),
        };
        let small =
            if self.types[..self.outputs].contains(&"float") && !value.starts_with("(float)") {
                "(int8_t)"
            } else {
                ""
            };
        let operator = if self.dice.chance(25)
            && (!small.is_empty()
                || self.types[..self.outputs]
                    .iter()
                    .all(|ty| !ty.contains("32")))
        {
            "+= (int8_t)"
        } else {
            "= "
        };
        self.line(format!("{target} {operator}{small}({value});"));
    }

    fn statement(&mut self, depth: u32) {
        let divergent = self.kind == Kind::Divergent && depth > 0;
        match self.dice.between(0, 99) {
            0..=59 if divergent => self.divergence(depth - 1),
            0..=9 if depth > 0 => {
                let (condition, both) = (self.condition(), self.dice.chance(50));
                self.block(format!("if ({condition})"), String::new(), |this| {
                    this.statement(depth - 1)
                });
                if both {
                    self.block("else".into(), String::new(), |this| {
                        this.statement(depth - 1)
                    });
                }
            }
            10..=24 if let Some(total) = self.totals.pop() => {
                self.accumulate(&format!("t{total}"), &format!("at{total}"))
            }
            25..=36 => self.rarity(),
            37..=44 => {
                let name = self.fresh("l");
                let value = self.expression(2);
                let ty = self.dice.pick(&INTEGERS);
                self.line(format!("{ty} {name} = {value};"));
                self.locals.push(name);
                self.store();
            }
            _ => self.store(),
        }
    }

    /// The statements that need a treatment of their own.
    fn rarity(&mut self) {
        let value = self.expression(1);
        let counter = self.levels[self.levels.len() - 1].counter.clone();
        let Some(total) = self.totals.pop().filter(|_| !self.types.contains(&"float")) else {
            return self.store();
        };
        let (target, (pointer, source)) = (self.target(), self.source());
        let text = match self.dice.between(0, 8) {
            8 => {
                format!("AT(p0, (int){counter} + 1) = (unsigned)AT(p0, (int){counter}) + {value};")
            }
            0 => format!("AT(p0, {value} & {}) += 1u;", self.dice.pick(&[3, 31, 127])),
            1 => format!("t{total} += (unsigned){value}; {target} = t{total};"),
            2 => format!("{target} = (unsigned){value} - t{total}; t{total} = {source};"),
            3 | 4 => format!(
                "if (({value} & {}) == 5) {{ at{total} = {counter}; break; }}",
                self.dice.pick(&[15, 255, 1023])
            ),
            5 => format!("AT(p1, 7) += (unsigned){value};"),
            6 => format!(
                "if (AT(p{pointer}, (int){counter}) < AT(p{pointer}, at{total})) at{total} = {counter};"
            ),
            _ => format!("t{total} = {value};"),
        };
        self.line(text);
    }

    fn divergence(&mut self, depth: u32) {
        let (state, steps, start) = (self.fresh("d"), self.fresh("c"), self.expression(1));
        let ty = self.dice.pick(&["int16_t", "uint16_t", "int", "uint8_t"]);
        self.line(format!("{ty} {state} = {start}; int {steps} = 0;"));
        self.locals.extend([state.clone(), steps.clone()]);
        let update = |this: &mut Self| {
            let value = this.expression(2);
            this.line(format!("{state} = {value};"));
        };
        if self.dice.chance(30) {
            self.block(format!("switch ({state} & 7)"), String::new(), |this| {
                for case in ["case 0:", "case 3:", "default:", "case 4: case 5:"] {
                    this.line(case);
                    update(this);
                    let end = this.dice.pick(&["break;", "break;", ""]);
                    this.line(end);
                }
            });
        } else {
            let (condition, most) = (self.condition(), self.dice.pick(&["5", "20", "k"]));
            self.block(
                format!("for (; {steps} < {most} && ({condition} || {state} & 2); {steps}++)"),
                String::new(),
                |this| {
                    for _ in 0..this.dice.between(1, 3) {
                        let condition = this.condition();
                        let jump = this.dice.pick(&["break", "continue"]);
                        let pragma = this.dice.pick(&["masked", "coherent"]);
                        match this.dice.between(0, 5) {
                            0 => this
                                .line(format!("#pragma connex {pragma}\nif ({condition}) {jump};")),
                            1 => this.line(format!("if ({condition}) {jump};")),
                            2 if depth > 0 => this.statement(depth - 1),
                            _ => update(this),
                        }
                    }
                },
            );
        }
        let target = self.target();
        self.line(format!("{target} = (int16_t){state} + {steps};"));
    }
}
