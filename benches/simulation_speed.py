#!/usr/bin/env python3
"""Time connex-sim beside qemu-riscv32 on scalar code, and beside a bare SIMD add on array code.

Needs Debian's qemu-user and a C compiler. Every time is the least of several whole processes, and
is CPU time on all their threads unless it says otherwise.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
SIMD_LEVELS = {"avx512": ("avx512bw", "-mavx512bw"), "avx2": ("avx2", "-mavx2")}
PARTS = ["scalar", "array", "kernels", "start"]
SHORT_RUNS = [3e5, 3e6, 1e7, 3e7]
KERNELS = HERE.parent / "tests/kernels"
# Kernels named on the command line are measured instead.
USUAL_KERNELS = [
    *("axpy16", "blur16", "dot16", "histogram8", "quantize_float", "sobel8"),
    *("fir16", "jacobi16", "lu_float", "matmul16", "motion8", "paths16"),
    *("hailstone16", "mandelbrot16"),
]
REPEATING_HARNESS = f"""#include "{KERNELS / "kernel.h"}"
#undef MEASURE
#define MEASURE(call) for (volatile int round_ = 0; round_ < ROUNDS; round_++) (call)
"""


@dataclass
class Run:
    seconds: float
    elapsed: float
    megabytes: float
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
            seconds = usage.ru_utime + usage.ru_stime
            runs.append(Run(seconds, elapsed, usage.ru_maxrss / 1024, output))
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

    def kernels(self) -> list[Path]:
        """Copies of the kernels, each of which calls what it measures ROUNDS times."""
        (self.scratch / "kernel.h").write_text(REPEATING_HARNESS)
        folder = self.scratch / "kernels"
        folder.mkdir(exist_ok=True)
        names = self.only or USUAL_KERNELS
        paths = [path for name in names for path in KERNELS.glob(f"*/{name}.c")]
        return [Path(shutil.copy(path, folder)) for path in paths]

    def levels(self) -> Iterator[tuple[str, float]]:
        """Each SIMD level that this processor has, with the nanoseconds of a bare add."""
        features = Path("/proc/cpuinfo").read_text().split()
        for level, (feature, flag) in SIMD_LEVELS.items():
            if feature not in features:
                print(f"This processor has no {level}\n")
                continue
            source, yardstick = HERE / "array/bare_add.c", self.scratch / "bare_add"
            subprocess.run(["cc", "-O2", flag, source, "-o", yardstick], check=True)
            bare = float(self.run(yardstick).output)
            print(f"On {level}, in ns an instruction and in bare adds of {bare:.2f} ns")
            yield level, bare
            print()

    def cost(self, program: Path, *options: object) -> float:
        """The nanoseconds of an instruction."""
        run, count = self.simulate(program, *options)
        return 1e9 * run.seconds / count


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


def in_adds(costs: list[float], bare: float) -> str:
    return "".join(f"{cost:>9.2f}{cost / bare:>6.2f}x" for cost in costs)


def array(bench: Bench) -> None:
    print("Array code in assembly")
    for level, bare in bench.levels():
        print(f"{'':<22}{'default':>16}{'profiled':>16}{'interp':>16}")
        for source in bench.sources("array/*.s"):
            for threads in (1, 4):
                define, simd = f"-DTHREADS={threads}", ["--simd", level]
                rounds = bench.rounds(source, bench.instructions / 16, define)
                program = bench.build(source, rounds, define)
                costs = [
                    bench.cost(program, *simd),
                    bench.cost(program, *simd, "--profile", bench.scratch / "profile"),
                    bench.cost(bench.build(source, rounds // 8, define), *simd, "--engine=interp"),
                ]
                print(f"{source.stem:<12}{threads} threads {in_adds(costs, bare)}", flush=True)


def kernels(bench: Bench) -> None:
    print("Compiled kernels, with their transfers and the controller's instructions")
    for level, bare in bench.levels():
        print(f"{'':<22}{'default':>16}{'profiled':>16}")
        table: list[list[float]] = []
        for source in bench.kernels():
            program = bench.build(source, bench.rounds(source, bench.instructions / 32, "-w"), "-w")
            modes: list[list[object]] = [[], ["--profile", bench.scratch / "profile"]]
            table.append([bench.cost(program, "--simd", level, *mode) for mode in modes])
            print(f"{source.stem:<22}{in_adds(table[-1], bare)}", flush=True)
        means = [statistics.geometric_mean(column) for column in zip(*table)]
        print(f"{'geometric mean':<22}{in_adds(means, bare)}")


def against_interpreter(bench: Bench, program: Path) -> tuple[float, float]:
    """The default engine's time over the interpreter's: on the clock, and in CPU time."""
    default: list[Run] = []
    interpreted: list[Run] = []
    for _ in range(3):
        default.append(bench.simulate(program)[0])
        interpreted.append(bench.simulate(program, "--engine", "interp")[0])
    return (
        min(run.elapsed for run in default) / min(run.elapsed for run in interpreted),
        min(run.seconds for run in default) / min(run.seconds for run in interpreted),
    )


def start(bench: Bench) -> None:
    source = bench.scratch / "trivial.c"
    source.write_text("int main(void) { return 0; }\n")
    program = bench.build(source, 1)
    run = min((bench.simulate(program)[0] for _ in range(10)), key=lambda run: run.seconds)
    print(f"A trivial program takes {1e3 * run.seconds:.1f} ms and {run.megabytes:.0f} MB at most")
    ratios: dict[str, tuple[float, float]] = {}
    for source in bench.sources("programs/*.c") + bench.kernels():
        per_round = 1e9 / bench.rounds(source, 1e9, "-w")
        for rounds in {max(1, int(instructions / per_round)) for instructions in SHORT_RUNS}:
            program = bench.build(source, rounds, "-w")
            ratios[f"{source.stem} with ROUNDS={rounds}"] = against_interpreter(bench, program)
    print("On short runs the default engine takes, against the interpreter, at worst")
    for column, what in enumerate(["time on the clock", "CPU time"]):
        worst, name = max((ratio[column], name) for name, ratio in ratios.items())
        print(f"  {worst:.2f}x the {what}, for {name}")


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
        for name, part in zip(PARTS, (scalar, array, kernels, start)):
            if name in (arguments.part or PARTS):
                part(bench)


if __name__ == "__main__":
    main()
