// Warp aggregation for code that is also compiled for the host and for SYCL.
#pragma once

#include "strew/atomics/annotations.h"
#include "strew/atomics/warp.h"

namespace strew::detail {

// Combines the values of the active lanes that hold the same key, and returns whether this lane
// received its group's result. Where there are no warps, each thread is a group by itself.
template <class Key, class Op, class T>
STREW_INLINE bool leads_lane_group([[maybe_unused]] Key key, [[maybe_unused]] Op op,
                                   [[maybe_unused]] T& value) {
#ifdef STREW_DETAIL_GPU_PASS
  const auto warp = NativeWarp::active();
  return reduce_peers(warp, peers_of(warp, key), op, value);
#else
  return true;
#endif
}

}  // namespace strew::detail
