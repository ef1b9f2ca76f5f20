// Where the manual lets an op refuse a forced strategy. Any other refusal is a failure.
#pragma once

#include "strew/ops/ops.h"
#include "strew/tests/support/random_index.h"
#include "strew/tests/support/tensor.h"

namespace strew::test {

// What the manual's rules ask about a call.
struct CallTraits {
  bool has_batches = false;
  bool counts = false;
  bool has_one_byte_samples = false;
  bool is_fused = false;
  bool gathers_directly = false;  // It is gather_scatter on the CPU, without `exact`.
  bool is_exact_product = false;
  bool makes_partial_sums = false;
};

// Whether there is an axis before `dim`, or what lies after it is not one packed row.
bool has_batches(const ConstView& view, int dim);

// Those of a scatter with no fused step.
CallTraits scatter_traits(Tensor out, Tensor src, int dim);
CallTraits scatter_traits(const Tensor& out, const Tensor& src, const RandomIndex& index);

// Words that the refusal has, or null if the strategy must run. No limit on size is considered.
const char* excuse_for(Strategy strategy, const CallTraits& call);

bool is_excused(const Status& status, Strategy strategy, const CallTraits& call);

// Makes the call, which reads `options`. If the strategy is refused with an excuse, it makes the
// call again with the automatic one.
template <class Call>
Status unforced_if_excused(ScatterOptions& options, const CallTraits& traits, Call call) {
  Status status = call();
  if (!is_excused(status, options.strategy, traits)) return status;
  options.strategy = Strategy::automatic;
  return call();
}

}  // namespace strew::test
