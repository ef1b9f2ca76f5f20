// What a caller can lend to a context.
#include <gtest/gtest.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "strew/tests/support/every_op.h"
#include "strew/tests/support/scatter_fixture.h"

namespace strew::test {
namespace {

// Hands out exactly what is asked for, filled with rubbish, and with a guard after it.
class CheckingAllocator final : public Allocator {
 public:
  CheckingAllocator(const support::Device& device, bool refuses)
      : device_(device), refuses_(refuses) {}

  void* allocate(std::size_t bytes) override {
    ++allocations;
    if (refuses_) return nullptr;
    block_ = std::make_unique<support::Array<std::uint8_t>>(
        device_, std::vector<std::uint8_t>(bytes + 2 * kAlignment, kRubbish));
    offset_ = -reinterpret_cast<std::uintptr_t>(block_->data()) % kAlignment;
    return block_->data() + offset_;
  }

  void deallocate(void* block, std::size_t bytes) override {
    ++releases;
    EXPECT_EQ(block, block_->data() + offset_);
    const std::vector<std::uint8_t> contents = block_->to_host();
    for (std::size_t i = offset_ + bytes; i < contents.size(); ++i)
      ASSERT_EQ(contents[i], kRubbish);
  }

  int allocations = 0;
  int releases = 0;

 private:
  static constexpr std::uint8_t kRubbish = 0x7B;
  const support::Device& device_;
  bool refuses_;
  std::unique_ptr<support::Array<std::uint8_t>> block_;
  std::size_t offset_ = 0;
};

class LentAllocator : public ScatterFixture {
 protected:
  // Every strategy needs scratch memory for a narrow dtype.
  void expect_with(CheckingAllocator& allocator, Status::Code code) {
    const Tensor out = randomised({dtype(), {30, 24}});
    const Tensor index = random_index(support::Law::zipf, 777, 30);
    const Tensor src = randomised({dtype(), {777, 24}});
    const DeviceTensor device_out(device(), out);
    const Context lent = device().context_with(allocator);
    const Status status = settle(
        scatter_add(lent, device_out.view(), DeviceTensor(device(), index).view(),
                    DeviceTensor(device(), src).view(), {0, Bounds::error, false, strategy()}));
    EXPECT_EQ(status.code(), code) << status.message();
    const Tensor expected =
        status.ok() ? reference_scatter(Reduction::sum, out, index, src, 0, Bounds::error) : out;
    EXPECT_TRUE(same_result(device_out.to_host(), expected, out));
  }
};
INSTANTIATE_TEST_SUITE_P(All, LentAllocator, scatter_parameters(devices(), {DType::bf16}),
                         JoinedName());

TEST_P(LentAllocator, IsAskedOnceAndRepaid) {
  CheckingAllocator allocator(device(), false);
  expect_with(allocator, Status::Code::ok);
  EXPECT_EQ(allocator.allocations, 1);
  EXPECT_EQ(allocator.releases, 1);
}

TEST_P(LentAllocator, RefusalLeavesTheOutputUnchanged) {
  CheckingAllocator allocator(device(), true);
  expect_with(allocator, Status::Code::out_of_memory);
  EXPECT_EQ(allocator.releases, 0);
}

using Starvation = OnBackends<>;
INSTANTIATE_TEST_SUITE_P(All, Starvation, testing::Combine(testing::ValuesIn(devices())),
                         JoinedName());

// Each op allocates once at most, so refusing that one is refusing each in turn.
TEST_P(Starvation, EveryOpAsksAtMostOnceAndBeforeItWrites) {
  int refusals = 0;
  for (const OpCall& op : every_op(device(), 2000)) {
    SCOPED_TRACE(op.name);
    CheckingAllocator generous(device(), false);
    CheckingAllocator refusing(device(), true);
    ASSERT_TRUE(is_ok(
        settle(op.call(device().context_with(generous), DeviceTensor(device(), op.out).view()))));
    EXPECT_LE(generous.allocations, 1);
    EXPECT_EQ(generous.releases, generous.allocations);
    if (generous.allocations == 0) continue;
    ++refusals;
    const DeviceTensor out(device(), op.out);
    EXPECT_TRUE(is_error(settle(op.call(device().context_with(refusing), out.view())),
                         Status::Code::out_of_memory, "could not allocate"));
    EXPECT_EQ(out.to_host().storage(), op.out.storage());
    EXPECT_EQ(refusing.releases, 0);
  }
  EXPECT_GT(refusals, 5);
}

// The views claim far more memory than there is, and none of it may be touched. Under UBSan this
// also shows that measuring the largest problems overflows nothing.
TEST_P(Starvation, TheLargestSizesAreMeasuredAndRefused) {
  CheckingAllocator refusing(device(), true);
  const Context starved = device().context_with(refusing);
  const support::Array<std::int64_t> memory(device(), 3);
  const auto claim = [&](int at, DType dtype, std::int64_t rows, std::int64_t width, bool is_out) {
    View claimed = view(memory.data() + at, {rows, width}, {is_out ? width : 0, is_out ? 1 : 0});
    claimed.dtype = dtype;
    return claimed;
  };
  constexpr std::int64_t kMost = std::int64_t{1} << 47;
  for (const std::int64_t width : {std::int64_t{1}, std::int64_t{1} << 15, kMost / 4}) {
    for (const std::int64_t updates : {std::int64_t{2}, std::int64_t{UINT32_MAX} - 9, kMost}) {
      for (const std::int64_t slots : {std::int64_t{2}, std::int64_t{UINT32_MAX} - 1}) {
        if (std::max(updates, slots) > kMost / width) continue;
        for (int variant = 0; variant < 6 * 6 * 2; ++variant) {
          ScatterOptions options{0, Bounds::error, false, static_cast<Strategy>(variant % 6)};
          options.exact = variant >= 36;
          const Status status = strew::scatter(starved, claim(2, DType::f64, slots, width, true),
                                               view(memory.data(), {updates}, {0}),
                                               claim(1, DType::f64, updates, width, false),
                                               static_cast<Reduce>(variant / 6 % 6), options);
          ASSERT_TRUE(status.code() == Status::Code::out_of_memory ||
                      status.code() == Status::Code::unimplemented)
              << status.message();
        }
      }
    }
  }
}

// An allocator that refuses shows how far a call gets, without the minutes that it would take.
TEST_P(Starvation, AnExactSumOfTooManyTermsIsRefusedWhateverTheMemory) {
  CheckingAllocator refusing(device(), true);
  const Context starved = device().context_with(refusing);
  const support::Array<std::int64_t> zero(device(), Sizes{0});
  const support::Array<float> one(device(), std::vector<float>{1});
  const support::Array<float> out(device(), std::vector<float>{5});
  const int words = partial_words(DType::f32);
  const support::Array<std::int64_t> sums(device(), Sizes(words));
  ScatterOptions options;
  options.exact = true;
  HistogramOptions weighted;
  weighted.exact = true;
  constexpr std::int64_t kMostTerms = std::int64_t{1} << 34;
  for (const std::int64_t terms : {kMostTerms, kMostTerms + 1}) {
    const ConstView index = view(zero.data(), {terms}, {0});
    const ConstView src = view(one.data(), {terms}, {0});
    weighted.weights = src;
    for (const Status& status : {scatter_add(starved, out, index, src, options),
                                 scatter_mean(starved, out, index, src, options),
                                 histogram(starved, out, src, {0, 2}, weighted),
                                 partial_add(starved, view(sums.data(), {1, words}), index, src)}) {
      EXPECT_TRUE(terms > kMostTerms ? is_error(status, Status::Code::unimplemented, "at most 2^34")
                                     : is_error(status, Status::Code::out_of_memory, "allocate"));
    }
  }
  EXPECT_EQ(out.to_host()[0], 5);
}

TEST_P(Starvation, AMeanThatCouldOverflowIsRefusedWhateverTheMemory) {
  CheckingAllocator refusing(device(), true);
  const Context starved = device().context_with(refusing);
  const support::Array<std::int64_t> zero(device(), Sizes{0});
  const support::Array<std::int64_t> out(device(), Sizes{5});
  const auto mean_of = [&](std::int64_t terms) {
    const ConstView zeros = view(zero.data(), {terms}, {0});
    return scatter_mean(starved, out, zeros, zeros);
  };
  constexpr std::int64_t kTooMany = std::int64_t{1} << 32;
  EXPECT_TRUE(is_error(mean_of(kTooMany - 1), Status::Code::out_of_memory, "allocate"));
  EXPECT_TRUE(is_error(mean_of(kTooMany), Status::Code::unimplemented, "under 2^32"));
}

// A build has one vendor at most, so there is always one to report.
TEST(ContextTest, OpsReportAMissingGpu) {
  int unimplemented = 0;
  for (const Context& gpu : {Context::cuda(), Context::hip()}) {
    if (gpu.status().ok()) continue;
    unimplemented += gpu.status().code() == Status::Code::unimplemented;
    std::vector<std::int64_t> counts(2);
    EXPECT_TRUE(is_error(bincount(gpu, counts, std::vector<int>{1}), gpu.status().code(),
                         gpu.status().message()));
    EXPECT_FALSE(gpu.check().ok());
  }
  EXPECT_GE(unimplemented, 1);
}

}  // namespace
}  // namespace strew::test
