//! Each line is a command to the debugger.
#![no_main]

use std::sync::LazyLock;

use connex::toolchain::Settings;
use connex_asm::Executable;
use connex_debugger::{Program, Session};
use connex_fuzz::{MACHINES, TOOLCHAINS};

static PROGRAM: LazyLock<Executable> = LazyLock::new(|| {
    let source = include_bytes!("../../tests/debugger/calls.c");
    let built = TOOLCHAINS[0].build("calls.c", source, &Settings::default());
    built.expect("the program builds")
});

connex_fuzz::text_target!(check);

fn check(data: &[u8]) {
    let simulator = connex_fuzz::simulator(&MACHINES[0], &PROGRAM).expect("the program loads");
    let mut session = Session::new(
        Program::new(PROGRAM.clone(), MACHINES[0].clone()),
        simulator,
    );
    for line in String::from_utf8_lossy(data).lines().take(40) {
        // An edit can make the program endless, so every long move is interrupted.
        let _ = session.execute(line, &mut |_| false);
    }
}
