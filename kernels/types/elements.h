// Batches of rows of any dtype, an element at a time.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "strew/atomics/annotations.h"
#include "strew/atomics/pack.h"
#include "strew/kernels/types/dtype.h"

namespace strew::detail {

struct Place {
  std::int64_t batch;
  std::int64_t row;
  std::int64_t column;

  [[nodiscard]] STREW_INLINE Place in_row(std::int64_t other) const {
    return {batch, other, column};
  }
};

struct Grid {
  std::int64_t batches;
  std::int64_t rows;
  std::int64_t width;

  [[nodiscard]] STREW_INLINE std::int64_t size() const { return batches * rows * width; }

  // Places are numbered with the column changing fastest.
  [[nodiscard]] STREW_INLINE Place place(std::int64_t number) const {
    return {number / width / rows, number / width % rows, number % width};
  }
  [[nodiscard]] STREW_INLINE std::int64_t number(Place at) const {
    return (at.batch * rows + at.row) * width + at.column;
  }
};

// An element of any type of that size, for code that only moves it.
template <int Size>
struct __attribute__((may_alias, aligned(Size))) Opaque {
  std::byte at[Size];
};

// Calls visit(Opaque<size>{}), for a size of 1 to 16 bytes.
template <class Visit>
STREW_INLINE void visit_size(std::size_t size, Visit visit) {
  switch (size) {
    case 1: return visit(Opaque<1>());
    case 2: return visit(Opaque<2>());
    case 4: return visit(Opaque<4>());
    case 8: return visit(Opaque<8>());
    default: return visit(Opaque<16>());
  }
}

STREW_INLINE void move_element(void* to, const void* from, std::size_t size) {
  visit_size(size, [=](auto element) {
    using Element = decltype(element);
    *static_cast<Element*>(to) = *static_cast<const Element*>(from);
  });
}

// The dtype is chosen at run time. That costs a branch that always goes the same way, and saves a
// kernel for each type. Strides count elements.
struct Elements {
  void* data = nullptr;
  DType dtype = DType::f32;
  std::int64_t batch_stride = 0;
  std::int64_t row_stride = 0;
  std::int64_t column_stride = 1;  // 0 where a row has one value for all columns.

  [[nodiscard]] STREW_INLINE std::int64_t offset(Place at) const {
    return at.batch * batch_stride + at.row * row_stride + at.column * column_stride;
  }

  [[nodiscard]] STREW_INLINE void* address(Place at, std::size_t size) const {
    return static_cast<std::byte*>(data) + offset(at) * static_cast<std::int64_t>(size);
  }

  // The same rows, starting there. Scratch is null while it is measured, and stays so.
  [[nodiscard]] Elements from_column(std::int64_t first) const { return from({0, 0, first}); }
  [[nodiscard]] Elements from_batch(std::int64_t first) const { return from({first, 0, 0}); }
  [[nodiscard]] Elements from(Place first) const {
    Elements rest = *this;
    if (data != nullptr) rest.data = address(first, size_of(dtype));
    return rest;
  }

  // Whether each place's offset is its number in the grid.
  [[nodiscard]] bool is_packed(Grid grid) const {
    return (grid.width == 1 || column_stride == 1) &&
           (grid.rows == 1 || row_stride == grid.width) &&
           (grid.batches == 1 || batch_stride == grid.rows * grid.width);
  }

  // For a caller that knows the type.
  template <class T>
  [[nodiscard]] STREW_INLINE T& get(Place at) const {
    return static_cast<T*>(data)[offset(at)];
  }

  // The same by value. As in NumPy, any byte but zero is a true bool.
  template <class T>
  [[nodiscard]] STREW_INLINE T value(Place at) const {
    if constexpr (std::is_same_v<T, bool>) {
      return get<std::uint8_t>(at) != 0;
    } else {
      return get<T>(at);
    }
  }

  // Any dtype can be loaded as a float Number, and any integer dtype as an integer one.
  template <class Number>
  [[nodiscard]] STREW_INLINE Number load(Place at) const {
    Number number = 0;
    visit_dtype(dtype, [&](auto entry) {
      using T = TypeOf<decltype(entry)>;
      if constexpr (std::is_integral_v<T> || !std::is_integral_v<Number>) {
        // NOLINTNEXTLINE(bugprone-signed-char-misuse): int8_t is a number here.
        number = static_cast<Number>(static_cast<Wide<T>>(value<T>(at)));
      }
    });
    return number;
  }

  // Floats go to floats, with one rounding, and integers to integers, wrapping.
  template <class Number>
  STREW_INLINE void store(Place at, Number number, bool saturate = false) const {
    visit_dtype(dtype, [&](auto entry) {
      using T = TypeOf<decltype(entry)>;
      if constexpr (is_narrow_float<T> && !std::is_integral_v<Number>) {
        get<T>(at) = saturate ? T::saturated(number) : T(number);
      } else if constexpr (std::is_integral_v<T> == std::is_integral_v<Number>) {
        get<T>(at) = static_cast<T>(number);
      }
    });
  }

  // Whether rows of this width divide into aligned packs of `n` adjacent elements, which the three
  // functions below then read and write with one instruction each.
  [[nodiscard]] bool holds_packs(int n, std::int64_t width) const {
    const std::size_t alignment = std::min<std::size_t>(n * size_of(dtype), kVectorBytes);
    return reinterpret_cast<std::uintptr_t>(data) % alignment == 0 && width % n == 0 &&
           batch_stride % n == 0 && row_stride % n == 0 && column_stride == 1;
  }

  template <class T, int N>
  [[nodiscard]] STREW_INLINE Pack<T, N>& pack(Place at) const {
    return reinterpret_cast<Pack<T, N>&>(get<T>(at));
  }

  template <class Number, int N>
  [[nodiscard]] STREW_INLINE Pack<Number, N> load_pack(Place at) const {
    Pack<Number, N> numbers = {};
    visit_dtype(dtype, [&](auto entry) {
      using T = TypeOf<decltype(entry)>;
      if constexpr (is_float<T>) numbers = Pack<T, N>(pack<T, N>(at)).template as<Number>();
    });
    return numbers;
  }

  template <class Number, int N>
  STREW_INLINE void store_pack(Place at, const Pack<Number, N>& numbers) const {
    visit_dtype(dtype, [&](auto entry) {
      using T = TypeOf<decltype(entry)>;
      if constexpr (is_float<T>) pack<T, N>(at) = numbers.template as<T>();
    });
  }
};

// How many of the first `count` rows of an ascending column are at or below `value`.
template <class Number>
STREW_INLINE std::int64_t count_not_above(const Elements& sorted, std::int64_t count,
                                          Number value) {
  std::int64_t low = 0;
  while (low < count) {
    const std::int64_t middle = low + (count - low) / 2;
    if (sorted.load<Number>({0, middle, 0}) <= value) {
      low = middle + 1;
    } else {
      count = middle;
    }
  }
  return low;
}

}  // namespace strew::detail
