#include "strew/bench/dataset.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <random>
#include <type_traits>

#include "strew/atomics/exact_digits.h"
#include "strew/bench/support/parallel.h"

namespace strew::bench {
namespace {

using detail::TypeOf;
using detail::visit_dtype;
using support::in_parallel;

// Drawing a billion values would take longer than all the timing, so they repeat with this period.
// It is a prime, so no two rows are alike.
constexpr std::int64_t kPool = 4'194'319;

bool cancels(Values values, std::size_t i) {
  return values == Values::adversarial && static_cast<std::uint32_t>(i * 0x9E3779B1) >> 29 != 0;
}

template <class T>
std::vector<T> make_pool(Values values, std::int64_t size = kPool) {
  std::mt19937 random(1);
  std::vector<T> pool(std::min(size, kPool));
  if constexpr (std::is_integral_v<T>) {
    // Bytes take every value, and the sums of signed ones must not wrap.
    for (T& value : pool) value = static_cast<T>(std::is_signed_v<T> ? random() % 5 - 2 : random());
  } else {
    std::normal_distribution<float> normal;
    std::uniform_real_distribution<double> spread(-1, 1);
    // The largest exponent leaves room for a sum to grow without overflow.
    const double most_exponent = 0.8 * detail::exact::format_of<T>().bias;
    for (std::int64_t i = 0; i < std::min(size, kPool); ++i) {
      double value = normal(random);
      if (values == Values::zeros) value = std::max(value, 0.0);
      if (values == Values::decades) value *= std::pow(10.0, 3 * spread(random));
      if (cancels(values, i)) value *= std::exp2(most_exponent * spread(random));
      pool[i] = T(value);
    }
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

// Leaves the memory uninitialised, so that the threads that first write it share the page faults.
std::shared_ptr<void> host_memory(std::size_t bytes) {
  return support::open_cpu()->allocate(bytes);
}

// Returns half the gap between 1 and the next value, or 0 for an integer type.
double unit_roundoff(DType dtype) {
  switch (dtype) {
    case DType::f64: return 0x1p-53;
    case DType::f32: return 0x1p-24;
    case DType::f16: return 0x1p-11;
    case DType::bf16: return 0x1p-8;
    case DType::f8e4m3: return 0x1p-4;
    case DType::f8e5m2: return 0x1p-3;
    default: return 0;
  }
}

// The second half of adversarial updates cancels the first.
std::int64_t distinct_updates(const Workload& w) {
  return w.values == Values::adversarial ? w.updates / 2 : w.updates;
}

double start_of(const Workload& w) {
  if (w.op != Op::max) return 0;
  // e4m3 and integers have no infinity, and anything below their values serves as well.
  return w.dtype == DType::f8e4m3 || unit_roundoff(w.dtype) == 0 ? -448 : -HUGE_VAL;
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
    if constexpr (!std::is_same_v<T, bool>) make(make_pool<T>(workload.values, stored_values()));
  });
}

template <class T>
void Dataset::make(const std::vector<T>& pool) {
  const Workload& w = workload_;
  values_ = tile(device_, pool, stored_values());
  if (w.op == Op::histogram) {
    make_histogram(pool);
  } else if constexpr (detail::is_value_type<T>) {
    w.op == Op::softmax ? make_softmax(pool) : make_scatter(pool);
  }
}

template <class T>
void Dataset::make_scatter(const std::vector<T>& pool) {
  const Workload& w = workload_;
  const std::int64_t distinct = distinct_updates(w);
  const std::int64_t entries_each = w.entries() / w.updates;
  std::vector<std::int64_t> index =
      w.index_file != nullptr ? w.index_file->entries
                              : support::make_index(w.law, distinct * entries_each, w.slots, 1);
  index.resize(w.entries());
  std::copy_n(index.begin(), (w.updates - distinct) * entries_each,
              index.begin() + distinct * entries_each);
  index_ = tile(device_, index, index.size());
  index_is_sorted_ = !w.by_element && std::is_sorted(index.begin(), index.end());
  if (distinct != w.updates) cancel_second_half(pool);
  initial_out_ = tile(device_, std::vector<T>{T(start_of(w))}, w.slots * w.width);

  std::vector<std::int64_t> sources;
  std::vector<float> weights;
  if (w.op == Op::messages) {
    sources = support::make_index(support::Law::uniform, w.updates, w.slots, 2);
    sources_ = tile(device_, sources, w.updates);
    weights = make_pool<float>(Values::normal);
    weights_ = tile(device_, weights, w.updates);
  }

  std::vector<double> wide(pool.size());
  for (std::size_t i = 0; i < pool.size(); ++i)
    wide[i] = cancels(w.values, i) ? 0 : static_cast<double>(pool[i]);
  reduce_plainly(index, wide, sources, weights);
  // With an element-wise index, a row's updates are spread over its columns. Four times the mean is
  // a generous estimate of what one element receives.
  for (std::uint32_t& hits : hits_) hits = w.by_element ? 4 * hits / w.width + (hits != 0) : hits;
}

void Dataset::reduce_plainly(const std::vector<std::int64_t>& index,
                             const std::vector<double>& pool,
                             const std::vector<std::int64_t>& sources,
                             const std::vector<float>& weights) {
  const Workload& w = workload_;
  const std::int64_t distinct = distinct_updates(w);
  const std::int64_t entries_each = w.entries() / w.updates;
  auto* const expected = static_cast<double*>(expected_.get());
  in_parallel(w.updates * w.width, [&](std::int64_t begin, std::int64_t end) {
    // Each thread owns a range of slots, in proportion to the range of elements that it was given.
    const std::int64_t first = begin * w.slots / (w.updates * w.width);
    const std::int64_t last = end * w.slots / (w.updates * w.width);
    std::fill(expected + first * w.width, expected + last * w.width, start_of(w));
    for (std::int64_t i = 0; i < w.entries(); ++i) {
      if (index[i] < first || index[i] >= last) continue;
      const std::int64_t e = w.by_element ? i / w.width : i;
      const std::int64_t column = i - e * entries_each;
      ++hits_[index[i]];
      const std::int64_t row = sources.empty() ? e % distinct : sources[e];
      const double weight = weights.empty() ? 1 : weights[e % kPool];
      for (std::int64_t f = column; f < (w.by_element ? column + 1 : w.width); ++f) {
        double& result = expected[index[i] * w.width + f];
        const double value = weight * pool[w.offset_of(row, f) % kPool];
        result = w.op == Op::max ? std::max(result, value) : result + value;
      }
    }
  });
}

template <class T>
void Dataset::cancel_second_half(std::vector<T> pool) {
  for (std::size_t i = 0; i < pool.size(); ++i) {
    if (cancels(workload_.values, i)) pool[i] = T(-static_cast<double>(pool[i]));
  }
  const std::int64_t half = workload_.updates / 2 * workload_.width;
  device_.copy(static_cast<T*>(values_.get()) + half, tile(device_, pool, half).get(),
               half * sizeof(T));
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
  const double low = w.range().low;
  const double high = w.range().high;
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

std::int64_t Dataset::stored_values() const {
  return workload_.offset_of(workload_.value_rows() - 1, workload_.width - 1) + 1;
}

std::size_t Dataset::out_bytes() const {
  return workload_.out_rows() * workload_.width * size_of(workload_.out_dtype());
}

double Dataset::bytes_moved() const {
  const Workload& w = workload_;
  const std::size_t touched = hits_.size() - std::count(hits_.begin(), hits_.end(), 0);
  const std::size_t out_rows = w.op == Op::softmax ? w.updates : 2 * touched;
  const std::size_t update_bytes = (index_ ? 8 : 0) + (sources_ ? 8 + sizeof(float) : 0);
  return static_cast<double>(w.entries() * update_bytes +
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
  const double largest = w.values == Values::decades ? 16e3 : 16;
  const double per_update = sums ? largest * std::min(relative, unit_roundoff(DType::f32)) : 0;
  // If all terms have one sign, the sum keeps growing, and so do its rounding errors.
  const double drift = sums && w.values == Values::zeros ? 4 * unit_roundoff(DType::f32) : 0;

  std::atomic<bool> right = true;
  visit_dtype(w.out_dtype(), [&](auto entry) {
    using T = TypeOf<decltype(entry)>;
    const auto* const got = static_cast<const T*>(result.get());
    const auto* const expected = static_cast<const double*>(expected_.get());
    in_parallel(w.out_rows() * w.width, [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t slot = begin / w.width; slot < end / w.width && right; ++slot) {
        for (std::int64_t i = slot * w.width; i < (slot + 1) * w.width; ++i) {
          const auto value = static_cast<double>(got[i]);
          const double allowed =
              (relative + drift * std::sqrt(hits_[slot])) * std::abs(expected[i]) +
              per_update * hits_[slot];
          if (value == expected[i] || std::abs(value - expected[i]) <= allowed) continue;
          const bool may_overflow =
              detail::is_narrow_float<T> &&
              !std::isfinite(static_cast<double>(T(std::abs(expected[i]) + allowed)));
          if (!may_overflow || std::isfinite(value)) right = false;
        }
      }
    });
  });
  return right;
}

}  // namespace strew::bench
