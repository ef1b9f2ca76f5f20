#include <algorithm>
#include <atomic>
#include <cstdint>
#include <cstring>
#include <stdexcept>

#include "strew/atomics/atomics.h"
#include "strew/bench/naive.h"
#include "strew/bench/peers.h"
#include "strew/bench/support/parallel.h"

namespace strew::bench {
namespace {

using support::in_parallel;

// Checks the whole index, and then applies the updates in order, on one thread.
void plain_loop(const Dataset& data) {
  const Workload w = data.workload();
  const std::int64_t* const index = data.index();
  const auto scatter = [&](const auto* values, auto* out) {
    using T = std::remove_pointer_t<decltype(out)>;
    using Wide = detail::Wide<T>;
    for (std::int64_t e = 0; e < w.updates; ++e) {
      if (index[e] < 0 || index[e] >= w.slots) throw std::out_of_range("bad index");
    }
    const auto update_all = [&](auto combine) {
      if (w.width == 1) {
        for (std::int64_t e = 0; e < w.updates; ++e) {
          out[index[e]] = T(combine(Wide(out[index[e]]), Wide(values[e])));
        }
        return;
      }
      for (std::int64_t e = 0; e < w.updates; ++e) {
        T* const row = out + index[e] * w.width;
        for (std::int64_t f = 0; f < w.width; ++f) {
          row[f] = T(combine(Wide(row[f]), Wide(values[e * w.width + f])));
        }
      }
    };
    if (w.op == Op::add) update_all([](Wide a, Wide b) { return a + b; });
    if (w.op == Op::max) update_all([](Wide a, Wide b) { return std::max(a, b); });
  };
  const auto histogram = [&](const auto* samples, std::int64_t* counts) {
    const NaiveBins bins(w);
    for (std::int64_t i = 0; i < w.updates; ++i) {
      if (const int bin = bins(samples[i]); bin >= 0) ++counts[bin];
    }
  };
  visit_dataset(data, scatter, histogram);
}

// Splits the updates among the threads, which use one atomic for each element.
void atomic_loop(Executor& executor, const Dataset& data) {
  const Workload w = data.workload();
  in_parallel(executor, w.updates, [&](std::int64_t begin, std::int64_t end) {
    const auto scatter = [&](const auto* values, auto* out) {
      for (std::int64_t e = begin; e < end; ++e) {
        auto* const row = out + data.index()[e] * w.width;
        for (std::int64_t f = 0; f < w.width; ++f) {
          if (w.op == Op::add) atomic_add(row + f, values[e * w.width + f]);
          if (w.op == Op::max) atomic_max(row + f, values[e * w.width + f]);
        }
      }
    };
    const auto histogram = [&](const auto* samples, std::int64_t* counts) {
      const NaiveBins bins(w);
      for (std::int64_t i = begin; i < end; ++i) {
        if (const int bin = bins(samples[i]); bin >= 0) atomic_add(counts + bin, 1);
      }
    };
    visit_dataset(data, scatter, histogram);
  });
}

class CpuPeers final : public Peers {
 public:
  explicit CpuPeers(Executor& executor) : executor_(executor) {}

  void read(const void* from, std::size_t bytes) const override {
    // Reading several streams at once keeps more cache lines in flight than reading one.
    constexpr std::int64_t kStreams = 4;
    const auto* const words = static_cast<const std::uint64_t*>(from);
    const auto length = static_cast<std::int64_t>(bytes / sizeof *words) / kStreams;
    in_parallel(executor_, length, [&](std::int64_t begin, std::int64_t end) {
      std::uint64_t mixed = 0;
      for (std::int64_t i = begin; i < end; ++i) {
        for (std::int64_t stream = 0; stream < kStreams; ++stream) {
          mixed ^= words[stream * length + i];
        }
      }
      sink_ ^= mixed;
    });
  }

  void copy(void* to, const void* from, std::size_t bytes) const override {
    in_parallel(executor_, static_cast<std::int64_t>(bytes),
                [&](std::int64_t begin, std::int64_t end) {
                  std::memcpy(static_cast<char*>(to) + begin,
                              static_cast<const char*>(from) + begin, end - begin);
                });
  }

  [[nodiscard]] std::vector<Contender> contenders(const Dataset& data) const override {
    return {{"plain loop", [&data] { plain_loop(data); }},
            {"atomic loop", [this, &data] { atomic_loop(executor_, data); }}};
  }

 private:
  Executor& executor_;
  mutable std::atomic<std::uint64_t> sink_ = 0;  // Keeps the reads from being optimised away.
};

}  // namespace

std::unique_ptr<Peers> cpu_peers(Executor& executor) {
  return std::make_unique<CpuPeers>(executor);
}

}  // namespace strew::bench
