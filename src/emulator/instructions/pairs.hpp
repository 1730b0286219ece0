// Instructions on two floats at once, on the emulator.
#pragma once

#include "emulator/machine.hpp"

#include <cmath>

namespace cutejit::detail::emulated {

/// Of two zeros the negative one is the lesser, and a NaN is ignored.
inline float pair_result(Op op, float a, float b) {
  switch (op) {
    case Op::Add: return a + b;
    case Op::Sub: return a - b;
    case Op::Mul: return a * b;
    default: break;
  }
  if (std::isnan(a) || std::isnan(b)) return std::isnan(a) ? b : a;
  const bool is_less = a < b || (a == b && std::signbit(a));
  return is_less == (op == Op::Min) ? a : b;
}

inline void emulate(Thread& thread, const inst::PairArithmetic& pair) {
  const int bits = bits_of(pair.element);
  std::uint32_t result = 0;
  for (const int shift : {0, bits}) {
    const auto half = [&](Input operand) {
      return widen_float(static_cast<std::uint16_t>(thread.word(operand) >> shift), pair.element);
    };
    result |= narrow_float(pair_result(pair.op, half(pair.left), half(pair.right)), pair.element) << shift;
  }
  thread.set_result(result);
}

inline void emulate(Thread& thread, const inst::FloatPair& pair) {
  for (std::size_t i = 0; i < pair.a.size(); ++i) {
    const auto of = [&](const Inputs& operand) { return std::bit_cast<float>(thread.word(operand[i])); };
    const float result = pair.b.empty()   ? of(pair.a) + of(pair.c)
                         : pair.c.empty() ? of(pair.a) * of(pair.b)
                                          : std::fma(of(pair.a), of(pair.b), of(pair.c));
    thread.results[i] = std::bit_cast<std::uint32_t>(result);
  }
}

inline void emulate(Thread& thread, const inst::PackE2m1& pack) {
  const auto rounded = [&](Input operand) {
    return narrow_float(std::bit_cast<float>(thread.word(operand)), Type::E2M1);
  };
  thread.set_result(rounded(pack.low) | rounded(pack.high) << bits_of(Type::E2M1));
}

inline void emulate(Thread& thread, const inst::UnpackE2m1& unpack) {
  const auto as_half = [&](int shift) {
    return narrow_float(widen_float(thread.word(unpack.byte) >> shift, Type::E2M1), Type::F16);
  };
  thread.set_result(as_half(0) | as_half(bits_of(Type::E2M1)) << bits_of(Type::F16));
}

}  // namespace cutejit::detail::emulated
