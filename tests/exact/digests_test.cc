// One table of digests, which the big-integer reference gives, holds on every device, thread count
// and strategy, in any order, and however the updates are split.
#include <gtest/gtest.h>

#include <cfenv>
#include <cstdint>
#include <map>
#include <numeric>
#include <thread>
#include <vector>

#include "strew/tests/support/big_sum.h"
#include "strew/tests/support/hard_terms.h"
#include "strew/tests/support/scatter_fixture.h"

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

namespace strew::test {
namespace {

struct Digests {
  DType dtype;
  std::int64_t width;
  std::uint64_t sum;
  std::uint64_t mean;
};

std::ostream& operator<<(std::ostream& stream, const Digests& row) {
  return stream << row.dtype << 'x' << row.width;
}

constexpr Digests kTable[] = {
    {DType::f64, 1, 0xD23D0FBC17F39DDA, 0x3FA8B7CF1C5477F3},
    {DType::f64, 6, 0x237CDA23F4439A48, 0xEDBEF0861E6398B8},
    {DType::f32, 1, 0x36E249955D649047, 0xE1051EC88FB696D8},
    {DType::f32, 7, 0x53D5FC88993C20EE, 0xC7B2DB74338E5EBF},
    {DType::f32, 24, 0x7103E8681C5B71EE, 0xE6C9D93F060100C7},
    {DType::f16, 1, 0x0649DFF6759E16E4, 0x40DA2BB1BDA140C3},
    {DType::f16, 16, 0x19016511789107B1, 0xF0EBC21A285B8B8F},
    {DType::bf16, 3, 0x5A90010E2D1BF8C1, 0x4798ACE53A91E734},
    {DType::bf16, 24, 0x5F703D5277B09A82, 0xE779B40C9B3A45C5},
    {DType::f8e4m3, 16, 0xF7F4F34E88315332, 0x0B76166AA5637463},
    {DType::f8e5m2, 8, 0x8D7366D8F7556A9A, 0xCBF44FF4E953913C},
    {DType::f8e4m3fnuz, 2, 0x52DA0F623B0AEC3C, 0x7DBB5E021F4BD68F},
    {DType::f8e5m2fnuz, 4, 0xCFF929336A3DFA6D, 0x1435078A4FA833F8},
};

constexpr std::int64_t kSlots = 150;

// FNV-1a, over whole elements.
std::uint64_t digest_of(const Tensor& tensor) {
  std::uint64_t digest = 0xCBF29CE484222325;
  for (std::int64_t i = 0; i < tensor.size(); ++i) {
    digest = (digest ^ tensor.bits(i)) * 0x100000001B3;
    digest ^= digest >> 32;
  }
  return digest;
}

struct Update {
  std::int64_t slot;
  std::vector<std::uint64_t> row;
};
using Updates = std::vector<Update>;

// In slot order. Most slots have a few updates, some none, and two thousands.
Updates make_updates(const Digests& row) {
  Random random(row.width);
  Updates updates;
  for (std::int64_t slot = 0; slot < kSlots; ++slot) {
    const std::int64_t count =
        slot % 70 == 40 ? 3000 : static_cast<std::int64_t>(random() % (slot % 9 == 0 ? 90 : 9));
    updates.resize(updates.size() + count, {slot, {}});
    for (std::int64_t column = 0; column < row.width; ++column) {
      const auto hardship = static_cast<Hardship>(slot % 4 == 3 ? 0 : random() % kHardships);
      auto update = updates.end() - count;
      for (const std::uint64_t bits : hard_terms(random, format_of(row.dtype), hardship, count))
        (update++)->row.push_back(bits);
    }
  }
  return updates;
}

const Updates& updates_of(const Digests& row) {
  static std::map<std::pair<DType, std::int64_t>, Updates> made;
  Updates& updates = made[{row.dtype, row.width}];
  if (updates.empty()) updates = make_updates(row);
  return updates;
}

TEST(ExactDigests, AreTheReferences) {
  for (const Digests& row : kTable) {
    const NumberFormat& format = format_of(row.dtype);
    std::vector<BigSum> sums(kSlots * row.width);
    for (const Update& update : updates_of(row)) {
      for (std::int64_t i = 0; i < row.width; ++i)
        sums[update.slot * row.width + i].add(format.decode(update.row[i]));
    }
    Tensor sum(row.dtype, {kSlots, row.width});
    Tensor mean = sum;
    for (std::int64_t i = 0; i < sum.size(); ++i) {
      sum.set_bits(i, sums[i].rounded(format));
      mean.set_bits(i, sums[i].rounded(format, sums[i].terms()));
    }
    EXPECT_TRUE(digest_of(sum) == row.sum && digest_of(mean) == row.mean)
        << row << " should have 0x" << std::hex << digest_of(sum) << ", 0x" << digest_of(mean);
  }
}

class SameBits : public OnBackends<Digests> {
 protected:
  struct Inputs {
    DeviceTensor index;
    DeviceTensor src;
  };

  [[nodiscard]] Digests row() const { return parameter<Digests>(); }

  [[nodiscard]] Updates shuffled(std::uint64_t seed) const {
    Updates updates = updates_of(row());
    Random random(seed);
    shuffle(random, updates);
    return updates;
  }

  [[nodiscard]] Inputs upload(const Updates& updates) const {
    const auto count = static_cast<std::int64_t>(updates.size());
    Tensor index(DType::i64, {count});
    Tensor src(row().dtype, {count, row().width});
    for (std::int64_t e = 0; e < count; ++e) {
      index.set_bits(e, updates[e].slot);
      for (std::int64_t i = 0; i < row().width; ++i)
        src.set_bits(e * row().width + i, updates[e].row[i]);
    }
    return {{device(), index}, {device(), src}};
  }

  // compute(out, reduce) only writes.
  template <class Compute>
  void expect_digests(Compute compute) const {
    for (const Reduce reduce : {Reduce::sum, Reduce::mean}) {
      const DeviceTensor out(device(), Tensor(row().dtype, {kSlots, row().width}));
      ASSERT_TRUE(is_ok(settle(compute(out.view(), reduce))));
      EXPECT_EQ(digest_of(out.to_host()), reduce == Reduce::sum ? row().sum : row().mean)
          << (reduce == Reduce::sum ? "sum" : "mean");
    }
  }

  void expect_digests(const Context& on, const Index& index, const Inputs& inputs,
                      Strategy strategy) const {
    ScatterOptions options{0, Bounds::error, false, strategy};
    options.fill = 0;
    options.exact = true;
    expect_digests([&](const View& out, Reduce reduce) {
      return strew::scatter(on, out, index, inputs.src.view(), reduce, options);
    });
  }

  void expect_digests_of_every_strategy(const Context& on, std::uint64_t seed) const {
    const Inputs sorted = upload(updates_of(row()));
    const Inputs any = upload(shuffled(seed));
    for (const Strategy strategy : every_strategy()) {
      if (!parameter<Backend>().has(strategy)) continue;
      SCOPED_TRACE(strategy);
      const Inputs& inputs = strategy == Strategy::segmented ? sorted : any;
      expect_digests(on, inputs.index.view(), inputs, strategy);
    }
    expect_digests(on, Plan(on, any.index.view(), kSlots), any, Strategy::automatic);
  }
};
INSTANTIATE_TEST_SUITE_P(All, SameBits,
                         testing::Combine(testing::ValuesIn(all_backends()),
                                          testing::ValuesIn(kTable)),
                         JoinedName());

TEST_P(SameBits, UnderEveryStrategyAndThreadCount) {
  if (!device().is_cpu()) return expect_digests_of_every_strategy(context(), 1);
  for (const int threads : {1, 2, 16}) {
    SCOPED_TRACE(threads);
    EagerPool pool(threads);
    expect_digests_of_every_strategy(Context::cpu(&pool), threads);
  }
}

TEST_P(SameBits, FromShards) {
  const Updates updates = shuffled(3);
  const Tensor empty(DType::i64, {kSlots, row().width, partial_words(row().dtype)});
  const auto add = [&](const DeviceTensor& sums, std::int64_t begin, std::size_t end,
                       Strategy strategy) {
    const Inputs shard =
        upload({updates.begin() + begin, updates.begin() + static_cast<std::int64_t>(end)});
    const PartialAddOptions options{
        0, Bounds::error, parameter<Backend>().has(strategy) ? strategy : Strategy::automatic};
    ASSERT_TRUE(is_ok(settle(
        partial_add(context(), sums.view(), shard.index.view(), shard.src.view(), options))));
  };
  const DeviceTensor shards[] = {{device(), empty}, {device(), empty}, {device(), empty}};
  add(shards[0], 0, 1000, Strategy::direct);
  add(shards[0], 1000, 1000, Strategy::automatic);
  add(shards[0], 1000, 1001, Strategy::automatic);
  add(shards[1], 1001, 4000, Strategy::privatized);
  add(shards[2], 4000, updates.size(), Strategy::partitioned);
  ASSERT_TRUE(
      is_ok(settle(partial_merge(context(), shards[1].view(), shards[0].view(), row().dtype))));

  // As an all-reduce would merge them.
  Tensor total = shards[1].to_host();
  const Tensor last = shards[2].to_host();
  for (std::int64_t i = 0; i < total.size(); ++i) total.set_bits(i, total.bits(i) + last.bits(i));
  const DeviceTensor merged(device(), total);
  expect_digests([&](const View& out, Reduce reduce) {
    return partial_round(context(), out, merged.view(), row().dtype, {reduce});
  });
}

void flush_to_zero_and_round_up() {
  std::fesetround(FE_UPWARD);
#ifdef __x86_64__
  _mm_setcsr(_mm_getcsr() | 0x8040);
#else
  __builtin_aarch64_set_fpcr(__builtin_aarch64_get_fpcr() | 1U << 24);
#endif
}

bool flushes() {
  volatile float tiny = 1e-40F;
  tiny = tiny * 0.5F;
  return tiny == 0;
}

TEST_P(SameBits, OnAHostThatFlushesToZero) {
  static_cast<void>(updates_of(row()));
  // Threads inherit the mode of the one that starts them, and this one takes it away with it.
  std::thread([&] {
    flush_to_zero_and_round_up();
    EagerPool pool(3);
    expect_digests_of_every_strategy(device().is_cpu() ? Context::cpu(&pool) : context(), 4);
    EXPECT_TRUE(flushes()) << "the caller's mode was not given back";
    pool.run(6, [](int /*task*/) { EXPECT_TRUE(flushes()); });
  }).join();
}

TEST(RoundingMode, DoesNotMoveTheEdgesOfBins) {
  const std::vector<double> samples = {0.3};
  std::vector<std::int64_t> counts(10);
  std::thread([&] {
    std::fesetround(FE_DOWNWARD);
    EXPECT_TRUE(is_ok(histogram(Context::cpu(), counts, samples, {0, 1})));
  }).join();
  EXPECT_EQ(counts[2], 1);  // As with NumPy, whose fourth edge is 0.30000000000000004.
}

}  // namespace
}  // namespace strew::test
