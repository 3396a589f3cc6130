//! Input just within a limit compiles, and input past it is refused with the limit's name.

use crate::compile;
use connex_frontend::limits::{EXPRESSION_DEPTH, NESTING};

fn refusal(source: &str) -> String {
    let outcome = compile("a.c", source);
    assert!(outcome.output.is_none());
    outcome.diagnostics
}

#[test]
fn nesting() {
    let shapes = [
        ("int f(int x) { return ", "(", "x", ")", "; }"),
        ("int f(int x) { return ", "- ", "x", "", "; }"),
        ("int f(int x) { return ", "x ? x : ", "x", "", "; }"),
        ("void f(void) ", "{", "", "}", ""),
        ("void f(int x) { ", "if (x) x--; else ", "x++;", "", "}"),
        ("int ", "(*", "p", ")", ";"),
        ("int i = ", "{", "1", "}", ";"),
        ("", "struct { ", "int i;", "} m;", ""),
        ("", "typeof(", "int", ")", " i;"),
        ("int i = ", "__builtin_choose_expr(", "1", ", 1, 1)", ";"),
        ("#if ", "(", "1", ")", "\n#endif"),
    ];
    for (before, open, inside, close, after) in shapes {
        let source = |depth: u32| {
            [
                before,
                &open.repeat(depth as usize),
                inside,
                &close.repeat(depth as usize),
                after,
            ]
            .concat()
        };
        assert!(
            compile("a.c", &source(NESTING / 4)).output.is_some(),
            "{open}"
        );
        assert!(
            refusal(&source(NESTING + 2)).contains("nesting is deeper than"),
            "{open}"
        );
    }
}

#[test]
fn long_chains_of_operators() {
    let source = |length: u32| {
        format!(
            "int f(int x) {{ return x{}; }}",
            "+x".repeat(length as usize)
        )
    };
    assert!(
        compile("a.c", &source(EXPRESSION_DEPTH - 10))
            .output
            .is_some()
    );
    assert!(refusal(&source(EXPRESSION_DEPTH + 1)).contains("the expression is deeper than"));
}

#[test]
fn what_doubles_at_each_step_is_not_walked_twice() {
    let step = |n: u32| {
        format!(
            "typedef A{n} (*A{m})(A{n}); typedef B{n} (*B{m})(B{n}); const int c{m} = c{n} ^ c{n};",
            m = n + 1
        )
    };
    let steps: String = (0..60).map(step).collect();
    let source = format!(
        "void f(void) {{ typedef int A0, B0; const int c0 = 1; {steps} static int s = c60; A60 a = (B60)0; }}"
    );
    assert!(compile("a.c", &source).output.is_some());
}

#[test]
fn a_constant_address_is_computed_once() {
    let source = format!(
        "char c; int i = {}0{};",
        "(&c + ".repeat(60),
        " == 0)".repeat(60)
    );
    assert!(compile("a.c", &source).output.is_some());
}

#[test]
fn runaway_macros() {
    for (first, head, body) in [("x", "", "@ @"), ("__COUNTER__", "(x)", "@(x) @(x)")] {
        let step = |n: u32| {
            let body = body.replace('@', &format!("a{n}"));
            format!("#define a{}{head} {body}\n", n + 1)
        };
        let steps: String = (0..50).map(step).collect();
        let source = format!("#define a0{head} {first}\n{steps}a50{head}");
        assert!(refusal(&source).contains("this macro expands to more than"));
    }
}

#[test]
fn sizes() {
    let far = |n| format!("char a{n}[] = {{[100 << 20] = 1}};");
    assert!(refusal(&(0..6).map(far).collect::<String>()).contains("of one file"));
    assert!(refusal("char a[1 << 30] = {[1 << 29] = 1};").contains("reaches only"));
    assert!(refusal("int a[1 << 15][1 << 15];").contains("larger than"));
    assert!(refusal("struct { char a[1 << 30], b[1 << 30]; } s;").contains("larger than"));
    assert!(refusal("char a[] = {[0 ... 1 << 30] = 1};").contains("sets more than"));
    assert!(refusal("__vector a[100000];").contains("lines"));
    assert!(refusal(&"int 1;".repeat(100)).contains("more than 20 errors"));
}
