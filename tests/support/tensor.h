// A host tensor of any dtype and layout, with guard bytes around it.
#pragma once

#include <cstdint>
#include <functional>
#include <random>
#include <vector>

#include "strew/bench/support/device.h"
#include "strew/ops/ops.h"
#include "strew/tests/support/number_format.h"

namespace strew::test {

using Sizes = std::vector<std::int64_t>;

const NumberFormat& format_of(DType dtype);

class Tensor {
 public:
  // Row-major unless given strides. The first element lies `misalign` elements past an alignment.
  Tensor(DType dtype, Sizes shape, Sizes strides = {}, std::int64_t misalign = 0);

  static Tensor of(DType dtype, const std::vector<long double>& values);
  static Tensor index(const Sizes& values, DType dtype = DType::i64);

  [[nodiscard]] const NumberFormat& format() const { return format_of(dtype_); }
  [[nodiscard]] DType dtype() const { return dtype_; }
  [[nodiscard]] const Sizes& shape() const { return shape_; }
  [[nodiscard]] std::int64_t size() const;

  // Elements are numbered in row-major order, whatever the layout.
  [[nodiscard]] std::uint64_t bits(std::int64_t element) const;
  void set_bits(std::int64_t element, std::uint64_t bits);
  [[nodiscard]] long double value(std::int64_t element) const;
  [[nodiscard]] std::vector<long double> values() const;
  void fill(const std::function<long double()>& next);

  // All of its memory, guards and gaps included.
  [[nodiscard]] const std::vector<std::uint8_t>& storage() const { return storage_; }

 private:
  friend class DeviceTensor;
  [[nodiscard]] std::int64_t byte_offset(std::int64_t element) const;

  DType dtype_;
  Sizes shape_;
  Sizes strides_;
  std::int64_t origin_;  // The byte offset of the first element.
  std::vector<std::uint8_t> storage_;
};

// Zeros, with the axes in any order, and some padded, reversed or, for an input, broadcast.
Tensor random_layout(std::mt19937_64& random, DType dtype, const Sizes& shape, bool is_input);

class DeviceTensor {
 public:
  DeviceTensor(const support::Device& device, const Tensor& host);

  [[nodiscard]] View view() const;
  [[nodiscard]] Tensor to_host() const;

 private:
  Tensor host_;
  support::Array<std::uint8_t> storage_;
};

}  // namespace strew::test
