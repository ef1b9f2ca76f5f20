// The direct, privatized and partitioned strategies for accumulators that are wider than the
// values: doubles, or the estimates or digits of exact sums.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <variant>

#include "strew/atomics/warp.h"
#include "strew/kernels/gpu/atomic/by_atomics.h"
#include "strew/kernels/gpu/atomic/plans/capacity.h"
#include "strew/kernels/gpu/exact/exact.h"
#include "strew/kernels/gpu/exact/split_updates.h"
#include "strew/kernels/gpu/primitives/fill.h"

namespace strew::detail::gpu {
namespace {

// A summary of the magnitudes of the values that are finite and not zero. It must start as zeros.
struct Magnitudes {
  double total;                    // This bounds every sum of them.
  std::uint32_t smallest_negated;  // The smallest one's bits, negated so that a max finds it.
};

// A thread owns one column of rows that are layout.rows apart. A block adds its threads' totals
// in shared memory, and then adds that sum to `all`.
__global__ void __launch_bounds__(kMaxBlockThreads)
    measure(LaunchPredicate predicate, Rows<const float> values, std::int64_t rows,
            ThreadLayout layout, Magnitudes* all) {
  constexpr int kDepth = 8;
  __shared__ double totals[kDepth];
  if (!predicate.wait_and_test()) return;
  const BlockSum<double> block(totals, 1, kDepth);
  const ThreadLayout::Place place = layout.place();
  Magnitudes mine{};
  for (std::int64_t first = place.row; place.active && first < rows;
       first += kDepth * layout.rows) {
    float loaded[kDepth];
#pragma unroll
    for (int i = 0; i < kDepth; ++i) {
      const std::int64_t row = first + i * layout.rows;
      loaded[i] = row < rows ? values.row(place.batch, row)[place.lane] : 0;
    }
    for (const float value : loaded) {
      const float magnitude = std::isfinite(value) ? std::fabs(value) : 0;
      mine.total += magnitude;
      mine.smallest_negated = std::max(mine.smallest_negated, 0 - to_bits(magnitude));
    }
  }
  const NativeWarp warp = NativeWarp::whole();
  reduce_peers(warp, warp.ballot(true), op::Max{}, mine.smallest_negated);
  if (reduce_peers(warp, warp.ballot(true), op::Add{}, mine.total)) {
    block.add(0, mine.total);
    apply_atomically(op::Max{}, &all->smallest_negated, mine.smallest_negated);
  }
  block.flush(&all->total);
}

// Splits a term at two fixed bit positions, chosen so that no sum of the high parts, or of the low
// parts, needs more than f64's 53 bits. If that holds for the remainders too, they are a third
// part. If not, the sum of their magnitudes is the error bound (the slack).
struct IntoWindows {
  static constexpr bool kWordsAreFixed = true;

  const Magnitudes* magnitudes;
  int update_bits;
  double* has_three_parts;

  struct Parts {
    int words[3];
    double amounts[3];
  };

  static int words() { return sizeof(Estimate) / sizeof(double); }

  [[nodiscard]] __device__ auto prepare() const {
    // Adding this constant rounds a term to a multiple of its ulp. The exponent is biased.
    const auto rounder = [](int exponent) {
      return bit_cast<double>(static_cast<std::uint64_t>(2 * exponent + 1) << 51);
    };
    const auto exponent_of = [](double value) { return static_cast<int>(to_bits(value) >> 52); };
    // The margin is for the rounding of the total, and for parts that are rounded up.
    const int exponent = exponent_of(magnitudes->total * (1 + 0x1p-6) + 0x1p-149);
    const int window_bits = 54 - update_bits;
    const int last_place = exponent_of(bit_cast<float>(0 - magnitudes->smallest_negated)) - 23;
    const bool rests_fit = last_place >= exponent - 2 * window_bits - 52;
    if (rests_fit && thread_number() == 0) *has_three_parts = 1;

    return [first = rounder(exponent), second = rounder(exponent - window_bits),
            rests_fit](float term) {
      if (!std::isfinite(term)) return Parts{{0, 1, 2}, {term, -0.0, -0.0}};
      const double high = (term + first) - first;
      const double low = ((term - high) + second) - second;
      const double rest = term - high - low;
      // Parts of -0 are never added, and words that stay -0 mean that no term came. So every term
      // must change a word, if only to +0: a term of -0 changes the third, and any other term
      // changes one of the first two.
      const bool is_minus_zero = same_bits(term, -0.0F);
      return Parts{
          {0, 1, 2},
          {is_minus_zero || (high == 0 && low != 0) ? -0.0 : high, low == 0 ? -0.0 : low,
           rest == 0 ? (is_minus_zero ? 0.0 : -0.0) : (rests_fit ? rest : std::fabs(rest))}};
    };
  }
};

struct IntoWords {
  exact::Layout layout;
  int word_count;

  // An unproven element is known to have terms, so a fallback skips the atomic that counts them.
  bool counts_ordinary;

  static constexpr bool kWordsAreFixed = false;

  [[nodiscard]] int words() const { return word_count; }
  [[nodiscard]] __device__ auto prepare() const {
    return [*this](auto term) {
      auto parts = exact::split(term, layout);
      parts.amounts[0] = counts_ordinary || parts.words[0] != exact::ordinary;
      return parts;
    };
  }
};

template <class Word, class Term, class Splitter>
void add_parts(Queue& queue, const Problem& problem, Strategy strategy, Splitter splitter,
               Arena& arena) {
  const SplitTerms<Term, Splitter> split{
      splitter, {word_bits(splitter.words()), splitter.words()}, problem.accumulator_span()};
  run_by_atomics<Sum<Word>, Sum<Word>, Term>(queue, problem, strategy, problem.out.as<Word>(),
                                             arena, split);
}

void measure_values(Queue& queue, const Problem& problem, Magnitudes* magnitudes) {
  fill(queue, magnitudes, 1);
  const std::int64_t threads =
      queue.striding_threads(ceil_div<std::int64_t>(problem.value_elements(), 8));
  const ThreadLayout layout{
      problem.width,
      std::clamp<std::int64_t>(threads / (problem.width * problem.batches), 1, problem.updates),
      problem.batches};
  queue.launch(measure, layout.threads(), {kMaxBlockThreads}, problem.values.as<const float>(),
               problem.updates, layout, magnitudes);
}

}  // namespace

void sum_into_table(Queue& queue, const Problem& problem, Strategy strategy, Arena& arena) {
  if (problem.is<IntoDoubles>()) {
    return run_by_atomics<Sum<double>, Sum<double>, float>(queue, problem, strategy,
                                                           problem.out.as<double>(), arena);
  }
  if (const auto* const digits = problem.get_if<IntoDigits>()) {
    const IntoWords splitter{digits->layout(), digits->words(), problem.only_if.flag == nullptr};
    return problem.dtype == DType::f32
               ? add_parts<std::int64_t, float>(queue, problem, strategy, splitter, arena)
               : add_parts<std::int64_t, double>(queue, problem, strategy, splitter, arena);
  }
  const int update_bits = 64 - __builtin_clzll(std::max<std::int64_t>(problem.updates - 1, 2));
  auto* const magnitudes = arena.take<Magnitudes>(1);
  IntoWindows windows{magnitudes, update_bits, nullptr};
  if (!arena.measuring()) {
    measure_values(queue, problem, magnitudes);
    windows.has_three_parts =
        static_cast<double*>(problem.out.data) + IntoWindows::words() * problem.out_elements();
  }
  add_parts<double, float>(queue, problem, strategy, windows, arena);
}

}  // namespace strew::detail::gpu
