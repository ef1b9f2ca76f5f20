// Where segmented's values come from. kMostElements bounds a thread's piece, so that a source that
// needs more registers still leaves room for enough threads. Its Reader serves one thread:
//
//   rows_of(step)         the rows of values that the step's updates take
//   load(row, position)   starts all of an update's loads
//   value(loaded, i)      one element, ready to combine
//   prefetch(slot), begin_run(slot)
#pragma once

#include <cstdint>

#include "strew/kernels/common/fusion.h"
#include "strew/kernels/gpu/grouping.h"

namespace strew::detail::gpu {

template <class R>
struct PlainRows {
  static constexpr int kMostElements = 16;
  Rows<const typename R::Value> values;

  template <class Piece>
  class Reader {
   public:
    using Loaded = typename Piece::Values;

    __device__ Reader(const PlainRows& source, const Piece& piece, std::int64_t batch)
        : source_(source), piece_(piece), batch_(batch) {}

    __device__ static auto rows_of(const Groups::Step& step) { return step.positions; }
    [[nodiscard]] __device__ Loaded load(Slot row, std::uint32_t /*position*/) const {
      return piece_.stream(source_.values.row(batch_, row));
    }
    __device__ static auto value(const Loaded& loaded, int i) {
      return typename R::Acc(loaded.at[i]);
    }
    __device__ static void prefetch(Slot /*slot*/) {}
    __device__ static void begin_run(Slot /*slot*/) {}

   private:
    const PlainRows& source_;
    Piece piece_;
    std::int64_t batch_;
  };
};

template <class R>
struct GatheredRows {
  static constexpr int kMostElements = 4;
  using Acc = typename R::Acc;
  Rows<const typename R::Value> values;
  Gathering gathering;

  template <class Piece>
  class Reader {
   public:
    struct Loaded {
      typename Piece::Values values;
      Acc weights[Piece::kHeads];
    };

    __device__ Reader(const GatheredRows& source, const Piece& piece, std::int64_t batch)
        : source_(source), piece_(piece), batch_(batch) {
      for (int i = 0; i < Piece::kHeads; ++i)
        heads_[i] = piece.column(i) / source.gathering.head_width;
    }

    [[nodiscard]] __device__ auto rows_of(const Groups::Step& step) const {
      auto rows = step.positions;
      for (Slot& row : rows.at) row = source_.gathering.row_of(row);
      return rows;
    }

    // Rows are taken many times, so they are left in the caches.
    [[nodiscard]] __device__ Loaded load(Slot row, std::uint32_t position) const {
      const Gathering& gathering = source_.gathering;
      const auto* const weights = static_cast<const Acc*>(gathering.weights);
      Loaded loaded;
      if (row < gathering.source_rows) {
        loaded.values = piece_.load(source_.values.row(batch_, row));
        for (int i = 0; i < Piece::kHeads; ++i) {
          loaded.weights[i] =
              weights != nullptr ? weights[position * gathering.heads + heads_[i]] : 1;
        }
      } else {
        // One times the identity changes nothing, and saves a test on each element.
        loaded.values = Piece::Values::filled(typename R::Value(Acc{1}));
        for (Acc& weight : loaded.weights) weight = R::kIdentity;
      }
      return loaded;
    }

    __device__ static Acc value(const Loaded& loaded, int i) {
      return op::Mul{}(Acc(loaded.values.at[i]), loaded.weights[i % Piece::kHeads]);
    }
    __device__ static void prefetch(Slot /*slot*/) {}
    __device__ static void begin_run(Slot /*slot*/) {}

   private:
    const GatheredRows& source_;
    Piece piece_;
    std::int64_t batch_;
    std::uint32_t heads_[Piece::kHeads];
  };
};

template <class R>
struct CentredRows : PlainRows<R> {
  static constexpr int kMostElements = 4;
  using Acc = typename R::Acc;
  Centring centring;
  std::int64_t slots;
  std::int64_t width;

  template <class Piece>
  class Reader : public PlainRows<R>::template Reader<Piece> {
    using Plain = typename PlainRows<R>::template Reader<Piece>;

   public:
    __device__ Reader(const CentredRows& source, const Piece& piece, std::int64_t batch)
        : Plain(source, piece, batch),
          source_(source),
          piece_(piece),
          rows_(static_cast<const Acc*>(source.centring.centres) +
                batch * source.slots * source.width) {}

    [[nodiscard]] __device__ Acc value(const typename Plain::Loaded& loaded, int i) const {
      return source_.centring(Acc(loaded.at[i]), centres_.at[i]);
    }
    __device__ void prefetch(Slot slot) const { piece_.prefetch(rows_ + slot * source_.width); }
    __device__ void begin_run(Slot slot) { centres_ = piece_.load(rows_ + slot * source_.width); }

   private:
    const CentredRows& source_;
    Piece piece_;
    const Acc* rows_;
    Pack<Acc, Piece::kElements> centres_ = {};
  };
};

}  // namespace strew::detail::gpu
