// Some kernels gain nothing from vectors, but spend most of their time on choosing a dtype for each
// element. Their own bodies are compiled again here, with the usual dtypes known.
#include <array>
#include <type_traits>

#include "strew/kernels/common/reductions.h"
#include "strew/kernels/cpu/elementwise/shares.h"

namespace strew::detail::cpu {
namespace {

// tensors(body, as_values, as_accumulators) passes each of the body's tensors to one of those two.
// The usual dtypes are `dtype` for the first kind, and its accumulator's for the second.
template <class Acc = void, class Body, class Tensors>
void visit_with_dtype(const Body& body, const Share& share, DType dtype, Tensors tensors) {
  bool is_usual = true;
  const auto check = [&](DType usual) {
    return [&is_usual, usual](const Elements& tensor) {
      is_usual &= tensor.data == nullptr || tensor.dtype == usual;
    };
  };
  tensors(body, check(dtype), check(accumulator_dtype(dtype)));
  bool is_done = false;
  visit_dtype(dtype, [&](auto entry) {
    using T = TypeOf<decltype(entry)>;
    if constexpr (is_float<T> && sizeof(T) > 1 &&
                  (std::is_void_v<Acc> || std::is_same_v<Acc, Wide<T>>)) {
      if (!is_usual) return;
      visit_places(body, share, [tensors](Body& copy) {
        tensors(
            copy, [](Elements& tensor) { tensor.dtype = dtype_of<T>(); },
            [](Elements& tensor) { tensor.dtype = dtype_of<Wide<T>>(); });
      });
      is_done = true;
    }
  });
  if (!is_done) visit_places(body, share);
}

// Lists the kernel's results, in place of storing them.
struct ListLogSumExp {
  FinishLogSumExp body;
  double* next;

  void operator()(Place at, const FaultRecord& /*faults*/) { *next++ = body.result(at); }
};

// Rounding an f64 to a narrow float takes many branches, unless it is done on vectors. So
// list(block, results) writes a block of them, which this then stores.
template <class List>
void round_in_blocks(const Elements& out, const Share& share, List list) {
  std::array<double, 512> results;
  for_each_piece(share.numbers, results.size(), [&](Range block) {
    list(block, results.data());
    store_places(out, results.data(), DType::f64, share.grid, block);
  });
}

template <class Acc, class Body>
void visit_products(const Body& body, const Share& share) {
  visit_with_dtype<Acc>(body, share, body.products.slot_dtype(),
                        [](auto& kernel, auto values, auto accumulators) {
                          values(kernel.products.factors.by_slot);
                          values(kernel.products.factors.by_source);
                          values(kernel.products.gates.by_slot);
                          values(kernel.products.gates.by_source);
                          accumulators(kernel.products.factors.by_update);
                          accumulators(kernel.products.gates.by_update);
                          accumulators(kernel.to);
                        });
}

}  // namespace

void visit_share(const FindPositions<double>& body, const Share& share) {
  visit_with_dtype(body, share, body.values.dtype, [](auto& kernel, auto values, auto sums) {
    values(kernel.values);
    sums(kernel.extremes);
  });
}

void visit_share(const Finish<double>& body, const Share& share) {
  if (finish_floats(body, share.grid, share.numbers)) return;
  visit_with_dtype(body, share, body.out.dtype, [](auto& kernel, auto values, auto sums) {
    values(kernel.out);
    sums(kernel.accs);
  });
}

void visit_share(const FinishLogSumExp& body, const Share& share) {
  round_in_blocks(body.out, share, [&](Range block, double* results) {
    visit_with_dtype(ListLogSumExp{body, results}, share.part(block), body.sums.dtype,
                     [](auto& listing, auto /*values*/, auto sums) {
                       sums(listing.body.maxima);
                       sums(listing.body.sums);
                     });
  });
}

void visit_share(const Recentre& body, const Share& share) {
  recentre(body, share.grid, share.numbers);
}

void visit_share(const FinishVariance& body, const Share& share) {
  round_in_blocks(body.out, share, [&](Range block, double* results) {
    list_variances(body, share.grid, block, results);
  });
}

template <class Acc, int N>
void visit_share(const WriteProducts<Acc, N>& body, const Share& share) {
  const Grid columns{share.grid.batches, share.grid.rows, N * share.grid.width};
  const Range numbers{N * share.numbers.begin, N * share.numbers.end};
  if (!write_row_products(body.products, body.first_column, body.to, columns, numbers))
    visit_products<Acc>(body, share);
}

template <class Acc, int N>
void visit_share(const SumProducts<Acc, N>& body, const Share& share) {
  if (!sum_row_products(body.products, body.batches, body.to, dtype_of<Acc>(), share.grid,
                        share.numbers)) {
    visit_products<Acc>(body, share);
  }
}

template void visit_share(const WriteProducts<float, 4>&, const Share&);
template void visit_share(const WriteProducts<float, 1>&, const Share&);
template void visit_share(const WriteProducts<double, 1>&, const Share&);
template void visit_share(const SumProducts<float, 4>&, const Share&);
template void visit_share(const SumProducts<float, 1>&, const Share&);
template void visit_share(const SumProducts<double, 1>&, const Share&);

}  // namespace strew::detail::cpu
