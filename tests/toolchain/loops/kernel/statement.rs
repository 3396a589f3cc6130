//! What a loop's body does.

use super::{INTEGERS, Kernel, Kind};

impl Kernel<'_> {
    pub(super) fn accumulate(&mut self, total: &str, position: &str) {
        let value = self.expression(1);
        let name = self.fresh("e");
        let counter = self.levels[self.levels.len() - 1].counter.clone();
        let better = self.dice.pick(&["<", ">", "<=", ">="]);
        let counter = match self.dice.chance(30) {
            true => format!("(int){counter} + 1000 * (int){}", self.levels[0].counter),
            false => counter,
        };
        let counter = match self.dice.chance(20) {
            true => format!("(int)({})", self.expression(1)),
            false => counter,
        };
        let text = match self.dice.between(0, 13) {
            10..=12 => {
                let tests = [
                    format!("{name} {better} {total}"),
                    format!("({})", self.condition()),
                ];
                let first = self.dice.pick(&[0, 0, 1]);
                let also = [String::new(), format!(", {position} = {counter}")];
                format!(
                    "{{ int {name} = {value}; if ({} && {}) {total} = {name}{}; }}",
                    tests[first],
                    tests[1 - first],
                    also[self.dice.pick(&[0, 1])]
                )
            }
            13 => format!(
                "{{ int {name} = {value}; if ({name} {better} {total}) {total} = {name}; else if ({name} {} {position}) {position} = {name}; }}",
                self.dice.pick(&["<", ">", "<=", ">="])
            ),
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

    pub(super) fn store(&mut self) {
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

    pub(super) fn statement(&mut self, depth: u32) {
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
            90..=94 => self.scratch(),
            95..=99 => self.float_extreme(),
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

    /// Fills a local array, shuffles it, and goes on with one of its elements.
    fn scratch(&mut self) {
        let (w, kept) = (self.fresh("w"), self.fresh("l"));
        let (ty, n) = (self.dice.pick(&INTEGERS), self.dice.between(2, 5));
        let [a, b, pick] = [(); 3].map(|()| self.expression(1));
        self.line(format!(
            "{ty} {w}[{n}]; for (int q = 0; q < {n}; q++) {w}[q] = (unsigned){a} * (q + 3) ^ {b};"
        ));
        let each = format!("for (int q = 1; q < {n}; q++)");
        let shuffle = match self.dice.between(0, 3) {
            0 => format!("{each} {w}[q] = (unsigned){w}[q] + {w}[q - 1];"),
            1 => format!("{w}[(unsigned){pick} % {n}] ^= 77;"),
            2 => format!(
                "{each} for (int r = q; r < {n}; r++) if ({w}[r] < {w}[q - 1]) {{ {ty} t = {w}[r]; {w}[r] = {w}[q - 1]; {w}[q - 1] = t; }}"
            ),
            _ => format!(
                "{each} {{ {ty} t = {w}[q]; int r = q; for (; r > 0 && {w}[r - 1] > t; r--) {w}[r] = {w}[r - 1]; {w}[r] = t; }}"
            ),
        };
        self.line(shuffle);
        let index = match self.dice.chance(70) {
            true => (n / 2).to_string(),
            false => format!("(unsigned){pick} % {n}"),
        };
        self.line(format!("int {kept}; if (!none) {kept} = {w}[{index}];"));
        self.locals.push(kept);
        self.store();
    }

    fn float_extreme(&mut self) {
        let [outer, inner] = [0, self.levels.len() - 1].map(|it| self.levels[it].counter.clone());
        let better = self.dice.pick(&["<", ">", ">", "<=", ">="]);
        let position = match self.totals.pop().filter(|_| self.dice.chance(50)) {
            Some(total) => format!(", at{total} = {inner}"),
            None => String::new(),
        };
        self.line(format!(
            "{{ float r = AT(readings + 0, (int){inner} + (int){outer}); if (r {better} extreme) extreme = r{position}; }}"
        ));
    }

    /// The statements that need a treatment of their own.
    fn rarity(&mut self) {
        let value = self.expression(1);
        let counter = self.levels[self.levels.len() - 1].counter.clone();
        let Some(total) = self.totals.pop().filter(|_| !self.types.contains(&"float")) else {
            return self.store();
        };
        let (target, (pointer, source)) = (self.target(), self.source());
        let text = match self.dice.between(0, 15) {
            13..=15 => {
                let place = format!(
                    "AT(p{}, {})",
                    self.dice.between(0, 1),
                    self.dice.pick(&["7", "k", "-200"])
                );
                let condition = self.condition();
                match self.dice.between(0, 3) {
                    0 => format!(
                        "if ({condition}) {place} = {};",
                        self.dice.pick(&["1", "x", &counter])
                    ),
                    1 => format!("if ({condition}) {place} += 1u; else AT(p0, -199) ^= {value};"),
                    2 => format!("if ({condition}) {place} += (unsigned){value};"),
                    _ => format!(
                        "{{ int e = {value}; if (e > {place}) {place} = e, AT(p1, -199) = {counter}; }}"
                    ),
                }
            }
            12 => format!(
                "{target} = at{total}; at{total} = {}(at{total}, {value});",
                self.dice.pick(&["least", "most"])
            ),
            11 => {
                let other = self.expression(1);
                format!(
                    "{{ int a = {value} & 7, b = {other} & 7; unsigned c = AT(p0, a), d = AT(p0, b); AT(p0, a) = c + 1; AT(p0, b) = d + 1; }}"
                )
            }
            10 => {
                let weight = self.expression(1);
                format!("AT(p0, {value} & 31) += (unsigned){weight};")
            }
            9 => format!(
                "{target} = (unsigned)at{total} + (t{total} >> 20); at{total} = {source}; t{total} += 1u << {};",
                self.dice.between(22, 29)
            ),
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
