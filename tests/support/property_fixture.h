// For seeded properties: random index forms, layouts, dtypes and options.
#pragma once

#include <cstdint>

#include "strew/tests/support/backends.h"
#include "strew/tests/support/random_calls.h"

namespace strew::test {

class PropertyFixture : public OnBackends<DType, Strategy> {
 protected:
  static constexpr int kTrials = 60;

  [[nodiscard]] DType dtype() const { return parameter<DType>(); }
  [[nodiscard]] Strategy strategy() const { return parameter<Strategy>(); }
  std::int64_t below(std::int64_t limit) { return random.below(limit); }

  RandomIndex any_index(IndexKind last = IndexKind::coordinates) {
    return random_index(random, last, strategy() == Strategy::segmented);
  }

  DType out_dtype() { return random_out_dtype(random, dtype()); }
  Tensor values(DType dtype, const Sizes& shape, bool is_input, Reduce reduce = Reduce::sum) {
    return random_values(random, dtype, shape, is_input, reduce);
  }
  ScatterOptions any_options(const RandomIndex& index) {
    return random_options(random, index, strategy());
  }

  Random random{static_cast<std::uint64_t>(dtype()) * 8 + static_cast<int>(strategy())};
};

}  // namespace strew::test
