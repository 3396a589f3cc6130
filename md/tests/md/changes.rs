//! Settings, extensions, and the record that carries them from tool to tool.

use std::fs;
use std::path::Path;

use connex_isa::{Identity, Instruction, Machine, Replacement};
use connex_md::{load, load_recorded, parse_setting};

use super::{built_in, described};

fn variants<'a>(machine: &'a Machine, name: &str) -> Vec<&'a Instruction> {
    machine
        .instructions
        .iter()
        .filter(|i| i.name == name)
        .collect()
}

fn settings(texts: &[&str]) -> Vec<(String, i64)> {
    texts
        .iter()
        .map(|text| parse_setting(text).unwrap())
        .collect()
}

#[test]
fn timing_follows_the_settings() {
    let machine = load(
        "connex",
        &settings(&["cells=0x400", "load_latency=9", "threads=4"]),
    )
    .unwrap();
    assert_eq!(variants(&machine, "red")[0].latency, 2 + 10);
    assert_eq!(variants(&machine, "byterd")[0].latency, 9);
    assert_eq!(
        machine.identity.to_string(),
        "v1 connex cells=1024 load_latency=9"
    );
}

#[test]
fn every_parameter_works_at_both_ends_of_its_range() {
    for parameter in built_in("connex").parameters {
        for (value, allowed) in [
            (parameter.min, true),
            (parameter.max, true),
            (parameter.max + 1, false),
        ] {
            let loaded = load("connex", &[(parameter.name.clone(), value)]);
            assert_eq!(loaded.is_ok(), allowed, "{}={value}", parameter.name);
        }
    }
}

#[test]
fn bad_settings_say_what_is_allowed() {
    let refusal = |text| load("connex", &settings(&[text])).unwrap_err().to_string();
    assert_eq!(
        refusal("cells=100"),
        "`cells` must be a power of two from 16 to 4096, not 100"
    );
    assert!(refusal("cell=64").contains("it has cells, lines, threads"));
    assert!(parse_setting("cells").is_err() && parse_setting("cells=many").is_err());
}

#[test]
fn removal_can_spare_one_unit_and_brings_in_a_fallback() {
    let machine = described(
        "(include connex) (remove mult0:SI mult2:SI)
         (define_insn (square d:SI a:SI) (encode register (opcode 0x22)) (set d (mult a a)))",
    )
    .machine;
    assert_eq!(variants(&machine, "mult0").len(), 2);
    let multiplies = |machine: &Machine| {
        let mut replacements = machine.expansions.iter().map(|e| &e.replacement);
        replacements.any(|r| matches!(r, Replacement::Library(name) if name == "__mulsi3"))
    };
    assert!(multiplies(&machine) && !multiplies(&built_in("connex")));
}

#[test]
fn replacement_takes_the_place_of_every_variant() {
    let machine = described(
        "(include connex)
         (replace (define_parameter cells 32 (range 16..64) (power_of_two)))
         (replace (define_insn (abs d:SI a:SI) (encode register (opcode 0x22)) (set d (abs a))))",
    )
    .machine;
    assert_eq!(machine.array.unwrap().cells, 32);
    assert!(matches!(variants(&machine, "abs")[..], [only] if only.bits == 0x22 << 23));
}

#[test]
fn a_record_loads_the_same_machine_without_its_files() {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("record");
    fs::create_dir_all(folder.join("parts")).unwrap();
    let top = "\u{feff}(include connex)\r\n(include \"parts/é.machine\") ; ünïcode\r\n";
    let part = r#"(include connex) (include "../top.machine")
        (define_insn (avg d:SI a:SI b:SI) "A \"mean\" :
           of two \\ words." (encode register (opcode 0x22)) (set d (ashiftrt (plus a b) 1)))"#;
    fs::write(folder.join("top.machine"), top).unwrap();
    fs::write(folder.join("parts/é.machine"), part).unwrap();
    let first = load(
        folder.join("top.machine").to_str().unwrap(),
        &settings(&["cells=16"]),
    )
    .unwrap();
    fs::remove_dir_all(folder).unwrap();

    let record: Identity = first.identity.to_string().parse().unwrap();
    let second = load_recorded(None, &[], Some(&record)).unwrap();
    assert_eq!(second.identity, first.identity);
    assert_eq!(
        variants(&second, "avg")[0].doc,
        r#"A "mean" : of two \ words."#
    );
    assert_eq!(connex_md::manual(&second), connex_md::manual(&first));
}

#[test]
fn options_that_contradict_the_record_are_named() {
    let record = load("connex", &settings(&["cells=64"])).unwrap().identity;
    let with = |machine, texts| load_recorded(machine, &settings(texts), Some(&record));
    assert_eq!(
        with(Some("connex"), &["cells=64", "threads=4"])
            .unwrap()
            .identity,
        record
    );
    let refusal = with(None, &["cells=16"]).unwrap_err().to_string();
    assert_eq!(refusal, "the input was made for cells=64, not cells=16");
    let refusal = with(Some("rv32im"), &[]).unwrap_err().to_string();
    assert!(refusal.contains("connex with cells=64") && refusal.contains("rv32im"));
}
