// Lets {fmt} format the library's tuples, layouts, swizzles and reports as their `to_string` does, and the narrow
// floats.
#pragma once

#include <cutejit/core/one_of.hpp>
#include <cutejit/cutejit.hpp>

#include <fmt/format.h>

/// Formats as `to_string` does, with the width and alignment of a string.
template <cutejit::detail::OneOf<cutejit::Index, cutejit::Tuple, cutejit::SliceCoord, cutejit::Layout, cutejit::Tiler,
                                 cutejit::Swizzle, cutejit::ComposedLayout, cutejit::Occupancy, cutejit::Reduction>
              T>
struct fmt::formatter<T, char> : formatter<string_view> {
  auto format(const T& x, auto& context) const {
    return formatter<string_view>::format(cutejit::to_string(x), context);
  }
};

/// Formats a narrow float as a `float`.
template <
    cutejit::detail::OneOf<cutejit::half_t, cutejit::bfloat16_t, cutejit::tfloat32_t, cutejit::float_e4m3_t,
                           cutejit::float_e5m2_t, cutejit::float_e2m3_t, cutejit::float_e3m2_t, cutejit::float_ue8m0_t>
        T>
struct fmt::formatter<T, char> : formatter<float> {};
