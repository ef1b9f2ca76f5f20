// What Strew is measured against.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "strew/bench/dataset.h"

namespace strew::bench {

struct Contender {
  std::string name;
  std::function<void()> run;
  // Moves the result into the dataset's output, and is not timed.
  std::function<void()> collect = [] {};
  Strategy forced = Strategy::automatic;
};

class Peers {
 public:
  virtual ~Peers() = default;

  // The higher bandwidth of these two sets the memory floor.
  virtual void read(const void* from, std::size_t bytes) const = 0;
  virtual void copy(void* to, const void* from, std::size_t bytes) const = 0;

  [[nodiscard]] virtual std::vector<Contender> contenders(const Dataset& data) const = 0;
};

std::unique_ptr<Peers> cpu_peers(Executor& executor);

// Returns null in a build with neither CUDA nor HIP.
std::unique_ptr<Peers> gpu_peers(const support::Device& device);

}  // namespace strew::bench
