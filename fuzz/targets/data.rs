//! A data file is loaded into variables of several types. Its first bytes decide its format.
#![no_main]

use std::sync::LazyLock;

use connex::toolchain::Settings;
use connex_asm::Executable;
use connex_fuzz::{MACHINES, TOOLCHAINS};
use connex_sim::data::Request;

const SOURCE: &str = "#include <vector.h>
    unsigned char grey[2][4], colour[2][4][3]; short sound[8]; float table[2][4]; long long wide[8];
    vector lines[2];
    void *volatile used[] = {grey, colour, sound, table, wide};
    int main(void) { return reduceSum(lines[used[0] == 0]); }";

static PROGRAM: LazyLock<Executable> = LazyLock::new(|| {
    let built = TOOLCHAINS[0].build("data.c", SOURCE.as_bytes(), &Settings::default());
    built.expect("the program builds")
});

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let format = match data {
        [0x89, ..] => "png",
        [b'P', ..] => "pnm",
        [0x93, ..] => "npy",
        [b'R', ..] => "wav",
        [0, ..] => "bin",
        _ => "csv",
    };
    let mut simulator = connex_fuzz::simulator(&MACHINES[0], &PROGRAM).expect("the program loads");
    let names = ["grey", "colour", "sound", "table", "wide", "lines"];
    let usual = names.map(|name| format!("{name}=file.{format}"));
    // The input also stands for the option itself.
    let option = String::from_utf8_lossy(&data[..data.len().min(40)]).into_owned();
    for text in usual.iter().chain([&option]) {
        let request = text.parse::<Request>();
        if let Ok(exchange) = request.and_then(|request| request.resolve(&PROGRAM, &simulator)) {
            let _ = exchange
                .load(data, &mut simulator)
                .and_then(|_| exchange.dump(&simulator));
        }
    }
});
