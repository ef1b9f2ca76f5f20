// Reads edge lists as people have them.
//
// Each line starts with two node ids, whole numbers below 2^64, and may go on with other columns.
// Fields are separated by commas, semicolons, tabs or spaces, and may be quoted. Blank lines,
// comments that start with # or %, one header and a byte-order mark are passed over. A header that
// names a source and a target column picks those.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace strew::demo {

struct EdgeList {
  std::vector<std::uint64_t> ends;  // The two ids of each edge in turn.
  std::string header;               // Quoted for printing; empty if there was none.
};

// Both throw std::runtime_error, naming the line that they cannot read.
EdgeList parse_edge_list(std::string_view text, const std::string& name);
EdgeList read_edge_list(const std::string& path);

}  // namespace strew::demo
