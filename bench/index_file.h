// An index from real data.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace strew::bench {

struct IndexFile {
  std::string path;
  std::string name;
  std::vector<std::int64_t> entries;
  std::int64_t slots;  // This is one more than the largest entry.
};

// Reads whole numbers that are separated by white space. Throws std::invalid_argument.
IndexFile read_index_file(const std::string& path);

}  // namespace strew::bench
