// Each op of the C API as a function of a list of tensors and a list of numbers, which any front
// end can supply. strew/_kernels.py has the other side of each.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "strew/ops/c_api.h"

namespace strew::python {

inline constexpr int kMostAxes = 8;

// From DLPack's code << 8 | bits.
inline DLDataType unpack_dtype(std::int64_t packed) {
  return {static_cast<std::uint8_t>(packed >> 8), static_cast<std::uint8_t>(packed), 1};
}

template <class Options>
Options defaults() {
  Options options{};
  options.size = sizeof options;
  return options;
}

// An integer sets both fields.
struct Number {
  std::int64_t integer;
  double real;
};

// Filled in order, then read in order. What is read past the end is null or zero.
class Arguments {
 public:
  static constexpr int kMostTensors = 12;
  static constexpr int kMostNumbers = 48;

  // Returns a tensor to fill in, with room for its shape and strides.
  DLTensor& add_tensor() {
    Tensor& added = tensors_[tensor_count_++];
    added.present = true;
    added.tensor = {nullptr, {kDLCPU, 0}, 0, {}, added.shape.data(), added.strides.data(), 0};
    return added.tensor;
  }
  void add_absent_tensor() { tensors_[tensor_count_++].present = false; }
  void add_number(Number number) { numbers_[number_count_++] = number; }

  const DLTensor* tensor() {
    if (next_tensor_ == tensor_count_) return nullptr;
    const Tensor& next = tensors_[next_tensor_++];
    return next.present ? &next.tensor : nullptr;
  }
  Number number() { return next_number_ < number_count_ ? numbers_[next_number_++] : Number{}; }
  std::int64_t integer() { return number().integer; }
  std::int32_t choice() { return static_cast<std::int32_t>(integer()); }
  double real() { return number().real; }
  void skip_numbers(int count) { next_number_ += count; }

 private:
  struct Tensor {
    DLTensor tensor;
    std::array<std::int64_t, kMostAxes> shape;
    std::array<std::int64_t, kMostAxes> strides;
    bool present;
  };

  std::array<Tensor, kMostTensors> tensors_;
  std::array<Number, kMostNumbers> numbers_;
  int tensor_count_ = 0;
  int number_count_ = 0;
  int next_tensor_ = 0;
  int next_number_ = 0;
};

using Call = strew_status (*)(const strew_context* context, Arguments& arguments);

// Null if there is none of that name.
Call find_call(std::string_view name);

struct Outcome {
  strew_status status;
  std::string message;
};

Outcome make_call(Call call, const strew_context_options& options, Arguments& arguments);

}  // namespace strew::python
