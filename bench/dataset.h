// One workload's data on a device, with the result that a plain loop in f64 gives for it.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "strew/bench/support/device.h"
#include "strew/bench/workloads.h"

namespace strew::bench {

class Dataset {
 public:
  Dataset(const support::Device& device, const Workload& workload);

  [[nodiscard]] const Workload& workload() const { return workload_; }
  [[nodiscard]] const std::int64_t* index() const {
    return static_cast<std::int64_t*>(index_.get());
  }
  [[nodiscard]] bool index_is_sorted() const { return index_is_sorted_; }
  [[nodiscard]] const void* values() const { return values_.get(); }

  // gather_scatter also takes a uniformly drawn source row and a weight for each update.
  [[nodiscard]] const std::int64_t* sources() const {
    return static_cast<std::int64_t*>(sources_.get());
  }
  [[nodiscard]] const float* weights() const { return static_cast<float*>(weights_.get()); }

  [[nodiscard]] void* out() const { return out_.get(); }

  // Counts the values, the index, and a read and a write of the touched part of the output.
  [[nodiscard]] double bytes_moved() const;

  // Sets the output to zero, or for max to a value below every update.
  void reset_out() const;

  // The tolerance allows one rounding to the dtype, plus the error of summing in the accumulator.
  [[nodiscard]] bool out_is_right() const;

 private:
  template <class T>
  void make(const std::vector<T>& pool);
  template <class T>
  void make_scatter(const std::vector<T>& pool);
  template <class T>
  void cancel_second_half(std::vector<T> pool);
  template <class T>
  void make_softmax(const std::vector<T>& pool);
  template <class T>
  void make_histogram(const std::vector<T>& pool);
  void reduce_plainly(const std::vector<std::int64_t>& index, const std::vector<double>& pool,
                      const std::vector<std::int64_t>& sources, const std::vector<float>& weights);
  [[nodiscard]] std::int64_t stored_values() const;
  [[nodiscard]] std::size_t out_bytes() const;

  const support::Device& device_;
  Workload workload_;
  std::shared_ptr<void> index_;
  bool index_is_sorted_ = false;
  std::shared_ptr<void> values_;
  std::shared_ptr<void> sources_;
  std::shared_ptr<void> weights_;
  std::shared_ptr<void> out_;
  std::shared_ptr<void> initial_out_;
  std::shared_ptr<void> expected_;   // Doubles, on the host.
  std::vector<std::uint32_t> hits_;  // Updates for each row of the output.
};

}  // namespace strew::bench
