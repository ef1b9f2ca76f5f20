#include "strew/tests/element_jobs.h"

#include "strew/bench/support/parallel.h"

namespace strew::test {

template <class Job>
void run_job([[maybe_unused]] const support::Device& device, const NumberFormat& format,
             const Job& job, std::int64_t count) {
#ifdef STREW_WITH_CUDA
  if (device.is_gpu()) return run_job_on_gpu(format, job, count);
#endif
  static ThreadPool pool(4);
  visit_format(format, [&](auto zero) {
    support::in_parallel(pool, count, [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t i = begin; i < end; ++i) job.template perform<decltype(zero)>(i);
    });
  });
}

template void run_job(const support::Device&, const NumberFormat&, const ConversionJob&,
                      std::int64_t);
template void run_job(const support::Device&, const NumberFormat&, const AtomicJob&, std::int64_t);

}  // namespace strew::test
