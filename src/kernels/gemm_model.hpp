// How long a config of a dense GEMM would take.
#pragma once

#include <cutejit/kernels/gemm.hpp>

#include "kernels/gemm_constants.hpp"

namespace cutejit::detail::ready {

/// The model counts cycles of this clock.
inline constexpr double cycles_per_microsecond = 1700;

/// The bytes of K that one wgmma takes.
inline constexpr int instruction_bytes = 32;

inline double real(std::int64_t n) { return static_cast<double>(n); }

/// How many clusters of `blocks` blocks run at once.
inline int resident_clusters(int sm_count, int blocks) { return std::max(usable_sms(sm_count, blocks) / blocks, 1); }

/// What the model needs to know of a problem.
struct GemmShape {
  explicit GemmShape(const kernels::GemmProblem& problem);

  /// A or B.
  struct Operand {
    bool straddles_lines;  ///< Its contiguous runs start inside cache lines.
    bool splits_sectors;   ///< They even start inside the 32 bytes that L2 moves at a time.
    bool is_transposed;    ///< It is contiguous along its rows.
  };

  /// The problem that the kernel sees, after any swap of A and B.
  [[nodiscard]] GemmShape as_run_by(const kernels::GemmConfig& config) const;

  /// Whether the sums of each step are added on the ordinary cores.
  [[nodiscard]] bool sums_in_steps(const kernels::GemmConfig& config) const {
    return is_block_scaled || (type == ElementType::Float8E4M3 && !config.fast_accumulation);
  }

  std::int64_t m;
  std::int64_t n;
  std::int64_t k_bytes;
  std::int64_t batches;
  int products;  ///< 2 if it is gated.
  ElementType type;
  int element_bytes;
  int c_bytes;
  Operand a;
  Operand b;
  bool stores_by_columns;
  bool fused;
  bool is_block_scaled;
  int sm_count;
};

/// The cycles of all kernels of one call. They are infinite if the config has `split_waves` and would cut no tile,
/// unless that `may_be_idle`.
double modelled_cycles(const GemmShape& shape, const kernels::GemmConfig& config, const GemmConstants& constants = {},
                       bool may_be_idle = false);

}  // namespace cutejit::detail::ready
