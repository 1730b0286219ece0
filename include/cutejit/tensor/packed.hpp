// Numbers of 4 bits, two to a byte with the first in its lower half. An array of bytes becomes a tensor of them by
// `recast`.
#pragma once

#include <cutejit/core/one_of.hpp>
#include <cutejit/tensor/pointer.hpp>

#pragma GCC visibility push(default)
namespace cutejit {

/// A signed integer of 4 bits. It is read as `int8_t`, and a store keeps a value's lower 4 bits.
struct int4b_t {};
/// An unsigned integer of 4 bits. It is read as `uint8_t`, and a store keeps a value's lower 4 bits.
struct uint4b_t {};
/// A float of 4 bits that is 0, 0.5, 1, 1.5, 2, 3, 4 or 6, with a sign. It is read as `float`. A store rounds to
/// nearest even and saturates, and NaN becomes 6. Reading and storing both need Blackwell.
struct float_e2m1_t {};

/// An element of 4 bits.
template <class T>
concept Packed = detail::OneOf<std::remove_const_t<T>, int4b_t, uint4b_t, float_e2m1_t>;

/// What a tensor can hold in memory.
template <class T>
concept Storable = Element<T> || Packed<T>;

/// The bits that an element takes in memory.
template <Storable T>
inline constexpr int sizeof_bits = Packed<T> ? 4 : 8 * static_cast<int>(sizeof(T));

namespace detail {

template <Storable T>
inline constexpr Type storage_of = Packed<T> ? Type::U8 : type_of<T>;

template <class T>
inline constexpr Type packed_type = std::same_as<std::remove_const_t<T>, int4b_t>    ? Type::I4
                                    : std::same_as<std::remove_const_t<T>, uint4b_t> ? Type::U4
                                                                                     : Type::E2M1;

/// An address in half bytes.
struct PackedAddress {
  Address bytes;
  Index offset{};

  /// The elements, which are of the type `packed`, each widened to a byte or to a float.
  [[nodiscard]] Refs load_all(const Layout& layout, Type packed) const;
  void store_all(const Layout& layout, const Refs& values) const;
  /// The address of the byte. The offset must be even.
  [[nodiscard]] Address unpacked() const;
};

}  // namespace detail

/// A pointer to 4-bit elements. They are read one by one or as whole tensors. They are written only as whole tensors,
/// which in memory must make up whole bytes, since two threads could not share one.
template <Packed T>
class Pointer<T> {
 public:
  /// What reading an element gives.
  using value_type =
      std::conditional_t<detail::packed_type<T> == detail::Type::E2M1, float,
                         std::conditional_t<detail::packed_type<T> == detail::Type::I4, std::int8_t, std::uint8_t>>;

  explicit Pointer(const detail::Address& bytes, const Index& offset = 0) : address_{bytes, offset} {}

  /// The kind of memory that it points into.
  [[nodiscard]] Space space() const { return address_.bytes.space(); }
  Pointer operator+(const Index& elements) const { return Pointer{address_.bytes, address_.offset + elements}; }

 private:
  friend struct detail::Insider;
  friend class Tensor<T>;

  /// The address of its byte.
  [[nodiscard]] detail::Address address() const { return address_.unpacked(); }

  [[nodiscard]] Pointer moved(const detail::Offset& offset) const { return *this + Index{offset.linear}; }
  [[nodiscard]] Value<value_type> element(const Layout& layout, const Coord& coord) const {
    return Value<value_type>{(*this + layout(coord)).load_all({}).front()};
  }
  [[nodiscard]] detail::Refs load_all(const Layout& layout) const {
    return address_.load_all(layout, detail::packed_type<T>);
  }
  void store_all(const Layout& layout, const detail::Refs& values) const { address_.store_all(layout, values); }

  detail::PackedAddress address_;
};

/// The same address as a pointer to `U`.
template <Storable U, Storable T>
Pointer<U> recast_ptr(const Pointer<T>& pointer, const Where& where = Where::current()) {
  detail::at(where);
  return Pointer<U>{detail::address_of(pointer).recast(detail::storage_of<U>)};
}

}  // namespace cutejit
#pragma GCC visibility pop
