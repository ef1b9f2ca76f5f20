// SYCL's atomics, for global and local memory alike.
#pragma once

#include <sycl/sycl.hpp>

#include "strew/atomics/backends/common.h"
#include "strew/atomics/standard.h"

namespace strew::detail {

template <class Model>
struct SyclAtomics : DeviceAtomics<Model> {
  static constexpr std::size_t kNarrowestLoad = 4;
  static constexpr ::sycl::memory_scope kScope =
      Model::kScope == MemoryScope::block    ? ::sycl::memory_scope::work_group
      : Model::kScope == MemoryScope::device ? ::sycl::memory_scope::device
                                             : ::sycl::memory_scope::system;

  template <class T>
  using Ref = ::sycl::atomic_ref<T, ::sycl::memory_order::relaxed, kScope,
                                 ::sycl::access::address_space::generic_space>;

  template <class Word>
  static Word load(Word* word) {
    return Ref<Word>(*word).load();
  }

  template <class Word>
  static void store(Word* word, Word value) {
    Ref<Word>(*word).store(value);
  }

  template <class Word>
  static bool compare_exchange(Word* word, Word& expected, Word desired) {
    return Ref<Word>(*word).compare_exchange_strong(expected, desired);
  }

  template <MemoryOrder Order>
  static void fence() {
    using ::sycl::memory_order;
    if constexpr (Order == MemoryOrder::acquire)
      ::sycl::atomic_fence(memory_order::acquire, kScope);
    if constexpr (Order == MemoryOrder::release)
      ::sycl::atomic_fence(memory_order::release, kScope);
    if constexpr (Order == MemoryOrder::acq_rel)
      ::sycl::atomic_fence(memory_order::acq_rel, kScope);
    if constexpr (Order == MemoryOrder::seq_cst)
      ::sycl::atomic_fence(memory_order::seq_cst, kScope);
  }

  static void fetch(...);  // This catch-all avoids a crash in DPC++; see host.h.

  template <class T, If<sizeof(T) == 4 || sizeof(T) == 8> = 0>
  static T fetch(op::Replace, T* address, T value) {
    return bit_cast<T>(Ref<Bits<T>>(*words(address)).exchange(to_bits(value)));
  }

  template <class T, If<std::is_arithmetic_v<T> && sizeof(T) >= 4> = 0>
  static T fetch(op::Add, T* address, T value) {
    return Ref<T>(*address).fetch_add(value);
  }

  // The device may be a GPU whose atomic add flushes subnormals.
  static bool is_exact(op::Add, float* /*address*/, float value) {
    return survives_flushing(value);
  }

  template <class T, If<is_word_integer<T>> = 0>
  static T fetch(op::And, T* address, T value) {
    return Ref<T>(*address).fetch_and(value);
  }

  template <class T, If<is_word_integer<T>> = 0>
  static T fetch(op::Or, T* address, T value) {
    return Ref<T>(*address).fetch_or(value);
  }

  template <class T, If<is_word_integer<T>> = 0>
  static T fetch(op::Xor, T* address, T value) {
    return Ref<T>(*address).fetch_xor(value);
  }

  template <bool Largest, bool SkipsNan, class T, If<is_word_integer<T>> = 0>
  static T fetch(op::Extreme<Largest, SkipsNan>, T* address, T value) {
    return Largest ? Ref<T>(*address).fetch_max(value) : Ref<T>(*address).fetch_min(value);
  }
};

}  // namespace strew::detail
