//! Software floating point gives the host's bits. `PAIRS=1000000` makes the run a long one.

use crate::support::{checkout, machine};
use connex::toolchain::{Settings, Toolchain};
use connex_sim::Simulator;
use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};
use std::fs;

const OPERATIONS: [&str; 14] = [
    "a + b",
    "a - b",
    "a * b",
    "a / b",
    "from i32",
    "from u32",
    "from i64",
    "from u64",
    "comparisons",
    "to i32",
    "to u32",
    "to i64",
    "to u64",
    "to the other format",
];

/// A float's bits, often with an extreme exponent, one close to `near`'s, or long runs of equal bits.
fn operand(random: &mut TestRng, width: u32, fraction_bits: u32, near: u64) -> u64 {
    let special = (1 << (width - 1 - fraction_bits)) - 1;
    let (close, ones) = (near >> fraction_bits & special, (1 << fraction_bits) - 1);
    let [choice, any, other] = [(); 3].map(|()| random.next_u64());
    let exponent = match choice % 8 {
        0 => [0, 0, 1, 2, special - 1, special][any as usize % 6],
        1 => special / 2 + any % 70 - 3,
        2 | 3 => close + special + any % 3,
        4 => close + special + any % 120 - 60,
        5 => (special / 2 + special + 1 - close) + special + 3 - any % 60,
        _ => any,
    };
    let run = u64::MAX << (any >> 20 & 63) >> (any >> 30 & 63);
    let fraction = match choice >> 8 & 7 {
        0 => [0, 0, 1, ones][other as usize % 4],
        1 => run,
        2 => !run,
        3 => other << (any >> 40 & 63),
        4 => near ^ other >> (any >> 40 & 63),
        _ => other,
    };
    (choice >> 63) << (width - 1) | (exponent & special) << fraction_bits | fraction & ones
}

macro_rules! expected {
    ($real:ty, $word:ty, $other:ty, $x:expr, $y:expr) => {{
        let a = <$real>::from_bits($x as $word);
        let b = <$real>::from_bits($y as $word);
        let (wide, shift) = ($x << (64 - <$word>::BITS) ^ $y, $y % 64);
        let reals = [
            a + b,
            a - b,
            a * b,
            a / b,
            $y as i32 as _,
            $y as u32 as _,
            (wide as i64 >> shift) as _,
            (wide >> shift) as _,
        ];
        let tests = [
            a < b,
            a <= b,
            a == b,
            a != b,
            a > b,
            a >= b,
            a.is_nan() || b.is_nan(),
        ];
        let resized = if a.is_nan() {
            <$other>::NAN
        } else {
            a as $other
        };
        let reals = reals.map(|real| if real.is_nan() { <$real>::NAN } else { real });
        reals
            .map(|real| u64::from(real.to_bits()))
            .into_iter()
            .chain([
                tests
                    .iter()
                    .rfold(0, |all, &holds| all << 1 | u64::from(holds)),
                a as i32 as u64,
                (a as u32).into(),
                a as i64 as u64,
                a as u64,
                resized.to_bits().into(),
            ])
    }};
}

#[test]
fn arithmetic_and_conversions_match_the_host() {
    let pairs = std::env::var("PAIRS").map_or(1000, |text| text.parse().unwrap());
    let mut random = TestRng::deterministic_rng(RngAlgorithm::ChaCha);
    let source = fs::read_to_string(checkout("tests/library/arithmetic.c")).unwrap();
    let source = format!("#define PAIRS {pairs}\n{source}");
    for name in connex_md::built_in_machines() {
        let mut pair = |width, fraction_bits| {
            let near = random.next_u64();
            let first = operand(&mut random, width, fraction_bits, near);
            [first, operand(&mut random, width, fraction_bits, first)]
        };
        let operands: Vec<_> = (0..pairs).map(|_| [pair(32, 23), pair(64, 52)]).collect();
        let bytes: Vec<_> = operands
            .iter()
            .flatten()
            .flatten()
            .flat_map(|word| word.to_le_bytes())
            .collect();

        let machine = machine(name, &[]);
        let program =
            Toolchain::new(&machine).build("arithmetic.c", source.as_bytes(), &Settings::default());
        let program = program.unwrap_or_else(|failure| panic!("{failure}"));
        let mut simulator = Simulator::new(machine, &program, Default::default()).unwrap();
        let [input, output] = ["operands", "results"].map(|name| program.symbol(name).unwrap());
        simulator
            .main_mut(input.address, bytes.len())
            .unwrap()
            .copy_from_slice(&bytes);
        simulator.run(u64::MAX);
        assert_eq!(simulator.exit_status(), Some(0));

        let results = simulator
            .main(output.address, output.size as usize)
            .unwrap();
        let mut results = results
            .as_chunks()
            .0
            .iter()
            .map(|word| u64::from_le_bytes(*word));
        for [narrow, wide] in operands {
            let mut compare = |[a, b]: [u64; 2], expected: &mut dyn Iterator<Item = u64>| {
                for (operation, bits) in OPERATIONS.iter().zip(expected) {
                    let found = results.next().unwrap();
                    assert!(
                        found == bits,
                        "{name}: {operation} of {a:#x}, {b:#x} is {bits:#x}, not {found:#x}"
                    );
                }
            };
            compare(narrow, &mut expected!(f32, u32, f64, narrow[0], narrow[1]));
            compare(wide, &mut expected!(f64, u64, f32, wide[0], wide[1]));
        }
    }
}

/// Applies a C operator to each pair in a loop, checks the results against `host`, and gives the
/// array instructions that a line of pairs took, its six loads and stores aside.
fn on_the_array(operator: char, host: fn(f32, f32) -> f32, pairs: &[[u32; 2]]) -> f64 {
    let count = pairs.len();
    let source = format!(
        "float a[{count}], b[{count}], c[{count}];
         int main(void) {{ for (int i = 0; i < {count}; i++) c[i] = a[i] {operator} b[i]; }}"
    );
    let machine = machine("connex", &[]);
    let program =
        Toolchain::new(&machine).build("pairs.c", source.as_bytes(), &Settings::default());
    let program = program.unwrap_or_else(|failure| panic!("{failure}"));
    let mut simulator = Simulator::new(machine, &program, Default::default()).unwrap();
    let [a, b, c] = ["a", "b", "c"].map(|name| program.symbol(name).unwrap().address);
    for (side, address) in [a, b].into_iter().enumerate() {
        let bytes: Vec<_> = pairs
            .iter()
            .flat_map(|pair| pair[side].to_le_bytes())
            .collect();
        simulator
            .main_mut(address, 4 * count)
            .unwrap()
            .copy_from_slice(&bytes);
    }
    simulator.start_profile();
    simulator.run(u64::MAX);
    assert_eq!(simulator.exit_status(), Some(0));
    let results = simulator.main(c, 4 * count).unwrap().as_chunks().0;
    for (&[a, b], &found) in pairs.iter().zip(results) {
        let exact = host(f32::from_bits(a), f32::from_bits(b));
        let bits = if exact.is_nan() { f32::NAN } else { exact }.to_bits();
        let found = u32::from_le_bytes(found);
        assert!(
            found == bits,
            "{a:#x} {operator} {b:#x} is {bits:#x}, not {found:#x}"
        );
    }
    simulator.profile().unwrap().total().on_array as f64 / (count / 128) as f64 - 6.0
}

#[test]
fn the_array_matches_the_host_in_few_instructions() {
    let count = std::env::var("PAIRS").map_or(8192, |text| {
        text.parse::<usize>().unwrap().next_multiple_of(128)
    });
    let mut random = TestRng::deterministic_rng(RngAlgorithm::ChaCha);
    let edges: Vec<_> = (0..count)
        .map(|_| {
            let near = random.next_u64();
            let first = operand(&mut random, 32, 23, near);
            [first, operand(&mut random, 32, 23, first)].map(|bits| bits as u32)
        })
        .collect();
    let mut normal = |_| random.next_u32() & 0x807f_ffff | (97 + random.next_u32() % 61) << 23;
    let ordinary: Vec<_> = (0..count).map(|_| [(); 2].map(&mut normal)).collect();
    let hosts: [fn(f32, f32) -> f32; 4] = [|a, b| a + b, |a, b| a - b, |a, b| a * b, |a, b| a / b];
    for ((operator, most), host) in "+-*/".chars().zip([125.0, 125.0, 125.0, 175.0]).zip(hosts) {
        on_the_array(operator, host, &edges);
        let instructions = on_the_array(operator, host, &ordinary);
        println!("a {operator} b takes {instructions:.1} array instructions");
        assert!((30.0..=most).contains(&instructions));
    }
}
