//! C is compiled and assembled. The IR of whatever the frontend accepts must be valid.
#![no_main]

use connex::toolchain::Settings;
use connex_fuzz::{TOOLCHAINS, confined};
use connex_optimize::Level;

connex_fuzz::text_target!(check);

fn check(data: &[u8]) {
    let (toolchain, level) = match data.len() % 8 {
        0 => (&TOOLCHAINS[1], Level::O2),
        1 => (&TOOLCHAINS[0], Level::O0),
        _ => (&TOOLCHAINS[0], Level::O2),
    };
    let settings = Settings {
        level,
        ..Settings::default()
    };
    let parsed = toolchain.parse("fuzz.c", &confined(data), &settings);
    let Some(module) = parsed.ok().and_then(|parsed| parsed.output) else {
        return;
    };
    if let Err(violation) = connex_ir::verify::module(&module) {
        panic!("{violation}");
    }
    if let Ok(unit) = toolchain.translate(module, &settings, &mut String::new()) {
        let _ = toolchain.assemble_unit(&unit);
    }
}
