//! Random programs with branches, loops, calls, nested masks and more live values than registers.

use std::fmt::Write;

use connex_asm::Statement;
use connex_codegen::{Backend, Options};
use connex_ir::Random;

use crate::run::{check, machine, module};

const ARITHMETIC: [&str; 21] = [
    "add",
    "add",
    "sub",
    "mul",
    "mul_high",
    "mul_high_unsigned",
    "and",
    "or",
    "xor",
    "xor",
    "shl",
    "shr",
    "shr_unsigned",
    "rotate_right",
    "min",
    "max",
    "min_unsigned",
    "max_unsigned",
    "add",
    "sub",
    "and",
];
const COMPARISONS: [&str; 6] = ["eq", "ne", "lt", "le", "lt_unsigned", "le_unsigned"];
const SHIFTS: [&str; 6] = [
    "left.zero",
    "left.repeat",
    "left.rotate",
    "right.zero",
    "right.repeat",
    "right.rotate",
];
const SCALAR: usize = 0;
const VECTOR: usize = 1;
const TYPES: [&str; 2] = ["i32", "vector"];

struct Generator {
    random: Random,
    text: String,
    names: usize,
    /// The current value of each scalar and vector variable.
    variables: [Vec<String>; 2],
    /// The mask of the `where` that is being written.
    mask: Option<String>,
    /// The parameter counts of the functions written so far.
    callees: Vec<[usize; 2]>,
}

impl Generator {
    fn below(&mut self, limit: usize) -> usize {
        self.random.below(limit)
    }

    fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        self.random.pick(items)
    }

    fn name(&mut self, stem: &str) -> String {
        self.names += 1;
        format!("{stem}{}", self.names)
    }

    fn line(&mut self, line: String) {
        writeln!(self.text, "{line}").unwrap();
    }

    fn value(&mut self, bank: usize, operation: String) -> String {
        let name = self.name("x");
        self.line(format!("  {name}: {} = {operation}", TYPES[bank]));
        name
    }

    fn bank(&mut self) -> usize {
        usize::from(!self.variables[VECTOR].is_empty() && self.below(4) > 0)
    }

    fn variable(&mut self, bank: usize) -> String {
        self.pick(&self.variables[bank].clone())
    }

    fn constant(&mut self, bank: usize) -> String {
        let (power, near) = (1i32 << self.below([32, 16][bank]), self.below(3) as i32 - 1);
        let any = self.random.bits() as i32;
        let number = self.pick(&[
            near,
            near,
            power.wrapping_add(near),
            power.wrapping_neg(),
            any,
        ]);
        format!(
            "{}:{}",
            if bank == VECTOR {
                (number as i16).into()
            } else {
                number
            },
            TYPES[bank]
        )
    }

    fn expression(&mut self, bank: usize, depth: u32) -> String {
        if depth == 0 {
            return if self.below(4) == 0 {
                self.constant(bank)
            } else {
                self.variable(bank)
            };
        }
        let a = self.expression(bank, depth - 1);
        let b = self.expression(bank, depth / 2);
        let operation = match (self.below(16), bank) {
            (0, _) => return self.condition(bank, depth),
            (1, _) => format!("{} {a}", self.pick(&["neg", "not", "abs", "extend8"])),
            (2, _) => {
                let divisor = self.value(bank, format!("or {b}, 1:{}", TYPES[bank]));
                let quotient = self.value(bank, format!("div {a}, {divisor}"));
                format!(
                    "xor {quotient}, {}",
                    self.value(bank, format!("rem {a}, {divisor}"))
                )
            }
            (3, _) => {
                let (operation, high) = (self.pick(&["add", "sub"]), self.variable(bank));
                let low = self.value(bank, format!("{operation} {a}, {b}"));
                let compared = if operation == "add" {
                    format!("{low}, {a}")
                } else {
                    format!("{a}, {b}")
                };
                let carry = self.value(bank, format!("lt_unsigned {compared}"));
                let high = self.value(bank, format!("{operation} {high}, {b}"));
                format!(
                    "xor {low}, {}",
                    self.value(bank, format!("{operation} {high}, {carry}"))
                )
            }
            (4, SCALAR) => format!(
                "load.{} {}",
                self.pick(&["1", "1.signed", "2", "2.signed", "4"]),
                self.address(SCALAR)
            ),
            (4, _) => format!("load.line {}", self.address(VECTOR)),
            (5, SCALAR) if !self.variables[VECTOR].is_empty() => {
                let kind = self.pick(&["sum", "max", "or", "any"]);
                let cells = self.expression(VECTOR, depth - 1);
                format!("reduce.{kind} {cells}{}", self.mask_operand())
            }
            (5, VECTOR) => format!("splat {}", self.expression(SCALAR, depth - 1)),
            (6, VECTOR) => {
                let unknown = self.variable(SCALAR);
                format!(
                    "cell_shift.{} {a}, {}",
                    self.pick(&SHIFTS),
                    self.pick(&["1", "2", "5", &unknown])
                )
            }
            (7 | 8, VECTOR) => format!("select {}, {a}, {b}", self.condition(VECTOR, depth - 1)),
            _ => format!("{} {a}, {b}", self.pick(&ARITHMETIC)),
        };
        self.value(bank, operation)
    }

    fn condition(&mut self, bank: usize, depth: u32) -> String {
        let operation = match self.below(6) {
            0 if depth > 0 => format!(
                "{} {}, {}",
                self.pick(&["and", "or", "xor"]),
                self.condition(bank, depth - 1),
                self.condition(bank, 0)
            ),
            1 => return self.expression(bank, depth / 2),
            _ => format!(
                "{} {}, {}",
                self.pick(&COMPARISONS),
                self.expression(bank, depth / 2),
                self.expression(bank, 0)
            ),
        };
        self.value(bank, operation)
    }

    /// An address in one of two objects of 64 bytes, or of 16 lines.
    fn address(&mut self, bank: usize) -> String {
        let base = self.pick(&[["@bytes", "slot0"], ["@lines", "slot1"]][bank]);
        let offset = 4 * self.below(8);
        let unit = if self.below(4) == 0 { bank } else { SCALAR };
        let (index, ty) = (self.expression(unit, 0), TYPES[unit]);
        let index = self.value(unit, format!("and {index}, 28:{ty}"));
        let base = if unit == VECTOR {
            self.value(VECTOR, format!("splat {base}"))
        } else {
            base.into()
        };
        let base = if self.below(3) > 0 {
            self.value(unit, format!("add {index}, {base}"))
        } else {
            base
        };
        self.value(unit, format!("add {base}, {offset}:{ty}"))
    }

    fn mask_operand(&self) -> String {
        self.mask
            .as_ref()
            .map_or(String::new(), |mask| format!(", {mask}"))
    }

    fn assign(&mut self, bank: usize, mut value: String) {
        let place = self.below(self.variables[bank].len());
        if let Some(mask) = self.mask.clone().filter(|_| bank == VECTOR) {
            value = self.value(
                VECTOR,
                format!("select {mask}, {value}, {}", self.variables[VECTOR][place]),
            );
        }
        self.variables[bank][place] = value;
    }

    fn statements(&mut self, depth: u32) {
        for _ in 0..1 + self.below(6) {
            let (bank, size) = (self.bank(), self.below(3) as u32);
            match (self.below(16), bank) {
                (0, _) if depth > 0 => self.choice(depth - 1),
                (1, _) if depth > 0 => self.repetition(depth - 1),
                (2..=4, VECTOR) if depth > 0 => self.masked(depth - 1),
                (7, VECTOR) => self.interleaved(),
                (5, _) if !self.callees.is_empty() => self.call(),
                (6, _) => {
                    let (address, value) = (self.address(bank), self.expression(bank, size));
                    let (width, mask) = if bank == VECTOR {
                        ("line", self.mask_operand())
                    } else {
                        (self.pick(&["1", "2", "4"]), String::new())
                    };
                    self.line(format!("  store.{width} {address}, {value}{mask}"));
                }
                _ => {
                    let value = self.expression(bank, size);
                    self.assign(bank, value);
                }
            }
        }
    }

    fn masked(&mut self, depth: u32) {
        let (condition, outer) = (self.condition(VECTOR, 1), self.mask.clone());
        for comparison in &["ne", "eq"][..1 + self.below(2)] {
            let own = self.value(VECTOR, format!("{comparison} {condition}, 0:vector"));
            self.mask = Some(outer.as_ref().map_or(own.clone(), |outer| {
                self.value(VECTOR, format!("and {outer}, {own}"))
            }));
            self.statements(depth);
        }
        self.mask = outer;
    }

    /// Both arms of one condition, mixed, each with temporaries that are made well before their use.
    fn interleaved(&mut self) {
        let (condition, mut made) = (self.condition(VECTOR, 0), Vec::new());
        for _ in 0..6 {
            made.push(self.expression(VECTOR, 1));
            let (value, place) = (self.pick(&made), self.below(self.variables[VECTOR].len()));
            let mut arms = [self.variables[VECTOR][place].clone(), String::new()];
            arms[1] = self.value(VECTOR, format!("add {}, {value}", arms[0]));
            arms.rotate_left(self.below(2));
            self.variables[VECTOR][place] = self.value(
                VECTOR,
                format!("select {condition}, {}, {}", arms[0], arms[1]),
            );
        }
    }

    fn arguments(&self, carried: &[(usize, usize)]) -> String {
        carried
            .iter()
            .map(|&(bank, place)| format!(", {}", self.variables[bank][place]))
            .collect()
    }

    /// Some of the variables, for control flow to carry. The others get their old values back.
    fn some_variables(&mut self) -> Vec<(usize, usize)> {
        let all: Vec<_> = [SCALAR, VECTOR]
            .into_iter()
            .flat_map(|bank| (0..self.variables[bank].len()).map(move |place| (bank, place)))
            .collect();
        all.into_iter().filter(|_| self.below(3) > 0).collect()
    }

    /// Starts a block whose parameters are a number, which this gives, and the carried variables.
    fn join(&mut self, label: &str, carried: &[(usize, usize)]) -> String {
        let (first, mut rest) = (self.name("x"), String::new());
        for &(bank, place) in carried {
            self.variables[bank][place] = self.name("x");
            write!(rest, ", {}: {}", self.variables[bank][place], TYPES[bank]).unwrap();
        }
        self.line(format!("{label}({first}{rest}):"));
        first
    }

    fn choice(&mut self, depth: u32) {
        let (carried, end) = (self.some_variables(), self.name("join"));
        let arms: Vec<String> = (0..self.pick(&[1, 2, 2, 3]))
            .map(|_| self.name("arm"))
            .collect();
        let condition = self.condition(SCALAR, 2);
        let skip = format!("{end}(7{})", self.arguments(&carried));
        let terminator = match &arms[..] {
            [a] => format!("branch {condition}, {skip}, {a}"),
            [a, b] => format!("branch {condition}, {a}, {b}"),
            _ => format!(
                "switch {}, [0: {}, 1: {}, 3: {1}, 4: {skip}, 5: {}], {skip}",
                self.value(SCALAR, format!("and {condition}, 7")),
                arms[0],
                arms[1],
                arms[2]
            ),
        };
        self.line(format!("  {terminator}"));
        let before = self.variables.clone();
        for (number, arm) in arms.iter().enumerate() {
            self.line(format!("{arm}:"));
            self.statements(depth);
            self.line(format!(
                "  jump {end}({number}{})",
                self.arguments(&carried)
            ));
            self.variables = before.clone();
        }
        let number = self.join(&end, &carried);
        self.assign(SCALAR, number);
    }

    fn repetition(&mut self, depth: u32) {
        let (carried, head, end) = (self.some_variables(), self.name("head"), self.name("exit"));
        self.line(format!("  jump {head}(0{})", self.arguments(&carried)));
        let count = self.join(&head, &carried);
        let next = self.value(SCALAR, format!("add {count}, 4"));
        self.statements(depth);
        let early = self.value(SCALAR, format!("add {count}, @bytes"));
        let early = self.value(SCALAR, format!("load.4 {early}"));
        self.assign(SCALAR, early);
        let again = self.value(SCALAR, format!("ne {next}, 12"));
        self.line(format!(
            "  branch {again}, {head}({next}{}), {end}\n{end}:",
            self.arguments(&carried)
        ));
    }

    fn call(&mut self) {
        let callee = self.below(self.callees.len());
        let mut arguments = String::new();
        for (bank, count) in self.callees[callee].into_iter().enumerate() {
            (0..count).for_each(|_| write!(arguments, ", {}", self.expression(bank, 0)).unwrap());
        }
        let result = self.value(SCALAR, format!("call @f{callee}{arguments}"));
        self.assign(SCALAR, result);
    }

    fn function(&mut self, name: &str, parameters: [usize; 2], variables: [usize; 2]) {
        self.variables = parameters.map(|count| (0..count).map(|_| self.name("x")).collect());
        let typed = |bank: usize| {
            self.variables[bank]
                .iter()
                .map(move |name| format!("{name}: {}", TYPES[bank]))
        };
        self.line(format!(
            "function @{name}({}) -> i32 {{",
            typed(SCALAR)
                .chain(typed(VECTOR))
                .collect::<Vec<_>>()
                .join(", ")
        ));
        let size = self.pick(&[64, 64, 3000, 70_000]);
        self.line(format!(
            "  slot0 = main size {size} align 4\n  slot1 = local size 64 align 4"
        ));
        for bank in [SCALAR, VECTOR]
            .into_iter()
            .filter(|&bank| variables[bank] > 0)
        {
            let mut value = self.value(bank, ["load.4 @bytes", "cell_index"][bank].into());
            for place in 0..variables[bank].max(16) {
                let product = self.value(bank, format!("mul {value}, 20077:{}", TYPES[bank]));
                value = self.value(bank, format!("add {product}, 12345:{}", TYPES[bank]));
                let address = self.value(SCALAR, format!("add slot{bank}, {}", place % 16 * 4));
                self.line(format!(
                    "  store.{} {address}, {value}",
                    ["4", "line"][bank]
                ));
                self.variables[bank].extend((place < variables[bank]).then(|| value.clone()));
            }
        }
        (0..3).for_each(|_| self.statements(3));
        self.return_digest();
    }

    fn return_digest(&mut self) {
        let mut digest = String::from("0");
        for (bank, variables) in self.variables.clone().into_iter().enumerate() {
            for mut variable in variables {
                if bank == VECTOR {
                    let index = self.value(VECTOR, "cell_index".into());
                    let turned = self.value(VECTOR, format!("rotate_right {variable}, {index}"));
                    variable = self.value(SCALAR, format!("reduce.sum {turned}"));
                }
                let scaled = self.value(SCALAR, format!("mul {digest}, 33"));
                digest = self.value(SCALAR, format!("add {scaled}, {variable}"));
            }
        }
        self.line(format!("  return {digest}\n}}"));
    }
}

pub fn program(seed: u64, vectors: bool) -> String {
    let mut generator = Generator {
        random: Random(seed),
        text: String::new(),
        names: 0,
        variables: Default::default(),
        mask: None,
        callees: Vec::new(),
    };
    generator.line("data @bytes size 64 align 4 = \"any text will do\\ff\\80 for a start\"".into());
    if vectors {
        generator.line("data @lines local size 64 align 4".into());
    }
    let mut counts = |most: [usize; 2]| {
        [
            1 + generator.below(most[0]),
            usize::from(vectors) * (1 + generator.below(most[1])),
        ]
    };
    let (parameters, few, many) = (counts([10, 10]), counts([4, 4]), counts([36, 24]));
    generator.function("f0", parameters, few);
    generator.callees.push(parameters);
    generator.function("main", [0, 0], many);
    generator.text
}

fn run_seeds(description: &str, vectors: bool) {
    let machine = machine(description);
    for seed in Random::seeds(0..20) {
        check(&machine, &program(seed, vectors))
            .unwrap_or_else(|error| panic!("{error}\nseed {seed}"));
    }
}

#[test]
fn neither_threads_nor_debugging_change_the_code() {
    let (machine, module) = (machine("(include connex)"), module(&program(0, true)));
    let backend = Backend::new(&machine).unwrap();
    let code = |threads, debug| {
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .build()
            .unwrap();
        let output = pool.install(|| {
            backend.generate(
                &mut module.clone(),
                &Options {
                    debug,
                    ..Options::default()
                },
            )
        });
        let statements = output
            .unwrap()
            .parts
            .into_iter()
            .flat_map(|part| part.statements);
        statements
            .filter(|it| {
                matches!(
                    it,
                    Statement::Instruction(_) | Statement::Symbolic(_) | Statement::Choice(_)
                )
            })
            .collect::<Vec<_>>()
    };
    assert_eq!(code(1, false), code(3, true));
}

#[test]
fn array_programs() {
    run_seeds("(include connex)", true);
}

#[test]
fn scalar_programs_on_connex() {
    run_seeds("(include connex)", false);
}

#[test]
fn scalar_programs_on_rv32im() {
    run_seeds("(include rv32im)", false);
}
