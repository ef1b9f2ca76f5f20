// The targets that every runner has. A runner has run<Body>(cells, steps, one_block) and
// why_unavailable(); with `one_block`, all threads must share the block scope.
#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "strew/tests/atomics/bodies.h"
#include "strew/tests/atomics/target.h"

namespace strew::test {

template <class Runner>
class TargetList {
 public:
  explicit TargetList(Runner runner) : runner_(runner) {}

  template <class T, class Lane = T, auto... Options>
  TargetList& type(const NumberFormat& format, const std::string& name = "") {
    using Body = Operate<T, Lane, Options...>;
    const bool one_block = (is_block(Options) || ...);
    body<Body>(format, name.empty() ? format.name : name, Body::kLanes, one_block);
    targets_.back().has = [](Op op, Form form) { return Body::has(op, form); };
    targets_.back().compares_whole = Body::kIsStruct;
    return *this;
  }

  TargetList& scalars() {
    type<bool>(kBool);
    type<std::int8_t>(kI8), type<std::int16_t>(kI16), type<int>(kI32), type<long long>(kI64);
    type<std::uint8_t>(kU8), type<std::uint16_t>(kU16), type<unsigned>(kU32);
    type<std::uint64_t>(kU64), type<double>(kF64), type<float>(kF32);
    type<f16>(kF16), type<bf16>(kBf16), type<f8e4m3>(kE4m3), type<f8e5m2>(kE5m2);
    return type<f8e4m3fnuz>(kE4m3Fnuz), type<f8e5m2fnuz>(kE5m2Fnuz);
  }

  // Each order and scope takes other paths: no skipped writes, no reductions, no vector forms.
  TargetList& orders_and_scopes() {
    type<int, int, MemoryOrder::acq_rel, MemoryScope::system>(kI32, "i32_acq_rel_system");
    type<float, float, MemoryScope::system, MemoryOrder::release>(kF32, "f32_release_system");
    type<double, double, MemoryOrder::acquire, MemoryScope::block>(kF64, "f64_acquire_block");
    return type<std::int16_t, std::int16_t, MemoryOrder::seq_cst>(kI16, "i16_seq_cst");
  }

  TargetList& structs() {
    type<Sample>(kU64, "struct8"), type<Token>(kU16, "struct2");
    type<Complex<float>, float>(kF32, "complex_f32"), type<Complex<f16>, f16>(kF16, "complex_f16");
    return type<Complex<float, 4>, float>(kF32, "unaligned_complex_f32");
  }

  TargetList& selections() {
    select<float>(kF32), select<bf16>(kBf16), select<f8e4m3fnuz>(kE4m3Fnuz);
    return select<int>(kI32), select<std::uint8_t>(kU8);
  }

  TargetList& conversions() {
    convert<f16>(kF16), convert<bf16>(kBf16), convert<f8e4m3>(kE4m3), convert<f8e5m2>(kE5m2);
    return convert<f8e4m3fnuz>(kE4m3Fnuz), convert<f8e5m2fnuz>(kE5m2Fnuz);
  }

  TargetList& scenarios() {
    body<Scenario<MemoryScope::block>>(kU32, "block", 1, true);
    body<Scenario<MemoryScope::device>>(kU32, "device", 1, false);
    return body<Scenario<MemoryScope::system>>(kU32, "system", 1, false);
  }

  [[nodiscard]] auto values() const { return testing::ValuesIn(targets_); }

 private:
  static constexpr bool is_block(MemoryScope scope) { return scope == MemoryScope::block; }
  static constexpr bool is_block(MemoryOrder /*order*/) { return false; }

  template <class T>
  TargetList& convert(const NumberFormat& format) {
    return body<Convert<T>>(format, format.name, 1, false);
  }

  template <class T>
  TargetList& select(const NumberFormat& format) {
    return body<Select<T>>(format, format.name, 1, false);
  }

  template <class Body>
  TargetList& body(const NumberFormat& format, const std::string& name, int lanes, bool one_block) {
    const auto run = [runner = runner_, one_block](Bytes& cells, Steps& steps) {
      runner.template run<Body>(cells, steps, one_block);
    };
    targets_.push_back({name, format, lanes, run, Runner::why_unavailable});
    return *this;
  }

  Runner runner_;
  std::vector<Target> targets_;
};

}  // namespace strew::test
