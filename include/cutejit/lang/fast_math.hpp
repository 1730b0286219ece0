// The GPU's approximate functions. Each takes one or two instructions in `float`, and all but `tanh` flush subnormals.
// The emulator computes them with the C library, so the two devices differ within the bounds given.
#pragma once

#include <cutejit/lang/math.hpp>

#include <numbers>

#pragma GCC visibility push(default)
namespace cutejit::fast {

/// A traced scalar or tensor of `float` or a narrower format.
template <class X>
concept Approximable = Computed<X> && detail::is_float(detail::type_of<typename X::value_type>) &&
                       !std::same_as<typename X::value_type, double>;

// clang-format off
/// 2 to the power `x`, with a relative error below 2^-21.
auto exp2(const Approximable auto& x, Where w = Where::current()) { return detail::call<detail::Fn::FastExp2>(w, x); }
/// The square root of `x`, with a relative error below 2^-21.
auto sqrt(const Approximable auto& x, Where w = Where::current()) { return detail::call<detail::Fn::FastSqrt>(w, x); }
/// One over the square root of `x`, with a relative error below 2^-21.
auto rsqrt(const Approximable auto& x, Where w = Where::current()) { return detail::call<detail::Fn::FastRsqrt>(w, x); }
/// One over `x`, with a relative error below 2^-21.
auto rcp(const Approximable auto& x, Where w = Where::current()) { return detail::call<detail::Fn::FastRcp>(w, x); }
/// The logarithm of `x` to base 2. The error is below 2^-21, or that share of the result if its magnitude exceeds 1.
auto log2(const Approximable auto& x, Where w = Where::current()) { return detail::call<detail::Fn::FastLog2>(w, x); }
/// The sine of `x` radians, with an absolute error below 2^-20 between -pi and pi.
auto sin(const Approximable auto& x, Where w = Where::current()) { return detail::call<detail::Fn::FastSin>(w, x); }
/// The cosine of `x` radians, with an absolute error below 2^-20 between -pi and pi.
auto cos(const Approximable auto& x, Where w = Where::current()) { return detail::call<detail::Fn::FastCos>(w, x); }
/// The hyperbolic tangent of `x`, with a relative error below 2^-10.
auto tanh(const Approximable auto& x, Where w = Where::current()) { return detail::call<detail::Fn::FastTanh>(w, x); }
// clang-format on

/// e to the power `x`, computed as `exp2(x * log2(e))`. Its error grows with `x`.
template <Approximable X>
auto exp(const X& x, const Where& where = Where::current()) {
  return cast<typename X::value_type>(fast::exp2(cast<float>(x, where) * std::numbers::log2e_v<float>));
}

/// The natural logarithm of `x`, computed as `log2(x) * ln(2)`.
template <Approximable X>
auto log(const X& x, const Where& where = Where::current()) {
  return cast<typename X::value_type>(fast::log2(cast<float>(x, where)) * std::numbers::ln2_v<float>);
}

/// `a / b`, computed as `a * rcp(b)`, which is 0 where `b` is beyond 2^126.
template <Numeric A, Approximable B>
auto divide(const A& a, const B& b, const Where& where = Where::current()) {
  return a * fast::rcp(b, where);
}

}  // namespace cutejit::fast
#pragma GCC visibility pop
