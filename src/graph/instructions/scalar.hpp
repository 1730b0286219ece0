// Arithmetic on single values. It runs anywhere, and `Lowering` compiles it alike for every target.
#pragma once

#include "graph/description.hpp"
#include "graph/math_functions.hpp"

namespace cutejit::detail::inst {

constexpr Traits arithmetic(std::string_view name) {
  return {.name = name, .effect = Effect::Pure, .place = Place::Anywhere};
}

/// A number. It belongs to no region, and dumps show its value in place of its name.
struct Constant {
  static constexpr Traits traits = arithmetic("const");
  Type type{};
  std::uint64_t bits = 0;  ///< As in a Ref.

  void describe(auto& d) {
    d.attribute("bits", bits);
    d.chosen_result(type, types::scalars);
  }
};

/// One of the results of a node that has several.
struct Result {
  static constexpr Traits traits{.name = "result", .effect = Effect::Reads, .place = Place::Anywhere};
  Type type{};
  Input of;
  int index = 0;

  void describe(auto& d) {
    d.attribute("index", index);
    d.operand("of", of, types::scalars | Type::Void);
    d.chosen_result(type, types::scalars);
  }
};

/// `value`, with stronger facts. They are attributes too, so that nodes which assume different facts stay apart.
struct Assume {
  static constexpr Traits traits = arithmetic("assume");
  Input value;
  Facts known;

  void describe(auto& d) {
    d.attribute("min", known.min);
    d.attribute("max", known.max);
    d.attribute("divisor", known.divisor);
    d.operand("value", value, types::integers | Type::Bool);
    d.result(d.type(value));
  }
};

struct Binary {
  static constexpr Traits traits = arithmetic("binary");
  Op op{};
  Input left;
  Input right;

  void describe(auto& d) {
    const bool takes_floats = !is_bitwise(op) && !is_shift(op) && op != Op::Rem && op != Op::MulHigh;
    d.variant(op);
    d.operand("left", left, types::integers | Type::Bool | (takes_floats ? types::wide_floats : TypeSet{}));
    d.operand("right", right, d.type(left));
    d.result(is_comparison(op) ? Type::Bool : d.type(left));
  }
};

/// Flips the sign of a float. An integer is subtracted from zero instead.
struct Negate {
  static constexpr Traits traits = arithmetic("neg");
  Input value;

  void describe(auto& d) {
    d.operand("value", value, types::wide_floats);
    d.result(d.type(value));
  }
};

/// `left * right + addend`, rounded once.
struct Fma {
  static constexpr Traits traits = arithmetic("fma");
  Input left;
  Input right;
  Input addend;

  void describe(auto& d) {
    d.operand("left", left, types::wide_floats);
    d.operand("right", right, d.type(left));
    d.operand("addend", addend, d.type(left));
    d.result(d.type(left));
  }
};

struct Select {
  static constexpr Traits traits = arithmetic("select");
  Input condition;
  Input if_true;
  Input if_false;

  void describe(auto& d) {
    d.operand("condition", condition, Type::Bool);
    d.operand("if_true", if_true, types::scalars | types::memory);
    d.operand("if_false", if_false, d.type(if_true));
    d.result(d.type(if_true));
  }
};

/// The number, or the address of a pointer, in another type; or the pointer that has an address. Narrow floats convert
/// only to and from f32.
struct Convert {
  static constexpr Traits traits = arithmetic("convert");
  Type to{};
  Input value;

  void describe(auto& d) {
    d.operand("value", value, types::scalars | types::memory | Type::TmemPtr);
    const Type from = d.type(value);
    d.chosen_result(to, from == Type::U64   ? types::scalars | Type::GlobalPtr
                        : from == Type::U32 ? types::scalars | Type::TmemPtr
                                            : types::scalars);
    if (!is_narrow_float(from) && !is_narrow_float(to)) return;
    d.expect(from == Type::F32 || to == Type::F32, "a narrow float converts only to or from f32");
    if (TypeSet{Type::E2M3, Type::E3M2, Type::UE8M0}.contains(from == Type::F32 ? to : from))
      return d.needs(Feature::SmallFloats, "conversion of 6-bit floats and of ue8m0");
    if (bytes_of(from) == 1 || bytes_of(to) == 1) d.needs(Feature::Fp8, "conversion of 8-bit floats");
  }
};

/// The same bits, as another type.
struct Bitcast {
  static constexpr Traits traits = arithmetic("bitcast");
  Type to{};
  Input value;

  void describe(auto& d) {
    d.operand("value", value, types::scalars);
    d.chosen_result(to, types::scalars);
    d.expect(bits_of(d.type(value)) == bits_of(to), "both types have one size");
  }
};

/// A function of `math_functions`, whose arguments and result have one type.
struct Math {
  static constexpr Traits traits = arithmetic("math");
  MathFunction function{};
  Type type{};
  Inputs arguments;

  void describe(auto& d) {
    d.variant(function);
    d.chosen_result(type, info(function).kind == MathKind::Bits ? types::integers : types::wide_floats);
    d.operand("arguments", arguments, type);
    d.expect(arguments.size() == info(function).arguments, "it has as many arguments as its function takes");
  }
};

/// The bits of a register that holds small elements side by side.
inline constexpr int register_bits = 32;

/// The register that holds `elements`, with the first in its lowest bits.
struct Pack {
  static constexpr Traits traits = arithmetic("pack");
  Inputs elements;

  void describe(auto& d) {
    d.operand("elements", elements, types::scalars);
    d.result(Type::U32);
    const Type element = elements.empty() ? Type::Void : d.type(elements[0]);
    d.expect(std::ranges::all_of(elements.ids(), [&](NodeId id) { return d.type(id) == element; }),
             "the elements have one type");
    d.expect(elements.size() * bits_of(element) == register_bits, "the elements fill one register");
  }
};

/// Element `index` of a register that Pack could have made.
struct Unpack {
  static constexpr Traits traits = arithmetic("unpack");
  Type element{};
  Input packed;
  int index = 0;

  void describe(auto& d) {
    d.attribute("index", index);
    d.operand("packed", packed, Type::U32);
    d.chosen_result(element, types::scalars);
    d.expect(index >= 0 && (index + 1) * bits_of(element) <= register_bits, "the element lies inside the register");
  }
};

using ScalarFamilies =
    FamilyList<Constant, Result, Assume, Binary, Negate, Fma, Select, Convert, Bitcast, Math, Pack, Unpack>;

}  // namespace cutejit::detail::inst
