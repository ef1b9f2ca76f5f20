// Each op names itself to a profiler, which this test attaches as a tool would.
#if !defined(__HIP__) && __has_include(<nvtx3/nvToolsExt.h>)
#define NVTX_NO_IMPL
#include <gtest/gtest.h>
#include <nvtx3/nvToolsExt.h>

#include <cstdint>
#include <string>
#include <vector>

#include "strew/bench/support/gpu.h"
#include "strew/tests/gpu_host/fake_runtime.h"
#include "strew/tests/support/backends.h"

namespace strew::test {
namespace {

std::vector<std::string>* events = nullptr;

int push(nvtxDomainHandle_t /*domain*/, const nvtxEventAttributes_t* range) {
  if (events != nullptr) events->emplace_back(range->message.ascii);
  return 0;
}

int pop(nvtxDomainHandle_t /*domain*/) {
  if (events != nullptr) events->emplace_back("end");
  return 0;
}

int attach(NvtxGetExportTableFunc_t export_table) {
  NvtxFunctionTable functions = nullptr;
  unsigned size = 0;
  static_cast<const NvtxExportTableCallbacks*>(export_table(NVTX_ETID_CALLBACKS))
      ->GetModuleFunctionTable(NVTX_CB_MODULE_CORE2, &functions, &size);
  *functions[NVTX_CBID_CORE2_DomainRangePushEx] = reinterpret_cast<NvtxFunctionPointer>(push);
  *functions[NVTX_CBID_CORE2_DomainRangePop] = reinterpret_cast<NvtxFunctionPointer>(pop);
  return 1;
}

TEST(FakeGpu, AnOpsKernelsAreInsideARangeWithItsName) {
  fake::Runtime& runtime = fake::plug_in(fake::cards().back());
  const Context context = support::gpu_context_on(nullptr);
  const auto floats = [&] { return view(static_cast<float*>(runtime.address_for(32)), {8}); };
  const auto index = view(static_cast<std::int32_t*>(runtime.address_for(32)), {8});
  std::vector<std::string> seen;
  events = &seen;
  runtime.on_launch = [&](void** /*arguments*/) { seen.emplace_back("kernel"); };
  EXPECT_TRUE(is_ok(scatter_max(context, floats(), index, floats())));
  runtime.on_launch = nullptr;
  events = nullptr;
  EXPECT_EQ(seen, (std::vector<std::string>{"scatter_max", "kernel", "end"}));
}

}  // namespace
}  // namespace strew::test

// NVTX looks for a tool that is linked in under this name.
extern "C" {
// NOLINTNEXTLINE(misc-use-internal-linkage, readability-identifier-naming)
NvtxInitializeInjectionNvtxFunc_t InitializeInjectionNvtx2_fnptr = strew::test::attach;
}
#endif
