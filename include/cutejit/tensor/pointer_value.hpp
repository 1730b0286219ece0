// Pointers as run-time values: chosen by a condition, kept in a `Var`, or made from an integer.
#pragma once

#include <cutejit/lang/variable.hpp>
#include <cutejit/tensor/pointer.hpp>

#pragma GCC visibility push(default)
namespace cutejit {
namespace detail {

Address choose_address(Ref condition, const Address& if_true, const Address& if_false);

/// The address in global memory that `integer` holds. `limit` is the number of bytes that may be used from there on, or
/// `unknown_limit`.
Address address_from(Ref integer, Type element, int alignment, Ref limit);
Ref integer_from(const Address& address);

/// The variables behind a `Var` of a pointer. All else that the trace knows of it is fixed when it is declared.
class AddressRegister {
 public:
  AddressRegister(const Address& first, int alignment, const Where& where);

  [[nodiscard]] Address read() const;
  void write(const Address& address);
  [[nodiscard]] int alignment() const { return form_.alignment; }

 private:
  Address form_;
  Register base_;
  Register offset_;
  Register limit_;
};

}  // namespace detail

/// `condition ? a : b` for pointers. Both must lead into one kind of memory, with one swizzle.
template <Element A, Element B>
  requires std::same_as<const A, const B>
auto select(const Boolean& condition, const Pointer<A>& a, const Pointer<B>& b, const Where& where = Where::current()) {
  detail::at(where);
  return Pointer<std::conditional_t<std::is_const_v<A>, A, B>>{
      detail::choose_address(detail::ref_of(condition), detail::address_of(a), detail::address_of(b))};
}

/// The pointer to global memory that has this address, which must be a multiple of `alignment` bytes. A GPU does not
/// know its bounds. The emulator checks that each access lies in an argument, or in an array that CuteJIT owns.
template <Element T>
Pointer<T> make_pointer(const UInt64& address, int alignment = sizeof(T), const Where& where = Where::current()) {
  detail::at(where);
  return Pointer<T>{detail::address_from(detail::ref_of(address), detail::type_of<T>, alignment,
                                         detail::index_constant(detail::unknown_limit))};
}

/// The address of a pointer to global memory.
template <Element T>
UInt64 integer_address(const Pointer<T>& pointer, const Where& where = Where::current()) {
  detail::at(where);
  return UInt64{detail::integer_from(detail::address_of(pointer))};
}

/// A pointer that keeps its value across run-time loops and branches. Every pointer that is assigned must have the kind
/// of memory, the swizzle and the cache hint of the first, and be known to be aligned to `alignment` bytes.
template <Element T>
class Var<Pointer<T>> {
 public:
  template <std::convertible_to<Pointer<T>> P>
  Var(const P& first, int alignment = sizeof(T), const Where& where = Where::current())
      : register_(detail::address_of(Pointer<T>{first}), alignment, where) {}
  Var(const Var& other, const Where& where = Where::current())
      : Var(other.get(where), other.register_.alignment(), where) {}
  Var(Var&& other) noexcept = default;
  ~Var() = default;

  template <std::convertible_to<Pointer<T>> P>
  Var& operator=(const P& pointer) {
    register_.write(detail::address_of(Pointer<T>{pointer}));
    return *this;
  }
  // NOLINTNEXTLINE(misc-unconventional-assign-operator, bugprone-unhandled-self-assignment): as for any other Var.
  Var& operator=(Var& other) { return *this = other.get({}); }
  Var& operator=(Var&& other) { return *this = other; }  // NOLINT(performance-noexcept-move-constructor)

  Var& operator+=(const Index& elements) { return *this = get({}) + elements; }
  Var& operator-=(const Index& elements) { return *this += -elements; }

  /// Reads the variable. Later assignments do not change the result.
  [[nodiscard]] Pointer<T> get(const Where& where = Where::current()) const {
    detail::at(where);
    return Pointer<T>{register_.read()};
  }

  Pointer<T> operator+(const Index& elements) const { return get({}) + elements; }
  Reference<T> operator[](const detail::Operand& i) const { return get({})[i]; }

 private:
  detail::AddressRegister register_;
};

}  // namespace cutejit
#pragma GCC visibility pop
