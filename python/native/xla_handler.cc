#include "strew/python/native/xla_handler.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "strew/python/native/built_for.h"
#include "strew/python/native/calls.h"
#include "strew/python/native/faults.h"
#include "strew/python/native/saved_xla_calls.h"
#include "strew/python/native/spec.h"
#include "xla/ffi/api/ffi.h"

namespace strew::python {
namespace {

namespace ffi = xla::ffi;
using Integers = ffi::Span<const std::int64_t>;
using Reals = ffi::Span<const double>;

// The attributes and buffers of one call. The attributes are:
//   name      the call
//   dtypes    the packed dtype of each tensor, results first, or 0 for an absent one
//   fields    the names of the spec's numbers, with a space after each
//   integers  the `integer` member of each of those numbers
//   reals     the `real` member of each
struct Request {
  ffi::Dictionary attributes;
  // The call's input tensors, followed by the initial values of results that are updated in place.
  ffi::RemainingArgs inputs;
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

// Fails a computation that starts after a GPU has recorded a fault. The fault is not cleared,
// because JAX keeps a computation's error in its results, which may never be read. Only the first
// op of a computation looks: if a later one failed on one GPU, the others could hang in a
// collective.
ffi::Error check_earlier_faults(ffi::RunId computation) {
  static std::mutex mutex;
  static std::optional<std::int64_t> last_checked;
  const std::scoped_lock lock(mutex);
  if (last_checked == computation.run_id) return ffi::Error::Success();
  Outcome earlier = peek_at_fault();
  if (earlier.status == STREW_OK) {
    last_checked = computation.run_id;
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
  std::copy_n(shape.begin(), std::min(tensor.ndim, kMaxRank), tensor.shape);
}

// Returns false if there is not one name for each number.
bool add_fields(std::string_view names, const std::vector<Number>& numbers, Arguments& arguments) {
  for (const Number number : numbers) {
    const std::size_t end = names.find(' ');
    if (end == std::string_view::npos) return false;
    arguments.add_field(names.substr(0, end), number);
    names.remove_prefix(end + 1);
  }
  return names.empty();
}

ffi::Error run(const Request& request, DLDevice device, const strew_context_options& options) {
  const auto name = request.attributes.get<std::string_view>("name");
  const auto dtypes = request.attributes.get<Integers>("dtypes");
  const auto fields = request.attributes.get<std::string_view>("fields");
  const auto integers = request.attributes.get<Integers>("integers");
  const auto reals = request.attributes.get<Reals>("reals");
  const bool is_well_formed = name.has_value() && dtypes.has_value() && integers.has_value() &&
                              reals.has_value() && integers->size() == reals->size() &&
                              dtypes->size() <= Arguments::kMaxTensors;
  const Call* const call = is_well_formed ? find_call(*name) : nullptr;
  if (call == nullptr) return ffi::Error::Internal("this version of Strew has no such call");

  std::vector<Number> numbers(integers->size());
  for (std::size_t i = 0; i < numbers.size(); ++i) numbers[i] = {(*integers)[i], (*reals)[i]};
  Arguments arguments;
  const std::string names =
      fields.has_value() ? std::string(*fields) : name_saved_fields(*name, numbers);
  if (!add_fields(names, numbers, arguments))
    return ffi::Error::InvalidArgument(std::string(*name) + ": each number needs one field name");

  std::size_t results = 0;
  std::size_t inputs = 0;
  for (const std::int64_t dtype : *dtypes) {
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
  return error_of(make_call(*call, options, arguments));
}

auto bind_request() {
  return ffi::Ffi::Bind().Attrs().RemainingArgs().RemainingRets().Ctx<ffi::RunId>();
}

// This uses Strew's own threads. A handler that waited for XLA's thread pool could deadlock, since
// it may itself be running on the pool's last free thread.
template <bool ReportsEarlier>
ffi::Error run_on_cpu(ffi::Dictionary attributes, ffi::RemainingArgs inputs,
                      ffi::RemainingRets results, ffi::RunId computation) {
  if constexpr (ReportsEarlier) {
    if (ffi::Error earlier = check_earlier_faults(computation); earlier.failure()) return earlier;
  }
  return run({attributes, inputs, results}, {kDLCPU, 0}, defaults<strew_context_options>());
}

// XLA cannot be asked for as much alignment as the kernels need, so this aligns a larger block.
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
ffi::Error run_on_gpu(ffi::Dictionary attributes, ffi::RemainingArgs inputs,
                      ffi::RemainingRets results, ffi::RunId computation, void* stream,
                      std::int32_t gpu, ffi::ScratchAllocator scratch) {
  if constexpr (ReportsEarlier) {
    if (ffi::Error earlier = check_earlier_faults(computation); earlier.failure()) return earlier;
  }
  auto options = defaults<strew_context_options>();
  options.device_type = gpu_type();
  options.stream = stream;
  // XLA takes its memory back as this returns, and reuses it in the order of its compute stream. So
  // an op on any other stream takes its scratch memory from Strew's own pool.
  if (stream == compute_stream) {
    options.allocator = &scratch;
    options.allocate = allocate_scratch;
    options.deallocate = [](void* /*allocator*/, void* /*block*/, std::size_t /*bytes*/) {};
  }
  return run({attributes, inputs, results}, {gpu_type(), gpu}, options);
}

// Without a handler, XLA would only say that it knows no such custom call.
template <DLDeviceType Gpu>
ffi::Error refuse(ffi::Dictionary /*attributes*/, ffi::RemainingArgs /*inputs*/,
                  ffi::RemainingRets /*results*/, ffi::RunId /*computation*/) {
  return ffi::Error::InvalidArgument(refusal_of(Gpu));
}

// No handler is marked as compatible with command buffers, because XLA replays those without
// running the handler's host code.
template <bool ReportsEarlier>
XlaHandlers make_handlers() {
  XLA_FFI_DEFINE_HANDLER(kOnCpu, run_on_cpu<ReportsEarlier>, bind_request());
  XLA_FFI_DEFINE_HANDLER(kInitialize, note_compute_stream,
                         ffi::Ffi::Bind<ffi::ExecutionStage::kInitialize>()
                             .Attrs()
                             .RemainingArgs()
                             .RemainingRets()
                             .Ctx<ffi::PlatformStream<void*>>());
  XLA_FFI_DEFINE_HANDLER(kOnGpu, run_on_gpu<ReportsEarlier>,
                         bind_request()
                             .Ctx<ffi::PlatformStream<void*>>()
                             .Ctx<ffi::DeviceOrdinal>()
                             .Ctx<ffi::ScratchAllocator>());
  XLA_FFI_DEFINE_HANDLER(kRefuseCuda, refuse<kDLCUDA>, bind_request());
  XLA_FFI_DEFINE_HANDLER(kRefuseRocm, refuse<kDLROCM>, bind_request());
  return {reinterpret_cast<void*>(kOnCpu), reinterpret_cast<void*>(kInitialize),
          reinterpret_cast<void*>(kBuiltFor == kDLCUDA ? kOnGpu : kRefuseCuda),
          reinterpret_cast<void*>(kBuiltFor == kDLROCM ? kOnGpu : kRefuseRocm)};
}

}  // namespace

XlaHandlers xla_handlers(bool report_earlier) {
  return report_earlier ? make_handlers<true>() : make_handlers<false>();
}

}  // namespace strew::python
