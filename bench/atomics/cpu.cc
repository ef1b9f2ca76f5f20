// Compares the host's atomics with std::atomic_ref, which is why this program is C++20.
#include <algorithm>
#include <atomic>
#include <cstdint>
#include <string>

#include "strew/atomics/atomics.h"
#include "strew/bench/atomics/comparison.h"
#include "strew/bench/support/parallel.h"

namespace strew::bench {
namespace {

constexpr auto kRelaxed = std::memory_order_relaxed;
constexpr const char* kPeer = "std::atomic_ref";

struct Threads {
  Executor& executor;

  template <class T, bool Keeps, class Call>
  [[nodiscard]] Kernel kernel(Call call) const {
    return [&threads = executor, call](const Updates& shared) {
      support::in_parallel(threads, shared.count, [&](std::int64_t begin, std::int64_t end) {
        const Updates updates = shared;  // A local copy can stay in registers across the atomics.
        for (std::int64_t i = begin; i < end; ++i) perform<T, Keeps>(updates, i, call);
      });
    };
  }
};

using List = Comparisons<Threads>;

template <class T>
void add_sums(List& list, const std::string& type, Operands operands = Operands::ones) {
  const auto peer = [](T* x, T v) { return std::atomic_ref(*x).fetch_add(v, kRelaxed); };
  list.add<T, false>("add " + type, operands, [](T* x, T v) { atomic_add(x, v); }, kPeer, peer);
  if (operands != Operands::ones) return;
  list.add<T, true>(
      "fetch_add " + type, operands, [](T* x, T v) { return atomic_fetch_add(x, v); }, kPeer, peer);
}

template <class T>
void add_maximum(List& list, const std::string& type) {
  const auto ours = [](T* x, T v) { atomic_max(x, v); };
  list.add<T, false>("max " + type, Operands::random, ours, "plain loop", [](T* x, T v) {
    const std::atomic_ref cell(*x);
    for (T old = cell.load(kRelaxed);
         !cell.compare_exchange_weak(old, std::max(old, v), kRelaxed);) {
    }
  });
  list.add<T, false>("max " + type, Operands::random, ours, "early-exit loop", [](T* x, T v) {
    const std::atomic_ref cell(*x);
    for (T old = cell.load(kRelaxed); old < v && !cell.compare_exchange_weak(old, v, kRelaxed);) {
    }
  });
}

template <class T>
void add_integer_operations(List& list, const std::string& type) {
  add_sums<T>(list, type);
  list.add<T, true>(
      "fetch_sub " + type, Operands::ones, [](T* x, T v) { return atomic_fetch_sub(x, v); }, kPeer,
      [](T* x, T v) { return std::atomic_ref(*x).fetch_sub(v, kRelaxed); });
  list.add<T, false>(
      "and " + type, Operands::random, [](T* x, T v) { atomic_and(x, v); }, kPeer,
      [](T* x, T v) { std::atomic_ref(*x).fetch_and(v, kRelaxed); });
  list.add<T, false>(
      "or " + type, Operands::random, [](T* x, T v) { atomic_or(x, v); }, kPeer,
      [](T* x, T v) { std::atomic_ref(*x).fetch_or(v, kRelaxed); });
  list.add<T, true>(
      "fetch_xor " + type, Operands::random, [](T* x, T v) { return atomic_fetch_xor(x, v); },
      kPeer, [](T* x, T v) { return std::atomic_ref(*x).fetch_xor(v, kRelaxed); });
  list.add<T, true>(
      "load " + type, Operands::ones, [](T* x, T /*v*/) { return atomic_load(x); }, kPeer,
      [](T* x, T /*v*/) { return std::atomic_ref(*x).load(kRelaxed); });
  list.add<T, false>(
      "store " + type, Operands::ones, [](T* x, T v) { atomic_store(x, v); }, kPeer,
      [](T* x, T v) { std::atomic_ref(*x).store(v, kRelaxed); });
  list.add<T, true>(
      "exchange " + type, Operands::ones, [](T* x, T v) { return atomic_exchange(x, v); }, kPeer,
      [](T* x, T v) { return std::atomic_ref(*x).exchange(v, kRelaxed); });
  list.add<T, true>(
      "compare_exchange " + type, Operands::ones,
      [](T* x, T v) { return atomic_compare_exchange(x, 0, v); }, kPeer,
      [](T* x, T v) {
        T old = 0;
        std::atomic_ref(*x).compare_exchange_strong(old, v, kRelaxed);
        return old;
      });
}

}  // namespace

std::vector<Comparison> cpu_comparisons(Executor& executor) {
  List list{{executor}, {}};
  add_integer_operations<std::int32_t>(list, "i32");
  add_sums<std::int8_t>(list, "i8");
  add_sums<std::int64_t>(list, "i64");
  add_sums<float>(list, "f32");
  add_sums<double>(list, "f64");
  add_sums<float>(list, "f32, zeros", Operands::zeros);
  add_sums<float>(list, "f32, half zeros", Operands::half_zeros);
  add_sums<float>(list, "f32, tiny", Operands::tiny);
  add_maximum<float>(list, "f32");
  add_maximum<double>(list, "f64");
  return list.all;
}

}  // namespace strew::bench
