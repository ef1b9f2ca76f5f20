#include "strew/examples/demo/records.h"

#include <algorithm>

namespace strew::demo {
namespace {

using std::string_view;

constexpr string_view kSpaces = " \t";
constexpr string_view kBreaks = "\r\n";
constexpr string_view kDelimiters = "\t,;";  // Two in a row enclose an empty field.

bool is_among(char c, string_view characters) { return characters.find(c) != string_view::npos; }

void skip(string_view& text, string_view characters) {
  text.remove_prefix(std::min(text.find_first_not_of(characters), text.size()));
}

string_view trimmed(string_view text) {
  skip(text, kSpaces);
  return text.substr(0, text.find_last_not_of(kSpaces) + 1);
}

bool is_line_end(string_view text) {
  skip(text, kSpaces);
  return text.empty() || is_among(text[0], kBreaks);
}

// Returns the position of the first comment that follows a space or a tab, or npos.
std::size_t find_comment(string_view text) {
  for (std::size_t i = 1; i < text.size(); ++i) {
    if (is_among(text[i - 1], kSpaces) && starts_like_comment(text.substr(i))) return i;
  }
  return string_view::npos;
}

class Splitter {
 public:
  Splitter(string_view text, const Dialect& dialect) : text_(text), rest_(text), dialect_(dialect) {
    record_.delimiter = dialect.delimiter;
  }

  Record split() {
    // A leading tab is an empty field where tabs separate the others, and indentation elsewhere.
    const bool has_tabs = delimiter() == kAnyDelimiter && is_among('\t', first_line(rest_));
    skip(rest_, has_tabs ? " " : padding());
    while ((take_quoted() || take_plain()) && take_delimiter()) {
    }
    std::vector<Field>& fields = record_.fields;
    while (!fields.empty() && fields.back().text.empty()) fields.pop_back();
    record_.length =
        std::min(text_.find_first_of(kBreaks, text_.size() - rest_.size()), text_.size());
    return record_;
  }

 private:
  [[nodiscard]] char delimiter() const { return record_.delimiter; }
  [[nodiscard]] std::size_t column() const { return record_.fields.size(); }
  [[nodiscard]] string_view padding() const { return delimiter() == '\t' ? " " : kSpaces; }

  [[nodiscard]] bool ends_field(char c) const {
    if (is_among(c, kBreaks)) return true;
    if (delimiter() == kAnyDelimiter) return c == ' ' || is_among(c, kDelimiters);
    return delimiter() == kBlanks ? is_among(c, kSpaces) : c == delimiter();
  }

  // A quote inside a field is doubled. In a file separated by blanks, it may instead follow a
  // backslash, as R writes it.
  [[nodiscard]] std::size_t closing_quote() const {
    for (std::size_t i = 1; i < rest_.size(); ++i) {
      const string_view pair = rest_.substr(i, 2);
      if (pair == "\"\"" || (delimiter() == kBlanks && pair == "\\\"")) {
        ++i;
      } else if (pair[0] == '"') {
        return i;
      }
    }
    return string_view::npos;
  }

  // Text that only begins with a quoted word is left to take_plain.
  bool take_quoted() {
    if (!starts_with(rest_, "\"")) return false;
    const std::size_t closing = closing_quote();
    if (closing != string_view::npos) {
      const string_view after = rest_.substr(closing + 1);
      string_view next = after;
      skip(next, " ");
      if (is_line_end(after) || ends_field(after[0]) || ends_field(next[0]) ||
          starts_like_comment(next)) {
        record_.fields.push_back({trimmed(rest_.substr(1, closing - 1)), /*is_quoted=*/true});
        rest_ = after;
        return true;
      }
    }
    record_.has_open_quote |= closing == string_view::npos ||
                              rest_.substr(0, closing).find_first_of(kBreaks) != string_view::npos;
    return false;
  }

  // Returns false if a comment ends the record.
  bool take_plain() {
    const auto* const end =
        std::find_if(rest_.begin(), rest_.end(), [&](char c) { return ends_field(c); });
    const string_view field = rest_.substr(0, end - rest_.begin());
    const bool may_have_comment = column() == dialect_.last_id || column() >= dialect_.last_named;
    const std::size_t comment = may_have_comment ? find_comment(field) : string_view::npos;
    record_.fields.push_back({trimmed(field.substr(0, comment))});
    rest_.remove_prefix(field.size());
    return comment == string_view::npos && !record_.has_open_quote;
  }

  // Returns whether another field follows. A record has only one delimiter, so "1,234;5" has a bad
  // second field, and is not an edge from 1 to 234.
  bool take_delimiter() {
    if (is_line_end(rest_)) return false;
    skip(rest_, " ");
    if (delimiter() == kAnyDelimiter)
      record_.delimiter = is_among(rest_[0], kDelimiters) ? rest_[0] : kBlanks;
    if (delimiter() != kBlanks) {
      if (rest_[0] != delimiter()) return false;  // It is a comment after a quoted field.
      rest_.remove_prefix(1);
    }
    skip(rest_, padding());
    if (!starts_like_comment(rest_)) return true;
    const bool stands_alone = rest_.size() == 1 || ends_field(rest_[1]);
    return column() <= dialect_.last_named &&
           !(delimiter() == kBlanks && column() > dialect_.last_id && stands_alone);
  }

  string_view text_;
  string_view rest_;
  Dialect dialect_;
  Record record_;
};

}  // namespace

Record read_record(string_view text, const Dialect& dialect) {
  return Splitter(text, dialect).split();
}

char delimiter_of(string_view line) {
  bool is_quoted = false;
  for (std::size_t i = 0; i < line.size(); ++i) {
    is_quoted ^= line[i] == '"';
    if (is_quoted) continue;
    if (is_among(line[i], kDelimiters)) return line[i];
    if (line.substr(i, 3) == " # " || line.substr(i, 3) == " % ") break;
  }
  return kBlanks;
}

string_view first_line(string_view text) {
  return trimmed(text.substr(0, text.find_first_of(kBreaks)));
}

bool starts_like_comment(string_view text) {
  // A spreadsheet writes these in place of a value that it could not compute.
  constexpr string_view kErrors[] = {"#N/A",   "#REF!", "#VALUE!", "#DIV/0!",
                                     "#NAME?", "#NUM!", "#NULL!"};
  return !text.empty() && is_among(text[0], "#%") &&
         std::none_of(std::begin(kErrors), std::end(kErrors),
                      [&](string_view error) { return starts_with(text, error); });
}

}  // namespace strew::demo
