//! Encoding, decoding and printing agree with one another.

use std::sync::LazyLock;

use connex_isa::{
    Decoded, Instruction, MAX_OPERANDS, Machine, Operand, OperandKind, Operation, RiderId, Spelling,
};
use proptest::prelude::*;

static MACHINES: LazyLock<Vec<Machine>> = LazyLock::new(|| {
    connex_md::built_in_machines()
        .map(super::built_in)
        .collect()
});

/// One of the operand's values, with the ends of a range favoured.
fn value(operand: &Operand, choice: u32, address: u32) -> i64 {
    match &operand.kind {
        OperandKind::Register { allowed, .. } => {
            let registers: Vec<_> = allowed.iter().collect();
            registers[choice as usize % registers.len()].0.into()
        }
        OperandKind::Immediate(range) => {
            let scale = i64::from(range.scale);
            let value = match choice % 4 {
                0 => range.min,
                1 => range.max,
                _ => {
                    range.min
                        + i64::from(choice / 4) % ((range.max - range.min) / scale + 1) * scale
                }
            };
            match range.pc_relative {
                true => address.wrapping_add(value as u32).into(),
                false => value,
            }
        }
    }
}

fn operation<Id>(
    id: Id,
    instruction: &Instruction,
    choices: [u32; 4],
    address: u32,
) -> Operation<Id> {
    let mut operands = [0; MAX_OPERANDS];
    for (position, operand) in instruction.operands().iter().enumerate() {
        operands[position] = value(operand, choices[position], address);
    }
    Operation { id, operands }
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(64))]

    #[test]
    fn every_instruction_decodes_from_its_encoding(choices: [u32; 4], rider: u16, address: u32) {
        for machine in MACHINES.iter() {
            let mut texts = std::collections::HashSet::new();
            for (id, instruction) in machine.each_instruction() {
                let rider = instruction.takes_rider.then(|| RiderId(rider % machine.riders.len() as u16));
                let rider = rider.filter(|&rider| machine[rider].bits != 0);
                let decoded = Decoded {
                    main: operation(id, instruction, choices, address),
                    rider: rider.map(|rider| operation(rider, &machine[rider], choices, address)),
                };
                let word = machine.encode(&decoded, address).unwrap();
                prop_assert_eq!(machine.decode(word, address), Some(decoded));
                prop_assert!(machine.spellings(&instruction.name).contains(&Spelling::Instruction(id)));
                let text = machine.print(&decoded);
                prop_assert!(texts.insert(text.clone()), "two instructions print as {}", text);
            }
        }
    }

    #[test]
    fn a_word_is_at_most_one_instruction(words: [[u32; 32]; 4], address: u32) {
        for (machine, &word) in MACHINES.iter().flat_map(|m| words.iter().flatten().map(move |w| (m, w))) {
            let readings = machine.instructions.iter().filter(|i| i.decode(word, address).is_some());
            prop_assert!(readings.count() <= 1);
            if let Some(decoded) = machine.decode(word, address) {
                let canonical = machine.encode(&decoded, address).unwrap();
                prop_assert_eq!(canonical & !word, 0);
                prop_assert_eq!(machine.decode(canonical, address), Some(decoded));
            }
        }
    }
}

#[test]
fn known_words_print_as_their_assembly() {
    for (machine, word, text) in [
        (0, 0x0000_0000, Some("nop")),
        (0, 0x043e_bb90, Some("add R16,R28,R14 | wherez 13")),
        (0, 0x0000_7e6e, Some("red R14,R31,19")),
        (0, 0xd4a6_8221, Some("iwr R1,R17,10656")),
        (0, 0x1480_0035, Some("read R1,R21")),
        (0, 0x0380_0000, None), // a reserved opcode
        (0, 0x0400_4000, None), // an array operand for the controller
        (0, 0x0033_8000, None), // a reserved flag
        (0, 0xc000_01e0, None), // a call through the link register
        (1, 0x00c1_2083, Some("lw ra,12(sp)")),
        (1, 0xfeb5_4ee3, Some("blt a0,a1,0xfc")),
        (1, 0x0000_8067, Some("ret")),
        (1, 0x0000_0000, None),
    ] {
        let machine = &MACHINES[machine];
        let printed = machine
            .decode(word, 0x100)
            .map(|decoded| machine.print(&decoded));
        assert_eq!(printed.as_deref(), text, "{word:#010x}");
    }
}

#[test]
fn an_alias_is_printed_only_for_operands_that_it_takes() {
    let text = "(include connex) (define_alias (small d:SI n:0..3) (printed) (vload d n))";
    let machine = super::described(text).machine;
    let printed =
        |value: u32| machine.print(&machine.decode(0x8000_0001 | value << 10, 0).unwrap());
    assert_eq!([3, 4].map(printed), ["small R1,3", "vload R1,4"]);
}
