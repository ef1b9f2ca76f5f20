// Sends an operation to the back end's instruction, to one that can stand in for it, or to the
// update loop. The types here are Strew's own scalars, and packs of them.
#pragma once

#include <cstdint>
#include <type_traits>

#include "strew/atomics/annotations.h"
#include "strew/atomics/native.h"
#include "strew/atomics/operations.h"
#include "strew/atomics/pack.h"
#include "strew/atomics/strict.h"
#include "strew/atomics/update_loop.h"

namespace strew::detail {

enum class Returns : std::uint8_t { nothing, before, after };

// The back end for a reduction of Strew's own: only one kind of update ever meets a cell, and the
// compiler's flags are Strew's.
template <class Backend>
struct Reducing : Backend {};

template <class Backend>
inline constexpr bool is_reducing = false;
template <class Backend>
inline constexpr bool is_reducing<Reducing<Backend>> = true;

// Returns the value before, or with Returns::nothing an unspecified one. It adds no fences.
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

// Floats order as signed integers against a positive operand, and in reverse as unsigned ones
// against a negative operand. So a NaN wins or loses by its sign, and is written with the winning.
// A NaN that another kind of update stores may be replaced and put back, so this is for Reducing.
template <class Backend, bool Largest, bool SkipsNan, class T>
STREW_INLINE T extreme_as_integers(op::Extreme<Largest, SkipsNan> op, T* address, T value) {
  using Signed = std::make_signed_t<Bits<T>>;
  constexpr Bits<T> kWinningNan = ~Bits<T>{0} >> (Largest ? 1 : 0);

  // Most operands lose, and a load costs far less than an atomic.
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
    value = op(before, value);  // A NaN came after the load, and its sign may be the wrong one.
  }
  const T seen = update_loop<Backend>(address, [=](T old) { return op(old, value); });
  return native ? before : seen;
}

// Whether some instruction does the work, at least for most operands.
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
    const auto negate = [](auto lane) { return negated(lane); };
    return dispatch<Backend, Result>(op::Add{}, address, lanewise(negate, value));
  } else if constexpr (kBitwise && sizeof(T) < 4 && has_fetch<Backend, Op, std::uint32_t>) {
    const Field<T> field(address);
    const std::uint32_t neutral = std::is_same_v<Op, op::And> ? ~0U : 0U;
    return field.in(Backend::fetch(op, field.word(), field.set(neutral, value)));
  } else if constexpr (kBitwise && is_pack<T> && sizeof(T) <= 8) {
    return bit_cast<T>(dispatch<Backend, Result>(op, words(address), to_bits(value)));
  } else if constexpr (is_pack<T> && (sizeof(T) > 8 || (sizeof(T) > Backend::kNarrowestUpdate &&
                                                        has_instruction<Backend, Op, T>))) {
    const auto each = [=](auto* half, auto part) {
      return dispatch<Backend, Result>(op, half, part);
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
  // An instruction that reads nothing cannot acquire.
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
  if constexpr (!has_fetch<Backend, Op, T>) {
    return emulate<Backend, Result>(op, address, value);
  } else if constexpr (has_is_exact<Backend, Op, T>) {
    return __builtin_expect(Backend::is_exact(op, address, value), 1)
               ? run_instruction<Backend, Result>(op, address, value)
               : emulate<Backend, Result>(op, address, value);
  } else {
    return run_instruction<Backend, Result>(op, address, value);
  }
}

// Gives the order of the model to the operations in its scope, where those are relaxed.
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

// A relaxed update that returns nothing, for kernels that need no conversions. No other kind of
// update may meet the cell at the same time.
template <MemoryScope Scope = MemoryScope::device, class Op, class T>
STREW_INLINE void apply_atomically(Op op, T* address, T value) {
  if constexpr (std::is_same_v<T, Pack<ElementOf<T>, 1>>) {
    apply_atomically<Scope>(op, address->at, value.at[0]);
  } else {
    using Backend = Reducing<BackendOf<Scope>>;
    // In a reduction most operands lose, and a load costs far less than an atomic.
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

// The same, but only where it is one instruction that reads nothing back. Returns whether it was.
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
