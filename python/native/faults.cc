#include "strew/python/native/faults.h"

#include <atomic>
#include <cstdio>
#include <cstdlib>

#include "strew/ops/runtime/gpu_faults.h"

namespace strew::python {
namespace {

Outcome outcome_of(const Status& status, const char* note = "") {
  if (status.ok()) return {STREW_OK, {}};
  return {static_cast<strew_status>(status.code()), status.message() + note};
}

Outcome outcome_of(const detail::GpuFault& fault) {
  return outcome_of(fault.status,
                    fault.has_trapped
                        ? " (in a replayed graph, where it is a device assert; to keep the "
                          "GPU usable, replay within strew.checked_replays())"
                        : " (in an earlier call on the GPU)");
}

// In glibc, an exit from within a handler goes on with the other handlers, and flushes the streams.
void fail_if_succeeding(int status, void* /*nothing*/) {
  if (status == EXIT_SUCCESS) std::exit(EXIT_FAILURE);  // NOLINT(concurrency-mt-unsafe)
}

}  // namespace

Outcome peek_at_fault() { return outcome_of(detail::peek_at_gpu_faults()); }
Outcome take_fault() { return outcome_of(detail::take_gpu_faults()); }

Outcome await_fault() {
  const Status waited = detail::wait_for_gpus();
  const Outcome fault = take_fault();
  return fault.status != STREW_OK ? fault : outcome_of(waited);
}

bool report_fault_at_exit() {
  static std::atomic<bool> has_failed{false};
  // The wait fails if a GPU has stopped for some other reason, which is not Strew's to report.
  static_cast<void>(detail::wait_for_gpus());
  const Outcome fault = take_fault();
  if (fault.status == STREW_OK) return has_failed;
  static_cast<void>(std::fprintf(stderr, "Strew: error at exit: %s\n", fault.message.c_str()));
  if (!has_failed.exchange(true)) on_exit(fail_if_succeeding, nullptr);
  return true;
}

void add_replay_checkers(int count) {
  static int checkers = 0;
  checkers += count;
  detail::set_traps_in_graphs(checkers == 0);
}

}  // namespace strew::python
