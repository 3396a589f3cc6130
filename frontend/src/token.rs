//! Tokens: sixteen bytes each, with their spelling interned.

use crate::name::{Name, NameMap, Names};
use crate::options::Standard;
use crate::source::Location;

#[derive(Clone, Copy, Debug)]
pub struct Token {
    pub kind: Kind,
    pub flags: u8,
    /// The spelling of everything but a punctuator.
    pub name: Name,
    pub location: Location,
}

impl Token {
    pub const STARTS_LINE: u8 = 1;
    pub const AFTER_SPACE: u8 = 2;
    /// Named a macro while that macro was being expanded, so it never expands.
    pub const PAINTED: u8 = 4;
    /// In a macro's body: `##` follows.
    pub const PASTES: u8 = 8;
    /// In a macro's body: `#` precedes.
    pub const STRINGIZED: u8 = 16;

    pub fn has(self, flag: u8) -> bool {
        self.flags & flag != 0
    }

    pub fn spelling(self, names: &Names) -> &[u8] {
        match self.name {
            Name::NONE => self.kind.spelling().as_bytes(),
            name => names.bytes(name),
        }
    }

    pub fn text(self, names: &Names) -> String {
        String::from_utf8_lossy(self.spelling(names)).into_owned()
    }

    /// Gives this token the spacing of `other`, whose place it takes.
    pub fn take_spacing(&mut self, other: Token) {
        let spaced = other.has(Token::AFTER_SPACE | Token::STARTS_LINE);
        self.flags &= !(Token::AFTER_SPACE | Token::STARTS_LINE);
        self.flags |= if spaced { Token::AFTER_SPACE } else { 0 };
    }
}

macro_rules! kinds {
    (punctuators { $($punctuator:ident $text:literal)* }
     keywords { $($keyword:ident $first:literal $(| $other:literal)*)* }) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd)]
        pub enum Kind {
            End,
            /// Ends a directive.
            Newline,
            Identifier,
            Number,
            Character,
            String,
            /// A byte that starts no token, or a quote that is never closed.
            Stray,
            /// A comment that is never closed.
            OpenComment,
            /// In a macro's body: the parameter whose index is the token's `name`.
            Parameter,
            /// In a macro's body: `__VA_OPT__`, which governs the next `name` tokens.
            Optional,
            $($punctuator,)*
            $($keyword,)*
        }

        impl Kind {
            pub fn spelling(self) -> &'static str {
                match self {
                    $(Kind::$punctuator => $text,)*
                    $(Kind::$keyword => $first,)*
                    _ => "",
                }
            }

            pub fn is_keyword(self) -> bool {
                matches!(self, $(Kind::$keyword)|*)
            }
        }

        const KEYWORDS: &[(&str, Kind)] =
            &[$(($first, Kind::$keyword), $(($other, Kind::$keyword),)*)*];
    };
}

kinds! {
    punctuators {
        LeftParen "(" RightParen ")" LeftBracket "[" RightBracket "]" LeftBrace "{" RightBrace "}"
        Dot "." Arrow "->" Ellipsis "..." Comma "," Semicolon ";" Colon ":" Question "?"
        Plus "+" Minus "-" Star "*" Slash "/" Percent "%" Amp "&" Pipe "|" Caret "^" Tilde "~"
        Bang "!" PlusPlus "++" MinusMinus "--" ShiftLeft "<<" ShiftRight ">>"
        Less "<" Greater ">" LessEqual "<=" GreaterEqual ">=" EqualEqual "==" BangEqual "!="
        AmpAmp "&&" PipePipe "||" Equal "=" PlusEqual "+=" MinusEqual "-=" StarEqual "*="
        SlashEqual "/=" PercentEqual "%=" AmpEqual "&=" PipeEqual "|=" CaretEqual "^="
        ShiftLeftEqual "<<=" ShiftRightEqual ">>=" Hash "#" HashHash "##"
    }
    keywords {
        Void "void" Bool "_Bool" Char "char" Short "short" Int "int" Long "long" Float "float"
        Double "double" Signed "signed" | "__signed" | "__signed__" Unsigned "unsigned"
        Complex "_Complex" | "__complex__" | "__complex" | "_Imaginary" Vector "__vector"
        Struct "struct" Union "union" Enum "enum" Typeof "__typeof__" | "__typeof"
        TypeofUnqual "__typeof_unqual__" AutoType "__auto_type" VaList "__builtin_va_list"
        Const "const" | "__const" | "__const__" Volatile "volatile" | "__volatile" | "__volatile__"
        Restrict "__restrict" | "__restrict__" Atomic "_Atomic"
        Typedef "typedef" Extern "extern" Static "static" Auto "auto" Register "register"
        ThreadLocal "_Thread_local" | "__thread" Inline "__inline" | "__inline__"
        Constexpr "__constexpr" Noreturn "_Noreturn" Alignas "_Alignas" Attribute "__attribute__" | "__attribute"
        Extension "__extension__" Asm "__asm__" | "__asm" Label "__label__"
        If "if" Else "else" Switch "switch" Case "case" Default "default" While "while" Do "do"
        For "for" Goto "goto" Continue "continue" Break "break" Return "return"
        Where "__where" Elsewhere "__elsewhere"
        Sizeof "sizeof" Alignof "_Alignof" | "__alignof__" | "__alignof" Generic "_Generic"
        StaticAssert "_Static_assert"
        FunctionName "__func__" | "__FUNCTION__" | "__PRETTY_FUNCTION__"
        True "__true" False "__false" Nullptr "__nullptr"
    }
}

impl Kind {
    /// Whether this keyword can begin declaration specifiers. Those that can stand together above.
    pub fn is_specifier(self) -> bool {
        (Kind::Void..=Kind::Attribute).contains(&self)
    }
}

/// The words that C23 made keywords. Earlier dialects get them too, unless the program declares
/// the name itself.
pub const C23_KEYWORDS: &[(&str, Kind)] = &[
    ("bool", Kind::Bool),
    ("true", Kind::True),
    ("false", Kind::False),
    ("nullptr", Kind::Nullptr),
    ("constexpr", Kind::Constexpr),
    ("alignas", Kind::Alignas),
    ("alignof", Kind::Alignof),
    ("static_assert", Kind::StaticAssert),
    ("thread_local", Kind::ThreadLocal),
    ("typeof_unqual", Kind::TypeofUnqual),
];

/// Which identifiers are keywords in a dialect.
pub fn keywords(names: &mut Names, standard: Standard) -> NameMap<Option<Kind>> {
    let Standard { year, gnu } = standard;
    let by_dialect = [
        ("inline", Kind::Inline, gnu || year >= 1999),
        ("restrict", Kind::Restrict, year >= 1999),
        ("asm", Kind::Asm, gnu),
        ("typeof", Kind::Typeof, gnu || year >= 2023),
    ];
    let by_dialect = by_dialect
        .iter()
        .filter(|word| word.2)
        .map(|word| (word.0, word.1));
    let newest = C23_KEYWORDS.iter().filter(|_| year >= 2023);
    let mut table = NameMap::default();
    for (spelling, kind) in KEYWORDS.iter().chain(newest).copied().chain(by_dialect) {
        table.set(names.intern(spelling.as_bytes()), Some(kind));
    }
    table
}
