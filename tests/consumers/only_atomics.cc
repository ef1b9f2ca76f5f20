// A program that needs nothing of Strew but the headers of its atomics.
#include <cstdio>

#include "strew/atomics/atomics.h"

int main() {
  float sum = 1;
  strew::atomic_add(&sum, 2.5F);
  std::printf("%g\n", sum);
}
