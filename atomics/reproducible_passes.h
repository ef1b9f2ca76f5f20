// The passes around a kernel that adds to a ReproducibleView. `device` is a CpuThreads or a
// GpuStream, and every pointer is to its memory. A bad argument throws std::invalid_argument.
//
//   strew::find_bound(device, weights, points, bound);
//   strew::clear_sums(device, view, pixels);
//   ...
//   strew::round_sums(device, view, pixels, image, report);
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>

#include "strew/atomics/annotations.h"
#include "strew/atomics/cpu_threads.h"
#include "strew/atomics/fixed_point.h"
#include "strew/atomics/gpu_stream.h"
#include "strew/atomics/reproducible_view.h"
#include "strew/atomics/scatter_report.h"
#include "strew/atomics/scatter_task.h"
#include "strew/atomics/update_loop.h"

namespace strew {
namespace detail {

template <class T>
void require_array(const char* name, const T* data, std::int64_t count) {
  const auto refuse = [&](const std::string& why) { throw std::invalid_argument(name + why); };
  if (count < 0) refuse(" cannot have a negative size, " + std::to_string(count));
  if (count > 0 && data == nullptr)
    refuse(" is null; pass memory of the device that runs the call");
  if (reinterpret_cast<std::uintptr_t>(data) % alignof(T) != 0) {
    refuse(" must be aligned to " + std::to_string(alignof(T)) + " bytes");
  }
}

template <class T>
struct StoreValue {
  STREW_INLINE void operator()(std::int64_t i) const { out[i] = value; }

  T* out;
  T value;
};

template <class T, class Out>
struct RoundSum {
  STREW_INLINE void operator()(std::int64_t i) const {
    const FixedPoint sum = sums.data()[i];
    out[i] = FixedPointScale<T>(sums.bound()).template round<Out>(sum);
    if (sum.overflowed() && report != nullptr) {
      apply_atomically(op::Min{}, &report->overflowed_slot, i);
    }
  }

  ReproducibleView<T> sums;
  Out* out;
  ScatterReport* report;
};

// Turns a function that emits terms into one that returns the bits of a bound on an item's terms.
template <class T, class Function>
struct BoundOfItem {
  struct Tracker {
    template <class Slot, class Value>
    STREW_INLINE void operator()(Slot slot, Value value) const {
      // An update that will be dropped must not cost the others their precision.
      if (!is_in_range(slot, slots)) return;
      bound = op::Max{}(bound, FixedPointScale<T>::bound_bits_for(to_value<T>(value)));
    }

    Bits<T>& bound;
    std::int64_t slots;
  };

  STREW_INLINE Bits<T> operator()(std::int64_t item) const {
    Bits<T> bound = 0;
    const Tracker tracker{bound, slots};
    function(item, tracker);
    return bound;
  }

  Function function;
  std::int64_t slots;
};

// Raises *bound until it covers every finite term that the function emits.
template <class Device, class Function, class T>
void raise_bound(const Device& device, std::int64_t items, const Function& function,
                 std::int64_t slots, T* bound) {
  device.raise(items, BoundOfItem<T, Function>{function, slots}, words(bound));
}

template <class Value>
struct EmitElement {
  template <class Emit>
  STREW_INLINE void operator()(std::int64_t i, const Emit& emit) const {
    emit(0, values[i]);
  }

  const Value* values;
};

}  // namespace detail

// Sets *bound to the largest finite magnitude among the values, rounded up to just under a power of
// two, which costs the sums no precision. It skips infinities and NaNs.
template <class Device, class Value, class T>
void find_bound(const Device& device, const Value* values, std::int64_t count, T* bound) {
  detail::require_array("the array of values", values, count);
  detail::require_array("the bound", bound, 1);
  device.for_each(1, detail::StoreValue<T>{bound, 0});
  detail::raise_bound(device, count, detail::EmitElement<Value>{values}, 1, bound);
}

// Empties the first `count` sums. Setting their bytes to zero does the same.
template <class Device, class T>
void clear_sums(const Device& device, ReproducibleView<T> sums, std::int64_t count) {
  detail::require_array("the array of accumulators", sums.data(), count);
  device.for_each(count, detail::StoreValue<ReproducibleAccumulator>{sums.data(), {}});
}

// Rounds each of the first `count` sums once, to any float type. A sum that has overflowed gives
// NaN, and the report, if there is one, names it.
template <class Device, class T, class Out>
void round_sums(const Device& device, ReproducibleView<T> sums, std::int64_t count, Out* out,
                ScatterReport* report = nullptr) {
  detail::require_array("the array of accumulators", sums.data(), count);
  detail::require_array("the output", out, count);
  if (report != nullptr) device.for_each(1, detail::StoreValue<ScatterReport>{report, {}});
  device.for_each(count, detail::RoundSum<T, Out>{sums, out, report});
}

}  // namespace strew
