#include <Eigen/Core>
#include <complex>
#include <cstdint>

#include "strew/atomics/eigen.h"
#include "strew/tests/atomics/host_runner.h"
#include "strew/tests/atomics/target_lists.h"

namespace strew::test {
namespace {

using Float4 = float __attribute__((vector_size(16)));
using Short2 = std::int16_t __attribute__((vector_size(4)));

TargetList<HostRunner> on(HostRunner::Kind kind) { return TargetList(HostRunner{kind}); }

auto every_type(HostRunner::Kind kind) {
  return on(kind)
      .scalars()
      .orders_and_scopes()
      .structs()
      .type<Eigen::half>(kF16, "eigen_half")
      .type<Eigen::bfloat16>(kBf16, "eigen_bfloat16")
      .type<Float4, float>(kF32, "float4")
      .type<Short2, std::int16_t>(kI16, "short2")
      .type<Two<f16>, f16>(kF16, "half2")
      .type<Two<double>, double>(kF64, "double2")
      .type<std::complex<double>, double>(kF64, "std_complex_f64")
      .values();
}

using Name = testing::PrintToStringParamName;

INSTANTIATE_TEST_SUITE_P(threads, Conformance, every_type(HostRunner::threads), Name());
INSTANTIATE_TEST_SUITE_P(threads, Ordering, on(HostRunner::threads).scenarios().values(), Name());
INSTANTIATE_TEST_SUITE_P(threads, Conversion, on(HostRunner::threads).conversions().values(),
                         Name());
INSTANTIATE_TEST_SUITE_P(threads, Selection, on(HostRunner::threads).selections().values(), Name());

// ThreadSanitizer sees neither libgomp's synchronisation nor into another process.
#ifndef __SANITIZE_THREAD__
INSTANTIATE_TEST_SUITE_P(openmp, Conformance, every_type(HostRunner::openmp), Name());
INSTANTIATE_TEST_SUITE_P(processes, Conformance, every_type(HostRunner::processes), Name());
INSTANTIATE_TEST_SUITE_P(processes, Ordering, on(HostRunner::processes).scenarios().values(),
                         Name());
#endif

}  // namespace
}  // namespace strew::test
