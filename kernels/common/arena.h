// Cuts one block of scratch memory into arrays.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>

#include "strew/kernels/types/allocator.h"

namespace strew::detail {

// Code that needs scratch memory is called twice. The first time the arena has no block, and the
// code only takes its arrays, which measures them. The second time it has one, and the code also
// runs. So no separate formula for the size can fall out of step.
class Arena {
 public:
  Arena() = default;
  explicit Arena(void* block) : block_(static_cast<std::byte*>(block)), measuring_(false) {}

  [[nodiscard]] bool measuring() const { return measuring_; }

  // Saturates rather than wraps, so that an absurd size fails to allocate.
  [[nodiscard]] std::size_t bytes() const { return std::max(peak_, used_); }

  // Calls step(), whose arrays may then be reused. Work on a device is in order, so that is safe.
  template <class Step>
  auto temporarily(Step step) {
    const std::size_t before = used_;
    const auto result = step();
    peak_ = bytes();
    used_ = before;
    return result;
  }

  void* take(std::int64_t count, std::size_t element_size) {
    void* const array = measuring_ ? nullptr : block_ + used_;
    std::size_t bytes = 0;
    if (__builtin_mul_overflow(count, element_size, &bytes) || bytes >= kLimit - used_) {
      used_ = kLimit;
    } else {
      used_ += (bytes + Allocator::kAlignment - 1) & ~(Allocator::kAlignment - 1);
    }
    return array;
  }

  template <class T>
  T* take(std::int64_t count) {
    return static_cast<T*>(take(count, sizeof(T)));
  }

 private:
  static constexpr std::size_t kLimit = std::numeric_limits<std::size_t>::max() / 4 + 1;

  std::byte* block_ = nullptr;
  std::size_t used_ = 0;
  std::size_t peak_ = 0;
  bool measuring_ = true;
};

}  // namespace strew::detail
