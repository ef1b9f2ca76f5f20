// A copy between two layouts of one shape, for tensors that do not collapse to a Problem.
#pragma once

#include <cstddef>
#include <cstdint>

#include "strew/atomics/annotations.h"

namespace strew {

inline constexpr int kMaxRank = 8;

namespace detail {

struct StridedCopy {
  struct Axis {
    std::int64_t extent;
    std::int64_t from_stride;
    std::int64_t to_stride;
  };

  const void* from;
  void* to;
  std::size_t element_size;
  std::int64_t elements;
  int rank;
  Axis axes[kMaxRank];

  // Copies the element that is `number`th in row-major order.
  STREW_INLINE void copy(std::int64_t number) const {
    std::int64_t source = 0;
    std::int64_t target = 0;
    for (int axis = rank - 1; axis >= 0; --axis) {
      const std::int64_t coordinate = number % axes[axis].extent;
      number /= axes[axis].extent;
      source += coordinate * axes[axis].from_stride;
      target += coordinate * axes[axis].to_stride;
    }
    switch (element_size) {
      case 1: move<1>(source, target); break;
      case 2: move<2>(source, target); break;
      case 4: move<4>(source, target); break;
      default: move<8>(source, target);
    }
  }

 private:
  template <std::size_t Size>
  STREW_INLINE void move(std::int64_t source, std::int64_t target) const {
    struct __attribute__((may_alias, aligned(Size))) Element {
      std::byte bytes[Size];
    };
    static_cast<Element*>(to)[target] = static_cast<const Element*>(from)[source];
  }
};

}  // namespace detail
}  // namespace strew
