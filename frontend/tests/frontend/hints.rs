//! What the IR learns besides the code: pragmas, expectations and debugging tables.

use crate::compile;
use connex_ir::debug::SourceTypeData;
use connex_ir::{BranchHint, Coherence, Module, SourceLoop, Terminator};

fn module(source: &str) -> Module {
    let outcome = compile("a.c", source);
    assert_eq!(outcome.diagnostics, "");
    outcome.output.unwrap()
}

fn loop_after(pragma: &str) -> SourceLoop {
    let module = module(&format!(
        "void f(int *a) {{\n#pragma {pragma}\nfor (int i = 0; i < 9; i++) a[i] = 0; }}"
    ));
    let found = module.functions[0]
        .blocks
        .values()
        .find_map(|block| block.source_loop)
        .unwrap();
    assert_eq!(found.location.line, 3);
    found
}

fn branch_hint(body: &str) -> Option<BranchHint> {
    let module = module(&format!(
        "#include <vector.h>\nvector v; int n; void f(void) {{\n{body}\n}}"
    ));
    module.functions[0]
        .blocks
        .values()
        .find_map(|block| match block.terminator {
            Terminator::Branch { hint, .. } => Some(hint),
            _ => None,
        })
}

#[test]
fn loop_pragmas_reach_the_header() {
    assert!(loop_after("omp simd").independent && loop_after("GCC ivdep").independent);
    assert!(!loop_after("omp simd safelen(4)").independent);
    assert!(loop_after("omp parallel for").parallel && !loop_after("omp parallel for").independent);
    assert!(loop_after("connex novector").no_vectorize);
    assert_eq!(loop_after("GCC unroll 4").unroll, Some(4));
}

#[test]
fn a_promise_that_rests_on_more_of_openmp_is_dropped() {
    let is_parallel = |clauses: &str, counter: &str, elsewhere: &str| {
        let source = format!(
            "int global; void f(int *a, int s, int seen) {{ int i, room[4] = {{0}}; *a = *room + s;
            #pragma omp parallel for {clauses}
            for ({counter} = 0; {counter} < 9; {counter}++) a[{counter}] = 0;
            a = &seen, i = 0, *a = i;
            {elsewhere}
            }}"
        );
        let module = compile("a.c", &source).output.unwrap();
        let mut blocks = module.functions[0].blocks.values();
        blocks.find_map(|block| block.source_loop).unwrap().parallel
    };
    assert!(is_parallel(
        "reduction(max: s), schedule(static, (2)) private(i) default(none)",
        "i",
        ""
    ));
    for clauses in [
        "private(global)",
        "private(room)",
        "reduction(+: seen)",
        "private(absent)",
        "ordered",
        "if(s)",
        "private(i",
    ] {
        assert!(!is_parallel(clauses, "i", ""), "{clauses}");
    }
    assert!(!is_parallel("", "global", "") && !is_parallel("", "i", "#pragma omp critical"));
}

#[test]
fn a_volatile_structure_is_copied_by_volatile_accesses() {
    let text = module("volatile struct { int a, b; } x, y; void f(void) { x = y; }").to_string();
    assert_eq!(text.matches(".volatile").count(), 4, "{text}");
}

#[test]
fn expectations_and_coherence_reach_the_branch() {
    let taken = |body| branch_hint(body).unwrap().taken.unwrap();
    assert!(taken("if (__builtin_expect(n > 0, 1)) n = 0;") > 50_000);
    assert!(taken("if (__builtin_expect(!!(n > 0), 0)) n = 0;") < 15_000);
    assert_eq!(
        branch_hint("#pragma connex masked\nif (n) n = 0;")
            .unwrap()
            .coherence,
        Coherence::Masked
    );
}

#[test]
fn only_an_arm_without_scalar_work_is_jumped_over() {
    assert!(branch_hint("#pragma connex coherent\nwhere (v) v = 0;").is_some());
    assert!(branch_hint("#pragma connex coherent\nwhere (v) v = n++;").is_none());
}

#[test]
fn variables_have_their_types_and_scopes() {
    let debug = module("typedef struct N { struct N *next; int b : 3; } Node;\nint f(Node n) {\n{ int x = n.b;\nreturn x; }\n}").debug;
    let variables: Vec<_> = debug
        .variables
        .values()
        .map(|v| (v.name.as_str(), v.location.line, v.last_line, v.parameter))
        .collect();
    assert_eq!(variables, [("n", 2, 5, true), ("x", 3, 4, false)]);
    let SourceTypeData::Typedef { target, .. } =
        debug.types[debug.variables.values().next().unwrap().ty]
    else {
        panic!()
    };
    let SourceTypeData::Record {
        members, bytes: 8, ..
    } = &debug.types[target]
    else {
        panic!()
    };
    assert!(
        matches!(debug.types[members[0].ty], SourceTypeData::Pointer(inner) if inner == target)
    );
    assert_eq!((members[1].offset, members[1].bits), (4, Some((0, 3))));
}
