// Lock-free atomic operations on plain memory, written the same way in host, CUDA, HIP and SYCL
// code.
//
//   strew::atomic_add(&x, v);
//   strew::atomic_fetch_max<strew::MemoryOrder::acq_rel, strew::MemoryScope::system>(&x, v);
//   strew::atomic_ref<float>{x} += v;
//   strew::atomic_view(matrix)(i, j) += v;
//
// The type comes from the pointer, and operands convert to it. Vectors are atomic lane by lane.
#pragma once

#include "strew/atomics/access.h"
#include "strew/atomics/arg_extreme.h"
#include "strew/atomics/arithmetic.h"
#include "strew/atomics/atomic_ref.h"
#include "strew/atomics/atomic_view.h"
#include "strew/atomics/block_accumulator.h"
#include "strew/atomics/exact_accumulator.h"
#include "strew/atomics/formats.h"
#include "strew/atomics/memory_model.h"
#include "strew/atomics/reproducible_block_sum.h"
#include "strew/atomics/reproducible_view.h"
#include "strew/atomics/warp.h"
