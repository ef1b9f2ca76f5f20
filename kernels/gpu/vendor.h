// The only file in kernels/gpu that names a GPU runtime or its library of primitives.
#pragma once

#include <cuda_runtime.h>

#include <cstddef>
#include <cstdint>
#include <type_traits>

#ifdef STREW_VENDOR_SORT  // It takes seconds to parse, and one file needs it.
#include <cub/device/device_radix_sort.cuh>
#endif

#include "strew/atomics/bits.h"

namespace strew::detail::gpu::vendor {

// The runtime.

using Error = cudaError_t;
using Stream = cudaStream_t;
using MemoryPool = cudaMemPool_t;
inline constexpr Error kSuccess = cudaSuccess;

struct Properties {
  int multiprocessors;
  int threads_per_multiprocessor;
  std::size_t shared_bytes_per_block;  // The most that a kernel can ask for.
  std::size_t memory_bytes;
  bool reads_host_memory;
};

inline const char* describe(Error error) { return cudaGetErrorString(error); }
inline Error current_device(int* device) { return cudaGetDevice(device); }
inline Error set_device(int device) { return cudaSetDevice(device); }
inline Error synchronize(Stream stream) { return cudaStreamSynchronize(stream); }
inline void forget_error() { cudaGetLastError(); }

inline Error properties(int device, Properties* result) {
  cudaDeviceProp all{};
  const Error error = cudaGetDeviceProperties(&all, device);
  *result = {all.multiProcessorCount, all.maxThreadsPerMultiProcessor, all.sharedMemPerBlockOptin,
             all.totalGlobalMem, all.pageableMemoryAccess != 0};
  return error;
}

inline bool is_plain_host_memory(const void* address) {
  cudaPointerAttributes attributes{};
  return cudaPointerGetAttributes(&attributes, address) == kSuccess &&
         attributes.type == cudaMemoryTypeUnregistered;
}

// Lets this thread allocate, for as long as it lives, while some stream is being captured.
class OutsideCapture {
 public:
  OutsideCapture() { cudaThreadExchangeStreamCaptureMode(&mode_); }
  ~OutsideCapture() { cudaThreadExchangeStreamCaptureMode(&mode_); }
  OutsideCapture(const OutsideCapture&) = delete;
  OutsideCapture& operator=(const OutsideCapture&) = delete;

 private:
  cudaStreamCaptureMode mode_ = cudaStreamCaptureModeRelaxed;
};

inline Error create_stream(Stream* stream) {
  return cudaStreamCreateWithFlags(stream, cudaStreamNonBlocking);
}
inline Error allocate(void** block, std::size_t bytes) { return cudaMalloc(block, bytes); }

// Host memory that kernels can write at the same address.
inline Error allocate_mapped(void** block, std::size_t bytes) {
  return cudaHostAlloc(block, bytes, cudaHostAllocMapped | cudaHostAllocPortable);
}

// A pool that holds on to `kept_bytes` of freed memory between synchronisations.
inline Error create_pool(int device, std::uint64_t kept_bytes, MemoryPool* pool) {
  cudaMemPoolProps options{};
  options.allocType = cudaMemAllocationTypePinned;
  options.location = {cudaMemLocationTypeDevice, device};
  if (const Error error = cudaMemPoolCreate(pool, &options)) return error;
  return cudaMemPoolSetAttribute(*pool, cudaMemPoolAttrReleaseThreshold, &kept_bytes);
}

inline Error allocate_async(void** block, std::size_t bytes, MemoryPool pool, Stream stream) {
  return cudaMallocFromPoolAsync(block, bytes, pool, stream);
}
inline Error free_async(void* block, Stream stream) { return cudaFreeAsync(block, stream); }
inline Error zero_async(void* block, std::size_t bytes, Stream stream) {
  return cudaMemsetAsync(block, 0, bytes, stream);
}

inline constexpr std::size_t kDefaultSharedBytes = 48 << 10;

inline Error allow_shared_bytes(const void* kernel, std::size_t bytes) {
  return cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                              static_cast<int>(bytes));
}

inline Error resident_blocks(int* blocks, const void* kernel, int threads, std::size_t shared) {
  return cudaOccupancyMaxActiveBlocksPerMultiprocessor(blocks, kernel, threads, shared);
}

inline Error launch(const void* kernel, unsigned blocks, unsigned threads, void** arguments,
                    std::size_t shared_bytes, Stream stream) {
  return cudaLaunchKernel(kernel, blocks, threads, arguments, shared_bytes, stream);
}

#ifdef STREW_VENDOR_SORT
// A stable sort on the low `bits` of the keys. Each pair of arrays is swapped as needed to leave
// the result in the first. With no scratch block, it only sets `scratch_bytes`.
inline Error sort_pairs(void* scratch, std::size_t& scratch_bytes, std::uint32_t* (&keys)[2],
                        std::uint32_t* (&values)[2], std::uint32_t count, int bits, Stream stream) {
  forget_error();  // CUB would report an old error, which the caller has dealt with, as its own.
  cub::DoubleBuffer<std::uint32_t> key_buffer(keys[0], keys[1]);
  cub::DoubleBuffer<std::uint32_t> value_buffer(values[0], values[1]);
  const Error error = cub::DeviceRadixSort::SortPairs(scratch, scratch_bytes, key_buffer,
                                                      value_buffer, count, 0, bits, stream);
  keys[0] = key_buffer.Current();
  keys[1] = key_buffer.Alternate();
  values[0] = value_buffer.Current();
  values[1] = value_buffer.Alternate();
  return error;
}
#endif

// Device code. Every lane of a warp must make the warp-wide calls together.

inline constexpr int kWarpLanes = 32;
using LaneMask = std::uint32_t;

__device__ inline LaneMask ballot(bool vote) { return __ballot_sync(~LaneMask{0}, vote); }

__device__ inline int count_lanes(LaneMask mask) { return __popc(mask); }

template <class T>
__device__ T shuffle_down(T value, unsigned distance) {
  return __shfl_down_sync(~LaneMask{0}, value, distance);
}

// Starts bringing global memory into L2.
__device__ inline void prefetch(const void* address) {
  asm volatile("prefetch.global.L2 [%0];" ::"l"(__cvta_generic_to_global(address)));
}

// For data that is read once, and so should not push anything else out of the caches.
template <class T>
__device__ T load_streaming(const T* address) {
  static_assert(alignof(T) == sizeof(T) && sizeof(T) <= 16);
  using Word = std::conditional_t<sizeof(T) == 16, uint4,
                                  std::conditional_t<sizeof(T) == 8, unsigned long long, Bits<T>>>;
  return bit_cast<T>(__ldcs(reinterpret_cast<const Word*>(address)));
}

}  // namespace strew::detail::gpu::vendor
