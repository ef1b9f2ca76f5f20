// Sets an array. Unlike the runtime's memset, it can be a dependent launch, and have a predicate.
#pragma once

#include <cstdint>

#include "strew/kernels/gpu/runtime/queue.h"

namespace strew::detail::gpu {

// Threads stride over the elements.
template <class T>
__global__ void __launch_bounds__(kBlockThreads)
    fill_array(LaunchPredicate predicate, T* array, std::int64_t count, T value) {
  if (!predicate.wait_and_test()) return;
  for (std::int64_t i = thread_number(); i < count; i += thread_count()) array[i] = value;
}

template <class T>
void fill(Queue& queue, T* array, std::int64_t count, T value = {}) {
  queue.launch(fill_array<T>, queue.striding_threads(count), {}, array, count, value);
}

}  // namespace strew::detail::gpu
