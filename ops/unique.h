// Reductions by key, for keys that are too sparse to be slots: ids, hashes, voxels. Time and memory
// follow the number of keys, and not their range.
#pragma once

#include "strew/kernels/types/policies.h"
#include "strew/ops/context.h"
#include "strew/ops/scatter.h"
#include "strew/ops/status.h"
#include "strew/ops/view.h"

namespace strew {

// Receives the keys that are present. Finding more than fit is an error, which a GPU reports as it
// does a bad index, and after which its count is zero.
struct DistinctKeys {
  // One axis, with the dtype of the keys. Its length is the capacity. It gets each key once, in
  // ascending order, and then the dtype's largest value.
  View keys;
  View count;  // One i64.
};

struct UniqueOptions {
  // For a caller who will wait for the count anyway. A GPU then waits for it too, so that a
  // generous capacity costs little time, and no device writes the keys past the count.
  bool waits = false;
};

// `keys` are integers along one axis. `ranks` is i32 of the same shape, and receives the place of
// each key among the distinct ones, so it can be the index of any other op.
Status unique(const Context& context, const DistinctKeys& distinct, const View& ranks,
              const ConstView& keys, const UniqueOptions& options = {});

// A scatter in which slot i is the i-th distinct key. `out` has the capacity along `dim`, and is
// only written: slots past the count get the fill, which by default is 1 for a product and
// otherwise 0. `bounds` and `include_self` have no effect.
Status scatter_unique(const Context& context, const View& out, const DistinctKeys& distinct,
                      const ConstView& keys, const ConstView& src, Reduce reduce = Reduce::sum,
                      const ScatterOptions& options = {});

}  // namespace strew
