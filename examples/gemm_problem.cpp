#include "gemm_problem.hpp"

#include <cmath>
#include <random>

namespace {

using bf16 = cute::bfloat16_t;

constexpr bf16 poison = bf16::from_bits(0x7fc1);

float widen(bf16 x) { return std::bit_cast<float>(std::uint32_t{x.bits} << 16); }

std::vector<bf16> elements(std::int64_t rows, std::int64_t columns, std::int64_t pitch, unsigned seed) {
  std::vector<bf16> values(rows * pitch, poison);
  std::minstd_rand random{seed};
  std::uniform_real_distribution<float> uniform{-1, 1};
  for (std::int64_t row = 0; seed != 0 && row < rows; ++row) {
    for (std::int64_t column = 0; column < columns; ++column) values[row * pitch + column] = bf16{uniform(random)};
  }
  return values;
}

}  // namespace

Matrix::Matrix(std::int64_t rows, std::int64_t columns, unsigned seed)
    : pitch(cute::round_up(columns, 8)),
      host(elements(rows, columns, pitch, seed)),
      padded(cute::to_device(host)),
      device(padded.view({rows, columns}, {pitch, 1})) {}

double GemmProblem::flops() const {
  return 2.0 * static_cast<double>(c.device.size()) * static_cast<double>(a.device.shape()[1]);
}

GemmCheck GemmProblem::check() const {
  const std::int64_t n = c.device.shape()[1];
  const std::int64_t k = a.device.shape()[1];
  const std::vector<bf16> result = c.padded.to_host();
  GemmCheck check;
  for (std::int64_t i = 0; i < std::ssize(result); ++i) {
    const bool as_expected = i % c.pitch < n ? std::isfinite(widen(result[i])) : result[i].bits == poison.bits;
    check.wrong += as_expected ? 0 : 1;
  }

  // About 2^30 products at most. A step with no factor in common with N reaches every column.
  auto step = static_cast<std::int64_t>(flops() / 0x1p31) + 1;
  while (std::gcd(step, n) != 1) ++step;
  double error_squares = 0;
  double squares = 0;
  for (std::int64_t i = c.device.size() - 1; i >= 0; i -= step, ++check.compared) {
    double exact = 0;
    double magnitude = 0;
    for (std::int64_t j = 0; j < k; ++j) {
      const double product = double{widen(a.host[i / n * a.pitch + j])} * widen(b.host[i % n * b.pitch + j]);
      exact += product;
      magnitude += std::abs(product);
    }
    // Half a unit in bf16's last place, and what summing in f32 may lose.
    const double error = widen(result[i / n * c.pitch + i % n]) - exact;
    check.wrong += std::abs(error) > std::abs(exact) * 0x1p-8 + magnitude * 0x1p-19 ? 1 : 0;
    error_squares += error * error;
    squares += exact * exact;
  }
  check.relative_error = std::sqrt(error_squares / squares);
  return check;
}
