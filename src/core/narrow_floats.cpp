// Converting between `float` and the narrower formats, on the CPU.
#include <cutejit/core/types.hpp>

#include <algorithm>
#include <bit>
#include <cmath>

namespace cutejit::detail {
namespace {

struct Format {
  int exponent_bits;
  int mantissa_bits;
  std::uint32_t largest_finite;
  bool has_infinity;
  bool saturates;

  [[nodiscard]] int bias() const { return (1 << (exponent_bits - 1)) - 1; }
  [[nodiscard]] std::uint32_t sign() const { return 1U << (exponent_bits + mantissa_bits); }
};

Format format_of(Type type) {
  switch (type) {
    case Type::E2M1: return {2, 1, 0x7, false, true};
    case Type::E2M3: return {2, 3, 0x1f, false, true};
    case Type::E3M2: return {3, 2, 0x1f, false, true};
    case Type::E4M3: return {4, 3, 0x7e, false, true};
    case Type::E5M2: return {5, 2, 0x7b, true, true};
    case Type::F16: return {5, 10, 0x7bff, true, false};
    default: return {8, 7, 0x7f7f, true, false};
  }
}

constexpr std::uint32_t scale_nan = 0xff;

/// The least power of two that is not below the magnitude of `value`, as the exponent of a float.
std::uint32_t scale_above(float value) {
  constexpr std::uint32_t least_scale = 0x00400000;
  if (std::isnan(value)) return scale_nan;
  const auto bits = std::bit_cast<std::uint32_t>(std::abs(value));
  return bits <= least_scale ? 0 : std::min((bits + 0x7fffff) >> 23, scale_nan - 1);
}

}  // namespace

std::uint32_t narrow_float(float value, Type format) noexcept {
  const auto bits = std::bit_cast<std::uint32_t>(value);
  if (format == Type::TF32) return (std::isnan(value) ? 0x7fffffff : bits + 0x1000) & tf32_mask;
  if (format == Type::UE8M0) return scale_above(value);

  const Format f = format_of(format);
  if (std::isnan(value)) return f.sign() - 1;

  // The magnitude is significand * 2^(exponent - 23). Exponents below the format's least drop further bits.
  const int field = static_cast<int>((bits >> 23) & 0xff);
  const int exponent = std::max(field, 1) - 127;
  const std::uint32_t significand = (bits & 0x7fffff) | (field == 0 ? 0 : 0x800000);
  const int target_field = std::max(exponent + f.bias(), 1);
  const int dropped = std::min(23 - f.mantissa_bits + target_field - f.bias() - exponent, 30);
  const std::uint32_t rounded = (significand + (1U << (dropped - 1)) - 1 + ((significand >> dropped) & 1)) >> dropped;

  // Adding, not or-ing, lets the hidden bit and a rounding carry step the exponent.
  std::uint32_t magnitude = (static_cast<std::uint32_t>(target_field - 1) << f.mantissa_bits) + rounded;
  if (magnitude > f.largest_finite) magnitude = f.largest_finite + (f.saturates ? 0 : 1);
  return magnitude | (std::signbit(value) ? f.sign() : 0);
}

float rounded_to_odd(long double value) noexcept {
  // Whichever way the caller's mode rounds, this is one of the two neighbours.
  const auto near = static_cast<float>(value);
  if (std::isnan(value) || near == value) return near;
  const std::uint32_t towards_zero = std::bit_cast<std::uint32_t>(near) - (std::abs(near) > std::abs(value) ? 1 : 0);
  return std::bit_cast<float>(towards_zero | 1);
}

float widen_float(std::uint32_t bits, Type format) noexcept {
  if (format == Type::TF32) return std::bit_cast<float>(bits & tf32_mask);
  if (format == Type::BF16) return std::bit_cast<float>(bits << 16);
  if (format == Type::UE8M0)
    return std::bit_cast<float>(bits == scale_nan ? 0x7fffffff : std::max(bits << 23, 1U << 22));

  const Format f = format_of(format);
  const std::uint32_t magnitude = bits & (f.sign() - 1);
  const std::uint32_t sign = (bits & f.sign()) == 0 ? 0 : 0x80000000;
  if (magnitude > f.largest_finite) {
    return std::bit_cast<float>(f.has_infinity && magnitude == f.largest_finite + 1 ? sign | 0x7f800000 : 0x7fffffff);
  }
  const auto power_of_two = [](int exponent) { return std::bit_cast<float>((exponent + 127) << 23); };
  const int field = static_cast<int>(magnitude >> f.mantissa_bits);
  const std::uint32_t hidden_bit = 1U << f.mantissa_bits;
  const std::uint32_t significand = (magnitude & (hidden_bit - 1)) | (field == 0 ? 0 : hidden_bit);
  const float value = static_cast<float>(significand) * power_of_two(std::max(field, 1) - f.bias() - f.mantissa_bits);
  return sign == 0 ? value : -value;
}

}  // namespace cutejit::detail
