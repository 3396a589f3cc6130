//! What the compiler knows of the C library before any header: enough to call `__builtin_memcpy`,
//! to give an undeclared `malloc` its true type, and to name the header that was forgotten.

use super::{Checker, Meaning};
use crate::ast::{Attributes, Flag, Format, Linkage, Object, Storage};
use crate::diagnostic::Warning;
use crate::name::Name;
use crate::types::{CONST, SignatureData, Type};

/// The names of each header. A function is `name:types`, its result first, in the letters of
/// [`Checker::coded_type`]; a final `.` makes it variadic.
const HEADERS: &[(&str, &str)] = &[
    ("stddef.h", "NULL size_t ptrdiff_t wchar_t offsetof"),
    (
        "stdint.h",
        "int8_t int16_t int32_t int64_t uint8_t uint16_t uint32_t uint64_t intptr_t uintptr_t",
    ),
    (
        "limits.h",
        "CHAR_BIT INT_MAX INT_MIN UINT_MAX LONG_MAX LONG_MIN",
    ),
    ("stdarg.h", "va_list va_start va_arg va_end va_copy"),
    ("assert.h", "assert"),
    ("errno.h", "errno"),
    ("connex.h", "connex_cycles"),
    ("vector.h", "vector uvector where CELLS INDEX localMemory"),
    (
        "stdio.h",
        "FILE EOF stdin stdout stderr fopen fclose fgets printf:iS. fprintf:ipS. sprintf:isS. \
         snprintf:isuS. vprintf:iSp vfprintf:ipSp vsprintf:isSp vsnprintf:isuSp scanf:iS. \
         fscanf:ipS. sscanf:iSS. puts:iS putchar:ii getchar:i fputs:iSp fputc:iip fwrite:uPuup",
    ),
    (
        "stdlib.h",
        "EXIT_SUCCESS EXIT_FAILURE qsort abort:v exit:vi _Exit:vi malloc:pu calloc:puu \
         realloc:ppu free:vp abs:ii labs:ll llabs:LL atoi:iS rand:i",
    ),
    (
        "string.h",
        "memcpy:ppPu memmove:ppPu mempcpy:ppPu memset:ppiu memcmp:iPPu memchr:pPiu strlen:uS \
         strnlen:uSu strcpy:ssS stpcpy:ssS strncpy:ssSu strcat:ssS strncat:ssSu strcmp:iSS \
         strncmp:iSSu strchr:sSi strrchr:sSi strstr:sSS strspn:uSS strcspn:uSS strpbrk:sSS \
         strdup:sS strndup:sSu",
    ),
    (
        "strings.h",
        "bzero:vpu bcopy:vPpu bcmp:iPPu strcasecmp:iSS strncasecmp:iSSu",
    ),
    (
        "ctype.h",
        "isalpha:ii isdigit:ii isalnum:ii isspace:ii isprint:ii isupper:ii islower:ii \
         toupper:ii tolower:ii",
    ),
    (
        "math.h",
        "M_PI fabs:dd fabsf:ff sqrt:dd sqrtf:ff sin:dd sinf:ff cos:dd cosf:ff tan:dd tanf:ff \
         atan:dd atan2:ddd exp:dd expf:ff log:dd logf:ff log2:dd log10:dd pow:ddd powf:fff \
         floor:dd floorf:ff ceil:dd ceilf:ff round:dd roundf:ff trunc:dd truncf:ff rint:dd \
         rintf:ff fmod:ddd fmodf:fff fmin:ddd fminf:fff fmax:ddd fmaxf:fff ldexp:ddi ldexpf:ffi \
         frexp:ddp modf:ddp copysign:ddd copysignf:fff fma:dddd fmaf:ffff",
    ),
];

/// The header that declares `word`, and its coded type if it is a function.
fn find(word: &str) -> Option<(&'static str, Option<&'static str>)> {
    let mut entries = HEADERS
        .iter()
        .flat_map(|&(header, names)| names.split(' ').map(move |entry| (header, entry)));
    entries.find_map(|(header, entry)| match entry.strip_prefix(word)? {
        "" => Some((header, None)),
        rest => Some((header, Some(rest.strip_prefix(':')?))),
    })
}

pub fn header_of(word: &str) -> Option<&'static str> {
    find(word).map(|(header, _)| header)
}

pub fn is_function(word: &str) -> bool {
    matches!(find(word), Some((_, Some(_))))
}

/// What holds of a library function however it was declared.
pub fn known_attributes(name: &[u8], attributes: &mut Attributes) {
    let format = |scans, string: u8| {
        Some(Format {
            scans,
            string,
            first_argument: Some(string + 1),
        })
    };
    match name {
        b"printf" => attributes.format = format(false, 0),
        b"fprintf" | b"sprintf" => attributes.format = format(false, 1),
        b"snprintf" => attributes.format = format(false, 2),
        b"scanf" => attributes.format = format(true, 0),
        b"fscanf" | b"sscanf" => attributes.format = format(true, 1),
        b"abort" | b"exit" | b"_Exit" | b"longjmp" => attributes.set(Flag::NoReturn, true),
        b"setjmp" | b"_setjmp" | b"sigsetjmp" => attributes.set(Flag::ReturnsTwice, true),
        _ => {}
    }
}

impl Checker<'_> {
    /// The function meant by a name that is not in scope: a `__builtin_` form of a library function,
    /// or one that a call declares implicitly.
    pub(super) fn undeclared_function(&mut self, token: u32, called: bool) -> Option<Object> {
        let word = self.token_text(token);
        if let Some(plain) = word.strip_prefix("__builtin_") {
            return is_function(plain).then(|| self.library_function(plain, token));
        }
        if !called || self.options.standard.year >= 2023 {
            return None;
        }
        let function = self.library_function(&word, token);
        let is_first_call = !self.unit.objects[function].usage.named;
        if is_first_call
            && self.options.standard.year > 1989
            && self.warns(Warning::ImplicitFunction, token)
        {
            let advice =
                self.advice_on_name(token, |meaning| matches!(meaning, Meaning::Object(_)));
            self.warn(
                Warning::ImplicitFunction,
                token,
                format!("implicit declaration of function '{word}'{advice}"),
            );
        }
        self.scopes.bind(
            self.tokens[token as usize].name,
            Meaning::Object(function),
            token,
        );
        Some(function)
    }

    /// The external function of this name, declared now if it has not been.
    pub(super) fn library_function(&mut self, word: &str, token: u32) -> Object {
        let name: Name = self.names.intern(word.as_bytes());
        if let Some(known) = self.linked.get(name) {
            return known;
        }
        let code = find(word).and_then(|(_, code)| code);
        let mut types: Vec<Type> = code
            .unwrap_or("i")
            .bytes()
            .filter_map(|letter| self.coded_type(letter))
            .collect();
        let result = types.remove(0);
        let variadic = code.is_some_and(|code| code.ends_with('.'));
        let ty = self.unit.types.function(SignatureData {
            result,
            parameters: types,
            variadic,
            prototyped: code.is_some(),
        });
        let function = self.add_object(name, ty, Storage::Static, token);
        let data = &mut self.unit.objects[function];
        data.linkage = Linkage::External;
        data.attributes.set(Flag::Implicit, true);
        known_attributes(word.as_bytes(), &mut data.attributes);
        self.linked.set(name, Some(function));
        function
    }

    fn coded_type(&mut self, letter: u8) -> Option<Type> {
        let target = match letter {
            b'v' => return Some(Type::VOID),
            b'i' => return Some(Type::INT),
            b'u' => return Some(Type::UNSIGNED),
            b'l' => return Some(Type::LONG),
            b'L' => return Some(Type::LONG_LONG),
            b'f' => return Some(Type::FLOAT),
            b'd' => return Some(Type::DOUBLE),
            b'p' => Type::VOID,
            b'P' => Type::VOID.with(CONST),
            b's' => Type::CHAR,
            b'S' => Type::CHAR.with(CONST),
            _ => return None,
        };
        Some(self.unit.types.pointer_to(target))
    }
}
