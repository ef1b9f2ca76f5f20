#include "strew/kernels/gpu/plans/owners.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>

namespace strew::detail::gpu {
namespace {

// Narrow panels spread a hot slot over many blocks, and leave each block many teams to share it.
constexpr std::int64_t kPanelBytes = 128;
constexpr std::int64_t kMostScanningLanes = 16;

// Each has a counter in shared memory.
constexpr std::int64_t kMostSlotsEach = 2048;

std::int64_t least_shares(const Problem& problem) {
  return bit_ceil(ceil_div<std::int64_t>(problem.slots, kMostSlotsEach));
}

// Every block reads the whole index, so this many can be afforded. Starting one takes about as
// long as reading a few entries for each thread.
std::int64_t most_scanning_blocks(const Properties& device, const Problem& problem) {
  return device.tuning.launches.scanned_waves * device.resident_threads() /
         std::max<std::int64_t>(problem.updates, 8 * kBlockThreads);
}

// Narrow panels leave a block many teams to share a long bag.
constexpr std::int64_t kMostLanesWithOffsets = 32;

// One team may merge a share of all the chunks, and a sum in f32 must take few additions.
constexpr std::int64_t kLeastTeams = kBlockThreads / kMostLanesWithOffsets;
constexpr std::int64_t kMostWithOffsets = 1024 * kLeastTeams * (kLeastTeams * kLongSegment);

// A thread adds its bag's terms one after another. That keeps the device busy if the bags are
// short, or if they fill it.
bool suits_bags(const Properties& device, const Problem& problem, const Bags& bags) {
  const bool fills_device = problem.batches * problem.slots * problem.row_bytes() >=
                            device.resident_threads() * std::int64_t{kVectorBytes} / 4;
  const std::int64_t most_each = fills_device ? 2 * kEvictionPeriod : kLongSegment;
  if (problem.updates > kMaxGrouped || problem.width > INT32_MAX) return false;
  if (!bags.has_offsets) return bags.fan_in <= most_each;
  // An exact result that cannot be proved is summed again by one thread, however long its bag. A
  // long sum of f64 is too often such a one.
  return !(problem.is<RoundedSegments>() && problem.dtype == DType::f64) &&
         problem.row_bytes() >= 2 * kSectorBytes &&
         problem.updates <= most_each / 2 * problem.slots &&
         (problem.updates <= kMostWithOffsets || !problem.sums_in_f32());
}

// A thread that takes only one short bag spends much of its time starting. That matters least where
// it folds wide values that come from memory.
std::int64_t bags_each(const Properties& device, const Problem& problem, const Bags& bags,
                       std::int64_t lanes) {
  const std::int64_t length = bags.has_offsets ? problem.updates / problem.slots + 1 : bags.fan_in;
  if (length == 0) return 1;
  constexpr std::int64_t kLeastWaves = 4;
  const bool waits_for_memory =
      problem.is<PlainFold>() && size_of(problem.dtype) > 1 && problem.has_cold_rows();
  // With offsets, a block also has those to read, and waits for its longest bags.
  const std::int64_t terms = bags.has_offsets ? 64 : (waits_for_memory ? 8 : 32);
  const std::int64_t waves = problem.batches * problem.slots * lanes / device.resident_threads();
  return std::max<std::int64_t>(std::min(terms / length, waves / kLeastWaves), 1);
}

bool suits_scanning(const Properties& device, const Problem& problem) {
  const LaunchTuning& tuning = device.tuning.launches;
  const std::int64_t least_blocks =
      problem.batches * ceil_div(problem.row_bytes(), kPanelBytes) * least_shares(problem);
  const std::size_t most_bytes =
      listing_bytes(problem.updates, kMostSlotsEach) + (kBlockThreads + 8) * kMostPartialBytes;
  return problem.is<IndexMap>() && problem.updates <= tuning.scanned_updates &&
         problem.value_elements() + problem.out_elements() <=
             tuning.scanning_element_waves * device.resident_threads() &&
         least_blocks <= most_scanning_blocks(device, problem) &&
         most_bytes <= device.shared_bytes_per_block;
}

}  // namespace

bool suits_owners(const Properties& device, const Problem& problem) {
  const auto* const bags = problem.get_if<Bags>();
  return bags != nullptr ? suits_bags(device, problem, *bags) : suits_scanning(device, problem);
}

OwnersPlan plan_owners(const Properties& device, const Problem& problem, int piece_elements) {
  const std::int64_t lanes = problem.width / piece_elements;
  const auto piece_bytes = static_cast<std::int64_t>(piece_elements * size_of(problem.dtype));
  const std::int64_t line_lanes = std::min(kPanelBytes / piece_bytes, kMostScanningLanes);
  std::int64_t most_lanes = line_lanes;
  if (const auto* const bags = problem.get_if<Bags>())
    most_lanes = bags->has_offsets ? kMostLanesWithOffsets : kBlockThreads / 2;
  const std::int64_t panels = ceil_div(lanes, most_lanes);
  const std::int64_t panel_lanes =
      panels == 1 ? lanes : round_up(ceil_div(lanes, panels), line_lanes);
  const std::int64_t teams = kBlockThreads / panel_lanes;

  auto shares = ceil_div<std::int64_t>(problem.slots, teams);
  if (const auto* const bags = problem.get_if<Bags>()) {
    // Each thread of a block looks at the offsets of one bag at most.
    const std::int64_t most = bags->has_offsets ? panel_lanes : INT32_MAX;
    shares = ceil_div(shares, std::min(bags_each(device, problem, *bags, lanes), most));
  } else {
    // A block should have a slot for each team, or else enough updates for its teams to share.
    const std::int64_t useful =
        std::max(shares, std::min<std::int64_t>(problem.slots, problem.updates / kLongSegment));
    const std::int64_t blocks =
        std::min(device.tuning.launches.scanning_blocks_each * device.multiprocessors,
                 most_scanning_blocks(device, problem));
    shares = std::max(std::min(bit_ceil(useful), bit_floor(blocks / (panels * problem.batches))),
                      least_shares(problem));
  }
  return {static_cast<unsigned>(lanes), static_cast<unsigned>(panel_lanes),
          static_cast<unsigned>(panels), static_cast<unsigned>(shares),
          static_cast<unsigned>(ceil_div<std::int64_t>(problem.slots, shares))};
}

ChunksPlan plan_chunks(const Properties& device, const Problem& problem, const OwnersPlan& owners) {
  const std::int64_t size = std::int64_t{owners.teams()} * kLongSegment;
  const std::int64_t count = problem.updates / size;
  const std::int64_t one_wave = device.resident_threads() / (2 * kBlockThreads);
  const std::int64_t blocks =
      std::max(std::min(count, one_wave / (problem.batches * owners.panels)),
               ceil_div<std::int64_t>(count, kBlockThreads));
  const std::int64_t most_alone = std::clamp<std::int64_t>(3 * problem.updates / problem.slots,
                                                           kLongSegment, 2 * kEvictionPeriod);
  return {static_cast<std::uint32_t>(most_alone), static_cast<std::uint32_t>(size),
          static_cast<std::uint32_t>(count), static_cast<unsigned>(blocks)};
}

std::size_t listing_bytes(std::int64_t updates, std::int64_t slots_each) {
  return (slots_each + 1) * sizeof(std::uint32_t) +
         (updates + updates / kLongSegment) * sizeof(std::uint16_t);
}

}  // namespace strew::detail::gpu
