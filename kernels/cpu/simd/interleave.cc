// Highway interleaves up to four arrays. So eight arrays of 4 bytes first become four of pairs.
#include "strew/kernels/cpu/simd/interleave.h"

#include <cstddef>
#include <cstdint>

#include "strew/kernels/cpu/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/simd/interleave.cc"
#include "hwy/foreach_target.h"
#include "hwy/highway.h"

#include "strew/kernels/cpu/simd/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace strew::detail::cpu::HWY_NAMESPACE {
namespace {

using Half = std::uint32_t;
using Word = std::uint64_t;

HWY_FLATTEN void interleave_arrays(const Arrays<const void>& arrays, std::size_t element_size,
                                   std::int64_t count, void* rows) {
  alignas(kLineBytes) Word pairs[4][kMostInterleaved];
  const Word* words[4];
  for (std::size_t k = 0; k < 4; ++k) {
    const bool is_paired = element_size == sizeof(Half);
    words[k] = is_paired ? pairs[k] : static_cast<const Word*>(arrays[k]);
    for_each_vector<Half>(is_paired ? count : 0, [&](auto d, std::int64_t i) HWY_ATTR {
      const Half* const first = static_cast<const Half*>(arrays[2 * k]) + i;
      const Half* const second = static_cast<const Half*>(arrays[2 * k + 1]) + i;
      prefetch_stream(first);
      prefetch_stream(second);
      hn::StoreInterleaved2(hn::LoadU(d, first), hn::LoadU(d, second), d,
                            reinterpret_cast<Half*>(pairs[k] + i));
    });
  }
  for_each_vector<Word>(count, [&](auto d, std::int64_t i) HWY_ATTR {
    hn::StoreInterleaved4(hn::LoadU(d, words[0] + i), hn::LoadU(d, words[1] + i),
                          hn::LoadU(d, words[2] + i), hn::LoadU(d, words[3] + i), d,
                          static_cast<Word*>(rows) + 4 * i);
  });
}

HWY_FLATTEN void deinterleave_rows(const void* rows, std::size_t element_size, std::int64_t count,
                                   const Arrays<void>& arrays) {
  alignas(kLineBytes) Word pairs[4][kMostInterleaved];
  const bool is_paired = element_size == sizeof(Half);
  for_each_vector<Word>(count, [&](auto d, std::int64_t i) HWY_ATTR {
    hn::Vec<decltype(d)> parts[4];
    hn::LoadInterleaved4(d, static_cast<const Word*>(rows) + 4 * i, parts[0], parts[1], parts[2],
                         parts[3]);
    for (std::size_t k = 0; k < 4; ++k)
      hn::StoreU(parts[k], d, (is_paired ? pairs[k] : static_cast<Word*>(arrays[k])) + i);
  });
  for (std::size_t k = 0; k < 4 && is_paired; ++k) {
    for_each_vector<Half>(count, [&](auto d, std::int64_t i) HWY_ATTR {
      hn::Vec<decltype(d)> first;
      hn::Vec<decltype(d)> second;
      hn::LoadInterleaved2(d, reinterpret_cast<const Half*>(pairs[k] + i), first, second);
      hn::StoreU(first, d, static_cast<Half*>(arrays[2 * k]) + i);
      hn::StoreU(second, d, static_cast<Half*>(arrays[2 * k + 1]) + i);
    });
  }
}

}  // namespace
}  // namespace strew::detail::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace strew::detail::cpu {

HWY_EXPORT(interleave_arrays);
HWY_EXPORT(deinterleave_rows);

void interleave(const Arrays<const void>& arrays, std::size_t element_size, std::int64_t count,
                void* rows) {
  HWY_DYNAMIC_DISPATCH(interleave_arrays)(arrays, element_size, count, rows);
}

void deinterleave(const void* rows, std::size_t element_size, std::int64_t count,
                  const Arrays<void>& arrays) {
  HWY_DYNAMIC_DISPATCH(deinterleave_rows)(rows, element_size, count, arrays);
}

}  // namespace strew::detail::cpu
#endif
