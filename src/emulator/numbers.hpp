// The operands of matrix instructions and reductions, as the CPU computes with them.
#pragma once

#include <cutejit/core/types.hpp>

#include <bit>
#include <cutejit/graph/op.hpp>

namespace cutejit::detail {

/// Every operand type up to 32 bits is exact as a float.
inline float operand_value(std::uint32_t bits, Type type) {
  switch (type) {
    case Type::F32: return std::bit_cast<float>(bits);
    case Type::BF16: return std::bit_cast<float>(bits << 16);
    case Type::I8: return static_cast<std::int8_t>(bits);
    case Type::U8: return static_cast<std::uint8_t>(bits);
    default: return widen_float(bits & (~0U >> (32 - bits_of(type))), type);
  }
}

/// The bits of an f32, f16 or i32 accumulator after `sum` is added to it.
inline std::uint32_t accumulated(std::uint32_t bits, float sum, Type type) {
  if (type == Type::F32) return std::bit_cast<std::uint32_t>(std::bit_cast<float>(bits) + sum);
  if (type == Type::I32) return bits + static_cast<std::int32_t>(sum);
  return narrow_float(widen_float(bits & 0xffff, type) + sum, type);
}

/// The bits of `a` and `b` combined. Those beyond the type's own do not count.
std::uint64_t combined(Reduction reduction, Type type, std::uint64_t a, std::uint64_t b);

}  // namespace cutejit::detail
