// Atomic loads, stores, exchanges and user-defined updates, and fences.
#pragma once

#include "strew/atomics/annotations.h"
#include "strew/atomics/dispatch.h"
#include "strew/atomics/memory_model.h"
#include "strew/atomics/representation.h"
#include "strew/atomics/standard.h"

namespace strew {
namespace detail {

// These functions handle a pack that is not one word as two halves, each atomic by itself.

template <class Backend, class T>
STREW_INLINE T load_any(T* address) {
  if constexpr (!is_one_word<T>) {
    return by_halves([](HalfOf<T>* place) { return load_any<Backend>(place); }, address);
  } else {
    return load_value<Backend>(address);
  }
}

template <class Backend, class T>
STREW_INLINE T store_any(T* address, T value) {
  if constexpr (!is_one_word<T>) {
    const auto each = [](HalfOf<T>* place, HalfOf<T> part) {
      return store_any<Backend>(place, part);
    };
    by_halves(each, address, value);
  } else if constexpr (sizeof(T) < Backend::kNarrowestLoad) {
    update_loop<Backend>(address, [=](T /*old*/) { return value; });
  } else {
    Backend::store(words(address), to_bits(value));
  }
  return value;
}

// Replaces each lane with function(that lane, the same lane of each operand).
template <class Backend, class Function, class T, class... Operands>
STREW_INLINE T update_any(Function& function, T* address, Operands... operands) {
  if constexpr (!is_one_word<T>) {
    const auto each = [&](HalfOf<T>* place, HalfOf<Operands>... parts) {
      return update_any<Backend>(function, place, parts...);
    };
    return by_halves(each, address, operands...);
  } else {
    return update_loop<Backend>(address,
                                [&](T old) { return lanewise(function, old, operands...); });
  }
}

template <class Backend, class T>
STREW_INLINE T compare_exchange_any(T* address, T expected, T desired) {
  if constexpr (is_pack<T> || sizeof(T) < Backend::kNarrowestUpdate) {
    using Lane = ElementOf<T>;
    const auto choose = [](Lane old, Lane wanted, Lane next) {
      return same_bits(old, wanted) ? next : old;
    };
    return update_any<Backend>(choose, address, expected, desired);
  } else {
    Bits<T> seen = to_bits(expected);
    Backend::compare_exchange(words(address), seen, to_bits(desired));
    return bit_cast<T>(seen);
  }
}

// Wraps the user's function, which takes the user's type, so that it takes Strew's own.
template <class Argument, class Function>
struct UserFunction {
  Function& function;

  STREW_INLINE ValueOf<Argument> operator()(ValueOf<Argument> old) const {
    return to_value<Argument>(function(detail::bit_cast<Argument>(old)));
  }
};

// Whether a function works on one lane of the vector V. Its result counts too, because a function
// of the whole vector may accept a lane by conversion.
template <class Function, class V, class = void>
inline constexpr bool takes_one_lane = false;
template <class Function, class V>
inline constexpr bool
    takes_one_lane<Function, V, std::enable_if_t<std::is_invocable_v<Function&, LaneOf<V>>>> =
        !std::is_same_v<std::decay_t<std::invoke_result_t<Function&, LaneOf<V>>>, V>;

template <class Backend, class Function, class T>
STREW_INLINE ValueOf<T> update_whole(Function& function, T* address) {
  using Whole = std::remove_cv_t<T>;
  static_assert(std::is_invocable_v<Function&, Whole>,
                "an update function takes the old value, or one lane of a vector");
  static_assert(is_one_word<ValueOf<T>>,
                "a value that is updated whole must have at most 8 bytes and be aligned to its "
                "size: update one lane or field of it instead");
  return update_loop<Backend>(for_writing(address), UserFunction<Whole, Function>{function});
}

template <class Backend, class Function, class V>
STREW_INLINE ValueOf<V> update_vector(Function& function, V* address) {
  if constexpr (takes_one_lane<Function, std::remove_cv_t<V>>) {
    const UserFunction<LaneOf<V>, Function> on_lane{function};
    return update_any<Backend>(on_lane, for_writing(address));
  } else {
    return update_whole<Backend>(function, address);
  }
}

}  // namespace detail

template <auto... Options, class T>
[[nodiscard]] STREW_INLINE std::remove_cv_t<T> atomic_load(T* address) {
  using Backend = detail::BackendOf<Options...>;
  static_assert(Backend::Model::kLoadOrder == Backend::Model::kOrder,
                "a load's order is relaxed, acquire or seq_cst");
  const detail::Fenced<Backend> fenced;
  return detail::bit_cast<std::remove_cv_t<T>>(
      detail::load_any<Backend>(detail::for_reading(address)));
}

template <auto... Options, class T, class Operand = std::remove_cv_t<T>>
STREW_INLINE void atomic_store(T* address, Operand value) {
  using Backend = detail::BackendOf<Options...>;
  static_assert(Backend::Model::kStoreOrder == Backend::Model::kOrder,
                "a store's order is relaxed, release or seq_cst");
  const auto converted = detail::to_value<T>(value);
  const detail::Fenced<Backend> fenced;
  detail::store_any<Backend>(detail::for_writing(address), converted);
}

// Stores `value`, and returns the previous value.
template <auto... Options, class T, class Operand = std::remove_cv_t<T>>
STREW_INLINE std::remove_cv_t<T> atomic_exchange(T* address, Operand value) {
  using Backend = detail::BackendOf<Options...>;
  const auto converted = detail::to_value<T>(value);
  const detail::Fenced<Backend> fenced;
  return detail::bit_cast<std::remove_cv_t<T>>(detail::dispatch<Backend, detail::Returns::before>(
      detail::op::Replace{}, detail::for_writing(address), converted));
}

// Stores `desired` if the value has the bits of `expected`, and returns the previous value. It
// never fails spuriously. A struct or a complex number is compared and stored whole, and a vendor's
// vector lane by lane.
template <auto... Options, class T, class Expected = std::remove_cv_t<T>,
          class Desired = std::remove_cv_t<T>>
STREW_INLINE std::remove_cv_t<T> atomic_compare_exchange(T* address, Expected expected,
                                                         Desired desired) {
  using Backend = detail::BackendOf<Options...>;
  const auto wanted = detail::to_value<T>(expected);
  const auto next = detail::to_value<T>(desired);
  const detail::Fenced<Backend> fenced;
  using Plain = std::remove_cv_t<T>;
  auto* const cell = detail::for_writing(address);
  if constexpr (detail::is_pack<detail::ValueOf<T>> && !detail::is_vendor_vector<Plain>) {
    static_assert(detail::is_one_word<detail::ValueOf<T>>,
                  "a struct is compared and exchanged whole, so it must have at most 8 bytes and "
                  "be aligned to its size: name one of its fields instead");
    return detail::bit_cast<Plain>(detail::compare_exchange_any<Backend>(
        detail::words(cell), detail::to_bits(wanted), detail::to_bits(next)));
  } else {
    return detail::bit_cast<Plain>(detail::compare_exchange_any<Backend>(cell, wanted, next));
  }
}

// Replaces the value with function(value), and returns the previous value. For a vector, the
// function may take one lane instead. It may be called many times.
template <auto... Options, class T, class Function>
STREW_INLINE std::remove_cv_t<T> atomic_fetch_update(T* address, Function function) {
  using Backend = detail::BackendOf<Options...>;
  using Plain = std::remove_cv_t<T>;
  const detail::Fenced<Backend> fenced;
  if constexpr (detail::is_vector<Plain>) {
    return detail::bit_cast<Plain>(detail::update_vector<Backend>(function, address));
  } else {
    return detail::bit_cast<Plain>(detail::update_whole<Backend>(function, address));
  }
}

// Unlike the other operations, a fence defaults to seq_cst, because a relaxed fence does nothing.
template <auto... Options>
STREW_INLINE void atomic_fence() {
  detail::BackendOf<Options...>::template fence<
      detail::kOption<MemoryOrder::seq_cst, Options...>>();
}

}  // namespace strew
