//! Runs a lane program both ways. It is `@lanes(a, b)`, and works on the first lines of local memory.

use connex_ir::interpret::{Datum, Interpreter, Limits, Trap};
use connex_ir::{Binary, Coherence, Function, Module, Op, Reduction, Type, verify};
use connex_lanes::{Costs, Obstacle, Options};
use connex_optimize::edit;

pub const LINES: usize = 24;

pub fn cases(usual: u64) -> std::ops::Range<u64> {
    0..usual * std::env::var("CASES").map_or(1, |times| times.parse().unwrap())
}

pub fn widened(program: &Module, cells: usize, coherence: Coherence) -> Result<Module, Obstacle> {
    let mut module = program.clone();
    let mut function = module.functions.pop().unwrap();
    let mut optimizer = connex_optimize::Options::default();
    optimizer.target.cells = cells as u32;
    let options = Options {
        optimizer: &optimizer,
        coherence,
        costs: Costs::default(),
    };
    let context = connex_optimize::Context::new(&module, options.optimizer);
    connex_lanes::widen(&mut function, &context, &options)?;
    module.functions.push(function);
    verify::module(&module).unwrap_or_else(|error| panic!("{error}\n{program}\n{module}"));
    Ok(module)
}

/// The same program for an array of one cell, where a cell and a scalar are the same thing.
pub fn for_one_cell(program: &Module) -> Module {
    let mut module = program.clone();
    let function: &mut Function = module.functions.last_mut().unwrap();
    edit::rewrite(function, |builder, inst| {
        let first = *builder.function[inst].args.first()?;
        match builder.function[inst].op {
            Op::Line => Some(builder.splat(first)),
            Op::Cell => {
                let extended = builder.inst(Op::Reduce(Reduction::Or), Type::I32, &[first]);
                Some(builder.binary_with(Binary::And, extended, 0xffff))
            }
            _ => None,
        }
    });
    module
}

/// The lines of one cell.
pub type Column = [u16; LINES];

pub struct Machine<'m>(pub Interpreter<'m>);

impl Machine<'_> {
    pub fn new(module: &Module, cells: usize) -> Machine<'_> {
        let limits = Limits {
            cells,
            lines: 256,
            stack_bytes: 4096,
            steps: 1 << 20,
        };
        Machine(Interpreter::new(module, limits))
    }

    pub fn run(&mut self, columns: &[Column], args: [i32; 2]) -> Result<Vec<Column>, Trap> {
        let cells = columns.len();
        for (index, cell) in self.0.memory.local[..LINES * cells].iter_mut().enumerate() {
            *cell = columns[index % cells][index / cells];
        }
        (self.0.steps, self.0.vector_steps) = (0, 0);
        self.0.call("lanes", &args.map(Datum::int))?;
        let local = &self.0.memory.local;
        Ok((0..cells)
            .map(|cell| std::array::from_fn(|line| local[line * cells + cell]))
            .collect())
    }
}

/// Checks the widened program on each set of columns.
pub fn check(
    program: &Module,
    coherence: Coherence,
    inputs: &[(Vec<Column>, [i32; 2])],
    name: &str,
) {
    let cells = inputs[0].0.len();
    let wide = widened(program, cells, coherence)
        .unwrap_or_else(|obstacle| panic!("{name}: {obstacle:?}\n{program}"));
    let narrow = for_one_cell(program);
    let (mut array, mut single) = (Machine::new(&wide, cells), Machine::new(&narrow, 1));
    for (columns, args) in inputs {
        let results = array
            .run(columns, *args)
            .unwrap_or_else(|trap| panic!("{name}: {trap}\n{program}\n{wide}"));
        for (column, result) in columns.iter().zip(results) {
            let expected = single.run(&[*column], *args).unwrap()[0];
            assert!(
                result == expected,
                "{name} {args:?}\n    from {column:04x?}\n     got {result:04x?}\nexpected {expected:04x?}\n{program}\n{wide}"
            );
        }
    }
}
