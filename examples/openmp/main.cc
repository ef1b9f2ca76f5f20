// Deposits particles on a grid from an OpenMP loop.
#include <Eigen/Core>
#include <iostream>

#include "strew/atomics/atomics.h"

int main() {
  constexpr int kParticles = 1'200'000;
  Eigen::MatrixXd mass = Eigen::MatrixXd::Zero(3, 4);
  float top_speed = 0;

  const auto grid = strew::atomic_view(mass);
#pragma omp parallel for
  for (int i = 0; i < kParticles; ++i) {
    grid(i % 3, i % 4) += 0.5;
    strew::atomic_max(&top_speed, i % 1000);
  }

  std::cout << mass << "\ntop speed " << top_speed << '\n';
  return mass.minCoeff() == 50'000 && top_speed == 999 ? 0 : 1;
}
