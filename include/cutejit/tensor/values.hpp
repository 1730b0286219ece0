// The elements of a tensor, read into values.
#pragma once

#include <cutejit/lang/expression.hpp>
#include <cutejit/tensor/pointer.hpp>

#include <memory>

#pragma GCC visibility push(default)
namespace cutejit {

namespace detail {

/// Which elements of an expression's operands meet. Shapes of equal rank pair mode by mode, and a mode of length 1
/// stretches to the others' length. Between shapes of different ranks, modes of length 1 do not count.
class Pairing {
 public:
  /// Pairs the operands' `shapes`, of which a scalar's is null. Throws TraceError if they do not pair.
  explicit Pairing(std::initializer_list<const Shape*> shapes);

  template <Numeric X>
  static const Shape* shape_of(const X& x) {
    if constexpr (Elementwise<X>) {
      return &x.shape();
    } else {
      return nullptr;
    }
  }

  [[nodiscard]] const Shape& shape() const { return shape_; }
  /// The element of an operand that goes into element `i` of the result.
  [[nodiscard]] std::size_t source(std::size_t operand, std::size_t i) const {
    const std::optional<Layout>& stretched = stretched_[operand];
    return stretched ? static_cast<std::size_t>((*stretched)(i).value()) : i;
  }

 private:
  Shape shape_;
  std::vector<std::optional<Layout>> stretched_;
};

/// `values` of shape `from`, stretched to `to`.
Refs stretch(const Refs& values, const Shape& from, const Shape& to);

}  // namespace detail

/// An immutable tensor of values with a constant shape: what `tensor.load()` gives, and what expressions are made of.
template <Element T>
class TensorValue : public detail::Operators<TensorValue<T>> {
 public:
  /// The native type of each element.
  using value_type = T;

  TensorValue(const Shape& shape, detail::Refs values)
      : shape_(shape), values_(std::make_shared<const detail::Refs>(std::move(values))) {}

  /// Computes every element of a tensor or an expression, and converts it as an assignment would.
  template <Elementwise X>
  TensorValue(const X& x) : TensorValue(x.shape(), evaluate(detail::snapshot(x))) {}

  /// The shape of the values, whose extents are constants.
  [[nodiscard]] const Shape& shape() const { return shape_; }

  /// Element `i`, first mode fastest. Throws TraceError if there is none.
  Value<T> operator[](std::size_t i) const {
    if (i >= values_->size())
      throw TraceError("element " + std::to_string(i) + " is outside " + std::to_string(values_->size()) + " values.",
                       detail::here());
    return Value<T>{(*values_)[i]};
  }

 private:
  friend struct detail::Insider;

  [[nodiscard]] const TensorValue& snapshot() const { return *this; }
  [[nodiscard]] const detail::Refs& inside() const { return *values_; }

  template <class X>
  static detail::Refs evaluate(const X& x) {
    detail::Refs values(static_cast<std::size_t>(size(x.shape()).value()));
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = detail::ref_of(Value<T>{x[i]});
    return values;
  }

  Shape shape_;
  std::shared_ptr<const detail::Refs> values_;
};

template <Elementwise X>
TensorValue(const X&) -> TensorValue<typename X::value_type>;

namespace detail {

template <class T>
const Refs& refs_of(const TensorValue<T>& values) {
  return Insider::inside(values);
}

}  // namespace detail

/// `x` with its modes of length 1 repeated to make up `shape`. Operators and stores do this by themselves.
template <Elementwise X>
auto broadcast(const X& x, const Shape& shape, const Where& where = Where::current()) {
  detail::at(where);
  return TensorValue<typename X::value_type>{shape, detail::stretch(detail::refs_of(TensorValue{x}), x.shape(), shape)};
}

}  // namespace cutejit
#pragma GCC visibility pop
