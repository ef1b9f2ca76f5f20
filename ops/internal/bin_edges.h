// Checks the bins that a histogram is given, and makes them ready for its kernels.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "strew/kernels/common/elementwise/histogram.h"
#include "strew/ops/histogram.h"
#include "strew/ops/internal/arguments.h"
#include "strew/ops/internal/op_executor.h"

namespace strew::detail {

// Whether even edges can have this dtype.
bool is_edge_dtype(DType dtype);

// The dtype of NumPy's even edges, for samples and ends of these dtypes. The floats that it lacks
// count as f32.
DType edge_dtype(DType samples, std::optional<DType> ends = {});

Compared compared_as(DType samples, DType edges);

// `are_points` asks for the rules of NumPy's histogramdd, whose edges ignore the samples' dtype.
Status make_even_axis(const char* op, BinRange range, std::int64_t count, DType samples,
                      bool are_points, AxisBins& axis);

SlotMap sample_map(const void* samples, DType dtype, const AxisBins& axis);

// For each axis of bins.
using SampleDtypes = std::array<DType, kMaxRank>;

class BinAxes {
 public:
  // The bins belong to the axes of `counts` from `first` on. No edges may overlap `out`.
  Status analyse(const char* op, const Context& context, const Argument& out,
                 const Argument& counts, int first, const std::vector<Bins>& bins,
                 const SampleDtypes& samples, bool are_points, bool flow);

  // Enqueues a check of any explicit edges on the device.
  void prepare(OpExecutor& exec, AxisBins* axes) const;

 private:
  const std::vector<Bins>* bins_ = nullptr;
  std::array<AxisBins, kMaxRank> axes_{};
};

}  // namespace strew::detail
