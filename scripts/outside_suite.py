"""What the scripts that run outside test programs share: their options, and one build and run."""

import argparse
import os
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

CYCLE_LIMIT_STATUS = 124
SECONDS = 120


@dataclass(frozen=True)
class Run:
    """`verdict` is "ran", "refused", "crashed", "too slow" or "failed"."""

    verdict: str
    detail: str = ""
    output: bytes = b""


def arguments(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument(
        "--bin", type=Path, default=Path("target/release"), help="where the commands are"
    )
    parser.add_argument("--machine", action="append", help="may be repeated")
    parser.add_argument(
        "--level", action="append", help="0, 2, s...; may be repeated (default: 0 and 2)"
    )
    parser.add_argument("--cc", action="append", default=[], help="another option for connexcc")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--max-cycles", type=int, default=4_000_000_000)
    return parser


def first_complaint(stderr: bytes) -> str:
    lines = stderr.decode(errors="replace").strip().splitlines()
    for number, line in enumerate(lines):
        if "panicked" in line:
            return " ".join(lines[number : number + 2])
    return next((line for line in lines if "error" in line), lines[0] if lines else "")


def build_and_run(
    options: argparse.Namespace, source: Path, flags: list[str], program: Path
) -> Run:
    compiler = [options.bin / "connexcc", "-w", "-j1", *flags, *options.cc, source, "-o", program]
    simulator = [
        options.bin.resolve() / "connex-sim",
        "--dir=.",
        f"--max-cycles={options.max_cycles}",
        program,
    ]
    try:
        built = subprocess.run(compiler, capture_output=True, timeout=SECONDS, check=False)
        if built.returncode != 0:
            return Run(
                "refused" if built.returncode == 1 else "crashed", first_complaint(built.stderr)
            )
        with tempfile.TemporaryDirectory() as folder:
            ran = subprocess.run(
                simulator, cwd=folder, input=b"", capture_output=True, timeout=SECONDS, check=False
            )
    except subprocess.TimeoutExpired as late:
        return Run("too slow", f"{Path(late.cmd[0]).name} took over {SECONDS} s")
    finally:
        program.unlink(missing_ok=True)
    if ran.returncode == CYCLE_LIMIT_STATUS:
        return Run("too slow", f"over {options.max_cycles} cycles")
    if ran.returncode != 0:
        return Run("failed", f"status {ran.returncode} {first_complaint(ran.stderr)}")
    return Run("ran", output=ran.stdout)
