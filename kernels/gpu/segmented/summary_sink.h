// The sink for reductions that have two results for each element, such as an arg-reduce.
// tile_walk.h says what a sink is.
//
// A Summary defines a State, and empty(), of(value, row) and merge(total, state) on it. Its
// prefetch(piece, batch, slot) and finish(piece, batch, slot, states) act on a piece of the output.
#pragma once

#include <cmath>
#include <cstdint>
#include <type_traits>

#include "strew/kernels/common/problem.h"
#include "strew/kernels/gpu/primitives/ranking.h"
#include "strew/kernels/gpu/segmented/row_piece.h"
#include "strew/kernels/gpu/segmented/tile_walk.h"

namespace strew::detail::gpu {

// The minimum or maximum, and its lowest position.
template <class T>
class ArgReduceSummary {
  using Acc = Wide<T>;
  using Rank = Bits<Acc>;

 public:
  static constexpr int kMostElements = 8;

  struct State {
    Rank rank;
    Rank position;
  };

  // It sets has_winner[slot] for each slot whose positions it writes.
  ArgReduceSummary(const Problem& problem, const ArgReduce& arg_reduce, bool* has_winner)
      : out_(problem.out, sizeof(T)),
        positions_(arg_reduce.positions),
        has_winner_(has_winner),
        ranking_(problem.fold),
        include_self_(arg_reduce.include_self) {}

  __device__ static State empty() { return {0, ~Rank{0}}; }
  [[nodiscard]] __device__ State of(Acc value, std::uint32_t row) const {
    return {ranking_.rank_of(value), row};
  }
  __device__ static void merge(State& total, State other) {
    if (other.rank > total.rank || (other.rank == total.rank && other.position < total.position))
      total = other;
  }

  template <class Piece>
  __device__ void prefetch(const Piece& piece, std::int64_t batch, Slot slot) const {
    piece.prefetch(Column(out_, batch, piece.column(0)).at<T>(slot));
  }

  template <class Piece, int N>
  __device__ void finish(const Piece& piece, std::int64_t batch, Slot slot,
                         const Pack<State, N>& states) const {
    Pack<std::int64_t, N> positions = {};
    piece.update(Column(out_, batch, piece.column(0)).at<T>(slot), [&](T old, int i) {
      const bool stays = include_self_ && ranking_.rank_of(Acc(old)) > states.at[i].rank;
      positions.at[i] = stays ? -1 : static_cast<std::int64_t>(states.at[i].position);
      return stays ? old : T(ranking_.value_of(states.at[i].rank));
    });
    piece.store(Column(positions_, batch, piece.column(0)).at<std::int64_t>(slot), positions);
    if (batch == 0 && piece.column(0) == 0) has_winner_[slot] = true;
  }

 private:
  ByteRows out_;
  ByteRows positions_;
  bool* has_winner_;
  Ranking<Acc> ranking_;
  bool include_self_;
};

// Online softmax: the maximum, and the sum of exp(value - maximum), rescaled as the maximum rises.
template <class Acc>
class Exponentials {
 public:
  static constexpr int kMostElements = 4;

  struct State {
    Acc maximum;
    Acc sum;
  };

  Exponentials(const Problem& problem, const Elements& sums)
      : maxima_(problem.out, sizeof(Acc)), sums_(sums) {}

  __device__ static State empty() { return {-HUGE_VALF, 0}; }
  __device__ static State of(Acc value, std::uint32_t /*row*/) { return {value, 1}; }
  __device__ static void merge(State& total, State other) {
    // Subtracting equal infinities would give NaN. A NaN among the values does reach the sum.
    const Acc rise = other.maximum == total.maximum ? 0 : other.maximum - total.maximum;
    const Acc scale = std::exp(-std::fabs(rise));
    total = rise > 0 ? State{other.maximum, std::fma(total.sum, scale, other.sum)}
                     : State{total.maximum, std::fma(other.sum, scale, total.sum)};
  }

  template <class Piece>
  __device__ static void prefetch(const Piece& /*piece*/, std::int64_t /*batch*/, Slot /*slot*/) {}

  template <class Piece, int N>
  __device__ void finish(const Piece& piece, std::int64_t batch, Slot slot,
                         const Pack<State, N>& states) const {
    Pack<Acc, N> maxima;
    Pack<Acc, N> sums;
    for (int i = 0; i < N; ++i) {
      maxima.at[i] = states.at[i].maximum;
      sums.at[i] = states.at[i].sum;
      // Centring replaces an infinite maximum by zero, which makes the sum infinite or zero.
      if (std::isinf(maxima.at[i])) sums.at[i] *= maxima.at[i] > 0 ? maxima.at[i] : 0;
    }
    piece.store(Column(maxima_, batch, piece.column(0)).at<Acc>(slot), maxima);
    piece.store(Column(sums_, batch, piece.column(0)).at<Acc>(slot), sums);
  }

 private:
  ByteRows maxima_;
  ByteRows sums_;
};

// It is also the Join of its carries.
template <class Summary>
struct SummarySink {
  using Carry = typename Summary::State;
  static constexpr bool kHasCarries = true;
  static constexpr bool kIsLight = Summary::kMostElements <= 4;

  Summary summary;
  Rows<Carry> carries;

  template <class Piece>
  class Writer {
    using States = Pack<Carry, Piece::kElements>;

   public:
    __device__ Writer(const SummarySink& sink, const Piece& piece, std::int64_t batch)
        : sink_(sink), piece_(piece), batch_(batch) {}

    __device__ void prefetch(Slot slot) const { sink_.summary.prefetch(piece_, batch_, slot); }
    __device__ void begin_segment(Slot /*slot*/) {
      states_ = States::filled(fresh(Summary::empty()));
    }

    template <class Value>
    __device__ void add(Value value, std::uint32_t row) {
      for (int i = 0; i < Piece::kElements; ++i)
        merge(states_.at[i], sink_.summary.of(value(i), row));
    }

    __device__ void set_aside() const { aside<States>(threadIdx.x) = states_; }
    __device__ void merge_aside(unsigned thread) {
      const States other = aside<States>(thread);
      for (int i = 0; i < Piece::kElements; ++i) merge(states_.at[i], other.at[i]);
    }

    __device__ void finish_segment(Slot slot) const {
      sink_.summary.finish(piece_, batch_, slot, states_);
    }
    __device__ void share_segment(Slot /*slot*/, std::int64_t row, const Piece& piece,
                                  std::int64_t batch) const {
      piece.store(sink_.carries.row(batch, row) + piece.column(0), states_);
    }

   private:
    const SummarySink& sink_;
    Piece piece_;
    std::int64_t batch_;
    States states_;
  };

  __device__ static bool wants(Place /*at*/) { return true; }
  __device__ static void merge(Carry& total, Carry other) { Summary::merge(total, other); }
  __device__ void finish(Place at, Carry total) const {
    summary.finish(VectorPiece<Carry, 1>(at.column, 0, 0), at.batch, static_cast<Slot>(at.row),
                   Pack<Carry, 1>{{total}});
  }
};

}  // namespace strew::detail::gpu
