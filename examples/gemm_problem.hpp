// Random operands for C = A * B^T in bf16, and a check of the result in double precision.
#pragma once

#include <cutejit/cute.hpp>

#include <vector>

/// A row-major matrix on the device, whose rows are padded to 16 bytes.
struct Matrix {
  /// Uniform in [-1, 1], or NaN without a seed. The padding is NaN.
  Matrix(std::int64_t rows, std::int64_t columns, unsigned seed = 0);

  std::int64_t pitch;
  std::vector<cute::bfloat16_t> host;
  cute::Array<cute::bfloat16_t> padded;
  cute::Array<cute::bfloat16_t> device;
};

struct GemmCheck {
  std::int64_t compared = 0;  ///< All elements, or for a large problem a spread of them.
  std::int64_t wrong = 0;     ///< Beyond rounding, never written, or padding that was written.
  double relative_error = 0;  ///< The norm of the error over the norm of the reference.
};

struct GemmProblem {
  GemmProblem(std::int64_t m, std::int64_t n, std::int64_t k) : a(m, k, 1), b(n, k, 2), c(m, n) {}

  /// Compares what `c` holds on the device with the reference.
  [[nodiscard]] GemmCheck check() const;

  [[nodiscard]] double flops() const;

  Matrix a;
  Matrix b;
  Matrix c;
};
