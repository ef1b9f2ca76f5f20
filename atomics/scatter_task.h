// One pass of a user's function over its items, as CpuThreads and GpuStream run it.
#pragma once

#include <cstdint>
#include <type_traits>

#include "strew/atomics/annotations.h"
#include "strew/atomics/dispatch.h"
#include "strew/atomics/operations.h"

namespace strew::detail {

template <class Slot>
STREW_INLINE bool is_in_range(Slot slot, std::int64_t slots) {
  static_assert(std::is_integral_v<Slot>, "call emit(slot, value) with an integer slot");
  return static_cast<std::uint64_t>(slot) < static_cast<std::uint64_t>(slots);
}

template <class Function, class Reducer>
struct ScatterTask {
  // This is the `emit` that the user's function receives.
  template <class Cache>
  struct Emitter {
    template <class Slot, class Value>
    STREW_INLINE void operator()(Slot slot, Value value) const {
      if (is_in_range(slot, task.slots)) {
        cache.add(static_cast<std::int64_t>(slot), task.reducer.lift(value));
      } else {
        apply_atomically(op::Min{}, task.item_with_bad_slot, item);
      }
    }

    const ScatterTask& task;
    Cache& cache;
    std::int64_t item;
  };

  template <class Cache>
  STREW_INLINE void run(std::int64_t item, Cache& cache) const {
    const Emitter<Cache> emit{*this, cache, item};
    function(item, emit);
  }

  std::int64_t items;
  Function function;
  Reducer reducer;
  typename Reducer::Partial* out;
  std::int64_t slots;
  std::int64_t* item_with_bad_slot;
};

}  // namespace strew::detail
