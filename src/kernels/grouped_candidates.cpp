// The configs of the grouped GEMMs. The host does not know the sizes of the groups, so it goes by their mean.
#include <cutejit/kernels/gemm/resources.hpp>

#include "kernels/gemm_candidates.hpp"
#include "kernels/operand_facts.hpp"

#include <cmath>

namespace cutejit::detail::ready {

using kernels::GemmConfig;

namespace {

/// With the rows of a group on wgmma's finer side, its tiles can be cut to fit. Nearly all groups of tokens that are
/// routed evenly lie within two standard deviations of their mean.
GemmConfig swapped(GemmConfig c, std::int64_t mean_rows, std::int64_t k_bytes, bool fused) {
  // After a short K, only turns hide the end of a tile.
  constexpr std::int64_t short_k_bytes = 6144;
  const int widest = fused ? 144 : 184;
  const auto rows = mean_rows + static_cast<std::int64_t>(2 * std::sqrt(static_cast<double>(mean_rows)));
  constexpr int spare_rows = 8;  // So few of those rows are not worth another tile.
  const std::int64_t tiles = ceil_div(rows - spare_rows, widest);
  c.swap_ab = true;
  c.pingpong = k_bytes <= short_k_bytes;
  c.tile_m = (c.pingpong ? 2 : 4) * wgmma_rows;
  c.tile_n = static_cast<int>(std::min<std::int64_t>(round_up(ceil_div(rows, tiles), 8), widest));
  // A band holds whole groups, so that all tiles which share a matrix of B run together.
  c.group = static_cast<int>(std::min<std::int64_t>(2 * ceil_div(rows - spare_rows, c.tile_n), 16));
  return c;
}

}  // namespace

std::vector<GemmConfig> grouped_candidates(const kernels::GemmProblem& p) {
  const Access a{p.a, p, true};
  Access b{p.b, p};
  b.can_pad = b.can_pad && p.kind == kernels::GemmKind::Grouped;
  const int products = p.gated ? 2 : 1;
  const std::int64_t columns = p.c.shape[1] * products;
  const std::int64_t mean_rows = p.c.shape[0] / std::max<std::int64_t>(p.b.shape[0], 1);
  // Groups this small mostly fit a tile of one wgmma, and reading B is all that takes time.
  const bool has_small_groups = mean_rows <= 40;

  if (!p.hopper || !(a.by_tma || a.can_pad) || !(b.by_tma || b.can_pad)) {
    const bool pad_a = b.by_vectors && !a.by_vectors && a.can_pad;
    return {
        {.aligned = b.by_vectors && (a.by_vectors || pad_a), .tile_m = has_small_groups ? 32 : 128, .pad_a = pad_a}};
  }

  GemmConfig c{.tma = true,
               .aligned = stores_by_tma(p.c) && aligned_mode(p.c) == 0,
               .group = 16,
               .pad_a = !a.by_tma,
               .pad_b = !b.by_tma};
  std::vector<GemmConfig> configs;
  // Groups of many tiles lose little to their last one.
  constexpr std::int64_t least_swapped_rows = 96;
  constexpr std::int64_t most_swapped_rows = 1536;
  if (p.kind == kernels::GemmKind::Grouped && !p.gated && c.aligned && columns >= 4 * wgmma_rows &&
      mean_rows >= least_swapped_rows && mean_rows <= most_swapped_rows)
    configs.push_back(swapped(c, mean_rows, p.a.shape[1] * p.a.element_bytes, p.fused));
  const int finest = b.finest_tile * products;
  for (const int consumers : has_small_groups ? std::array{1, 2} : std::array{2, 1}) {
    c.consumers = consumers;
    c.tile_m = consumers * wgmma_rows;
    for (const int widest : {256, 128}) {
      // The tiles share the columns evenly.
      const std::int64_t tiles = std::max<std::int64_t>(ceil_div(columns, widest), 1);
      c.tile_n = static_cast<int>(round_up(std::max<std::int64_t>(ceil_div(columns, tiles), 1), finest));
      for (const int blocks : {2, 1}) {
        c.cluster_n = blocks;
        const bool shares_well = tiles % blocks == 0 && (blocks == 1 || consumers == 2);
        if (shares_well && std::ranges::count(configs, c) == 0) configs.push_back(c);
      }
    }
  }
  return configs;
}

}  // namespace cutejit::detail::ready
