// CuTe's layout algebra. Each operation returns a layout that meets its definition, or throws LayoutError. What depends
// on run-time numbers is checked when the function runs, before the launch if host values decide it.
#pragma once

#include <cutejit/layout/layout.hpp>

#pragma GCC visibility push(default)
namespace cutejit {

/// The right-hand side of a composition, divide or product: one layout for the whole, or a tiler for each mode.
class Tiler {
 public:
  /// Tiles the whole by one layout.
  Tiler(const Layout& layout) : layout_(layout) {}

  /// A number `n` is the layout `n:1`; a list tiles mode by mode; `_` leaves a mode alone.
  Tiler(const Tuple& shape);
  template <TupleLike X>
    requires(!std::derived_from<X, Tuple>)
  Tiler(const X& leaf) : Tiler(Tuple(leaf)) {}

  /// Tiles each mode by its own entry of `modes`.
  Tiler(std::initializer_list<Tiler> modes) : kind_(Kind::ByMode), modes_(modes) {}
  explicit Tiler(std::vector<Tiler> modes) : kind_(Kind::ByMode), modes_(std::move(modes)) {}

  /// Whether this is a list of tilers, one for each mode.
  [[nodiscard]] bool is_by_mode() const { return kind_ == Kind::ByMode; }
  /// Whether this tiler was made from one number.
  [[nodiscard]] bool is_number() const { return kind_ == Kind::Number; }
  /// Whether this tiler is `_`, which leaves its mode alone.
  [[nodiscard]] bool is_underscore() const { return kind_ == Kind::Underscore; }
  /// The layout of a tiler that is not by mode.
  [[nodiscard]] const Layout& layout() const { return layout_; }
  /// The tiler of each mode, for a tiler that is by mode.
  [[nodiscard]] const std::vector<Tiler>& modes() const { return modes_; }

 private:
  enum class Kind : std::uint8_t { Whole, Number, Underscore, ByMode };

  Kind kind_ = Kind::Whole;
  Layout layout_;
  std::vector<Tiler> modes_;
};

/// A tiler with one of `modes` for each mode.
template <std::convertible_to<Tiler>... Xs>
Tiler make_tile(const Xs&... modes) {
  return Tiler(std::vector<Tiler>{Tiler(modes)...});
}

/// The layout with the fewest modes that maps each single index to the same offset as `layout` does.
Layout coalesce(const Layout& layout);

/// `coalesce` applied within each mode that is a leaf of `profile`.
Layout coalesce(const Layout& layout, const Tuple& profile, const Where& where = Where::current());

/// Drops the modes of stride 0 from `layout`, and coalesces the rest.
Layout filter(const Layout& layout);

/// The layout R with R(i) == a(b(i)) for every i, and b's nesting. The last mode of `a` extends without bound.
/// By mode, the modes that `b` does not reach are dropped.
Layout composition(const Layout& a, const Tiler& b, const Where& where = Where::current());

/// The ordered layout R for which (layout, R) reaches no offset twice, and has a cosize of at least `cotarget`.
Layout complement(const Layout& layout, const Index& cotarget, const Where& where = Where::current());
/// The complement that only fills the gaps in `layout`, with no `cotarget` to reach.
Layout complement(const Layout& layout, const Where& where = Where::current());

/// A layout R, as large as is certain, with layout(R(i)) == i.
Layout right_inverse(const Layout& layout, const Where& where = Where::current());

/// A layout R with layout(R(layout(i))) == layout(i). The strides must be constants.
Layout left_inverse(const Layout& layout, const Where& where = Where::current());

/// Splits `layout` into (tile, rest), where the tile is its composition with `tiler`. A tiler that is by mode splits
/// each mode on its own.
Layout logical_divide(const Layout& layout, const Tiler& tiler, const Where& where = Where::current());
/// Divides as `logical_divide` does, and groups the result as ((tile modes), (rest modes)).
Layout zipped_divide(const Layout& layout, const Tiler& tiler, const Where& where = Where::current());
/// Divides as `logical_divide` does, and groups the result as ((tile modes), rest modes...).
Layout tiled_divide(const Layout& layout, const Tiler& tiler, const Where& where = Where::current());
/// Divides as `logical_divide` does, and groups the result as (tile modes..., rest modes...).
Layout flat_divide(const Layout& layout, const Tiler& tiler, const Where& where = Where::current());

/// Repeats `block` as `tiler` says: (block, copies), within each mode for a by-mode tiler.
Layout logical_product(const Layout& block, const Tiler& tiler, const Where& where = Where::current());
/// Repeats `block` as `logical_product` does, and groups the result as ((block modes), (modes of the copies)).
Layout zipped_product(const Layout& block, const Tiler& tiler, const Where& where = Where::current());
/// Repeats `block` as `logical_product` does, and groups the result as ((block modes), modes of the copies...).
Layout tiled_product(const Layout& block, const Tiler& tiler, const Where& where = Where::current());
/// Repeats `block` as `logical_product` does, and groups the result as (block modes..., modes of the copies...).
Layout flat_product(const Layout& block, const Tiler& tiler, const Where& where = Where::current());

/// Repeats `block` as `copies` says, with whole blocks side by side: each mode of the result is (block, copies).
Layout blocked_product(const Layout& block, const Layout& copies, const Where& where = Where::current());
/// Repeats `block` as `copies` says, with the blocks interleaved: each mode of the result is (copies, block).
Layout raked_product(const Layout& block, const Layout& copies, const Where& where = Where::current());

/// Repeats `block` until it has the mode sizes of `shape`. `order` ranks the modes in which it repeats, fastest first;
/// by default the first is fastest.
Layout tile_to_shape(const Layout& block, const Shape& shape, const Tuple& order = 0,
                     const Where& where = Where::current());

/// The layout of the same memory, in elements `factor` times as large.
Layout upcast(const Layout& layout, std::int64_t factor, const Where& where = Where::current());
/// The layout of the same memory, in elements `factor` times as small. A mode must have stride 1.
Layout downcast(const Layout& layout, std::int64_t factor, const Where& where = Where::current());

/// The layout of the same memory, in elements of `to_bits` bits in place of `from_bits`. One must divide the other, and
/// larger elements must be made of whole groups of neighbours.
Layout recast_layout(const Layout& layout, int from_bits, int to_bits, const Where& where = Where::current());

/// How many elements at the start of both layouts are certainly consecutive in both.
std::int64_t max_common_vector(const Layout& a, const Layout& b, const Where& where = Where::current());

/// A tile, and the map from (thread, value) to an index into it.
struct ThreadValueLayout {
  Shape tile;     ///< The shape of the tile that all threads cover together.
  Layout layout;  ///< From (thread, value) to an index into the tile, which counts with the first mode fastest.
};

/// Gives each thread of `threads` a block of `values`; both map tile coordinates to numbers.
ThreadValueLayout make_layout_tv(const Layout& threads, const Layout& values, const Where& where = Where::current());

/// The tiler as text.
std::string to_string(const Tiler& tiler);

}  // namespace cutejit
#pragma GCC visibility pop
