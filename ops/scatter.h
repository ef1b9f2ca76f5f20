// Scatter reductions. With dim = 0, for each position e of a 1-D index:
//
//   out[index[e], ...] = reduce(out[index[e], ...], src[e, ...])
//
// `out` has the dtype of `src`, or a wider one of the same kind. By default its values take part,
// and slots that receive nothing keep their bits. Floats narrower than f32 accumulate in f32, and
// are rounded once.
#pragma once

#include <cstdint>
#include <optional>
#include <type_traits>

#include "strew/kernels/types/policies.h"
#include "strew/ops/context.h"
#include "strew/ops/index.h"
#include "strew/ops/status.h"
#include "strew/ops/view.h"

namespace strew {

// What a slot that receives nothing holds: a number, or the reduction's identity.
struct Fill {
  enum class Kind : std::uint8_t { real, integer, identity };

  template <class Number, std::enable_if_t<std::is_arithmetic_v<Number>, int> = 0>
  Fill(Number number)
      : kind(std::is_integral_v<Number> ? Kind::integer : Kind::real),
        real(static_cast<double>(number)) {
    if constexpr (std::is_integral_v<Number>) integer = static_cast<std::int64_t>(number);
  }

  static Fill identity() {
    Fill fill(0);
    fill.kind = Kind::identity;
    return fill;
  }

  Kind kind;
  double real;
  std::int64_t integer = 0;
};

struct ScatterOptions {
  int dim = 0;  // Negative counts from the last axis.
  Bounds bounds = Bounds::error;
  // Says that the index never descends. If it does, the op gives the right result or an error.
  bool sorted = false;
  Strategy strategy = Strategy::automatic;
  Strategy* chosen = nullptr;  // If set, receives the strategy that runs.
  // If false, a slot that receives something forgets its old value.
  bool include_self = true;
  // If set, `out` is only written: it may start as anything, and empty slots get this.
  std::optional<Fill> fill = {};
  Nan nan = Nan::propagate;
  // For narrow floats: overflow and infinity give the largest finite value.
  bool saturate = false;
  // For min and max, i64 with the shape of `out`. It receives the lowest position along `dim` that
  // has the result, or -1 where the slot is empty or its old value is strictly better.
  std::optional<View> positions = {};
  // A sum or mean of floats is the true one, rounded once: the same bits on every device, in any
  // order. A product takes its factors in a fixed order.
  bool exact = false;
  // One i64. It goes up by one if an exact sum has to redo some of its results at full width.
  std::optional<View> fallbacks = {};
};

Status scatter(const Context& context, const View& out, const Index& index, const ConstView& src,
               Reduce reduce, const ScatterOptions& options = {});

Status scatter_add(const Context& context, const View& out, const Index& index,
                   const ConstView& src, const ScatterOptions& options = {});
Status scatter_mul(const Context& context, const View& out, const Index& index,
                   const ConstView& src, const ScatterOptions& options = {});
Status scatter_mean(const Context& context, const View& out, const Index& index,
                    const ConstView& src, const ScatterOptions& options = {});
Status scatter_max(const Context& context, const View& out, const Index& index,
                   const ConstView& src, const ScatterOptions& options = {});
Status scatter_min(const Context& context, const View& out, const Index& index,
                   const ConstView& src, const ScatterOptions& options = {});

// Which row of `src` each update takes, and what it is multiplied by. Any may be absent.
struct Messages {
  std::optional<Index> src_index = {};  // With one axis, or a plan.
  // Floats [E], or [E, ...] with the first few of the axes that follow `dim`: a weight for each
  // head.
  std::optional<ConstView> weights = {};
  // For quantised rows: floats [rows], or [rows, blocks] with one for each of that many equal
  // blocks of a row. A message's weight is first multiplied by its source's scale.
  std::optional<ConstView> scales = {};
};

// Message passing, which never stores the messages:
//
//   out[index[e], ...] = reduce(out[index[e], ...], weights[e] * src[src_index[e], ...])
//
// The index lies along `dim`, and `reduce` is sum, mean, min or max. `bounds` covers both indices.
Status gather_scatter(const Context& context, const View& out, const Index& index,
                      const ConstView& src, const Messages& messages, Reduce reduce = Reduce::sum,
                      const ScatterOptions& options = {});

}  // namespace strew
