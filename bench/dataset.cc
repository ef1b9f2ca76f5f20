#include "strew/bench/dataset.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <random>
#include <type_traits>

#include "strew/bench/support/parallel.h"

namespace strew::bench {
namespace {

using detail::TypeOf;
using detail::visit_dtype;
using support::in_parallel;

// Drawing a billion values would take longer than all the timing, so they repeat with this period.
// It is a prime, so no two rows are alike.
constexpr std::int64_t kPool = 4'194'319;

template <class T>
std::vector<T> make_pool(bool relu) {
  std::mt19937 random(1);
  std::vector<T> pool(kPool);
  if constexpr (std::is_integral_v<T>) {
    for (T& value : pool) value = static_cast<T>(random());
  } else {
    std::normal_distribution<float> normal;
    for (T& value : pool) value = T(relu ? std::max(normal(random), 0.0F) : normal(random));
  }
  return pool;
}

// Fills `count` elements on the device with copies of `pattern`, doubling what is already there.
template <class T>
std::shared_ptr<void> tile(const support::Device& device, const std::vector<T>& pattern,
                           std::size_t count) {
  std::shared_ptr<void> memory = device.allocate(count * sizeof(T));
  T* const data = static_cast<T*>(memory.get());
  device.copy(data, pattern.data(), std::min(pattern.size(), count) * sizeof(T));
  for (std::size_t done = pattern.size(); done < count; done *= 2) {
    device.copy(data + done, data, std::min(done, count - done) * sizeof(T));
  }
  return memory;
}

// Uninitialised, so that the threads that first write it share the cost of its pages.
std::shared_ptr<void> host_memory(std::size_t bytes) {
  return support::open_cpu()->allocate(bytes);
}

// Half the gap between 1 and the next value.
double unit_roundoff(DType dtype) {
  switch (dtype) {
    case DType::f64: return 0x1p-53;
    case DType::f32: return 0x1p-24;
    case DType::f16: return 0x1p-11;
    case DType::bf16: return 0x1p-8;
    case DType::f8e4m3: return 0x1p-4;
    default: return 0;
  }
}

}  // namespace

Dataset::Dataset(const support::Device& device, const Workload& workload)
    : device_(device),
      workload_(workload),
      out_(device.allocate(out_bytes())),
      expected_(host_memory(workload.out_rows() * workload.width * sizeof(double))),
      hits_(workload.out_rows()) {
  visit_dtype(workload.dtype, [&](auto entry) {
    using T = TypeOf<decltype(entry)>;
    if constexpr (!std::is_same_v<T, bool>) make(make_pool<T>(workload.relu));
  });
}

template <class T>
void Dataset::make(const std::vector<T>& pool) {
  const Workload& w = workload_;
  values_ = tile(device_, pool, w.value_rows() * w.width);
  if (w.op == Op::histogram) {
    make_histogram(pool);
  } else if constexpr (!std::is_integral_v<T>) {
    w.op == Op::softmax ? make_softmax(pool) : make_scatter(pool);
  }
}

template <class T>
void Dataset::make_scatter(const std::vector<T>& pool) {
  const Workload& w = workload_;
  const std::vector<std::int64_t> index = support::make_index(w.law, w.updates, w.slots, 1);
  index_ = tile(device_, index, index.size());
  // e4m3 has no infinity, and its lowest value serves as well.
  const double lowest = std::is_same_v<T, f8e4m3> ? -448 : -HUGE_VAL;
  const double start = w.op == Op::max ? lowest : 0;
  initial_out_ = tile(device_, std::vector<T>{T(start)}, w.slots * w.width);

  std::vector<std::int64_t> sources;
  std::vector<float> weights;
  if (w.op == Op::messages) {
    sources = support::make_index(support::Law::uniform, w.updates, w.slots, 2);
    sources_ = tile(device_, sources, w.updates);
    weights = make_pool<float>(/*relu=*/false);
    weights_ = tile(device_, weights, w.updates);
  }

  const std::vector<double> wide(pool.begin(), pool.end());
  auto* const expected = static_cast<double*>(expected_.get());
  in_parallel(w.updates * w.width, [&](std::int64_t begin, std::int64_t end) {
    // Each thread takes the same share of the slots as it was given of the elements.
    const std::int64_t first = begin * w.slots / (w.updates * w.width);
    const std::int64_t last = end * w.slots / (w.updates * w.width);
    std::fill(expected + first * w.width, expected + last * w.width, start);
    for (std::int64_t e = 0; e < w.updates; ++e) {
      if (index[e] < first || index[e] >= last) continue;
      ++hits_[index[e]];
      const std::int64_t row = sources.empty() ? e : sources[e];
      const double weight = weights.empty() ? 1 : weights[e % kPool];
      for (std::int64_t f = 0; f < w.width; ++f) {
        double& result = expected[index[e] * w.width + f];
        const double value = weight * wide[(row * w.width + f) % kPool];
        result = w.op == Op::max ? std::max(result, value) : result + value;
      }
    }
  });
}

template <class T>
void Dataset::make_softmax(const std::vector<T>& pool) {
  const Workload& w = workload_;
  const std::vector<std::int64_t> index = support::make_index(w.law, w.updates, w.slots, 1);
  index_ = tile(device_, index, index.size());
  initial_out_ = tile(device_, std::vector<T>{T(0)}, w.updates * w.width);
  std::vector<double> powers(pool.size());
  for (std::size_t i = 0; i < pool.size(); ++i) powers[i] = std::exp(static_cast<double>(pool[i]));
  std::vector<double> sums(w.slots * w.width);
  const auto sum_of = [&](std::int64_t i) -> double& {
    return sums[index[i / w.width] * w.width + i % w.width];
  };
  for (std::int64_t i = 0; i < w.updates * w.width; ++i) sum_of(i) += powers[i % kPool];
  in_parallel(w.updates * w.width, [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t i = begin; i < end; ++i)
      static_cast<double*>(expected_.get())[i] = powers[i % kPool] / sum_of(i);
  });
}

template <class T>
void Dataset::make_histogram(const std::vector<T>& pool) {
  const Workload& w = workload_;
  initial_out_ = tile(device_, std::vector<std::int64_t>{0}, w.slots);
  const auto [low, high] = w.range();
  std::vector<float> lower_edges(w.slots);
  for (std::int64_t k = 0; k < w.slots; ++k) {
    lower_edges[k] = static_cast<float>(
        static_cast<double>(k) * ((high - low) / static_cast<double>(w.slots)) + low);
  }
  for (std::int64_t i = 0; i < std::min(kPool, w.updates); ++i) {
    const auto sample = static_cast<float>(pool[i]);
    if (sample < low || sample > high) continue;
    const auto above = std::upper_bound(lower_edges.begin(), lower_edges.end(), sample);
    hits_[above - lower_edges.begin() - 1] += (w.updates - i + kPool - 1) / kPool;
  }
  std::copy(hits_.begin(), hits_.end(), static_cast<double*>(expected_.get()));
}

std::size_t Dataset::out_bytes() const {
  return workload_.out_rows() * workload_.width * size_of(workload_.out_dtype());
}

double Dataset::bytes_moved() const {
  const Workload& w = workload_;
  const std::size_t touched = hits_.size() - std::count(hits_.begin(), hits_.end(), 0);
  const std::size_t out_rows = w.op == Op::softmax ? w.updates : 2 * touched;
  const std::size_t update_bytes = (index_ ? 8 : 0) + (sources_ ? 8 + sizeof(float) : 0);
  return static_cast<double>(w.updates * update_bytes +
                             w.value_rows() * w.width * size_of(w.dtype) +
                             out_rows * w.width * size_of(w.out_dtype()));
}

void Dataset::reset_out() const { device_.copy(out(), initial_out_.get(), out_bytes()); }

bool Dataset::out_is_right() const {
  const Workload& w = workload_;
  const std::shared_ptr<void> result = host_memory(out_bytes());
  device_.copy(result.get(), out(), out_bytes());
  const bool sums = w.op == Op::add || w.is_fused();
  const double relative = (sums ? unit_roundoff(w.dtype) : 0) + (w.op == Op::softmax ? 1e-4 : 0);
  const double per_update = sums ? 16 * std::min(relative, unit_roundoff(DType::f32)) : 0;

  std::atomic<bool> right = true;
  visit_dtype(w.out_dtype(), [&](auto entry) {
    const auto* const got = static_cast<const TypeOf<decltype(entry)>*>(result.get());
    const auto* const expected = static_cast<const double*>(expected_.get());
    in_parallel(w.out_rows() * w.width, [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t slot = begin / w.width; slot < end / w.width && right; ++slot) {
        for (std::int64_t i = slot * w.width; i < (slot + 1) * w.width; ++i) {
          const auto value = static_cast<double>(got[i]);
          const double allowed = relative * std::abs(expected[i]) + per_update * hits_[slot];
          if (value != expected[i] && !(std::abs(value - expected[i]) <= allowed)) right = false;
        }
      }
    });
  });
  return right;
}

}  // namespace strew::bench
