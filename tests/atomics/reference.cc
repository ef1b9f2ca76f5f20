#include "strew/tests/atomics/reference.h"

#include <cmath>
#include <string_view>
#include <unordered_map>

namespace strew::test {
namespace {

template <class Number>
Number arithmetic(Op op, Number a, Number b) {
  if (op == Op::add || op == Op::inc) return a + b;
  if (op == Op::sub || op == Op::dec) return a - b;
  return op == Op::mul ? a * b : a / b;
}

std::uint64_t integer_result(const NumberFormat& format, Op op, std::uint64_t a, std::uint64_t b) {
  const auto wide_a = static_cast<__int128>(format.decode(a));
  const auto wide_b = static_cast<__int128>(format.decode(b));
  switch (op) {
    case Op::div: return static_cast<std::uint64_t>(wide_a / wide_b);
    case Op::mod: return static_cast<std::uint64_t>(wide_a % wide_b);
    case Op::bit_and: return a & b;
    case Op::bit_or: return a | b;
    case Op::bit_xor: return a ^ b;
    case Op::lshift: return a << b;
    case Op::rshift: return static_cast<std::uint64_t>(wide_a >> b);
    default: return arithmetic(op, a, b);
  }
}

std::uint64_t extreme(const NumberFormat& format, Op op, std::uint64_t a, std::uint64_t b) {
  if (op == Op::fmin || op == Op::fmax) {
    if (std::isnan(format.decode(a))) return b;
    if (std::isnan(format.decode(b))) return a;
  }
  Reducer reducer(format, op == Op::min || op == Op::fmin ? Reduction::min : Reduction::max, a);
  reducer.add(b);
  return reducer.result();
}

}  // namespace

std::ostream& operator<<(std::ostream& stream, Op op) {
  constexpr const char* kNames[] = {
      "add",   "sub", "mul",  "div",  "mod", "and", "or",   "xor",   "lshift",   "rshift",
      "min",   "max", "fmin", "fmax", "inc", "dec", "load", "store", "exchange", "compare_exchange",
      "update"};
  return stream << kNames[static_cast<int>(op)];
}

std::ostream& operator<<(std::ostream& stream, Form form) {
  constexpr const char* kNames[] = {"plain", "fetch_op", "op_fetch", "warp", "through_view"};
  return stream << kNames[static_cast<int>(form)];
}

bool is_bool(const NumberFormat& format) { return format.name == std::string_view("bool"); }

bool is_defined(const NumberFormat& format, Op op) {
  if (op >= Op::bit_and && op <= Op::bit_xor) return !format.is_float();
  if (op >= Op::mod && op <= Op::rshift) return !format.is_float() && !is_bool(format);
  return !is_bool(format) || (op > Op::div && op != Op::inc && op != Op::dec);
}

std::uint64_t valid_operand(const NumberFormat& format, Op op, std::uint64_t operand) {
  if (op == Op::lshift || op == Op::rshift) return operand % (8 * format.bytes);
  const bool divides = !format.is_float() && (op == Op::div || op == Op::mod);
  return divides && operand == 0 ? format.encode(-1) : operand;
}

std::uint64_t value_after(const NumberFormat& format, const Step& step, int lane,
                          std::uint64_t before) {
  const Op op = step.op;
  const std::uint64_t operand =
      op == Op::inc || op == Op::dec ? format.encode(1) : step.operand[lane];
  if (op == Op::load) return before;
  if (op == Op::store || op == Op::exchange) return operand;
  if (op == Op::compare_exchange) return before == step.expected ? operand : before;
  if (op == Op::update) return before == step.expected ? step.operand[0] : before;
  if (op >= Op::min && op <= Op::fmax) return extreme(format, op, before, operand);
  if (!format.is_float()) {
    return integer_result(format, op, before, operand) &
           ~std::uint64_t{0} >> (64 - 8 * format.bytes);
  }
  // Through long double an f64 would round twice. For the rest it is wide enough to do no harm.
  const long double a = format.decode(before);
  const long double b = format.decode(operand);
  return format.encode(format.bytes == 8
                           ? arithmetic(op, static_cast<double>(a), static_cast<double>(b))
                           : arithmetic(op, a, b));
}

// Euler: there is such an order if each value is left as often as it is reached, and all connect.
testing::AssertionResult forms_chain(const NumberFormat& format, std::uint64_t first,
                                     const std::vector<Link>& links, std::uint64_t last) {
  const auto node = [&](std::uint64_t bits) {
    return std::isnan(format.decode(bits)) ? format.encode(NAN) : bits;
  };
  std::unordered_map<std::uint64_t, int> surplus;
  std::unordered_map<std::uint64_t, std::vector<std::uint64_t>> successors;
  ++surplus[node(first)];
  --surplus[node(last)];
  for (const Link& link : links) {
    const std::uint64_t from = node(link.before);
    const std::uint64_t to = node(link.after);
    --surplus[from];
    ++surplus[to];
    successors[from].push_back(to);
  }
  for (const auto& [bits, count] : surplus) {
    if (count == 0) continue;
    return testing::AssertionFailure()
           << format.decode(bits) << " was stored and replaced unequally";
  }
  for (std::vector<std::uint64_t> open = {node(first)}; !open.empty();) {
    const auto reached = successors.extract(open.back());
    open.pop_back();
    if (reached) open.insert(open.end(), reached.mapped().begin(), reached.mapped().end());
  }
  if (successors.empty()) return testing::AssertionSuccess();
  return testing::AssertionFailure()
         << format.decode(successors.begin()->first) << " was returned but never reached";
}

}  // namespace strew::test
