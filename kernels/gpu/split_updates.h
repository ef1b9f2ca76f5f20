// A stream of updates whose terms are split into parts that add exactly, so that the tables of
// plain sums take them in any order. direct.h says what a stream is.
#pragma once

#include <cstdint>
#include <utility>

#include "strew/atomics/warp.h"
#include "strew/kernels/gpu/direct.h"
#include "strew/kernels/gpu/indexed_updates.h"
#include "strew/kernels/gpu/pipelines.h"

namespace strew::detail::gpu {

// A table of terms, in front of one of words. split(term) gives arrays of `words` and `amounts`. If
// part i always goes to word i, a warp that keeps to one element holds its sums in registers.
template <class Term, class Table, class Split, bool WordsAreFixed>
class SplittingTable {
  using R = Sum<typename Table::Acc>;
  using Parts = decltype(std::declval<Split>()(Term{}));
  static constexpr int kParts = sizeof(Parts::words) / sizeof(int);

 public:
  using Cell = typename Table::Cell;
  using Acc = Term;

  __device__ SplittingTable(Table& table, Split split, Cell elements, int word_bits)
      : table_(table),
        split_(split),
        elements_(elements),
        word_bits_(word_bits),
        held_target_(elements) {
    for (auto& amount : held_) amount = R::kIdentity;
  }

  template <int Count>
  __device__ void add(const Cell (&targets)[Count], const Pack<Term, 1> (&terms)[Count]) {
    Parts parts[Count];
    bool repeats = true;
#pragma unroll
    for (int i = 0; i < Count; ++i) {
      parts[i] = split_(terms[i].at[0]);
      repeats &= targets[i] == held_target_;
    }
    if constexpr (WordsAreFixed && Count > 1) {
      if (NativeWarp::whole().ballot(!repeats) == 0) {
        for (int i = 0; i < Count * kParts; ++i)
          held_[i % kParts] += parts[i / kParts].amounts[i % kParts];
        is_holding_ = true;
        return;
      }
      flush();
      held_target_ = targets[0];
    }
    add_parts(targets, parts);
  }

  __device__ void flush() {
    if (!is_holding_) return;
    is_holding_ = false;
    Parts parts[1];
    for (int part = 0; part < kParts; ++part) {
      parts[0].words[part] = part;
      parts[0].amounts[part] = held_[part];
      held_[part] = R::kIdentity;
    }
    add_parts({held_target_}, parts);
  }

 private:
  template <int Count>
  __device__ void add_parts(const Cell (&targets)[Count], const Parts (&parts)[Count]) const {
#pragma unroll
    for (int part = 0; part < kParts; ++part) {
      Cell cells[Count];
      Pack<typename R::Acc, 1> amounts[Count];
      bool any = false;
#pragma unroll
      for (int i = 0; i < Count; ++i) {
        amounts[i].at[0] = parts[i].amounts[part];
        const bool adds = targets[i] != elements_ && !is_identity<R>(amounts[i].at[0]);
        cells[i] =
            adds ? (targets[i] << word_bits_) + parts[i].words[part] : elements_ << word_bits_;
        any |= adds;
      }
      if (NativeWarp::whole().ballot(any) != 0) table_.add(cells, amounts);
    }
  }

  Table& table_;
  Split split_;
  Cell elements_;
  int word_bits_;
  Cell held_target_;
  typename R::Acc held_[kParts];
  bool is_holding_ = false;
};

// A Splitter has a number of words() for each element, and prepare() gives its split on the device.
// Fixed words lie in planes, so that those that are seldom used stay out of the caches.
template <class Term, class Splitter, int Depth>
class SplitUpdates {
 public:
  SplitUpdates(const Queue& queue, const Problem& problem, Splitter splitter)
      : terms_(queue, problem, {problem.values.as<const Term>()}, problem.out),
        splitter_(splitter),
        words_{word_bits(splitter.words()), splitter.words()} {}

  std::int64_t spread(std::int64_t most) { return terms_.spread(most); }
  [[nodiscard]] STREW_INLINE std::int64_t cells() const { return terms_.cells() << words_.bits; }
  [[nodiscard]] __device__ std::int64_t lanes_per_update() const {
    return terms_.lanes_per_update();
  }
  [[nodiscard]] __device__ std::int64_t offset_of(std::int64_t cell) const {
    return Splitter::kWordsAreFixed ? words_.word(cell) * terms_.cells() + (cell >> words_.bits)
                                    : words_.packed(cell);
  }
  friend STREW_INLINE CellWords cell_words(const SplitUpdates& updates) { return updates.words_; }

  template <class Table>
  __device__ void for_each(Table& table) const {
    SplittingTable<Term, Table, decltype(splitter_.prepare()), Splitter::kWordsAreFixed> splitting(
        table, splitter_.prepare(), terms_.cells(), words_.bits);
    terms_.for_each(splitting);
    splitting.flush();
  }

 private:
  IndexedUpdates<RowValues<Term, 1>, Depth> terms_;
  Splitter splitter_;
  CellWords words_;
};

}  // namespace strew::detail::gpu
