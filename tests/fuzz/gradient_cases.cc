#include "strew/tests/fuzz/call.h"
#include "strew/tests/fuzz/cases.h"
#include "strew/tests/support/random_calls.h"
#include "strew/tests/support/reference_gradients.h"
#include "strew/tests/support/reference_statistics.h"

namespace strew::test {

void fuzz_scatter_gradients(Random& random) {
  Call call(random);
  const DType dtype = any_float(random);
  const Reduce reduce =
      random.among({Reduce::sum, Reduce::mean, Reduce::min, Reduce::max, Reduce::mul});
  const RandomIndex index = draw_index(random, call);
  ScatterOptions forward;
  forward.include_self = random.one_in(2);
  forward.nan = random.one_in(3) ? Nan::skip : Nan::propagate;
  const Tensor src = random_values(random, dtype, index.update_shape, true, reduce);
  const Tensor old =
      random_values(random, random_out_dtype(random, dtype), index.slot_shape, false, reduce);
  const Tensor gradient = random_values(random, dtype, index.slot_shape, true, Reduce::sum, false);
  Tensor result = old;
  reference_reduce(terms_of(index, src.values(), old.size()), reduce, forward, result);

  const strew_scatter_gradient_options options{sizeof options,
                                               call.number(reduce),
                                               call.number(index.dim),
                                               call.number(index.bounds),
                                               !forward.include_self,
                                               forward.nan == Nan::skip,
                                               /*exact=*/random.one_in(2),
                                               call.input(src),
                                               call.input(result),
                                               call.input(old)};
  const DLTensor* const of_src = call.output(random_layout(random, dtype, src.shape(), false));
  const DLTensor* const of_out = call.output(random_layout(random, dtype, old.shape(), false));
  if (!call.run(
          [&, route = call.index(index), given = call.input(gradient)](const strew_context* on) {
            return strew_scatter_gradients(on, of_src, of_out, given, route, &options);
          })) {
    return;
  }
  const ReferenceGradients expected = reference_scatter_gradients(
      index, gradient, reduce, src, old, {0, index.bounds, forward.include_self, forward.nan});
  require(is_near(call.result(of_src), expected.of_src));
  require(is_near(call.result(of_out), expected.of_out));
}

void fuzz_statistic_gradients(Random& random) {
  enum Op : std::uint8_t { softmax, logsumexp, variance };
  Call call(random);
  const Op op = random.among({softmax, logsumexp, variance});
  const DType dtype = any_float(random);
  const RandomIndex index =
      draw_index(random, call, op == softmax ? IndexKind::elements : IndexKind::coordinates, false);
  auto options = sized<strew_statistic_options>();
  options.dim = call.number(index.dim);
  options.bounds = call.number(index.bounds);
  options.logarithm = random.one_in(2);
  options.exact = random.below(2);
  const Tensor src = random_values(random, dtype, index.update_shape, true, Reduce::sum, false);
  const Tensor gradient = random_values(
      random, dtype, op == softmax ? src.shape() : index.slot_shape, true, Reduce::sum, false);
  Tensor result = random_layout(random, DType::f64, src.shape(), false);
  const std::vector<long double> softmaxes = reference_softmax(index, src, options.logarithm);
  result.fill([next = softmaxes.begin()]() mutable { return *next++; });

  const DLTensor* const out = call.output(random_layout(random, dtype, src.shape(), false));
  const DLTensor* const given = call.input(gradient);
  const DLTensor* const saved = call.input(op == softmax ? result : src);
  const std::int64_t slots = call.number(index.slot_shape[index.dim]);
  if (!call.run([&, route = call.index(index)](const strew_context* on) {
        if (op == softmax)
          return strew_scatter_softmax_gradient(on, out, given, route, saved, slots, &options);
        return (op == variance ? strew_scatter_var_gradient : strew_scatter_logsumexp_gradient)(
            on, out, given, route, saved, &options);
      })) {
    return;
  }
  const Tensor& got = call.result(out);
  if (op == softmax)
    require(is_near(got, reference_softmax_gradient(index, gradient, src, options.logarithm)));
  if (op == logsumexp) require(is_near(got, reference_logsumexp_gradient(index, gradient, src)));
  if (op == variance) require(is_near(got, reference_variance_gradient(index, gradient, src, 0)));
}

}  // namespace strew::test
