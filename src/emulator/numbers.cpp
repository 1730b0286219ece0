#include "emulator/numbers.hpp"

#include <cmath>

namespace cutejit::detail {
namespace {

template <class T>
T arithmetic(Reduction reduction, T a, T b) {
  if (reduction == Reduction::Add || (std::isnan(a) && std::isnan(b))) return a + b;
  const bool a_is_less = a < b || (a == b && std::signbit(a));
  return !std::isnan(a) && (std::isnan(b) || a_is_less == (reduction == Reduction::Min)) ? a : b;
}

}  // namespace

std::uint64_t combined(Reduction reduction, Type type, std::uint64_t a, std::uint64_t b) {
  if (type == Type::F64)
    return std::bit_cast<std::uint64_t>(arithmetic(reduction, std::bit_cast<double>(a), std::bit_cast<double>(b)));
  if (is_float(type)) {
    const float result = arithmetic(reduction, operand_value(a, type), operand_value(b, type));
    return type == Type::F32 ? std::bit_cast<std::uint32_t>(result) : narrow_float(result, type);
  }
  const auto in_order = [&](std::uint64_t bits) {
    return (bits << (64 - bits_of(type))) ^ (is_signed(type) ? std::uint64_t{1} << 63 : 0);
  };
  switch (reduction) {
    case Reduction::Add: return a + b;
    case Reduction::Min: return in_order(a) < in_order(b) ? a : b;
    case Reduction::Max: return in_order(a) < in_order(b) ? b : a;
    case Reduction::And: return a & b;
    case Reduction::Or: return a | b;
    default: return a ^ b;
  }
}

}  // namespace cutejit::detail
