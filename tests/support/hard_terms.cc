#include "strew/tests/support/hard_terms.h"

#include <algorithm>
#include <cmath>

namespace strew::test {
namespace {

class Drawer {
 public:
  Drawer(Random& random, const NumberFormat& format)
      : random_(random),
        format_(format),
        sign_(std::uint64_t{1} << (8 * format.bytes - 1)),
        binade_(std::uint64_t{1} << format.mantissa_bits),
        one_(format.encode(1)),
        last_(format.encode(format.largest())) {}

  std::vector<std::uint64_t> draw(Hardship hardship, std::size_t count) {
    if (hardship == Hardship::tie || hardship == Hardship::near_tie)
      add_tie(hardship == Hardship::near_tie);
    if (hardship == Hardship::cancellation) terms_.push_back(between(1, last_));
    if (hardship == Hardship::overflow_that_cancels)
      terms_.push_back(between(last_ - binade_, last_));
    if (hardship == Hardship::not_finite) {
      const std::vector<std::uint64_t> specials = format_.special_values();
      for (int i = 0; i < 2; ++i) terms_.push_back(specials[random_() % specials.size()]);
    }
    const bool all_minus = random_() % 2 == 0;
    while (terms_.size() < count) {
      const bool has_room = terms_.size() + 2 <= count;
      switch (hardship) {
        case Hardship::none:
        case Hardship::not_finite:
          terms_.push_back(between(one_ - 4 * binade_, one_ + binade_));
          break;
        case Hardship::whole_range: terms_.push_back(between(1, last_)); break;
        case Hardship::subnormal: terms_.push_back(between(1, binade_ + 2)); break;
        case Hardship::zeros:
          terms_.push_back(format_.encode(all_minus || random_() % 2 == 0 ? -0.0L : 0));
          break;
        case Hardship::overflow_that_cancels: add_pair(has_room, last_ - binade_); break;
        default: add_pair(has_room, 1);
      }
    }
    terms_.resize(count);
    shuffle(random_, terms_);
    return terms_;
  }

 private:
  // With either sign.
  std::uint64_t between(std::uint64_t least, std::uint64_t most) {
    const std::uint64_t magnitude = least + random_() % (most - least + 1);
    return random_() % 2 == 0 ? magnitude : magnitude | sign_;
  }

  // Two terms that cancel, or with room for only one, a zero.
  void add_pair(bool has_room, std::uint64_t least) {
    terms_.push_back(has_room ? between(least, last_) : 0);
    if (has_room) terms_.push_back(terms_.back() ^ sign_);
  }

  // A value, half the gap to the next, and perhaps something far smaller.
  void add_tie(bool is_near) {
    const std::uint64_t value = between(random_() % 8 == 0 ? last_ : one_, last_);
    const long double gap =
        std::ldexp(1.0L, std::ilogb(format_.decode(value)) - format_.mantissa_bits);
    terms_ = {value, format_.encode(random_() % 2 == 0 ? gap / 2 : -gap / 2)};
    if (is_near) terms_.push_back(between(1, std::max<std::uint64_t>(format_.encode(gap / 8), 1)));
  }

  Random& random_;
  const NumberFormat& format_;
  std::uint64_t sign_;
  std::uint64_t binade_;
  std::uint64_t one_;
  std::uint64_t last_;
  std::vector<std::uint64_t> terms_;
};

}  // namespace

std::vector<std::uint64_t> hard_terms(Random& random, const NumberFormat& format, Hardship hardship,
                                      std::int64_t count) {
  return Drawer(random, format).draw(hardship, count);
}

}  // namespace strew::test
