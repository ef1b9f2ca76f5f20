#include "strew/python/native/calls.h"

#include <algorithm>
#include <array>
#include <cstdint>

#include "strew/python/native/huge_pages.h"
#include "strew/python/native/spec.h"
#include "strew/python/native/split_words.h"
#include "strew/python/native/thread_count.h"

namespace strew::python {
namespace {

// Returns 0 for a tensor or an axis that is not there, which the op then reports.
std::int64_t extent(const DLTensor* tensor, std::int32_t axis) {
  return tensor != nullptr && axis >= 0 && axis < tensor->ndim ? tensor->shape[axis] : 0;
}

// The next tensor, which Python has just allocated unless the op accumulates into it.
const DLTensor* result(Arguments& in, bool is_new = true) {
  const DLTensor* const tensor = in.tensor();
  // A tensor with too many axes has no room for them all, and the op refuses it.
  if (is_new && tensor != nullptr && tensor->ndim <= kMaxRank) ask_for_huge_pages(tensor);
  return tensor;
}

// The options that every op with an index along an axis has.
template <class Options>
Options index_options(Arguments& in) {
  auto options = defaults<Options>();
  options.dim = in.int32("dim");
  options.bounds = in.int32("bounds");
  return options;
}

strew_scatter_options scatter_options(Arguments& in) {
  auto options = index_options<strew_scatter_options>(in);
  options.exact = in.integer("exact");
  options.reduce = in.int32("reduce");
  options.sorted = in.int32("sorted");
  options.strategy = in.int32("strategy");
  options.exclude_self = in.integer("include_self") == 0 ? 1 : 0;
  options.skip_nan = in.int32("skip_nan");
  options.saturate = in.int32("saturate");
  options.fill = in.int32("fill_kind");
  if (options.fill == STREW_FILL_INTEGER) {
    options.fill_integer = in.integer("fill");
  } else {
    options.fill_real = in.real("fill");
  }
  return options;
}

strew_status scatter(const strew_context* context, Arguments& in) {
  const std::int32_t form = in.int32("form");
  strew_scatter_options options = scatter_options(in);
  in.ignore("src_form");
  in.ignore("updates");
  const DLTensor* const out = result(in, options.fill != STREW_FILL_NONE);
  options.positions = result(in);
  const DLTensor* const src = in.tensor();
  const strew_index index{form, in.tensor(), extent(src, options.dim), extent(out, options.dim)};
  return in.invoke(strew_scatter, context, out, index, src, &options);
}

strew_scatter_gradient_options gradient_options(Arguments& in) {
  auto options = index_options<strew_scatter_gradient_options>(in);
  options.exact = in.int32("exact");
  options.reduce = in.int32("reduce");
  options.exclude_self = in.integer("include_self") == 0 ? 1 : 0;
  options.skip_nan = in.int32("skip_nan");
  return options;
}

strew_status scatter_gradients(const strew_context* context, Arguments& in) {
  strew_scatter_gradient_options options = gradient_options(in);
  in.ignore("src_form");
  in.ignore("updates");
  const DLTensor* const of_src = result(in);
  const DLTensor* const of_out = result(in);
  const DLTensor* const gradient = in.tensor();
  options.old = in.tensor();
  options.src = in.tensor();
  const strew_index index{in.int32("form"), in.tensor(), extent(of_src, options.dim),
                          extent(gradient, options.dim)};
  options.result = in.tensor();
  return in.invoke(strew_scatter_gradients, context, of_src, of_out, gradient, index, &options);
}

strew_status gather(const strew_context* context, Arguments& in) {
  const std::int32_t form = in.int32("form");
  auto options = index_options<strew_gather_options>(in);
  options.out_is_new = 1;
  in.ignore("exact");
  const DLTensor* const out = result(in);
  const DLTensor* const src = in.tensor();
  const strew_index index{form, in.tensor(), extent(out, options.dim), extent(src, options.dim)};
  return in.invoke(strew_gather, context, out, index, src, &options);
}

strew_status gather_scatter(const strew_context* context, Arguments& in) {
  const std::int32_t form = in.int32("form");
  strew_scatter_options options = scatter_options(in);
  const std::int32_t src_form = in.int32("src_form");
  const std::int64_t updates = in.integer("updates");
  const DLTensor* const out = result(in, options.fill != STREW_FILL_NONE);
  const DLTensor* const src = in.tensor();
  const strew_index index{form, in.tensor(), updates, extent(out, options.dim)};
  const strew_index src_index{src_form, in.tensor(), updates, extent(src, options.dim)};
  const DLTensor* const weights = in.tensor();
  options.scales = in.tensor();
  return in.invoke(strew_gather_scatter, context, out, index, src, src_index, weights, &options);
}

strew_status gather_scatter_gradients(const strew_context* context, Arguments& in) {
  strew_scatter_gradient_options options = gradient_options(in);
  const std::int64_t updates = in.integer("updates");
  const DLTensor* const of_src = result(in);
  const DLTensor* const of_out = result(in);
  const DLTensor* const of_weights = in.tensor();
  const DLTensor* const gradient = in.tensor();
  options.old = in.tensor();
  options.src = in.tensor();
  const strew_index index{in.int32("form"), in.tensor(), updates, extent(gradient, options.dim)};
  const strew_index src_index{in.int32("src_form"), in.tensor(), updates,
                              extent(of_src, options.dim)};
  const DLTensor* const weights = in.tensor();
  options.result = in.tensor();
  return in.invoke(strew_gather_scatter_gradients, context, of_src, of_weights, of_out, gradient,
                   index, src_index, weights, &options);
}

template <bool TakesReluValue>
strew_status contract(const strew_context* context, Arguments& in) {
  auto options = index_options<strew_contract_options>(in);
  options.exact = in.integer("exact");
  const std::int32_t side = in.int32("side");
  const std::int64_t updates = in.integer("updates");
  const DLTensor* const out = result(in);
  const strew_message_factors factors{in.tensor(), in.tensor(), in.tensor()};
  const strew_index index{in.int32("form"), in.tensor(), updates, in.integer("slots")};
  const strew_index src_index{in.int32("src_form"), in.tensor(), updates, in.integer("sources")};
  // A function that release 0.1.0 exported from JAX has neither field.
  const bool rectifies = in.count("rectifies") != 0 && in.integer("rectifies") != 0;
  if (in.count("slope") != 0) options.relu_slope = in.real("slope");
  if (rectifies) {
    options.relu_by_slot = in.tensor();
    options.relu_by_source = in.tensor();
    options.relu_takes_value = TakesReluValue;
  } else {
    options.winners_of = {in.tensor(), in.tensor(), in.tensor()};
  }
  return in.invoke(strew_contract_messages, context, out, side, index, src_index, factors,
                   &options);
}

struct StatisticSpec {
  explicit StatisticSpec(Arguments& in)
      : options(index_options<strew_statistic_options>(in)),
        kind(static_cast<Statistic>(in.int32("kind"))),
        slots(in.integer("slots")) {
    options.exact = in.integer("exact");
    options.logarithm = kind == Statistic::log_softmax ? 1 : 0;
    options.sorted = in.int32("sorted");
    options.fill = in.real("fill");
    options.correction = in.real("correction");
  }

  strew_statistic_options options;
  Statistic kind;
  std::int64_t slots;
};

template <bool SkipsNan>
strew_status statistic(const strew_context* context, Arguments& in) {
  auto [options, kind, slots] = StatisticSpec(in);
  options.skip_nan = SkipsNan;
  const DLTensor* const out = result(in);
  const DLTensor* const src = in.tensor();
  const strew_index index{in.int32("form"), in.tensor(), extent(src, options.dim), slots};
  if (kind == Statistic::variance)
    return in.invoke(strew_scatter_var, context, out, index, src, &options);
  if (kind == Statistic::logsumexp)
    return in.invoke(strew_scatter_logsumexp, context, out, index, src, &options);
  return in.invoke(strew_scatter_softmax, context, out, index, src, slots, &options);
}

strew_status statistic_gradient(const strew_context* context, Arguments& in) {
  const auto [options, kind, slots] = StatisticSpec(in);
  const DLTensor* const out = result(in);
  const DLTensor* const gradient = in.tensor();
  const DLTensor* const saved = in.tensor();
  const strew_index index{in.int32("form"), in.tensor(), extent(out, options.dim), slots};
  if (kind == Statistic::variance)
    return in.invoke(strew_scatter_var_gradient, context, out, gradient, index, saved, &options);
  if (kind == Statistic::logsumexp)
    return in.invoke(strew_scatter_logsumexp_gradient, context, out, gradient, index, saved,
                     &options);
  return in.invoke(strew_scatter_softmax_gradient, context, out, gradient, index, saved, slots,
                   &options);
}

strew_status plan(const strew_context* context, Arguments& in) {
  const std::int32_t form = in.int32("form");
  const std::int32_t bounds = in.int32("bounds");
  const std::int64_t updates = in.integer("updates");
  const std::int64_t slots = in.integer("slots");
  const DLTensor* const storage = in.tensor();
  const DLTensor* const index = in.tensor();
  return form == STREW_INDEX_OFFSETS
             ? in.invoke(strew_plan_from_offsets, context, storage, index, updates)
             : in.invoke(strew_plan_build, context, storage, index, slots, bounds);
}

strew_status unique(const strew_context* context, Arguments& in) {
  auto options = defaults<strew_unique_options>();
  options.waits = in.integer("waits");
  in.ignore("capacity");
  const strew_distinct_keys distinct{in.tensor(), in.tensor()};
  const DLTensor* const ranks = result(in);
  const DLTensor* const keys = in.tensor();
  return in.invoke(strew_unique, context, distinct, ranks, keys, &options);
}

// Which tensor of a bincount holds each int64 as two int32.
enum class Split : std::uint8_t { neither, counts, weights };

template <Split Which>
strew_status bincount(const strew_context* context, Arguments& in) {
  auto options = defaults<strew_histogram_options>();
  options.bounds = in.int32("bounds");
  in.ignore("length");
  const DLTensor* const counts = in.tensor();
  const DLTensor* const index = in.tensor();
  const DLTensor* const weights = in.tensor();
  const Int64View joined(Which == Split::counts ? counts : weights);
  options.weights = Which == Split::weights ? joined.get() : weights;
  return in.invoke(strew_bincount, context, Which == Split::counts ? joined.get() : counts, index,
                   &options);
}

// Reads a field that gives a float dtype by its number of bits.
DLDataType float_dtype(Arguments& in, std::string_view name) {
  return {kDLFloat, static_cast<std::uint8_t>(in.int32(name)), 1};
}

struct EvenBins {
  explicit EvenBins(Arguments& in)
      : range{nullptr, in.real("low"), in.real("high")},
        dtypes{float_dtype(in, "arithmetic"), float_dtype(in, "precision")} {
    // The tensors say the same as these two.
    in.ignore("bins");
    in.ignore("automatic");
  }

  strew_bins range;
  strew_range_dtypes dtypes;
};

strew_status histogram(const strew_context* context, Arguments& in) {
  const EvenBins bins(in);
  auto options = defaults<strew_histogram_options>();
  options.range_dtypes = &bins.dtypes;
  const DLTensor* const counts = in.tensor();
  const DLTensor* const samples = in.tensor();
  return in.invoke(strew_histogram, context, counts, samples, bins.range, &options);
}

strew_status edges(const strew_context* context, Arguments& in) {
  const auto [range, dtypes] = EvenBins(in);
  const EdgesView out(in.tensor());
  const DLTensor* const samples = in.tensor();
  if (samples != nullptr)
    return in.invoke(strew_histogram_edges, context, out.get(), samples, range.low, range.high);
  return in.invoke(strew_histogram_range_edges, context, out.get(), range.low, range.high,
                   dtypes.ends);
}

// The bins of each axis, from the next tensors and the fields `ranges` and `bits`.
class BinAxes {
 public:
  // The fields of any further axes stay unread, which is an error.
  BinAxes(Arguments& in, int axes) : count(std::min(axes, kMaxRank)) {
    for (int axis = 0; axis < count; ++axis) {
      edges_[axis] = EdgesView(in.tensor());
      bins[axis] = {edges_[axis].get(), in.real("ranges"), in.real("ranges")};
      dtypes_[axis] = {float_dtype(in, "bits"), float_dtype(in, "bits")};
    }
    options.flow = in.int32("flow");
    options.axis = in.int32("axis");
    options.has_axis = options.axis >= 0 ? 1 : 0;
    options.range_dtypes = dtypes_.data();
  }
  BinAxes(const BinAxes&) = delete;
  BinAxes& operator=(const BinAxes&) = delete;

  int count;
  std::array<strew_bins, kMaxRank> bins{};
  strew_histogram_options options = defaults<strew_histogram_options>();

 private:
  std::array<EdgesView, kMaxRank> edges_;
  std::array<strew_range_dtypes, kMaxRank> dtypes_{};
};

strew_status places(const strew_context* context, Arguments& in) {
  in.ignore("slots");
  const DLTensor* const out = in.tensor();
  const DLTensor* const samples = in.tensor();
  const BinAxes axes(in, in.count("sizes"));
  std::array<std::int64_t, kMaxRank> sizes{};
  for (int axis = 0; axis < axes.count; ++axis) sizes[axis] = in.integer("sizes");
  return in.invoke(strew_histogram_places, context, out, samples, axes.bins.data(), sizes.data(),
                   axes.count, &axes.options);
}

strew_status whole_histogram(const strew_context* context, Arguments& in) {
  const DLTensor* const counts = in.tensor();
  const DLTensor* const weights = in.tensor();
  BinAxes axes(in, in.count("ranges") / 2);
  axes.options.weights = weights;
  axes.options.exact = in.integer("exact");
  std::array<const DLTensor*, kMaxRank> columns{};
  for (int axis = 0; axis < axes.count; ++axis) columns[axis] = in.tensor();
  if (axes.count == 1)
    return in.invoke(strew_histogram, context, counts, columns[0], axes.bins[0], &axes.options);
  return in.invoke(strew_histogramdd_columns, context, counts, columns.data(), axes.bins.data(),
                   axes.count, &axes.options);
}

strew_status narrow(const strew_context* context, Arguments& in) {
  const DLTensor* const out = in.tensor();
  const DLTensor* const counts = in.tensor();
  return in.invoke(strew_narrow_counts, context, out, counts);
}

strew_status partial_add(const strew_context* context, Arguments& in) {
  auto options = defaults<strew_partial_add_options>();
  options.bounds = STREW_BOUNDS_DROP;
  in.ignore("terms");
  in.ignore("reduce");
  const Int64View sums(in.tensor());
  const DLTensor* const src = in.tensor();
  const strew_index index{STREW_INDEX_TENSOR, in.tensor(), 0, 0};
  return in.invoke(strew_partial_add, context, sums.get(), index, src, &options);
}

strew_status partial_merge(const strew_context* context, Arguments& in) {
  const DLDataType terms = unpack_dtype(in.integer("terms"));
  in.ignore("reduce");
  const Int64View sums(in.tensor());
  const Int64View other(in.tensor());
  return in.invoke(strew_partial_merge, context, sums.get(), other.get(), terms);
}

strew_status partial_round(const strew_context* context, Arguments& in) {
  auto options = defaults<strew_partial_round_options>();
  const DLDataType terms = unpack_dtype(in.integer("terms"));
  options.reduce = in.int32("reduce");
  const DLTensor* const out = in.tensor();
  const Int64View sums(in.tensor());
  return in.invoke(strew_partial_round, context, out, sums.get(), terms, &options);
}

strew_status fetch(const strew_context* context, Arguments& in) {
  auto options = defaults<strew_fetch_options>();
  options.op = in.int32("op");
  options.bounds = STREW_BOUNDS_WRAP;
  const DLTensor* const before = in.tensor();
  const DLTensor* const array = in.tensor();
  const DLTensor* const coordinates = in.tensor();
  const DLTensor* const operands = in.tensor();
  options.expected = in.tensor();
  return in.invoke(strew_fetch, context, before, array, coordinates, operands, &options);
}

constexpr Call kCalls[] = {
    {"scatter", scatter},
    {"scatter_gradients", scatter_gradients},
    {"gather", gather},
    {"gather_scatter", gather_scatter},
    {"gather_scatter_gradients", gather_scatter_gradients},
    {"contract", contract<false>},
    {"contract_with_relu", contract<true>},
    {"statistic", statistic<false>},
    {"statistic_skipping_nan", statistic<true>},
    {"statistic_gradient", statistic_gradient},
    {"plan", plan},
    {"unique", unique},
    {"bincount", bincount<Split::neither>},
    {"sum_to_halves", bincount<Split::counts>},
    {"sum_of_halves", bincount<Split::weights>},
    {"histogram", histogram},
    {"edges", edges},
    {"places", places},
    {"whole_histogram", whole_histogram},
    {"narrow", narrow},
    {"partial_add", partial_add},
    {"partial_merge", partial_merge},
    {"partial_round", partial_round},
    {"fetch", fetch},
};

}  // namespace

const Call* find_call(std::string_view name) {
  for (const Call& call : kCalls) {
    if (call.name == name) return &call;
  }
  return nullptr;
}

Outcome make_call(const Call& call, const strew_context_options& options, Arguments& arguments) {
  strew_context_options limited = options;
  // PyTorch gives its own number of threads, and a GPU's context ignores it.
  if (options.threads == 0) limited.threads = thread_count();
  strew_context* context = nullptr;
  strew_status status = strew_context_create(&limited, &context);
  if (status == STREW_OK) status = call.run(context, arguments);
  strew_context_destroy(context);
  if (status == STREW_OK) return {status, {}};
  if (arguments.error().empty()) return {status, strew_last_error()};
  return {status, std::string(call.name) + ": " + arguments.error()};
}

}  // namespace strew::python
