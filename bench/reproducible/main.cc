// Times reproducible sums beside float atomics, in the kernels that want them.
#include <CLI/CLI.hpp>
#include <exception>
#include <iostream>
#include <string>

#include "strew/bench/reproducible/measure.h"

int main(int argc, char** argv) try {
  using namespace strew;
  bench::Settings settings;
  bool cpu = false;
  CLI::App app("Times reproducible sums beside float atomics, on the GPU if there is one.",
               "bench-reproducible");
  app.add_flag("--cpu", cpu, "use the CPU even if there is a GPU");
  app.add_option("--runs", settings.runs, "how many times to run each method")
      ->check(CLI::Range(1, 1000));
  app.add_option("--percent", settings.percent, "how much of each workload to run")
      ->check(CLI::Range(1, 100));
  CLI11_PARSE(app, argc, argv);

  if (!cpu) {
    const std::string why = bench::measure_on_gpu(settings);
    if (why.empty()) return 0;
    std::cout << "Using the CPU (" << why << ").\n";
  }
  bench::measure_all<support::OnCpu>("CPU", settings);
  return 0;
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}
