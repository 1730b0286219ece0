// What the ready kernels should give, by plain loops in higher precision, with bounds on what rounding may change.
#pragma once

#include "kernels/problems/buffer.hpp"

namespace test::problems {

/// The greatest relative error of one rounding to f32.
inline constexpr double f32_rounding = 0x1p-24;

/// How the tensor cores add products.
struct Summation {
  /// The quantum is 2^(exponent of A + exponent of B) if both hold whole numbers.
  Summation(const Buffer& a, const Buffer& b, bool fast_accumulation = false);

  /// Each addend is cut off to `kept_bits` below the largest addend or partial sum. If every product is a multiple of
  /// `quantum`, and that is not cut off, the sum is exact.
  [[nodiscard]] Expected dot(const std::vector<double>& a, const std::vector<double>& b) const;

  int kept_bits;
  bool restarts;  ///< The tensor cores sum only a stage at a time, and the stages are added in f32.
  double quantum;
  double least_factor;  ///< The tensor cores do not normalise a subnormal, so it counts as this large.
};

/// What a lambda makes of a scaled score and its key. It must not fall where the score rises.
using Modifier = std::function<float(float score, Number key)>;

/// A key that a query sees.
struct SeenKey {
  Number key;  ///< Within its sequence.
  Place row;   ///< In K and V.
};

struct AttentionRow {
  std::vector<Expected> out;
  Expected log_sum;
};

/// One query's output. `modifier` may be empty.
AttentionRow attention_row(const Buffer& q, const Buffer& k, const Buffer& v, const Place& query,
                           const std::vector<SeenKey>& keys, float scale, const Modifier& modifier);

/// `chain` is the longest run of additions that the kernel makes one after another.
std::vector<Expected> softmax_row(const std::vector<double>& x, Number chain);

/// It is `rms_norm` if `bias` is null.
std::vector<Expected> norm_row(const std::vector<double>& x, const std::vector<double>& weight,
                               const std::vector<double>* bias, double epsilon, Number own_elements);

}  // namespace test::problems
