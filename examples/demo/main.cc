// PageRank, each node's best neighbour, and a degree histogram, on an edge list or a made-up graph.
#include <algorithm>
#include <cinttypes>
#include <cstdint>
#include <cstdio>
#include <exception>
#include <memory>
#include <numeric>
#include <string>
#include <utility>
#include <vector>

#include "strew/examples/demo/analysis.h"
#include "strew/examples/demo/edge_list.h"

namespace strew::demo {
namespace {

std::string with_commas(std::uint64_t number) {
  std::string text = std::to_string(number);
  for (auto at = static_cast<int>(text.size()) - 3; at > 0; at -= 3) text.insert(at, ",");
  return text;
}

Graph load(const std::vector<std::string>& paths) {
  if (paths.empty()) {
    std::puts("Graph: a seeded power law (give an edge list to use your own)");
    return power_law_graph();
  }
  const EdgeList list = read_edge_list(paths[0]);
  std::printf("Graph: %s%s%s\n", paths[0].c_str(), list.header.empty() ? "" : ", under the header ",
              list.header.c_str());
  return make_graph(list.ends);
}

void print_size(const Graph& graph, const Analysis& analysis) {
  const auto largest = std::max_element(analysis.degrees.begin(), analysis.degrees.end());
  std::printf("%s nodes, %s edges, largest degree %s (node %" PRIu64 ")\n",
              with_commas(graph.ids.size()).c_str(), with_commas(graph.from.size()).c_str(),
              with_commas(*largest).c_str(), graph.ids[largest - analysis.degrees.begin()]);
}

void print_top_nodes(const Graph& graph, const Analysis& analysis) {
  std::vector<std::size_t> order(graph.ids.size());
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(), [&](std::size_t a, std::size_t b) {
    return std::pair(-analysis.ranks[a], a) < std::pair(-analysis.ranks[b], b);
  });
  order.resize(std::min<std::size_t>(order.size(), 5));
  std::printf("\nPageRank after %d rounds\n%20s %10s %10s %15s\n", Analysis::kPageRankRounds,
              "node", "degree", "rank", "best neighbour");
  for (const std::size_t node : order) {
    std::printf("%20" PRIu64 " %10s %10.6f %15.6f\n", graph.ids[node],
                with_commas(analysis.degrees[node]).c_str(), analysis.ranks[node],
                analysis.best_neighbour_ranks[node]);
  }
}

void print_histogram(const std::vector<std::int64_t>& counts) {
  constexpr std::int64_t kLongestBar = 48;
  const std::int64_t most =
      std::max<std::int64_t>(*std::max_element(counts.begin(), counts.end()), 1);
  std::printf("\n%20s %10s\n", "degree", "nodes");
  for (std::size_t bin = 0; bin < counts.size(); ++bin) {
    const std::uint64_t lowest = std::uint64_t{1} << bin;
    const std::string label =
        with_commas(lowest) + (bin == 0 ? "" : " to " + with_commas(2 * lowest - 1));
    const std::string bar((counts[bin] * kLongestBar + most - 1) / most, '#');
    std::printf("%20s %10s %s\n", label.c_str(), with_commas(counts[bin]).c_str(), bar.c_str());
  }
}

// Returns whether every op matched its plain loop.
bool print_measurements(const support::Device& device, const Analysis& analysis) {
  std::printf("\nDevice: %s\n%-12s %-11s %9s %8s  %s\n", device.name().c_str(), "op", "strategy",
              "ms", "GB/s", "against a plain loop");
  bool all_match = true;
  for (const Measurement& m : analysis.measurements) {
    std::printf("%-12s %-11s %9.4f %8.1f  %s\n", m.op, name_of(m.strategy), m.milliseconds,
                m.bytes / m.milliseconds / 1e6, m.matches_plain_loop ? "matches" : "DIFFERS");
    all_match &= m.matches_plain_loop;
  }
  return all_match;
}

bool run(const std::vector<std::string>& paths) {
  const Graph graph = load(paths);
  std::unique_ptr<support::Device> device = support::open_gpu();
  if (!device) device = support::open_cpu();
  const Analysis analysis = analyse(*device, graph);
  print_size(graph, analysis);
  print_top_nodes(graph, analysis);
  print_histogram(analysis.degree_counts);
  return print_measurements(*device, analysis);
}

}  // namespace
}  // namespace strew::demo

int main(int argc, char** argv) {
  try {
    const std::vector<std::string> paths(argv + 1, argv + argc);
    const bool help = !paths.empty() && (paths[0] == "--help" || paths[0] == "-h");
    if (help || paths.size() > 1) {
      std::fputs("usage: demo [EDGE_LIST]\n", help ? stdout : stderr);
      return help ? 0 : 2;
    }
    return strew::demo::run(paths) ? 0 : 1;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "demo: %s\n", error.what());
    return 1;
  }
}
