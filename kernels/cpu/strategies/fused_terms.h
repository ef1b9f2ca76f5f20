// The terms of a fused problem, a block at a time, for a strategy that takes updates as they come.
// What each term needs is first staged in the updates' order, so that narrow rows fill whole
// vectors.
#pragma once

#include <cstddef>
#include <cstdint>

#include "strew/kernels/common/problem.h"
#include "strew/kernels/cpu/primitives/leaf_loops.h"
#include "strew/kernels/cpu/primitives/machine.h"

namespace strew::detail::cpu {

class FusedTerms {
 public:
  // A block's terms, what is staged for them and their slots all stay in L1.
  static constexpr std::int64_t kBytes = 4096;

  explicit FusedTerms(const Problem& problem);

  [[nodiscard]] std::int64_t most_rows() const { return kBytes / problem_.accumulator_row_bytes(); }

  // Packed rows of accumulators for these updates, which last until the next call. A message that
  // has no source is given the slot of dropped updates.
  const void* of(std::int64_t batch, Range updates, Slot* slots);

 private:
  void add_centred(std::int64_t batch, Range updates, const Slot* slots);
  void add_messages(std::int64_t batch, Range updates, Slot* slots);

  const Problem& problem_;
  SegmentLoops loops_;
  alignas(kLineBytes) std::byte staged_[kBytes];
  alignas(kLineBytes) std::byte terms_[kBytes];
};

}  // namespace strew::detail::cpu
