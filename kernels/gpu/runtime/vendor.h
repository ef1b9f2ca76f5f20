// The only file in kernels/gpu that names a GPU runtime or its library of primitives.
#pragma once

#ifdef __HIP__
#include <hip/hip_runtime.h>
#else
#include <cuda_runtime.h>
// Some packagings of the toolkit leave it out.
#if defined(STREW_VENDOR_RANGES) && __has_include(<nvtx3/nvToolsExt.h>)
#include <nvtx3/nvToolsExt.h>
#endif
#endif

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
#include "strew/kernels/gpu/tuning/properties.h"

// A failed assert calls this. NDEBUG hides it, but a kernel that meets a fault must still say why.
#ifdef __NVCC__
extern "C" __host__ __device__ void __assert_fail(const char*, const char*, unsigned,
                                                  const char*) noexcept;
#endif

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

// The null stream is never captured. An error here comes again at the launch, which reports it.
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
  bool is_dependent;  // It may start during the kernel before it, and calls wait_for_prior_kernels.
};

inline Error launch_in_order(const Launch& how, Stream stream) {
  return STREW_GPU(LaunchKernel)(how.kernel, how.blocks, how.threads, how.arguments,
                                 how.shared_bytes, stream);
}

template <class RuntimeProperties>
void read_common_properties(const RuntimeProperties& all, Properties* card) {
  card->name = all.name;
  card->multiprocessors = all.multiProcessorCount;
  card->threads_per_multiprocessor = all.maxThreadsPerMultiProcessor;
  card->default_shared_bytes = all.sharedMemPerBlock;
  card->memory_bytes = all.totalGlobalMem;
  card->l2_bytes = all.l2CacheSize;
  card->reads_host_memory = all.pageableMemoryAccess != 0;
}

// A named range on the calling thread's timeline. With no profiler attached, NVTX only tests a
// pointer. AMD's counterpart needs a library at run time, so HIP has no ranges.
#ifdef STREW_VENDOR_RANGES
#ifdef NVTX_VERSION
inline nvtxDomainHandle_t range_domain() {
  static auto* const domain = nvtxDomainCreateA("strew");
  return domain;
}

inline void push_range(const char* name) {
  nvtxEventAttributes_t range{};
  range.version = NVTX_VERSION;
  range.size = sizeof range;
  range.messageType = NVTX_MESSAGE_TYPE_ASCII;
  range.message.ascii = name;
  nvtxDomainRangePushEx(range_domain(), &range);
}
inline void pop_range() { nvtxDomainRangePop(range_domain()); }
#else
inline void push_range(const char* /*name*/) {}
inline void pop_range() {}
#endif
#endif

// Where the vendors differ. Each half defines the same names:
//
//   kAddsSharedFloats        whether shared memory has an atomic add for floats
//   read_properties          the card's sizes
//   read_instructions        which instructions the code that is loaded on it can use
//   wait_for_prior_kernels   the device's side of a dependent launch
//   allocate_mapped          host memory that kernels can write at the same address
//   sort_pairs               a stable radix sort on the low `bits` of the keys. It swaps each
//                            pair of arrays as needed to leave the result in the first. With no
//                            scratch block, it only sets `scratch_bytes`.
//   fail_on_fault            ends all work on the device, whether or not NDEBUG is set
//   optimisation_barrier     returns its argument, which the compiler then takes for a new value
//   exchange_in_team         the word of the lane whose number differs by the bit `distance`. A
//                            team is an aligned power of two of lanes, all of which call it.
//   load_once, store_once    an access that should not push anything else out of the caches

#ifdef __HIP__

inline constexpr bool kIsHip = true;
inline constexpr bool kAddsSharedFloats = true;

inline constexpr char kHowToBuildFor[] = "Build it with --//third_party/rocm:archs=";

inline bool means_no_code(Error error) {
  return error == hipErrorNoBinaryForGpu || error == hipErrorInvalidDeviceFunction;
}

// A grid is counted in threads, in 32 bits.
constexpr std::int64_t most_blocks(int threads) { return UINT32_MAX / threads; }

inline void read_instructions(const KernelAttributes& /*loaded*/, Properties* /*card*/) {}
inline Error launch(const Launch& how, Stream stream) { return launch_in_order(how, stream); }
__device__ inline void wait_for_prior_kernels() {}

inline Error read_properties(int device, Properties* card) {
  hipDeviceProp_t all{};
  const Error error = hipGetDeviceProperties(&all, device);
  const std::string with_features = all.gcnArchName;  // As in gfx90a:xnack-.
  read_common_properties(all, card);
  card->architecture = with_features.substr(0, with_features.find(':'));
  card->shared_bytes_per_block = all.sharedMemPerBlock;
  // HIP says that it may leave these at zero.
  if (card->threads_per_multiprocessor == 0) card->threads_per_multiprocessor = 2048;
  if (card->l2_bytes == 0) card->l2_bytes = 4 << 20;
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

__device__ inline unsigned optimisation_barrier(unsigned value) {
  asm volatile("" : "+v"(value));
  return value;
}

__device__ inline unsigned exchange_in_team(unsigned word, unsigned distance, unsigned /*team*/) {
  return __shfl_xor(word, static_cast<int>(distance));
}

using Quad = unsigned __attribute__((ext_vector_type(4)));

template <class Word>
__device__ Word load_once(const Word* address) {
  return __builtin_nontemporal_load(address);
}
__device__ inline void store_once(Quad* address, Quad word) {
  __builtin_nontemporal_store(word, address);
}

#else

inline constexpr bool kIsHip = false;
inline constexpr bool kAddsSharedFloats = false;  // It takes a compare-exchange loop.

inline constexpr char kHowToBuildFor[] =
    "Build it with STREW_CUDA_ARCHS, or Bazel's --//third_party/cuda:archs, set to ";

inline bool means_no_code(Error error) {
  return error == cudaErrorNoKernelImageForDevice || error == cudaErrorInvalidDeviceFunction ||
         error == cudaErrorUnsupportedPtxVersion || error == cudaErrorJitCompilerNotFound ||
         error == cudaErrorJitCompilationDisabled;
}

constexpr std::int64_t most_blocks(int /*threads*/) { return INT32_MAX; }

// The driver may have compiled code that was built for an older card than this one.
inline void read_instructions(const KernelAttributes& loaded, Properties* card) {
  card->has_vector_atomics &= loaded.ptxVersion >= 90;
  // Before CUDA 12.3, a graph cannot capture a dependent launch.
  card->has_dependent_launch &= loaded.ptxVersion >= 90 && CUDART_VERSION >= 12030;
}

inline Error launch(const Launch& how, Stream stream) {
  if (!how.is_dependent) return launch_in_order(how, stream);
  cudaLaunchAttribute early{};
  early.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  early.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t config{how.blocks, how.threads, how.shared_bytes, stream, &early, 1};
  return cudaLaunchKernelExC(&config, how.kernel, how.arguments);
}

// The second instruction lets the next kernel start, which hides its launch behind this one.
__device__ inline void wait_for_prior_kernels() {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait; griddepcontrol.launch_dependents;" ::: "memory");
#endif
}

inline Error read_properties(int device, Properties* card) {
  cudaDeviceProp all{};
  const Error error = cudaGetDeviceProperties(&all, device);
  read_common_properties(all, card);
  const int capability = 10 * all.major + all.minor;
  card->architecture = "sm_" + std::to_string(capability);
  card->shared_bytes_per_block = all.sharedMemPerBlockOptin;
  card->has_vector_atomics = card->has_dependent_launch = capability >= 90;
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
  __assert_fail("Strew met a bad index or other bad data; after a graph, strew.check() names it",
                __FILE__, __LINE__, __func__);
  __trap();
}

// Starts bringing global memory into L2.
__device__ inline void prefetch(const void* address) {
  asm volatile("prefetch.global.L2 [%0];" ::"l"(__cvta_generic_to_global(address)));
}

__device__ inline unsigned optimisation_barrier(unsigned value) {
  asm volatile("" : "+r"(value));
  return value;
}

__device__ inline unsigned exchange_in_team(unsigned word, unsigned distance, unsigned team) {
  const unsigned members = ~0U >> (32 - team) << (threadIdx.x % 32 & ~(team - 1));
  return __shfl_xor_sync(members, word, static_cast<int>(distance));
}

using Quad = uint4;

template <class Word>
__device__ Word load_once(const Word* address) {
  return __ldcs(address);
}
__device__ inline void store_once(Quad* address, Quad word) {
  asm volatile(
      "st.global.cs.v4.u32 [%0], {%1, %2, %3, %4};" ::"l"(__cvta_generic_to_global(address)),
      "r"(word.x), "r"(word.y), "r"(word.z), "r"(word.w)
      : "memory");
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

// It loads whole words, since the compiler would otherwise give each narrow element a register.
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
