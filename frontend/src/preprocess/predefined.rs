//! The macros that exist before the first line: `predefined.h`, the dialect's, and the options'.

use super::Preprocessor;
use crate::options::{MacroOption, Options};

impl Preprocessor<'_> {
    pub(super) fn predefine(&mut self) {
        self.define_specials();
        self.open_preamble(
            "<command line>",
            command_line(self.options).into_bytes().into(),
        );
        self.open_preamble("<built-in>", include_bytes!("predefined.h").into());
    }
}

fn command_line(options: &Options) -> String {
    let standard = options.standard;
    let gnu89_inline = options.gnu89_inline || standard.year == 1989;
    let by_dialect = [
        ("__STDC_VERSION__ 199901L", standard.year == 1999),
        ("__STDC_VERSION__ 201112L", standard.year == 2011),
        ("__STDC_VERSION__ 201710L", standard.year == 2017),
        ("__STDC_VERSION__ 202311L", standard.year == 2023),
        ("__STRICT_ANSI__ 1", !standard.gnu),
        ("__GNUC_GNU_INLINE__ 1", gnu89_inline),
        ("__GNUC_STDC_INLINE__ 1", !gnu89_inline),
        ("__CHAR_UNSIGNED__ 1", !options.char_is_signed),
    ];
    let dialect = by_dialect
        .iter()
        .filter(|(_, holds)| *holds)
        .map(|(text, _)| format!("#define {text}"));
    let cells = options
        .cells
        .map(|cells| format!("#define __CELLS__ {cells}"));
    let macros = options.macros.iter().map(|option| match option {
        MacroOption::Define(text) => {
            let (name, value) = text.split_once('=').unwrap_or((text, "1"));
            format!("#define {name} {value}")
        }
        MacroOption::Undefine(name) => format!("#undef {name}"),
    });
    let includes = options
        .forced_includes
        .iter()
        .map(|path| format!("#include \"{}\"", path.display()));
    // The blank line keeps a trailing backslash from splicing two options together.
    dialect
        .chain(cells)
        .chain(macros)
        .chain(includes)
        .map(|line| line.replace(['\n', '\r'], " ") + "\n\n")
        .collect()
}
