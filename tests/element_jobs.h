// Work on single numbers that the tests run on host threads and on GPU threads alike.
#pragma once

#include <cstdint>
#include <string_view>

#include "strew/atomics/atomics.h"
#include "strew/bench/support/device.h"
#include "strew/tests/support/number_format.h"

namespace strew::test {

// Every array has a 64-bit word for each element, holding its bits.
struct ConversionJob {
  enum Kind : std::uint8_t { to_f32, to_f64, from_f32, from_f64, saturate_f32, saturate_f64 };
  Kind kind;
  std::uint64_t* words;

  template <class T>
  STREW_INLINE void perform(std::int64_t i) const {
    if constexpr (detail::is_narrow_float<T>) words[i] = convert<T>(words[i]);
  }

  template <class T>
  [[nodiscard]] STREW_INLINE std::uint64_t convert(std::uint64_t word) const {
    const T narrow = T::from_bits(static_cast<typename T::Storage>(word));
    const auto f32 = detail::bit_cast<float>(static_cast<std::uint32_t>(word));
    const auto f64 = detail::bit_cast<double>(word);
    switch (kind) {
      case to_f32: return detail::to_bits(static_cast<float>(narrow));
      case to_f64: return detail::to_bits(static_cast<double>(narrow));
      case from_f32: return T(f32).bits();
      case from_f64: return T(f64).bits();
      case saturate_f32: return T::saturated(f32).bits();
      default: return T::saturated(f64).bits();
    }
  }
};

// Operation i is on cell i % cell_count. Its operand is replaced by what it returns.
struct AtomicJob {
  enum Form : std::uint8_t { plain, fetch_op, op_fetch };
  Reduction reduction;
  Form form;
  void* cells;
  std::int64_t cell_count;
  std::uint64_t* words;

  template <class T>
  STREW_INLINE void perform(std::int64_t i) const {
    const auto operand = detail::bit_cast<T>(static_cast<detail::Bits<T>>(words[i]));
    words[i] = detail::to_bits(apply(static_cast<T*>(cells) + i % cell_count, operand));
  }

  template <class T>
  STREW_INLINE T apply(T* cell, T value) const {
    const bool sum = reduction == Reduction::sum;
    const bool min = reduction == Reduction::min;
    if (form == fetch_op) {
      return sum   ? atomic_fetch_add(cell, value)
             : min ? atomic_fetch_min(cell, value)
                   : atomic_fetch_max(cell, value);
    }
    if (form == op_fetch) {
      return sum   ? atomic_add_fetch(cell, value)
             : min ? atomic_min_fetch(cell, value)
                   : atomic_max_fetch(cell, value);
    }
    sum ? atomic_add(cell, value) : min ? atomic_min(cell, value) : atomic_max(cell, value);
    return value;
  }
};

template <class Visit>
void visit_format(const NumberFormat& format, Visit visit) {
  const std::string_view name = format.name;
  if (name == kF64.name) visit(double{});
  if (name == kF32.name) visit(float{});
  if (name == kF16.name) visit(f16{});
  if (name == kBf16.name) visit(bf16{});
  if (name == kE4m3.name) visit(f8e4m3{});
  if (name == kE5m2.name) visit(f8e5m2{});
  if (name == kE4m3Fnuz.name) visit(f8e4m3fnuz{});
  if (name == kE5m2Fnuz.name) visit(f8e5m2fnuz{});
  if (name == kI32.name) visit(std::int32_t{});
  if (name == kU32.name) visit(std::uint32_t{});
  if (name == kI64.name) visit(std::int64_t{});
  if (name == kU64.name) visit(std::uint64_t{});
}

// Performs elements 0 to count - 1 of a job, many at once.
template <class Job>
void run_job(const support::Device& device, const NumberFormat& format, const Job& job,
             std::int64_t count);

// Defined only in builds with CUDA.
template <class Job>
void run_job_on_gpu(const NumberFormat& format, const Job& job, std::int64_t count);

}  // namespace strew::test
