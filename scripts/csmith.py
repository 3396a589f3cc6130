#!/usr/bin/env python3
"""Compares what random Csmith programs print when built by connexcc and by gcc -m32.

Needs Debian's csmith, libcsmith-dev and gcc-multilib. Programs that do not end promptly under gcc
are skipped. Each program and gcc's output stay in the scratch folder, and later runs reuse them.
"""

import argparse
import itertools
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import outside_suite

HEADERS = "-I/usr/include/csmith"
PROMPT_SECONDS = 0.5


def reference(seed: int, scratch: Path) -> tuple[Path, bytes]:
    """A program, and what it prints under gcc: nothing if it does not end promptly."""
    source, program, answer = (scratch / f"{seed}{suffix}" for suffix in (".c", "", ".out"))
    if not answer.exists():
        subprocess.run(["csmith", "--seed", str(seed), "-o", source], cwd=scratch, check=True)
        subprocess.run(["gcc", "-m32", "-w", HEADERS, source, "-o", program], check=True)
        try:
            answer.write_bytes(
                subprocess.run(
                    [program], capture_output=True, timeout=PROMPT_SECONDS, check=True
                ).stdout
            )
        except (subprocess.TimeoutExpired, subprocess.CalledProcessError):
            answer.write_bytes(b"")
        program.unlink()
    return source, answer.read_bytes()


def differences(options: argparse.Namespace, seed: int) -> list[str] | None:
    """What went wrong with one program, or None if it is skipped."""
    source, wanted = reference(seed, options.scratch)
    if not wanted:
        return None
    found = []
    for machine, level in itertools.product(
        options.machine or ["connex", "rv32im"], options.level or ["0", "2"]
    ):
        flags = [f"--machine={machine}", f"-O{level}", HEADERS]
        run = outside_suite.build_and_run(options, source, flags, source.with_suffix(".bin"))
        if run.output != wanted:
            what = "wrong output" if run.verdict == "ran" else f"{run.verdict}: {run.detail}"
            found.append(f"{source} {machine} -O{level}: {what}")
    return found


def outcomes(options: argparse.Namespace) -> Iterator[list[str]]:
    """One outcome for each of the first programs that end promptly."""
    seeds, missing = itertools.count(options.first), options.count
    with ThreadPoolExecutor(options.jobs) as pool:
        while missing > 0:
            for outcome in pool.map(
                lambda seed: differences(options, seed), itertools.islice(seeds, missing)
            ):
                if outcome is not None:
                    missing -= 1
                    yield outcome


def main() -> int:
    parser = outside_suite.arguments(__doc__)
    parser.add_argument("--count", type=int, default=1000)
    parser.add_argument("--first", type=int, default=1, help="the first seed")
    parser.add_argument(
        "--scratch", type=Path, default=Path(tempfile.gettempdir()) / "connex-csmith"
    )
    options = parser.parse_args()
    options.scratch = options.scratch.resolve()
    options.scratch.mkdir(parents=True, exist_ok=True)
    agreed = 0
    for outcome in outcomes(options):
        agreed += not outcome
        for line in outcome:
            print(line, flush=True)
    print(f"{agreed} of {options.count} programs print what gcc -m32 prints")
    return int(agreed < options.count)


if __name__ == "__main__":
    sys.exit(main())
