// Lets {fmt} format whatever has a `cutejit::to_string`, and the narrow floats.
#pragma once

#include <cutejit/core/one_of.hpp>
#include <cutejit/cutejit.hpp>

#include <fmt/format.h>

/// With the width and alignment of a string.
template <cutejit::detail::OneOf<cutejit::Index, cutejit::Tuple, cutejit::SliceCoord, cutejit::Layout, cutejit::Tiler,
                                 cutejit::Swizzle, cutejit::ComposedLayout, cutejit::Occupancy, cutejit::Reduction>
              T>
struct fmt::formatter<T, char> : formatter<string_view> {
  auto format(const T& x, auto& context) const {
    return formatter<string_view>::format(cutejit::to_string(x), context);
  }
};

/// As a `float`.
template <
    cutejit::detail::OneOf<cutejit::half_t, cutejit::bfloat16_t, cutejit::tfloat32_t, cutejit::float_e4m3_t,
                           cutejit::float_e5m2_t, cutejit::float_e2m3_t, cutejit::float_e3m2_t, cutejit::float_ue8m0_t>
        T>
struct fmt::formatter<T, char> : formatter<float> {};
