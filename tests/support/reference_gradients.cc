#include "strew/tests/support/reference_gradients.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "strew/tests/support/reference_statistics.h"

namespace strew::test {
namespace {

using Numbers = std::vector<long double>;

// For each element of the slots, the elements of the updates that go there.
std::vector<Sizes> members_of(const RandomIndex& index) {
  std::vector<Sizes> members(size_of(index.slot_shape));
  for (std::size_t i = 0; i < index.targets.size(); ++i) {
    if (index.targets[i] >= 0) members[index.targets[i]].push_back(static_cast<std::int64_t>(i));
  }
  return members;
}

// Which of a slot's values take part in its result.
std::vector<bool> contributors(Reduce reduce, const Numbers& values) {
  const bool has_nan =
      std::any_of(values.begin(), values.end(), [](long double x) { return std::isnan(x); });
  const auto [least, greatest] = std::minmax_element(values.begin(), values.end());
  std::vector<bool> contributes;
  for (const long double value : values) {
    contributes.push_back(
        reduce == Reduce::sum || reduce == Reduce::mean ||
        (has_nan ? std::isnan(value) : value == (reduce == Reduce::min ? *least : *greatest)));
  }
  return contributes;
}

// For each value, the product of the others.
Numbers products_without(const Numbers& values) {
  Numbers products(values.size(), 1);
  long double before = 1;
  long double after = 1;
  for (std::size_t k = 0; k < values.size(); ++k) {
    products[k] *= std::exchange(before, before * values[k]);
    products.rbegin()[k] *= std::exchange(after, after * values.rbegin()[k]);
  }
  return products;
}

}  // namespace

ReferenceGradients reference_scatter_gradients(const RandomIndex& index, const Tensor& gradient,
                                               Reduce reduce, const Tensor& src, const Tensor& old,
                                               const ScatterGradientOptions& options) {
  ReferenceGradients found{Numbers(src.size()), Numbers(old.size())};
  const std::vector<Sizes> members = members_of(index);
  for (std::int64_t slot = 0; slot < old.size(); ++slot) {
    Numbers values;
    std::vector<long double*> gradients;
    for (const std::int64_t i : members[slot]) {
      if (options.nan == Nan::skip && std::isnan(src.value(i))) continue;
      values.push_back(src.value(i));
      gradients.push_back(&found.of_src[i]);
    }
    if (options.include_self || values.empty()) {
      values.push_back(old.value(slot));
      gradients.push_back(&found.of_out[slot]);
    }
    if (reduce == Reduce::mul) {
      const Numbers others = products_without(values);
      for (std::size_t k = 0; k < values.size(); ++k)
        *gradients[k] = gradient.value(slot) * others[k];
      continue;
    }
    const std::vector<bool> contributes = contributors(reduce, values);
    const auto shares =
        reduce == Reduce::sum ? 1 : std::count(contributes.begin(), contributes.end(), true);
    for (std::size_t k = 0; k < values.size(); ++k) {
      if (contributes[k]) *gradients[k] = gradient.value(slot) / shares;
    }
  }
  return found;
}

Numbers reference_softmax_gradient(const RandomIndex& index, const Tensor& gradient,
                                   const Tensor& src, bool logarithm) {
  const Numbers softmax = reference_softmax(index, src, /*logarithm=*/false);
  const auto of_logarithm = [&](std::int64_t i) {
    return gradient.value(i) * (logarithm ? 1 : softmax[i]);
  };
  Numbers found(src.size());
  for (const Sizes& members : members_of(index)) {
    long double total = 0;
    for (const std::int64_t i : members) total += of_logarithm(i);
    for (const std::int64_t i : members) found[i] = of_logarithm(i) - softmax[i] * total;
  }
  return found;
}

Numbers reference_logsumexp_gradient(const RandomIndex& index, const Tensor& gradient,
                                     const Tensor& src) {
  Numbers found = reference_softmax(index, src, /*logarithm=*/false);
  for (std::size_t i = 0; i < found.size(); ++i) {
    if (index.targets[i] >= 0) found[i] *= gradient.value(index.targets[i]);
  }
  return found;
}

Numbers reference_variance_gradient(const RandomIndex& index, const Tensor& gradient,
                                    const Tensor& src, long double correction) {
  Numbers found(src.size());
  for (const Sizes& members : members_of(index)) {
    const auto count = static_cast<long double>(members.size());
    long double total = 0;
    for (const std::int64_t i : members) total += src.value(i);
    for (const std::int64_t i : members) {
      found[i] = 2 * gradient.value(index.targets[i]) * (src.value(i) - total / count) /
                 (count - correction);
    }
  }
  return found;
}

}  // namespace strew::test
