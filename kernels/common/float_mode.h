// Gives a host thread IEEE's default arithmetic for a scope: rounding to nearest, and subnormals
// kept. Frameworks and -ffast-math libraries set flush-to-zero, and a sum must not notice.
#pragma once

#include <cstdint>

namespace strew::detail {

class DefaultFloatMode {
 public:
  DefaultFloatMode() : before_(read()) {
    if ((before_ & kModeBits) != 0) write(before_ & ~kModeBits);
  }
  ~DefaultFloatMode() {
    if ((before_ & kModeBits) != 0) write(before_);
  }
  DefaultFloatMode(const DefaultFloatMode&) = delete;
  DefaultFloatMode& operator=(const DefaultFloatMode&) = delete;

 private:
#ifdef __x86_64__
  using Word = std::uint32_t;
  static constexpr Word kModeBits = 0xE040;  // MXCSR's FTZ, rounding control and DAZ.

  static Word read() {
    Word word = 0;  // NOLINT(misc-const-correctness): the instruction writes it.
    asm volatile("stmxcsr %0" : "=m"(word));
    return word;
  }
  static void write(Word word) { asm volatile("ldmxcsr %0" : : "m"(word) : "memory"); }
#elif defined(__aarch64__)
  using Word = std::uint64_t;
  static constexpr Word kModeBits = 0x5C80003;  // FPCR's AHP, FZ, RMode, FZ16, AH and FIZ.

  static Word read() {
    Word word = 0;
    asm volatile("mrs %0, fpcr" : "=r"(word));
    return word;
  }
  static void write(Word word) { asm volatile("msr fpcr, %0" : : "r"(word) : "memory"); }
#else
  // On other processors the mode is the caller's to keep.
  using Word = std::uint32_t;
  static constexpr Word kModeBits = 0;

  static Word read() { return 0; }
  static void write(Word /*word*/) {}
#endif

  Word before_;
};

}  // namespace strew::detail
