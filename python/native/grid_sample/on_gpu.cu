#include "strew/atomics/gpu_stream.h"
#include "strew/python/native/grid_sample/backward.h"

namespace strew::grid_sample {

template <class T>
void backward_on_gpu(void* stream, const Problem<T>& problem) {
  backward(GpuStream(static_cast<GpuStream::Handle>(stream)), problem);
}

template void backward_on_gpu(void*, const Problem<float>&);
template void backward_on_gpu(void*, const Problem<double>&);

}  // namespace strew::grid_sample
