//! What all commands share: help, versions, completions, and how they end when they cannot write.

use crate::support::{Sandbox, assert_contains};

pub const NAMES: [&str; 5] = [
    "connexcc",
    "connex-as",
    "connex-sim",
    "connex-objdump",
    "connex-md",
];

#[test]
fn the_examples_of_every_help_run() {
    let sandbox = Sandbox::new();
    sandbox
        .copy("examples")
        .write("hello.c", "int main(void) {}")
        .write("boot.s", "remTh");
    sandbox.run(
        "cp examples/filter.c .; cp examples/jpeg.c blur.c; cp examples/picture.png in.png; cp boot.s kernel.s; mkdir data
         echo nop | connex-as - --machine rv32im --oformat raw -o boot.raw",
    );
    for name in NAMES {
        let help = sandbox.run(&format!("{name} --help"));
        let examples = help.split_once("\nExamples:\n").expect(&help).1;
        for example in examples.lines() {
            // Two spaces part a command from what it is for.
            let command = example.trim().split("  ").next().unwrap();
            assert_eq!(crate::docs::run_script(&sandbox, command), Ok(()));
        }
    }
}

#[test]
fn every_command_has_a_version_and_completions() {
    let sandbox = Sandbox::new();
    for name in NAMES {
        let version = format!("{name} {}\n", env!("CARGO_PKG_VERSION"));
        assert_eq!(sandbox.run(&format!("{name} --version")), version);
        sandbox.fail(&format!("{name} --no-such-option"), 2);
        for shell in ["bash", "zsh", "fish", "elvish", "powershell"] {
            assert_contains(
                &sandbox.run(&format!("{name} --completions {shell}")),
                "machine",
            );
        }
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_is_an_error_and_a_closed_pipe_is_none() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "naïve café.c",
        "#include <stdio.h>\nint main(void) { return puts(\"x\") < 0; }",
    );
    sandbox.run("connexcc -S 'naïve café.c'; connex-as 'naïve café.s'; mkfifo pipe");
    for command in [
        "connexcc --help",
        "connexcc -E 'naïve café.c'",
        "connex-as 'naïve café.s' --listing -",
        "connex-objdump a.out",
        "connex-md show",
        "connex-sim a.out",
        "connex-sim a.out --trace -",
        "connex-sim a.out --report -",
    ] {
        assert_contains(
            &sandbox.fail(&format!("{command} >/dev/full"), 1),
            "No space left",
        );
        // The pipe's only reader has gone before the command starts.
        assert_eq!(
            sandbox.run(&format!("exec 3<>pipe 4>pipe 3<&-; {command} 2>&1 >&4")),
            ""
        );
    }
}
