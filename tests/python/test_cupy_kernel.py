"""A user's own kernel in CuPy, which compiles the wheel's headers with NVRTC."""

import math

import numpy as np
from libraries import CuPy

import strew

SOURCE = """
#include "strew/atomics/atomics.h"

using Best = strew::ArgMax<float>;

extern "C" __global__ void add(strew::ReproducibleAccumulator* sums, Best* best, const int* slots,
                               const float* terms) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  strew::ReproducibleView<float>(sums, 1.0F)[slots[i]] += terms[i];
  best[slots[i]].atomic_update(terms[i], i);
}

extern "C" __global__ void finish(strew::ReproducibleAccumulator* sums, const Best* best,
                                  double* totals, long long* winners) {
  totals[threadIdx.x] = strew::ReproducibleView<float>(sums, 1.0F)[threadIdx.x].round<double>();
  winners[threadIdx.x] = best[threadIdx.x].index();
}
"""


def test_a_raw_kernel_sums_exactly_and_finds_positions():
    cupy, rng = CuPy().cupy, np.random.default_rng(0)
    module = cupy.RawModule(code=SOURCE, options=("-std=c++17", f"-I{strew.get_include()}"))
    slots = rng.integers(7, size=4096, dtype=np.int32)
    terms = (rng.choice([-1, 1], 4096) * 10 ** rng.uniform(-9, 0, 4096)).astype(np.float32)

    state = cupy.zeros((7, 2), np.int64), cupy.zeros(7, np.int64)
    totals, winners = cupy.empty(7), cupy.empty(7, np.int64)
    module.get_function("add")((16,), (256,), (*state, cupy.array(slots), cupy.array(terms)))
    module.get_function("finish")((1,), (7,), (*state, totals, winners))

    assert totals.tolist() == [math.fsum(terms[slots == k]) for k in range(7)]
    assert winners.tolist() == [np.where(slots == k, terms, -2).argmax() for k in range(7)]
