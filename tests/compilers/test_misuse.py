"""Misuse fails to compile, and the first error is a sentence that says why."""

import pytest

PROGRAM = """
#include <complex>
#include <string>
#include <vector>
#include "strew/atomics/arg_extreme.h"
#include "strew/atomics/atomics.h"
using namespace strew;
struct Point {{ float x, y; }};
struct alignas(8) Mixed {{ float x; int y; }};
struct alignas(16) Three {{ float x, y, z; }};
struct alignas(16) Particle {{ float x, y; int id, flags; }};
struct alignas(8) Float2 {{ float x, y; }};
struct alignas(16) Float4 {{ float x, y, z, w; }};
enum Colour {{ red }};
struct Bytes {{ char at[4]; }};
template <> struct strew::StoredAs<Bytes> {{ using type = float; }};
template <class T> T* some();
void misuse() {{ {} }}
"""

TYPES = "Strew's atomics take integers of up to 64 bits"
INTEGERS = "need an integer type"
OPTIONS = "at most one strew::MemoryOrder and one strew::MemoryScope"

CASES = [
    ("atomic_add(some<long double>(), 1);", TYPES),
    ("atomic_add(some<__int128>(), 1);", TYPES),
    ("atomic_store(some<int*>(), nullptr);", TYPES),
    ("atomic_store(some<Colour>(), red);", TYPES),
    ("atomic_add(some<Point>(), 1);", TYPES),
    ("atomic_add(some<Mixed>(), {});", "a struct has no atomic arithmetic"),
    ("warp_atomic_max(some<Mixed>(), {});", "a struct has no atomic arithmetic"),
    ("atomic_store(some<Mixed>(), 1);", "must convert to the type that the pointer points to"),
    ("atomic_store(some<Point>(), {});", "aligned to their size"),
    ("atomic_mul(some<std::complex<float>>(), 2);", "complex numbers is add and sub"),
    ("atomic_max(some<std::complex<double>>(), 2);", "complex numbers is add and sub"),
    ("atomic_compare_exchange(some<std::complex<float>>(), 0, 1);", "be aligned to its size"),
    ("some<ArgMax<double>>()->update(1, 0);", "take a scalar of up to 32 bits"),
    ("atomic_add(some<Particle>(), 1);", TYPES),
    ("atomic_add(some<Three>(), 1);", TYPES),
    ("atomic_ref{*some<std::string>()};", TYPES),
    ("atomic_add(some<Bytes>(), 1);", "with the size and alignment of T"),
    ("atomic_xor(some<float>(), 1);", INTEGERS),
    ("atomic_fetch_mod(some<f16>(), 1);", INTEGERS),
    ("atomic_ref{*some<Float2>()} <<= 1;", INTEGERS),
    ("atomic_add(some<bool>(), true);", "bool has no atomic arithmetic"),
    ("++atomic_ref{*some<bool>()};", "bool has no atomic arithmetic"),
    ("atomic_add(some<const int>(), 1);", "needs a pointer to non-const"),
    ("atomic_view(*some<const std::vector<int>>())[0] = 1;", "needs a pointer to non-const"),
    ('atomic_add(some<float>(), "1");', "must convert to the type that the pointer points to"),
    ("atomic_add(some<Float2>(), Float4{});", "a scalar or a vector of the same type"),
    ("atomic_compare_exchange(some<Float4>(), 0, 1);", "compared and exchanged whole"),
    ("(void)atomic_load<MemoryOrder::release>(some<int>());", "a load's order is"),
    ("atomic_store<MemoryOrder::acq_rel>(some<int>(), 1);", "a store's order is"),
    ("atomic_add<MemoryScope::block, MemoryScope::system>(some<int>(), 1);", OPTIONS),
    ("atomic_add<3>(some<int>(), 1);", OPTIONS),
    ("atomic_fetch_update(some<Float2>(), [](Point v) { return v; });", "one lane of a vector"),
    ("atomic_fetch_update(some<Float4>(), [](Float4 v) { return v; });", "at most 8 bytes"),
    ("atomic_view(*some<std::vector<bool>>())[0];", "gives a reference to an element"),
    ("atomic_view(some<int>(), {2, 3})(1);", "one index for each axis"),
]


def compile_statement(workshop, compiler, statement):
    source = ("misuse.cc", PROGRAM.format(statement))
    return workshop.run(compiler, "-std=c++17", "-fsyntax-only", source=source)


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_right_use_compiles(workshop, compiler):
    result = compile_statement(workshop, compiler, "atomic_add(some<Float4>(), 1);")
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
@pytest.mark.parametrize(("statement", "sentence"), CASES)
def test_misuse_is_explained(workshop, compiler, statement, sentence):
    result = compile_statement(workshop, compiler, statement)
    errors = [line for line in result.stderr.splitlines() if "error:" in line]
    assert errors
    assert sentence in errors[0]


ARGUMENT = """
#include <cstddef>
#include "strew/ops/view.h"
struct Array {{
  float* data();
  std::size_t size() const;
  {}
}};
strew::View pass(Array& array) {{ return array; }}
"""

LAYOUT = "cannot read this type's shape and strides"


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
@pytest.mark.parametrize(
    ("members", "sentence"),
    [
        ("", None),
        ("float operator[](std::size_t) const;", None),
        ("const long* shape() const; const long* strides() const;", LAYOUT),
        ("std::size_t stride;", LAYOUT),
        ("int rows() const;", LAYOUT),
        ("float& operator()(int, int);", LAYOUT),
        ("float& operator()(int);", LAYOUT),
        ("float* operator[](std::size_t);", LAYOUT),
        (
            "int rank(); int extent(int); int stride(int);"
            "static constexpr bool is_always_strided() { return false; }",
            "must have a stride for each axis",
        ),
    ],
)
def test_array_of_unknown_layout_is_refused(workshop, compiler, members, sentence):
    source = ("argument.cc", ARGUMENT.format(members))
    result = workshop.run(compiler, "-std=c++17", "-fsyntax-only", source=source)
    errors = [line for line in result.stderr.splitlines() if "error:" in line]
    assert sentence in errors[0] if sentence else not errors
