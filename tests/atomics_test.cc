#include "strew/atomics/atomics.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <numeric>
#include <random>
#include <vector>

#include "strew/tests/element_jobs.h"
#include "strew/tests/support/backends.h"

namespace strew::test {
namespace {

using Words = std::vector<std::uint64_t>;

class Atomics : public OnBackends<NumberFormat> {
 protected:
  [[nodiscard]] NumberFormat format() const { return parameter<NumberFormat>(); }

  // Updates the cells, which are packed so that narrow ones share words. Returns what each
  // operation returned.
  Words run(Reduction reduction, AtomicJob::Form form, Words& cells, const Words& operands) const {
    const std::size_t size = format().bytes;
    std::vector<std::uint8_t> bytes((cells.size() * size + 3) / 4 * 4);
    for (std::size_t i = 0; i < cells.size(); ++i) std::memcpy(&bytes[i * size], &cells[i], size);
    const support::Array<std::uint8_t> device_cells(device(), bytes);
    const support::Array<std::uint64_t> words(device(), operands);
    run_job(device(), format(),
            AtomicJob{reduction, form, device_cells.data(), static_cast<std::int64_t>(cells.size()),
                      words.data()},
            static_cast<std::int64_t>(operands.size()));
    bytes = device_cells.to_host();
    for (std::size_t i = 0; i < cells.size(); ++i) std::memcpy(&cells[i], &bytes[i * size], size);
    return words.to_host();
  }
};
INSTANTIATE_TEST_SUITE_P(All, Atomics,
                         testing::Combine(testing::ValuesIn(devices()),
                                          testing::Values(kF64, kF32, kF16, kBf16, kE4m3, kE5m2,
                                                          kE4m3Fnuz, kE5m2Fnuz, kI32, kU32, kI64,
                                                          kU64)),
                         JoinedName());

TEST_P(Atomics, EveryPairOfSpecialValues) {
  const NumberFormat f = format();
  Words values = f.special_values();
  // Either side of where a GPU's flushing add becomes safe, and of where it would be wrong.
  for (const long double tiny : {0x1p-101L, 0x1p-102L, 0x1.000002p-104L, 0x1p-104L}) {
    if (f.is_float()) values.insert(values.end(), {f.encode(tiny), f.encode(-tiny)});
  }
  Words before;
  Words operands;
  for (const std::uint64_t value : values) {
    before.insert(before.end(), values.size(), value);
    operands.insert(operands.end(), values.begin(), values.end());
  }
  for (const Reduction reduction : kReductions) {
    for (const auto form : {AtomicJob::plain, AtomicJob::fetch_op, AtomicJob::op_fetch}) {
      Words cells = before;
      const Words returned = run(reduction, form, cells, operands);
      for (std::size_t i = 0; i < cells.size(); ++i) {
        Reducer reducer(f, reduction, before[i]);
        reducer.add(operands[i]);
        const std::uint64_t after = reducer.result();
        ASSERT_TRUE(f.same(cells[i], after))
            << reduction << " of " << f.decode(before[i]) << " and " << f.decode(operands[i]);
        const std::uint64_t results[] = {operands[i], before[i], after};
        ASSERT_TRUE(f.same(returned[i], results[form])) << reduction << ", form " << int{form};
      }
    }
  }
}

// If no update is lost, each cell's additions of one return each count exactly once.
TEST_P(Atomics, ContendedAddsFormAChain) {
  const NumberFormat f = format();
  const std::size_t per_cell =
      f.is_float() ? std::min(2 << std::min(f.mantissa_bits, 20), 4096) : 4096;
  Words cells(65536 / per_cell - 1, 0);
  const Words returned =
      run(Reduction::sum, AtomicJob::fetch_op, cells, Words(cells.size() * per_cell, f.encode(1)));
  std::vector<long double> counts(per_cell);
  std::iota(counts.begin(), counts.end(), 0);
  for (std::size_t cell = 0; cell < cells.size(); ++cell) {
    ASSERT_EQ(f.decode(cells[cell]), per_cell);
    std::vector<long double> seen;
    for (std::size_t i = cell; i < returned.size(); i += cells.size()) {
      seen.push_back(f.decode(returned[i]));
    }
    std::sort(seen.begin(), seen.end());
    ASSERT_EQ(seen, counts);
  }
}

TEST_P(Atomics, ContendedExtremes) {
  const NumberFormat f = format();
  std::mt19937 random(1);
  std::normal_distribution<double> normal(0, 30);
  Words operands(50000);
  for (std::uint64_t& operand : operands) operand = f.encode(normal(random));
  for (const Reduction reduction : {Reduction::min, Reduction::max}) {
    Words cells(7, f.encode(1));
    std::vector<Reducer> expected(cells.size(), Reducer(f, reduction, f.encode(1)));
    for (std::size_t i = 0; i < operands.size(); ++i) expected[i % cells.size()].add(operands[i]);
    run(reduction, AtomicJob::plain, cells, operands);
    for (std::size_t i = 0; i < cells.size(); ++i) {
      EXPECT_TRUE(f.same(cells[i], expected[i].result())) << reduction;
    }
  }
}

TEST(AtomicOperands, ConvertToThePointersType) {
  volatile long long counter = 1;
  EXPECT_EQ(atomic_add_fetch(&counter, 2), 3);
  f16 half(0);
  atomic_add(&half, 1.5F);
  atomic_max(&half, 1U);
  atomic_min(&half, std::int64_t{2});
  EXPECT_EQ(static_cast<float>(half), 1.5F);
}

}  // namespace
}  // namespace strew::test
