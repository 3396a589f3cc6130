#!/usr/bin/env python3
"""Runs GCC's gcc.c-torture/execute tests, taken from Debian's gcc-12-source into a scratch folder.

A test passes if it builds and exits with status 0 at every level and on every machine asked for.
The exit status is 1 if a test that builds goes wrong and torture-open.txt gives no reason for it.
"""

import argparse
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import outside_suite
from outside_suite import Run

DIALECT_OPTIONS = re.compile(r"-std=\w+|-fgnu89-inline|-fno-strict-aliasing")


def unpack(scratch: Path) -> Path:
    """The folder of tests, unpacked unless an earlier run left it there."""
    pattern = "*/gcc/testsuite/gcc.c-torture/execute"
    if not any(scratch.glob(pattern)):
        archive = next(Path("/usr/src/gcc-12").glob("gcc-12*.tar.xz"), None)
        if archive is None:
            sys.exit("install Debian's gcc-12-source first")
        scratch.mkdir(parents=True, exist_ok=True)
        subprocess.run(
            ["tar", "-xf", archive, "-C", scratch, "--wildcards", f"{pattern}/*"], check=True
        )
    return next(scratch.glob(pattern))


def left_open() -> dict[str, str]:
    lines = Path(__file__).with_name("torture-open.txt").read_text().splitlines()
    return dict(line.split(maxsplit=1) for line in lines if line and not line.startswith("#"))


def attempt(options: argparse.Namespace, source: Path, programs: Path) -> Run:
    """The first run of a test that goes wrong, or else the last."""
    directives = re.findall(r"dg-(?:additional-)?options.*", source.read_text(errors="replace"))
    dialect = DIALECT_OPTIONS.findall(" ".join(directives))
    for machine in options.machine or ["connex"]:
        for level in options.level or ["0", "2"]:
            flags = [f"--machine={machine}", f"-O{level}", *dialect]
            run = outside_suite.build_and_run(options, source, flags, programs / source.stem)
            if run.verdict != "ran":
                return Run(
                    run.verdict,
                    f"{machine} -O{level}: {run.detail.replace(f'{source.parent}/', '')}",
                )
    return run


def main() -> int:
    parser = outside_suite.arguments(__doc__)
    parser.add_argument("tests", nargs="*", help="file names (default: all)")
    parser.add_argument("--list", type=Path, help="a file of such names")
    parser.add_argument(
        "--scratch", type=Path, default=Path(tempfile.gettempdir()) / "connex-torture"
    )
    options = parser.parse_args()
    folder, reasons = unpack(options.scratch), left_open()
    names = options.tests + (options.list.read_text().split() if options.list else [])
    sources = [folder / name for name in names] or sorted(folder.glob("*.c"))
    passed = refused = wrong = 0
    with tempfile.TemporaryDirectory() as programs, ThreadPoolExecutor(options.jobs) as pool:
        for source, run in zip(
            sources, pool.map(lambda source: attempt(options, source, Path(programs)), sources)
        ):
            if run.verdict == "ran":
                passed += 1
                continue
            refused += run.verdict == "refused"
            wrong += run.verdict != "refused" and source.name not in reasons
            print(
                f"{source.name}: {run.verdict}: {reasons.get(source.name, run.detail)}", flush=True
            )
    print(
        f"{passed} of {len(sources)} pass, {refused} are refused, {wrong} go wrong with no reason listed"
    )
    return int(wrong > 0)


if __name__ == "__main__":
    sys.exit(main())
