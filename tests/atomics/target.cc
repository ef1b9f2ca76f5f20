#include "strew/tests/atomics/target.h"

#include <cstdlib>

namespace strew::test {

void OnTarget::SetUp() {
  const std::string why = GetParam().why_unavailable();
  if (why.empty()) return;
  ASSERT_EQ(std::getenv("STREW_REQUIRE_GPU"), nullptr) << why;
  GTEST_SKIP() << why;
}

}  // namespace strew::test
