// Histograms, with NumPy's edges. Each op adds to `counts`, so a stream can be counted in pieces.
#pragma once

#include <cstdint>
#include <optional>
#include <type_traits>
#include <utility>
#include <vector>

#include "strew/kernels/types/policies.h"
#include "strew/ops/context.h"
#include "strew/ops/status.h"
#include "strew/ops/view.h"

namespace strew {

// Both ends are counted. A range of no width is widened by 0.5 each way.
struct BinRange {
  double low;
  double high;
  // The dtype of `low` and `high`, which affects NumPy's edges. Without one, they are treated as
  // NumPy treats Python numbers.
  std::optional<DType> dtype = {};
  // f64, f32 or f16, to round the edges to another dtype than NumPy would.
  std::optional<DType> edge_dtype = {};
};

// The bins of one axis: a range, divided evenly among as many as `counts` has, or explicit edges.
struct Bins {
  Bins(double low, double high) : range{low, high} {}
  Bins(BinRange even) : range(even) {}

  // One more than there are bins, and never descending.
  template <class Tensor, std::enable_if_t<std::is_convertible_v<Tensor, ConstView>, int> = 0>
  Bins(Tensor&& tensor) : edges(std::forward<Tensor>(tensor)) {}

  BinRange range = {};
  std::optional<ConstView> edges;
};

struct HistogramOptions {
  Strategy strategy = Strategy::automatic;
  Strategy* chosen = nullptr;  // If set, receives the strategy that runs.
  // One weight for each sample, or several along one more axis, which `counts` then has too.
  // `counts` has their dtype or a wider one. Without weights it is i64.
  std::optional<ConstView> weights = {};
  // Each axis of `counts` has two more bins: the first for samples below, the last for those above.
  bool flow = false;
  // Takes a histogram along this axis of the samples. Their other axes come first in `counts`.
  std::optional<int> axis = {};
  bool exact = false;  // Each sum of weights is the true one, rounded once.
};

// Samples may have any shape and real dtype. Those outside the bins, and NaN, are dropped.
Status histogram(const Context& context, const View& counts, const ConstView& samples,
                 const Bins& bins, const HistogramOptions& options = {});

// For points [N, D], with D axes of bins.
Status histogramdd(const Context& context, const View& counts, const ConstView& points,
                   const std::vector<Bins>& bins, const HistogramOptions& options = {});

// The same for points whose coordinates are D tensors of N, which may differ in dtype.
Status histogramdd_columns(const Context& context, const View& counts,
                           const std::vector<ConstView>& columns, const std::vector<Bins>& bins,
                           const HistogramOptions& options = {});

// Writes where each sample, or with several axes of bins each point, would be counted: its place in
// the flattened counts, or their number if it is dropped. A scatter that drops those is then the
// histogram. `sizes` has the number of bins on each axis, and of the options only `flow` and `axis`
// apply. `places` is packed, with one axis: i32, or i64 from 2^31 counts up.
Status histogram_places(const Context& context, const View& places, const ConstView& samples,
                        const std::vector<Bins>& bins, const std::vector<std::int64_t>& sizes,
                        const HistogramOptions& options = {});

// The edges of even bins over the samples' own range, found on the device. They are computed in
// the dtype of `edges`: NumPy's, which is f16 for f16 samples, f32 for the other floats up to f32
// and else f64, or a wider one.
Status histogram_edges(const Context& context, const View& edges, const ConstView& samples);

// The edges of a range, rounded to the dtype of `edges`, which is f64, f32 or f16.
Status histogram_edges(const Context& context, const View& edges, BinRange range);

// Divides counts by their total and by the size of each bin. `bins` are for the last axes, any
// others are a batch, and `out` is f64. `samples` is the dtype that was counted, which even edges
// depend on.
Status histogram_density(const Context& context, const View& out, const ConstView& counts,
                         const std::vector<Bins>& bins, DType samples = DType::f64);

struct BincountOptions {
  Bounds bounds = Bounds::error;
  Strategy strategy = Strategy::automatic;
  Strategy* chosen = nullptr;             // If set, receives the strategy that runs.
  std::optional<ConstView> weights = {};  // As for a histogram.
  bool exact = false;
};

// Adds one, or weights[e], to counts[index[e]] for each position e of a 1-D index.
Status bincount(const Context& context, const View& counts, const ConstView& index,
                const BincountOptions& options = {});

// Copies 1-D i64 counts or positions to i32. One that does not fit is an error.
Status narrow_counts(const Context& context, const View& out, const ConstView& counts);

}  // namespace strew
