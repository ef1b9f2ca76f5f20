// The only file in kernels/gpu that names a GPU runtime or its library of primitives.
#pragma once

#ifdef __HIP__
#include <hip/hip_runtime.h>
#else
#include <cuda_runtime.h>
#endif

#include <cassert>
#include <cstddef>
#include <cstdint>
#include <string>
#include <type_traits>
#include <utility>

#ifdef STREW_VENDOR_SORT  // It takes seconds to parse, and one file needs it.
#ifdef __HIP__
#include <rocprim/device/device_radix_sort.hpp>
#else
#include <cub/device/device_radix_sort.cuh>
#endif
#endif

#include "strew/atomics/bits.h"

// Lets a kernel take the address of a parameter without copying it.
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 700
#define STREW_GRID_CONSTANT __grid_constant__
#else
#define STREW_GRID_CONSTANT
#endif

// Most names in the two runtimes differ only in their prefix.
#ifdef __HIP__
#define STREW_GPU(name) hip##name
#else
#define STREW_GPU(name) cuda##name
#endif

namespace strew::detail::gpu::vendor {

// The runtime.

using Error = STREW_GPU(Error_t);
using Stream = STREW_GPU(Stream_t);
using MemoryPool = STREW_GPU(MemPool_t);
inline constexpr Error kSuccess = STREW_GPU(Success);
inline constexpr Error kNotSupported = STREW_GPU(ErrorNotSupported);

struct Properties {
  int multiprocessors;
  int threads_per_multiprocessor;
  std::size_t shared_bytes_per_block;  // The most that a kernel can ask for.
  std::size_t memory_bytes;
  std::int64_t l2_bytes;
  bool reads_host_memory;

  [[nodiscard]] std::int64_t resident_threads() const {
    return std::int64_t{multiprocessors} * threads_per_multiprocessor;
  }
};

inline const char* describe(Error error) { return STREW_GPU(GetErrorString)(error); }
inline Error current_device(int* device) { return STREW_GPU(GetDevice)(device); }
inline Error set_device(int device) { return STREW_GPU(SetDevice)(device); }
inline void forget_error() { static_cast<void>(STREW_GPU(GetLastError)()); }

// While any thread captures any stream, a call that allocates, frees or waits would fail, and end
// that capture. This lets the thread make such calls for a scope.
class OutsideCapture {
 public:
  OutsideCapture() { exchange(); }
  ~OutsideCapture() { exchange(); }
  OutsideCapture(const OutsideCapture&) = delete;
  OutsideCapture& operator=(const OutsideCapture&) = delete;

 private:
  void exchange() { static_cast<void>(STREW_GPU(ThreadExchangeStreamCaptureMode)(&mode_)); }

  STREW_GPU(StreamCaptureMode) mode_ = STREW_GPU(StreamCaptureModeRelaxed);
};

inline Error synchronize(Stream stream) {
  const OutsideCapture outside_capture;
  return STREW_GPU(StreamSynchronize)(stream);
}

inline Error synchronize_device() { return STREW_GPU(DeviceSynchronize)(); }

// The null stream never does. An error here comes again at the launch, which reports it.
inline bool is_capturing(Stream stream) {
  if (stream == nullptr) return false;
  STREW_GPU(StreamCaptureStatus) status = STREW_GPU(StreamCaptureStatusNone);
  if (STREW_GPU(StreamIsCapturing)(stream, &status) != kSuccess) forget_error();
  return status == STREW_GPU(StreamCaptureStatusActive);
}

inline Error create_stream(Stream* stream) {
  return STREW_GPU(StreamCreateWithFlags)(stream, STREW_GPU(StreamNonBlocking));
}
inline Error allocate(void** block, std::size_t bytes) {
  const OutsideCapture outside_capture;
  return STREW_GPU(Malloc)(block, bytes);
}

inline void release(void* block) {
  const OutsideCapture outside_capture;
  if (STREW_GPU(Free)(block) != kSuccess) forget_error();
}

inline Error create_pool(int device, MemoryPool* pool) {
  STREW_GPU(MemPoolProps) options{};
  options.allocType = STREW_GPU(MemAllocationTypePinned);
  options.location = {STREW_GPU(MemLocationTypeDevice), device};
  return STREW_GPU(MemPoolCreate)(pool, &options);
}

// The pool holds on to this much freed memory between synchronisations.
inline Error keep_in_pool(MemoryPool pool, std::uint64_t bytes) {
  return STREW_GPU(MemPoolSetAttribute)(pool, STREW_GPU(MemPoolAttrReleaseThreshold), &bytes);
}

inline Error allocate_async(void** block, std::size_t bytes, MemoryPool pool, Stream stream) {
  const OutsideCapture outside_capture;
  return STREW_GPU(MallocFromPoolAsync)(block, bytes, pool, stream);
}
inline Error free_async(void* block, Stream stream) {
  const OutsideCapture outside_capture;
  return STREW_GPU(FreeAsync)(block, stream);
}
inline Error copy_async(void* to, const void* from, std::size_t bytes, Stream stream) {
  return STREW_GPU(MemcpyAsync)(to, from, bytes, STREW_GPU(MemcpyDefault), stream);
}
inline Error zero_async(void* block, std::size_t bytes, Stream stream) {
  return STREW_GPU(MemsetAsync)(block, 0, bytes, stream);
}

using KernelAttributes = STREW_GPU(FuncAttributes);

// It loads the kernel, and so fails if the build has no code for the device.
inline Error inspect(const void* kernel, KernelAttributes* attributes) {
  return STREW_GPU(FuncGetAttributes)(attributes, kernel);
}

// Lets a launch ask for all that the kernel's own arrays leave of `bytes`.
inline Error allow_shared_bytes(const void* kernel, std::size_t bytes) {
  KernelAttributes attributes{};
  if (const Error error = inspect(kernel, &attributes)) return error;
  return STREW_GPU(FuncSetAttribute)(kernel, STREW_GPU(FuncAttributeMaxDynamicSharedMemorySize),
                                     static_cast<int>(bytes - attributes.sharedSizeBytes));
}

inline Error resident_blocks(int* blocks, const void* kernel, int threads, std::size_t shared) {
  return STREW_GPU(OccupancyMaxActiveBlocksPerMultiprocessor)(blocks, kernel, threads, shared);
}

struct Launch {
  const void* kernel;
  unsigned blocks;
  unsigned threads;
  void** arguments;
  std::size_t shared_bytes;
  bool starts_early;  // It may start during the kernel before it, and calls await_earlier_kernels.
};

inline Error launch_in_turn(const Launch& how, Stream stream) {
  return STREW_GPU(LaunchKernel)(how.kernel, how.blocks, how.threads, how.arguments,
                                 how.shared_bytes, stream);
}

// A device as its owner knows it, and as the build must name it.
struct Model {
  std::string name;
  std::string architecture;
};

// Where the vendors differ. allocate_mapped gives host memory that kernels can write at the same
// address. sort_pairs is a stable sort on the low `bits` of the keys, which swaps each pair of
// arrays as needed to leave the result in the first; with no scratch block, it only sets
// `scratch_bytes`. load_once is for data that should not push anything else out of the caches.
// disguised returns its argument, which the compiler then takes for a new value. fail_on_fault
// ends all work on the device, whether or not NDEBUG is set.

#ifdef __HIP__

inline constexpr bool kIsHip = true;
inline constexpr bool kAddsSharedFloats = true;
inline constexpr std::size_t kDefaultSharedBytes = 64 << 10;

inline constexpr char kHowToBuildFor[] = "Build it with --//third_party/rocm:archs=";

inline bool means_no_code(Error error) {
  return error == hipErrorNoBinaryForGpu || error == hipErrorInvalidDeviceFunction;
}

// A grid is counted in threads, in 32 bits.
constexpr std::int64_t most_blocks(int threads) { return UINT32_MAX / threads; }

inline bool can_start_early(const KernelAttributes& /*kernel*/) { return false; }
inline Error launch(const Launch& how, Stream stream) { return launch_in_turn(how, stream); }
__device__ inline void await_earlier_kernels() {}

inline Error properties(int device, Properties* result, Model* model) {
  hipDeviceProp_t all{};
  const Error error = hipGetDeviceProperties(&all, device);
  const std::string with_features = all.gcnArchName;  // As in gfx90a:xnack-.
  *model = {all.name, with_features.substr(0, with_features.find(':'))};
  *result = {all.multiProcessorCount, all.maxThreadsPerMultiProcessor,
             all.sharedMemPerBlock,   all.totalGlobalMem,
             all.l2CacheSize,         all.pageableMemoryAccess != 0};
  // HIP says that it may leave these at zero.
  if (result->threads_per_multiprocessor == 0) result->threads_per_multiprocessor = 2048;
  if (result->l2_bytes == 0) result->l2_bytes = 4 << 20;
  return error;
}

inline bool is_plain_host_memory(const void* address) {
  hipPointerAttribute_t attributes{};
  const Error error = hipPointerGetAttributes(&attributes, address);
  if (error != kSuccess) forget_error();
  // HIP 5 refuses an address that it does not know. HIP 6 answers, with no device address.
  return error == hipErrorInvalidValue ||
         (error == kSuccess && attributes.devicePointer == nullptr);
}

inline Error allocate_mapped(void** block, std::size_t bytes) {
  return hipHostMalloc(block, bytes,
                       hipHostMallocMapped | hipHostMallocPortable | hipHostMallocCoherent);
}

#ifdef STREW_VENDOR_SORT
inline Error sort_pairs(void* scratch, std::size_t& scratch_bytes, std::uint32_t* (&keys)[2],
                        std::uint32_t* (&values)[2], std::uint32_t count, int bits, Stream stream) {
  forget_error();
  rocprim::double_buffer<std::uint32_t> key_buffer(keys[0], keys[1]);
  rocprim::double_buffer<std::uint32_t> value_buffer(values[0], values[1]);
  const Error error = rocprim::radix_sort_pairs(scratch, scratch_bytes, key_buffer, value_buffer,
                                                count, 0, bits, stream);
  if (key_buffer.current() != keys[0]) std::swap(keys[0], keys[1]);
  if (value_buffer.current() != values[0]) std::swap(values[0], values[1]);
  return error;
}
#endif

__device__ inline void fail_on_fault() { __builtin_trap(); }

// These GPUs have no instruction for it.
__device__ inline void prefetch(const void* /*address*/) {}

__device__ inline unsigned disguised(unsigned value) {
  asm volatile("" : "+v"(value));
  return value;
}

using Quad = unsigned __attribute__((ext_vector_type(4)));

template <class Word>
__device__ Word load_once(const Word* address) {
  return __builtin_nontemporal_load(address);
}

#else

inline constexpr bool kIsHip = false;
inline constexpr bool kAddsSharedFloats = false;  // It takes a compare-exchange loop.
inline constexpr std::size_t kDefaultSharedBytes = 48 << 10;

inline constexpr char kHowToBuildFor[] =
    "Build it with STREW_CUDA_ARCHS, or Bazel's --//third_party/cuda:archs, set to ";

inline bool means_no_code(Error error) {
  return error == cudaErrorNoKernelImageForDevice || error == cudaErrorInvalidDeviceFunction ||
         error == cudaErrorUnsupportedPtxVersion || error == cudaErrorJitCompilerNotFound ||
         error == cudaErrorJitCompilationDisabled;
}

constexpr std::int64_t most_blocks(int /*threads*/) { return INT32_MAX; }

// It depends on the code that was loaded, which may be for an older GPU than this one.
inline bool can_start_early(const KernelAttributes& kernel) {
  // Before 12.3, a graph cannot capture such a launch.
  return CUDART_VERSION >= 12030 && kernel.ptxVersion >= 90;
}

inline Error launch(const Launch& how, Stream stream) {
  if (!how.starts_early) return launch_in_turn(how, stream);
  cudaLaunchAttribute early{};
  early.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  early.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t config{how.blocks, how.threads, how.shared_bytes, stream, &early, 1};
  return cudaLaunchKernelExC(&config, how.kernel, how.arguments);
}

// It then lets the next kernel start, so that its launch is hidden behind this one.
__device__ inline void await_earlier_kernels() {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait; griddepcontrol.launch_dependents;" ::: "memory");
#endif
}

inline Error properties(int device, Properties* result, Model* model) {
  cudaDeviceProp all{};
  const Error error = cudaGetDeviceProperties(&all, device);
  *model = {all.name, "sm_" + std::to_string(10 * all.major + all.minor)};
  *result = {all.multiProcessorCount,
             all.maxThreadsPerMultiProcessor,
             all.sharedMemPerBlockOptin,
             all.totalGlobalMem,
             all.l2CacheSize,
             all.pageableMemoryAccess != 0};
  return error;
}

inline bool is_plain_host_memory(const void* address) {
  cudaPointerAttributes attributes{};
  return cudaPointerGetAttributes(&attributes, address) == kSuccess &&
         attributes.type == cudaMemoryTypeUnregistered;
}

inline Error allocate_mapped(void** block, std::size_t bytes) {
  return cudaHostAlloc(block, bytes, cudaHostAllocMapped | cudaHostAllocPortable);
}

#ifdef STREW_VENDOR_SORT
inline Error sort_pairs(void* scratch, std::size_t& scratch_bytes, std::uint32_t* (&keys)[2],
                        std::uint32_t* (&values)[2], std::uint32_t count, int bits, Stream stream) {
  forget_error();  // CUB would report an old error, which the caller has dealt with, as its own.
  cub::DoubleBuffer<std::uint32_t> key_buffer(keys[0], keys[1]);
  cub::DoubleBuffer<std::uint32_t> value_buffer(values[0], values[1]);
  const Error error = cub::DeviceRadixSort::SortPairs(scratch, scratch_bytes, key_buffer,
                                                      value_buffer, count, 0, bits, stream);
  if (key_buffer.Current() != keys[0]) std::swap(keys[0], keys[1]);
  if (value_buffer.Current() != values[0]) std::swap(values[0], values[1]);
  return error;
}
#endif

__device__ inline void fail_on_fault() {
  assert(false && "Strew met a bad index or other bad data, which strew.check() names");
  __trap();
}

// Starts bringing global memory into L2.
__device__ inline void prefetch(const void* address) {
  asm volatile("prefetch.global.L2 [%0];" ::"l"(__cvta_generic_to_global(address)));
}

__device__ inline unsigned disguised(unsigned value) {
  asm volatile("" : "+r"(value));
  return value;
}

using Quad = uint4;

template <class Word>
__device__ Word load_once(const Word* address) {
  return __ldcs(address);
}

#endif

template <class T>
using WordOf = std::conditional_t<sizeof(T) == 16, Quad,
                                  std::conditional_t<sizeof(T) == 8, unsigned long long, Bits<T>>>;

template <class T>
__device__ T load_streaming(const T* address) {
  static_assert(alignof(T) == sizeof(T) && sizeof(T) <= 16);
  return bit_cast<T>(load_once(reinterpret_cast<const WordOf<T>*>(address)));
}

// As whole words, or the compiler would give each narrow element a register of its own.
template <class T>
__device__ T load_whole(const T* address) {
  if constexpr (sizeof(T) > 16) {
    return *address;
  } else {
    const WordOf<T> word = *reinterpret_cast<const WordOf<T>*>(address);
    return bit_cast<T>(word);
  }
}

}  // namespace strew::detail::gpu::vendor

#undef STREW_GPU
