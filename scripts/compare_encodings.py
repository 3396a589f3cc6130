#!/usr/bin/env python3
"""Compare connex-as with other assemblers.

Every RV32IM instruction and alias is assembled, with edge and random operands, by connex-as and by
GNU as (Debian's binutils-riscv64-unknown-elf). With --table, so is each row of a file of Connex
assembly and expected words, parted by tabs. Each result is also disassembled and assembled again.
"""

import argparse
import random
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

GNU = "riscv64-unknown-elf-"
FORMS = {
    "{r},{r},{r}": "add sub sll slt sltu xor srl sra or and sgt sgtu "
    "mul mulh mulhsu mulhu div divu rem remu",
    "{r},{r},{imm12}": "addi slti sltiu xori ori andi jalr",
    "{r},{r},{shift}": "slli srli srai",
    "{r},{imm20}": "lui auipc",
    "{r},{imm12}({r})": "lb lh lw lbu lhu sb sh sw jalr",
    "{r},{r},{near}": "beq bne blt bge bltu bgeu bgt ble bgtu bleu",
    "{r},{near}": "beqz bnez bltz bgez bgtz blez",
    "{r},{far}": "jal",
    "{far}": "j jal",
    "{r},{r}": "mv not neg seqz snez sltz sgtz",
    "{r},{imm12}": "li",
    "{r}": "jr jalr",
    "{accesses},{accesses}": "fence",
    "": "ecall ebreak nop ret fence",
}


class Operands(dict[str, str]):
    """Gives a new operand each time a template asks for one."""

    def __missing__(self, kind: str) -> str:
        def number(low: int, high: int) -> int:
            return random.choice([low, high, *(random.randint(low, high) for _ in range(6))])

        return {
            "r": f"x{number(0, 31)}",
            "imm12": str(number(-2048, 2047)),
            "imm20": str(number(0, 0xFFFFF)),
            "shift": str(number(0, 31)),
            "near": f".{2 * number(-2048, 2047):+}",
            "far": f".{2 * number(-(1 << 19), (1 << 19) - 1):+}",
            "accesses": "".join(c for c in "iorw" if random.random() < 0.5) or "rw",
        }[kind]


def run(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def words(path: Path) -> list[int]:
    return [word for (word,) in struct.iter_unpack("<I", path.read_bytes())]


def gnu_words(lines: list[str], folder: Path) -> list[int]:
    source, linked, raw = folder / "gnu.s", folder / "gnu.elf", folder / "gnu.bin"
    source.write_text("\n".join(lines) + "\n")
    run(f"{GNU}as", "-march=rv32im", "-mabi=ilp32", "-mno-relax", source, "-o", folder / "gnu.o")
    run(f"{GNU}ld", "-melf32lriscv", "-Ttext=0x200000", "-e0", folder / "gnu.o", "-o", linked)
    run(f"{GNU}objcopy", "-Obinary", linked, raw)
    return words(raw)


def compare(tools: Path, machine: str, lines: list[str], expected: list[int], folder: Path) -> bool:
    source, raw = folder / "ours.s", folder / "ours.bin"
    text = "\n".join(lines) + "\n"
    for stage in ("assembled", "disassembled and assembled again"):
        source.write_text(text)
        run(tools / "connex-as", "--machine", machine, "--oformat", "raw", source, "-o", raw)
        rows = zip(lines, expected, words(raw), strict=True)
        wrong = [(line, want, got) for line, want, got in rows if want != got]
        for line, want, got in wrong:
            print(f"{line}: expected {want:08x}, got {got:08x}")
        print(f"{machine}, {stage}: {len(lines) - len(wrong)} of {len(lines)} agree")
        if wrong:
            return False
        text = run(tools / "connex-objdump", "--machine", machine, raw)
    return True


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bin", type=Path, default=Path("target/release"), help="our commands")
    parser.add_argument("--table", type=Path, help="Connex assembly and words, under a header row")
    parser.add_argument("--samples", type=int, default=200, help="lines for each RV32IM form")
    arguments = parser.parse_args()
    random.seed(1)
    lines = [
        f"{mnemonic} {template.format_map(Operands())}"
        for template, mnemonics in FORMS.items()
        for mnemonic in mnemonics.split()
        for _ in range(arguments.samples)
    ]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        agree = compare(arguments.bin, "rv32im", lines, gnu_words(lines, folder), folder)
        if arguments.table:
            rows = [row.split("\t") for row in arguments.table.read_text().splitlines()[1:]]
            lines, expected = [row[0] for row in rows], [int(row[1], 16) for row in rows]
            agree &= compare(arguments.bin, "connex", lines, expected, folder)
    return 0 if agree else 1


if __name__ == "__main__":
    sys.exit(main())
