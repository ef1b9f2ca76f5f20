// A reference to plain memory through which every access is atomic.
#pragma once

#include "strew/atomics/access.h"
#include "strew/atomics/annotations.h"
#include "strew/atomics/arithmetic.h"
#include "strew/atomics/ref_operators.h"
#include "strew/atomics/standard.h"

namespace strew {

// `op=` and prefix ++ return the new value, and postfix ++ returns the previous one. Any other
// operator loads the value and applies T's own operator. A load uses only the acquire half of the
// memory order, and a store only the release half.
template <class T, auto... Options>
class atomic_ref : detail::ref_operators::Enabled<!std::is_arithmetic_v<T>> {
  using Model = detail::ModelOf<Options...>;

 public:
  using value_type = std::remove_cv_t<T>;
  static_assert(sizeof(detail::ValueOf<T>) == sizeof(T));

  STREW_INLINE explicit atomic_ref(T& object) : address_(&object) {}
  explicit atomic_ref(const value_type&&) = delete;
  atomic_ref(const atomic_ref&) = default;

  [[nodiscard]] STREW_INLINE T* address() const { return address_; }

  [[nodiscard]] STREW_INLINE value_type load() const {
    return atomic_load<Model::kLoadOrder, Model::kScope>(address_);
  }
  STREW_INLINE operator value_type() const { return load(); }

  // These forward the conversions of a class type such as __half, and are implicit where the type's
  // own are. A built-in type needs only the conversion above.
  template <class To, detail::If<std::is_class_v<T> && std::is_same_v<To, float> &&
                                 std::is_convertible_v<value_type, To>> = 0>
  STREW_INLINE operator To() const {
    return load();
  }
  template <class To, std::enable_if_t<std::is_class_v<T> && std::is_arithmetic_v<To> &&
                                           std::is_constructible_v<To, value_type> &&
                                           !(std::is_same_v<To, float> &&
                                             std::is_convertible_v<value_type, To>),
                                       bool> = true>
  STREW_INLINE explicit operator To() const {
    return static_cast<To>(load());
  }

  template <class Operand = value_type>
  STREW_INLINE void store(Operand value) const {
    atomic_store<Model::kStoreOrder, Model::kScope>(address_, value);
  }

  // NOLINTBEGIN(misc-unconventional-assign-operator, bugprone-unhandled-self-assignment): as on a
  // plain reference, assignment writes the object, and does not rebind.
  template <class Operand = value_type>
  STREW_INLINE value_type operator=(Operand value) const {
    const auto converted = detail::bit_cast<value_type>(detail::to_value<T>(value));
    store(converted);
    return converted;
  }
  STREW_INLINE value_type operator=(const atomic_ref& other) const { return *this = other.load(); }
  // NOLINTEND(misc-unconventional-assign-operator, bugprone-unhandled-self-assignment)

  // NOLINTBEGIN(modernize-use-nodiscard): an update is often wanted for its effect alone.
  template <class Operand = value_type>
  STREW_INLINE value_type exchange(Operand value) const {
    return atomic_exchange<Options...>(address_, value);
  }
  template <class Expected = value_type, class Desired = value_type>
  STREW_INLINE value_type compare_exchange(Expected expected, Desired desired) const {
    return atomic_compare_exchange<Options...>(address_, expected, desired);
  }
  template <class Function>
  STREW_INLINE value_type fetch_update(Function function) const {
    return atomic_fetch_update<Options...>(address_, function);
  }

  template <class Operand = value_type>
  STREW_INLINE value_type fetch_add(Operand value) const {
    return atomic_fetch_add<Options...>(address_, value);
  }
  template <class Operand = value_type>
  STREW_INLINE value_type fetch_sub(Operand value) const {
    return atomic_fetch_sub<Options...>(address_, value);
  }
  template <class Operand = value_type>
  STREW_INLINE value_type fetch_mul(Operand value) const {
    return atomic_fetch_mul<Options...>(address_, value);
  }
  template <class Operand = value_type>
  STREW_INLINE value_type fetch_div(Operand value) const {
    return atomic_fetch_div<Options...>(address_, value);
  }
  template <class Operand = value_type>
  STREW_INLINE value_type fetch_mod(Operand value) const {
    return atomic_fetch_mod<Options...>(address_, value);
  }
  template <class Operand = value_type>
  STREW_INLINE value_type fetch_and(Operand value) const {
    return atomic_fetch_and<Options...>(address_, value);
  }
  template <class Operand = value_type>
  STREW_INLINE value_type fetch_or(Operand value) const {
    return atomic_fetch_or<Options...>(address_, value);
  }
  template <class Operand = value_type>
  STREW_INLINE value_type fetch_xor(Operand value) const {
    return atomic_fetch_xor<Options...>(address_, value);
  }
  template <class Operand = value_type>
  STREW_INLINE value_type fetch_lshift(Operand value) const {
    return atomic_fetch_lshift<Options...>(address_, value);
  }
  template <class Operand = value_type>
  STREW_INLINE value_type fetch_rshift(Operand value) const {
    return atomic_fetch_rshift<Options...>(address_, value);
  }
  template <class Operand = value_type>
  STREW_INLINE value_type fetch_min(Operand value) const {
    return atomic_fetch_min<Options...>(address_, value);
  }
  template <class Operand = value_type>
  STREW_INLINE value_type fetch_max(Operand value) const {
    return atomic_fetch_max<Options...>(address_, value);
  }
  template <class Operand = value_type>
  STREW_INLINE value_type fetch_fmin(Operand value) const {
    return atomic_fetch_fmin<Options...>(address_, value);
  }
  template <class Operand = value_type>
  STREW_INLINE value_type fetch_fmax(Operand value) const {
    return atomic_fetch_fmax<Options...>(address_, value);
  }
  // NOLINTEND(modernize-use-nodiscard)

  template <class Operand = value_type>
  STREW_INLINE value_type operator+=(Operand value) const {
    return atomic_add_fetch<Options...>(address_, value);
  }
  template <class Operand = value_type>
  STREW_INLINE value_type operator-=(Operand value) const {
    return atomic_sub_fetch<Options...>(address_, value);
  }
  template <class Operand = value_type>
  STREW_INLINE value_type operator*=(Operand value) const {
    return atomic_mul_fetch<Options...>(address_, value);
  }
  template <class Operand = value_type>
  STREW_INLINE value_type operator/=(Operand value) const {
    return atomic_div_fetch<Options...>(address_, value);
  }
  template <class Operand = value_type>
  STREW_INLINE value_type operator%=(Operand value) const {
    return atomic_mod_fetch<Options...>(address_, value);
  }
  template <class Operand = value_type>
  STREW_INLINE value_type operator&=(Operand value) const {
    return atomic_and_fetch<Options...>(address_, value);
  }
  template <class Operand = value_type>
  STREW_INLINE value_type operator|=(Operand value) const {
    return atomic_or_fetch<Options...>(address_, value);
  }
  template <class Operand = value_type>
  STREW_INLINE value_type operator^=(Operand value) const {
    return atomic_xor_fetch<Options...>(address_, value);
  }
  template <class Operand = value_type>
  STREW_INLINE value_type operator<<=(Operand value) const {
    return atomic_lshift_fetch<Options...>(address_, value);
  }
  template <class Operand = value_type>
  STREW_INLINE value_type operator>>=(Operand value) const {
    return atomic_rshift_fetch<Options...>(address_, value);
  }

  STREW_INLINE value_type operator++() const { return atomic_inc_fetch<Options...>(address_); }
  STREW_INLINE value_type operator--() const { return atomic_dec_fetch<Options...>(address_); }
  STREW_INLINE value_type operator++(int) const { return atomic_fetch_inc<Options...>(address_); }
  STREW_INLINE value_type operator--(int) const { return atomic_fetch_dec<Options...>(address_); }

 private:
  T* address_;
};

}  // namespace strew
