// One thread's part of a slot's fold, and the epilogue that writes it.
#pragma once

#include <cmath>
#include <cstdint>
#include <type_traits>

#include "strew/atomics/pack.h"
#include "strew/kernels/common/epilogue.h"
#include "strew/kernels/common/reductions.h"
#include "strew/kernels/gpu/segmented/tile_walk.h"

namespace strew::detail::gpu {

// Divides several numbers by one count. A step of Newton's method corrects each product with the
// reciprocal, which is a third of the work of a division. For a count below 2^28, a quotient of
// doubles that does not underflow is correctly rounded.
template <class Real>
class CountDivisor {
 public:
  __device__ explicit CountDivisor(std::uint32_t count) : count_(static_cast<Real>(count)) {
    // A true division has a slow path, whose call would cost the walk registers.
    reciprocal_ = __fdividef(1, static_cast<float>(count));
    if constexpr (std::is_same_v<Real, double>) {
      const double error = std::fma(-count_, reciprocal_, 1.0);
      reciprocal_ = std::fma(std::fma(error, error, error), reciprocal_, reciprocal_);
    }
  }

  [[nodiscard]] __device__ Real divide(Real dividend) const {
    const Real quotient = dividend * reciprocal_;
    const Real remainder = std::fma(-quotient, count_, dividend);
    // The correction would lose the sign of a zero, and turn an infinity into NaN.
    return std::fabs(remainder) > 0 ? std::fma(remainder, reciprocal_, quotient) : quotient;
  }

 private:
  Real count_;
  Real reciprocal_;
};

template <class R, int N>
struct FoldedPiece {
  using Acc = typename R::Acc;

  Pack<Acc, N> accs;
  std::uint32_t terms;

  [[nodiscard]] __device__ std::uint32_t count() const { return terms; }

  __device__ void clear() { *this = {Pack<Acc, N>::filled(fresh(R::kIdentity)), 0}; }

  // Adds a row whose element i is value(i).
  template <class Value>
  __device__ void add(Value value) {
    for (int i = 0; i < N; ++i) accs.at[i] = combine<R>(accs.at[i], value(i));
    ++terms;
  }

  __device__ void merge(const FoldedPiece& other) {
    for (int i = 0; i < N; ++i) accs.at[i] = combine<R>(accs.at[i], other.accs.at[i]);
    terms += other.terms;
  }

  // `out` is the piece's first element in the output. The piece has at least one term, and a mean
  // has no old value.
  template <class Piece>
  __device__ void write(const Epilogue& epilogue, const Piece& piece, void* out) {
    constexpr bool kHasMean =
        std::is_floating_point_v<Acc> && std::is_same_v<typename R::Combine, op::Add>;
    if constexpr (kHasMean) {
      if (epilogue.mean) {
        const CountDivisor<Acc> divisor(terms);
        for (Acc& acc : accs.at) acc = divisor.divide(acc);
      }
    }
    visit_output<typename R::Value>(epilogue.dtype, [&](auto zero) {
      using Out = decltype(zero);
      if (epilogue.include_self) {
        piece.update(static_cast<Out*>(out),
                     [&](Out old, int i) { return Out(combine<R>(Acc(old), accs.at[i])); });
      } else {
        piece.write(static_cast<Out*>(out), [&](int i) { return Out(accs.at[i]); });
      }
    });
  }
};

}  // namespace strew::detail::gpu
