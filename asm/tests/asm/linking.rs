//! Which definitions and sections a link keeps, and where it puts them.

use crate::{image, machine, object};
use connex_asm::{Executable, Linker, Role, SourceLines};

fn link(inputs: &[(Role, &str)]) -> Executable {
    let machine = machine("connex");
    let mut linker = Linker::new(&machine);
    for &(role, text) in inputs {
        linker.add("case.s", object(&machine, text).unwrap(), role);
    }
    linker.link().unwrap()
}

#[test]
fn strong_definitions_beat_weak_and_common_ones() {
    let program = link(&[
        (
            Role::Program,
            ".weak a\na: .byte 1\n.comm b, 4\n.comm c, 4\n.word a",
        ),
        (
            Role::Program,
            ".globl a, b\na: .byte 2\nb: .byte 3\n.comm c, 40",
        ),
    ]);
    assert_eq!(program.to_raw(), [1, 5, 0, 0, 0, 2, 3]);
    assert_eq!(program.symbol("b").unwrap().address, 6);
    assert_eq!(program.symbol("c").unwrap().size, 40);
}

#[test]
fn a_common_block_has_the_largest_size_and_the_largest_alignment() {
    let program = link(&[
        (Role::Program, "nop\n.comm c, 4, 64"),
        (Role::Program, ".comm c, 8, 4"),
    ]);
    let block = program.symbol("c").unwrap();
    assert_eq!((block.address, block.size), (64, 8));
}

#[test]
fn zeros_may_be_larger_than_one_file_can_make_them() {
    let machine = machine("rv32im");
    let mut linker = Linker::new(&machine);
    for _ in 0..2 {
        let zeros = object(&machine, ".bss\n.skip 300 << 20").unwrap();
        linker.add("case.s", zeros, Role::Program);
    }
    let program = Executable::parse(&linker.link().unwrap().to_elf()).unwrap();
    assert_eq!(program.segments[0].size, 600 << 20);
}

#[test]
fn a_library_gives_only_the_sections_reached() {
    let library = ".globl used, spare\n.section .text.spare\nspare: jmp absent\n.section .text.used\nused: remTh";
    let program = link(&[(Role::Program, "jmp used"), (Role::Library, library)]);
    assert_eq!(program.to_raw().len(), 8);
    assert!(program.symbol("spare").is_none());
    let lines = SourceLines::of(&program.object);
    assert_eq!(
        [0, 4, 8].map(|address| lines.at(address)),
        [Some(("case.s", 1)), Some(("case.s", 5)), None]
    );
}

#[test]
fn constructors_are_sorted_by_priority() {
    let text = ".word __init_array_end - 4\n.section .init_array\n.word 3\n.section .init_array.200\n.word 2\n.section .init_array.00101\n.word 1";
    assert_eq!(
        link(&[(Role::Program, text)]).to_raw(),
        [12u32, 1, 2, 3].map(u32::to_le_bytes).concat()
    );
}

#[test]
fn static_vectors_lie_above_the_programs_own_lines() {
    let vector = ".word v, __local_free\n.section .local.bss\nv: .skip 8\n.text\n";
    let words =
        |more: &str| link(&[(Role::Program, &format!("{vector}{more}"))]).to_raw()[..8].to_vec();
    assert_eq!(words(""), [0u32, 8].map(u32::to_le_bytes).concat());
    assert_eq!(
        words(".word localMemory"),
        [2048u32, 2056].map(u32::to_le_bytes).concat()
    );
    assert_eq!(
        words("__local_lines = 10"),
        [40u32, 48].map(u32::to_le_bytes).concat()
    );
}

#[test]
fn what_does_not_fit_is_refused() {
    let machine = machine("connex");
    for (text, cause) in [
        (".skip 20\n(16)\nnop", "past the origin 0x10"),
        ("nop\n(0x1FFFFFFC)\nnop\nnop", "outside main memory"),
        (
            "nop\n.section .local.bss\n.skip 4100",
            "local memory overflows",
        ),
        ("", "empty"),
    ] {
        let message = image(&machine, text).unwrap_err();
        assert!(message.contains(cause), "{message}");
    }
}
