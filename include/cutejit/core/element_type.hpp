// Element types as run-time values, for programs that learn their types from a file or a query.
#pragma once

#include <cutejit/core/types.hpp>

#pragma GCC visibility push(default)
namespace cutejit {

/// Names an `Element`.
enum class ElementType : std::uint8_t {
  Bool,         ///< `bool`.
  Int8,         ///< `int8_t`.
  Int16,        ///< `int16_t`.
  Int32,        ///< `int32_t`.
  Int64,        ///< `int64_t`.
  UInt8,        ///< `uint8_t`.
  UInt16,       ///< `uint16_t`.
  UInt32,       ///< `uint32_t`.
  UInt64,       ///< `uint64_t`.
  Float8E4M3,   ///< `float_e4m3_t`.
  Float8E5M2,   ///< `float_e5m2_t`.
  Float16,      ///< `half_t`.
  BFloat16,     ///< `bfloat16_t`.
  TFloat32,     ///< `tfloat32_t`.
  Float32,      ///< `float`.
  Float64,      ///< `double`.
  Float6E2M3,   ///< `float_e2m3_t`.
  Float6E3M2,   ///< `float_e3m2_t`.
  Float8UE8M0,  ///< `float_ue8m0_t`.
};

namespace detail {

/// The C++ type of each `ElementType`, in its order.
template <class... Ts>
struct ElementList {
  static constexpr std::array<Type, sizeof...(Ts)> types{type_of<Ts>...};

  template <class Result, class F>
  static Result call_with(std::size_t position, F& f) {
    constexpr std::array calls{+[](F& g) -> Result { return g(Ts{}); }...};
    return calls[position](f);
  }
};
using AllElements = ElementList<bool, std::int8_t, std::int16_t, std::int32_t, std::int64_t, std::uint8_t,
                                std::uint16_t, std::uint32_t, std::uint64_t, float_e4m3_t, float_e5m2_t, half_t,
                                bfloat16_t, tfloat32_t, float, double, float_e2m3_t, float_e3m2_t, float_ue8m0_t>;

/// The internal tag of `type`. Throws ArgumentError for a number that names no type.
Type type_named(ElementType type);

/// The public name of `type`, which must be the type of an element.
constexpr ElementType name_of_type(Type type) {
  std::uint8_t position = 0;
  while (AllElements::types.at(position) != type) ++position;
  return ElementType{position};
}

}  // namespace detail

/// The ElementType that names `T`.
template <Element T>
inline constexpr ElementType element_type_of = detail::name_of_type(detail::type_of<T>);

/// The name of `type` as dumps and messages spell it, such as "i32" or "bf16".
inline std::string_view to_string(ElementType type) { return to_string(detail::type_named(type)); }

/// The bytes that one element of `type` takes in memory.
inline int element_bytes(ElementType type) { return detail::bytes_of(detail::type_named(type)); }

/// Whether `type` is one of the floating-point formats.
inline bool is_floating_point(ElementType type) { return detail::is_float(detail::type_named(type)); }

/// Calls `f` with a zero of the C++ type that `type` names, and returns its result:
/// `visit_typed(type, []<class T>(T) { ... })`. `f` must return the same type for every element type.
template <std::same_as<ElementType> Named, std::invocable<bool> F>
decltype(auto) visit_typed(Named type, F&& f) {
  detail::type_named(type);
  return detail::AllElements::call_with<std::invoke_result_t<F&, bool>>(static_cast<std::size_t>(type), f);
}

}  // namespace cutejit
#pragma GCC visibility pop
