// The simulated GPU's back end for strew/atomics. As on a real card, it updates only whole words.
#pragma once

#include <cstdint>

#include "strew/atomics/backends/common.h"
#include "strew/atomics/backends/host.h"
#include "strew/tests/simulated/card.h"
#include "strew/tests/simulated/scheduler.h"

namespace strew::detail {

// Other threads may run before any access, so retry loops really retry.
template <class Model>
struct SimulatedAtomics : DeviceAtomics<Model> {
  using Host = HostAtomics<Model>;

  template <class Word>
  static Word load(const Word* word) {
    simulated::maybe_yield();
    return Host::load(word);
  }

  template <class Word>
  static void store(Word* word, Word value) {
    simulated::maybe_yield();
    Host::store(word, value);
  }

  template <class Word>
  static bool compare_exchange(Word* word, Word& expected, Word desired) {
    simulated::maybe_yield();
    return Host::compare_exchange(word, expected, desired);
  }

  template <MemoryOrder Order>
  static void fence() {}

  template <class Op, class T, If<sizeof(T) >= 4> = 0>
  static auto fetch(Op op, T* address, T value) -> decltype(Host::fetch(op, address, value)) {
    simulated::maybe_yield();
    return Host::fetch(op, address, value);
  }
};

// A subset of a warp's lanes. All of them must make each call together.
class SimulatedWarp {
 public:
  using Mask = simulated::Lanes;

  static SimulatedWarp whole() { return SimulatedWarp(~Mask{0}); }
  // Lanes are told apart by where they call from, so this must leave no frame of its own.
  STREW_INLINE static SimulatedWarp active() { return SimulatedWarp(simulated::active_lanes()); }

  static unsigned width() { return simulated::card().lanes; }
  static unsigned lane() { return simulated::lane(); }

  static int count(Mask lanes) { return __builtin_popcountll(lanes); }
  static unsigned lowest(Mask lanes) { return __builtin_ctzll(lanes); }

  [[nodiscard]] Mask ballot(bool vote) const { return simulated::ballot(lanes_, vote); }

  [[nodiscard]] std::uint32_t shuffle(std::uint32_t word, unsigned from) const {
    return simulated::shuffle(lanes_, word, from);
  }

 private:
  explicit SimulatedWarp(Mask lanes) : lanes_(lanes) {}
  Mask lanes_;
};

}  // namespace strew::detail
