// What the ops on messages share: two indices, and the shape that the messages would have.
#pragma once

#include <optional>

#include "strew/ops/index.h"
#include "strew/ops/internal/arguments.h"
#include "strew/ops/internal/index_form.h"

namespace strew::detail {

struct MessageForms {
  // The tensors must be well formed. Without `src_index`, each message has a source of its own.
  Status analyse(const char* op, const Context& context, const Index& index,
                 const Argument& by_slot, const Index* src_index, const Argument& by_source,
                 const std::optional<ConstView>& weights, IndexOptions options);

  IndexForm slots;
  IndexForm sources;
};

}  // namespace strew::detail
