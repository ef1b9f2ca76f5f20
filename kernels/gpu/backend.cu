#define STREW_VENDOR_RANGES
#include <cstddef>
#include <cstdint>
#include <memory>

#include "strew/kernels/gpu/atomic/atomic.h"
#include "strew/kernels/gpu/backend.h"
#include "strew/kernels/gpu/dispatch/select.h"
#include "strew/kernels/gpu/elementwise/elementwise.h"
#include "strew/kernels/gpu/exact/exact.h"
#include "strew/kernels/gpu/owned/owned.h"
#include "strew/kernels/gpu/runtime/device.h"
#include "strew/kernels/gpu/runtime/queue.h"
#include "strew/kernels/gpu/runtime/stream_allocator.h"
#include "strew/kernels/gpu/segmented/segmented.h"
#include "strew/kernels/gpu/sort/ordering.h"
#include "strew/kernels/gpu/unique/unique.h"

namespace strew::detail::gpu {
namespace {

// Threads stride over the index, and post a fault for any entry that has no slot.
__global__ void __launch_bounds__(kBlockThreads)
    check_index(LaunchPredicate predicate, CheckedIndex index, std::int64_t updates) {
  if (!predicate.wait_and_test()) return;
  for (std::int64_t i = thread_number(); i < updates; i += thread_count()) {
    static_cast<void>(index.slot(index.map.at(i), i));
  }
}

// One thread runs this after each op that is watched. Even a bare trap where the fault is posted
// would change how the op's own kernels are compiled, and cost some of them registers or spills.
__global__ void assert_no_fault(LaunchPredicate predicate, FaultRecord faults) {
  if (!predicate.wait_and_test() || atomic_load(faults.claimed) == 0) return;
  // A claim with no fault yet is another stream's, whose own assertion is still to come.
  if (atomic_load<MemoryOrder::acquire, MemoryScope::system>(&faults.mailbox->full) != 0 &&
      atomic_load<MemoryScope::system>(&faults.mailbox->traps) != 0) {
    vendor::fail_on_fault();
  }
}

// From a problem and its strategy to the folder that has the kernels.
void solve(Queue& queue, const Problem& problem, Strategy strategy, Arena& arena) {
  const auto without_scratch = [&](auto launch) {
    if (!arena.measuring()) launch(queue, problem);
  };
  if (problem.is<GridMap>()) return without_scratch(reduce_in_grid);
  if (problem.dots && problem.is<Bags>()) return without_scratch(scale_rows_with_dots);
  if (problem.is<Centring>() && !is_segmented(strategy))
    return sum_centred_by_atomics(queue, problem, strategy, arena);
  if (problem.is<Ones>()) return count(queue, problem, strategy, arena);
  if (problem.sums_into_table()) return sum_into_table(queue, problem, strategy, arena);
  if (problem.is<ArgReduce>() && !is_segmented(strategy))
    return arg_reduce_by_atomics(queue, problem, strategy, arena);
  const bool may_sort = strategy == Strategy::grouped;
  visit_dtype(problem.dtype, [&](auto entry) {
    using T = TypeOf<decltype(entry)>;
    if constexpr (is_value_type<T> && is_float<T>) {
      if (problem.epilogue && strategy == Strategy::direct)
        return reduce_by_owners<T>(queue, problem, arena);
      if (problem.is<RoundedSegments>()) return round_segments<T>(queue, problem, may_sort, arena);
    }
    if constexpr (is_value_type<T>) {
      if (is_segmented(strategy)) return scatter_by_segments<T>(queue, problem, may_sort, arena);
      scatter_by_atomics<T>(queue, problem, strategy, arena);
    }
  });
}

class GpuBackend final : public Backend {
 public:
  GpuBackend(Device& device, vendor::Stream stream, Watch watch)
      : device_(device), stream_(stream), watch_(watch) {}

  [[nodiscard]] Kind kind() const override { return Kind::gpu; }

  [[nodiscard]] Selection select(const Problem& problem, Strategy requested) const override {
    return select_strategy(device_.properties(), problem, requested);
  }

  // Except in grids that are sized to the device, each block has an element or more. So a step with
  // fewer elements than a grid can have blocks always launches.
  [[nodiscard]] std::unique_ptr<const Backend> rehearsal(std::int64_t elements) const override {
    if (elements <= vendor::most_blocks(kMaxBlockThreads)) return nullptr;
    auto stand_in = std::make_unique<GpuBackend>(*this);
    stand_in->rehearses_ = true;
    return stand_in;
  }

  [[nodiscard]] int device_number() const override { return device_.id(); }

  [[nodiscard]] bool reaches(const void* address) const override {
    return device_.properties().reads_host_memory || !vendor::is_plain_host_memory(address);
  }

  Fault run(const Problem& problem, Strategy strategy, Arena& arena) const override {
    return with_queue([&](Queue& queue) { solve(queue, problem, strategy, arena); },
                      problem.only_if);
  }

  Fault group(const Problem& problem, void* groups, Arena& arena) const override {
    return with_queue([&](Queue& queue) {
      Ordering ordering(queue, problem, {/*may_sort=*/!problem.is<SaidSorted>()}, /*has_room=*/true,
                        arena);
      if (!arena.measuring()) ordering.run(static_cast<std::uint32_t*>(groups));
    });
  }

  Fault unique(const UniqueProblem& problem, Arena& arena) const override {
    return with_queue([&](Queue& queue) { run_unique(queue, problem, arena); });
  }

  [[nodiscard]] Fault run(const ElementwiseKernel& kernel) const override {
    return with_queue([&](Queue& queue) { run_elementwise(queue, kernel); });
  }

  [[nodiscard]] std::shared_ptr<void> allocate_shared(std::size_t bytes) const override {
    const DeviceScope scope(device_);
    void* block = nullptr;
    if (fault_from(vendor::allocate(&block, bytes + 1))) return nullptr;
    return {block, vendor::release};
  }

  [[nodiscard]] Fault validate(const Problem& problem) const override {
    return with_queue([&](Queue& queue) {
      queue.launch(check_index, queue.striding_threads(problem.entries()), {},
                   queue.index_of(problem), problem.entries());
    });
  }

  [[nodiscard]] Fault copy(const StridedCopy& copy) const override {
    return with_queue([&](Queue& queue) { run_copy(queue, copy); });
  }

  void begin_range(const char* op) const override { vendor::push_range(op); }
  void end_range() const override { vendor::pop_range(); }

  [[nodiscard]] Fault finish() const override {
    if (watch_ == Watch::none) return {};
    return with_queue([](Queue& queue) { queue.launch(assert_no_fault, 1, {1}, queue.faults()); });
  }

  [[nodiscard]] Fault poll() const override { return device_.take_fault().fault; }

  [[nodiscard]] Fault drain() const override {
    const DeviceScope scope(device_);
    const Fault failure = fault_from(vendor::synchronize(stream_));
    return failure ? failure : poll();
  }

 private:
  template <class Work>
  [[nodiscard]] Fault with_queue(Work work, DeviceFlag only_if = {}) const {
    const DeviceScope scope(device_);
    Queue queue(device_, stream_, device_.faults(watch_), only_if, rehearses_);
    work(queue);
    return queue.fault();
  }

  Device& device_;
  vendor::Stream stream_;
  Watch watch_;
  bool rehearses_ = false;
};

}  // namespace

Connection connect(Vendor vendor, void* stream, bool asserts) {
  if (vendor != (vendor::kIsHip ? Vendor::hip : Vendor::cuda)) return not_built(vendor);
  Device* device = nullptr;
  if (const Fault fault = Device::current(&device)) return {nullptr, nullptr, fault};
  auto* const typed_stream = static_cast<vendor::Stream>(stream);
  return {
      std::make_shared<GpuBackend>(*device, typed_stream, Device::watch_for(typed_stream, asserts)),
      std::make_shared<StreamAllocator>(*device, typed_stream),
      {}};
}

}  // namespace strew::detail::gpu
