#include "strew/kernels/cpu/strategies/fused_terms.h"

#include <algorithm>
#include <cstdint>
#include <type_traits>

#include "strew/kernels/cpu/primitives/table.h"
#include "strew/kernels/cpu/simd/row_loops.h"
#include "strew/kernels/cpu/strategies/message_rows.h"

namespace strew::detail::cpu {
namespace {

// Packs the rows of one batch that row_of(0) to row_of(count - 1) name.
template <class RowOf>
void stage(void* to, const Table<const void>& table, std::int64_t batch, std::int64_t width,
           std::int64_t count, RowOf row_of) {
  visit_size(table.element_size, [&](auto element) {
    using Element = decltype(element);
    const auto* const from = static_cast<const Element*>(table.at(batch, 0));
    const auto copy = [=, stride = table.rows.row_stride](auto columns) {
#pragma GCC unroll 4
      for (std::int64_t i = 0; i < count; ++i) {
        const Element* const row = from + row_of(i) * stride;
        for (std::int64_t column = 0; column < columns; ++column)
          static_cast<Element*>(to)[i * columns + column] = row[column];
      }
    };
    width == 1 ? copy(std::integral_constant<std::int64_t, 1>()) : copy(width);
  });
}

}  // namespace

FusedTerms::FusedTerms(const Problem& problem)
    : problem_(problem), loops_(segment_loops(problem)) {}

const void* FusedTerms::of(std::int64_t batch, Range updates, Slot* slots) {
  loops_.clear(terms_, updates.size() * problem_.width);
  problem_.is<Centring>() ? add_centred(batch, updates, slots)
                          : add_messages(batch, updates, slots);
  return terms_;
}

// A dropped update may take any centre, since its term goes to a spare row.
void FusedTerms::add_centred(std::int64_t batch, Range updates, const Slot* slots) {
  const auto& centring = problem_.get<Centring>();
  const std::int64_t width = problem_.width;
  const Table<const void> centres{{centring.centres, problem_.slots * width, width},
                                  problem_.cell_size()};
  stage(staged_, centres, batch, width, updates.size(),
        [=, last = problem_.slots - 1](std::int64_t i) { return std::min(slots[i], last); });
  loops_.add_centred(terms_, values_of(problem_).at(batch, updates.begin), staged_,
                     updates.size() * width, centring);
}

// The block is taken as one long row, whose heads are those of all its messages.
void FusedTerms::add_messages(std::int64_t batch, Range updates, Slot* slots) {
  Gathering gathering = problem_.get<Gathering>();
  stage(staged_, values_of(problem_), batch, problem_.width, updates.size(),
        [=, dropped = problem_.slots](std::int64_t i) -> Slot {
          const Slot row = gathering.row_of(static_cast<std::uint32_t>(updates.begin + i));
          if (row < gathering.source_rows) return row;
          slots[i] = dropped;
          return 0;
        });
  const std::int64_t count = updates.size() * problem_.width;
  if (gathering.weights == nullptr) gathering.head_width = count;
  const MessageRows messages(problem_, loops_, batch);
  loops_.add_weighted(terms_, staged_,
                      messages.weights_of(static_cast<std::uint32_t>(updates.begin)), gathering,
                      count);
}

}  // namespace strew::detail::cpu
