// Checks the bins that a histogram is given, and makes them ready for its kernels.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "strew/kernels/common/histogram_jobs.h"
#include "strew/ops/arguments.h"
#include "strew/ops/histogram.h"
#include "strew/ops/run.h"

namespace strew::detail {

// The type of the even edges that samples of a dtype meet.
DType edge_dtype(DType samples);

Status make_even_axis(const char* op, BinRange range, std::int64_t count, DType samples,
                      AxisBins& axis);

SlotMap sample_map(const void* samples, DType dtype, const EvenBins& bins);

class BinAxes {
 public:
  // The bins belong to the axes of `counts` from `first` on. No edges may overlap `out`.
  Status analyse(const char* op, const Context& context, const Argument& out,
                 const Argument& counts, int first, const std::vector<Bins>& bins, DType samples,
                 bool flow);

  // Checks explicit edges on the device, as a step.
  void prepare(Run& run, AxisBins* axes) const;

 private:
  const std::vector<Bins>* bins_ = nullptr;
  std::array<AxisBins, kMaxRank> axes_{};
};

}  // namespace strew::detail
