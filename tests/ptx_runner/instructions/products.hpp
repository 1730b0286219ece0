// The arithmetic that both kinds of tensor-core instruction share.
#pragma once

#include "numbers.hpp"

#include <algorithm>
#include <limits>
#include <numeric>
#include <span>
#include <vector>

namespace ptx_runner {

/// The values of A or of B, with their scales applied. Each row runs along K.
class Factor {
 public:
  Factor(int rows, int k) : k_(k), values_(static_cast<std::size_t>(rows) * k) {}

  std::span<double> row(int index) { return std::span{values_}.subspan(index * k_, k_); }

  /// Multiplies part `part` of `parts` equal ones of a row.
  void scale(int index, int part, int parts, double by) {
    for (double& value : row(index).subspan(part * k_ / parts, k_ / parts)) value *= by;
  }

 private:
  int k_;
  std::vector<double> values_;
};

/// The code of `addend + a . b` in an accumulator's type. The sum is made in doubles and rounded once. How a tensor
/// core rounds is not documented, so only sums that are exact can be expected to match one.
inline Bits accumulate(std::span<const double> a, std::span<const double> b, double addend, const Type& type,
                       bool saturates) {
  const double sum = std::inner_product(a.begin(), a.end(), b.begin(), addend);
  if (type.format != nullptr) return type.format->encode(sum);
  using Limits = std::numeric_limits<std::int32_t>;
  const auto whole = static_cast<std::int64_t>(sum);
  return static_cast<std::uint32_t>(saturates ? std::clamp<std::int64_t>(whole, Limits::min(), Limits::max()) : whole);
}

}  // namespace ptx_runner
