// `cvt`, between any two kinds of number.
#include "instructions/floats.hpp"
#include "instructions/table.hpp"

namespace ptx_runner {
namespace {

std::optional<Rounding> take_integer_rounding(Decoder& in) {
  if (in.has("rni")) return Rounding::nearest_even;
  if (in.has("rzi")) return Rounding::toward_zero;
  if (in.has("rmi")) return Rounding::down;
  if (in.has("rpi")) return Rounding::up;
  return std::nullopt;
}

/// Converts one element.
class Conversion {
 public:
  explicit Conversion(Decoder& in)
      : to(in.type()),
        from(in.type()),
        rounding_(in.rounding()),
        to_whole_(take_integer_rounding(in)),
        flushes_(in.has("ftz")),
        saturates_(in.has("sat")),
        stays_finite_(in.has("satfinite")),
        rectifies_(in.has("relu")) {
    require(from.format == nullptr || to.format != nullptr || to_whole_, "it needs a rounding to an integer");
    require(from.format != nullptr || from.bits() < 64 || to.format != &f64 || rounding_ == Rounding::nearest_even,
            "it is supported only with .rn");
  }

  Bits operator()(Bits code) const {
    if (from.format == nullptr)
      return to.format == nullptr ? between_integers(from.extend(code)) : to_float(of_integer(from.extend(code)));
    double value = from.format->decode(flushes_ && from.format == &f32 ? f32.flushed(code) : code);
    if (to_whole_) value = round_to_integer(value, *to_whole_);
    return to.format == nullptr ? to_integer(value) : to_float(value);
  }

  Type to;
  Type from;

 private:
  [[nodiscard]] Bits highest() const { return low_bits(to.bits() - int{to.is_signed}); }
  [[nodiscard]] Bits lowest() const { return to.is_signed ? ~highest() : 0; }

  [[nodiscard]] Bits between_integers(Bits value) const {
    if (!saturates_) return to.extend(value);
    if (from.less(value, 0)) return from.less(value, lowest()) ? lowest() : value;
    return std::min(value, highest());
  }

  /// The bits that a double has no room for are kept as one low bit, so that only the final rounding counts.
  [[nodiscard]] double of_integer(Bits value) const {
    constexpr int spare_bits = 64 - f64.mantissa_bits - 1;
    const bool is_negative = from.less(value, 0);
    Bits magnitude = is_negative ? -value : value;
    if (to.format != &f64 && magnitude >> (f64.mantissa_bits + 1) != 0 && field(magnitude, 0, spare_bits) != 0)
      magnitude = (magnitude >> spare_bits | 1) << spare_bits;
    return is_negative ? -static_cast<double>(magnitude) : static_cast<double>(magnitude);
  }

  [[nodiscard]] Bits to_integer(double value) const {
    if (std::isnan(value)) return from.format == &f64 || to.bits() == 64 ? to.extend(Bits{1} << (to.bits() - 1)) : 0;
    if (value >= static_cast<double>(highest())) return highest();
    if (value <= static_cast<double>(static_cast<std::int64_t>(lowest()))) return lowest();
    return value < 0 ? static_cast<Bits>(static_cast<std::int64_t>(value)) : static_cast<Bits>(value);
  }

  [[nodiscard]] Bits to_float(double value) const {
    if (saturates_) value = saturated(value);
    if (rectifies_) value = rectified(value);
    const Bits code = to.format->encode(value, rounding_, stays_finite_);
    return flushes_ && to.format == &f32 ? f32.flushed(code) : code;
  }

  Rounding rounding_;
  std::optional<Rounding> to_whole_;
  bool flushes_;
  bool saturates_;
  bool stays_finite_;
  bool rectifies_;
};

Action convert(Decoder& in) {
  const Conversion one{in};
  const Slot d = in.target();
  const Slot a = in.source(one.from);
  if (one.to.elements == 1) return per_thread([=](Thread t) { t[d] = one(t[a]); });
  const auto pair = [one](Bits upper, Bits lower) { return one(upper) << one.to.element_bits | one(lower); };
  if (one.from.elements == 2)
    return per_thread([=](Thread t) { t[d] = pair(one.from.element(t[a], 1), one.from.element(t[a], 0)); });
  const Slot b = in.source(one.from);
  return per_thread([=](Thread t) { t[d] = pair(t[a], t[b]); });
}

}  // namespace

Instructions conversion_instructions() { return {{"cvt", convert}}; }

}  // namespace ptx_runner
