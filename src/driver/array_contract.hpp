// What compiled code assumes of an array, and how an array reaches it. It is all inline and throws nothing, for
// exported functions too.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdio>
#include <span>

namespace cutejit::detail {

inline constexpr std::size_t max_array_rank = 8;
inline constexpr int vector_bytes = 16;
inline constexpr std::int64_t narrow_limit = 0x7fffffff;
/// More elements than any device holds, and few enough that sums of bytes cannot overflow.
inline constexpr std::int64_t wide_limit = std::int64_t{1} << 48;

/// The product, or `wide_limit + 1` if it is greater than that or overflows.
inline std::int64_t capped_product(std::int64_t a, std::int64_t b) {
  std::int64_t product = 0;
  return __builtin_mul_overflow(a, b, &product) ? wide_limit + 1 : std::min(product, wide_limit + 1);
}

struct ArrayGeometry {
  /// Works out `size` and `span`. Returns why there is no such array, or null.
  const char* measure() {
    size = span = 1;
    for (std::size_t mode = 0; mode < shape.size(); ++mode) {
      if (shape[mode] < 0) return "has a negative extent";
      if (strides[mode] < 0 && shape[mode] > 1) return "has a negative stride";
      size = capped_product(size, shape[mode]);
      span += capped_product(std::max<std::int64_t>(shape[mode] - 1, 0), strides[mode]);
      if (std::max({size, span, shape[mode]}) > wide_limit) return "is beyond the limit of 2^48 elements";
    }
    if (size == 0) span = 0;
    return nullptr;
  }

  /// The stride of a mode of extent 1 is never used, so it stands at a value that meets any demand.
  [[nodiscard]] std::int64_t step(std::size_t mode) const { return size == 0 || shape[mode] == 1 ? 0 : strides[mode]; }

  [[nodiscard]] bool is_narrow() const {
    return size == 0 ? std::ranges::all_of(shape, [](std::int64_t n) { return n <= narrow_limit; })
                     : std::max(size, span) <= narrow_limit;
  }

  /// Writes the host function's words for it, with the first `rank` modes, and returns their end.
  std::uint64_t* marshal(int element_bytes, std::size_t rank, std::uint64_t* words) const {
    *words++ = address;
    *words++ = static_cast<std::uint64_t>(span) * element_bytes;
    for (std::size_t mode = 0; mode < rank; ++mode) {
      *words++ = shape[mode];
      *words++ = step(mode);
    }
    return words;
  }

  std::uint64_t address;
  std::span<const std::int64_t> shape;
  std::span<const std::int64_t> strides;
  std::int64_t size = 0;
  std::int64_t span = 0;  ///< The elements from the first to the last in memory.
};

/// What code may rely on about one array.
struct ArrayTraits {
  friend bool operator==(const ArrayTraits&, const ArrayTraits&) = default;

  std::uint8_t rank = 0;
  std::uint8_t unit_mode = max_array_rank;  ///< `max_array_rank` for none.
  std::uint16_t alignment = 0;
  bool steered = false;
  bool narrow = false;             ///< Its size, span and each of its numbers fit 31 bits.
  std::uint8_t whole_extents = 0;  ///< A bit for each mode where it is a multiple of 16 bytes.
  std::uint8_t whole_strides = 0;
};

/// What code assumes of an extent or stride.
struct Assumed {
  std::int64_t constant = -1;  ///< Negative for a run-time value,
  std::int64_t divisor = 1;    ///< which is a multiple of this.

  friend bool operator==(const Assumed&, const Assumed&) = default;
};

/// The extent and then the stride of each mode.
using AssumedLayout = std::array<Assumed, 2 * max_array_rank>;

struct ArrayContract {
  using Complaint = std::array<char, 160>;

  /// Whether the code is right for `array`. If not, `complaint` says why, in words that follow "argument N".
  bool admits(const ArrayGeometry& array, Complaint& complaint) const {
    const auto refuse = [&](const char* format, auto... numbers) {
      std::snprintf(complaint.data(), complaint.size(), format, numbers...);
      return false;
    };
    if (has_layout && array.shape.size() != traits.rank)
      return refuse("has rank %zu, and the function was compiled for rank %d", array.shape.size(), traits.rank);
    if (const std::size_t unit = traits.unit_mode;
        unit < traits.rank && array.size > 0 && array.shape[unit] > 1 && array.strides[unit] != 1)
      return refuse("has stride %ld in mode %zu, and the function was compiled for stride 1 there", array.strides[unit],
                    unit);
    if ((array.address & (traits.alignment - 1)) != 0)
      return refuse("is aligned to %lu bytes, and the function was compiled for %d", array.address & -array.address,
                    traits.alignment);
    const bool knows_more = traits.steered || traits.whole_extents != 0 || traits.whole_strides != 0;
    for (int i = 0; knows_more && i < 2 * traits.rank; ++i) {
      const auto [constant, divisor] = layout[i];
      const bool is_stride = i % 2 == 1;
      const std::int64_t number = is_stride ? array.step(i / 2) : array.shape[i / 2];
      if (constant >= 0 ? number == constant || (is_stride && array.size == 0) : number % divisor == 0) continue;
      return refuse("has %s %ld in mode %d, and the function was compiled for %s%ld", is_stride ? "stride" : "extent",
                    number, i / 2, constant >= 0 ? "" : "a multiple of ", constant >= 0 ? constant : divisor);
    }
    return !traits.narrow || array.is_narrow() ||
           refuse("spans 2^31 elements or more, and the function was compiled for %d-bit offsets", 32);
  }

  friend bool operator==(const ArrayContract&, const ArrayContract&) = default;

  bool has_layout = false;  ///< It is for a Tensor. A Pointer takes any shape.
  ArrayTraits traits{};
  AssumedLayout layout{};
};

}  // namespace cutejit::detail
