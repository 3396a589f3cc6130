//! Times the loading of each built-in machine: `cargo bench -p connex-md`.

use std::hint::black_box;
use std::time::Instant;

fn main() {
    for name in connex_md::built_in_machines() {
        let load = || {
            let start = Instant::now();
            black_box(connex_md::load(name, &[]).expect("a built-in machine loads"));
            start.elapsed()
        };
        let first = load();
        let mut times: Vec<_> = (0..101).map(|_| load()).collect();
        times.sort();
        println!("{name}: first load {first:.2?}, median {:.2?}", times[50]);
    }
}
