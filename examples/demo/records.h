// Splits text into records of fields. A record is a line, or more if a quoted field has line
// breaks.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

namespace strew::demo {

inline constexpr char kAnyDelimiter = '\0';  // The delimiter is whichever follows the first field.
inline constexpr char kBlanks = ' ';         // Any run of spaces and tabs.

struct Dialect {
  char delimiter = kAnyDelimiter;

  // A label may contain a #, so a comment is recognised only after the last id column, or from the
  // last named column on.
  std::size_t last_id = 1;
  std::size_t last_named = SIZE_MAX;
};

struct Field {
  std::string_view text;
  bool is_quoted = false;
};

struct Record {
  std::vector<Field> fields;  // Empty fields at the end are left out.
  char delimiter = kAnyDelimiter;
  std::size_t length = 0;  // This leaves out the line break that ends the record.
  bool has_open_quote = false;
};

Record read_record(std::string_view text, const Dialect& dialect);

// Returns the first tab, comma or semicolon outside quotes and comments, or else kBlanks.
char delimiter_of(std::string_view line);

// Returns the text up to its first line break, without the blanks around it.
std::string_view first_line(std::string_view text);

// Whether it starts with # or %, and not with a spreadsheet's error value.
bool starts_like_comment(std::string_view text);

inline bool starts_with(std::string_view text, std::string_view start) {
  return text.substr(0, start.size()) == start;
}

}  // namespace strew::demo
