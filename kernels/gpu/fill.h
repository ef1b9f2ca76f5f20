// Sets an array. Unlike the runtime's memset, it takes turns with the kernels around it.
#pragma once

#include <cstdint>

#include "strew/kernels/gpu/queue.h"

namespace strew::detail::gpu {

template <class T>
__global__ void __launch_bounds__(kBlockThreads)
    fill_array(Turn turn, T* array, std::int64_t count, T value) {
  if (!turn.take()) return;
  for (std::int64_t i = thread_number(); i < count; i += thread_count()) array[i] = value;
}

template <class T>
void fill(Queue& queue, T* array, std::int64_t count, T value = {}) {
  queue.launch(fill_array<T>, queue.striding_threads(count), {}, array, count, value);
}

}  // namespace strew::detail::gpu
