// Brings every form of index to one: a slot for each row of updates.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "strew/ops/arguments.h"
#include "strew/ops/index.h"
#include "strew/ops/run.h"

namespace strew::detail {

// A plan's memory has a header, the groups, and then the resolved index.
struct PlanAccess {
  static constexpr std::int64_t kHeaderBytes = 16;

  static std::uint64_t* header(const Plan& plan) {
    return static_cast<std::uint64_t*>(plan.memory_.get());
  }
  static std::byte* groups(const Plan& plan) {
    return static_cast<std::byte*>(plan.memory_.get()) + kHeaderBytes;
  }
  static void* index(const Plan& plan) { return groups(plan) + group_bytes(plan.updates_); }

  // The first word changes with the layout of the groups, and the second has the sizes.
  static std::array<std::uint64_t, 2> expected_header(const Plan& plan) {
    constexpr std::uint64_t kVersion1 = 0x01'6E'61'6C'70'53'00;
    return {kVersion1 + plan.backend_kind_,
            static_cast<std::uint64_t>(plan.updates_) << 32 | plan.slots_};
  }

  static bool is_for(const Plan& plan, const Backend& backend) {
    return plan.backend_kind_ == static_cast<std::uint8_t>(backend.kind()) &&
           plan.device_number_ == backend.device_number();
  }
  static bool owns_memory(const Plan& plan) { return plan.memory_.use_count() != 0; }
};

struct IndexOptions {
  int dim;
  Bounds bounds;
  bool sorted = false;
  const char* name = nullptr;  // For errors, if it is not "index".
};

// How an index divides the axes of two tensors: one with a row for each slot, and one with a row
// for each update. An element-wise index takes in all the axes up to its last.
class IndexForm {
 public:
  // The tensors are well formed. Only their shapes matter, which must agree with the index.
  Status analyse(const char* op, const Context& context, const Index& index,
                 const Argument& by_slot, const Argument& by_update, IndexOptions options);

  [[nodiscard]] int dim() const { return options_.dim; }
  [[nodiscard]] bool lies_along_dim() const {
    return kind_ == Kind::line || kind_ == Kind::offsets || kind_ == Kind::plan;
  }

  [[nodiscard]] bool is_by_element() const { return kind_ == Kind::by_element; }

  // For an index with a packed entry for each element of the updates: the form in which it is not
  // flattened. That has only place().
  [[nodiscard]] std::optional<IndexForm> by_element(const ConstView& by_slot,
                                                    const ConstView& by_update) const;

  [[nodiscard]] RowAxes slot_axes() const { return slot_axes_; }
  [[nodiscard]] RowAxes update_axes() const { return update_axes_; }
  [[nodiscard]] Grid slot_grid() const { return slot_grid_; }
  [[nodiscard]] Grid update_grid() const { return update_grid_; }

  // An update's position along `dim` is its row / position_step() % position_count().
  [[nodiscard]] std::int64_t position_step() const { return index_grid_.width; }
  [[nodiscard]] std::int64_t position_count() const { return index_grid_.rows; }

  // Checks the index as a step of its own, into `memory` or else scratch. No later step can fail on
  // it.
  Placement resolve(Run& run, void* memory = nullptr) const;

  // For a single reduction, which checks a 1-D index as it goes.
  Placement place(Run& run) const;

 private:
  enum class Kind : std::uint8_t { line, elements, by_element, coordinates, offsets, plan };

  Status analyse_along_dim(const char* op, const Context& context, const Argument& by_slot,
                           const Argument& by_update);
  Status analyse_broadcast(const char* op, const Argument& by_update);
  Status analyse_coordinates(const char* op, const Argument& by_slot, const Argument& by_update);

  const Index* index_ = nullptr;
  IndexOptions options_{};
  Kind kind_ = Kind::line;
  ConstView entries_;  // The index, broadcast to the axes that it takes in.
  std::array<std::int64_t, kMaxRank> slot_shape_{};
  RowAxes slot_axes_{};
  RowAxes update_axes_{};
  Grid slot_grid_{};
  Grid update_grid_{};
  Grid index_grid_{};
};

// The memory that an index reads.
ConstView entries_of(const Index& index);

// Scratch memory for a resolved index.
ResolvedIndex resolved_index(Run& run, std::int64_t updates, std::int64_t slots);

// Refuses a `dim` that is not an axis of the tensor, and counts a negative one from the end.
Status normalize_dim(const char* op, const Argument& tensor, int& dim);

}  // namespace strew::detail
