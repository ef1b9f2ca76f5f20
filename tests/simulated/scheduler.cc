#include "strew/tests/simulated/scheduler.h"

#include <alloca.h>

#include <algorithm>
#include <array>
#include <boost/context/fiber.hpp>
#include <boost/context/protected_fixedsize_stack.hpp>
#include <memory>
#include <mutex>
#include <numeric>
#include <random>
#include <utility>
#include <vector>

#include "strew/tests/simulated/card.h"

namespace strew::simulated {
namespace {

using boost::context::fiber;

constexpr std::size_t kStackBytes = 256 << 10;
constexpr std::uint32_t kJunk = 0xCDCDCDCD;
constexpr unsigned kNoLane = ~0U;

constexpr std::align_val_t kSharedAlignment{16};

constexpr Lanes bit(unsigned lane) { return Lanes{1} << lane; }

template <class Visit>
void for_each_lane(Lanes lanes, Visit visit) {
  for (; lanes != 0; lanes &= lanes - 1) visit(static_cast<unsigned>(__builtin_ctzll(lanes)));
}

dim3 coordinates(std::uint64_t number, dim3 extent) {
  return {static_cast<unsigned>(number % extent.x),
          static_cast<unsigned>(number / extent.x % extent.y),
          static_cast<unsigned>(number / extent.x / extent.y)};
}

struct Warp;

struct Thread {
  fiber context;  // It is empty while the thread runs.
  dim3 index;
  Warp* warp = nullptr;
  unsigned lane = 0;

  // What it brings to an exchange. A ballot has no lane to take a word from.
  Lanes members = 0;
  std::uint32_t word = 0;
  unsigned from = 0;
  const void* call = nullptr;  // Where it asked for the active lanes.

  std::uint64_t result = 0;
};

struct Warp {
  Thread* threads = nullptr;
  Lanes live = 0;
  Lanes exchanging = 0;
  Lanes converging = 0;
};

class Scheduler {
 public:
  void run_grid(dim3 grid, dim3 block, const std::function<void()>& kernel,
                const std::function<void()>& before_block) {
    kernel_ = &kernel;
    gridDim = grid;
    blockDim = block;
    size_ = block.x * block.y * block.z;
    // With its own seed, a launch has the same order whichever tests ran before it.
    random_.seed(seed_ + std::uint64_t{grid.x} * size_);
    for (unsigned number = 0; number < size_; ++number) prepare(number);

    std::vector<std::uint64_t> order(std::uint64_t{grid.x} * grid.y * grid.z);
    std::iota(order.begin(), order.end(), 0);
    std::shuffle(order.begin(), order.end(), random_);
    for (const std::uint64_t number : order) {
      blockIdx = coordinates(number, grid);
      before_block();
      run_block();
    }
  }

  [[nodiscard]] unsigned lane() const { return current_->lane; }

  int barrier(bool vote) {
    votes_ += vote ? 1 : 0;
    at_barrier_.push_back(current_);
    release_barrier();
    return static_cast<int>(wait());
  }

  std::uint64_t exchange(Lanes members, std::uint32_t word, unsigned from) {
    Thread& thread = *current_;
    if ((members & bit(thread.lane)) == 0) fail("a lane is not a member of its own exchange");
    thread.members = members;
    thread.word = word;
    thread.from = from;
    thread.warp->exchanging |= bit(thread.lane);
    release_exchange(thread);
    return wait();
  }

  Lanes active_lanes(const void* call) {
    current_->call = call;
    current_->warp->converging |= bit(current_->lane);
    return wait();
  }

  void maybe_yield() {
    if (below(8) != 0 || ready_.empty()) return;
    // The thread changes places with a random one, which then runs.
    ready_.push_back(std::exchange(ready_[below(ready_.size())], current_));
    wait();
  }

 private:
  // A fiber serves one thread number for the life of the process.
  void prepare(unsigned number) {
    Thread& thread = threads_[number];
    thread.index = coordinates(number, blockDim);
    if (thread.context) return;
    thread.lane = number % lanes_;
    thread.warp = &warps_[number / lanes_];
    thread.warp->threads = &thread - thread.lane;
    thread.context =
        fiber(std::allocator_arg, boost::context::protected_fixedsize_stack(kStackBytes),
              [this, number](fiber&& left) -> fiber {
                previous_->context = std::move(left);
                // Stacks that began at one offset in their pages would evict each other.
                *static_cast<volatile char*>(alloca(1 + number % 64 * 64)) = 0;
                while (true) {
                  (*kernel_)();
                  retire();
                }
              });
  }

  void run_block() {
    live_ = size_;
    for (unsigned number = 0; number < size_; ++number) {
      threads_[number].warp->live |= bit(threads_[number].lane);
      wake(threads_[number], 0, number);
    }
    current_ = &host_;
    wait();
  }

  // The threads that wait for this one need do so no longer.
  void retire() {
    Warp& warp = *current_->warp;
    warp.live &= ~bit(current_->lane);
    for_each_lane(warp.exchanging, [&](unsigned lane) {
      if ((warp.exchanging & bit(lane)) != 0) release_exchange(warp.threads[lane]);
    });
    --live_;
    release_barrier();
    wait();
  }

  void release_barrier() {
    if (at_barrier_.size() != live_) return;
    std::size_t woken = 0;
    for (Thread* thread : at_barrier_) wake(*thread, votes_, woken++);
    at_barrier_.clear();
    votes_ = 0;
  }

  void release_exchange(const Thread& last) {
    Warp& warp = *last.warp;
    const Lanes lanes = last.members & warp.live;
    if ((lanes & ~warp.exchanging) != 0) return;
    Lanes votes = 0;
    bool are_together = true;
    for_each_lane(lanes, [&](unsigned lane) {
      const Thread& thread = warp.threads[lane];
      are_together &= thread.members == last.members;
      votes |= thread.word != 0 ? bit(lane) : 0;
    });
    // Some lanes are still in an exchange of their own, and will come later.
    if (!are_together) return;

    warp.exchanging &= ~lanes;
    std::size_t woken = 0;
    for_each_lane(lanes, [&](unsigned lane) {
      Thread& thread = warp.threads[lane];
      if ((thread.from == kNoLane) != (last.from == kNoLane))
        fail("some lanes of a warp vote while others shuffle");
      if (thread.from == kNoLane) return wake(thread, votes, woken++);
      const bool is_there = (lanes & bit(thread.from)) != 0;
      wake(thread, is_there ? warp.threads[thread.from].word : kJunk, woken++);
    });
  }

  void release_converging(Warp& warp) {
    while (warp.converging != 0) {
      const void* const call = warp.threads[__builtin_ctzll(warp.converging)].call;
      Lanes lanes = 0;
      for_each_lane(warp.converging, [&](unsigned lane) {
        lanes |= warp.threads[lane].call == call ? bit(lane) : 0;
      });
      warp.converging &= ~lanes;
      std::size_t woken = 0;
      for_each_lane(lanes, [&](unsigned lane) { wake(warp.threads[lane], lanes, woken++); });
    }
  }

  // Gives the thread a random place among the `others` that have just been woken.
  void wake(Thread& thread, std::uint64_t result, std::size_t others) {
    thread.result = result;
    ready_.push_back(&thread);
    std::swap(ready_.back(), ready_[ready_.size() - 1 - below(others + 1)]);
  }

  // Runs other threads until this one is woken, and returns its result.
  std::uint64_t wait() {
    Thread& self = *current_;
    Thread& next = next_thread();
    if (&next != &self) {
      previous_ = std::exchange(current_, &next);
      threadIdx = next.index;
      fiber left = std::move(next.context).resume();
      previous_->context = std::move(left);
    }
    return self.result;
  }

  Thread& next_thread() {
    if (live_ == 0) return host_;
    if (ready_.empty()) {
      for (Warp& warp : warps_) release_converging(warp);
    }
    if (ready_.empty()) fail("deadlock: some threads wait for others that wait elsewhere");
    Thread* const next = ready_.back();
    ready_.pop_back();
    return *next;
  }

  // The generator's high bits are its best, and a product takes them without a division.
  std::size_t below(std::size_t limit) { return (random_() >> 32) * limit >> 32; }

  using Generator = std::linear_congruential_engine<std::uint64_t, 6364136223846793005U, 1, 0>;

  const unsigned lanes_ = card().lanes;
  const std::uint64_t seed_ = seed();
  Generator random_{seed_};
  const std::function<void()>* kernel_ = nullptr;
  unsigned size_ = 0;

  std::array<Thread, kMostThreads> threads_;
  std::array<Warp, kMostThreads / 32> warps_;
  Thread host_;
  Thread* current_ = nullptr;
  Thread* previous_ = nullptr;
  std::vector<Thread*> ready_;  // The last runs next.
  std::vector<Thread*> at_barrier_;
  unsigned live_ = 0;
  unsigned votes_ = 0;
};

// It is never destroyed, since its fibers never return.
Scheduler* scheduler = nullptr;
void* shared_block = nullptr;
thread_local bool is_in_kernel = false;

}  // namespace

void run_grid(dim3 grid, dim3 block, std::size_t shared_bytes,
              const std::function<void()>& kernel) {
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  if (scheduler == nullptr) scheduler = new Scheduler;
  shared_block = operator new(shared_bytes, kSharedAlignment);
  is_in_kernel = true;
  scheduler->run_grid(grid, block, kernel, [&] {
    std::fill_n(static_cast<std::uint8_t*>(shared_block), shared_bytes, kJunk & 0xFF);
  });
  is_in_kernel = false;
  operator delete(shared_block, kSharedAlignment);
}

void* dynamic_shared_memory() { return shared_block; }

unsigned lane() { return scheduler->lane(); }

int barrier(bool vote) { return scheduler->barrier(vote); }

Lanes ballot(Lanes members, bool vote) {
  return scheduler->exchange(members, vote ? 1 : 0, kNoLane);
}

// Both vendors' hardware takes the lane's number modulo the width.
std::uint32_t shuffle(Lanes members, std::uint32_t word, unsigned from) {
  return scheduler->exchange(members, word, from & (card().lanes - 1));
}

Lanes active_lanes() { return scheduler->active_lanes(__builtin_return_address(0)); }

void maybe_yield() {
  if (is_in_kernel) scheduler->maybe_yield();
}

}  // namespace strew::simulated
