#include "strew/tests/simulated/launch_log.h"

#include <dlfcn.h>

#include <cstdlib>
#include <fstream>
#include <mutex>
#include <set>

namespace strew::simulated {

void log_launch(const void* kernel) {
  static const char* const path = std::getenv("STREW_SIMULATED_LOG");
  static std::mutex mutex;
  static std::set<const void*> logged;
  const std::scoped_lock lock(mutex);
  Dl_info program{};
  if (path == nullptr || !logged.insert(kernel).second || dladdr(kernel, &program) == 0) return;
  std::ofstream(path, std::ios::app)
      << std::hex << static_cast<const char*>(kernel) - static_cast<const char*>(program.dli_fbase)
      << '\n';
}

}  // namespace strew::simulated
