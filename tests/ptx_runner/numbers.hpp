// PTX's types, and its floating-point formats. A double holds any value of any of them exactly.
#pragma once

#include "bits.hpp"

#include <optional>
#include <string_view>

namespace ptx_runner {

enum class Rounding : Byte { nearest_even, nearest_away, toward_zero, down, up };

struct FloatFormat {
  /// What the highest codes mean.
  enum class Top : Byte { infinity_and_nans, one_nan, finite };

  int exponent_bits;
  int mantissa_bits;
  Top top = Top::infinity_and_nans;
  bool is_signed = true;
  int unused_low_bits = 0;  ///< tf32 lies in the high bits of a word.

  [[nodiscard]] int bits() const { return int{is_signed} + exponent_bits + mantissa_bits + unused_low_bits; }
  [[nodiscard]] int bias() const { return (1 << (exponent_bits - 1)) - 1; }

  /// Bits above the format's own are ignored.
  [[nodiscard]] double decode(Bits code) const;

  /// With `saturate`, or if the format has no infinity, what is too large becomes the largest finite value. A NaN
  /// becomes the highest positive code, which is a NaN if the format has one.
  [[nodiscard]] Bits encode(double value, Rounding rounding = Rounding::nearest_even, bool saturate = false) const;

  /// `code`, or if that is subnormal a zero of its sign.
  [[nodiscard]] Bits flushed(Bits code) const;
};

inline constexpr FloatFormat f64{11, 52};
inline constexpr FloatFormat f32{8, 23};
inline constexpr FloatFormat tf32{.exponent_bits = 8, .mantissa_bits = 10, .unused_low_bits = 13};
inline constexpr FloatFormat f16{5, 10};
inline constexpr FloatFormat bf16{8, 7};
inline constexpr FloatFormat e5m2{5, 2};
inline constexpr FloatFormat e4m3{4, 3, FloatFormat::Top::one_nan};
inline constexpr FloatFormat e3m2{3, 2, FloatFormat::Top::finite};
inline constexpr FloatFormat e2m3{2, 3, FloatFormat::Top::finite};
inline constexpr FloatFormat e2m1{2, 1, FloatFormat::Top::finite};
inline constexpr FloatFormat ue4m3{4, 3, FloatFormat::Top::one_nan, false};
inline constexpr FloatFormat ue8m0{8, 0, FloatFormat::Top::one_nan, false};

/// Rounds to a whole number, whatever the processor's own mode is.
double round_to_integer(double value, Rounding rounding);

/// The type that a modifier such as `.s32` or `.bf16x2` names.
struct Type {
  int element_bits = 0;  ///< The room that one element takes, which is 8 for the 6-bit formats.
  bool is_signed = false;
  const FloatFormat* format = nullptr;  ///< Null for integers, bits and predicates.
  int elements = 1;

  [[nodiscard]] int bits() const { return element_bits * elements; }
  [[nodiscard]] int bytes() const { return bits() / 8; }

  /// The low bits of `value` that the type covers, extended with their sign or with zeros.
  [[nodiscard]] Bits extend(Bits value) const {
    const int spare = 64 - bits();
    return is_signed ? static_cast<Bits>(static_cast<std::int64_t>(value << spare) >> spare) : value << spare >> spare;
  }

  /// Compares two integers that have been extended.
  [[nodiscard]] bool less(Bits a, Bits b) const {
    return is_signed ? static_cast<std::int64_t>(a) < static_cast<std::int64_t>(b) : a < b;
  }

  [[nodiscard]] Bits element(Bits value, int index) const { return field(value, index * element_bits, element_bits); }

  /// The number that one element stands for.
  [[nodiscard]] double value_of(Bits code) const {
    return format != nullptr ? format->decode(code) : static_cast<double>(static_cast<std::int64_t>(extend(code)));
  }
};

std::optional<Type> type_named(std::string_view name);

}  // namespace ptx_runner
