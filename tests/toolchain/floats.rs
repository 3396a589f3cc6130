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
        let (a, b) = (
            <$real>::from_bits($x as $word),
            <$real>::from_bits($y as $word),
        );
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
