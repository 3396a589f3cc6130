//! In `diagnostics/`, a line that ends `// error: TEXT` or `// warning: TEXT` must get a message
//! that holds the text, and no other line may get one.

use crate::{cases, compile};

#[test]
fn each_mistake_gets_its_message_and_no_other() {
    let mut flaws = Vec::new();
    for (path, source) in cases("diagnostics") {
        let report = compile(&path, &source).diagnostics;
        let mut messages: Vec<&str> = report
            .lines()
            .filter_map(|line| line.strip_prefix(&path))
            .filter(|line| !line.contains(": note: "))
            .collect();
        for (number, line) in (1..).zip(source.lines()) {
            for (severity, text) in line
                .split("// ")
                .skip(1)
                .filter_map(|comment| comment.split_once(": "))
            {
                let fits = |message: &&str| {
                    message.starts_with(&format!(":{number}:"))
                        && message.contains(&format!("{severity}: "))
                        && message.contains(text.trim())
                };
                match messages.iter().position(fits) {
                    Some(found) => _ = messages.remove(found),
                    None => flaws.push(format!("{path}:{number}: missing {severity}: {text}")),
                }
            }
        }
        flaws.extend(
            messages
                .iter()
                .map(|message| format!("unexpected {path}{message}")),
        );
    }
    assert!(flaws.is_empty(), "{}", flaws.join("\n"));
}

#[test]
fn a_message_quotes_its_line_and_traces_macros() {
    let source = "#define HALF(x) ((x) % 2.0)\nint f(int n) { return HALF(n); }\n";
    let expected = "\
a.c:2:23: error: invalid operands to '%': 'int' and 'double'
  2 | int f(int n) { return HALF(n); }
    |                       ^^^^
a.c:1:22: note: expanded from macro 'HALF'
  1 | #define HALF(x) ((x) % 2.0)
    |                      ^
";
    assert_eq!(compile("a.c", source).diagnostics, expected);
}

#[test]
fn a_message_in_a_header_names_who_included_it() {
    let report = compile("a.c", "typedef int FILE;\n#include <stdio.h>\n").diagnostics;
    assert!(
        report.starts_with("In file included from a.c:2:\n"),
        "{report}"
    );
}

#[test]
fn the_source_cannot_act_on_the_terminal() {
    let report = compile("a.c", "#error \x1b[2J\nint \x07x;").diagnostics;
    assert!(
        report.contains("#error") && !report.contains(['\x1b', '\x07']),
        "{report}"
    );
}
