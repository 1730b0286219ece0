// Mutable scalars.
#pragma once

#include <cutejit/core/compound_element.hpp>
#include <cutejit/lang/value.hpp>

#pragma GCC visibility push(default)
namespace cutejit {

template <class T>
class Pointer;

namespace detail {

template <class P>
inline constexpr bool is_element_pointer = false;
template <Element T>
inline constexpr bool is_element_pointer<Pointer<T>> = true;

/// The variable of the graph behind a `Var`.
///
/// Moving one makes another with the same value, since the source may be assigned again, as `std::swap` does. But a
/// container that grows inside a branch or loop must keep the variables that were declared outside it. So a source
/// that is destroyed before either side is assigned hands its variable on to its heir.
class Register {
 public:
  Register(Type type, const Where& where);
  Register(Register&& source) noexcept;
  Register& operator=(Register&&) = delete;
  ~Register();

  [[nodiscard]] Ref variable() const { return variable_; }
  [[nodiscard]] Ref read() const;
  void write(const Operand& value);
  /// Stores `value`, which already has the variable's type.
  void write(Ref value);

 private:
  void leave_line();

  Ref variable_;
  Register* source_ = nullptr;
  Register* heir_ = nullptr;
  std::uint32_t moved_in_ = 0;  ///< The region in which its heir was made.
};

}  // namespace detail

/// A register that keeps its value across run-time loops and branches. `T` is an element type, `Index`, a `Pointer` or
/// a compound. It copies, moves and swaps as a native variable does.
template <class T>
  requires Element<T> || std::same_as<T, Index> || detail::is_element_pointer<T> || CompoundElement<T>
class Var : public detail::ScalarOperators<Var<T>, Boolean> {
 public:
  /// The type of the value that the variable holds.
  using value_type = T;

  /// Declares a variable that starts as zero.
  Var(const Where& where = Where::current()) : register_(detail::type_of<T>, where) {}
  Var(const Var& other, const Where& where = Where::current()) : Var(where) { *this = other; }
  Var(Var&& other) noexcept = default;
  /// Declares a variable that starts as `x`.
  template <detail::Converts<T> X>
  Var(const X& x, const Where& where = Where::current()) : Var(where) {
    *this = detail::Operand{x};
  }
  ~Var() = default;

  /// Stores `value` in the variable. Unlike rebinding a `Value`, this works inside run-time loops and branches.
  Var& operator=(const detail::Operand& value) {
    register_.write(value);
    return *this;
  }

  // Not from a const reference, which would turn every value that is assigned into a variable first.
  // NOLINTNEXTLINE(misc-unconventional-assign-operator, bugprone-unhandled-self-assignment)
  Var& operator=(Var& other) { return *this = detail::Operand{other}; }

  /// Reads the variable. Later assignments do not change the result.
  [[nodiscard]] detail::ValueFor<T> get(const Where& where = Where::current()) const {
    detail::at(where);
    return detail::ValueFor<T>{ref()};
  }

  explicit operator bool() const { return static_cast<bool>(Boolean{*this}); }

 private:
  friend struct detail::Insider;

  [[nodiscard]] detail::Ref ref() const { return register_.read(); }
  [[nodiscard]] detail::Ref inside() const { return register_.variable(); }

  detail::Register register_;
};

}  // namespace cutejit
#pragma GCC visibility pop
