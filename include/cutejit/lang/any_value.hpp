// Scalars whose type is chosen while tracing, and not when the C++ is compiled. They cost nothing in the kernel.
#pragma once

#include <cutejit/core/element_type.hpp>
#include <cutejit/lang/variable.hpp>

#pragma GCC visibility push(default)
namespace cutejit {

class AnyValue;
class AnyVar;

namespace detail {

/// An operand of an operation on an `AnyValue`: that, an `AnyVar`, or any scalar.
struct AnyOperand : Operand {
  template <Scalar X>
  AnyOperand(const X& x, const Where& where = Where::current()) : Operand(x, where) {}
  AnyOperand(const AnyValue& x, const Where& where = Where::current());
  AnyOperand(const AnyVar& x, const Where& where = Where::current());
};

/// Throws TraceError unless `what`, which has the type `held`, may be taken as `wanted`.
void expect_type(std::string_view what, Type held, Type wanted);

Ref negation_of(const Operand& x);
Ref complement_of(const Operand& x);
Ref magnitude_of(const Operand& x);
Ref selection_of(Ref condition, const Operand& a, const Operand& b);

/// Gives `AnyValue` and `AnyVar` their operations. Types combine exactly as they do for a `Value`. It is a template
/// only because `Result`, which is `AnyValue`, is not complete yet.
template <class Result>
class AnyOperators {
  using X = const AnyOperand&;

  friend Result operator+(X a, X b) { return Result{arithmetic(Op::Add, a, b)}; }
  friend Result operator-(X a, X b) { return Result{arithmetic(Op::Sub, a, b)}; }
  friend Result operator*(X a, X b) { return Result{arithmetic(Op::Mul, a, b)}; }
  friend Result operator/(X a, X b) { return Result{arithmetic(Op::Div, a, b)}; }
  friend Result operator%(X a, X b) { return Result{arithmetic(Op::Rem, a, b)}; }
  friend Result operator&(X a, X b) { return Result{arithmetic(Op::And, a, b)}; }
  friend Result operator|(X a, X b) { return Result{arithmetic(Op::Or, a, b)}; }
  friend Result operator^(X a, X b) { return Result{arithmetic(Op::Xor, a, b)}; }
  friend Result operator<<(X a, X b) { return Result{arithmetic(Op::Shl, a, b)}; }
  friend Result operator>>(X a, X b) { return Result{arithmetic(Op::Shr, a, b)}; }
  friend Result operator-(X a) { return Result{negation_of(a)}; }
  friend Result operator~(X a) { return Result{complement_of(a)}; }

  friend Boolean operator==(X a, X b) { return Boolean{compare(Op::Eq, a, b)}; }
  friend Boolean operator!=(X a, X b) { return Boolean{compare(Op::Ne, a, b)}; }
  friend Boolean operator<(X a, X b) { return Boolean{compare(Op::Lt, a, b)}; }
  friend Boolean operator<=(X a, X b) { return Boolean{compare(Op::Le, a, b)}; }
  friend Boolean operator>(X a, X b) { return Boolean{compare(Op::Lt, b, a)}; }
  friend Boolean operator>=(X a, X b) { return Boolean{compare(Op::Le, b, a)}; }

  friend Result min(X a, X b) { return Result{arithmetic(Op::Min, a, b)}; }
  friend Result max(X a, X b) { return Result{arithmetic(Op::Max, a, b)}; }
  friend Result abs(X a) { return Result{magnitude_of(a)}; }
  friend Result select(const Boolean& condition, X a, X b) { return Result{selection_of(ref_of(condition), a, b)}; }
};

}  // namespace detail

/// A `Value` of any element type. It has the arithmetic, bit and comparison operators, `min`, `max`, `abs`, `select`
/// and `cast`; `visit_typed` leads to everything else. As a parameter of a jit function it takes a number of any type,
/// and each type gets a specialisation.
class AnyValue : public detail::Name, public detail::AnyOperators<AnyValue> {
 public:
  AnyValue(const AnyValue& other, const Where& where = Where::current()) : Name(detail::ref_of(other), where) {}
  AnyValue(const AnyVar& variable, const Where& where = Where::current());
  /// Holds `x` with its own type. An `Index` becomes an `int64_t`.
  template <Scalar X>
  AnyValue(const X& x, const Where& where = Where::current()) : AnyValue(detail::Operand{x, where}.ref, where) {}
  explicit AnyValue(detail::Ref ref, const Where& where = {});
  ~AnyValue() = default;

  /// Rebinds the name, as for a `Value`. The type may change.
  AnyValue& operator=(AnyValue other) & {
    rebind(other);
    return *this;
  }

  /// The element type of the value that it holds now.
  [[nodiscard]] ElementType type() const { return detail::name_of_type(ref().type); }

  /// The same value with its type restored. Throws TraceError if that is not `T`; `cast<T>` converts.
  template <Element T>
  [[nodiscard]] Value<T> as(const Where& where = Where::current()) const {
    detail::at(where);
    detail::expect_type("value", ref().type, detail::type_of<T>);
    return Value<T>{ref()};
  }
};

/// A `Var` of any element type, which is fixed when it is declared. What is assigned converts as it does for a `Var`.
class AnyVar : public detail::AnyOperators<AnyValue> {
 public:
  /// Declares a variable of `type` that starts as zero.
  explicit AnyVar(ElementType type, const Where& where = Where::current())
      : register_(detail::type_named(type), where) {}
  /// Declares a variable with the type and the value of `initial`.
  explicit AnyVar(const AnyValue& initial, const Where& where = Where::current()) : AnyVar(initial.type(), where) {
    *this = initial;
  }
  AnyVar(const AnyVar& other, const Where& where = Where::current()) : AnyVar(other.get(where), where) {}
  AnyVar(AnyVar&& other) noexcept = default;
  ~AnyVar() = default;

  AnyVar& operator=(const detail::AnyOperand& value) {
    register_.write(value);
    return *this;
  }
  AnyVar& operator=(const AnyVar& other) {  // NOLINT(bugprone-unhandled-self-assignment)
    return *this = detail::AnyOperand{other};
  }
  AnyVar& operator+=(const detail::AnyOperand& x) { return *this = *this + x; }
  AnyVar& operator-=(const detail::AnyOperand& x) { return *this = *this - x; }
  AnyVar& operator*=(const detail::AnyOperand& x) { return *this = *this * x; }
  AnyVar& operator/=(const detail::AnyOperand& x) { return *this = *this / x; }

  /// The element type that the variable was declared with.
  [[nodiscard]] ElementType type() const { return detail::name_of_type(detail::element_of(register_.variable())); }

  /// Reads the variable. Later assignments do not change the result.
  [[nodiscard]] AnyValue get(const Where& where = Where::current()) const {
    detail::at(where);
    return AnyValue{register_.read()};
  }

 private:
  detail::Register register_;
};

/// Converts `x` to `T`, as `cast` converts a `Value`.
template <class T>
  requires Element<T> || std::same_as<T, Index>
detail::ValueFor<T> cast(const AnyValue& x, const Where& where = Where::current()) {
  detail::at(where);
  return detail::ValueFor<T>{detail::convert(detail::ref_of(x), detail::type_of<T>)};
}

/// Converts `x` to the type `to`, which is chosen while tracing.
AnyValue cast(const AnyValue& x, ElementType to, const Where& where = Where::current());

/// Calls `f` with `x` as the `Value<T>` that it is, and returns the result. `f` must return the same type for every
/// `T`.
template <std::derived_from<AnyValue> X, std::invocable<Boolean> F>
decltype(auto) visit_typed(const X& x, F&& f) {
  return visit_typed(x.type(),
                     [&]<class T>(T /*zero*/) -> std::invoke_result_t<F&, Boolean> { return f(x.template as<T>()); });
}

}  // namespace cutejit
#pragma GCC visibility pop
