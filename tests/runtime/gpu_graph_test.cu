// Every op is captured in a graph, and replayed with a new index.
#include <gtest/gtest.h>

#include <cstdint>
#include <functional>
#include <random>
#include <string>
#include <vector>

#include "strew/bench/support/gpu.h"
#include "strew/tests/support/scatter_fixture.h"

namespace strew::test {
namespace {

using support::Array;

constexpr std::int64_t kUpdates = 20000;
constexpr std::int64_t kSlots = 50;
constexpr std::int64_t kWidth = 16;

// The same tensors on either device. `index` and `offsets` change between replays.
struct Tensors {
  explicit Tensors(const support::Device& device)
      : index(device, 2 * kUpdates),
        offsets(device, kSlots + 1),
        values(device, kUpdates * kWidth),
        floats(device, kUpdates * kWidth),
        longs(device, kSlots * kSlots),
        doubles(device, kSlots),
        storage(device, Plan::bytes(kUpdates, kSlots)) {}

  void reset(std::uint64_t seed) const {
    index.assign(support::make_index(seed % 2 == 0 ? support::Law::zipf : support::Law::uniform,
                                     2 * kUpdates, kSlots, seed));
    const Sizes starts = support::make_index(support::Law::sorted, kSlots + 1, kUpdates, seed);
    offsets.assign(starts);
    std::mt19937_64 random(seed);
    std::vector<float> numbers(values.size());
    for (float& number : numbers) number = random() % 2 == 0 ? 1 : -1;
    values.assign(numbers);
    floats.assign(std::vector<float>(floats.size(), 1));
    longs.assign(Sizes(longs.size()));
    doubles.assign(std::vector<double>(kSlots));
  }

  [[nodiscard]] ConstView line() const { return view(index.data(), {kUpdates}); }
  [[nodiscard]] ConstView other_line() const { return view(index.data() + kUpdates, {kUpdates}); }
  [[nodiscard]] ConstView pairs() const { return view(index.data(), {kUpdates, 2}); }
  [[nodiscard]] ConstView src(std::int64_t rows = kUpdates, std::int64_t width = kWidth) const {
    return view(values.data(), {rows, width});
  }
  [[nodiscard]] ConstView column() const { return view(values.data(), {kUpdates}); }
  [[nodiscard]] View out(std::int64_t rows = kSlots, std::int64_t width = kWidth) const {
    return view(floats.data(), {rows, width});
  }
  [[nodiscard]] View counts() const { return view(longs.data(), {kSlots}); }

  Array<std::int64_t> index;
  Array<std::int64_t> offsets;
  Array<float> values;
  Array<float> floats;
  Array<std::int64_t> longs;
  Array<double> doubles;
  Array<std::uint8_t> storage;
};

struct Call {
  std::string name;
  std::function<Status(const Context&, const Tensors&)> run;
};

std::ostream& operator<<(std::ostream& stream, const Call& call) { return stream << call.name; }

ScatterOptions exactly(Strategy strategy) {
  ScatterOptions options{0, Bounds::error, false, strategy};
  options.exact = true;
  return options;
}

std::vector<Call> every_op() {
  using C = const Context&;
  using T = const Tensors&;
  return {
      {"mul", [](C c, T t) { return scatter_mul(c, t.out(), t.line(), t.src()); }},
      {"mean", [](C c, T t) { return scatter_mean(c, t.out(), t.line(), t.src()); }},
      {"assign",
       [](C c, T t) { return strew::scatter(c, t.out(), t.line(), t.src(), Reduce::assign); }},
      {"positions",
       [](C c, T t) {
         ScatterOptions options;
         options.fill = 0;
         options.nan = Nan::skip;
         options.positions = view(t.longs.data(), {kSlots, kWidth});
         return scatter_min(c, t.out(), t.line(), t.src(), options);
       }},
      {"exact_by_runs",
       [](C c, T t) {
         return scatter_mean(c, t.out(), t.line(), t.src(), exactly(Strategy::grouped));
       }},
      {"exact_by_table",
       [](C c, T t) {
         return scatter_add(c, t.out(), t.line(), t.src(), exactly(Strategy::privatized));
       }},
      {"partial_sums",
       [](C c, T t) {
         const View sums = view(t.longs.data(), {kSlots, partial_words(DType::f32)});
         const Status status = partial_add(c, sums, t.line(), t.column());
         return status.ok() ? partial_round(c, view(t.floats.data(), {kSlots}), sums, DType::f32)
                            : status;
       }},
      {"elements",
       [](C c, T t) { return scatter_add(c, t.out(kSlots, 2), t.pairs(), t.src(kUpdates, 2)); }},
      {"coordinates",
       [](C c, T t) {
         return scatter_add(c, t.out(kSlots, kSlots), Index::coordinates(t.pairs()), t.column());
       }},
      {"offsets",
       [](C c, T t) { return scatter_add(c, t.out(), Index::offsets(t.offsets), t.src()); }},
      {"plan",
       [](C c, T t) {
         return scatter_add(c, t.out(), Plan(c, t.line(), kSlots, {Bounds::error, t.storage}),
                            t.src());
       }},
      {"gather", [](C c, T t) { return gather(c, t.out(kUpdates), t.line(), t.src(kSlots)); }},
      {"gather_scatter",
       [](C c, T t) {
         return gather_scatter(c, t.out(), t.line(), t.src(kSlots), {t.other_line(), t.column()});
       }},
      {"softmax",
       [](C c, T t) { return scatter_softmax(c, t.out(kUpdates), t.line(), t.src(), kSlots); }},
      {"logsumexp", [](C c, T t) { return scatter_logsumexp(c, t.out(), t.line(), t.src()); }},
      {"var", [](C c, T t) { return scatter_var(c, t.out(), t.line(), t.src()); }},
      {"bincount",
       [](C c, T t) {
         return bincount(c, t.counts(), t.line(), {Bounds::error, Strategy::partitioned});
       }},
      {"histogram", [](C c, T t) { return histogram(c, t.counts(), t.line(), {0, 40}); }},
      {"weighted_histogram",
       [](C c, T t) {
         return histogram(c, view(t.floats.data(), {kSlots + 2}), t.line(), t.offsets,
                          {{}, nullptr, t.column(), true});
       }},
      {"histogramdd",
       [](C c, T t) {
         return histogramdd(c, view(t.longs.data(), {5, 7}), t.pairs(), {{0, 40}, {3, 30}});
       }},
      {"edges", [](C c, T t) { return histogram_edges(c, t.doubles, t.offsets); }},
      {"density",
       [](C c, T t) {
         return histogram_density(c, t.doubles, view(t.index.data(), {kSlots}), {{0, 1}});
       }},
  };
}

using Graphs = OnBackends<Call>;
INSTANTIATE_TEST_SUITE_P(All, Graphs,
                         testing::Combine(testing::Values(gpu_backend()),
                                          testing::ValuesIn(every_op())),
                         JoinedName());

// The other suites compare both devices with the reference. Here the CPU stands for it.
TEST_P(Graphs, ReplayWithANewIndex) {
  const auto cpu = support::open_cpu();
  const Tensors expected(*cpu);
  const Tensors got(device());
  support::Graph graph;
  const Context captured = support::gpu_context_on(graph.stream());
  const Status status = graph.capture([&] { return parameter<Call>().run(captured, got); });
  ASSERT_TRUE(is_ok(status));

  for (const std::uint64_t seed : {1, 2}) {
    expected.reset(seed);
    got.reset(seed);
    ASSERT_TRUE(is_ok(parameter<Call>().run(cpu->context(), expected)));
    graph.replay();
    ASSERT_TRUE(is_ok(captured.check()));
    ASSERT_EQ(got.longs.to_host(), expected.longs.to_host());
    ASSERT_EQ(got.doubles.to_host(), expected.doubles.to_host());
    const std::vector<float> floats = got.floats.to_host();
    for (std::size_t i = 0; i < floats.size(); ++i) {
      const float wanted = expected.floats.data()[i];
      ASSERT_NEAR(floats[i], wanted, 1e-4 * std::abs(wanted));
    }
  }
}

}  // namespace
}  // namespace strew::test
