//! In `preprocessor/`, the comments that start `// => ` give the output, whatever its spacing.

use crate::{cases, compile, options};
use connex_frontend::{Options, preprocess};

fn without_spaces(text: &str) -> String {
    let is_kept = |(position, part): (usize, &str)| {
        if position % 2 == 1 {
            part.to_owned()
        } else {
            part.split_whitespace().collect()
        }
    };
    text.split('"')
        .enumerate()
        .map(is_kept)
        .collect::<Vec<_>>()
        .join("\"")
}

#[test]
fn each_file_expands_as_its_comments_say() {
    for (path, source) in cases("preprocessor") {
        let outcome = preprocess(
            &path,
            source.as_bytes(),
            &Options {
                line_markers: false,
                ..options()
            },
        );
        assert_eq!(outcome.diagnostics, "");
        let expected: String = source
            .lines()
            .filter_map(|line| Some(line.split_once("// => ")?.1))
            .collect();
        let output = String::from_utf8(outcome.output.unwrap()).unwrap();
        assert_eq!(without_spaces(&output), without_spaces(&expected), "{path}");
    }
}

#[test]
fn preprocessed_text_compiles_to_the_same_tokens_and_lines() {
    let source = "#define NEGATIVE -1\n#define CALL(f) f(\\\n1)\nint a = -NEGATIVE;\n\n\nint b = CALL(missing) +;\n";
    let text = preprocess("a.c", source.as_bytes(), &options())
        .output
        .unwrap();
    let report = compile("a.i", &String::from_utf8(text).unwrap()).diagnostics;
    assert!(
        report.starts_with("a.c:7:") && report.contains("expected an expression"),
        "{report}"
    );
}

#[test]
fn line_ends_marks_and_accents_change_nothing() {
    let plain = "#define TWO \\\n 2\nconst char *é = \"é\"; // é\nint two = TWO;\n";
    let [expected, found] = [
        plain.to_owned(),
        format!("\u{feff}{}", plain.replace('\n', "\r\n")),
    ]
    .map(|source| compile("a.c", &source).output.unwrap().to_string());
    assert_eq!(found, expected);
}
