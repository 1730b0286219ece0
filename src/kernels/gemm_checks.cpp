#include "kernels/gemm_checks.hpp"

namespace cutejit::detail::ready {
namespace {

using kernels::GemmConfig;
using kernels::line_bytes;

bool has_tile(const GemmConfig& c, int products) {
  if (c.consumers < 1 || c.consumers > 3 || (c.pingpong && c.consumers != 2)) return false;
  const int sharers = c.pingpong ? 1 : c.consumers;
  const bool has_rows = c.tile_m == wgmma_rows * sharers || c.tile_m == 2 * wgmma_rows * sharers;
  const bool has_columns =
      c.tile_n > 0 && c.tile_n <= WarpRoles{c.consumers}.widest_wgmma() && c.tile_n % (8 * products) == 0;
  const bool has_depth = c.tile_k_bytes > 0 && c.tile_k_bytes <= hopper_tile_bytes && c.tile_k_bytes % line_bytes == 0;
  return has_rows && has_columns && has_depth && (products == 1 || (c.tile_k_bytes == line_bytes && !c.swap_ab));
}

bool has_cluster(const GemmConfig& c) {
  const auto is_side = [](int blocks) { return blocks >= 1 && blocks <= most_cluster_blocks; };
  if (!is_side(c.cluster_m) || !is_side(c.cluster_n) || !is_side(c.split_k)) return false;
  return c.split_k == 1 || (c.cluster_m * c.cluster_n == 1 && !c.pingpong && c.split_waves == 0 &&
                            warps_per_warpgroup * c.consumers % c.split_k == 0);
}

bool has_blackwell_team(const GemmConfig& c) {
  return c.tile_m == tmem_lanes && c.consumers == 2 && !c.pingpong && c.cluster_m <= 2 && c.cluster_n == 1 &&
         c.split_k == 1;
}

[[noreturn]] void refuse(const GemmConfig& config) {
  throw ArgumentError("the GEMM has no config " + to_string(config) + ". gemm_candidates lists those that it has.");
}

}  // namespace

void check_config(const GemmConfig& config, int products, FurtherKernels further) {
  check_rule(!config.direct || (further.direct && !config.tma), config,
             "`direct` is only for `gemm` on other types than tf32, and not with `tma`");
  check_rule(!config.tcgen05 || (further.tcgen05 && config.tma), config,
             "`tcgen05` goes with `tma`, and is only for the dense GEMMs and the microscaled one");
  if (config.tcgen05 && !has_blackwell_team(config)) refuse(config);
  if (config.tma && !(has_tile(config, products) && has_cluster(config))) refuse(config);
}

void check_stages(const GemmConfig& config, const kernels::MainLoopNeeds& needs) {
  if (kernels::HopperBudget{config, needs}.stages < 2) refuse(config);
}

void check_rule(bool holds, const GemmConfig& config, const char* rule) {
  if (!holds) throw ArgumentError(fmt::format("the GEMM config {} cannot be used here: {}.", to_string(config), rule));
}

}  // namespace cutejit::detail::ready
