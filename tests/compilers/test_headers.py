"""The public headers compile, without warnings, under each compiler and standard."""

import os

import pytest
from conftest import ROOT

STRICT = ["-Wall", "-Wextra", "-pedantic", "-Werror"]
STANDARDS = [(compiler, f"-std=c++{year}") for compiler in ("g++", "clang++") for year in (17, 20)]

# Templates are checked only when they are used.
EVERY_OPERATION = """
#include "strew/atomics/c_atomics.h"
#include "strew/atomics/eigen.h"
#include "strew/ops/ops.h"
#include "strew/tests/atomics/bodies.h"

namespace strew::test {
using Float4 = float __attribute__((vector_size(16)));
template struct Operate<bool>;
template struct Operate<std::int8_t, std::int8_t, MemoryOrder::seq_cst>;
template struct Operate<unsigned long>;
template struct Operate<f8e4m3>;
template struct Operate<Float4, float, MemoryScope::system>;
template struct Operate<Sample>;
template struct Select<bool>;
template struct Scenario<MemoryScope::device>;
#ifdef __clang__
using Half2 = _Float16 __attribute__((ext_vector_type(2)));
template struct Operate<Half2, _Float16>;
#endif
}
"""


@pytest.mark.parametrize(("compiler", "standard"), STANDARDS)
def test_every_operation_compiles(workshop, compiler, standard):
    workshop.output(compiler, standard, *STRICT, "-c", source=("all.cc", EVERY_OPERATION))


@pytest.mark.parametrize(("compiler", "standard"), STANDARDS)
def test_references_and_views_compile(workshop, compiler, standard):
    include = os.environ["STREW_PREFIX"] + "/include"
    libraries = ["-isystem", include, "-isystem", include + "/eigen3"]
    source = ("interface.cc", '#include "strew/tests/atomics/interface_test.cc"')
    workshop.output(compiler, standard, *STRICT, *libraries, "-fsyntax-only", source=source)


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_view_takes_many_subscripts_from_cpp23(workshop, compiler):
    program = """
    #include "strew/atomics/atomics.h"
    int main() {
      int cells[6] = {};
      strew::atomic_view(cells, {2, 3})[1, 2] += 7;
      return cells[5];
    }"""
    workshop.output(compiler, "-std=c++23", *STRICT, "-c", source=("subscripts.cc", program))
    workshop.output("g++", "subscripts.o", "-o", "subscripts")
    assert workshop.run(str(workshop.folder / "subscripts")).returncode == 7


@pytest.mark.parametrize("header", sorted(path.name for path in (ROOT / "atomics").glob("*.h")))
def test_header_stands_alone(workshop, header):
    source = ("one.cc", f'#include "strew/atomics/{header}"')
    workshop.output("g++", "-std=c++17", "-fsyntax-only", source=source)


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_c_program_needs_nothing_linked(workshop, compiler, level):
    program = (ROOT / "examples/c_program/main.c").read_text()
    flags = ["-std=c11", *STRICT, "-Wconversion", level]
    workshop.output(compiler, *flags, "-c", "-o", "program.o", source=("program.c", program))
    workshop.output("gcc", "program.o", "-pthread", "-o", "program")
    assert "sum 20000200000" in workshop.output(str(workshop.folder / "program"))


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_c_header_defines_no_macro_named_like_a_function(workshop, compiler):
    source = ("macros.c", '#include "strew/atomics/c_atomics.h"')
    macros = workshop.output(compiler, "-std=c11", "-E", "-dM", source=source)
    assert "#define STREW_ATOMICS_C_ATOMICS_H_" in macros
    assert "#define atomic_" not in macros


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_extremes_survive_fast_math(workshop, compiler):
    program = """
    #include "strew/atomics/atomics.h"
    int main(int argc, char**) {
      float cell = argc;
      const unsigned nan = 0xFFC00000U * argc;
      float operand;
      __builtin_memcpy(&operand, &nan, 4);
      strew::atomic_max(&cell, operand);
      strew::atomic_max(&cell, 2);
      return __builtin_memcmp(&cell, &nan, 4);
    }"""
    flags = ["-std=c++17", "-O2", "-ffast-math", "-c", "-o", "fast.o"]
    workshop.output(compiler, *flags, source=("fast.cc", program))
    workshop.output("g++", "fast.o", "-o", "fast")
    assert workshop.run(str(workshop.folder / "fast")).returncode == 0


@pytest.mark.parametrize("folder", ["atomic", "segmented"])
@pytest.mark.parametrize("arch", ["sm_75", "sm_80"])
def test_kernels_compile_for_older_nvidia_cards(workshop, arch, folder):
    types = "#define STREW_VALUE_TYPES(X) X(float)"
    source = ("older.cu", f'{types}\n#include "strew/kernels/gpu/{folder}/scatter.cu"')
    flags = ["-std=c++17", "--expt-relaxed-constexpr", "-Werror=all-warnings", "-cubin"]
    workshop.output("nvcc", f"-arch={arch}", *flags, source=source)


def test_atomics_need_no_nvcc_flags(workshop):
    program = """
    #include <vector>
    #include "strew/tests/atomics/bodies.h"
    using namespace strew;
    __global__ void kernel(void* cells, test::Step* step) {
      test::Operate<float4, float>{}(cells, *step);
      test::Operate<bf16>{}(cells, *step);
      __shared__ float storage[4];
      const BlockMax<f16> local(storage, 4);
      local.add(0, atomic_view(static_cast<int*>(cells), {2, 2})(1, 1)++);
      local.flush(static_cast<f16*>(cells));
    }
    void on_the_host(std::vector<int>& counts) { atomic_view(counts.data())[0] += 1; }"""
    flags = ["-std=c++17", "-arch=sm_75", "-Werror=all-warnings", "-c"]
    workshop.output("nvcc", *flags, source=("plain.cu", program))


# With the check turned off, nvcc would drop the call and leave a kernel that updates nothing.
@pytest.mark.parametrize(
    "call", ["atomic_view(host_only)(0) += 1", "atomic_fetch_update(p, host_only)"]
)
def test_nvcc_reports_host_only_code_in_a_kernel(workshop, call):
    program = f"""
    #include "strew/atomics/atomics.h"
    struct HostOnly {{ int& operator()(int) const; }};
    __global__ void kernel(int* p, HostOnly host_only) {{ strew::{call}; }}"""
    result = workshop.run("nvcc", "-std=c++17", "-ptx", source=("host_only.cu", program))
    assert "calling a __host__ function" in result.stderr
