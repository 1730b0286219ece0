// Pointers into global memory, shared memory and registers.
#pragma once

#include <cutejit/layout/swizzle.hpp>

#pragma GCC visibility push(default)
namespace cutejit {

template <class T>
class Tensor;

namespace detail {

/// The `limit` of a pointer that was made from an integer.
inline constexpr std::int64_t unknown_limit = -1;

/// A pointer with its type erased. The offset stays apart from the base, since a swizzle acts on the offset alone.
struct Address {
  Ref base;  ///< The machine's pointer, whose type names its space.
  Type element = Type::Void;
  int alignment = 1;    ///< What the base is a multiple of, in bytes.
  bool narrow = false;  ///< Every offset that is in bounds fits 31 bits.
  Swizzle swizzle{};
  Index offset{};  ///< The distance from the base, in elements.
  Ref limit{};     ///< The bytes from the base on that may be used.
  CacheHint hint = CacheHint::Normal;

  [[nodiscard]] Space space() const { return space_of(base.type); }

  [[nodiscard]] Address advanced(const Index& elements) const {
    return {base, element, alignment, narrow, swizzle, offset + elements, limit, hint};
  }

  /// The address `by` further on. Throws LayoutError for an offset with basis strides.
  [[nodiscard]] Address moved(const Offset& by) const;
  /// The address of the element at `coord`. With assertions, it checks that `coord` lies in the layout's shape.
  [[nodiscard]] Address element_at(const Layout& layout, const Coord& coord) const;

  [[nodiscard]] Address hinted(CacheHint wanted) const;
  [[nodiscard]] Address swizzled(const Swizzle& wanted) const;
  /// The machine's pointer. Not for registers. With assertions, `used_bytes` from it on are checked to be in bounds,
  /// and so they are on the emulator if it cannot tell the bounds by itself.
  [[nodiscard]] Ref pointer(const Index& used_bytes = 0) const;

  /// Whether it is certainly a multiple of `bytes`, and that many bytes from it on are not swizzled apart.
  [[nodiscard]] bool is_aligned(int bytes) const;

  /// The same place, aligned as `is_aligned` asks, if checks of the host's strides and offsets can make it so.
  [[nodiscard]] std::optional<Address> aligned_to(int bytes) const;
  /// The same place, as elements of another type.
  [[nodiscard]] Address recast(Type to) const;

  [[nodiscard]] Ref load() const;
  void store(Ref value) const;
  /// One instruction for consecutive elements in memory. A store may also fill one register of 32 bits.
  [[nodiscard]] Refs load(int count) const;
  void store(const Refs& values) const;
};

/// The address that a pointer or a reference holds.
template <class X>
Address address_of(const X& x) {
  return Insider::address(x);
}

/// Warns of an element that has a name, was assigned at `where`, and is destroyed unread.
void warn_of_lost_store(const Where& where) noexcept;

/// A tensor with its type erased.
struct View {
  Address address;
  Layout layout;
};

/// Every element, first mode fastest, by the widest accesses that are certainly aligned. The shape must be constant.
Refs load_all(const View& view);
void store_all(const View& view, const Refs& values);

}  // namespace detail

/// An element in memory, as `x(i)` gives it. It holds the value that was there when it was written down. Assigning to
/// the temporary stores; once it has a name, it is only that value, and assigning what is never read gives a warning.
template <Element T>
class Reference : public Value<std::remove_const_t<T>> {
  using Loaded = Value<std::remove_const_t<T>>;

 public:
  explicit Reference(const detail::Address& address)
      : Loaded(address.load()), address_(address), where_(detail::here()) {}
  Reference(const Reference&) = default;
  ~Reference() {
    if (this->awaits_read()) detail::warn_of_lost_store(assigned_);
  }

  Reference& operator=(Loaded value) & {  // NOLINT(performance-unnecessary-value-param)
    assigned_ = detail::here();
    Loaded::operator=(std::move(value));
    this->expect_read();
    return *this;
  }
  Reference& operator=(const Reference& other) & {  // NOLINT(bugprone-unhandled-self-assignment)
    return *this = static_cast<const Loaded&>(other);
  }

  // NOLINTNEXTLINE(misc-unconventional-assign-operator): a chained assignment would see the old value.
  void operator=(const Loaded& value) &&
    requires(!std::is_const_v<T>)
  {
    detail::at(where_);
    address_.store(detail::ref_of(value));
  }

  // A compiler quotes the line of a deleted function, and generic code can still ask whether it may assign.
  template <Scalar X>
    requires std::is_const_v<T>
  void operator=(const X&) && = delete;  // A tensor of const elements cannot be written.
  template <Scalar X>
    requires(!std::is_const_v<T> && !detail::Converts<X, T>)
  void operator=(const X&) && = delete;  // A floating-point value needs cast<T> to be stored as an integer.

 private:
  friend struct detail::Insider;

  [[nodiscard]] const detail::Address& address() const { return address_; }

  detail::Address address_;
  Where where_;
  Where assigned_;
};

/// A traced pointer. As a parameter of a jit function it takes an array of any shape.
template <class T>
class Pointer {
  static_assert(Element<T>,
                "a Pointer or Tensor holds bool, an integer, float, double or one of the narrow floats; or a "
                "std::complex, std::array or plain struct of those");

 public:
  /// What reading an element gives.
  using value_type = std::remove_const_t<T>;

  explicit Pointer(const detail::Address& address) : address_(address) {}

  template <class U>
    requires std::same_as<const U, T>
  Pointer(const Pointer<U>& writable) : address_(detail::address_of(writable)) {}

  /// The kind of memory that it points into.
  [[nodiscard]] Space space() const { return address_.space(); }

  /// The pointer that is `elements` further on.
  Pointer operator+(const Index& elements) const { return Pointer{address_.advanced(elements)}; }

  /// The element `i` places further on. Assigning to the result stores.
  Reference<T> operator[](const detail::Operand& i) const {
    return Reference<T>{address_.advanced(Index{detail::coerce(i, detail::Type::Index)})};
  }

 private:
  friend struct detail::Insider;
  friend class Tensor<T>;

  [[nodiscard]] const detail::Address& address() const { return address_; }

  [[nodiscard]] Pointer moved(const detail::Offset& offset) const { return Pointer{address_.moved(offset)}; }

  [[nodiscard]] Reference<T> element(const Layout& layout, const Coord& coord) const {
    return Reference<T>{address_.element_at(layout, coord)};
  }
  [[nodiscard]] detail::Refs load_all(const Layout& layout) const { return detail::load_all({address_, layout}); }
  void store_all(const Layout& layout, const detail::Refs& values) const {
    detail::store_all({address_, layout}, values);
  }

  detail::Address address_;
};

/// The origin of an identity tensor, whose elements are coordinates.
template <>
class Pointer<Coord> {
 public:
  /// What reading an element gives.
  using value_type = Coord;

  explicit Pointer(const Coord& origin) : origin_(origin) {}

  /// The coordinate that offset 0 stands for.
  [[nodiscard]] const Coord& origin() const { return origin_; }

 private:
  friend class Tensor<Coord>;

  [[nodiscard]] Pointer moved(const detail::Offset& offset) const;
  [[nodiscard]] Coord element(const Layout& layout, const Coord& coord) const {
    return moved(detail::offset_of(layout, coord)).origin_;
  }

  Coord origin_;
};

}  // namespace cutejit
#pragma GCC visibility pop
