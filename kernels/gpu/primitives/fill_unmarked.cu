#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "strew/kernels/gpu/primitives/fill_unmarked.h"
#include "strew/kernels/gpu/primitives/for_each_place.h"

namespace strew::detail::gpu {
namespace {

// A place is one of a row's `lanes` threads, which take its pieces in turn.
template <class Piece>
struct FillUnmarked {
  Elements rows;  // Its strides count pieces.
  const bool* marks;
  std::int64_t pieces;
  std::int64_t lanes;
  Piece value;

  __device__ void operator()(Place at, const FaultRecord& /*faults*/) const {
    if (marks != nullptr && marks[at.row]) return;
    for (; at.column < pieces; at.column += lanes) rows.get<Piece>(at) = value;
  }
};

}  // namespace

void fill_unmarked(Queue& queue, const Elements& rows, Grid grid, std::uint64_t bits,
                   const bool* marks) {
  const std::size_t size = size_of(rows.dtype);
  const auto in_vector = static_cast<int>(kVectorBytes / size);
  const int each = rows.holds_packs(in_vector, grid.width) ? in_vector : 1;
  for (std::size_t filled = size; filled < sizeof bits; filled *= 2) bits |= bits << (8 * filled);

  // With few threads to a row, its mark is read few times. This many still write whole lines.
  const auto least_lanes = static_cast<std::int64_t>(128 / (each * size));
  const std::int64_t pieces = grid.width / each;
  const std::int64_t pieces_each = marks != nullptr ? 8 : 1;
  std::int64_t lanes = std::min(pieces, round_up(ceil_div(pieces, pieces_each), least_lanes));
  // Often every row is marked. Then the time goes to starting threads, so one wave of them will do.
  if (marks != nullptr) {
    const std::int64_t in_wave = queue.properties().resident_threads() / (grid.batches * grid.rows);
    lanes = std::min(lanes, std::max(bit_floor(in_wave + 1), 2 * least_lanes));
  }
  const Elements in_pieces{rows.data, rows.dtype, rows.batch_stride / each, rows.row_stride / each};
  visit_size(each * size, [&](auto opaque) {
    using Piece = vendor::WordOf<decltype(opaque)>;
    const std::uint64_t twice[] = {bits, bits};
    FillUnmarked<Piece> body{in_pieces, marks, pieces, lanes, {}};
    __builtin_memcpy(&body.value, twice, sizeof(Piece));
    for_each_place(queue, {grid.batches, grid.rows, lanes}, body);
  });
}

}  // namespace strew::detail::gpu
