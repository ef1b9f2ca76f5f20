#include <cstdint>

#include "strew/kernels/sycl/direct.h"

namespace strew::detail::on_sycl {
namespace {

template <class R, class Value = typename R::Value>
void accumulate(Queue& queue, const Problem& problem, Rows<typename R::Acc> accs,
                const EvictedSums& evicted = {}) {
  const IndexSlots slots{queue.index_of(problem)};
  const auto value_of = [values = problem.values.as<const Value>()](
                            std::int64_t batch, std::int64_t position, std::int64_t column) {
    return typename R::Acc(values.row(batch, position)[column]);
  };
  if constexpr (is_f32_sum<R>) {
    if (evicted.size != 0) {
      queue.for_each(evicted.size, [=](std::int64_t i) { evicted.entries[i] = {}; });
      run_direct<R>(queue, problem, accs, slots, value_of, evicted);
      return queue.for_each(evicted.size, [=](std::int64_t i) { evicted.give_back(i); });
    }
  }
  run_direct<R>(queue, problem, accs, slots, value_of);
}

// A narrow type is reduced in a wide copy of the output, and so rounded once.
template <class R>
void scatter_with(Queue& queue, const Problem& problem, Arena& arena) {
  using Acc = typename R::Acc;
  const auto out = problem.out.as<typename R::Value>();
  const EvictedSums evicted =
      problem.is_long_f32_sum()
          ? EvictedSums::take(problem.value_elements(), problem.out_elements(), arena)
          : EvictedSums{};
  if (problem.in_place()) {
    if (!arena.measuring()) accumulate<R>(queue, problem, problem.out.as<Acc>(), evicted);
  } else if constexpr (!accumulates_in_place<R>) {
    const Grid grid{problem.batches, problem.slots, problem.width};
    Acc* const wide = arena.take<Acc>(grid.size());
    if (arena.measuring()) return;
    queue.for_each(grid.size(), [=](std::int64_t i) { wide[i] = R::kIdentity; });
    accumulate<R>(queue, problem, {wide, grid.rows * grid.width, grid.width}, evicted);
    queue.for_each(grid.size(), [=](std::int64_t i) {
      if (is_identity<R>(wide[i])) return;
      const Place at = grid.place(i);
      typename R::Value& element = out.row(at.batch, at.row)[at.column];
      element = finish<R>(element, wide[i]);
    });
  }
}

template <class Term>
void add_digits(Queue& queue, const Problem& problem, IntoDigits digits) {
  const Grid grid{problem.batches, problem.updates, problem.width};
  queue.for_each(grid.size(), [=, slot_of = IndexSlots{queue.index_of(problem)},
                               values = problem.values.as<const Term>(),
                               out = problem.out.as<std::int64_t>(), dropped = problem.slots,
                               layout = digits.layout(), count = digits.words()](std::int64_t i) {
    const Place at = grid.place(i);
    const Slot slot = slot_of(at.row);
    if (slot == dropped) return;
    std::int64_t* const words =
        out.data + (at.batch * out.batch_stride + slot * out.row_stride + at.column) * count;
    exact::for_each_part(
        values.row(at.batch, at.row)[at.column], layout,
        [=](int word, std::int64_t amount) { apply_atomically(op::Add{}, words + word, amount); });
  });
}

}  // namespace

void scatter(Queue& queue, const Problem& problem, Arena& arena) {
  if (problem.is<IntoDoubles>()) {
    if (!arena.measuring())
      accumulate<Sum<double>, float>(queue, problem, problem.out.as<double>());
    return;
  }
  if (const auto* const digits = problem.get_if<IntoDigits>()) {
    if (!arena.measuring())
      (problem.dtype == DType::f32 ? add_digits<float> : add_digits<double>)(queue, problem,
                                                                             *digits);
    return;
  }
  visit_dtype(problem.dtype, [&](auto entry) {
    using T = TypeOf<decltype(entry)>;
    if constexpr (is_value_type<T>) {
      visit_reduction<T>(problem.fold, [&](auto reduction) {
        scatter_with<decltype(reduction)>(queue, problem, arena);
      });
    }
  });
}

}  // namespace strew::detail::on_sycl
