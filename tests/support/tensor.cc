#include "strew/tests/support/tensor.h"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <stdexcept>
#include <utility>

namespace strew::test {
namespace {

constexpr std::uint8_t kGuard = 0x5A;

}  // namespace

std::int64_t size_of(const Sizes& shape) {
  return std::accumulate(shape.begin(), shape.end(), std::int64_t{1}, std::multiplies());
}

const NumberFormat& format_of(DType dtype) {
  switch (dtype) {
    case DType::f64: return kF64;
    case DType::f32: return kF32;
    case DType::f16: return kF16;
    case DType::bf16: return kBf16;
    case DType::f8e4m3: return kE4m3;
    case DType::f8e5m2: return kE5m2;
    case DType::f8e4m3fnuz: return kE4m3Fnuz;
    case DType::f8e5m2fnuz: return kE5m2Fnuz;
    case DType::boolean: return kBool;
    case DType::i8: return kI8;
    case DType::u8: return kU8;
    case DType::i16: return kI16;
    case DType::u16: return kU16;
    case DType::i32: return kI32;
    case DType::u32: return kU32;
    case DType::i64: return kI64;
    case DType::u64: return kU64;
    case DType::c64:
    case DType::c128: break;
  }
  throw std::invalid_argument("Only real dtypes have a number format.");
}

Tensor::Tensor(DType dtype, Sizes shape, Sizes strides, std::int64_t misalign)
    : dtype_(dtype), shape_(std::move(shape)), strides_(std::move(strides)) {
  if (strides_.empty()) {
    strides_.resize(shape_.size());
    std::exclusive_scan(shape_.rbegin(), shape_.rend(), strides_.rbegin(), std::int64_t{1},
                        std::multiplies());
  }
  std::int64_t before = misalign;
  std::int64_t after = 1;
  for (std::size_t axis = 0; axis < shape_.size(); ++axis) {
    const std::int64_t reach = std::max<std::int64_t>(shape_[axis] - 1, 0) * strides_[axis];
    (reach < 0 ? before : after) += std::abs(reach);
  }
  origin_ = kGuardBytes + before * format().bytes;
  storage_.assign(origin_ + after * format().bytes + kGuardBytes, kGuard);
  for (std::int64_t i = 0; i < size(); ++i) set_bits(i, 0);
}

Tensor Tensor::of(DType dtype, const std::vector<long double>& values) {
  Tensor tensor(dtype, {static_cast<std::int64_t>(values.size())});
  tensor.fill([next = values.begin()]() mutable { return *next++; });
  return tensor;
}

Tensor Tensor::index(const Sizes& values, DType dtype) {
  return of(dtype, {values.begin(), values.end()});
}

View Tensor::view_in(std::uint8_t* storage) const {
  View view;
  view.data = storage + origin_;
  view.dtype = dtype_;
  view.rank = static_cast<int>(shape_.size());
  std::copy(shape_.begin(), shape_.end(), view.shape.begin());
  std::copy(strides_.begin(), strides_.end(), view.strides.begin());
  return view;
}

std::int64_t Tensor::byte_offset(std::int64_t element) const {
  std::int64_t offset = 0;
  for (std::size_t axis = shape_.size(); axis-- > 0; element /= shape_[axis]) {
    offset += element % shape_[axis] * strides_[axis];
  }
  return origin_ + offset * format().bytes;
}

std::uint64_t Tensor::bits(std::int64_t element) const {
  std::uint64_t bits = 0;
  std::memcpy(&bits, &storage_[byte_offset(element)], format().bytes);
  return bits;
}

void Tensor::set_bits(std::int64_t element, std::uint64_t bits) {
  std::memcpy(&storage_[byte_offset(element)], &bits, format().bytes);
}

long double Tensor::value(std::int64_t element) const { return format().decode(bits(element)); }

std::vector<long double> Tensor::values() const {
  std::vector<long double> result(size());
  for (std::int64_t i = 0; i < size(); ++i) result[i] = value(i);
  return result;
}

void Tensor::fill(const std::function<long double()>& next) {
  for (std::int64_t i = 0; i < size(); ++i) set_bits(i, format().encode(next()));
}

Tensor random_layout(Random& random, DType dtype, const Sizes& shape, bool is_input) {
  if (random.below(3) == 0) return {dtype, shape};
  Sizes order(shape.size());
  std::iota(order.rbegin(), order.rend(), 0);
  if (random.below(2) == 0) std::shuffle(order.begin(), order.end(), random);
  Sizes strides(shape.size());
  std::int64_t stride = 1;
  for (const std::int64_t axis : order) {
    if (random.below(5) == 0) stride += 1 + random.below(3);
    strides[axis] = random.below(8) == 0 ? -stride : stride;
    if (is_input && random.below(12) == 0) strides[axis] = 0;
    stride *= std::max<std::int64_t>(shape[axis], 1);
  }
  return {dtype, shape, strides, random.below(2)};
}

DeviceTensor::DeviceTensor(const support::Device& device, const Tensor& host)
    : host_(host), storage_(device, host.storage_) {}

View DeviceTensor::view() const { return host_.view_in(storage_.data()); }

Tensor DeviceTensor::to_host() const {
  Tensor result = host_;
  result.storage_ = storage_.to_host();
  return result;
}

}  // namespace strew::test
