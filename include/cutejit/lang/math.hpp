// Conversions and math functions. Each takes scalars, and works elementwise on tensors. Those of `<cmath>` come from
// libdevice on a GPU, and from the C library on the CPU.
#pragma once

#include <cutejit/lang/expression.hpp>
#include <cutejit/lang/value.hpp>

#pragma GCC visibility push(default)
namespace cutejit {
namespace detail {

/// Operands of which at least one is not a native number. Calls on native numbers alone are left to `std`.
template <class... Xs>
concept AnyTraced = (Numeric<Xs> && ...) && !(Element<Xs> && ...);

template <class T>
struct Cast {
  auto operator()(const Operand& x) const { return ValueFor<T>{convert(x.ref, type_of<T>)}; }
};

template <class T>
struct BitCast {
  template <Scalar X>
  auto operator()(const X& x) const {
    if constexpr (MaybeWidened<X> && sizeof(T) == 4) {
      return Value<T>{bitcast(low_bits(ref_of(x), sizeof(T), "bit_cast"), type_of<T>)};
    } else {
      static_assert(bits_of(kind_of<X>().type) == bits_of(type_of<T>), "bit_cast needs two types of the same size");
      return Value<T>{bitcast(Operand{x}.ref, type_of<T>)};
    }
  }
};

struct Selection {
  template <Truth C, Scalar A, Scalar B>
  auto operator()(const C& condition, const A& a, const B& b) const {
    constexpr Type type = common_type(kind_of<A>(), kind_of<B>());
    const std::array<Operand, 3> x{Operand{condition}, Operand{a}, Operand{b}};
    const Ref if_true = coerce_beside(x[1], x[2], type);
    return ValueOf<type>{choose(x[0].ref, if_true, coerce_beside(x[2], x[1], type))};
  }
};

/// The floating-point type that a math function computes in: integers become `double`, as in C++.
template <class First, class... Rest>
constexpr Type real_type() {
  Kind kind = kind_of<First>();
  ((kind = {common_type(kind, kind_of<Rest>()), kind.literal && kind_of<Rest>().literal}), ...);
  return is_float(kind.type) ? kind.type : Type::F64;
}

template <MathFunction function>
struct Math {
  template <Scalar... Xs>
  auto operator()(const Xs&... xs) const {
    constexpr Type type = real_type<Xs...>();
    return ValueOf<type>{math(function, {coerce(xs, type)...})};
  }
};

using Fn = MathFunction;

template <MathFunction function>
auto call(const Where& where, const auto&... xs) {
  return lift(where, Math<function>{}, xs...);
}

struct FusedMultiplyAdd {
  template <Scalar... Xs>
  auto operator()(const Xs&... xs) const {
    constexpr Type type = real_type<Xs...>();
    const std::array x{coerce(xs, type)...};
    return ValueOf<type>{fused_multiply_add(x[0], x[1], x[2])};
  }
};

struct Magnitude {
  template <Traced X>
  auto operator()(const X& x) const {
    if constexpr (Integer<X>) {
      return Selection{}(x < 0, -x, x);
    } else {
      return Math<MathFunction::Abs>{}(x);
    }
  }
};

Ref rounded_quotient(const Operand& a, const Operand& b, bool up);

template <bool up, Integer A, Integer B>
auto divide(const A& a, const B& b, const Where& where) {
  const Ref quotient = rounded_quotient({a, where}, b, up);
  if constexpr (Element<A> && Element<B>) {
    return static_cast<decltype(a / b)>(quotient.bits);
  } else {
    return ValueOf<result_type(Op::Div, kind_of<A>(), kind_of<B>())>{quotient};
  }
}

}  // namespace detail

/// A traced scalar or a tensor: anything numeric but a native number.
template <class X>
concept Computed = detail::AnyTraced<X>;

/// Converts `x` to `T`, as `static_cast` does. Floating-point values truncate and saturate on their way to integers,
/// and NaN becomes 0.
template <class T, Numeric X>
  requires Element<T> || std::same_as<T, Index>
auto cast(const X& x, const Where& where = Where::current()) {
  return detail::lift(where, detail::Cast<T>{}, x);
}

/// The bits of `x` as a `T`, which has the same size. Of a 64-bit integer, a 4-byte `T` takes the low half, and warns.
template <Element T, Numeric X>
auto bit_cast(const X& x, const Where& where = Where::current()) {
  return detail::lift(where, detail::BitCast<T>{}, x);
}

/// `condition ? a : b`, with both sides evaluated.
template <Numeric C, Numeric A, Numeric B>
auto select(const C& condition, const A& a, const B& b, const Where& where = Where::current()) {
  return detail::lift(where, detail::Selection{}, condition, a, b);
}

/// `select`, under the name that array languages use.
template <Numeric C, Numeric A, Numeric B>
auto where(const C& condition, const A& a, const B& b, const Where& line = Where::current()) {
  return select(condition, a, b, line);
}

/// `a / b`, rounded up. On native integers the result is native too.
template <Integer A, Integer B>
auto ceil_div(const A& a, const B& b, const Where& where = Where::current()) {
  return detail::divide<true>(a, b, where);
}

/// `a / b`, rounded down. On native integers the result is native too.
template <Integer A, Integer B>
auto floor_div(const A& a, const B& b, const Where& where = Where::current()) {
  return detail::divide<false>(a, b, where);
}

/// The least multiple of `b` that is not below `a`, for positive `b`.
template <Integer A, Integer B>
auto round_up(const A& a, const B& b, const Where& where = Where::current()) {
  return ceil_div(a, b, where) * b;
}

/// `x`, known from here on to be a multiple of `divisor`. The claim is checked before the launch if host values decide
/// it, and otherwise on the emulator.
Index assume(const Index& x, std::int64_t divisor, const Where& where = Where::current());

/// The lesser of `a` and `b`. For floating-point values it ignores a NaN, and orders -0 below +0.
template <class A, class B>
  requires detail::AnyTraced<A, B>
auto min(const A& a, const B& b, const Where& where = Where::current()) {
  return detail::lift(where, detail::Arithmetic<detail::Op::Min>{}, a, b);
}

/// The greater of `a` and `b`. For floating-point values it ignores a NaN, and orders -0 below +0.
template <class A, class B>
  requires detail::AnyTraced<A, B>
auto max(const A& a, const B& b, const Where& where = Where::current()) {
  return detail::lift(where, detail::Arithmetic<detail::Op::Max>{}, a, b);
}

/// The magnitude of `x`. That of the least signed integer wraps round to itself.
template <Computed X>
auto abs(const X& x, const Where& where = Where::current()) {
  return detail::lift(where, detail::Magnitude{}, x);
}

/// `a * b + c`, rounded once. For a narrow float, that is done in `float`, and the result is then converted.
template <class A, class B, class C>
  requires detail::AnyTraced<A, B, C>
auto fma(const A& a, const B& b, const C& c, const Where& where = Where::current()) {
  return detail::lift(where, detail::FusedMultiplyAdd{}, a, b, c);
}

/// `x` limited to the range from `low` to `high`: `min(max(x, low), high)`.
template <Computed X, Numeric Low, Numeric High>
auto clamp(const X& x, const Low& low, const High& high, const Where& where = Where::current()) {
  return min(cutejit::max(x, low, where), high);
}

/// Whether `x` is NaN.
auto isnan(const Computed auto& x, const Where& where = Where::current()) {
  return detail::lift(where, detail::Comparison<detail::Op::Ne>{}, x, x);
}
/// Whether `x` is an infinity, of either sign.
auto isinf(const Computed auto& x, const Where& where = Where::current()) {
  return cast<double>(abs(x, where)) == std::numeric_limits<double>::infinity();
}
/// Whether `x` is neither NaN nor an infinity.
auto isfinite(const Computed auto& x, const Where& where = Where::current()) {
  return cast<double>(abs(x, where)) < std::numeric_limits<double>::infinity();
}

// clang-format off
/// The square root.
auto sqrt(const Computed auto& x, Where w = Where::current()) { return detail::call<detail::Fn::Sqrt>(w, x); }
/// One over the square root.
auto rsqrt(const Computed auto& x, Where w = Where::current()) { return detail::call<detail::Fn::Rsqrt>(w, x); }
/// The cube root.
auto cbrt(const Computed auto& x, Where w = Where::current()) { return detail::call<detail::Fn::Cbrt>(w, x); }
/// e to the power `x`.
auto exp(const Computed auto& x, Where w = Where::current()) { return detail::call<detail::Fn::Exp>(w, x); }
/// 2 to the power `x`.
auto exp2(const Computed auto& x, Where w = Where::current()) { return detail::call<detail::Fn::Exp2>(w, x); }
/// `exp(x) - 1`, accurate near 0.
auto expm1(const Computed auto& x, Where w = Where::current()) { return detail::call<detail::Fn::Expm1>(w, x); }
/// The natural logarithm.
auto log(const Computed auto& x, Where w = Where::current()) { return detail::call<detail::Fn::Log>(w, x); }
/// The logarithm to base 2.
auto log2(const Computed auto& x, Where w = Where::current()) { return detail::call<detail::Fn::Log2>(w, x); }
/// The logarithm to base 10.
auto log10(const Computed auto& x, Where w = Where::current()) { return detail::call<detail::Fn::Log10>(w, x); }
/// `log(1 + x)`, accurate near 0.
auto log1p(const Computed auto& x, Where w = Where::current()) { return detail::call<detail::Fn::Log1p>(w, x); }
/// The sine of `x` radians.
auto sin(const Computed auto& x, Where w = Where::current()) { return detail::call<detail::Fn::Sin>(w, x); }
/// The cosine of `x` radians.
auto cos(const Computed auto& x, Where w = Where::current()) { return detail::call<detail::Fn::Cos>(w, x); }
/// The tangent of `x` radians.
auto tan(const Computed auto& x, Where w = Where::current()) { return detail::call<detail::Fn::Tan>(w, x); }
/// The inverse sine, from -pi/2 to pi/2.
auto asin(const Computed auto& x, Where w = Where::current()) { return detail::call<detail::Fn::Asin>(w, x); }
/// The inverse cosine, from 0 to pi.
auto acos(const Computed auto& x, Where w = Where::current()) { return detail::call<detail::Fn::Acos>(w, x); }
/// The inverse tangent, from -pi/2 to pi/2.
auto atan(const Computed auto& x, Where w = Where::current()) { return detail::call<detail::Fn::Atan>(w, x); }
/// The hyperbolic sine.
auto sinh(const Computed auto& x, Where w = Where::current()) { return detail::call<detail::Fn::Sinh>(w, x); }
/// The hyperbolic cosine.
auto cosh(const Computed auto& x, Where w = Where::current()) { return detail::call<detail::Fn::Cosh>(w, x); }
/// The hyperbolic tangent.
auto tanh(const Computed auto& x, Where w = Where::current()) { return detail::call<detail::Fn::Tanh>(w, x); }
/// The inverse of `sinh`.
auto asinh(const Computed auto& x, Where w = Where::current()) { return detail::call<detail::Fn::Asinh>(w, x); }
/// The inverse of `cosh`.
auto acosh(const Computed auto& x, Where w = Where::current()) { return detail::call<detail::Fn::Acosh>(w, x); }
/// The inverse of `tanh`.
auto atanh(const Computed auto& x, Where w = Where::current()) { return detail::call<detail::Fn::Atanh>(w, x); }
/// The gamma function.
auto tgamma(const Computed auto& x, Where w = Where::current()) { return detail::call<detail::Fn::Tgamma>(w, x); }
/// The natural logarithm of the magnitude of the gamma function.
auto lgamma(const Computed auto& x, Where w = Where::current()) { return detail::call<detail::Fn::Lgamma>(w, x); }
/// The error function.
auto erf(const Computed auto& x, Where w = Where::current()) { return detail::call<detail::Fn::Erf>(w, x); }
/// `1 - erf(x)`, accurate for large `x`.
auto erfc(const Computed auto& x, Where w = Where::current()) { return detail::call<detail::Fn::Erfc>(w, x); }
/// `x` rounded down to a whole number.
auto floor(const Computed auto& x, Where w = Where::current()) { return detail::call<detail::Fn::Floor>(w, x); }
/// `x` rounded up to a whole number.
auto ceil(const Computed auto& x, Where w = Where::current()) { return detail::call<detail::Fn::Ceil>(w, x); }
/// `x` rounded towards zero, to a whole number.
auto trunc(const Computed auto& x, Where w = Where::current()) { return detail::call<detail::Fn::Trunc>(w, x); }
/// `x` rounded to the nearest whole number, with ties away from zero.
auto round(const Computed auto& x, Where w = Where::current()) { return detail::call<detail::Fn::Round>(w, x); }
/// `x` rounded to the nearest whole number, with ties to even.
auto rint(const Computed auto& x, Where w = Where::current()) { return detail::call<detail::Fn::Rint>(w, x); }
/// `x` to the power `y`.
template <Numeric X, detail::AnyTraced<X> Y>
auto pow(const X& x, const Y& y, Where w = Where::current()) { return detail::call<detail::Fn::Pow>(w, x, y); }
/// The inverse tangent of `x / y`, from -pi to pi, in the quadrant that the signs of both give.
template <Numeric X, detail::AnyTraced<X> Y>
auto atan2(const X& x, const Y& y, Where w = Where::current()) { return detail::call<detail::Fn::Atan2>(w, x, y); }
/// What is left of `x / y` once the quotient is truncated.
template <Numeric X, detail::AnyTraced<X> Y>
auto fmod(const X& x, const Y& y, Where w = Where::current()) { return detail::call<detail::Fn::Fmod>(w, x, y); }
/// `sqrt(x * x + y * y)`, without overflow on the way.
template <Numeric X, detail::AnyTraced<X> Y>
auto hypot(const X& x, const Y& y, Where w = Where::current()) { return detail::call<detail::Fn::Hypot>(w, x, y); }
/// The magnitude of `x` with the sign of `y`.
template <Numeric X, detail::AnyTraced<X> Y>
auto copysign(const X& x, const Y& y, Where w = Where::current()) { return detail::call<detail::Fn::Copysign>(w, x, y); }
/// What is left of `x / y` once the quotient is rounded to the nearest.
template <Numeric X, detail::AnyTraced<X> Y>
auto remainder(const X& x, const Y& y, Where w = Where::current()) { return detail::call<detail::Fn::Remainder>(w, x, y); }
// clang-format on

}  // namespace cutejit
#pragma GCC visibility pop
