//! Calls of `printf` and its kin that pass no floating-point value go to libconnex's variants
//! without floating-point formats, so that those and the arithmetic under them are not linked.

use connex_ir::{Definition, Module, Op, Type};
use rayon::prelude::*;

const VARIANTS: [(&str, &str); 4] = [
    ("printf", "__printf_int"),
    ("fprintf", "__fprintf_int"),
    ("sprintf", "__sprintf_int"),
    ("snprintf", "__snprintf_int"),
];

pub(super) fn choose_integer_variants(module: &mut Module) {
    let definitions = module.definitions();
    let declared = |module: &Module, name| {
        module
            .find(name)
            .filter(|&symbol| definitions[symbol] == Definition::Elsewhere)
    };
    for (name, variant) in VARIANTS {
        let Some(general) = declared(module, name) else {
            continue;
        };
        let variant = module.intern(variant);
        module.functions.par_iter_mut().for_each(|function| {
            for call in function.values.keys() {
                if function.callee(call) == Some(general)
                    && !function[call]
                        .args
                        .iter()
                        .any(|&argument| function[argument].ty.is_float())
                {
                    function[call].args[0] = function.floating(Op::Address(variant, 0), Type::I32);
                }
            }
        });
    }
}

/// A program that has its own `printf` gets it under both names.
pub(super) fn respect_replacements(linker: &mut connex_asm::Linker) {
    VARIANTS
        .iter()
        .for_each(|(name, variant)| linker.alias(variant, name));
}
