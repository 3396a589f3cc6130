#!/bin/bash
# Runs the commands of the manual that are too long for the test suite, each on a small job. The test
# `docs` runs all the others, and fails if the manual shows one that is neither here nor in .ci/run.
#
# It needs the outside tools that the scripts name, and cargo-fuzz. Most of its time goes to the
# builds at the end, which `--no-builds` leaves out.
set -euo pipefail
cd "$(dirname "$0")/.."
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
set -x

# A filter that matches no test would pass, so each run must say that some did.
passes() { tee "$scratch/said" && grep -q 'test result: ok\. [1-9]' "$scratch/said"; }

export STRICT=1
cargo test --test toolchain docs | passes
cargo test --workspace --test codegen | passes
SEEDS=0..20 cargo test --workspace --test codegen random | passes
SEEDS=0..20 cargo test --workspace --test optimize programs | passes
SEEDS=0..20 cargo test --workspace --test sim random_programs | passes
LOOPS=0..20 cargo test --test toolchain loops | passes
PROPTEST_CASES=5 cargo test --test toolchain masks | passes
UPDATE=1 cargo test --test toolchain kernels | passes
git diff --exit-code tests/kernels/cycles.tsv

cargo build --release
scripts/check_floats.py --operands 1
scripts/compare_encodings.py --samples 5
scripts/csmith.py --count 2
scripts/measure_math.py --samples 20 sin
scripts/torture.py 20000112-1.c
benches/coherence.py
benches/coherence.py --suite divergent/repair16
benches/commands.py --only linking
benches/compile_speed.py --runs 1 --only threads
benches/instruction_counts.py benches/programs/sha256.c
benches/simulation_speed.py --instructions 1e7 --repeats 1 sha256

[ "${1:-}" != --no-builds ] || exit 0
cargo doc -p connex -p connex-sim --no-deps
cargo install --path . --root "$scratch"
cargo fuzz --version
scripts/fuzz.sh 1
scripts/check_installs.sh --debug
