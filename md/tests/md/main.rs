//! Descriptions and the machines made from them.

mod changes;
mod encodings;
mod refusals;

use connex_isa::Machine;
use connex_md::Description;

fn built_in(name: &str) -> Machine {
    connex_md::load(name, &[]).unwrap_or_else(|error| panic!("{error}"))
}

fn described(text: &str) -> Description {
    Description::parse("test.machine", text, &[]).unwrap_or_else(|error| panic!("{error}"))
}

/// Run with `UPDATE=1` to rewrite the manuals.
#[test]
fn manuals_are_current() {
    for name in connex_md::built_in_machines() {
        let path = format!("{}/../docs/isa/{name}.md", env!("CARGO_MANIFEST_DIR"));
        let manual = connex_md::manual(&built_in(name));
        if std::env::var_os("UPDATE").is_some() {
            std::fs::write(&path, &manual).unwrap();
        }
        let kept = std::fs::read_to_string(&path).unwrap().replace('\r', "");
        assert!(kept == manual, "{path} is stale: run with UPDATE=1");
    }
}

#[test]
fn expansions_equal_their_patterns() {
    // Without these instructions, the fallbacks that a whole machine leaves out come in.
    let bare = "(include connex)
        (remove sub ixsub abs cry brw mult0 mult2 div bwnot bwand bwor bwxor rot
                eq ult ugt lt gt byterd srtrd)";
    for text in ["(include connex)", "(include rv32im)", bare] {
        let compared = described(text).verify_expansions(300);
        assert!(compared.unwrap_or_else(|error| panic!("{error}")) > 30);
    }
}
