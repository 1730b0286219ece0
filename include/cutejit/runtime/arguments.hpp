// How the parameters of a jit function receive their arguments.
#pragma once

#include <cutejit/runtime/any_array.hpp>
#include <cutejit/runtime/identity.hpp>
#include <cutejit/tensor/any_tensor.hpp>

#include <cstring>

#pragma GCC visibility push(default)
namespace cutejit::detail {

/// How to keep and compare a trace-time constant whose type is erased.
struct ConstantType {
  void (*identify)(const void*, Identity&);
  /// Compares by the type's own operator==, or else by its bytes; true if it has neither. This never proves two values
  /// the same.
  bool (*equal)(const void*, const void*);
  std::shared_ptr<const void> (*copy)(const void*);
};

/// One argument of a call, with its type erased. One that has parts, such as a list, is a heading that they follow.
struct Argument {
  enum class Kind : std::uint8_t {
    Tensor,
    Pointer,
    Scalar,
    Constant,
    List,
    Optional,
    Record,
    WritableTable,
    Compounds
  };

  Kind kind;
  Type type = Type::Void;  ///< The parameter's type, or that of its elements.
  bool any_type = false;   ///< The parameter takes its type from this argument.
  bool read_only = false;  ///< For a parameter of any type: the array has `const` elements.
  const ArrayInfo* array = nullptr;
  std::uint64_t bits = 0;  ///< A scalar, or the number of parts.
  const void* constant = nullptr;
  const ConstantType* constant_type = nullptr;

  [[nodiscard]] bool is_heading() const { return kind != Kind::Constant && type == Type::Void; }
  [[nodiscard]] std::size_t parts() const { return is_heading() ? bits : 0; }
};

/// What the trace sees of an argument.
struct Parameter {
  Ref value{};
  Address address{};
  Layout layout{};
  const void* constant = nullptr;
  bool read_only = false;
  std::vector<Parameter> parts{};
};

/// The types that make a list or a struct a run-time parameter. An `Index` or a `Stream` alone does not, since configs
/// and layouts hold constant ones.
template <class P>
inline constexpr bool is_array_parameter = false;
template <class T>
inline constexpr bool is_array_parameter<Tensor<T>> = !std::same_as<T, Coord>;
template <class T>
inline constexpr bool is_array_parameter<Pointer<T>> = !std::same_as<T, Coord>;
template <class P>
inline constexpr bool is_scalar_parameter = std::same_as<P, AnyValue>;
template <class T>
inline constexpr bool is_scalar_parameter<Value<T>> = true;

/// `value`, which a caller has made outside any trace. Throws ArgumentError if a trace computes it.
Ref host_value(Ref value);

/// The bits of `number` as a `type`. Throws ArgumentError if it does not fit.
std::uint64_t scalar_argument(const Operand& number, Type type, const Where& where);

/// Whether `==` compiles for `P`. A standard container offers that operator even if its elements do not.
template <class P>
constexpr bool has_equality() {
  if constexpr (is_standard<P> && std::ranges::range<P>) {
    using Item = std::ranges::range_value_t<P>;
    if constexpr (!std::same_as<Item, P>) return std::equality_comparable<P> && has_equality<Item>();
  }
  return std::equality_comparable<P>;
}

/// Converts from whatever a caller may pass for a parameter of type `P`. This one is for trace-time constants.
template <class P>
class Binding {
  static_assert(!std::is_pointer_v<P>,
                "a raw pointer or view cannot be a parameter of a jit function if its length is unknown. Take a "
                "Tensor<T> or Pointer<T> and pass borrow(pointer, shape), or take a std::span or std::string.");
  static_assert(std::copy_constructible<P> &&
                    (std::equality_comparable<P> || std::is_trivially_copyable_v<P> || std::is_aggregate_v<P> ||
                     is_standard<P> || requires(const P& value) { value.jit_key(); }),
                "a trace-time constant is kept and compared by value, so it needs a copy constructor, and to be a "
                "plain struct or have jit_key() or operator==");

 public:
  using Passed = const P&;

  static Argument erase(const P& value) {
    return {.kind = Argument::Kind::Constant, .constant = &value, .constant_type = &type};
  }
  static const P& receive(const Parameter& parameter) { return *static_cast<const P*>(parameter.constant); }

 private:
  static void identify(const void* value, Identity& identity) { identity.add(*static_cast<const P*>(value)); }

  static bool equal(const void* a, const void* b) {
    if constexpr (has_equality<P>()) {
      return *static_cast<const P*>(a) == *static_cast<const P*>(b);
    } else {
      return !std::is_trivially_copyable_v<P> || std::is_empty_v<P> || std::memcmp(a, b, sizeof(P)) == 0;
    }
  }

  static std::shared_ptr<const void> copy(const void* value) {
    return std::make_shared<const P>(*static_cast<const P*>(value));
  }

  static constexpr ConstantType type{identify, equal, copy};
};

/// The binding of a parameter that takes an array. The element type is checked at the call, so that a mismatch is an
/// ArgumentError like any other.
template <Argument::Kind kind, class T>
struct ArrayBinding {
  struct Passed {
    const ArrayInfo* array;

    template <Element U>
      requires(std::is_const_v<T> || !std::is_const_v<U>)
    Passed(const Array<U>& given) : array(&info_of(given)) {}
  };

  static Argument erase(Passed passed) { return {.kind = kind, .type = type_of<T>, .array = passed.array}; }
};

template <class T>
class Binding<Tensor<T>> : public ArrayBinding<Argument::Kind::Tensor, T> {
 public:
  static Tensor<T> receive(const Parameter& parameter) { return {Pointer<T>{parameter.address}, parameter.layout}; }
};

template <class T>
class Binding<Pointer<T>> : public ArrayBinding<Argument::Kind::Pointer, T> {
 public:
  static Pointer<T> receive(const Parameter& parameter) { return Pointer<T>{parameter.address}; }
};

template <>
class Binding<AnyTensor> {
 public:
  struct Passed {
    const ArrayInfo* array;
    bool read_only;

    Passed(const AnyArray& given) : array(&Insider::inside(given)), read_only(given.is_read_only()) {}
    template <Element T>
    Passed(const Array<T>& given) : array(&info_of(given)), read_only(std::is_const_v<T>) {}
  };

  static Argument erase(Passed passed) {
    return {Argument::Kind::Tensor, passed.array->element, true, passed.read_only, passed.array};
  }
  static AnyTensor receive(const Parameter& parameter) {
    return {{parameter.address, parameter.read_only}, parameter.layout};
  }
};

template <class T>
struct ScalarBinding {
  struct Passed {
    std::uint64_t bits;

    template <Element X>
      requires Converts<X, T>
    Passed(X number, const Where& where = Where::current())
        : bits(type_of<X> == type_of<T> ? constant(number).bits : scalar_argument(number, type_of<T>, where)) {}
    /// A member of a struct, or an item of a list, that the caller has made of the parameter's own type.
    template <std::same_as<ValueFor<T>> X>
    Passed(const X& value) : bits(host_value(ref_of(value)).bits) {}
  };

  static Argument erase(Passed passed) {
    return {.kind = Argument::Kind::Scalar, .type = type_of<T>, .bits = passed.bits};
  }
  static ValueFor<T> receive(const Parameter& parameter) { return ValueFor<T>{parameter.value}; }
};

template <class T>
class Binding<Value<T>> : public ScalarBinding<T> {};

template <>
class Binding<Index> : public ScalarBinding<Index> {};

template <>
class Binding<AnyValue> {
 public:
  struct Passed {
    Ref value;

    Passed(Element auto number) : value(constant(number)) {}
    Passed(const AnyValue& given) : value(host_value(ref_of(given))) {}
  };

  static Argument erase(Passed passed) {
    return {.kind = Argument::Kind::Scalar, .type = passed.value.type, .any_type = true, .bits = passed.value.bits};
  }
  static AnyValue receive(const Parameter& parameter) { return AnyValue{parameter.value}; }
};

template <>
class Binding<Stream> {
 public:
  using Passed = Stream;

  static Argument erase(Stream stream) {
    return {.kind = Argument::Kind::Scalar, .type = Type::U64, .bits = std::bit_cast<std::uint64_t>(stream.handle())};
  }
  static Stream receive(const Parameter& parameter) { return Stream{parameter.value}; }
};

template <class P>
using Passed = Binding<P>::Passed;

}  // namespace cutejit::detail
#pragma GCC visibility pop
