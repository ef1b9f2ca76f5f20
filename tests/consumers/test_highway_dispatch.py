"""The packages choose the same SIMD target as Highway's own library does."""

import os

from projects import ROOT, run

PREFIX = os.environ["STREW_PREFIX"]
PROGRAM = """#include <cstdio>
#include "hwy/targets.h"
int main() { std::printf("%lld", hwy::SupportedTargets() & (HWY_AVX3 | HWY_AVX2 | HWY_SSE2)); }
"""


def test_the_supported_targets(tmp_path):
    (tmp_path / "main.cc").write_text(PROGRAM)

    def targets(*dispatch):
        run("g++", "-std=c++17", f"-I{PREFIX}/include", "main.cc", *dispatch, cwd=tmp_path)
        return int(run(tmp_path / "a.out"))

    highways = targets(f"-L{PREFIX}/lib", f"-Wl,-rpath,{PREFIX}/lib", "-lhwy")
    assert targets(ROOT / "third_party/installed/highway_dispatch.cc") == highways != 0
