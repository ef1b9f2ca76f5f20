#include "strew/ops/execute.h"

#include <cstddef>
#include <memory>
#include <variant>

#include "strew/ops/errors.h"

namespace strew::detail {
namespace {

Status check_forced(const Backend& backend, const Problem& problem, Strategy strategy) {
  if (strategy > Strategy::grouped) {
    return invalid(problem.op, "unknown strategy ", static_cast<int>(strategy));
  }
  const auto refuse = [&](const char* reason) {
    return error(Status::Code::unimplemented, problem.op, "the ", name_of(strategy), " strategy ",
                 reason);
  };
  if ((strategy == Strategy::segmented || strategy == Strategy::grouped) && !problem.can_group()) {
    return refuse(problem.counts ? "does not apply to counts" : "takes fewer than 2^32 updates");
  }
  if (const char* const reason = backend.refusal(problem, strategy)) return refuse(reason);
  return {};
}

bool is_empty(const Problem& problem) {
  return problem.updates == 0 || problem.out_elements() == 0;
}

Fault run(const Backend& backend, const Problem& problem, Strategy strategy, Arena& arena) {
  if (!is_empty(problem)) return backend.run(problem, strategy, arena);
  // With nothing to write, an index can still be bad.
  const bool indexed = problem.updates != 0 && std::holds_alternative<IndexMap>(problem.map);
  return indexed && !arena.measuring() ? backend.validate(problem) : Fault{};
}

}  // namespace

Status execute(const Context& context, Strategy requested, Strategy* chosen,
               const Describe& describe) {
  const Backend& backend = ContextAccess::backend(context);
  Allocator& allocator = ContextAccess::allocator(context);

  Arena measure;
  Staging dry_staging(backend, measure);
  Problem problem = describe(dry_staging);
  const bool staged = measure.bytes() != 0;

  Strategy strategy = requested;
  if (requested == Strategy::automatic) {
    strategy = is_empty(problem) ? Strategy::direct : backend.choose(problem);
  } else if (Status status = check_forced(backend, problem, requested); !status.ok()) {
    return status;
  }
  if (chosen != nullptr) *chosen = strategy;
  if (const Fault fault = run(backend, problem, strategy, measure)) return to_status(fault);

  const std::size_t bytes = measure.bytes();
  const auto release = [&](void* block) { allocator.deallocate(block, bytes); };
  const std::unique_ptr<void, decltype(release)> scratch(
      bytes == 0 ? nullptr : allocator.allocate(bytes), release);
  if (bytes != 0 && !scratch) {
    return error(Status::Code::out_of_memory, problem.op, "could not allocate ", bytes,
                 " bytes of scratch memory for the ", name_of(strategy), " strategy");
  }

  Arena arena(scratch.get());
  Staging staging(backend, arena);
  if (staged) problem = describe(staging);
  Fault fault = staging.fault();
  if (!fault) fault = run(backend, problem, strategy, arena);
  if (!fault) fault = staging.write_back();
  return to_status(fault);
}

}  // namespace strew::detail
