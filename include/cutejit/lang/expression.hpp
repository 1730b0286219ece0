// The expression template behind `a * b + 1` on tensors.
#pragma once

#include <cutejit/lang/operators.hpp>

#pragma GCC visibility push(default)
namespace cutejit {
namespace detail {

/// Pairs the shapes of an expression's operands. The layer of tensors defines it, since this one knows no shapes.
class Pairing;

/// Names Pairing only once an expression is made, by when that class is complete.
template <class...>
struct PairingFor : std::type_identity<Pairing> {};

/// `F` applied to each element of operands that were read when the expression was written. Nothing is computed until
/// an element is asked for, so a whole expression is recorded in one pass over the elements.
template <class F, class... Operands>
class Expression : public Operators<Expression<F, Operands...>> {
  using Shapes = PairingFor<F>::type;

  template <class X>
  static auto element(const X& x, std::size_t i) {
    if constexpr (Elementwise<X>) {
      return x[i];
    } else {
      return x;
    }
  }

 public:
  using value_type = decltype(std::declval<F>()(element(std::declval<Operands>(), 0)...))::value_type;

  /// Throws TraceError unless the shapes of the tensors among the operands agree, or stretch to agree.
  explicit Expression(F f, const Operands&... operands)
      : f_(std::move(f)), operands_(operands...), pairing_({Shapes::shape_of(operands)...}) {}

  [[nodiscard]] const auto& shape() const { return pairing_.shape(); }
  [[nodiscard]] const Expression& snapshot() const { return *this; }

  auto operator[](std::size_t i) const { return at(i, std::index_sequence_for<Operands...>{}); }

 private:
  template <std::size_t... which>
  [[nodiscard]] auto at(std::size_t i, std::index_sequence<which...> /*operands*/) const {
    // Braces fix the order of recording, which the graph's hash depends on.
    return std::apply(f_, std::tuple<decltype(element(std::declval<Operands>(), i))...>{
                              element(std::get<which>(operands_), pairing_.source(which, i))...});
  }

  F f_;
  std::tuple<Operands...> operands_;
  Shapes pairing_;
};

}  // namespace detail

/// Compares element by element, and gives a tensor of `bool`, which `where` takes. So do the other comparisons.
template <Numeric A, Numeric B>
  requires(Elementwise<A> || Elementwise<B>)
auto operator==(const A& a, const B& b) {
  return detail::lift({}, detail::Comparison<detail::Op::Eq>{}, a, b);
}

template <Numeric A, Numeric B>
  requires(Elementwise<A> || Elementwise<B>)
auto operator!=(const A& a, const B& b) {
  return detail::lift({}, detail::Comparison<detail::Op::Ne>{}, a, b);
}

}  // namespace cutejit
#pragma GCC visibility pop
