#include "strew/examples/demo/edge_list.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <cerrno>
#include <charconv>
#include <fstream>
#include <initializer_list>
#include <optional>
#include <stdexcept>
#include <system_error>
#include <utility>

namespace strew::demo {
namespace {

using std::string_view;
using Fields = std::vector<string_view>;

constexpr string_view kSpaces = " \t";
constexpr string_view kDelimiters = "\t,;";  // Two in a row enclose an empty field.
constexpr string_view kSeparators = " \t,;";
constexpr string_view kByteOrderMark = "\xEF\xBB\xBF";

bool starts_with(string_view text, string_view start) {
  return text.substr(0, start.size()) == start;
}

void skip(string_view& text, string_view characters) {
  text.remove_prefix(std::min(text.find_first_not_of(characters), text.size()));
}

string_view trimmed(string_view text) {
  skip(text, kSpaces);
  return text.substr(0, text.find_last_not_of(kSpaces) + 1);
}

// Removes and returns what comes before the first of `ends`.
string_view take_until(string_view& text, string_view ends) {
  const string_view taken = text.substr(0, text.find_first_of(ends));
  text.remove_prefix(taken.size());
  return taken;
}

string_view take_line(string_view& text) {
  const string_view line = take_until(text, "\r\n");
  text.remove_prefix(starts_with(text, "\r\n") ? 2 : std::min<std::size_t>(text.size(), 1));
  return line;
}

// What follows the first field separates them all. So "1,234;5" has a bad second field, and is not
// an edge from 1 to 234.
Fields split(string_view line, string_view ends = kSeparators) {
  Fields fields;
  while (true) {
    const std::size_t closing = starts_with(line, "\"") ? line.find('"', 1) : string_view::npos;
    const std::size_t end = line.find_first_of(ends, closing == string_view::npos ? 0 : closing);
    string_view field = trimmed(line.substr(0, end));
    if (closing != string_view::npos && field.back() == '"')
      field = field.substr(1, field.size() - 2);
    fields.push_back(trimmed(field));

    line.remove_prefix(std::min(end, line.size()));
    if (trimmed(line).empty()) return fields;
    skip(line, " ");
    if (ends == kSeparators) {
      const std::size_t found = kDelimiters.find(line[0]);
      ends = found == string_view::npos ? kSpaces : kDelimiters.substr(found, 1);
    }
    if (ends.size() == 1) line.remove_prefix(1);
    skip(line, ends == "\t" ? " " : kSpaces);
  }
}

// A leading tab is an empty field where tabs separate the others, and indentation elsewhere.
string_view without_indent(string_view line) {
  skip(line, trimmed(line).find('\t') == string_view::npos ? kSpaces : " ");
  return line.substr(0, line.find_last_not_of(kSpaces) + 1);
}

// These begin like comments, but stand where a spreadsheet has lost a node id.
bool is_spreadsheet_error(string_view text) {
  constexpr string_view kErrors[] = {"#N/A",   "#REF!", "#VALUE!", "#DIV/0!",
                                     "#NAME?", "#NUM!", "#NULL!"};
  return std::any_of(std::begin(kErrors), std::end(kErrors),
                     [&](string_view error) { return starts_with(text, error); });
}

string_view without_comment(string_view line) {
  for (std::size_t i = 0; i < line.size(); ++i) {
    const bool starts_word = i == 0 || kSpaces.find(line[i - 1]) != string_view::npos;
    if (starts_word && (line[i] == '#' || line[i] == '%') &&
        !is_spreadsheet_error(line.substr(i))) {
      return line.substr(0, i);
    }
  }
  return line;
}

template <class Number>
std::optional<Number> parse_digits(string_view text) {
  Number number = 0;
  const char* const end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && stop == end ? std::optional(number) : std::nullopt;
}

// Takes 12.0 and NumPy's 1.200e+01 too. It refuses 1.2e+11, whose low digits a spreadsheet has
// lost, and 12.000, which may mean twelve thousand.
std::optional<std::uint64_t> parse_id(string_view field) {
  std::string digits(take_until(field, ".eE"));
  if (field.empty()) return parse_digits<std::uint64_t>(digits);
  if (field[0] == '.') field.remove_prefix(1);
  const string_view fraction = take_until(field, "eE");
  std::optional<std::size_t> exponent = 0;
  if (!field.empty()) {
    exponent = parse_digits<std::size_t>(field.substr(starts_with(field.substr(1), "+") ? 2 : 1));
  } else if (fraction.size() == 3) {
    return std::nullopt;
  }
  if (!exponent || *exponent > fraction.size()) return std::nullopt;
  if (fraction.find_first_not_of('0', *exponent) != string_view::npos) return std::nullopt;
  return parse_digits<std::uint64_t>(digits.append(fraction.substr(0, *exponent)));
}

bool is_name(string_view field) {
  return field.empty() || string_view("0123456789+-.#").find(field[0]) == string_view::npos;
}

std::optional<std::size_t> find_column(const Fields& header,
                                       std::initializer_list<string_view> names) {
  for (std::size_t column = 0; column < header.size(); ++column) {
    std::string lower(header[column]);
    for (char& c : lower) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
    if (std::find(names.begin(), names.end(), lower) != names.end()) return column;
  }
  return std::nullopt;
}

std::string printable(string_view text) {
  constexpr std::size_t kMost = 60;
  std::string shown(text.substr(0, kMost));
  for (char& c : shown) c = c == '\t' || std::isprint(static_cast<unsigned char>(c)) != 0 ? c : '?';
  return '"' + shown + (text.size() > kMost ? "...\"" : "\"");
}

class Parser {
 public:
  explicit Parser(std::string name) : name_(std::move(name)) {}

  EdgeList parse(string_view text) {
    if (starts_with(text, kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
    // Matrix Market's first line of numbers gives the size of the matrix.
    bool expects_size = starts_with(text, "%%MatrixMarket");
    while (!text.empty()) {
      ++line_number_;
      line_ = take_line(text);
      if (line_.find('\0') != string_view::npos) {
        fail("this is not UTF-8 text; unpack it, or save it as UTF-8");
      }
      const string_view content = without_indent(without_comment(line_));
      if (content.find_first_not_of(kSeparators) == string_view::npos) continue;
      if (line_number_ == 1 && starts_with(content, "sep=")) continue;  // Excel's.
      if (!std::exchange(expects_size, false)) read_line(content);
    }
    if (list_.ends.empty()) throw std::runtime_error(name_ + " has no edges");
    return std::move(list_);
  }

 private:
  void read_line(string_view content) {
    if (list_.ends.empty() && list_.header.empty()) {
      // Names may have spaces in them, if something else separates them.
      const std::size_t separator = content.find_first_of(kDelimiters);
      const Fields names = separator == string_view::npos
                               ? split(content)
                               : split(content, content.substr(separator, 1));
      if (names.size() >= 2 && is_name(names[0]) && is_name(names[1])) {
        list_.header = printable(content);
        read_header(names);
        return;
      }
    }
    const Fields fields = split(content);
    if (fields.size() > most_fields_ && !fields.back().empty()) {
      fail("there are more fields than the header names, so its columns are in doubt");
    }
    for (const std::size_t column : columns_) {
      if (column >= fields.size()) fail("expected two node ids");
      const std::optional<std::uint64_t> id = parse_id(fields[column]);
      if (!id) fail(printable(fields[column]) + " is not a node id, a whole number below 2^64");
      list_.ends.push_back(*id);
    }
  }

  void read_header(const Fields& names) {
    const auto from = find_column(names, {"source", "src", "from"});
    const auto to = find_column(names, {"target", "dst", "dest", "destination", "to"});
    if (from && to) {
      columns_ = {*from, *to};
      most_fields_ = names.size();
    } else if (names[0].empty()) {
      fail("the first column has no name; remove it, or name two columns source and target");
    }
  }

  [[noreturn]] void fail(const std::string& problem) const {
    throw std::runtime_error(name_ + ", line " + std::to_string(line_number_) + ": " + problem +
                             ", in " + printable(line_));
  }

  std::string name_;
  std::size_t line_number_ = 0;
  string_view line_;
  std::array<std::size_t, 2> columns_ = {0, 1};
  std::size_t most_fields_ = SIZE_MAX;
  EdgeList list_;
};

}  // namespace

EdgeList parse_edge_list(string_view text, const std::string& name) {
  return Parser(name).parse(text);
}

EdgeList read_edge_list(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  std::string text;
  std::array<char, 1 << 16> chunk;
  while (file.read(chunk.data(), chunk.size()) || file.gcount() > 0) {
    text.append(chunk.data(), file.gcount());
  }
  if (!file.eof())
    throw std::runtime_error("cannot read " + path + ": " + std::generic_category().message(errno));
  return parse_edge_list(text, path);
}

}  // namespace strew::demo
