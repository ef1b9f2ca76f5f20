// Runs Strew's tasks on a framework's OpenMP threads. They spin after each of its own ops, so a
// second set of threads would have to fight them for the cores.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>

namespace strew::python {

struct OpenMpTeam {
  // The type of GOMP_parallel, which GCC's, LLVM's and Intel's runtimes all have.
  using Parallel = void (*)(void (*body)(void*), void* data, unsigned threads, unsigned flags);

  // Threads that are spinning start within microseconds, so small tasks repay them.
  static constexpr std::size_t kGrainBytes = 256 << 10;

  Parallel parallel;
  unsigned threads;

  // This is a strew_context_options::run. It always asks for the whole team, because libgomp ends
  // the threads that a smaller team leaves idle.
  static void run(void* team, std::int32_t count, void (*task)(void*, std::int32_t), void* data) {
    std::atomic<std::int32_t> next = 0;
    auto work = [&] {
      for (std::int32_t number = next++; number < count; number = next++) task(data, number);
    };
    const auto& self = *static_cast<const OpenMpTeam*>(team);
    self.parallel([](void* body) { (*static_cast<decltype(work)*>(body))(); }, &work, self.threads,
                  0);
  }
};

}  // namespace strew::python
