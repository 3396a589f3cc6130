//! How large an input may be. Anything past a limit is refused with an error that names it.

/// Files open at once through `#include`.
pub const INCLUDE_DEPTH: usize = 200;
/// `#include` directives that open a file, in one translation unit.
pub const INCLUDES: usize = 100_000;
/// Bytes of source in a translation unit, counting each inclusion.
pub const SOURCE_BYTES: usize = 256 << 20;
/// Of those, the bytes of files that have been included before.
pub const REPEATED_BYTES: usize = 32 << 20;
/// Tokens that the macro expansions of a translation unit may produce or copy.
pub const EXPANDED_TOKENS: usize = 30_000_000;
/// Of those, the tokens of one use in the text, with all the macros that it leads to.
pub const TOKENS_OF_ONE_USE: usize = 6_000_000;
/// What one use may add to that for each byte of source, since a long list needs a long expansion.
pub const TOKENS_PER_SOURCE_BYTE: usize = 8;
/// What `__LINE__` and its kin count as, for the time that they take.
pub(crate) const COMPUTED_MACRO_TOKENS: usize = 16;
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
/// How far the initializers of all static objects may reach together.
pub const ALL_INITIALIZED_BYTES: usize = 512 << 20;
/// Parameters of one macro.
pub const MACRO_PARAMETERS: usize = 4096;
/// Warnings shown; later ones are left out.
pub const WARNINGS: usize = 500;
/// Errors reported before the compiler gives up.
pub const ERRORS: usize = 20;

pub(crate) fn too_deep() -> String {
    format!("nesting is deeper than {NESTING}")
}

/// The stack that the deepest input needs. It is address space, not memory, until an input reaches it.
pub const STACK_BYTES: usize = 512 << 20;
