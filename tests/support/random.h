// The source of every choice that a property test makes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <random>
#include <string_view>
#include <vector>

namespace strew::test {

class Random {
 public:
  using result_type = std::uint64_t;

  explicit Random(std::uint64_t seed) : engine_(seed) {}

  // Each of a fuzzer's bytes decides one draw, so changing it changes one choice. Later draws come
  // from the engine alone.
  explicit Random(std::string_view bytes) : engine_(bytes.size()), bytes_(bytes) {}

  static constexpr result_type min() { return 0; }
  static constexpr result_type max() { return UINT64_MAX; }

  result_type operator()() {
    if (used_ == bytes_.size()) return engine_();
    std::uint64_t bits = used_ << 8 | static_cast<std::uint8_t>(bytes_[used_]);
    ++used_;
    for (int round = 0; round < 3; ++round) bits = (bits ^ bits >> 29) * kOdd + 1;
    return bits ^ bits >> 32;
  }

  std::int64_t below(std::int64_t limit) { return static_cast<std::int64_t>((*this)() % limit); }
  bool one_in(std::int64_t count) { return below(count) == 0; }

  template <class T, std::size_t Count>
  T among(const T (&choices)[Count]) {
    return choices[below(Count)];
  }

 private:
  static constexpr std::uint64_t kOdd = 0x9E3779B97F4A7C15;

  std::mt19937_64 engine_;
  std::string_view bytes_;
  std::size_t used_ = 0;
};

// Small whole numbers, so that sums are exact and extremes tie.
inline std::vector<float> whole_numbers(Random& random, std::int64_t count) {
  std::vector<float> numbers(count);
  for (float& number : numbers) number = static_cast<float>(random.below(201) - 100);
  return numbers;
}

}  // namespace strew::test
