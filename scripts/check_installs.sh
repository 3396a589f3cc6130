#!/bin/bash
# Installs the last commit in three ways: from a checkout, from a git URL, and from the packages that
# `cargo package` builds. With the sources gone, each installation then has to blur the picture.
#
# Arguments go to `cargo install`, as in: scripts/check_installs.sh --debug
set -euo pipefail
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$scratch/target}
git clone --quiet "$(dirname "$0")/.." "$scratch/checkout"
cd "$scratch"

cargo install --locked --root from-path --path checkout "$@"
cargo install --locked --root from-git --git "file://$scratch/checkout" connex "$@"

# The packages name each other by version, so each is patched in where a registry would serve it.
cargo package --quiet --workspace --no-verify --manifest-path checkout/Cargo.toml --target-dir packaged
mkdir crates
patches=()
for archive in packaged/package/*.crate; do
    tar -xzf "$archive" -C crates
    folder=$(basename "$archive" .crate)
    if [ "${folder%-*}" = connex ]; then
        root=$scratch/crates/$folder
    else
        patches+=(--config "patch.crates-io.${folder%-*}.path='$scratch/crates/$folder'")
    fi
done
cargo install --locked --root from-package --path "$root" "${patches[@]}" "$@"

cp "$root"/examples/{filter.c,picture.png} .
rm -rf checkout crates packaged
for way in path git package; do
    mkdir "run-$way"
    (
        cd "run-$way"
        PATH=$scratch/from-$way/bin
        connexcc ../filter.c -S
        connex-as filter.s -o prog.bin
        connex-sim prog.bin --load input=../picture.png --dump output=blurred.png
        connex-objdump prog.bin -o prog.s
        connex-md check connex
    )
    cmp run-path/blurred.png "run-$way/blurred.png"
    echo "the installation from a $way works"
done
