// Lets XLA's CPU client call a GPU's handlers, by lending them a stream, a device and an allocator.
#include <cstdlib>

#include "xla/ffi/api/c_api.h"

extern "C" {
XLA_FFI_Handler* fake_xla_initialize = nullptr;
XLA_FFI_Handler* fake_xla_execute = nullptr;
void* fake_xla_stream = nullptr;
int fake_xla_allocations = 0;

// The CPU client has no stage that initializes, so this handler runs both.
XLA_FFI_Error* fake_xla_handler(XLA_FFI_CallFrame* given) {
  // XLA first asks a handler for its version and traits, in a frame with nothing else.
  if (given->extension_start != nullptr) return fake_xla_execute(given);

  XLA_FFI_Api api = *given->api;
  api.XLA_FFI_Stream_Get = [](XLA_FFI_Stream_Get_Args* call) -> XLA_FFI_Error* {
    call->stream = fake_xla_stream;
    return nullptr;
  };
  api.XLA_FFI_DeviceOrdinal_Get = [](XLA_FFI_DeviceOrdinal_Get_Args* call) -> XLA_FFI_Error* {
    call->device_ordinal = 0;
    return nullptr;
  };
  api.XLA_FFI_DeviceMemory_Allocate =
      [](XLA_FFI_DeviceMemory_Allocate_Args* call) -> XLA_FFI_Error* {
    ++fake_xla_allocations;
    call->data = std::malloc(call->size);
    return nullptr;
  };
  api.XLA_FFI_DeviceMemory_Free = [](XLA_FFI_DeviceMemory_Free_Args* call) -> XLA_FFI_Error* {
    std::free(call->data);
    return nullptr;
  };

  XLA_FFI_CallFrame frame = *given;
  frame.api = &api;
  frame.stage = XLA_FFI_ExecutionStage_INITIALIZE;
  if (XLA_FFI_Error* const error = fake_xla_initialize(&frame)) return error;
  frame.stage = XLA_FFI_ExecutionStage_EXECUTE;
  return fake_xla_execute(&frame);
}
}
