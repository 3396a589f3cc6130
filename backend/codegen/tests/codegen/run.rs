//! Compiles IR text, runs it, and compares the result with the interpreter's.

use std::sync::Arc;

use connex_asm::{Linker, Role, Unit};
use connex_codegen::{Backend, Options};
use connex_ir::interpret::{Interpreter, Limits};
use connex_ir::{Module, text, verify};
use connex_isa::Machine;
use connex_optimize::Level;
use connex_sim::{Simulator, Stop};

const CELLS: usize = 16;

/// Each stores what `main` returns at `outcome`, and stops.
const CONNEX_START: &str = "
    .section .vectors,\"ax\"
    .globl _start, outcome, __vector_stack_limit, __vector_stack_overflow
_start:
    vload R14,0x100
    vlload R14,R14,0
    vload R10,4096
    vload R0,HIGH(main)
    vlload R0,R0,LOW(main)
    call R0
    vload R0,outcome
    write R0,R12
__vector_stack_overflow:
    remTh
outcome: .word 0
__vector_stack_limit: .word 1024";
const RV32IM_START: &str = "
    .globl _start, outcome
_start:
    call main
    la t0, outcome
    sw a0, 0(t0)
    li a7, 93
    ecall
    .data
outcome: .word 0";

pub fn machine(description: &str) -> Arc<Machine> {
    let settings = [("cells".to_owned(), CELLS as i64)];
    let settings = &settings[..usize::from(description.contains("connex"))];
    Arc::new(
        connex_md::Description::parse("test", description, settings)
            .unwrap()
            .machine,
    )
}

pub fn module(source: &str) -> Module {
    let module = text::parse(source).unwrap_or_else(|error| panic!("{error}\n{source}"));
    verify::module(&module).unwrap_or_else(|error| panic!("{error}\n{source}"));
    module
}

pub fn compile(machine: &Machine, module: &Module, level: Level) -> Result<Unit, String> {
    let options = Options {
        level,
        debug: level == Level::O0,
        timer: None,
    };
    let output =
        Backend::new(machine).and_then(|backend| backend.generate(&mut module.clone(), &options));
    Ok(output
        .map_err(|error| error.message)?
        .parts
        .into_iter()
        .collect())
}

/// What `main` returns.
pub fn simulate(machine: &Arc<Machine>, unit: &Unit) -> Result<u32, String> {
    let start = if machine.array.is_some() {
        CONNEX_START
    } else {
        RV32IM_START
    };
    let start = connex_asm::assemble(machine, "start.s", start, &Default::default()).unwrap();
    let mut linker = Linker::new(machine);
    linker.add("start.s", start.object, Role::Program);
    linker.add(
        "test",
        unit.assemble(machine).map_err(|error| error.to_string())?,
        Role::Program,
    );
    let executable = linker.link().map_err(|error| error.to_string())?;
    let mut simulator = Simulator::new(machine.clone(), &executable, Default::default()).unwrap();
    match simulator.run(10_000_000) {
        Stop::Exited(_) => {
            let outcome = simulator
                .main(executable.symbol("outcome").unwrap().address, 4)
                .unwrap();
            Ok(u32::from_le_bytes(outcome.try_into().unwrap()))
        }
        other => Err(format!("{other:?}")),
    }
}

/// Checks a program with and without optimization, and gives the optimized assembly.
pub fn check(machine: &Arc<Machine>, source: &str) -> Result<String, String> {
    let module = module(source);
    let limits = Limits {
        cells: CELLS,
        ..Limits::default()
    };
    let expected = Interpreter::new(&module, limits)
        .call("main", &[])
        .unwrap()
        .bits() as u32;
    let mut unit = Unit::default();
    for level in [Level::O0, Level::O2] {
        unit = compile(machine, &module, level)?;
        let outcome = simulate(machine, &unit);
        if outcome != Ok(expected) {
            let listing = unit.to_text(machine).unwrap_or_default();
            return Err(format!(
                "{source}\n{listing}\n{level:?} gives {outcome:?}, not {expected}"
            ));
        }
    }
    Ok(unit.to_text(machine).unwrap())
}

/// The instructions of one function in a listing.
pub fn instructions<'a>(listing: &'a str, function: &str) -> Vec<&'a str> {
    let label = format!("{function}:");
    let body = listing
        .lines()
        .map(str::trim)
        .skip_while(|line| *line != label)
        .skip(1);
    body.take_while(|line| !line.starts_with(".size"))
        .filter(|line| !line.starts_with('.'))
        .collect()
}
