// Pins the strategy that each card chooses for a few hundred calls, so that a change of choice is
// always deliberate and shows in a diff. The benchmark, not this test, says which choice is best.
#include <gtest/gtest.h>

#include <cstdlib>
#include <fstream>
#include <sstream>
#include <string>
#include <vector>

#include "strew/bench/support/gpu.h"
#include "strew/tests/gpu_host/fake_runtime.h"
#include "strew/tests/gpu_host/seeded_calls.h"

namespace strew::test {
namespace {

constexpr int kCalls = 400;

// A line for each call, with a column for each card.
std::string table_of_choices() {
  const std::vector<SeededCall> calls = seeded_calls(kCalls);
  std::vector<std::string> lines = {"call:"};
  for (const SeededCall& call : calls) lines.push_back(call.description + ':');
  for (const fake::Card& card : fake::cards()) {
    fake::plug_in(card);
    const Context context = support::gpu_context_on(nullptr);
    lines[0] += ' ' + card.name;
    for (int i = 0; i < kCalls; ++i) {
      Strategy chosen = Strategy::automatic;
      const Status status = calls[i].make(context, &chosen);
      EXPECT_TRUE(status.ok() || status.code() == Status::Code::unimplemented) << status.message();
      (lines[i + 1] += ' ') += status.ok() ? name_of(chosen) : "refused";
    }
  }
  std::string table;
  for (const std::string& line : lines) table += line + '\n';
  return table;
}

TEST(FakeGpu, ChoosesThePinnedStrategies) {
  const std::string name = fake::kIsHip ? "choices_hip.txt" : "choices_cuda.txt";
  std::ostringstream pinned;
  pinned << std::ifstream("tests/gpu_host/" + name).rdbuf();
  const std::string table = table_of_choices();
  if (const char* const folder = std::getenv("TEST_UNDECLARED_OUTPUTS_DIR"))
    std::ofstream(folder + ('/' + name)) << table;
  EXPECT_EQ(table, pinned.str()) << "If the change is meant, copy " << name
                                 << " from this test's outputs in bazel-testlogs.";
}

}  // namespace
}  // namespace strew::test
