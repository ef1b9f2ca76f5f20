#define STREW_VENDOR_SORT
#include <tuple>
#include <utility>

#include "strew/kernels/gpu/sort/pair_sort.h"

namespace strew::detail::gpu {

PairSort::PairSort(Queue& queue, std::int64_t most, int bits, Arena& arena)
    : queue_(queue),
      bits_(bits),
      spare_keys_(arena.take<std::uint32_t>(most)),
      spare_values_(arena.take<std::uint32_t>(most)),
      bytes_(bytes_for(most)),
      scratch_(arena.take<std::byte>(static_cast<std::int64_t>(bytes_))) {}

void PairSort::run(std::uint32_t*& keys, std::uint32_t*& values, std::int64_t count) {
  std::uint32_t* both_keys[] = {keys, spare_keys_};
  std::uint32_t* both_values[] = {values, spare_values_};
  queue_.enqueue([&](vendor::Stream stream) {
    return vendor::sort_pairs(scratch_, bytes_, both_keys, both_values,
                              static_cast<std::uint32_t>(count), bits_, stream);
  });
  std::tie(keys, spare_keys_) = std::pair(both_keys[0], both_keys[1]);
  std::tie(values, spare_values_) = std::pair(both_values[0], both_values[1]);
}

std::size_t PairSort::bytes_for(std::int64_t count) const {
  std::uint32_t* none[2] = {};
  std::size_t bytes = 0;
  queue_.enqueue([&](vendor::Stream stream) {
    return vendor::sort_pairs(nullptr, bytes, none, none, static_cast<std::uint32_t>(count), bits_,
                              stream);
  });
  return bytes;
}

}  // namespace strew::detail::gpu
