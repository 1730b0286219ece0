// The elements of a tensor, read into values.
#pragma once

#include <cutejit/lang/expression.hpp>
#include <cutejit/tensor/pointer.hpp>

#include <memory>

namespace cutejit {

/// Throws TraceError unless the two shapes have equally long modes. Modes of length 1 do not count.
void check_same_extents(const Shape& a, const Shape& b);

/// An immutable tensor of values with a constant shape: what `tensor.load()` gives, and what expressions are made of.
template <Element T>
class TensorValue : public detail::Operators<TensorValue<T>> {
 public:
  using value_type = T;

  TensorValue(const Shape& shape, detail::Refs values)
      : shape_(shape), values_(std::make_shared<const detail::Refs>(std::move(values))) {}

  /// Computes every element of a tensor or an expression, and converts it as an assignment would.
  template <Elementwise X>
  TensorValue(const X& x) : TensorValue(x.shape(), evaluate(x.snapshot())) {}

  [[nodiscard]] const Shape& shape() const { return shape_; }
  [[nodiscard]] const TensorValue& snapshot() const { return *this; }
  [[nodiscard]] const detail::Refs& refs() const { return *values_; }

  /// Element `i`, first mode fastest. Throws TraceError if there is none.
  Value<T> operator[](std::size_t i) const {
    if (i >= values_->size()) detail::fail<TraceError>("element ", i, " is outside ", values_->size(), " values.");
    return Value<T>{(*values_)[i]};
  }

 private:
  template <class X>
  static detail::Refs evaluate(const X& x) {
    detail::Refs values(static_cast<std::size_t>(size(x.shape()).value()));
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = Value<T>{x[i]}.ref();
    return values;
  }

  Shape shape_;
  std::shared_ptr<const detail::Refs> values_;
};

}  // namespace cutejit
