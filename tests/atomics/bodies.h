// What a thread does with a Step, through the public names alone. Every back end compiles these.
#pragma once

#include "strew/atomics/atomics.h"
#include "strew/tests/atomics/step.h"

namespace strew::test {

// Lanes of `Bytes` each, to and from the low bytes of words.
template <class T, std::size_t Bytes = sizeof(T)>
STREW_INLINE T from_words(const std::uint64_t* words, std::size_t stride = 1) {
  T value{};
  for (std::size_t i = 0; i < sizeof(T) / Bytes; ++i) {
    __builtin_memcpy(reinterpret_cast<char*>(&value) + i * Bytes, words + i * stride, Bytes);
  }
  return value;
}

template <std::size_t Bytes, class T>
STREW_INLINE void to_words(const T& value, std::uint64_t* words) {
  for (std::size_t i = 0; i < sizeof(T) / Bytes; ++i) {
    words[i] = 0;
    __builtin_memcpy(words + i, reinterpret_cast<const char*>(&value) + i * Bytes, Bytes);
  }
}

// A user's structs. Their arithmetic is lane by lane, and their compare-exchange whole.
template <class T>
struct alignas(2 * sizeof(T)) Two {
  T x, y;
};
template <class T>
struct alignas(4 * sizeof(T)) Four {
  T x, y, z, w;
};

// Names are not values, so only a macro can take an operation's three.
#define STREW_THREE_FORMS(which, name, ...)                                                 \
  if (step.op == Op::which) {                                                               \
    if (step.form == Form::fetch_op) return atomic_fetch_##name<Options...>(__VA_ARGS__);   \
    if (step.form == Form::op_fetch) return atomic_##name##_fetch<Options...>(__VA_ARGS__); \
    atomic_##name<Options...>(__VA_ARGS__);                                                 \
  }

// Any operation on a T, which has one or more lanes of type Lane.
template <class T, class Lane = T, auto... Options>
struct Operate {
  static constexpr int kLanes = sizeof(T) / sizeof(Lane);  // NOLINT(bugprone-sizeof-expression)
  static constexpr bool kIsStruct = std::is_same_v<T, Two<Lane>> || std::is_same_v<T, Four<Lane>>;
  static constexpr bool kCompares = !kIsStruct || sizeof(T) <= 8;

  STREW_INLINE void operator()(void* cells, Step& step) const {
    const T value = from_words<T, sizeof(Lane)>(step.operand);
    to_words<sizeof(Lane)>(call(static_cast<T*>(cells), step, value), step.result);
  }

 private:
  static constexpr bool kNumber = !std::is_same_v<Lane, bool>;

  STREW_INLINE static T call(T* cells, const Step& step, const T& value) {
    T* const cell = cells + step.cell;
    if constexpr (kNumber) {
      if (step.form == Form::through_view)
        return atomic_view<Options...>(cells)[step.cell] += value;
      if (step.form == Form::warp) {
        if constexpr (kLanes == 1) warp_atomic_add(cell, value);
        return value;
      }
      STREW_THREE_FORMS(add, add, cell, value)
      STREW_THREE_FORMS(sub, sub, cell, value)
      STREW_THREE_FORMS(mul, mul, cell, value)
      STREW_THREE_FORMS(div, div, cell, value)
      STREW_THREE_FORMS(inc, inc, cell)
      STREW_THREE_FORMS(dec, dec, cell)
    }
    if constexpr (kNumber && std::is_integral_v<Lane>) {
      STREW_THREE_FORMS(mod, mod, cell, value)
      STREW_THREE_FORMS(lshift, lshift, cell, value)
      STREW_THREE_FORMS(rshift, rshift, cell, value)
    }
    if constexpr (std::is_integral_v<Lane>) {
      STREW_THREE_FORMS(bit_and, and, cell, value)
      STREW_THREE_FORMS(bit_or, or, cell, value)
      STREW_THREE_FORMS(bit_xor, xor, cell, value)
    }
    STREW_THREE_FORMS(min, min, cell, value)
    STREW_THREE_FORMS(max, max, cell, value)
    STREW_THREE_FORMS(fmin, fmin, cell, value)
    STREW_THREE_FORMS(fmax, fmax, cell, value)
    return access(cell, step, value);
  }

  STREW_INLINE static T access(T* cell, const Step& step, const T& value) {
    // Through a reference, which takes from any order the part that a load or a store can have.
    if (step.op == Op::load) return atomic_ref<T, Options...>(*cell).load();
    if (step.op == Op::store) atomic_ref<T, Options...>(*cell).store(value);
    if (step.op == Op::exchange) return atomic_exchange<Options...>(cell, value);
    if constexpr (kCompares) {
      if (step.op == Op::compare_exchange) {
        const T expected = from_words<T, sizeof(Lane)>(&step.expected, 0);
        return atomic_compare_exchange<Options...>(cell, expected, value);
      }
    }
    if (step.op != Op::update) return value;
    const std::uint64_t expected = step.expected;
    const Lane next = from_words<Lane>(step.operand);
    return atomic_fetch_update<Options...>(cell, [=](Lane old) {
      std::uint64_t bits = 0;
      to_words<sizeof(Lane)>(old, &bits);
      return bits == expected ? next : old;
    });
  }
};
#undef STREW_THREE_FORMS

// The operand is an f32, an f64 and a T. The result is those floats as T, then saturated; or, for
// Op::load, the T as those floats.
template <class T>
struct Convert {
  STREW_INLINE void operator()(void* /*cells*/, Step& step) const {
    const auto f32 = from_words<float>(step.operand);
    const auto f64 = from_words<double>(step.operand + 1);
    const auto narrow = from_words<T>(step.operand + 2);
    if (step.op == Op::load) {
      to_words<4>(static_cast<float>(narrow), step.result);
      to_words<8>(static_cast<double>(narrow), step.result + 1);
    } else {
      step.result[0] = T(f32).bits();
      step.result[1] = T(f64).bits();
      step.result[2] = T::saturated(f32).bits();
      step.result[3] = T::saturated(f64).bits();
    }
  }
};

// The memory of one group of threads in a Scenario. operand[0] is a thread's number in the group.
struct Group {
  static constexpr int kMembers = 4;
  std::uint32_t arrived;
  std::uint32_t slots[kMembers];
  float sum;
};

template <MemoryScope Scope>
struct Scenario {
  STREW_INLINE void operator()(void* cells, Step& step) const {
    Group& group = static_cast<Group*>(cells)[step.cell];
    if (step.op == Op::inc) step.result[0] = last_one_sums(group, step);
    if (step.op == Op::store) step.result[0] = store_then_load(group, step);
    if (step.op == Op::add) {
      const auto factor = from_words<float>(step.operand);
      to_words<4>(atomic_add_fetch<Scope>(&group.sum, factor * factor), step.result);
    }
  }

 private:
  // Each member writes plain memory and then counts itself in, and the last reads it all. The order
  // comes from the increment itself, or in the plain form from fences.
  STREW_INLINE static std::uint32_t last_one_sums(Group& group, const Step& step) {
    group.slots[step.operand[0]] = static_cast<std::uint32_t>(step.operand[1]);
    std::uint32_t arrived = 0;
    if (step.form == Form::plain) {
      atomic_fence<MemoryOrder::release, Scope>();
      arrived = atomic_inc_fetch<Scope>(&group.arrived);
      atomic_fence<MemoryOrder::acquire, Scope>();
    } else {
      arrived = atomic_inc_fetch<MemoryOrder::acq_rel, Scope>(&group.arrived);
    }
    std::uint32_t sum = 0;
    for (int i = 0; arrived == Group::kMembers && i < Group::kMembers; ++i) sum += group.slots[i];
    return sum;
  }

  STREW_INLINE static std::uint32_t store_then_load(Group& group, const Step& step) {
    const std::uint64_t member = step.operand[0];
    if (step.form == Form::plain) {
      atomic_store<Scope>(&group.slots[member], 1);
      atomic_fence<MemoryOrder::seq_cst, Scope>();
      return atomic_load<Scope>(&group.slots[1 - member]);
    }
    atomic_store<MemoryOrder::seq_cst, Scope>(&group.slots[member], 1);
    return atomic_load<Scope, MemoryOrder::seq_cst>(&group.slots[1 - member]);
  }
};

}  // namespace strew::test
