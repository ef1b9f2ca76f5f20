#include <cstddef>
#include <cstdint>
#include <memory>

#include "strew/kernels/gpu/backend.h"
#include "strew/kernels/gpu/device.h"
#include "strew/kernels/gpu/locating.h"
#include "strew/kernels/gpu/ordering.h"
#include "strew/kernels/gpu/pipelines.h"
#include "strew/kernels/gpu/queue.h"

namespace strew::detail::gpu {
namespace {

__global__ void __launch_bounds__(kBlockThreads)
    check_index(Turn turn, CheckedIndex index, std::int64_t updates) {
  if (!turn.take()) return;
  for (std::int64_t i = thread_number(); i < updates; i += thread_count()) {
    static_cast<void>(index.slot(index.map.at(i), i));
  }
}

// It follows each op in a graph. Even a bare trap where the fault is posted would change how the
// op's own kernels are compiled, and cost some of them registers or spills.
__global__ void assert_no_fault(Turn turn, FaultRecord faults) {
  if (!turn.take() || atomic_load(faults.claimed) == 0) return;
  // A claim with no fault yet is another stream's, whose own assertion is still to come.
  if (atomic_load<MemoryOrder::acquire, MemoryScope::system>(&faults.mailbox->full) != 0 &&
      atomic_load<MemoryScope::system>(&faults.mailbox->traps) != 0) {
    vendor::fail_on_fault();
  }
}

class GpuBackend final : public Backend {
 public:
  GpuBackend(Device& device, vendor::Stream stream)
      : device_(device), stream_(stream), in_watched_graph_(Device::is_watched_graph(stream)) {}

  [[nodiscard]] Kind kind() const override { return Kind::gpu; }

  [[nodiscard]] Strategy choose(const Problem& problem) const override {
    return choose_strategy(device_.properties(), problem);
  }

  [[nodiscard]] const char* refusal(const Problem& given, Strategy strategy) const override {
    const Problem& problem = !goes_by_runs(strategy) && can_bid(given) ? auction_for(given) : given;
    const vendor::Properties& device = device_.properties();
    const bool fits = (strategy != Strategy::privatized || can_privatize(device, problem)) &&
                      (strategy != Strategy::partitioned || fits_buckets(device, problem));
    if (!fits) return "cannot take a problem this large";
    return goes_by_runs(strategy) || !problem.is_fused() ? nullptr : "does not apply to fused ops";
  }

  // Windows of an f64 hold too few of another f64's bits. A small problem is all launches.
  [[nodiscard]] Estimates estimates_for(const Problem& problem) const override {
    constexpr std::int64_t kFewElements = 1 << 18;
    const bool is_large = std::max(problem.value_elements(), problem.out_elements()) > kFewElements;
    return problem.dtype != DType::f64 && is_large ? Estimates::in_planes : Estimates::none;
  }

  [[nodiscard]] bool prefers(const Problem& special, Strategy requested) const override {
    return prefers_special_form(device_.properties(), special, requested);
  }

  // Beyond those that fill the device once or twice, a kernel has no block without an element.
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
    return with_queue(
        [&](Queue& queue) {
          if (problem.counts) return count(queue, problem, strategy, arena);
          if (problem.sums_into_table()) return sum_into_table(queue, problem, strategy, arena);
          if (problem.has_summary() && !goes_by_runs(strategy))
            return locate_by_atomics(queue, problem, strategy, arena);
          visit_dtype(problem.dtype, [&](auto entry) {
            using T = TypeOf<decltype(entry)>;
            if constexpr (is_value_type<T> && is_float<T>) {
              if (problem.is<RoundedRuns>())
                return round_runs<T>(queue, problem, strategy == Strategy::grouped, arena);
            }
            if constexpr (is_value_type<T>) scatter<T>(queue, problem, strategy, arena);
          });
        },
        problem.only_if);
  }

  Fault group(const Problem& problem, void* groups, Arena& arena) const override {
    return with_queue([&](Queue& queue) {
      Ordering ordering(queue, problem, {/*to_sort=*/!problem.sorted}, /*has_room=*/true, arena);
      if (!arena.measuring()) ordering.run(static_cast<std::uint32_t*>(groups));
    });
  }

  [[nodiscard]] Fault run(const Job& job) const override {
    return with_queue([&](Queue& queue) { run_job(queue, job); });
  }

  [[nodiscard]] std::shared_ptr<void> allocate_lasting(std::size_t bytes) const override {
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

  [[nodiscard]] Fault finish() const override {
    if (!in_watched_graph_) return {};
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
  [[nodiscard]] Fault with_queue(Work work, Doubt only_if = {}) const {
    const DeviceScope scope(device_);
    Queue queue(device_, stream_, device_.faults(in_watched_graph_), only_if, rehearses_);
    work(queue);
    return queue.fault();
  }

  Device& device_;
  vendor::Stream stream_;
  bool in_watched_graph_;
  bool rehearses_ = false;
};

// Some GPUs, such as virtual ones, have no memory pools. There, freeing waits for the stream.
class StreamAllocator final : public Allocator {
 public:
  StreamAllocator(const Device& device, vendor::Stream stream) : device_(device), stream_(stream) {}

  void* allocate(std::size_t bytes) override {
    const DeviceScope scope(device_);
    void* block = nullptr;
    const vendor::Error error = device_.pool() != nullptr
                                    ? vendor::allocate_async(&block, bytes, device_.pool(), stream_)
                                    : vendor::allocate(&block, bytes);
    return fault_from(error) ? nullptr : block;
  }

  // These calls fail only on a broken stream or capture, which its next use reports.
  void deallocate(void* block, std::size_t /*bytes*/) override {
    const DeviceScope scope(device_);
    if (device_.pool() != nullptr) {
      static_cast<void>(fault_from(vendor::free_async(block, stream_)));
    } else {
      static_cast<void>(fault_from(vendor::synchronize(stream_)));
      vendor::release(block);
    }
  }

 private:
  const Device& device_;
  vendor::Stream stream_;
};

}  // namespace

Connection connect(Vendor vendor, void* stream) {
  if (vendor != (vendor::kIsHip ? Vendor::hip : Vendor::cuda)) return not_built(vendor);
  Device* device = nullptr;
  if (const Fault fault = Device::current(&device)) return {nullptr, nullptr, fault};
  auto* const typed_stream = static_cast<vendor::Stream>(stream);
  return {std::make_shared<GpuBackend>(*device, typed_stream),
          std::make_shared<StreamAllocator>(*device, typed_stream),
          {}};
}

void set_faults_in_graphs(InGraphs policy) { Device::set_faults_in_graphs(policy); }

Posted peek_at_faults() {
  for (Device* device = Device::first(); device != nullptr; device = device->next()) {
    if (const Posted posted = device->peek_at_fault(); posted.fault) return posted;
  }
  return {};
}

Posted take_faults() {
  Posted first;
  for (Device* device = Device::first(); device != nullptr; device = device->next()) {
    if (const Posted posted = device->take_fault(); !first.fault) first = posted;
  }
  return first;
}

Fault wait_for_devices() {
  Fault first;
  for (const Device* device = Device::first(); device != nullptr; device = device->next()) {
    const DeviceScope scope(*device);
    if (const Fault failure = fault_from(vendor::synchronize_device()); !first) first = failure;
  }
  return first;
}

}  // namespace strew::detail::gpu
