#include "strew/tests/support/scatter_fixture.h"

#include <algorithm>
#include <optional>

#include "strew/tests/support/dry_run.h"

namespace strew::test {

Tensor reference_scatter(Reduction reduction, const Tensor& out, const Tensor& index,
                         const Tensor& src, int dim, Bounds bounds) {
  const std::int64_t slots = out.shape()[dim];
  const std::int64_t updates = src.shape()[dim];
  std::int64_t inner = 1;
  for (std::size_t axis = dim + 1; axis < src.shape().size(); ++axis) inner *= src.shape()[axis];

  std::vector<std::optional<Reducer>> reducers(out.size());
  for (std::int64_t i = 0; i < src.size(); ++i) {
    auto slot = static_cast<std::int64_t>(index.value(i / inner % updates));
    if (bounds == Bounds::wrap && slot < 0) slot += slots;
    if (bounds == Bounds::clip) slot = std::max<std::int64_t>(std::min(slot, slots - 1), 0);
    if (slot < 0 || slot >= slots) continue;
    const std::int64_t target = (i / inner / updates * slots + slot) * inner + i % inner;
    std::optional<Reducer>& reducer = reducers[target];
    if (!reducer) reducer.emplace(out.format(), reduction, out.bits(target));
    reducer->add(src.bits(i));
  }
  Tensor result = out;
  for (std::int64_t i = 0; i < out.size(); ++i) {
    if (const std::optional<Reducer>& reducer = reducers[i]) result.set_bits(i, reducer->result());
  }
  return result;
}

testing::AssertionResult same_result(const Tensor& got, const Tensor& expected,
                                     const Tensor& before) {
  Tensor rest = got;
  for (std::int64_t i = 0; i < got.size(); ++i) {
    if (!got.format().same(got.bits(i), expected.bits(i))) {
      return testing::AssertionFailure() << "element " << i << " is " << got.value(i) << ", not "
                                         << expected.value(i) << "; it was " << before.value(i);
    }
    rest.set_bits(i, expected.bits(i));
  }
  return testing::AssertionResult(rest.storage() == expected.storage())
         << "a byte outside the tensor changed";
}

testing::AssertionResult is_refused(const Status& status, const std::string& refusal,
                                    const Tensor& got, const Tensor& before) {
  const testing::AssertionResult result = is_error(status, Status::Code::unimplemented, refusal);
  if (!result) return result;
  return testing::AssertionResult(got.storage() == before.storage())
         << "a refused call has written";
}

Status scatter(Reduction reduction, const Context& context, const View& out, const ConstView& index,
               const ConstView& src, const ScatterOptions& options) {
  constexpr decltype(&scatter_add) kOps[] = {scatter_add, scatter_min, scatter_max};
  return kOps[static_cast<int>(reduction)](context, out, index, src, options);
}

ScatterFixture::Outcome ScatterFixture::run(Reduction reduction, const Tensor& out,
                                            const Tensor& index, const Tensor& src,
                                            ScatterOptions options) const {
  const DeviceTensor device_out(device(), out);
  const DeviceTensor device_index(device(), index);
  const DeviceTensor device_src(device(), src);
  options.strategy = strategy();
  const auto call = [&](const Context& on) {
    return scatter(reduction, on, device_out.view(), device_index.view(), device_src.view(),
                   options);
  };
  const std::string refusal = refusal_of(context(), call);
  const Status status = settle(call(context()));
  return {status, device_out.to_host(), refusal};
}

testing::AssertionResult ScatterFixture::matches_reference(const Tensor& out, const Tensor& index,
                                                           const Tensor& src,
                                                           const ScatterOptions& options) const {
  const int dim =
      options.dim < 0 ? options.dim + static_cast<int>(src.shape().size()) : options.dim;
  for (const Reduction reduction : kReductions) {
    const Outcome outcome = run(reduction, out, index, src, options);
    const bool applies = outcome.refusal.empty();
    testing::AssertionResult result =
        applies ? is_ok(outcome.status)
                : is_refused(outcome.status, outcome.refusal, outcome.out, out);
    if (result && applies) {
      result = same_result(outcome.out,
                           reference_scatter(reduction, out, index, src, dim, options.bounds), out);
    }
    if (!result) {
      return result << " (" << reduction << " of " << testing::PrintToString(src.shape())
                    << " into " << testing::PrintToString(out.shape()) << ')';
    }
  }
  return testing::AssertionSuccess();
}

Sizes ScatterFixture::usable(Sizes index) const {
  if (strategy() == Strategy::segmented) std::sort(index.begin(), index.end());
  return index;
}

Tensor ScatterFixture::random_index(support::Law law, std::int64_t updates, std::int64_t slots,
                                    DType index_dtype) {
  return Tensor::index(usable(support::make_index(law, updates, slots, random_())), index_dtype);
}

Tensor ScatterFixture::randomised(Tensor tensor) {
  std::vector<std::uint64_t> choices;
  for (int eighths = -31; eighths <= 32; ++eighths) {
    choices.push_back(tensor.format().encode(eighths / 8.0L));
  }
  for (std::int64_t i = 0; i < tensor.size(); ++i) {
    // Integers span their whole range, so that sums wrap.
    tensor.set_bits(i,
                    tensor.format().is_float() ? choices[random_() % choices.size()] : random_());
  }
  return tensor;
}

}  // namespace strew::test
