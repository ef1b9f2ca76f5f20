// What a thread does with a Step, through the public names alone. Every back end compiles these.
#pragma once

#include "strew/atomics/arg_extreme.h"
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

// A user's structs that have no arithmetic. The suites see each as one unsigned integer.
struct alignas(8) Sample {
  float weight;
  std::uint16_t owner;
  std::uint8_t flags[2];
};
struct alignas(2) Token {
  std::uint8_t kind;
  std::int8_t level;
};

// A complex number for every device. PyTorch's is aligned to its size, and std's only to a part's.
template <class T, std::size_t Alignment = 2 * sizeof(T)>
struct alignas(Alignment) Complex {
  T parts[2];
  [[nodiscard]] STREW_INLINE T real() const { return parts[0]; }
  [[nodiscard]] STREW_INLINE T imag() const { return parts[1]; }
};

template <class T, class = void>
inline constexpr bool kHasImag = false;
template <class T>
inline constexpr bool kHasImag<T, decltype(void(std::declval<T>().imag()))> = true;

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
  static constexpr bool kIsComplex = kHasImag<T>;
  static constexpr bool kIsOpaque = std::is_same_v<T, Sample> || std::is_same_v<T, Token>;
  static constexpr bool kIsStruct =
      kIsComplex || std::is_same_v<T, Two<Lane>> || std::is_same_v<T, Four<Lane>>;
  static constexpr bool kCompares = !kIsStruct || (sizeof(T) <= 8 && alignof(T) == sizeof(T));

  STREW_INLINE static bool has(Op op, Form /*form*/) {
    if (op == Op::compare_exchange) return kCompares;
    if (kIsComplex) return op <= Op::sub || (op >= Op::load && op != Op::update);
    return !kIsOpaque || op >= Op::load;
  }

  STREW_INLINE void operator()(void* cells, Step& step) const {
    const T value = from_words<T, sizeof(Lane)>(step.operand);
    to_words<sizeof(Lane)>(call(static_cast<T*>(cells), step, value), step.result);
  }

 private:
  static constexpr bool kOrdered = !kIsOpaque && !kIsComplex;
  static constexpr bool kNumber = !kIsOpaque && !std::is_same_v<Lane, bool>;

  STREW_INLINE static T call(T* cells, const Step& step, const T& value) {
    T* const cell = cells + step.cell;
    if (step.form == Form::warp) {
      aggregate(cell, step.op, value);
      return value;
    }
    if constexpr (kNumber) {
      if (step.form == Form::through_view)
        return atomic_view<Options...>(cells)[step.cell] += value;
      STREW_THREE_FORMS(add, add, cell, value)
      STREW_THREE_FORMS(sub, sub, cell, value)
    }
    if constexpr (kNumber && !kIsComplex) {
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
    if constexpr (kOrdered) {
      STREW_THREE_FORMS(min, min, cell, value)
      STREW_THREE_FORMS(max, max, cell, value)
      STREW_THREE_FORMS(fmin, fmin, cell, value)
      STREW_THREE_FORMS(fmax, fmax, cell, value)
    }
    return access(cell, step, value);
  }

  STREW_INLINE static void aggregate([[maybe_unused]] T* cell, [[maybe_unused]] Op op,
                                     [[maybe_unused]] const T& value) {
    if constexpr (kNumber) {
      if (op == Op::add) warp_atomic_add(cell, value);
    }
    if constexpr (kOrdered) {
      if (op == Op::min) warp_atomic_min(cell, value);
      if (op == Op::max) warp_atomic_max(cell, value);
    }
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
    if constexpr (!kIsComplex) {
      if (step.op == Op::update) return update(cell, step);
    }
    return value;
  }

  STREW_INLINE static T update(T* cell, const Step& step) {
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

// Each cell is an ArgMin<T> or an ArgMax<T>. The operand is a value and its index, and so is the
// result of Form::fetch_op, which only reads.
template <class T>
struct Select {
  STREW_INLINE void operator()(void* cells, Step& step) const {
    if (step.op == Op::min) call(static_cast<ArgMin<T>*>(cells)[step.cell], step);
    if (step.op == Op::max) call(static_cast<ArgMax<T>*>(cells)[step.cell], step);
  }

 private:
  template <class Best>
  STREW_INLINE static void call(Best& best, Step& step) {
    const T value = from_words<T>(step.operand);
    const auto index = static_cast<std::int64_t>(step.operand[1]);
    if (step.form == Form::plain) best.atomic_update(value, index);
    if (step.form == Form::warp) warp_atomic_max(&best.key, Best::of(value, index).key);
    if (step.form == Form::fetch_op) {
      to_words<sizeof(T)>(best.value(), step.result);
      step.result[1] = static_cast<std::uint64_t>(best.index());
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
