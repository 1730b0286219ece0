#include "numbers.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <map>

namespace ptx_runner {
namespace {

using Top = FloatFormat::Top;

double power_of_two(int exponent) {
  return std::bit_cast<double>(static_cast<Bits>(exponent + f64.bias()) << f64.mantissa_bits);
}

/// The code without a sign that has all its bits set.
Bits highest_code(const FloatFormat& format) { return low_bits(format.exponent_bits + format.mantissa_bits); }

Bits largest_finite_code(const FloatFormat& format) {
  if (format.top == Top::finite) return highest_code(format);
  return highest_code(format) - (format.top == Top::one_nan ? 1 : Bits{1} << format.mantissa_bits);
}

/// How the magnitude of a number is rounded, when the number is rounded by `rounding`.
Rounding of_magnitude(Rounding rounding, bool is_negative) {
  if (rounding == Rounding::down) return is_negative ? Rounding::up : Rounding::toward_zero;
  if (rounding == Rounding::up) return is_negative ? Rounding::toward_zero : Rounding::up;
  return rounding;
}

/// The code of a finite magnitude, as if the exponent had no upper limit.
Bits unlimited_code(const FloatFormat& format, double magnitude, Rounding rounding) {
  // A format without a mantissa has no subnormals, and its code 0 is a power of two like the others.
  const int lowest_exponent = (format.mantissa_bits == 0 ? 0 : 1) - format.bias();
  const int exponent = magnitude == 0 ? lowest_exponent : std::max(std::ilogb(magnitude), lowest_exponent);
  const auto steps =
      static_cast<Bits>(round_to_integer(std::ldexp(magnitude, format.mantissa_bits - exponent), rounding));
  // The leading 1 of `steps` carries into the exponent's field.
  const Bits code = (static_cast<Bits>(exponent - lowest_exponent) << format.mantissa_bits) + steps;
  return format.mantissa_bits == 0 ? std::max<Bits>(code, 1) - 1 : code;
}

}  // namespace

double round_to_integer(double value, Rounding rounding) {
  switch (rounding) {
    case Rounding::nearest_even:
      return std::isinf(value) ? value : std::copysign(value - std::remainder(value, 1), value);
    case Rounding::nearest_away: return std::round(value);
    case Rounding::toward_zero: return std::trunc(value);
    case Rounding::down: return std::floor(value);
    case Rounding::up: break;
  }
  return std::ceil(value);
}

double FloatFormat::decode(Bits code) const {
  if (this == &f32) return std::bit_cast<float>(static_cast<std::uint32_t>(code));
  if (this == &f64) return std::bit_cast<double>(code);
  const Bits magnitude = code >> unused_low_bits & highest_code(*this);
  const double sign = is_signed && field(code, bits() - 1, 1) != 0 ? -1 : 1;
  const Bits mantissa = field(magnitude, 0, mantissa_bits);
  if (magnitude > largest_finite_code(*this)) {
    const bool is_infinite = top == Top::infinity_and_nans && mantissa == 0;
    return is_infinite ? sign * std::numeric_limits<double>::infinity() : std::numeric_limits<double>::quiet_NaN();
  }
  const int exponent = small_field(magnitude, mantissa_bits, exponent_bits);
  const bool is_subnormal = exponent == 0 && mantissa_bits > 0;
  const Bits steps = is_subnormal ? mantissa : mantissa | Bits{1} << mantissa_bits;
  return sign * static_cast<double>(steps) * power_of_two((is_subnormal ? 1 : exponent) - bias() - mantissa_bits);
}

Bits FloatFormat::encode(double value, Rounding rounding, bool saturate) const {
  if (std::isnan(value)) return highest_code(*this) << unused_low_bits;
  if (this == &f64) return std::bit_cast<Bits>(value);
  if (this == &f32 && rounding == Rounding::nearest_even && !saturate)
    return std::bit_cast<std::uint32_t>(static_cast<float>(value));

  const bool is_negative = is_signed && std::signbit(value);
  const Rounding direction = of_magnitude(rounding, is_negative);
  const Bits largest = largest_finite_code(*this);
  Bits code = std::isinf(value) ? largest + 1 : unlimited_code(*this, std::abs(value), direction);
  if (code > largest) {
    const bool stays_finite =
        saturate || top == Top::finite || (direction == Rounding::toward_zero && !std::isinf(value));
    code = stays_finite ? largest : largest + 1;
  }
  return code << unused_low_bits | Bits{is_negative} << (bits() - 1);
}

Bits FloatFormat::flushed(Bits code) const {
  const bool is_subnormal = field(code, mantissa_bits + unused_low_bits, exponent_bits) == 0;
  return is_subnormal ? code & Bits{1} << (bits() - 1) : code;
}

std::optional<Type> type_named(std::string_view name) {
  const auto one = [](int bits, const FloatFormat& format) { return Type{bits, false, &format}; };
  const auto two = [](int bits, const FloatFormat& format) { return Type{bits, false, &format, 2}; };
  static const std::map<std::string_view, Type> types{{"pred", {1}},
                                                      {"b8", {8}},
                                                      {"b16", {16}},
                                                      {"b32", {32}},
                                                      {"b64", {64}},
                                                      {"u8", {8}},
                                                      {"u16", {16}},
                                                      {"u32", {32}},
                                                      {"u64", {64}},
                                                      {"s8", {8, true}},
                                                      {"s16", {16, true}},
                                                      {"s32", {32, true}},
                                                      {"s64", {64, true}},
                                                      {"f64", one(64, f64)},
                                                      {"f32", one(32, f32)},
                                                      {"tf32", one(32, tf32)},
                                                      {"f16", one(16, f16)},
                                                      {"bf16", one(16, bf16)},
                                                      {"e5m2", one(8, e5m2)},
                                                      {"e4m3", one(8, e4m3)},
                                                      {"e3m2", one(8, e3m2)},
                                                      {"e2m3", one(8, e2m3)},
                                                      {"e2m1", one(4, e2m1)},
                                                      {"ue4m3", one(8, ue4m3)},
                                                      {"ue8m0", one(8, ue8m0)},
                                                      {"f32x2", two(32, f32)},
                                                      {"f16x2", two(16, f16)},
                                                      {"bf16x2", two(16, bf16)},
                                                      {"e5m2x2", two(8, e5m2)},
                                                      {"e4m3x2", two(8, e4m3)},
                                                      {"e3m2x2", two(8, e3m2)},
                                                      {"e2m3x2", two(8, e2m3)},
                                                      {"e2m1x2", two(4, e2m1)},
                                                      {"ue8m0x2", two(8, ue8m0)}};
  const auto found = types.find(name);
  return found != types.end() ? std::optional{found->second} : std::nullopt;
}

}  // namespace ptx_runner
