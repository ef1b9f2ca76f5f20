#pragma once

#include <cstddef>

#include "strew/bench/support/gpu_runtime.h"
#include "strew/ops/ops.h"

namespace strew::support {

inline Context gpu_context_on(STREW_GPU(Stream_t) stream, Allocator* allocator = nullptr) {
#ifdef __HIP__
  return Context::hip(stream, allocator);
#else
  return Context::cuda(stream, allocator);
#endif
}

// Owns a stream whose work can be captured in a graph and replayed.
class Graph {
 public:
  Graph() { require(STREW_GPU(StreamCreate)(&stream_)); }
  ~Graph() {
    if (replay_ != nullptr) static_cast<void>(STREW_GPU(GraphExecDestroy)(replay_));
    if (graph_ != nullptr) static_cast<void>(STREW_GPU(GraphDestroy)(graph_));
    static_cast<void>(STREW_GPU(StreamDestroy)(stream_));
  }
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;

  [[nodiscard]] STREW_GPU(Stream_t) stream() const { return stream_; }

  // The capture fails if the work waits for the device, and misses any work on another stream.
  template <class Work>
  Status capture(Work work) {
    require(STREW_GPU(StreamBeginCapture)(stream_, STREW_GPU(StreamCaptureModeGlobal)));
    Status status = work();
    require(STREW_GPU(StreamEndCapture)(stream_, &graph_));
    require(STREW_GPU(GraphInstantiateWithFlags)(&replay_, graph_, 0));
    return status;
  }

  void replay() const { require(STREW_GPU(GraphLaunch)(replay_, stream_)); }

 private:
  STREW_GPU(Stream_t) stream_ = nullptr;
  STREW_GPU(Graph_t) graph_ = nullptr;
  STREW_GPU(GraphExec_t) replay_ = nullptr;
};

// Queues a kernel that reads every byte once. `data` is aligned to 16 bytes.
void read_on_gpu(const void* data, std::size_t bytes);

}  // namespace strew::support
