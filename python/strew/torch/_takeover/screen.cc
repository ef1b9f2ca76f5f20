// A kernel that stands in front of one of Strew's, and hands the calls that policy.py would leave
// straight back to PyTorch. screens.py compiles it, since it uses PyTorch's unstable C++ interface.

#include <ATen/Context.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <torch/library.h>

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>

namespace {

// These two follow policy.Form and tally.SCREENED.
enum class Form : std::uint8_t { elements, slices, indexing, embedding, index_put, image };
enum Verdict : std::uint8_t { slower, not_accumulating, not_whole_rows, not_deterministic, passed };

struct Rule {
  Form form;
  bool adds;
  // These are a policy.Limits.
  std::uint8_t least[3];
  std::uint8_t entries;
  std::uint8_t width;
};

using Arguments = c10::ArrayRef<c10::IValue>;

bool is_deterministic() { return at::globalContext().deterministicAlgorithms(); }

Verdict by_size(const Rule& rule, const at::TensorBase& values, const at::TensorBase& index,
                std::int64_t elements_each) {
  const bool is_narrow = values.scalar_type() == at::kHalf || values.scalar_type() == at::kBFloat16;
  if (rule.adds && (is_narrow || is_deterministic())) return passed;
  std::int64_t entries = 1;
  for (std::int64_t axis = 0; axis < index.dim(); ++axis)
    if (index.stride(axis) != 0) entries *= index.size(axis);
  const std::int64_t elements = index.numel() * elements_each;
  if (entries >> rule.entries == 0 || elements >> rule.width >= entries) return slower;
  const int least = rule.least[(elements > entries) + (elements >= 32 * entries)];
  return elements >> least != 0 ? passed : slower;
}

Verdict by_slices(const Rule& rule, const at::TensorBase& self, std::int64_t dim,
                  const at::TensorBase& index) {
  if (dim < -self.dim() || dim >= self.dim() || self.numel() == 0) return passed;
  return by_size(rule, self, index, self.numel() / self.size(dim));
}

Verdict of_indexing(const Rule& rule, const at::TensorBase& self, Arguments indices) {
  if (indices.size() != 1 || !indices[0].isTensor()) return not_whole_rows;
  const at::TensorBase& rows = indices[0].toTensor();
  const bool has_positions =
      rows.defined() && (rows.scalar_type() == at::kLong || rows.scalar_type() == at::kInt);
  return has_positions ? by_slices(rule, self, 0, rows) : not_whole_rows;
}

Verdict judge(const Rule& rule, Arguments given) {
  const at::TensorBase& first = given[0].toTensor();
  switch (rule.form) {
    case Form::elements: return by_size(rule, first, given[2].toTensor(), 1);
    case Form::slices: return by_slices(rule, first, given[1].toInt(), given[2].toTensor());
    case Form::indexing: return of_indexing(rule, first, given[1].toListRef());
    case Form::embedding:
      return first.dim() == 0 ? passed : by_size(rule, first, given[1].toTensor(), first.size(-1));
    case Form::index_put: return given[3].toBool() ? passed : not_accumulating;
    case Form::image: return is_deterministic() ? passed : not_deterministic;
  }
  return passed;
}

// Making one finds PyTorch's kernel, and `install` then finds the one that has replaced it.
class Screen {
 public:
  Screen(const char* name, const char* overload, const char* device, Rule rule, std::int64_t* left)
      : op_(c10::Dispatcher::singleton().findSchemaOrThrow(name, overload)),
        device_(c10::parseDispatchKey(device)),
        arguments_(op_.schema().arguments().size()),
        rule_(rule),
        left_(left),
        original_(op_.getComputedKernelForDispatchKey(device_)) {}

  void install() {
    stand_in_ = op_.getComputedKernelForDispatchKey(device_);
    library_.emplace(torch::Library::IMPL, "aten", device_, __FILE__, __LINE__);
    library_->impl(c10::toString(op_.operator_name()).c_str(),
                   torch::CppFunction::makeFromBoxedFunctor(std::make_unique<Kernel>(*this)));
  }

 private:
  class Kernel : public c10::OperatorKernel {
   public:
    explicit Kernel(const Screen& screen) : screen_(&screen) {}
    void operator()(const c10::OperatorHandle& op, c10::DispatchKeySet keys, c10::Stack* stack) {
      screen_->choose(*stack).callBoxed(op, keys, stack);
    }

   private:
    const Screen* screen_;
  };

  [[nodiscard]] const c10::SafeKernelFunction& choose(const c10::Stack& stack) const {
    const Verdict verdict = judge(rule_, torch::jit::last(stack, arguments_));
    if (verdict == passed) return *stand_in_;  // NOLINT(bugprone-unchecked-optional-access)
    std::atomic_ref(left_[verdict]).fetch_add(1, std::memory_order_relaxed);
    return original_;
  }

  c10::OperatorHandle op_;
  c10::DispatchKey device_;
  std::size_t arguments_;
  Rule rule_;
  std::int64_t* left_;  // A count for each verdict but the last.
  c10::SafeKernelFunction original_;
  std::optional<c10::SafeKernelFunction> stand_in_;
  std::optional<torch::Library> library_;
};

}  // namespace

extern "C" {

void* strew_new_screen(const char* name, const char* overload, const char* device, const void* rule,
                       std::int64_t* left) {
  return new Screen(name, overload, device, *static_cast<const Rule*>(rule), left);
}

void strew_install_screen(void* screen) { static_cast<Screen*>(screen)->install(); }

void strew_delete_screen(void* screen) { delete static_cast<Screen*>(screen); }
}
