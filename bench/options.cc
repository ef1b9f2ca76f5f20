#include "strew/bench/options.h"

#include <CLI/CLI.hpp>
#include <iterator>
#include <limits>
#include <stdexcept>

#include "strew/bench/sweep.h"

namespace strew::bench {
namespace {

Workload find_workload(const std::string& name) {
  std::string known;
  for (const Workload& workload : kWorkloads) {
    if (name == workload.name) return workload;
    known += std::string(" ") + workload.name;
  }
  throw std::invalid_argument('"' + name + "\" is not a workload. The workloads are:" + known);
}

// Leaves out fp8, whose range is too small for values that span six orders of magnitude.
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

std::optional<Options> parse_options(int argc, const char* const* argv) {
  Options options;
  int shapes = 0;
  std::vector<std::string> names;
  std::vector<std::string> index_paths;
  const CLI::Validator positive = CLI::Range(1, std::numeric_limits<int>::max()).description("");

  CLI::App app("Times the named workloads, or all of them, on the GPU if there is one.", "bench");
  app.option_defaults()->take_last();
  auto* const named = app.add_option("WORKLOAD", names, "such as gnn-f32")->take_all();
  app.add_flag("--cpu", options.cpu, "use the CPU even if there is a GPU");
  app.add_option("--threads", options.threads, "CPU threads (default: every available core)")
      ->check(positive);
  auto* const max =
      app.add_flag("--max", options.max, "time scatter_max where the workload is scatter_add");
  auto* const exact =
      app.add_flag("--exact", options.exact, "also time exact sums, on four kinds of values");
  app.add_flag("--strategies", options.strategies, "also time each strategy, forced");
  auto* const sweep = app.add_option(
      "--sweep", shapes, "time this many seeded shapes, and list where a forced strategy wins");
  sweep->expected(0, 1)->default_str("200")->check(positive);
  auto* const index = app.add_option(
      "--index", index_paths, "add shapes to the sweep whose index is this text file of integers");
  index->type_name("FILE")->allow_extra_args(false)->take_all();
  auto* const scaling = app.add_flag("--scaling", options.scaling,
                                     "show how time and scratch memory grow with the updates");
  app.add_flag_callback("--no-peers", [&] { options.peers = false; }, "time Strew alone");
  app.add_option("--runs", options.runs, "timed runs of each contender")
      ->capture_default_str()
      ->check(positive);
  app.add_option("--json", options.json, "where the results go")
      ->capture_default_str()
      ->type_name("FILE");
  exact->excludes(max);
  sweep->excludes(exact, named);
  scaling->excludes(exact, sweep);
  index->needs(sweep);
  try {
    app.parse(argc, argv);
  } catch (const CLI::CallForHelp& help) {
    app.exit(help);
    return std::nullopt;
  }

  for (const std::string& name : names) options.workloads.push_back(find_workload(name));
  if (shapes > 0) {
    options.workloads = sweep_workloads(shapes);
    for (const std::string& path : index_paths) {
      options.index_files.push_back(std::make_unique<IndexFile>(read_index_file(path)));
      add_shapes_for(*options.index_files.back(), options.workloads);
    }
    options.sweep = options.strategies = true;
  }
  if (options.workloads.empty()) {
    options.workloads.assign(std::begin(kWorkloads), std::end(kWorkloads));
  }
  if (options.sweep || options.scaling) options.peers = false;
  if (options.exact) options.workloads = on_every_kind_of_values(options.workloads);
  return options;
}

}  // namespace strew::bench
