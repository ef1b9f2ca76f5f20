// Runs Strew's tasks on a framework's OpenMP threads. They spin after each of its own ops, so a
// second set of threads would have to fight them for the cores.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

namespace strew::python {

// GOMP_parallel and omp_get_thread_num, which GCC's, LLVM's and Intel's runtimes all have.
struct OpenMpRuntime {
  void (*parallel)(void (*body)(void*), void* data, unsigned threads, unsigned flags);
  int (*thread_number)();
};

struct OpenMpTeam {
  // Threads that are spinning start within microseconds, so small tasks repay them.
  static constexpr std::size_t kGrainBytes = 256 << 10;

  const OpenMpRuntime* runtime;
  unsigned threads;

  // This is a strew_context_options::run. It always asks for the whole team, because libgomp ends
  // the threads that a smaller team leaves idle.
  //
  // Each thread begins with its own range of the tasks, and then helps with the others. The
  // framework divides its loops the same way, so a thread often finds its data in its own cache.
  static void run(void* team, std::int32_t count, void (*task)(void*, std::int32_t), void* data) {
    struct alignas(64) Queue {
      std::atomic<std::int32_t> next;
      std::int32_t end;
    };
    const auto& self = *static_cast<const OpenMpTeam*>(team);
    std::array<Queue, 64> queues;
    const auto ranges = std::min<std::int64_t>({self.threads, count, queues.size()});
    for (std::int64_t k = 0; k < ranges; ++k) {
      queues[k].next.store(k * count / ranges, std::memory_order_relaxed);
      queues[k].end = static_cast<std::int32_t>((k + 1) * count / ranges);
    }
    auto work = [&] {
      const std::int64_t own = self.runtime->thread_number();
      for (std::int64_t k = 0; k < ranges; ++k) {
        Queue& queue = queues[(own + k) % ranges];
        // Reading first spares the line a write from every thread that finds it empty.
        while (queue.next.load(std::memory_order_relaxed) < queue.end) {
          if (const std::int32_t number = queue.next++; number < queue.end) task(data, number);
        }
      }
    };
    self.runtime->parallel([](void* body) { (*static_cast<decltype(work)*>(body))(); }, &work,
                           self.threads, 0);
  }
};

}  // namespace strew::python
