// Any text is read or refused in printable words, and what is read survives being written again,
// with or without the text itself as a label.
#include "strew/examples/demo/edge_list.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "strew/examples/demo/graph.h"

namespace strew::demo {
namespace {

void require(bool holds, const char* what) {
  if (holds) return;
  std::cerr << "It is false that " << what << ".\n";
  std::abort();
}

std::string written(const std::vector<std::uint64_t>& ends, std::size_t dialect) {
  const char* const separator = std::array{",", ";", "\t", " ", ", "}[dialect % 5];
  const char* const line_end = std::array{"\n", "\r\n", "\r"}[dialect % 3];
  const char* const quote = dialect % 2 == 0 ? "\"" : "";
  std::string text;
  for (std::size_t i = 0; i < ends.size(); ++i)
    text += quote + std::to_string(ends[i]) + quote + (i % 2 == 0 ? separator : line_end);
  return text;
}

std::string labelled(const std::vector<std::uint64_t>& ends, std::string_view label) {
  std::string text = "label,source,target\n";
  for (std::size_t i = 0; i < ends.size(); i += 2) {
    text += '"';
    for (const char c : label) text.append(c == '"' ? 2 : 1, c);
    text += "\"," + std::to_string(ends[i]) + ',' + std::to_string(ends[i + 1]) + '\n';
  }
  return text;
}

void read(std::string_view text) {
  std::vector<std::uint64_t> ends;
  try {
    ends = parse_edge_list(text, "text").ends;
  } catch (const std::runtime_error& error) {
    const std::string_view message = error.what();
    const auto is_printable = [](char c) { return c == '\t' || (c >= ' ' && c <= '~'); };
    require(std::all_of(message.begin(), message.end(), is_printable), "the error is printable");
    return;
  }
  require(!ends.empty() && ends.size() % 2 == 0, "there are whole edges");
  require(parse_edge_list(written(ends, text.size()), "copy").ends == ends, "a copy is the same");
  require(parse_edge_list(labelled(ends, text), "copy").ends == ends, "labels change nothing");
  const Graph graph = make_graph(ends);
  for (std::size_t i = 0; i < ends.size(); ++i)
    require(graph.ids[(i % 2 == 0 ? graph.from : graph.to)[i / 2]] == ends[i], "ids are kept");
}

}  // namespace
}  // namespace strew::demo

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  strew::demo::read({reinterpret_cast<const char*>(data), size});
  return 0;
}
