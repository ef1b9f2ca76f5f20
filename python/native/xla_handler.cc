#include "strew/python/native/xla_handler.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "strew/python/native/calls.h"
#include "xla/ffi/api/ffi.h"

namespace strew::python {
namespace {

namespace ffi = xla::ffi;
using Integers = ffi::Span<const std::int64_t>;

// The attributes and buffers of one call.
struct Request {
  std::string_view name;
  Integers dtypes;  // DLPack's code << 8 | bits for each tensor, results first, or 0 if absent.
  Integers integers;
  ffi::Span<const double> reals;
  ffi::RemainingArgs inputs;  // Any beyond the tensors are those that the results start as.
  ffi::RemainingRets results;
};

// XLA's buffers are packed, in row-major order.
void describe(const ffi::AnyBuffer& buffer, std::int64_t dtype, DLDevice device, DLTensor& tensor) {
  const auto shape = buffer.dimensions();
  tensor.data = buffer.untyped_data();
  tensor.device = device;
  tensor.dtype = unpack_dtype(dtype);
  tensor.ndim = static_cast<std::int32_t>(shape.size());
  tensor.strides = nullptr;
  std::copy_n(shape.begin(), std::min(tensor.ndim, kMostAxes), tensor.shape);
}

ffi::Error run(const Request& request, DLDevice device, const strew_context_options& options) {
  const Call call = find_call(request.name);
  if (call == nullptr || request.dtypes.size() > Arguments::kMostTensors ||
      request.integers.size() > Arguments::kMostNumbers ||
      request.integers.size() != request.reals.size()) {
    return ffi::Error::Internal("this version of Strew has no such call");
  }
  Arguments arguments;
  std::size_t results = 0;
  std::size_t inputs = 0;
  for (const std::int64_t dtype : request.dtypes) {
    if (dtype == 0) {
      arguments.add_absent_tensor();
    } else if (results < request.results.size()) {
      describe(**request.results.get<ffi::AnyBuffer>(results++), dtype, device,
               arguments.add_tensor());
    } else if (auto input = request.inputs.get<ffi::AnyBuffer>(inputs++); input.has_value()) {
      describe(*input, dtype, device, arguments.add_tensor());
    } else {
      return input.error();
    }
  }
  for (std::size_t i = 0; i < request.integers.size(); ++i)
    arguments.add_number({request.integers[i], request.reals[i]});

  const Outcome outcome = make_call(call, options, arguments, /*reports_earlier=*/false);
  switch (outcome.status) {
    case STREW_OK: return ffi::Error::Success();
    case STREW_OUT_OF_RANGE: return {ffi::ErrorCode::kOutOfRange, outcome.message};
    case STREW_OUT_OF_MEMORY: return {ffi::ErrorCode::kResourceExhausted, outcome.message};
    case STREW_DEVICE_ERROR: return ffi::Error::Internal(outcome.message);
    default: return ffi::Error::InvalidArgument(outcome.message);
  }
}

auto bind_request() {
  return ffi::Ffi::Bind()
      .Attr<std::string_view>("name")
      .Attr<Integers>("dtypes")
      .Attr<Integers>("integers")
      .Attr<ffi::Span<const double>>("reals")
      .RemainingArgs()
      .RemainingRets();
}

// The threads are Strew's own: a handler that waited for XLA's could be holding the last of them.
ffi::Error run_on_cpu(std::string_view name, Integers dtypes, Integers integers,
                      ffi::Span<const double> reals, ffi::RemainingArgs inputs,
                      ffi::RemainingRets results) {
  return run({name, dtypes, integers, reals, inputs, results}, {kDLCPU, 0},
             defaults<strew_context_options>());
}

// XLA refuses to be asked for as much alignment as the kernels need.
void* allocate_scratch(void* allocator, std::size_t bytes) {
  constexpr std::size_t kAlignment = 256;
  std::size_t space = bytes + kAlignment;
  void* block = static_cast<ffi::ScratchAllocator*>(allocator)->Allocate(space).value_or(nullptr);
  return block == nullptr ? nullptr : std::align(kAlignment, bytes, block, space);
}

ffi::Error run_on_cuda(std::string_view name, Integers dtypes, Integers integers,
                       ffi::Span<const double> reals, ffi::RemainingArgs inputs,
                       ffi::RemainingRets results, void* stream, std::int32_t gpu,
                       ffi::ScratchAllocator scratch) {
  auto options = defaults<strew_context_options>();
  options.device_type = kDLCUDA;
  options.stream = stream;
  options.allocator = &scratch;
  options.allocate = allocate_scratch;
  // XLA takes it back as this returns, and reuses it in the order of its compute stream.
  options.deallocate = [](void* /*allocator*/, void* /*block*/, std::size_t /*bytes*/) {};
  return run({name, dtypes, integers, reals, inputs, results}, {kDLCUDA, gpu}, options);
}

XLA_FFI_DEFINE_HANDLER(kCpuHandler, run_on_cpu, bind_request());
XLA_FFI_DEFINE_HANDLER(kCudaHandler, run_on_cuda,
                       bind_request()
                           .Ctx<ffi::PlatformStream<void*>>()
                           .Ctx<ffi::DeviceOrdinal>()
                           .Ctx<ffi::ScratchAllocator>());

}  // namespace

void* xla_cpu_handler() { return reinterpret_cast<void*>(kCpuHandler); }
void* xla_cuda_handler() { return reinterpret_cast<void*>(kCudaHandler); }

}  // namespace strew::python
