//! Functions too large for a branch's or an offset's reach, and statements that ask too much.

use std::fmt::Write;

use connex_optimize::Level;

use crate::run::{check, compile, machine, module};

fn check_on_both(source: &str) {
    for description in ["(include connex)", "(include rv32im)"] {
        let outcome = check(&machine(description), source).map(drop);
        assert_eq!(
            outcome.map_err(|error| error.lines().last().map(String::from)),
            Ok(())
        );
    }
}

#[test]
fn a_loop_longer_than_any_branch() {
    let mut source =
        String::from("function @main() -> i32 {\n jump head(0, 1)\nhead(count, x0):\n");
    source += " odd = and count, 1\n branch odd, latch(x0), body\nbody:\n";
    for step in 0..9000 {
        writeln!(
            source,
            " x{} = {} x{step}, {}",
            step + 1,
            ["add", "xor"][step % 2],
            step % 1000 + 1
        )
        .unwrap();
    }
    source += " jump latch(x9000)\nlatch(x):\n next = add count, 1\n again = lt next, 5\n";
    check_on_both(&(source + " branch again, head(next, x), done\ndone:\n return x\n}"));
}

#[test]
fn more_spills_than_an_offset_reaches() {
    let mut source = String::from(
        "function @main() -> i32 {\n slot0 = main size 40000 align 4\n s0 = add slot0, 39996\n",
    );
    for step in 0..700 {
        writeln!(source, " store.4 s0, {step}\n x{step} = load.4 s0").unwrap();
    }
    source += " y0 = load.4 s0\n";
    for step in 0..700 {
        writeln!(
            source,
            " z{step} = mul y{step}, 5\n y{} = add z{step}, x{step}",
            step + 1
        )
        .unwrap();
    }
    check_on_both(&(source + " return y700\n}"));
}

#[test]
fn impossible_assembly_is_refused() {
    let machine = machine("(include connex)");
    let refusal = |constraints: &str, inputs: &str| {
        let source = format!(
            "asm \"nop\" {constraints}\nfunction @f(a) -> i32 {{\n x = asm.0 {inputs}\n return x\n}}"
        );
        compile(&machine, &module(&source), Level::O2).unwrap_err()
    };
    assert_eq!(
        refusal(r#"("R1": i32, "R1": i32) (register) ()"#, "a"),
        "two outputs need register `R1`"
    );
    assert_eq!(
        refusal(r#"(register: i32) ("R1", "R1") ()"#, "a, 5"),
        "two operands need the same register"
    );
    assert_eq!(
        refusal(r#"("R16": i32) (register) ()"#, "a"),
        "register `R16` cannot hold a value of this type"
    );
    let all = r#"("R0", "R1", "R2", "R3", "R4", "R5", "R6", "R7", "R11", "R12", "R13", "R15")"#;
    assert_eq!(
        refusal(&format!("(register: i32) (register) {all}"), "a"),
        "this statement needs more registers than the machine has"
    );
}
