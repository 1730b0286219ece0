// The configs of the dense GEMMs.
#include "kernels/gemm_candidates.hpp"

#include <cutejit/kernels/gemm/padding.hpp>
#include <cutejit/kernels/gemm/stepwise_loop.hpp>

#include "kernels/gemm_model.hpp"
#include "kernels/operand_facts.hpp"

#include <cmath>

namespace cutejit::detail::ready {
namespace {

using kernels::DirectTile;
using kernels::GemmConfig;
using kernels::GemmKind;
using kernels::GemmProblem;
using kernels::HopperBudget;
using kernels::line_bytes;
using kernels::OperandFacts;
using kernels::PortableTile;

/// No copy of more bytes is made, since the memory may well be missing.
constexpr double most_padded_bytes = 0x1p31;

constexpr std::array split_choices{0, 1, 2};

/// The consumers of a block, and the rows of its tile.
struct Team {
  int tile_m;
  int consumers;
  bool pingpong;
};
constexpr std::array<Team, 6> teams{
    {{128, 2, false}, {256, 2, false}, {192, 3, false}, {64, 1, false}, {128, 2, true}, {64, 2, true}}};

/// Blocks along M, along N and along K.
constexpr std::array<std::array<int, 3>, 11> clusters{{{2, 1, 1},
                                                       {1, 2, 1},
                                                       {1, 1, 1},
                                                       {1, 1, 2},
                                                       {1, 1, 4},
                                                       {1, 1, 8},
                                                       {2, 2, 1},
                                                       {4, 1, 1},
                                                       {1, 4, 1},
                                                       {4, 2, 1},
                                                       {2, 4, 1}}};

/// Lists the configs of the Hopper kernel that differ from `base` in their tiles and clusters.
class HopperConfigs {
 public:
  HopperConfigs(const GemmProblem& problem, const GemmConfig& base, int finest_tile)
      : problem_(problem), shape_(GemmShape{problem}.as_run_by(base)), base_(base), widths_(widths(finest_tile)) {}

  void add_to(std::vector<GemmConfig>& configs) const {
    GemmConfig c = base_;
    for (const Team& team : teams) {
      std::tie(c.tile_m, c.consumers, c.pingpong) = std::tie(team.tile_m, team.consumers, team.pingpong);
      for (const auto& cluster : clusters) {
        std::tie(c.cluster_m, c.cluster_n, c.split_k) = std::tuple_cat(cluster);
        c.group = std::max(band_rows() / (c.tile_m * c.cluster_m), 1);
        const bool can_split =
            !c.pingpong && !problem_.batch_invariant && warps_per_warpgroup * c.consumers % c.split_k == 0;
        if ((c.split_k == 1 || can_split) && (c.cluster_m * c.cluster_n <= 2 || suits_large_clusters(c)))
          add_tiles(c, configs);
      }
    }
  }

 private:
  /// Clusters of over two blocks leave some SMs unused, so they pay only where loads are much of the work.
  [[nodiscard]] bool suits_large_clusters(const GemmConfig& c) const {
    constexpr std::int64_t least_k_bytes = 1024;
    return shape_.k_bytes >= least_k_bytes && shape_.m > c.tile_m * (c.cluster_m - 1) &&
           shape_.n > wgmma_rows * (c.cluster_n - 1) && shape_.element_bytes == 2;
  }

  /// A band of the schedule is tall, and its part of A stays in the L2 cache. But where K is short, writing C takes the
  /// time. A small B then stays in the cache whole, and thin bands write C in long runs.
  [[nodiscard]] int band_rows() const {
    constexpr std::int64_t short_k_bytes = 1024;
    constexpr double small_b_bytes = 8 << 20;
    const bool follows_c = !shape_.stores_by_columns && shape_.k_bytes <= short_k_bytes &&
                           real(shape_.n * shape_.products) * real(shape_.k_bytes) <= small_b_bytes;
    return follows_c ? 256 : 4096;
  }

  /// Of the widths that need the same number of tiles, only the narrowest and the narrowest round ones are any good.
  [[nodiscard]] std::vector<int> widths(int finest_tile) const {
    constexpr int widest = 256;
    const int finest = finest_tile * shape_.products;
    const auto tiles = [&](int width) { return (shape_.n * shape_.products + width - 1) / width; };
    std::vector<int> all;
    for (int width = widest / finest * finest; width > 0; width -= finest) {
      const int step = std::max(std::gcd(width, 2 * HopperBudget::column_unit), finest);
      const bool is_narrowest = width <= step || tiles(width - step) != tiles(width);
      if (is_narrowest && (!shape_.is_block_scaled || kernels::scale_block % width == 0)) all.push_back(width);
    }
    // A transposed operand has coarse tiles, unless one narrow tile holds all of it.
    const auto whole = static_cast<int>(std::bit_ceil<std::uint64_t>(std::clamp<std::int64_t>(shape_.n, 8, widest)));
    if (shape_.b.is_transposed && shape_.element_bytes == 2 && whole < finest_tile)
      all.push_back(whole * shape_.products);
    return all;
  }

  void add_tiles(GemmConfig c, std::vector<GemmConfig>& configs) const {
    constexpr int least_stages = 4;
    const bool has_one_depth = problem_.gated || problem_.batch_invariant || shape_.is_block_scaled;
    for (c.tile_k_bytes = line_bytes; c.tile_k_bytes <= (has_one_depth ? 1 : 2) * line_bytes; c.tile_k_bytes *= 2) {
      c.trim_k = c.split_k == 1 && !shape_.sums_in_steps(c) && shape_.k_bytes > c.tile_k_bytes &&
                 round_up(shape_.k_bytes, instruction_bytes) % c.tile_k_bytes != 0;
      for (const int width : widths_) {
        c.tile_n = width;
        for (const int waves : split_choices) {
          c.split_waves = waves;
          const HopperBudget budget{c, shape_.sums_in_steps(c) ? kernels::StepwiseLoop::needs(c, shape_.is_block_scaled)
                                                               : kernels::wgmma_loop_needs(c, false)};
          const bool may_cut = c.split_k == 1 && !c.pingpong && !problem_.batch_invariant;
          if (budget.stages >= least_stages && (waves == 0 || may_cut) && fits_registers(c, budget))
            configs.push_back(c);
        }
      }
    }
  }

  /// The end of a tile needs registers too. The limits are where the assembler was seen to start spilling.
  [[nodiscard]] bool fits_registers(const GemmConfig& c, const HopperBudget& budget) const {
    const int sums = consumer_rows(c) * c.tile_n / warpgroup_size;
    const bool is_busy = c.split_k > 1 || !c.aligned;
    // An epilogue may keep a number for each of a thread's columns, as the scales of 8-bit operands do.
    const int for_epilogue = shape_.fused || shape_.element_bytes == 1 ? 40 : 0;
    const int for_parts = shape_.products > 1 && c.split_waves > 0 ? 16 : 0;
    const int most = c.consumers == 3 ? (is_busy ? 80 : 100) : (is_busy ? 128 : 208 - for_epilogue) - for_parts;
    return sums <= most && budget.spare_registers >= (is_busy && shape_.sums_in_steps(c) ? 48 : 0);
  }

  const GemmProblem& problem_;
  GemmShape shape_;
  GemmConfig base_;
  std::vector<int> widths_;
};

void add_hopper_configs(const GemmProblem& p, bool pad_a, bool pad_b, std::vector<GemmConfig>& configs) {
  for (const bool swapped : {false, true}) {
    if (swapped && (p.gated || p.kind == GemmKind::BlockScaled)) continue;
    const GemmConfig base{.tma = true,
                          .aligned = stores_by_tma(p.c),
                          .fast_accumulation = p.fast_accumulation,
                          .swap_ab = swapped,
                          .pad_a = pad_a,
                          .pad_b = pad_b};
    HopperConfigs{p, base, Access{swapped ? p.a : p.b, p}.finest_tile}.add_to(configs);
  }
}

void add_portable_configs(const GemmProblem& p, GemmConfig c, std::vector<GemmConfig>& configs) {
  // Most of a stage would be zeros if K is shorter.
  constexpr std::int64_t least_bytes = 32;
  c.tile_k_bytes = static_cast<int>(
      std::bit_ceil<std::uint64_t>(std::clamp<std::int64_t>(GemmShape{p}.k_bytes, least_bytes, line_bytes)));
  // Scales are applied in each step, so all tiles must then have one depth. This is the one that they all can.
  if (p.batch_invariant && p.kind == GemmKind::BlockScaled) c.tile_k_bytes = least_bytes;
  for (c.tile_m = PortableTile::most_side; c.tile_m >= PortableTile::least_side; c.tile_m /= 2) {
    for (c.tile_n = PortableTile::most_side; c.tile_n >= PortableTile::least_side; c.tile_n /= 2) {
      if (PortableTile{c, p.a.element_bytes, p.gated ? 2 : 1}.columns != c.tile_n) continue;
      for (const int waves : split_choices) {
        c.split_waves = waves;
        if (waves == 0 || !p.batch_invariant) configs.push_back(c);
      }
    }
  }
}

/// The direct kernel can beat the tensor cores only where a side of C is short, or the whole product is tiny.
void add_direct_configs(const GemmProblem& p, std::vector<GemmConfig>& configs) {
  constexpr std::int64_t most_rows = 4 * DirectTile::most_rows;
  constexpr double most_products_of_any_shape = 0x1p24;
  if (p.gated || p.batch_invariant || p.kind != GemmKind::Dense || p.a.type == ElementType::TFloat32) return;
  for (const bool swapped : {false, true}) {
    GemmConfig c{.swap_ab = swapped, .direct = true};
    const GemmShape s = GemmShape{p}.as_run_by(c);
    if (s.m > most_rows && real(s.batches) * real(s.m) * real(s.n) * real(s.k_bytes) > most_products_of_any_shape)
      continue;
    for (c.tile_m = 1; c.tile_m <= DirectTile::most_rows && c.tile_m < 2 * s.m; c.tile_m *= 2) {
      for (c.tile_n = DirectTile::own_columns; c.tile_n <= DirectTile::most_columns; c.tile_n *= 2) {
        for (const int waves : split_choices) {
          c.split_waves = waves;
          configs.push_back(c);
        }
      }
    }
  }
}

}  // namespace

Access::Access(const OperandFacts& x, const GemmProblem& problem, bool needs_k_major) {
  // Only 16-bit operands can be transposed on their way to the tensor cores.
  const bool may_be_transposed = x.element_bytes == 2 && !needs_k_major;
  const bool is_transposed = unit_mode(x) == x.shape.size() - 2;
  by_tma = fits_tma(x) && (may_be_transposed || !is_transposed);
  by_vectors = has_whole_vectors(x) && (may_be_transposed || !is_transposed);
  double bytes = x.element_bytes * (problem.gated && &x == &problem.b ? 2 : 1);
  const std::size_t contiguous = x.shape.size() - (may_be_transposed && is_transposed ? 2 : 1);
  for (std::size_t mode = 0; mode < x.shape.size(); ++mode) {
    const std::int64_t extent = x.shape[mode];
    bytes *= static_cast<double>(mode == contiguous ? kernels::padded_pitch(extent, x.element_bytes) : extent);
  }
  // A limit that depends on M would change the kernel with M.
  can_pad = suits_tma(x.shape) && (bytes <= most_padded_bytes || problem.batch_invariant);
  finest_tile = may_be_transposed && is_transposed ? 64 : x.type == ElementType::Int8 ? 16 : 8;
}

bool stores_by_tma(const OperandFacts& c) { return fits_tma(c) && has_whole_vectors(c); }

std::vector<GemmConfig> dense_configs(const GemmProblem& p) {
  const Access a{p.a, p};
  const Access b{p.b, p};
  const GemmShape shape{p};
  std::vector<GemmConfig> configs;
  const bool has_wgmma = p.hopper && p.a.type != ElementType::Float32 && p.a.type != ElementType::Float64;
  const bool can_use_tma = (a.by_tma || a.can_pad) && (b.by_tma || b.can_pad);
  if (p.tcgen05 && p.kind == GemmKind::Dense && can_use_tma) return blackwell_configs(p, !a.by_tma, !b.by_tma);
  if (has_wgmma && can_use_tma) {
    add_hopper_configs(p, !a.by_tma, !b.by_tma, configs);
    // The two kernels need not give the same bits.
    if (p.batch_invariant) return configs;
    // An operand that is read very often may be worth a copy whose rows start on cache lines.
    constexpr std::int64_t many_rows = 256;
    const bool may_align_a = a.by_tma && a.can_pad && shape.a.straddles_lines && shape.n >= many_rows;
    const bool may_align_b = b.by_tma && b.can_pad && shape.b.straddles_lines && shape.m >= many_rows;
    if (may_align_a) add_hopper_configs(p, true, !b.by_tma, configs);
    if (may_align_b) add_hopper_configs(p, !a.by_tma, true, configs);
    if (may_align_a && may_align_b) add_hopper_configs(p, true, true, configs);
  } else if (!(a.by_vectors && b.by_vectors) && (a.by_vectors || a.can_pad) && (b.by_vectors || b.can_pad)) {
    add_portable_configs(p, {.aligned = true, .pad_a = !a.by_vectors, .pad_b = !b.by_vectors}, configs);
  }
  add_portable_configs(p, {.aligned = a.by_vectors && b.by_vectors}, configs);
  add_direct_configs(p, configs);
  return configs;
}

bool has_right_ranks(const GemmProblem& p) {
  const std::array ranks{p.a.shape.size(), p.b.shape.size(), p.c.shape.size()};
  using Ranks = std::array<std::size_t, 3>;
  switch (p.kind) {
    case GemmKind::Dense: return ranks == Ranks{2, 2, 2} || ranks == Ranks{3, 3, 3};
    case GemmKind::Microscaled:
    case GemmKind::BlockScaled: return ranks == Ranks{2, 2, 2};
    case GemmKind::Int4: return ranks == Ranks{2, 4, 2};
    default: return ranks == Ranks{2, 3, 2};
  }
}

std::vector<GemmConfig> fastest_first(const std::vector<GemmConfig>& configs,
                                      FunctionRef<double(const GemmConfig&)> cycles) {
  std::vector<std::pair<double, std::size_t>> timed;
  for (std::size_t i = 0; i < configs.size(); ++i) {
    if (const double time = cycles(configs[i]); !std::isinf(time)) timed.emplace_back(time, i);
  }
  std::ranges::sort(timed);
  std::vector<GemmConfig> sorted;
  for (const auto& [time, i] : timed) sorted.push_back(configs[i]);
  return sorted;
}

}  // namespace cutejit::detail::ready
