//! Statements for the assembler: a function's code, and a module's data and symbols.

mod data;
mod function;
mod template;

pub use data::{emit_data, emit_heading};
pub use function::{Emitter, end_label};

use connex_asm::{Binding, Label, Statement, SymbolKind};
use connex_ir::Linkage;

/// The statements that open the definition of a symbol.
fn define(label: &Label, linkage: Linkage, kind: SymbolKind) -> impl Iterator<Item = Statement> {
    let global =
        (linkage == Linkage::External).then(|| Statement::Binding(label.clone(), Binding::Global));
    global.into_iter().chain([
        Statement::Kind(label.clone(), kind),
        Statement::Label(label.clone()),
    ])
}
