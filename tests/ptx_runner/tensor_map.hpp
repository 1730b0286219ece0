// The runner's own form of a tensor map, which takes the place of the driver's opaque one.
#pragma once

#include "swizzle.hpp"

#include <array>

namespace ptx_runner {

struct alignas(64) TensorMap {
  static constexpr int most_dimensions = 5;
  static constexpr std::uint32_t valid = 0x70416d74;

  /// The last three are the driver's 16U4_ALIGN8B, 16U4_ALIGN16B and 16U6_ALIGN16B.
  enum class Element : Byte { u8, u16, u32, s32, u64, s64, f16, bf16, f32, f64, packed4, padded4, padded6 };

  /// Throws Fault if the driver's documentation forbids this map, or the runner cannot tell what it would do.
  void check() const;

  /// The bits of an element in global memory.
  [[nodiscard]] int element_bits() const;

  /// Whether each 16 elements take 16 bytes of shared memory, although they are smaller than bytes.
  [[nodiscard]] bool is_padded() const { return element == Element::padded4 || element == Element::padded6; }

  /// The bytes of one row of the box in shared memory.
  [[nodiscard]] int row_bytes() const { return is_padded() ? box[0] : box[0] * element_bits() / 8; }

  Bits address = 0;
  /// Callers clear bit 21 of this word, to work around a fault of some drivers. So `valid` does not have that bit.
  std::uint32_t signature = valid;
  // The innermost dimension comes first.
  std::array<Bits, most_dimensions> extents{};
  std::array<Bits, most_dimensions> strides{};  ///< In bytes. The first is not used.
  std::array<std::uint16_t, most_dimensions> box{};
  std::array<Byte, most_dimensions> steps{1, 1, 1, 1, 1};  ///< The box takes each n-th element. The first is not used.
  Element element = Element::u8;
  int rank = 0;
  Swizzle swizzle{};
};

static_assert(sizeof(TensorMap) == 128);

}  // namespace ptx_runner
