// Nested tuples of indices: shapes, strides and coordinates.
#pragma once

#include <cutejit/lang/value.hpp>

#include <initializer_list>
#include <span>

#pragma GCC visibility push(default)
namespace cutejit {

/// The type of `_`.
struct Underscore {};

/// In a coordinate, keeps a whole mode. In a tiler, leaves a mode as it is.
inline constexpr Underscore _;

/// An `Index`, or a list of tuples. `{4, {2, 3}}` is a list; so is `{4}`, which differs from `4`.
class Tuple {
 public:
  /// The empty list.
  Tuple() = default;
  template <Integer X>
  Tuple(const X& x) : kind_(Kind::Integer), value_(x) {}
  Tuple(Underscore /*all*/) : kind_(Kind::Underscore) {}
  Tuple(std::initializer_list<Tuple> modes) : modes_(modes) {}
  explicit Tuple(std::vector<Tuple> modes) : modes_(std::move(modes)) {}

  /// A stride that steps coordinate `axis` by `scale`, where an ordinary one steps an offset. Prints as `scale@axis`.
  static Tuple basis(int axis, const Index& scale = 1);

  /// Reads text such as `(4,(2,3))`. Throws LayoutError.
  static Tuple parse(std::string_view text, const Where& where = Where::current());

  /// Whether this is a number or `_`, and not a list.
  [[nodiscard]] bool is_leaf() const { return kind_ != Kind::List; }
  /// Whether this is `_`.
  [[nodiscard]] bool is_underscore() const { return kind_ == Kind::Underscore; }

  /// The axis of a basis stride; -1 for anything else.
  [[nodiscard]] int axis() const { return axis_; }

  /// A leaf's number. Throws LayoutError for a list or `_`.
  [[nodiscard]] const Index& index() const;

  /// The modes of a list. A leaf is its own only mode.
  [[nodiscard]] std::span<const Tuple> modes() const { return is_leaf() ? std::span{this, 1} : std::span{modes_}; }

  /// The mode with this number. Throws LayoutError if there is no such mode.
  const Tuple& operator[](int mode) const;

  /// Whether both have the same nesting, and certainly the same numbers.
  friend bool operator==(const Tuple& a, const Tuple& b) { return a.equals(b); }

 private:
  enum class Kind : std::uint8_t { List, Integer, Underscore };

  [[nodiscard]] bool equals(const Tuple& other) const;

  Kind kind_ = Kind::List;
  int axis_ = -1;
  Index value_;
  std::vector<Tuple> modes_;
};

/// A tuple of extents.
using Shape = Tuple;
/// A tuple of steps.
using Stride = Tuple;
/// A tuple of positions.
using Coord = Tuple;

/// A coordinate with a `_` in it: it selects a slice, not an element.
class SliceCoord : public Tuple {
 public:
  explicit SliceCoord(const Tuple& coord) : Tuple(coord) {}
};

/// An integer, a tuple or `_`.
template <class X>
concept TupleLike = Integer<X> || std::derived_from<X, Tuple> || std::same_as<X, Underscore>;

namespace detail {

template <class... Xs>
inline constexpr bool slices = ((std::same_as<Xs, Underscore> || std::same_as<Xs, SliceCoord>) || ...);

template <int... Path>
const Tuple& descend(const Tuple& tuple) {
  const Tuple* mode = &tuple;
  ((mode = &(*mode)[Path]), ...);
  return *mode;
}

Index product(const Tuple& tuple);

}  // namespace detail

/// The list of `modes`, even if there is only one.
template <TupleLike... Xs>
Shape make_shape(const Xs&... modes) {
  return Shape(std::vector<Tuple>{Tuple(modes)...});
}

/// The list of `modes` as a stride, even if there is only one.
template <TupleLike... Xs>
Stride make_stride(const Xs&... modes) {
  return make_shape(modes...);
}

/// The list of `modes` as a coordinate. With a `_` among the modes, the result selects a slice.
template <TupleLike... Xs>
auto make_coord(const Xs&... modes) {
  return std::conditional_t<detail::slices<Xs...>, SliceCoord, Coord>(make_shape(modes...));
}

/// The mode at `Path`: `get<1, 0>(t)` is `t[1][0]`.
template <int... Path>
Tuple get(const Tuple& tuple) {
  return detail::descend<Path...>(tuple);
}

/// The product of the leaves of the mode at `Path`.
template <int... Path>
Index size(const Tuple& tuple) {
  return detail::product(detail::descend<Path...>(tuple));
}

/// The number of modes of the mode at `Path`, or with no path of the whole tuple. A leaf has one.
template <int... Path>
int rank(const Tuple& tuple) {
  return static_cast<int>(detail::descend<Path...>(tuple).modes().size());
}

/// The levels of nesting in `tuple`; 0 for a leaf.
int depth(const Tuple& tuple);

/// Whether `a` and `b` have the same nesting.
bool congruent(const Tuple& a, const Tuple& b);

/// Whether every number in `tuple` is a constant.
bool is_static(const Tuple& tuple);

/// The leaves of `tuple` as one list. A leaf stays a leaf.
Tuple flatten(const Tuple& tuple);

/// The list that has the size of each mode of `tuple`.
Tuple product_each(const Tuple& tuple);

/// The modes of `tuple` that `modes` names, in that order.
Tuple select(const Tuple& tuple, std::initializer_list<int> modes, const Where& where = Where::current());
/// Nests the modes from `begin` to just before `end` as one mode.
Tuple group_modes(const Tuple& tuple, int begin, int end, const Where& where = Where::current());
/// `tuple` with `mode` added as its last mode.
Tuple append(const Tuple& tuple, const Tuple& mode);
/// `tuple` with `mode` added as its first mode.
Tuple prepend(const Tuple& tuple, const Tuple& mode);
/// How many tiles cover each mode of `shape`. Modes that `tile` does not reach keep their size.
Shape count_tiles(const Shape& shape, const Shape& tile, const Where& where = Where::current());

/// The coordinate of `index` in `shape`, first mode fastest, with the nesting of `shape`.
Coord idx2crd(const Coord& index, const Shape& shape, const Where& where = Where::current());

/// Whether each leaf of `a` is below the same leaf of `b`: the test that a coordinate lies inside a shape.
Condition elem_less(const Coord& a, const Shape& b, const Where& where = Where::current());

/// The tuple in CuTe's notation, without spaces. A run-time number is `?`.
std::string to_string(const Tuple& tuple);

}  // namespace cutejit
#pragma GCC visibility pop
