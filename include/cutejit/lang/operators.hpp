// The operators. On scalars they record at once; on tensors they build expression templates.
//
// Values, variables, tensors and expressions have the arithmetic, bitwise, shift and comparison operators of C++, with
// each other and with native numbers. Scalars also have `++`, `--` and the compound assignments.
#pragma once

#include <cutejit/lang/scalar.hpp>

#include <utility>

#pragma GCC visibility push(default)
namespace cutejit {

/// A tensor, the values of one, or an expression of those.
template <class X>
concept Elementwise = requires(const X& x) { detail::Insider::snapshot(x); };

/// What operators and math functions take.
template <class X>
concept Numeric = Scalar<X> || Elementwise<X>;

namespace detail {

template <class F, class... Operands>
class Expression;

/// The present value of `x`, unaffected by later stores.
template <Numeric X>
auto snapshot(const X& x) {
  if constexpr (Elementwise<X>) {
    return Insider::snapshot(x);
  } else if constexpr (Traced<X>) {
    return ValueFor<typename X::value_type>{ref_of(x)};
  } else {
    return x;
  }
}

/// `f(xs...)` for scalars; if any operand is a tensor, the expression that applies `f` to each element.
template <class F, Numeric... Xs>
auto lift(const Where& where, const F& f, const Xs&... xs) {
  at(where);
  if constexpr ((Elementwise<Xs> || ...)) {
    return Expression<F, decltype(snapshot(xs))...>{f, snapshot(xs)...};
  } else {
    return f(xs...);
  }
}

template <Op op>
struct Arithmetic {
  template <Scalar A, Scalar B>
  auto operator()(const A& a, const B& b) const {
    const Operand left{a};
    return ValueOf<result_type(op, kind_of<A>(), kind_of<B>())>{arithmetic(op, left, b)};
  }
};

template <class X>
concept IndexOrLiteral = Element<X> || std::same_as<typename X::value_type, Index>;

template <class... Xs>
using ComparisonOf = std::conditional_t<(IndexOrLiteral<Xs> && ...), Condition, Value<bool>>;

template <Op op>
struct Comparison {
  template <Scalar A, Scalar B>
  auto operator()(const A& a, const B& b) const {
    const Operand left{a};
    return ComparisonOf<A, B>{compare(op, left, b)};
  }
};

struct Negation {
  template <Traced X>
  auto operator()(const X& x) const {
    constexpr Type type = promoted(kind_of<X>().type);
    return ValueOf<type>{negate(convert(ref_of(x), type))};
  }
};

struct Complement {
  template <Integer X>
  auto operator()(const X& x) const {
    constexpr Type type = promoted(kind_of<X>().type);
    return ValueOf<type>{binary(Op::Xor, convert(ref_of(x), type), convert(constant(-1), type))};
  }
};

/// An operand and the line that it was written on.
template <class X>
struct Located {
  const X& value;
  Where where;

  Located(const X& x, const Where& line = Where::current()) : value(x), where(line) {}
};

/// Gives `Self` its operators. They are friends, not free templates, so that one parameter need not be deduced and can
/// pick up the caller's line. With `auto` parameters, nvcc would see only the first of them.
template <class Self>
class Operators {
  using Me = Located<Self>;

  // clang-format off
  template <Numeric B> friend auto operator+(Me a, const B& b) { return lift(a.where, Arithmetic<Op::Add>{}, a.value, b); }
  template <Numeric B> friend auto operator-(Me a, const B& b) { return lift(a.where, Arithmetic<Op::Sub>{}, a.value, b); }
  template <Numeric B> friend auto operator*(Me a, const B& b) { return lift(a.where, Arithmetic<Op::Mul>{}, a.value, b); }
  template <Numeric B> friend auto operator/(Me a, const B& b) { return lift(a.where, Arithmetic<Op::Div>{}, a.value, b); }
  template <Numeric B> friend auto operator%(Me a, const B& b) { return lift(a.where, Arithmetic<Op::Rem>{}, a.value, b); }
  template <Numeric B> friend auto operator&(Me a, const B& b) { return lift(a.where, Arithmetic<Op::And>{}, a.value, b); }
  template <Numeric B> friend auto operator|(Me a, const B& b) { return lift(a.where, Arithmetic<Op::Or>{}, a.value, b); }
  template <Numeric B> friend auto operator^(Me a, const B& b) { return lift(a.where, Arithmetic<Op::Xor>{}, a.value, b); }
  template <Numeric B> friend auto operator<<(Me a, const B& b) { return lift(a.where, Arithmetic<Op::Shl>{}, a.value, b); }
  template <Numeric B> friend auto operator>>(Me a, const B& b) { return lift(a.where, Arithmetic<Op::Shr>{}, a.value, b); }
  template <Numeric B> friend auto operator<(Me a, const B& b) { return lift(a.where, Comparison<Op::Lt>{}, a.value, b); }
  template <Numeric B> friend auto operator<=(Me a, const B& b) { return lift(a.where, Comparison<Op::Le>{}, a.value, b); }
  template <Numeric B> friend auto operator>(Me a, const B& b) { return lift(a.where, Comparison<Op::Lt>{}, b, a.value); }
  template <Numeric B> friend auto operator>=(Me a, const B& b) { return lift(a.where, Comparison<Op::Le>{}, b, a.value); }

  template <Element A> friend auto operator+(A a, Me b) { return lift(b.where, Arithmetic<Op::Add>{}, a, b.value); }
  template <Element A> friend auto operator-(A a, Me b) { return lift(b.where, Arithmetic<Op::Sub>{}, a, b.value); }
  template <Element A> friend auto operator*(A a, Me b) { return lift(b.where, Arithmetic<Op::Mul>{}, a, b.value); }
  template <Element A> friend auto operator/(A a, Me b) { return lift(b.where, Arithmetic<Op::Div>{}, a, b.value); }
  template <Element A> friend auto operator%(A a, Me b) { return lift(b.where, Arithmetic<Op::Rem>{}, a, b.value); }
  template <Element A> friend auto operator&(A a, Me b) { return lift(b.where, Arithmetic<Op::And>{}, a, b.value); }
  template <Element A> friend auto operator|(A a, Me b) { return lift(b.where, Arithmetic<Op::Or>{}, a, b.value); }
  template <Element A> friend auto operator^(A a, Me b) { return lift(b.where, Arithmetic<Op::Xor>{}, a, b.value); }
  template <Element A> friend auto operator<<(A a, Me b) { return lift(b.where, Arithmetic<Op::Shl>{}, a, b.value); }
  template <Element A> friend auto operator>>(A a, Me b) { return lift(b.where, Arithmetic<Op::Shr>{}, a, b.value); }
  template <Element A> friend auto operator<(A a, Me b) { return lift(b.where, Comparison<Op::Lt>{}, a, b.value); }
  template <Element A> friend auto operator<=(A a, Me b) { return lift(b.where, Comparison<Op::Le>{}, a, b.value); }
  template <Element A> friend auto operator>(A a, Me b) { return lift(b.where, Comparison<Op::Lt>{}, b.value, a); }
  template <Element A> friend auto operator>=(A a, Me b) { return lift(b.where, Comparison<Op::Le>{}, b.value, a); }
  // clang-format on

  friend auto operator-(Me a) { return lift(a.where, Negation{}, a.value); }
  friend auto operator~(Me a) { return lift(a.where, Complement{}, a.value); }
};

/// A number of the class `Self`, or of one derived from it, that can be assigned to.
template <class X, class Self>
concept Steppable = std::derived_from<std::remove_reference_t<X>, Self> && !Truth<Self> &&
                    std::is_assignable_v<X, ValueFor<typename Self::value_type>>;

/// The operand of `++` or `--`. Converting to it takes the step, since only a conversion can see both the caller's line
/// and whether the operand is a name, which is rebound, or a tensor's element, which is stored.
template <Op op, class Self>
class Step {
 public:
  using Result = ValueFor<typename Self::value_type>;

  template <Steppable<Self> X>
  Step(X&& x, const Where& where = Where::current()) : before_(Operand{x, where}.ref) {
    const Result old{before_};
    after_ = convert(arithmetic(op, old, 1), before_.type);
    std::forward<X>(x) = after();
  }

  [[nodiscard]] Result before() const { return Result{before_}; }
  [[nodiscard]] Result after() const { return Result{after_}; }

 private:
  Ref before_;
  Ref after_;
};

/// Adds `++`, `--`, `==` and `!=` for a scalar. Both operands of a comparison convert, or C++20's reversed candidates
/// would be ambiguous.
template <class Self, class Result>
class ScalarOperators : public Operators<Self> {
  struct Literal : Operand {
    Literal(Element auto x) : Operand(x) {}
  };

  static Result test(Op op, Located<Self> a, const Operand& b) { return Result{compare(op, {a.value, a.where}, b)}; }

  friend Result operator==(Located<Self> a, const Operand& b) { return test(Op::Eq, a, b); }
  friend Result operator!=(Located<Self> a, const Operand& b) { return test(Op::Ne, a, b); }
  friend Result operator==(const Literal& a, Located<Self> b) { return test(Op::Eq, b, a); }
  friend Result operator!=(const Literal& a, Located<Self> b) { return test(Op::Ne, b, a); }

  friend auto operator++(Step<Op::Add, Self> step) { return step.after(); }
  friend auto operator--(Step<Op::Sub, Self> step) { return step.after(); }
  friend auto operator++(Step<Op::Add, Self> step, int) { return step.before(); }
  friend auto operator--(Step<Op::Sub, Self> step, int) { return step.before(); }
};

template <class X>
concept Assignable = Traced<std::remove_reference_t<X>>;

/// Does `x op= change`. Forwarding keeps the difference between a name, which is rebound, and a tensor's element, which
/// is stored.
template <Op op, Assignable X>
void update(X&& x, const Operand& change) {
  using T = std::remove_reference_t<X>::value_type;
  Operand result{x};
  result.ref = arithmetic(op, result, change);
  std::forward<X>(x) = ValueFor<T>{coerce(result, type_of<T>)};
}

}  // namespace detail

// clang-format off
template <detail::Assignable X> void operator+=(X&& x, const detail::Operand& y) { detail::update<detail::Op::Add>(std::forward<X>(x), y); }
template <detail::Assignable X> void operator-=(X&& x, const detail::Operand& y) { detail::update<detail::Op::Sub>(std::forward<X>(x), y); }
template <detail::Assignable X> void operator*=(X&& x, const detail::Operand& y) { detail::update<detail::Op::Mul>(std::forward<X>(x), y); }
template <detail::Assignable X> void operator/=(X&& x, const detail::Operand& y) { detail::update<detail::Op::Div>(std::forward<X>(x), y); }
template <detail::Assignable X> void operator%=(X&& x, const detail::Operand& y) { detail::update<detail::Op::Rem>(std::forward<X>(x), y); }
template <detail::Assignable X> void operator&=(X&& x, const detail::Operand& y) { detail::update<detail::Op::And>(std::forward<X>(x), y); }
template <detail::Assignable X> void operator|=(X&& x, const detail::Operand& y) { detail::update<detail::Op::Or>(std::forward<X>(x), y); }
template <detail::Assignable X> void operator^=(X&& x, const detail::Operand& y) { detail::update<detail::Op::Xor>(std::forward<X>(x), y); }
template <detail::Assignable X> void operator<<=(X&& x, const detail::Operand& y) { detail::update<detail::Op::Shl>(std::forward<X>(x), y); }
template <detail::Assignable X> void operator>>=(X&& x, const detail::Operand& y) { detail::update<detail::Op::Shr>(std::forward<X>(x), y); }
// clang-format on

}  // namespace cutejit
#pragma GCC visibility pop
