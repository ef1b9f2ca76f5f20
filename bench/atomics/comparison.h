// One atomic of Strew's, and the peer that it is timed against.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <random>
#include <string>
#include <type_traits>
#include <vector>

#include "strew/bench/support/device.h"

namespace strew::bench {

// Update i applies operands[i] to cells[index[i]]. A form that returns a value writes results[i].
struct Updates {
  void* cells;
  const std::uint32_t* index;
  const void* operands;
  void* results;
  std::int64_t count;
};

using Kernel = std::function<void(const Updates&)>;

// Each kind of operand gives the same final cells in any order, so results can be compared.
enum class Operands : std::uint8_t { ones, zeros, half_zeros, tiny, random };

struct Comparison {
  std::string name;
  std::string peer_name;
  std::size_t size;  // Of a cell, in bytes.
  std::function<std::vector<std::uint8_t>(std::int64_t count)> make_operands;
  Kernel ours;
  Kernel peer;
  // Whether either side is a compare-exchange loop, which is given fewer updates on one address.
  bool retries = false;
};

// Returns a function that makes operands for type T, which has one or more lanes of type Lane.
template <class T, class Lane>
auto operand_maker(Operands kind) {
  return [kind](std::int64_t count) {
    std::mt19937_64 random(1);
    std::vector<std::uint8_t> bytes(count * sizeof(T));
    for (std::size_t offset = 0; offset < bytes.size(); offset += sizeof(Lane)) {
      double value = kind == Operands::ones;
      if (kind == Operands::half_zeros) value = static_cast<double>(random() % 2);
      if (kind == Operands::tiny) value = 1e-35;
      if (kind == Operands::random) value = static_cast<std::int32_t>(random());
      const auto lane =
          std::is_integral_v<Lane> ? Lane(static_cast<std::int64_t>(value)) : Lane(value);
      std::memcpy(&bytes[offset], &lane, sizeof lane);
    }
    return bytes;
  };
}

// Calls `call` for one update, and keeps its result if `Keeps`.
template <class T, bool Keeps, class Call>
STREW_INLINE void perform(const Updates& updates, std::int64_t i, const Call& call) {
  T* const cell = static_cast<T*>(updates.cells) + updates.index[i];
  const T operand = static_cast<const T*>(updates.operands)[i];
  if constexpr (Keeps) {
    static_cast<T*>(updates.results)[i] = call(cell, operand);
  } else {
    call(cell, operand);
  }
}

// Launcher::kernel<T, Keeps>(call) makes a Kernel from call(cell, operand).
template <class Launcher>
struct Comparisons {
  Launcher launcher;
  std::vector<Comparison> all;

  template <class T, bool Keeps, class Lane = T, class Ours, class Peer>
  Comparison& add(const std::string& name, Operands operands, Ours ours, const char* peer_name,
                  Peer peer) {
    all.push_back({name, peer_name, sizeof(T), operand_maker<T, Lane>(operands),
                   launcher.template kernel<T, Keeps>(ours),
                   launcher.template kernel<T, Keeps>(peer)});
    return all.back();
  }
};

std::vector<Comparison> cpu_comparisons(Executor& executor);

// Returns none in a build with neither CUDA nor HIP.
std::vector<Comparison> gpu_comparisons();

}  // namespace strew::bench
