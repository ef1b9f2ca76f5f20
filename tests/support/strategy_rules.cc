#include "strew/tests/support/strategy_rules.h"

#include <cstdint>
#include <string>

namespace strew::test {

bool has_batches(const ConstView& view, int dim) {
  if (dim < 0) dim += view.rank;
  std::int64_t width = 1;
  for (int axis = view.rank - 1; axis >= 0; --axis) {
    if (axis == dim || view.shape[axis] == 1) continue;
    if (axis < dim || view.strides[axis] != width) return true;
    width *= view.shape[axis];
  }
  return false;
}

CallTraits scatter_traits(Tensor out, Tensor src, int dim) {
  return {has_batches(out.view(), dim) || has_batches(src.view(), dim)};
}

CallTraits scatter_traits(const Tensor& out, const Tensor& src, const RandomIndex& index) {
  return index.kind == IndexKind::coordinates ? CallTraits{} : scatter_traits(out, src, index.dim);
}

const char* excuse_for(Strategy strategy, const CallTraits& call) {
  if (strategy == Strategy::automatic) return nullptr;
  if (strategy == Strategy::segmented || strategy == Strategy::grouped) {
    if (call.counts) return "does not apply to counts";
    return call.makes_partial_sums ? "does not apply to partial sums" : nullptr;
  }
  if (call.is_fused)
    return strategy == Strategy::direct && call.gathers_directly ? nullptr : "fused op";
  if (call.is_exact_product) return "does not apply to exact products";
  if (strategy != Strategy::partitioned) return nullptr;
  if (call.has_batches) return "does not apply to batches";
  return call.has_one_byte_samples ? "one-byte samples" : nullptr;
}

bool is_excused(const Status& status, Strategy strategy, const CallTraits& call) {
  const char* const words = excuse_for(strategy, call);
  return words != nullptr && status.code() == Status::Code::unimplemented &&
         status.message().find(words) != std::string::npos;
}

}  // namespace strew::test
