// Times each atomic beside its peer, with the updates spread out and with all on one address.
#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstdint>
#include <exception>
#include <iomanip>
#include <iostream>
#include <memory>
#include <random>
#include <stdexcept>
#include <string>
#include <vector>

#include "strew/bench/atomics/comparison.h"

namespace strew::bench {
namespace {

using support::Array;
using support::Device;

constexpr int kRuns = 15;

// Prints Strew's and the peer's nanoseconds for each update, and their ratio.
void measure(const Device& device, const Comparison& comparison, std::uint32_t cell_count,
             std::int64_t count) {
  std::mt19937 random(2);
  std::vector<std::uint32_t> slots(count);
  for (std::uint32_t& slot : slots) slot = random() % cell_count;
  const Array<std::uint32_t> index(device, slots);
  const Array<std::uint8_t> operands(device, comparison.make_operands(count));
  const Array<std::uint8_t> results(device, operands.size());
  const std::vector<std::uint8_t> zeros(cell_count * comparison.size);
  const Array<std::uint8_t> cells(device, zeros);
  const Updates updates{cells.data(), index.data(), operands.data(), results.data(), count};

  // The run that is checked also warms up.
  const auto cells_after = [&](const Kernel& kernel) {
    cells.assign(zeros);
    kernel(updates);
    return cells.to_host();
  };
  if (cells_after(comparison.ours) != cells_after(comparison.peer)) {
    throw std::runtime_error(comparison.name + " differs from " + comparison.peer_name);
  }
  const std::vector<double> times = support::median_milliseconds(
      device, kRuns, [&] { cells.assign(zeros); },
      {[&] { comparison.ours(updates); }, [&] { comparison.peer(updates); }});
  for (const double milliseconds : times) {
    std::cout << std::setw(10) << std::setprecision(4)
              << milliseconds * 1e6 / static_cast<double>(count);
  }
  std::cout << std::setw(8) << std::setprecision(3) << times[0] / times[1];
}

int run(int argc, const char* const* argv) {
  std::vector<std::string> names;
  bool cpu = false;
  CLI::App app("Times each atomic beside its peer, on the GPU if there is one.", "bench-atomics");
  app.add_option("NAME", names, R"(only the rows whose name starts with this, such as "add f32")");
  app.add_flag("--cpu", cpu, "use the CPU even if there is a GPU");
  try {
    app.parse(argc, argv);
  } catch (const CLI::CallForHelp& help) {
    return app.exit(help);
  }

  ThreadPool pool(ThreadPool::available_cores());
  std::unique_ptr<Device> device = cpu ? nullptr : support::open_gpu();
  if (!device) device = support::open_cpu(&pool);
  const bool gpu = device->is_gpu();

  std::vector<Comparison> comparisons = gpu ? gpu_comparisons() : cpu_comparisons(pool);
  const auto is_named = [](const Comparison& comparison, const std::string& name) {
    return comparison.name.starts_with(name);
  };
  for (const std::string& name : names) {
    if (std::ranges::none_of(comparisons, [&](const auto& each) { return is_named(each, name); })) {
      throw std::invalid_argument("no row's name starts with \"" + name + '"');
    }
  }

  std::cout << device->name() << "\nNanoseconds for each update, the median of " << kRuns
            << " runs.\n\n"
            << std::setw(76) << "spread out" << std::setw(28) << "one address" << '\n'
            << std::setw(48) << "" << "     Strew      peer   ratio     Strew      peer   ratio\n"
            << std::fixed;
  for (const Comparison& comparison : comparisons) {
    const auto selects = [&](const std::string& name) { return is_named(comparison, name); };
    if (!names.empty() && std::ranges::none_of(names, selects)) continue;
    std::cout << std::left << std::setw(31) << comparison.name << std::setw(17)
              << comparison.peer_name << std::right;
    // The cells fit in a GPU's L2, so this measures the atomics and not the memory.
    measure(*device, comparison, 1 << 20, gpu ? 1 << 23 : 1 << 22);
    measure(*device, comparison, 1, comparison.retries ? 1 << 12 : (gpu ? 1 << 22 : 1 << 19));
    std::cout << '\n' << std::flush;
  }
  return 0;
}

}  // namespace
}  // namespace strew::bench

int main(int argc, char** argv) {
  try {
    return strew::bench::run(argc, argv);
  } catch (const std::exception& error) {
    std::cerr << "error: " << error.what() << '\n';
    return 1;
  }
}
