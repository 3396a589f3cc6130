//! What the fuzz targets share. `scripts/fuzz.sh` runs them.
//!
//! A target fails when its input makes a tool panic, hang or use too much memory. An error message
//! is success.

mod mutate;

use std::sync::{Arc, LazyLock};

use connex::toolchain::Toolchain;
use connex_asm::Executable;
use connex_isa::Machine;
use connex_sim::{Engine, Options, Simulator};

pub use mutate::mutate_text;

/// The built-in machines: Connex, then RV32IM.
pub static MACHINES: LazyLock<Vec<Arc<Machine>>> = LazyLock::new(|| {
    let load = |name| connex_md::load(name, &[]).expect("a built-in machine loads");
    connex_md::built_in_machines()
        .map(load)
        .map(Arc::new)
        .collect()
});

/// One for each of [`MACHINES`].
pub static TOOLCHAINS: LazyLock<Vec<Toolchain>> = LazyLock::new(|| {
    MACHINES
        .iter()
        .map(|machine| Toolchain::new(machine))
        .collect()
});

/// Source that can name no file outside the current folder.
pub fn confined(source: &[u8]) -> Vec<u8> {
    let mentions = |word: &[u8]| {
        source
            .windows(word.len())
            .any(|w| w.eq_ignore_ascii_case(word))
    };
    let reads_files = mentions(b"inc") || mentions(b"embed") || mentions(b"import");
    let plain = |&byte| {
        if reads_files && matches!(byte, b'/' | b'\\') {
            b'%'
        } else {
            byte
        }
    };
    source.iter().map(plain).collect()
}

/// A simulator with no console and no folders, if the program loads.
pub fn simulator(machine: &Arc<Machine>, program: &Executable) -> Option<Simulator> {
    let options = Options {
        engine: Engine::Interpreter,
        ..Options::default()
    };
    Simulator::new(machine.clone(), program, options).ok()
}

/// Declares a target whose input is source text.
#[macro_export]
macro_rules! text_target {
    ($check:path) => {
        libfuzzer_sys::fuzz_target!(|data: &[u8]| $check(data));
        libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
            $crate::mutate_text(data, size, max_size, seed)
        });
    };
}
