#include <cstdint>
#include <type_traits>
#include <variant>

#include "strew/atomics/pack.h"
#include "strew/kernels/gpu/sort/grouping.h"

namespace strew::detail::gpu {
namespace {

using Step = Groups::Words;

// Calls body(i, position) for this thread's step of the groups. Returns whether it has one.
template <class Body>
__device__ bool take_step(const Groups& groups, Body body) {
  const std::int64_t first = thread_number() * Groups::kStep;
  if (first >= groups.count || (groups.unusable != nullptr && *groups.unusable != 0)) return false;
  const Step positions = groups.step_at(first, groups.lists_rows()).rows;
#pragma unroll
  for (int i = 0; i < Groups::kStep; ++i) body(i, positions.at[i]);
  return true;
}

// Puts an array in the order of the groups, narrowed if the types differ. A thread owns one step of
// Groups::kStep adjacent results, and a block owns consecutive steps.
template <class To, class From>
__global__ void __launch_bounds__(kBlockThreads)
    permute(LaunchPredicate predicate, Groups groups, To* to, const From* from) {
  if (!predicate.wait_and_test()) return;
  Pack<To, Groups::kStep> taken;
  if (take_step(groups, [&](int i, std::uint32_t position) {
        taken.at[i] = static_cast<To>(from[position]);
      })) {
    reinterpret_cast<Pack<To, Groups::kStep>*>(to)[thread_number()] = taken;
  }
}

// Permuting two 32-bit arrays costs one cache miss for each update, and not two, if they are first
// interleaved into pairs.
using Pair = Pack<std::uint32_t, 2>;

// Interleaves two arrays. A thread owns the pairs that are a whole grid apart, and the threads
// of a block share nothing.
__global__ void __launch_bounds__(kBlockThreads)
    pair_up(LaunchPredicate predicate, Pair* pairs, const std::uint32_t* firsts,
            const std::uint32_t* seconds, std::int64_t count) {
  if (!predicate.wait_and_test()) return;
#pragma unroll 4
  for (std::int64_t i = thread_number(); i < count; i += thread_count()) {
    pairs[i] = {{vendor::load_streaming(firsts + i), vendor::load_streaming(seconds + i)}};
  }
}

// Puts pairs in the order of the groups, and splits them into two arrays again. A thread owns
// one step of Groups::kStep adjacent results, and a block owns consecutive steps.
__global__ void __launch_bounds__(kBlockThreads)
    permute_pairs(LaunchPredicate predicate, Groups groups, Step* firsts, Step* seconds,
                  const Pair* pairs) {
  if (!predicate.wait_and_test()) return;
  Step taken[2];
  const auto take = [&](int i, std::uint32_t position) {
    const Pair pair = pairs[position];
    taken[0].at[i] = pair.at[0];
    taken[1].at[i] = pair.at[1];
  };
  if (!take_step(groups, take)) return;
  firsts[thread_number()] = taken[0];
  seconds[thread_number()] = taken[1];
}

}  // namespace

Grouping::Grouping(Queue& queue, const Problem& problem, Ordering::Options options, Arena& arena)
    : queue_(queue),
      problem_(problem),
      count_(round_up<std::int64_t>(problem.updates, Groups::kStep)) {
  if (const auto* const gathering = problem.get_if<Gathering>()) {
    if (gathering->has_rows) rows_ = arena.take<std::uint32_t>(count_);
    if (gathering->heads == 1) weights_ = arena.take(count_, accumulator_size(problem.dtype));
    if (are_words(*gathering)) pairs_ = arena.take<Pair>(count_);
  }
  if (!problem.is<Grouped>()) ordering_.emplace(queue, problem, options, /*has_room=*/false, arena);
}

Groups Grouping::given_groups() const {
  const auto& [groups, unusable] = problem_.get<Grouped>();
  const auto* const slots = static_cast<const std::uint32_t*>(groups);
  return {slots, slots + count_, count_, problem_.slots, unusable};
}

Groups Grouping::run() {
  Groups groups = ordering_ ? ordering_->run() : given_groups();
  if (const auto* const gathering = problem_.get_if<Gathering>()) {
    line_up(*gathering, groups);
  }
  return groups;
}

// Puts the source rows' numbers and the weights in the order of the groups. Looking them up during
// the walk would put a second cache miss ahead of each row's, and compete with the rows for L2.
void Grouping::line_up(const Gathering& gathering, Groups& groups) {
  const std::int64_t threads = count_ / Groups::kStep;
  const auto take = [&](auto* to, const auto* from) {
    using To = std::remove_pointer_t<decltype(to)>;
    queue_.launch(permute<To, std::decay_t<decltype(*from)>>, threads, {}, groups, to, from);
  };
  const auto words = [](const void* data) { return static_cast<const std::uint32_t*>(data); };
  const auto longs = [](const void* data) { return static_cast<const std::uint64_t*>(data); };
  if (are_words(gathering)) {
    queue_.launch(pair_up, queue_.striding_threads(problem_.updates), {}, pairs_,
                  words(gathering.rows.data), words(gathering.weights), problem_.updates);
    queue_.launch(permute_pairs, threads, {}, groups, reinterpret_cast<Step*>(rows_),
                  static_cast<Step*>(weights_), pairs_);
  } else {
    if (gathering.has_rows) {
      gathering.rows.is_64_bit ? take(rows_, longs(gathering.rows.data))
                               : take(rows_, words(gathering.rows.data));
    }
    if (gathering.heads == 1) {
      accumulator_size(problem_.dtype) == 4
          ? take(static_cast<std::uint32_t*>(weights_), words(gathering.weights))
          : take(static_cast<std::uint64_t*>(weights_), longs(gathering.weights));
    }
  }
  groups.positions = groups.rows;
  groups.weights = gathering.heads == 1 ? weights_ : gathering.weights;
  if (!gathering.has_rows) return;
  groups.rows = rows_;
  groups.moved = {};
}

bool Grouping::are_words(const Gathering& gathering) const {
  return gathering.has_rows && !gathering.rows.is_64_bit && gathering.heads == 1 &&
         accumulator_size(problem_.dtype) == 4;
}

}  // namespace strew::detail::gpu
