//! The assembler, linker and disassembler, through the crate's public interface.

mod linking;
mod properties;

use connex_asm::{Executable, Linker, Object, Options, Role, assemble, recorded_machine};
use connex_isa::Machine;

fn machine(name: &str) -> Machine {
    connex_md::load(name, &[]).unwrap()
}

fn object(machine: &Machine, text: &str) -> Result<Object, String> {
    let assembled = assemble(
        machine,
        "case.s",
        text,
        &Options {
            debug: true,
            ..Options::default()
        },
    );
    assembled
        .map(|assembled| assembled.object)
        .map_err(|error| error.to_string())
}

/// Links an object alone, by way of its ELF file.
fn link(machine: &Machine, object: Object) -> Result<Executable, String> {
    let mut linker = Linker::new(machine);
    linker.add(
        "case.s",
        Object::parse(&object.to_elf()).unwrap(),
        Role::Program,
    );
    let linked = linker.link().map_err(|error| error.to_string())?;
    Ok(Executable::parse(&linked.to_elf()).unwrap())
}

fn image(machine: &Machine, text: &str) -> Result<Vec<u8>, String> {
    Ok(link(machine, object(machine, text)?)?.to_raw())
}

/// Each case of a file, with its machine.
fn cases(file: &str) -> impl Iterator<Item = (Machine, &str)> {
    let load = |case| connex_md::load_recorded(None, &[], recorded_machine(case).as_ref()).unwrap();
    file.split("\n\n")
        .skip(1)
        .map(move |case| (load(case), case))
}

#[test]
fn spellings_agree() {
    for (machine, case) in cases(include_str!("same.s")) {
        let (left, right) = case.split_once("// is\n").unwrap();
        let build = |text| image(&machine, text).unwrap_or_else(|error| panic!("{error}"));
        assert_eq!(build(left), build(right), "in\n{case}");
        assert_eq!(
            build(
                &object(&machine, left)
                    .unwrap()
                    .disassemble(&machine, Default::default())
            ),
            build(right),
            "in\n{case}"
        );
    }
}

#[test]
fn operators_are_counted_for_each_expression() {
    let machine = machine("connex");
    let nested = |depth| format!(".byte {}7{}", "(".repeat(depth), ")".repeat(depth));
    assert_eq!(image(&machine, &nested(200)).unwrap(), [7]);
    let refusal = image(&machine, &nested(201)).unwrap_err();
    assert!(refusal.contains("at most 200 operators"), "{refusal}");
    let row = format!(".byte {}", "1+1 ".repeat(50_000));
    assert_eq!(image(&machine, &row).unwrap(), [2; 50_000]);
}

#[test]
fn errors_name_their_line_and_cause() {
    for (machine, case) in cases(include_str!("errors.s")) {
        let marked =
            |(number, line): (_, &'static str)| Some((number, line.split_once("// error: ")?.1));
        let (line, cause) = (1..).zip(case.lines()).find_map(marked).unwrap();
        let message = image(&machine, case).expect_err(case);
        let title = message.lines().next().unwrap();
        assert!(
            title.contains(cause) && message.contains(&format!("case.s:{line}")),
            "{case}\ngave\n{message}"
        );
    }
}
