// Runs a kernel's threads as fibers on the calling thread.
//
// Blocks run one at a time, in a shuffled order. A thread runs until it must wait for others, and
// those that were woken last go first. So one warp runs as far ahead of the rest as barriers allow,
// and the lanes of a warp keep in step only where they exchange words.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>

struct dim3 {
  constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) noexcept : x(x), y(y), z(z) {}
  unsigned x;
  unsigned y;
  unsigned z;
};

inline dim3 gridDim;
inline dim3 blockDim;
inline dim3 blockIdx;
inline dim3 threadIdx;

namespace strew::simulated {

inline constexpr unsigned kMostThreads = 1024;

using Lanes = std::uint64_t;

// Host threads take turns, so only one grid runs at a time.
void run_grid(dim3 grid, dim3 block, std::size_t shared_bytes, const std::function<void()>& kernel);

// The rest is for the threads of a kernel.

// It holds junk when a block starts, and ends where the launch said.
void* dynamic_shared_memory();

unsigned lane();

// Waits for the block's threads that have not returned. Returns how many of them voted.
int barrier(bool vote);

// Each waits for those of `members` that have not returned. A word from any other lane is junk.
Lanes ballot(Lanes members, bool vote);
std::uint32_t shuffle(Lanes members, std::uint32_t word, unsigned from);

// Waits until no thread can run, and returns the lanes that wait at the same call.
[[clang::nomerge]] Lanes active_lanes();

// Now and then lets other threads run. Host code may call it too.
void maybe_yield();

}  // namespace strew::simulated
