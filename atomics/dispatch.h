// Implements an operation with the back end's own instruction, with another instruction that can do
// the same work, or with a compare-exchange loop. The types here are Strew's own scalars, and packs
// of them.
#pragma once

#include "strew/atomics/annotations.h"
#include "strew/atomics/native.h"
#include "strew/atomics/operations.h"
#include "strew/atomics/pack.h"
#include "strew/atomics/standard.h"
#include "strew/atomics/strict.h"
#include "strew/atomics/update_loop.h"

namespace strew::detail {

enum class Returns : std::uint8_t { nothing, before, after };

// Marks a back end as used by one of Strew's own reductions. That allows faster code, because all
// the updates to an address are the same operation, and Strew chooses the compiler's flags.
template <class Backend>
struct Reducing : Backend {};

template <class Backend>
inline constexpr bool is_reducing = false;
template <class Backend>
inline constexpr bool is_reducing<Reducing<Backend>> = true;

// Returns the previous value, which is unspecified with Returns::nothing. It adds no fences.
template <class Backend, Returns Result, class Op, class T>
STREW_INLINE T dispatch(Op op, T* address, T value);

// Calls body(half of the pack, the same half of each operand) twice, and joins what it returns.
template <class Body, class T, class... Operands>
STREW_INLINE T by_halves(Body body, T* address, Operands... operands) {
  using Halves = Pack<HalfOf<T>, 2>;
  auto* const halves = reinterpret_cast<HalfOf<T>*>(address);
  return bit_cast<T>(Halves{{body(halves, bit_cast<Halves>(operands).at[0]...),
                             body(halves + 1, bit_cast<Halves>(operands).at[1]...)}});
}

// Implements a float min or max with integer instructions. If the operand is positive, the bits
// compare as signed integers. If it is negative, they compare in reverse as unsigned integers. A
// NaN then wins or loses by its sign, so it is written with the sign that wins. A NaN that another
// operation stores could be replaced for a moment, so only Reducing may use this.
template <class Backend, bool Largest, bool SkipsNan, class T>
STREW_INLINE T extreme_as_integers(op::Extreme<Largest, SkipsNan> op, T* address, T value) {
  using Signed = std::make_signed_t<Bits<T>>;
  constexpr Bits<T> kWinningNan = ~Bits<T>{0} >> (Largest ? 1 : 0);

  // Most operands leave the value as it is, and a load costs far less than an atomic.
  T before = load_value<Backend>(address);
  if (may_skip_write<Backend> && !op.replaces(before, value)) return before;

  const bool native = !is_nan(before) && !(SkipsNan && is_nan(value));
  if (native) {
    const Bits<T> bits = is_nan(value) ? kWinningNan : to_bits(value);
    before = bit_cast<Signed>(bits) >= 0
                 ? bit_cast<T>(Backend::fetch(op, reinterpret_cast<Signed*>(address),
                                              bit_cast<Signed>(bits)))
                 : bit_cast<T>(Backend::fetch(op::Extreme<!Largest>{}, words(address), bits));
    if (!is_nan(before)) return before;
    // Another thread has stored a NaN since the load, and its sign may be the one that loses.
    value = op(before, value);
  }
  const T seen = update_loop<Backend>(address, [=](T old) { return op(old, value); });
  return native ? before : seen;
}

// Whether the operation needs no compare-exchange loop, at least for most operands.
template <class Backend, class Op, class T>
inline constexpr bool has_instruction =
    has_fetch<Backend, Op, T> || (is_reducing<Backend> && op::is_extreme<Op> &&
                                  std::is_floating_point_v<T> && has_fetch<Backend, Op, Bits<T>>);
template <class Backend, class Op, class T, int N>
inline constexpr bool has_instruction<Backend, Op, Pack<T, N>> =
    has_fetch<Backend, Op, Pack<T, N>> || has_instruction<Backend, Op, HalfOf<Pack<T, N>>>;

template <class Backend, Returns Result, class Op, class T>
STREW_INLINE T emulate(Op op, T* address, T value) {
  constexpr bool kBitwise = std::is_base_of_v<op::OnBits, Op>;
  if constexpr (std::is_same_v<Op, op::Sub> && has_instruction<Backend, op::Add, T>) {
    const auto negate = [](ElementOf<T> lane) { return negated(lane); };
    return dispatch<Backend, Result>(op::Add{}, address, lanewise(negate, value));
  } else if constexpr (kBitwise && sizeof(T) < 4 && has_fetch<Backend, Op, std::uint32_t>) {
    const Field<T> field(address);
    const std::uint32_t neutral = std::is_same_v<Op, op::And> ? ~0U : 0U;
    return field.in(Backend::fetch(op, field.word(), field.set(neutral, value)));
  } else if constexpr (kBitwise && is_pack<T> && sizeof(T) <= 8) {
    return bit_cast<T>(dispatch<Backend, Result>(op, words(address), to_bits(value)));
  } else if constexpr (is_pack<T> && (!is_one_word<T> || (sizeof(T) > Backend::kNarrowestUpdate &&
                                                          has_instruction<Backend, Op, T>))) {
    const auto each = [=](HalfOf<T>* place, HalfOf<T> part) {
      return dispatch<Backend, Result>(op, place, part);
    };
    return by_halves(each, address, value);
  } else if constexpr (op::is_extreme<Op> && std::is_floating_point_v<T> &&
                       has_instruction<Backend, Op, T>) {
    return extreme_as_integers<Backend>(op, address, value);
  } else {
    using Function = std::conditional_t<is_reducing<Backend>, Op, Strict<Op>>;
    return update_loop<Backend>(address, [=](T old) { return lanewise(Function{}, old, value); });
  }
}

template <class Backend, Returns Result, class Op, class T>
STREW_INLINE T run_instruction(Op op, T* address, T value) {
  // Acquiring needs a read, which the instructions that return nothing do not make.
  if constexpr (Result == Returns::nothing && !Backend::Model::kAcquires &&
                has_apply<Backend, Op, T>) {
    Backend::apply(op, address, value);
    return value;
  } else {
    return Backend::fetch(op, address, value);
  }
}

template <class Backend, Returns Result, class Op, class T>
STREW_INLINE T dispatch(Op op, T* address, T value) {
  if constexpr (!has_fetch<Backend, Op, T> || is_unaligned_pair<T>) {
    return emulate<Backend, Result>(op, address, value);
  } else if constexpr (has_is_exact<Backend, Op, T>) {
    return __builtin_expect(Backend::is_exact(op, address, value), 1)
               ? run_instruction<Backend, Result>(op, address, value)
               : emulate<Backend, Result>(op, address, value);
  } else {
    return run_instruction<Backend, Result>(op, address, value);
  }
}

// On a back end whose operations are all relaxed, this puts fences around a scope to give them the
// model's memory order.
template <class Backend>
class Fenced {
  using Model = typename Backend::Model;

 public:
  STREW_INLINE Fenced() {
    if constexpr (Backend::kNeedsFences) Backend::template fence<Model::kStoreOrder>();
  }
  STREW_INLINE ~Fenced() {
    if constexpr (Backend::kNeedsFences && Model::kAcquires) {
      Backend::template fence<MemoryOrder::acquire>();
    }
  }
  Fenced(const Fenced&) = delete;
  Fenced& operator=(const Fenced&) = delete;
};

// Makes a relaxed update that returns nothing and converts no types, for Strew's own kernels. All
// concurrent updates to the address must be the same operation.
template <MemoryScope Scope = MemoryScope::device, class Op, class T>
STREW_INLINE void apply_atomically(Op op, T* address, T value) {
  if constexpr (std::is_same_v<T, Pack<ElementOf<T>, 1>>) {
    apply_atomically<Scope>(op, address->at, value.at[0]);
  } else {
    using Backend = Reducing<BackendOf<Scope>>;
    // Most operands of a min or max change nothing, and a load costs far less than an atomic.
    if constexpr (op::is_extreme<Op> && std::is_integral_v<T>) {
      if (!op.replaces(load_value<Backend>(address), value)) return;
    }
    if constexpr (op::is_extreme<Op> && is_pack<T>) {
      auto* const lanes = reinterpret_cast<ElementOf<T>*>(address);
      T held;
      for (int i = 0; i < LanesOf<T>::kCount; ++i) held.at[i] = load_value<Backend>(lanes + i);
      for (int i = 0; i < LanesOf<T>::kCount; ++i) {
        if (op.replaces(held.at[i], value.at[i]))
          dispatch<Backend, Returns::nothing>(op, lanes + i, value.at[i]);
      }
    } else {
      dispatch<Backend, Returns::nothing>(op, address, value);
    }
  }
}

// Like apply_atomically, but updates only if one instruction that returns nothing can do it.
// Returns whether it made the update.
template <MemoryScope Scope = MemoryScope::device, class Op, class T>
STREW_INLINE bool apply_if_native(Op op, T* address, T value) {
  using Backend = BackendOf<Scope>;
  if constexpr (has_apply<Backend, Op, T> && has_is_exact<Backend, Op, T>) {
    const bool is_native = Backend::is_exact(op, address, value);
    if (is_native) Backend::apply(op, address, value);
    return is_native;
  } else {
    return false;
  }
}

}  // namespace strew::detail
