// The arguments of one call, in a form that both Python and XLA can supply: a list of tensors, and
// the fields of a spec by name.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "strew/kernels/types/rank.h"
#include "strew/ops/c_api.h"

namespace strew::python {

// An integer sets both members, and a float only `real`.
struct Number {
  std::int64_t integer;
  double real;
};

class Arguments {
 public:
  // A histogram has the most: counts, weights, and samples and edges for each axis.
  static constexpr int kMaxTensors = 2 + 2 * kMaxRank;
  static constexpr int kMaxFields = 48;

  // Returns a tensor to fill in, with room for its shape and strides.
  DLTensor& add_tensor() {
    Tensor& added = tensors_[tensor_count_++];
    added.present = true;
    added.tensor = {nullptr, {kDLCPU, 0}, 0, {}, added.shape.data(), added.strides.data(), 0};
    return added.tensor;
  }
  void add_absent_tensor() { tensors_[tensor_count_++].present = false; }

  // A sequence is added as one field for each item, all with the same name. The name is borrowed.
  void add_field(std::string_view name, Number value) {
    if (field_count_ == kMaxFields) return refuse(name, "makes the spec too long");
    fields_[field_count_++] = {name, value, false};
  }

  // The next tensor. It is null if it is absent, and so are optional ones past the end of the list.
  const DLTensor* tensor() {
    if (next_tensor_ == tensor_count_) return nullptr;
    const Tensor& next = tensors_[next_tensor_++];
    return next.present ? &next.tensor : nullptr;
  }

  // Each reads the first unread field of that name. If it is missing, `invoke` refuses the call.
  double real(std::string_view name) { return take(name).real; }
  std::int64_t integer(std::string_view name);
  std::int32_t int32(std::string_view name);
  // Accepts a field that only Python needs.
  void ignore(std::string_view name) { take(name); }
  // The length of a sequence.
  [[nodiscard]] int count(std::string_view name) const;

  // Calls a function of the C API, unless a field was missing or was never read.
  template <class Function, class... Values>
  strew_status invoke(Function function, const Values&... values) {
    if (first_unread_ < field_count_) refuse(fields_[first_unread_].name, "is unknown");
    return error_.empty() ? function(values...) : STREW_INVALID_ARGUMENT;
  }
  // The first thing that was wrong with the spec, or an empty string.
  [[nodiscard]] const std::string& error() const { return error_; }

  // Whether some tensor has elements but a null address.
  [[nodiscard]] bool lacks_memory() const;

 private:
  struct Tensor {
    DLTensor tensor;
    std::array<std::int64_t, kMaxRank> shape;
    std::array<std::int64_t, kMaxRank> strides;
    bool present;
  };
  struct Field {
    std::string_view name;
    Number value;
    bool is_read;
  };

  // This is inline so that the comparisons are with a constant. Calls read their fields nearly in
  // order, so the first one tried usually matches.
  Number take(std::string_view name) {
    for (int k = first_unread_; k < field_count_; ++k) {
      if (fields_[k].is_read || fields_[k].name != name) continue;
      fields_[k].is_read = true;
      while (first_unread_ < field_count_ && fields_[first_unread_].is_read) ++first_unread_;
      return fields_[k].value;
    }
    refuse(name, "is missing");
    return {};
  }
  void refuse(std::string_view name, std::string_view reason);

  std::array<Tensor, kMaxTensors> tensors_;
  std::array<Field, kMaxFields> fields_;
  int tensor_count_ = 0;
  int field_count_ = 0;
  int next_tensor_ = 0;
  int first_unread_ = 0;
  std::string error_;
};

inline std::int64_t Arguments::integer(std::string_view name) {
  const Number value = take(name);
  if (static_cast<double>(value.integer) != value.real) refuse(name, "must be an integer");
  return value.integer;
}

inline std::int32_t Arguments::int32(std::string_view name) {
  const std::int64_t value = integer(name);
  if (value != static_cast<std::int32_t>(value)) refuse(name, "does not fit in 32 bits");
  return static_cast<std::int32_t>(value);
}

}  // namespace strew::python
