#include <algorithm>
#include <cmath>
#include <map>
#include <string>

#include "strew/tests/fuzz/call.h"
#include "strew/tests/fuzz/cases.h"
#include "strew/tests/support/hard_terms.h"
#include "strew/tests/support/random_calls.h"
#include "strew/tests/support/reference_statistics.h"
#include "strew/tests/support/scatter_fixture.h"

namespace strew::test {
namespace {

DType any_dtype(Random& random) {
  static const std::vector<DType> dtypes = real_dtypes();
  return dtypes[random.below(dtypes.size())];
}

Strategy any_strategy(Random& random, Call& call) {
  if (random.one_in(3)) return Strategy::automatic;
  const auto strategy = static_cast<Strategy>(1 + random.below(5));
  if (strategy == Strategy::segmented) call.may_fail("is not sorted");
  return strategy;
}

Tensor hard_values(Random& random, DType dtype, const Sizes& shape, bool is_input) {
  Tensor tensor = random_layout(random, dtype, shape, is_input);
  const auto hardship = static_cast<Hardship>(random.below(kHardships));
  const auto bits = hard_terms(random, tensor.format(), hardship, tensor.size());
  for (std::int64_t i = 0; i < tensor.size(); ++i) tensor.set_bits(i, bits[i]);
  return tensor;
}

strew_scatter_options in_c(Call& call, Reduce reduce, const ScatterOptions& given) {
  auto options = sized<strew_scatter_options>();
  options.reduce = call.number(reduce);
  options.dim = call.number(given.dim);
  options.bounds = call.number(given.bounds);
  options.sorted = call.number(given.sorted);
  options.strategy = call.number(given.strategy);
  options.exclude_self = !given.include_self;
  options.skip_nan = given.nan == Nan::skip;
  options.saturate = given.saturate;
  options.exact = given.exact;
  if (!given.fill) return options;
  call.may_write_before("is not sorted");
  const bool is_identity = given.fill->kind == Fill::Kind::identity;
  options.fill = call.number(is_identity ? STREW_FILL_IDENTITY : STREW_FILL_INTEGER);
  options.fill_integer = call.number(given.fill->integer);
  return options;
}

// Whether some of a slot's factors multiply to a number beyond f32's normal range. Its product then
// depends on their order, which is not specified. An input that is broadcast can do that.
bool can_leave_range(const std::vector<Term>& factors) {
  constexpr long double kMostExponent = 125;  // This leaves room for the old value.
  long double growth = 0;
  long double decay = 0;
  for (const Term& factor : factors) {
    const long double exponent = std::log2(std::fabs(factor.value));
    if (std::isfinite(exponent)) (exponent > 0 ? growth : decay) += std::fabs(exponent);
  }
  return std::max(growth, decay) > kMostExponent;
}

// Returns the winning positions.
std::vector<long double> require_reduced(const Tensor& got, const Tensor& before,
                                         const std::string& index, const Terms& terms,
                                         Reduce reduce, const ScatterOptions& options) {
  Tensor expected = before;
  std::vector<long double> winners = reference_reduce(terms, reduce, options, expected);
  if (!options.exact || !expected.format().is_float())
    allow_positive_zeros(reduce, options, got, expected);
  if (reduce == Reduce::mul && expected.format().is_float()) {
    for (std::int64_t i = 0; i < got.size(); ++i) {
      if (can_leave_range(terms[i])) expected.set_bits(i, got.bits(i));
    }
  }
  require(same_result(got, expected, before)
          << "\nreduction " << static_cast<int>(reduce) << (options.exact ? ", exact" : "")
          << (options.fill ? ", with a fill" : "") << (options.include_self ? "" : ", without self")
          << (options.nan == Nan::skip ? ", skipping NaN" : "")
          << (options.saturate ? ", saturating" : "") << ", into " << got.dtype() << " by "
          << options.strategy << ", " << index);
  return winners;
}

}  // namespace

void fuzz_scatter(Random& random) {
  Call call(random);
  const DType dtype = any_dtype(random);
  auto reduce = static_cast<Reduce>(random.below(6));
  if (dtype == DType::boolean && reduce == Reduce::mean) reduce = Reduce::sum;
  const RandomIndex index = draw_index(random, call, IndexKind::coordinates, reduce != Reduce::mul);
  ScatterOptions options = random_options(random, index, any_strategy(random, call));
  options.nan = random.one_in(4) ? Nan::skip : Nan::propagate;
  options.exact = random.one_in(3);

  const bool is_extreme = reduce == Reduce::min || reduce == Reduce::max;
  const bool is_order_free =
      is_extreme || reduce == Reduce::assign || (options.exact && reduce != Reduce::mul);
  const bool is_hard = is_order_free && format_of(dtype).is_float() && random.one_in(2);
  const auto values = [&](DType of, const Sizes& shape, bool is_input) {
    return is_hard ? hard_values(random, of, shape, is_input)
                   : random_values(random, of, shape, is_input, reduce);
  };
  strew_scatter_options given = in_c(call, reduce, options);
  if (is_extreme && random.one_in(2))
    given.positions = call.output(random_layout(random, DType::i64, index.slot_shape, false));
  const Tensor before = values(random_out_dtype(random, dtype), index.slot_shape, false);
  const Tensor src = values(dtype, index.update_shape, true);
  call.forces(options.strategy);
  const DLTensor* const out = call.output(before);
  if (!call.run([&, route = call.index(index), from = call.input(src)](const strew_context* on) {
        return strew_scatter(on, out, route, from, &given);
      })) {
    return;
  }
  const std::vector<long double> winners =
      require_reduced(call.result(out), before, index.describe(),
                      terms_of(index, src.values(), before.size()), reduce, options);
  if (given.positions == nullptr) return;
  require(testing::AssertionResult(call.result(given.positions).values() == winners)
          << "the positions differ");
}

void fuzz_scatter_unique(Random& random) {
  Call call(random);
  const DType key_dtype = random.among({DType::i8, DType::u16, DType::i32, DType::i64, DType::u64});
  const std::int64_t updates = random.below(200);
  Tensor keys = random_layout(random, key_dtype, {updates}, true);
  const auto shift = random.below(64);
  for (std::int64_t e = 0; e < updates; ++e) keys.set_bits(e, random() >> shift);
  std::map<long double, std::vector<Term>> terms_of;
  const Tensor src = random_values(random, DType::i32, {updates}, true);
  for (std::int64_t e = 0; e < updates; ++e) terms_of[keys.value(e)].push_back({src.value(e), e});

  const auto present = static_cast<std::int64_t>(terms_of.size());
  const std::int64_t capacity = std::max<std::int64_t>(present + random.below(5) - 1, 0);
  if (capacity < present) call.must_fail();
  const Reduce reduce = random.among({Reduce::sum, Reduce::min, Reduce::assign});
  const strew_scatter_options given = in_c(call, reduce, {});
  const Tensor before = random_values(random, DType::i32, {capacity}, false);
  const DLTensor* const out = call.output(before);
  const strew_distinct_keys distinct{
      call.output(random_layout(random, key_dtype, {capacity}, false)),
      call.output(Tensor(DType::i64, {1}))};
  if (!call.run([&, by = call.input(keys), from = call.input(src)](const strew_context* on) {
        return strew_scatter_unique(on, out, distinct, by, from, &given);
      })) {
    return;
  }
  Terms terms;
  for (const auto& [key, of_key] : terms_of) {
    const long double found =
        call.result(distinct.keys).value(static_cast<std::int64_t>(terms.size()));
    require(testing::AssertionResult(found == key) << "key " << key << " came as " << found);
    terms.push_back(of_key);
  }
  terms.resize(capacity);
  ScatterOptions options;
  options.fill = 0;
  require_reduced(call.result(out), before, "keys", terms, reduce, options);
}

void fuzz_gather(Random& random) {
  Call call(random);
  const DType dtype = any_dtype(random);
  const RandomIndex index = draw_index(random, call);
  const strew_gather_options options{sizeof options, call.number(index.dim),
                                     call.number(index.bounds), /*out_is_new=*/0};
  const Tensor before = random_layout(random, dtype, index.update_shape, false);
  const Tensor src = random_values(random, dtype, index.slot_shape, true);
  const DLTensor* const out = call.output(before);
  if (!call.run([&, route = call.index(index), from = call.input(src)](const strew_context* on) {
        return strew_gather(on, out, route, from, &options);
      })) {
    return;
  }
  Tensor expected = before;
  for (std::int64_t i = 0; i < expected.size(); ++i)
    expected.set_bits(i, index.targets[i] < 0 ? 0 : src.bits(index.targets[i]));
  require(same_result(call.result(out), expected, before));
}

void fuzz_gather_scatter(Random& random) {
  Call call(random);
  const DType dtype = any_dtype(random);
  Reduce reduce = random.among({Reduce::sum, Reduce::mean, Reduce::min, Reduce::max});
  if (dtype == DType::boolean && reduce == Reduce::mean) reduce = Reduce::sum;
  const RandomIndex index = draw_index(random, call, IndexKind::offsets_plan);
  ScatterOptions options = random_options(random, index, any_strategy(random, call));
  options.exact = random.one_in(3);
  call.forces(options.strategy);
  const strew_scatter_options given = in_c(call, reduce, options);
  const RandomMessages messages = random_messages(random, index, dtype);
  const Tensor before =
      random_values(random, random_out_dtype(random, dtype), index.slot_shape, false);
  const DLTensor* const out = call.output(before);
  const DLTensor* const src = call.input(messages.src);
  const strew_index sources{call.number(STREW_INDEX_TENSOR),
                            messages.gathers ? call.input(messages.src_index) : nullptr, 0, 0};
  const DLTensor* const weights = messages.weighs ? call.input(messages.weights) : nullptr;
  if (call.run([&, route = call.index(index)](const strew_context* on) {
        return strew_gather_scatter(on, out, route, src, sources, weights, &given);
      })) {
    require_reduced(call.result(out), before, index.describe(),
                    messages.terms(index, before.size()), reduce, options);
  }
}

// The gradient of the weights, which has a kernel of its own.
void fuzz_contraction(Random& random) {
  Call call(random);
  const DType dtype = any_float(random);
  const RandomIndex index = draw_index(random, call, IndexKind::offsets_plan, false);
  const std::int64_t updates = index.update_shape[index.dim];
  Sizes source_shape = index.slot_shape;
  const std::int64_t rows = source_shape[index.dim] = 1 + random.below(9);
  Tensor sources = random_layout(random, DType::i64, {updates}, true);
  sources.fill([&] { return random.below(rows); });
  const Tensor by_slot = random_values(random, dtype, index.slot_shape, true, Reduce::sum, false);
  const Tensor by_source = random_values(random, dtype, source_shape, true, Reduce::sum, false);

  auto options = sized<strew_contract_options>();
  options.dim = call.number(index.dim);
  options.bounds = call.number(index.bounds);
  const DLTensor* const out = call.output(random_layout(random, DType::f32, {updates}, false));
  const strew_message_factors factors{call.input(by_slot), call.input(by_source), nullptr};
  const strew_index from{STREW_INDEX_TENSOR, call.input(sources), 0, 0};
  const std::int32_t side = call.number(STREW_SIDE_UPDATE);
  if (!call.run([&, route = call.index(index)](const strew_context* on) {
        return strew_contract_messages(on, out, side, route, from, factors, &options);
      })) {
    return;
  }
  std::vector<long double> sums(updates);
  for (std::size_t i = 0; i < index.targets.size(); ++i) {
    if (index.targets[i] < 0) continue;
    Sizes at = coordinates_of(i, index.update_shape);
    at[index.dim] = static_cast<std::int64_t>(sources.value(index.positions[i]));
    sums[index.positions[i]] +=
        by_slot.value(index.targets[i]) * by_source.value(element_at(at, source_shape));
  }
  require(is_near(call.result(out), sums));
}

void fuzz_statistics(Random& random) {
  enum Op : std::uint8_t { softmax, logsumexp, variance };
  Call call(random);
  const Op op = random.among({softmax, logsumexp, variance});
  const DType dtype = any_float(random);
  const RandomIndex index =
      draw_index(random, call, op == softmax ? IndexKind::elements : IndexKind::coordinates, false);
  const strew_statistic_options options{sizeof options,
                                        call.number(index.dim),
                                        call.number(index.bounds),
                                        index.sorted,
                                        random.one_in(2),
                                        /*fill=*/7,
                                        /*correction=*/static_cast<double>(random.below(2)),
                                        /*exact=*/random.below(2),
                                        /*skip_nan=*/0};
  const Tensor src = random_values(random, dtype, index.update_shape, true);
  const DLTensor* const out =
      call.output(random_layout(random, random_out_dtype(random, dtype),
                                op == softmax ? index.update_shape : index.slot_shape, false));
  const std::int64_t slots = call.number(index.slot_shape[index.dim]);
  if (!call.run([&, route = call.index(index), from = call.input(src)](const strew_context* on) {
        if (op == softmax) return strew_scatter_softmax(on, out, route, from, slots, &options);
        return (op == variance ? strew_scatter_var : strew_scatter_logsumexp)(on, out, route, from,
                                                                              &options);
      })) {
    return;
  }
  const Tensor& got = call.result(out);
  if (op == softmax) require(is_near(got, reference_softmax(index, src, options.logarithm)));
  if (op == logsumexp) require(is_near(got, reference_logsumexp(index, src, 7)));
  if (op == variance) require(is_near(got, reference_variance(index, src, 7, options.correction)));
}

// Adds, merges into empty sums, and rounds. Sums that come from elsewhere may be corrupt.
void fuzz_partial_sums(Random& random) {
  Call add(random);
  const DType dtype = any_float(random);
  const DLDataType terms = dlpack_type(dtype);
  const RandomIndex index = draw_index(random, add, IndexKind::coordinates, false);
  const Strategy strategy = any_strategy(random, add);
  const strew_partial_add_options adding{sizeof adding, add.number(index.dim),
                                         add.number(index.bounds), add.number(strategy), 0};
  Sizes shape = index.slot_shape;
  shape.push_back(strew_partial_words(terms));
  const Tensor src = hard_values(random, dtype, index.update_shape, true);
  add.forces(strategy);
  const DLTensor* const added = add.output(random_layout(random, DType::i64, shape, false));
  if (!add.run([&, route = add.index(index), from = add.input(src)](const strew_context* on) {
        return strew_partial_add(on, added, route, from, &adding);
      })) {
    return;
  }

  Call merge(random);
  Tensor sent = add.result(added);
  const bool is_corrupt = random.one_in(4);
  if (is_corrupt) {
    sent.set_bits(random.below(sent.size()), random() >> random.below(64));
    merge.may_fail("is not a partial sum");
  }
  const DLTensor* const merged = merge.output({DType::i64, shape});
  if (!merge.run([&, other = merge.input(sent)](const strew_context* on) {
        return strew_partial_merge(on, merged, other, terms);
      })) {
    return;
  }

  Call round(random);
  const Reduce reduce = random.among({Reduce::sum, Reduce::mean});
  const strew_partial_round_options rounding{sizeof rounding, round.number(reduce), 0, /*fill=*/1};
  const Tensor before = random_layout(random, any_float(random), index.slot_shape, false);
  const DLTensor* const out = round.output(before);
  const bool has_result =
      round.run([&, sums = round.input(merge.result(merged))](const strew_context* on) {
        return strew_partial_round(on, out, sums, terms, &rounding);
      });
  if (!has_result || is_corrupt) return;
  ScatterOptions options;
  options.fill = 1;
  options.exact = true;
  require_reduced(round.result(out), before, index.describe(),
                  terms_of(index, src.values(), before.size()), reduce, options);
}

// Any operation must be safe, and those that are reductions too have a reference.
void fuzz_fetch(Random& random) {
  Call call(random);
  const DType dtype = any_dtype(random);
  const auto op = static_cast<std::int32_t>(random.below(STREW_COMPARE_EXCHANGE + 1));
  const auto bounds = static_cast<Bounds>(random.below(4));
  Sizes shape(random.below(4));
  for (std::int64_t& extent : shape) extent = 1 + random.below(5);
  const std::int64_t updates = random.below(30);
  const auto rank = static_cast<std::int64_t>(shape.size());
  Tensor coordinates = random_layout(random, DType::i64, {updates, rank}, false);
  coordinates.fill([&, i = 0]() mutable {
    const std::int64_t size = shape[i++ % rank];
    return stray_under(random, bounds, random.below(size), size);
  });
  const Tensor before = random_values(random, dtype, shape, false);
  const Tensor operands = random_values(random, dtype, {updates}, true);
  const strew_fetch_options options{sizeof options, call.number(op), call.number(bounds),
                                    call.input(operands)};
  for (const char* const words : {"does not have this operation", "division by zero", "a shift"})
    call.may_fail(words);
  const DLTensor* const array = call.output(before);
  const DLTensor* const fetched = call.output(random_layout(random, dtype, {updates}, false));
  if (!call.run([&, at = call.input(coordinates), by = call.input(operands)](const auto* on) {
        return strew_fetch(on, fetched, array, at, by, &options);
      })) {
    return;
  }
  const bool is_sum = op == STREW_FETCH_ADD && !before.format().is_float();
  if (!is_sum && op != STREW_FETCH_MIN && op != STREW_FETCH_MAX) return;
  Terms terms(before.size());
  for (std::int64_t e = 0; e < updates; ++e) {
    Sizes at(rank);
    for (std::int64_t k = 0; k < rank; ++k)
      at[k] = slot_under(bounds, std::llround(coordinates.value(e * rank + k)), shape[k]);
    if (const std::int64_t i = element_at(at, shape); i >= 0)
      terms[i].push_back({operands.value(e), e});
  }
  require_reduced(call.result(array), before, "fetch", terms,
                  is_sum ? Reduce::sum : (op == STREW_FETCH_MIN ? Reduce::min : Reduce::max), {});
}

}  // namespace strew::test
