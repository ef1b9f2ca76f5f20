#include "strew/tests/gpu_host/seeded_calls.h"

#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <sstream>

#include "strew/tests/support/random.h"

namespace strew::test {
namespace {

// Draws one call at a time, and describes each choice as it makes it.
class CallDrawer {
 public:
  SeededCall draw() {
    words_.str("");
    dtype_ = random_.among({DType::f32, DType::f32, DType::bf16, DType::f64, DType::f16});
    strategy_ = random_.one_in(5)
                    ? random_.among({Strategy::direct, Strategy::privatized, Strategy::segmented,
                                     Strategy::grouped, Strategy::partitioned})
                    : Strategy::automatic;
    do {
      batches_ = random_.one_in(8) ? 2 + random_.below(30) : 1;
      width_ = random_.among({1, 1, 1, 2, 3, 4, 8, 16, 33, 64, 128, 768});
      updates_ = with_bits(6 + random_.below(22));
      slots_ = with_bits(random_.below(26));
    } while (batches_ * width_ * (updates_ + slots_) > 1 << 29);

    const std::int64_t kind = random_.below(8);
    SeededCall call = kind == 0 ? counting() : (kind == 1 ? messages() : scattering());
    if (batches_ > 1) words_ << ' ' << batches_ << 'x';
    words_ << ' ' << updates_ << 'x' << width_ << " into " << slots_;
    if (strategy_ != Strategy::automatic) words_ << ", " << name_of(strategy_) << " forced";
    call.description = words_.str();
    return call;
  }

 private:
  // Where the index comes from. A plan belongs to a device, so it is made during the call.
  struct IndexSource {
    View tensor;
    bool is_plan;
    std::int64_t updates;
    std::int64_t slots;

    template <class Op>
    Status use(const Context& context, Op op) const {
      if (!is_plan) return op(Index(tensor));
      const Plan plan = Plan::in_storage(context, tensor, updates, slots);
      return op(Index(plan));
    }
  };

  std::int64_t with_bits(std::int64_t bits) {
    return (std::int64_t{1} << bits) + random_.below(std::int64_t{1} << bits);
  }

  // True once in `count` draws, and then the word joins the description.
  bool sometimes(std::int64_t count, const char* word) {
    const bool happens = random_.one_in(count);
    if (happens) words_ << ' ' << word;
    return happens;
  }

  View tensor(DType dtype, std::initializer_list<std::int64_t> shape) {
    View view;
    view.dtype = dtype;
    view.rank = static_cast<int>(shape.size());
    std::copy(shape.begin(), shape.end(), view.shape.begin());
    view.set_packed_strides();
    next_address_ += std::uintptr_t{1} << 34;
    view.data = reinterpret_cast<void*>(next_address_);  // NOLINT(performance-no-int-to-ptr)
    return view;
  }

  View rows(DType dtype, std::int64_t count) { return tensor(dtype, {batches_, count, width_}); }

  IndexSource line_or_plan(ScatterOptions& options) {
    if (sometimes(8, "planned")) {
      const auto bytes = static_cast<std::int64_t>(Plan::bytes(updates_, slots_));
      return {tensor(DType::u8, {bytes}), true, updates_, slots_};
    }
    options.sorted = sometimes(6, "sorted");
    return {tensor(DType::i64, {updates_}), false, updates_, slots_};
  }

  Reduce reduction(ScatterOptions& options) {
    const Reduce reduce = random_.among({Reduce::sum, Reduce::sum, Reduce::mean, Reduce::max});
    words_ << (reduce == Reduce::max ? "max " : (reduce == Reduce::sum ? "sum " : "mean "))
           << name_of(dtype_);
    options.dim = 1;
    options.strategy = strategy_;
    options.exact = reduce != Reduce::max && sometimes(4, "exact");
    if (sometimes(3, "filled")) options.fill = Fill::identity();
    return reduce;
  }

  SeededCall scattering() {
    ScatterOptions options;
    const Reduce reduce = reduction(options);
    if (reduce == Reduce::max && sometimes(2, "positions"))
      options.positions = rows(DType::i64, slots_);
    const IndexSource index = sometimes(8, "element-wise")
                                  ? IndexSource{rows(DType::i64, updates_), false, updates_, slots_}
                                  : line_or_plan(options);
    View src = rows(dtype_, updates_);
    if (sometimes(8, "columns")) src.strides = {updates_ * width_, 1, updates_};
    return {"", [=, out = rows(dtype_, slots_)](const Context& context, Strategy* chosen) mutable {
              options.chosen = chosen;
              return index.use(context, [&](const Index& given) {
                return scatter(context, out, given, src, reduce, options);
              });
            }};
  }

  SeededCall messages() {
    ScatterOptions options;
    words_ << "fused ";
    const Reduce reduce = reduction(options);
    const IndexSource index = line_or_plan(options);
    const View src = rows(dtype_, slots_);
    const View src_index = tensor(DType::i64, {updates_});
    return {"", [=, out = rows(dtype_, slots_)](const Context& context, Strategy* chosen) mutable {
              options.chosen = chosen;
              return index.use(context, [&](const Index& given) {
                return gather_scatter(context, out, given, src, {src_index}, reduce, options);
              });
            }};
  }

  SeededCall counting() {
    batches_ = width_ = 1;
    const bool has_samples = random_.one_in(2);
    words_ << (has_samples ? "histogram" : "bincount");
    HistogramOptions options{strategy_};
    if (sometimes(3, name_of(dtype_))) options.weights = tensor(dtype_, {updates_});
    const View counts = tensor(options.weights ? dtype_ : DType::i64, {slots_});
    const View input = tensor(has_samples ? DType::f64 : DType::i32, {updates_});
    return {"", [=](const Context& context, Strategy* chosen) mutable {
              options.chosen = chosen;
              if (has_samples) return histogram(context, counts, input, {0, 1}, options);
              return bincount(context, counts, input,
                              {Bounds::error, options.strategy, chosen, options.weights});
            }};
  }

  Random random_{2026};
  std::ostringstream words_;
  std::uintptr_t next_address_ = std::uintptr_t{1} << 52;
  DType dtype_{};
  Strategy strategy_{};
  std::int64_t batches_ = 0;
  std::int64_t updates_ = 0;
  std::int64_t slots_ = 0;
  std::int64_t width_ = 0;
};

}  // namespace

std::vector<SeededCall> seeded_calls(int count) {
  CallDrawer drawer;
  std::vector<SeededCall> calls(count);
  std::generate(calls.begin(), calls.end(), [&] { return drawer.draw(); });
  return calls;
}

}  // namespace strew::test
