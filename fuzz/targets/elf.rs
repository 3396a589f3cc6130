//! Objects and archives are disassembled and linked; executables and raw images are also run.
#![no_main]

use connex_asm::{Executable, Linker, Object, Role, SourceLines, View};
use connex_fuzz::MACHINES;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    if connex_asm::is_archive(data) {
        let members = connex_asm::read_archive(data).unwrap_or_default();
        members.into_iter().for_each(|(_, member)| link(member));
    } else if connex_asm::is_object(data) {
        Object::parse(data).into_iter().for_each(link);
    } else {
        Executable::parse(data).iter().for_each(run);
    }
});

fn machine_of(object: &Object) -> &'static std::sync::Arc<connex_isa::Machine> {
    let named = MACHINES
        .iter()
        .find(|machine| machine.target.elf_machine == object.elf_machine);
    named.unwrap_or(&MACHINES[0])
}

fn link(object: Object) {
    let machine = machine_of(&object);
    object.disassemble(machine, View::default());
    let mut linker = Linker::new(machine);
    linker.add("fuzz.o", object, Role::Program);
    let _ = linker.link();
}

fn run(program: &Executable) {
    let (machine, lines) = (
        machine_of(&program.object),
        SourceLines::of(&program.object),
    );
    program.disassemble(
        machine,
        View {
            lines: Some(&lines),
            ..View::default()
        },
    );
    connex_debugger::Program::new(program.clone(), machine.clone());
    for symbol in program.symbols().take(16) {
        program.shape(&symbol.name);
    }
    if let Some(mut simulator) = connex_fuzz::simulator(machine, program) {
        simulator.run(5000);
    }
}
