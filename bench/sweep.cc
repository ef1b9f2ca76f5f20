#include "strew/bench/sweep.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <iomanip>
#include <random>
#include <utility>

namespace strew::bench {
namespace {

using support::Law;

constexpr double kMostElements = 128 * kM;
constexpr double kTolerance = 1.15;

// The standard library's generators are the same everywhere but its distributions are not, so this
// class has its own.
class Draws {
 public:
  template <class T, std::size_t N>
  T among(const T (&choices)[N]) {
    return choices[random_() % N];
  }

  // Draws log-uniformly, so that each order of magnitude is as likely as any other.
  std::int64_t between(double low, double high) {
    return std::llround(low * std::pow(high / low, static_cast<double>(random_()) * 0x1p-32));
  }

 private:
  std::mt19937 random_{1};
};

// Leaves out `segmented`, because forcing it tells Strew that the index is sorted, which the
// automatic choice is not told.
const Timing& fastest(const Result& result) {
  const Timing* best = &result.timings.front();
  for (const Timing& timing : result.timings) {
    if (timing.forced != Strategy::segmented && timing.milliseconds < best->milliseconds)
      best = &timing;
  }
  return *best;
}

// Returns the automatic choice's time over the fastest one. If both ran the same strategy, they
// differ only by noise, so this is 1.
double regret(const Result& result) {
  const Timing& best = fastest(result);
  if (best.forced == result.strategy) return 1;
  return result.timings[0].milliseconds / best.milliseconds;
}

}  // namespace

std::vector<Workload> sweep_workloads(int count) {
  constexpr std::int64_t kWidths[] = {1, 1, 2, 3, 7, 17, 32, 100, 602, 1'433, 4'096};
  constexpr DType kDTypes[] = {DType::f32,  DType::f32,    DType::f32,    DType::f64, DType::f16,
                               DType::bf16, DType::f8e4m3, DType::f8e5m2, DType::i32, DType::i64};
  constexpr Law kLaws[] = {Law::uniform, Law::sorted,        Law::skewed, Law::zipf,   Law::topk,
                           Law::hot,     Law::nearly_sorted, Law::runs,   Law::strided};
  constexpr Layout kLayouts[] = {Layout::rows, Layout::rows,       Layout::rows,
                                 Layout::rows, Layout::misaligned, Layout::transposed};
  Draws draw;
  std::vector<Workload> workloads;
  while (static_cast<int>(workloads.size()) < count) {
    Workload w{"sweep", 0, draw.among(kWidths), draw.among(kDTypes), 0, draw.among(kLaws)};
    const double most_rows = kMostElements / static_cast<double>(w.width);
    w.updates = draw.between(100, std::min(most_rows, 1e8));
    w.slots = draw.between(1, std::min(most_rows / 2, 100 * static_cast<double>(w.updates)));
    w.layout = draw.among(kLayouts);
    workloads.push_back(w);
  }
  return workloads;
}

void add_shapes_for(const IndexFile& file, std::vector<Workload>& workloads) {
  const auto updates = static_cast<std::int64_t>(file.entries.size());
  for (const std::int64_t width : {1, 16, 128, 1'433}) {
    if (width > 1 && static_cast<double>(std::max(updates, file.slots) * width) > kMostElements)
      return;
    for (const DType dtype : {DType::f32, DType::bf16}) {
      workloads.push_back({"sweep", updates, width, dtype, file.slots, Law::uniform});
      workloads.back().index_file = &file;
    }
  }
}

void write_poor_choices(std::ostream& stream, const Report& report) {
  std::vector<const Result*> poor;
  for (const Result& result : report.results) {
    if (regret(result) > kTolerance) poor.push_back(&result);
  }
  std::sort(poor.begin(), poor.end(),
            [](const Result* a, const Result* b) { return regret(*a) > regret(*b); });
  stream << report.device << ": the automatic choice is within 15% of the best forced one on "
         << report.results.size() - poor.size() << " of " << report.results.size() << " shapes.\n"
         << std::setprecision(3);
  for (const Result* result : poor) {
    const Workload& w = result->workload;
    stream << std::setw(6) << regret(*result) << "x  " << w.updates << " x " << w.width << ' '
           << name_of(w.dtype) << " into " << w.slots << ", " << w.law_name() << ", "
           << name_of(w.layout) << ": " << name_of(result->strategy) << ' '
           << result->timings[0].milliseconds << " ms, " << fastest(*result).contender << ' '
           << fastest(*result).milliseconds << " ms\n";
  }
}

}  // namespace strew::bench
