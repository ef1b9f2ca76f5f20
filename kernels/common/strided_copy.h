// A copy between two layouts of one shape, for tensors that do not collapse to a Problem.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "strew/atomics/annotations.h"
#include "strew/kernels/types/elements.h"
#include "strew/kernels/types/rank.h"

namespace strew::detail {

// to[row * to_stride + column] = from[column * from_stride + row]
struct Transposition {
  std::int64_t rows;
  std::int64_t columns;
  std::int64_t from_stride;
  std::int64_t to_stride;
};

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

  // A copy that transposes a matrix is best done in tiles.
  [[nodiscard]] std::optional<Transposition> as_transposition() const {
    if (rank != 2) return std::nullopt;
    const Axis& down = axes[axes[0].from_stride == 1 ? 0 : 1];
    const Axis& across = axes[axes[0].from_stride == 1 ? 1 : 0];
    if (down.from_stride != 1 || across.to_stride != 1) return std::nullopt;
    return Transposition{down.extent, across.extent, across.from_stride, down.to_stride};
  }

  struct Offsets {
    std::int64_t from;
    std::int64_t to;
  };

  // Of the element that is `number`th in row-major order.
  [[nodiscard]] STREW_INLINE Offsets offsets(std::int64_t number) const {
    Offsets sums{0, 0};
    for (int axis = rank - 1; axis >= 0; --axis) {
      const std::int64_t coordinate = number % axes[axis].extent;
      number /= axes[axis].extent;
      sums.from += coordinate * axes[axis].from_stride;
      sums.to += coordinate * axes[axis].to_stride;
    }
    return sums;
  }

  STREW_INLINE void copy(std::int64_t number) const {
    const Offsets at = offsets(number);
    const auto size = static_cast<std::int64_t>(element_size);
    move_element(static_cast<std::byte*>(to) + at.to * size,
                 static_cast<const std::byte*>(from) + at.from * size, element_size);
  }
};

}  // namespace strew::detail
