// The sizes of GEMMs that are drawn from a seed, and a few that are known to be hard.
#pragma once

#include <cutejit/core/parallel.hpp>
#include <cutejit/cute.hpp>

#include <cmath>
#include <random>

namespace bench {

using namespace cutejit;
using detail::on_all_cores;

struct GemmSize {
  int m;
  int n;
  int k;
  int batches = 1;
  bool a_transposed = false;
  bool b_transposed = false;

  /// Of an operand with this many rows.
  [[nodiscard]] Extents strides(std::int64_t rows, bool transposed) const {
    return transposed ? Extents{rows * k, 1, rows} : Extents{rows * k, k, 1};
  }

  /// A, B and C, without memory.
  template <class T>
  [[nodiscard]] std::array<Array<T>, 3> described() const {
    return {describe<T>({batches, m, k}, strides(m, a_transposed)),
            describe<T>({batches, n, k}, strides(n, b_transposed)), describe<T>({batches, m, n})};
  }

  [[nodiscard]] std::string name() const {
    return (batches > 1 ? std::to_string(batches) + '*' : "") + std::to_string(m) + 'x' + std::to_string(n) + 'x' +
           std::to_string(k) + (a_transposed ? "_At" : "") + (b_transposed ? "_Bt" : "");
  }
};

/// A seed gives the same sizes everywhere, which the standard's distributions do not promise.
class SizeDraws {
 public:
  explicit SizeDraws(std::uint64_t seed) : random_(seed) {}

  bool chance(double probability) { return share() < probability; }

  /// From `least` to `most`, evenly in its logarithm.
  int between(int least, int most) {
    return static_cast<int>(std::lround(least * std::pow(1.0 * most / least, share())));
  }

  /// M, N and K from 1 to 65536, any transposes, and a fifth batched. In four fifths, the contiguous modes are rounded
  /// up to 16 bytes. Sizes of over 2^40 operations or 2^30 elements are drawn again.
  GemmSize any() {
    constexpr int longest = 65536;
    constexpr int most_batches = 128;
    constexpr int vector = 8;
    const bool is_aligned = !chance(0.2);
    const bool is_batched = chance(0.2);
    while (true) {
      GemmSize s{between(1, longest), between(1, longest),
                 between(1, longest), is_batched ? between(2, most_batches) : 1,
                 chance(0.5),         chance(0.5)};
      // A single row has no other order.
      s.a_transposed = s.a_transposed && s.m > 1;
      s.b_transposed = s.b_transposed && s.n > 1;
      const std::array contiguous{s.a_transposed ? &s.m : &s.k, s.b_transposed ? &s.n : &s.k, &s.n};
      for (int* extent : contiguous) *extent = is_aligned ? round_up(*extent, vector) : *extent;
      const bool has_whole_vectors =
          std::ranges::all_of(contiguous, [](const int* extent) { return *extent % vector == 0; });
      const double elements = s.batches * (1.0 * (s.m + s.n) * s.k + 1.0 * s.m * s.n);
      if (has_whole_vectors == is_aligned && 2.0 * s.batches * s.m * s.n * s.k <= 0x1p40 && elements <= 0x1p30)
        return s;
    }
  }

 private:
  double share() { return static_cast<double>(random_() >> 11) * 0x1p-53; }

  std::mt19937_64 random_;
};

/// Rows that TMA cannot read, small outputs with a long K, and last waves that are far from full.
inline constexpr std::array awkward_sizes{
    GemmSize{300, 300, 300},    GemmSize{4096, 4096, 4100}, GemmSize{768, 768, 65536, 1, true, true},
    GemmSize{128, 128, 262144}, GemmSize{200, 3584, 18944}, GemmSize{777, 3584, 3584},
    GemmSize{96, 3584, 3584}};

/// The usual sizes of large layers.
inline constexpr std::array layer_sizes{
    GemmSize{2048, 2048, 2048},  GemmSize{4096, 4096, 4096},  GemmSize{8192, 8192, 8192},
    GemmSize{4096, 14336, 4096}, GemmSize{4096, 4096, 14336}, GemmSize{8192, 6144, 4096},
    GemmSize{3000, 5000, 2056},  GemmSize{128, 14336, 4096},  GemmSize{16, 4096, 14336}};

}  // namespace bench
