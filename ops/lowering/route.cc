#include "strew/ops/lowering/route.h"

#include <cstdint>
#include <optional>
#include <string>

#include "strew/ops/internal/folds.h"
#include "strew/ops/internal/layout.h"
#include "strew/ops/lowering/along_dim.h"

namespace strew::detail {
namespace {

using IndexUse = Route::IndexUse;
using Layout = Route::Layout;
using Method = Route::Method;
using Sources = Route::Sources;

Reduce meaning_for(DType out, Reduce reduce) {
  if (out != DType::boolean) return reduce;
  return reduce == Reduce::sum ? Reduce::max : (reduce == Reduce::mul ? Reduce::min : reduce);
}

// Whether folding into this fill gives the same result as replacing it, but for the sign of a zero.
bool is_neutral(const Fill& fill, Reduce reduce) {
  return fill.kind == Fill::Kind::identity ||
         (!is_extreme(reduce) && fill.real == (reduce == Reduce::mul ? 1 : 0));
}

// Whether the strategies can read the values and write the output with no step around them.
bool needs_no_conversion(const Request& request, const Route& route) {
  return has_strategies(request.values) && !route.skips_nan && !request.options.saturate &&
         (request.out == request.values || request.out == accumulator_dtype(request.values));
}

// Whether a slot that receives nothing gets its result by being folded like any other.
bool starts_right(const ScatterOptions& options, Reduce reduce) {
  return options.fill ? is_neutral(*options.fill, reduce) : options.include_self;
}

bool is_one_fold(const Request& request, const Route& route) {
  const ScatterOptions& options = request.options;
  const Reduce reduce = route.reduce;
  // Narrow floats have no kernels for products.
  const bool has_fold = reduce == Reduce::sum || is_extreme(reduce) ||
                        (reduce == Reduce::mul && !options.exact &&
                         accumulator_dtype(request.values) == request.values);
  return has_fold && starts_right(options, reduce) && !options.positions &&
         needs_no_conversion(request, route) && (!request.sums_in_f64 || request.out == DType::f64);
}

Method method_for(const Request& request, const Route& route) {
  const bool is_sum = route.reduce == Reduce::sum || route.reduce == Reduce::mean;
  if (is_sum && request.options.exact && !is_integer(request.out)) return Method::exact_sum;
  if (route.reduce == Reduce::assign) return Method::assign;
  return is_one_fold(request, route) ? Method::fold : Method::fold_and_finish;
}

// Whether only plain folds read the index, and no elementwise kernel or sort does.
bool has_only_plain_folds(const Request& request, const Route& route) {
  const bool is_in_order = request.options.exact && route.reduce == Reduce::mul;
  return route.method == Method::fold || route.method == Method::assign ||
         (route.method == Method::fold_and_finish && !request.options.positions && !is_in_order);
}

void set_method(Route& route, Method method, const Request& request) {
  const ScatterOptions& options = request.options;
  route.method = method;
  route.fills_first = options.fill && method != Method::fold_and_finish;
  const bool is_mean = route.reduce == Reduce::mean;
  if (method == Method::fold_and_finish) {
    // Without counts, the last pass takes a slot that still has the identity as untouched.
    route.needs_counts =
        is_mean || !starts_right(options, route.reduce) || options.positions || options.saturate;
  } else {
    route.needs_counts = method == Method::exact_sum && (is_mean || route.skips_nan);
  }
}

bool can_have_epilogue(const Request& request, const Route& route) {
  const ScatterOptions& options = request.options;
  return !is_integer(request.values) && has_strategies(request.values) &&
         is_output_for(request.values, request.out) && route.reduce != Reduce::mul &&
         route.reduce != Reduce::assign && !route.skips_nan && !options.saturate &&
         !options.positions && !request.sums_in_f64;
}

// Asks the back end which shortcuts it takes for one call, which has updates and an output.
class Shortcuts {
 public:
  Shortcuts(const Request& request, const Backend& backend)
      : request_(request), backend_(backend) {}
  Shortcuts(const Request& request, const Backend& backend, const ConstView& out,
            const ConstView& src)
      : request_(request), backend_(backend), out_(&out), src_(&src) {}

  [[nodiscard]] bool takes_fold(const IndexForm& form, Fold fold) const {
    return takes(outline(form, fold));
  }

  [[nodiscard]] bool takes_repeating_values(const IndexForm& form, Fold fold) const {
    Problem problem = outline(form, fold);
    problem.source = Columns{0};
    return takes(problem);
  }

  [[nodiscard]] bool takes_gathering(const IndexForm& form, Fold fold,
                                     const Gathering& gathering) const {
    Problem problem = outline(form, fold);
    problem.source = gathering;
    return takes(problem);
  }

  // Gives the route an epilogue if the back end takes one, over bags if it can. `use` says which
  // form this is.
  void try_epilogue(Route& route, const IndexForm& form, const Source& source,
                    IndexUse use = IndexUse::as_given) const {
    if (!can_have_epilogue(request_, route)) return;
    Problem problem = outline(form, fold_of(route.reduce));
    problem.source = source;
    problem.epilogue = epilogue_for(request_);
    problem.out.row_stride = row_stride(out_, form.slot_axes());
    problem.values.row_stride = row_stride(src_, form.update_axes());
    if (route.method == Method::exact_sum) problem.mode = RoundedSegments{};
    const auto takes_with = [&](const Placement& placement, IndexUse index) {
      problem.map = placement.slot_map();
      const Selection selection = backend_.select(problem, request_.options.strategy);
      if (selection.declines_shortcut) return false;
      if (route.method != Method::exact_sum) route.method = Method::fold;
      route.has_epilogue = true;
      route.fills_first = route.needs_counts = false;
      route.index = index;
      if (problem.is_fused() && selection.is_self_contained) route.sources = Sources::as_given;
      return true;
    };
    if (!form.has_bags() || form.has_bytes() || !takes_with(form.outline_of_bags(), IndexUse::bags))
      takes_with(form.outline(), use);
  }

  // Coordinates are left to a single fold, unless a pass that checks them would read them again.
  void try_coordinates(Route& route, const IndexForm& form) const {
    const bool reads_twice = route.fills_first && backend_.kind() == Backend::Kind::cpu &&
                             !folds_into_copy(form.slot_grid(), form.update_grid().rows);
    if (route.method != Method::fold || route.has_epilogue || reads_twice) return;
    const std::optional<IndexForm> kept = form.by_coordinates();
    if (kept && takes_fold(*kept, fold_of(route.reduce))) route.index = IndexUse::by_coordinates;
  }

  [[nodiscard]] bool takes_arg_reduce(const IndexForm& form, Fold fold) const {
    Problem problem = outline(form, fold);
    problem.mode = ArgReduce{};
    // The rows of a flattened index are not positions along `dim`.
    return form.position_count() == problem.updates && takes(problem);
  }

  // Column-major values that go into rows collapse to a batch for each column, and each batch would
  // meet every cache line of the output. They are better read as columns, or else transposed.
  [[nodiscard]] Layout layout_along_dim(const IndexForm& form, Fold fold, const ConstView& out,
                                        const ConstView& src) const {
    constexpr std::int64_t kFewElements = 1 << 14;
    const std::optional<Problem> problem =
        collapsed_problem("", fold, form.outline(), form.dim(), out, src);
    if (!problem || problem->width != 1 || problem->batches == 1 || problem->out.batch_stride != 1)
      return Layout::collapsed;
    if (takes(batches_as_columns(*problem))) return Layout::columns;
    const bool is_matrix = src.rank == 2 && src.strides[form.dim()] == 1;
    return is_matrix && element_count(src) > kFewElements ? Layout::transposed : Layout::collapsed;
  }

 private:
  [[nodiscard]] Problem outline(const IndexForm& form, Fold fold) const {
    const Grid grid = form.update_grid();
    return folding_problem("", fold, form.outline(), grid.batches, grid.width,
                           {nullptr, request_.out}, {nullptr, request_.values});
  }

  // It is zero if it is not known.
  static std::int64_t row_stride(const ConstView* view, RowAxes axes) {
    return view != nullptr ? as_rows(*view, axes).value_or(Elements{}).row_stride : 0;
  }

  [[nodiscard]] bool takes(const Problem& problem) const {
    return !backend_.select(problem, request_.options.strategy).declines_shortcut;
  }

  const Request& request_;
  const Backend& backend_;
  const ConstView* out_ = nullptr;
  const ConstView* src_ = nullptr;
};

}  // namespace

std::string to_string(const Route& route) {
  constexpr const char* kMethods[] = {"fold", "arg-reduce", "exact", "assign", "fold and finish"};
  constexpr const char* kReductions[] = {" sum", " mul", " mean", " min", " max", ""};
  constexpr const char* kIndexUses[] = {"resolved", "as given",       "by element",
                                        "by batch", "by coordinates", "in bags"};
  constexpr const char* kSources[] = {"", ", sources as given", ", messages stored"};
  constexpr const char* kLayouts[] = {"rows", "collapsed", "columns", "transposed"};
  return std::string(kMethods[static_cast<int>(route.method)]) +
         kReductions[static_cast<int>(route.reduce)] + " in " + name_of(route.accumulator) +
         (route.fills_first ? ", fills first" : "") + (route.skips_nan ? ", skips NaN" : "") +
         (route.needs_counts ? ", counts" : "") + (route.has_epilogue ? ", epilogue" : "") +
         ", index " + kIndexUses[static_cast<int>(route.index)] + ", " +
         kLayouts[static_cast<int>(route.layout)] + (route.values_repeat ? " of one value" : "") +
         kSources[static_cast<int>(route.sources)];
}

IndexForm form_for(const Route& route, const IndexForm& form, const ConstView& out,
                   const ConstView& src) {
  if (route.index == IndexUse::by_element) return form.by_element(out, src).value_or(form);
  if (route.index == IndexUse::by_coordinates) return form.by_coordinates().value_or(form);
  return route.index == IndexUse::by_batch ? form.by_batch(out, src).value_or(form) : form;
}

Placement place(OpExecutor& exec, const Route& route, const IndexForm& form) {
  if (route.index == IndexUse::bags) return form.as_bags(exec);
  return route.index == IndexUse::resolved ? form.resolve(exec) : form.as_given(exec);
}

Route lower(const Request& request) {
  Route route{};
  route.reduce = meaning_for(request.out, request.reduce);
  route.skips_nan = request.options.nan == Nan::skip && !is_integer(request.out);
  set_method(route, method_for(request, route), request);
  const bool is_in_f64 = request.sums_in_f64 && route.method != Method::exact_sum;
  route.accumulator = is_in_f64 ? DType::f64 : accumulator_for(request.out, route.reduce);
  return route;
}

Route lower(const Request& request, const Backend& backend, const IndexForm& form) {
  Route route = lower(request);
  if (form.update_grid().size() != 0 && form.slot_grid().size() != 0)
    Shortcuts(request, backend).try_epilogue(route, form, PlainValues{});
  return route;
}

Route lower(const Request& request, const Backend& backend, const IndexForm& form,
            const ConstView& out, const ConstView& src) {
  Route route = lower(request);
  const Fold fold = fold_of(route.reduce);
  const bool is_along_dim =
      route.method == Method::fold && !route.fills_first && form.lies_along_dim();
  if (is_along_dim) route.layout = Layout::collapsed;
  // With no output, the other routes skip their steps, so a step of its own must check the index.
  if (route.checks_index_in_time() && (is_along_dim || element_count(out) != 0))
    route.index = IndexUse::as_given;
  if (element_count(out) == 0 || element_count(src) == 0) return route;

  const Shortcuts shortcuts(request, backend, out, src);
  if (is_along_dim) {
    route.layout = shortcuts.layout_along_dim(form, fold, out, src);
  } else if (route.method == Method::fold) {
    const std::optional<IndexForm> by_element = form.by_element(out, src);
    if (by_element && shortcuts.takes_fold(*by_element, fold)) {
      route.index = IndexUse::by_element;
      route.values_repeat = as_repeating_rows(src, by_element->update_axes()) &&
                            shortcuts.takes_repeating_values(*by_element, fold);
    }
  } else if (request.options.positions && request.out == request.values &&
             needs_no_conversion(request, route)) {
    const std::optional<IndexForm> by_element = form.by_element(out, src);
    const bool is_by_element = by_element && shortcuts.takes_arg_reduce(*by_element, fold);
    if (is_by_element || shortcuts.takes_arg_reduce(form, fold)) {
      set_method(route, Method::arg_reduce, request);
      route.index = is_by_element ? IndexUse::by_element : IndexUse::as_given;
    }
  }
  if (const std::optional<IndexForm> by_batch = form.by_batch(out, src)) {
    shortcuts.try_epilogue(route, *by_batch, PlainValues{}, IndexUse::by_batch);
    route.values_repeat &= !route.has_epilogue;
    if (!route.has_epilogue && route.index != IndexUse::by_element &&
        has_only_plain_folds(request, route) && shortcuts.takes_fold(*by_batch, fold)) {
      route.index = IndexUse::by_batch;
    }
  }
  const bool is_line = route.index == IndexUse::resolved || route.index == IndexUse::as_given;
  if (is_line && !is_along_dim) shortcuts.try_epilogue(route, form, PlainValues{});
  shortcuts.try_coordinates(route, form);
  return route;
}

Route lower(const Request& request, const Backend& backend, const IndexForm& form,
            const Gathering& gathering) {
  Route route = lower(request);
  if (form.update_grid().size() == 0 || form.slot_grid().size() == 0 || gathering.source_rows == 0)
    return route;
  const Shortcuts shortcuts(request, backend);
  shortcuts.try_epilogue(route, form, gathering);
  if (route.has_epilogue || is_integer(request.values) ||
      shortcuts.takes_gathering(form, fold_of(route.reduce), gathering)) {
    return route;
  }
  route = lower({request.out, product_dtype(request), request.reduce, request.options});
  route.sources = Sources::stored;
  return route;
}

DType product_dtype(const Request& request) {
  const Route route = lower(request);
  return route.method == Method::exact_sum ? accumulator_for(request.values, request.reduce)
                                           : route.accumulator;
}

Epilogue epilogue_for(const Request& request) {
  const ScatterOptions& options = request.options;
  const auto fill = fill_value<double>(options, fold_of(request.reduce), request.out);
  return {request.out, request.reduce == Reduce::mean, options.include_self && !options.fill,
          options.fill.has_value(), bits_of(request.out, fill)};
}

}  // namespace strew::detail
