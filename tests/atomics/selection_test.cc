// ArgMax and ArgMin under contention, against a search in long double.
#include <gtest/gtest.h>

#include <cmath>
#include <cstdint>
#include <random>
#include <tuple>
#include <vector>

#include "strew/atomics/arg_extreme.h"
#include "strew/tests/atomics/reference.h"
#include "strew/tests/atomics/target.h"

namespace strew::test {
namespace {

// The step that should win has the least of these.
auto standing(const NumberFormat& format, const Step& step) {
  const long double value = format.decode(step.operand[0]) * (step.op == Op::max ? -1 : 1);
  const bool is_number = !std::isnan(value);
  return std::tuple(is_number, is_number ? value : 0, is_number && !std::signbit(value),
                    step.operand[1]);
}

// Each pair of special values has a cell, where it meets some ties. The last cell stays empty.
Steps offers(const NumberFormat& format, Op op) {
  const std::vector<std::uint64_t> values = format.special_values();
  const std::uint64_t indices[] = {0, 1, 77, 0x7FFFFFFF, 0x80000000, 0xFFFFFFFE};
  std::mt19937_64 random(1);
  Steps steps;
  for (const Form form : {Form::plain, Form::warp, Form::plain}) {
    std::uint32_t cell = 0;
    for (const std::uint64_t first : values) {
      for (const std::uint64_t second : values) {
        steps.push_back({op, form, cell, {first, indices[random() % 6]}});
        steps.push_back({op, form, cell++, {second, indices[random() % 6]}});
      }
    }
  }
  return steps;
}

TEST_P(Selection, KeepsTheBestValueAndItsLowestIndex) {
  for (const Op op : {Op::min, Op::max}) {
    Steps steps = offers(format(), op);
    const std::uint32_t filled = steps.back().cell + 1;
    Bytes cells(8 * (filled + 1));
    run(cells, steps);
    Steps reads;
    for (std::uint32_t cell = 0; cell <= filled; ++cell)
      reads.push_back({op, Form::fetch_op, cell});
    run(cells, reads);

    std::vector<const Step*> winners(filled);
    for (const Step& step : steps) {
      const Step*& winner = winners[step.cell];
      if (winner == nullptr || standing(format(), step) < standing(format(), *winner))
        winner = &step;
    }
    for (const Step* winner : winners) {
      const std::uint64_t* const found = reads[winner->cell].result;
      ASSERT_TRUE(format().same(found[0], winner->operand[0]) && found[1] == winner->operand[1])
          << std::hex << op << " gave " << found[0] << " at " << found[1] << ", not "
          << winner->operand[0] << " at " << winner->operand[1];
    }
    EXPECT_EQ(static_cast<std::int64_t>(reads.back().result[1]), -1);
  }
}

TEST(ArgMin, ConvertsOperandsBeforeItComparesThem) {
  ArgMin<f16> least = {};
  least.update(3, 0);
  least.update(2.0001, 5);
  least.update(2, 6);
  EXPECT_EQ(static_cast<float>(least.value()), 2);
  EXPECT_EQ(least.index(), 5);
}

}  // namespace
}  // namespace strew::test
