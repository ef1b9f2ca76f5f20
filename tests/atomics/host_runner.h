// Runs steps on the host's threads or processes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "strew/tests/atomics/target.h"

namespace strew::test {

struct HostRunner {
  enum Kind : std::uint8_t { threads, openmp, processes };
  using Loop = void (*)(void* cells, Step* begin, Step* end);

  Kind kind;

  static std::string why_unavailable() { return ""; }

  template <class Body>
  void run(Bytes& cells, Steps& steps, bool /*one_block*/) const {
    run_loop(cells, steps, [](void* memory, Step* begin, Step* end) {
      for (Step* step = begin; step != end; ++step) Body{}(memory, *step);
    });
  }

  void run_loop(Bytes& cells, Steps& steps, Loop loop) const;
};

}  // namespace strew::test
