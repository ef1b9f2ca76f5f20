// The samples of a histogram, in any of the forms that its ops take.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "strew/kernels/common/bin_grid.h"
#include "strew/ops/internal/arguments.h"
#include "strew/ops/internal/bin_edges.h"
#include "strew/ops/internal/op_executor.h"

namespace strew::detail {

// One tensor for each axis of bins. They all have one shape.
class Samples {
 public:
  // Each of these three checks its tensors, which must not overlap `out`. Points are [N, axes].
  Status from_tensor(const char* op, const Context& context, const Argument& out,
                     const ConstView& samples, std::optional<int> axis);
  Status from_points(const char* op, const Context& context, const Argument& out,
                     const ConstView& points, std::size_t axes, std::optional<int> axis);
  Status from_columns(const char* op, const Context& context, const Argument& out,
                      const std::vector<ConstView>& columns, std::size_t axes,
                      std::optional<int> axis);

  [[nodiscard]] const ConstView& first() const { return tensors_[0]; }
  [[nodiscard]] bool are_points() const { return are_points_; }
  [[nodiscard]] SampleDtypes dtypes() const;

  // A view whose shape is that of the axes that are not counted, each of which has a histogram.
  [[nodiscard]] ConstView batches() const;

  // Enqueues what the samples and the bins need before a kernel can read them.
  [[nodiscard]] BinGrid prepare(OpExecutor& exec, const BinAxes& axes, bool flow,
                                std::int64_t slots) const;

 private:
  std::array<ConstView, kMaxRank> tensors_;
  int rank_ = 1;
  RowAxes counted_{0, 1};
  bool are_points_ = false;
};

}  // namespace strew::detail
