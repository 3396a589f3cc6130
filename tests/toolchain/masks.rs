//! Random Vector-C, with nested masks and more live vectors than registers, must print on the
//! simulator what the interpreter makes of its unoptimized IR.

use connex::toolchain::{Settings, Toolchain};
use connex_ir::interpret::{Interpreter, Limits};
use connex_optimize::Level;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};

use crate::support::{machine, simulate};

const CELLS: usize = 16;
const VARIABLES: usize = 22;

fn variable() -> impl Strategy<Value = String> + Clone {
    (0..VARIABLES).prop_map(|number| format!("v{number}"))
}

fn expression() -> BoxedStrategy<String> {
    let leaves = prop_oneof![
        6 => variable(),
        1 => (0..4).prop_map(|line| format!("lines[(s + {line}) & 3]")),
        1 => select(&["INDEX", "(vector)s", "(uvector)INDEX"][..]).prop_map(String::from),
    ];
    let operators = &[
        "+", "-", "*", "&", "|", "^", "<", "<=", ">", "==", "!=", "&&", "||",
    ][..];
    let tree = leaves.prop_recursive(3, 8, 2, move |inner| {
        let pair = (inner.clone(), inner.clone());
        prop_oneof![
            6 => (pair.clone(), select(operators)).prop_map(|((a, b), op)| format!("({a} {op} {b})")),
            3 => (inner.clone(), select(operators), -3..300).prop_map(|(a, op, k)| format!("({a} {op} {k})")),
            1 => (inner.clone(), select(&["<<", ">>"][..]), 0..16).prop_map(|(a, op, k)| format!("({a} {op} {k})")),
            1 => (inner.clone(), select(&["-", "~", "!", "vabs"][..])).prop_map(|(a, op)| format!("{op}({a})")),
            1 => (pair.clone(), select(&["vmin", "vmax", "mulHigh"][..])).prop_map(|((a, b), op)| format!("{op}({a}, {b})")),
            1 => (inner.clone(), variable(), select(&["/", "%"][..])).prop_map(|(a, b, op)| format!("({b} ? {a} {op} {b} : {b})")),
            2 => (inner, pair).prop_map(|(c, (a, b))| format!("({c} ? {a} : {b})")),
            1 => (select(&["Left", "Right"][..]), variable(), select(&["1", "3", "s & 31"][..]), select(&["ZERO", "REPEAT", "ROTATE"][..]))
                .prop_map(|(side, v, count, edge)| format!("shift{side}({v}, {count}, {edge})")),
        ]
    });
    tree.boxed()
}

fn statements() -> impl Strategy<Value = String> {
    let simple = prop_oneof![
        8 => (variable(), select(&["=", "+=", "^="][..]), expression()).prop_map(|(v, op, e)| format!("{v} {op} {e};\n")),
        1 => expression().prop_map(|e| format!("lines[s & 3] = {e};\n")),
        1 => (select(&["Sum", "Max", "Min", "Or"][..]), expression()).prop_map(|(op, e)| format!("s = s * 3 + reduce{op}({e});\n")),
        1 => (variable(), expression()).prop_map(|(v, e)| format!("{v} = called({e}, s);\n")),
    ];
    let statement = simple.prop_recursive(4, 16, 3, |inner| {
        let body = prop::collection::vec(inner, 1..4).prop_map(|list| list.concat());
        prop_oneof![
            3 => (expression(), body.clone()).prop_map(|(c, a)| format!("where ({c}) {{\n{a}}}\n")),
            3 => (expression(), body.clone(), body.clone()).prop_map(|(c, a, b)| format!("where ({c}) {{\n{a}}} elsewhere {{\n{b}}}\n")),
            1 => body.clone().prop_map(|a| format!("for (int i = 0; i < rounds; i++) {{\n{a}}}\n")),
            1 => body.prop_map(|a| format!("if (s & 4) {{\n{a}}}\n")),
        ]
    });
    prop::collection::vec(statement, 4..8).prop_map(|list| list.concat())
}

fn program(statements: &str) -> String {
    let each = |text: fn(usize) -> String| (0..VARIABLES).map(text).collect::<String>();
    let definitions = each(|n| {
        format!(
            "{}vector v{n} = (INDEX + s) * {} >> {};\n",
            ["", "", "u"][n % 3],
            2749 * n + 1,
            n % 13
        )
    });
    let digest = each(|n| format!("s = s * 33 + reduceSum(v{n} * (INDEX * 2 + 1));\n"));
    format!(
        "#include <stdio.h>\n#include <vector.h>
        vector lines[4];
        volatile int seed = 3;
        __attribute__((noinline)) vector called(vector x, unsigned k) {{
            where (x & 1) lines[k & 3] += x;
            return x * 5 + reduceMax(x);
        }}
        unsigned digest(void) {{
            int rounds = seed;
            unsigned s = seed;
            {definitions}{statements}{digest}
            for (int i = 0; i < 4; i++) s = s * 33 + reduceSum(lines[i]);
            return s;
        }}
        int main(void) {{
            for (unsigned bits = digest(); bits; bits >>= 1) putchar('0' + (bits & 1));
        }}"
    )
}

/// `PROPTEST_CASES=1000` runs more programs than the usual few.
#[test]
fn random_vector_c_matches_the_interpreter() {
    let machine = machine("connex", &[("cells", CELLS as i64)]);
    let toolchain = Toolchain::new(&machine);
    let cases = std::env::var("PROPTEST_CASES").map_or(24, |count| count.parse().unwrap());
    let config = Config {
        cases,
        failure_persistence: None,
        max_shrink_iters: 200,
        ..Config::default()
    };
    let mut runner =
        TestRunner::new_with_rng(config, TestRng::deterministic_rng(RngAlgorithm::ChaCha));
    let outcome = runner.run(&statements(), |statements| {
        let source = program(&statements);
        let parsed = toolchain
            .parse("random.c", source.as_bytes(), &Settings::default())
            .unwrap();
        let module = parsed
            .output
            .unwrap_or_else(|| panic!("{}", parsed.messages));
        let limits = Limits {
            cells: CELLS,
            ..Limits::default()
        };
        let expected = Interpreter::new(&module, limits)
            .call("digest", &[])
            .unwrap()
            .bits();
        for level in [Level::O0, Level::O2] {
            let executable = toolchain.build(
                "random.c",
                source.as_bytes(),
                &Settings {
                    level,
                    ..Settings::default()
                },
            );
            let printed = simulate(&machine, &executable.unwrap()).unwrap();
            let digest = printed
                .bytes()
                .rev()
                .fold(0, |bits, digit| bits << 1 | u64::from(digit - b'0'));
            prop_assert_eq!(digest, expected, "at {:?}", level);
        }
        Ok(())
    });
    outcome.unwrap_or_else(|failure| panic!("{failure}"));
}
