// Tensors whose element type is chosen while tracing.
#pragma once

#include <cutejit/lang/any_value.hpp>
#include <cutejit/tensor/tensor.hpp>

#pragma GCC visibility push(default)
namespace cutejit {

/// Stands in the place of a tensor's element type, if that is not known when the C++ is compiled.
struct AnyElement {};

namespace detail {

/// Throws TraceError, saying that a tensor of a read-only array cannot be written.
[[noreturn]] void refuse_read_only();

}  // namespace detail

/// An element of an `AnyTensor`: the value that was there when it was written down. Assigning to the temporary stores.
class AnyReference : public AnyValue {
 public:
  AnyReference(const detail::Address& address, bool read_only)
      : AnyValue(address.load()), address_(address), read_only_(read_only) {}
  AnyReference(const AnyReference&) = default;
  ~AnyReference() = default;

  /// Stores `value`. It converts as for a typed element, so a floating-point value needs a `cast` to be stored as an
  /// integer.
  // NOLINTNEXTLINE(misc-unconventional-assign-operator): a chained assignment would see the old value.
  void operator=(const detail::AnyOperand& value) && {
    if (read_only_) detail::refuse_read_only();
    address_.store(detail::coerce(value, address_.element));
  }
  // NOLINTNEXTLINE(misc-unconventional-assign-operator, bugprone-unhandled-self-assignment)
  void operator=(const AnyReference& value) && { std::move(*this) = detail::AnyOperand{value}; }

 private:
  detail::Address address_;
  bool read_only_;
};

/// The pointer of an `AnyTensor`, whose element type is chosen while tracing.
template <>
class Pointer<AnyElement> {
 public:
  /// What reading an element gives.
  using value_type = AnyValue;

  Pointer(const detail::Address& address, bool read_only) : address_(address), read_only_(read_only) {}
  template <Element T>
  Pointer(const Pointer<T>& typed) : Pointer(detail::address_of(typed), std::is_const_v<T>) {}

  /// The type of the elements that it points to.
  [[nodiscard]] ElementType type() const { return detail::name_of_type(address_.element); }
  /// Whether the pointer came from a tensor or an array of `const` elements.
  [[nodiscard]] bool is_read_only() const { return read_only_; }
  /// The kind of memory that it points into.
  [[nodiscard]] Space space() const { return address_.space(); }

  Pointer operator+(const Index& elements) const { return {address_.advanced(elements), read_only_}; }

 private:
  friend struct detail::Insider;
  friend class Tensor<AnyElement>;

  [[nodiscard]] const detail::Address& address() const { return address_; }
  [[nodiscard]] Pointer moved(const detail::Offset& offset) const { return {address_.moved(offset), read_only_}; }
  [[nodiscard]] AnyReference element(const Layout& layout, const Coord& coord) const {
    return {address_.element_at(layout, coord), read_only_};
  }

  detail::Address address_;
  bool read_only_;
};

/// A tensor whose elements are `AnyValue`s. It is indexed, sliced and tiled as any other is. As a parameter of a jit
/// function it takes an `AnyArray` or any `Array`, and each element type gets a specialisation.
using AnyTensor = Tensor<AnyElement>;

/// The type of the elements of `tensor`.
inline ElementType element_type(const AnyTensor& tensor) { return tensor.data().type(); }

/// The same tensor with its type restored. Throws TraceError if its elements are of another type, or if it is read-only
/// and `T` is not `const`.
template <Element T>
Tensor<T> as_typed(const AnyTensor& tensor, const Where& where = Where::current()) {
  detail::at(where);
  const detail::Address address = detail::address_of(tensor.data());
  detail::expect_type("tensor", address.element, detail::type_of<T>);
  if (!std::is_const_v<T> && tensor.data().is_read_only()) detail::refuse_read_only();
  return {Pointer<T>{address}, tensor.layout()};
}

}  // namespace cutejit
#pragma GCC visibility pop
