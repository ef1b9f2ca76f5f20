#include "strew/tests/support/reference_reduction.h"

#include <algorithm>
#include <cmath>

#include "strew/tests/support/big_sum.h"

namespace strew::test {
namespace {

// Whether `a` is strictly the better minimum or maximum.
bool beats(Reduce reduce, long double a, long double b) {
  if (std::isnan(a) || std::isnan(b)) return !std::isnan(b);
  if (a == b)
    return std::signbit(a) != std::signbit(b) && std::signbit(a) == (reduce == Reduce::min);
  return (a < b) == (reduce == Reduce::min);
}

Term reduce_terms(const NumberFormat& format, Reduce reduce, const std::vector<Term>& terms) {
  Term result = terms[0];
  for (std::size_t i = 1; i < terms.size(); ++i) {
    const Term& term = terms[i];
    if (reduce == Reduce::sum || reduce == Reduce::mean) {
      result.value += term.value;
    } else if (reduce == Reduce::mul && !format.is_float()) {
      result.value = static_cast<std::int64_t>(kI64.encode(result.value) * kI64.encode(term.value));
    } else if (reduce == Reduce::mul) {
      result.value *= term.value;
    } else if (reduce == Reduce::assign || beats(reduce, term.value, result.value)) {
      result = term;
    }
  }
  if (reduce == Reduce::mean) result.value /= static_cast<long double>(terms.size());
  if (reduce == Reduce::mean && !format.is_float()) result.value = std::floor(result.value);
  return result;
}

long double fill_value(const Tensor& out, Reduce reduce, const Fill& fill) {
  if (fill.kind != Fill::Kind::identity) return fill.real;
  if (reduce != Reduce::min && reduce != Reduce::max) return reduce == Reduce::mul ? 1 : 0;
  const NumberFormat& format = out.format();
  const long double largest = format.kind == NumberFormat::ieee ? HUGE_VALL : format.largest();
  if (reduce == Reduce::min) return largest;
  return format.is_float() ? -largest
                           : (format.kind == NumberFormat::signed_integer ? -largest - 1 : 0);
}

}  // namespace

std::vector<long double> reference_reduce(const Terms& terms, Reduce reduce,
                                          const ScatterOptions& options, Tensor& out) {
  const NumberFormat& format = out.format();
  const bool saturate = options.saturate && format.bytes < 4;
  const auto store = [&](std::int64_t i, long double value) {
    out.set_bits(i, out.dtype() == DType::boolean ? value != 0 : format.encode(value, saturate));
  };
  std::vector<long double> positions(terms.size(), -1);
  for (std::int64_t i = 0; i < out.size(); ++i) {
    std::vector<Term> mine;
    std::copy_if(terms[i].begin(), terms[i].end(), std::back_inserter(mine), [&](const Term& term) {
      return options.nan == Nan::propagate || !std::isnan(term.value);
    });
    if (mine.empty()) {
      if (options.fill) store(i, fill_value(out, reduce, *options.fill));
      continue;
    }
    if (options.include_self && !options.fill && reduce != Reduce::assign)
      mine.push_back({out.value(i), -1});
    if (options.exact && format.is_float() && (reduce == Reduce::sum || reduce == Reduce::mean)) {
      BigSum sum;
      for (const Term& term : mine) sum.add(term.value);
      out.set_bits(i, sum.rounded(format, reduce == Reduce::mean ? sum.terms() : 1, saturate));
      continue;
    }
    const Term result = reduce_terms(format, reduce, mine);
    store(i, result.value);
    positions[i] = result.position;
  }
  return positions;
}

void allow_positive_zeros(Reduce reduce, const ScatterOptions& options, const Tensor& got,
                          Tensor& expected) {
  if (reduce != Reduce::sum || !options.fill || options.fill->kind != Fill::Kind::identity) return;
  for (std::int64_t i = 0; i < got.size(); ++i) {
    if (expected.value(i) == 0 && got.value(i) == 0 && !std::signbit(got.value(i)))
      expected.set_bits(i, 0);
  }
}

}  // namespace strew::test
