// Runs steps on SYCL's default device, with the cells in global or in local memory.
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <sycl/sycl.hpp>

#include "strew/tests/atomics/target_lists.h"

namespace strew::test {
namespace {

struct SyclRunner {
  bool local;

  static std::string why_unavailable() { return ""; }

  template <class Body>
  void run(Bytes& cells, Steps& steps, bool one_block) const {
    static sycl::queue& queue = *new sycl::queue(sycl::property::queue::in_order{});
    ASSERT_TRUE(!local || cells.size() <= kMaxCellBytes);
    auto* const device_cells = sycl::aligned_alloc_device<std::uint8_t>(32, cells.size(), queue);
    auto* const device_steps = sycl::malloc_device<Step>(steps.size(), queue);
    queue.copy(cells.data(), device_cells, cells.size());
    queue.copy(steps.data(), device_steps, steps.size());
    launch<Body>(queue, device_cells, local ? cells.size() : 0, device_steps, steps.size(),
                 local || one_block ? 1 : 16);
    queue.copy(device_cells, cells.data(), cells.size());
    queue.copy(device_steps, steps.data(), steps.size()).wait_and_throw();
    sycl::free(device_cells, queue);
    sycl::free(device_steps, queue);
  }

  template <class Body>
  static void launch(sycl::queue& queue, std::uint8_t* cells, std::size_t local_bytes, Step* steps,
                     std::size_t count, std::size_t groups) {
    constexpr std::size_t kItems = 64;
    queue.submit([&](sycl::handler& handler) {
      const sycl::local_accessor<sycl::vec<std::uint64_t, 4>> storage(kMaxCellBytes / 32, handler);
      handler.parallel_for(sycl::nd_range<1>(groups * kItems, kItems), [=](sycl::nd_item<1> item) {
        auto* const copy = reinterpret_cast<std::uint8_t*>(&storage[0]);
        for (std::size_t i = item.get_local_id(0); i < local_bytes; i += kItems) copy[i] = cells[i];
        sycl::group_barrier(item.get_group());
        for (std::size_t i = item.get_global_id(0); i < count; i += groups * kItems) {
          Body{}(local_bytes != 0 ? copy : cells, steps[i]);
        }
        sycl::group_barrier(item.get_group());
        for (std::size_t i = item.get_local_id(0); i < local_bytes; i += kItems) cells[i] = copy[i];
      });
    });
  }
};

TargetList<SyclRunner> in_global() { return TargetList(SyclRunner{false}); }

auto every_type(bool local) {
  return TargetList(SyclRunner{local})
      .scalars()
      .orders_and_scopes()
      .structs()
      .type<sycl::half>(kF16, "half")
      .type<sycl::ext::oneapi::bfloat16>(kBf16, "bfloat16")
      .type<sycl::half2, sycl::half>(kF16, "half2")
      .type<sycl::float4, float>(kF32, "float4")
      .values();
}

using Name = testing::PrintToStringParamName;

INSTANTIATE_TEST_SUITE_P(sycl, Conformance, every_type(false), Name());
INSTANTIATE_TEST_SUITE_P(sycl_local, Conformance, every_type(true), Name());
INSTANTIATE_TEST_SUITE_P(sycl, Ordering, in_global().scenarios().values(), Name());
INSTANTIATE_TEST_SUITE_P(sycl, Conversion, in_global().conversions().values(), Name());
INSTANTIATE_TEST_SUITE_P(sycl, Selection, in_global().selections().values(), Name());

}  // namespace
}  // namespace strew::test
