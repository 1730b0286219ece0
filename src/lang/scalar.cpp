#include <cutejit/lang/math.hpp>

#include "core/float_mode.hpp"
#include "core/format.hpp"
#include "graph/passes.hpp"

#include <cmath>

namespace cutejit {
namespace detail {
namespace {

double real_of(Ref literal) { return std::bit_cast<double>(convert(literal, Type::F64).bits); }

bool fits(Ref literal, Ref converted) {
  if (is_float(converted.type)) {
    // Rounding is fine. Overflow, saturation, and underflow to zero are not.
    constexpr double coarsest_rounding = 1.125;  // That of e5m2.
    const DefaultFloatMode mode;
    const double exact = std::abs(real_of(literal));
    const double rounded = std::abs(real_of(converted));
    if (std::isnan(exact) || exact == rounded) return true;
    return rounded != 0 && std::isfinite(rounded) && (exact < 1 || exact <= coarsest_rounding * rounded);
  }
  const auto negative = [](Ref c) { return is_signed(c.type) && c.integer() < 0; };
  return converted.bits == literal.bits && negative(converted) == negative(literal);
}

/// Whether both are constant indices, which need no conversion or check. Most arithmetic of the layout algebra is such.
bool are_constant_indices(const Operand& a, const Operand& b) {
  const auto is_index = [](const Operand& x) {
    return x.ref.is_constant() && (x.ref.type == Type::Index || (x.literal && is_signed(x.ref.type)));
  };
  return is_index(a) && is_index(b) && (a.ref.type == Type::Index || b.ref.type == Type::Index);
}

/// Rounds a quotient that was truncated: by `step` where the exact one has that sign and is not whole.
Ref round_away(Ref a, Ref b, std::int64_t step) {
  const auto number = [&](std::int64_t n) { return convert(index_constant(n), a.type); };
  const Ref remainder = binary(Op::Rem, a, b);
  const Ref signs_agree = binary(Op::Eq, binary(Op::Lt, remainder, number(0)), binary(Op::Lt, b, number(0)));
  const Ref inexact = binary(Op::And, binary(Op::Ne, remainder, number(0)), binary(Op::Ne, b, number(0)));
  const Ref adjust = binary(Op::And, inexact, binary(Op::Eq, signs_agree, constant(step > 0)));
  return binary(Op::Add, binary(Op::Div, a, b), choose(adjust, number(step), number(0)));
}

}  // namespace

Ref coerce(const Operand& x, Type to) {
  if (x.ref.type == to) return x.ref;
  if (to == Type::Index && x.ref.is_constant() && is_signed(x.ref.type)) return index_constant(x.ref.integer());
  if (is_float(x.ref.type) && !is_float(to)) {
    fail<TraceError>("{} cannot become {} by itself. Use cast<>() to say which conversion you mean.",
                     x.literal ? "the number " + constant_text(x.ref) : fmt::format("an {} value", x.ref.type), to);
  }
  const Ref converted = convert(x.ref, to);
  if (x.literal && !fits(x.ref, converted)) {
    fail<TraceError>(
        "the number {} does not fit {}, the type that it meets. Use cast<>() to widen the traced value first.",
        constant_text(x.ref), to);
  }
  return converted;
}

Ref coerce_beside(const Operand& x, const Operand& other, Type to) {
  if (!x.literal) return convert(x.ref, to);
  // An int beside a narrower value must still fit that value, though their result is an int too.
  if (x.ref.type == to && to != Type::I32) return x.ref;
  return convert(coerce(x, common_type(x.kind(), other.kind())), to);
}

Ref arithmetic(Op op, const Operand& a, const Operand& b) {
  const bool works_on_bits = is_bitwise(op) || is_shift(op);
  if (!works_on_bits && b.ref.bits != 0 && are_constant_indices(a, b))
    return binary(op, index_constant(a.ref.integer()), index_constant(b.ref.integer()));
  const Type type = result_type(op, a.kind(), b.kind());
  const bool integers_only = op == Op::Rem || works_on_bits;
  if (integers_only && (is_float(a.ref.type) || is_float(b.ref.type))) {
    fail<TraceError>("%, bit operations and shifts need integers, and here are {} and {}.", a.ref.type, b.ref.type);
  }
  const Ref left = coerce_beside(a, b, type);
  if (is_shift(op)) {
    // A count that is wider than the value must not wrap round to a small one.
    const bool wider = bits_of(b.ref.type) > bits_of(type);
    const Ref count = wider ? binary(Op::Min, convert(b.ref, Type::U64), constant(std::uint64_t{64})) : b.ref;
    return binary(op, left, convert(count, type));
  }
  const Ref right = coerce_beside(b, a, type);
  if ((op == Op::Div || op == Op::Rem) && !is_float(type) && b.literal && right.bits == 0) {
    fail<TraceError>("integer division by zero.");
  }
  return binary(op, left, right);
}

Ref compare(Op op, const Operand& a, const Operand& b) {
  if (are_constant_indices(a, b)) return binary(op, index_constant(a.ref.integer()), index_constant(b.ref.integer()));
  const Type type = result_type(op, a.kind(), b.kind());
  const Ref left = coerce_beside(a, b, type);
  return binary(op, left, coerce_beside(b, a, type));
}

Ref low_bits(Ref x, int bytes, std::string_view what) {
  warn(here(), fmt::format("{} takes only the low {} bits of this {} value. A native integer of 64 bits widens the "
                           "arithmetic that it is in: cast<>() one of them.",
                           what, 8 * bytes, x.type));
  return convert(x, integer_type(bytes, is_signed(x.type)));
}

Ref rounded_quotient(const Operand& a, const Operand& b, bool up) {
  const Ref truncated = arithmetic(Op::Div, a, b);
  const Ref x = coerce_beside(a, b, truncated.type);
  const Ref y = coerce_beside(b, a, truncated.type);
  const Facts top = facts_of(x);
  const Facts bottom = facts_of(y);
  if (top.min < 0 || bottom.min < 0) return round_away(x, y, up ? 1 : -1);
  if (!up || (y.is_constant() && bottom.min > 0 && top.multiple_of(bottom.min))) return truncated;
  constexpr std::int64_t roomy = std::int64_t{1} << 62;
  if (x.type != Type::Index || top.max >= roomy || bottom.max >= roomy) return round_away(x, y, 1);
  const Ref quotient = binary(Op::Div, binary(Op::Add, x, binary(Op::Sub, y, index_constant(1))), y);
  return bottom.min > 0 ? quotient : assume_facts(quotient, {0, top.max});
}

void fail_not_constant(std::string_view what, std::string_view remedy) {
  fail<TraceError>("{} is known only at run time. {}", what, remedy);
}

}  // namespace detail

Index assume(const Index& x, std::int64_t divisor, const Where& where) {
  detail::at(where);
  if (divisor <= 0) detail::fail<TraceError>("assume needs a positive divisor, not {}.", divisor);
  detail::require(detail::ref_of(x % divisor == 0),
                  fmt::format("{{}} is assumed to be a multiple of {}, and it is not.", divisor), {detail::ref_of(x)},
                  detail::Requirement::Assertion);
  return Index{detail::assume_facts(detail::ref_of(x), {.divisor = divisor})};
}

std::string to_string(const Index& index) { return index.is_constant() ? std::to_string(index.value()) : "?"; }

}  // namespace cutejit
