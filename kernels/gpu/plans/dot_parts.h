// How the segmented walk divides the dot products of a row. A few neighbouring threads sum a part
// of it between them, and a later kernel adds up the parts of each head.
#pragma once

#include <algorithm>
#include <cstdint>

#include "strew/atomics/pack.h"
#include "strew/kernels/common/problem.h"

namespace strew::detail::gpu {

struct DotParts {
  unsigned lanes;      // A power of two that divides the threads of a head, and of a panel.
  std::int64_t count;  // In a row.

  static int piece_elements(const Problem& problem) {
    return static_cast<int>(kVectorBytes / size_of(problem.dtype));
  }

  // Each head has whole pieces.
  static DotParts of(const Problem& problem) {
    // A panel is the whole row, or has whole cache lines, each of this many pieces.
    constexpr std::int64_t kLineLanes = 8;
    const int elements = piece_elements(problem);
    const std::int64_t multiple = problem.gathering().head_width / elements | kLineLanes;
    const std::int64_t lanes = multiple & -multiple;
    return {static_cast<unsigned>(lanes), problem.width / elements / lanes};
  }
};

// The rows must be read as vectors, and their parts must fit in about as much scratch memory as
// the results or the sort take.
inline bool can_walk_with_dots(const Problem& problem) {
  constexpr std::int64_t kFewParts = 16;
  const int elements = DotParts::piece_elements(problem);
  const Gathering gathering = problem.gathering();
  const auto has_vectors = [&](const Elements& rows) {
    return rows.holds_packs(elements, gathering.head_width);
  };
  return problem.can_group() && size_of(problem.dtype) > 1 && has_vectors(problem.typed_values()) &&
         has_vectors(problem.typed_out()) && has_vectors(problem.its_dots().own) &&
         DotParts::of(problem).count <=
             std::max({kFewParts, gathering.heads, problem.out_elements() / problem.updates});
}

}  // namespace strew::detail::gpu
