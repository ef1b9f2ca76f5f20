#pragma once

namespace strew {

// The most axes that a tensor may have.
inline constexpr int kMaxRank = 8;

}  // namespace strew
