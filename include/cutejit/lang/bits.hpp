// The bit operations that C++ has no operator for. Each works at the width of its operand's own type, on scalars and
// elementwise on tensors.
#pragma once

#include <cutejit/lang/math.hpp>

#pragma GCC visibility push(default)
namespace cutejit {

/// A traced integer, or a tensor of integers.
template <class X>
concept ComputedInteger = Computed<X> && detail::is_integer(detail::type_of<typename X::value_type>);

namespace detail {

/// `function` of the bits of `x`, in the type of `x`.
Ref bit_function(MathFunction function, Ref x);
Ref rotate(Ref x, Ref count, bool left);

template <MathFunction function>
struct BitCount {
  Int32 operator()(const Operand& x) const { return Int32{convert(bit_function(function, x.ref), Type::I32)}; }
};

template <bool left>
struct Rotation {
  template <Traced X>
  auto operator()(const X& x, const Index& count) const {
    return ValueFor<typename X::value_type>{rotate(ref_of(x), ref_of(count), left)};
  }
};

}  // namespace detail

/// The number of one bits in `x`, as an `Int32`.
auto popcount(const ComputedInteger auto& x, const Where& where = Where::current()) {
  return detail::lift(where, detail::BitCount<detail::Fn::PopCount>{}, x);
}
/// The number of zero bits above the highest one bit of `x`, as an `Int32`. For 0 it is the width of the type.
auto countl_zero(const ComputedInteger auto& x, const Where& where = Where::current()) {
  return detail::lift(where, detail::BitCount<detail::Fn::LeadingZeros>{}, x);
}
/// The number of zero bits below the lowest one bit of `x`, as an `Int32`. For 0 it is the width of the type.
auto countr_zero(const ComputedInteger auto& x, const Where& where = Where::current()) {
  return detail::lift(where, detail::BitCount<detail::Fn::TrailingZeros>{}, x);
}

/// `x` with its bits in the opposite order.
template <ComputedInteger X>
auto bit_reverse(const X& x, const Where& where = Where::current()) {
  using Result = detail::ValueFor<typename X::value_type>;
  return detail::lift(
      where, [](const Result& v) { return Result{detail::bit_function(detail::Fn::BitReverse, detail::ref_of(v))}; },
      x);
}

/// `x` rotated left by `count` bits, modulo its width.
auto rotl(const ComputedInteger auto& x, const Numeric auto& count, const Where& where = Where::current()) {
  return detail::lift(where, detail::Rotation<true>{}, x, count);
}
/// `x` rotated right by `count` bits, modulo its width.
auto rotr(const ComputedInteger auto& x, const Numeric auto& count, const Where& where = Where::current()) {
  return detail::lift(where, detail::Rotation<false>{}, x, count);
}

/// The upper half of the double-width product of `a` and `b`, in the type of `a`.
template <ComputedInteger A, Numeric B>
auto mul_high(const A& a, const B& b, const Where& where = Where::current()) {
  using Result = detail::ValueFor<typename A::value_type>;
  const auto high = [](const Result& x, const Result& y) {
    return Result{detail::binary(detail::Op::MulHigh, detail::ref_of(x), detail::ref_of(y))};
  };
  return detail::lift(where, high, a, b);
}

/// Picks four bytes out of the eight of `low` (0 to 3) and `high` (4 to 7). Byte `i` of the result is the one that the
/// lower 3 bits of nibble `i` of `selector` name.
UInt32 byte_perm(const UInt32& low, const UInt32& high, const UInt32& selector, const Where& where = Where::current());

/// Any bitwise function of three words, as one instruction, in a kernel. `table` is that function of 0xf0, 0xcc and
/// 0xaa: for `(a & b) | c` it is `(0xf0 & 0xcc) | 0xaa`.
UInt32 lop3(const UInt32& a, const UInt32& b, const UInt32& c, std::uint8_t table,
            const Where& where = Where::current());

}  // namespace cutejit
#pragma GCC visibility pop
