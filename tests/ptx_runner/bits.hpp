// Fields of words, and of bytes in memory.
#pragma once

#include <cstdint>
#include <cstring>

namespace ptx_runner {

using Byte = std::uint8_t;

/// What a register holds, whatever its type.
using Bits = std::uint64_t;

/// Fills whatever has not been written. It is a NaN in each format that has one, so a stray read shows in a result.
inline constexpr Byte poison_byte = 0xff;
inline constexpr Bits poison = ~Bits{0};

constexpr Bits low_bits(int count) { return count >= 64 ? ~Bits{0} : (Bits{1} << count) - 1; }

constexpr Bits field(Bits word, int first, int count) { return word >> first & low_bits(count); }

/// A field that is narrow enough for an int.
constexpr int small_field(Bits word, int first, int count) { return static_cast<int>(field(word, first, count)); }

constexpr Bits round_up(Bits value, Bits step) { return (value + step - 1) / step * step; }

inline Bits load_bytes(const Byte* from, int count) {
  Bits value = 0;
  std::memcpy(&value, from, count);
  return value;
}

inline void store_bytes(Byte* to, int count, Bits value) { std::memcpy(to, &value, count); }

/// Element `index` of a packed array whose elements have `bits` bits each, low bits first.
inline Bits packed_element(const Byte* bytes, int index, int bits) {
  const int first = index * bits;
  return field(load_bytes(bytes + first / 8, (first % 8 + bits + 7) / 8), first % 8, bits);
}

}  // namespace ptx_runner
