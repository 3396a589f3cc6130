#!/usr/bin/env python3
"""Measure the largest error, in units of the last place, and the cycles of each math.h function.

Results from connex-sim are compared with mpmath's at 200 bits (pip install mpmath). Half of the
operands are spread evenly over a function's range, and half evenly over its exponents.
"""

import argparse
import math
import random
import statistics
import struct
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import mpmath  # type: ignore[import-untyped]

DRIVER = Path(__file__).parent.parent / "tests/library/functions.c"
HUGE = 1e300
RANGES = {
    (-HUGE, HUGE): "sin cos tan atan asinh cbrt atan2 hypot",
    (0, HUGE): "sqrt log log2 log10 pow",
    (-1, 1): "asin acos atanh",
    (1, HUGE): "acosh",
    (-1, HUGE): "log1p",
    (-700, 700): "exp exp2 expm1 sinh cosh tanh",
    (-300, 300): "exp10",
    (-6, 26): "erf erfc",
    (-170, 170): "tgamma",
    (3, 1e9): "lgamma",
}
EXACT: dict[str, Callable[..., Any]] = {
    "cbrt": lambda x: mpmath.sign(x) * mpmath.cbrt(abs(x)),
    "exp2": lambda x: mpmath.power(2, x),
    "exp10": lambda x: mpmath.power(10, x),
    "lgamma": mpmath.loggamma,
    "log2": lambda x: mpmath.log(x, 2),
    "pow": mpmath.power,
    "tgamma": mpmath.gamma,
}


def operand(low: float, high: float) -> float:
    while True:
        if random.random() < 0.5:
            return random.uniform(max(low, -8), min(high, random.choice([2 + abs(low), 8, 700])))
        top = math.log2(max(-low, high))
        value = random.choice([-1, 1]) * 2 ** random.uniform(-40, random.choice([min(top, 9), top]))
        value += random.choice([0, 0, 1])
        if low < value < high:
            return float(value)


def operands(name: str, low: float, high: float) -> tuple[float, ...]:
    x = operand(low, high)
    if name == "pow":
        return x, random.choice([random.uniform(-700, 700) / math.log(x), random.randint(-31, 31)])
    return (x, operand(low, high)) if name in ("atan2", "hypot") else (x,)


def measure(tools: Path, name: str, real: str, inputs: list[tuple[float, ...]]) -> tuple[float, int]:
    bits, largest = (24, 2.0**127) if real == "float" else (53, 2.0**1023)
    inputs = [each for each in inputs if max(map(abs, each)) < largest]
    if real == "float":
        inputs = [struct.unpack(f"{len(i)}f", struct.pack(f"{len(i)}f", *i)) for i in inputs]
    call = f"{name}{'f' * (real == 'float')}({'x,y' if len(inputs[0]) == 2 else 'x'})"
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder) / "program"
        defined = [f"-DREAL={real}", f"-DCALL={call}"]
        subprocess.run([tools / "connexcc", *defined, DRIVER, "-o", program], check=True)
        data = b"".join(struct.pack("<2d", each[0], each[-1]) for each in inputs)
        output = subprocess.check_output([tools / "connex-sim", program], input=data)
    results = list(struct.iter_unpack("<2d", output))
    worst = 0.0
    for each, (found, _) in zip(inputs, results, strict=True):
        if name == "tgamma" and each[0] <= 0 and each[0].is_integer():
            continue
        exact = (EXACT.get(name) or getattr(mpmath, name))(*map(mpmath.mpf, each))
        if 4 / largest < abs(exact) < largest:
            error = abs(found - exact) / mpmath.ldexp(1, mpmath.frexp(exact)[1] - bits)
            worst = max(worst, math.inf if math.isnan(found) else float(error))
    return worst, round(statistics.median(cycles for _, cycles in results))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bin", type=Path, default=Path("target/release"), help="our commands")
    parser.add_argument("--samples", type=int, default=10000)
    parser.add_argument("functions", nargs="*", help="only these")
    arguments = parser.parse_args()
    random.seed(1)
    mpmath.mp.prec = 200
    print("function  double ulp  cycles  float ulp  cycles")
    worst = 0.0
    for (low, high), names in RANGES.items():
        for name in (n for n in names.split() if n in (arguments.functions or names.split())):
            inputs = [operands(name, low, high) for _ in range(arguments.samples)]
            rows = [measure(arguments.bin, name, real, inputs) for real in ("double", "float")]
            print(f"{name:9}", *(f"{error:10.3f} {cycles:7}" for error, cycles in rows), flush=True)
            worst = max(worst, *(error for error, _ in rows))
    return 0 if worst < 1 else 1


if __name__ == "__main__":
    sys.exit(main())
