// Lets other Python threads run during a call.
#pragma once

#include <Python.h>

#include <cstddef>
#include <cstdint>

#include "strew/ops/c_api.h"
#include "strew/python/native/python_arguments.h"

namespace strew::python {

// A framework's allocator for the current device and stream, as PyTorch's stable C interface has
// it. Both return 0 for success.
struct RawAllocator {
  std::int32_t (*allocate)(std::uint64_t bytes, void** block);
  std::int32_t (*release)(void* block);
};

// Releases the GIL while it lives. It takes the GIL back briefly to call a framework's allocator.
class ScopedGilRelease {
 public:
  ScopedGilRelease() : thread_(PyEval_SaveThread()) {}
  ~ScopedGilRelease() {
    PyEval_RestoreThread(thread_);
    Py_DecRef(block_);
  }
  ScopedGilRelease(const ScopedGilRelease&) = delete;
  ScopedGilRelease& operator=(const ScopedGilRelease&) = delete;

  // `allocate` is None, or a function of a number of bytes that returns (address, owner). An op
  // allocates once, on the calling thread. If the function raises, the Python error stays set.
  //
  // `raw` may be null. It is tried first, since it needs no GIL, but it cannot say why it failed.
  void lend_allocator(PyObject* allocate, const RawAllocator* raw, strew_context_options& options) {
    if (allocate == Py_None) return;
    allocate_ = allocate;
    raw_ = raw;
    options.allocator = this;
    options.deallocate = [](void* self, void* block, std::size_t /*bytes*/) {
      const auto& lender = *static_cast<ScopedGilRelease*>(self);
      if (lender.block_ == nullptr) lender.raw_->release(block);
    };
    options.allocate = [](void* self, std::size_t bytes) {
      return static_cast<ScopedGilRelease*>(self)->allocate(bytes);
    };
  }

 private:
  void* allocate(std::size_t bytes) {
    if (void* block = nullptr; raw_ != nullptr && raw_->allocate(bytes, &block) == 0) return block;
    PyEval_RestoreThread(thread_);
    block_ = PyObject_CallFunction(allocate_, "K", static_cast<unsigned long long>(bytes));
    void* const address = block_ != nullptr ? pointer_at(block_, 0) : nullptr;
    thread_ = PyEval_SaveThread();
    return address;
  }

  PyThreadState* thread_;
  PyObject* allocate_ = nullptr;
  const RawAllocator* raw_ = nullptr;
  PyObject* block_ = nullptr;
};

template <class Work>
auto without_gil(Work work) {
  const ScopedGilRelease released;
  return work();
}

}  // namespace strew::python
