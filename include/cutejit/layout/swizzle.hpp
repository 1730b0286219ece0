// Swizzles, which spread a tile over the banks of shared memory.
#pragma once

#include <cutejit/layout/algebra.hpp>

#pragma GCC visibility push(default)
namespace cutejit {

/// Xors `bits` bits of an offset into the bits `shift` places below them. The lowest `base` bits never change.
class Swizzle {
 public:
  /// Makes the swizzle that leaves every offset as it is.
  Swizzle() = default;

  /// Makes CuTe's `Swizzle<bits, base, shift>`. A negative `shift` xors upwards. Throws LayoutError if the two groups
  /// of bits overlap.
  Swizzle(int bits, int base, int shift, const Where& where = Where::current());

  /// How many bits of an offset may change.
  [[nodiscard]] int bits() const { return bits_; }
  /// How many of the lowest bits are neither read nor changed.
  [[nodiscard]] int base() const { return base_; }
  /// The distance from the bits that change to the bits that are xored into them.
  [[nodiscard]] int shift() const { return shift_; }

  /// The pattern repeats after this many offsets.
  [[nodiscard]] std::int64_t period() const;

  /// The swizzled `offset`.
  Index operator()(const Index& offset) const;

  friend bool operator==(const Swizzle&, const Swizzle&) = default;

 private:
  int bits_ = 0;
  int base_ = 0;
  int shift_ = 0;
};

/// The function `swizzle(layout(coordinate))`. Offsets are in elements.
struct ComposedLayout {
  Swizzle swizzle;  ///< Is applied to the offsets that `layout` gives.
  Layout layout;    ///< Maps a coordinate to its offset before the swizzle.

  ComposedLayout(const Swizzle& outer, const Layout& inner) : swizzle(outer), layout(inner) {}
  ComposedLayout(const Layout& plain) : layout(plain) {}

  /// Reads text such as `Sw<3,3,3> o (8,64):(64,1)`, or what CuTe prints. A swizzle that acts on byte addresses there
  /// becomes one on offsets in elements. Throws LayoutError.
  static ComposedLayout parse(std::string_view text, const Where& where = Where::current());

  template <TupleLike... Xs>
    requires(!detail::slices<Xs...>)
  Index operator()(const Xs&... coord) const {
    return swizzle(layout(coord...));
  }

  friend bool operator==(const ComposedLayout&, const ComposedLayout&) = default;
};

/// Puts `swizzle` on the offsets of `layout`.
inline ComposedLayout composition(const Swizzle& swizzle, const Layout& layout) { return {swizzle, layout}; }

/// Composes the layout of `a` with `b`, and keeps the swizzle.
inline ComposedLayout composition(const ComposedLayout& a, const Tiler& b, const Where& where = Where::current()) {
  return {a.swizzle, composition(a.layout, b, where)};
}

/// The `logical_divide` of the layout of `a`, under the same swizzle.
inline ComposedLayout logical_divide(const ComposedLayout& a, const Tiler& tiler,
                                     const Where& where = Where::current()) {
  return {a.swizzle, logical_divide(a.layout, tiler, where)};
}
/// The `zipped_divide` of the layout of `a`, under the same swizzle.
inline ComposedLayout zipped_divide(const ComposedLayout& a, const Tiler& tiler,
                                    const Where& where = Where::current()) {
  return {a.swizzle, zipped_divide(a.layout, tiler, where)};
}
/// The modes of `a` that `modes` names, in that order, under the same swizzle.
inline ComposedLayout select(const ComposedLayout& a, std::initializer_list<int> modes,
                             const Where& where = Where::current()) {
  return {a.swizzle, select(a.layout, modes, where)};
}
/// Repeats the layout of `block` until it has the mode sizes of `shape`, and keeps the swizzle.
inline ComposedLayout tile_to_shape(const ComposedLayout& block, const Shape& shape, const Tuple& order = 0,
                                    const Where& where = Where::current()) {
  return {block.swizzle, tile_to_shape(block.layout, shape, order, where)};
}

/// The number of coordinates of the mode at `Path`, or with no path of the whole layout.
template <int... Path>
Index size(const ComposedLayout& composed) {
  return size<Path...>(composed.layout);
}

/// The number of elements that holds every offset of `composed`, wherever the swizzle moves it.
Index cosize(const ComposedLayout& composed);

/// The swizzle as text, such as `Sw<3,3,3>`.
std::string to_string(const Swizzle& swizzle);
/// The swizzled layout as text, such as `Sw<3,3,3> o (8,64):(64,1)`.
std::string to_string(const ComposedLayout& composed);

}  // namespace cutejit
#pragma GCC visibility pop
