// Runs transform_scatter and the passes over reproducible sums on a CUDA or HIP stream.
#pragma once

#include "strew/atomics/annotations.h"

#ifdef STREW_DETAIL_GPU_SOURCE

#ifdef __HIP__
#include <hip/hip_runtime.h>
#define STREW_DETAIL_RUNTIME(name) hip##name
#define STREW_DETAIL_KERNEL(kernel) reinterpret_cast<const void*>(kernel)
#else
#include <cuda_runtime.h>
#define STREW_DETAIL_RUNTIME(name) cuda##name
#define STREW_DETAIL_KERNEL(kernel) kernel
#endif

#include <algorithm>
#include <cstdint>
#include <stdexcept>
#include <string>

#include "strew/atomics/access.h"
#include "strew/atomics/arithmetic.h"
#include "strew/atomics/lane_groups.h"
#include "strew/atomics/scatter_task.h"
#include "strew/atomics/slot_caches.h"

namespace strew {
namespace detail {

inline constexpr unsigned kPassThreads = 256;

// A thread owns the elements that are a whole grid apart.
template <class Body>
__global__ void __launch_bounds__(kPassThreads) visit_elements(Body body, std::int64_t count) {
  const std::int64_t stride = std::int64_t{gridDim.x} * kPassThreads;
  for (std::int64_t i = std::int64_t{blockIdx.x} * kPassThreads + threadIdx.x; i < count;
       i += stride) {
    body(i);
  }
}

template <class Body, class Word>
struct Raising {
  Body body;
  Word* most;
};

inline constexpr unsigned kRaisingDepth = 8;

// Blocks stride over tiles. A whole tile needs no test for each element, so its loads overlap.
template <class Body, class Word>
__global__ void __launch_bounds__(kPassThreads)
    raise_to_elements(Raising<Body, Word> work, std::int64_t count) {
  constexpr std::int64_t kTile = std::int64_t{kRaisingDepth} * kPassThreads;
  Word own = 0;
  std::int64_t i = blockIdx.x * kTile + threadIdx.x;
  for (; i - threadIdx.x + kTile <= count; i += gridDim.x * kTile) {
#pragma unroll
    for (unsigned k = 0; k < kRaisingDepth; ++k)
      own = op::Max{}(own, work.body(i + k * kPassThreads));
  }
  for (; i < count; i += kPassThreads) own = op::Max{}(own, work.body(i));
  if (leads_lane_group(0U, op::Max{}, own) && own > atomic_load(work.most))
    atomic_max(work.most, own);
}

// A block owns a tile of consecutive items, and a cache in shared memory. A thread owns the tile's
// items, and the cache's lines, that are a whole block apart.
template <class Function, class Reducer>
__global__ void __launch_bounds__(kPassThreads)
    scatter_items(ScatterTask<Function, Reducer> task, std::int64_t tile) {
  __shared__ typename BlockCache<Reducer>::Storage storage;
  const BlockCache<Reducer> cache(storage, task.reducer, task.out, blockIdx.x);
  for (unsigned line = threadIdx.x; line < LineMap::kLines; line += kPassThreads) cache.clear(line);
  __syncthreads();

  const std::int64_t begin = blockIdx.x * tile;
  const std::int64_t end = task.items - begin < tile ? task.items : begin + tile;
  for (std::int64_t item = begin + threadIdx.x; item < end; item += kPassThreads) {
    task.run(item, cache);
  }

  __syncthreads();
  for (unsigned line = threadIdx.x; line < LineMap::kLines; line += kPassThreads) cache.flush(line);
}

}  // namespace detail

// A call only queues kernels. It neither allocates nor waits, so a graph can capture it. A launch
// that fails throws std::runtime_error.
class GpuStream {
 public:
  using Handle = STREW_DETAIL_RUNTIME(Stream_t);

  explicit GpuStream(Handle stream = nullptr) : stream_(stream) {}

  // Calls body(i) for each i in [0, count).
  template <class Body>
  void for_each(std::int64_t count, const Body& body) const {
    if (count == 0) return;
    const std::int64_t blocks = divide_up(count, detail::kPassThreads);
    launch(detail::visit_elements<Body>, std::min(blocks, std::int64_t{kMaxBlocks}), body, count);
  }

  // Raises *most to the greatest of body(i), which is an unsigned integer.
  template <class Body, class Word>
  void raise(std::int64_t count, const Body& body, Word* most) const {
    if (count == 0) return;
    const std::int64_t tiles = divide_up(count, detail::kRaisingDepth * detail::kPassThreads);
    launch(detail::raise_to_elements<Body, Word>, std::min(tiles, std::int64_t{kMaxTiles}),
           {body, most}, count);
  }

  template <class Function, class Reducer>
  void scatter(const detail::ScatterTask<Function, Reducer>& task) const {
    if (task.items == 0) return;
    const std::int64_t tile =
        divide_up(task.items, kMaxTiles * detail::kPassThreads) * detail::kPassThreads;
    launch(detail::scatter_items<Function, Reducer>, divide_up(task.items, tile), task, tile);
  }

 private:
  static constexpr std::int64_t kMaxBlocks = 1 << 14;

  // A hot slot reaches the output about twice for each tile, so tiles should be few. There must
  // still be several waves of them, to balance items of unequal cost.
  static constexpr std::int64_t kMaxTiles = 1 << 12;

  static std::int64_t divide_up(std::int64_t count, std::int64_t divisor) {
    return (count - 1) / divisor + 1;
  }

  // Unlike <<<>>>, this call returns its own error, and not one that the caller left unread.
  template <class Work>
  void launch(void (*kernel)(Work, std::int64_t), std::int64_t blocks, Work work,
              std::int64_t size) const {
    void* arguments[] = {&work, &size};
    const auto error = STREW_DETAIL_RUNTIME(LaunchKernel)(
        STREW_DETAIL_KERNEL(kernel), dim3(static_cast<unsigned>(blocks)),
        dim3(detail::kPassThreads), arguments, 0, stream_);
    if (error != STREW_DETAIL_RUNTIME(Success)) {
      throw std::runtime_error(std::string("Strew could not launch a kernel: ") +
                               STREW_DETAIL_RUNTIME(GetErrorString)(error));
    }
  }

  Handle stream_;
};

}  // namespace strew

#undef STREW_DETAIL_KERNEL
#undef STREW_DETAIL_RUNTIME

#endif
