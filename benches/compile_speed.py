#!/usr/bin/env python3
"""Time `connexcc -c`: beside gcc and clang, along three axes of input size, and on two threads.

Each figure is the best of several whole-process runs. The comparison needs gcc, clang and Csmith.
"""

import argparse
import itertools
import os
import random
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
CSMITH_HEADERS = "-I/usr/include/csmith"
STANDARD_WORDS = """break case continue default do else enum if long short signed sizeof struct
    switch typedef unsigned abs memset size_t NULL"""


@dataclass
class Cost:
    wall: float
    cpu: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.wall * 1e3:7.0f} ms {self.cpu * 1e3:7.0f} ms CPU {self.megabytes:5.0f} MB"


def cost(command: list[str], source: Path, runs: int) -> Cost:
    """Compiles to an object beside the source."""
    command = [*command, "-w", "-c", CSMITH_HEADERS, str(source), "-o", f"{source}.o"]
    costs = []
    for _ in range(runs):
        start = time.perf_counter()
        _, status, usage = os.wait4(os.posix_spawnp(command[0], command, os.environ), 0)
        if status != 0:
            sys.exit(f"failed: {' '.join(command)}")
        wall = time.perf_counter() - start
        costs.append(Cost(wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024))
    return Cost(min(c.wall for c in costs), min(c.cpu for c in costs), costs[0].megabytes)


def csmith(folder: Path) -> str:
    """About 1 MB: several programs with names of their own, since one so large takes minutes."""
    text = ""
    for seed in itertools.count(1):
        command = ["csmith", "--seed", str(seed)]
        program = subprocess.check_output(command, cwd=folder, text=True)
        text += re.sub(r"\b(g_\d+|func_\d+|[SU]\d+|main|__undefined)\b", rf"\1_{seed}", program)
        if len(text) > 950_000:
            break
    return text


def ordinary() -> str:
    """All of the scalar programs as one file, with the names of each made its own."""
    header = (HERE / "programs/bench.h").read_text().split("uint32_t run(void);")[0]
    header = "#include <stdlib.h>\n" + header
    shared = set(re.findall(r"\w+", re.sub(r"(?s)/\*.*?\*/", "", header)) + STANDARD_WORDS.split())
    word = re.compile(r"""#.*?\s|"(?:\\.|[^"])*"|'(?:\\.|[^'])'|\b[A-Za-z_]\w*""")
    parts = [header]
    for number, path in enumerate(sorted(HERE.glob("programs/*.c"))):

        def own(found: re.Match[str], suffix: int = number) -> str:
            is_name = found[0].isidentifier() and not re.fullmatch(r"u?int\d+_t", found[0])
            return f"{found[0]}{suffix}_" if is_name and found[0] not in shared else found[0]

        parts.append(word.sub(own, re.sub(r"#include.*|/\*.*?\*/", "", path.read_text())))
    return "\n".join(parts)


def expression(chance: random.Random, depth: int) -> str:
    if depth == 0:
        return chance.choice(["a", "b", "c", "d", "p[a & 7]", "g", str(chance.randrange(1, 99))])
    left, right = expression(chance, depth - 1), expression(chance, chance.randrange(depth))
    return f"({left} {chance.choice('+-*^|+')} {right})"


def statement(chance: random.Random) -> str:
    one, other = (f"{chance.choice('abcd')} += {expression(chance, 2)};" for _ in range(2))
    return chance.choice(
        [
            one,
            f"p[b & 7] = {expression(chance, 2)};",
            f"if ({chance.choice('ab')} < {expression(chance, 1)}) {one} else {other}",
            f"for (int i = 0; i < n; i++) {{ {one} p[i] ^= c; }}",
            f"d ^= outside({expression(chance, 1)});",
        ]
    )


def functions(bodies: list[str]) -> str:
    head = "(unsigned a, unsigned b, unsigned *p, int n) {\nunsigned c = 1, d = 2;\n"
    each = (f"int f{n}{head}{body}\nreturn a + b + c + d;\n}}\n" for n, body in enumerate(bodies))
    return "unsigned g, outside(unsigned);\n" + "".join(each)


def statements(chance: random.Random, count: int) -> str:
    return "\n".join(statement(chance) for _ in range(count))


def file_size(chance: random.Random, scale: int) -> str:
    return functions([statements(chance, 20) for _ in range(60 * scale)])


def function_length(chance: random.Random, scale: int) -> str:
    return functions([statements(chance, 500 * scale)])


def nesting_depth(chance: random.Random, scale: int) -> str:
    def nest() -> str:
        heads = ["if (a != {})", "if (b > {})", "for (int i = 0; i < {}; i++)"]
        levels = (chance.choice(heads).format(expression(chance, 1)) for _ in range(20 * scale))
        return "".join(f"{head} {{ {statement(chance)}\n" for head in levels) + "}" * 20 * scale

    return functions([nest() for _ in range(20)])


def beside_others(connexcc: list[str], folder: Path, runs: int) -> None:
    for name, text in ("csmith", csmith(folder)), ("ordinary", ordinary()):
        source = folder / f"{name}.c"
        source.write_text(text)
        print(f"{name}, {len(text) // 1000} kB")
        for level, others in ("-O2", ["gcc", "clang"]), ("-O0", ["clang"]):
            ours = cost([*connexcc, level], source, runs)
            print(f"  connexcc {level} {ours}")
            for other in others:
                theirs = cost([other, level], source, runs)
                ratios = f"{theirs.wall / ours.wall:5.1f}x, {theirs.cpu / ours.cpu:.1f}x in CPU"
                print(f"  {other:8} {level} {theirs} {ratios}", flush=True)


def axes(connexcc: list[str], folder: Path, runs: int) -> None:
    for axis in file_size, function_length, nesting_depth:
        sources = [folder / f"{axis.__name__}{scale}.c" for scale in (1, 10)]
        for source, scale in zip(sources, (1, 10)):
            source.write_text(axis(random.Random(1), scale))
        for level in "-O2", "-O0":
            small, large = (cost([*connexcc, level], source, runs) for source in sources)
            ratios = f"{large.wall / small.wall:5.1f}x, {large.cpu / small.cpu:.1f}x in CPU"
            print(f"{axis.__name__:16}{level} {small}, ten times: {large} {ratios}", flush=True)


def threads(connexcc: list[str], folder: Path, runs: int) -> None:
    source = folder / "threads.c"
    source.write_text(file_size(random.Random(1), 10))
    times, objects = [], set()
    for count in 1, 2:
        times.append(cost([*connexcc, f"-j{count}"], source, runs).wall)
        objects.add(Path(f"{source}.o").read_bytes())
    front = cost([*connexcc, "-fsyntax-only"], source, runs).wall
    print(f"-j1 {times[0]:.3f} s, -j2 {times[1]:.3f} s, of which the frontend {front:.3f} s")
    print(f"back end {(times[0] - front) / (times[1] - front):.2f}x as fast on two threads")
    if len(objects) > 1:
        sys.exit("the objects differ")


def main() -> None:
    parts: dict[str, Callable[[list[str], Path, int], None]]
    parts = {"others": beside_others, "axes": axes, "threads": threads}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts)
    parser.add_argument("--bin", type=Path, default=HERE.parent / "target/release")
    parser.add_argument("--machine", default="connex")
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--keep", type=Path, help="write the inputs to this folder")
    arguments = parser.parse_args()
    connexcc = [str(arguments.bin / "connexcc"), "--machine", arguments.machine]
    with tempfile.TemporaryDirectory() as folder:
        for name, part in parts.items():
            if arguments.only in (None, name):
                part(connexcc, arguments.keep or Path(folder), arguments.runs)


if __name__ == "__main__":
    main()
