#include "strew/examples/demo/analysis.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <functional>

namespace strew::demo {
namespace {

using support::Array;
using support::require;

constexpr int kTimedRuns = 9;
constexpr double kDamping = 0.85;

template <class T>
std::vector<T> joined(std::vector<T> first, const std::vector<T>& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

template <class T>
std::size_t bytes_of(const Array<T>& array) {
  return array.size() * sizeof(T);
}

class Analyser {
 public:
  Analyser(const support::Device& device, const Graph& graph)
      : device_(device),
        nodes_(graph.ids.size()),
        senders_(joined(graph.from, graph.to)),
        receivers_(joined(graph.to, graph.from)),
        index_(device, receivers_),
        messages_(device, senders_.size()) {}

  Analysis run() {
    count_degrees();
    rank_pages();
    find_best_neighbours();
    bin_degrees();
    return result_;
  }

 private:
  void count_degrees() {
    std::vector<std::int64_t> expected(nodes_);
    for (const std::int32_t node : receivers_) ++expected[node];

    const Array<std::int64_t> degrees(device_, nodes_);
    result_.degrees = measure("bincount", degrees, {}, bytes_of(index_), [&](Strategy* chosen) {
      return bincount(device_.context(), degrees, index_, {Bounds::error, {}, chosen});
    });
    result_.measurements.back().matches_plain_loop = result_.degrees == expected;
  }

  void rank_pages() {
    const double base = (1 - kDamping) / static_cast<double>(nodes_);
    const auto share = [&](double rank, std::int32_t node) {
      return kDamping * rank / static_cast<double>(result_.degrees[node]);
    };
    std::vector<double> expected(nodes_, 1 / static_cast<double>(nodes_));
    std::vector<float>& ranks = result_.ranks;
    ranks.assign(expected.begin(), expected.end());

    const Array<float> sums(device_, nodes_);
    const auto add = [&](Strategy* chosen) {
      return scatter_add(device_.context(), sums, index_, messages_,
                         {0, Bounds::error, false, {}, chosen});
    };
    for (int round = 1; round <= Analysis::kPageRankRounds; ++round) {
      send([&](std::int32_t node) { return static_cast<float>(share(ranks[node], node)); });
      if (round < Analysis::kPageRankRounds) {
        sums.assign(std::vector(nodes_, static_cast<float>(base)));
        require(add(nullptr));
        ranks = sums.to_host();
      } else {
        ranks = measure("scatter_add", sums, static_cast<float>(base), scatter_bytes(), add);
      }

      std::vector<double> next(nodes_, base);
      for (std::size_t e = 0; e < senders_.size(); ++e) {
        next[receivers_[e]] += share(expected[senders_[e]], senders_[e]);
      }
      expected = next;
    }

    // An f32 sum of n positive terms is within n roundings of the true sum. Errors spread to
    // neighbouring nodes, but the damping factor shrinks them in each round.
    const auto terms =
        static_cast<double>(*std::max_element(result_.degrees.begin(), result_.degrees.end()));
    const double tolerance = (terms + 2) * 0x1p-24 / (1 - kDamping);
    result_.measurements.back().matches_plain_loop = std::equal(
        ranks.begin(), ranks.end(), expected.begin(),
        [&](float got, double want) { return std::abs(got - want) <= tolerance * want; });
  }

  void find_best_neighbours() {
    std::vector<float> expected(nodes_);
    for (std::size_t e = 0; e < senders_.size(); ++e) {
      expected[receivers_[e]] = std::max(expected[receivers_[e]], result_.ranks[senders_[e]]);
    }

    send([&](std::int32_t node) { return result_.ranks[node]; });
    const Array<float> best(device_, nodes_);
    result_.best_neighbour_ranks =
        measure("scatter_max", best, -HUGE_VALF, scatter_bytes(), [&](Strategy* chosen) {
          return scatter_max(device_.context(), best, index_, messages_,
                             {0, Bounds::error, false, {}, chosen});
        });
    result_.measurements.back().matches_plain_loop = result_.best_neighbour_ranks == expected;
  }

  // The bins are even in log2(degree). With linear bins, a power law would put nearly every node in
  // the first.
  void bin_degrees() {
    std::vector<double> logs;
    std::vector<std::int64_t> expected;
    for (const std::int64_t degree : result_.degrees) {
      logs.push_back(std::log2(static_cast<double>(degree)));
      std::size_t bin = 0;
      while (degree >> (bin + 1) != 0) ++bin;
      expected.resize(std::max(expected.size(), bin + 1));
      ++expected[bin];
    }

    const Array<double> samples(device_, logs);
    const Array<std::int64_t> counts(device_, expected.size());
    const BinRange range{0, static_cast<double>(counts.size())};
    result_.degree_counts =
        measure("histogram", counts, {}, bytes_of(samples), [&](Strategy* chosen) {
          return histogram(device_.context(), counts, samples, range, {{}, chosen});
        });
    result_.measurements.back().matches_plain_loop = result_.degree_counts == expected;
  }

  // Puts a value from each sender on each of its edges.
  void send(const std::function<float(std::int32_t)>& value_of) const {
    std::vector<float> messages(senders_.size());
    std::transform(senders_.begin(), senders_.end(), messages.begin(), value_of);
    messages_.assign(messages);
  }

  [[nodiscard]] std::size_t scatter_bytes() const { return bytes_of(index_) + bytes_of(messages_); }

  // Times an op that writes `out`, starting each run from `initial`, and returns its result.
  template <class T>
  std::vector<T> measure(const char* op, const Array<T>& out, T initial, std::size_t input_bytes,
                         const std::function<Status(Strategy*)>& call) {
    const std::vector<T> start(out.size(), initial);
    Strategy chosen = Strategy::automatic;
    const double time = support::median_milliseconds(
        device_, kTimedRuns, [&] { out.assign(start); }, {[&] { require(call(&chosen)); }})[0];
    result_.measurements.push_back(
        {op, chosen, time, static_cast<double>(input_bytes + 2 * bytes_of(out)), false});
    return out.to_host();
  }

  const support::Device& device_;
  std::size_t nodes_;
  std::vector<std::int32_t> senders_;
  std::vector<std::int32_t> receivers_;
  Array<std::int32_t> index_;
  Array<float> messages_;
  Analysis result_;
};

}  // namespace

Analysis analyse(const support::Device& device, const Graph& graph) {
  return Analyser(device, graph).run();
}

}  // namespace strew::demo
