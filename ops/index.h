// The forms in which an op can be told where its updates go.
#pragma once

#include <cstdint>
#include <type_traits>
#include <utility>

#include "strew/ops/plan.h"
#include "strew/ops/view.h"

namespace strew {

// It refers to its tensor or plan, which must last until the op returns.
class Index {
 public:
  enum class Form : std::uint8_t { tensor, offsets, coordinates, plan, fan_in };

  // A tensor of i32, i64 or u8. With one axis, it lies along `dim`. With more, it has the shape of
  // the updates, or broadcasts to it with missing axes appended, and gives each element's place on
  // `dim`.
  template <class Tensor, std::enable_if_t<std::is_convertible_v<Tensor, ConstView>, int> = 0>
  Index(Tensor&& tensor) : tensor_(std::forward<Tensor>(tensor)) {}

  Index(const Plan& plan) : form_(Form::plan), plan_(&plan) {}

  // CSR: slot i takes the updates from offsets[i] up to offsets[i + 1].
  static Index offsets(const ConstView& offsets) { return {Form::offsets, offsets}; }

  // A tensor [..., K], each row of which names a place on the first K axes of the output.
  static Index coordinates(const ConstView& coordinates) {
    return {Form::coordinates, coordinates};
  }

  // Slot i takes the `count` updates from i * count on. With the source index of gather_scatter,
  // that is an inverse map: each slot lists its sources, and nothing needs to be sorted.
  static Index fan_in(std::int64_t count) {
    Index index(Form::fan_in, view(static_cast<const std::int64_t*>(nullptr), {0}));
    index.fan_in_ = count;
    return index;
  }

  [[nodiscard]] Form form() const { return form_; }
  [[nodiscard]] const ConstView& tensor() const { return tensor_; }
  [[nodiscard]] const Plan& plan() const { return *plan_; }
  [[nodiscard]] std::int64_t updates_each() const { return fan_in_; }

 private:
  Index(Form form, const ConstView& tensor) : form_(form), tensor_(tensor) {}

  Form form_ = Form::tensor;
  ConstView tensor_;
  const Plan* plan_ = nullptr;
  std::int64_t fan_in_ = 0;
};

}  // namespace strew
