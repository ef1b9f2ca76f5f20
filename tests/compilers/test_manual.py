"""The manual's C and C++ comes from programs that the tests build and run."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PROGRAMS = [ROOT / "tests/examples/manual_test.cc", *ROOT.glob("examples/*/main.*")]
BLOCKS = {
    f"{page.name}-{number}": block
    for page in sorted([ROOT / "README.md", *ROOT.glob("docs/*.md")])
    for number, block in enumerate(re.findall(r"```(?:c|cpp)\n(.*?)```", page.read_text(), re.S))
}


def bare(code):
    return re.sub(r"//.*|/\*.*?\*/|\s", "", code)


@pytest.mark.parametrize("name", BLOCKS)
def test_its_lines_are_in_one_program_in_order(name):
    lines = ".*?".join(re.escape(bare(line)) for line in BLOCKS[name].splitlines() if bare(line))
    assert any(re.search(lines, bare(program.read_text())) for program in PROGRAMS), BLOCKS[name]
