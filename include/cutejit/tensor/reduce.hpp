// Reducing a thread's own elements.
#pragma once

#include <cutejit/lang/math.hpp>
#include <cutejit/tensor/values.hpp>

#pragma GCC visibility push(default)
namespace cutejit {

/// Combines two values of type `T` into one. It must be associative and commutative, rounding aside.
template <class F, class T>
concept Combiner = std::is_invocable_r_v<detail::ValueFor<T>, const F&, detail::ValueFor<T>, detail::ValueFor<T>>;

/// The combiner that adds. Any lambda of two values is a combiner too, but the hardware has instructions for Plus,
/// Minimum and Maximum.
struct Plus {
  static constexpr Reduction reduction = Reduction::Add;  ///< The hardware's reduction that equals this combiner.
  auto operator()(const Traced auto& a, const Traced auto& b) const { return a + b; }
};
/// The combiner that keeps the lesser value.
struct Minimum {
  static constexpr Reduction reduction = Reduction::Min;  ///< The hardware's reduction that equals this combiner.
  auto operator()(const Traced auto& a, const Traced auto& b) const { return min(a, b); }
};
/// The combiner that keeps the greater value.
struct Maximum {
  static constexpr Reduction reduction = Reduction::Max;  ///< The hardware's reduction that equals this combiner.
  auto operator()(const Traced auto& a, const Traced auto& b) const { return max(a, b); }
};

namespace detail {

using Combine = FunctionRef<Ref(Ref, Ref)>;

template <class T, class F>
auto on_refs(const F& combine) {
  return [&combine](Ref a, Ref b) { return ref_of(ValueFor<T>{combine(ValueFor<T>{a}, ValueFor<T>{b})}); };
}

struct Reduced {
  Shape shape;
  Refs values;
};
Reduced reduce(const Shape& shape, const Refs& values, const Coord& keep, Combine combine);
/// The coordinate that keeps every mode of `shape` but one.
Coord all_but(const Shape& shape, int mode);

}  // namespace detail

/// Combines the elements along the modes where `keep` has a number, and keeps those where it has `_`. The reduced modes
/// stay, with length 1, so the result stretches back over `x`. Elements are combined pairwise, in a fixed order.
template <Elementwise X, Combiner<typename X::value_type> F>
auto reduce(const X& x, const F& combine, const Coord& keep, const Where& where = Where::current()) {
  using T = X::value_type;
  detail::at(where);
  auto [shape, values] =
      detail::reduce(x.shape(), detail::refs_of(TensorValue<T>{x}), keep, detail::on_refs<T>(combine));
  return TensorValue<T>{shape, std::move(values)};
}

/// Combines the elements of `x` along `mode`, which stays with length 1.
template <Elementwise X, Combiner<typename X::value_type> F>
auto reduce(const X& x, const F& combine, int mode, const Where& where = Where::current()) {
  detail::at(where);
  return reduce(x, combine, detail::all_but(x.shape(), mode), where);
}

/// Combines all elements of `x` into one value.
template <Elementwise X, Combiner<typename X::value_type> F>
auto reduce(const X& x, const F& combine, const Where& where = Where::current()) {
  return reduce(x, combine, Coord(0), where)[0];
}

}  // namespace cutejit
#pragma GCC visibility pop
