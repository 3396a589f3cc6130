//! Edited machines. On each description in `tests/designs`, the C programs must stay right.

use crate::support::{Sandbox, assert_contains, build, checkout, files_under, machine, simulate};
use connex::toolchain::Settings;
use rayon::prelude::*;

const PROGRAMS: [&str; 4] = ["calls.c", "control.c", "frames.c", "integers.c"];

#[test]
fn programs_stay_right() {
    let designs = files_under(&checkout("tests/designs"));
    designs.par_iter().for_each(|design| {
        let machine = machine(design.to_str().unwrap(), &[]);
        let vectors = machine.array.map(|_| ["vector/across.c", "vector/masks.c"]);
        for name in PROGRAMS.into_iter().chain(vectors.into_iter().flatten()) {
            let path = checkout("tests/c").join(name);
            let run = build(&machine, &path, &Settings::default())
                .and_then(|program| simulate(&machine, &program));
            assert_eq!(run, Ok(String::new()), "{name} on {}", design.display());
        }
    });
}

#[test]
fn a_branch_without_an_inverse_reaches_far() {
    let design = checkout("tests/designs/branches.machine");
    let source = "#define TEN(x) x x x x x x x x x x
        volatile int count, limit = 3;
        int main(void) {
            for (int round = 0; round < limit; round++)
                if (round < count) count++; else { TEN(TEN(TEN(TEN(count;)))) count += 2; }
            return count != 4;
        }";
    Sandbox::new().write("far.c", source).run(&format!(
        "connexcc --machine '{0}' -S far.c && grep -q jlt far.s
         connexcc --machine '{0}' far.c -o far && connex-sim far",
        design.display()
    ));
}

#[test]
fn what_a_design_cannot_run_is_named() {
    let connex = connex_md::built_in_source("connex").unwrap();
    let fewer_arguments = connex.replace("(arguments R0 R1 R2 R3 R4 R5)", "(arguments R0 R1 R2)");
    let more_saved = connex.replace("(callee_saved R6", "(callee_saved R8 R6");
    let wider_stack = connex.replace("(stack_alignment 8)", "(stack_alignment 32)");
    for (design, body, message) in [
        (&*wider_stack, "", "`stack_alignment` has at most (16)"),
        (
            "(include connex) (remove shwait)",
            "return reduceSum(shiftLeft(INDEX, n, ROTATE));",
            "`wait for a shift:VHI`",
        ),
        (
            &fewer_arguments,
            "read(localMemory, 1, words);",
            "`arguments` has at its start (R0 R1 R2 R3 R4)",
        ),
        (
            &more_saved,
            "jmp_buf place; return setjmp(place);",
            "`callee_saved` has at most (R6 R7 R11 R13)",
        ),
    ] {
        let headers = "#include <setjmp.h>\n#include <vector.h>\n";
        let said = Sandbox::new()
            .write("my.machine", design)
            .write(
                "my.c",
                format!("{headers}int main(int n, char **words) {{ {body} }}"),
            )
            .fail("connexcc --machine my.machine my.c", 1);
        assert_contains(&said, message);
    }
}

#[test]
fn the_check_finds_a_missing_wait() {
    let said = Sandbox::new()
        .write("my.machine", "(include connex) (remove shwait)")
        .fail("connex-md check my.machine --trials 1", 1);
    assert_contains(&said, "wait for a shift:VHI");
}

#[test]
fn a_wider_stack_alignment_is_kept() {
    let connex = connex_md::built_in_source("connex").unwrap();
    let source = "int main(void) {
        _Alignas(16) char local[16];
        char *volatile address = local;
        return (unsigned)address & 15;
    }";
    Sandbox::new()
        .write(
            "my.machine",
            connex.replace("(stack_alignment 8)", "(stack_alignment 16)"),
        )
        .write("my.c", source)
        .run(
            "connexcc --machine my.machine my.c
             for word in a aaaaa aaaaaaaaa aaaaaaaaaaaaa; do
                 connex-sim --machine my.machine a.out -- $word || exit 1
             done",
        );
}
