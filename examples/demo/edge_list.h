// Reads edge lists in the common text formats.
//
// Each row has two node ids, whole numbers below 2^64, which come first unless a header says where
// they are. Where a file can be read in two ways, it is refused. docs/demo.md has the forms.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace strew::demo {

struct EdgeList {
  std::vector<std::uint64_t> ends;  // The two ids of each edge in turn.
  std::string header;               // This is quoted for printing, or empty if there was none.
};

// Both throw std::runtime_error, naming the line that they cannot read.
EdgeList parse_edge_list(std::string_view text, const std::string& name);
EdgeList read_edge_list(const std::string& path);

}  // namespace strew::demo
