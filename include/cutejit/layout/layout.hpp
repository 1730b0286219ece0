// Layouts: functions from coordinates to offsets, held as values.
#pragma once

#include <cutejit/core/function_ref.hpp>
#include <cutejit/layout/tuple.hpp>

#pragma GCC visibility push(default)
namespace cutejit {

/// A shape and a stride with the same nesting. A layout of constants works anywhere; one with run-time numbers works in
/// the trace that made them.
class Layout {
 public:
  /// Makes the layout `1:0`, which has one element at offset 0.
  Layout() = default;

  /// Pairs `shape` with `stride`. Throws LayoutError if the two differ in nesting, an extent is negative, or the
  /// offsets overflow.
  Layout(Shape shape, Stride stride, const Where& where = Where::current());

  /// Reads text such as `(4,(2,3)):(1,(4,8))`, or a printed tensor. Throws LayoutError, also for a swizzle.
  static Layout parse(std::string_view text, const Where& where = Where::current());

  /// The extent of each mode.
  [[nodiscard]] const Shape& shape() const { return shape_; }
  /// The step of each mode, in elements.
  [[nodiscard]] const Stride& stride() const { return stride_; }

  /// One mode, as a layout.
  Layout operator[](int mode) const;

  /// The offset of a coordinate. A single index runs over a nested mode, first leaf fastest.
  template <TupleLike... Xs>
    requires(!detail::slices<Xs...>)
  Index operator()(const Xs&... coord) const;

  /// Slices the layout: the result has the modes at which the coordinate has a `_`.
  template <TupleLike... Xs>
    requires detail::slices<Xs...>
  Layout operator()(const Xs&... coord) const;

  friend bool operator==(const Layout&, const Layout&) = default;

 private:
  Shape shape_ = 1;
  Stride stride_ = 0;
};

/// Asks `make_layout` for compact strides with the first mode fastest.
struct LayoutLeft {};
/// Asks `make_layout` for compact strides with the last mode fastest.
struct LayoutRight {};

/// The layout `shape:stride`. Throws LayoutError if the two differ in nesting.
Layout make_layout(const Shape& shape, const Stride& stride, const Where& where = Where::current());
/// The compact layout of `shape` with its first mode fastest, which for a matrix is column-major.
Layout make_layout(const Shape& shape, LayoutLeft order = {}, const Where& where = Where::current());
/// The compact layout of `shape` with its last mode fastest, which for a matrix is row-major.
Layout make_layout(const Shape& shape, LayoutRight order, const Where& where = Where::current());

/// The layout whose modes are `modes`.
Layout make_layout(std::span<const Layout> modes);

/// The layout whose modes are the layouts given, in their order.
template <std::same_as<Layout>... Rest>
Layout make_layout(const Layout& first, const Rest&... rest) {
  return make_layout(std::span<const Layout>{std::array{first, rest...}});
}

/// The compact layout of `shape` that is fastest in the mode whose entry in `order` is least.
Layout make_ordered_layout(const Shape& shape, const Tuple& order, const Where& where = Where::current());

/// A compact layout with the shape of `layout` and its order of strides. Modes of stride 0 keep it.
Layout make_layout_like(const Layout& layout);

/// The layout that maps each coordinate to itself, with a basis stride for each leaf of `shape`.
Layout make_identity_layout(const Shape& shape);

/// The extents of the mode at `Path`.
template <int... Path>
Shape shape(const Layout& layout) {
  return get<Path...>(layout.shape());
}

/// The strides of the mode at `Path`.
template <int... Path>
Stride stride(const Layout& layout) {
  return get<Path...>(layout.stride());
}

/// The mode at `Path`, as a layout: `get<1, 0>(layout)` is `layout[1][0]`.
template <int... Path>
Layout get(const Layout& layout) {
  return {shape<Path...>(layout), stride<Path...>(layout)};
}

/// The number of coordinates of the mode at `Path`, or with no path of the whole layout.
template <int... Path>
Index size(const Layout& layout) {
  return size<Path...>(layout.shape());
}

/// The number of modes of the mode at `Path`, or with no path of the whole layout.
template <int... Path>
int rank(const Layout& layout) {
  return rank<Path...>(layout.shape());
}

/// The levels of nesting of the layout's shape.
inline int depth(const Layout& layout) { return depth(layout.shape()); }
/// Whether every extent and stride is a constant.
inline bool is_static(const Layout& layout) { return is_static(layout.shape()) && is_static(layout.stride()); }

/// One more than the distance between the least and the greatest offset; 0 for an empty layout.
Index cosize(const Layout& layout);

/// The offset of `coord` in `layout`, as `layout(coord)` gives it.
Index crd2idx(const Coord& coord, const Layout& layout, const Where& where = Where::current());

/// The modes that the `_` of `coord` keep, as one list.
Layout slice(const Coord& coord, const Layout& layout, const Where& where = Where::current());

/// The same layout without nesting: each leaf becomes a mode.
Layout flatten(const Layout& layout);

/// The layout made of the modes of `layout` that `modes` names, in that order.
Layout select(const Layout& layout, std::initializer_list<int> modes, const Where& where = Where::current());

/// Nests the modes from `begin` to just before `end` as one mode.
Layout group_modes(const Layout& layout, int begin, int end, const Where& where = Where::current());

/// `layout` with `mode` added as its last mode.
Layout append(const Layout& layout, const Layout& mode);
/// `layout` with `mode` added as its first mode.
Layout prepend(const Layout& layout, const Layout& mode);

/// The layout in CuTe's notation, such as `(4,8):(1,4)`. A run-time number is `?`.
std::string to_string(const Layout& layout);

namespace detail {

/// Where a coordinate leads: a plain offset, and a step along each axis that basis strides name.
struct Offset {
  Ref linear = index_constant(0);
  Refs axes{};
};

Offset offset_of(const Layout& layout, const Coord& coord);

/// A layout that starts somewhere else.
struct Slice {
  Layout layout;
  Offset offset{};
};

Slice slice_of(const Layout& layout, const Coord& coord);

/// One argument is the whole coordinate; several are its modes.
template <TupleLike... Xs>
Coord coordinate(const Xs&... modes) {
  if constexpr (sizeof...(Xs) == 1) {
    return Coord(modes...);
  } else {
    return make_shape(modes...);
  }
}

}  // namespace detail

template <TupleLike... Xs>
  requires(!detail::slices<Xs...>)
Index Layout::operator()(const Xs&... coord) const {
  return crd2idx(detail::coordinate(coord...), *this);
}

template <TupleLike... Xs>
  requires detail::slices<Xs...>
Layout Layout::operator()(const Xs&... coord) const {
  return slice(detail::coordinate(coord...), *this);
}

}  // namespace cutejit
#pragma GCC visibility pop
