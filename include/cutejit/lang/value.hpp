// Immutable scalars: `Value<T>`, `Index` and `Condition`.
#pragma once

#include <cutejit/lang/operators.hpp>

#pragma GCC visibility push(default)
namespace cutejit {
namespace detail {

/// A C++ name for a value. It knows where it was declared, so that an assignment which run-time control flow would
/// have to undo is refused.
class Name {
 public:
  Name(Ref ref, const Where& where) : ref_(ref), home_{cursor, where} {}

 protected:
  friend struct Insider;

  [[nodiscard]] Ref ref() const {
    if (awaits_read_) awaits_read_ = false;  // Threads may share a constant, so an ordinary read writes nothing.
    return ref_;
  }

  /// From `expect_read` until the value is read, `awaits_read` is true.
  void expect_read() { awaits_read_ = true; }
  [[nodiscard]] bool awaits_read() const { return awaits_read_; }

  void rebind(const Name& value) {
    if (home_.cursor.region != cursor.region || home_.cursor.trace != cursor.trace) check_rebinding(home_, value.home_);
    ref_ = value.ref_;
  }

 private:
  Ref ref_;
  Home home_;
  mutable bool awaits_read_ = false;
};

[[noreturn]] void fail_not_constant(std::string_view what, std::string_view remedy);

template <class From, class To>
concept Converts = Scalar<From> && (is_float(type_of<To>) || !is_float(kind_of<From>().type));

}  // namespace detail

/// A run-time value of type `T`. Other scalars convert to it implicitly, except floating-point ones to integers.
template <Element T>
class Value : public detail::Name, public detail::ScalarOperators<Value<T>, Value<bool>> {
 public:
  /// The native type of the value.
  using value_type = T;

  /// Makes the constant zero.
  Value(const Where& where = Where::current()) : Name({0, 0, detail::type_of<T>}, where) {}
  Value(const Value& other, const Where& where = Where::current()) : Name(detail::ref_of(other), where) {}
  /// Converts a traced scalar or a native number. Throws TraceError for a native number that `T` cannot hold.
  template <detail::Converts<T> X>
  Value(const X& x, const Where& where = Where::current())
      : Name(detail::coerce({x, where}, detail::type_of<T>), where) {}
  explicit Value(detail::Ref ref) : Name(ref, {}) {}
  ~Value() = default;

  /// Rebinds the name. Throws TraceError inside run-time control flow that began after the name's declaration.
  Value& operator=(Value other) & {
    rebind(other);
    return *this;
  }

  explicit operator bool() const {
    static_assert(sizeof(T) == 0,
                  "a traced value has no truth while tracing, so a native if, while or ?: cannot test it. "
                  "Use if_(condition, [&] { ... }), while_ or select.");
    return false;
  }

  template <Element Native>
    requires(std::is_arithmetic_v<Native> && !std::same_as<Native, bool>)
  __attribute__((unavailable("a traced value is no native number. Convert it with cast<T>(x)."))) explicit
  operator Native() const;
};

/// A run-time `bool`.
using Boolean = Value<bool>;
/// A run-time `int8_t`.
using Int8 = Value<std::int8_t>;
/// A run-time `int16_t`.
using Int16 = Value<std::int16_t>;
/// A run-time `int32_t`.
using Int32 = Value<std::int32_t>;
/// A run-time `int64_t`.
using Int64 = Value<std::int64_t>;
/// A run-time `uint8_t`.
using UInt8 = Value<std::uint8_t>;
/// A run-time `uint16_t`.
using UInt16 = Value<std::uint16_t>;
/// A run-time `uint32_t`.
using UInt32 = Value<std::uint32_t>;
/// A run-time `uint64_t`.
using UInt64 = Value<std::uint64_t>;
/// A run-time `float_e4m3_t`.
using Float8E4M3 = Value<float_e4m3_t>;
/// A run-time `float_e5m2_t`.
using Float8E5M2 = Value<float_e5m2_t>;
/// A run-time `half_t`.
using Float16 = Value<half_t>;
/// A run-time `bfloat16_t`.
using BFloat16 = Value<bfloat16_t>;
/// A run-time `tfloat32_t`.
using TFloat32 = Value<tfloat32_t>;
/// A run-time `float`.
using Float32 = Value<float>;
/// A run-time `double`.
using Float64 = Value<double>;

/// The result of comparing `Index` values: a `Boolean` that native control flow can test when it is constant.
class Condition : public Boolean {
 public:
  using Boolean::Boolean;

  /// Whether the condition is a constant, which native control flow can test while tracing.
  [[nodiscard]] bool is_constant() const { return ref().is_constant(); }

  /// Whether the condition is known, while tracing, to hold on every run.
  [[nodiscard]] bool is_certain() const { return is_constant() && ref().bits != 0; }

  /// Lets a native `if` test the condition. Throws TraceError unless it is a constant.
  explicit operator bool() const {
    if (!is_constant()) {
      detail::fail_not_constant("this condition",
                                "A native if, while or for cannot test it: use if_, while_ or range.");
    }
    return ref().bits != 0;
  }
};

/// An integer for shapes, strides and coordinates: a constant, or a run-time value whose range and divisibility are
/// tracked. It means a 64-bit integer, and is computed in 32 bits wherever its range allows.
class Index : public detail::Name, public detail::ScalarOperators<Index, Condition> {
 public:
  /// An `Index` has no native type, so it stands as its own element type.
  using value_type = Index;

  /// Makes the constant zero.
  Index(const Where& where = Where::current()) : Name(detail::index_constant(0), where) {}
  Index(const Index& other, const Where& where = Where::current()) : Name(detail::ref_of(other), where) {}
  /// Converts a traced or a native integer.
  template <Integer X>
  Index(const X& x, const Where& where = Where::current())
      : Name(detail::coerce({x, where}, detail::Type::Index), where) {}
  explicit Index(detail::Ref ref) : Name(ref, {}) {}
  ~Index() = default;

  /// Rebinds the name, as for a `Value`.
  Index& operator=(Index other) & {
    rebind(other);
    return *this;
  }

  /// Whether the index is a constant, which `value` can read while tracing.
  [[nodiscard]] bool is_constant() const { return ref().is_constant(); }

  /// Whether the index is the constant `number`. It is false for a run-time value.
  [[nodiscard]] bool is(std::int64_t number) const { return is_constant() && ref().integer() == number; }

  /// The constant as a native number. Throws TraceError for a run-time value.
  [[nodiscard]] std::int64_t value(const Where& where = Where::current()) const {
    if (!is_constant()) {
      detail::at(where);
      detail::fail_not_constant("this index",
                                "Make it a constant, or use if_ and range in place of native control flow.");
    }
    return ref().integer();
  }
};

/// The index as text: its number, or "?" for a run-time value.
std::string to_string(const Index& index);

namespace detail {

/// What arithmetic on a 32-bit value gives when a native number in it has 64 bits.
template <class X>
concept MaybeWidened = std::same_as<X, Int64> || std::same_as<X, UInt64>;

template <class X>
concept Decidable = std::same_as<X, bool> || std::same_as<X, Condition>;

template <class... Xs>
using LogicOf = std::conditional_t<(Decidable<Xs> && ...), Condition, Boolean>;

}  // namespace detail

/// The logical and. Both sides are always evaluated, so guard a load with `load_if`.
template <Truth A, Truth B>
  requires(Traced<A> || Traced<B>)
detail::LogicOf<A, B> operator&&(const A& a, const B& b) {
  return detail::LogicOf<A, B>{detail::ref_of(Boolean{a} & b)};
}

/// The logical or. Both sides are always evaluated.
template <Truth A, Truth B>
  requires(Traced<A> || Traced<B>)
detail::LogicOf<A, B> operator||(const A& a, const B& b) {
  return detail::LogicOf<A, B>{detail::ref_of(Boolean{a} | b)};
}

/// The logical not.
template <Truth X>
  requires Traced<X>
detail::LogicOf<X> operator!(const X& x) {
  return detail::LogicOf<X>{detail::ref_of(Boolean{x} ^ true)};
}

}  // namespace cutejit
#pragma GCC visibility pop
