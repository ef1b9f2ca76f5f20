"""Each cell of the tables in docs/instructions.md holds in the disassembly.

`-k gfx` selects AMD's part, which needs only hipcc.
"""

import functools
import re
from dataclasses import dataclass

import pytest
from conftest import ROOT

SCALARS = {"f64": "double", "f32": "float"} | {f"int{n}": f"int{n}_t" for n in (8, 16, 32, 64)}


@dataclass(frozen=True)
class Isa:
    """Regular expressions for instructions. `update` takes the word for an operation."""

    compare_exchange: str
    update: str
    words: dict

    def has_update(self, code, operation):
        return re.search(self.update.format(self.words[operation]), code) is not None


X86 = Isa(
    r"cmpxchg",
    r"(?:{})[bwlq]\s",
    {"exchange": r"\sxchg", "add": r"lock x?(?:add|sub)"}
    | {name: f"lock {name}" for name in ("and", "or", "xor", "min", "max")},
)
ARM = Isa(
    r"\scas",
    r"\s(?:{})[bh]?\s",
    {"exchange": "swp", "add": "ldadd", "and": "ldclr", "or": "ldset", "xor": "ldeor"}
    | {name: f"ld[su]{name}" for name in ("min", "max")},
)
NVIDIA = Isa(
    r"ATOM\S*\.CAS",
    r"\b(?:ATOM|RED)[GS]?(?:\.E)?\.(?:{})\b",
    {"exchange": "EXCH"} | {n: n.upper() for n in ("add", "and", "or", "xor", "min", "max")},
)
AMD_WORDS = {"exchange": "swap|wrxchg|storexchg", "add": "(?:pk_)?add|sub"}
AMD_WORDS |= {name: f"[su]?{name}" for name in ("and", "or", "xor", "min", "max")}
AMD_GLOBAL = Isa(r"(?:global|flat)_atomic_cmpswap", r"(?:global|flat)_atomic_(?:{})", AMD_WORDS)
AMD_SHARED = Isa(r"ds_cmpst", r"ds_(?:{})_", AMD_WORDS)
AMD_CARDS = "gfx90a", "gfx942", "gfx950", "gfx1100", "gfx1201"


def read_tables():
    """Yields (memory, architecture, operations, types, cell)."""
    *sections, _sycl = (ROOT / "docs/instructions.md").read_text().split("\n## ")[1:]
    for section in sections:
        memory = re.match(r".*(global|shared) memory", section)[1]
        lines = [line for line in section.splitlines() if line.startswith("|")]
        header, _, *rows = ([cell.strip() for cell in line.split("|")[1:-1]] for line in lines)
        for operations, types, *cells in rows:
            for architecture, cell in zip(header[2:], cells, strict=True):
                yield memory, architecture, operations, types, cell


def calls_of(architecture, operations, types):
    """Yields (operation, the function's name after atomic_, type)."""
    same = {"add": ["add", "sub"], "min": ["min", "fmin"], "max": ["max", "fmax"]}
    # Every back end reaches these in the same way, and CI has little time for AMD's five cards.
    if architecture.startswith("gfx"):
        same = {}
    for operation in operations.split(", "):
        names = same.get(operation, [operation])
        forms = [form.format(name) for name in names for form in ("{}", "fetch_{}")]
        for type_name in types.split(", "):
            for signed in (type_name, "u" + type_name) if "int" in type_name else (type_name,):
                for function in ["exchange"] if operation == "exchange" else forms:
                    yield operation, function, signed


def cpp_type(name):
    scalar, _, lanes = name.partition("x")
    unsigned = "u" if scalar.startswith("u") else ""
    lane = unsigned + SCALARS.get(scalar.removeprefix("u"), "strew::" + scalar)
    return f"Vector{lanes}<{lane}>" if lanes else lane


def probe_source(memory, architecture, on_gpu):
    text = """
    #include <stdint.h>
    #include "strew/atomics/atomics.h"
    template <class T> struct alignas(2 * sizeof(T)) Vector2 { T x, y; };
    template <class T> struct alignas(4 * sizeof(T)) Vector4 { T x, y, z, w; };
    """
    calls = {
        (function, type_name)
        for row in read_tables()
        if row[:2] == (memory, architecture)
        for _, function, type_name in calls_of(*row[1:4])
    }
    for function, type_name in sorted(calls):
        cpp = cpp_type(type_name)
        keep = "operands[i] = " if function.startswith(("fetch", "exchange")) else ""
        call = f"{keep}strew::atomic_{function}(cells + i / 2, operands[i]);"
        if memory == "shared":
            call = f"""__shared__ {cpp} cells[256]; cells[i] = out[i]; __syncthreads(); {call}
                       __syncthreads(); out[i] = cells[i];"""
        text += f"""
        extern "C" {"__global__" if on_gpu else ""} void probe_{function}_{type_name}(
            {cpp}* {"out" if memory == "shared" else "cells"}, {cpp}* operands) {{
          const unsigned i = {"threadIdx.x" if on_gpu else "2"};
          {call}
        }}"""
    return text


def amd_assembly(workshop, architecture, source):
    card, *unsafe = architecture.split()
    flags = ["-std=c++17", "-O2", "-x", "hip", f"--offload-arch={card}", "--cuda-device-only"]
    flags += ["-munsafe-fp-atomics"] if unsafe else []
    return workshop.output("hipcc", *flags, "-S", "-o", "-", source=source)


def by_name(code, label=r"^probe_(\w+):"):
    _, *parts = re.split(label, code, flags=re.MULTILINE)
    return dict(zip(parts[::2], parts[1::2], strict=True))


@functools.cache
def disassemble(workshop, memory, architecture):
    """Returns the instruction set, and the code of each probe by its name."""
    on_gpu = architecture.startswith(("sm_", "gfx"))
    source = ("probe.cu" if on_gpu else "probe.cc", probe_source(memory, architecture, on_gpu))
    flags = ["-std=c++17", "-O2"]
    if architecture.startswith("sm_"):
        workshop.output("nvcc", f"-arch={architecture}", *flags, "-cubin", source=source)
        code = workshop.output("cuobjdump", "-sass", "probe.cubin")
        return NVIDIA, by_name(code, r"Function : probe_(\w+)")
    if architecture.startswith("gfx"):
        isa = AMD_SHARED if memory == "shared" else AMD_GLOBAL
        code = amd_assembly(workshop, architecture, source)
    else:
        isa, *compiler = {
            "x86-64": (X86, "g++"),
            "Armv8.1": (ARM, "aarch64-linux-gnu-g++", "-march=armv8.1-a"),
        }[architecture]
        # GCC would make one of two identical probes a jump to the other.
        code = workshop.output(*compiler, *flags, "-fno-ipa-icf", "-S", "-o", "-", source=source)
    return isa, by_name(code)


def is_vector_wide(code, type_name):
    """Whether one instruction adds the whole vector."""
    scalar, _, lanes = type_name.partition("x")
    amd_pair = lanes == "2" and f"pk_add_{scalar}" in code.replace("_rtn", "")
    return amd_pair or f"ADD.{scalar.upper()}x{lanes}" in code


@pytest.mark.parametrize(
    ("memory", "architecture", "operations", "types", "cell"), [*read_tables()]
)
def test_cell(workshop, memory, architecture, operations, types, cell):
    isa, probes = disassemble(workshop, memory, architecture)
    for operation, function, type_name in calls_of(architecture, operations, types):
        code = probes[f"{function}_{type_name}"]
        loops = re.search(isa.compare_exchange, code) is not None
        if not isa.has_update(code, operation):
            found = "loop" if loops else "nothing atomic"
        elif "x" in type_name and not is_vector_wide(code, type_name):
            found = "by lanes"
        else:
            found = "guarded" if loops else "native"
        expected = cell
        if cell == "no result":
            expected = "loop" if function.startswith("fetch") else "native"
        assert found == expected, f"atomic_{function} of {type_name}"


AMD_PROBES = """
#include "strew/atomics/atomics.h"
#include "strew/kernels/common/fault_record.h"
using namespace strew;
template <class T> struct alignas(4) Pair { T x, y; };
#define PROBE(name, T, function) extern "C" __global__ void probe_##name(T* cells, T value) { \\
  function<MemoryScope::system>(cells + threadIdx.x, value); }
PROBE(add_int, int, atomic_add)
PROBE(exchange, int, atomic_exchange)
PROBE(max_int, int, atomic_max)
PROBE(or_int, int, atomic_or)
PROBE(add_f32, float, atomic_add)
PROBE(add_f64, double, atomic_add)
PROBE(add_f16x2, Pair<f16>, atomic_add)
PROBE(add_bf16x2, Pair<bf16>, atomic_add)
// The optimiser takes this one for an `or`, and must then make it an add or a load.
extern "C" __global__ void probe_add_zero(int* cells, int* out) {
  out[threadIdx.x] = atomic_fetch_add<MemoryScope::system>(cells + threadIdx.x, 0);
}
extern "C" __global__ void probe_post(detail::FaultRecord record, detail::Fault fault) {
  record.post(fault);
}
extern "C" __global__ void probe_width() {
  asm volatile("; width %0" ::"n"(detail::HipWarp::width()));
}
"""


@functools.cache
def amd_probes(workshop, card):
    return by_name(amd_assembly(workshop, f"{card} unsafe", ("system.cu", AMD_PROBES)))


@pytest.mark.parametrize("card", AMD_CARDS)
def test_system_scope_uses_only_what_pcie_carries(workshop, card):
    probes = amd_probes(workshop, card)
    expected = {"add_int": "add", "exchange": "swap"}
    for name in (*expected, "max_int", "or_int", "add_f32", "add_f64", "add_f16x2", "add_bf16x2"):
        found = set(re.findall(r"(?:global|flat)_atomic_([a-z]+)", probes[name]))
        assert found == {expected.get(name, "cmpswap")}, name
    assert "_atomic_or" not in probes["add_zero"]


# How each card publishes a fault to the host: it writes back and waits for the earlier stores, and
# then stores the flag. gfx1100 does not cache the host's coherent memory, so it only waits.
RELEASES = {
    "gfx90a": r"buffer_wbl2\s+s_waitcnt vmcnt\(0\).*_store_dword ",
    "gfx942": r"buffer_wbl2 sc0 sc1\s+s_waitcnt vmcnt\(0\).*_store_dword [^\n]* sc0 sc1",
    "gfx1100": r"s_waitcnt_vscnt null, 0x0.*_store_b32 ",
    "gfx1201": r"global_wb scope:SCOPE_SYS.*s_wait_storecnt.*_store_b32 [^\n]* scope:SCOPE_SYS",
}
RELEASES["gfx950"] = RELEASES["gfx942"]


@pytest.mark.parametrize("card", AMD_CARDS)
def test_a_fault_reaches_the_host_before_its_flag(workshop, card):
    code = amd_probes(workshop, card)["post"]
    *_, last_store_of_fault, _flag = re.finditer(r"(?:global|flat)_store_", code)
    assert re.search(RELEASES[card], code[last_store_of_fault.end() :], re.DOTALL)


# Where there is no ROCm, it is third_party/rocm/prelude.h that tells HIP's headers the width.
@pytest.mark.parametrize("card", AMD_CARDS)
def test_a_warp_is_as_wide_as_the_wavefront(workshop, card):
    code = amd_probes(workshop, card)["width"]
    assumed = int(re.search(r"; width (\w+)", code)[1], 0)
    assert assumed == int(re.search(r"\.wavefront_size: (\d+)", code)[1])


@pytest.mark.parametrize("architecture", ["sm_80", "sm_90"])
def test_add_with_no_result_is_a_reduction(workshop, architecture):
    _, probes = disassemble(workshop, "global", architecture)
    for type_name in ("int32", "int64", "f32", "f64", "f16x2"):
        assert re.search(r"\bREDG?\.E\.ADD", probes["add_" + type_name])


def test_reductions_of_the_ops_take_float_extremes_as_integers(workshop):
    program = """
    #include "strew/atomics/dispatch.h"
    using namespace strew::detail;
    __global__ void kernel(float* cell, float value) { apply_atomically(op::Max{}, cell, value); }
    """
    workshop.output("nvcc", "-std=c++17", "-arch=sm_90", "-cubin", source=("reduce.cu", program))
    assert NVIDIA.has_update(workshop.output("cuobjdump", "-sass", "reduce.cubin"), "max")


# An instruction that took both parts of an unaligned one would fault at half of its addresses.
@pytest.mark.parametrize(("alignment", "is_whole"), [(8, True), (4, False)])
def test_complex_number_is_one_access_only_if_it_is_aligned(workshop, alignment, is_whole):
    program = f"""
    #include "strew/tests/atomics/bodies.h"
    __global__ void kernel(strew::test::Complex<float, {alignment}>* z) {{
      strew::atomic_add(z, strew::atomic_load(z + 1));
      strew::atomic_store(z + 2, strew::atomic_exchange(z, 1));
    }}"""
    flags = ["-std=c++17", "-arch=sm_90", "-cubin"]
    workshop.output("nvcc", *flags, source=("complex.cu", program))
    code = workshop.output("cuobjdump", "-sass", "complex.cubin")
    assert ("ADD.F32x2" in code) == is_whole
    assert bool(re.search(r"\b(?:ATOMG?|LDG?|STG?)\.E\S*\.64\b", code)) == is_whole


@pytest.mark.parametrize("name", ["ArgMax", "ArgMin"])
def test_value_and_index_need_no_loop(workshop, name):
    program = f"""
    #include "strew/atomics/arg_extreme.h"
    __global__ void kernel(strew::{name}<float>* best, float x) {{ best->atomic_update(x, 7); }}"""
    workshop.output("nvcc", "-std=c++17", "-arch=sm_75", "-cubin", source=("arg.cu", program))
    code = workshop.output("cuobjdump", "-sass", "arg.cubin")
    assert NVIDIA.has_update(code, "max")
    assert not re.search(NVIDIA.compare_exchange, code)


# qemu cannot show that these two stay in order.
def test_sequential_store_and_load_on_arm(workshop):
    program = """
    #include "strew/atomics/atomics.h"
    int store_then_load(int* a, int* b) {
      strew::atomic_store<strew::MemoryOrder::seq_cst>(a, 1);
      return strew::atomic_load<strew::MemoryOrder::seq_cst>(b);
    }"""
    flags = ["-std=c++17", "-O2", "-S", "-o", "-"]
    code = workshop.output("aarch64-linux-gnu-g++", *flags, source=("order.cc", program))
    assert re.search(r"\sstlr\s.*\sldar\s", code, re.DOTALL)
