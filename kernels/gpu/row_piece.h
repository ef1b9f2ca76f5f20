// The elements of a row that one thread looks after.
#pragma once

#include <algorithm>
#include <cstdint>

#include "strew/atomics/dispatch.h"
#include "strew/kernels/gpu/pack.h"
#include "strew/kernels/gpu/vendor.h"

namespace strew::detail::gpu {

// Sixteen adjacent bytes or `Most` elements, whichever is less, for rows that are aligned to that.
template <class T, int Most>
class VectorPiece {
 public:
  static constexpr int kElements = std::min<int>(kVectorBytes / sizeof(T), Most);
  static constexpr int kHeads = 1;  // How many weights its elements can have between them.
  using Values = Pack<T, kElements>;

  __device__ VectorPiece(std::int64_t lane, std::int64_t /*lanes*/, std::int64_t /*width*/)
      : first_(lane * kElements) {}

  __device__ Values stream(const T* row) const {
    return vendor::load_streaming(reinterpret_cast<const Values*>(row + first_));
  }
  [[nodiscard]] __device__ std::int64_t column(int i) const { return first_ + i; }

  // These take rows of T or of its accumulator.
  template <class U>
  __device__ void prefetch(const U* row) const {
    vendor::prefetch(row + first_);
  }
  template <class U>
  __device__ Pack<U, kElements> load(const U* row) const {
    return *reinterpret_cast<const Pack<U, kElements>*>(row + first_);
  }
  template <class U>
  __device__ void store(U* row, const Pack<U, kElements>& values) const {
    *reinterpret_cast<Pack<U, kElements>*>(row + first_) = values;
  }
  template <class Op, class Acc>
  __device__ void share(Op op, Acc* row, const Pack<Acc, kElements>& accs) const {
    apply_atomically(op, reinterpret_cast<Pack<Acc, kElements>*>(row + first_), accs);
  }

 private:
  std::int64_t first_;
};

// For any other row: elements one row of threads apart, so that each load is still coalesced.
template <class T>
class StridedPiece {
 public:
  static constexpr int kElements = 4;
  static constexpr int kHeads = kElements;
  using Values = Pack<T, kElements>;

  __device__ StridedPiece(std::int64_t lane, std::int64_t lanes, std::int64_t width)
      : lane_(lane), lanes_(lanes), width_(width) {}

  // The loads of one row share cache lines, so they must not evict them.
  __device__ Values stream(const T* row) const { return load(row); }

  // A spare element stands in the last column.
  [[nodiscard]] __device__ std::int64_t column(int i) const {
    return std::min(lane_ + i * lanes_, width_ - 1);
  }

  template <class U>
  __device__ void prefetch(const U* row) const {
    for_each([&](int /*i*/, std::int64_t column) { vendor::prefetch(row + column); });
  }

  template <class U>
  __device__ Pack<U, kElements> load(const U* row) const {
    Pack<U, kElements> values = {};
    for_each([&](int i, std::int64_t column) { values.at[i] = row[column]; });
    return values;
  }
  template <class U>
  __device__ void store(U* row, const Pack<U, kElements>& values) const {
    for_each([&](int i, std::int64_t column) { row[column] = values.at[i]; });
  }
  template <class Op, class Acc>
  __device__ void share(Op op, Acc* row, const Pack<Acc, kElements>& accs) const {
    for_each([&](int i, std::int64_t column) { apply_atomically(op, row + column, accs.at[i]); });
  }

 private:
  template <class Body>
  __device__ void for_each(Body body) const {
#pragma unroll
    for (int i = 0; i < kElements; ++i) {
      if (lane_ + i * lanes_ < width_) body(i, lane_ + i * lanes_);
    }
  }

  std::int64_t lane_;
  std::int64_t lanes_;
  std::int64_t width_;
};

}  // namespace strew::detail::gpu
