// Sums across a team of neighbouring lanes, while other lanes of the warp may be elsewhere.
#pragma once

#include "strew/atomics/bits.h"
#include "strew/atomics/pack.h"
#include "strew/kernels/gpu/runtime/vendor.h"

namespace strew::detail::gpu {

// Each lane gets its team's N sums, by a butterfly. `lanes` is a power of two, up to 32.
template <class Real, int N>
__device__ void sum_across_team(Pack<Real, N>& sums, unsigned lanes) {
  for (unsigned distance = 1; distance < lanes; distance *= 2) {
#pragma unroll
    for (Real& sum : sums.at) {
      auto words = bit_cast<Pack<unsigned, sizeof(Real) / sizeof(unsigned)>>(sum);
      for (unsigned& word : words.at) word = vendor::exchange_in_team(word, distance, lanes);
      sum += bit_cast<Real>(words);
    }
  }
}

}  // namespace strew::detail::gpu
