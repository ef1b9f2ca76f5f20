// Checks and times each method on each workload.
#pragma once

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <iomanip>
#include <iostream>
#include <stdexcept>
#include <string>
#include <vector>

#include "strew/bench/reproducible/methods.h"
#include "strew/bench/reproducible/platforms.h"
#include "strew/bench/reproducible/workloads.h"

namespace strew::bench {

struct Settings {
  int runs = 9;
  int percent = 100;  // Of each workload's items.
};

// Returns why it could not run, or an empty string.
std::string measure_on_gpu(const Settings& settings);

// A float sum depends on the order, so it need only be close. The hot slot's error is the largest.
inline bool are_close(const std::vector<float>& a, const std::vector<float>& b) {
  return std::equal(a.begin(), a.end(), b.begin(),
                    [](float x, float y) { return std::abs(x - y) <= 0.01F * (1 + std::abs(y)); });
}

// These runs also warm up.
template <class Platform>
void check(const std::vector<Method>& all, const support::Buffer<Platform, float>& out) {
  const auto result_of = [&](const Method& method) {
    method.run();
    return out.to_host();
  };
  const std::vector<float> expected = result_of(all[1]);
  for (const Method& method : all) {
    const std::vector<float> result = result_of(method);
    if (method.is_reproducible ? result != expected : !are_close(result, expected)) {
      throw std::runtime_error(std::string(method.name) + " differs from " + all[1].name);
    }
  }
}

// The methods take turns, so that other load on the machine slows them all alike.
template <class Platform>
std::vector<double> median_milliseconds(const std::vector<Method>& all, int runs) {
  using Clock = std::chrono::steady_clock;
  std::vector<std::vector<double>> times(all.size());
  for (int run = 0; run < runs; ++run) {
    for (std::size_t i = 0; i < all.size(); ++i) {
      const Clock::time_point start = Clock::now();
      all[i].run();
      Platform::wait();
      times[i].push_back(std::chrono::duration<double, std::milli>(Clock::now() - start).count());
    }
  }
  std::vector<double> medians;
  for (std::vector<double>& each : times) {
    std::sort(each.begin(), each.end());
    medians.push_back(each[each.size() / 2]);
  }
  return medians;
}

template <class Platform, class Workload>
void measure(const Settings& settings) {
  const support::Buffer<Platform, Sample> samples(make_samples(Workload::kSamples));
  const support::Buffer<Platform, float> out(kElements);
  const support::Buffer<Platform, ReproducibleAccumulator> sums(kElements);
  const support::Buffer<Platform, ScatterReport> report(1);
  const std::int64_t items = kAdds / Workload::kAddsPerItem * settings.percent / 100;
  const std::vector<Method> all = methods(typename Platform::Device{}, Workload{samples.data()},
                                          items, {out.data(), sums.data(), report.data()});
  check(all, out);
  const std::vector<double> times = median_milliseconds<Platform>(all, settings.runs);

  std::cout << '\n' << Workload::kName << ", " << items * Workload::kAddsPerItem << " adds\n";
  for (std::size_t i = 0; i < all.size(); ++i) {
    std::cout << "  " << std::left << std::setw(24) << all[i].name << std::right << std::fixed
              << std::setw(10) << std::setprecision(3) << times[i] << " ms" << std::setw(8)
              << std::setprecision(2) << times[i] / times[0] << "x\n";
  }
  std::cout << std::flush;
}

template <class Platform>
void measure_all(const char* where, const Settings& settings) {
  std::cout << "Wall time on the " << where << ", with clearing and rounding; the median of "
            << settings.runs << " runs.\n";
  measure<Platform, Splat>(settings);
  measure<Platform, HashGrid>(settings);
  measure<Platform, HotSlot>(settings);
}

}  // namespace strew::bench
