// The vendor's stable radix sort of pairs of words, with its scratch memory.
#pragma once

#include <cstddef>
#include <cstdint>

#include "strew/kernels/common/arena.h"
#include "strew/kernels/gpu/runtime/queue.h"

namespace strew::detail::gpu {

class PairSort {
 public:
  // It sorts up to `most` pairs by the low `bits` of their keys.
  PairSort(Queue& queue, std::int64_t most, int bits, Arena& arena);

  // It may leave the result in arrays of its own, and then trades them for the caller's.
  void run(std::uint32_t*& keys, std::uint32_t*& values, std::int64_t count);

  // A shorter sort may use another algorithm, which can need more memory.
  [[nodiscard]] bool has_scratch_for(std::int64_t count) const {
    return bytes_for(count) <= bytes_;
  }

 private:
  [[nodiscard]] std::size_t bytes_for(std::int64_t count) const;

  Queue& queue_;
  int bits_;
  std::uint32_t* spare_keys_;
  std::uint32_t* spare_values_;
  std::size_t bytes_;
  void* scratch_;
};

}  // namespace strew::detail::gpu
