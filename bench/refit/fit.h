// Fits a card's costs and thresholds to a sweep, by running the real selection on each shape.
#pragma once

#include <cstddef>
#include <utility>
#include <vector>

#include "strew/bench/refit/sweep.h"
#include "strew/kernels/gpu/tuning/properties.h"

namespace strew::refit {

// Each constant that is fitted, with its name in a family's table.
std::vector<std::pair<const char*, double*>> fitted_constants(detail::gpu::Tuning& tuning);

// Whether changing that one of them changes any shape's time. If not, the sweep says nothing of it.
bool is_tested_by(const std::vector<Shape>& shapes, detail::gpu::Properties card,
                  std::size_t constant);

// The geometric mean, over the shapes, of the chosen strategy's time over the fastest one's.
double regret(const detail::gpu::Properties& card, const std::vector<Shape>& shapes);

// A table with less regret than the card's, or the card's own if none is found. A constant moves
// only as far as the shapes give it reason to, so one that they never use keeps its value.
detail::gpu::Tuning fit(detail::gpu::Properties card, const std::vector<Shape>& shapes);

// The regret of fits on shapes that they were not fitted to, by five-fold cross-validation.
double held_out_regret(const detail::gpu::Properties& card, const std::vector<Shape>& shapes);

}  // namespace strew::refit
