// A source supplies the values for the walk in tile_walk.h. kMostElements bounds a thread's piece,
// so that its registers leave room for kLeastBlocks blocks on a multiprocessor. A piece of up to
// kMostLightElements leaves room for four. Each thread has one of its Readers:
//
//   load(rows, first)          starts the loads for a step of the Groups' updates
//   has(loaded, update)        false if that update of the step is to be skipped
//   value(loaded, update, i)   one element, ready to combine
//   prefetch_rows(rows), prefetch(slot), begin_segment(slot), end_step(first)
#pragma once

#include <cstdint>

#include "strew/kernels/common/sources.h"
#include "strew/kernels/gpu/segmented/row_piece.h"
#include "strew/kernels/gpu/sort/groups.h"

namespace strew::detail::gpu {

template <class R>
struct PlainRows {
  static constexpr int kMostElements = 16;
  static constexpr int kMostLightElements = 8;
  static constexpr int kLeastBlocks = 3;
  ByteRows values;

  template <class Piece>
  class Reader {
   public:
    struct Loaded {
      typename Piece::Values values[Groups::kStep];
    };

    __device__ Reader(const PlainRows& source, const Groups& /*groups*/, const Piece& piece,
                      std::int64_t batch)
        : piece_(piece), values_(source.values, batch, piece.column(0)) {}

    [[nodiscard]] __device__ Loaded load(const Groups::Words& rows, std::uint32_t /*first*/) const {
      Loaded loaded;
#pragma unroll
      for (int i = 0; i < Groups::kStep; ++i) {
        loaded.values[i] = piece_.stream(values_.at<const typename R::Value>(rows.at[i]));
      }
      return loaded;
    }
    __device__ static bool has(const Loaded& /*loaded*/, int /*update*/) { return true; }
    __device__ static auto value(const Loaded& loaded, int update, int i) {
      return typename R::Acc(loaded.values[update].at[i]);
    }
    __device__ void prefetch_rows(const Groups::Words& rows) const {
      for (const Slot row : rows.at) piece_.prefetch(values_.at<const typename R::Value>(row));
    }
    __device__ static void prefetch(Slot /*slot*/) {}
    __device__ static void begin_segment(Slot /*slot*/) {}
    __device__ static void end_step(std::uint32_t /*first*/) {}

   private:
    Piece piece_;
    Column values_;
  };
};

template <class R>
struct GatheredRows {
  static constexpr int kMostElements = 8;
  static constexpr int kMostLightElements = 4;
  static constexpr int kLeastBlocks = 3;
  using Acc = typename R::Acc;
  ByteRows values;
  Gathering gathering;
  bool rows_are_cold;  // They are then worth prefetching.

  static GatheredRows of(const Problem& problem) {
    const Gathering gathering = problem.gathering();
    return {{problem.values, sizeof(typename R::Value)}, gathering, problem.has_cold_rows()};
  }

  template <class Piece>
  class Reader {
    // How many weights a piece's elements can have between them.
    static constexpr int kHeads = Piece::kAdjacent ? 1 : Piece::kElements;

   public:
    struct Loaded {
      typename Piece::Values values[Groups::kStep];
      Pack<Acc, Groups::kStep> weights[kHeads];
      bool present[Groups::kStep];
    };

    __device__ Reader(const GatheredRows& source, const Groups& groups, const Piece& piece,
                      std::int64_t batch)
        : source_(source),
          groups_(groups),
          piece_(piece),
          values_(source.values, batch, piece.column(0)) {
      for (int i = 0; i < kHeads; ++i) heads_[i] = piece.column(i) / source.gathering.head_width;
    }

    // A row is gathered many times, so these loads leave it in the caches. A skipped update loads
    // row 0, because behind a branch each load would wait for the one before.
    [[nodiscard]] __device__ Loaded load(const Groups::Words& rows, std::uint32_t first) const {
      Loaded loaded;
#pragma unroll
      for (int i = 0; i < Groups::kStep; ++i) {
        loaded.present[i] = rows.at[i] < source_.gathering.source_rows;
        loaded.values[i] =
            piece_.load(values_.at<const typename R::Value>(loaded.present[i] ? rows.at[i] : 0));
      }
      for (int i = 0; i < kHeads; ++i) loaded.weights[i] = weights(first, heads_[i]);
      return loaded;
    }

    __device__ static bool has(const Loaded& loaded, int update) { return loaded.present[update]; }
    [[nodiscard]] __device__ Acc value(const Loaded& loaded, int update, int i) const {
      return source_.gathering.term(Acc(loaded.values[update].at[i]),
                                    loaded.weights[i % kHeads].at[update]);
    }
    __device__ void prefetch_rows(const Groups::Words& rows) const {
      if (!source_.rows_are_cold) return;
      for (const Slot row : rows.at) {
        if (row < source_.gathering.source_rows)
          piece_.prefetch(values_.at<const typename R::Value>(row));
      }
    }
    __device__ static void prefetch(Slot /*slot*/) {}
    __device__ static void begin_segment(Slot /*slot*/) {}
    __device__ static void end_step(std::uint32_t /*first*/) {}

   private:
    [[nodiscard]] __device__ auto weights(std::uint32_t first, std::uint32_t head) const {
      using Weights = Pack<Acc, Groups::kStep>;
      const std::int64_t heads = source_.gathering.heads;
      const auto* const all = static_cast<const Acc*>(groups_.weights);
      Weights weights = Weights::filled(1);
      if (heads == 1) {
        weights = *reinterpret_cast<const Weights*>(all + first);
      } else if (heads > 1) {
        const auto positions = *reinterpret_cast<const Groups::Words*>(groups_.positions + first);
        for (int i = 0; i < Groups::kStep; ++i) weights.at[i] = all[positions.at[i] * heads + head];
      }
      return weights;
    }

    const GatheredRows& source_;
    const Groups& groups_;
    Piece piece_;
    Column values_;
    std::uint32_t heads_[kHeads];
  };
};

template <class R>
struct CentredRows : PlainRows<R> {
  static constexpr int kMostElements = 4;
  using Acc = typename R::Acc;
  Centring centring;
  ByteRows centres;

  template <class Piece>
  class Reader : public PlainRows<R>::template Reader<Piece> {
    using Plain = typename PlainRows<R>::template Reader<Piece>;

   public:
    __device__ Reader(const CentredRows& source, const Groups& groups, const Piece& piece,
                      std::int64_t batch)
        : Plain(source, groups, piece, batch),
          source_(source),
          piece_(piece),
          rows_(source.centres, batch, piece.column(0)) {}

    [[nodiscard]] __device__ Acc value(const typename Plain::Loaded& loaded, int update,
                                       int i) const {
      return source_.centring(Plain::value(loaded, update, i), centres_.at[i]);
    }
    __device__ void prefetch(Slot slot) const { piece_.prefetch(rows_.at<const Acc>(slot)); }
    __device__ void begin_segment(Slot slot) { centres_ = piece_.load(rows_.at<const Acc>(slot)); }

   private:
    const CentredRows& source_;
    Piece piece_;
    Column rows_;
    Pack<Acc, Piece::kElements> centres_ = {};
  };
};

}  // namespace strew::detail::gpu
