//! Faulty descriptions are refused at the place of the fault.

use connex_md::Description;

fn refusal(text: &str) -> String {
    let checked =
        Description::parse("test.machine", text, &[]).and_then(|d| d.verify_expansions(300));
    checked.map_or_else(|error| error.to_string(), |_| panic!("accepted: {text}"))
}

/// In `refusals.txt`, each line of description is followed by a caret under the fault and by the
/// start of the message.
#[test]
fn each_fault_is_reported_at_its_place() {
    let lines: Vec<_> = include_str!("refusals.txt")
        .lines()
        .filter(|l| !l.is_empty())
        .collect();
    for case in lines.chunks(2) {
        let (indent, message) = case[1].split_once("^ ").unwrap();
        let report = refusal(&format!("(include connex)\n{}", case[0]));
        let place = format!("test.machine:2:{}\n", indent.len() + 1);
        assert!(
            report.starts_with(message) && report.contains(&place),
            "{}\n{report}",
            case[1]
        );
    }
}

#[test]
fn runaway_descriptions_meet_a_limit() {
    assert!(refusal(&"(".repeat(100_000)).starts_with("lists nest more than"));
    assert!(refusal("(define_macro (m x) (m x)) (a (m 1))").contains("nest more than"));
    let doubling = format!(
        "(define_macro (m x) (f x x)) (a {}1{})",
        "(m ".repeat(40),
        ")".repeat(40)
    );
    assert!(refusal(&doubling).starts_with("iterators and macros give more than"));
    assert!(refusal(&"x".repeat(257)).starts_with("a name has at most 256 characters"));
    let after_nothing = format!(
        "(define_iterator wide X ({})) (a (for Y ()) {})",
        "0 ".repeat(2000),
        "(for wide)".repeat(2000)
    );
    assert!(refusal(&after_nothing).starts_with("iterators and macros give more than"));
    let product = format!("(a {})", "(for X (0 1 2 3 4 5 6 7 8 9))".repeat(20));
    assert!(refusal(&product).starts_with("iterators and macros give more than"));
}
