// A scatter reduction of the updates that a user's function emits, which are never stored.
//
//   struct Splat {
//     template <class Emit>
//     STREW_HOST_DEVICE void operator()(std::int64_t item, Emit& emit) const {
//       emit(slot, value);   // any number of times
//     }
//   };
//   strew::transform_scatter(device, items, Splat{}, out, slots, strew::SumReduction{}, report);
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <type_traits>

#include "strew/atomics/cpu_threads.h"
#include "strew/atomics/gpu_stream.h"
#include "strew/atomics/reducers.h"
#include "strew/atomics/reproducible_passes.h"
#include "strew/atomics/reproducible_view.h"
#include "strew/atomics/scatter_report.h"
#include "strew/atomics/scatter_task.h"
#include "strew/atomics/slot_caches.h"

namespace strew {
namespace detail {

template <class Op>
struct BuiltinReduction {};

}  // namespace detail

// These compute as atomic_add, atomic_min and atomic_max do.
using SumReduction = detail::BuiltinReduction<detail::op::Add>;
using MinReduction = detail::BuiltinReduction<detail::op::Min>;
using MaxReduction = detail::BuiltinReduction<detail::op::Max>;

// combine(a, b) must be associative and commutative, and combine(identity, a) must be a.
template <class T, class Combine>
struct CustomReduction {
  T identity;
  Combine combine;
};
template <class T, class Combine>
CustomReduction(T, Combine) -> CustomReduction<T, Combine>;

// A sum that has the same bits in any order and on any device. The function is called twice for
// each item, first to find the bound, and must emit the same updates both times.
struct ReproducibleSum {
  ReproducibleAccumulator* scratch;  // It has one element for each slot, and need not be cleared.
};

namespace detail {

template <class Device, class Function, class Reducer>
void fill_and_scatter(const Device& device, std::int64_t items, const Function& function,
                      typename Reducer::Partial* out, std::int64_t slots, const Reducer& reducer,
                      ScatterReport* report) {
  device.for_each(slots, StoreValue<typename Reducer::Partial>{out, reducer.identity()});
  device.scatter(ScatterTask<Function, Reducer>{items, function, reducer, out, slots,
                                                &report->item_with_bad_slot});
}

template <class Device, class Function, class T, class Op>
void reduce_emitted(const Device& device, std::int64_t items, const Function& function, T* out,
                    std::int64_t slots, BuiltinReduction<Op> /*reduction*/, ScatterReport* report) {
  fill_and_scatter(device, items, function, out, slots, BuiltinReducer<Op, T>{}, report);
}

template <class Device, class Function, class T, class Identity, class Combine>
void reduce_emitted(const Device& device, std::int64_t items, const Function& function, T* out,
                    std::int64_t slots, const CustomReduction<Identity, Combine>& reduction,
                    ScatterReport* report) {
  const CustomReducer<T, Combine> reducer{static_cast<T>(reduction.identity), reduction.combine};
  fill_and_scatter(device, items, function, out, slots, reducer, report);
}

template <class Device, class Function, class Out>
void reduce_emitted(const Device& device, std::int64_t items, const Function& function, Out* out,
                    std::int64_t slots, ReproducibleSum reduction, ScatterReport* report) {
  using T = std::conditional_t<std::is_same_v<Out, double>, double, float>;
  T* bound = nullptr;
  if constexpr (std::is_same_v<T, double>) {
    bound = &report->double_bound;
  } else {
    bound = &report->float_bound;
  }
  raise_bound(device, items, function, slots, bound);
  const FixedPointReducer<T> reducer{{}, bound};
  fill_and_scatter(device, items, function, reduction.scratch, slots, reducer, report);
  device.for_each(slots, RoundSum<T, Out>{{reduction.scratch, bound}, out, report});
}

}  // namespace detail

// Calls function(item, emit) for each item in [0, items), and sets each out[slot] to the reduction
// of the values emitted for that slot, or to the identity if there are none. An update whose slot
// is outside [0, slots) is dropped and reported.
//
// `device` is a CpuThreads or a GpuStream, and every pointer is to its memory. A bad argument
// throws std::invalid_argument before anything is written.
template <class Device, class Function, class T, class Reduction>
void transform_scatter(const Device& device, std::int64_t items, const Function& function, T* out,
                       std::int64_t slots, const Reduction& reduction, ScatterReport* report) {
  if (items < 0) {
    throw std::invalid_argument("the number of items cannot be negative, " + std::to_string(items));
  }
  if (slots > detail::LineMap::kMaxSlots) {
    throw std::invalid_argument("the output has over 2^40 slots; reduce into it in parts");
  }
  detail::require_array("the output", out, slots);
  detail::require_array("the report", report, 1);
  if constexpr (std::is_same_v<Reduction, ReproducibleSum>) {
    detail::require_array("the scratch of a ReproducibleSum", reduction.scratch, slots);
  }
  device.for_each(1, detail::StoreValue<ScatterReport>{report, {}});
  detail::reduce_emitted(device, items, function, out, slots, reduction, report);
}

}  // namespace strew
