#include "strew/python/native/xla_handler.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include "strew/python/native/calls.h"
#include "strew/python/native/faults.h"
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

ffi::Error error_of(const Outcome& outcome) {
  switch (outcome.status) {
    case STREW_OK: return ffi::Error::Success();
    case STREW_OUT_OF_RANGE: return {ffi::ErrorCode::kOutOfRange, outcome.message};
    case STREW_OUT_OF_MEMORY: return {ffi::ErrorCode::kResourceExhausted, outcome.message};
    case STREW_DEVICE_ERROR: return ffi::Error::Internal(outcome.message);
    default: return ffi::Error::InvalidArgument(outcome.message);
  }
}

// JAX keeps a computation's error in its results, which may never be read, so the fault stays.
// Only its first op looks: if it failed later on one GPU, the others could wait in a collective.
ffi::Error admit(ffi::RunId computation) {
  static std::mutex mutex;
  static std::optional<std::int64_t> admitted;
  const std::scoped_lock lock(mutex);
  if (admitted == computation.run_id) return ffi::Error::Success();
  Outcome earlier = peek_at_fault();
  if (earlier.status == STREW_OK) {
    admitted = computation.run_id;
  } else {
    earlier.message += ". Jitted calls fail until strew.check() has raised it";
  }
  return error_of(earlier);
}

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

  return error_of(make_call(call, options, arguments));
}

auto bind_request() {
  return ffi::Ffi::Bind()
      .Attr<std::string_view>("name")
      .Attr<Integers>("dtypes")
      .Attr<Integers>("integers")
      .Attr<ffi::Span<const double>>("reals")
      .RemainingArgs()
      .RemainingRets()
      .Ctx<ffi::RunId>();
}

// The threads are Strew's own: a handler that waited for XLA's could be holding the last of them.
template <bool ReportsEarlier>
ffi::Error run_on_cpu(std::string_view name, Integers dtypes, Integers integers,
                      ffi::Span<const double> reals, ffi::RemainingArgs inputs,
                      ffi::RemainingRets results, ffi::RunId computation) {
  if (ffi::Error earlier = ReportsEarlier ? admit(computation) : ffi::Error(); earlier.failure())
    return earlier;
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

// XLA initializes all of a computation's ops on its compute stream, and then runs them from the
// same thread, each on the stream that it was assigned.
thread_local void* compute_stream = nullptr;

ffi::Error note_compute_stream(ffi::Dictionary /*attributes*/, ffi::RemainingArgs /*inputs*/,
                               ffi::RemainingRets /*results*/, void* stream) {
  compute_stream = stream;
  return ffi::Error::Success();
}

template <bool ReportsEarlier>
ffi::Error run_on_cuda(std::string_view name, Integers dtypes, Integers integers,
                       ffi::Span<const double> reals, ffi::RemainingArgs inputs,
                       ffi::RemainingRets results, ffi::RunId computation, void* stream,
                       std::int32_t gpu, ffi::ScratchAllocator scratch) {
  if (ffi::Error earlier = ReportsEarlier ? admit(computation) : ffi::Error(); earlier.failure())
    return earlier;
  auto options = defaults<strew_context_options>();
  options.device_type = kDLCUDA;
  options.stream = stream;
  // XLA takes its memory back as this returns, and reuses it in the order of its compute stream. So
  // an op on any other has Strew's own pool.
  if (stream == compute_stream) {
    options.allocator = &scratch;
    options.allocate = allocate_scratch;
    options.deallocate = [](void* /*allocator*/, void* /*block*/, std::size_t /*bytes*/) {};
  }
  return run({name, dtypes, integers, reals, inputs, results}, {kDLCUDA, gpu}, options);
}

// None has the trait that would let XLA put it in a command buffer, where it would not run again.
template <bool ReportsEarlier>
XlaHandlers make_handlers() {
  XLA_FFI_DEFINE_HANDLER(kOnCpu, run_on_cpu<ReportsEarlier>, bind_request());
  XLA_FFI_DEFINE_HANDLER(kInitialize, note_compute_stream,
                         ffi::Ffi::Bind<ffi::ExecutionStage::kInitialize>()
                             .Attrs()
                             .RemainingArgs()
                             .RemainingRets()
                             .Ctx<ffi::PlatformStream<void*>>());
  XLA_FFI_DEFINE_HANDLER(kOnCuda, run_on_cuda<ReportsEarlier>,
                         bind_request()
                             .Ctx<ffi::PlatformStream<void*>>()
                             .Ctx<ffi::DeviceOrdinal>()
                             .Ctx<ffi::ScratchAllocator>());
  return {reinterpret_cast<void*>(kOnCpu), reinterpret_cast<void*>(kInitialize),
          reinterpret_cast<void*>(kOnCuda)};
}

}  // namespace

XlaHandlers xla_handlers(bool report_earlier) {
  return report_earlier ? make_handlers<true>() : make_handlers<false>();
}

}  // namespace strew::python
