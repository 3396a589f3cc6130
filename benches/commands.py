#!/usr/bin/env python3
"""Times the assembler, linker, disassembler and debugger on small and large jobs.

Each row is the least processor time (user and system) of a few runs, and the peak memory,
which cannot read lower than this script's own.
"""

import argparse
import itertools
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

HELLO = '#include <stdio.h>\nint main(void) { printf("hello %d\\n", 42); }\n'
# It runs for ever, and keeps rewriting 16 MB.
ENDLESS = """
unsigned table[1 << 22];
int main(void) {
    for (unsigned i = 0, x = 1;; i++) {
        x = x * 1664525 + 1013904223;
        table[i & (1 << 22) - 1] += x;
    }
}
"""
STEPS = 20


def measure(command: str, runs: int) -> tuple[float, float]:
    """The milliseconds and the megabytes of a shell command."""
    results = []
    for _ in range(runs):
        child = subprocess.Popen(command, shell=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(child.pid, 0)
        if os.waitstatus_to_exitcode(status) not in (0, 124):
            sys.exit(f"`{command}` failed")
        results.append((1e3 * (usage.ru_utime + usage.ru_stime), usage.ru_maxrss / 1024))
    return min(results)


def row(job: str, command: str, runs: int = 3) -> None:
    milliseconds, megabytes = measure(command, runs)
    print(f"{job:58} {milliseconds:9.1f} ms {megabytes:6.0f} MB", flush=True)


def assembly(instructions: int) -> None:
    block = "f{0}: vload R1,HIGH(f{0})\n add R2,R1,R3\n add R16,R17,R2 | wherez 9\n jnz R2,f{0}\n"
    Path("big.s").write_text("".join(block.format(n) for n in range(instructions // 4)))
    row(f"assemble and link {instructions:,} instructions", "connex-as big.s -o big.bin")
    row("  with a listing", "connex-as big.s -o big.bin --listing -", 1)
    row("  disassemble them", "connex-objdump big.bin", 1)
    row("  run ten cycles of them, and say where", "connex-sim big.bin --max-cycles 10")


def linking(objects: int) -> None:
    for n in range(objects):
        call = f"f{n + 1}(x + 1)" if n + 1 < objects else "x"
        main = "int main(void) { return f0(0) & 0; }" if n == 0 else ""
        Path(f"unit{n}.c").write_text(f"int v{n}, f{n + 1}(int);\nint f{n}(int x) {{ return v{n} += {call}; }}\n{main}\n")
    row(f"compile {objects:,} small files", "connexcc -c unit*.c", 1)
    row("  link them", "connexcc unit*.o -o many.bin")
    subprocess.run("ar rc libmany.a unit*.o", shell=True, check=True)
    row("  link them from an archive", "connexcc -L. -lmany -o many.bin")
    Path("script").write_text("start\nstep 50\nbacktrace\nreverse-step 10\n")
    row("  debug them: 50 steps and 10 back", "connex-sim many.bin --batch script")


def going_back() -> None:
    Path("endless.c").write_text(ENDLESS)
    subprocess.run("connexcc -fno-vectorize -fno-parallelize endless.c -o endless.bin", shell=True, check=True)
    row("trace a million cycles", "connex-sim endless.bin --max-cycles 1000000 --trace -")
    row("run a billion cycles", "connex-sim endless.bin --max-cycles 1000000000", 1)
    Path("script").write_text("goto 1000000000\n")
    row("  in the debugger", "connex-sim endless.bin --batch script", 1)
    steps = ["reverse-cycle", "reverse-stepi", "reverse-step", "reverse-next"]
    Path("script").write_text("goto 1000000000\necho done\n" + "".join(f"{step}\necho done\n" * STEPS for step in steps))
    with subprocess.Popen(["connex-sim", "endless.bin", "--batch", "script"], stderr=subprocess.PIPE) as debugger:
        moments = [time.perf_counter() for line in debugger.stderr or [] if line == b"done\n"]
    waits = [1e3 * (end - start) for start, end in itertools.pairwise(moments)]
    for index, step in enumerate(steps):
        slowest = max(waits[index * STEPS : (index + 1) * STEPS])
        print(f"{f'  then {step}: the slowest of {STEPS}, by the clock':58} {slowest:9.1f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bin", type=Path, default=Path("target/release"), help="folder of the binaries")
    os.environ["PATH"] = f"{parser.parse_args().bin.resolve()}{os.pathsep}{os.environ['PATH']}"
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        Path("hello.c").write_text(HELLO)
        row("compile, link and run hello world", "connexcc hello.c && connex-sim a.out", 10)
        for instructions in (20_000, 200_000):
            assembly(instructions)
        for objects in (100, 1000):
            linking(objects)
        going_back()


if __name__ == "__main__":
    main()
