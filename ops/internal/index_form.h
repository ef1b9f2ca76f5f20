// Brings every form of index to one: a slot for each row of updates.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "strew/ops/index.h"
#include "strew/ops/internal/arguments.h"
#include "strew/ops/internal/op_executor.h"

namespace strew::detail {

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
  [[nodiscard]] const char* name() const { return options_.name; }
  // Whether some update may go nowhere.
  [[nodiscard]] bool may_drop() const {
    return options_.bounds != Bounds::clip || slot_grid_.rows == 0 || kind_ != Kind::line;
  }
  [[nodiscard]] bool lies_along_dim() const {
    return kind_ == Kind::line || kind_ == Kind::plan || has_bags();
  }
  // Whether each slot takes consecutive updates, which no index lists.
  [[nodiscard]] bool has_bags() const { return kind_ == Kind::offsets || kind_ == Kind::fan_in; }
  [[nodiscard]] bool has_bytes() const { return entries_.dtype == DType::u8; }

  // An index with several axes can always be flattened into one slot for each element that it
  // varies over. These give forms that keep it as it is, which have no resolve(). The first needs
  // it packed in the shape of the updates, and the second needs it not to vary after `dim`.
  [[nodiscard]] std::optional<IndexForm> by_element(const ConstView& by_slot,
                                                    const ConstView& by_update) const;
  [[nodiscard]] std::optional<IndexForm> by_batch(const ConstView& by_slot,
                                                  const ConstView& by_update) const;

  // The same for coordinates, which need to be packed.
  [[nodiscard]] std::optional<IndexForm> by_coordinates() const;

  // The same index at another address.
  [[nodiscard]] IndexForm moved_to(const void* entries) const {
    IndexForm form = *this;
    form.entries_.data = entries;
    return form;
  }

  [[nodiscard]] RowAxes slot_axes() const { return slot_axes_; }
  [[nodiscard]] RowAxes update_axes() const { return update_axes_; }
  [[nodiscard]] Grid slot_grid() const { return slot_grid_; }
  [[nodiscard]] Grid update_grid() const { return update_grid_; }

  // This many consecutive batches share an index. It is 1 unless the form is from by_batch().
  [[nodiscard]] std::int64_t batches_each() const { return batches_each_; }

  // An update's position along `dim` is its row / position_step() % position_count().
  [[nodiscard]] std::int64_t position_step() const { return index_grid_.width; }
  [[nodiscard]] std::int64_t position_count() const { return index_grid_.rows; }

  // Checks the index in a step of its own, and writes its slots to `memory` or else to scratch. No
  // later step can fail on it.
  Placement resolve(OpExecutor& exec, void* memory = nullptr) const;

  // Leaves the index for one reduction to check as it reads it, if it has a form that reductions
  // can read. Otherwise it is resolved.
  Placement as_given(OpExecutor& exec) const;

  // For a form that has_bags(). The reduction checks any offsets.
  Placement as_bags(OpExecutor& exec) const;

  // The sizes and order of those two placements, with no memory: enough to ask a back end.
  [[nodiscard]] Placement outline() const;
  [[nodiscard]] Placement outline_of_bags() const;

 private:
  enum class Kind : std::uint8_t {
    line,
    elements,
    by_element,
    by_batch,
    coordinates,
    by_coordinates,
    offsets,
    fan_in,
    plan
  };

  [[nodiscard]] bool is_said_sorted() const {
    return has_bags() || (kind_ == Kind::line && options_.sorted);
  }

  [[nodiscard]] IndexForm along_dim(Kind kind, const ConstView& by_slot,
                                    const ConstView& by_update) const;
  [[nodiscard]] Placement placement_by(const IndexMap& map) const;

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
  std::int64_t batches_each_ = 1;
};

// The memory that an index reads.
ConstView entries_of(const Index& index);

// Scratch memory for a resolved index.
ResolvedIndex resolved_index(OpExecutor& exec, std::int64_t updates, std::int64_t slots);

// Refuses a `dim` that is not an axis of the tensor, and counts a negative one from the end.
Status normalize_dim(const char* op, const Argument& tensor, int& dim);

}  // namespace strew::detail
