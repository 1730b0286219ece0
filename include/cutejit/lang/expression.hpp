// The expression template behind `a * b + 1` on tensors.
#pragma once

#include <cutejit/lang/operators.hpp>

namespace cutejit {
namespace detail {

/// `F` applied to each element of operands that were read when the expression was written. Nothing is computed until
/// an element is asked for, so a whole expression is recorded in one pass over the elements.
template <class F, class... Operands>
class Expression : public Operators<Expression<F, Operands...>> {
  template <class X>
  static auto element(const X& x, std::size_t i) {
    if constexpr (Elementwise<X>) {
      return x[i];
    } else {
      return x;
    }
  }

  /// The first operand that is a tensor.
  template <std::size_t i = 0>
  [[nodiscard]] const auto& leader() const {
    if constexpr (Elementwise<std::tuple_element_t<i, std::tuple<Operands...>>>) {
      return std::get<i>(operands_);
    } else {
      return leader<i + 1>();
    }
  }

 public:
  using value_type = typename decltype(std::declval<F>()(element(std::declval<Operands>(), 0)...))::value_type;

  /// Throws TraceError unless the tensors among the operands have the same shape.
  explicit Expression(F f, Operands... operands) : f_(std::move(f)), operands_(std::move(operands)...) {
    const auto check = [&]<class X>(const X& x) {
      if constexpr (Elementwise<X>) check_same_extents(shape(), x.shape());
    };
    std::apply([&](const auto&... xs) { (check(xs), ...); }, operands_);
  }

  [[nodiscard]] const auto& shape() const { return leader().shape(); }
  [[nodiscard]] const Expression& snapshot() const { return *this; }

  auto operator[](std::size_t i) const {
    // Braces fix the order of recording, which the graph's hash depends on.
    return std::apply(
        f_, std::apply([&](const auto&... xs) { return std::tuple<decltype(element(xs, i))...>{element(xs, i)...}; },
                       operands_));
  }

 private:
  F f_;
  std::tuple<Operands...> operands_;
};

}  // namespace detail

/// Comparisons of tensors give a tensor of `bool`, for `where`.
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
