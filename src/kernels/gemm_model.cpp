#include "kernels/gemm_model.hpp"

#include <cutejit/blocks/split_scheduler.hpp>
#include <cutejit/kernels/gemm/resources.hpp>

#include "kernels/operand_facts.hpp"

#include <cmath>

namespace cutejit::detail::ready {
namespace {

using kernels::GemmConfig;
using kernels::HopperBudget;
using kernels::line_bytes;

// Peak rates of one SM of an H100, in each cycle.
constexpr double wgmma_bytes_per_cycle = 4096;  // Bytes of K, for one row and one column.
constexpr double shared_bytes_per_cycle = 128;
constexpr double wide_products_per_cycle = 110;  // Multiply-adds of f32 or f64, of a peak of 128.

/// The model runs thousands of times for each new shape, and `ceil_div` checks too much for that.
std::int64_t tiles_in(std::int64_t extent, std::int64_t length) { return (extent + length - 1) / length; }

/// The time of things that go on at once: the longest, and a little more if others come close.
double overlapped(std::initializer_list<double> times) {
  double sum = 0;
  for (const double time : times) {
    const double fourth_power = time * time * time * time;
    sum += fourth_power * fourth_power;
  }
  return std::sqrt(std::sqrt(std::sqrt(sum)));
}

/// The weight of loads from `x`, by where its runs start.
double weight_of(const GemmShape::Operand& x, double inside_lines, double inside_sectors) {
  return x.splits_sectors ? inside_sectors : x.straddles_lines ? inside_lines : 1;
}

/// How the tiles of a kernel fall into waves. A worker is a cluster.
struct Waves {
  Waves(std::int64_t tiles, std::int64_t steps, std::int64_t workers, int split_waves)
      : plan(tiles, std::max<std::int64_t>(steps, 1), workers, split_waves),
        of_whole(real(tiles_in(plan.whole, workers))),
        of_parts(real(tiles_in(plan.cut * plan.parts, workers))),
        busy(real(std::clamp<std::int64_t>(plan.pieces(), 1, workers))) {}

  SplitPlan<std::int64_t> plan;
  double of_whole;
  double of_parts;
  double busy;  ///< Workers.
};

/// What the kernels of a call have in common.
class Call {
 protected:
  Call(const GemmShape& shape, const GemmConfig& config, const GemmConstants& constants)
      : s_(shape), c_(config), k_(constants) {}

  /// The least time in which `busy` SMs read A and B once, and write C.
  [[nodiscard]] double dram_cycles(double busy) const {
    const auto weight = [&](const GemmShape::Operand& x) {
      return weight_of(x, k_.straddling_read_weight, k_.splitting_read_weight);
    };
    const double read = (real(s_.m) * weight(s_.a) + real(s_.n * s_.products) * weight(s_.b)) * real(s_.k_bytes);
    const double written = real(s_.m) * real(s_.n) * s_.c_bytes * k_.written_byte_weight;
    return real(s_.batches) * (read + written) / std::min(k_.dram_bytes_per_cycle, k_.sm_bytes_per_cycle * busy);
  }

  /// The kernel that adds the parts of `tiles` tiles, each of which has `area` sums inside C.
  [[nodiscard]] double adding_cycles(double tiles, double area, std::int64_t parts) const {
    constexpr int loads_in_a_round = 64;
    return k_.adding_kernel_start + k_.adding_round * real(tiles_in(parts, loads_in_a_round)) +
           tiles * area * real(parts) * sizeof(float) / k_.adding_bytes_per_cycle;
  }

  [[nodiscard]] double inside(int rows, int width) const {
    return real(std::min<std::int64_t>(rows, s_.m) * std::min<std::int64_t>(width, s_.n));
  }

  const GemmShape& s_;
  const GemmConfig& c_;
  const GemmConstants& k_;
};

class HopperCall : Call {
 public:
  HopperCall(const GemmShape& shape, const GemmConfig& config, const GemmConstants& constants)
      : Call(shape, config, constants),
        budget_(config, kernels::wgmma_loop_needs(config, shape.sums_in_steps(config))),
        cluster_(config.cluster_m * config.cluster_n * config.split_k),
        workers_(resident_clusters(s_.sm_count, cluster_)),
        tiles_(tiles_in(s_.m, c_.tile_m * c_.cluster_m) * tiles_in(s_.n, width() * c_.cluster_n) * s_.batches),
        waves_(tiles_, tiles_in(s_.k_bytes, c_.tile_k_bytes * c_.split_k), workers_, c_.split_waves) {}

  [[nodiscard]] bool cuts_tiles() const { return waves_.plan.cut > 0; }

  [[nodiscard]] double cycles() const {
    const double tile_steps = c_.trim_k
                                  ? real(tiles_in(s_.k_bytes, instruction_bytes) * instruction_bytes) / c_.tile_k_bytes
                                  : real(tiles_in(s_.k_bytes, c_.tile_k_bytes * c_.split_k));
    const double steps = waves_.of_whole * tile_steps + waves_.of_parts * real(waves_.plan.part_steps);
    const double idle_steps = all_waves() > 1 ? steps - real(tiles_) * tile_steps / workers_ : 0;
    const double step = step_cycles();
    // Power limits a kernel only once it has run for a while.
    constexpr double cycles_until_hot = 9e5;
    constexpr double most_heat = 3;
    const double unthrottled = (steps - k_.idle_bonus * idle_steps) * step;
    const double heat = most_heat * std::min(unthrottled / cycles_until_hot, 1.0);
    const double work = unthrottled * (1 + k_.l2_throttle * l2_cycles() / step * heat);
    const double memory =
        dram_cycles(busy_sms()) + k_.l2_share_in_memory * l2_cycles() * steps / std::max(all_waves(), 1.0);
    // Nothing hides the loads of the first step, and larger blocks take longer to start.
    return k_.hopper_start + k_.first_step_weight * step + k_.consumer_start * c_.consumers +
           (cluster_ > 1 ? k_.cluster_start : 0) + k_.sharer_start * (sharers() - 1) + std::max(work, memory) +
           k_.unhidden_share * std::min(work, memory) + whole_ending_cycles(tile_steps * step) + parts_ending_cycles();
  }

 private:
  [[nodiscard]] int width() const { return c_.tile_n / s_.products; }
  [[nodiscard]] int sharers() const { return c_.cluster_m * c_.cluster_n; }
  [[nodiscard]] double all_waves() const { return waves_.of_whole + waves_.of_parts; }
  [[nodiscard]] double busy_sms() const { return waves_.busy * cluster_; }

  [[nodiscard]] double l2_cycles() const {
    const auto weight = [&](const GemmShape::Operand& x) {
      return weight_of(x, k_.straddling_factor, k_.splitting_factor);
    };
    const double rows = real(std::min<std::int64_t>(c_.tile_m, s_.m)) / c_.cluster_n * weight(s_.a) +
                        real(std::min<std::int64_t>(width(), s_.n) * s_.products) / c_.cluster_m * weight(s_.b);
    return rows * real(std::min<std::int64_t>(c_.tile_k_bytes, s_.k_bytes)) * busy_sms() / k_.l2_bytes_per_cycle;
  }

  /// The rows that TMA fills with zeros in an average tile, once the last has moved back by a multiple of `unit`.
  [[nodiscard]] double zero_rows(std::int64_t extent, int length, int unit) const {
    const std::int64_t start = (tiles_in(extent, length) - 1) * length;
    const std::int64_t beyond = start + length - extent;
    return real(beyond - std::min(beyond, start) / unit * unit) / (extent < length ? 1 : all_waves());
  }

  [[nodiscard]] double step_cycles() const {
    const double depth = c_.tile_k_bytes;
    const double tensor = c_.tile_m * c_.tile_n * depth / wgmma_bytes_per_cycle;
    const double adding = s_.sums_in_steps(c_) ? k_.adding_column * c_.tile_n + k_.adding_start : 0;
    const double issuing = k_.consumer_issue * c_.tile_n * depth / (2 * instruction_bytes);
    const double one_consumer = real(consumer_rows(c_) / wgmma_rows) * (issuing + adding) + k_.consumer_step;
    // Each wgmma reads its own rows of A and all of B, and TMA writes both once.
    const double shared_rows = real(c_.tile_m / wgmma_rows) * (wgmma_rows + c_.tile_n) + c_.tile_m + c_.tile_n;
    const double shared = shared_rows * depth / shared_bytes_per_cycle;
    const double zeros = zero_rows(s_.m, c_.tile_m, HopperBudget::row_unit) +
                         zero_rows(s_.n, width(), HopperBudget::column_unit) * s_.products;
    // The lines of a transposed tile run along its rows, and a short one costs as much as a whole one.
    const int rows_of_b = s_.b.is_transposed ? std::max(c_.tile_n, line_bytes / s_.element_bytes) : c_.tile_n;
    const auto weight = [&](const GemmShape::Operand& x) {
      return weight_of(x, k_.straddling_tma_weight, k_.splitting_tma_weight);
    };
    const auto asked_for = [&](int blocks) { return (1 + k_.received_row_weight * (blocks - 1)) / blocks; };
    const double tma = (c_.tile_m * weight(s_.a) * asked_for(c_.cluster_n) +
                        rows_of_b * weight(s_.b) * asked_for(c_.cluster_m) + k_.zero_row_weight * zeros) *
                       depth / k_.tma_bytes_per_cycle;
    const double latency = (k_.load_latency + k_.sharer_latency * (sharers() - 1)) / (budget_.stages - 1);
    return overlapped({tensor, one_consumer, k_.shared_weight * shared, l2_cycles(), tma, latency}) +
           k_.shared_share_in_step * shared + k_.l2_share_in_step * l2_cycles();
  }

  /// What the ends of all of a block's whole tiles leave exposed, if the main loop of each takes `loop`.
  [[nodiscard]] double whole_ending_cycles(double loop) const {
    if (waves_.of_whole == 0) return 0;
    const double area = c_.tile_m * width();
    const double storing =
        k_.store_start + area * (k_.store_element + (s_.stores_by_columns ? k_.store_by_columns : 0) +
                                 (width() % 16 != 0 ? k_.store_odd_width : 0));
    const double by_threads = k_.store_by_threads + (s_.stores_by_columns ? k_.threads_by_columns : 0);
    const double computing =
        (s_.fused ? area * k_.fused_element : 0) + (c_.aligned ? 0 : inside(c_.tile_m, width()) * by_threads);
    const double gathering = c_.split_k > 1 ? k_.cluster_sum_start + k_.cluster_sum_element * c_.tile_m * c_.tile_n : 0;
    const int queued = std::max(budget_.pieces_sent_at_once({width(), s_.c_bytes}) - budget_.store_buffers, 0);
    const double between = c_.pingpong ? std::max(k_.turn_weight * (storing + computing) - loop, 0.0)
                                       : k_.exposed_share * storing + k_.queued_piece * queued + computing;
    return (between + gathering) * (waves_.of_whole - 1) + storing + computing + gathering;
  }

  [[nodiscard]] double parts_ending_cycles() const {
    if (!cuts_tiles()) return 0;
    const double stored =
        real(std::min<std::int64_t>(c_.tile_m, tiles_in(s_.m, rows_per_warp) * rows_per_warp)) * c_.tile_n;
    return waves_.of_parts * stored * k_.part_element +
           adding_cycles(real(waves_.plan.cut * cluster_), inside(c_.tile_m, width()) * s_.products, waves_.plan.parts);
  }

  HopperBudget budget_;
  int cluster_;
  int workers_;
  std::int64_t tiles_;  ///< Of clusters.
  Waves waves_;
};

/// The sm_100 family's kernel. Nothing here has been fitted: a step takes as long as its MMAs do at the published peak,
/// or as its loads do, and the rest is as on Hopper.
class BlackwellCall : Call {
 public:
  BlackwellCall(const GemmShape& shape, const GemmConfig& config, const GemmConstants& constants)
      : Call(shape, config, constants),
        steps_(tiles_in(s_.k_bytes, c_.tile_k_bytes)),
        waves_(tiles_in(s_.m, c_.tile_m * c_.cluster_m) * tiles_in(s_.n * s_.products, c_.tile_n) * s_.batches, steps_,
               std::max(s_.sm_count / c_.cluster_m, 1), c_.split_waves) {}

  [[nodiscard]] bool cuts_tiles() const { return waves_.plan.cut > 0; }

  [[nodiscard]] double cycles() const {
    constexpr double byte_products_per_cycle = 8192;
    const auto& plan = waves_.plan;
    const double step = std::max(real(c_.tile_m) * c_.tile_n * c_.tile_k_bytes / byte_products_per_cycle,
                                 kernels::tcgen05_loop_needs(c_).stage_bytes / k_.tma_bytes_per_cycle);
    const double steps =
        (waves_.of_whole + waves_.of_parts / real(std::max<std::int64_t>(plan.parts, 1))) * real(steps_);
    const double adding =
        cuts_tiles() ? adding_cycles(real(plan.cut * c_.cluster_m), inside(c_.tile_m, c_.tile_n), plan.parts) : 0;
    return k_.hopper_start + (c_.cluster_m > 1 ? k_.cluster_start : 0) + steps * step + adding;
  }

 private:
  std::int64_t steps_;
  Waves waves_;
};

class PortableCall : Call {
 public:
  PortableCall(const GemmShape& shape, const GemmConfig& config, const GemmConstants& constants)
      : Call(shape, config, constants),
        tile_(config, shape.element_bytes, shape.products),
        steps_(std::max<std::int64_t>(tiles_in(s_.k_bytes, tile_.depth * s_.element_bytes), 1)),
        tiles_(tiles_in(s_.m, tile_.rows) * tiles_in(s_.n, width()) * s_.batches),
        waves_(tiles_, steps_, s_.sm_count * tile_.blocks_per_sm, c_.split_waves) {}

  [[nodiscard]] bool cuts_tiles() const { return waves_.plan.cut > 0; }

  [[nodiscard]] double cycles() const {
    const auto& plan = waves_.plan;
    const double area = tile_.rows * tile_.columns;
    const double step = step_cycles();
    const double ending = inside(tile_.rows, width()) * k_.portable_store + area * k_.portable_tile;
    // One block waits for each of its loads. The blocks of an SM share its time.
    const double waiting = k_.portable_latency / (tile_.stages - 1);
    const double one_block =
        (waves_.of_whole * real(steps_) + waves_.of_parts * real(plan.part_steps)) * (waiting + step) +
        waves_.of_whole * ending;
    const double one_sm =
        real(tiles_in(plan.whole, s_.sm_count)) * (real(steps_) * step + ending) +
        real(tiles_in(plan.cut * plan.parts, s_.sm_count)) * (real(plan.part_steps) * step + area * k_.part_element);
    const double rows =
        real(std::min<std::int64_t>(tile_.rows, s_.m) + std::min<std::int64_t>(width(), s_.n) * s_.products);
    const double l2 = real(tiles_) * rows * real(s_.k_bytes) / k_.portable_l2_per_cycle;
    const double memory = k_.portable_dram_weight * dram_cycles(s_.sm_count);
    return k_.portable_start + overlapped({one_block, one_sm, l2, memory}) +
           (cuts_tiles() ? adding_cycles(real(plan.cut), inside(tile_.rows, width()) * s_.products, plan.parts) : 0);
  }

 private:
  [[nodiscard]] int width() const { return tile_.columns / s_.products; }

  [[nodiscard]] double step_cycles() const {
    const bool is_wide = s_.type == ElementType::Float32 || s_.type == ElementType::Float64;
    const double products_per_cycle = is_wide ? wide_products_per_cycle : k_.mma_sync_per_cycle * 2 / s_.element_bytes;
    const double each_element = c_.aligned ? k_.vector_byte * s_.element_bytes : k_.single_element;
    const double fragment_bytes = (tile_.rows * tile_.warps_n + tile_.columns * tile_.warps_m) * s_.element_bytes;
    return k_.portable_step +
           tile_.depth * ((tile_.rows + tile_.columns) * each_element + fragment_bytes * k_.fragment_byte +
                          tile_.rows * tile_.columns / products_per_cycle);
  }

  kernels::PortableTile tile_;
  std::int64_t steps_;
  std::int64_t tiles_;
  Waves waves_;
};

class DirectCall : Call {
 public:
  DirectCall(const GemmShape& shape, const GemmConfig& config, const GemmConstants& constants)
      : Call(shape, config, constants),
        tile_(config),
        steps_(std::max<std::int64_t>(tiles_in(s_.k_bytes, tile_.depth * s_.element_bytes), 1)),
        tiles_(tiles_in(s_.m, tile_.rows) * tiles_in(s_.n, tile_.columns) * s_.batches),
        waves_(tiles_, steps_, s_.sm_count * tile_.blocks_per_sm, c_.split_waves) {}

  [[nodiscard]] bool cuts_tiles() const { return waves_.plan.cut > 0; }

  [[nodiscard]] double cycles() const {
    const auto& plan = waves_.plan;
    const double step = step_cycles();
    const double ending =
        k_.direct_tile + k_.direct_row * tile_.rows + k_.direct_store * inside(tile_.rows, tile_.columns);
    const double gathering = k_.direct_sharer * tile_.depth_threads;
    const double one_block =
        (waves_.of_whole * real(steps_) + waves_.of_parts * real(plan.part_steps)) * (k_.direct_latency + step) +
        (waves_.of_whole + waves_.of_parts) * (ending + gathering);
    const double one_sm = real(tiles_in(plan.whole, s_.sm_count)) * (real(steps_) * step + ending) +
                          real(tiles_in(plan.cut * plan.parts, s_.sm_count)) * (real(plan.part_steps) * step + ending);
    const double memory = k_.direct_dram_weight * dram_cycles(s_.sm_count);
    return k_.direct_start + overlapped({one_block, one_sm, memory}) +
           (cuts_tiles() ? adding_cycles(real(plan.cut), inside(tile_.rows, tile_.columns), plan.parts) : 0);
  }

 private:
  /// The cache lines that a warp's load of `x` touches, if its lanes cover `rows` rows and `depth` elements of K.
  [[nodiscard]] double lines(const GemmShape::Operand& x, std::int64_t extent, int rows, int depth) const {
    const std::int64_t pitch = x.is_transposed ? extent * s_.element_bytes : s_.k_bytes;
    const std::int64_t runs = x.is_transposed ? std::min<std::int64_t>(depth, s_.k_bytes / s_.element_bytes)
                                              : std::min<std::int64_t>(rows, extent);
    return std::max(real(runs) * std::min(real(pitch) / line_bytes, 1.0), 1.0);
  }

  /// An SM's time for one step of a block.
  [[nodiscard]] double step_cycles() const {
    const int along = std::min(s_.b.is_transposed ? tile_.column_threads : tile_.depth_threads, warp_size);
    const int column_lanes = s_.b.is_transposed ? along : warp_size / along;
    const int depth_lanes = warp_size / column_lanes;
    constexpr int own_columns = kernels::DirectTile::own_columns;
    const double touched =
        tile_.rows * lines(s_.a, s_.m, 1, depth_lanes) + own_columns * lines(s_.b, s_.n, column_lanes, depth_lanes);
    // Loads from beyond K are not made.
    const double filled = real(s_.k_bytes) / real(steps_ * tile_.depth * s_.element_bytes);
    return tile_.own_depth * (k_.direct_line * touched * filled + k_.direct_load * (tile_.rows + own_columns) +
                              k_.direct_product * tile_.rows * own_columns);
  }

  kernels::DirectTile tile_;
  std::int64_t steps_;
  std::int64_t tiles_;
  Waves waves_;
};

double padding_cycles(const GemmShape& s, const GemmShape::Operand& x, std::int64_t rows, const GemmConstants& k) {
  const double bytes = 2 * real(s.batches) * real(rows) * real(s.k_bytes);
  return k.copy_start +
         bytes / (x.is_transposed && s.element_bytes != 2 ? k.transpose_bytes_per_cycle : k.copy_bytes_per_cycle);
}

GemmShape::Operand operand_of(const kernels::OperandFacts& x) {
  const std::size_t last = x.shape.size() - 1;
  constexpr int sector_bytes = 32;
  const std::int64_t pitch = std::max(x.strides[last - 1], x.strides[last]) * x.element_bytes;
  return {.straddles_lines = pitch % line_bytes != 0,
          .splits_sectors = pitch % sector_bytes != 0,
          .is_transposed = unit_mode(x) == last - 1};
}

}  // namespace

GemmShape::GemmShape(const kernels::GemmProblem& p)
    : m(p.c.shape[p.c.shape.size() - 2]),
      n(p.c.shape[p.c.shape.size() - 1]),
      k_bytes(p.a.shape[p.a.shape.size() - 1] * p.a.element_bytes),
      batches(p.c.shape.size() == 3 ? p.c.shape[0] : 1),
      products(p.gated ? 2 : 1),
      type(p.a.type),
      element_bytes(p.a.element_bytes),
      c_bytes(p.c.element_bytes),
      a(operand_of(p.a)),
      b(operand_of(p.b)),
      stores_by_columns(unit_mode(p.c) == p.c.shape.size() - 2),
      fused(p.fused),
      is_block_scaled(p.kind == kernels::GemmKind::BlockScaled),
      sm_count(std::max(p.sm_count, 1)) {}

GemmShape GemmShape::as_run_by(const GemmConfig& config) const {
  GemmShape seen = *this;
  if (config.pad_a) seen.a.straddles_lines = seen.a.splits_sectors = false;
  if (config.pad_b) seen.b.straddles_lines = seen.b.splits_sectors = false;
  if ((config.tma || config.direct) && config.swap_ab) {
    std::swap(seen.m, seen.n);
    std::swap(seen.a, seen.b);
    seen.stores_by_columns = !stores_by_columns;
  }
  return seen;
}

double modelled_cycles(const GemmShape& shape, const GemmConfig& config, const GemmConstants& constants,
                       bool may_be_idle) {
  const auto cycles_of = [&](const auto& call) {
    const bool is_idle = config.split_waves > 0 && !call.cuts_tiles();
    return is_idle && !may_be_idle ? std::numeric_limits<double>::infinity() : call.cycles();
  };
  const GemmShape seen = shape.as_run_by(config);
  return (config.direct    ? cycles_of(DirectCall{seen, config, constants})
          : config.tcgen05 ? cycles_of(BlackwellCall{seen, config, constants})
          : config.tma     ? cycles_of(HopperCall{seen, config, constants})
                           : cycles_of(PortableCall{seen, config, constants})) +
         (config.pad_a ? padding_cycles(shape, shape.a, shape.m, constants) : 0) +
         (config.pad_b ? shape.products * padding_cycles(shape, shape.b, shape.n, constants) : 0);
}

}  // namespace cutejit::detail::ready
