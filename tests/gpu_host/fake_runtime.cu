#include <algorithm>
#include <cstring>
#include <deque>
#include <utility>

#include "strew/bench/support/gpu_runtime.h"
#include "strew/tests/gpu_host/fake_runtime.h"

namespace strew::test::fake {
namespace {

using Error = STREW_GPU(Error_t);
using Stream = STREW_GPU(Stream_t);
using Event = STREW_GPU(Event_t);
using Pool = STREW_GPU(MemPool_t);
using CaptureMode = STREW_GPU(StreamCaptureMode);
constexpr Error kSuccess = STREW_GPU(Success);
constexpr Error kNoMemory = STREW_GPU(ErrorMemoryAllocation);

#ifdef __HIP__
constexpr Error kNoCode = hipErrorNoBinaryForGpu;
#else
constexpr Error kNoCode = cudaErrorNoKernelImageForDevice;
#endif

int current_device = 0;
Runtime runtime{};
Error last_error = kSuccess;  // The vendor's sort learns of a failed launch here.
CaptureMode capture_mode = STREW_GPU(StreamCaptureModeGlobal);

bool fails() { return runtime.calls++ == runtime.failing_call; }

// For the calls that a capture elsewhere forbids.
bool breaks_capture() {
  const bool breaks = runtime.is_capturing && capture_mode == STREW_GPU(StreamCaptureModeGlobal);
  runtime.broken_captures += breaks ? 1 : 0;
  return breaks;
}

template <class Handle>
Error acquire(Handle* handle, std::size_t bytes = 1) {
  *handle = static_cast<Handle>(runtime.address_for(bytes));  // A failure may leave anything.
  if (fails()) return kNoMemory;
  ++runtime.held;
  return kSuccess;
}

Error allocate(void** block, std::size_t bytes) {
  return breaks_capture() ? STREW_GPU(ErrorStreamCaptureUnsupported) : acquire(block, bytes);
}

Error release() {
  if (breaks_capture()) return STREW_GPU(ErrorStreamCaptureUnsupported);
  --runtime.held;
  return kSuccess;
}

// The host reads this memory, so it is real, and lasts.
Error allocate_mapped(void** block, std::size_t bytes) {
  static std::deque<std::vector<char>> blocks;
  const Error error = allocate(block, bytes);
  if (error == kSuccess) *block = blocks.emplace_back(bytes).data();
  return error;
}

Error enqueue() { return fails() ? last_error = STREW_GPU(ErrorLaunchFailure) : kSuccess; }

std::size_t most_shared_bytes() { return std::size_t{1024} * runtime.card.shared_kib_per_block; }

std::size_t shared_bytes_unasked() { return kIsHip ? most_shared_bytes() : 48 << 10; }

bool fits_shared_memory(const void* kernel, std::size_t bytes) {
  return bytes <= std::max(shared_bytes_unasked(), runtime.granted_shared_bytes[kernel]);
}

bool fits_grid(std::uint64_t blocks, std::uint64_t threads) {
  return blocks >= 1 && threads >= 1 && threads <= 1024 &&
         (kIsHip ? blocks * threads <= UINT32_MAX : blocks <= INT32_MAX);
}

template <class Properties>
void describe(Properties* all) {
  const Card& card = runtime.card;
  *all = {};
  card.name.copy(all->name, sizeof all->name - 1);
  all->warpSize = card.architecture.rfind("gfx9", 0) == 0 ? 64 : 32;
  all->maxThreadsPerBlock = 1024;
  all->multiProcessorCount = card.multiprocessors;
  all->maxThreadsPerMultiProcessor = card.threads_per_multiprocessor;
  all->sharedMemPerBlock = shared_bytes_unasked();
  all->l2CacheSize = card.l2_mib << 20;
  all->totalGlobalMem = static_cast<std::size_t>(card.memory_gib) << 30;
  all->pageableMemoryAccess = 1;
#ifdef __HIP__
  (card.architecture + ":xnack-").copy(all->gcnArchName, sizeof all->gcnArchName - 1);
#else
  const int capability = std::stoi(card.architecture.substr(std::strlen("sm_")));
  all->major = capability / 10;
  all->minor = capability % 10;
  all->sharedMemPerBlockOptin = most_shared_bytes();
#endif
}

}  // namespace

std::vector<Card> cards() {
  if (kIsHip) {
    // RDNA's multiprocessor is a pair of compute units. From the MI300 on, L2 is that of one die.
    return {{"RX9070XT", "gfx1201", 32, 2048, 64, 8, 16},
            {"RX7900XTX", "gfx1100", 48, 2048, 64, 6, 24},
            {"MI210", "gfx90a", 104, 2048, 64, 8, 64},
            {"MI300X", "gfx942", 304, 2048, 64, 4, 192},
            {"MI355X", "gfx950", 256, 2048, 160, 4, 288}};
  }
  return {{"T4", "sm_75", 40, 1024, 64, 4, 16},
          {"A10", "sm_86", 72, 1536, 99, 6, 24},
          {"A100", "sm_80", 108, 2048, 163, 40, 80},
          {"H200", "sm_90", 132, 2048, 227, 50, 141}};
}

void* Runtime::address_for(std::size_t bytes) {
  constexpr std::size_t kAlignment = 512;
  const std::uintptr_t address = next_address;
  next_address += (bytes / kAlignment + 1) * kAlignment;
  return reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr)
}

Runtime& plug_in(const Card& card) {
  ++current_device;
  return runtime = {card};
}

// The symbol is named through the vendor's header, whose macros add a version to some.
#define FAKE_QUOTED(text) #text
#define FAKE_SYMBOL(name) FAKE_QUOTED(name)
#define FAKE(name, ...)                                      \
  Error name(__VA_ARGS__) asm(FAKE_SYMBOL(STREW_GPU(name))); \
  Error name(__VA_ARGS__)

// NOLINTBEGIN(misc-use-internal-linkage)

FAKE(GetLastError) { return std::exchange(last_error, kSuccess); }
FAKE(PeekAtLastError) { return last_error; }
FAKE(Memcpy, void*, const void*, std::size_t, STREW_GPU(MemcpyKind)) { return kSuccess; }
FAKE(MemsetAsync, void*, int, std::size_t, Stream) { return enqueue(); }
FAKE(MemcpyAsync, void*, const void*, std::size_t, STREW_GPU(MemcpyKind), Stream) {
  return enqueue();
}

FAKE(GetDevice, int* device) {
  *device = current_device;
  return kSuccess;
}

FAKE(SetDevice, int device) {
  current_device = device;
  return kSuccess;
}

FAKE(DeviceSynchronize) {
  runtime.unfinished_launches = 0;
  return kSuccess;
}

FAKE(StreamIsCapturing, Stream stream, STREW_GPU(StreamCaptureStatus) * status) {
  ++runtime.capture_queries;
  *status = stream == runtime.captured_stream ? STREW_GPU(StreamCaptureStatusActive)
                                              : STREW_GPU(StreamCaptureStatusNone);
  return kSuccess;
}

FAKE(StreamGetCaptureInfo, Stream stream, STREW_GPU(StreamCaptureStatus) * status,
     unsigned long long* id) {
  *id = runtime.capture_id;
  return StreamIsCapturing(stream, status);
}

FAKE(EventCreate, Event* event) {
  *event = nullptr;  // Only the benchmarks' clocks make these, and they are not counted.
  return kSuccess;
}
FAKE(EventCreateWithFlags, Event* event, unsigned) { return acquire(event); }
FAKE(EventDestroy, Event event) {
  runtime.held -= event != nullptr ? 1 : 0;
  return kSuccess;
}
FAKE(EventRecord, Event event, Stream stream) {
  runtime.recorded[event] = stream;
  return kSuccess;
}
FAKE(StreamWaitEvent, Stream stream, Event event, unsigned) {
  if (runtime.refuses_waits) return last_error = STREW_GPU(ErrorStreamCaptureIsolation);
  runtime.waits.emplace_back(stream, runtime.recorded[event]);
  return kSuccess;
}

FAKE(ThreadExchangeStreamCaptureMode, CaptureMode* mode) {
  std::swap(*mode, capture_mode);
  return kSuccess;
}

FAKE(StreamCreateWithFlags, Stream* stream, unsigned) { return acquire(stream); }
FAKE(StreamSynchronize, Stream) {
  if (breaks_capture()) return STREW_GPU(ErrorStreamCaptureUnsupported);
  ++runtime.synchronizations;
  runtime.unfinished_launches = 0;
  return kSuccess;
}

FAKE(Malloc, void** block, std::size_t bytes) {
  if (bytes > runtime.free_bytes) return last_error = kNoMemory;
  if (const Error error = allocate(block, bytes)) return error;
  runtime.free_bytes -= runtime.blocks[*block] = bytes;
  return kSuccess;
}
FAKE(Free, void* block) {
  if (const auto freed = runtime.blocks.extract(block)) runtime.free_bytes += freed.mapped();
  runtime.frees_under_kernels += runtime.unfinished_launches != 0 ? 1 : 0;
  return release();
}

FAKE(MemPoolCreate, Pool* pool, const STREW_GPU(MemPoolProps) *) {
  ++runtime.pools;
  return runtime.card.has_pools ? acquire(pool) : STREW_GPU(ErrorNotSupported);
}
FAKE(MemPoolSetAttribute, Pool pool, STREW_GPU(MemPoolAttr), void*) {
  return pool == nullptr || fails() ? STREW_GPU(ErrorInvalidValue) : kSuccess;
}
FAKE(MallocFromPoolAsync, void** block, std::size_t bytes, Pool pool, Stream) {
  return pool != nullptr ? allocate(block, bytes) : STREW_GPU(ErrorInvalidValue);
}
FAKE(FreeAsync, void*, Stream) {
  return runtime.card.has_pools ? release() : STREW_GPU(ErrorNotSupported);
}

FAKE(FuncGetAttributes, STREW_GPU(FuncAttributes) * attributes, const void*) {
  *attributes = {};
#ifdef __CUDA_ARCH_LIST__
  constexpr int kBuilt[] = {__CUDA_ARCH_LIST__};  // CUB accepts no other.
  attributes->ptxVersion = kBuilt[0] / 10;
#endif
  return runtime.card.has_code ? kSuccess : kNoCode;
}

FAKE(FuncSetAttribute, const void* kernel, STREW_GPU(FuncAttribute), int bytes) {
  if (static_cast<std::size_t>(bytes) > most_shared_bytes()) return STREW_GPU(ErrorInvalidValue);
  runtime.granted_shared_bytes[kernel] = bytes;
  return kSuccess;
}

FAKE(OccupancyMaxActiveBlocksPerMultiprocessor, int* blocks, const void*, int threads,
     std::size_t shared) {
  *blocks = std::min(runtime.card.threads_per_multiprocessor / threads,
                     static_cast<int>(most_shared_bytes() / std::max<std::size_t>(shared, 1)));
  return kSuccess;
}

FAKE(LaunchKernel, const void* kernel, dim3 blocks, dim3 threads, void** arguments,
     std::size_t shared, Stream) {
  if (!fits_grid(blocks.x, threads.x)) return STREW_GPU(ErrorInvalidConfiguration);
  if (!fits_shared_memory(kernel, shared)) return STREW_GPU(ErrorInvalidValue);
  runtime.launches_after_failure += runtime.has_failed() ? 1 : 0;
  if (runtime.on_launch) runtime.on_launch(arguments);
  ++runtime.launches;
  ++runtime.unfinished_launches;
  return enqueue();
}

#ifdef __HIP__

FAKE(HostMalloc, void** block, std::size_t bytes, unsigned) {
  return allocate_mapped(block, bytes);
}

FAKE(GetDeviceProperties, hipDeviceProp_t* all, int) {
  describe(all);
  return kSuccess;
}

#else

FAKE(HostAlloc, void** block, std::size_t bytes, unsigned) { return allocate_mapped(block, bytes); }

FAKE(GetDeviceProperties, cudaDeviceProp* all, int) {
  describe(all);
  return kSuccess;
}

FAKE(LaunchKernelExC, const cudaLaunchConfig_t* how, const void* kernel, void** arguments) {
  return LaunchKernel(kernel, how->gridDim, how->blockDim, arguments, how->dynamicSmemBytes,
                      how->stream);
}

// The rest are for CUB.

FAKE(GetDeviceCount, int* count) {
  *count = 128;  // It asks once, and has room for this many.
  return kSuccess;
}

FAKE(DeviceGetAttribute, int* value, cudaDeviceAttr attribute, int) {
  *value = attribute == cudaDevAttrMultiProcessorCount ? runtime.card.multiprocessors : INT32_MAX;
  return kSuccess;
}

FAKE(OccupancyMaxActiveBlocksPerMultiprocessorWithFlags, int* blocks, const void* kernel,
     int threads, std::size_t shared, unsigned) {
  return OccupancyMaxActiveBlocksPerMultiprocessor(blocks, kernel, threads, shared);
}

#endif

// NOLINTEND(misc-use-internal-linkage)

}  // namespace strew::test::fake
