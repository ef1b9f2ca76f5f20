// Every operation and form, on each target's type, alone and under contention.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <random>
#include <utility>
#include <vector>

#include "strew/tests/atomics/reference.h"
#include "strew/tests/atomics/target.h"

namespace strew::test {
namespace {

using Words = std::vector<std::uint64_t>;

bool has_form(Op op, Form form) {
  if (form == Form::through_view) return op == Op::add;
  if (form == Form::warp) return op == Op::add || op == Op::min || op == Op::max;
  return op < Op::load || form == (op == Op::store ? Form::plain : Form::fetch_op);
}

// The operations and forms that a target has.
std::vector<std::pair<Op, Form>> calls_of(const Target& target) {
  std::vector<std::pair<Op, Form>> calls;
  for (int number = 0; number <= static_cast<int>(Op::update); ++number) {
    const auto op = static_cast<Op>(number);
    if (!is_defined(target.format, op)) continue;
    for (const Form form :
         {Form::plain, Form::fetch_op, Form::op_fetch, Form::through_view, Form::warp}) {
      if (has_form(op, form) && target.has(op, form)) calls.emplace_back(op, form);
    }
  }
  return calls;
}

bool returns_after(Form form) { return form == Form::op_fetch || form == Form::through_view; }

// What a lane holds after a step, given every lane of the cell before it.
std::uint64_t lane_after(const Target& target, const Step& step, int lane,
                         const std::uint64_t* before) {
  const bool fails = target.compares_whole && step.op == Op::compare_exchange &&
                     std::count(before, before + target.lanes, step.expected) < target.lanes;
  return fails ? before[lane] : value_after(target.format, step, lane, before[lane]);
}

// Runs steps on `values`, which has a word for each lane of each cell. The cells are packed, so
// narrow ones share words, and the bytes after them must not change.
void run_on(const Target& target, Words& values, Steps& steps) {
  const std::size_t size = target.format.bytes;
  Bytes bytes(values.size() * size / 4 * 4 + 4, 0xFF);
  for (std::size_t i = 0; i < values.size(); ++i) std::memcpy(&bytes[i * size], &values[i], size);
  target.run(bytes, steps);
  for (std::size_t i = 0; i < values.size(); ++i) std::memcpy(&values[i], &bytes[i * size], size);
  for (std::size_t i = values.size() * size; i < bytes.size(); ++i) ASSERT_EQ(bytes[i], 0xFF);
}

Words special_values(const NumberFormat& format) {
  if (is_bool(format)) return {0, 1};
  Words values = format.special_values();
  values.push_back(format.encode(-1));
  // Either side of where a GPU's flushing add becomes safe, and of where it would be wrong.
  for (const long double tiny : {0x1p-101L, 0x1p-102L, 0x1.000002p-104L, 0x1p-104L}) {
    if (format.bias == kF32.bias)
      values.insert(values.end(), {format.encode(tiny), format.encode(-tiny)});
  }
  return values;
}

// Small floats, with zeros and subnormals among them, or integers of any size.
class RandomValues {
 public:
  explicit RandomValues(const NumberFormat& format) : format_(format) {
    for (int i = 0; format.is_float() && i < 200; ++i) {
      const long double magnitude = std::uniform_real_distribution<double>(0.5, 3)(random_);
      floats_.push_back(i < 10 ? i % 2 : format.encode(i % 2 == 0 ? magnitude : -magnitude));
    }
  }

  std::uint64_t operator()(Op op = Op::exchange) {
    if (is_bool(format_)) return random_() % 2;
    if (!format_.is_float())
      return valid_operand(format_, op, random_() >> (64 - 8 * format_.bytes));
    // A tiny divisor would soon make an infinity, and then a NaN.
    const std::size_t first = op == Op::div ? 10 : 0;
    return floats_[first + random_() % (floats_.size() - first)];
  }

  std::size_t below(std::size_t count) { return random_() % count; }

 private:
  NumberFormat format_;
  std::mt19937_64 random_{2026};
  Words floats_;
};

TEST_P(Conformance, EveryPairOfSpecialValues) {
  const NumberFormat& f = format();
  const int lanes = GetParam().lanes;
  const Words values = special_values(f);
  // For floats this is a NaN with a payload, which an add of zero to a neighbour would change.
  const std::uint64_t untouched = is_bool(f) ? 1 : ~std::uint64_t{0} >> (64 - 8 * f.bytes);
  for (const auto& [op, form] : calls_of(GetParam())) {
    Words before;
    Steps steps;
    for (std::size_t pair = 0; pair < values.size() * values.size(); pair += lanes) {
      if (steps.size() % 2 == 0) before.insert(before.end(), lanes, untouched);
      Step& step =
          steps.emplace_back(Step{op, form, static_cast<std::uint32_t>(before.size() / lanes)});
      for (int lane = 0; lane < lanes; ++lane) {
        before.push_back(values[(pair + lane) % values.size()]);
        const std::uint64_t operand =
            values[((pair + lane) / values.size() + lane) % values.size()];
        step.operand[lane] = valid_operand(f, op, operand);
      }
      step.expected = pair / values.size() % 2 == 0 ? before.back() : step.operand[0];
    }

    Words after = before;
    run_on(GetParam(), after, steps);
    for (const Step& step : steps) {
      for (int lane = 0; lane < lanes; ++lane) {
        const std::size_t i = step.cell * lanes + lane;
        const std::uint64_t expected = lane_after(GetParam(), step, lane, &before[i - lane]);
        // Moves keep every bit. Arithmetic may give any NaN.
        const bool stored = op >= Op::load ? after[i] == expected : f.same(after[i], expected);
        const bool returned = form == Form::fetch_op
                                  ? step.result[lane] == before[i]
                                  : !returns_after(form) || f.same(step.result[lane], expected);
        ASSERT_TRUE(stored && returned)
            << std::hex << op << ' ' << form << " of " << before[i] << " and " << step.operand[lane]
            << " stored " << after[i] << " and returned " << step.result[lane];
        after[i] = before[i];
      }
    }
    ASSERT_EQ(after, before) << op << ' ' << form << " changed a neighbour";
  }
}

// Cell c matches in the lanes that are the bits of c.
TEST_P(Conformance, CompareExchangeWithEachSetOfLanesMatching) {
  if (!GetParam().has(Op::compare_exchange, Form::fetch_op))
    GTEST_SKIP() << "it has no compare-exchange";
  const int lanes = GetParam().lanes;
  const std::uint32_t all = (1U << lanes) - 1;
  const std::uint64_t next = is_bool(format()) ? 0 : 7;
  Words values;
  Words expected;
  Steps steps;
  for (std::uint32_t cell = 0; cell <= all; ++cell) {
    steps.push_back({Op::compare_exchange, Form::fetch_op, cell, {next, next, next, next}, 1});
    for (int lane = 0; lane < lanes; ++lane) {
      values.push_back(cell >> lane & 1);
      const bool succeeds = GetParam().compares_whole ? cell == all : values.back() == 1;
      expected.push_back(succeeds ? next : values.back());
    }
  }
  run_on(GetParam(), values, steps);
  EXPECT_EQ(values, expected);
}

void expect_chains(const Target& target, Words first, Steps steps) {
  Words last = first;
  run_on(target, last, steps);
  std::vector<std::vector<Link>> links(first.size());
  for (const Step& step : steps) {
    for (int lane = 0; lane < target.lanes; ++lane) {
      links[step.cell * target.lanes + lane].push_back(
          {step.result[lane], lane_after(target, step, lane, step.result)});
    }
  }
  for (std::size_t i = 0; i < first.size(); ++i) {
    ASSERT_TRUE(forms_chain(target.format, first[i], links[i], last[i])) << "lane " << i;
  }
}

// Instructions and loops meet on a few cells. Exchanges keep the values from getting stuck.
TEST_P(Conformance, AllOperationsAtOnceFormAChain) {
  constexpr std::uint32_t kCells = 3;
  std::vector<Op> ops;
  for (const auto& [op, form] : calls_of(GetParam())) {
    if (form == Form::fetch_op) ops.insert(ops.end(), op == Op::exchange ? 3 : 1, op);
  }
  RandomValues random(format());
  Steps steps(20000 / GetParam().lanes);
  for (std::size_t i = 0; i < steps.size(); ++i) {
    Step& step = steps[i];
    step = {ops[random.below(ops.size())], Form::fetch_op, static_cast<std::uint32_t>(i % kCells)};
    for (std::uint64_t& operand : step.operand) operand = random(step.op);
    step.expected = i < kCells ? 0 : steps[i - kCells].operand[0];
  }
  expect_chains(GetParam(), Words(kCells * GetParam().lanes, 0), steps);
}

// A NaN that is already there must win, or lose, at every step and whatever its sign.
TEST_P(Conformance, ExtremesFormAChain) {
  constexpr std::uint32_t kCells = 101;
  const Words specials = special_values(format());
  RandomValues random(format());
  for (const Op op : {Op::min, Op::max, Op::fmin, Op::fmax}) {
    if (!GetParam().has(op, Form::fetch_op)) continue;
    Words first(kCells * GetParam().lanes);
    for (std::size_t i = 0; i < first.size(); ++i) first[i] = specials[i % specials.size()];
    Steps steps(kCells * 32 / GetParam().lanes);
    for (std::size_t i = 0; i < steps.size(); ++i) {
      steps[i] = {op, Form::fetch_op, static_cast<std::uint32_t>(i % kCells)};
      for (std::uint64_t& operand : steps[i].operand) {
        operand = random.below(8) == 0 ? specials[random.below(specials.size())] : random();
      }
    }
    expect_chains(GetParam(), first, steps);
  }
}

// An extreme that replaced a NaN and then put it back would undo the exchange that came between.
TEST_P(Conformance, ExtremesBesideStoresOfNanFormAChain) {
  const NumberFormat& f = format();
  if (!f.is_float() || !GetParam().has(Op::exchange, Form::fetch_op))
    GTEST_SKIP() << "it cannot store a NaN";
  if (!GetParam().has(Op::min, Form::fetch_op)) GTEST_SKIP() << "its values have no order";
  constexpr std::uint32_t kCells = 5;
  RandomValues random(f);
  const std::uint64_t nans[] = {f.encode(NAN),
                                f.encode(NAN) | std::uint64_t{1} << (8 * f.bytes - 1)};
  for (const Op op : {Op::min, Op::max, Op::fmin, Op::fmax}) {
    Steps steps(4000 / GetParam().lanes);
    for (std::size_t i = 0; i < steps.size(); ++i) {
      const bool exchanges = random.below(2) == 0;
      steps[i] = {exchanges ? Op::exchange : op, Form::fetch_op,
                  static_cast<std::uint32_t>(i % kCells)};
      for (std::uint64_t& operand : steps[i].operand) {
        operand = exchanges && random.below(2) == 0 ? nans[random.below(2)] : random();
      }
    }
    expect_chains(GetParam(), Words(kCells * GetParam().lanes, 0), steps);
  }
}

// A start, and an operand for each round, such that the order of the rounds does not matter but
// the loss of one does. Where they are all the same, that holds even if the operation rounds.
struct Rounds {
  std::uint64_t start;
  Words operands;
};

Rounds rounds_for(const NumberFormat& f, Op op) {
  constexpr int kRounds = 8;
  const auto same = [&](long double start, long double operand) {
    return Rounds{f.encode(start), Words(kRounds, f.encode(operand))};
  };
  if (is_bool(f)) {
    Rounds rounds = same(op == Op::bit_and || op == Op::min || op == Op::fmin, 1);
    if (op != Op::bit_xor) rounds.operands.assign(kRounds, rounds.start);
    rounds.operands[5] ^= 1;
    return rounds;
  }
  Rounds rounds = same(0, 1);
  if (op == Op::mul) rounds = same(1, f.is_float() ? 1.5 : 3);
  if (op == Op::div) rounds = same(f.largest(), 2);
  if (op == Op::mod) rounds = same(100, 7);
  if (op == Op::lshift || op == Op::rshift) rounds = same(op == Op::lshift ? 1 : f.largest(), 1);
  if (op == Op::bit_and) rounds.start = f.encode(-1);
  if (op >= Op::min && op <= Op::fmax) rounds.start = f.encode(4);
  for (int i = 0; i < kRounds; ++i) {
    if (op == Op::bit_and) rounds.operands[i] = rounds.start ^ 1U << i;
    if (op == Op::bit_or || op == Op::bit_xor) rounds.operands[i] = 1U << i;
    if (op >= Op::min && op <= Op::fmax) rounds.operands[i] = f.encode((3 * i + 1) % 8);
  }
  return rounds;
}

// Threads sweep the same cells side by side, a round each.
TEST_P(Conformance, NoFormLosesAnUpdate) {
  const NumberFormat& f = format();
  const int lanes = GetParam().lanes;
  const std::uint32_t cells = 1021 / lanes;
  for (const auto& [op, form] : calls_of(GetParam())) {
    if (op >= Op::load) continue;
    const Rounds rounds = rounds_for(f, op);
    Words history = {rounds.start};
    Steps steps;
    for (const std::uint64_t operand : rounds.operands) {
      Step step{op, form, 0, {operand, operand, operand, operand}};
      history.push_back(value_after(f, step, 0, history.back()));
      for (; step.cell < cells; ++step.cell) steps.push_back(step);
    }
    Words values(cells * lanes, rounds.start);
    run_on(GetParam(), values, steps);
    ASSERT_EQ(values, Words(values.size(), history.back())) << op << ' ' << form;

    // With one operand throughout, each cell must have returned the whole history.
    const bool one_operand = rounds.operands == Words(rounds.operands.size(), rounds.operands[0]);
    if (!one_operand || form == Form::plain || form == Form::warp) continue;
    history.erase(returns_after(form) ? history.begin() : history.end() - 1);
    Words returned(history.size());
    for (std::size_t i = 0; i < values.size(); ++i) {
      for (std::size_t round = 0; round < returned.size(); ++round) {
        returned[round] = steps[round * cells + i / lanes].result[i % lanes];
      }
      ASSERT_TRUE(std::is_permutation(returned.begin(), returned.end(), history.begin()))
          << op << ' ' << form;
    }
  }
}

// As many ones into each cell as it can count, from lanes that share cells in every pattern.
TEST_P(Conformance, HotCellsLoseNoUpdate) {
  const NumberFormat& f = format();
  const std::size_t per_cell = f.is_float() ? 2 << std::min(f.mantissa_bits, 11) : 4099;
  const Op op = is_bool(f) ? Op::bit_xor : Op::add;
  const std::uint64_t one = f.encode(1);
  RandomValues random(f);
  for (const auto& call : calls_of(GetParam())) {
    if (call.first != op) continue;
    Words values((8000 / per_cell + 1) * GetParam().lanes, 0);
    Steps steps(values.size() / GetParam().lanes * per_cell,
                {op, call.second, 0, {one, one, one, one}});
    for (std::size_t i = 0; i < steps.size(); ++i) {
      steps[i].cell = static_cast<std::uint32_t>(i / per_cell);
      if (i % 3 == 0) std::swap(steps[i].cell, steps[random.below(i + 1)].cell);
      if (i % 7 == 0) steps[i].form = Form::plain;  // So that warps diverge.
    }
    run_on(GetParam(), values, steps);
    EXPECT_EQ(values, Words(values.size(), is_bool(f) ? 1 : f.encode(per_cell))) << call.second;
  }
}

// Stores and loads on the middle cell, while its neighbours count or toggle.
TEST_P(Conformance, StoresAreWholeAndSpareTheirNeighbours) {
  if (!GetParam().has(Op::store, Form::plain)) GTEST_SKIP() << "this interface has no store";
  const NumberFormat& f = format();
  const int lanes = GetParam().lanes;
  const std::uint64_t ones = is_bool(f) ? 1 : ~std::uint64_t{0} >> (64 - 8 * f.bytes);
  const Op counts = is_bool(f) ? Op::bit_xor : Op::exchange;
  RandomValues random(f);
  Steps steps(8000);
  for (std::size_t i = 0; i < steps.size(); ++i) {
    const std::uint64_t word = i % 2 == 0 ? random() : (i % 8 == 1 ? ones : 0);
    const Op op = i % 2 == 0 ? counts : (i % 4 == 1 ? Op::store : Op::load);
    steps[i] = {op,
                Form::fetch_op,
                i % 2 == 1   ? 1U
                : i % 4 == 0 ? 0U
                             : 2U,
                {word, word, word, word}};
  }
  Words values(3 * lanes, 0);
  run_on(GetParam(), values, steps);
  for (int lane = 0; lane < lanes; ++lane) {
    std::vector<Link> links[3];
    for (const Step& step : steps) {
      const std::uint64_t seen = step.result[lane];
      ASSERT_TRUE(step.op != Op::load || seen == 0 || seen == ones) << std::hex << seen;
      links[step.cell].push_back({seen, value_after(f, step, lane, seen)});
    }
    EXPECT_TRUE(forms_chain(f, 0, links[0], values[lane]));
    EXPECT_TRUE(forms_chain(f, 0, links[2], values[2 * lanes + lane]));
  }
}

TEST(ChainCheck, FindsLostAndInventedUpdates) {
  EXPECT_TRUE(forms_chain(kI32, 0, {{1, 2}, {2, 2}, {0, 1}}, 2));
  EXPECT_FALSE(forms_chain(kI32, 0, {{0, 1}, {0, 1}}, 1));
  EXPECT_FALSE(forms_chain(kI32, 0, {{0, 1}, {1, 2}}, 1));
  EXPECT_FALSE(forms_chain(kI32, 0, {{0, 1}, {5, 6}, {6, 5}}, 1));
}

}  // namespace
}  // namespace strew::test
