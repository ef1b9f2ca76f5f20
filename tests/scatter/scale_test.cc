// Inputs large enough that GPU threads loop and tiles grow, against a plain integer loop.
#include <gtest/gtest.h>

#include <cstdint>
#include <memory>
#include <new>
#include <vector>

#include "strew/tests/support/scatter_fixture.h"

namespace strew::test {
namespace {

using support::Array;
using support::Law;

class ScatterScale : public ScatterFixture {
 protected:
  // One update in 97 is dropped, unless the index must be sorted.
  template <class T>
  void expect_sums(Law law, std::int64_t updates, std::int64_t width, std::int64_t slots) {
    Sizes index = support::make_index(law, updates, slots, 7);
    for (std::int64_t i = 50; i < updates && law != Law::sorted; i += 97)
      index[i] = i % 2 == 0 ? -1 : slots;
    index = usable(index);
    std::vector<T> src(updates * width);
    std::vector<int> sums(slots * width);
    for (std::int64_t i = 0; i < updates * width; ++i) {
      const int value = static_cast<int>(random()() % 7) - 3;
      const std::int64_t slot = index[i / width];
      src[i] = T(static_cast<float>(value));
      if (slot >= 0 && slot < slots) sums[slot * width + i % width] += value;
    }
    const Array<T> out(device(), std::vector<T>(sums.size()));
    const Array<T> device_src(device(), src);
    const Array<std::int64_t> device_index(device(), index);
    ASSERT_TRUE(is_ok(settle(scatter_add(context(), view(out.data(), {slots, width}), device_index,
                                         view(device_src.data(), {updates, width}),
                                         {0, Bounds::drop, false, strategy()}))));
    const std::vector<T> got = out.to_host();
    for (std::size_t i = 0; i < sums.size(); ++i) {
      const long double expected = sums[i] == 0 ? 0 : format().decode(format().encode(sums[i]));
      ASSERT_EQ(static_cast<float>(got[i]), expected) << name_of(law) << ", element " << i;
    }
  }

  void expect_sums(Law law, std::int64_t updates, std::int64_t width, std::int64_t slots) {
    if (dtype() == DType::f32) return expect_sums<float>(law, updates, width, slots);
    if (dtype() == DType::i64) return expect_sums<std::int64_t>(law, updates, width, slots);
    expect_sums<bf16>(law, updates, width, slots);
  }
};
INSTANTIATE_TEST_SUITE_P(All, ScatterScale,
                         scatter_parameters(devices(), {DType::f32, DType::bf16, DType::i64}),
                         JoinedName());

TEST_P(ScatterScale, ScalarsIntoFewSlots) { expect_sums(Law::uniform, 2'000'003, 1, 1000); }
TEST_P(ScatterScale, ScalarsIntoOneCopy) { expect_sums(Law::zipf, 1'500'001, 1, 10'000); }
TEST_P(ScatterScale, WideRows) { expect_sums(Law::zipf, 20'011, 256, 500); }

// Above about a million updates, a GPU samples the index before it partitions. Below, a hot bucket
// has several parts.
TEST_P(ScatterScale, ScalarsIntoManySlots) {
  for (const Law law : {Law::uniform, Law::zipf}) expect_sums(law, 1'200'001, 1, 300'000);
  for (const Law law :
       {Law::zipf, Law::hot, Law::sorted, Law::nearly_sorted, Law::runs, Law::strided})
    expect_sums(law, 200'003, 1, 70'000);
}

// A GPU joins the pieces of these runs many at a time.
TEST_P(ScatterScale, RunsAcrossManyBlocks) {
  expect_sums(Law::hot, 30'011, 256, 3);
  expect_sums(Law::sorted, 40'009, 130, 5);
}

// With this many, a GPU looks for runs, and if it finds them its threads keep to stretches.
TEST_P(ScatterScale, ManyRowsOfOddWidths) {
  for (const std::int64_t width : {3, 17, 1'433})
    expect_sums(Law::runs, 4'000'037 / width, width, 700);
  expect_sums(Law::skewed, 1'400'003, 3, 40'000);
}

TEST_P(ScatterScale, NarrowRows) { expect_sums(Law::skewed, 150'001, 3, 40'000); }
TEST_P(ScatterScale, RowsInPanels) { expect_sums(Law::uniform, 12'007, 100, 30); }

// Three digits of the CPU's sort, and a wide copy that would dwarf the updates. The larger output
// has buckets too wide for a GPU's shared memory.
TEST_P(ScatterScale, FarMoreSlotsThanUpdates) {
  expect_sums(Law::uniform, 1001, 1, 5'000'000);
  for (const Law law : {Law::zipf, Law::hot, Law::strided}) expect_sums(law, 30'011, 3, 600'000);
  if (device().is_gpu() && dtype() == DType::i64 && strategy() == Strategy::partitioned)
    expect_sums(Law::uniform, 300'001, 1, 70'000'000);
}

// Only the rows are touched, so this costs address space and little memory.
TEST_P(ScatterScale, RowsMoreThan2To31ElementsApart) {
  constexpr std::int64_t kStride = (std::int64_t{1} << 31) + 64;
  const std::size_t row_bytes = 8 * size_of(dtype());
  const std::size_t bytes = (kStride + 16) * size_of(dtype());
  std::shared_ptr<void> memory;
  try {
    memory = device().allocate(bytes);
  } catch (const std::bad_alloc&) {
    GTEST_SKIP() << "SYCL's device refuses " << bytes << " bytes in one block";
  }
  char* const start = static_cast<char*>(memory.get());
  char* const far = start + kStride * size_of(dtype());
  // Each end holds a row of `out`, then a row of `src`.
  Tensor rows(dtype(), {16});
  rows.fill([&] { return random()() % 50; });
  const DeviceTensor device_rows(device(), rows);
  for (char* const end : {start, far}) device().copy(end, device_rows.view().data, 2 * row_bytes);

  View out = view(static_cast<float*>(nullptr), {2, 8}, {kStride, 1});
  out.dtype = dtype();
  View src = out;
  out.data = start;
  src.data = start + row_bytes;
  ASSERT_TRUE(is_ok(settle(scatter_add(context(), out, Array<int>(device(), std::vector{1, 1}), src,
                                       {0, Bounds::error, false, strategy()}))));

  device().copy(device_rows.view().data, far, row_bytes);
  const Tensor got = device_rows.to_host();
  for (int i = 0; i < 8; ++i) EXPECT_EQ(got.value(i), rows.value(i) + 2 * rows.value(8 + i));
}

}  // namespace
}  // namespace strew::test
