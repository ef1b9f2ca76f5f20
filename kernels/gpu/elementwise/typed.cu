#include <algorithm>
#include <cmath>
#include <cstdint>
#include <type_traits>

#include "strew/atomics/warp.h"
#include "strew/kernels/gpu/elementwise/in_flight.h"
#include "strew/kernels/gpu/elementwise/typed.h"
#include "strew/kernels/gpu/primitives/strided_loads.h"

namespace strew::detail::gpu {
namespace {

// Calls launch(Entry{}) for an index of i32 or i64.
template <class Launch>
bool with_entries(const AxisIndex& index, Launch launch) {
  if (index.entries.dtype == DType::u8) return false;
  return index.entries.dtype == DType::i64 ? launch(std::int64_t{}) : launch(std::int32_t{});
}

template <class Entry>
struct ResolveStages {
  static constexpr int kInFlight = 4;
  ResolveIndex body;

  [[nodiscard]] __device__ Entry load(Place at) const { return body.index.entries.get<Entry>(at); }
  __device__ static void follow(Place /*at*/, Entry /*entry*/) {}
  [[nodiscard]] __device__ bool store(Place at, Entry entry) const {
    if (is_slot(entry, body.size)) body.write(at, entry);
    return is_slot(entry, body.size);
  }
};

template <class Piece, class Entry>
struct TakeStages {
  static constexpr int kInFlight = 4;
  struct Loaded {
    Entry entry;
    Piece piece;
  };

  TakeRows body;
  Divisor batches_each;

  [[nodiscard]] __device__ Loaded load(Place at) const {
    auto group = static_cast<std::uint32_t>(at.batch);
    batches_each.take_from(group);
    return {vendor::load_streaming(&body.index.entries.get<Entry>({group, at.row, at.column})), {}};
  }
  __device__ void follow(Place at, Loaded& loaded) const {
    const Slot slot = is_slot(loaded.entry, body.slots) ? static_cast<Slot>(loaded.entry) : 0;
    loaded.piece = body.from.get<Piece>(at.in_row(slot));
  }
  [[nodiscard]] __device__ bool store(Place at, const Loaded& loaded) const {
    if (!is_slot(loaded.entry, body.slots)) return false;
    // Wide rows would otherwise push their sources out of L2.
    if constexpr (std::is_same_v<Piece, vendor::Quad>) {
      vendor::store_once(&body.to.get<Piece>(at), loaded.piece);
    } else {
      body.to.get<Piece>(at) = loaded.piece;
    }
    return true;
  }
};

// A place is four adjacent floats, each of which an f32 holds.
template <class From>
struct WidenStages {
  static constexpr int kInFlight = 4;
  using Loaded = Pack<From, 4>;
  Widen<double> body;

  [[nodiscard]] __device__ Loaded load(Place at) const {
    return vendor::load_whole(static_cast<const Loaded*>(body.from.data) + at.row);
  }
  __device__ static void follow(Place /*at*/, const Loaded& /*loaded*/) {}
  [[nodiscard]] __device__ bool store(Place at, const Loaded& loaded) const {
    auto numbers = loaded.template as<float>();
    for (float& number : numbers.at) {
      if (body.replaces_nan && number != number) number = static_cast<float>(body.replacement);
    }
    if (body.to.dtype == DType::f32) {
      static_cast<Pack<float, 4>*>(body.to.data)[at.row] = numbers;
    } else {
      static_cast<Pack<double, 4>*>(body.to.data)[at.row] = numbers.template as<double>();
    }
    return true;
  }
};

// A place is N adjacent results: those of a row, or of consecutive slots if a row has only one.
template <class Out, int N>
struct FinishStages {
  static constexpr int kInFlight = N == 1 ? 4 : 1;
  struct Loaded {
    Pack<Wide<Out>, N> accs;
    Pack<Out, N> old;
    std::int64_t counts[N];
  };

  Finish<double> body;
  Divisor batches_each;
  Place step;  // From one of the results to the next.

  [[nodiscard]] __device__ Loaded load(Place place) const {
    Loaded loaded = {};
    const Place at = first_of(place);
    loaded.accs = body.accs.pack<Wide<Out>, N>(at);
    if (body.include_self || !body.fills) loaded.old = body.out.pack<Out, N>(at);
    if (body.counts.data == nullptr) {
      for (int i = 0; i < N; ++i) loaded.counts[i] = body.count_for(loaded.accs.at[i]);
      return loaded;
    }
    auto group = static_cast<std::uint32_t>(at.batch);
    batches_each.take_from(group);
    const std::int64_t* const counts = &body.counts.get<std::int64_t>({group, at.row, at.column});
    for (int i = 0; i < N; ++i) loaded.counts[i] = counts[i * body.counts.offset(step)];
    return loaded;
  }
  __device__ static void follow(Place /*at*/, const Loaded& /*loaded*/) {}
  [[nodiscard]] __device__ bool store(Place place, const Loaded& loaded) const {
    Pack<Out, N> results = loaded.old;
    for (int i = 0; i < N; ++i) {
      if (loaded.counts[i] == 0 && !body.fills) continue;
      const double acc = loaded.accs.at[i];
      const double total = body.include_self ? body.combine(acc, Wide<Out>(loaded.old.at[i])) : acc;
      results.at[i] = Out(body.result(place, acc, total, loaded.counts[i]));
    }
    body.out.pack<Out, N>(first_of(place)) = results;
    return true;
  }

 private:
  [[nodiscard]] __device__ Place first_of(Place place) const {
    return {place.batch, step.row != 0 ? N * place.row : place.row, N * place.column};
  }
};

// A block takes a tile of consecutive samples at a time, and a thread several of those. It goes
// from the last tile to the first, so that the counting which follows finds its first ones in L2.
template <class Real>
__global__ void __launch_bounds__(kBlockThreads)
    find_range(LaunchPredicate predicate, const FindRange body) {
  constexpr int kDepth = 64 / sizeof(Real);
  constexpr std::int64_t kTile = kDepth * kBlockThreads;
  if (!predicate.wait_and_test()) return;
  const auto& [column, rows] = body.tiles;
  const auto any = column.load<Real>({});
  Real least = any;
  Real greatest = any;
  bool has_nan = false;
  for (std::int64_t tile = ceil_div(rows, kTile) - 1 - blockIdx.x; tile >= 0; tile -= gridDim.x) {
    const Place first{0, tile * kTile + threadIdx.x, 0};
    Real samples[kDepth] = {};
    const auto left = static_cast<int>(std::min(rows - first.row, std::int64_t{kTile}));
    load_block_strided(column, first, left, any, samples);
#pragma unroll
    for (const Real sample : samples) {
      least = std::fmin(least, sample);
      greatest = std::fmax(greatest, sample);
      has_nan |= sample != sample;
    }
  }
  const NativeWarp warp = NativeWarp::whole();
  if (has_nan) least = greatest = NAN;
  reduce_peers(warp, warp.ballot(true), op::Min{}, least);
  if (!reduce_peers(warp, warp.ballot(true), op::Max{}, greatest)) return;
  apply_atomically(op::Min{}, body.range, static_cast<double>(least));
  apply_atomically(op::Max{}, body.range + 1, static_cast<double>(greatest));
}

}  // namespace

bool launch_typed(Queue& queue, Grid grid, const ResolveIndex& body) {
  return with_entries(body.index, [&](auto entry) {
    return launch_in_stages(queue, grid, ResolveStages<decltype(entry)>{body});
  });
}

bool launch_typed(Queue& queue, Grid grid, const TakeRows& body) {
  if (body.slots == 0 || grid.size() > INT32_MAX) return false;
  return with_entries(body.index, [&](auto entry) {
    visit_size(body.size, [&](auto opaque) {
      using Stages = TakeStages<vendor::WordOf<decltype(opaque)>, decltype(entry)>;
      launch_in_stages(queue, grid, Stages{body, Divisor(body.batches_each)});
    });
    return true;
  });
}

bool launch_typed(Queue& queue, Grid grid, const Widen<double>& body) {
  const auto is_flat = [&](const Elements& rows) {
    return rows.is_packed(grid) && Elements{rows.data, rows.dtype}.holds_packs(4, grid.size());
  };
  if (size_of(body.to.dtype) < sizeof(float) || !is_flat(body.to) || !is_flat(body.from))
    return false;
  bool launched = false;
  visit_dtype(body.from.dtype, [&](auto entry) {
    using From = TypeOf<decltype(entry)>;
    if constexpr (std::is_same_v<Wide<From>, float>)
      launched = launch_in_stages(queue, {1, grid.size() / 4, 1}, WidenStages<From>{body});
  });
  return launched;
}

bool launch_typed(Queue& queue, Grid grid, const Finish<double>& body) {
  if (body.positions.data != nullptr || body.saturate ||
      body.accs.dtype != accumulator_dtype(body.out.dtype) || grid.size() > INT32_MAX) {
    return false;
  }
  constexpr int kEach = 4;
  const bool is_line = grid.width == 1;
  const auto has_packs = [&](const Elements& rows) {
    if (!is_line) return rows.column_stride == 1 && rows.holds_packs(kEach, grid.width);
    return rows.row_stride == 1 &&
           Elements{rows.data, rows.dtype, rows.batch_stride}.holds_packs(kEach, grid.rows);
  };
  const Place step{0, is_line, !is_line};
  const Grid packs{grid.batches, is_line ? grid.rows / kEach : grid.rows,
                   is_line ? 1 : grid.width / kEach};
  const Divisor batches_each(body.batches_each);
  bool launched = false;
  visit_dtype(body.out.dtype, [&](auto entry) {
    using Out = TypeOf<decltype(entry)>;
    if constexpr (is_float<Out> && sizeof(Out) > 1) {
      launched =
          has_packs(body.out) && has_packs(body.accs)
              ? launch_in_stages(queue, packs, FinishStages<Out, kEach>{body, batches_each, step})
              : launch_in_stages(queue, grid, FinishStages<Out, 1>{body, batches_each, step});
    }
  });
  return launched;
}

bool launch_typed(Queue& queue, Grid grid, const FindRange& body) {
  const auto kernel = fits_f32(body.tiles.column.dtype) ? find_range<float> : find_range<double>;
  queue.launch_persistent(kernel, grid.rows, {}, body);
  return true;
}

}  // namespace strew::detail::gpu
