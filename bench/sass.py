"""Records a digest of each kernel's SASS, and shows which kernels a change has altered.

A move or a rename should alter none. Kernels are matched by their code, so names do not matter.
"""

import argparse
import hashlib
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

# An instruction's line has its address, its text and then its encoding.
INSTRUCTION = re.compile(r"^\s+/\*[0-9a-f]+\*/\s+(.*?) ?;", re.MULTILINE)

# Globals are numbered across a whole source file, so their numbers change when a kernel moves.
GLOBAL_ADDRESS = re.compile(r"c\[0x4\]\[\w+\]")


def record(library: Path) -> list[str]:
    """A line for each kernel: its digest, its number of instructions and its name."""
    listing = subprocess.check_output(["cuobjdump", "-sass", library], text=True)
    lines = set()
    for kernel in listing.split("Function : ")[1:]:
        code = INSTRUCTION.findall(GLOBAL_ADDRESS.sub("global", kernel))
        digest = hashlib.sha256("\n".join(code).encode()).hexdigest()[:16]
        lines.add(f"{digest} {len(code)} {kernel.split(maxsplit=1)[0]}")
    named = subprocess.check_output(["c++filt"], input="\n".join(lines), text=True)
    return sorted(named.splitlines(), key=lambda line: line.split(maxsplit=2)[2])


def missing_from(others: list[str], lines: list[str]) -> list[str]:
    """The lines whose digests the others do not have as often."""
    surplus = Counter(line.split()[0] for line in lines)
    surplus.subtract(line.split()[0] for line in others)
    return [line for line in lines if surplus[line.split()[0]] > 0]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", type=Path, help="a program or library with CUDA kernels")
    parser.add_argument("--against", type=Path, help="an earlier record to compare with")
    arguments = parser.parse_args()

    now = record(arguments.library)
    if arguments.against is None:
        print(*now, sep="\n")
        return 0
    before = arguments.against.read_text().splitlines()
    gone, new = missing_from(now, before), missing_from(before, now)
    for sign, lines in ("-", gone), ("+", new):
        for line in lines:
            print(sign, line)
    print(f"{len(now) - len(new)} of {len(now)} kernels have the same SASS as before")
    return 1 if gone or new else 0


if __name__ == "__main__":
    sys.exit(main())
