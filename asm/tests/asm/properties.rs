//! What must hold for any input.

use crate::{image, link, machine, object};
use connex_asm::{Executable, Label, Linker, Object, Role, SourceLines, Statement, Unit, View};
use connex_isa::{Decoded, Machine, Operation, Spelling};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed, TestRunner};

/// Runs `test` on the same `cases` values every time; `PROPTEST_CASES` asks for more.
fn check<S: Strategy>(cases: u32, values: S, test: impl Fn(S::Value)) {
    let cases = if std::env::var_os("PROPTEST_CASES").is_some() {
        Config::default().cases
    } else {
        cases
    };
    let config = Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    };
    let outcome = TestRunner::new(config).run(&values, |value| {
        test(value);
        Ok(())
    });
    outcome.unwrap();
}

#[test]
fn any_image_disassembles_to_the_same_bytes() {
    for machine in ["connex", "rv32im"].map(machine) {
        let word =
            (any::<Index>(), any::<[u32; 2]>(), 0..8).prop_map(|(pick, [noise, more], kind)| {
                let instruction = pick.get(&machine.instructions);
                let fields = instruction
                    .operands()
                    .iter()
                    .fold(0, |all, operand| all | operand.field.mask());
                match kind {
                    0 => noise,
                    1 => instruction.bits | noise & !instruction.mask,
                    _ => instruction.bits | noise & more & fields,
                }
            });
        check(
            100,
            (vec(word, 1..100), vec(any::<u8>(), 0..4)),
            |(words, tail)| {
                let bytes: Vec<u8> = words
                    .into_iter()
                    .flat_map(u32::to_le_bytes)
                    .chain(tail)
                    .collect();
                let text = Executable::parse(&bytes)
                    .unwrap()
                    .disassemble(&machine, View::default());
                assert_eq!(image(&machine, &text).unwrap(), bytes);
            },
        );
    }
}

fn branch(machine: &Machine, mnemonic: &str, operand: u8, index: usize) -> Vec<Statement> {
    let Spelling::Instruction(id) = machine.spellings(mnemonic)[0] else {
        panic!("{mnemonic} is an alias")
    };
    let decoded = Decoded {
        main: Operation {
            id,
            operands: [0; 4],
        },
        rider: None,
    };
    vec![Statement::symbolic(machine, &decoded, operand, label(index).into()).unwrap()]
}

fn label(index: usize) -> Label {
    Label::named(&format!("piece{index}"))
}

/// Each piece is a branch to some piece, in a near or a far form, and then filling and padding.
#[test]
fn every_choice_reaches_its_target() {
    let machine = machine("rv32im");
    check(
        100,
        vec((any::<Index>(), 0..300u32, 2..7u32), 1..30),
        |pieces| {
            let mut unit = Unit::default();
            for (index, (target, words, alignment)) in pieces.iter().enumerate() {
                let target = target.index(pieces.len());
                let far = [
                    branch(&machine, "jal", 1, target),
                    vec![Statement::Instruction(0x13)],
                ]
                .concat();
                let choice = Statement::Choice(vec![branch(&machine, "beq", 2, target), far]);
                unit.statements.extend([
                    Statement::Label(label(index)),
                    choice,
                    Statement::zeros(4 * words),
                    Statement::align(1 << alignment),
                ]);
            }
            let program = link(&machine, unit.assemble(&machine).unwrap()).unwrap();
            let bytes = program.to_raw();
            let address = |index| program.symbol(&label(index).to_string()).unwrap().address;
            for (index, (target, _, alignment)) in pieces.iter().enumerate() {
                let word = u32::from_le_bytes(
                    *bytes[(address(index) - program.entry) as usize..]
                        .first_chunk()
                        .unwrap(),
                );
                let operands = machine.decode(word, address(index)).unwrap().main.operands;
                assert!(operands.contains(&address(target.index(pieces.len())).into()));
                assert!(
                    index + 1 == pieces.len() || address(index + 1).is_multiple_of(1 << alignment)
                );
            }
            assert_eq!(
                image(&machine, &unit.to_text(&machine).unwrap()).unwrap(),
                bytes
            );
        },
    );
}

#[test]
fn mangled_text_is_assembled_or_refused() {
    let machine = machine("connex");
    let cases: Vec<&str> = [include_str!("same.s"), include_str!("errors.s")]
        .iter()
        .flat_map(|file| file.split("\n\n"))
        .collect();
    let extra = ".loc .file .cfi_startproc .cfi_offset .size .type .lcomm .previous .section .org .irpc \\ \" ' ( ) \n -1 0xFFFFFFFF é \0";
    let words: Vec<&str> = cases
        .iter()
        .flat_map(|case| case.split([' ', '\n']))
        .chain(extra.split(' ').cycle().take(400))
        .collect();
    check(
        1000,
        (
            select(cases),
            vec((any::<Index>(), select(words), any::<bool>()), 1..5),
        ),
        |(case, edits)| {
            let mut pieces: Vec<String> = case
                .split_inclusive([' ', '\n'])
                .map(String::from)
                .collect();
            for (place, word, replaces) in edits {
                let place = place.index(pieces.len());
                pieces[place] = format!("{word} {}", if replaces { "" } else { &pieces[place] });
            }
            match object(&machine, &pieces.concat()) {
                Ok(object) => use_object(&machine, object),
                Err(message) => assert!(message.starts_with("error: ")),
            }
        },
    );
}

fn use_object(machine: &Machine, object: Object) {
    if object
        .sections
        .iter()
        .any(|section| section.size.max(section.alignment) > 1 << 20)
    {
        return;
    }
    object.disassemble(machine, View::default());
    let mut linker = Linker::new(machine);
    linker.add("case.o", object, Role::Program);
    match linker.link() {
        Ok(program) => assert_eq!(
            Executable::parse(&program.to_elf()).unwrap().segments,
            program.segments
        ),
        Err(error) => assert!(!error.0.is_empty()),
    }
}

#[test]
fn damaged_files_are_read_or_refused() {
    let machine = machine("connex");
    let text = ".globl f\n.type f,@function\nf: vload R0,LOW(d)\njmp f\n.size f,8\n.data\nd: .word f, c, d\n.comm c,4\n.bss\n.skip 4";
    let object = object(&machine, text).unwrap();
    let files = vec![object.to_elf(), link(&machine, object).unwrap().to_elf()];
    let damage = (any::<Index>(), prop_oneof![any::<u8>(), Just(0), Just(255)]);
    check(
        2000,
        (select(files), vec(damage, 1..12)),
        |(mut bytes, damage)| {
            // Headers lie at the start, and tables at the end.
            for (place, byte) in damage {
                let place = (place.index(1100) + bytes.len() - 1000) % bytes.len();
                bytes[place] = byte;
            }
            if let Ok(object) = Object::parse(&bytes) {
                use_object(&machine, object);
            } else if let Ok(program) = Executable::parse(&bytes) {
                let lines = SourceLines::of(&program.object);
                assert!(
                    program
                        .disassemble(
                            &machine,
                            View {
                                symbol: None,
                                lines: Some(&lines)
                            }
                        )
                        .contains(".machine")
                );
                assert!(program.shape("f").is_none());
            }
        },
    );
}
