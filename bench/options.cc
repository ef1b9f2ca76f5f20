#include "strew/bench/options.h"

#include <charconv>
#include <iterator>
#include <stdexcept>

#include "strew/bench/sweep.h"

namespace strew::bench {
namespace {

int positive_number(const std::string& flag, const std::string& text) {
  int number = 0;
  const char* const end = text.data() + text.size();
  if (std::from_chars(text.data(), end, number).ptr != end || number < 1) {
    throw std::invalid_argument(flag + " takes a positive whole number, not \"" + text + '"');
  }
  return number;
}

Workload find_workload(const std::string& name) {
  std::string known;
  for (const Workload& workload : kWorkloads) {
    if (name == workload.name) return workload;
    known += std::string(" ") + workload.name;
  }
  throw std::invalid_argument('"' + name + "\" is no flag or workload. The workloads are:" + known);
}

// fp8 has no room for six decades.
std::vector<Workload> on_every_kind_of_values(const std::vector<Workload>& workloads) {
  std::vector<Workload> all;
  for (Workload workload : workloads) {
    if (workload.op != Op::add || workload.by_element || size_of(workload.dtype) == 1) continue;
    for (const Values values :
         {Values::normal, Values::decades, Values::zeros, Values::adversarial}) {
      workload.values = values;
      all.push_back(workload);
    }
  }
  if (all.empty())
    throw std::invalid_argument("--exact needs a scatter_add of rows that is wider than fp8");
  return all;
}

}  // namespace

Options parse_options(const std::vector<std::string>& arguments) {
  Options options;
  int shapes = 0;
  for (auto next = arguments.begin(); next != arguments.end();) {
    const std::string& word = *next++;
    const auto value = [&] {
      if (next == arguments.end()) throw std::invalid_argument(word + " needs a value");
      return *next++;
    };
    if (word == "--help" || word == "-h") {
      options.help = true;
    } else if (word == "--cpu") {
      options.cpu = true;
    } else if (word == "--max") {
      options.max = true;
    } else if (word == "--exact") {
      options.exact = true;
    } else if (word == "--strategies") {
      options.strategies = true;
    } else if (word == "--sweep") {
      shapes = positive_number(word, value());
    } else if (word == "--index") {
      options.index_files.push_back(std::make_unique<IndexFile>(read_index_file(value())));
    } else if (word == "--scaling") {
      options.scaling = true;
    } else if (word == "--no-peers") {
      options.peers = false;
    } else if (word == "--threads") {
      options.threads = positive_number(word, value());
    } else if (word == "--runs") {
      options.runs = positive_number(word, value());
    } else if (word == "--json") {
      options.json = value();
    } else {
      options.workloads.push_back(find_workload(word));
    }
  }
  if (options.scaling && (options.exact || shapes > 0))
    throw std::invalid_argument("--scaling does not go with --exact or --sweep");
  if (shapes == 0 && !options.index_files.empty())
    throw std::invalid_argument("--index is for the sweep, so it needs --sweep");
  if (shapes > 0) {
    if (!options.workloads.empty() || options.exact)
      throw std::invalid_argument("--sweep does not go with --exact or with named workloads");
    options.workloads = sweep_workloads(shapes);
    for (const auto& file : options.index_files) add_shapes_for(*file, options.workloads);
    options.sweep = options.strategies = true;
    options.peers = false;
  }
  if (options.workloads.empty()) {
    options.workloads.assign(std::begin(kWorkloads), std::end(kWorkloads));
  }
  if (options.scaling) options.peers = false;
  if (options.exact) {
    if (options.max)
      throw std::invalid_argument("--exact is for sums, so it does not go with --max");
    options.workloads = on_every_kind_of_values(options.workloads);
  }
  return options;
}

}  // namespace strew::bench
