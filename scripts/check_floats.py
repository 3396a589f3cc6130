#!/usr/bin/env python3
"""Compare float arithmetic on the array with the host's, and count its instructions.

Half of the operands are random, and half are zeros, subnormals, infinities, NaNs and pairs that
cancel, overflow or round a tie. The instructions are those of one line of ordinary operands (normal,
of either sign, with exponents within 30 of zero), with its loads and stores. Needs the host's `cc`.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SOURCE = ROOT / "scripts/check_floats.c"
BATCH = 8192


def checksums(*command: str | Path) -> dict[str, str]:
    words = subprocess.check_output(command, text=True).split()
    return dict(zip(words[::2], words[1::2], strict=True))


def instructions(tools: Path, scratch: Path) -> dict[str, float]:
    """For each operation that ran on the array, its instructions there for one line."""
    program, path = scratch / "ordinary.bin", scratch / "ordinary.prof"
    subprocess.run([tools / "connexcc", "-DEDGES=0", "-DBATCHES=1", SOURCE, "-o", program], check=True)
    checksums(tools / "connex-sim", "--profile", path, program)
    profile = json.loads(path.read_text())
    return {
        function["name"].split(".")[0]: sum(site["counters"]["on_array"] for site in function["sites"])
        / (BATCH / profile["cells"])
        for function in profile["functions"]
        if ".loop" in function["name"]
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bin", type=Path, default=ROOT / "target/release", help="the commands")
    parser.add_argument("--operands", type=int, default=1_000_000, help="how many of each operation")
    options = parser.parse_args()
    batches = max(1, -(-options.operands // BATCH))
    arguments: list[str | Path] = ["-O2", "-DEDGES=1", f"-DBATCHES={batches}", SOURCE, "-o"]
    with tempfile.TemporaryDirectory() as folder:
        host, program = Path(folder, "host"), Path(folder, "program.bin")
        subprocess.run(["cc", *arguments, host], check=True)
        subprocess.run([options.bin / "connexcc", *arguments, program], check=True)
        expected, found = checksums(host), checksums(options.bin / "connex-sim", program)
        counts = instructions(options.bin, Path(folder))
    failed = False
    for name, checksum in expected.items():
        matches, count = found.get(name) == checksum, counts.get(name, 0)
        cost = f"{count:5.1f} array instructions" if count else "DID NOT RUN ON THE ARRAY"
        print(f"{name:14}{batches * BATCH:,} results {'match ' if matches else 'DIFFER'}  {cost}")
        failed |= not (matches and count)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
