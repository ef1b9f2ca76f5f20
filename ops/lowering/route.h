// Lowering: decides once how a call is to be computed. The result is a plain value, which
// reduction.h and along_dim.h then carry out.
//
// A route has no strategy in it. It may have several reductions, such as a mean's counts and its
// sums, and the back end selects a strategy for each.
#pragma once

#include <cstdint>
#include <string>
#include <type_traits>

#include "strew/kernels/common/backend.h"
#include "strew/ops/internal/folds.h"
#include "strew/ops/internal/index_form.h"
#include "strew/ops/scatter.h"

namespace strew::detail {

struct Route {
  enum class Method : std::uint8_t {
    fold,             // One fold, straight into the output.
    arg_reduce,       // One fold that also finds the positions.
    exact_sum,        // A correctly rounded sum or mean.
    assign,           // The last position of each slot, and then the value there.
    fold_and_finish,  // A fold into accumulators, and a pass over them that applies the options.
  };

  enum class IndexUse : std::uint8_t {
    resolved,        // A first step checks it, and leaves one slot for each row of updates.
    as_given,        // The reduction checks it as it reads it, which saves that pass.
    by_element,      // The same, with an entry for each element.
    by_batch,        // The same, with an index for each group of batches.
    by_coordinates,  // The same, with a row of coordinates for each update.
    bags,            // There is none: the reduction takes each slot's consecutive updates.
  };

  // For a gather_scatter.
  enum class Sources : std::uint8_t {
    resolved,  // A first step checks their index, and another multiplies any scales into weights.
    as_given,  // The reduction does both.
    stored,    // The messages are narrower than a sort's own scratch, and are written out.
  };

  enum class Layout : std::uint8_t {
    rows,        // Each tensor is batches of rows, or is copied to be.
    collapsed,   // The axes other than `dim` merge into batches and rows that both tensors share.
    columns,     // The values are column-major, and are read as they lie.
    transposed,  // The values are column-major, and are first copied into rows.
  };

  Method method;
  Reduce reduce;      // For bool, a sum has become a maximum and a product a minimum.
  DType accumulator;  // Of the fold, or for an exact sum, of its terms.
  bool fills_first;   // The output gets the fill before the reduction, and not after it.
  bool skips_nan;
  bool needs_counts;  // Of the updates that each slot receives.
  IndexUse index = IndexUse::resolved;
  Layout layout = Layout::rows;
  Sources sources = Sources::resolved;
  bool has_epilogue = false;   // The kernel that writes a slot applies the options.
  bool values_repeat = false;  // Each row of values is one number, which is read as it lies.

  // On the CPU, a bad index must leave the output as it was. This says whether a reduction checks
  // the index before any step writes the output, so that the index need not be resolved first.
  [[nodiscard]] bool checks_index_in_time() const {
    if (method == Method::fold || method == Method::arg_reduce) return true;
    if (method == Method::exact_sum) return reduce == Reduce::sum && !fills_first;
    return method == Method::fold_and_finish && !needs_counts;
  }
};

// On the CPU, the index must be checked before the output is filled. Folding into a copy of an
// output this small takes less time than that pass.
inline bool folds_into_copy(Grid out, std::int64_t updates) { return out.size() < updates / 8; }

// As in "fold max in f32, fills first, index as given, rows".
std::string to_string(const Route& route);

// What a call asks for. Complex tensors have become pairs of reals by now.
struct Request {
  DType out;
  DType values;
  Reduce reduce;
  const ScatterOptions& options;
  bool sums_in_f64 = false;  // For a sum of floats, whatever the dtype of the output.
};

// The form in which the route reads the index, given the form that it was lowered from.
IndexForm form_for(const Route& route, const IndexForm& form, const ConstView& out,
                   const ConstView& src);

// The index, as the route says. `form` is from form_for().
Placement place(OpExecutor& exec, const Route& route, const IndexForm& form);

// The route that every back end can take, for a resolved index and tensors that are rows.
Route lower(const Request& request);

// The same with any epilogue that the back end takes, for an index along one axis. It may be
// resolved unless the route says bags.
Route lower(const Request& request, const Backend& backend, const IndexForm& form);

// The same for the user's own index and tensors, with any shortcuts that the back end takes.
Route lower(const Request& request, const Backend& backend, const IndexForm& form,
            const ConstView& out, const ConstView& src);

// The same for a gather_scatter. Only the sizes of the gathering matter.
Route lower(const Request& request, const Backend& backend, const IndexForm& form,
            const Gathering& gathering);

// The dtype in which a gather_scatter multiplies. An exact sum has the same terms whatever it is
// rounded to.
DType product_dtype(const Request& request);

// What an empty slot of an output of that dtype gets. Number is double or int64_t, by its kind.
template <class Number>
Number fill_value(const ScatterOptions& options, Fold fold, DType out) {
  const Fill fill = options.fill.value_or(0);
  if (fill.kind == Fill::Kind::identity && fold != Fold::sum) return identity_of<Number>(fold, out);
  return std::is_integral_v<Number> && fill.kind == Fill::Kind::integer
             ? static_cast<Number>(fill.integer)
             : static_cast<Number>(fill.real);
}

// The epilogue that applies a request's options.
Epilogue epilogue_for(const Request& request);

}  // namespace strew::detail
