#include "strew/examples/demo/edge_list.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <cerrno>
#include <charconv>
#include <fstream>
#include <optional>
#include <stdexcept>
#include <system_error>
#include <utility>

#include "strew/examples/demo/column_names.h"
#include "strew/examples/demo/records.h"

namespace strew::demo {
namespace {

using std::string_view;
using Edge = std::array<std::uint64_t, 2>;

constexpr string_view kByteOrderMark = "\xEF\xBB\xBF";
constexpr char kNameThem[] = "name every column, and two of them source and target";

// Removes and returns what comes before the first of `ends`.
string_view take_until(string_view& text, string_view ends) {
  const string_view taken = text.substr(0, text.find_first_of(ends));
  text.remove_prefix(taken.size());
  return taken;
}

// Removes `length` characters, and the line break after them.
void drop_line(string_view& text, std::size_t length) {
  text.remove_prefix(length);
  text.remove_prefix(starts_with(text, "\r\n") ? 2 : std::min<std::size_t>(text.size(), 1));
}

void drop_line(string_view& text) {
  drop_line(text, std::min(text.find_first_of("\r\n"), text.size()));
}

template <class Number>
std::optional<Number> parse_digits(string_view text) {
  Number number = 0;
  const char* const end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && stop == end ? std::optional(number) : std::nullopt;
}

// Accepts 12, 12.0 and NumPy's 1.200e+01. It refuses 1.2e+11, whose low digits a spreadsheet has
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

std::optional<Edge> edge_at(const Record& row, std::size_t from, std::size_t to) {
  if (std::max(from, to) >= row.fields.size()) return std::nullopt;
  const auto source = parse_id(row.fields[from].text);
  const auto target = parse_id(row.fields[to].text);
  return source && target ? std::optional(Edge{*source, *target}) : std::nullopt;
}

// R's write.table starts each row with its name in quotes, and leaves numbers unquoted.
bool starts_with_row_name(const Record& row, std::size_t from, std::size_t to) {
  return row.fields[0].is_quoted && edge_at(row, from + 1, to + 1) &&
         !row.fields[from + 1].is_quoted && !row.fields[to + 1].is_quoted;
}

// Names may have spaces in them, if something else separates them.
Record read_names(string_view text) { return read_record(text, {delimiter_of(first_line(text))}); }

bool names_both_ends(const Record& names) {
  return !source_columns(names.fields).empty() && !target_columns(names.fields).empty();
}

std::string printable(string_view text) {
  constexpr std::size_t kMost = 60;
  std::string shown(text.substr(0, kMost));
  for (char& c : shown) c = c == '\t' || std::isprint(static_cast<unsigned char>(c)) != 0 ? c : '?';
  return '"' + shown + (text.size() > kMost ? "...\"" : "\"");
}

class Parser {
 public:
  Parser(string_view text, std::string name) : text_(text), rest_(text), name_(std::move(name)) {}

  EdgeList parse() {
    if (const std::size_t at = text_.find('\0'); at != string_view::npos) {
      rest_.remove_prefix(text_.find_last_of("\r\n", at) + 1);
      fail("this is not UTF-8 text; unpack it, or save it as UTF-8");
    }
    if (starts_with(rest_, kByteOrderMark)) rest_.remove_prefix(kByteOrderMark.size());
    // Excel uses this line to name the delimiter.
    if (starts_with(first_line(rest_), "sep=")) drop_line(rest_);
    read_preamble();
    Edge totals = {};
    while (!rest_.empty()) {
      if (is_comment()) {
        drop_line(rest_);
        continue;
      }
      const Record row = read_record(rest_, dialect_);
      if (row.has_open_quote) fail("a quote is not closed at the end of a field");
      if (!row.fields.empty()) {
        const Edge edge = edge_of(row);
        if (edge == totals && names_a_total(row.fields[0].text))
          fail("this row holds the columns' totals; delete it");
        totals = {totals[0] + edge[0], totals[1] + edge[1]};
        list_.ends.insert(list_.ends.end(), edge.begin(), edge.end());
      }
      drop_line(rest_, row.length);
    }
    if (list_.ends.empty()) throw std::runtime_error(name_ + " has no edges");
    return std::move(list_);
  }

 private:
  // Stops after the header, or at the first row if there is none.
  void read_preamble() {
    const bool is_matrix_market = starts_with(rest_, "%%MatrixMarket");
    std::vector<string_view> comments;  // Each is the text from a comment's start onwards.
    for (; !rest_.empty(); drop_line(rest_)) {
      const string_view line = first_line(rest_);
      if (starts_like_comment(line)) {
        comments.push_back(rest_.substr(line.data() - rest_.data()));
      } else if (line.find_first_not_of(" \t,;") != string_view::npos) {
        break;
      }
    }
    if (is_matrix_market) return drop_line(rest_);  // This line has the matrix's size.

    const Record names = read_names(rest_);
    const bool has_names =
        names.fields.size() >= 2 && is_name(names.fields[0].text) && is_name(names.fields[1].text);
    if (has_names && !names.has_open_quote) {
      take_header(names);
      return drop_line(rest_, names.length);
    }
    for (auto comment = comments.rbegin(); comment != comments.rend(); ++comment) {
      if (try_header(*comment, comment == comments.rbegin())) return;
    }
  }

  // A comment can be the header if it has a name for each field of the first row. It must also
  // either name the source and the target, or be the last comment and use the row's delimiter. The
  // # itself may be the first column's name.
  bool try_header(string_view comment, bool is_last) {
    const string_view line = first_line(comment);
    for (const string_view text : {line, first_line(line.substr(1))}) {
      const Record names = read_names(text);
      const auto is_named = [](const Field& field) { return is_name(field.text); };
      if (names.fields.size() < 2 ||
          !std::all_of(names.fields.begin(), names.fields.end(), is_named))
        continue;
      if (!names_both_ends(names) && (!is_last || names.delimiter == kBlanks)) continue;
      if (read_record(rest_, {names.delimiter}).fields.size() != names.fields.size()) continue;
      rest_ = comment;
      if (names.delimiter == kBlanks && text == line)
        fail(std::string("the # may be a column's name or start a comment; ") + kNameThem);
      take_header(names);
      drop_line(rest_);
      return true;
    }
    return false;
  }

  void take_header(const Record& names) {
    list_.header = printable(first_line(rest_));
    names_ = names.fields;
    const std::vector<std::size_t> sources = source_columns(names_);
    const std::vector<std::size_t> targets = target_columns(names_);
    if (names_both_ends(names)) {
      if (sources.size() + targets.size() > 2)
        fail("several columns have a name like source or target; keep one of each");
      from_ = sources[0];
      to_ = targets[0];
    } else if (names_[0].text.empty() || names_[0].text == "#") {
      fail("the first column has no name; remove it, or name two columns source and target");
    } else if (sources.size() + targets.size() != 0 && names_a_row_number(names_[0].text)) {
      fail("the first column may number the rows; name two columns source and target");
    } else {
      is_guessed_ = !are_a_pair(names_[0].text, names_[1].text);
    }
    dialect_ = {starts_with_label() ? names.delimiter : kAnyDelimiter, std::max(from_, to_),
                names_.size() - 1};
  }

  [[nodiscard]] bool starts_with_label() const { return std::min(from_, to_) != 0; }

  // Where the first column holds labels, one of them may start with a #.
  [[nodiscard]] bool is_comment() const {
    const string_view line = first_line(rest_);
    if (!starts_like_comment(line)) return false;
    if (!starts_with_label()) return true;
    const Record row = read_record(rest_, dialect_);
    if (row.fields.empty()) return true;
    const bool has_ids = edge_at(row, from_, to_).has_value();
    const bool is_word =
        line.size() > 1 && std::string_view(" \t0123456789").find(line[1]) == string_view::npos;
    if (is_word) return !has_ids && row.fields.size() != names_.size();
    if (has_ids) fail("this may be a row or a comment; quote its first field, or delete the line");
    return true;
  }

  [[nodiscard]] Edge edge_of(const Record& row) const {
    const std::size_t count = row.fields.size();
    if (names_.empty()) {
      if (starts_with_row_name(row, 0, 1))
        fail(std::string("the first field may be the row's name; ") + kNameThem);
    } else if (count > names_.size()) {
      return edge_of_long_row(row);
    } else if (count < names_.size() && row.delimiter == kBlanks && dialect_.last_id > 1) {
      fail("there are fewer fields than the header names, so its columns are in doubt");
    }
    return edge_from(row, 0);
  }

  // Reads a row that has more fields than the header. The extra fields may be the row's name, the
  // words of a label, or columns with no name.
  [[nodiscard]] Edge edge_of_long_row(const Record& row) const {
    const std::size_t spare = row.fields.size() - names_.size();
    if (spare == 1 && starts_with_row_name(row, from_, to_)) return edge_from(row, 1);
    const bool has_label_between = dialect_.last_id - std::min(from_, to_) > 1;
    // A reading that is possible but unlikely is stored as nullopt.
    std::vector<std::optional<Edge>> readings;
    const auto consider = [&](std::size_t from, std::size_t to, bool is_likely) {
      if (const auto edge = edge_at(row, from, to))
        readings.push_back(is_likely ? edge : std::nullopt);
    };
    for (std::size_t shift = 1; shift <= spare; ++shift) {
      const bool has_words = row.delimiter == kBlanks;
      if (shift == 1 || starts_with_label())
        consider(from_ + shift, to_ + shift, has_words && starts_with_label());
      if (has_label_between)
        consider(from_ + (from_ > to_ ? shift : 0), to_ + (to_ > from_ ? shift : 0), has_words);
    }
    if (readings.empty()) return edge_from(row, 0);
    const std::optional<Edge> only =
        readings.size() == 1 && !edge_at(row, from_, to_) ? readings[0] : std::nullopt;
    if (!only)
      fail(std::string(
               "there are more fields than the header names, so its columns are in doubt; ") +
           kNameThem);
    return *only;
  }

  // Reads the edge, given that the header's first column is at field `first` of the row.
  [[nodiscard]] Edge edge_from(const Record& row, std::size_t first) const {
    const Edge edge = {id_at(row, first + from_), id_at(row, first + to_)};
    const std::size_t named = std::min(names_.size(), row.fields.size() - first);
    for (std::size_t column = 2; is_guessed_ && list_.ends.empty() && column < named; ++column) {
      if (!names_an_attribute(names_[column].text) && parse_id(row.fields[first + column].text))
        fail("the column " + printable(names_[column].text) +
             " may hold node ids too; name two columns source and target");
    }
    return edge;
  }

  [[nodiscard]] std::uint64_t id_at(const Record& row, std::size_t column) const {
    if (column >= row.fields.size()) fail("expected two node ids");
    const string_view text = row.fields[column].text;
    const std::optional<std::uint64_t> id = parse_id(text);
    if (!id) fail(printable(text) + " is not a node id, a whole number below 2^64");
    return *id;
  }

  // Throws an error that names the line at which the unread text starts.
  [[noreturn]] void fail(const std::string& problem) const {
    std::size_t number = 0;
    for (string_view text = text_; !text.empty() && text.size() >= rest_.size(); drop_line(text))
      ++number;
    throw std::runtime_error(name_ + ", line " + std::to_string(number) + ": " + problem + ", in " +
                             printable(first_line(rest_)));
  }

  string_view text_;
  string_view rest_;
  std::string name_;
  std::vector<Field> names_;  // Empty without a header.
  std::size_t from_ = 0;
  std::size_t to_ = 1;
  // Whether the first two columns are assumed to hold the ids, although their names do not say so.
  bool is_guessed_ = false;
  Dialect dialect_;
  EdgeList list_;
};

}  // namespace

EdgeList parse_edge_list(string_view text, const std::string& name) {
  return Parser(text, name).parse();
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
