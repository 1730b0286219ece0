// What counts as a scalar, and the type of an operation on scalars.
#pragma once

#include <cutejit/graph/record.hpp>

#include <algorithm>
#include <tuple>

#pragma GCC visibility push(default)
namespace cutejit {

class Index;
class Condition;
template <Element T>
class Value;

namespace detail {
template <>
inline constexpr Type type_of<Index> = Type::Index;
}

/// A scalar of the traced language: a `Value`, an `Index`, a `Var` or a tensor's element.
template <class X>
concept Traced = requires(const X& x) {
  typename X::value_type;
  detail::Insider::ref(x);
};

/// A traced scalar or a native number.
template <class X>
concept Scalar = Traced<X> || Element<X>;

namespace detail {

/// A scalar's type, and whether it is a native number, which adapts to the operand that it meets.
struct Kind {
  Type type;
  bool literal;
};

template <Scalar X>
constexpr Kind kind_of() {
  if constexpr (Traced<X>) {
    return {type_of<typename X::value_type>, false};
  } else {
    return {type_of<X>, true};
  }
}

/// A parameter of an overload that exists only to explain a mistake. Any real overload is a better match.
struct Anything {
  template <class X>
  Anything(const X& /*ignored*/) {}
};

/// A parameter like Anything, which takes only a floating-point number, where an integer belongs.
struct SomeFloat {
  template <Scalar X>
    requires(is_float(kind_of<X>().type))
  SomeFloat(const X& /*number*/) {}
};

constexpr Type promoted(Type t) { return t == Type::Bool || (is_integer(t) && bits_of(t) < 32) ? Type::I32 : t; }

/// C++'s usual arithmetic conversions, except that equal types stay as they are.
constexpr Type common_type(Kind a, Kind b) {
  if (a.type == b.type) return a.type;
  if (a.literal != b.literal) {
    const Type traced = a.literal ? b.type : a.type;
    if (traced != Type::Bool) return traced;
  }
  if (is_float(a.type) && is_float(b.type)) return a.type == Type::F64 || b.type == Type::F64 ? Type::F64 : Type::F32;
  if (is_float(a.type) || is_float(b.type)) return is_float(a.type) ? a.type : b.type;
  const Type x = promoted(a.type);
  const Type y = promoted(b.type);
  if (bits_of(x) != bits_of(y)) return bits_of(x) > bits_of(y) ? x : y;
  // Of two integers of one width, one without a sign wins, and then an Index.
  if (is_unsigned(x) || is_unsigned(y)) return is_unsigned(x) ? x : y;
  return x == Type::Index ? x : y;
}

/// Whether `native` is an integer of 64 bits that meets a narrower traced one. It widens their result, as in C++.
constexpr bool widens(Kind native, Kind traced) {
  return native.literal && !traced.literal && is_integer(native.type) && is_integer(traced.type) &&
         bits_of(native.type) > bits_of(promoted(traced.type));
}

constexpr Type result_type(Op op, Kind a, Kind b) {
  if (is_shift(op)) {
    // The count has no say in the type, except that a signed native number, such as a plain 1, adapts to it.
    const bool is_unsigned_word = is_unsigned(a.type) && bits_of(a.type) == bits_of(promoted(b.type));
    if (!a.literal || widens(a, b) || (is_unsigned_word && b.type != Type::Index)) return promoted(a.type);
  } else if (op != Op::Min && op != Op::Max && (widens(a, b) || widens(b, a))) {
    // Unlike in C++, a signed value keeps its sign beside a size_t.
    return is_signed(a.type) || is_signed(b.type) ? Type::I64 : Type::U64;
  }
  const Type common = common_type(a, b);
  const bool logical = is_bitwise(op) && common == Type::Bool;
  return logical || op == Op::Min || op == Op::Max ? common : promoted(common);
}

/// The C++ type for each row of `type_table`, or `void` if it has none.
using ElementsByType =
    std::tuple<void, bool, std::int8_t, std::int16_t, std::int32_t, std::int64_t, Index, std::uint8_t, std::uint16_t,
               std::uint32_t, std::uint64_t, float_e4m3_t, float_e5m2_t, half_t, bfloat16_t, tfloat32_t, float, double,
               void, void, void, void, void, void, void, void, void, float_e2m3_t, float_e3m2_t, float_ue8m0_t>;

template <class T>
struct ValueClass {
  using type = Value<T>;
};
template <>
struct ValueClass<Index> {
  using type = Index;
};

/// `Value<T>`, or `Index` for `Index`.
template <class T>
using ValueFor = ValueClass<std::remove_const_t<T>>::type;

template <Type type>
using ValueOf = ValueFor<std::tuple_element_t<static_cast<std::size_t>(type), ElementsByType>>;

/// Any scalar with its type erased. Converting to it notes the caller's line, which an operator cannot ask for.
struct Operand {
  Ref ref;
  bool literal = false;

  template <Scalar X>
  Operand(const X& x, const Where& where = Where::current()) : literal(Element<X>) {
    at(where);
    if constexpr (Traced<X>) {
      ref = ref_of(x);
    } else {
      ref = constant(x);
    }
  }

  [[nodiscard]] Kind kind() const { return {ref.type, literal}; }
};

/// The implicit conversion of `x`. Throws TraceError for a native number that `to` cannot hold, and for a
/// floating-point value that would become an integer.
Ref coerce(const Operand& x, Type to);

/// `x` converted to `to`, the type of an operation, after a native number has been checked against the other operand.
Ref coerce_beside(const Operand& x, const Operand& other, Type to);

Ref arithmetic(Op op, const Operand& a, const Operand& b);
Ref compare(Op op, const Operand& a, const Operand& b);

/// The low bits of the 64-bit integer `x`, for the function `what`, which takes fewer. It gives a warning.
Ref low_bits(Ref x, int bytes, std::string_view what);

}  // namespace detail

/// A scalar of integer type.
template <class X>
concept Integer = Scalar<X> && detail::is_integer(detail::kind_of<X>().type);

/// A scalar of type `bool`.
template <class X>
concept Truth = Scalar<X> && detail::kind_of<X>().type == detail::Type::Bool;

}  // namespace cutejit
#pragma GCC visibility pop
