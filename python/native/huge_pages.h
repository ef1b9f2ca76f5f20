// Where Linux gives huge pages only on request, most of a large op's time can go to faulting in its
// new result, 4 KiB at a time. NumPy asks for them by itself, but PyTorch does not.
#pragma once

#include <dlpack/dlpack.h>
#include <sys/mman.h>

#include <cstdint>

namespace strew::python {

// For a result that has no gaps and is about to be written whole, so that no memory is wasted.
inline void ask_for_huge_pages(const DLTensor* result) {
  constexpr std::uintptr_t kHugePage = 2 << 20;
  // From this size on, glibc always maps new pages. Beneath it, it usually reuses some, and asking
  // for huge ones made a gather up to five times as slow.
  constexpr std::uintptr_t kLeastBytes = 32 << 20;
  if (result == nullptr || result->device.device_type != kDLCPU) return;
  std::uintptr_t bytes = result->dtype.bits / 8;
  for (int axis = 0; axis < result->ndim; ++axis) bytes *= result->shape[axis];
  if (bytes < kLeastBytes) return;
  const std::uintptr_t skipped = -reinterpret_cast<std::uintptr_t>(result->data) % kHugePage;
  madvise(static_cast<char*>(result->data) + skipped, (bytes - skipped) / kHugePage * kHugePage,
          MADV_HUGEPAGE);
}

}  // namespace strew::python
