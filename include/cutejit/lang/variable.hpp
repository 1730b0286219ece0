// Mutable scalars.
#pragma once

#include <cutejit/lang/value.hpp>

namespace cutejit {

/// A register that keeps its value across run-time loops and branches. `T` is an element type or `Index`.
/// Copying makes another variable; moving does not.
template <class T>
  requires Element<T> || std::same_as<T, Index>
class Var : public detail::ScalarOperators<Var<T>, Boolean> {
 public:
  /// What it holds.
  using value_type = T;

  /// Zero.
  Var(const Where& where = Where::current()) : variable_(declare(where)) {}
  Var(const Var& other, const Where& where = Where::current()) : Var(where) { *this = other; }
  Var(Var&& other) noexcept : variable_(other.variable_) {}
  template <detail::Converts<T> X>
  Var(const X& x, const Where& where = Where::current()) : Var(where) {
    *this = detail::Operand{x};
  }
  ~Var() = default;

  Var& operator=(const detail::Operand& value) {
    detail::write_variable(variable_, detail::index_constant(0), detail::coerce(value, detail::type_of<T>));
    return *this;
  }

  // Not from a const reference, which would turn every value that is assigned into a variable first.
  // NOLINTNEXTLINE(misc-unconventional-assign-operator, bugprone-unhandled-self-assignment)
  Var& operator=(Var& other) { return *this = detail::Operand{other}; }

  /// Its value now.
  [[nodiscard]] detail::ValueFor<T> get(const Where& where = Where::current()) const {
    detail::at(where);
    return detail::ValueFor<T>{ref()};
  }

  explicit operator bool() const { return static_cast<bool>(Boolean{*this}); }

 private:
  friend struct detail::Insider;

  [[nodiscard]] detail::Ref ref() const { return detail::read_variable(variable_, detail::index_constant(0)); }
  [[nodiscard]] detail::Ref inside() const { return variable_; }

  static detail::Ref declare(const Where& where) {
    detail::at(where);
    return detail::emit(detail::Op::Variable, detail::type_of<T>, {}, {1});
  }

  detail::Ref variable_;
};

}  // namespace cutejit
