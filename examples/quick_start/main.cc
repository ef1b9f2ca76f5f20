#include <Eigen/Core>
#include <iostream>

#include "strew/ops/ops.h"

int main() {
  const Eigen::MatrixXf src{{1, 2}, {10, 20}, {100, 200}};
  const Eigen::Vector3i index(1, 0, 1);
  Eigen::MatrixXf out = Eigen::MatrixXf::Zero(2, 2);

  const strew::Status status = strew::scatter_add(strew::Context::cpu(), out, index, src);
  if (!status.ok()) {
    std::cerr << status.message() << '\n';
    return 1;
  }
  std::cout << out << '\n';  // 10 20, then 101 202
}
