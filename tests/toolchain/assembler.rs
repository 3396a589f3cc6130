//! `connex-as` and `connex-objdump` as commands.

use crate::support::{Sandbox, assert_contains};

const MAIN: &str = ".globl main\nmain: vload R12,7\n ajmp R15\n";

#[test]
fn a_main_gets_start_up_code() {
    Sandbox::new()
        .write("main.s", MAIN)
        .fail("connex-as main.s -o prog.bin; connex-sim prog.bin", 7);
}

#[test]
fn images_start_at_the_origin() {
    let sandbox = Sandbox::new();
    sandbox.write("boot.s", ".byte 1\n(3)\n.byte 0xfe");
    assert_eq!(
        sandbox.run("connex-as boot.s --oformat readmemh -o -"),
        "01\n00\n00\nfe\n"
    );
    assert_eq!(
        sandbox.shell("connex-as boot.s --oformat raw -o -").stdout,
        [1, 0, 0, 0xfe]
    );
}

#[test]
fn compiled_programs_disassemble_to_the_same_bytes() {
    let sandbox = Sandbox::new();
    sandbox.copy("tests/kernels");
    for (machine, kernel) in [("connex", "vector-c/stack"), ("rv32im", "loops/gray8")] {
        sandbox.run(&format!(
            "connexcc --machine {machine} tests/kernels/{kernel}.c -c -o first.o
             connex-as first.o -o first.bin
             connex-as first.o --oformat raw -o first.raw
             connex-objdump -l first.bin | connex-as - --oformat raw -o linked.raw
             connex-objdump first.o | connex-as - --oformat raw -o object.raw
             connex-objdump --machine {machine} first.raw | connex-as - --oformat raw -o image.raw
             cmp first.raw linked.raw; cmp first.raw object.raw; cmp first.raw image.raw"
        ));
    }
}

#[test]
fn includes_are_found_and_never_replaced() {
    let sandbox = Sandbox::new();
    sandbox
        .write("lib/é b.s", ".byte N")
        .write("main.s", "\u{feff}.include \"é b.s\"\r\n");
    assert_eq!(
        sandbox.run("connex-as -I lib -D N=9 main.s --oformat readmemh -o -"),
        "09\n"
    );
    assert_contains(
        &sandbox.fail("connex-as -I lib -D N=9 main.s -o 'lib/é b.s'", 1),
        "also an input",
    );
}

#[test]
fn the_recorded_machine_is_used_or_the_mismatch_named() {
    let sandbox = Sandbox::new();
    sandbox
        .write("main.s", MAIN)
        .write("data.s", ".data\n.word 1");
    sandbox.run("connex-as -c --set cells=64 main.s; connex-as -c data.s");
    assert_contains(
        &sandbox.run("connex-as main.o; connex-objdump a.out"),
        "connex cells=64",
    );
    assert_contains(
        &sandbox.fail("connex-as main.o data.o", 1),
        "data.o was made for connex, but the machine is connex with cells=64",
    );
    assert_contains(
        &sandbox.fail("connex-as main.o --machine rv32im", 1),
        "rv32im",
    );
}

#[test]
fn a_function_leaves_the_variables_of_its_section_writable() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "a.c",
        "__attribute__((section(NAME))) volatile int count = 1;
        __attribute__((section(NAME), noinline)) void add(void) { count++; }
        int main(void) { add(); return count - 2; }",
    );
    for name in [".data", "own"] {
        sandbox.run(&format!(
            "connexcc -DNAME='\"{name}\"' a.c && connex-sim a.out &&
             connexcc -DNAME='\"{name}\"' -S a.c && connexcc a.s && connex-sim a.out"
        ));
    }
}

#[test]
fn a_branch_that_inline_assembly_puts_out_of_reach_has_a_line() {
    let source =
        "volatile int n;\nint main(void) {\nif (n)\n__asm__(\".rept 10000\\nnop\\n.endr\");\n}";
    let said = Sandbox::new()
        .write("a.c", source)
        .fail("connexcc -c a.c", 1);
    assert_contains(&said, "error: a.c:3: ");
}
