#!/usr/bin/env python3
"""Compare forced masking, forced coherent paths, no profile and a profile, in simulated cycles.

Prints the table of docs/profiles.md. With --suite, prints instead what each kernel's own profile
does to it. Fails if a build's checksum differs, or a profile costs more than it may.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
KERNELS = ROOT / "tests/kernels"
INPUTS = {"coherent": "-DCOHERENT=1", "random": "-DCOHERENT=0"}


class Builds:
    """The builds of one program, which must all print one checksum."""

    def __init__(self, tools: Path, scratch: Path, source: Path, *flags: str) -> None:
        self.compiler: list[str | Path] = [tools / "connexcc", source, *flags]
        self.simulator = tools / "connex-sim"
        self.program, self.profile = scratch / "program.bin", scratch / "program.prof"
        self.checksum = ""

    def cycles(self, *flags: str, record: bool = False) -> int:
        subprocess.run([*self.compiler, *flags, "-o", self.program], check=True)
        recording = ["--profile", str(self.profile)] if record else []
        words = subprocess.check_output([self.simulator, *recording, self.program], text=True).split()
        printed = dict(zip(words[::2], words[1::2], strict=True))
        self.checksum = self.checksum or printed["checksum"]
        if printed["checksum"] != self.checksum:
            sys.exit(f"{self.compiler[1]}: the checksum changes with {' '.join(flags)}")
        return int(printed["cycles"])

    def before_and_after(self) -> tuple[int, int]:
        return self.cycles(record=True), self.cycles(f"-fprofile-use={self.profile}")


def experiment(tools: Path, scratch: Path) -> bool:
    rows = [
        (source.stem, name, Builds(tools, scratch, source, flag))
        for source in sorted((ROOT / "benches/coherence").glob("*.c"))
        for name, flag in INPUTS.items()
    ]
    rows.append(("repair16", "its own", Builds(tools, scratch, KERNELS / "divergent/repair16.c")))
    print("| Program | Input | Forced masking | Forced coherent | No profile | Profile |")
    print("|---|---|--:|--:|--:|--:|")
    passed = True
    for program, name, builds in rows:
        forced = [builds.cycles(f"-fcoherence={choice}") for choice in ("masked", "coherent")]
        plain, profiled = builds.before_and_after()
        figures = " | ".join(f"{cycles:,}" for cycles in (*forced, plain, profiled))
        print(f"| `{program}` | {name} | {figures} |", flush=True)
        passed &= profiled <= 1.03 * min(forced)
    return passed


def suite(tools: Path, scratch: Path, prefixes: list[str]) -> bool:
    passed = True
    for source in sorted(KERNELS.glob("*/*.c")):
        name = str(source.relative_to(KERNELS).with_suffix(""))
        if not prefixes or name.startswith(tuple(prefixes)):
            plain, profiled = Builds(tools, scratch, source).before_and_after()
            change = (profiled - plain) / max(plain, 1)
            print(f"{name:28}{plain:12}{profiled:12}{change:+9.1%}", flush=True)
            passed &= change <= 0.02
    return passed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bin", type=Path, default=ROOT / "target/release", help="the commands")
    parser.add_argument("--suite", nargs="*", metavar="PREFIX", help="all kernels, or as named")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if options.suite is None:
            return 0 if experiment(options.bin, Path(scratch)) else 1
        return 0 if suite(options.bin, Path(scratch), options.suite) else 1


if __name__ == "__main__":
    sys.exit(main())
