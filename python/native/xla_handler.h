// The handlers that XLA's FFI calls, for JAX. strew/jax/_ffi.py has the other side.
#pragma once

namespace strew::python {

// Each is an XLA_FFI_Handler*. On a GPU that this build has no kernels for, a call fails and says
// so.
struct XlaHandlers {
  void* execute_on_cpu;
  void* initialize_on_gpu;
  void* execute_on_cuda;
  void* execute_on_rocm;
};

// With `report_earlier`, a computation fails if it starts after a GPU has recorded an error.
XlaHandlers xla_handlers(bool report_earlier);

}  // namespace strew::python
