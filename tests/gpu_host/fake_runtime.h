// Stands in for the CUDA or HIP runtime, and refuses what its manual forbids. No kernel runs, and
// device addresses are made up, so tensors can have any size.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <ostream>
#include <string>
#include <utility>
#include <vector>

namespace strew::test::fake {

#ifdef __HIP__
inline constexpr bool kIsHip = true;
#else
inline constexpr bool kIsHip = false;
#endif

struct Card {
  std::string name;
  std::string architecture;
  int multiprocessors;
  int threads_per_multiprocessor;
  int shared_kib_per_block;
  int l2_mib;
  int memory_gib;
  bool has_code = true;  // In this build.
  bool has_pools = true;
};

inline std::ostream& operator<<(std::ostream& stream, const Card& card) {
  return stream << card.name;
}

// The vendor's, from small to large.
std::vector<Card> cards();

struct Runtime {
  Card card;
  bool is_capturing = false;  // On another thread, in the global mode.
  const void* captured_stream = nullptr;
  unsigned long long capture_id = 1;
  std::int64_t capture_queries = 0;
  std::function<void(void** arguments)> on_launch = {};

  // Calls that acquire something or enqueue work are counted, and the one with this number fails.
  std::int64_t failing_call = -1;
  std::int64_t calls = 0;

  std::int64_t launches = 0;
  std::int64_t launches_after_failure = 0;
  std::int64_t unfinished_launches = 0;
  std::int64_t frees_under_kernels = 0;  // Out of the stream's order.
  std::int64_t broken_captures = 0;
  std::int64_t held = 0;  // Blocks, pools, streams and events.
  std::int64_t pools = 0;
  std::int64_t synchronizations = 0;

  std::size_t free_bytes = SIZE_MAX;                 // For blocks that are not from a pool.
  std::map<const void*, std::size_t> blocks = {};    // Those blocks, with their sizes.
  std::map<const void*, const void*> recorded = {};  // The stream of each event.
  // Each stream that has waited for an event, with the stream on which that was recorded.
  std::vector<std::pair<const void*, const void*>> waits = {};
  bool refuses_waits = false;

  std::map<const void*, std::size_t> granted_shared_bytes = {};
  std::uintptr_t next_address = std::uintptr_t{1} << 48;

  [[nodiscard]] bool has_failed() const { return failing_call >= 0 && calls > failing_call; }
  void* address_for(std::size_t bytes);
};

// Makes a new device current, which Strew has yet to set up.
Runtime& plug_in(const Card& card);

}  // namespace strew::test::fake
