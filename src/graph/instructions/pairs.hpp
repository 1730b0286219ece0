// Instructions on two floats at once.
#pragma once

#include "graph/description.hpp"

namespace cutejit::detail::inst {

/// What Binary would give for each half of two registers, computed in f32 and rounded to `element`. An f32 has more
/// than twice the digits of either format, so that is also what one rounding of the exact result gives.
struct PairArithmetic {
  static constexpr Traits traits{.name = "pair", .effect = Effect::Pure};
  static constexpr EnumSet<Op> operations{Op::Add, Op::Sub, Op::Mul, Op::Min, Op::Max};
  static constexpr TypeSet elements{Type::F16, Type::BF16};
  Op op{};
  Type element{};
  Input left;
  Input right;

  void describe(auto& d) {
    d.attribute("op", op);
    d.attribute("element", element);
    d.operand("left", left, Type::U32);
    d.operand("right", right, Type::U32);
    d.result(Type::U32);
    d.expect(operations.contains(op), "it adds, subtracts, multiplies, or takes the lesser or greater");
    d.expect(elements.contains(element), "its halves are f16 or bf16");
  }
};

/// `a * b + c` on two f32 each, with one rounding. Without `b` it only adds, and without `c` it only multiplies.
struct FloatPair {
  static constexpr Traits traits{.name = "float_pair", .effect = Effect::Pure, .needs = Feature::FloatPairs};
  Inputs a;
  Inputs b{};
  Inputs c{};

  void describe(auto& d) {
    d.operand("a", a, Type::F32);
    d.operand("b", b, Type::F32);
    d.operand("c", c, Type::F32);
    d.results(Type::F32, 2);
    const auto is_pair_or_none = [](const Inputs& x) { return x.empty() || x.size() == 2; };
    d.expect(a.size() == 2 && is_pair_or_none(b) && is_pair_or_none(c) && !(b.empty() && c.empty()),
             "it has two or three pairs");
  }
};

/// Rounds two floats to e2m1, into the halves of a byte.
struct PackE2m1 {
  static constexpr Traits traits{.name = "round_to_e2m1", .effect = Effect::Pure, .needs = Feature::SmallFloats};
  Input low;
  Input high;

  void describe(auto& d) {
    d.operand("low", low, Type::F32);
    d.operand("high", high, Type::F32);
    d.result(Type::U8);
  }
};

/// The two e2m1 of a byte, as two f16 in a register.
struct UnpackE2m1 {
  static constexpr Traits traits{.name = "widen_e2m1", .effect = Effect::Pure, .needs = Feature::SmallFloats};
  Input byte;

  void describe(auto& d) {
    d.operand("byte", byte, Type::U8);
    d.result(Type::U32);
  }
};

using PairFamilies = FamilyList<PairArithmetic, FloatPair, PackE2m1, UnpackE2m1>;

}  // namespace cutejit::detail::inst
