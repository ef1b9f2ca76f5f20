// Copies between layouts.
#include <cstdint>

#include "strew/kernels/gpu/elementwise/elementwise.h"

namespace strew::detail::gpu {
namespace {

// A thread owns the elements that are a whole grid apart, in the order of the shape.
__global__ void __launch_bounds__(kBlockThreads)
    copy_strided(LaunchPredicate predicate, const StridedCopy copy) {
  if (!predicate.wait_and_test()) return;
  for (std::int64_t i = thread_number(); i < copy.elements; i += thread_count()) copy.copy(i);
}

constexpr int kTileRows = 128;
constexpr int kTileColumns = 32;

// A block owns one tile of the matrix. It passes through shared memory, so that its reads and its
// writes are both coalesced.
template <class Word>
__global__ void __launch_bounds__(kBlockThreads)
    transpose(LaunchPredicate predicate, Word* to, const Word* from, const Transposition shape) {
  constexpr int kDepth = kTileRows * kTileColumns / kBlockThreads;
  __shared__ Word tile[kTileColumns][kTileRows + (sizeof(Word) < 4 ? 4 / sizeof(Word) : 1)];
  if (!predicate.wait_and_test()) return;
  const auto across = static_cast<unsigned>(ceil_div<std::int64_t>(shape.columns, kTileColumns));
  const std::int64_t top = std::int64_t{blockIdx.x / across} * kTileRows;
  const std::int64_t left = std::int64_t{blockIdx.x % across} * kTileColumns;
  const auto holds = [&](unsigned row, unsigned column) {
    return top + row < shape.rows && left + column < shape.columns;
  };
#pragma unroll
  for (int i = 0; i < kDepth; ++i) {
    const unsigned row = threadIdx.x % kTileRows;
    const unsigned column = threadIdx.x / kTileRows + i * (kBlockThreads / kTileRows);
    tile[column][row] =
        holds(row, column) ? from[(left + column) * shape.from_stride + top + row] : Word{};
  }
  __syncthreads();
#pragma unroll
  for (int i = 0; i < kDepth; ++i) {
    const unsigned row = threadIdx.x / kTileColumns + i * (kBlockThreads / kTileColumns);
    const unsigned column = threadIdx.x % kTileColumns;
    if (holds(row, column)) to[(top + row) * shape.to_stride + left + column] = tile[column][row];
  }
}

}  // namespace

void run_copy(Queue& queue, const StridedCopy& copy) {
  const auto shape = copy.as_transposition();
  const std::int64_t tiles = shape ? ceil_div<std::int64_t>(shape->rows, kTileRows) *
                                         ceil_div<std::int64_t>(shape->columns, kTileColumns)
                                   : 0;
  if (!shape || tiles > vendor::most_blocks(kBlockThreads) ||
      copy.element_size > sizeof(std::uint64_t)) {
    return queue.launch(copy_strided, queue.striding_threads(copy.elements), {}, copy);
  }
  visit_size(copy.element_size, [&](auto element) {
    if constexpr (sizeof element <= sizeof(std::uint64_t)) {
      using Word = Bits<decltype(element)>;
      queue.launch(transpose<Word>, tiles * kBlockThreads, {}, static_cast<Word*>(copy.to),
                   static_cast<const Word*>(copy.from), *shape);
    }
  });
}

}  // namespace strew::detail::gpu
