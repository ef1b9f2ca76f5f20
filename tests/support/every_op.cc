#include "strew/tests/support/every_op.h"

#include <memory>
#include <numeric>

#include "strew/bench/support/index_laws.h"

namespace strew::test {
namespace {

constexpr std::int64_t kSlots = 40;
constexpr std::int64_t kWidth = 3;

std::int64_t words() { return partial_words(DType::f32); }

// Small whole numbers, whose sums are exact in any order.
Tensor numbers(DType dtype, const Sizes& shape, const Sizes& strides = {}) {
  Tensor tensor(dtype, shape, strides);
  tensor.fill([random = Random(1)]() mutable { return random.below(7) - 3; });
  return tensor;
}

// Its rows descend, so an op must work on a copy and write that back.
Tensor reversed(DType dtype, std::int64_t rows) {
  return numbers(dtype, {rows, kWidth}, {-kWidth, 1});
}

View half_of(const View& pair, int half) {
  return view(static_cast<std::int64_t*>(pair.data) + half * pair.strides[0], {pair.shape[1]},
              {pair.strides[1]});
}

Sizes every_slot() {
  Sizes slots(kSlots);
  std::iota(slots.begin(), slots.end(), 0);
  return slots;
}

struct Inputs {
  Inputs(const support::Device& device, std::int64_t updates)
      : index(device, support::make_index(support::Law::zipf, updates, kSlots, 1)),
        sorted(device, support::make_index(support::Law::sorted, updates, kSlots, 1)),
        plan(device.context(), index, kSlots),
        src(device, numbers(DType::bf16, {updates, kWidth})),
        by_slot(device, numbers(DType::bf16, {kSlots, kWidth})),
        weights(device, numbers(DType::f32, {updates})),
        bytes(device, numbers(DType::i8, {updates})),
        edges(device, std::vector<float>{-2, 0, 1, 3}),
        each_slot(device, every_slot()),
        sums(device, {DType::i64, {kSlots, words()}}) {
    support::require(partial_add(device.context(), sums.view(), index, weights.view()));
  }

  support::Array<std::int64_t> index;
  support::Array<std::int64_t> sorted;
  Plan plan;
  DeviceTensor src;
  DeviceTensor by_slot;
  DeviceTensor weights;
  DeviceTensor bytes;
  support::Array<float> edges;
  support::Array<std::int64_t> each_slot;
  DeviceTensor sums;
};

}  // namespace

std::vector<OpCall> every_op(const support::Device& device, std::int64_t updates) {
  const auto in = std::make_shared<const Inputs>(device, updates);
  const bool has_strategies = device.is_cpu() || device.is_gpu();
  std::vector<OpCall> ops;
  const auto add = [&](const std::string& name, const Tensor& out, const auto& call) {
    ops.push_back({name, out, call});
  };

  for (const Strategy strategy : {Strategy::direct, Strategy::privatized, Strategy::segmented,
                                  Strategy::grouped, Strategy::partitioned}) {
    if (strategy != Strategy::direct && !has_strategies) continue;
    for (const bool exact : {false, true}) {
      add(std::string(exact ? "exact " : "") + name_of(strategy),
          numbers(DType::bf16, {kSlots, kWidth}), [=](const Context& on, const View& out) {
            ScatterOptions options{0, Bounds::error, false, strategy};
            options.exact = exact;
            options.fill = 0;
            return scatter_add(on, out, strategy == Strategy::segmented ? in->sorted : in->index,
                               in->src.view(), options);
          });
    }
  }
  for (const Reduce reduce : {Reduce::mean, Reduce::max, Reduce::assign}) {
    add("planned reduction " + std::to_string(static_cast<int>(reduce)),
        reversed(DType::f32, kSlots), [=](const Context& on, const View& out) {
          return scatter(on, out, in->plan, in->src.view(), reduce);
        });
  }
  add("gather", reversed(DType::bf16, updates), [=](const Context& on, const View& out) {
    return gather(on, out, in->index, in->by_slot.view());
  });
  add("partial_add", {DType::i64, {kSlots, words()}}, [=](const Context& on, const View& out) {
    return partial_add(on, out, in->index, in->weights.view());
  });
  add("bincount", numbers(DType::i64, {kSlots}),
      [=](const Context& on, const View& out) { return bincount(on, out, in->index); });
  add("even bins", numbers(DType::i64, {kSlots}), [=](const Context& on, const View& out) {
    return histogram(on, out, in->src.view(), {-3, 3});
  });
  add("bins of bytes", numbers(DType::i64, {kSlots}), [=](const Context& on, const View& out) {
    return histogram(on, out, in->bytes.view(), {-3, 3});
  });
  add("uneven bins", numbers(DType::i64, {3}), [=](const Context& on, const View& out) {
    return histogram(on, out, in->src.view(), in->edges);
  });
  add("histogram_edges", numbers(DType::f32, {9}),
      [=](const Context& on, const View& out) { return histogram_edges(on, out, in->src.view()); });
  add("histogramdd", numbers(DType::i64, {2, 2, 3}), [=](const Context& on, const View& out) {
    return histogramdd(on, out, in->src.view(), {{-3, 3}, {0, 1}, in->edges});
  });
  add("histogram_places", {DType::i32, {updates}}, [=](const Context& on, const View& out) {
    return histogram_places(on, out, in->weights.view(), {in->edges}, {3});
  });
  add("histogram_density", reversed(DType::f64, kSlots), [=](const Context& on, const View& out) {
    return histogram_density(on, out, in->by_slot.view(), {in->edges});
  });
  add("partial_merge", {DType::i64, {kSlots, words()}, {-words(), 1}},
      [=](const Context& on, const View& out) {
        return partial_merge(on, out, in->sums.view(), DType::f32);
      });
  add("partial_round", {DType::bf16, {kSlots}, {-1}}, [=](const Context& on, const View& out) {
    return partial_round(on, out, in->sums.view(), DType::f32);
  });
  // These two have two outputs, which are the halves of `out`.
  add("positions", {DType::i64, {2, kSlots}, {kSlots, -1}},
      [=](const Context& on, const View& out) {
        ScatterOptions options;
        options.positions = half_of(out, 1);
        return scatter_max(on, half_of(out, 0), in->index, in->sorted, options);
      });
  add("fetch", {DType::i64, {2, kSlots}, {kSlots, -1}}, [=](const Context& on, const View& out) {
    return fetch(on, half_of(out, 0), half_of(out, 1), view(in->each_slot.data(), {kSlots, 1}),
                 in->each_slot, FetchOp::add);
  });
  if (!has_strategies) return ops;

  // The count is the last element of the keys' half.
  add("scatter_unique", {DType::i64, {2, kSlots + 1}}, [=](const Context& on, const View& out) {
    auto* const keys = static_cast<std::int64_t*>(half_of(out, 1).data);
    return scatter_unique(on, view(static_cast<std::int64_t*>(out.data), {kSlots}),
                          {view(keys, {kSlots}), view(keys + kSlots, {1})}, in->index, in->sorted);
  });
  add("gather_scatter", reversed(DType::f32, kSlots), [=](const Context& on, const View& out) {
    return gather_scatter(on, out, in->index, in->by_slot.view(), {in->sorted, in->weights.view()});
  });
  add("contract_messages", numbers(DType::f32, {updates}), [=](const Context& on, const View& out) {
    return contract_messages(on, out, MessageSide::update, in->index, in->sorted,
                             {in->by_slot.view(), in->by_slot.view()});
  });
  StatisticOptions in_order;
  in_order.exact = true;
  add("scatter_softmax", reversed(DType::f32, updates), [=](const Context& on, const View& out) {
    return scatter_softmax(on, out, in->index, in->src.view(), kSlots, in_order);
  });
  add("scatter_logsumexp", reversed(DType::f32, kSlots), [=](const Context& on, const View& out) {
    return scatter_logsumexp(on, out, in->index, in->src.view(), in_order);
  });
  add("scatter_var", reversed(DType::f32, kSlots), [=](const Context& on, const View& out) {
    return scatter_var(on, out, in->plan, in->src.view(), in_order);
  });
  add("scatter_gradients", reversed(DType::f32, updates), [=](const Context& on, const View& out) {
    return scatter_gradients(on, {out}, in->by_slot.view(), in->index, Reduce::max,
                             {in->src.view(), in->by_slot.view(), in->by_slot.view()});
  });
  add("scatter_softmax_gradient", reversed(DType::f32, updates),
      [=](const Context& on, const View& out) {
        return scatter_softmax_gradient(on, out, in->src.view(), in->index, in->src.view(), kSlots,
                                        in_order);
      });
  add("scatter_var_gradient", reversed(DType::f32, updates),
      [=](const Context& on, const View& out) {
        return scatter_var_gradient(on, out, in->by_slot.view(), in->plan, in->src.view(),
                                    in_order);
      });
  return ops;
}

}  // namespace strew::test
