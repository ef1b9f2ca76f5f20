#include "strew/examples/demo/graph.h"

#include <algorithm>
#include <limits>
#include <stdexcept>

#include "strew/bench/support/index_laws.h"

namespace strew::demo {

Graph make_graph(const std::vector<std::uint64_t>& ends) {
  Graph graph{ends, {}, {}};
  std::vector<std::uint64_t>& ids = graph.ids;
  std::sort(ids.begin(), ids.end());
  ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
  if (ids.size() > std::numeric_limits<std::int32_t>::max()) {
    throw std::runtime_error("the demo takes fewer than 2^31 nodes");
  }
  for (std::size_t i = 0; i < ends.size(); ++i) {
    const auto node = std::lower_bound(ids.begin(), ids.end(), ends[i]) - ids.begin();
    (i % 2 == 0 ? graph.from : graph.to).push_back(static_cast<std::int32_t>(node));
  }
  return graph;
}

Graph power_law_graph() {
  constexpr std::int64_t kNodes = 200'000;
  constexpr std::int64_t kEdges = 2'000'000;
  const std::vector<std::int64_t> ends =
      support::make_index(support::Law::skewed, 2 * kEdges, kNodes, /*seed=*/1);
  return make_graph({ends.begin(), ends.end()});
}

}  // namespace strew::demo
