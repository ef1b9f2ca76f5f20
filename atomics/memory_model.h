// The optional template arguments of every atomic operation: an order, a scope, or both.
#pragma once

#include "strew/atomics/standard.h"

namespace strew {

// As in std::memory_order. The default is relaxed.
enum class MemoryOrder : std::uint8_t { relaxed, acquire, release, acq_rel, seq_cst };

// The threads against which an operation is atomic and ordered. The default is device. Host code
// is always system-wide.
enum class MemoryScope : std::uint8_t { block, device, system };

namespace detail {

template <MemoryOrder Order, MemoryScope Scope>
struct MemoryModel {
  static constexpr MemoryOrder kOrder = Order;
  static constexpr MemoryScope kScope = Scope;
  static constexpr bool kAcquires = Order != MemoryOrder::relaxed && Order != MemoryOrder::release;
  static constexpr bool kReleases = Order != MemoryOrder::relaxed && Order != MemoryOrder::acquire;

  // The memory orders that a plain load and a plain store use under this model.
  static constexpr MemoryOrder kLoadOrder = Order == MemoryOrder::seq_cst ? Order
                                            : kAcquires                   ? MemoryOrder::acquire
                                                                          : MemoryOrder::relaxed;
  static constexpr MemoryOrder kStoreOrder = Order == MemoryOrder::seq_cst ? Order
                                             : kReleases                   ? MemoryOrder::release
                                                                           : MemoryOrder::relaxed;
};

// NOLINTBEGIN(modernize-avoid-c-style-cast): the check mistakes an enumerator argument for a cast.

// Picks the option that has the same type as Default, or Default if there is none.
template <auto Default, auto... Options>
inline constexpr auto kOption = Default;
template <auto Default, auto First, auto... Rest>
inline constexpr auto kOption<Default, First, Rest...> =
    std::is_same_v<decltype(First), decltype(Default)> ? static_cast<decltype(Default)>(First)
                                                       : kOption<Default, Rest...>;

// NOLINTEND(modernize-avoid-c-style-cast)

template <auto... Options>
struct ParsedOptions {
  static constexpr int kOrders = (std::is_same_v<decltype(Options), MemoryOrder> + ... + 0);
  static constexpr int kScopes = (std::is_same_v<decltype(Options), MemoryScope> + ... + 0);
  static_assert(
      kOrders <= 1 && kScopes <= 1 && kOrders + kScopes == sizeof...(Options),
      "an atomic's options are at most one strew::MemoryOrder and one strew::MemoryScope");
  using Model = MemoryModel<kOption<MemoryOrder::relaxed, Options...>,
                            kOption<MemoryScope::device, Options...>>;
};

template <auto... Options>
using ModelOf = typename ParsedOptions<Options...>::Model;

}  // namespace detail
}  // namespace strew
