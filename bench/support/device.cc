#include "strew/bench/support/device.h"

#include <sys/mman.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <numeric>
#include <random>
#include <stdexcept>

namespace strew::support {
namespace {

std::string cpu_model() {
  std::ifstream info("/proc/cpuinfo");
  for (std::string line; std::getline(info, line);) {
    if (line.rfind("model name", 0) == 0) return line.substr(line.find(':') + 2);
  }
  return "CPU";
}

class Cpu final : public Device {
 public:
  explicit Cpu(Executor* executor)
      : Device(Kind::cpu, Context::cpu(executor)),
        executor_(executor),
        threads_(executor != nullptr ? executor->concurrency() : ThreadPool::available_cores()) {}

  [[nodiscard]] std::string name() const override {
    return cpu_model() + ", " + std::to_string(threads_) + (threads_ == 1 ? " thread" : " threads");
  }

  [[nodiscard]] Context context_with(Allocator& allocator) const override {
    return Context::cpu(executor_, &allocator);
  }

  [[nodiscard]] std::shared_ptr<void> allocate(std::size_t bytes) const override {
    // Large arrays ask for huge pages, as NumPy's do.
    constexpr std::size_t kHugePage = std::size_t{2} << 20;
    void* block = nullptr;
    if (posix_memalign(&block, bytes >= kHugePage ? kHugePage : 64, bytes) != 0) {
      throw std::runtime_error("could not allocate " + std::to_string(bytes) + " bytes");
    }
    if (bytes >= kHugePage) madvise(block, bytes, MADV_HUGEPAGE);
    return {block, std::free};
  }

  void copy(void* to, const void* from, std::size_t bytes) const override {
    if (bytes != 0) std::memcpy(to, from, bytes);
  }

  double milliseconds(const std::function<void()>& work) const override {
    return wall_milliseconds(work);
  }

 private:
  Executor* executor_;
  int threads_;
};

}  // namespace

std::unique_ptr<Device> open_cpu(Executor* executor) { return std::make_unique<Cpu>(executor); }

double wall_milliseconds(const std::function<void()>& work) {
  using Clock = std::chrono::steady_clock;
  const Clock::time_point start = Clock::now();
  work();
  return std::chrono::duration<double, std::milli>(Clock::now() - start).count();
}

void require(const Status& status) {
  if (!status.ok()) throw std::runtime_error(status.message());
}

std::vector<double> median_milliseconds(const Device& device, int runs,
                                        const std::function<void()>& prepare,
                                        const std::vector<std::function<void()>>& works) {
  constexpr double kLongMilliseconds = 1000;
  std::vector<std::vector<double>> times(works.size());
  std::vector<std::size_t> order(works.size());
  std::iota(order.begin(), order.end(), 0);
  std::mt19937 random(1);
  for (int run = 0; run < runs; ++run) {
    std::shuffle(order.begin(), order.end(), random);
    for (const std::size_t i : order) {
      if (run > 0 && times[i][0] > kLongMilliseconds) continue;
      prepare();
      times[i].push_back(device.milliseconds(works[i]));
    }
  }
  require(device.context().check());
  std::vector<double> medians;
  for (std::vector<double>& samples : times) {
    std::sort(samples.begin(), samples.end());
    medians.push_back(samples[samples.size() / 2]);
  }
  return medians;
}

}  // namespace strew::support
