//! `connexcc` as a command: gcc's conventions, separate compilation, and what happens to outputs.

use crate::support::{Sandbox, assert_contains};

const HELLO: &str = "#include <stdio.h>\nint main(void) { printf(\"hello %d\\n\", 42); }\n";

fn hello() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("hello.c", HELLO);
    sandbox
}

/// An archive of `members`, which have an even size, as `ar` would write it.
fn archive(sandbox: &Sandbox, members: &[&str]) -> Vec<u8> {
    let mut bytes = b"!<arch>\n".to_vec();
    for name in members {
        let contents = std::fs::read(sandbox.path(name)).unwrap();
        bytes.extend(
            format!(
                "{:16}{:<32}{:<10}`\n",
                format!("{name}/"),
                0,
                contents.len()
            )
            .bytes()
            .chain(contents),
        );
    }
    bytes
}

#[test]
fn hello_runs_at_every_level_on_both_machines() {
    let sandbox = hello();
    for options in [
        "-O0",
        "-O",
        "-Os",
        "-O3 -g0",
        "--machine rv32im -O0",
        "--machine rv32im -g",
    ] {
        assert_eq!(
            sandbox.run(&format!("connexcc {options} hello.c; connex-sim a.out")),
            "hello 42\n"
        );
    }
}

#[test]
fn every_route_makes_the_same_program() {
    let sandbox = Sandbox::new();
    sandbox.copy("examples").run(
        "connexcc examples/filter.c -o direct.bin -j1
         connexcc examples/filter.c -c; connexcc filter.o -o object.bin -j3
         connexcc examples/filter.c -S; connex-as filter.s -o text.bin
         cmp direct.bin object.bin; cmp direct.bin text.bin
         connexcc examples/filter.c --oformat raw -o with.raw
         connexcc examples/filter.c --oformat raw -o without.raw -g0
         cmp with.raw without.raw",
    );
}

#[test]
fn the_filter_blurs_the_picture() {
    let sandbox = Sandbox::new();
    sandbox
        .copy("examples")
        .run("examples/blur examples/picture.png blurred.png; test -s blurred.png");
    sandbox.run("connexcc examples/filter.c; connex-sim a.out --load input=examples/picture.png --dump input=in.csv --dump output=out.csv");
    let [input, output] = ["in.csv", "out.csv"].map(|name| {
        let row = |line: &str| line.split(',').map(|cell| cell.parse().unwrap()).collect();
        sandbox
            .read(name)
            .lines()
            .map(row)
            .collect::<Vec<Vec<i32>>>()
    });
    let smooth = |at: usize, value: &dyn Fn(usize) -> i32| {
        (value(at.max(1) - 1) + 2 * value(at) + value((at + 1).min(127))) / 4
    };
    for (y, x) in (0..128).flat_map(|y| (0..128).map(move |x| (y, x))) {
        assert_eq!(
            output[y][x],
            smooth(x, &|x| smooth(y, &|y| input[y][x])),
            "at row {y}, column {x}"
        );
    }
}

#[test]
fn macros_apply_in_the_order_given() {
    let sandbox = Sandbox::new();
    sandbox
        .write("a.c", "A B C __connex__ __MACHINE_CELLS__")
        .write("more", "'-DC=3 4'\n--set cells=16");
    assert_eq!(
        sandbox
            .run("connexcc -E -P -DA=1 -UA -UB -D B=2 @more a.c")
            .trim(),
        "A 2 3 4 1 16"
    );
}

#[test]
fn a_named_warning_outranks_werror_in_any_order() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "a.c",
        "#include <stdio.h>\nvoid f(void) { printf(\"%s\", 1); }",
    );
    assert_contains(
        &sandbox.run("connexcc -c -Wno-error=format -Werror a.c 2>&1"),
        "warning:",
    );
    assert_eq!(sandbox.run("connexcc -c -Werror -Wformat=0 a.c 2>&1"), "");
    sandbox.fail("connexcc -c -Werror=format -Wno-error a.c", 1);
}

#[test]
fn archives_give_only_what_is_needed() {
    let sandbox = Sandbox::new();
    sandbox.write("main.c", "int one(void); int main(void) { return one(); }");
    sandbox.write(
        "one.c",
        "int two(void); int one(void) { return two() + 1; }",
    );
    sandbox.write("two.c", "int two(void) { return 2; }");
    sandbox.write(
        "spare.c",
        "int absent(void); int spare(void) { return absent(); }",
    );
    sandbox.run("connexcc -c one.c two.c spare.c");
    sandbox.write(
        "lib/libparts.a",
        archive(&sandbox, &["two.o", "spare.o", "one.o"]),
    );
    sandbox.fail("connexcc -Llib -lparts main.c -lm; connex-sim a.out", 3);
    assert_contains(
        &sandbox.fail("connexcc main.c -lparts", 1),
        "cannot find libparts.a",
    );
    assert_contains(
        &sandbox.fail("connexcc main.c one.o two.o spare.o", 1),
        "spare.o: spare.c:1, in `spare`: undefined symbol `absent`",
    );
    assert_contains(
        &sandbox.fail("connexcc main.c one.o two.o two.c", 1),
        "`two` is defined twice: in two.o and in two.c",
    );
    assert_contains(&sandbox.fail("connexcc two.c", 1), "no `main`");
    assert_contains(
        &sandbox.fail("connex-objdump lib/libparts.a --symbol three", 1),
        "defines no `three`",
    );
    assert_contains(
        &sandbox
            .write("thin.a", "!<thin>\n")
            .fail("connexcc main.c thin.a", 1),
        "a thin archive",
    );
}

#[test]
fn a_program_may_replace_a_library_function() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "a.c",
        "#include <string.h>\nint strcmp(const char *a, const char *b) { return 5; }",
    );
    sandbox.write("b.c", "#include <string.h>\nint main(int n, char **v) { return strcmp(*v, *v) + strncmp(*v, *v, n); }");
    sandbox.fail("connexcc -fno-builtin a.c b.c; connex-sim a.out", 5);
    sandbox.write("own.c", "#include <stdlib.h>\nchar pool[64];\nvoid *malloc(size_t n) { return pool; }\nint main(void) { return calloc(2, 2) == pool; }");
    sandbox.fail("connexcc own.c; connex-sim a.out", 1);
    sandbox.write("hello.c", HELLO).write(
        "quiet.c",
        "int printf(const char *format, ...) { return 0; }",
    );
    assert_eq!(
        sandbox.run("connexcc hello.c quiet.c; connex-sim a.out"),
        ""
    );
}

#[test]
fn only_what_a_program_uses_is_linked() {
    let symbols = hello().run("connexcc hello.c; connex-objdump -t a.out");
    assert_contains(&symbols, "main");
    assert!(
        !symbols.contains("df3") && !symbols.contains("malloc") && !symbols.contains("real"),
        "{symbols}"
    );
}

#[test]
fn rules_for_make_name_the_headers() {
    let sandbox = Sandbox::new();
    sandbox
        .write(
            "src/a.c",
            "#include \"my file.h\"\n#include <s.h>\n#include <stdio.h>\n",
        )
        .write("src/my file.h", "")
        .write("sys/s.h", "");
    sandbox.run("mkdir out; connexcc -isystem sys -c -MD src/a.c -o out/a.o; connexcc -isystem sys -c -MMD -MP -MF b.d -MT b src/a.c");
    assert_eq!(
        sandbox.read("out/a.d"),
        "out/a.o: src/a.c \\\n src/my\\ file.h \\\n sys/s.h\n"
    );
    assert_eq!(
        sandbox.read("b.d"),
        "b: src/a.c \\\n src/my\\ file.h\nsrc/my\\ file.h:\n"
    );
    assert_eq!(
        sandbox.run("connexcc -isystem sys -MM src/a.c"),
        "a.o: src/a.c \\\n src/my\\ file.h\n"
    );
}

#[test]
fn an_output_never_replaces_an_input() {
    let sandbox = hello();
    sandbox
        .write("a.c", "#include \"a.h\"")
        .write("a.h", "int a;");
    for command in [
        "connexcc hello.c -o ./hello.c",
        "ln -s hello.c link; connexcc -c hello.c -o link",
        "connexcc -S a.c -o a.h",
        "echo hello.c > arguments; connexcc @arguments -o arguments",
        r#"printf %s 'asm(".incbin \"a.h\"");' > b.c; connexcc -c b.c -o a.h"#,
    ] {
        assert_contains(&sandbox.fail(command, 1), "also an input");
    }
    assert_eq!(
        (sandbox.read("hello.c"), sandbox.read("a.h")),
        (HELLO.into(), "int a;".into())
    );
}

#[test]
fn no_output_replaces_part_of_a_description() {
    let sandbox = hello();
    sandbox
        .write("top.machine", "(include \"part.machine\")")
        .write("part.machine", "(include connex)");
    for command in ["connexcc hello.c", "connex-md manual"] {
        let line = format!("{command} --machine top.machine -o part.machine");
        assert_contains(&sandbox.fail(&line, 1), "also an input");
    }
}

#[test]
fn a_failure_leaves_the_earlier_output() {
    let sandbox = hello();
    sandbox
        .write("bad.c", "int main(void) { return x; }")
        .write("a.out", "earlier");
    assert_contains(&sandbox.fail("connexcc bad.c", 1), "bad.c:1:");
    assert_contains(
        &sandbox.fail("trap '' XFSZ; ulimit -f 1; connexcc hello.c", 1),
        "cannot write a.out",
    );
    assert_eq!(
        sandbox.run("cat a.out; ls -A"),
        "earliera.out\nbad.c\nhello.c\n"
    );
}

#[test]
fn bad_usage_exits_with_2() {
    let sandbox = hello();
    for options in [
        "",
        "hello.c -fno-such",
        "hello.c -std=c++17",
        "hello.c -O9",
        "-c hello.c hello.c -o x",
        "hello.c -mlocal-lines=9999",
    ] {
        sandbox.fail(&format!("connexcc {options}"), 2);
    }
}

#[test]
fn local_lines_travel_through_assembly() {
    let sandbox = Sandbox::new();
    sandbox.write("a.c", "#include <vector.h>\nvector v[30];\nint main(void) { localMemory[0] = v[0]; return LOCAL_LINES == 990; }");
    sandbox.fail(
        "connexcc -S -mlocal-lines=990 a.c; connex-as a.s; connex-sim a.out",
        1,
    );
    assert_contains(
        &sandbox.fail("connexcc -mlocal-lines=1000 a.c", 1),
        "local memory overflows: 1000 lines",
    );
}

#[test]
fn options_for_one_stage_are_obeyed_or_refused() {
    let sandbox = Sandbox::new();
    sandbox.write("two.c", "int main(void) { return TWO - 2; }\n");
    sandbox.run(
        "connexcc -Wp,-DTWO=2 -Wp,-MD,two.deps -Wl,--gc-sections two.c -o two && connex-sim two",
    );
    assert_contains(&sandbox.read("two.deps"), "two.c");
    assert_contains(
        &sandbox.fail("connexcc -Wl,--wrap=malloc two.c", 2),
        "`--wrap=malloc`",
    );
}
