#include "strew/bench/index_file.h"

#include <algorithm>
#include <charconv>
#include <filesystem>
#include <fstream>
#include <stdexcept>

namespace strew::bench {

IndexFile read_index_file(const std::string& path) {
  // The slots are limited because the benchmark holds several copies of the output.
  constexpr std::int64_t kMostSlots = 1 << 28;
  std::ifstream stream(path);
  if (!stream || std::filesystem::is_directory(path))
    throw std::invalid_argument("cannot read " + path);
  IndexFile file{std::filesystem::absolute(path), std::filesystem::path(path).stem(), {}, 0};
  for (std::string word; stream >> word;) {
    std::int64_t entry = -1;
    const char* const end = word.data() + word.size();
    if (std::from_chars(word.data(), end, entry).ptr != end || entry < 0 || entry >= kMostSlots) {
      throw std::invalid_argument(path + ": entry " + std::to_string(file.entries.size() + 1) +
                                  " is not a whole number from 0 to 2^28 - 1 in ASCII");
    }
    file.entries.push_back(entry);
    file.slots = std::max(file.slots, entry + 1);
  }
  if (file.entries.empty()) throw std::invalid_argument(path + " has no entries");
  return file;
}

}  // namespace strew::bench
