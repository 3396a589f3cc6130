//! Edited descriptions: added instructions are used, and removed ones replaced or named.

use connex_codegen::Backend;
use connex_ir::{OperandClass, Random};
use connex_optimize::Level;

use crate::random::program;
use crate::run::{check, compile, instructions, machine, module, simulate};

const EXTENDED: &str = "(include connex)
    (define_insn (absdiff d:VHI a:VHI b:VHI) \"Distance.\"
      (encode register (opcode 0x22)) (set d (abs (minus a b))))
    (define_insn (mac d:SI a:SI b:SI) \"Multiplies and accumulates.\"
      (encode register (opcode 0x23)) (set d (plus d (mult a b))))";

#[test]
fn added_instructions_are_selected() {
    let source = "
        function @f(a: vector, b: vector, k) -> i32 {
          difference: vector = sub a, b
          distance: vector = abs difference
          sum = reduce.sum distance
          product = mul k, sum
          result = add product, k
          return result
        }
        function @main() -> i32 {
          i: vector = cell_index
          result = call @f, i, 9:vector, 3
          return result
        }";
    let listing = check(&machine(EXTENDED), source).unwrap();
    for mnemonic in ["absdiff", "mac"] {
        assert!(
            instructions(&listing, "f")
                .iter()
                .any(|line| line.starts_with(mnemonic)),
            "{listing}"
        );
    }
}

#[test]
fn an_added_instruction_is_a_built_in() {
    let machine = machine(EXTENDED);
    let builtins = connex_codegen::builtins(&machine);
    let builtin = builtins
        .iter()
        .find(|builtin| builtin.mnemonic == "mac")
        .unwrap();
    assert_eq!(builtin.operands, [OperandClass::Scalar; 3]);
    let source = format!(
        "function @main() -> i32 {{\n x = builtin.{} 100, 6, 7\n return x\n}}",
        builtin.index
    );
    assert_eq!(
        simulate(
            &machine,
            &compile(&machine, &module(&source), Level::O2).unwrap()
        ),
        Ok(142)
    );
}

#[test]
fn removed_instructions_are_expanded() {
    for removed in [
        "abs",
        "sub",
        "irot rot",
        "bwxor ixor",
        "eq",
        "mult2",
        "gt ugt dec",
        "iand inc",
    ] {
        let machine = machine(&format!("(include connex) (remove {removed})"));
        assert_eq!(
            Backend::new(&machine).unwrap().uncovered(),
            [""; 0],
            "without {removed}"
        );
        for seed in Random::seeds(1..2) {
            check(&machine, &program(seed, true))
                .unwrap_or_else(|error| panic!("{error}\nseed {seed}, without {removed}"));
        }
    }
}

#[test]
fn what_nothing_covers_is_named() {
    let machine = machine("(include rv32im) (remove sra)");
    assert_eq!(Backend::new(&machine).unwrap().uncovered(), ["ashiftrt:SI"]);
    let source = "function @f(a, b) -> i32 {\n x = shr a, b\n y = add x, 1\n return y\n}";
    let error = compile(&machine, &module(source), Level::O2).unwrap_err();
    assert_eq!(
        error,
        "the machine has no instruction or expansion for `ashiftrt:SI`"
    );
}

#[test]
fn the_optimizer_learns_the_machine() {
    let summary = |description| {
        let target = Backend::new(&machine(description)).unwrap().target();
        let rotates = target.has_scalar(connex_ir::Binary::RotateRight);
        (
            target.immediates,
            target.narrow_offsets,
            target.comparing_branches,
            target.divide_cost,
            rotates,
        )
    };
    assert_eq!(
        summary("(include connex)"),
        (-32768..=32767, false, false, 17, true)
    );
    assert_eq!(
        summary("(include rv32im)"),
        (-2048..=2047, true, true, 1, false)
    );
}
