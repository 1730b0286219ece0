// The configs of the GEMMs on Blackwell. They are those of the published kernels, and have not been timed.
#include <cutejit/core/arch.hpp>
#include <cutejit/kernels/gemm/resources.hpp>

#include "kernels/gemm_candidates.hpp"

namespace cutejit::detail {

bool targets_tcgen05(Device device, ElementType operands) {
  if (operands == ElementType::Float32 || operands == ElementType::Float64) return false;
  return has_tcgen05(default_arch(device), operands == ElementType::Int8);
}

namespace ready {

using kernels::GemmConfig;
using kernels::GemmProblem;

std::vector<GemmConfig> blackwell_configs(const GemmProblem& p, bool pad_a, bool pad_b) {
  constexpr int band_rows = 4096;
  constexpr int widest = 256;
  const bool has_scales = p.kind == kernels::GemmKind::Microscaled;
  const int narrowest = has_scales ? scale_block_rows : 32;
  std::vector<GemmConfig> configs;
  GemmConfig c{.tma = true, .aligned = stores_by_tma(p.c), .pad_a = pad_a, .pad_b = pad_b, .tcgen05 = true};
  for (const bool swapped : {false, true}) {
    c.swap_ab = swapped;
    if (swapped && (p.gated || has_scales)) continue;
    // Threads that store single elements need registers for their addresses.
    for (c.tile_n = c.aligned ? widest : widest / 2; c.tile_n >= narrowest; c.tile_n /= 2) {
      for (c.cluster_m = 2; c.cluster_m >= 1; --c.cluster_m) {
        c.group = band_rows / (c.tile_m * c.cluster_m);
        for (c.split_waves = 0; c.split_waves <= (p.batch_invariant ? 0 : 1); ++c.split_waves) configs.push_back(c);
      }
    }
  }
  return configs;
}

std::vector<GemmConfig> microscaled_configs(const GemmProblem& p) {
  if (p.tcgen05) return blackwell_configs(p, false, false);
  GemmConfig c{.aligned = true, .tile_m = scale_block_rows, .tile_n = scale_block_rows};
  std::vector<GemmConfig> configs;
  for (c.split_waves = 0; c.split_waves <= (p.batch_invariant ? 0 : 1); ++c.split_waves) configs.push_back(c);
  return configs;
}

}  // namespace ready
}  // namespace cutejit::detail
