#include "strew/kernels/cpu/backend.h"

#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>

#include "strew/kernels/cpu/dispatch/select.h"
#include "strew/kernels/cpu/elementwise/copies.h"
#include "strew/kernels/cpu/elementwise/elementwise.h"
#include "strew/kernels/cpu/primitives/tasks.h"
#include "strew/kernels/cpu/simd/slot_loops.h"
#include "strew/kernels/cpu/sort/unique.h"
#include "strew/kernels/cpu/strategies/grouping.h"
#include "strew/kernels/cpu/strategies/index_check.h"
#include "strew/kernels/cpu/strategies/strategies.h"

namespace strew::detail::cpu {
namespace {

std::int64_t private_cache_bytes() {
#ifdef _SC_LEVEL2_CACHE_SIZE
  static const std::int64_t reported = sysconf(_SC_LEVEL2_CACHE_SIZE);
  if (reported > 0) return reported;
#endif
  return std::int64_t{512} << 10;
}

class CpuBackend final : public Backend {
 public:
  explicit CpuBackend(Executor& executor) : machine_{executor, private_cache_bytes()} {}

  [[nodiscard]] Kind kind() const override { return Kind::cpu; }

  [[nodiscard]] Selection select(const Problem& problem, Strategy requested) const override {
    return select_strategy(machine_, problem, requested);
  }

  Fault run(const Problem& problem, Strategy strategy, Arena& arena) const override {
    if (!arena.measuring() && problem.only_if.is_clear()) return {};
    if (arena.measuring() || !problem.is<GridMap>()) return run_strategy(problem, strategy, arena);
    const GuidedGrid guided(*problem.get<GridMap>().bins);
    Problem with_guides = problem;
    with_guides.map = GridMap{&guided.bins()};
    return run_strategy(with_guides, strategy, arena);
  }

  Fault group(const Problem& problem, void* groups, Arena& arena) const override {
    Grouping grouping(machine_, problem, /*may_sort=*/true, arena);
    if (arena.measuring()) return {};
    if (const Fault fault = grouping.run()) return fault;
    const int threads = threads_for(machine_.executor, group_bytes(problem.updates));
    run_shares(machine_.executor, threads, problem.updates, [&](int /*thread*/, Range mine) {
      std::copy_n(grouping.all() + mine.begin, mine.size(),
                  static_cast<Update*>(groups) + mine.begin);
    });
    return {};
  }

  Fault unique(const UniqueProblem& problem, Arena& arena) const override {
    return run_unique(machine_, problem, arena);
  }

  [[nodiscard]] Fault run(const ElementwiseKernel& kernel) const override {
    return run_elementwise(machine_, kernel);
  }

  [[nodiscard]] std::shared_ptr<void> allocate_shared(std::size_t bytes) const override {
    return {std::aligned_alloc(Allocator::kAlignment, round_up(bytes + 1, Allocator::kAlignment)),
            std::free};
  }

  [[nodiscard]] Fault validate(const Problem& problem) const override {
    return validate_index(machine_, problem);
  }

  [[nodiscard]] Fault copy(const StridedCopy& copy) const override {
    run_copy(machine_, copy);
    return {};
  }

 private:
  Fault run_strategy(const Problem& problem, Strategy strategy, Arena& arena) const {
    if (problem.is<IndexByElement>()) return run_by_element(machine_, problem, arena);
    if (strategy == Strategy::direct && suits_interleaving(machine_, problem))
      return run_interleaved(machine_, problem, arena);
    if (problem.epilogue)
      return run_finished_segments(machine_, problem, strategy == Strategy::grouped, arena);
    if (strategy == Strategy::direct) return run_direct(machine_, problem, arena);
    if (strategy == Strategy::privatized) return run_privatized(machine_, problem, arena);
    if (strategy == Strategy::partitioned) return run_partitioned(machine_, problem, arena);
    return run_segmented(machine_, problem, strategy == Strategy::grouped, arena);
  }

  Machine machine_;
};

}  // namespace

std::shared_ptr<const Backend> make_backend(Executor& executor) {
  return std::make_shared<CpuBackend>(executor);
}

}  // namespace strew::detail::cpu
