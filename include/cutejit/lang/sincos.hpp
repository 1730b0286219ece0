// The sine and the cosine of one angle.
#pragma once

#include <cutejit/lang/math.hpp>

#include <utility>

#pragma GCC visibility push(default)
namespace cutejit {
namespace detail {

/// The sine or the cosine, as `function` says. In a kernel, both for one angle come from one instruction.
Ref part_of_sincos(MathFunction function, Ref angle);

/// The sine and the cosine of pi times `angle`, an f32 or f64 from 0 to 2. On a GPU this has no slow path for large
/// angles, and so needs no local memory.
Refs sincos_of_half_turns(Ref angle);

template <MathFunction function>
struct PartOfSinCos {
  template <Scalar X>
  auto operator()(const X& x) const {
    constexpr Type type = real_type<X>();
    return ValueOf<type>{part_of_sincos(function, coerce(x, type))};
  }
};

}  // namespace detail

/// The sine and the cosine of `x` radians: `auto [s, c] = sincos(x)`. On a GPU they share the reduction of the angle.
auto sincos(const Computed auto& x, const Where& where = Where::current()) {
  detail::at(where);
  const auto angle = detail::snapshot(x);
  return std::pair{detail::lift(where, detail::PartOfSinCos<detail::Fn::Sin>{}, angle),
                   detail::lift(where, detail::PartOfSinCos<detail::Fn::Cos>{}, angle)};
}

}  // namespace cutejit
#pragma GCC visibility pop
