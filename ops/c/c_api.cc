#include "strew/ops/c_api.h"

#include <algorithm>
#include <atomic>
#include <functional>
#include <memory>
#include <new>
#include <optional>
#include <string>
#include <vector>

#include "strew/kernels/gpu/backend.h"
#include "strew/ops/c/arguments.h"
#include "strew/ops/internal/context_access.h"
#include "strew/ops/ops.h"
#include "strew/ops/runtime/process_pool.h"

// The caller's functions, as the interfaces that a Context borrows.
struct strew_context final : strew::Allocator, strew::Executor {
  explicit strew_context(const strew_context_options& given)
      : options(given), context(strew::detail::ContextAccess::knowing_memory(open())) {}

  void* allocate(std::size_t bytes) override { return options.allocate(options.allocator, bytes); }
  void deallocate(void* block, std::size_t bytes) override {
    options.deallocate(options.allocator, block, bytes);
  }

  [[nodiscard]] int concurrency() const override { return options.threads; }
  [[nodiscard]] std::size_t grain_bytes() const override {
    return options.grain_bytes != 0 ? options.grain_bytes : Executor::grain_bytes();
  }
  void run(int count, const std::function<void(int)>& task) override {
    if (options.run == nullptr) return run_on_own_threads(count, task);
    using Task = const std::function<void(int)>;
    const auto call = [](void* data, std::int32_t number) { (*static_cast<Task*>(data))(number); };
    options.run(options.pool, count, call, const_cast<void*>(static_cast<const void*>(&task)));
  }

  // The pool would give each task a thread, so where the tasks are many, they share a few.
  void run_on_own_threads(int count, const std::function<void(int)>& task) const {
    auto& pool = strew::detail::process_pool();
    if (count <= options.threads) return pool.run(count, task);
    std::atomic<int> next{0};
    pool.run(options.threads, [&](int /*thread*/) {
      for (int number = next++; number < count; number = next++) task(number);
    });
  }

  strew::Context open() {
    Allocator* const lent = options.allocate != nullptr ? this : nullptr;
    using namespace strew::detail;
    if (options.device_type != kDLCPU) {
      const auto vendor = options.device_type == kDLCUDA ? gpu::Vendor::cuda : gpu::Vendor::hip;
      return ContextAccess::on(gpu::connect(vendor, options.stream, options.asserts != 0), lent);
    }
    return strew::Context::cpu(options.threads != 0 ? this : nullptr, lent);
  }

  strew_context_options options;
  strew::Context context;
};

namespace strew::detail {
namespace {

static_assert(STREW_DEVICE_ERROR == static_cast<int>(Status::Code::device_error) &&
              STREW_ASSIGN == static_cast<int>(Reduce::assign) &&
              STREW_BOUNDS_CLIP == static_cast<int>(Bounds::clip) &&
              STREW_PARTITIONED == static_cast<int>(Strategy::partitioned) &&
              STREW_COMPARE_EXCHANGE == static_cast<int>(FetchOp::compare_exchange) &&
              STREW_INDEX_PLAN == static_cast<int>(Index::Form::plan));

thread_local std::string last_message;
thread_local const char* last_error = "";

// No exception may cross into C. The only one that Strew can meet is a failure of the heap.
template <class Work>
strew_status report(Work work) {
  try {
    const Status status = work();
    if (!status.ok()) last_error = (last_message = status.message()).c_str();
    return static_cast<strew_status>(status.code());
  } catch (const std::bad_alloc&) {
    last_error = "out of host memory";
    return STREW_OUT_OF_MEMORY;
  }
}

// prepare(arguments, context) converts the arguments, and returns the call to make if all were
// good.
template <class Prepare>
strew_status call(const char* op, const strew_context* context, Prepare prepare) {
  return report([&] {
    if (context == nullptr) return invalid(op, "the context is null");
    const DLDevice device{static_cast<DLDeviceType>(context->options.device_type),
                          ContextAccess::backend(context->context).device_number()};
    CArguments arguments(op, device);
    const auto run = prepare(arguments, context->context);
    return arguments.status().ok() ? run() : arguments.status();
  });
}

// Binds converted arguments to an op.
template <class Op, class... Arguments>
auto later(Op op, const Context& context, const Arguments&... arguments) {
  return [=, &context] { return op(context, arguments...); };
}

// The same for an op whose options can report its strategy.
template <class Op, class Options, class... Arguments>
auto later_choosing(Op op, const Context& context, Options options, std::int32_t* chosen,
                    const Arguments&... arguments) {
  return [=, &context] {
    Strategy strategy = Strategy::automatic;
    Options reporting = options;
    reporting.chosen = &strategy;
    Status status = op(context, arguments..., reporting);
    if (chosen != nullptr) *chosen = static_cast<std::int32_t>(strategy);
    return status;
  };
}

Bounds bounds_of(CArguments& in, std::int32_t bounds) {
  return in.choice("bounds policy", bounds, Bounds::clip);
}
Strategy strategy_of(CArguments& in, std::int32_t strategy) {
  return in.choice("strategy", strategy, Strategy::partitioned);
}
Reduce reduce_of(CArguments& in, std::int32_t reduce) {
  return in.choice("reduction", reduce, Reduce::assign);
}

ScatterOptions convert(CArguments& in, const strew_scatter_options& given) {
  const std::optional<Fill> fills[] = {std::nullopt, given.fill_real, given.fill_integer,
                                       Fill::identity()};
  return {given.dim,
          bounds_of(in, given.bounds),
          given.sorted != 0,
          strategy_of(in, given.strategy),
          nullptr,
          given.exclude_self == 0,
          fills[in.choice("fill", given.fill, STREW_FILL_IDENTITY)],
          given.skip_nan != 0 ? Nan::skip : Nan::propagate,
          given.saturate != 0,
          in.optional("positions", given.positions),
          given.exact != 0,
          in.optional("fallbacks", given.fallbacks)};
}

DistinctKeys convert(CArguments& in, const strew_distinct_keys& given) {
  return {in.tensor("distinct keys", given.keys), in.tensor("count", given.count)};
}

MessageFactors convert(CArguments& in, const strew_message_factors& given) {
  return {in.optional("by_slot", given.by_slot), in.optional("by_source", given.by_source),
          in.optional("by_update", given.by_update)};
}

ContractOptions convert(CArguments& in, const strew_contract_options& given) {
  ContractOptions options{given.dim, bounds_of(in, given.bounds), given.exact != 0,
                          convert(in, given.winners_of)};
  if (given.relu_by_slot != nullptr || given.relu_by_source != nullptr) {
    options.rectified_by = {in.tensor("relu_by_slot", given.relu_by_slot),
                            in.tensor("relu_by_source", given.relu_by_source), given.relu_slope,
                            given.relu_takes_value != 0};
  }
  return options;
}

ScatterGradientOptions convert(CArguments& in, const strew_scatter_gradient_options& given) {
  return {given.dim, bounds_of(in, given.bounds), given.exclude_self == 0,
          given.skip_nan != 0 ? Nan::skip : Nan::propagate, given.exact != 0};
}

ScatterTensors forward_of(CArguments& in, const strew_scatter_gradient_options& given) {
  return {in.optional("src", given.src), in.optional("result", given.result),
          in.optional("old", given.old)};
}

StatisticOptions convert(CArguments& in, const strew_statistic_options& given) {
  return {given.dim,         bounds_of(in, given.bounds),
          given.sorted != 0, given.fill,
          given.correction,  given.logarithm != 0,
          given.exact != 0,  given.skip_nan != 0 ? Nan::skip : Nan::propagate};
}

HistogramOptions convert(CArguments& in, const strew_histogram_options& given) {
  return {strategy_of(in, given.strategy),
          nullptr,
          in.optional("weights", given.weights),
          given.flow != 0,
          given.has_axis != 0 ? std::optional(given.axis) : std::nullopt,
          given.exact != 0};
}

}  // namespace
}  // namespace strew::detail

using namespace strew;
using namespace strew::detail;

const char* strew_last_error() { return last_error; }

strew_status strew_context_create(const strew_context_options* options, strew_context** context) {
  return report([&] {
    CArguments in("strew_context_create", {kDLCPU, 0});
    strew_context_options given = in.options(options);
    if (given.device_type == 0) given.device_type = kDLCPU;
    if (context == nullptr) in.refuse("there is nowhere to put the context");
    if (given.device_type != kDLCPU && given.device_type != kDLCUDA &&
        given.device_type != kDLROCM) {
      in.refuse("DLPack device type ", given.device_type, " is not the CPU, CUDA or ROCm");
    }
    if ((given.allocate == nullptr) != (given.deallocate == nullptr))
      in.refuse("allocate and deallocate go together");
    if (given.threads < (given.run != nullptr ? 1 : 0))
      in.refuse("threads is ", given.threads, ", but must be positive, or 0 without run");
    if (context != nullptr) *context = nullptr;
    if (!in.status().ok()) return in.status();
    auto made = std::make_unique<strew_context>(given);
    Status status = made->context.status();
    if (status.ok()) *context = made.release();
    return status;
  });
}

void strew_context_destroy(strew_context* context) { delete context; }

strew_status strew_check(const strew_context* context) {
  return call("check", context,
              [](CArguments& /*in*/, const Context& on) { return [&on] { return on.check(); }; });
}

strew_status strew_poll(const strew_context* context) {
  return call("poll", context,
              [](CArguments& /*in*/, const Context& on) { return [&on] { return on.poll(); }; });
}

size_t strew_plan_bytes(int64_t updates, int64_t slots) { return Plan::bytes(updates, slots); }

strew_status strew_plan_build(const strew_context* context, const DLTensor* storage,
                              const DLTensor* index, int64_t slots, int32_t bounds) {
  return call("Plan", context, [&](CArguments& in, const Context& on) {
    return later([](const auto&... all) { return Plan(all...).status(); }, on,
                 in.tensor("index", index), slots,
                 PlanOptions{bounds_of(in, bounds), in.tensor("storage", storage)});
  });
}

strew_status strew_plan_from_offsets(const strew_context* context, const DLTensor* storage,
                                     const DLTensor* offsets, int64_t updates) {
  return call("Plan", context, [&](CArguments& in, const Context& on) {
    return later([](const auto&... all) { return Plan::from_offsets(all...).status(); }, on,
                 in.tensor("offsets", offsets), updates,
                 PlanOptions{Bounds::error, in.tensor("storage", storage)});
  });
}

strew_status strew_scatter(const strew_context* context, const DLTensor* out, strew_index index,
                           const DLTensor* src, const strew_scatter_options* options) {
  return call("scatter", context, [&](CArguments& in, const Context& on) {
    const strew_scatter_options given = in.options(options);
    if (given.scales != nullptr) in.refuse("only gather_scatter takes scales");
    return later_choosing(scatter, on, convert(in, given), given.chosen, in.tensor("out", out),
                          in.index(on, index), in.tensor("src", src), reduce_of(in, given.reduce));
  });
}

strew_status strew_unique(const strew_context* context, strew_distinct_keys distinct,
                          const DLTensor* ranks, const DLTensor* keys,
                          const strew_unique_options* options) {
  return call("unique", context, [&](CArguments& in, const Context& on) {
    return later(strew::unique, on, convert(in, distinct), in.tensor("ranks", ranks),
                 in.tensor("keys", keys), UniqueOptions{in.options(options).waits != 0});
  });
}

strew_status strew_scatter_unique(const strew_context* context, const DLTensor* out,
                                  strew_distinct_keys distinct, const DLTensor* keys,
                                  const DLTensor* src, const strew_scatter_options* options) {
  return call("scatter_unique", context, [&](CArguments& in, const Context& on) {
    const strew_scatter_options given = in.options(options);
    if (given.scales != nullptr) in.refuse("only gather_scatter takes scales");
    return later_choosing(scatter_unique, on, convert(in, given), given.chosen,
                          in.tensor("out", out), convert(in, distinct), in.tensor("keys", keys),
                          in.tensor("src", src), reduce_of(in, given.reduce));
  });
}

strew_status strew_gather_scatter(const strew_context* context, const DLTensor* out,
                                  strew_index index, const DLTensor* src, strew_index src_index,
                                  const DLTensor* weights, const strew_scatter_options* options) {
  return call("gather_scatter", context, [&](CArguments& in, const Context& on) {
    const strew_scatter_options given = in.options(options);
    Messages messages{{}, in.optional("weights", weights), in.optional("scales", given.scales)};
    if (src_index.tensor != nullptr) messages.src_index = in.index(on, src_index, "src_index");
    return later_choosing(gather_scatter, on, convert(in, given), given.chosen,
                          in.tensor("out", out), in.index(on, index), in.tensor("src", src),
                          messages, reduce_of(in, given.reduce));
  });
}

strew_status strew_contract_messages(const strew_context* context, const DLTensor* out,
                                     int32_t side, strew_index index, strew_index src_index,
                                     strew_message_factors factors,
                                     const strew_contract_options* options) {
  return call("contract_messages", context, [&](CArguments& in, const Context& on) {
    const strew_contract_options given = in.options(options);
    return later(contract_messages, on, in.tensor("out", out),
                 in.choice("side", side, MessageSide::update), in.index(on, index),
                 in.index(on, src_index, "src_index"), convert(in, factors), convert(in, given));
  });
}

strew_status strew_gather(const strew_context* context, const DLTensor* out, strew_index index,
                          const DLTensor* src, const strew_gather_options* options) {
  return call("gather", context, [&](CArguments& in, const Context& on) {
    const strew_gather_options given = in.options(options);
    return later(gather, on, in.tensor("out", out), in.index(on, index), in.tensor("src", src),
                 GatherOptions{given.dim, bounds_of(in, given.bounds), given.out_is_new != 0});
  });
}

strew_status strew_scatter_softmax(const strew_context* context, const DLTensor* out,
                                   strew_index index, const DLTensor* src, int64_t slots,
                                   const strew_statistic_options* options) {
  return call("scatter_softmax", context, [&](CArguments& in, const Context& on) {
    return later(scatter_softmax, on, in.tensor("out", out), in.index(on, index),
                 in.tensor("src", src), slots, convert(in, in.options(options)));
  });
}

strew_status strew_scatter_logsumexp(const strew_context* context, const DLTensor* out,
                                     strew_index index, const DLTensor* src,
                                     const strew_statistic_options* options) {
  return call("scatter_logsumexp", context, [&](CArguments& in, const Context& on) {
    return later(scatter_logsumexp, on, in.tensor("out", out), in.index(on, index),
                 in.tensor("src", src), convert(in, in.options(options)));
  });
}

strew_status strew_scatter_var(const strew_context* context, const DLTensor* out, strew_index index,
                               const DLTensor* src, const strew_statistic_options* options) {
  return call("scatter_var", context, [&](CArguments& in, const Context& on) {
    return later(scatter_var, on, in.tensor("out", out), in.index(on, index), in.tensor("src", src),
                 convert(in, in.options(options)));
  });
}

strew_status strew_scatter_gradients(const strew_context* context, const DLTensor* of_src,
                                     const DLTensor* of_out, const DLTensor* gradient,
                                     strew_index index,
                                     const strew_scatter_gradient_options* options) {
  return call("scatter_gradients", context, [&](CArguments& in, const Context& on) {
    const strew_scatter_gradient_options given = in.options(options);
    return later(scatter_gradients, on,
                 ScatterGradients{in.tensor("of_src", of_src), in.optional("of_out", of_out)},
                 in.tensor("gradient", gradient), in.index(on, index), reduce_of(in, given.reduce),
                 forward_of(in, given), convert(in, given));
  });
}

strew_status strew_gather_scatter_gradients(const strew_context* context, const DLTensor* of_src,
                                            const DLTensor* of_weights, const DLTensor* of_out,
                                            const DLTensor* gradient, strew_index index,
                                            strew_index src_index, const DLTensor* weights,
                                            const strew_scatter_gradient_options* options) {
  return call("gather_scatter_gradients", context, [&](CArguments& in, const Context& on) {
    const strew_scatter_gradient_options given = in.options(options);
    Messages messages{{}, in.optional("weights", weights)};
    if (src_index.tensor != nullptr) messages.src_index = in.index(on, src_index, "src_index");
    return later(
        gather_scatter_gradients, on,
        MessageGradients{in.tensor("of_src", of_src), in.optional("of_weights", of_weights),
                         in.optional("of_out", of_out)},
        in.tensor("gradient", gradient), in.index(on, index), messages, reduce_of(in, given.reduce),
        forward_of(in, given), convert(in, given));
  });
}

strew_status strew_scatter_softmax_gradient(const strew_context* context, const DLTensor* of_src,
                                            const DLTensor* gradient, strew_index index,
                                            const DLTensor* result, int64_t slots,
                                            const strew_statistic_options* options) {
  return call("scatter_softmax_gradient", context, [&](CArguments& in, const Context& on) {
    return later(scatter_softmax_gradient, on, in.tensor("of_src", of_src),
                 in.tensor("gradient", gradient), in.index(on, index), in.tensor("result", result),
                 slots, convert(in, in.options(options)));
  });
}

strew_status strew_scatter_logsumexp_gradient(const strew_context* context, const DLTensor* of_src,
                                              const DLTensor* gradient, strew_index index,
                                              const DLTensor* src,
                                              const strew_statistic_options* options) {
  return call("scatter_logsumexp_gradient", context, [&](CArguments& in, const Context& on) {
    return later(scatter_logsumexp_gradient, on, in.tensor("of_src", of_src),
                 in.tensor("gradient", gradient), in.index(on, index), in.tensor("src", src),
                 convert(in, in.options(options)));
  });
}

strew_status strew_scatter_var_gradient(const strew_context* context, const DLTensor* of_src,
                                        const DLTensor* gradient, strew_index index,
                                        const DLTensor* src,
                                        const strew_statistic_options* options) {
  return call("scatter_var_gradient", context, [&](CArguments& in, const Context& on) {
    return later(scatter_var_gradient, on, in.tensor("of_src", of_src),
                 in.tensor("gradient", gradient), in.index(on, index), in.tensor("src", src),
                 convert(in, in.options(options)));
  });
}

int32_t strew_partial_words(DLDataType terms) {
  const std::optional<DType> dtype = dtype_from(terms);
  return dtype ? partial_words(*dtype) : 0;
}

strew_status strew_partial_add(const strew_context* context, const DLTensor* sums,
                               strew_index index, const DLTensor* src,
                               const strew_partial_add_options* options) {
  return call("partial_add", context, [&](CArguments& in, const Context& on) {
    const strew_partial_add_options given = in.options(options);
    if (given.reserved != 0) in.refuse("an option is set that this version of Strew does not have");
    return later(
        partial_add, on, in.tensor("sums", sums), in.index(on, index), in.tensor("src", src),
        PartialAddOptions{given.dim, bounds_of(in, given.bounds), strategy_of(in, given.strategy)});
  });
}

strew_status strew_partial_merge(const strew_context* context, const DLTensor* sums,
                                 const DLTensor* other, DLDataType terms) {
  return call("partial_merge", context, [&](CArguments& in, const Context& on) {
    return later(partial_merge, on, in.tensor("sums", sums), in.tensor("other", other),
                 in.dtype("terms", terms));
  });
}

strew_status strew_partial_round(const strew_context* context, const DLTensor* out,
                                 const DLTensor* sums, DLDataType terms,
                                 const strew_partial_round_options* options) {
  return call("partial_round", context, [&](CArguments& in, const Context& on) {
    const strew_partial_round_options given = in.options(options);
    return later(partial_round, on, in.tensor("out", out), in.tensor("sums", sums),
                 in.dtype("terms", terms),
                 PartialRoundOptions{reduce_of(in, given.reduce), given.saturate != 0, given.fill});
  });
}

strew_status strew_fetch(const strew_context* context, const DLTensor* before,
                         const DLTensor* array, const DLTensor* coordinates,
                         const DLTensor* operands, const strew_fetch_options* options) {
  return call("fetch", context, [&](CArguments& in, const Context& on) {
    const strew_fetch_options given = in.options(options);
    return later(
        fetch, on, in.tensor("before", before), in.tensor("array", array),
        in.tensor("coordinates", coordinates), in.tensor("operands", operands),
        in.choice("operation", given.op, FetchOp::compare_exchange),
        FetchOptions{bounds_of(in, given.bounds), in.optional("expected", given.expected)});
  });
}

strew_status strew_fetch_element(void* before, void* element, DLDataType dtype, const void* operand,
                                 int32_t op, const void* expected) {
  return report([&] {
    CArguments in("fetch_element", {kDLCPU, 0});
    const DType held = in.dtype("the element", dtype);
    const FetchOp chosen = in.choice("operation", op, FetchOp::compare_exchange);
    return in.status().ok() ? fetch_element(before, element, held, operand, chosen, expected)
                            : in.status();
  });
}

strew_status strew_histogram(const strew_context* context, const DLTensor* counts,
                             const DLTensor* samples, strew_bins bins,
                             const strew_histogram_options* options) {
  return call("histogram", context, [&](CArguments& in, const Context& on) {
    const strew_histogram_options given = in.options(options);
    const Bins one = in.axis_bins(bins, given.range_dtypes);
    return later_choosing(histogram, on, convert(in, given), given.chosen,
                          in.tensor("counts", counts), in.tensor("samples", samples), one);
  });
}

strew_status strew_histogramdd(const strew_context* context, const DLTensor* counts,
                               const DLTensor* points, const strew_bins* bins, int32_t axes,
                               const strew_histogram_options* options) {
  return call("histogramdd", context, [&](CArguments& in, const Context& on) {
    const strew_histogram_options given = in.options(options);
    return later_choosing(histogramdd, on, convert(in, given), given.chosen,
                          in.tensor("counts", counts), in.tensor("points", points),
                          in.bins(bins, axes, given.range_dtypes));
  });
}

strew_status strew_histogramdd_columns(const strew_context* context, const DLTensor* counts,
                                       const DLTensor* const* columns, const strew_bins* bins,
                                       int32_t axes, const strew_histogram_options* options) {
  return call("histogramdd", context, [&](CArguments& in, const Context& on) {
    const strew_histogram_options given = in.options(options);
    const std::vector<Bins> all = in.bins(bins, axes, given.range_dtypes);
    if (columns == nullptr) in.refuse("columns is null");
    std::vector<ConstView> views;
    for (std::int32_t axis = 0; in.status().ok() && axis < axes; ++axis)
      views.emplace_back(in.tensor("column", columns[axis]));
    return later_choosing(histogramdd_columns, on, convert(in, given), given.chosen,
                          in.tensor("counts", counts), views, all);
  });
}

strew_status strew_bincount(const strew_context* context, const DLTensor* counts,
                            const DLTensor* index, const strew_histogram_options* options) {
  return call("bincount", context, [&](CArguments& in, const Context& on) {
    const strew_histogram_options given = in.options(options);
    if (given.flow != 0 || given.has_axis != 0) in.refuse("it has no flow bins or axis");
    const BincountOptions converted{bounds_of(in, given.bounds), strategy_of(in, given.strategy),
                                    nullptr, in.optional("weights", given.weights),
                                    given.exact != 0};
    return later_choosing(bincount, on, converted, given.chosen, in.tensor("counts", counts),
                          in.tensor("index", index));
  });
}

strew_status strew_histogram_places(const strew_context* context, const DLTensor* places,
                                    const DLTensor* samples, const strew_bins* bins,
                                    const int64_t* sizes, int32_t axes,
                                    const strew_histogram_options* options) {
  return call("histogram_places", context, [&](CArguments& in, const Context& on) {
    const strew_histogram_options given = in.options(options);
    const std::vector<Bins> all = in.bins(bins, axes, given.range_dtypes);
    if (sizes == nullptr) in.refuse("sizes is null");
    return later(histogram_places, on, in.tensor("places", places), in.tensor("samples", samples),
                 all, std::vector<std::int64_t>(sizes, in.status().ok() ? sizes + axes : sizes),
                 convert(in, given));
  });
}

strew_status strew_histogram_edges(const strew_context* context, const DLTensor* edges,
                                   const DLTensor* samples, double low, double high) {
  return call("histogram_edges", context, [&](CArguments& in, const Context& on) {
    return [&on, low, high, out = in.tensor("edges", edges),
            from = in.optional("samples", samples)] {
      return from ? histogram_edges(on, out, *from) : histogram_edges(on, out, BinRange{low, high});
    };
  });
}

strew_status strew_histogram_range_edges(const strew_context* context, const DLTensor* edges,
                                         double low, double high, DLDataType ends) {
  return call("histogram_edges", context, [&](CArguments& in, const Context& on) {
    return [&on, out = in.tensor("edges", edges), range = in.range(low, high, {ends, {}})] {
      return histogram_edges(on, out, range);
    };
  });
}

strew_status strew_histogram_density(const strew_context* context, const DLTensor* out,
                                     const DLTensor* counts, const strew_bins* bins, int32_t axes,
                                     DLDataType samples) {
  return call("histogram_density", context, [&](CArguments& in, const Context& on) {
    return later(histogram_density, on, in.tensor("out", out), in.tensor("counts", counts),
                 in.bins(bins, axes, nullptr), in.dtype("samples", samples));
  });
}

strew_status strew_narrow_counts(const strew_context* context, const DLTensor* out,
                                 const DLTensor* counts) {
  return call("narrow_counts", context, [&](CArguments& in, const Context& on) {
    return later(narrow_counts, on, in.tensor("out", out), in.tensor("counts", counts));
  });
}
