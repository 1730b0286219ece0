// Element types: their C++ forms and their run-time tags.
//
// Each narrow float is made from any number explicitly, with one rounding, and converts to `float` implicitly. Its
// member `bits` holds its encoding, and its static function `from_bits` makes one from that.
#pragma once

#include <array>
#include <concepts>
#include <cstdint>
#include <string_view>
#include <type_traits>

#pragma GCC visibility push(default)
namespace cutejit {

/// Where a pointer leads.
enum class Space : std::uint8_t {
  Global,        ///< The device's memory.
  Shared,        ///< A block's shared memory.
  Register,      ///< A thread's fragment.
  TensorMemory,  ///< A block's tensor memory, on Blackwell.
};

namespace detail {

/// The type of a traced value. Each has a row in `type_table`.
enum class Type : std::uint8_t {
  // clang-format off
  Void, Bool,
  I8, I16, I32, I64, Index,
  U8, U16, U32, U64,
  E4M3, E5M2, F16, BF16, TF32, F32, F64,
  GlobalPtr, SharedPtr, TensorMap, PeerPtr, RegisterPtr,
  I4, U4, F16x2,
  E2M1, E2M3, E3M2, UE8M0, PaddedE2M1, PaddedE2M3, PaddedE3M2, TmemPtr,
  // clang-format on
};

enum class Category : std::uint8_t {
  Opaque,
  Truth,
  Signed,
  Unsigned,
  NarrowFloat,  ///< It is stored as it is, but computed with as `float`.
  Float,
  Pointer,
};

struct TypeInfo {
  Type type;
  std::string_view name;
  Category category;
  int bits;                ///< The width of a value, with all its lanes.
  int lanes = 1;           ///< The numbers that one value packs.
  Type lane = Type::Void;  ///< The type of each lane, if there are several; or the type that is padded.
};

inline constexpr auto type_table = std::to_array<TypeInfo>({
    {Type::Void, "void", Category::Opaque, 0},
    {Type::Bool, "bool", Category::Truth, 1},
    {Type::I8, "i8", Category::Signed, 8},
    {Type::I16, "i16", Category::Signed, 16},
    {Type::I32, "i32", Category::Signed, 32},
    {Type::I64, "i64", Category::Signed, 64},
    {Type::Index, "index", Category::Signed, 64},
    {Type::U8, "u8", Category::Unsigned, 8},
    {Type::U16, "u16", Category::Unsigned, 16},
    {Type::U32, "u32", Category::Unsigned, 32},
    {Type::U64, "u64", Category::Unsigned, 64},
    {Type::E4M3, "e4m3", Category::NarrowFloat, 8},
    {Type::E5M2, "e5m2", Category::NarrowFloat, 8},
    {Type::F16, "f16", Category::NarrowFloat, 16},
    {Type::BF16, "bf16", Category::NarrowFloat, 16},
    {Type::TF32, "tf32", Category::NarrowFloat, 32},
    {Type::F32, "f32", Category::Float, 32},
    {Type::F64, "f64", Category::Float, 64},
    {Type::GlobalPtr, "global", Category::Pointer, 64},
    {Type::SharedPtr, "shared", Category::Pointer, 32},
    {Type::TensorMap, "tensor_map", Category::Opaque, 1024},
    {Type::PeerPtr, "peer_shared", Category::Pointer, 32},  // Into the shared memory of any block of the cluster.
    {Type::RegisterPtr, "registers", Category::Pointer, 64},
    {Type::I4, "i4", Category::Signed, 4},
    {Type::U4, "u4", Category::Unsigned, 4},
    {Type::F16x2, "f16x2", Category::Opaque, 32, 2, Type::F16},
    {Type::E2M1, "e2m1", Category::NarrowFloat, 4},
    {Type::E2M3, "e2m3", Category::NarrowFloat, 8},  // In the lower 6 bits of a byte, as the next one is.
    {Type::E3M2, "e3m2", Category::NarrowFloat, 8},
    {Type::UE8M0, "ue8m0", Category::NarrowFloat, 8},
    {Type::PaddedE2M1, "padded_e2m1", Category::Opaque, 8, 1, Type::E2M1},
    {Type::PaddedE2M3, "padded_e2m3", Category::Opaque, 8, 1, Type::E2M3},
    {Type::PaddedE3M2, "padded_e3m2", Category::Opaque, 8, 1, Type::E3M2},
    {Type::TmemPtr, "tensor_memory", Category::Pointer, 32},
});

constexpr const TypeInfo& info(Type t) { return type_table[static_cast<std::size_t>(t)]; }

constexpr bool is_signed(Type t) { return info(t).category == Category::Signed; }
constexpr bool is_unsigned(Type t) { return info(t).category == Category::Unsigned; }
constexpr bool is_integer(Type t) { return is_signed(t) || is_unsigned(t); }
constexpr bool is_narrow_float(Type t) { return info(t).category == Category::NarrowFloat; }
constexpr bool is_float(Type t) { return is_narrow_float(t) || info(t).category == Category::Float; }
constexpr bool is_pointer(Type t) { return info(t).category == Category::Pointer; }
/// Whether `t` is a padded float, sixteen of which lie side by side at the start of 16 bytes.
constexpr bool is_padded(Type t) { return info(t).lanes == 1 && info(t).lane != Type::Void; }

// A concept cannot compare types itself: nvcc would try our operators, whose constraints lead back to it.
constexpr bool is_element(Type t) { return t != Type::Void && t != Type::Index; }

constexpr int bits_of(Type t) { return info(t).bits; }

/// The bits of an element without its padding, as it lies in global memory.
constexpr int packed_bits(Type t) { return !is_padded(t) ? bits_of(t) : t == Type::PaddedE2M1 ? 4 : 6; }

/// The size in memory. A `bool` takes a byte.
constexpr int bytes_of(Type t) { return (bits_of(t) + 7) / 8; }

/// The integer type of that size, which must be 1, 2, 4 or 8 bytes.
constexpr Type integer_type(int bytes, bool with_sign) {
  switch (bytes) {
    case 1: return with_sign ? Type::I8 : Type::U8;
    case 2: return with_sign ? Type::I16 : Type::U16;
    case 4: return with_sign ? Type::I32 : Type::U32;
    default: return with_sign ? Type::I64 : Type::U64;
  }
}

/// Where a pointer of this type leads. Throws InternalError if it is no pointer.
Space space_of(Type pointer);

std::string_view to_string(Type type);

/// The bits of a float that a tf32 keeps.
inline constexpr std::uint32_t tf32_mask = 0xffffe000;

/// Rounds as the GPU does: to nearest even (tf32: ties away from zero; ue8m0: up), and formats of up to 8 bits
/// saturate.
std::uint32_t narrow_float(float value, Type format) noexcept;
float widen_float(std::uint32_t bits, Type format) noexcept;

/// `value` if a float holds it, and otherwise the neighbour whose last bit is set. That neighbour is never a tie in a
/// narrow format, so `narrow_float` then gives what one rounding of `value` would.
float rounded_to_odd(long double value) noexcept;

/// A number in one of the narrow formats. Arithmetic on the host goes through `float`.
template <class Self, Type Format, class Bits>
struct NarrowFloat {
  static constexpr Type format = Format;
  Bits bits = 0;

  NarrowFloat() = default;
  explicit NarrowFloat(float value) : bits(static_cast<Bits>(narrow_float(value, Format))) {}
  template <class Wider>
    requires(std::is_arithmetic_v<Wider> && !std::same_as<Wider, float>)
  explicit NarrowFloat(Wider value) : NarrowFloat(rounded_to_odd(static_cast<long double>(value))) {}
  operator float() const { return widen_float(bits, Format); }

  static constexpr Self from_bits(Bits bits) {
    Self result;
    result.bits = bits;
    return result;
  }
};

template <class T>
inline constexpr Type type_of = Type::Void;
template <class T>
inline constexpr Type type_of<const T> = type_of<T>;
template <std::integral T>
  requires(!std::is_const_v<T> && sizeof(T) <= 8)
inline constexpr Type type_of<T> = std::same_as<T, bool> ? Type::Bool : integer_type(sizeof(T), std::is_signed_v<T>);
template <>
inline constexpr Type type_of<float> = Type::F32;
template <>
inline constexpr Type type_of<double> = Type::F64;

}  // namespace detail

/// IEEE half precision: 5 bits of exponent and 10 of fraction.
struct half_t : detail::NarrowFloat<half_t, detail::Type::F16, std::uint16_t> {
  using NarrowFloat::NarrowFloat;
};
/// A 16-bit float with 8 bits of exponent and 7 of fraction.
struct bfloat16_t : detail::NarrowFloat<bfloat16_t, detail::Type::BF16, std::uint16_t> {
  using NarrowFloat::NarrowFloat;
};
/// The tensor cores' tf32: 8 bits of exponent and 10 of fraction, stored in 4 bytes.
struct tfloat32_t : detail::NarrowFloat<tfloat32_t, detail::Type::TF32, std::uint32_t> {
  using NarrowFloat::NarrowFloat;
};
/// An 8-bit float with 4 bits of exponent and 3 of fraction. It has no infinity, and saturates at 448.
struct float_e4m3_t : detail::NarrowFloat<float_e4m3_t, detail::Type::E4M3, std::uint8_t> {
  using NarrowFloat::NarrowFloat;
};
/// An 8-bit float with 5 bits of exponent and 2 of fraction. Rounding saturates at 57344.
struct float_e5m2_t : detail::NarrowFloat<float_e5m2_t, detail::Type::E5M2, std::uint8_t> {
  using NarrowFloat::NarrowFloat;
};
/// A 6-bit float with 2 bits of exponent and 3 of fraction, in a byte of its own. It saturates at 7.5, which NaN
/// becomes too.
struct float_e2m3_t : detail::NarrowFloat<float_e2m3_t, detail::Type::E2M3, std::uint8_t> {
  using NarrowFloat::NarrowFloat;
};
/// A 6-bit float with 3 bits of exponent and 2 of fraction, in a byte of its own. It saturates at 28, which NaN becomes
/// too.
struct float_e3m2_t : detail::NarrowFloat<float_e3m2_t, detail::Type::E3M2, std::uint8_t> {
  using NarrowFloat::NarrowFloat;
};
/// A scale: a power of two from 2^-127 to 2^127, or NaN. It has no zero. A magnitude is rounded up to it, and
/// saturates.
struct float_ue8m0_t : detail::NarrowFloat<float_ue8m0_t, detail::Type::UE8M0, std::uint8_t> {
  using NarrowFloat::NarrowFloat;
};

namespace detail {
template <>
inline constexpr Type type_of<float_e2m3_t> = float_e2m3_t::format;
template <>
inline constexpr Type type_of<float_e3m2_t> = float_e3m2_t::format;
template <>
inline constexpr Type type_of<float_ue8m0_t> = float_ue8m0_t::format;
template <>
inline constexpr Type type_of<half_t> = half_t::format;
template <>
inline constexpr Type type_of<bfloat16_t> = bfloat16_t::format;
template <>
inline constexpr Type type_of<tfloat32_t> = tfloat32_t::format;
template <>
inline constexpr Type type_of<float_e4m3_t> = float_e4m3_t::format;
template <>
inline constexpr Type type_of<float_e5m2_t> = float_e5m2_t::format;
}  // namespace detail

/// What arrays, tensors and values hold: `bool`, the integers, `float`, `double` and the narrow floats, such as half_t.
template <class T>
concept Element = detail::is_element(detail::type_of<T>);

}  // namespace cutejit
#pragma GCC visibility pop
