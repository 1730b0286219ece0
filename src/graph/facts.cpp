#include "graph/facts.hpp"

#include <algorithm>
#include <numeric>

namespace cutejit::detail {
namespace {

__extension__ using Wide = __int128;

constexpr Facts anything;

/// The part of a divisor that survives wrapping.
std::int64_t power_of_two_in(std::int64_t divisor) { return divisor & -divisor; }

std::int64_t product_divisor(std::int64_t a, std::int64_t b) {
  std::int64_t product = 0;
  return __builtin_mul_overflow(a, b, &product) ? std::max(a, b) : product;
}

Facts spanning(std::initializer_list<Wide> ends, std::int64_t divisor) {
  const auto [low, high] = std::minmax(ends);
  if (low < anything.min || high > anything.max) return {anything.min, anything.max, power_of_two_in(divisor)};
  return {static_cast<std::int64_t>(low), static_cast<std::int64_t>(high), divisor};
}

Wide magnitude(const Facts& f) { return std::max(-Wide{f.min}, Wide{f.max}); }

Facts quotient(const Facts& a, const Facts& b) {
  const bool exact = b.min == b.max && b.min > 0 && a.multiple_of(b.min);
  const std::int64_t divisor = exact ? a.divisor / b.min : 1;
  if (b.min > 0) return spanning({a.min / b.min, a.min / b.max, a.max / b.min, a.max / b.max}, divisor);
  if (b.min == 0) return spanning({a.min, a.max, 0}, 1);
  return spanning({-magnitude(a), magnitude(a)}, 1);
}

Facts remainder(const Facts& a, const Facts& b) {
  const Wide bound = b.min > 0 ? Wide{b.max} - 1 : magnitude(a);  // x % 0 is x.
  return spanning({std::clamp<Wide>(a.min, -bound, 0), std::clamp<Wide>(a.max, 0, bound)},
                  std::gcd(a.divisor, b.divisor));
}

Facts conjunction(const Facts& a, const Facts& b) {
  Facts result{.divisor = std::max(power_of_two_in(a.divisor), power_of_two_in(b.divisor))};
  if (a.min >= 0) result = both(result, {0, a.max});
  if (b.min >= 0) result = both(result, {0, b.max});
  return result;
}

Facts merged_bits(const Facts& a, const Facts& b) {
  const std::int64_t divisor = power_of_two_in(std::gcd(a.divisor, b.divisor));
  if (a.min < 0 || b.min < 0) return {.divisor = divisor};
  return spanning({0, (Wide{1} << std::bit_width(static_cast<std::uint64_t>(a.max | b.max))) - 1}, divisor);
}

Facts shifted_right(const Facts& a, const Facts& b) {
  if (b.min != b.max || b.min < 0 || b.min > 62) return spanning({a.min, a.max, 0}, 1);
  const std::int64_t scale = std::int64_t{1} << b.min;
  return {a.min >> b.min, a.max >> b.min, a.multiple_of(scale) ? a.divisor / scale : 1};
}

Facts exact_result(Op op, const Facts& a, const Facts& b) {
  const std::int64_t common = std::gcd(a.divisor, b.divisor);
  switch (op) {
    case Op::Add: return spanning({Wide{a.min} + b.min, Wide{a.max} + b.max}, common);
    case Op::Sub: return spanning({Wide{a.min} - b.max, Wide{a.max} - b.min}, common);
    case Op::Mul:
      return spanning({Wide{a.min} * b.min, Wide{a.min} * b.max, Wide{a.max} * b.min, Wide{a.max} * b.max},
                      product_divisor(a.divisor, b.divisor));
    case Op::Div: return quotient(a, b);
    case Op::Rem: return remainder(a, b);
    case Op::Min: return {std::min(a.min, b.min), std::min(a.max, b.max), common};
    case Op::Max: return {std::max(a.min, b.min), std::max(a.max, b.max), common};
    case Op::And: return conjunction(a, b);
    case Op::Or:
    case Op::Xor: return merged_bits(a, b);
    case Op::Shr: return shifted_right(a, b);
    default: return anything;
  }
}

}  // namespace

Facts facts_of_type(Type type) {
  if (type == Type::Bool) return {0, 1};
  if (!is_integer(type) || bits_of(type) == 64) return anything;
  const std::int64_t count = std::int64_t{1} << bits_of(type);
  return is_signed(type) ? Facts{-count / 2, count / 2 - 1} : Facts{0, count - 1};
}

Facts facts_of_constant(std::int64_t value) {
  return {value, value, value == anything.min ? std::int64_t{1} << 62 : std::abs(value)};
}

Facts wrap_facts(const Facts& exact, Type type) {
  const Facts limits = facts_of_type(type);
  if (exact.within(limits.min, limits.max)) return exact;
  return {limits.min, limits.max, power_of_two_in(exact.divisor)};
}

Facts facts_of_binary(Op op, Type type, const Facts& a, const Facts& b) {
  const bool needs_order = op == Op::Div || op == Op::Rem || op == Op::Min || op == Op::Max || op == Op::Shr;
  if (needs_order && !(is_ordered(a, type) && is_ordered(b, type))) return anything;
  return wrap_facts(exact_result(op, a, b), type);
}

Facts either(const Facts& a, const Facts& b) {
  return {std::min(a.min, b.min), std::max(a.max, b.max), std::gcd(a.divisor, b.divisor)};
}

Facts both(const Facts& a, const Facts& b) {
  const std::int64_t common = std::gcd(a.divisor, b.divisor);
  return {std::max(a.min, b.min), std::min(a.max, b.max),
          common == 0 ? 0 : product_divisor(a.divisor / common, b.divisor)};
}

Facts facts_of_induction(const Facts& start, const Facts& stop, const Facts& step) {
  const Wide low = step.min >= 0 ? start.min : std::min<Wide>(start.min, Wide{stop.min} + 1);
  const Wide high = step.max <= 0 ? start.max : Wide{stop.max} - 1;
  const Wide top = step.min >= 0 ? std::max(low, high) : std::max<Wide>(high, start.max);
  return spanning({low, top}, std::gcd(start.divisor, step.divisor));
}

}  // namespace cutejit::detail
