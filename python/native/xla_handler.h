// The handlers that XLA's FFI calls, for JAX. strew/jax/_ffi.py has the other side.
#pragma once

namespace strew::python {

// Each is an XLA_FFI_Handler*.
void* xla_cpu_handler();
void* xla_cuda_handler();

}  // namespace strew::python
