#!/usr/bin/env python3
"""Time connex-sim beside qemu-riscv32 on scalar programs, and beside a bare SIMD add on array code.

Needs Debian's qemu-user and a C compiler. Every time is the least of several whole processes, and
is CPU time on all their threads unless it says otherwise.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
SIMD_LEVELS = {"avx512": ("avx512bw", "-mavx512bw"), "avx2": ("avx2", "-mavx2")}
PARTS = ["scalar", "array", "start"]


@dataclass
class Run:
    seconds: float
    elapsed: float
    output: bytes


@dataclass
class Bench:
    tools: Path
    scratch: Path
    instructions: float
    repeats: int
    only: list[str]

    def run(self, *command: object) -> Run:
        runs: list[Run] = []
        for _ in range(self.repeats):
            started = time.perf_counter()
            with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE) as child:
                output = child.stdout.read() if child.stdout else b""
                _, status, usage = os.wait4(child.pid, 0)
            if status != 0:
                sys.exit(f"{command} ended with {status}")
            elapsed = time.perf_counter() - started
            runs.append(Run(usage.ru_utime + usage.ru_stime, elapsed, output))
        return min(runs, key=lambda run: run.seconds)

    def simulate(self, program: Path, *options: object) -> tuple[Run, int]:
        """A run, and its instruction count."""
        stats = self.scratch / "stats.json"
        run = self.run(self.tools / "connex-sim", program, "--stats-json", stats, *options)
        return run, json.loads(stats.read_text())["instructions"]

    def build(self, source: Path, rounds: int, *options: object) -> Path:
        program = self.scratch / "program"
        tool = self.tools / ("connexcc" if source.suffix == ".c" else "connex-as")
        command = [tool, source, f"-DROUNDS={max(rounds, 1)}", "-o", program, *options]
        subprocess.run([str(word) for word in command], check=True)
        return program

    def rounds(self, source: Path, instructions: float, *options: object) -> int:
        """How many rounds of a program take so many instructions."""
        _, count = self.simulate(self.build(source, 4, *options))
        _, more = self.simulate(self.build(source, 8, *options))
        return int(4 * instructions / (more - count))

    def sources(self, pattern: str) -> list[Path]:
        paths = sorted(HERE.glob(pattern))
        return [path for path in paths if not self.only or path.stem in self.only]


def scalar(bench: Bench) -> None:
    print("Scalar code, in millions of instructions a second")
    columns = ["qemu", "rv32im", "profiled", "interp", "connex"]
    print(f"{'':<14}" + "".join(f"{column:>10}" for column in columns))
    table: list[list[float]] = []
    riscv, connex = ["-w", "--machine", "rv32im"], ["-w", "-fno-vectorize", "-fno-parallelize"]
    for source in bench.sources("programs/*.c"):
        rounds = bench.rounds(source, bench.instructions, *riscv)
        program = bench.build(source, rounds, *riscv)
        (ours, count), qemu = bench.simulate(program), bench.run("qemu-riscv32", program)
        profiled, _ = bench.simulate(program, "--profile", bench.scratch / "profile")
        interpreted = bench.simulate(
            bench.build(source, rounds // 16, *riscv), "--engine", "interp"
        )
        built_for_connex = bench.simulate(bench.build(source, rounds, *connex))
        if not ours.output == qemu.output == built_for_connex[0].output:
            sys.exit(f"{source}: the runs printed different results")
        runs = [(qemu, count), (ours, count), (profiled, count), interpreted, built_for_connex]
        table.append([count / run.seconds / 1e6 for run, count in runs])
        print(f"{source.stem:<14}" + "".join(f"{rate:>10.0f}" for rate in table[-1]), flush=True)
    means = [statistics.geometric_mean(column) for column in zip(*table)]
    print(f"{'geometric mean':<14}" + "".join(f"{rate:>10.0f}" for rate in means))
    print(f"{'against qemu':<14}" + "".join(f"{rate / means[0]:>10.2f}" for rate in means) + "\n")


def array(bench: Bench) -> None:
    features = Path("/proc/cpuinfo").read_text().split()
    for level, (feature, flag) in SIMD_LEVELS.items():
        if feature not in features:
            print(f"This processor has no {level}\n")
            continue
        yardstick = bench.scratch / "bare_add"
        subprocess.run(["cc", "-O2", flag, HERE / "array/bare_add.c", "-o", yardstick], check=True)
        bare = min(float(bench.run(yardstick).output) for _ in range(bench.repeats))
        print(f"Array code on {level}, in ns an instruction and in bare adds of {bare:.2f} ns")
        columns: dict[str, list[object]] = {
            "default": [],
            "profiled": ["--profile", bench.scratch / "profile"],
            "interp": ["--engine", "interp"],
        }
        print(f"{'':<22}" + "".join(f"{column:>16}" for column in columns))
        for source in bench.sources("array/*.s"):
            for threads in (1, 4):
                rounds = bench.rounds(source, bench.instructions / 16, f"-DTHREADS={threads}")
                row = f"{source.stem:<12}{threads} threads "
                for column, options in columns.items():
                    fewer = 8 if column == "interp" else 1
                    program = bench.build(source, rounds // fewer, f"-DTHREADS={threads}")
                    run, count = bench.simulate(program, "--simd", level, *options)
                    nanoseconds = 1e9 * run.seconds / count
                    row += f"{nanoseconds:>9.2f}{nanoseconds / bare:>6.2f}x"
                print(row, flush=True)
        print()


def start(bench: Bench) -> None:
    source = bench.scratch / "trivial.c"
    source.write_text("int main(void) { return 0; }\n")
    seconds = min(bench.simulate(bench.build(source, 1))[0].seconds for _ in range(10))
    print(f"A trivial program takes {1e3 * seconds:.1f} ms")
    cpu, clock = [], []
    for source in bench.sources("programs/*.c"):
        for instructions in (3e6, 3e7):
            program = bench.build(source, bench.rounds(source, instructions, "-w"), "-w")
            default: list[Run] = []
            interpreted: list[Run] = []
            for _ in range(3):
                default.append(bench.simulate(program)[0])
                interpreted.append(bench.simulate(program, "--engine", "interp")[0])
            cpu.append(min(r.seconds for r in default) / min(r.seconds for r in interpreted))
            clock.append(min(r.elapsed for r in default) / min(r.elapsed for r in interpreted))
    print("On short runs the default engine takes, against the interpreter, at worst")
    print(f"{max(clock):.2f}x the time on the clock and {max(cpu):.2f}x the CPU time")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="only these programs")
    parser.add_argument("--part", choices=PARTS, action="append", help="only this part")
    parser.add_argument("--bin", type=Path, default=HERE.parent / "target/release")
    parser.add_argument("--instructions", type=float, default=4e9, help="in a scalar run")
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        sizes = arguments.instructions, arguments.repeats
        bench = Bench(arguments.bin, Path(folder), *sizes, arguments.names)
        for name, part in zip(PARTS, (scalar, array, start)):
            if name in (arguments.part or PARTS):
                part(bench)


if __name__ == "__main__":
    main()
