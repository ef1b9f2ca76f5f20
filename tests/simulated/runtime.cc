#include <cuda_runtime.h>

#include <algorithm>
#include <cstring>
#include <iterator>
#include <map>
#include <memory>
#include <mutex>
#include <new>

#include "strew/tests/simulated/card.h"

struct CUstream_st {
  strew::simulated::Graph* capture = nullptr;
  std::uint64_t capture_id = 0;
};

namespace strew::simulated {
namespace {

constexpr std::align_val_t kAlignment{256};

struct State {
  std::mutex mutex;
  std::uint64_t captures = 0;
  std::map<const char*, std::size_t> blocks;
  std::map<Address, Kernel> kernels;
  std::map<const void*, std::size_t> granted_shared_bytes;
};

// It is never destroyed, as Strew's own state is not.
State& the_state() {
  static State& state = *new State;
  return state;
}

// Calls use(state) under its lock.
template <class Use>
auto with_state(Use use) {
  const std::scoped_lock lock(the_state().mutex);
  return use(the_state());
}

bool is_capturing(cudaStream_t stream) { return stream != nullptr && stream->capture != nullptr; }

}  // namespace

const Kernel* enrol(Kernel kernel) {
  return with_state(
      [&](State& state) { return &state.kernels.emplace(kernel.address, kernel).first->second; });
}

void enqueue(cudaStream_t stream, Work work) {
  if (is_capturing(stream)) return stream->capture->push_back(std::move(work));
  work();
}

bool is_device_memory(const void* address) {
  return with_state([byte = static_cast<const char*>(address)](const State& state) {
    const auto after = state.blocks.upper_bound(byte);
    if (after == state.blocks.begin()) return false;
    const auto& [start, bytes] = *std::prev(after);
    return byte <= start + bytes;
  });
}

}  // namespace strew::simulated

using namespace strew::simulated;

const char* cudaGetErrorString(cudaError_t error) {
  constexpr const char* kTexts[] = {"no error", "invalid argument", "out of memory",
                                    "operation not supported",
                                    "operation not permitted when stream is capturing"};
  return kTexts[error];
}

cudaError_t cudaGetDevice(int* device) {
  *device = 0;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int /*device*/) {
  *properties = {};
  properties->name = card().name;
  properties->warpSize = static_cast<int>(card().lanes);
  properties->multiProcessorCount = card().multiprocessors;
  properties->maxThreadsPerMultiProcessor = card().threads_per_multiprocessor;
  properties->l2CacheSize = card().l2_bytes;
  properties->sharedMemPerBlock = card().default_shared_bytes;
  properties->sharedMemPerBlockOptin = card().most_shared_bytes;
  properties->sharedMemPerMultiprocessor = card().most_shared_bytes;
  properties->totalGlobalMem = card().memory_bytes;
  return cudaSuccess;
}

// An atomic on a narrow element accesses its whole word, so a block has whole words. They hold
// junk.
cudaError_t cudaMalloc(void** block, std::size_t bytes) {
  if (bytes > card().memory_bytes) return cudaErrorMemoryAllocation;
  bytes = (bytes + 3) / 4 * 4;
  *block = std::memset(operator new(bytes, kAlignment), 0xCD, bytes);
  with_state([&](State& state) { state.blocks[static_cast<char*>(*block)] = bytes; });
  return cudaSuccess;
}

cudaError_t cudaFree(void* block) {
  with_state([&](State& state) { state.blocks.erase(static_cast<char*>(block)); });
  operator delete(block, kAlignment);
  return cudaSuccess;
}

cudaError_t cudaMemPoolCreate(cudaMemPool_t* pool, const cudaMemPoolProps* /*options*/) {
  static char only_pool;
  *pool = &only_pool;
  return cudaSuccess;
}

cudaError_t cudaMallocFromPoolAsync(void** block, std::size_t bytes, cudaMemPool_t /*pool*/,
                                    cudaStream_t /*stream*/) {
  return cudaMalloc(block, bytes);
}

// The work owns the block, so a graph that captures it keeps the block for each replay.
cudaError_t cudaFreeAsync(void* block, cudaStream_t stream) {
  enqueue(stream, [owner = std::shared_ptr<void>(block, cudaFree)] {});
  return cudaSuccess;
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes, cudaFlag /*kind*/,
                            cudaStream_t stream) {
  if (bytes != 0) enqueue(stream, [=] { std::memcpy(to, from, bytes); });
  return cudaSuccess;
}

cudaError_t cudaMemsetAsync(void* block, int byte, std::size_t bytes, cudaStream_t stream) {
  if (bytes != 0) enqueue(stream, [=] { std::memset(block, byte, bytes); });
  return cudaSuccess;
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, cudaFlag /*flags*/) {
  *stream = new CUstream_st;
  return cudaSuccess;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  delete stream;
  return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  return is_capturing(stream) ? cudaErrorStreamCaptureUnsupported : cudaSuccess;
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaFlag /*mode*/) {
  stream->capture = new Graph;
  stream->capture_id = with_state([](State& state) { return ++state.captures; });
  return cudaSuccess;
}

cudaError_t cudaStreamGetCaptureInfo(cudaStream_t stream, cudaStreamCaptureStatus* status,
                                     unsigned long long* id) {
  if (id != nullptr) *id = stream->capture_id;
  *status = is_capturing(stream) ? cudaStreamCaptureStatusActive : cudaStreamCaptureStatusNone;
  return cudaSuccess;
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  *graph = std::exchange(stream->capture, nullptr);
  return cudaSuccess;
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t* copy, cudaGraph_t graph, int /*flags*/) {
  *copy = new Graph(*graph);
  return cudaSuccess;
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t graph, cudaStream_t stream) {
  for (const Work& work : *graph) enqueue(stream, work);
  return cudaSuccess;
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  delete graph;
  return cudaSuccess;
}

// A host compiler does not say how large a kernel's own arrays are.
cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void* /*kernel*/) {
  *attributes = {};
  return cudaSuccess;
}

cudaError_t cudaFuncSetAttribute(const void* kernel, cudaFlag /*attribute*/, int shared_bytes) {
  if (static_cast<std::size_t>(shared_bytes) > card().most_shared_bytes)
    return cudaErrorInvalidValue;
  with_state([&](State& state) { state.granted_shared_bytes[kernel] = shared_bytes; });
  return cudaSuccess;
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, const void* /*kernel*/,
                                                          int threads, std::size_t shared_bytes) {
  *blocks = std::min<int>(card().threads_per_multiprocessor / threads,
                          static_cast<int>(card().most_shared_bytes / (shared_bytes + 1)));
  return cudaSuccess;
}

cudaError_t cudaLaunchKernel(const void* kernel, dim3 grid, dim3 block, void** arguments,
                             std::size_t shared_bytes, cudaStream_t stream) {
  const std::size_t granted =
      with_state([&](State& state) { return state.granted_shared_bytes[kernel]; });
  const unsigned size = block.x * block.y * block.z;
  if (grid.x == 0 || size == 0 || size > kMostThreads ||
      shared_bytes > std::max(granted, card().default_shared_bytes)) {
    return cudaErrorInvalidValue;
  }
  const auto& [address, bind] = *static_cast<const Kernel*>(kernel);
  enqueue(stream,
          [=, thread = bind(address, arguments)] { run_grid(grid, block, shared_bytes, thread); });
  return cudaSuccess;
}
