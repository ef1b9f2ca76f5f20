// Prints the lines of a GPU family's table that are fitted to the benchmark's sweep.
#include <CLI/CLI.hpp>
#include <cstddef>
#include <exception>
#include <fstream>
#include <iomanip>
#include <iostream>
#include <string>

#include "strew/bench/refit/fit.h"

namespace strew::refit {
namespace {

void print_fit(const Sweep& sweep) {
  detail::gpu::Properties fitted = sweep.card;
  fitted.tuning = fit(sweep.card, sweep.shapes);
  const double before = regret(sweep.card, sweep.shapes);
  const double held_out = held_out_regret(sweep.card, sweep.shapes);
  std::cerr
      << std::fixed << std::setprecision(3) << "On " << sweep.shapes.size()
      << " shapes, the chosen strategy's time over the fastest one's, as a geometric mean:\n  "
      << before << " with today's table\n  " << regret(fitted, sweep.shapes) << " after the fit\n  "
      << held_out << " on shapes that a fit has not seen\n"
      << (held_out < before ? "The fit helps. Paste these lines into the family's table.\n"
                            : "The fit does not help on unseen shapes, so keep today's table.\n");
  if (held_out >= before) return;
  std::cout << "  tuning.measured_on = " << std::quoted(sweep.card.name) << ";\n";
  const auto constants = fitted_constants(fitted.tuning);
  for (std::size_t i = 0; i < constants.size(); ++i) {
    std::cout << "  tuning." << constants[i].first << " = " << *constants[i].second << ";"
              << (is_tested_by(sweep.shapes, fitted, i) ? "" : "  // The sweep did not test this.")
              << "\n";
  }
}

}  // namespace
}  // namespace strew::refit

int main(int argc, char** argv) try {
  std::string path;
  CLI::App app("Fits a GPU family's table in kernels/gpu/tuning/ to a sweep.", "refit");
  app.add_option("sweep", path, "The file that `bench --sweep N --json FILE` wrote on the card.")
      ->required()
      ->check(CLI::ExistingFile);
  CLI11_PARSE(app, argc, argv);
  std::ifstream file(path);
  strew::refit::print_fit(strew::refit::read_sweep(file));
} catch (const std::exception& error) {
  std::cerr << "refit: cannot use this file: " << error.what()
            << ". Make one on a GPU with `./dev bench --sweep 400 --json FILE`.\n";
  return 1;
}
