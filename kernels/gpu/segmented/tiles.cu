#include <algorithm>
#include <cstdint>
#include <variant>

#include "strew/kernels/gpu/segmented/tiles.h"

namespace strew::detail::gpu {
namespace {

constexpr std::int64_t kLineBytes = 128;

// Narrower panels give a span more tiles, and so fewer carries, but then the lanes of a warp
// diverge, as their segments end at different times. On rows narrower than this, prefetching the
// next step also costs more than it saves.
constexpr std::int64_t kPanelLanes = 32;

// Rows that are gathered many times are worth keeping in L2, one panel of columns at a time.
// Returns how many cache lines of each row fit in the half of L2 that is near a multiprocessor.
std::int64_t cached_lines(const Properties& device, const Problem& problem) {
  const auto* const gathering = problem.get_if<Gathering>();
  if (gathering == nullptr || problem.updates < 4 * std::int64_t{gathering->source_rows}) return 0;
  const std::int64_t lines =
      device.l2_bytes / 2 / kLineBytes / std::max<Slot>(gathering->source_rows, 1);
  // An exact segment is costly to finish, so a warp that has fewer tiles gains more than L2 loses.
  return lines == 1 && problem.is<RoundedSegments>() ? 2 : lines;
}

}  // namespace

Tiles cut_tiles(const Properties& device, const Problem& problem, const TileRequest& request) {
  const auto lanes = ceil_div<std::int64_t>(problem.width, request.elements);
  const auto line_lanes =
      std::min<std::int64_t>(kLineBytes / (request.elements * size_of(problem.dtype)), kPanelLanes);
  const std::int64_t cached_lanes = cached_lines(device, problem) * line_lanes;
  const std::int64_t most_lanes =
      cached_lanes != 0 ? std::min(cached_lanes, kPanelLanes) : kPanelLanes;
  const std::int64_t panels = ceil_div(lanes, most_lanes);
  const std::int64_t panel_lanes =
      panels == 1 ? lanes : round_up(ceil_div(lanes, panels), line_lanes);

  const auto count = round_up<std::int64_t>(problem.updates, Groups::kStep);
  const std::int64_t per_block = request.block_threads / panel_lanes;
  std::int64_t wanted = std::max<std::int64_t>(request.threads / (lanes * problem.batches), 1);
  // A last span that is partly empty would put a few blocks into a wave of their own.
  if (wanted > per_block) wanted -= wanted % per_block;
  const std::int64_t least_size = std::min(request.least_size, count);
  const auto size = round_up<std::int64_t>(
      std::clamp(ceil_div(count, wanted), least_size, request.most_size), Groups::kStep);
  const std::int64_t per_span = std::min(per_block, ceil_div(count, size));
  return {{},
          problem.width,
          lanes,
          panels,
          ceil_div(count, size * per_span),
          problem.batches,
          static_cast<std::uint32_t>(size),
          static_cast<unsigned>(panel_lanes),
          static_cast<unsigned>(per_span),
          static_cast<unsigned>(per_block / per_span),
          /*panel_by_panel=*/cached_lanes != 0,
          /*looks_ahead=*/lanes >= kPanelLanes};
}

}  // namespace strew::detail::gpu
