// The parts of the naive baseline loops that the CPU and the GPU share.
#pragma once

#include <cstdint>
#include <type_traits>

#include "strew/atomics/atomics.h"
#include "strew/bench/dataset.h"

namespace strew::bench {

// Scales and truncates, so a sample beside an edge may land one bin off.
class NaiveBins {
 public:
  explicit NaiveBins(const Workload& workload)
      : low_(static_cast<float>(workload.range().low)),
        high_(static_cast<float>(workload.range().high)),
        scale_(static_cast<float>(workload.slots) / (high_ - low_)),
        last_(static_cast<int>(workload.slots) - 1) {}

  // Returns the bin, or -1 for a sample outside the range. A byte's bin is its value.
  template <class T>
  STREW_INLINE int operator()(T sample) const {
    if constexpr (std::is_integral_v<T>) {
      return sample;
    } else {
      if (!(sample >= low_ && sample <= high_)) return -1;
      const auto bin = static_cast<int>((sample - low_) * scale_);
      return bin < last_ ? bin : last_;
    }
  }

 private:
  float low_;
  float high_;
  float scale_;
  int last_;
};

// Calls scatter(values, out) or histogram(samples, counts), with typed pointers.
template <class Scatter, class Histogram>
void visit_dataset(const Dataset& data, Scatter scatter, Histogram histogram) {
  detail::visit_dtype(data.workload().dtype, [&](auto entry) {
    using T = detail::TypeOf<decltype(entry)>;
    const auto* const values = static_cast<const T*>(data.values());
    if (data.workload().op != Op::histogram) {
      if constexpr (!std::is_integral_v<T>) scatter(values, static_cast<T*>(data.out()));
    } else if constexpr (std::is_same_v<T, float> || std::is_same_v<T, std::uint8_t>) {
      histogram(values, static_cast<std::int64_t*>(data.out()));
    }
  });
}

}  // namespace strew::bench
