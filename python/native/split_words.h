// JAX may have no 64-bit dtypes, so Python holds some 64-bit values as pairs of int32. These
// classes view such a tensor as the values that it holds.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "strew/python/native/arguments.h"

namespace strew::python {

// Views a packed tensor of int32 as int64, which halves its last axis.
class Int64View {
 public:
  explicit Int64View(const DLTensor* halves) {
    if (halves == nullptr || halves->ndim < 1 || halves->ndim > kMaxRank) return;
    std::copy_n(halves->shape, halves->ndim, shape_.begin());
    shape_[halves->ndim - 1] /= 2;
    words_ = {halves->data,  halves->device, halves->ndim,       {kDLInt, 64, 1},
              shape_.data(), nullptr,        halves->byte_offset};
  }
  [[nodiscard]] const DLTensor* get() const { return &words_; }

 private:
  std::array<std::int64_t, kMaxRank> shape_{};
  DLTensor words_{nullptr, {kDLCPU, 0}, 0, {}, nullptr, nullptr, 0};
};

// Views bin edges that are packed rows of two int32 as float64, and leaves other edges as they are.
class EdgesView {
 public:
  EdgesView() = default;
  explicit EdgesView(const DLTensor* edges) : is_present_(edges != nullptr) {
    if (edges == nullptr) return;
    edges_ = *edges;
    const bool is_split = edges->ndim == 2 && edges->shape[1] == 2 && edges->dtype.bits == 32 &&
                          edges->strides == nullptr;
    if (!is_split) return;
    edges_.ndim = 1;
    edges_.dtype = {kDLFloat, 64, 1};
  }
  [[nodiscard]] const DLTensor* get() const { return is_present_ ? &edges_ : nullptr; }

 private:
  bool is_present_ = false;
  DLTensor edges_{nullptr, {kDLCPU, 0}, 0, {}, nullptr, nullptr, 0};
};

}  // namespace strew::python
