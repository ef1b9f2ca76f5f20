"""Prefetches change no result, so only the assembly shows that a compiler has kept them."""

import pytest
from conftest import ROOT

SOURCE = """
#include "strew/kernels/cpu/primitives/prefetch.h"

__attribute__((noinline)) static void ask(const char* row) { strew::detail::cpu::prefetch(row); }

int read(const char* soon, const char* now) {
  ask(soon);
  return *now;
}
"""


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_a_function_that_only_prefetches_is_kept(workshop, compiler):
    flags = ["-std=c++17", "-O2", "-S", "-o", "-"]
    assert "prefetcht0" in workshop.output(compiler, *flags, source=("rows.cc", SOURCE))


def test_kernels_prefetch_through_that_function():
    sources = (ROOT / "kernels/cpu").rglob("*.[hc]*")
    assert [p.name for p in sources if "__builtin_prefetch" in p.read_text()] == ["prefetch.h"]
