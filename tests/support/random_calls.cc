#include "strew/tests/support/random_calls.h"

#include <cmath>

namespace strew::test {

std::vector<DType> real_dtypes() {
  return {DType::f64,    DType::f32, DType::f16,     DType::bf16,       DType::f8e4m3,
          DType::f8e5m2, DType::i32, DType::i64,     DType::i8,         DType::u8,
          DType::i16,    DType::u16, DType::boolean, DType::f8e4m3fnuz, DType::f8e5m2fnuz};
}

DType random_out_dtype(Random& random, DType src) {
  if (!random.one_in(3) || format_of(src).bytes == 8) return src;
  const bool widest = format_of(src).bytes == 4 || random.one_in(2);
  if (format_of(src).is_float()) return widest ? DType::f64 : DType::f32;
  return widest ? DType::i64 : DType::i32;
}

Tensor random_values(Random& random, DType dtype, const Sizes& shape, bool is_input, Reduce reduce,
                     bool specials) {
  Tensor tensor = random_layout(random, dtype, shape, is_input);
  const bool is_float = format_of(dtype).is_float();
  tensor.fill([&]() -> long double {
    if (dtype == DType::boolean) return random.below(2);
    if (!is_float) return random.below(200) - 100;
    if (specials && random.one_in(60))
      return random.among<long double>({NAN, -0.0L, 0, HUGE_VALL, -HUGE_VALL});
    return reduce == Reduce::mul ? random.among<long double>({1, -1, 2, 0.5})
                                 : (random.below(33) - 16) / 4.0L;
  });
  return tensor;
}

ScatterOptions random_options(Random& random, const RandomIndex& index, Strategy strategy) {
  ScatterOptions options{index.dim, index.bounds, index.sorted, strategy};
  if (random.one_in(3)) return options;
  options.include_self = random.one_in(2);
  if (random.one_in(3)) options.fill = random.one_in(2) ? Fill(1) : Fill::identity();
  options.saturate = random.one_in(5);
  return options;
}

Terms terms_of(const RandomIndex& index, const std::vector<long double>& values,
               std::int64_t slots) {
  Terms terms(slots);
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (index.targets[i] >= 0) terms[index.targets[i]].push_back({values[i], index.positions[i]});
  }
  return terms;
}

RandomMessages random_messages(Random& random, const RandomIndex& index, DType dtype) {
  const Sizes& shape = index.update_shape;
  const bool gathers = !random.one_in(4);
  const bool weighs = format_of(dtype).is_float() && !random.one_in(4);
  Sizes src_shape = shape;
  if (gathers) src_shape[index.dim] = 1 + random.below(20);
  const std::int64_t rows = src_shape[index.dim];
  Tensor src_index = random_layout(random, DType::i32, {shape[index.dim]}, true);
  src_index.fill([&] { return stray_under(random, index.bounds, random.below(rows), rows); });
  const Sizes weight_shape(shape.begin() + index.dim,
                           shape.begin() + index.dim + 1 + random.below(shape.size() - index.dim));
  const DType weight_dtype = weighs && random.one_in(2) ? dtype : DType::f32;
  const Tensor weights =
      random_values(random, weight_dtype, weight_shape, true, Reduce::sum, /*specials=*/false);
  return {random_values(random, dtype, src_shape, true), src_index, weights, gathers, weighs};
}

Terms RandomMessages::terms(const RandomIndex& index, std::int64_t slots) const {
  Terms all(slots);
  for (std::size_t i = 0; i < index.targets.size(); ++i) {
    Sizes at = coordinates_of(i, index.update_shape);
    const long double weight =
        weighs ? weights.value(element_at({at.begin() + index.dim, at.end()}, weights.shape())) : 1;
    std::int64_t& row = at[index.dim];
    if (gathers) {
      row = slot_under(index.bounds, static_cast<std::int64_t>(src_index.value(row)),
                       src.shape()[index.dim]);
    }
    if (index.targets[i] < 0 || row < 0) continue;
    all[index.targets[i]].push_back({weight * src.value(element_at(at, src.shape())), 0});
  }
  return all;
}

}  // namespace strew::test
