#include "strew/examples/demo/column_names.h"

#include <algorithm>
#include <cctype>
#include <initializer_list>
#include <string>

namespace strew::demo {
namespace {

using std::string_view;
using Words = std::initializer_list<string_view>;

// Returns the name's letters and digits, in lower case.
std::string plain(string_view name) {
  std::string kept;
  for (const unsigned char c : name) {
    if (std::isalnum(c) != 0) kept += static_cast<char>(std::tolower(c));
  }
  return kept;
}

bool is_among(string_view word, Words words) {
  return std::find(words.begin(), words.end(), word) != words.end();
}

// Returns whether the name is `word` plus a qualifier such as "id" or "node", as in source_id.
bool is_qualified(string_view name, string_view word) {
  const std::size_t at = name.find(word);
  if (at == string_view::npos) return false;
  const std::string others = std::string(name.substr(0, at)).append(name.substr(at + word.size()));
  return is_among(others, {"id", "idx", "index", "node", "nodeid", "idnode", "vertex", "vertexid"});
}

std::vector<std::size_t> columns_named(const std::vector<Field>& names, Words words) {
  std::vector<std::size_t> bare;
  std::vector<std::size_t> qualified;
  for (std::size_t column = 0; column < names.size(); ++column) {
    const std::string name = plain(names[column].text);
    if (is_among(name, words)) bare.push_back(column);
    if (std::any_of(words.begin(), words.end(),
                    [&](string_view word) { return is_qualified(name, word); }))
      qualified.push_back(column);
  }
  return bare.empty() ? qualified : bare;
}

}  // namespace

bool is_name(string_view field) {
  return field.empty() || field == "#" ||
         string_view("0123456789+-.#").find(field[0]) == string_view::npos;
}

std::vector<std::size_t> source_columns(const std::vector<Field>& names) {
  return columns_named(names, {"source", "src", "from"});
}

std::vector<std::size_t> target_columns(const std::vector<Field>& names) {
  return columns_named(names, {"target", "dst", "dest", "destination", "to"});
}

bool are_a_pair(string_view first, string_view second) {
  const auto [a, b] = std::mismatch(first.begin(), first.end(), second.begin(), second.end());
  return first.size() == second.size() && a != first.end() && *a + 1 == *b &&
         std::equal(a + 1, first.end(), b + 1);
}

bool names_an_attribute(string_view name) {
  return is_among(plain(name),
                  {"weight", "value", "count", "cost", "distance", "length", "rating", "score",
                   "sign", "time", "timestamp", "date", "year", "type", "label"});
}

bool names_a_row_number(string_view name) {
  return is_among(plain(name), {"id", "idx", "index", "row"});
}

bool names_a_total(string_view label) {
  return is_among(plain(label), {"total", "totals", "grandtotal", "sum"});
}

}  // namespace strew::demo
