#include <cstdint>

#include "strew/bench/support/cuda.h"
#include "strew/tests/element_jobs.h"

namespace strew::test {
namespace {

constexpr int kThreads = 256;

template <class T, class Job>
__global__ void perform_all(const Job job, std::int64_t count) {
  const std::int64_t i = std::int64_t{blockIdx.x} * kThreads + threadIdx.x;
  if (i < count) job.template perform<T>(i);
}

}  // namespace

template <class Job>
void run_job_on_gpu(const NumberFormat& format, const Job& job, std::int64_t count) {
  visit_format(format, [&](auto zero) {
    perform_all<decltype(zero)><<<count / kThreads + 1, kThreads>>>(job, count);
  });
  support::require(cudaGetLastError());
}

template void run_job_on_gpu(const NumberFormat&, const ConversionJob&, std::int64_t);
template void run_job_on_gpu(const NumberFormat&, const AtomicJob&, std::int64_t);

}  // namespace strew::test
