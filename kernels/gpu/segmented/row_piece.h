// A piece is the elements of a row that one thread owns. Its functions take a pointer to the first
// of them, in a row of T or of T's accumulator.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "strew/atomics/dispatch.h"
#include "strew/atomics/pack.h"
#include "strew/kernels/common/problem.h"
#include "strew/kernels/gpu/runtime/vendor.h"

namespace strew::detail::gpu {

// Rows with their strides in bytes, so that a kernel finds one with a multiply and an add.
struct ByteRows {
  template <class Void>
  ByteRows(const Rows<Void>& rows, std::size_t size)
      : data(static_cast<std::byte*>(const_cast<void*>(static_cast<const void*>(rows.data)))),
        batch_stride(rows.batch_stride * static_cast<std::int64_t>(size)),
        row_stride(rows.row_stride * static_cast<std::int64_t>(size)),
        element_size(static_cast<std::int64_t>(size)) {}

  explicit ByteRows(const Elements& rows)
      : ByteRows(Rows<void>{rows.data, rows.batch_stride, rows.row_stride}, size_of(rows.dtype)) {}

  std::byte* data;
  std::int64_t batch_stride;
  std::int64_t row_stride;
  std::int64_t element_size;
};

// Where one thread's piece begins in each row.
class Column {
 public:
  __device__ Column(const ByteRows& rows, std::int64_t batch, std::int64_t column)
      : start_(rows.data + (batch * rows.batch_stride + column * rows.element_size)),
        stride_(rows.row_stride) {}

  template <class U>
  [[nodiscard]] __device__ U* at(std::uint32_t row) const {
    return reinterpret_cast<U*>(start_ + row * stride_);
  }

 private:
  std::byte* start_;
  std::int64_t stride_;
};

// Sixteen adjacent bytes or `Most` elements, whichever is less, for rows that are aligned to that.
template <class T, int Most>
class VectorPiece {
 public:
  static constexpr int kElements = std::min<int>(kVectorBytes / sizeof(T), Most);
  static constexpr bool kAdjacent = true;
  using Values = Pack<T, kElements>;

  __device__ VectorPiece(std::int64_t lane, std::int64_t /*lanes*/, std::int64_t /*width*/)
      : first_(lane * kElements) {}

  [[nodiscard]] __device__ std::int64_t column(int i) const { return first_ + i; }

  __device__ static Values stream(const T* at) {
    return vendor::load_streaming(reinterpret_cast<const Values*>(at));
  }
  template <class U>
  __device__ static void prefetch(const U* at) {
    vendor::prefetch(at);
  }
  template <class U>
  __device__ static Pack<U, kElements> load(const U* at) {
    return vendor::load_whole(reinterpret_cast<const Pack<U, kElements>*>(at));
  }

  template <class U>
  __device__ static void store(U* at, const Pack<U, kElements>& values) {
    *reinterpret_cast<Pack<U, kElements>*>(at) = values;
  }

  // These two take a vector at a time, so that a wide type saves registers. They set element i to
  // make(i), and to next(element i, i).
  template <class U, class Make>
  __device__ static void write(U* at, Make make) {
#pragma unroll
    for (int done = 0; done < kElements; done += kInVector<U>) {
      Vector<U> values;
      for (int i = 0; i < kInVector<U>; ++i) values.at[i] = make(done + i);
      *reinterpret_cast<Vector<U>*>(at + done) = values;
    }
  }
  template <class U, class Next>
  __device__ static void update(U* at, Next next) {
#pragma unroll
    for (int done = 0; done < kElements; done += kInVector<U>) {
      auto* const part = reinterpret_cast<Vector<U>*>(at + done);
      Vector<U> values = vendor::load_whole(part);
      for (int i = 0; i < kInVector<U>; ++i) values.at[i] = next(values.at[i], done + i);
      *part = values;
    }
  }
  template <class Op, class Acc>
  __device__ static void share(Op op, Acc* at, const Pack<Acc, kElements>& accs) {
    apply_atomically(op, reinterpret_cast<Pack<Acc, kElements>*>(at), accs);
  }

 private:
  template <class U>
  static constexpr int kInVector = std::min<int>(kVectorBytes / sizeof(U), kElements);
  template <class U>
  using Vector = Pack<U, kInVector<U>>;

  std::int64_t first_;
};

// The piece for rows that are not aligned. A thread's elements lie `lanes` columns apart, so that
// each load is still coalesced.
template <class T>
class StridedPiece {
 public:
  static constexpr int kElements = 4;
  static constexpr bool kAdjacent = false;
  using Values = Pack<T, kElements>;

  __device__ StridedPiece(std::int64_t lane, std::int64_t lanes, std::int64_t width)
      : lane_(lane), lanes_(lanes) {
    for (int i = 0; i < kElements; ++i) count_ += lane + i * lanes < width;
  }

  // An element past the end of the row reports the thread's first column, which is safe to use.
  [[nodiscard]] __device__ std::int64_t column(int i) const {
    return i < count_ ? lane_ + i * lanes_ : lane_;
  }

  // The loads of one row share cache lines, so they must not evict them.
  __device__ Values stream(const T* at) const { return load(at); }

  template <class U>
  __device__ void prefetch(const U* at) const {
    for_each([&](int /*i*/, std::int64_t offset) { vendor::prefetch(at + offset); });
  }
  template <class U>
  __device__ Pack<U, kElements> load(const U* at) const {
    Pack<U, kElements> values = {};
    for_each([&](int i, std::int64_t offset) { values.at[i] = at[offset]; });
    return values;
  }
  template <class U>
  __device__ void store(U* at, const Pack<U, kElements>& values) const {
    for_each([&](int i, std::int64_t offset) { at[offset] = values.at[i]; });
  }
  template <class U, class Make>
  __device__ void write(U* at, Make make) const {
    for_each([&](int i, std::int64_t offset) { at[offset] = make(i); });
  }
  template <class U, class Next>
  __device__ void update(U* at, Next next) const {
    const Pack<U, kElements> old = load(at);
    for_each([&](int i, std::int64_t offset) { at[offset] = next(old.at[i], i); });
  }
  template <class Op, class Acc>
  __device__ void share(Op op, Acc* at, const Pack<Acc, kElements>& accs) const {
    for_each([&](int i, std::int64_t offset) { apply_atomically(op, at + offset, accs.at[i]); });
  }

 private:
  template <class Body>
  __device__ void for_each(Body body) const {
#pragma unroll
    for (int i = 0; i < kElements; ++i) {
      if (i < count_) body(i, i * lanes_);
    }
  }

  std::int64_t lane_;
  std::int64_t lanes_;
  int count_ = 0;
};

}  // namespace strew::detail::gpu
