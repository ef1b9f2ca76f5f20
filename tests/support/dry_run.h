// Asks a back end how it would run a call, without running it.
#pragma once

#include <functional>
#include <string>

#include "strew/ops/ops.h"

namespace strew::test {

using OpOnContext = std::function<Status(const Context&)>;

// The words with which the context's back end refuses the strategy that the call forces. They are
// empty if the strategy applies. No tensor is read or written.
std::string refusal_of(const Context& context, const OpOnContext& call);

}  // namespace strew::test
