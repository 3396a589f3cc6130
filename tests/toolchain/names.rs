//! What the debugger takes a name or a place to mean, in a program of several files.

use crate::support::{Sandbox, assert_contains};

const HEADER: &str = "static inline int twice(int x) {
    return 2 * x;
}";

const FIRST: &str = r#"#include "../common.h"
int count = 11;
enum { LIMIT = 1 } first_limit;
int first(int x) {
    return twice(x) + count + first_limit;
}
struct hidden *opaque;
unsigned long long all = -1;
int shadow(int depth) {
    {
        static int depth = 77;
        return depth++;
    }
}"#;

const SECOND: &str = r#"#include "../common.h"
enum { LIMIT = 2 } second_limit;
int second(int x) {
    static int count = 22;
    return twice(x) + count++ + second_limit;
}
#include <vector.h>
struct hidden { int inside[50]; } hidden = {{6}};
extern struct hidden *opaque;
int by_value(struct hidden copy, int last) {
    return copy.inside[0] + last;
}
vector spilled(vector cells, int last) {
    vector many[4] = {cells};
    return many[last];
}
void more(void) {
    opaque = &hidden;
    spilled(INDEX, by_value(hidden, 3) - 7);
}"#;

const MAIN: &str = r#"#include <threads.h>
int first(int), second(int), shadow(int); void more(void);
enum { LIMIT = 3 } limit;
enum { TOP = 0x80000000u } top = TOP;
enum __attribute__((packed)) { HIGH = 200 } high = HIGH;
typedef struct node { short key, value; } node;
node one = {4, 5};
void *any = &one;
_Thread_local int mine = 5;
int x, many[100000];
char accents[300] = ACCENTS;
int work(void *unused) {
    mine = 9;
    return 0;
}
int main(void) {
    for (int i = 0; i < 10; i++) x = i;
    many[70000] = first(1) + second(2);
    thrd_t thread;
    thrd_create(&thread, work, 0);
    thrd_join(thread, 0);
    more();
    return shadow(1) - 77;
}"#;

fn program() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.run("mkdir a b");
    sandbox
        .write("common.h", HEADER)
        .write("a/part.c", FIRST)
        .write("b/part.c", SECOND)
        .write(
            "main.c",
            MAIN.replace("ACCENTS", &format!("\"x{}\"", "é".repeat(120))),
        )
        .run("connexcc -O0 main.c a/part.c b/part.c");
    sandbox
}

fn replies(sandbox: &Sandbox, commands: &str) -> String {
    sandbox
        .write("script", commands.replace("; ", "\n"))
        .run("connex-sim a.out --batch script 2>&1")
}

#[test]
fn names_mean_what_they_do_in_c() {
    let sandbox = program();
    for (commands, reply) in [
        ("start; p count + 10 * LIMIT", "= 41"),
        ("until first; p count + 10 * LIMIT", "= 21"),
        ("until second; p count + 10 * LIMIT", "= 42"),
        ("start; p top; p high", "top = TOP\nhigh = HIGH"),
        ("start; p *(struct node *)any", "= {key = 4, value = 5}"),
        ("start; p ((node *)any)->value * sizeof(node)", "= 20"),
        ("break 14; c; p mine", "mine = 9"),
        ("break 14; c; thread 0; p mine", "mine = 5"),
        (
            "c; p many",
            "{0 <repeats 70000 times>, 39, 0 <repeats 29999 times>}",
        ),
        ("until a/part.c:12; p depth", "depth = 77"),
        (
            "until shadow; p *opaque",
            "{inside = {6, 0 <repeats 49 times>}}",
        ),
        ("until by_value; p copy.inside[0] * last", "= 18"),
        ("until spilled; p cells[9] * last", "= 18"),
        ("start; p (all >> 60) + (all > 1) + (const int)1", "= 17"),
        ("start; p accents", "éé\"..."),
        (
            "watch x if x == 7; watch x if x == 5; c",
            "Watchpoint 2: x is now 5",
        ),
    ] {
        assert_contains(&replies(&sandbox, commands), reply);
    }
    assert_eq!(
        sandbox.run("connex-sim a.out --dump high=high.csv --dump depth=depth.csv; cat *.csv"),
        "78\n200\n"
    );
}

#[test]
fn a_place_is_in_every_file_of_its_name() {
    let sandbox = program();
    for (place, stops) in [
        ("common.h:2", 2),
        ("part.c:5", 2),
        ("b/part.c:5", 1),
        ("common.h:twice", 2),
        ("part.c:first", 1),
    ] {
        let replies = replies(&sandbox, &format!("break {place}; c; c; c"));
        assert_eq!(
            replies.matches("Breakpoint 1\n").count(),
            stops,
            "{replies}"
        );
    }
}
