// Typed, vectorised loops for the elementwise kernels that pass over a whole tensor.
#pragma once

#include "strew/kernels/common/elementwise/messages.h"
#include "strew/kernels/common/elementwise/statistics.h"
#include "strew/kernels/common/elementwise/values.h"
#include "strew/kernels/cpu/primitives/tasks.h"
#include "strew/kernels/types/elements.h"

namespace strew::detail::cpu {

// Copies the places with these numbers to adjacent elements, as Elements::load and store would.
// `dtype` is f32, f64, i32 or i64.
void convert_places(void* to, DType dtype, const Elements& from, Grid grid, Range numbers);

// The reverse, from f32 or f64 to floats of any format.
void store_places(const Elements& to, const void* from, DType dtype, Grid grid, Range numbers);

// Runs the kernel at those places, with the same result to the bit. It returns false, and does
// nothing, if the kernel has options or strides that the vectors do not take.
bool finish_floats(const Finish<double>& kernel, Grid grid, Range numbers);

// These two give the same bits too. The second lists its results, in place of storing them.
void recentre(const Recentre& kernel, Grid grid, Range numbers);
void list_variances(const FinishVariance& kernel, Grid grid, Range numbers, double* results);

// SumProducts, with one place for each head, and in an order that depends only on the sizes. It too
// returns whether it ran.
bool sum_row_products(const MessageProducts& products, std::int64_t batches, const Elements& to,
                      DType accumulator, Grid grid, Range numbers);

// WriteProducts, with one place for each column, and with the same bits.
bool write_row_products(const MessageProducts& products, std::int64_t first_column,
                        const Elements& to, Grid grid, Range numbers);

// If there is a NaN, at least one of the two is NaN.
struct Extremes {
  double least;
  double greatest;
};

// Of some rows of a column. There is at least one.
Extremes find_extremes(const Elements& column, Range rows);

}  // namespace strew::detail::cpu
