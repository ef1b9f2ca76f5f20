// Lets other Python threads run during a call.
#pragma once

#include <Python.h>

#include <cstddef>

#include "strew/ops/c_api.h"
#include "strew/python/native/python_arguments.h"

namespace strew::python {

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
  void lend_allocator(PyObject* allocate, strew_context_options& options) {
    if (allocate == Py_None) return;
    allocate_ = allocate;
    options.allocator = this;
    options.deallocate = [](void* /*self*/, void* /*block*/, std::size_t /*bytes*/) {};
    options.allocate = [](void* self, std::size_t bytes) {
      return static_cast<ScopedGilRelease*>(self)->allocate(bytes);
    };
  }

 private:
  void* allocate(std::size_t bytes) {
    PyEval_RestoreThread(thread_);
    block_ = PyObject_CallFunction(allocate_, "K", static_cast<unsigned long long>(bytes));
    void* const address = block_ != nullptr ? pointer_at(block_, 0) : nullptr;
    thread_ = PyEval_SaveThread();
    return address;
  }

  PyThreadState* thread_;
  PyObject* allocate_ = nullptr;
  PyObject* block_ = nullptr;
};

template <class Work>
auto without_gil(Work work) {
  const ScopedGilRelease released;
  return work();
}

}  // namespace strew::python
