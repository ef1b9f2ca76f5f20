// A host tensor of any dtype and layout, with guard bytes around it.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "strew/bench/support/device.h"
#include "strew/ops/ops.h"
#include "strew/tests/support/number_format.h"
#include "strew/tests/support/random.h"

namespace strew::test {

using Sizes = std::vector<std::int64_t>;

using strew::size_of;
std::int64_t size_of(const Sizes& shape);

const NumberFormat& format_of(DType dtype);

class Tensor {
 public:
  static constexpr std::int64_t kGuardBytes = 64;

  // Row-major unless given strides. The first element lies `misalign` elements past an alignment.
  Tensor(DType dtype, Sizes shape, Sizes strides = {}, std::int64_t misalign = 0);

  static Tensor of(DType dtype, const std::vector<long double>& values);
  static Tensor index(const Sizes& values, DType dtype = DType::i64);

  [[nodiscard]] const NumberFormat& format() const { return format_of(dtype_); }
  [[nodiscard]] DType dtype() const { return dtype_; }
  [[nodiscard]] const Sizes& shape() const { return shape_; }
  [[nodiscard]] std::int64_t size() const { return size_of(shape_); }
  [[nodiscard]] View view() { return view_in(storage_.data()); }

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
  [[nodiscard]] View view_in(std::uint8_t* storage) const;
  [[nodiscard]] std::int64_t byte_offset(std::int64_t element) const;

  DType dtype_;
  Sizes shape_;
  Sizes strides_;
  std::int64_t origin_;  // The byte offset of the first element.
  std::vector<std::uint8_t> storage_;
};

// Zeros, with the axes in any order, and some padded, reversed or, for an input, broadcast.
Tensor random_layout(Random& random, DType dtype, const Sizes& shape, bool is_input);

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
