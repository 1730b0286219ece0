// Arithmetic on small arrays, item by item, and on complex numbers.
#pragma once

#include <cutejit/lang/compound.hpp>

#pragma GCC visibility push(default)
namespace cutejit {
namespace detail {

template <class T>
concept SmallArray = IsRow<T> && !ComplexNumber<T>;

/// The second operand of an operation, which may be a native `T` too.
template <class T>
using SameCompound = const std::type_identity_t<Compound<T>>&;

template <class T, class F>
Compound<T> item_by_item(const F& item) {
  return [&]<std::size_t... i>(std::index_sequence<i...>) {
    return Compound<T>{TracedFor<typename Row<T>::Item>{item(i)}...};
  }(std::make_index_sequence<Row<T>::count>{});
}

}  // namespace detail

// clang-format off
template <detail::IsRow T> Compound<T> operator+(const Compound<T>& a, detail::SameCompound<T> b) { return detail::item_by_item<T>([&](int i) { return a[i] + b[i]; }); }
template <detail::IsRow T> Compound<T> operator-(const Compound<T>& a, detail::SameCompound<T> b) { return detail::item_by_item<T>([&](int i) { return a[i] - b[i]; }); }
template <detail::IsRow T> Compound<T> operator-(const Compound<T>& a) { return detail::item_by_item<T>([&](int i) { return -a[i]; }); }
template <detail::IsRow T> Compound<T> operator*(const Compound<T>& a, const Scalar auto& b) { return detail::item_by_item<T>([&](int i) { return a[i] * b; }); }
template <detail::IsRow T> Compound<T> operator*(const Scalar auto& a, const Compound<T>& b) { return b * a; }
template <detail::IsRow T> Compound<T> operator/(const Compound<T>& a, const Scalar auto& b) { return detail::item_by_item<T>([&](int i) { return a[i] / b; }); }
template <detail::SmallArray T> Compound<T> operator*(const Compound<T>& a, detail::SameCompound<T> b) { return detail::item_by_item<T>([&](int i) { return a[i] * b[i]; }); }
template <detail::SmallArray T> Compound<T> operator/(const Compound<T>& a, detail::SameCompound<T> b) { return detail::item_by_item<T>([&](int i) { return a[i] / b[i]; }); }
// clang-format on

/// The product of two complex numbers, by the plain formula, as in cuBLAS: an infinite operand gives NaN.
template <detail::ComplexNumber T>
Compound<T> operator*(const Compound<T>& a, detail::SameCompound<T> b) {
  return {a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real()};
}

/// The complex conjugate.
template <detail::ComplexNumber T>
Compound<T> conj(const Compound<T>& z) {
  return {z.real(), -z.imag()};
}

/// The square of a complex number's magnitude.
template <detail::ComplexNumber T>
auto norm(const Compound<T>& z) {
  return z.real() * z.real() + z.imag() * z.imag();
}

/// The magnitude of a complex number, computed without overflow on the way.
template <detail::ComplexNumber T>
auto abs(const Compound<T>& z) {
  return hypot(z.real(), z.imag());
}

/// The quotient of two complex numbers. The divisor is scaled first, so that its square neither overflows nor vanishes.
template <detail::ComplexNumber T>
Compound<T> operator/(const Compound<T>& a, detail::SameCompound<T> b) {
  const auto scale = max(abs(b.real()), abs(b.imag()));
  const Compound<T> unit = b / scale;
  return a / scale * conj(unit) / norm(unit);
}

}  // namespace cutejit
#pragma GCC visibility pop
