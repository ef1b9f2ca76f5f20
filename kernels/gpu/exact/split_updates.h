// A stream of updates whose terms are split into parts that add exactly, so that the tables for
// plain sums can add them in any order. atomic/tables/updates.h says what a stream is.
#pragma once

#include <cstdint>
#include <utility>

#include "strew/atomics/warp.h"
#include "strew/kernels/common/reductions.h"
#include "strew/kernels/gpu/atomic/tables/updates.h"

namespace strew::detail::gpu {

// Accepts terms, splits each, and adds the parts to a table of words. split(term) gives arrays of
// `words` and `amounts`. If part i always goes to word i, a warp whose lanes keep hitting the same
// elements holds its sums in registers.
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

// Turns a stream of terms into a stream of their parts. The Splitter's words() is the number of
// words for each element, and its prepare() returns the function that splits a term on the device.
// Fixed words lie in separate planes, so that those that are seldom used stay out of the caches.
template <class Term, class Splitter>
struct SplitTerms {
  static constexpr bool kKeepsCells = false;
  Splitter splitter;
  CellWords cell_words;
  std::int64_t plane_size;

  template <class Terms>
  struct Updates {
    const Terms& terms;
    const SplitTerms& split;

    [[nodiscard]] __device__ std::int64_t cells() const {
      return terms.cells() << split.cell_words.bits;
    }
    [[nodiscard]] __device__ std::int64_t lanes_per_update() const {
      return terms.lanes_per_update();
    }
    [[nodiscard]] __device__ std::int64_t offset_of(std::int64_t cell) const {
      const CellWords words = split.cell_words;
      const std::int64_t element = terms.offset_of(cell >> words.bits);
      return Splitter::kWordsAreFixed ? words.word(cell) * split.plane_size + element
                                      : element * words.words + words.word(cell);
    }

    template <class Table>
    __device__ void for_each(Table& table) const {
      SplittingTable<Term, Table, decltype(split.splitter.prepare()), Splitter::kWordsAreFixed>
          splitting(table, split.splitter.prepare(), terms.cells(), split.cell_words.bits);
      terms.for_each(splitting);
      splitting.flush();
    }
  };

  [[nodiscard]] STREW_INLINE CellWords words() const { return cell_words; }

  template <class Terms>
  __device__ Updates<Terms> operator()(const Terms& terms) const {
    return {terms, *this};
  }
};

}  // namespace strew::detail::gpu
