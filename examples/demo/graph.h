#pragma once

#include <cstdint>
#include <vector>

namespace strew::demo {

// Nodes are numbered from 0 in order of their ids. Each edge joins its two nodes both ways.
struct Graph {
  std::vector<std::uint64_t> ids;
  std::vector<std::int32_t> from;
  std::vector<std::int32_t> to;
};

// `ends` holds the two ids of each edge in turn.
Graph make_graph(const std::vector<std::uint64_t>& ends);

// Returns the same graph on every run.
Graph power_law_graph();

}  // namespace strew::demo
