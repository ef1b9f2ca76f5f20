#include "strew/kernels/gpu/tuning/tuning.h"

#include <string_view>

#include "strew/kernels/gpu/tuning/amd.h"
#include "strew/kernels/gpu/tuning/hopper.h"

namespace strew::detail::gpu {
namespace {

struct Family {
  std::string_view prefix;  // Of the names of its architectures.
  Tuning tuning;
};

// The first that matches is taken. An A100's table would be listed as {"sm_80", ampere_tuning()}.
constexpr Family kFamilies[] = {
    {"sm_9", hopper_tuning()},
    {"gfx942", amd_native_tuning()},
    {"gfx950", amd_native_tuning()},
    {"gfx", amd_looping_tuning()},
};

// Only Hopper has been measured, so NVIDIA's other cards borrow its table.
constexpr Tuning kFallback = hopper_tuning();

}  // namespace

Tuning tuning_for(std::string_view architecture) {
  for (const auto& [prefix, tuning] : kFamilies) {
    if (architecture.substr(0, prefix.size()) == prefix) return tuning;
  }
  return kFallback;
}

}  // namespace strew::detail::gpu
