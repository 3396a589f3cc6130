//! A profile is read, merged with itself, and used on the program that the seed was recorded from.
#![no_main]

use std::sync::Arc;

use connex::toolchain::Settings;
use connex_fuzz::TOOLCHAINS;
use connex_profile::Profile;

connex_fuzz::text_target!(check);

fn check(data: &[u8]) {
    let Ok(mut profile) = Profile::parse(data) else {
        return;
    };
    profile.merge(Profile::parse(data).expect("it parsed once"));
    let settings = Settings {
        profile: Some(Arc::new(profile)),
        ..Settings::default()
    };
    let source = include_bytes!("../seeds/profiled.c");
    let compiled = TOOLCHAINS[0].compile("profiled.c", source, &settings);
    assert!(compiled.is_ok_and(|compiled| compiled.output.is_some()));
}
