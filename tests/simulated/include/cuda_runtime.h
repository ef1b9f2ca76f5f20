// The part of CUDA's language and runtime that Strew and its tests use, for a host compiler. Work
// is done before the call that enqueues it returns, unless a graph captures it.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <utility>
#include <vector>

#include "strew/tests/simulated/scheduler.h"

// NOLINTBEGIN(bugprone-reserved-identifier): the names are CUDA's.

#define __host__
#define __device__
#define __global__
#define __launch_bounds__(...)
// One block runs at a time, and finds what the one before it left.
#define __shared__ static

struct alignas(16) uint4 {
  unsigned x, y, z, w;
};

inline void __syncthreads() { strew::simulated::barrier(false); }
inline int __syncthreads_count(bool vote) { return strew::simulated::barrier(vote); }
inline int __syncthreads_or(bool vote) { return __syncthreads_count(vote) != 0 ? 1 : 0; }

inline int __popc(unsigned word) { return __builtin_popcount(word); }
inline unsigned __umulhi(unsigned a, unsigned b) { return std::uint64_t{a} * b >> 32; }
inline float __fdividef(float a, float b) { return a / b; }

struct CUstream_st;
using cudaStream_t = CUstream_st*;

namespace strew::simulated {

using Work = std::function<void()>;
using Graph = std::vector<Work>;

using Address = void (*)();

// What the runtime needs to launch a kernel whose type it does not know.
struct Kernel {
  Address address;
  Work (*bind)(Address address, void** arguments);  // It copies the arguments.
};

// Returns a copy that lasts, and that is the same for each address.
const Kernel* enrol(Kernel kernel);

template <class... Parameters, std::size_t... I>
Work bind_arguments(void (*kernel)(Parameters...), [[maybe_unused]] void** arguments,
                    std::index_sequence<I...> /*places*/) {
  static_assert((sizeof(Parameters) + ... + 0) <= 4096, "a kernel's parameters are too large");
  const auto bind = [kernel](Parameters... copies) { return Work([=] { kernel(copies...); }); };
  return bind(*static_cast<Parameters*>(arguments[I])...);
}

template <class... Parameters>
const Kernel* enrol(void (*kernel)(Parameters...)) {
  const auto bind = [](Address address, void** arguments) {
    return bind_arguments(reinterpret_cast<void (*)(Parameters...)>(address), arguments,
                          std::index_sequence_for<Parameters...>{});
  };
  return enrol({reinterpret_cast<Address>(kernel), bind});
}

// Does the work, or adds it to the graph that the stream is capturing.
void enqueue(cudaStream_t stream, Work work);

bool is_device_memory(const void* address);

}  // namespace strew::simulated

enum cudaError_t : std::uint8_t {
  cudaSuccess,
  cudaErrorInvalidValue,
  cudaErrorMemoryAllocation,
  cudaErrorNotSupported,
  cudaErrorStreamCaptureUnsupported,
};

// The simulation needs none of these to have a meaning.
enum cudaFlag : std::uint8_t {
  cudaEventDisableTiming,
  cudaFuncAttributeMaxDynamicSharedMemorySize,
  cudaMemAllocationTypePinned,
  cudaMemcpyDefault,
  cudaMemLocationTypeDevice,
  cudaMemPoolAttrReleaseThreshold,
  cudaStreamCaptureModeGlobal,
  cudaStreamCaptureModeRelaxed,
  cudaStreamNonBlocking,
};

enum cudaStreamCaptureStatus : std::uint8_t {
  cudaStreamCaptureStatusNone,
  cudaStreamCaptureStatusActive
};

using cudaStreamCaptureMode = cudaFlag;
using cudaGraph_t = strew::simulated::Graph*;
using cudaGraphExec_t = strew::simulated::Graph*;
using cudaMemPool_t = void*;
using cudaEvent_t = void*;

struct cudaDeviceProp {
  const char* name;
  int major, minor, warpSize, multiProcessorCount, maxThreadsPerMultiProcessor, l2CacheSize;
  std::size_t sharedMemPerBlock, sharedMemPerBlockOptin, sharedMemPerMultiprocessor, totalGlobalMem;
  int pageableMemoryAccess;
};

struct cudaFuncAttributes {
  std::size_t sharedSizeBytes;
};

struct cudaMemPoolProps {
  cudaFlag allocType;
  std::pair<cudaFlag, int> location;
};

// These have nothing to do on one device whose work is never pending.
inline constexpr auto cudaDoNothing = [](const auto&... /*arguments*/) { return cudaSuccess; };
inline constexpr auto cudaDeviceSynchronize = cudaDoNothing;
inline constexpr auto cudaGetLastError = cudaDoNothing;
inline constexpr auto cudaSetDevice = cudaDoNothing;
inline constexpr auto cudaThreadExchangeStreamCaptureMode = cudaDoNothing;
inline constexpr auto cudaMemPoolSetAttribute = cudaDoNothing;
inline constexpr auto cudaEventCreate = cudaDoNothing;
inline constexpr auto cudaEventCreateWithFlags = cudaDoNothing;
inline constexpr auto cudaEventDestroy = cudaDoNothing;
inline constexpr auto cudaEventRecord = cudaDoNothing;
inline constexpr auto cudaEventSynchronize = cudaDoNothing;
inline constexpr auto cudaStreamWaitEvent = cudaDoNothing;

// Simulated time would say nothing about a GPU's.
inline cudaError_t cudaEventElapsedTime(float* /*time*/, cudaEvent_t /*start*/,
                                        cudaEvent_t /*end*/) {
  return cudaErrorNotSupported;
}

const char* cudaGetErrorString(cudaError_t error);
cudaError_t cudaGetDevice(int* device);
cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device);

cudaError_t cudaMalloc(void** block, std::size_t bytes);
cudaError_t cudaFree(void* block);
cudaError_t cudaMemPoolCreate(cudaMemPool_t* pool, const cudaMemPoolProps* options);
cudaError_t cudaMallocFromPoolAsync(void** block, std::size_t bytes, cudaMemPool_t pool,
                                    cudaStream_t stream);
cudaError_t cudaFreeAsync(void* block, cudaStream_t stream);
cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes, cudaFlag kind,
                            cudaStream_t stream = nullptr);
cudaError_t cudaMemsetAsync(void* block, int byte, std::size_t bytes,
                            cudaStream_t stream = nullptr);
#define cudaMemcpy cudaMemcpyAsync
#define cudaMemset cudaMemsetAsync

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, cudaFlag flags = {});
#define cudaStreamCreate cudaStreamCreateWithFlags
cudaError_t cudaStreamDestroy(cudaStream_t stream);
cudaError_t cudaStreamSynchronize(cudaStream_t stream);

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaFlag mode);
cudaError_t cudaStreamGetCaptureInfo(cudaStream_t stream, cudaStreamCaptureStatus* status,
                                     unsigned long long* id = nullptr);
#define cudaStreamIsCapturing cudaStreamGetCaptureInfo
cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph);
cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t* copy, cudaGraph_t graph, int flags);
cudaError_t cudaGraphLaunch(cudaGraphExec_t graph, cudaStream_t stream);
cudaError_t cudaGraphDestroy(cudaGraph_t graph);
#define cudaGraphExecDestroy cudaGraphDestroy

// In these, `kernel` comes from enrol().
cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void* kernel);
cudaError_t cudaFuncSetAttribute(const void* kernel, cudaFlag attribute, int shared_bytes);
cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, const void* kernel,
                                                          int threads, std::size_t shared_bytes);
cudaError_t cudaLaunchKernel(const void* kernel, dim3 grid, dim3 block, void** arguments,
                             std::size_t shared_bytes, cudaStream_t stream);

template <class... Parameters>
cudaError_t cudaLaunchKernel(void (*kernel)(Parameters...), dim3 grid, dim3 block, void** arguments,
                             std::size_t shared_bytes, cudaStream_t stream) {
  return cudaLaunchKernel(strew::simulated::enrol(kernel), grid, block, arguments, shared_bytes,
                          stream);
}

// NOLINTEND(bugprone-reserved-identifier)
