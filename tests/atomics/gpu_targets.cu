#include "strew/tests/atomics/gpu_runner.h"
#include "strew/tests/atomics/target_lists.h"

namespace strew::test {
namespace {

TargetList<GpuRunner> in_global() { return TargetList(GpuRunner{false}); }
TargetList<GpuRunner> in_shared() { return TargetList(GpuRunner{true}); }

using Name = testing::PrintToStringParamName;

INSTANTIATE_TEST_SUITE_P(gpu, Conformance,
                         in_global().scalars().orders_and_scopes().structs().values(), Name());
INSTANTIATE_TEST_SUITE_P(gpu_shared, Conformance,
                         in_shared().scalars().orders_and_scopes().structs().values(), Name());
INSTANTIATE_TEST_SUITE_P(gpu, Ordering, in_global().scenarios().values(), Name());
INSTANTIATE_TEST_SUITE_P(gpu_shared, Ordering, in_shared().scenarios().values(), Name());
INSTANTIATE_TEST_SUITE_P(gpu, Conversion, in_global().conversions().values(), Name());
INSTANTIATE_TEST_SUITE_P(gpu, Selection, in_global().selections().values(), Name());

}  // namespace
}  // namespace strew::test
