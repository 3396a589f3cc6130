#!/bin/sh
# Usage: scripts/fuzz.sh SECONDS [TARGET...]
# Fuzzes each target of fuzz/targets in turn, seeded from this repository's own files. It needs
# cargo-fuzz, and the commands in $BIN (default target/release). Findings go to fuzz/artifacts.
set -eu
top=$(cd "$(dirname "$0")/.." && pwd)
PATH=${BIN:-$top/target/release}:$PATH
seconds=$1
shift
[ $# -gt 0 ] || set -- $(cd "$top/fuzz/targets" && ls | sed 's/\.rs$//')

# Cuts text into pieces at the blank lines, since small inputs run faster.
pieces() {
    cat "$@" | awk -v RS= '{ text = text $0 "\n" } length(text) > 500 { print text > ("seed" ++n); close("seed" n); text = "" }'
}

seed() {
    small=$top/fuzz/seeds/profiled.c
    case $1 in
    description) cp "$top"/fuzz/seeds/description/* "$top/md/machines/rv32im.machine" . ;;
    preprocess) pieces "$top"/libconnex/include/*.h "$top"/libconnex/src-c/real/*.h "$top"/tests/c/*.[ch] ;;
    c)
        for source in "$top"/tests/c/*.c "$top"/tests/c/*/*.c "$top"/tests/kernels/*/*.c; do
            connexcc -E -P "$source" -o "$(basename "$source")"
        done
        pieces "$top"/frontend/tests/*/*/*.c
        ;;
    debugger) sed -n 's/^> //p' "$top/tests/debugger/calls.txt" | split -l 8 --filter='(echo start; cat) >$FILE' ;;
    assembly)
        pieces "$top"/libconnex/ports/*/*.s
        connexcc -S "$small" -o connex.s
        connexcc -S --machine rv32im "$small" -o rv32im.s
        ;;
    elf)
        for machine in connex rv32im; do
            connexcc --machine $machine -O1 -c "$small" -o $machine.o
            connexcc --machine $machine -O1 "$small" -o $machine
        done
        ar rc library.a connex.o
        ;;
    data | profile)
        cp "$small" . && connexcc profiled.c -o program
        if [ "$1" = profile ]; then
            # The compiler reads only the first list.
            connex-sim program --profile whole && sed '/^  ]/{s/.*/]}/;q;}' whole >seed.json && rm whole
        else
            connex-sim program --dump grey=a.png --dump grey=b.pgm --dump colour=c.png --dump colour=d.ppm \
                --dump sound=e.wav --dump table=f.npy --dump table=g.csv --dump sound=h.npy
            printf 'grey:4x2:u8:8000hz=a.wav' >option
        fi
        rm profiled.c program
        ;;
    esac
}

for target in "$@"; do
    corpus=$top/fuzz/corpus/$target
    [ -d "$corpus" ] || (mkdir -p "$corpus" && cd "$corpus" && seed "$target")
    (cd "$top/fuzz" && cargo fuzz run --fuzz-dir . --sanitizer none "$target" -- \
        -max_total_time="$seconds" -timeout=20 -rss_limit_mb=1024 -max_len=16384)
done
