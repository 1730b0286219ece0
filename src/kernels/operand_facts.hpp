// What follows from the facts of an array, for the choice of a config.
#pragma once

#include <cutejit/blocks/shared_tiles.hpp>
#include <cutejit/kernels/operand.hpp>

#include <algorithm>

namespace cutejit::detail::ready {

/// The mode that a trace sees as contiguous, if the array has one of stride 1.
inline std::optional<std::size_t> unit_mode(const kernels::OperandFacts& x) {
  std::optional<std::size_t> unit;
  for (std::size_t mode = 0; mode < x.shape.size(); ++mode) {
    if (x.strides[mode] == 1 && (x.shape[mode] > 1 || !unit || x.shape[*unit] <= 1)) unit = mode;
  }
  return unit;
}

/// The `unit_mode`, counted from the end, if it is one of the last two and every run along it starts at a multiple of
/// 16 bytes. An empty array has none.
inline std::optional<std::size_t> aligned_mode(const kernels::OperandFacts& x) {
  const std::size_t last = x.shape.size() - 1;
  const std::optional<std::size_t> unit = unit_mode(x);
  if (!x.aligned || !unit || *unit + 1 < last || std::ranges::count(x.shape, 0) != 0) return std::nullopt;
  for (std::size_t mode = 0; mode <= last; ++mode) {
    if (mode != *unit && x.shape[mode] > 1 && x.strides[mode] * x.element_bytes % vector_bytes != 0)
      return std::nullopt;
  }
  return last - *unit;
}

/// Whether it has an `aligned_mode`, and the runs along that are whole vectors.
inline bool has_whole_vectors(const kernels::OperandFacts& x) {
  const auto mode = aligned_mode(x);
  return mode && x.shape[x.shape.size() - 1 - *mode] * x.element_bytes % vector_bytes == 0;
}

/// No mode of an array is longer.
inline constexpr std::int64_t longest_extent = std::int64_t{1} << 48;

/// The limit on a mode that TMA moves. It leaves room in TMA's 32-bit coordinates for tiles that reach past the end.
inline constexpr std::int64_t longest_for_tma = 1 << 30;

/// Whether TMA can count through an array of this shape.
inline bool suits_tma(const Extents& shape) {
  return std::ranges::all_of(shape, [](std::int64_t n) { return n > 0 && n < longest_for_tma; });
}

inline bool fits_tma(const kernels::OperandFacts& x) {
  constexpr std::int64_t longest_stride = std::int64_t{1} << 37;
  return aligned_mode(x) && suits_tma(x.shape) &&
         std::ranges::all_of(x.strides, [](std::int64_t n) { return n < longest_stride; });
}

}  // namespace cutejit::detail::ready
