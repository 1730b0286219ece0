// Tensors: a pointer and a layout.
#pragma once

#include <cutejit/tensor/packed.hpp>
#include <cutejit/tensor/values.hpp>

#pragma GCC visibility push(default)
namespace cutejit {

/// A view of memory, registers or, as `Tensor<Coord>`, coordinates. Copying a tensor copies the view.
/// As a parameter of a jit function it takes an `Array`, with run-time extents and strides.
template <class T>
class Tensor : public detail::Operators<Tensor<T>> {
 public:
  /// What reading an element gives.
  using value_type = Pointer<T>::value_type;

  Tensor(const Pointer<T>& data, const Layout& layout) : data_(data), layout_(layout) {}
  Tensor(const Tensor&) = default;
  ~Tensor() = default;

  /// Converts a tensor to a view of `const` elements, or to an `AnyTensor`.
  template <class U>
    requires(!std::same_as<U, T> && std::convertible_to<Pointer<U>, Pointer<T>>)
  Tensor(const Tensor<U>& other) : Tensor(other.data(), other.layout()) {}

  /// Assigning one tensor to another is refused, since it could mean either the elements or the view.
  Tensor& operator=(const Tensor&) = delete;  // Use copy(from, to) for the elements, or a new name for the view.

  /// Stores an expression, or values, of the same shape.
  template <Elementwise X>
    requires(!requires(const X& x) { x.data(); })
  const Tensor& operator=(const X& x) const {  // NOLINT(misc-unconventional-assign-operator)
    store(x, {});
    return *this;
  }

  /// The pointer to offset 0 of the layout.
  [[nodiscard]] const Pointer<T>& data() const { return data_; }
  /// The layout, which maps coordinates to offsets from `data()`.
  [[nodiscard]] const Layout& layout() const { return layout_; }
  /// The layout's extents.
  [[nodiscard]] const Shape& shape() const { return layout_.shape(); }
  /// The layout's strides.
  [[nodiscard]] const Stride& stride() const { return layout_.stride(); }

  // The call is spelled out for each number of modes, since a pack cannot precede `where`.
  // clang-format off
  /// The element at a coordinate, or a slice if the coordinate has a `_`. Pass the whole coordinate, or up to five
  /// modes. Assigning to an element stores it.
  auto operator()(const TupleLike auto& a, const Where& where = Where::current()) const { return index(where, a); }
  auto operator()(const TupleLike auto& a, const TupleLike auto& b, const Where& where = Where::current()) const {
    return index(where, a, b);
  }
  auto operator()(const TupleLike auto& a, const TupleLike auto& b, const TupleLike auto& c,
                  const Where& where = Where::current()) const {
    return index(where, a, b, c);
  }
  auto operator()(const TupleLike auto& a, const TupleLike auto& b, const TupleLike auto& c, const TupleLike auto& d,
                  const Where& where = Where::current()) const {
    return index(where, a, b, c, d);
  }
  auto operator()(const TupleLike auto& a, const TupleLike auto& b, const TupleLike auto& c, const TupleLike auto& d,
                  const TupleLike auto& e, const Where& where = Where::current()) const {
    return index(where, a, b, c, d, e);
  }
  // clang-format on

  __attribute__((unavailable("a tensor's coordinates are integers. Convert with cast<int>(x)."))) detail::Anything
  operator()(detail::SomeFloat coordinate) const;

  /// Reads all elements. The shape must be constant.
  [[nodiscard]] auto load(const Where& where = Where::current()) const
    requires Storable<T>
  {
    detail::at(where);
    return TensorValue<value_type>{shape(), data_.load_all(layout_)};
  }

  /// Writes all elements from a tensor or an expression of the same shape, or one that stretches to it.
  template <Elementwise X>
    requires(Storable<T> && !std::is_const_v<T>)
  void store(const X& x, const Where& where = Where::current()) const {
    detail::at(where);
    data_.store_all(layout_, detail::refs_of(broadcast(TensorValue<value_type>{x}, shape())));
  }

 private:
  friend struct detail::Insider;

  [[nodiscard]] auto snapshot() const
    requires Storable<T>
  {
    return load({});
  }

  [[nodiscard]] Tensor part(const detail::Slice& slice) const { return {data_.moved(slice.offset), slice.layout}; }

  template <class... Xs>
  [[nodiscard]] auto index(const Where& where, const Xs&... modes) const {
    detail::at(where);
    if constexpr (detail::slices<Xs...>) {
      return part(detail::slice_of(layout_, detail::coordinate(modes...)));
    } else {
      return data_.element(layout_, detail::coordinate(modes...));
    }
  }

  Pointer<T> data_;
  Layout layout_;
};

namespace detail {

template <Element T>
View view_of(const Tensor<T>& tensor) {
  return {address_of(tensor.data()), tensor.layout()};
}

template <class T>
Tensor<T> part_of(const Tensor<T>& tensor, const Slice& slice) {
  return Insider::part(tensor, slice);
}

}  // namespace detail

// clang-format off
template <Element T> void operator+=(const Tensor<T>& x, const Numeric auto& y) { x = x + y; }
template <Element T> void operator-=(const Tensor<T>& x, const Numeric auto& y) { x = x - y; }
template <Element T> void operator*=(const Tensor<T>& x, const Numeric auto& y) { x = x * y; }
template <Element T> void operator/=(const Tensor<T>& x, const Numeric auto& y) { x = x / y; }
// clang-format on

/// The tensor that views the memory at `data` through `layout`.
template <class T>
Tensor<T> make_tensor(const Pointer<T>& data, const Layout& layout) {
  return {data, layout};
}

/// Puts a swizzle on memory that has none, so that one buffer can serve several layouts. `data` must be aligned to the
/// swizzle's period.
template <Element T, std::same_as<ComposedLayout> Swizzled>
Tensor<T> make_tensor(const Pointer<T>& data, const Swizzled& layout, const Where& where = Where::current()) {
  detail::at(where);
  return {Pointer<T>{detail::address_of(data).swizzled(layout.swizzle)}, layout.layout};
}

/// The tensor whose element at each coordinate is that coordinate. Tile and partition it like the data that it shadows,
/// to learn which elements lie inside a shape.
Tensor<Coord> make_identity_tensor(const Shape& shape);

/// The number of elements of the mode at `Path`, or with no path of the whole tensor.
template <int... Path, class T>
Index size(const Tensor<T>& tensor) {
  return size<Path...>(tensor.layout());
}

/// The extents of the mode at `Path`.
template <int... Path, class T>
Shape shape(const Tensor<T>& tensor) {
  return shape<Path...>(tensor.layout());
}

/// The strides of the mode at `Path`.
template <int... Path, class T>
Stride stride(const Tensor<T>& tensor) {
  return stride<Path...>(tensor.layout());
}

/// The number of modes of the mode at `Path`, or with no path of the whole tensor.
template <int... Path, class T>
int rank(const Tensor<T>& tensor) {
  return rank<Path...>(tensor.layout());
}

}  // namespace cutejit
#pragma GCC visibility pop
