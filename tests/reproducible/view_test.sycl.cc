// A ReproducibleView on SYCL's default device.
#include <gtest/gtest.h>

#include <cmath>
#include <cstdint>
#include <limits>
#include <memory>
#include <sycl/sycl.hpp>
#include <vector>

#include "strew/atomics/atomics.h"
#include "strew/tests/reproducible/reference.h"
#include "strew/tests/support/hard_terms.h"

namespace strew::test {
namespace {

constexpr std::int64_t kSlots = 300;

template <class T>
auto allocate(sycl::queue& queue, std::size_t count) {
  const auto release = [&queue](T* block) { sycl::free(block, queue); };
  return std::unique_ptr<T, decltype(release)>(sycl::malloc_device<T>(count, queue), release);
}

std::vector<float> sum_on(sycl::queue& queue, const Updates& updates) {
  const auto stored = allocate<Update<float>>(queue, updates.size());
  const auto sums = allocate<ReproducibleAccumulator>(queue, kSlots);
  const auto rounded = allocate<float>(queue, kSlots);
  const ReproducibleView<float> view(sums.get(), 1.0F);
  queue.copy(updates.data(), stored.get(), updates.size());
  queue.parallel_for(kSlots, [=](std::size_t i) { view[i].clear(); });
  queue.parallel_for(updates.size(), [=, from = stored.get()](std::size_t i) {
    atomic_add(view + from[i].slot, from[i].value);
  });
  queue.parallel_for(kSlots, [=, to = rounded.get()](std::size_t i) { to[i] = view[i].round(); });
  std::vector<float> out(kSlots);
  queue.copy(rounded.get(), out.data(), kSlots).wait_and_throw();
  return out;
}

TEST(syclReproducibleView, MatchesTheReferenceInAnyOrder) {
  sycl::queue queue(sycl::property::queue::in_order{});
  Random random(1);
  for (const SlotLaw law : kSlotLaws) {
    Updates updates = random_updates(random, law, 20000, kSlots);
    updates[0] = {0, std::numeric_limits<float>::infinity()};
    updates[1] = {1, std::nanf("")};
    updates[2] = {2, 1.5F};
    const Patterns expected = expected_sums(updates, kSlots, 1, kF32);
    for (int order = 0; order < 2; ++order, shuffle(random, updates)) {
      ASSERT_EQ(patterns_of(sum_on(queue, updates)), expected);
    }
  }
}

}  // namespace
}  // namespace strew::test
