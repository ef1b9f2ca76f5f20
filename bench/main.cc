// Times Strew beside the memory floor and its peers, all in one run.
#include <algorithm>
#include <cstddef>
#include <exception>
#include <fstream>
#include <functional>
#include <iostream>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "strew/bench/dataset.h"
#include "strew/bench/json_report.h"
#include "strew/bench/options.h"
#include "strew/bench/peers.h"
#include "strew/bench/report.h"
#include "strew/bench/support/device.h"
#include "strew/bench/sweep.h"

namespace strew::bench {
namespace {

using support::Device;

ScatterOptions exactly(ScatterOptions options) {
  options.exact = true;
  return options;
}

ConstView index_of(const Dataset& data) {
  const Workload& w = data.workload();
  return w.by_element ? view(data.index(), {w.updates, w.width}) : view(data.index(), {w.updates});
}

Status run_strew(const Context& context, const Dataset& data, const Index& index,
                 const ScatterOptions& options) {
  const Workload& w = data.workload();
  View out = view(static_cast<float*>(data.out()), {w.out_rows(), w.width});
  ConstView values = view(static_cast<const float*>(nullptr), {w.value_rows(), w.width});
  out.dtype = w.out_dtype();
  values.dtype = w.dtype;
  values.data = static_cast<const char*>(data.values()) + w.offset_of(0, 0) * size_of(w.dtype);
  if (w.layout == Layout::transposed) values.strides = {1, w.value_rows()};
  if (w.op == Op::histogram) {
    out.rank = 1;
    return histogram(context, out, values, w.range(), {options.strategy, options.chosen});
  }
  if (w.op == Op::messages) {
    const Messages messages{view(data.sources(), {w.updates}), view(data.weights(), {w.updates})};
    return gather_scatter(context, out, index, values, messages, Reduce::sum, options);
  }
  if (w.op == Op::softmax) {
    if (options.chosen != nullptr) *options.chosen = Strategy::grouped;
    return scatter_softmax(context, out, index, values, w.slots);
  }
  return scatter(context, out, index, values, w.op == Op::add ? Reduce::sum : Reduce::max, options);
}

// An op makes one allocation before it does any work, so refusing it reveals the size for free.
std::size_t scratch_bytes(const Device& device, const Dataset& data) {
  struct Refusing final : Allocator {
    void* allocate(std::size_t bytes) override {
      asked = bytes;
      return nullptr;
    }
    void deallocate(void* /*block*/, std::size_t /*bytes*/) override {}
    std::size_t asked = 0;
  } allocator;
  const Status status = run_strew(device.context_with(allocator), data, index_of(data), {});
  if (allocator.asked == 0) support::require(status);
  return allocator.asked;
}

std::vector<Contender> strew_contenders(const Device& device, const Dataset& data,
                                        const Options& flags, Strategy* chosen) {
  const Workload& w = data.workload();
  const ConstView index = index_of(data);
  std::vector<Contender> contenders;
  const auto add = [&](const char* name, const auto& where, const ScatterOptions& options) {
    contenders.push_back({name, [&device, &data, where, options] {
                            support::require(run_strew(device.context(), data, where, options));
                          }});
    contenders.back().forced = options.strategy;
  };
  add("Strew", index, {0, Bounds::error, false, Strategy::automatic, chosen});
  if (!flags.sweep && !flags.scaling) {
    if (w.op == Op::add || w.op == Op::messages) add("exact", index, exactly({}));
    if (w.op != Op::histogram && w.width > 1 && !w.by_element && !flags.exact)
      add("with a Plan", Plan(device.context(), index, w.slots), {});
    if (w.law == support::Law::sorted && !flags.exact)
      add("told sorted", index, {0, Bounds::error, true});
    if (w.op == Op::max) {
      const support::Array<std::int64_t> positions(device, w.slots * w.width);
      ScatterOptions options;
      options.positions = view(positions.data(), {w.slots, w.width});
      add("with positions", index, options);
      contenders.back().collect = [positions] {};  // The capture keeps the array alive.
    }
  }
  if (!flags.strategies || w.op == Op::softmax) return contenders;
  for (const Strategy strategy : {Strategy::direct, Strategy::privatized, Strategy::segmented,
                                  Strategy::grouped, Strategy::partitioned}) {
    if (strategy == Strategy::segmented && !data.index_is_sorted()) continue;
    ScatterOptions forced{0, Bounds::error, false, strategy};
    forced.exact = flags.exact;
    if (run_strew(device.context(), data, index, forced).code() != Status::Code::unimplemented)
      add(name_of(strategy), index, forced);
  }
  return contenders;
}

Report measure_bandwidth(const Device& device, const Peers& peers, const Options& options) {
  const std::size_t bytes = std::size_t{1} << (device.is_gpu() ? 31 : 29);
  const support::Array<char> from(device, std::vector<char>(bytes, 1));
  const support::Array<char> to(device, bytes);
  const std::vector<double> times =
      support::median_milliseconds(device, options.runs, [] {},
                                   {[&] { peers.read(from.data(), bytes); },
                                    [&] { peers.copy(to.data(), from.data(), bytes); }});
  const double megabytes = static_cast<double>(bytes) / 1e6;
  return {device.name(),
          device.gpu_properties(),
          megabytes / times[0],
          2 * megabytes / times[1],
          options.runs,
          options.sweep,
          {}};
}

// Returns whether all of Strew's results were right.
bool measure(const Device& device, const Peers& peers, const Options& options, Workload workload,
             Report& report) {
  if (options.max && workload.op == Op::add) workload.op = Op::max;
  const Dataset data(device, workload);
  const double bandwidth = std::max(report.read_gb_per_s, report.copy_gb_per_s);
  Result result{workload,
                Strategy::automatic,
                data.bytes_moved() / bandwidth / 1e6,
                scratch_bytes(device, data),
                {}};

  std::vector<Contender> contenders = strew_contenders(device, data, options, &result.strategy);
  const std::size_t ours = contenders.size();
  if (options.peers && !options.exact && !workload.is_fused() && !workload.by_element) {
    for (const Contender& peer : peers.contenders(data)) contenders.push_back(peer);
  }

  // The run that is checked also warms up.
  std::vector<std::function<void()>> works;
  for (const Contender& contender : contenders) {
    data.reset_out();
    contender.run();
    contender.collect();
    result.timings.push_back({contender.name, contender.forced, 0, data.out_is_right()});
    works.push_back(contender.run);
  }
  const std::vector<double> times =
      support::median_milliseconds(device, options.runs, [&] { data.reset_out(); }, works);
  bool right = true;
  for (std::size_t i = 0; i < times.size(); ++i) {
    result.timings[i].milliseconds = times[i];
    // Peers may be wrong, and so may a sum of adversarial values without `exact`.
    const bool is_excused = i >= ours || (i == 0 && workload.values == Values::adversarial);
    right &= is_excused || result.timings[i].right;
  }
  report.results.push_back(result);
  return right;
}

// Pairs a fifth of each workload's updates with twice them. For a large workload, even a fifth does
// not fit in the caches.
std::vector<Workload> at_two_sizes(const std::vector<Workload>& workloads) {
  std::vector<Workload> all;
  for (Workload workload : workloads) {
    for (const std::int64_t updates : {workload.updates / 5, workload.updates / 5 * 10}) {
      workload.updates = updates;
      all.push_back(workload);
    }
  }
  return all;
}

std::vector<Workload> workloads_for(const Device& device, const Options& options) {
  std::vector<Workload> workloads = options.workloads;
  for (Workload& w : workloads) {
    if (!device.is_gpu() && w.index_file == nullptr && w.entries() >= kM / 8) w.updates /= 8;
  }
  return options.scaling ? at_two_sizes(workloads) : workloads;
}

int run(const Options& options) {
  if (!std::ofstream(options.json, std::ios::app)) {
    throw std::runtime_error("cannot write " + options.json);
  }
  ThreadPool pool(options.threads);
  std::unique_ptr<Device> device = options.cpu ? nullptr : support::open_gpu();
  if (!device) device = support::open_cpu(&pool);
  const std::unique_ptr<Peers> peers = device->is_gpu() ? gpu_peers(*device) : cpu_peers(pool);

  Report report = measure_bandwidth(*device, *peers, options);
  bool right = true;
  for (const Workload& workload : workloads_for(*device, options)) {
    std::cerr << (options.sweep ? "." : workload.name + std::string(" ")) << std::flush;
    right &= measure(*device, *peers, options, workload, report);
  }
  std::cerr << "\n\n";
  (options.sweep     ? write_poor_choices
   : options.scaling ? write_growth
                     : write_table)(std::cout, report);
  std::ofstream json(options.json);
  write_json(json, report);
  if (!json.flush()) throw std::runtime_error("cannot write " + options.json);
  if (!right) throw std::runtime_error("a result of Strew's differs from the reference");
  return 0;
}

}  // namespace
}  // namespace strew::bench

int main(int argc, char** argv) {
  try {
    const std::optional<strew::bench::Options> options = strew::bench::parse_options(argc, argv);
    return options ? strew::bench::run(*options) : 0;
  } catch (const std::exception& error) {
    std::cerr << "error: " << error.what() << '\n';
    return 1;
  }
}
