// Prints the lines of a GPU family's table that are fitted to the benchmark's sweep.
#include <CLI/CLI.hpp>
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
  std::cout << std::fixed << std::setprecision(3) << "  // On " << sweep.shapes.size()
            << " shapes, the geometric mean of the chosen strategy's time over the fastest one's "
               "was\n  // "
            << regret(sweep.card, sweep.shapes) << " before this fit, and is "
            << regret(fitted, sweep.shapes) << ". On shapes that a fit has not seen, it is "
            << held_out_regret(sweep.card, sweep.shapes) << ".\n"
            << "  tuning.measured_on = " << std::quoted(sweep.card.name) << ";\n"
            << std::defaultfloat << std::setprecision(6);
  for (const auto& [name, value] : fitted_constants(fitted.tuning))
    std::cout << "  tuning." << name << " = " << *value << ";\n";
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
