#include "strew/python/native/calls.h"

#include <algorithm>
#include <optional>
#include <utility>

namespace strew::python {
namespace {

// The op reports a tensor or an axis that is not there.
std::int64_t extent(const DLTensor* tensor, std::int32_t axis) {
  return tensor != nullptr && axis >= 0 && axis < tensor->ndim ? tensor->shape[axis] : 0;
}

// The numbers that every op with an index starts with.
struct Route {
  explicit Route(Arguments& in)
      : dim(in.choice()), form(in.choice()), bounds(in.choice()), exact(in.integer()) {}

  template <class Options>
  [[nodiscard]] Options options() const {
    auto options = defaults<Options>();
    options.dim = dim;
    options.bounds = bounds;
    return options;
  }

  std::int32_t dim;
  std::int32_t form;
  std::int32_t bounds;
  std::int64_t exact;
};

strew_scatter_options reduction(const Route& route, Arguments& in) {
  auto options = route.options<strew_scatter_options>();
  options.exact = route.exact;
  options.reduce = in.choice();
  options.sorted = in.choice();
  options.strategy = in.choice();
  options.exclude_self = in.integer() == 0 ? 1 : 0;
  options.skip_nan = in.choice();
  options.saturate = in.choice();
  options.fill = in.choice();
  const Number fill = in.number();
  options.fill_real = fill.real;
  options.fill_integer = fill.integer;
  return options;
}

strew_status scatter(const strew_context* context, Arguments& in) {
  const Route route(in);
  strew_scatter_options options = reduction(route, in);
  const DLTensor* const out = in.tensor();
  options.positions = in.tensor();
  const DLTensor* const src = in.tensor();
  const strew_index index{route.form, in.tensor(), extent(src, route.dim), extent(out, route.dim)};
  return strew_scatter(context, out, index, src, &options);
}

strew_status gather(const strew_context* context, Arguments& in) {
  const Route route(in);
  const auto options = route.options<strew_gather_options>();
  const DLTensor* const out = in.tensor();
  const DLTensor* const src = in.tensor();
  const strew_index index{route.form, in.tensor(), extent(out, route.dim), extent(src, route.dim)};
  return strew_gather(context, out, index, src, &options);
}

strew_status gather_scatter(const strew_context* context, Arguments& in) {
  const Route route(in);
  const strew_scatter_options options = reduction(route, in);
  const std::int32_t src_form = in.choice();
  const std::int64_t updates = in.integer();
  const DLTensor* const out = in.tensor();
  const DLTensor* const src = in.tensor();
  const strew_index index{route.form, in.tensor(), updates, extent(out, route.dim)};
  const strew_index src_index{src_form, in.tensor(), updates, extent(src, route.dim)};
  return strew_gather_scatter(context, out, index, src, src_index, in.tensor(), &options);
}

strew_status contract(const strew_context* context, Arguments& in) {
  const Route route(in);
  auto options = route.options<strew_contract_options>();
  options.exact = route.exact;
  const std::int32_t side = in.choice();
  const std::int32_t src_form = in.choice();
  const std::int64_t updates = in.integer();
  const DLTensor* const out = in.tensor();
  const strew_message_factors factors{in.tensor(), in.tensor(), in.tensor()};
  const strew_index index{route.form, in.tensor(), updates, in.integer()};
  const strew_index src_index{src_form, in.tensor(), updates, in.integer()};
  options.winners_of = {in.tensor(), in.tensor(), in.tensor()};
  return strew_contract_messages(context, out, side, index, src_index, factors, &options);
}

strew_status statistic(const strew_context* context, Arguments& in) {
  enum Kind : std::uint8_t { softmax, log_softmax, logsumexp, variance };
  const Route route(in);
  auto options = route.options<strew_statistic_options>();
  options.exact = route.exact;
  const std::int32_t kind = in.choice();
  options.logarithm = kind == log_softmax ? 1 : 0;
  options.sorted = in.choice();
  options.fill = in.real();
  options.correction = in.real();
  const std::int64_t slots = in.integer();
  const DLTensor* const out = in.tensor();
  const DLTensor* const src = in.tensor();
  const strew_index index{route.form, in.tensor(), extent(src, route.dim), slots};
  if (kind == variance) return strew_scatter_var(context, out, index, src, &options);
  if (kind == logsumexp) return strew_scatter_logsumexp(context, out, index, src, &options);
  return strew_scatter_softmax(context, out, index, src, slots, &options);
}

strew_status plan(const strew_context* context, Arguments& in) {
  const std::int32_t form = in.choice();
  const std::int32_t bounds = in.choice();
  const std::int64_t updates = in.integer();
  const std::int64_t slots = in.integer();
  const DLTensor* const storage = in.tensor();
  return form == STREW_INDEX_OFFSETS
             ? strew_plan_from_offsets(context, storage, in.tensor(), updates)
             : strew_plan_build(context, storage, in.tensor(), slots, bounds);
}

// Python holds an int64, such as a word of a partial sum, as two int32, since JAX may have nothing
// wider.
class Words {
 public:
  explicit Words(const DLTensor* halves) {
    if (halves == nullptr || halves->ndim < 1 || halves->ndim > kMostAxes) return;
    std::copy_n(halves->shape, halves->ndim, shape_.begin());
    shape_[halves->ndim - 1] /= 2;
    words_ = {halves->data,  halves->device, halves->ndim,       {kDLInt, 64, 1},
              shape_.data(), nullptr,        halves->byte_offset};
  }
  [[nodiscard]] const DLTensor* get() const { return &words_; }

 private:
  std::array<std::int64_t, kMostAxes> shape_{};
  DLTensor words_{nullptr, {kDLCPU, 0}, 0, {}, nullptr, nullptr, 0};
};

template <bool ToHalves, bool OfHalves>
strew_status bincount(const strew_context* context, Arguments& in) {
  auto options = defaults<strew_histogram_options>();
  options.bounds = in.choice();
  const DLTensor* const counts = in.tensor();
  const DLTensor* const index = in.tensor();
  const DLTensor* const weights = in.tensor();
  const Words words(ToHalves ? counts : weights);
  options.weights = OfHalves ? words.get() : weights;
  return strew_bincount(context, ToHalves ? words.get() : counts, index, &options);
}

DLDataType float_of(std::int32_t bits) { return {kDLFloat, static_cast<std::uint8_t>(bits), 1}; }

strew_range_dtypes range_dtypes(Arguments& in) {
  const DLDataType ends = float_of(in.choice());
  return {ends, float_of(in.choice())};
}

strew_status histogram(const strew_context* context, Arguments& in) {
  const strew_bins bins{nullptr, in.real(), in.real()};
  in.skip_numbers(2);
  const strew_range_dtypes dtypes = range_dtypes(in);
  auto options = defaults<strew_histogram_options>();
  options.range_dtypes = &dtypes;
  const DLTensor* const counts = in.tensor();
  return strew_histogram(context, counts, in.tensor(), bins, &options);
}

// JAX may have no f64, and then holds each edge of that dtype as a packed row of two int32.
const DLTensor* joined(const DLTensor* edges, std::optional<DLTensor>& whole) {
  const bool has_halves = edges != nullptr && edges->ndim == 2 && edges->shape[1] == 2 &&
                          edges->dtype.bits == 32 && edges->strides == nullptr;
  if (!has_halves) return edges;
  whole = *edges;
  whole->ndim = 1;
  whole->dtype = float_of(64);
  return &*whole;
}

strew_status edges(const strew_context* context, Arguments& in) {
  const double low = in.real();
  const double high = in.real();
  in.skip_numbers(2);
  std::optional<DLTensor> whole;
  const DLTensor* const out = joined(in.tensor(), whole);
  const DLTensor* const samples = in.tensor();
  return samples != nullptr
             ? strew_histogram_edges(context, out, samples, low, high)
             : strew_histogram_range_edges(context, out, low, high, float_of(in.choice()));
}

strew_status places(const strew_context* context, Arguments& in) {
  auto options = defaults<strew_histogram_options>();
  options.flow = in.choice();
  options.axis = in.choice();
  options.has_axis = options.axis >= 0 ? 1 : 0;
  const std::int32_t axes = in.choice();
  const DLTensor* const out = in.tensor();
  const DLTensor* const samples = in.tensor();
  std::array<strew_bins, kMostAxes> bins{};
  std::array<std::int64_t, kMostAxes> sizes{};
  std::array<std::optional<DLTensor>, kMostAxes> wholes;
  const int known = std::min(axes, kMostAxes);  // The op refuses any more.
  for (int axis = 0; axis < known; ++axis) {
    sizes[axis] = in.integer();
    bins[axis] = {joined(in.tensor(), wholes[axis]), in.real(), in.real()};
  }
  std::array<strew_range_dtypes, kMostAxes> dtypes{};
  for (int axis = 0; axis < known; ++axis) dtypes[axis] = range_dtypes(in);
  options.range_dtypes = dtypes.data();
  return strew_histogram_places(context, out, samples, bins.data(), sizes.data(), axes, &options);
}

strew_status narrow(const strew_context* context, Arguments& in) {
  const DLTensor* const out = in.tensor();
  return strew_narrow_counts(context, out, in.tensor());
}

strew_status partial_add(const strew_context* context, Arguments& in) {
  auto options = defaults<strew_partial_add_options>();
  options.bounds = STREW_BOUNDS_DROP;
  const Words sums(in.tensor());
  const DLTensor* const src = in.tensor();
  return strew_partial_add(context, sums.get(), {STREW_INDEX_TENSOR, in.tensor(), 0, 0}, src,
                           &options);
}

strew_status partial_merge(const strew_context* context, Arguments& in) {
  const Words sums(in.tensor());
  const Words other(in.tensor());
  return strew_partial_merge(context, sums.get(), other.get(), unpack_dtype(in.integer()));
}

strew_status partial_round(const strew_context* context, Arguments& in) {
  auto options = defaults<strew_partial_round_options>();
  const DLDataType terms = unpack_dtype(in.integer());
  options.reduce = in.choice();
  const DLTensor* const out = in.tensor();
  return strew_partial_round(context, out, Words(in.tensor()).get(), terms, &options);
}

strew_status fetch(const strew_context* context, Arguments& in) {
  auto options = defaults<strew_fetch_options>();
  options.op = in.choice();
  options.bounds = STREW_BOUNDS_WRAP;
  const DLTensor* const before = in.tensor();
  const DLTensor* const array = in.tensor();
  const DLTensor* const coordinates = in.tensor();
  const DLTensor* const operands = in.tensor();
  options.expected = in.tensor();
  return strew_fetch(context, before, array, coordinates, operands, &options);
}

}  // namespace

Call find_call(std::string_view name) {
  constexpr std::pair<std::string_view, Call> kCalls[] = {{"scatter", scatter},
                                                          {"gather", gather},
                                                          {"gather_scatter", gather_scatter},
                                                          {"contract", contract},
                                                          {"statistic", statistic},
                                                          {"plan", plan},
                                                          {"bincount", bincount<false, false>},
                                                          {"sum_to_halves", bincount<true, false>},
                                                          {"sum_of_halves", bincount<false, true>},
                                                          {"histogram", histogram},
                                                          {"edges", edges},
                                                          {"places", places},
                                                          {"narrow", narrow},
                                                          {"partial_add", partial_add},
                                                          {"partial_merge", partial_merge},
                                                          {"partial_round", partial_round},
                                                          {"fetch", fetch}};
  for (const auto& [known, call] : kCalls) {
    if (known == name) return call;
  }
  return nullptr;
}

Outcome make_call(Call call, const strew_context_options& options, Arguments& arguments) {
  strew_context* context = nullptr;
  strew_status status = strew_context_create(&options, &context);
  if (status == STREW_OK) status = call(context, arguments);
  strew_context_destroy(context);
  return {status, status == STREW_OK ? std::string() : strew_last_error()};
}

}  // namespace strew::python
