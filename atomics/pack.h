// A few elements that move to and from memory in one instruction.
#pragma once

#include "strew/atomics/annotations.h"
#include "strew/atomics/standard.h"

namespace strew::detail {

inline constexpr std::size_t kVectorBytes = 16;

// N is a power of two.
template <class T, int N>
struct alignas(N * sizeof(T) < kVectorBytes ? N * sizeof(T) : kVectorBytes) Pack {
  T at[N];

  STREW_INLINE static Pack filled(T value) {
    Pack pack;
    for (T& element : pack.at) element = value;
    return pack;
  }

  template <class U>
  [[nodiscard]] STREW_INLINE Pack<U, N> as() const {
    Pack<U, N> result;
    for (int i = 0; i < N; ++i) result.at[i] = U(at[i]);
    return result;
  }
};

// Two lanes that are aligned only as one is, like the parts of a std::complex. No instruction may
// take both.
template <class T>
struct UnalignedPair {
  T at[2];
};

template <class T>
inline constexpr bool is_unaligned_pair = false;
template <class T>
inline constexpr bool is_unaligned_pair<UnalignedPair<T>> = true;

// Whether T lies in one aligned word, which a load or a compare-exchange can take whole.
template <class T>
inline constexpr bool is_one_word = sizeof(T) <= 8 && !is_unaligned_pair<T>;

// A scalar counts as a pack with one lane.
template <class T>
struct LanesOf {
  using Element = T;
  static constexpr int kCount = 1;
};

template <class T, int N>
struct LanesOf<Pack<T, N>> {
  using Element = T;
  using Half = Pack<T, N / 2>;
  static constexpr int kCount = N;
};

template <class T>
struct LanesOf<Pack<T, 2>> {
  using Element = T;
  using Half = T;
  static constexpr int kCount = 2;
};

template <class T>
struct LanesOf<UnalignedPair<T>> : LanesOf<Pack<T, 2>> {};

template <class T>
using ElementOf = typename LanesOf<T>::Element;

template <class T>
using HalfOf = typename LanesOf<T>::Half;

template <class T>
inline constexpr bool is_pack = LanesOf<T>::kCount > 1;

// Calls a function of scalars on scalars, or on each lane of packs.
template <class Function, class T, class... Others>
STREW_INLINE T lanewise(Function&& function, const T& first, const Others&... others) {
  if constexpr (!std::is_same_v<T, ElementOf<T>>) {
    T result;
    for (int i = 0; i < LanesOf<T>::kCount; ++i) {
      result.at[i] = function(first.at[i], others.at[i]...);
    }
    return result;
  } else {
    return function(first, others...);
  }
}

}  // namespace strew::detail
