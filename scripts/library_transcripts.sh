#!/bin/sh
# Rewrites tests/library/portable/*.out with what each program prints under gcc -m32 and its C library.
set -eu
programs=$(cd "$(dirname "$0")/../tests/library/portable" && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
for source in "$programs"/*.c; do
    gcc -m32 -msse2 -mfpmath=sse -fno-builtin -w "$source" -o program -lm -pthread
    ./program <"$source" >"${source%.c}.out"
done
