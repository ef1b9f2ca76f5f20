#include "strew/bench/report.h"

#include <algorithm>
#include <iomanip>
#include <sstream>

namespace strew::bench {
namespace {

using Row = std::vector<std::string>;

std::string fixed(double value, int decimals) {
  std::ostringstream text;
  text << std::fixed << std::setprecision(decimals) << value;
  return text.str();
}

std::string time_text(double milliseconds) {
  if (milliseconds >= 10) return fixed(milliseconds, 1);
  return fixed(milliseconds, milliseconds < 0.1 ? 4 : 3);
}

std::vector<Row> make_rows(const Report& report) {
  std::vector<Row> rows = {{"workload", "strategy", "x floor", "floor"}};
  for (const Result& result : report.results) {
    const Workload& w = result.workload;
    const bool is_variant = w.op == Op::add && w.values != Values::normal;
    Row row = {w.name + (is_variant ? std::string(", ") + name_of(w.values) : ""),
               name_of(result.strategy),
               fixed(result.timings[0].milliseconds / result.floor_milliseconds, 2),
               time_text(result.floor_milliseconds)};
    Row& header = rows[0];
    for (const Timing& timing : result.timings) {
      const std::size_t column =
          std::find(header.begin(), header.end(), timing.contender) - header.begin();
      if (column == header.size()) header.push_back(timing.contender);
      row.resize(header.size());
      row[column] = (timing.right ? "" : "~") + time_text(timing.milliseconds);
    }
    rows.push_back(row);
  }
  for (Row& row : rows) row.resize(rows[0].size());
  return rows;
}

// Aligns the first two columns, which are words, to the left, and the numbers to the right.
void write_rows(std::ostream& stream, const std::vector<Row>& rows) {
  for (const Row& row : rows) {
    for (std::size_t column = 0; column < row.size(); ++column) {
      std::size_t width = 0;
      for (const Row& other : rows) width = std::max(width, other[column].size());
      stream << (column == 0 ? "" : "  ") << (column < 2 ? std::left : std::right)
             << std::setw(static_cast<int>(width)) << row[column];
    }
    stream << '\n';
  }
}

}  // namespace

void write_table(std::ostream& stream, const Report& report) {
  stream << report.device << ": reads " << fixed(report.read_gb_per_s, 1) << " GB/s, copies "
         << fixed(report.copy_gb_per_s, 1) << " GB/s\nMilliseconds, the median of " << report.runs
         << " runs; ~ marks a result that differs from the reference.\n\n";
  write_rows(stream, make_rows(report));
}

void write_growth(std::ostream& stream, const Report& report) {
  std::vector<Row> rows = {
      {"workload", "strategies", "x updates", "x time", "ms", "x scratch", "scratch MiB"}};
  for (std::size_t i = 0; i + 1 < report.results.size(); i += 2) {
    const Result& less = report.results[i];
    const Result& more = report.results[i + 1];
    const auto ratio = [](auto before, auto after) {
      return before == 0 ? "" : fixed(static_cast<double>(after) / static_cast<double>(before), 1);
    };
    rows.push_back(
        {more.workload.name, name_of(less.strategy) + std::string(", ") + name_of(more.strategy),
         ratio(less.workload.updates, more.workload.updates),
         ratio(less.timings[0].milliseconds, more.timings[0].milliseconds),
         time_text(more.timings[0].milliseconds), ratio(less.scratch_bytes, more.scratch_bytes),
         fixed(static_cast<double>(more.scratch_bytes) / kM, 1)});
  }
  stream << report.device << ": from a fifth of each workload's updates to twice them.\n\n";
  write_rows(stream, rows);
}

}  // namespace strew::bench
