//! A description is loaded, and every tool then works with the machine that it describes.
#![no_main]

use std::sync::Arc;

use connex::toolchain::{Settings, Toolchain};
use connex_asm::{Executable, View};
use connex_codegen::Backend;
use connex_md::Description;

const PROGRAM: &str =
    "int g(int), t[9]; int f(int n) { return n < 2 ? t[n] : g(n - 1) * 70000 + n / 3; }";

connex_fuzz::text_target!(check);

fn check(data: &[u8]) {
    let Ok(description) = Description::parse("fuzz", &String::from_utf8_lossy(data), &[]) else {
        return;
    };
    let _ = description.verify_expansions(1);
    let machine = Arc::new(description.machine);
    let record = machine
        .identity
        .to_string()
        .parse()
        .expect("the record parses");
    let again = connex_md::load_recorded(None, &[], Some(&record)).expect("the record loads");
    assert_eq!(connex_md::manual(&again), connex_md::manual(&machine));

    if let Ok(backend) = Backend::new(&machine) {
        backend.uncovered();
        let _ = Toolchain::new(&machine).compile("f.c", PROGRAM.as_bytes(), &Settings::default());
    }
    // Added instructions come last.
    let words = machine
        .instructions
        .iter()
        .rev()
        .take(8)
        .filter_map(|instruction| {
            let values: Vec<_> = instruction
                .operands()
                .iter()
                .map(|o| o.first_value())
                .collect();
            instruction.encode(&values, machine.target.origin).ok()
        });
    let image: Vec<u8> = words.flat_map(u32::to_le_bytes).collect();
    if let Ok(program) = Executable::parse(&image) {
        program.disassemble(&machine, View::default());
        if let Some(mut simulator) = connex_fuzz::simulator(&machine, &program) {
            simulator.run(100);
        }
    }
}
