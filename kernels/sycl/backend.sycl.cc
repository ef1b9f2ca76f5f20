#include <cstddef>
#include <cstdint>
#include <list>
#include <memory>
#include <mutex>
#include <new>
#include <sycl/sycl.hpp>

#include "strew/kernels/sycl/backend.h"
#include "strew/kernels/sycl/direct.h"
#include "strew/kernels/sycl/queue.h"
#include "strew/kernels/sycl/queue_allocator.h"
#include "strew/kernels/sycl/wait.h"

namespace strew::detail::on_sycl {
namespace {

// The fault record of one device in one context, for the life of the process.
class DeviceFaults {
 public:
  static DeviceFaults& of(const sycl::queue& queue) {
    // Never destroyed: the runtime may have shut down before static destructors run.
    static auto& known = *new std::list<DeviceFaults>;
    static auto& mutex = *new std::mutex;
    const std::scoped_lock lock(mutex);
    for (DeviceFaults& faults : known) {
      if (faults.own_queue_.get_context() == queue.get_context() &&
          faults.own_queue_.get_device() == queue.get_device()) {
        return faults;
      }
    }
    return known.emplace_back(queue);
  }

  explicit DeviceFaults(const sycl::queue& queue)
      : own_queue_(queue.get_context(), queue.get_device()),
        record_{sycl::malloc_device<unsigned>(1, own_queue_),
                sycl::malloc_host<FaultRecord::Mailbox>(1, own_queue_)} {
    if (record_.claimed == nullptr || record_.mailbox == nullptr) {
      throw sycl::exception(sycl::errc::memory_allocation, "could not allocate the fault record");
    }
    new (record_.mailbox) FaultRecord::Mailbox{};
    release_claim();
  }

  [[nodiscard]] FaultRecord record() const { return record_; }

  Fault take() {
    const std::scoped_lock lock(mutex_);
    const Fault posted = record_.take();
    if (posted) release_claim();
    return posted;
  }

 private:
  void release_claim() { own_queue_.memset(record_.claimed, 0, sizeof *record_.claimed).wait(); }

  sycl::queue own_queue_;
  FaultRecord record_;
  std::mutex mutex_;
};

const char* refusal(const Problem& problem, Strategy strategy) {
  if (problem.is_fused()) return "has no fused ops on SYCL";
  if (problem.is<InOrder>()) return "has no exact products on SYCL";
  return strategy == Strategy::direct ? nullptr : "is not implemented on SYCL";
}

class SyclBackend final : public Backend {
 public:
  explicit SyclBackend(const sycl::queue& queue)
      : queue_(queue),
        faults_(DeviceFaults::of(queue)),
        reads_host_memory_(queue.get_device().has(sycl::aspect::usm_system_allocations)) {}

  [[nodiscard]] Kind kind() const override { return Kind::sycl; }

  [[nodiscard]] Selection select(const Problem& problem, Strategy requested) const override {
    const Strategy strategy = requested == Strategy::automatic ? Strategy::direct : requested;
    const bool has_shortcut = problem.is<IndexByElement>() || problem.is<IndexByBatch>() ||
                              problem.is<IndexByCoordinates>() || problem.is<GridMap>() ||
                              problem.is<Columns>() || problem.has_second_result() ||
                              problem.is<IntoEstimates>() || problem.epilogue.has_value();
    return with_general_rules(problem, {strategy, refusal(problem, strategy), has_shortcut});
  }

  [[nodiscard]] bool reaches(const void* address) const override {
    if (reads_host_memory_) return true;
    auto kind = sycl::usm::alloc::unknown;
    attempt([&] { kind = sycl::get_pointer_type(address, queue_.get_context()); });
    return kind != sycl::usm::alloc::unknown;
  }

  Fault run(const Problem& problem, Strategy /*strategy*/, Arena& arena) const override {
    return with_queue([&](Queue& queue) {
      if (!problem.is<Ones>()) return scatter(queue, problem, arena);
      if (!arena.measuring()) count(queue, problem);
    });
  }

  // The direct strategy does not need the updates grouped, so a plan stores no groups.
  Fault group(const Problem& /*problem*/, void* /*groups*/, Arena& /*arena*/) const override {
    return {};
  }

  Fault unique(const UniqueProblem& /*problem*/, Arena& /*arena*/) const override {
    return {Fault::unimplemented, "unique and scatter_unique are not implemented on SYCL"};
  }

  [[nodiscard]] Fault run(const ElementwiseKernel& kernel) const override {
    return with_queue([&](Queue& queue) { run_elementwise(queue, kernel); });
  }

  [[nodiscard]] std::shared_ptr<void> allocate_shared(std::size_t bytes) const override {
    void* block = nullptr;
    attempt([&] { block = sycl::aligned_alloc_device(Allocator::kAlignment, bytes + 1, queue_); });
    if (block == nullptr) return nullptr;
    // SYCL cannot wait for a whole device, so this waits for the one queue.
    return {block, [queue = queue_](void* unused) mutable {
              attempt([&] {
                wait_for(queue);
                sycl::free(unused, queue);
              });
            }};
  }

  [[nodiscard]] Fault validate(const Problem& problem) const override {
    return with_queue([&](Queue& queue) {
      queue.for_each(problem.updates, IndexSlots{queue.index_of(problem)});
    });
  }

  [[nodiscard]] Fault copy(const StridedCopy& copy) const override {
    return with_queue([&](Queue& queue) {
      queue.for_each(copy.elements, [copy](std::int64_t i) { copy.copy(i); });
    });
  }

  [[nodiscard]] Fault drain() const override {
    Fault posted;
    const Fault failure = attempt([&] {
      sycl::queue queue = queue_;
      wait_for(queue);
      RetiredBlocks::all().free_unused();
      queue.throw_asynchronous();
      posted = faults_.take();
    });
    return failure ? failure : posted;
  }

 private:
  template <class Work>
  [[nodiscard]] Fault with_queue(Work work) const {
    Queue queue(queue_, faults_.record());
    return attempt([&] { work(queue); });
  }

  sycl::queue queue_;
  DeviceFaults& faults_;
  bool reads_host_memory_;
};

}  // namespace

Connection connect(const void* queue) {
  const auto& typed = *static_cast<const sycl::queue*>(queue);
  Connection connection;
  const Fault fault = attempt([&] {
    connection = {
        std::make_shared<SyclBackend>(typed), std::make_shared<QueueAllocator>(typed), {}};
  });
  connection.fault = fault;
  return connection;
}

}  // namespace strew::detail::on_sycl
