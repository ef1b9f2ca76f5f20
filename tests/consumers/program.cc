// Uses the atomics and the ops, as a program outside Strew would.
#include <cstdio>
#include <vector>

#include "strew/atomics/atomics.h"
#include "strew/ops/ops.h"

int main() {
  const std::vector<float> src{1, 10, 100};
  const std::vector<int> index{1, 0, 1};
  std::vector<float> out(2);
  strew::ThreadPool pool(2);
  const strew::Status status = strew::scatter_add(strew::Context::cpu(&pool), out, index, src);
  strew::atomic_max(out.data(), 20.0F);
  std::printf("%g %g\n", out[0], out[1]);
  return status.ok() ? 0 : 1;
}
