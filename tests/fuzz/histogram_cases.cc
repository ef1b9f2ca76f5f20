#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <optional>

#include "strew/tests/fuzz/call.h"
#include "strew/tests/fuzz/cases.h"
#include "strew/tests/support/random_calls.h"
#include "strew/tests/support/reference_histogram.h"
#include "strew/tests/support/reference_statistics.h"
#include "strew/tests/support/scatter_fixture.h"

namespace strew::test {
namespace {

// Every value of these is an f64, in which all but even edges are compared.
DType sample_dtype(Random& random) {
  return random.among({DType::f64, DType::f32, DType::f32, DType::f16, DType::bf16, DType::f8e4m3,
                       DType::f8e5m2fnuz, DType::i32, DType::i16, DType::i8, DType::u8});
}

double any_limit(Random& random) {
  if (!random.one_in(5)) return static_cast<double>(random.below(2001) - 1000) / 7;
  return random.among<double>({0, -0.0, 1, 1 + 0x1p-21, 1 + 0x1p-50, 1e-44, 5e-324, 0x1p24, 3e38,
                               -3e38, 1e308, -1e308, HUGE_VAL, NAN});
}

// One axis of bins, and the edges that NumPy would give it.
struct Axis {
  strew_bins bins;
  Values edges;
};

Axis even_axis(Random& random, Call& call, std::int64_t count, DType arithmetic, DType edges) {
  strew_bins bins{nullptr, any_limit(random), any_limit(random)};
  if (bins.low > bins.high && !random.one_in(10)) std::swap(bins.low, bins.high);
  const Values values = reference_edges(bins.low, bins.high, count, arithmetic, edges);
  if (bins.low > bins.high || !are_usable(values)) call.must_fail();
  return {bins, values};
}

Axis any_axis(Random& random, Call& call, std::int64_t count, DType arithmetic, DType kept) {
  if (random.one_in(2)) return even_axis(random, call, count, arithmetic, kept);
  Tensor edges = random_values(random, sample_dtype(random), {count + 1}, false);
  Values values = edges.values();
  const bool has_nan =
      std::any_of(values.begin(), values.end(), [](long double x) { return std::isnan(x); });
  if (!has_nan && !random.one_in(10)) std::sort(values.begin(), values.end());
  if (has_nan || !std::is_sorted(values.begin(), values.end())) call.must_fail();
  edges.fill([next = values.begin()]() mutable { return *next++; });
  return {{call.input(edges), 0, 0}, values};
}

// On an edge, beside one, or any bits at all.
Tensor samples_about(Random& random, DType dtype, const Sizes& shape,
                     const std::vector<Values>& edges) {
  Tensor samples = random_layout(random, dtype, shape, true);
  for (std::int64_t i = 0; i < samples.size(); ++i) {
    const Values& mine = edges[i % edges.size()];
    const long double edge = mine[random.below(mine.size())];
    const bool is_near_edge = std::abs(edge) < 0x1p62L && !random.one_in(4);
    samples.set_bits(i,
                     is_near_edge ? samples.format().encode(edge) + random.below(3) - 1 : random());
  }
  return samples;
}

strew_histogram_options any_options(Random& random, Call& call) {
  auto options = sized<strew_histogram_options>();
  options.strategy =
      call.number(random.among({STREW_AUTOMATIC, STREW_AUTOMATIC, STREW_DIRECT, STREW_PRIVATIZED,
                                STREW_GROUPED, STREW_PARTITIONED}));
  options.exact = random.below(2);
  return options;
}

// Whole numbers, which no sum takes beyond what f32 holds.
Tensor small_numbers(Random& random, DType dtype, const Sizes& shape, bool is_input) {
  Tensor tensor = random_layout(random, dtype, shape, is_input);
  tensor.fill([&] { return 1 + random.below(9); });
  return tensor;
}

}  // namespace

void fuzz_histogram(Random& random) {
  Call call(random);
  const DType dtype = sample_dtype(random);
  const std::int64_t rank = random.one_in(3) ? 1 + random.below(3) : 0;  // Of points, if any.
  const Sizes each{rank != 0 ? Sizes{random.below(200)}
                             : Sizes{1 + random.below(3), random.below(700), 1 + random.below(2)}};
  strew_histogram_options given = any_options(random, call);
  HistogramOptions options;
  given.flow = options.flow = random.one_in(4);
  Sizes shape;
  if (rank == 0 && random.one_in(4)) {
    const auto axis = static_cast<int>(random.below(3));
    options.axis = axis;
    given.has_axis = 1;
    given.axis = call.number(axis);
    shape = each;
    shape.erase(shape.begin() + axis);
  }
  std::vector<strew_bins> bins;
  std::vector<strew_range_dtypes> dtypes;
  std::vector<Values> edges;
  for (std::int64_t k = 0; k < std::max<std::int64_t>(rank, 1); ++k) {
    const std::int64_t count = 1 + random.below(shape.empty() && rank == 0 ? 300 : 8);
    std::optional<DType> ends;
    if (random.one_in(2)) ends = random.among({DType::f64, DType::f32, DType::f16});
    const DType arithmetic = ends.value_or(DType::f64);
    const Axis axis = any_axis(random, call, count, arithmetic,
                               rank != 0 ? arithmetic : numpy_edge_dtype(dtype, ends));
    dtypes.push_back({ends ? dlpack_type(*ends) : DLDataType{}, {}});
    bins.push_back(axis.bins);
    edges.push_back(axis.edges);
    shape.push_back(count + (options.flow ? 2 : 0));
  }
  given.range_dtypes = dtypes.data();
  const bool weighs = random.one_in(3);
  call.forces(static_cast<Strategy>(given.strategy));
  const Tensor weights = small_numbers(random, DType::f16, each, true);
  if (weighs) {
    options.weights.emplace();
    given.weights = call.input(weights);
  }
  const Tensor before = small_numbers(random, weighs ? DType::f32 : DType::i64, shape, false);
  const Tensor samples =
      samples_about(random, dtype, rank != 0 ? Sizes{each[0], rank} : each, edges);
  const DLTensor* const counts = call.output(before);
  if (!call.run([&, from = call.input(samples)](const strew_context* on) {
        return rank != 0 ? strew_histogramdd(on, counts, from, bins.data(), rank, &given)
                         : strew_histogram(on, counts, from, bins[0], &given);
      })) {
    return;
  }
  require(same_result(call.result(counts),
                      reference_histogram(before, samples, each, edges, weights, options), before));
}

void fuzz_bincount(Random& random) {
  Call call(random);
  const RandomIndex index = draw_index(random, call, IndexKind::line);
  const std::int64_t slots = index.slot_shape[index.dim];
  strew_histogram_options options = any_options(random, call);
  options.bounds = call.number(index.bounds);
  const bool weighs = random.one_in(2);
  call.forces(static_cast<Strategy>(options.strategy));
  const Tensor weights = small_numbers(random, DType::bf16, index.entries.shape(), true);
  if (weighs) options.weights = call.input(weights);
  const Tensor before = small_numbers(random, weighs ? DType::f32 : DType::i64, {slots}, false);
  const DLTensor* const counts = call.output(before);
  if (!call.run([&, entries = call.input(index.entries)](const strew_context* on) {
        return strew_bincount(on, counts, entries, &options);
      })) {
    return;
  }
  Values sums = before.values();
  for (std::int64_t e = 0; e < weights.size(); ++e) {
    const auto entry = static_cast<std::int64_t>(index.entries.value(e));
    if (const std::int64_t slot = slot_under(index.bounds, entry, slots); slot >= 0)
      sums[slot] += weighs ? weights.value(e) : 1;
  }
  require(testing::AssertionResult(call.result(counts).values() == sums) << "the counts differ");
}

// Those of a range are known. Those of samples must rise, and enclose them.
void fuzz_edges(Random& random) {
  Call call(random);
  const DType dtype = sample_dtype(random);
  const std::int64_t count = 1 + random.below(40);
  const bool is_automatic = random.one_in(2);
  const Axis axis =
      is_automatic ? Axis{} : even_axis(random, call, count, DType::f64, numpy_edge_dtype(dtype));
  const Tensor samples =
      random.one_in(2) ? random_values(random, dtype, {random.below(50)}, true)
                       : samples_about(random, dtype, {random.below(5)}, {{any_limit(random)}});
  if (is_automatic) call.may_fail("the samples' range is");
  const DLTensor* const out =
      call.output(random_layout(random, numpy_edge_dtype(dtype), {count + 1}, false));
  if (!call.run([&, from = is_automatic ? call.input(samples) : nullptr](const strew_context* on) {
        return strew_histogram_edges(on, out, from, axis.bins.low, axis.bins.high);
      })) {
    return;
  }
  const Values edges = call.result(out).values();
  const Values values = samples.values();
  const auto is_inside = [&](long double x) { return x >= edges.front() && x <= edges.back(); };
  const bool rises =
      std::adjacent_find(edges.begin(), edges.end(), std::greater_equal()) == edges.end();
  require(testing::AssertionResult(
              is_automatic ? rises && std::all_of(values.begin(), values.end(), is_inside)
                           : edges == axis.edges)
          << "the edges are wrong");
}

void fuzz_density(Random& random) {
  Call call(random);
  const DType dtype = sample_dtype(random);
  const Sizes shape{1 + random.below(3), 1 + random.below(20)};
  const Axis axis = any_axis(random, call, shape[1], DType::f64, numpy_edge_dtype(dtype));
  const Tensor counts = small_numbers(random, DType::i64, shape, true);
  const DLTensor* const out = call.output(random_layout(random, DType::f64, shape, false));
  if (!call.run([&, from = call.input(counts)](const strew_context* on) {
        return strew_histogram_density(on, out, from, &axis.bins, 1, dlpack_type(dtype));
      })) {
    return;
  }
  const Values given = counts.values();
  Values densities;
  for (std::int64_t i = 0; i < counts.size(); ++i) {
    const std::int64_t k = i % shape[1];
    const auto row = given.begin() + (i - k);
    const auto size = static_cast<double>(axis.edges[k + 1] - axis.edges[k]);
    densities.push_back(static_cast<double>(given[i]) / size /
                        std::accumulate(row, row + shape[1], 0.0L));
  }
  require(is_near(call.result(out), densities));
}

}  // namespace strew::test
