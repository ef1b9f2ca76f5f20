// An index that has been checked and grouped once, for any values, width and reduction.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>

#include "strew/kernels/types/policies.h"
#include "strew/ops/context.h"
#include "strew/ops/status.h"
#include "strew/ops/view.h"

namespace strew {

class Index;

namespace detail {
struct PlanAccess;
}

struct PlanOptions {
  Bounds bounds = Bounds::error;

  // Without this, the plan owns its memory, and is complete on return: any stream may use it. With
  // it, the plan lives in these Plan::bytes() of u8 or i32, aligned to 16, and building only
  // enqueues work.
  std::optional<View> storage = {};
};

// A plan is a snapshot: changing the index later does not change it. It is cheap to copy,
// immutable, and may be used by any number of threads, with any context on the same device.
class Plan {
 public:
  Plan(const Context& context, const ConstView& index, std::int64_t slots,
       const PlanOptions& options = {});

  static Plan from_offsets(const Context& context, const ConstView& offsets, std::int64_t updates,
                           const PlanOptions& options = {});

  // The plan that an earlier call, with the same sizes and kind of context, built in `storage`.
  // An op that finds no such plan there fails, as it would on a bad index.
  static Plan in_storage(const Context& context, const ConstView& storage, std::int64_t updates,
                         std::int64_t slots);

  // Zero for sizes that no plan can have.
  static std::size_t bytes(std::int64_t updates, std::int64_t slots);

  // Why it could not be built, such as a bad index. Every op that is given it returns this.
  [[nodiscard]] const Status& status() const { return status_; }
  [[nodiscard]] std::int64_t updates() const { return updates_; }
  [[nodiscard]] std::int64_t slots() const { return slots_; }

 private:
  friend struct detail::PlanAccess;
  Plan(std::int64_t updates, std::int64_t slots) : updates_(updates), slots_(slots) {}

  Status attach(const Context& context, const std::optional<ConstView>& storage);
  Status build(const Context& context, const Index& index, const PlanOptions& options);

  std::int64_t updates_;
  std::int64_t slots_;
  std::shared_ptr<void> memory_;
  std::uint8_t backend_kind_ = 0;
  int device_number_ = 0;
  Status status_;
};

}  // namespace strew
