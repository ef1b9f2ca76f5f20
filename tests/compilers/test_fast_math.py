"""The atomics give the IEEE result under the flags that relax a compiler's own arithmetic."""

import re

import pytest

# It prints a digest of each operation's results. Every operand is made from bits.
DIGESTS = """
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <random>
#include "strew/atomics/atomics.h"
#include "strew/atomics/c_atomics.h"
using strew::bf16;
using Float4 = float __attribute__((vector_size(16)));

// Lanes are subnormal, barely normal or near one, so no result is a NaN.
template <class T, class Word>
T draw(std::mt19937_64& random) {
  constexpr int kMantissa = sizeof(Word) == 8 ? 52 : sizeof(Word) == 4 ? 23 : 7;
  constexpr int kBias = sizeof(Word) == 8 ? 1023 : 127;
  Word words[sizeof(T) / sizeof(Word)];
  for (Word& word : words) {
    const std::uint64_t exponent = random() % 2 == 0 ? random() % 3 : kBias - 2 + random() % 4;
    word = static_cast<Word>(exponent << kMantissa | random() >> (64 - kMantissa) | 1);
    word |= static_cast<Word>(random() % 2 << (8 * sizeof(Word) - 1));
  }
  T value;
  std::memcpy(static_cast<void*>(&value), words, sizeof value);
  return value;
}

template <class T, class Word, class Operand = T, class OperandWord = Word, class Update>
void digest(const char* name, Update update) {
  std::mt19937_64 random(1);
  std::uint64_t hash = 0;
  for (int i = 0; i < 5000; ++i) {
    T cells[2] = {draw<T, Word>(random)};
    cells[1] = update(cells, draw<Operand, OperandWord>(random));
    unsigned char bytes[sizeof cells];
    std::memcpy(bytes, cells, sizeof cells);
    for (const unsigned char byte : bytes) hash = hash * 1000003 + byte;
  }
  std::printf("%s %zu %llx\\n", name, sizeof(T), static_cast<unsigned long long>(hash));
}

template <class T>
using Wide = std::conditional_t<std::is_same_v<T, bf16>, float, T>;

#ifdef PLAIN
#define UPDATE(call, sign) \\
  [](auto* p, auto v) { \\
    using Cell = std::decay_t<decltype(*p)>; \\
    return *p = Cell(Wide<Cell>(*p) sign Wide<Cell>(v)); \\
  }
#else
#define UPDATE(call, sign) [](auto* p, auto v) { return call; }
#endif

template <class T, class Word>
void each_operation() {
  digest<T, Word>("add", UPDATE(strew::atomic_add_fetch(p, v), +));
  digest<T, Word>("sub", UPDATE(strew::atomic_sub_fetch(p, v), -));
  digest<T, Word>("mul", UPDATE(strew::atomic_mul_fetch(p, v), *));
  digest<T, Word>("div", UPDATE(strew::atomic_div_fetch(p, v), /));
}

int main() {
  using std::uint16_t, std::uint32_t, std::uint64_t;
  each_operation<double, uint64_t>();
  each_operation<float, uint32_t>();
  each_operation<Float4, uint32_t>();
  each_operation<bf16, uint16_t>();
  digest<double, uint64_t, float, uint32_t>("f32", UPDATE(strew::atomic_mul_fetch(p, v), *));
  digest<double, uint64_t, bf16, uint16_t>("bf16", UPDATE(strew::atomic_mul_fetch(p, v), *));
  digest<float, uint32_t>("C", UPDATE(strew_atomic_add_fetch_f32(p, v), +));
  digest<double, uint64_t>("C", UPDATE(strew_atomic_add_fetch_f64(p, v), +));
  float cell = 0;
  volatile double tiny = 1e-40;
  strew::atomic_add(&cell, tiny);
  return strew::detail::to_bits(cell) != 71362;
}
"""


def digests(workshop, compiler, *flags):
    workshop.output(compiler, "-std=c++17", *flags, "-o", "digests", source=("digests.cc", DIGESTS))
    return workshop.output(str(workshop.folder / "digests")).splitlines()


# Linking with -ffast-math also turns flush-to-zero on.
@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_host_results_are_those_of_plain_arithmetic_without_the_flag(workshop, compiler):
    expected = digests(workshop, "g++", "-DPLAIN")
    assert digests(workshop, compiler, "-O2", "-ffast-math") == expected


KERNEL = """
#include "strew/atomics/atomics.h"
using namespace strew;
template <class T, class Operand>
__device__ void update(T* cells, Operand* operands) {
  cells[1] = atomic_add_fetch(cells, operands[0]);
  cells[2] = atomic_sub_fetch(cells, operands[1]);
  cells[3] = atomic_mul_fetch(cells, operands[2]);
  cells[4] = atomic_div_fetch(cells, operands[3]);
}
__global__ void kernel(float* f32s, double* f64s, bf16* bf16s, float2* pairs) {
  update(f32s, f64s);
  update(f64s, f32s);
  update(bf16s, f32s);
  update(pairs, f32s);
  warp_atomic_add(f32s, f32s[5]);
  __shared__ float storage[8];
  const BlockSum<float> sums(storage, 4, 2);
  sums.add(threadIdx.x % 4, f32s[6]);
  sums.flush(f32s);
}"""


def test_nvcc_neither_flushes_nor_approximates(workshop):
    flags = ["-std=c++17", "-arch=sm_90", "--use_fast_math", "-ptx", "-o", "-"]
    code = workshop.output("nvcc", *flags, source=("fast.cu", KERNEL))
    assert "div.rn.f32" in code
    # A comparison with 2^-101 comes out the same for a subnormal and for zero.
    relaxed = re.findall(r"\S+\.(?:ftz|approx|full)\S*", code)
    assert [name for name in relaxed if not name.startswith("setp.")] == []
