// Compares the GPU's atomics with the vendor's intrinsics.
#ifndef __HIP__
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <cuda/atomic>
#endif

#include <cstdint>
#include <string>

#include "strew/atomics/atomics.h"
#include "strew/bench/atomics/comparison.h"
#include "strew/bench/support/gpu_runtime.h"

namespace strew::bench {
namespace {

constexpr unsigned kThreads = 256;

// A thread owns one update.
template <class T, bool Keeps, class Call>
__global__ void perform_all(const Updates updates, const Call call) {
  const unsigned i = blockIdx.x * kThreads + threadIdx.x;
  if (i < updates.count) perform<T, Keeps>(updates, i, call);
}

struct Grid {
  template <class T, bool Keeps, class Call>
  [[nodiscard]] Kernel kernel(Call call) const {
    return [call](const Updates& updates) {
      perform_all<T, Keeps><<<updates.count / kThreads + 1, kThreads>>>(updates, call);
      support::require(STREW_GPU(GetLastError)());
    };
  }
};

using List = Comparisons<Grid>;

// Compares atomic_OP and atomic_fetch_OP with one intrinsic. It is a macro so that it can build the
// functions' names.
#define STREW_BOTH_FORMS(op, intrinsic, operands)                                             \
  list.add<T, false, Lane>(                                                                   \
      #op " " + type, operands, [] __device__(T * x, T v) { atomic_##op(x, v); }, #intrinsic, \
      [] __device__(T * x, T v) { intrinsic(x, v); });                                        \
  list.add<T, true, Lane>(                                                                    \
      "fetch_" #op " " + type, operands,                                                      \
      [] __device__(T * x, T v) { return atomic_fetch_##op(x, v); }, #intrinsic,              \
      [] __device__(T * x, T v) { return intrinsic(x, v); })

// Before Hopper, and on AMD, a vector is added a lane at a time.
template <class T>
__device__ T vector_add(T* x, T v) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
  return atomicAdd(x, v);
#else
  auto* const lanes = reinterpret_cast<float*>(&v);
  for (unsigned i = 0; i < sizeof(T) / sizeof(float); ++i) {
    lanes[i] = atomicAdd(reinterpret_cast<float*>(x) + i, lanes[i]);
  }
  return v;
#endif
}

template <class T, class Lane = T>
void add_sums(List& list, const std::string& type, Operands operands = Operands::ones) {
  STREW_BOTH_FORMS(add, atomicAdd, operands);
}

template <class T, class Lane = float>
void add_vector_sums(List& list, const std::string& type, Operands operands = Operands::ones) {
  STREW_BOTH_FORMS(add, vector_add, operands);
}

template <class T, class Lane = T>
void add_integer_operations(List& list, const std::string& type) {
  add_sums<T>(list, type);
  STREW_BOTH_FORMS(min, atomicMin, Operands::random);
  STREW_BOTH_FORMS(max, atomicMax, Operands::random);
  STREW_BOTH_FORMS(and, atomicAnd, Operands::random);
  STREW_BOTH_FORMS(or, atomicOr, Operands::random);
  STREW_BOTH_FORMS(xor, atomicXor, Operands::random);
  if constexpr (sizeof(T) == 4) {
    STREW_BOTH_FORMS(sub, atomicSub, Operands::ones);
  }
  list.add<T, true>(
      "exchange " + type, Operands::ones,
      [] __device__(T * x, T v) { return atomic_exchange(x, v); }, "atomicExch",
      [] __device__(T * x, T v) { return atomicExch(x, v); });
  list.add<T, true>(
      "compare_exchange " + type, Operands::ones,
      [] __device__(T * x, T v) { return atomic_compare_exchange(x, 0, v); }, "atomicCAS",
      [] __device__(T * x, T v) { return atomicCAS(x, T{0}, v); });
}
#undef STREW_BOTH_FORMS

// This is the usual hand-written float maximum, a compare-exchange loop.
template <class Word, bool ExitsEarly, class T>
__device__ void loop_max(T* x, T v) {
  auto* const word = reinterpret_cast<Word*>(x);
  Word seen = *word;
  Word assumed = 0;
  do {
    assumed = seen;
    const T old = detail::bit_cast<T>(assumed);
    if (ExitsEarly && old >= v) return;
    seen = atomicCAS(word, assumed, detail::bit_cast<Word>(old < v ? v : old));
  } while (seen != assumed);
}

template <class T, class Word>
void add_float_operations(List& list, const std::string& type) {
  add_sums<T>(list, type);
  const auto ours = [] __device__(T * x, T v) { atomic_max(x, v); };
  list.add<T, false>("max " + type, Operands::random, ours, "plain loop",
                     [] __device__(T * x, T v) { loop_max<Word, false>(x, v); });
  list.add<T, false>("max " + type, Operands::random, ours, "early-exit loop",
                     [] __device__(T * x, T v) { loop_max<Word, true>(x, v); });
  list.add<T, false>(
      "warp_atomic_add " + type, Operands::ones,
      [] __device__(T * x, T v) { warp_atomic_add(x, v); }, "atomicAdd",
      [] __device__(T * x, T v) { atomicAdd(x, v); });
}

#ifndef __HIP__
// These operations have no intrinsic, so their peer is cuda::atomic_ref.
void add_ordered_operations(List& list) {
  using Ref = cuda::atomic_ref<int, cuda::thread_scope_device>;
  constexpr const char* kPeer = "cuda::atomic_ref";
  list.add<int, true>(
      "load i32", Operands::ones, [] __device__(int* x, int /*v*/) { return atomic_load(x); },
      kPeer, [] __device__(int* x, int /*v*/) { return Ref(*x).load(cuda::memory_order_relaxed); });
  list.add<int, false>(
      "store i32", Operands::ones, [] __device__(int* x, int v) { atomic_store(x, v); }, kPeer,
      [] __device__(int* x, int v) { Ref(*x).store(v, cuda::memory_order_relaxed); });
  list.add<int, true>(
      "fetch_add i32, acq_rel", Operands::ones,
      [] __device__(int* x, int v) { return atomic_fetch_add<MemoryOrder::acq_rel>(x, v); }, kPeer,
      [] __device__(int* x, int v) { return Ref(*x).fetch_add(v, cuda::memory_order_acq_rel); });
  list.add<int, true>(
      "fetch_add i32, seq_cst", Operands::ones,
      [] __device__(int* x, int v) { return atomic_fetch_add<MemoryOrder::seq_cst>(x, v); }, kPeer,
      [] __device__(int* x, int v) { return Ref(*x).fetch_add(v, cuda::memory_order_seq_cst); });
}
#endif

}  // namespace

std::vector<Comparison> gpu_comparisons() {
  List list{};
  add_integer_operations<int>(list, "i32");
  add_integer_operations<unsigned long long>(list, "u64");
  add_float_operations<float, unsigned>(list, "f32");
  add_float_operations<double, unsigned long long>(list, "f64");
  add_vector_sums<float2>(list, "float2");
  add_vector_sums<float4>(list, "float4");
  add_sums<float>(list, "f32, zeros", Operands::zeros);
  add_sums<float>(list, "f32, half zeros", Operands::half_zeros);
  add_vector_sums<float4>(list, "float4, half zeros", Operands::half_zeros);
#ifndef __HIP__  // HIP 5 has no peers for these.
  add_sums<__half2, f16>(list, "half2");
  add_sums<__nv_bfloat162, bf16>(list, "bfloat162");
  add_ordered_operations(list);
#endif

  const std::size_t first_loop = list.all.size();
  add_sums<float>(list, "f32, tiny", Operands::tiny);
#ifndef __HIP__
  add_sums<__half, f16>(list, "f16");
  add_sums<__nv_bfloat16, bf16>(list, "bf16");
#endif
  for (std::size_t i = first_loop; i < list.all.size(); ++i) list.all[i].retries = true;
  return list.all;
}

}  // namespace strew::bench
