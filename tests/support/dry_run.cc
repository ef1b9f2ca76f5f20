#include "strew/tests/support/dry_run.h"

#include <memory>

#include "strew/ops/internal/context_access.h"
#include "strew/tests/support/stand_in.h"

namespace strew::test {

using detail::ContextAccess;

std::string refusal_of(const Context& context, const OpOnContext& call) {
  const detail::Backend& real = ContextAccess::backend(context);
  const char* last_refusal = nullptr;
  const auto stand_in =
      std::make_shared<StandIn>(real, [&](const auto& problem, Strategy requested) {
        const detail::Selection selection = real.select(problem, requested);
        last_refusal = selection.refusal;
        return selection;
      });
  const Status status = call(ContextAccess::with_backend(context, stand_in));
  // A refusal ends the op, so it is the last answer. Earlier ones may be about shortcuts.
  const bool is_refused = status.code() == Status::Code::unimplemented && last_refusal != nullptr;
  return is_refused ? last_refusal : "";
}

}  // namespace strew::test
