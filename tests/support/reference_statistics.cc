#include "strew/tests/support/reference_statistics.h"

#include <algorithm>
#include <cmath>

#include "strew/tests/support/random_calls.h"

namespace strew::test {
namespace {

template <class Statistic>
std::vector<long double> for_each_slot(const RandomIndex& index, const Tensor& src,
                                       long double fill, Statistic statistic) {
  std::vector<long double> results;
  for (const auto& terms : terms_of(index, src.values(), size_of(index.slot_shape)))
    results.push_back(terms.empty() ? fill : statistic(terms));
  return results;
}

}  // namespace

std::vector<long double> reference_logsumexp(const RandomIndex& index, const Tensor& src,
                                             long double fill) {
  return for_each_slot(index, src, fill, [](const std::vector<Term>& terms) {
    long double sum = 0;
    for (const Term& term : terms) sum += std::exp(term.value);
    return std::log(sum);
  });
}

std::vector<long double> reference_softmax(const RandomIndex& index, const Tensor& src,
                                           bool logarithm) {
  const std::vector<long double> totals = reference_logsumexp(index, src, 0);
  std::vector<long double> results = src.values();
  for (std::size_t i = 0; i < results.size(); ++i) {
    const long double log =
        index.targets[i] < 0 ? -HUGE_VALL : results[i] - totals[index.targets[i]];
    results[i] = logarithm ? log : std::exp(log);
  }
  return results;
}

std::vector<long double> reference_variance(const RandomIndex& index, const Tensor& src,
                                            long double fill, long double correction) {
  return for_each_slot(index, src, fill, [=](const std::vector<Term>& terms) {
    long double sum = 0;
    long double squares = 0;
    const auto count = static_cast<long double>(terms.size());
    for (const Term& term : terms) sum += term.value;
    for (const Term& term : terms) squares += std::pow(term.value - sum / count, 2);
    return squares / (count - correction);
  });
}

testing::AssertionResult is_near(const Tensor& got, const std::vector<long double>& expected) {
  const NumberFormat& format = got.format();
  const long double slack =
      std::ldexp(1.0L, -format.mantissa_bits) + (format.bytes == 8 ? 1e-13L : 2e-5L);
  for (std::int64_t i = 0; i < got.size(); ++i) {
    const bool is_close =
        std::isfinite(expected[i]) &&
        std::abs(got.value(i) - expected[i]) <= slack * std::max(std::abs(expected[i]), 1.0L);
    if (!is_close && !format.same(got.bits(i), format.encode(expected[i]))) {
      return testing::AssertionFailure()
             << "element " << i << " is " << got.value(i) << ", not " << expected[i];
    }
  }
  return testing::AssertionSuccess();
}

}  // namespace strew::test
