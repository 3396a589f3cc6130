//! How large an input may be. Anything past a limit is refused with an error that names it.

/// Files open at once through `#include`.
pub const INCLUDE_DEPTH: usize = 200;
/// `#include` directives that open a file, in one translation unit.
pub const INCLUDES: usize = 100_000;
/// Bytes of source in a translation unit, counting each inclusion.
pub const SOURCE_BYTES: usize = 256 << 20;
/// Tokens that the macro expansions of a translation unit may produce or copy.
pub const EXPANDED_TOKENS: usize = 30_000_000;
/// Bytes that `#` and `##` may produce in a translation unit.
pub const SPELLED_BYTES: usize = 64 << 20;
/// Parentheses, statements, declarators, types and macro arguments inside one another.
pub const NESTING: u32 = 10_000;
/// Operators between the root of an expression and its deepest operand.
pub const EXPRESSION_DEPTH: u32 = 50_000;
/// Bytes in one object.
pub const OBJECT_BYTES: u64 = 0x7fff_ffff;
/// Lines in one array of vectors.
pub const LINES: u64 = 16_384;
/// Bytes of alignment.
pub const ALIGNMENT: u32 = 1 << 20;
/// Scalars that one initializer may set.
pub const INITIALIZER_ITEMS: usize = 16 << 20;
/// How far into a static object an initializer may reach.
pub const INITIALIZED_BYTES: u32 = 128 << 20;
/// Parameters of one macro.
pub const MACRO_PARAMETERS: usize = 4096;
/// Warnings shown; later ones are left out.
pub const WARNINGS: usize = 500;
/// Errors reported before the compiler gives up.
pub const ERRORS: usize = 20;

/// Address space, not memory: only the pages that a deep input reaches are touched.
pub(crate) const STACK_BYTES: usize = 512 << 20;
