#!/usr/bin/env python3
"""Times every command on a tiny, a usual and a ten-times input, and the refusal of input past a limit.

A figure is the least processor time (user and system) of a few whole processes, with their peak
memory from GNU time. The tables are Markdown.
"""

import argparse
import itertools
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

# What to time at one size: a job's name and its shell command. They run in order, in one folder.
Jobs = Iterator[tuple[str, str]]
GROUPS: list[tuple[Callable[[int], Jobs], tuple[int, int, int]]] = []
STEPS = 20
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
BLUR = """
unsigned char in[ROWS][COLUMNS], out[ROWS][COLUMNS];
int main(void) {
    for (int y = 1; y < ROWS - 1; y++)
        for (int x = 1; x < COLUMNS - 1; x++)
            out[y][x] = (in[y - 1][x] + in[y + 1][x] + in[y][x - 1] + in[y][x + 1]) / 4;
}
"""


def sizes(tiny: int, usual: int) -> Callable[[Callable[[int], Jobs]], None]:
    return lambda group: GROUPS.append((group, (tiny, usual, 10 * usual)))


def write(name: str, *pieces: str) -> None:
    Path(name).write_text("".join(pieces))


def prepare(command: str) -> None:
    subprocess.run(command, shell=True, check=True)


def each(count: int, template: str) -> str:
    """The template for n = 0, 1, ...; `{next}` is n + 1 and `{any}` a random number."""
    numbers = random.Random(1)
    return "".join(template.format(n=n, next=n + 1, any=numbers.randrange(30000)) for n in range(count))


@sizes(10, 100_000)
def initializer(count: int) -> Jobs:
    """elements"""
    write("a.c", "int table[] = {", each(count, "{any},\n"), "};\nint main(int n, char **v) { return !table[n]; }")
    yield "compile an initializer", "connexcc a.c"
    yield "the same with `-E`", "connexcc -E a.c"
    yield "the same with `-S`", "connexcc -S a.c"
    yield "assemble that", "connex-as a.s"
    write("b.c", "struct { char *name; float weight; } table[] = {", each(count // 10, '{{"n{n}", {any}.5}},\n'), "};")
    yield "a tenth as many structures with strings", "connexcc -c b.c"


@sizes(10, 1000)
def switch(count: int) -> Jobs:
    """cases"""
    write("a.c", "int f(int x, int y) { switch (x) {", each(count, "case {n}: return y * {any} + x;\n"), "} return 0; }")
    yield "compile a dense switch", "connexcc -c a.c"
    yield "the same with `-O0`", "connexcc -O0 -c a.c"
    cases = each(count, "case {n} * 37: y += g(y ^ {any}); break;\n")
    write("b.c", "int g(int); int f(int *p, int y) { for (;;) switch (*p++) {", cases, "default: return y; } }")
    yield "a sparse one in a loop", "connexcc -c b.c"


@sizes(2, 300)
def large_program(count: int) -> Jobs:
    """functions"""
    function = """
static int mix{n}(int a, int b) {{ return (a ^ {any}) * 3 + (b >> 2); }}
int seen{n};
int f{n}(int x) {{
    int sum = 0;
    for (int i = 0; i < (x & 3); i++)
        sum += mix{n}(x, sum);
    seen{n} += sum;
    return sum & 1 ? x + 1 : x + 2;
}}
"""
    table = "int (*all[])(int) = {" + each(count, "f{n},") + "};\n"
    main = f"int main(void) {{\n int x = 0;\n for (int i = 0; i < {count}; i++)\n  x = all[i](x);\n return !x;\n}}\n"
    write("a.c", each(count, function), table, main)
    yield "compile and link a program", "connexcc a.c"
    yield "the same with `-S -fopt-info`", "connexcc -S -fopt-info a.c"
    yield "run it", "connex-sim a.out"
    yield "with `--profile`", "connex-sim a.out --profile a.prof"
    yield "with `--report --callgrind`", "connex-sim a.out --report a.txt --callgrind a.cg"
    yield "compile with that profile", "connexcc -c a.c -fprofile-use=a.prof"
    yield "disassemble it with lines", "connex-objdump -l -t -d a.out"
    write("script", "start\n", "step\n" * 50, "backtrace\ninfo locals\n", "reverse-step\n" * 50)
    yield "debug it: 50 steps and 50 back", "connex-sim a.out --batch script"
    write("script", f"continue\nwatch seen0\nreverse-continue\ndelete\nbreak f{count - 1} if x > 0\ncontinue\n")
    yield "debug it: a watchpoint and a breakpoint", "connex-sim a.out --batch script"


@sizes(2, 50)
def offloaded(count: int) -> Jobs:
    """loops"""
    loop = "for (int i = 0; i < n; i++) a[i] = (b[i] ^ {any}) + a[i] / 4; step();\n"
    write("a.c", "void step(void); void f(short *a, short *b, int n) {", each(count, loop), "}")
    yield "vectorize loops of one function", "connexcc -c a.c"


@sizes(2, 12)
def large_nest(count: int) -> Jobs:
    """arrays, or loops"""
    head = f"void f({each(count + 1, 'short *a{n}, ')}int n, int steps) {{"
    write("a.c", head, "for (int i = 0; i < n; i++) {", each(count, "a{n}[i] += {any};\n"), "}}")
    yield "compile one loop over arrays that may overlap", "connexcc -c a.c"
    sweep = "for (int i = 1; i < n; i++) a{next}[i] = a{n}[i - 1] + a{n}[i + 1];\n"
    write("b.c", head, "while (steps--) {", each(count, sweep), "}}")
    yield "vectorize the sweeps of one time step", "connexcc -c b.c"


@sizes(2, 100)
def linking(count: int) -> Jobs:
    """files"""
    for n in range(count):
        call = f"f{n + 1}(x + 1)" if n + 1 < count else "x"
        main = "int main(void) { return f0(0) & 0; }" if n == 0 else ""
        write(f"unit{n}.c", f"int v{n}, f{n + 1}(int);\nint f{n}(int x) {{ return v{n} += {call}; }}\n{main}\n")
    yield "compile small files", "connexcc -c unit*.c"
    yield "link them", "connexcc unit*.o"
    prepare("ar rc libmany.a unit*.o")
    yield "link them from an archive", "connexcc -L. -lmany"
    yield "disassemble the archive", "connex-objdump libmany.a"


@sizes(4, 20_000)
def assembly(count: int) -> Jobs:
    """instructions"""
    write("a.s", each(count // 4, "f{n}: vload R1,HIGH(f{n})\n add R2,R1,R3\n add R16,R17,R2 | wherez 9\n jnz R2,f{n}\n"))
    yield "assemble and link", "connex-as a.s"
    yield "with a listing, to `readmemh`", "connex-as a.s -o a.hex --oformat readmemh --listing -"
    yield "disassemble", "connex-objdump a.out"


@sizes(1, 20)
def description(count: int) -> Jobs:
    """added instructions"""
    instruction = "(define_insn (op{n} d:SI a:SI) (encode extra (kind {n})) (set d (plus (xor a {any}) {next})))\n"
    form = "(define_format extra (opcode 6..0 = 11) (d 11..7) (a 19..15) (kind 31..20))\n"
    write("a.machine", "(include rv32im)\n", form, each(count, instruction))
    write("a.c", '#include <stdio.h>\nint main(void) { printf("hello %d\\n", 42); }\n')
    yield "`connex-md check`", "connex-md check a.machine"
    yield "`connex-md manual`", "connex-md manual a.machine"
    yield "build and run hello world with them", "connexcc a.c --machine a.machine && connex-sim a.out"


@sizes(16, 400)
def cells(count: int) -> Jobs:
    """cells, rounded up to a power of two"""
    write("a.c", "enum { ROWS = 256, COLUMNS = 8192 };", BLUR)
    yield "compile a blur of 2 million pixels", f"connexcc a.c --set cells={1 << (count - 1).bit_length()}"
    yield "run it", "connex-sim a.out"
    yield "with `--stats`", "connex-sim a.out --stats"


@sizes(4, 1000)
def data(rows: int) -> Jobs:
    """rows of 1,999 pixels"""
    write("a.c", f"enum {{ ROWS = {rows}, COLUMNS = 1999 }};", BLUR)
    Path("in.raw").write_bytes(random.Random(1).randbytes(rows * 1999))
    prepare("connexcc a.c")
    yield "blur raw bytes", "connex-sim a.out --load in=in.raw --dump out=out.raw"
    yield "with `--timeline`", "connex-sim a.out --timeline a.json"
    for kind in ("png", "npy", "csv"):
        prepare(f"connex-sim a.out --load in=in.raw --dump in=in.{kind}")
        yield f"from and to `.{kind}`", f"connex-sim a.out --load in=in.{kind} --dump out=out.{kind}"
    prepare("connex-sim a.out --load in=in.raw --dump in:i8=in.wav")
    yield "from and to `.wav`", "connex-sim a.out --load in:i8=in.wav --dump out:i8=out.wav"
    write("script", "continue\norigin out[1][1]\n")
    yield "debug it: the origin of a pixel", "connex-sim a.out --load in=in.raw --batch script"


@sizes(3, 30_000)
def calls(count: int) -> Jobs:
    """recursive calls"""
    tree = "int tree(int n) {\n if (n < 2)\n  return 1;\n int left = tree(n / 2);\n return left + tree(n - n / 2);\n}\n"
    write("a.c", tree, f"int main(void) {{ return !tree({count // 2 + 1}); }}")
    prepare("connexcc -O0 a.c")
    yield "profile with `--calls`", "connex-sim a.out --report - --calls"
    write("script", "tbreak 4\ncontinue\nnext\nreverse-next\n")
    yield "debug them: `next` and back", "connex-sim a.out --batch script"


def build_endless() -> None:
    write("a.c", ENDLESS)
    prepare("connexcc -fno-vectorize -fno-parallelize a.c")


@sizes(100, 1_000_000)
def tracing(cycles: int) -> Jobs:
    """cycles"""
    build_endless()
    yield "trace", f"connex-sim a.out --max-cycles {cycles} --trace - || [ $? = 124 ]"
    write("script", f"break 6 if i == 1 << 30\ngoto {cycles}\ncycle {cycles}\n")
    yield "debug past a false condition in the loop", "connex-sim a.out --batch script"


@sizes(100, 100_000_000)
def long_run(cycles: int) -> Jobs:
    """cycles"""
    build_endless()
    yield "run", f"connex-sim a.out --max-cycles {cycles} || [ $? = 124 ]"
    write("script", f"goto {cycles}\n")
    yield "run in the debugger", "connex-sim a.out --batch script"


def refusals() -> Jobs:
    """Inputs past each stated limit."""
    doubling = "#define M0 1+\n" + each(40, "#define M{next} M{n} M{n}\n")
    pasting = "#define P(a) a##a\n#define M0(a) P(a)\n" + each(40, "#define M{next}(a) M{n}(M0(a))\n")
    lists = "(include connex)(define_macro (m0) 1)" + each(40, "(define_macro (m{next}) (m{n}) (m{n}))")
    for job, name, text in [
        ("a macro that doubles 40 times", "a.c", doubling + "int x = M40 1;"),
        ("a token that doubles 40 times", "a.c", pasting + "int M40(x);"),
        ("a file that includes itself twice", "a.c", '#include "a.c"\n' * 2),
        ("includes that double 30 times", "a.c", '#if __INCLUDE_LEVEL__ < 30\n#include "a.c"\n#include "a.c"\n#endif\n'),
        ("a million brackets", "a.c", "int x = " + "(" * 10**6),
        ("a million nested blocks", "a.c", "void f(void)" + "{" * 10**6),
        ("a million operators in a row", "a.c", "int f(int x) { return x" + "+x" * 10**6 + "; }"),
        ("an object of 4 GB", "a.c", "int a[1000000000]; int main(void) { return a[1]; }"),
        ("an object larger than memory", "a.c", "volatile int a[500000000]; int main(void) { return a[1]; }"),
        ("a designator range of 400 million", "a.c", "char a[] = {[0 ... 400000000] = 1};"),
        ("a repetition of a repetition", "a.s", ".rept 100000\n.rept 100000\nnop\n.endr\n.endr\n"),
        ("a macro that calls itself", "a.s", ".macro m\nm\nm\n.endm\nm\n"),
        ("4 GB of filling", "a.s", ".fill 1000000000,4,1\n"),
        ("a million brackets in assembly", "a.s", ".word " + "(" * 10**6),
        ("a description's macro that doubles", "a.machine", lists + '(define_note "n" (m40))'),
        ("a million brackets in a description", "a.machine", "(" * 10**6),
    ]:
        write(name, text)
        yield job, f"{'connex-md check' if name.endswith('machine') else 'connexcc'} {name}; [ $? = 1 ]"
    yield "a billion cells", "connex-md check --set cells=1073741824; [ $? = 1 ]"
    yield "an endless input", "connexcc -x c /dev/zero; [ $? = 1 ]"


def measure(command: str) -> tuple[float, float]:
    """The milliseconds and the megabytes of a shell command. Slow ones run only once."""
    results: list[tuple[float, float]] = []
    while len(results) < 3 and sum(spent for spent, _ in results) < 200:
        with open("said", "wb") as said:
            words = ["time", "-f", "%M", "-o", "memory", "sh", "-c", command]
            child = subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=said)
            _, status, usage = os.wait4(child.pid, 0)
        if status != 0:
            sys.exit(f"`{command}` failed:\n{Path('said').read_text()[:1000]}")
        results.append((1e3 * (usage.ru_utime + usage.ru_stime), int(Path("memory").read_text()) / 1024))
    return min(results)


def measure_all(jobs: Jobs) -> list[tuple[str, float, float]]:
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        return [(job, *measure(command)) for job, command in jobs]


def time_group(group: Callable[[int], Jobs], counts: tuple[int, int, int]) -> None:
    print("| **{:,}, {:,} and {:,} {}** | | | | |".format(*counts, group.__doc__))
    for tiny, usual, large in zip(*(measure_all(group(count)) for count in counts)):
        print(f"| {tiny[0]} | {tiny[1]:,.0f} | {usual[1]:,.0f} | {large[1]:,.0f} | {large[2]:,.0f} |", flush=True)


def time_going_back() -> None:
    """Steps back, a billion cycles into a run. These figures are by the clock."""
    steps = ["reverse-cycle", "reverse-stepi", "reverse-step", "reverse-next"]
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        build_endless()
        write("script", "goto 1000000000\necho done\n", *(f"{step}\necho done\n" * STEPS for step in steps))
        with subprocess.Popen(["connex-sim", "a.out", "--batch", "script"], stderr=subprocess.PIPE) as debugger:
            moments = [time.perf_counter() for line in debugger.stderr or [] if line == b"done\n"]
    waits = [1e3 * (end - start) for start, end in itertools.pairwise(moments)]
    print(f"\n| After a billion cycles | Slowest of {STEPS}, ms |\n|---|--:|")
    for index, step in enumerate(steps):
        print(f"| `{step}` | {max(waits[index * STEPS : (index + 1) * STEPS]):.0f} |")


def main() -> None:
    names = [group.__name__ for group, _ in GROUPS] + ["refusals", "going_back"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bin", type=Path, default=Path("target/release"), help="folder of the binaries")
    parser.add_argument("--only", nargs="+", choices=names, default=names, metavar="GROUP", help=", ".join(names))
    arguments = parser.parse_args()
    os.environ["PATH"] = f"{arguments.bin.resolve()}{os.pathsep}{os.environ['PATH']}"
    print("| Job | Tiny, ms | Usual, ms | Ten times, ms | Its MB |\n|---|--:|--:|--:|--:|")
    for group, counts in GROUPS:
        if group.__name__ in arguments.only:
            time_group(group, counts)
    if "refusals" in arguments.only:
        print("\n| Refusing | ms | MB |\n|---|--:|--:|")
        for job, milliseconds, megabytes in measure_all(refusals()):
            print(f"| {job} | {milliseconds:,.0f} | {megabytes:,.0f} |")
    if "going_back" in arguments.only:
        time_going_back()


if __name__ == "__main__":
    main()
