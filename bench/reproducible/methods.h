// The ways to sum a workload's updates. Each clears its output, adds, and leaves floats.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "strew/atomics/atomics.h"
#include "strew/atomics/transform_scatter.h"
#include "strew/bench/reproducible/workloads.h"

namespace strew::bench {

struct AddFloat {
  STREW_INLINE void operator()(unsigned slot, float term) const {
#if defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__)
    atomicAdd(out + slot, term);
#else
    atomic_add(out + slot, term);
#endif
  }

  float* out;
};

struct AddToView {
  STREW_INLINE void operator()(unsigned slot, float term) const { atomic_add(out + slot, term); }

  ReproducibleView<float> out;
};

struct AddToViewByWarp {
  STREW_INLINE void operator()(unsigned slot, float term) const {
    warp_atomic_add(out + slot, term);
  }

  ReproducibleView<float> out;
};

// The other design for 16 bytes: two adds that return nothing, with 24 spare bits in each word for
// the carries. It has no checks, and wraps after 2^24 terms. It shows what waiting for the carry
// costs.
struct AddTwoDigits {
  static constexpr float kHighUnit = 0x1p-39F;
  static constexpr float kLowUnit = 0x1p-64F;

  STREW_INLINE void operator()(unsigned slot, float term) const {
    const auto high = static_cast<std::int64_t>(term / kHighUnit);
    const float rest = term - static_cast<float>(high) * kHighUnit;
    atomic_add(&out[slot].high, high);
    if (rest != 0) atomic_add(&out[slot].low, static_cast<std::int64_t>(rest / kLowUnit));
  }

  ReproducibleAccumulator* out;
};

struct RoundTwoDigits {
  STREW_INLINE void operator()(std::int64_t i) const {
    const ReproducibleAccumulator sum = sums[i];
    out[i] = static_cast<float>(sum.high) * AddTwoDigits::kHighUnit +
             static_cast<float>(sum.low) * AddTwoDigits::kLowUnit;
  }

  const ReproducibleAccumulator* sums;
  float* out;
};

// A workload as an author would write it, with an add in the place of each emit.
template <class Workload, class Add>
struct Kernel {
  STREW_INLINE void operator()(std::int64_t item) const { workload(item, add); }

  Workload workload;
  Add add;
};

// The arrays have kElements elements.
struct Memory {
  float* out;
  ReproducibleAccumulator* sums;
  ScatterReport* report;
};

struct Method {
  const char* name;
  bool is_reproducible;
  std::function<void()> run;
};

// The first method is the baseline.
template <class Device, class Workload>
std::vector<Method> methods(Device device, Workload workload, std::int64_t items, Memory memory) {
  const ReproducibleView<float> view(memory.sums, kBound);
  const auto add_all = [=](auto add) {
    device.for_each(items, Kernel<Workload, decltype(add)>{workload, add});
  };
  const auto through_view = [=](auto add) {
    clear_sums(device, view, kElements);
    add_all(add);
    round_sums(device, view, kElements, memory.out, memory.report);
  };
  const auto through_op = [=](auto reduction) {
    transform_scatter(device, items, workload, memory.out, kElements, reduction, memory.report);
  };
  return {
      {"float atomic add", false,
       [=] {
         // The floats are cleared 16 bytes at a time, as the accumulators are.
         auto* const quads = reinterpret_cast<ReproducibleAccumulator*>(memory.out);
         clear_sums(device, ReproducibleView<float>(quads, kBound), kElements / 4);
         add_all(AddFloat{memory.out});
       }},
      {"view, given the bound", true, [=] { through_view(AddToView{view}); }},
      {"view, warp_atomic_add", true, [=] { through_view(AddToViewByWarp{view}); }},
      {"op, finding the bound", true, [=] { through_op(ReproducibleSum{memory.sums}); }},
      {"op, float sum", false, [=] { through_op(SumReduction{}); }},
      {"two unchecked adds", false,
       [=] {
         clear_sums(device, view, kElements);
         add_all(AddTwoDigits{memory.sums});
         device.for_each(kElements, RoundTwoDigits{memory.sums, memory.out});
       }},
  };
}

}  // namespace strew::bench
