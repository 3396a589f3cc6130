//! Assembly is assembled for each machine, written and read back as ELF, linked and listed.
#![no_main]

use connex_asm::{Linker, Object, Options, Role};
use connex_fuzz::{TOOLCHAINS, confined};

/// Larger sections are allowed, but writing them out is not what is being timed.
const WRITTEN_BYTES: u64 = 1 << 20;

connex_fuzz::text_target!(check);

fn check(data: &[u8]) {
    let options = Options {
        debug: true,
        listing: true,
        ..Options::default()
    };
    for toolchain in TOOLCHAINS.iter() {
        let Ok(assembled) = toolchain.assemble("fuzz.s", &confined(data), &options) else {
            continue;
        };
        let sizes = assembled
            .object
            .sections
            .iter()
            .map(|section| u64::from(section.size));
        if sizes.sum::<u64>() > WRITTEN_BYTES {
            continue;
        }
        assembled.listing.render(&assembled.object);
        let object = Object::parse(&assembled.object.to_elf()).expect("our own object is read");
        let mut linker = Linker::new(toolchain.machine());
        linker.add("fuzz.o", object, Role::Program);
        let _ = linker.link();
    }
}
