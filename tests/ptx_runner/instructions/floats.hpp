// What several families of floating-point instructions share.
#pragma once

#include "numbers.hpp"

#include <algorithm>
#include <cmath>

namespace ptx_runner {

// PTX's minimum and maximum pass over a NaN, and hold -0 to be less than +0.
inline double minimum(double a, double b) { return std::isnan(b) || a < b || (a == b && std::signbit(a)) ? a : b; }
inline double maximum(double a, double b) { return std::isnan(b) || a > b || (a == b && !std::signbit(a)) ? a : b; }

/// What `.sat` does: it clamps to the range from 0 to 1, and turns a NaN into 0.
inline double saturated(double value) { return value > 0 ? std::min(value, 1.0) : 0; }

/// What `.relu` does. It keeps a NaN.
inline double rectified(double value) { return value <= 0 ? 0 : value; }

}  // namespace ptx_runner
