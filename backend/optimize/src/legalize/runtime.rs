//! The library functions that legalization calls, under libgcc's names.

use connex_ir::{Builder, Module, Purity, Symbol, Type, Value};
use rustc_hash::FxHashMap;

const NAMES: &str = "memcpy memset __where_mask __mulsi3 __clzsi2 __ctzsi2 \
    __divsi3 __udivsi3 __modsi3 __umodsi3 __divdi3 __udivdi3 __moddi3 __umoddi3 \
    __addsf3 __subsf3 __mulsf3 __divsf3 __adddf3 __subdf3 __muldf3 __divdf3 \
    __eqsf2 __nesf2 __ltsf2 __lesf2 __unordsf2 __eqdf2 __nedf2 __ltdf2 __ledf2 __unorddf2 \
    __floatsisf __floatunsisf __floatdisf __floatundisf \
    __floatsidf __floatunsidf __floatdidf __floatundidf \
    __fixsfsi __fixunssfsi __fixsfdi __fixunssfdi __fixdfsi __fixunsdfsi __fixdfdi __fixunsdfdi \
    __extendsfdf2 __truncdfsf2";

/// Symbols for all of them, declared before functions are legalized in parallel.
pub(crate) struct Runtime(FxHashMap<&'static str, Symbol>);

impl Runtime {
    pub fn declare(module: &mut Module) -> Runtime {
        let declare = |name: &'static str| {
            // A `static` of this name may mean something else, or be fitted to the calls that it had.
            module.release_name(name);
            let (is_new, symbol) = (module.find(name).is_none(), module.intern(name));
            if is_new && name.starts_with("__") {
                module.symbols[symbol].attributes.purity = Purity::NoMemory;
            }
            (name, symbol)
        };
        Runtime(NAMES.split_whitespace().map(declare).collect())
    }

    pub fn symbol(&self, name: &str) -> Symbol {
        self.0[name]
    }

    pub fn call(&self, builder: &mut Builder, name: &str, result: Type, args: &[Value]) -> Value {
        builder.call(self.symbol(name), result, args)
    }
}

/// The two letters that stand for a type in a helper's name.
pub(super) fn mode(ty: Type) -> &'static str {
    match ty {
        Type::F32 => "sf",
        Type::F64 => "df",
        Type::I64 => "di",
        _ => "si",
    }
}
