#!/usr/bin/env python3
"""Count the RV32IM instructions that each scalar program runs, built by connexcc and by gcc -O2.

Needs Debian's gcc-riscv64-unknown-elf and picolibc-riscv64-unknown-elf. Both builds run on
connex-sim and must print the same.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
PICOLIBC = Path("/usr/lib/picolibc/riscv64-unknown-elf")
GCC = ["riscv64-unknown-elf-gcc", "-O2", "-w", "-march=rv32im", "-mabi=ilp32", "-nostdlib"]
GCC += ["-isystem", str(PICOLIBC / "include")]
LIBRARIES = [str(HERE / "linux/start.c"), f"-L{PICOLIBC}/lib/release/rv32im/ilp32", "-lc", "-lgcc"]


def measure(tools: Path, compiler: list[str], program: Path) -> tuple[bytes, int]:
    """Builds and runs a program, and gives its output and its instruction count."""
    subprocess.run([*compiler, "-o", str(program)], check=True)
    stats = program.with_suffix(".json")
    simulator = [str(tools / "connex-sim"), "--machine", "rv32im", "--max-cycles", "2000000000"]
    command = [*simulator, "--stats-json", str(stats), str(program)]
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout
    return output, json.loads(stats.read_text())["instructions"]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sources", nargs="*", type=Path, help="default: benches/programs/*.c")
    parser.add_argument("--bin", type=Path, default=HERE.parent / "target/release")
    arguments = parser.parse_args()
    ratios: list[float] = []
    print(f"{'program':<14}{'connexcc':>12}{'gcc -O2':>12}{'ratio':>8}")
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder) / "program"
        for source in arguments.sources or sorted(HERE.glob("programs/*.c")):
            connexcc = [str(arguments.bin / "connexcc"), "--machine", "rv32im", "-w", str(source)]
            output, ours = measure(arguments.bin, connexcc, program)
            expected, theirs = measure(arguments.bin, [*GCC, str(source), *LIBRARIES], program)
            if output != expected:
                print(f"{source}: printed {output!r}, not {expected!r}", file=sys.stderr)
                return 1
            ratios.append(ours / theirs)
            print(f"{source.stem:<14}{ours:>12,}{theirs:>12,}{ratios[-1]:>8.3f}", flush=True)
    print(f"geometric mean {statistics.geometric_mean(ratios):.3f}, worst {max(ratios):.3f}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
