// A stand-in for a pointer to floats, whose atomic sums have the same bits in any order and on any
// device.
//
//   strew::ReproducibleView<float> out(zeroed_accumulators, bound);
//   strew::atomic_add(out + i, x);   // from any threads; or out[i] += x, or atomicAdd(&out[i], x)
//   float total = out[i].round();    // after they have all finished
#pragma once

#include "strew/atomics/annotations.h"
#include "strew/atomics/bits.h"
#include "strew/atomics/extent.h"
#include "strew/atomics/fixed_point.h"
#include "strew/atomics/lane_groups.h"
#include "strew/atomics/memory_model.h"
#include "strew/atomics/representation.h"

namespace strew {

// One element's storage. The type is trivial and 16 bytes long, and zeroed memory is an empty sum.
using ReproducibleAccumulator = detail::FixedPoint;

// Terms convert to T, which is float or double, and each is then truncated to a multiple of a unit
// that is at most 2^-63 of the bound. Their sum is exact. Every view of an element must have the
// same bound.
template <class T>
class ReproducibleView {
 public:
  class Reference;

  // No finite term may be larger in magnitude than the bound.
  STREW_INLINE ReproducibleView(ReproducibleAccumulator* accumulators, T bound)
      : accumulators_(accumulators), bound_(bound) {}

  // The bound is read where the view is used, so an earlier kernel may compute it. It must not
  // change between the first add and the last rounding.
  STREW_INLINE ReproducibleView(ReproducibleAccumulator* accumulators, const T* bound)
      : accumulators_(accumulators), bound_address_(bound) {}

  [[nodiscard]] STREW_INLINE ReproducibleAccumulator* data() const { return accumulators_; }
  [[nodiscard]] STREW_INLINE T bound() const {
    return bound_address_ != nullptr ? *bound_address_ : bound_;
  }

  STREW_INLINE ReproducibleView& operator+=(detail::Extent offset) {
    accumulators_ += offset.value;
    return *this;
  }
  STREW_INLINE ReproducibleView operator+(detail::Extent offset) const {
    return ReproducibleView(*this) += offset;
  }
  STREW_INLINE Reference operator*() const { return Reference(*this); }
  STREW_INLINE Reference operator[](detail::Extent index) const { return *(*this + index); }

  // This is CUDA's and HIP's spelling, so that a kernel's body need not change. As a friend it is
  // found only through its argument, and hides no other atomicAdd.
  template <class Operand>
  friend STREW_INLINE void atomicAdd(ReproducibleView element, Operand term) {
    *element += term;
  }

 private:
  ReproducibleAccumulator* accumulators_;
  const T* bound_address_ = nullptr;
  T bound_ = 0;
};

namespace detail {

template <class T, class Operand>
STREW_INLINE FixedPoint quantize(T bound, Operand term) {
  return FixedPointScale<T>(bound).quantize(to_value<T>(term));
}

}  // namespace detail

// The add is relaxed. It has no fetch form, because a partial sum depends on the order.
template <MemoryScope Scope = MemoryScope::device, class T, class Operand>
STREW_INLINE void atomic_add(ReproducibleView<T> element, Operand term) {
  detail::add_atomically<Scope>(element.data(), detail::quantize(element.bound(), term));
}

// The lanes combine their terms in fixed point, so the bits are those of atomic_add.
template <MemoryScope Scope = MemoryScope::device, class T, class Operand>
STREW_INLINE void warp_atomic_add(ReproducibleView<T> element, Operand term) {
  detail::FixedPoint sum = detail::quantize(element.bound(), term);
  const auto address = reinterpret_cast<std::uintptr_t>(element.data());
  if (detail::leads_lane_group(address, detail::AddFixedPoint{}, sum)) {
    detail::add_atomically<Scope>(element.data(), sum);
  }
}

template <class T>
class ReproducibleView<T>::Reference {
 public:
  STREW_INLINE explicit Reference(ReproducibleView element) : element_(element) {}

  template <class Operand>
  STREW_INLINE void operator+=(Operand term) const {
    strew::atomic_add(element_, term);
  }
  template <class Operand>
  STREW_INLINE void operator-=(Operand term) const {
    strew::atomic_add(element_, detail::negated(detail::to_value<T>(term)));
  }

  // As with a pointer, &view[i] is view + i.
  STREW_INLINE ReproducibleView operator&() const { return element_; }

  // The functions below are not atomic, so no add may be in progress.

  STREW_INLINE void clear() const { *element_.data() = {}; }

  // Returns the sum, rounded once to any float type. It is NaN if the element has overflowed.
  template <class Out = T>
  [[nodiscard]] STREW_INLINE Out round() const {
    return detail::FixedPointScale<T>(element_.bound()).template round<Out>(*element_.data());
  }

  // Returns whether a finite term was over the bound, or there were so many terms that their sum
  // is over 2^56 times the bound.
  [[nodiscard]] STREW_INLINE bool overflowed() const { return element_.data()->overflowed(); }

 private:
  ReproducibleView element_;
};

}  // namespace strew
