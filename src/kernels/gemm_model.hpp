// How long a config of the Hopper GEMM would take.
#pragma once

#include "kernels/gemm_resources.hpp"

namespace cutejit::detail::ready {

/// A problem as the kernel sees it, after any swap of A and B.
struct GemmShape {
  std::int64_t m;
  std::int64_t n;
  std::int64_t k_bytes;
  std::int64_t batches;
  int parts;  ///< Of B: 2 if it is gated.
  int element_bytes;
  int c_bytes;
  bool straddles_lines;  ///< The operands' rows start inside cache lines.
  bool stores_by_columns;
  bool fused;
  int sm_count;
};

/// Only for comparing configs: it leaves out what all have in common.
double modelled_cycles(const GemmShape& shape, const kernels::GemmConfig& config);

}  // namespace cutejit::detail::ready
