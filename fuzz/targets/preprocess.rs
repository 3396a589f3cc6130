//! C is preprocessed.
#![no_main]

use connex::toolchain::Settings;
use connex_fuzz::{TOOLCHAINS, confined};

connex_fuzz::text_target!(check);

fn check(data: &[u8]) {
    let _ = TOOLCHAINS[0].preprocess("fuzz.c", &confined(data), &Settings::default());
}
