// The arguments of one call of the C API, and what must hold after any call.
#pragma once

#include <gtest/gtest.h>

#include <array>
#include <cstdint>
#include <functional>
#include <list>

#include "strew/ops/c_api.h"
#include "strew/tests/support/random_index.h"

namespace strew::test {

// Ends the process, which is how a fuzzer fails.
void require(const testing::AssertionResult& result);

DLDataType dlpack_type(DType dtype);

DType any_float(Random& random);

template <class Options>
Options sized() {
  Options options{};
  options.size = sizeof options;
  return options;
}

// Some calls have arguments that are damaged at random. Such an argument may still be valid, but it
// never claims memory that it lacks unless a limit must refuse it.
class Call {
 public:
  explicit Call(Random& random, bool may_damage = true);
  ~Call();
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;

  const DLTensor* input(const Tensor& tensor) { return describe(tensor, /*is_output=*/false); }
  const DLTensor* output(const Tensor& tensor) { return describe(tensor, /*is_output=*/true); }
  strew_index index(const RandomIndex& index);

  // An enumeration, axis or size.
  template <class Number>
  std::int32_t number(Number valid) {
    if (!damages()) return static_cast<std::int32_t>(valid);
    return random_.among<std::int32_t>({-1, 0, 1, 2, 6, 256, 257, INT32_MAX, INT32_MIN});
  }

  // The call must fail, or may fail with these words in its message.
  void must_fail() { must_fail_ = true; }
  void may_fail(const char* words) { excuses_.push_back(words); }

  // The back end may answer that a forced strategy does not apply. tests/dispatch pins where.
  void forces(Strategy strategy) {
    if (strategy != Strategy::automatic) may_fail(" strategy does not apply to ");
  }

  // For the few errors that are documented to come after a write.
  void may_write_before(const char* words) { late_error_ = words; }

  // A failed call must have a message, and leave every tensor as it was. A successful one must
  // leave the inputs. Returns whether there is a result to compare with the reference.
  bool run(const std::function<strew_status(const strew_context*)>& call);

  [[nodiscard]] const Tensor& result(const DLTensor* output) const;

 private:
  struct Held {
    Tensor before;
    Tensor now;
    bool is_output;
    std::array<std::int64_t, kMaxRank + 1> shape = {};
    std::array<std::int64_t, kMaxRank + 1> strides = {};
    DLTensor tensor = {nullptr, {kDLCPU, 0}, 0, {}, nullptr, nullptr, 0};
  };

  bool damages();
  void damage(Held& held);
  const DLTensor* describe(const Tensor& tensor, bool is_output);
  Tensor plan_of(const RandomIndex& index);
  void poison_guards(bool poisoned) const;

  Random& random_;
  bool may_damage_;
  bool is_damaged_ = false;
  bool must_fail_ = false;
  bool refuses_memory_;
  const char* late_error_ = nullptr;
  std::vector<const char*> excuses_;
  std::list<Held> held_;
  strew_context* context_ = nullptr;
};

// An index of one of the kinds up to `last`. It may have wild entries, and then tells the call
// whether it must fail.
RandomIndex draw_index(Random& random, Call& call, IndexKind last = IndexKind::coordinates,
                       bool may_be_long = true);

}  // namespace strew::test
